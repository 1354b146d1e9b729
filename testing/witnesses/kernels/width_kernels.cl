// The rows of width_rows.h: with conditions as values, with conditions as branches, and uniform.

#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

#define KEEP(value) __asm volatile("" : "+v"(value))
#define STORE(value) out[row * ITEMS + item] = (value)
#define STORE_SHORT(value) *(global ushort *)(out + row * ITEMS + item) = (value)
#include "widths.h"

#define SQRT_HALF __builtin_amdgcn_sqrth
#define RSQ_HALF __builtin_amdgcn_rsqh
#define EXP2_HALF __builtin_exp2f16
#define LOG2_HALF __builtin_log2f16
#define SIN_TURNS_HALF(h) __builtin_amdgcn_sinh(h) + (half)2.0f
#define COS_TURNS_HALF(h) __builtin_amdgcn_cosh(h) + (half)2.0f
#define FRACT_HALF __builtin_amdgcn_fracth
#define LDEXP_HALF __builtin_amdgcn_ldexph
#define MANTISSA_HALF __builtin_amdgcn_frexp_manth
#define EXPONENT_HALF __builtin_amdgcn_frexp_exph
#define MANTISSA __builtin_amdgcn_frexp_mantf
#define EXPONENT __builtin_amdgcn_frexp_expf
#define FRACT_DOUBLE __builtin_amdgcn_fract
#define MANTISSA_DOUBLE __builtin_amdgcn_frexp_mant
#define EXPONENT_DOUBLE __builtin_amdgcn_frexp_exp
#define SQRT_ROUGHLY(d) (float)__builtin_amdgcn_sqrt(d)
#define PACK_TOWARD_ZERO __builtin_amdgcn_cvt_pkrtz
#define PACK_UNORM __builtin_amdgcn_cvt_pknorm_u16
#define PACK_SNORM __builtin_amdgcn_cvt_pknorm_i16
#define PACK_UNSIGNED __builtin_amdgcn_cvt_pk_u16
#define PACK_SIGNED __builtin_amdgcn_cvt_pk_i16
#define CUBE(part, x, y, z) __builtin_amdgcn_cube##part(x, y, (z) / 8192.0f)
#define ALIGN_BYTES __builtin_amdgcn_alignbyte

#define KERNEL(name, size) \
    __attribute__((reqd_work_group_size(size, 1, 1))) kernel void name(constant ulong *in, global ulong *out)

// Hiding the condition keeps it from being inverted.
#define TEST(condition) { uint holds = __builtin_amdgcn_ballot_w32(condition) >> LANE & 1; LONG(holds * r) }
#define LANE __builtin_amdgcn_workitem_id_x()
KERNEL(selects, 32) {
    uint item = __builtin_amdgcn_workgroup_id_x() * 32 + __builtin_amdgcn_workitem_id_x();
    INPUTS((in + item * INPUT_WORDS));
#include "width_rows.h"
}

// With 16-bit registers, clang 22 crashes on this one.
#ifndef TRUE16
KERNEL(uniform, 1) {
    uint item = __builtin_amdgcn_workgroup_id_x();
    INPUTS((in + item * INPUT_WORDS));
#include "width_rows.h"
}
#endif

// The output starts as zeros. Hiding the inputs anew keeps each comparison beside its branch.
#undef TEST
#define TEST(condition)                                                                            \
    KEEP(hh); KEEP(gg); KEEP(pp); KEEP(qq); KEEP(d); KEEP(e); KEEP(l); KEEP(m);                   \
    h = hh.x, g = gg.x, P = p = pp.x, Q = q = qq.x, L = l, M = m;                                  \
    if (condition) STORE(r);                                                                       \
    row++;
KERNEL(branches, 32) {
    uint item = __builtin_amdgcn_workgroup_id_x() * 32 + __builtin_amdgcn_workitem_id_x();
    INPUTS((in + item * INPUT_WORDS));
#include "width_rows.h"
}
