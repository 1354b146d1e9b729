// What the witness kernels share. Each has a twin of the same name in the tests' Rust.

#define WITNESS_3D(name, x, y, z)                                                                  \
    __attribute__((reqd_work_group_size(x, y, z))) kernel void name(                               \
        global const uint *restrict in, global uint *restrict out)
#define WITNESS(name, size) WITNESS_3D(name, size, 1, 1)

#define LOCAL_ID __builtin_amdgcn_workitem_id_x()
#define GROUP_ID __builtin_amdgcn_workgroup_id_x()

#define BARRIER(space)                                                                             \
    do {                                                                                           \
        __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup", space);                              \
        __builtin_amdgcn_s_barrier();                                                              \
        __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup", space);                              \
    } while (0)

// Hides a value from the optimiser and keeps it in one register file. It emits no instruction.
#define OPAQUE(file, value) __asm("" : "+" file(value))

#define MIN __builtin_elementwise_min
#define MAX __builtin_elementwise_max
#define BITS(value) __builtin_astype(value, uint)
#define FLOAT(bits) __builtin_astype(bits, float)

// A table of expressions. Each is evaluated for ITEMS triples of inputs of its own, which it sees
// as unsigned (a, b, c), signed (i, j, k) and float (x, y, z).
#define ITEMS 128
#define ROW(statement)                                                                             \
    {                                                                                              \
        constant uint *triple = (constant uint *)(ulong)in + 3 * item;                             \
        uint a = triple[0], b = triple[1], c = triple[2];                                          \
        KEEP(a); KEEP(b); KEEP(c);                                                                 \
        int i = a, j = b, k = c;                                                                   \
        float x = FLOAT(a), y = FLOAT(b), z = FLOAT(c);                                            \
        statement;                                                                                 \
        item += ITEMS;                                                                             \
    }
#define CASE(expression) ROW(uint result = (expression); KEEP(result); out[item] = result)
#define FLOAT_CASE(expression) CASE(BITS((float)(expression)))
