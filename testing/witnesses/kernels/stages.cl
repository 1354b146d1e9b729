// Vertex and fragment shaders. The tests give them LLVM's calling conventions for those stages, with
// the parameters whose names start with `s_` in scalar registers, and compile them with llc.

#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#include "intrinsics.h"

#define AS(type, value) __builtin_astype(value, type)

#ifdef __GFX10__
#define IS_RDNA2 1
#else
#define IS_RDNA2 0
#endif

void start_lanes(ulong) INTRINSIC("init.exec");
void export_floats(uint target, uint mask, float, float, float, float, bool done, bool) INTRINSIC("exp.f32");
#define EXPORT(target, mask, value, done) { float4 sent = (value); export_floats(target, mask, sent.x, sent.y, sent.z, sent.w, done, IS_RDNA2 && done && target < POSITION); }
enum { DEPTH = 8, POSITION = 12, PRIMITIVE = 20, DUAL_SOURCE = 21, FIRST_PARAMETER = 32 };

void store_record(float4, uint4, uint index, uint offset, uint, uint) INTRINSIC("struct.buffer.store.v4f32");
float4 load_typed_4(uint4, uint index, uint offset, uint, uint format, uint) INTRINSIC("struct.tbuffer.load.v4f32");
float2 load_typed_2(uint4, uint index, uint offset, uint, uint format, uint) INTRINSIC("struct.tbuffer.load.v2f32");
float load_typed_1(uint4, uint index, uint offset, uint, uint format, uint) INTRINSIC("struct.tbuffer.load.f32");

#ifdef __GFX12__
#define VERTEX_INPUTS float primitive, uint index, uint v2, uint vertex, uint instance
#else
#define VERTEX_INPUTS float primitive, uint v1, uint index, uint v3, uint v4, uint vertex, uint v6, uint v7, uint instance
#endif
#define VERTEX_SHADER(name)                                                                        \
    void vs_##name(uint s_0, uint s_1, uint s_group, uint s_info, uint s_4, uint s_ring, uint s_6, uint s_7, \
        constant uint *s_arguments, constant uint4 *s_table, uint s_base, uint s_first, uint s_draw, uint s_view, \
        VERTEX_INPUTS)
#define START start_lanes(~0ul); uint lane = LANE; ASK_FOR_SPACE
#define HAS_VERTEX (lane < (s_info & 255))
#define HAS_PRIMITIVE (lane < (s_info >> 8 & 255))
#define FETCH(offset) AS(float4, load_record(s_table[1], vertex + s_base, offset, 0, 0))
#if IS_RDNA2
#define ASK_FOR_SPACE if ((s_info >> 24 & 15) == 0) __builtin_amdgcn_s_sendmsg(9, (s_group >> 12 & 511) | (s_group >> 22 & 511) << 12)
#define PARAMETER(number, value) EXPORT(FIRST_PARAMETER + number, 15, value, false)
#define FINISH_STORES
// LLVM would find scratch memory through a table that only AMD's own driver has.
#define THROUGH_SCRATCH(first, index) (float)(first + index)
enum { FLOAT_32X3 = 74, UINT_16 = 11, UNORM_8X4 = 56, SNORM_16X2 = 24 };
#else
#define ASK_FOR_SPACE
#define PARAMETER(number, value) store_record(value, s_table[0], (s_info >> 24 & 15) * 32 + lane, 16 * (number), (s_ring & 0x7fff) << 9, 0)
#define FINISH_STORES __builtin_amdgcn_fence(__ATOMIC_RELEASE, "agent")
#define THROUGH_SCRATCH(first, index) ({ float table[40]; for (uint entry = 0; entry < 40; entry++) table[entry] = HIDE(first + entry); table[index]; })
enum { FLOAT_32X3 = 60, UINT_16 = 11, UNORM_8X4 = 42, SNORM_16X2 = 24 };
#endif

// The first buffer has a position and then a colour.
VERTEX_SHADER(color) {
    START;
    if (HAS_PRIMITIVE) EXPORT(PRIMITIVE, 1, primitive, true)
    if (HAS_VERTEX) {
        PARAMETER(0, FETCH(16));
        FINISH_STORES;
        EXPORT(POSITION, 15, FETCH(0), true)
    }
}

// The colour's red is also a clip distance, its green a cull distance, and its alpha the point size.
VERTEX_SHADER(distances) {
    START;
    if (HAS_PRIMITIVE) EXPORT(PRIMITIVE, 1, primitive, true)
    if (HAS_VERTEX) {
        float4 color = FETCH(16);
        PARAMETER(0, color);
        FINISH_STORES;
        EXPORT(POSITION, 15, FETCH(0), false)
        EXPORT(POSITION + 1, 1, color.w, false)
        EXPORT(POSITION + 2, 3, color, true)
    }
}

// The second buffer steps with the instance: unorm8x4, snorm16x2, uint16 and float32x3.
VERTEX_SHADER(numbers) {
    START;
    if (HAS_PRIMITIVE) {
        PARAMETER(3, (float4)index);
        FINISH_STORES;
        EXPORT(PRIMITIVE, 1, primitive, true)
    }
    if (HAS_VERTEX) {
        uint record = instance + s_first;
        float4 three = load_typed_4(s_table[2], record, 12, 0, FLOAT_32X3, 0);
        uint word = AS(uint, load_typed_1(s_table[2], record, 10, 0, UINT_16, 0));
        PARAMETER(0, (float4)(vertex + s_base, record, s_draw, THROUGH_SCRATCH(s_view, vertex % 40) - vertex % 40));
        PARAMETER(1, load_typed_4(s_table[2], record, 0, 0, UNORM_8X4, 0));
        PARAMETER(2, (float4)(load_typed_2(s_table[2], record, 4, 0, SNORM_16X2, 0), word, three.x + three.y + three.z));
        FINISH_STORES;
        EXPORT(POSITION, 15, FETCH(0) + (float4)(instance / 8.0f, 0, 0, 0), true)
    }
}

float load_parameter(uint channel, uint attribute, uint mask) INTRINSIC("lds.param.load");
float first_step(float, float, float) INTRINSIC("interp.inreg.p10");
float second_step(float, float, float) INTRINSIC("interp.inreg.p2");
float in_whole_quads(float) INTRINSIC("wqm.f32");
void keep_if(bool) INTRINSIC("wqm.demote");

// LLVM enables the inputs that a shader uses, and gives only those registers.
#define FRAGMENT_SHADER(name)                                                                      \
    void ps_##name(constant ulong *s_arguments, uint s_view, SCRATCH_BASE uint s_mask, float2 at_sample, float2 center, \
        float2 centroid, float3 pull, float2 linear_sample, float2 linear_center, float2 linear_centroid, \
        float stipple, float x, float y, float z, float w, float face, uint ancillary, uint coverage)
#define FROM_QUAD(value, lanes) in_whole_quads(__builtin_amdgcn_mov_dpp(value, lanes, 15, 15, true))
#if IS_RDNA2
#define SCRATCH_BASE uint s_3, uint s_4,
#define CHANNEL(channel, ij) __builtin_amdgcn_interp_p2(__builtin_amdgcn_interp_p1(ij.x, channel, 0, s_mask), ij.y, channel, 0, s_mask)
#define CORNER(corner, channel, attribute) __builtin_amdgcn_interp_mov((corner + 2) % 3, channel, attribute, s_mask)
#else
#define SCRATCH_BASE
#define CHANNEL(channel, ij) ({ float p = load_parameter(channel, 0, s_mask); second_step(p, ij.y, first_step(p, ij.x, p)); })
#define CORNER(corner, channel, attribute) FROM_QUAD(load_parameter(channel, attribute, s_mask), corner * 0x55)
#endif
#define COLOR (float4)(CHANNEL(0, center), CHANNEL(1, center), CHANNEL(2, center), CHANNEL(3, center))
#define FLAT_CHANNEL(channel, attribute) CORNER(0, channel, attribute)
#define FLAT(attribute) (float4)(FLAT_CHANNEL(0, attribute), FLAT_CHANNEL(1, attribute), FLAT_CHANNEL(2, attribute), FLAT_CHANNEL(3, attribute))

FRAGMENT_SHADER(color) {
    EXPORT(0, 15, COLOR, true)
}

FRAGMENT_SHADER(flat) {
    EXPORT(0, 15, FLAT(0), false)
    EXPORT(1, 15, FLAT(1), false)
    EXPORT(2, 15, FLAT(2), false)
    EXPORT(3, 15, (float4)(FLAT_CHANNEL(0, 3), FLAT_CHANNEL(0, 4), s_view, 0), true)
}

FRAGMENT_SHADER(corners) {
    EXPORT(0, 15, (float4)(CORNER(0, 0, 0), CORNER(1, 0, 0), CORNER(2, 0, 0), center.x), true)
}

FRAGMENT_SHADER(inputs) {
    EXPORT(0, 15, (float4)(CHANNEL(0, at_sample), CHANNEL(0, center), CHANNEL(0, centroid), w), false)
    EXPORT(1, 15, (float4)(CHANNEL(0, linear_sample), CHANNEL(0, linear_center), CHANNEL(0, linear_centroid), face), false)
    EXPORT(2, 15, (float4)(x, y, z, (ancillary >> 8 & 15) * 100 + coverage), true)
}

#if IS_RDNA2
void export_halves(uint target, uint mask, halves, halves, bool done, bool) INTRINSIC("exp.compr.v2f16");
#define EXPORT_PACKED(target, pack, color, done) export_halves(target, 15, AS(halves, pack(color.x, color.y)), AS(halves, pack(color.z, color.w)), done, done);
#else
#define EXPORT_PACKED(target, pack, color, done) EXPORT(target, 3, (float4)(AS(float, pack(color.x, color.y)), AS(float, pack(color.z, color.w)), 0, 0), done)
#endif

// The colour in the order of `ExportFormat`; as integers, a hundred times it.
FRAGMENT_SHADER(formats) {
    float4 color = COLOR;
    int4 whole = __builtin_convertvector(100 * color, int4);
    EXPORT(0, 1, color, false)
    EXPORT(1, 3, color, false)
    EXPORT(2, 3, color.xwww, false)
    EXPORT_PACKED(3, __builtin_amdgcn_cvt_pkrtz, color, false)
    EXPORT_PACKED(4, __builtin_amdgcn_cvt_pknorm_u16, color, false)
    EXPORT_PACKED(5, __builtin_amdgcn_cvt_pknorm_i16, color, false)
    EXPORT_PACKED(6, __builtin_amdgcn_cvt_pk_u16, whole, false)
    EXPORT_PACKED(7, __builtin_amdgcn_cvt_pk_i16, whole, true)
}

// A negative red discards, green is the depth, blue the sample mask, and alpha is for coverage.
FRAGMENT_SHADER(depth) {
    float4 color = COLOR;
    keep_if(color.x >= 0);
    EXPORT(DEPTH, 13, (float4)(color.y, 0, AS(float, (uint)(color.z + 0.5f)), color.w), false)
    EXPORT(0, 15, color, true)
}

// The second source is the colour backwards. After RDNA2, even lanes send both of theirs first, and then odd ones.
#define SWAPPED(value) (float4)(FROM_QUAD(value.x, 0xb1), FROM_QUAD(value.y, 0xb1), FROM_QUAD(value.z, 0xb1), FROM_QUAD(value.w, 0xb1))
#define WHOLE(value) (float4)(in_whole_quads(value.x), in_whole_quads(value.y), in_whole_quads(value.z), in_whole_quads(value.w))
FRAGMENT_SHADER(two_sources) {
#if IS_RDNA2
    EXPORT(0, 15, COLOR, false)
    EXPORT(1, 15, (COLOR).wzyx, true)
#else
    float4 first = COLOR, second = first.wzyx, first_swapped = SWAPPED(first), second_swapped = SWAPPED(second);
    float4 even = LANE & 1 ? second_swapped : first, odd = LANE & 1 ? second : first_swapped;
    even = WHOLE(even), odd = WHOLE(odd);
    EXPORT(DUAL_SOURCE, 15, even, false)
    EXPORT(DUAL_SOURCE + 1, 15, odd, true)
#endif
}

// Discards odd columns, samples at the colour's red and green, and counts the survivors. The first
// group has a texture, a sampler and a buffer.
FRAGMENT_SHADER(texture) {
    constant uint4 *table = (constant uint4 *)s_arguments[0];
    keep_if(((uint)x & 1) == 0);
    float4 texel = sample_2d(15, CHANNEL(0, center), CHANNEL(1, center), (uint8)(table[0], table[1]), table[3], false, 0, 0);
    buffer_add(1, table[4], 0, 0, 0);
    EXPORT(0, 15, texel + (float4)(0, 0, THROUGH_SCRATCH(0, (uint)x % 40), 0), true)
}
