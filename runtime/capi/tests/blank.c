/* Blank arguments and files, as a zeroed settings structure or a power cut leaves them. It is run in
 * an empty folder, with the user's cache folder elsewhere, and must leave only the log there.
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

static const char BLANK[4096] = {0};
static const char SOURCE[100] = "@compute @workgroup_size(1) fn main() {}";

static void run(const char *log) {
    HotshadeRuntimeDesc settings = {.cache_directory = BLANK, .pack = BLANK, .log = log};
    HotshadeRuntime *runtime = hotshade_runtime_create(HOTSHADE_API_VERSION, &settings);
    REQUIRE(runtime);
    HotshadeShaderDesc source = {.name = BLANK, .source = SOURCE, .source_bytes = sizeof SOURCE};
    HotshadeShader *shader = hotshade_shader_create(&source);
    HotshadeRequestDesc desc = {.shader = shader, .target = BLANK, .entry_point = BLANK};
    REQUIRE(!hotshade_request(runtime, &desc) && strstr(hotshade_last_error(), "`target` is empty"));
    desc.target = "gfx1100";
    HotshadeRequest *request = hotshade_request(runtime, &desc);
    REQUIRE(hotshade_request_wait(request, UINT32_MAX) == HOTSHADE_READY);
    REQUIRE(hotshade_runtime_warm(runtime, log, "gfx1100", 0) == (log != BLANK));
    hotshade_request_free(request);
    hotshade_shader_free(shader);
    hotshade_runtime_free(runtime);
}

int main(void) {
    run(BLANK);
    FILE *log = fopen("zeros.log", "wb");
    REQUIRE(log && fwrite(BLANK, sizeof BLANK, 1, log) == 1 && fclose(log) == 0);
    run("zeros.log");
    return 0;
}
