// Kernels of one wave that check themselves: images, lane exchanges, narrow accesses and wide atomics.
//
// Each check writes its line, what it got, and what it should have got, for every lane.

#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#include "intrinsics.h"

// A view's entry in a table, and the order in which the tests' Rust makes them.
typedef struct { uint4 low, high, queries; } View;
enum { LINE, LINES, PLANE, PLANES, VOLUME, CUBES, SAMPLES, SAMPLE_LAYERS, PART, BGRA, WORDS, LONGS, BYTES, NO_VIEW };
enum { NEAREST, LINEAR, REPEAT, LESS, BORDER };
#define VIEW(index) (uint8)(views[index].low, views[index].high)

#define KERNEL(name)                                                                               \
    __attribute__((reqd_work_group_size(32, 1, 1))) kernel void name(                              \
        global ulong *out, global uchar *memory, constant View *views, constant uint4 *samplers)
#define START uint lane = __builtin_amdgcn_workitem_id_x(); out += 3 * lane
#define CHECK(got, wanted) { out[1] = (got); out[2] = (wanted); out[0] = __LINE__; out += 3 * 32; }
#define END CHECK(~0ul, ~0ul)

// A texel holds its x, its y, its layer or z, and its level or sample. Every axis has 16 texels.
#define CHECK4(got, r, g, b, a) { ulong2 bits = __builtin_astype(got, ulong2), wanted = __builtin_astype((float4)(r, g, b, a), ulong2); \
    CHECK(bits.x, wanted.x) CHECK(bits.y, wanted.y) }
#define F(value) HIDE((float)(value))
#define U(value) HIDE((uint)(value))
#define AT(texels) F((texels) / 16.0f)
#define LIST(...) __VA_ARGS__

// `types` are those that the intrinsic's name lists between its result and its descriptors.
#define CALL(name, types, parameters, view, sampler, dmask, ...) ({                                \
    float4 NAME(__LINE__)(uint, LIST parameters, SAMPLED) INTRINSIC("image." name ".v4f32." types ".v8i32.v4i32"); \
    NAME(__LINE__)(dmask, __VA_ARGS__, VIEW(view), samplers[sampler], false, 0, 0); })
#define NAME(line) JOIN(call_, line)
#define JOIN(a, b) a##b
#define F2 float, float
#define F3 F2, float
#define F4 F2, F2
#define ONE "f32"
#define TWO "f32.f32"

// A step of four texels from pixel to pixel asks for level two, where (9, 5) is in texel (2, 1).
#define QUAD F((9 + 4 * (lane & 1)) / 16.0f), F((5 + 2 * (lane & 2)) / 16.0f)
#define X (lane & 1)
#define Y (lane >> 1 & 1)
#define GRADIENTS AT(1), AT(0), AT(0), AT(4)
#define OFFSET U(1 | (-1 & 63) << 8)

KERNEL(sampling) {
    START;
    CHECK4(CALL("sample.2d", ONE, (F2), PLANE, NEAREST, 15, QUAD), 2 + X, 1 + Y, 0, 2)
    CHECK4(CALL("sample.b.2d", TWO, (F3), PLANE, NEAREST, 15, F(-1), QUAD), 4 + 2 * X, 2 + 2 * Y, 0, 1)
    CHECK4(CALL("sample.cl.2d", ONE, (F3), PLANE, NEAREST, 15, QUAD, F(3)), 1, Y, 0, 3)
    CHECK4(CALL("sample.b.cl.2d", TWO, (F4), PLANE, NEAREST, 15, F(-2), QUAD, F(1)), 4 + 2 * X, 2 + 2 * Y, 0, 1)
    CHECK4(CALL("sample.l.2d", ONE, (F3), PLANE, NEAREST, 15, AT(9), AT(5), F(1)), 4, 2, 0, 1)
    CHECK4(CALL("sample.l.2d", ONE, (F3), PLANE, LINEAR, 15, AT(9), AT(5), F(0.5f)), 6.25f, 3.25f, 0, 0.5f)
    CHECK4(CALL("sample.lz.2d", ONE, (F2), PLANE, LINEAR, 15, AT(lane / 4.0f + 1), AT(5)), lane / 4.0f + 0.5f, 4.5f, 0, 0)
    CHECK4(CALL("sample.lz.2d", ONE, (F2), PLANE, REPEAT, 15, AT(19.5f), AT(-2.5f)), 3, 2, 0, 0)
    CHECK4(CALL("sample.lz.2d", ONE, (F2), PLANE, BORDER, 15, AT(19.5f), AT(2.5f)), 1, 1, 1, 1)
    CHECK4(CALL("sample.d.2d", TWO, (F4, F2), PLANE, NEAREST, 15, GRADIENTS, AT(9), AT(5)), 2, 1, 0, 2)
    CHECK4(CALL("sample.d.cl.2d", TWO, (F4, F3), PLANE, NEAREST, 15, GRADIENTS, AT(9), AT(5), F(3)), 1, 0, 0, 3)

    CHECK4(CALL("sample.o.2d", ONE, (uint, F2), PLANE, REPEAT, 15, OFFSET, QUAD), (3 + X) & 3, Y, 0, 2)
    CHECK4(CALL("sample.b.o.2d", TWO, (uint, F3), PLANE, NEAREST, 15, OFFSET, F(-1), QUAD), 5 + 2 * X, 1 + 2 * Y, 0, 1)
    CHECK4(CALL("sample.cl.o.2d", ONE, (uint, F3), PLANE, NEAREST, 15, OFFSET, QUAD, F(1)), 3, Y, 0, 2)
    CHECK4(CALL("sample.b.cl.o.2d", TWO, (uint, F4), PLANE, NEAREST, 15, OFFSET, F(-2), QUAD, F(1)), 5 + 2 * X, 1 + 2 * Y, 0, 1)
    CHECK4(CALL("sample.l.o.2d", ONE, (uint, F3), PLANE, NEAREST, 15, OFFSET, AT(9), AT(5), F(1)), 5, 1, 0, 1)
    CHECK4(CALL("sample.lz.o.2d", ONE, (uint, F2), PLANE, NEAREST, 15, OFFSET, AT(9.5f), AT(5.5f)), 10, 4, 0, 0)
    CHECK4(CALL("sample.d.o.2d", TWO, (uint, F4, F2), PLANE, NEAREST, 15, OFFSET, GRADIENTS, AT(9), AT(5)), 3, 0, 0, 2)
    CHECK4(CALL("sample.d.cl.o.2d", TWO, (uint, F4, F3), PLANE, NEAREST, 15, OFFSET, GRADIENTS, AT(1), AT(13), F(3)), 1, 0, 0, 3)

    CHECK4(CALL("sample.l.1d", ONE, (F2), LINE, NEAREST, 15, AT(9), F(1)), 4, 0, 0, 1)
    CHECK4(CALL("sample.d.1darray", TWO, (F4), LINES, NEAREST, 15, AT(1), AT(4), AT(9), F(2)), 2, 0, 2, 2)
    CHECK4(CALL("sample.lz.2darray", ONE, (F3), PLANES, NEAREST, 15, AT(9.5f), AT(5.5f), F(lane - 1.0f)), 9, 5, lane > 3 ? 2 : lane ? lane - 1 : 0, 0)
    CHECK4(CALL("sample.lz.2darray", ONE, (F3), PART, NEAREST, 15, AT(9), AT(5), F(0.75f)), 4, 2, 2, 1)
    CHECK4(CALL("sample.lz.3d", ONE, (F3), VOLUME, LINEAR, 15, AT(9), AT(5), AT(3)), 8.5f, 4.5f, 2.5f, 0)
    CHECK4(CALL("sample.d.o.3d", TWO, (uint, F3, F3, F3), VOLUME, NEAREST, 15, U(2 << 16), AT(1), AT(0), AT(0), AT(0), AT(0), AT(2), AT(9), AT(5), AT(3)), 4, 2, 3, 1)
    CHECK4(CALL("sample.lz.2d", ONE, (F2), NO_VIEW, NEAREST, 15, AT(9), AT(5)), 0, 0, 0, 0)

    // Towards -y in the second cube: u follows x, and v follows -z.
    float x = F(0.1875f), y = F(-1), z = F(0.3125f), scale = 1 / __builtin_fabsf(__builtin_amdgcn_cubema(x, y, z));
    float u = __builtin_amdgcn_cubesc(x, y, z) * scale + 1.5f, v = __builtin_amdgcn_cubetc(x, y, z) * scale + 1.5f;
    float face = 8 + __builtin_amdgcn_cubeid(x, y, z);
    CHECK4(CALL("sample.lz.cube", ONE, (F3), CUBES, NEAREST, 15, u, v, face), 9, 5, 9, 0)
    CHECK4(CALL("sample.d.cube", TWO, (F4, F3), CUBES, NEAREST, 15, GRADIENTS, u, v, face), 2, 1, 9, 2)
    CHECK4(CALL("sample.cube", ONE, (F3), CUBES, NEAREST, 15, u + X / 8.0f, v, face), 4 + X, 2, 9, 1)

    // LLVM narrows the mask to the channels that are used.
    float4 some = CALL("sample.l.2d", ONE, (F3), PLANE, NEAREST, 15, AT(9), AT(13), F(1));
    CHECK4((float4)(some.y, some.w, 0, 0), 6, 1, 0, 0)
    CHECK4((float4)(CALL("getlod.2d", ONE, (F2), PART, NEAREST, 3, QUAD).xy, 0, 0), 1, 1, 0, 0)
    CHECK4((float4)(CALL("getlod.2d", ONE, (F2), PLANE, NEAREST, 3, F(X / 64.0f), F(0)).xy, 0, 0), 0, -2, 0, 0)
    END
}

// The comparison holds where the reference is less than the texel's x.
#define COMPARED(call, wanted) CHECK((call).x, wanted)

KERNEL(comparing) {
    START;
    COMPARED(CALL("sample.c.2d", ONE, (F3), PLANE, LESS, 1, F(2.5f), QUAD), X)
    COMPARED(CALL("sample.c.b.2d", TWO, (F4), PLANE, LESS, 1, F(-1), F(5), QUAD), X)
    COMPARED(CALL("sample.c.cl.2d", ONE, (F4), PLANE, LESS, 1, F(lane / 8.0f), QUAD, F(3)), lane < 8)
    COMPARED(CALL("sample.c.b.cl.2d", TWO, (F4, float), PLANE, LESS, 1, F(-2), F(5), QUAD, F(1)), X)
    COMPARED(CALL("sample.c.l.2d", ONE, (F4), PLANE, LESS, 1, F(lane), AT(9), AT(5), F(1)), lane < 4)
    COMPARED(CALL("sample.c.lz.2d", ONE, (F3), PLANE, LESS, 1, F(lane), AT(9.5f), AT(5)), lane < 9)
    COMPARED(CALL("sample.c.d.2d", TWO, (F4, F3), PLANE, LESS, 1, F(lane), GRADIENTS, AT(9), AT(5)), lane < 2)
    COMPARED(CALL("sample.c.d.cl.2d", TWO, (F4, F4), PLANE, LESS, 1, F(lane), GRADIENTS, AT(9), AT(5), F(3)), lane < 1)
    COMPARED(CALL("sample.c.o.2d", ONE, (uint, F3), PLANE, LESS, 1, OFFSET, F(lane), QUAD), lane < 3)
    COMPARED(CALL("sample.c.b.o.2d", TWO, (uint, F4), PLANE, LESS, 1, OFFSET, F(-1), F(6.5f), QUAD), X)
    COMPARED(CALL("sample.c.cl.o.2d", ONE, (uint, F4), PLANE, LESS, 1, OFFSET, F(lane), QUAD, F(1)), lane < 3)
    COMPARED(CALL("sample.c.b.cl.o.2d", TWO, (uint, F4, float), PLANE, LESS, 1, OFFSET, F(-2), F(6.5f), QUAD, F(1)), X)
    COMPARED(CALL("sample.c.l.o.2d", ONE, (uint, F4), PLANE, LESS, 1, OFFSET, F(lane), AT(9), AT(5), F(1)), lane < 5)
    COMPARED(CALL("sample.c.lz.o.2d", ONE, (uint, F3), PLANE, LESS, 1, OFFSET, F(lane), AT(9.5f), AT(5)), lane < 10)
    COMPARED(CALL("sample.c.d.o.2d", TWO, (uint, F4, F3), PLANE, LESS, 1, OFFSET, F(lane), GRADIENTS, AT(9), AT(5)), lane < 3)
    COMPARED(CALL("sample.c.d.cl.o.2d", TWO, (uint, F4, F4), PLANE, LESS, 1, OFFSET, F(lane), GRADIENTS, AT(1), AT(5), F(3)), lane < 1)

    // A gather gives the lower left, the lower right, the upper right and the upper left texel.
    CHECK4(CALL("gather4.lz.2d", ONE, (F2), PLANE, NEAREST, 1, AT(9), AT(5)), 8, 9, 9, 8)
    CHECK4(CALL("gather4.lz.2darray", ONE, (F3), PLANES, NEAREST, 2, AT(9), AT(5), F(1)), 5, 5, 4, 4)
    CHECK4(CALL("gather4.lz.o.2d", ONE, (uint, F2), PLANE, NEAREST, 2, OFFSET, AT(9), AT(5)), 4, 4, 3, 3)
    CHECK4(CALL("gather4.c.lz.2d", ONE, (F3), PLANE, LESS, 1, F(8.5f), AT(9), AT(5)), 0, 1, 1, 0)
    CHECK4(CALL("gather4.c.lz.o.2d", ONE, (uint, F3), PLANE, LESS, 1, OFFSET, F(9.5f), AT(9), AT(5)), 0, 1, 1, 0)
    CHECK4(CALL("gather4.2d", ONE, (F2), PLANE, NEAREST, 8, QUAD), 2, 2, 2, 2)
    CHECK4(CALL("gather4.l.2d", ONE, (F3), PLANE, NEAREST, 1, AT(8), AT(4), F(1)), 3, 4, 4, 3)
    END
}

#define U2 uint, uint
#define U3 U2, uint
#define U4 U2, U2
#define LOAD(name, parameters, view, ...) ({                                                       \
    float4 NAME(__LINE__)(uint, LIST parameters, UNSAMPLED) INTRINSIC("image." name ".v4f32.i32.v8i32"); \
    NAME(__LINE__)(15, __VA_ARGS__, VIEW(view), 0, 0); })
#define CHECK_BITS(got, r, g, b, a) CHECK4(got, __builtin_astype(r, float), __builtin_astype(g, float), __builtin_astype(b, float), __builtin_astype(a, float))

void store_2d(float4, uint, U2, UNSAMPLED) INTRINSIC("image.store.2d.v4f32.i32.v8i32");
void store_level(float4, uint, U4, UNSAMPLED) INTRINSIC("image.store.mip.2darray.v4f32.i32.v8i32");
uint swap_word_if(U4, UNSAMPLED) INTRINSIC("image.atomic.cmpswap.2d.i32.i32.v8i32");
ulong swap_long_if(ulong, ulong, U2, UNSAMPLED) INTRINSIC("image.atomic.cmpswap.2d.i64.i32.v8i32");

// Applies each atomic to `value`, through `APPLY`, and checks the old value that it gives.
#define STEP(name, ours, data, result) { type operand = HIDE((type)(data)); CHECK(APPLY(name, ours, operand), value) value = (result); }
#define ATOMICS(signed_type)                                                                       \
    STEP(swap, exchange_n, (lane - 7) * (type)0x900000001d, operand)                               \
    STEP(add, fetch_add, 0x1fffffff0, value + operand)                                             \
    STEP(sub, fetch_sub, lane << 27, value - operand)                                              \
    STEP(umax, fetch_max, 0x5000000300, __builtin_elementwise_max(value, operand))                 \
    STEP(umin, fetch_min, -0x2000000040, __builtin_elementwise_min(value, operand))                \
    STEP(xor, fetch_xor, (type)lane << (8 * sizeof(type) - 2), value ^ operand)                    \
    SIGNED_STEP(smax, fetch_max, -99, __builtin_elementwise_max((signed_type)value, (signed_type)operand)) \
    SIGNED_STEP(smin, fetch_min, 0x6000000500, __builtin_elementwise_min((signed_type)value, (signed_type)operand)) \
    STEP(or, fetch_or, 0x30000000c, value | operand)                                               \
    STEP(and, fetch_and, ~0x500000005, value & operand)
#define SIGNED_STEP STEP

KERNEL(texels) {
    START;
    CHECK4(LOAD("load.2d", (U2), PLANE, U(lane), U(5)), lane < 16 ? lane : 0, lane < 16 ? 5 : 0, 0, 0)
    CHECK4(LOAD("load.mip.2d", (U3), PLANE, U(0), U(0), U(lane)), 0, 0, 0, lane < 5 ? lane : 0)
    CHECK4(LOAD("load.mip.1darray", (U3), LINES, U(3), U(lane), U(1)), lane < 3 ? 3 : 0, 0, lane < 3 ? lane : 0, lane < 3)
    CHECK4(LOAD("load.mip.2darray", (U4), PART, U(3), U(2), U(1), U(1)), 3, 2, 2, 2)
    CHECK4(LOAD("load.mip.3d", (U4), VOLUME, U(3), U(2), U(7), U(1)), 3, 2, 7, 1)
    CHECK4(LOAD("load.2dmsaa", (U3), SAMPLES, U(3), U(2), U(lane & 3)), 3, 2, 0, lane & 3)
    CHECK4(LOAD("load.2darraymsaa", (U4), SAMPLE_LAYERS, U(3), U(2), U(1), U(lane & 3)), 3, 2, 1, lane & 3)
    CHECK_BITS(LOAD("getresinfo.2darray", (uint), PART, U(1)), 4, 4, 2, 2)
    CHECK_BITS(LOAD("getresinfo.3d", (uint), VOLUME, U(2)), 4, 4, 4, 5)

    store_level((float4)(lane, 1, 2, 3), 15, U(lane), U(7), U(2), U(1), VIEW(PLANES), 0, 0);
    CHECK4(LOAD("load.mip.2darray", (U4), PLANES, U(lane & 7), U(7), U(2), U(1)), lane & 7, 1, 2, 3)
    store_2d((float4)(1, 0, 2, -1), 15, U(lane & 15), U(lane >> 4), VIEW(BGRA), 0, 0);
    CHECK4(LOAD("load.2d", (U2), BGRA, U(lane & 15), U(lane >> 4)), 1, 0, 1, 0)
    store_2d(__builtin_astype((uint4)lane, float4), 15, U(lane & 15), U(lane >> 4), VIEW(BYTES), 0, 0);
    CHECK_BITS(LOAD("load.2d", (U2), BYTES, U(lane & 15 ^ 1), U(lane >> 4)), lane ^ 1, 0, 0, 1)

#define APPLY(name, ours, operand) ({                                                              \
    type JOIN(name, type)(type, U2, UNSAMPLED) INTRINSIC("image.atomic." #name ".2d." WIDTH ".i32.v8i32"); \
    JOIN(name, type)(operand, lane & 15, lane >> 4, VIEW(IMAGE), 0, 0); })
#undef JOIN
#define JOIN(a, b) PASTE(a, b)
#define PASTE(a, b) a##b
    {
#define type uint
#define WIDTH "i32"
#define IMAGE WORDS
        type value = 0;
        ATOMICS(int)
        CHECK(swap_word_if(77, value + X, lane & 15, lane >> 4, VIEW(WORDS), 0, 0), value)
        CHECK(swap_word_if(0, 0, lane & 15, lane >> 4, VIEW(WORDS), 0, 0), X ? value : 77)
        CHECK(swap_word_if(5, 0, U(16), U(0), VIEW(WORDS), 0, 0), 0)
    }
    {
#define type ulong
#define WIDTH "i64"
#define IMAGE LONGS
        type value = 0;
        ATOMICS(long)
        CHECK(swap_long_if(77, value + ((ulong)X << 40), lane & 15, lane >> 4, VIEW(LONGS), 0, 0), value)
        CHECK(swap_long_if(0, 0, lane & 15, lane >> 4, VIEW(LONGS), 0, 0), X ? value : 77)
    }
    END
}

ulong buffer_swap_if(ulong, ulong, uint4, U3) INTRINSIC("raw.buffer.atomic.cmpswap.i64");
#ifdef __GFX10__
// RDNA2 adds floats only in workgroup memory. Each addition here has a zero, so a maximum stands in.
float buffer_add_float(float, uint4, U3) INTRINSIC("raw.buffer.atomic.fmax.f32");
#define RESOURCE_LEVEL (1 << 24)
#else
float buffer_add_float(float, uint4, U3) INTRINSIC("raw.buffer.atomic.fadd.f32");
#define RESOURCE_LEVEL 0
#endif
float buffer_min_float(float, uint4, U3) INTRINSIC("raw.buffer.atomic.fmin.f32");
float buffer_max_float(float, uint4, U3) INTRINSIC("raw.buffer.atomic.fmax.f32");
#define BUFFER(stride, records, flags) (uint4)((uint)(ulong)memory, (ulong)memory >> 32 | (stride) << 16, records, flags | RESOURCE_LEVEL)
#define RAW BUFFER(0, 1024, 0x30016fac)

// The same through a pointer, and then without the old values.
#define POINTER_ATOMICS(space, pointer, floats) {                                                  \
    space ulong *cell = (space ulong *)(pointer);                                                  \
    ulong value = *cell = 0;                                                                       \
    ATOMICS(long)                                                                                  \
    ulong expected = value + X;                                                                    \
    __atomic_compare_exchange_n(cell, &expected, 77, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED);       \
    CHECK(expected, value)                                                                         \
    expected = value;                                                                              \
    __atomic_compare_exchange_n(cell, &expected, 77, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED);       \
    ON(fetch_add, cell, 5ul << 32); ON(fetch_sub, cell, 7); ON(fetch_or, cell, 1ul << 63);         \
    ON(fetch_and, cell, ~2ul); ON(fetch_xor, cell, 1ul << 33); ON(fetch_max, cell, 9ul); ON(fetch_min, cell, ~9ul); \
    CHECK(__atomic_load_n(cell, __ATOMIC_RELAXED), 0x8000000700000044)                             \
    ON(fetch_max, (space long *)cell, -3l); ON(fetch_min, (space long *)cell, 4l);                 \
    CHECK(__atomic_load_n(cell, __ATOMIC_RELAXED), -3l)                                            \
    space float *real = (space float *)(floats);                                                   \
    *real = lane;                                                                                  \
    CHECK(2 * ON(fetch_add, real, 0.5f), 2 * lane) CHECK(2 * ON(fetch_max, real, 4.0f), 2 * lane + 1) \
    CHECK(2 * ON(fetch_min, real, 9.0f), lane < 4 ? 8 : 2 * lane + 1)                              \
    ON(fetch_add, real, 1.0f); ON(fetch_max, real, 7.0f); ON(fetch_min, real, 8.0f);               \
    CHECK(2 * ON(fetch_add, real, 0.5f), lane < 6 ? 14 : lane == 6 ? 15 : 16) }
#define ON(ours, pointer, operand) __atomic_##ours(pointer, operand, __ATOMIC_RELAXED)

KERNEL(atomics) {
    START;
    local ulong cells[32];
    local float reals[32];
#undef APPLY
#define APPLY(name, ours, operand) ({                                                              \
    ulong PASTE(buffer_long_, name)(ulong, uint4, U3) INTRINSIC("raw.buffer.atomic." #name ".i64"); \
    PASTE(buffer_long_, name)(operand, RAW, 8 * lane, 0, 0); })
    ulong value = 0;
    ATOMICS(long)
    CHECK(buffer_swap_if(77, value + ((ulong)X << 40), RAW, 8 * lane, 0, 0), value)
    CHECK(buffer_swap_if(0, 0, RAW, 8 * lane, 0, 0), X ? value : 77)
    CHECK(buffer_add_float(lane, RAW, 256 + 4 * lane, 0, 0), 0)
    CHECK(buffer_max_float(4, RAW, 256 + 4 * lane, 0, 0), lane)
    CHECK(buffer_min_float(9, RAW, 256 + 4 * lane, 0, 0), lane < 4 ? 4 : lane)
    CHECK(buffer_add_float(0, RAW, 256 + 4 * lane, 0, 0), lane < 4 ? 4 : lane > 9 ? 9 : lane)

#undef APPLY
#undef SIGNED_STEP
#define APPLY(name, ours, operand) ON(ours, cell, operand)
#define SIGNED_STEP(name, ours, data, result) { long operand = HIDE((long)(data)); CHECK(ON(ours, (SPACE long *)cell, operand), value) value = (result); }
#define SPACE global
    POINTER_ATOMICS(global, memory + 512 + 8 * lane, memory + 768 + 4 * lane)
#define SPACE local
    POINTER_ATOMICS(local, cells + lane, reals + lane)
    END
}

// Each lane has eight bytes, which it fills piece by piece and reads back in every way.
#define NARROW(STORE, FETCH) {                                                                     \
    uint data = HIDE(0x81f2a304 + lane), other = HIDE(0x5566u);                                    \
    STORE(uchar, 0, data); STORE(uchar, 1, data >> 16); STORE(ushort, 2, data >> 16); STORE(ushort, 4, data); \
    CHECK(FETCH(uchar, 0), 4 + lane) CHECK((int)FETCH(char, 1), -14)                               \
    CHECK(FETCH(ushort, 2), 0x81f2) CHECK(HIDE((int)FETCH(short, 4)), (int)lane - 0x5cfc)            \
    CHECK(INTO(x, FETCH(short, 2)), 0x81f2) CHECK(INTO(y, FETCH(short, 2)), 0x81f25566)            \
    CHECK(INTO(x, FETCH(uchar, 1)), 0xf2) CHECK(INTO(y, FETCH(uchar, 1)), 0xf25566)                \
    CHECK(INTO(x, FETCH(char, 1)), 0xfff2) CHECK(INTO(y, FETCH(char, 1)), 0xfff25566) }
#define INTO(half, value) ({ short2 pair = __builtin_astype(HIDE(other), short2); pair.half = (value); HIDE(__builtin_astype(pair, uint)); })
#define STORE_AT(type, offset, value) *(volatile SPACE type *)(bytes + (offset)) = (value)
#define FETCH_AT(type, offset) (*(volatile SPACE type *)(bytes + (offset)))

void store_uchar(uchar, uint4, U3) INTRINSIC("raw.buffer.store.i8");
void store_ushort(ushort, uint4, U3) INTRINSIC("raw.buffer.store.i16");
uchar load_byte(uint4, U3) INTRINSIC("raw.buffer.load.i8");
ushort load_short(uint4, U3) INTRINSIC("raw.buffer.load.i16");
#define STORE_IN_BUFFER(type, offset, value) store_##type(value, RAW, 256 + 8 * lane + (offset), 0, 0)
#define FETCH_FROM_BUFFER(type, offset) \
    (type)(sizeof(type) == 1 ? load_byte(RAW, U(256 + 8 * lane) + (offset), 0, 0) : load_short(RAW, U(256 + 8 * lane) + (offset), 0, 0))

KERNEL(narrow) {
    START;
    local ulong shared[32];
    ulong own[16];
#define SPACE global
    { global uchar *bytes = memory + 8 * lane; NARROW(STORE_AT, FETCH_AT) }
#define SPACE local
    { local uchar *bytes = (local uchar *)(shared + lane); NARROW(STORE_AT, FETCH_AT) }
#define SPACE private
    { private uchar *bytes = (private uchar *)(own + U(lane & 15)); NARROW(STORE_AT, FETCH_AT) }
    NARROW(STORE_IN_BUFFER, FETCH_FROM_BUFFER)

    // Twenty records of eight bytes, with an offset in a register too.
    CHECK(load_record(BUFFER(8, 20, 0x10016fac), lane, U(4), 0, 0).x & 0xffff, lane < 20 ? 0xa304 + lane : 0)
    END
}

// What each lane holds, and what one that must stay as it is does.
#define VALUE(lane) ((lane) * 3 + 100)
#define DPP(control, rows, banks, bound) __builtin_amdgcn_update_dpp(U(7), value, control, rows, banks, bound)

KERNEL(exchanges) {
    START;
    uint value = U(VALUE(lane)), place = lane & 15, row = lane & 16;
    CHECK(DPP(0x1b, 15, 15, false), VALUE(lane ^ 3))
    CHECK(DPP(0x103, 15, 15, false), place < 13 ? VALUE(lane + 3) : 7)
    CHECK(DPP(0x112, 15, 15, true), place >= 2 ? VALUE(lane - 2) : 0)
    CHECK(DPP(0x125, 15, 15, false), VALUE(row | (place - 5 & 15)))
    CHECK(DPP(0x140, 2, 15, false), row ? VALUE(lane ^ 15) : 7)
    CHECK(DPP(0x141, 15, 5, false), lane & 4 ? 7 : VALUE(lane ^ 7))
    CHECK(DPP(0x159, 15, 15, false), VALUE(row | 9))
    CHECK(DPP(0x166, 15, 15, false), VALUE(lane ^ 6))
    CHECK(U(__builtin_amdgcn_update_dpp(0u, value, 0x111, 15, 15, true) + U(lane)), lane + (place ? VALUE(lane - 1) : 0))
    float real = F(lane * lane);
    CHECK(F(real - __builtin_amdgcn_update_dpp(0.0f, real, 0, 15, 15, true)), lane * lane - (lane & ~3) * (lane & ~3))

    CHECK(__builtin_amdgcn_permlane16(value, value, 0x89abcdef, 0x01234567, false, false), VALUE(lane ^ 15))
    CHECK(__builtin_amdgcn_permlanex16(value, value, 0x76543210, 0xfedcba98, false, false), VALUE(lane ^ 16))
    CHECK((uint)__builtin_amdgcn_ds_bpermute(U(4 * (lane * 5 & 31)) + 8, value), VALUE(lane * 5 + 2 & 31))
    CHECK((uint)__builtin_amdgcn_ds_swizzle(value, 0x801b), VALUE(lane ^ 3))
    CHECK((uint)__builtin_amdgcn_ds_swizzle(value, 0x1c | 1 << 5 | 16 << 10), VALUE((lane & 0x1c | 1) ^ 16))
    CHECK(__builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(U(0xaaaaaaaa), 0)), lane / 2)

    uint left = U(lane), right = U(99);
#pragma nounroll
    for (uint turn = 0; turn < lane; turn++) {
        uint held = left;
        left = right, right = held;
    }
    CHECK(left, X ? 99 : lane) CHECK(right, X ? lane : 99)

    // An inactive lane is no source, unless the instruction asks for that.
    uint kept = 0, zeroed = 0, fetched = 0, permuted = 0, first = 0;
    if (lane & 1) {
        kept = DPP(0x161, 15, 15, false);
        zeroed = __builtin_amdgcn_permlane16(U(7), value, 0, 0, false, true);
        fetched = __builtin_amdgcn_permlanex16(U(7), value, 0, 0, true, false);
        permuted = __builtin_amdgcn_ds_bpermute(U(4 * (lane >> 1)), value);
        first = __builtin_amdgcn_readfirstlane(value);
    }
    CHECK(kept, 7 * X) CHECK(zeroed, 0) CHECK(fetched, X * VALUE(row ^ 16))
    CHECK(permuted, X * Y * VALUE(lane >> 1)) CHECK(first, X * VALUE(1))
    END
}
