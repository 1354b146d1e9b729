// What the witness kernels share. Each has a twin of the same name in the tests' Rust.

#define PARAMETERS global const uint *restrict in, global uint *restrict out
#define WITNESS(name, size) WITNESS_3D(name, size, 1, 1)

#ifdef __AMDGPU__
#include "amd.h"
#else
#include "nvidia.h"
#endif

#define LOCAL_ID LOCAL(x)
#define GROUP_ID GROUP(x)

#define MIN __builtin_elementwise_min
#define MAX __builtin_elementwise_max
#define BITS(value) __builtin_astype(value, uint)
#define FLOAT(bits) __builtin_astype(bits, float)

// A table of expressions. Each is evaluated for ITEMS triples of inputs of its own, which it sees
// as unsigned (a, b, c), signed (i, j, k) and float (x, y, z).
#define ITEMS 128
#define ROW(statement)                                                                             \
    {                                                                                              \
        INPUT uint *triple = (INPUT uint *)(ulong)in + 3 * item;                                   \
        uint a = triple[0], b = triple[1], c = triple[2];                                          \
        KEEP(a); KEEP(b); KEEP(c);                                                                 \
        int i = a, j = b, k = c;                                                                   \
        float x = FLOAT(a), y = FLOAT(b), z = FLOAT(c);                                            \
        statement;                                                                                 \
        item += ITEMS;                                                                             \
    }
#define CASE(expression) ROW(uint result = (expression); KEEP(result); out[item] = result)
#define FLOAT_CASE(expression) CASE(BITS((float)(expression)))
