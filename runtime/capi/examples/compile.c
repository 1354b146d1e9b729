/* Compiles a shader in two runs, the second from the cache, links two stages, and shows an error.
 * It is C and C++ alike. docs/linking.md says how to build it. Usage: compile CACHE_DIRECTORY
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "hotshade.h"

#define REQUIRE(condition)                                                                         \
    if (!(condition)) {                                                                            \
        fprintf(stderr, "line %d: %s (%s)\n", __LINE__, #condition, hotshade_last_error());        \
        exit(1);                                                                                   \
    }

#define ZEROED(Type, name)                                                                         \
    Type name;                                                                                     \
    memset(&name, 0, sizeof name)

static const char SCALE[] = "override width: u32;\n"
                            "@group(1) @binding(3) var<storage, read_write> data: array<vec2f>;\n"
                            "@compute @workgroup_size(width)\n"
                            "fn scale(@builtin(global_invocation_id) id: vec3u) {\n"
                            "    data[id.x] *= 2.0;\n"
                            "}\n";

static const char DRAW[] = "struct Out { @builtin(position) at: vec4f, @location(0) tint: vec4f }\n"
                           "@vertex fn corner(@location(0) at: vec4f) -> Out { return Out(at, at); }\n"
                           "@fragment fn red() -> @location(0) vec4f { return vec4f(1, 0, 0, 1); }\n";

static const char BROKEN[] = "#version 450\nvoid main() { int x = VALUE + missing; }\n";

static HotshadePipeline *get_pipeline(const HotshadeRuntime *runtime) {
    ZEROED(HotshadeShaderDesc, source);
    source.name = "scale.wgsl";
    source.source = SCALE;
    HotshadeShader *shader = hotshade_shader_create(&source);
    REQUIRE(shader);

    HotshadeOverride width = {"width", 128};
    HotshadeBinding bindings[] = {{1, 0, HOTSHADE_UNIFORM_BUFFER, false, 1, 0, 0},
                                  {1, 3, HOTSHADE_STORAGE_BUFFER, true, 1, 0, 0}};
    HotshadeLayout layout = {bindings, 2, 8};
    ZEROED(HotshadeRequestDesc, desc);
    desc.shader = shader;
    desc.target = "gfx1100";
    desc.tier = HOTSHADE_TIERED;
    desc.overrides = &width;
    desc.override_count = 1;
    desc.layout = &layout;
    HotshadeRequest *request = hotshade_request(runtime, &desc);
    REQUIRE(request);
    hotshade_shader_free(shader);

    /* An engine would poll once a frame, and draw with the interim pipeline meanwhile. */
    hotshade_request_raise(request, HOTSHADE_PRIORITY_URGENT);
    while (hotshade_request_poll(request) != HOTSHADE_READY) {
        REQUIRE(hotshade_request_wait(request, 16) != HOTSHADE_FAILED);
    }
    HotshadePipeline *pipeline = hotshade_request_pipeline(request);
    REQUIRE(pipeline && !hotshade_request_error(request));
    hotshade_request_free(request);
    return pipeline;
}

static void describe(const HotshadePipeline *pipeline) {
    printf("%s: %zu bytes, %s\n", pipeline->entry_point, pipeline->code_object_bytes,
           pipeline->miss_reason ? pipeline->miss_reason : "cached");
    REQUIRE(memcmp(pipeline->code_object, "\177ELF", 4) == 0);
    REQUIRE(pipeline->workgroup_size[0] == 128 && pipeline->tier == HOTSHADE_TIER_OPTIMIZED);
    REQUIRE(pipeline->argument_bytes == 92 && pipeline->layout.binding_count == 2);
    const HotshadeBinding *data = &pipeline->layout.bindings[1];
    REQUIRE(data->kind == HOTSHADE_STORAGE_BUFFER && data->has_dynamic_offset);
    REQUIRE(data->table_offset == 16 && data->min_bytes == 8);
}

static HotshadePipeline *compile(const HotshadeRuntime *runtime, const HotshadeRequestDesc *desc) {
    HotshadeRequest *request = hotshade_request(runtime, desc);
    REQUIRE(request && hotshade_request_wait(request, UINT32_MAX) == HOTSHADE_READY);
    HotshadePipeline *pipeline = hotshade_request_pipeline(request);
    hotshade_request_free(request);
    return pipeline;
}

/* The fragment shader comes first, since it decides what the vertex shader must write. */
static void link_stages(const HotshadeRuntime *runtime) {
    ZEROED(HotshadeShaderDesc, source);
    source.source = DRAW;
    HotshadeShader *shader = hotshade_shader_create(&source);
    HotshadeColorTarget target = {"bgra8unorm-srgb", 0, false};
    ZEROED(HotshadeRequestDesc, desc);
    desc.shader = shader;
    desc.target = "gfx1100";
    HotshadeRequestDesc vertex_desc = desc;
    desc.entry_point = "red";
    desc.color_targets = &target;
    desc.color_target_count = 1;
    HotshadePipeline *fragment = compile(runtime, &desc);

    HotshadeAttribute attribute = {"snorm16x4", 0, 0, 8, false};
    vertex_desc.entry_point = "corner";
    vertex_desc.attributes = &attribute;
    vertex_desc.attribute_count = 1;
    HotshadePipeline *alone = compile(runtime, &vertex_desc);
    vertex_desc.is_linked = true;
    vertex_desc.fragment = fragment;
    HotshadePipeline *linked = compile(runtime, &vertex_desc);
    REQUIRE(linked->code_object_bytes != alone->code_object_bytes ||
            memcmp(linked->code_object, alone->code_object, alone->code_object_bytes) != 0);
    attribute.format = "snorm17";
    REQUIRE(!hotshade_request(runtime, &vertex_desc) && strstr(hotshade_last_error(), "snorm17"));
    hotshade_pipeline_free(linked);
    hotshade_pipeline_free(alone);
    hotshade_pipeline_free(fragment);
    hotshade_shader_free(shader);
}

static void show_errors(const HotshadeRuntime *runtime) {
    HotshadeDefine value = {"VALUE", "1"};
    ZEROED(HotshadeShaderDesc, source);
    source.name = "broken.comp";
    source.source = BROKEN;
    source.source_bytes = sizeof BROKEN - 1;
    source.language = HOTSHADE_GLSL_COMPUTE;
    source.defines = &value;
    source.define_count = 1;
    HotshadeShader *shader = hotshade_shader_create(&source);
    ZEROED(HotshadeRequestDesc, desc);
    desc.shader = shader;
    desc.target = "gfx0";
    REQUIRE(!hotshade_request(runtime, &desc) && strstr(hotshade_last_error(), "gfx0"));

    desc.target = "gfx1100";
    HotshadeRequest *request = hotshade_request(runtime, &desc);
    REQUIRE(hotshade_request_wait(request, UINT32_MAX) == HOTSHADE_FAILED);
    REQUIRE(strstr(hotshade_request_error(request), "broken.comp:2:31"));
    puts(hotshade_request_error(request));
    hotshade_request_free(request);
    hotshade_shader_free(shader);
}

int main(int argc, char **argv) {
    REQUIRE(argc == 2);
    ZEROED(HotshadeRuntimeDesc, desc);
    desc.cache_directory = argv[1];
    HotshadePipeline *pipelines[2];
    for (int run = 0; run < 2; run++) {
        HotshadeRuntime *runtime = hotshade_runtime_create(HOTSHADE_API_VERSION, &desc);
        REQUIRE(runtime);
        pipelines[run] = get_pipeline(runtime);
        if (run == 1) {
            link_stages(runtime);
            show_errors(runtime);
        }
        hotshade_runtime_free(runtime);
        describe(pipelines[run]);
    }
    size_t bytes = pipelines[0]->code_object_bytes;
    REQUIRE(!pipelines[1]->miss_reason && pipelines[1]->code_object_bytes == bytes);
    REQUIRE(memcmp(pipelines[0]->code_object, pipelines[1]->code_object, bytes) == 0);
    hotshade_pipeline_free(pipelines[0]);
    hotshade_pipeline_free(pipelines[1]);
    return 0;
}
