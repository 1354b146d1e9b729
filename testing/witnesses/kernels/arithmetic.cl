// Tables of expressions, on each unit.

#include "common.h"

#define KEEP(value) OPAQUE("v", value)
#define VECTOR_ITEM uint item = GROUP_ID * 64 + LOCAL_ID

WITNESS(vector_integers, 64) {
    VECTOR_ITEM;
#include "integer_rows.h"
}

WITNESS(exact_floats, 64) {
    VECTOR_ITEM;
    FLOAT_CASE(x + y)
    FLOAT_CASE(x - y)
    FLOAT_CASE(x - FLOAT(in[0]))
    FLOAT_CASE(-x * __builtin_fabsf(y))
    FLOAT_CASE(__builtin_fmaf(x, y, z))
    FLOAT_CASE(__builtin_fmaf(x, -y, z))
    FLOAT_CASE(__builtin_fmaf(x, y, 3.25f))
    FLOAT_CASE(__builtin_fmaf(x, 3.25f, z) * z)
    FLOAT_CASE(MIN(x, y))
    FLOAT_CASE(MAX(x, y))
    FLOAT_CASE(MIN(MIN(x, y), z))
    FLOAT_CASE(MAX(MAX(x, y), z))
    FLOAT_CASE(MAX(MIN(x, y), z))
    FLOAT_CASE(MIN(MAX(x, y), z))
    FLOAT_CASE(MIN(MAX(x + y, -2.0f), 4.0f))
    FLOAT_CASE(MIN(MAX(x * y, 0.0f), 1.0f))
    FLOAT_CASE(__builtin_floorf(x))
    FLOAT_CASE(__builtin_ceilf(x))
    FLOAT_CASE(__builtin_truncf(x))
    FLOAT_CASE(__builtin_rintf(x))
    FLOAT_CASE(FRACT(x))
    FLOAT_CASE(LDEXP(x, (j & 63) - 32))
    FLOAT_CASE(__builtin_copysignf(x, y))
    FLOAT_CASE(x < z ? -y : z)
}

#ifdef __AMDGPU__
WITNESS(conversions, 64) {
    VECTOR_ITEM;
    FLOAT_CASE(a)
    FLOAT_CASE(i)
    FLOAT_CASE(a & 255)
    FLOAT_CASE(a >> 8 & 255)
    FLOAT_CASE(a >> 16 & 255)
    FLOAT_CASE(a >> 24)
    CASE((uint)((a >> 8) * 0.75f))
    CASE((int)((i >> 8) * 0.75f))
}

#pragma OPENCL EXTENSION cl_khr_fp16 : enable

// Every conversion is exact, and no half is infinite or NaN.
WITNESS(halves, 64) {
    VECTOR_ITEM;
    ROW(float p = i >> 21; float q = j >> 21; KEEP(p); KEEP(q);
        out[item] = BITS(((half2)((half)p, (half)q))))
    ROW(a &= 0xbfffbfff; KEEP(a); out[item] = BITS((float)__builtin_astype(a, half2).x))
    ROW(a &= 0xbfffbfff; KEEP(a); out[item] = BITS((float)__builtin_astype(a, half2).y))
}

// clang wraps each of these in the scaling that the instruction needs.
WITNESS(approximate_floats, 64) {
    VECTOR_ITEM;
    FLOAT_CASE(x / y)
    FLOAT_CASE(__builtin_sqrtf(x))
    FLOAT_CASE(__builtin_amdgcn_rsqf(1.0f + x * x))
    FLOAT_CASE(__builtin_exp2f(x))
    FLOAT_CASE(__builtin_log2f(x))
    FLOAT_CASE(2.0f + __builtin_sinf(MIN(MAX(x, -8.0f), 8.0f)))
    FLOAT_CASE(2.0f + __builtin_cosf(MIN(MAX(x, -8.0f), 8.0f)))
}
#endif

#define TEST(condition) CASE((condition) ? c : ~0u)
WITNESS(integer_selects, 64) {
    VECTOR_ITEM;
#include "integer_conditions.h"
}

WITNESS(float_selects, 64) {
    VECTOR_ITEM;
#include "float_conditions.h"
}

#undef TEST
#define TEST(condition) ROW(if (condition) out[item] = ~c)
WITNESS(integer_branches, 64) {
    VECTOR_ITEM;
#include "integer_conditions.h"
}

WITNESS(float_branches, 64) {
    VECTOR_ITEM;
#include "float_conditions.h"
}

#ifdef __AMDGPU__
// From here on each workgroup has one item, so all values are uniform.
#undef KEEP
#define KEEP(value) OPAQUE("s", value)

WITNESS(uniform_float_branches, 1) {
    uint item = GROUP_ID;
#include "float_conditions.h"
}

WITNESS(scalar_branches, 1) {
    uint item = GROUP_ID;
#include "integer_conditions.h"
}

#undef TEST
#define TEST(condition) CASE((condition) ? c : ~0u)
WITNESS(scalar_selects, 1) {
    uint item = GROUP_ID;
#include "integer_conditions.h"
}

// The scalar unit lacks a few of these, so a result may come from either unit.
#undef CASE
#define CASE(expression) ROW(out[item] = (expression))
WITNESS(scalar_integers, 1) {
    uint item = GROUP_ID;
#include "integer_rows.h"
}
#endif
