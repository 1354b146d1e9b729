/* Hotshade for C and C++: WGSL and GLSL to GPU machine code, in parallel and cached.
 *
 * Strings are UTF-8 and are copied. Zero a description, and set the fields that you need. Where a
 * name or a path may be NULL, an empty string means the same. Every
 * function may be called from any thread. An object must not be in use while it is freed, but
 * objects may be freed in any order, and freeing NULL does nothing. A function that returns NULL
 * leaves the reason in hotshade_last_error().
 */
#ifndef HOTSHADE_H
#define HOTSHADE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Changes when a structure below does. */
#define HOTSHADE_API_VERSION 1

typedef struct HotshadeRuntime HotshadeRuntime;
typedef struct HotshadeShader HotshadeShader;
typedef struct HotshadeRequest HotshadeRequest;

enum { HOTSHADE_WGSL, HOTSHADE_GLSL_COMPUTE, HOTSHADE_GLSL_VERTEX, HOTSHADE_GLSL_FRAGMENT };

/* TIERED gives the fast tier's code first, unless the optimized code is cached. */
enum { HOTSHADE_TIER_OPTIMIZED, HOTSHADE_TIER_FAST, HOTSHADE_TIERED };

enum { HOTSHADE_PRIORITY_BACKGROUND = -1, HOTSHADE_PRIORITY_NORMAL, HOTSHADE_PRIORITY_URGENT };

/* INTERIM: there is a pipeline, and a better one is on its way. */
enum { HOTSHADE_PENDING, HOTSHADE_INTERIM, HOTSHADE_READY, HOTSHADE_FAILED };

enum {
    HOTSHADE_UNIFORM_BUFFER,
    HOTSHADE_READ_ONLY_STORAGE_BUFFER,
    HOTSHADE_STORAGE_BUFFER,
    HOTSHADE_TEXTURE,
    HOTSHADE_STORAGE_TEXTURE,
    HOTSHADE_SAMPLER
};

typedef struct HotshadeRuntimeDesc {
    const char *cache_directory; /* NULL: the platform's usual place */
    uint64_t cache_bytes;        /* 0: 1 GiB */
    const char *pack;            /* an exported pack to mount, or NULL */
    const char *log;             /* a log to record to, or NULL */
    uint32_t threads;            /* 0: one for each core */
    bool no_cache_directory;
} HotshadeRuntimeDesc;

typedef struct HotshadeDefine {
    const char *name;
    const char *value;
} HotshadeDefine;

/* A file that GLSL may include, by exactly the path that an #include gives. */
typedef struct HotshadeInclude {
    const char *path;
    const char *source;
} HotshadeInclude;

typedef struct HotshadeShaderDesc {
    const char *name; /* for messages, or NULL */
    const char *source;
    size_t source_bytes; /* 0: up to the first zero byte */
    int32_t language;
    const HotshadeDefine *defines;
    size_t define_count;
    const HotshadeInclude *includes;
    size_t include_count;
} HotshadeShaderDesc;

typedef struct HotshadeOverride {
    const char *key; /* the @id in decimal if it has one, or else the name */
    double value;
} HotshadeOverride;

/* One binding of a layout. A request need not set the last two fields. */
typedef struct HotshadeBinding {
    uint32_t group;
    uint32_t binding;
    int32_t kind;
    bool has_dynamic_offset;
    uint32_t count;        /* the length of a binding array; 0 is 1 */
    uint32_t table_offset; /* where its descriptor goes in its group's table */
    uint32_t min_bytes;    /* 0 if the shader does not use it */
} HotshadeBinding;

typedef struct HotshadeLayout {
    const HotshadeBinding *bindings;
    size_t binding_count;
    uint32_t immediate_bytes;
} HotshadeLayout;

typedef struct HotshadeAttribute {
    const char *format; /* WebGPU's name, such as "float32x3" */
    uint32_t location;
    uint32_t buffer;
    uint32_t offset;
    bool per_instance;
} HotshadeAttribute;

typedef struct HotshadeColorTarget {
    const char *format; /* WebGPU's name, such as "rgba8unorm"; NULL: no target at this location */
    uint8_t masked_channels; /* those that are not written, from red in bit 0 */
    bool blends;
} HotshadeColorTarget;

typedef struct HotshadeRequestDesc {
    const HotshadeShader *shader;
    const char *target;      /* such as "gfx1100" */
    const char *entry_point; /* NULL: the only one */
    int32_t tier;
    int32_t priority;
    const HotshadeOverride *overrides;
    size_t override_count;
    const HotshadeLayout *layout; /* NULL: the bindings that the entry point uses */
    bool no_bounds_checks;        /* a wrong index may then read or write any memory */
    bool no_workgroup_zeroing;
    const HotshadeAttribute *attributes; /* NULL: 32 bits a component, in order, in buffer 0 */
    size_t attribute_count;
    const HotshadeColorTarget *color_targets; /* NULL: four 16-bit channels for each output */
    size_t color_target_count;
    bool alpha_to_coverage;
    bool is_linked; /* a vertex shader then writes only what `fragment` reads */
    const struct HotshadePipeline *fragment; /* NULL: the pipeline has no fragment shader */
} HotshadeRequestDesc;

/* Machine code, and how to launch it as docs/abi.md says. Its pointers live as long as it does. */
typedef struct HotshadePipeline {
    const uint8_t *code_object;
    size_t code_object_bytes;
    const char *entry_point;
    const char *miss_reason; /* NULL if it came from the cache */
    HotshadeLayout layout;
    uint32_t abi_version;
    uint32_t workgroup_size[3];
    uint32_t workgroup_bytes;
    uint32_t scratch_bytes;
    uint32_t argument_bytes;
    int32_t tier;
} HotshadePipeline;

/* Why this thread's last call that returned NULL did. Valid until its next such call. */
const char *hotshade_last_error(void);

HotshadeRuntime *hotshade_runtime_create(uint32_t api_version, const HotshadeRuntimeDesc *desc);
/* Starts to compile the pipelines of a log in the background. False if it cannot be read. */
bool hotshade_runtime_warm(const HotshadeRuntime *runtime, const char *log, const char *target,
                           uint32_t threads);
/* Cancels the requests that have not started, waits for the others, and closes the cache. */
void hotshade_runtime_free(HotshadeRuntime *runtime);

/* Keep a shader while you request its entry points, so that it is parsed once. */
HotshadeShader *hotshade_shader_create(const HotshadeShaderDesc *desc);
void hotshade_shader_free(HotshadeShader *shader);

/* Returns at once. NULL only for a wrong description: a bad shader gives HOTSHADE_FAILED. */
HotshadeRequest *hotshade_request(const HotshadeRuntime *runtime, const HotshadeRequestDesc *desc);
int32_t hotshade_request_poll(const HotshadeRequest *request);
/* Waits until it is no longer HOTSHADE_PENDING, and polls. UINT32_MAX waits without a limit. */
int32_t hotshade_request_wait(const HotshadeRequest *request, uint32_t milliseconds);
void hotshade_request_raise(const HotshadeRequest *request, int32_t priority);
void hotshade_request_cancel(const HotshadeRequest *request);
/* The best pipeline so far, to be freed. NULL while it is pending or if it failed. */
HotshadePipeline *hotshade_request_pipeline(const HotshadeRequest *request);
/* The message, with place and excerpt, as long as the request lives. NULL unless it failed. */
const char *hotshade_request_error(const HotshadeRequest *request);
/* Does not cancel it. */
void hotshade_request_free(HotshadeRequest *request);

void hotshade_pipeline_free(HotshadePipeline *pipeline);

#ifdef __cplusplus
}
#endif

#endif
