// 16 and 64 bits, and subgroups, in PTX.

#include "common.h"

#define ID (GROUP_ID * 64 + LOCAL_ID)
#define KEEP(value) OPAQUE("v", value)

// The low halves are l0 to l2 and the high ones h0 to h2.
#define HALVES(text)                                                                               \
    ROW(__asm volatile("{ .reg .b16 l<3>, h<3>, r, s; .reg .b32 t; .reg .pred p, q;"               \
                       "mov.b32 {l0, h0}, %1; mov.b32 {l1, h1}, %2; mov.b32 {l2, h2}, %3;" text "; }" \
                       : "=r"(out[item]) : "r"(a), "r"(b), "r"(c)))

WITNESS(ptx_halves, 64) {
    uint item = ID;
    HALVES("add.rn.f16x2 %0, %1, %2")
    HALVES("sub.rn.f16x2 %0, %1, %2")
    HALVES("mul.rn.f16x2 %0, %1, %2")
    HALVES("fma.rn.f16x2 %0, %1, %2, %3")
    HALVES("fma.rn.sat.f16x2 %0, %1, %2, %3")
    HALVES("mov.b32 t, 0x3c00c200; fma.rn.f16x2 %0, %1, t, %3")
    HALVES("min.f16x2 %0, %1, %2")
    HALVES("abs.f16x2 t, %1; max.f16x2 %0, t, %2")
    HALVES("add.rn.f16 r, l0, h1; mul.rn.f16 s, h0, l1; mov.b32 %0, {r, s}")
    HALVES("neg.f16 s, h2; fma.rn.f16 r, h0, l1, s; mov.b32 %0, {r, l0}")
    HALVES("setp.lt.f16x2 p|q, %1, %2; selp.b32 t, 1, 0, p; selp.b32 %0, t, 2, q")
    HALVES("setp.geu.f16 p, h0, l1; selp.b32 %0, %2, %3, p")
}

// Each row has three doubles, which it may also take for integers.
#define WIDE(text)                                                                                 \
    __asm volatile("{ .reg .b16 h; .reg .b32 w, v; .reg .b64 t; .reg .pred p;" text "; }"          \
                   : "=l"(*result) : "l"(three[0]), "l"(three[1]), "l"(three[2]));                 \
    result += ITEMS;

WITNESS(ptx_doubles, 64) {
    global const ulong *three = (global const ulong *)in + 3 * ID;
    global ulong *result = (global ulong *)out + ID;
    WIDE("sub.rn.f64 %0, %1, %2")
    WIDE("abs.f64 t, %1; mul.rn.f64 %0, t, %2")
    WIDE("fma.rn.f64 %0, %1, %2, %3")
    WIDE("add.rn.f64 t, %1, 2.5; fma.rn.f64 %0, t, -0.75, %2")
    WIDE("setp.lt.f64 p, %1, %2; selp.b64 %0, %2, %3, p")
    WIDE("cvt.rmi.f64.f64 %0, %1")
    WIDE("cvt.rni.f64.f64 %0, %1")
    WIDE("cvt.rn.f32.f64 w, %1; cvt.f64.f32 %0, w")
    WIDE("cvt.rn.f16.f64 h, %1; cvt.u64.u16 %0, h")
    WIDE("cvt.rzi.s32.f64 w, %1; cvt.rzi.u32.f64 v, %2; mov.b64 %0, {w, v}")
    WIDE("cvt.rzi.s64.f64 %0, %1")
    WIDE("cvt.rzi.u64.f64 %0, %1")
    WIDE("cvt.rn.f32.f64 w, %2; cvt.rzi.s64.f32 %0, w")
    WIDE("cvt.u32.u64 w, %1; cvt.rn.f64.s32 %0, w")
    WIDE("cvt.u32.u64 w, %1; cvt.rn.f64.u32 %0, w")
    WIDE("cvt.rn.f64.s64 %0, %1")
    WIDE("cvt.rn.f64.u64 %0, %1")
    WIDE("cvt.rn.f32.s64 w, %1; cvt.rn.f32.u64 v, %2; mov.b64 %0, {w, v}")
}

WITNESS(ptx_double_approximations, 64) {
    global const ulong *three = (global const ulong *)in + 3 * ID;
    global ulong *result = (global ulong *)out + ID;
    WIDE("rcp.approx.ftz.f64 %0, %1")
    WIDE("abs.f64 t, %1; rsqrt.approx.ftz.f64 %0, t")
}

// Changes one half of a word in each space, and reads parts of it back.
#define NARROW(space, words, first)                                                                \
    words[index] = value;                                                                          \
    ((volatile space ushort *)words)[2 * index + (value & 1)] = value >> 7;                        \
    result[first] = words[index];                                                                  \
    result[first + 1] = ((volatile space ushort *)words)[2 * index + 1];                           \
    result[first + 2] = ((volatile space short *)words)[2 * index] + ((volatile space uchar *)words)[4 * index + 1];

constant ushort SQUARES[8] = {0, 1, 4, 9, 16, 25, 36, 0xfff9};

WITNESS(narrow_accesses, 64) {
    volatile local uint shared[64];
    volatile uint frame[8];
    uint value = in[ID], index = LOCAL_ID;
    volatile global uint *result = out + 11 * ID;
    NARROW(local, shared, 0)
    index = value >> 29;
    NARROW(private, frame, 3)
    result[10] = SQUARES[index];
    index = 9;
    NARROW(global, result, 6)
}

// Each invocation has cells of its own, so the order does not matter.
#define ATOMIC(text, cell)                                                                         \
    __asm volatile(text " %0, [%1], %2;" : "=l"(result[1]) : "l"(cell), "l"(b) : "memory");

WITNESS(wide_atomics, 64) {
    volatile local ulong shared[64];
    global const ulong *three = (global const ulong *)in + 3 * ID;
    ulong a = three[0], b = three[1], c = three[2], expected = c & 1 ? a : a ^ 1ul << 40;
    volatile global ulong *result = (global ulong *)out + 20 * ID;
#define GLOBAL(text) *result = a; ATOMIC("atom.relaxed.gpu.global." text, result) result += 2;
    GLOBAL("add.u64")
    GLOBAL("min.s64")
    GLOBAL("max.u64")
    GLOBAL("xor.b64")
    GLOBAL("exch.b64")
    result[0] = a;
    __asm volatile("atom.global.cas.b64 %0, [%1], %2, %3;" : "=l"(result[1]) : "l"(result), "l"(expected), "l"(b) : "memory");
    result[2] = a;
    __asm volatile("red.relaxed.gpu.global.min.u64 [%0], %1;" :: "l"(result + 2), "l"(b) : "memory");
    shared[LOCAL_ID] = a;
    __asm volatile("atom.shared.cas.b64 %0, [%1], %2, %3;" : "=l"(result[3]) : "l"(shared + LOCAL_ID), "l"(expected), "l"(b) : "memory");
    __asm volatile("atom.shared.exch.b64 %0, [%1], %2;" : "=l"(result[4]) : "l"(shared + LOCAL_ID), "l"(c) : "memory");
    result[5] = shared[LOCAL_ID];
    volatile global float *sums = (volatile global float *)(result + 6);
    sums[0] = sums[2] = (int)a;
    __asm volatile("atom.global.add.f32 %0, [%1], %2;" : "=f"(sums[1]) : "l"(sums), "f"((float)(int)b) : "memory");
    __asm volatile("red.global.add.f32 [%0], %1;" :: "l"(sums + 2), "f"((float)(int)c) : "memory");
}

WITNESS(lanes_apart, 64) {
    uint value = in[ID], *result = out + 10 * ID;
    result[0] = PTX2("redux.sync.add.u32", value, ~0u);
    result[1] = PTX2("redux.sync.min.s32", value, ~0u);
    result[2] = PTX2("redux.sync.max.u32", value, ~0u);
    result[3] = PTX2("redux.sync.and.b32", value | 0xfffff0 << 3, ~0u);
    result[4] = PTX2("redux.sync.or.b32", value & 1 << (value >> 27), ~0u);
    result[5] = __nvvm_read_ptx_sreg_lanemask_eq() + 3 * __nvvm_read_ptx_sreg_lanemask_le();
    if (value >> 31) {
        uint active;
        __asm volatile("activemask.b32 %0;" : "=r"(active));
        result[7] = active;
        result[8] = __nvvm_shfl_sync_idx_i32(active, value, 31 - __builtin_clz(active), 31);
        result[9] = PTX2("redux.sync.xor.b32", value, active);
    }
    result[6] = __nvvm_read_ptx_sreg_lanemask_gt() + 3 * __nvvm_read_ptx_sreg_lanemask_ge();
}
