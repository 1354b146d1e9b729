// Textures and surfaces, in PTX. The input starts with the handles that `textures.rs` lists.

#include "common.h"

#define HANDLE(index) ((global const ulong *)in)[index]
enum { LINEAR, NEAREST, VOLUME, CUBES, BYTES, SHORTS, WORDS, PAIRS, QUADS, SLICES, HANDLES };

// %4 is the handle, %5 to %7 are coordinates, %8 is the layer and %9 the level.
#define FETCH(text, handle, a, b, c, level)                                                        \
    __asm volatile(text ";" : "=r"(r), "=r"(g), "=r"(bl), "=r"(al)                                 \
                   : "l"(handle), "r"(a), "r"(b), "r"(c), "r"(layer), "r"(level));
#define ALL " {%0, %1, %2, %3}, "
#define SAMPLE(text, handle) FETCH(text, handle, own[0], own[1], own[2], own[3]) PUT(r, g, bl, al)
#define LOAD(text, handle) FETCH(text, handle, id & 1, id >> 1 & 1, id >> 2 & 1, id >> 3 & 1) PUT(r, g, bl, al)
#define PUT(a, b, c, d) *result = (uint4)(a, b, c, d); result += 64;
#define POINT "[%4, {%8, %5, %6, %6}]"

WITNESS(texture_fetches, 64) {
    uint id = LOCAL_ID, layer = id % 3, r, g, bl, al;
    global const uint *own = in + 2 * HANDLES + 8 * id;
    global uint4 *result = (global uint4 *)out + id;
    SAMPLE("tex.level.a2d.v4.f32.f32" ALL POINT ", %9", HANDLE(LINEAR))
    SAMPLE("tex.level.a2d.v4.f32.f32" ALL POINT ", %9, {-2, 1}", HANDLE(LINEAR))
    SAMPLE("tex.level.a2d.v4.f32.f32" ALL POINT ", %9", HANDLE(id >> 2 & 1))
    SAMPLE("tex.level.3d.v4.f32.f32" ALL "[%4, {%5, %6, %7, %7}], %9, {1, 0, -1, 0}", HANDLE(VOLUME))
    SAMPLE("tld4.g.a2d.v4.f32.f32" ALL POINT, HANDLE(LINEAR))
    SAMPLE("tld4.b.a2d.v4.f32.f32" ALL POINT ", {-3, 1}", HANDLE(LINEAR))
    LOAD("tex.level.a2d.v4.f32.s32" ALL POINT ", %9", HANDLE(NEAREST))
    LOAD("tex.a2d.v4.f32.s32" ALL POINT, HANDLE(NEAREST))
    LOAD("tex.level.3d.v4.f32.s32" ALL "[%4, {%5, %6, %7, %7}], %9", HANDLE(VOLUME))
    FETCH("tex.grad.a2d.v4.f32.f32" ALL POINT ", {0f00000000, %7}, {%9, 0f00000000}, {1, 0}",
          HANDLE(LINEAR), own[0], own[1], BITS(0.25f * (1 << id % 3)), BITS(0.0625f))
    PUT(r, g, bl, al)
    FETCH("tex.level.a2d.v4.f32.f32" ALL POINT ", %9", HANDLE(LINEAR), own[0], own[1], 0, 0)
    PUT(g, al, 0, 0)
    layer = id & 1;
    FETCH("tex.level.acube.v4.f32.f32" ALL "[%4, {%8, %5, %6, %7}], %9", HANDLE(CUBES), own[4], own[5], own[6], 0)
    PUT(r, bl, al, 0)
}

// Every surface has 4 by 4 texels in 4 layers or slices. Each invocation writes one and reads another.
#define AT(handle, texel, bytes)                                                                   \
    "l"(HANDLE(handle)), "r"((texel) % 4 * bytes), "r"((texel) / 4 % 4), "r"((texel) / 16)
#define STORE(text, handle, bytes, ...) __asm volatile(text ";" :: AT(handle, id, bytes), __VA_ARGS__ : "memory");
#define LAYERED ".zero [%0, {%3, %1, %2, %2}], "

WITNESS(surface_accesses, 64) {
    uint id = LOCAL_ID, other = id * 5 % 64, value = in[2 * HANDLES + id];
    global uint *result = out + 11 * id;
    ushort small;
    STORE("sust.b.a2d.b8" LAYERED "{%4}", BYTES, 1, "h"((ushort)value))
    STORE("sust.b.a2d.b16" LAYERED "{%4}", SHORTS, 2, "h"((ushort)value))
    STORE("sust.b.a2d.b32" LAYERED "{%4}", WORDS, 4, "r"(value))
    STORE("sust.b.a2d.v2.b32" LAYERED "{%4, %5}", PAIRS, 8, "r"(value), "r"(id))
    STORE("sust.b.a2d.v4.b32" LAYERED "{%4, %5, %5, %4}", QUADS, 16, "r"(value), "r"(~id))
    __asm volatile("sured.b.add.3d.u32.zero [%0, {%1, %2, %3, %3}], %4;" :: AT(SLICES, id / 2, 4), "r"(value) : "memory");
    __asm volatile("sured.b.min.3d.s32.zero [%0, {%1, %2, %3, %3}], %4;" :: AT(SLICES, 32 + id / 2, 4), "r"(value) : "memory");
    __asm volatile("fence.sc.gpu;" ::: "memory");
    BARRIER(global);
    __asm volatile("suld.b.a2d.b8.zero {%0}, [%1, {%4, %2, %3, %3}];" : "=h"(small) : AT(BYTES, other, 1));
    result[0] = small & 0xff;
    __asm volatile("suld.b.a2d.b16.zero {%0}, [%1, {%4, %2, %3, %3}];" : "=h"(small) : AT(SHORTS, other, 2));
    result[1] = small;
    __asm volatile("suld.b.a2d.b32.zero {%0}, [%1, {%4, %2, %3, %3}];" : "=r"(result[2]) : AT(WORDS, other, 4));
    __asm volatile("suld.b.a2d.v2.b32.zero {%0, %1}, [%2, {%5, %3, %4, %4}];"
                   : "=r"(result[3]), "=r"(result[4]) : AT(PAIRS, other, 8));
    __asm volatile("suld.b.a2d.v4.b32.zero {%0, %1, %2, %3}, [%4, {%7, %5, %6, %6}];"
                   : "=r"(result[5]), "=r"(result[6]), "=r"(result[7]), "=r"(result[8]) : AT(QUADS, other, 16));
    __asm volatile("suld.b.3d.b32.zero {%0}, [%1, {%2, %3, %4, %4}];" : "=r"(result[9]) : AT(SLICES, id, 4));
    __asm volatile("suld.b.3d.b32.zero {%0}, [%1, {%2, %3, %4, %4}];" : "=r"(result[10]) : AT(SLICES, 64 + id, 4));
}
