// What only NVIDIA has, or what ptxas only uses if PTX asks for it.

#include "common.h"

#define ID (GROUP_ID * 64 + LOCAL_ID)
#define KEEP(value) OPAQUE("v", value)

WITNESS(ptx_integers, 64) {
    uint item = ID;
    CASE(PTX3("shf.l.wrap.b32", a, b, c))
    CASE(PTX3("shf.r.wrap.b32", a, b, c))
    CASE(PTX3("shf.l.clamp.b32", a, b, c))
    CASE(PTX2("shl.b32", a, b))
    CASE(PTX2("shr.u32", a, b))
    CASE(PTX2("shr.s32", a, b))
    CASE(PTX1("bfind.u32", a))
    CASE(PTX1("bfind.s32", a))
    CASE(PTX1("bfind.shiftamt.u32", a))
    CASE(PTX3("prmt.b32", a, b, c))
    CASE(PTX3("mad.hi.u32", a, b, c))
    CASE(MIN(a + b, c))
    CASE(((ulong)a + b + c + ((ulong)a << 32)) >> 32)
    CASE((((ulong)b << 32 | c) + (long)i * 8) >> 32)
    CASE(((a < b) ^ (b < c) ^ (j < 0)) ? a : c)
    CASE(PTX1("cvt.rzi.u32.f32", a))
    CASE(PTX1("cvt.rzi.s32.f32", a))
    CASE(PTX1("cvt.rni.u32.f32", a))
    CASE(PTX1("cvt.rmi.s32.f32", a))
    CASE(PTX1("cvt.rz.f32.u32", a))
    FLOAT_CASE(a)
    FLOAT_CASE(i)
}

WITNESS(ptx_floats, 64) {
    uint item = ID;
    CASE(PTX2("add.rn.sat.f32", a, b))
    CASE(PTX2("mul.rn.sat.f32", a, b))
    CASE(PTX3("fma.rn.sat.f32", a, b, c))
    CASE(PTX2("mul.rn.ftz.f32", a, b))
    CASE(PTX2("mul.rz.f32", a, b))
    FLOAT_CASE(x < y ? 1.0f : 0.0f)
    FLOAT_CASE((float)PTX1("cvt.rzi.u32.f32", a))
    FLOAT_CASE((float)(int)PTX1("cvt.rzi.s32.f32", a))
    ROW(uint halves = PTX2("cvt.rn.f16x2.f32", a, b);
        __asm("{ .reg .b16 l, h; mov.b32 {l, h}, %1; cvt.f32.f16 %0, h; }" : "=r"(out[item]) : "r"(halves)))
    ROW(__asm("{ .reg .b16 l, h; mov.b32 {l, h}, %1; cvt.f32.f16 %0, l; }" : "=r"(out[item]) : "r"(a ^ b >> 16)))
}

// ptxas scales around the instruction to keep denormals, unless `ftz` says not to.
WITNESS(ptx_approximations, 64) {
    uint item = ID;
    CASE(PTX1("rcp.approx.ftz.f32", a))
    CASE(PTX1("rcp.approx.f32", a))
    CASE(PTX1("sqrt.approx.ftz.f32", a))
    CASE(PTX1("rsqrt.approx.f32", a))
    CASE(PTX1("ex2.approx.f32", a))
    FLOAT_CASE(200.0f + FLOAT(PTX1("lg2.approx.f32", a)))
    FLOAT_CASE(2.0f + FLOAT(PTX1("sin.approx.f32", BITS(MIN(MAX(x, -3.0f), 3.0f)))))
    FLOAT_CASE(2.0f + FLOAT(PTX1("cos.approx.f32", BITS(MIN(MAX(x, -3.0f), 3.0f)))))
}

WITNESS(shuffles, 64) {
    uint value = in[ID], *result = out + 7 * ID;
    result[0] = __nvvm_shfl_sync_idx_i32(~0, value, value >> 27, 31);
    result[1] = __nvvm_shfl_sync_up_i32(~0, value, 3, 0);
    result[2] = __nvvm_shfl_sync_down_i32(~0, value, 5, 0x181f);
    result[3] = __nvvm_shfl_sync_bfly_i32(~0, value, 9, 31);
    result[4] = __nvvm_vote_ballot_sync(~0, value & 1) & __nvvm_read_ptx_sreg_lanemask_lt();
    result[5] = __nvvm_vote_all_sync(~0, value > 1 << 27);
    result[6] = __nvvm_vote_any_sync(~0, value < 1 << 27) + __nvvm_read_ptx_sreg_laneid();
}

WITNESS(reductions, 64) {
    uint value = in[ID];
    global uint *words = out + 5 * (LOCAL_ID & 3);
#define REDUCE(n, text) __asm volatile("red.relaxed.gpu.global." text " [%0], %1;" :: "l"(words + n), "r"(value))
    REDUCE(0, "add.u32");
    REDUCE(1, "min.s32");
    REDUCE(2, "max.u32");
    REDUCE(3, "or.b32");
    REDUCE(4, "xor.b32");
}

// As chained_sum, with relaxed accesses and each kind of fence.
WITNESS(fenced_sum, 1) {
    uint group = GROUP_ID, sum = in[group], flag = !group;
    while (!flag)
        __asm volatile("ld.relaxed.gpu.global.u32 %0, [%1];" : "=r"(flag) : "l"(out + 2 * group - 1));
    __asm volatile("fence.acq_rel.gpu;" ::: "memory");
    sum += group ? out[2 * group - 2] : 0;
    __asm volatile("fence.acq_rel.cta;" ::: "memory");
    out[2 * group] = 0;
    __asm volatile("fence.sc.cta;" ::: "memory");
    __asm volatile("st.global.u32 [%0], %1;" :: "l"(out + 2 * group), "r"(sum) : "memory");
    __asm volatile("fence.sc.gpu;" ::: "memory");
    __asm volatile("st.relaxed.gpu.global.u32 [%0], 1;" :: "l"(out + 2 * group + 1) : "memory");
}

// Leaves two loops at once, or the kernel, between barriers. clang would turn those jumps into flags.
WITNESS(early_exits, 64) {
    __asm volatile(
        "{ .reg .u32 round, rounds, outer, limit, inner, count, word; .reg .u64 at; .reg .pred p;"
        "  ld.global.u32 limit, [%0]; and.b32 limit, limit, 7; add.u32 rounds, %2, 2; mov.u32 round, 0;"
        "ROUND: .pragma \"nounroll\"; mov.u32 outer, 0; setp.eq.u32 p, limit, 0; @p bra DONE;"
        "OUTER: .pragma \"nounroll\"; mad.wide.u32 at, outer, 4, %0; ld.global.u32 count, [at];"
        "  and.b32 count, count, 3; mov.u32 inner, 0; setp.eq.u32 p, count, 0; @p bra SKIP;"
        "INNER: .pragma \"nounroll\"; add.u32 word, outer, inner; add.u32 word, word, round;"
        "  mad.wide.u32 at, word, 4, %0; ld.global.u32 word, [at]; rem.u32 word, word, 23;"
        "  setp.eq.u32 p, word, 7; @p bra NEXT; setp.eq.u32 p, word, 9; @p exit;"
        "  red.global.add.u32 [%1], word; add.u32 inner, inner, 1; setp.lt.u32 p, inner, count; @p bra INNER;"
        "SKIP: red.global.xor.b32 [%1], 5; add.u32 outer, outer, 1; setp.lt.u32 p, outer, limit; @p bra OUTER;"
        "DONE: red.global.add.u32 [%1], 1000;"
        "NEXT: bar.sync 0; add.u32 round, round, 1; setp.lt.u32 p, round, rounds; @p bra ROUND; }"
        :: "l"(in + ID), "l"(out + ID), "r"(in[0] % 2) : "memory");
}

// Copies a row of 14 words in pieces of each width, through both kinds of load.
WITNESS(wide_copies, 64) {
#define COPY(load, type, registers, at)                                                            \
    __asm volatile("{ .reg .u32 a, b, c, d; " load type " " registers ", [%0 + " #at "];"          \
                   "st.global" type " [%1 + " #at "], " registers "; }"                            \
                   :: "l"(in + 16 * ID), "l"(out + 16 * ID) : "memory")
    COPY("ld.global", ".v4.u32", "{a, b, c, d}", 0);
    COPY("ld.global.nc", ".v4.u32", "{a, b, c, d}", 16);
    COPY("ld.global", ".v2.u32", "{a, b}", 32);
    COPY("ld.global.nc", ".v2.u32", "{a, b}", 40);
    COPY("ld.global", ".u32", "a", 48);
    COPY("ld.global.nc", ".u32", "a", 52);
}

// A frame that is read at a uniform index.
WITNESS(uniform_frame, 64) {
    uint frame[200];
#pragma nounroll
    for (uint n = 0; n < 200; n++)
        frame[n] = in[n] + LOCAL_ID;
    out[ID] = frame[GROUP_ID] ^ frame[GROUP_ID + LOCAL_ID];
}

// Loops nested more deeply than there are convergence barriers. About one in eight runs twice.
#define NEST(n, body)                                                                              \
    _Pragma("nounroll") for (uint count = (in[ID + n] % 32 + 4) / 32 + 1; count; count--) { body } \
    __asm volatile("red.global.add.u32 [%0], %1;" :: "l"(out + ID), "r"(n + 1));
#define NEST3(n, body) NEST(n, NEST(n + 1, NEST(n + 2, body)))
WITNESS(deep_nest, 64) {
    NEST3(0, NEST3(3, NEST3(6, NEST3(9, NEST3(12, NEST3(15, __asm volatile("");))))))
    BARRIER("global");
}

// More conditions than there are predicates, all live across a loop.
WITNESS(many_predicates, 64) {
    uint word = in[ID], total = 0;
    bool flags[10];
#pragma unroll
    for (uint n = 0; n < 10; n++)
        flags[n] = word >> n & 1;
#pragma nounroll
    for (uint round = 0; round < word >> 29; round++)
#pragma unroll
        for (uint n = 0; n < 10; n++) {
            if (flags[n])
                total = total * 3 + in[n + round];
            flags[n] ^= flags[(n + 1) % 10] & !flags[(n + 5) % 10];
        }
    out[ID] = total;
}
