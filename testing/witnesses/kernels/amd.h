// How the kernels say things to AMD's back end. nvidia.h has the same names.

#define WITNESS_3D(name, x, y, z) __attribute__((reqd_work_group_size(x, y, z))) kernel void name(PARAMETERS)

#define LOCAL(axis) __builtin_amdgcn_workitem_id_##axis()
#define GROUP(axis) __builtin_amdgcn_workgroup_id_##axis()
#define INPUT constant

#define BARRIER(space)                                                                             \
    do {                                                                                           \
        __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup", space);                              \
        __builtin_amdgcn_s_barrier();                                                              \
        __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup", space);                              \
    } while (0)

// Hides a value from the optimiser and keeps it in one register file. It emits no instruction.
#define OPAQUE(file, value) __asm("" : "+" file(value))

#define FRACT __builtin_amdgcn_fractf
#define LDEXP __builtin_ldexpf
#define UNSIGNED_FIELD __builtin_amdgcn_ubfe
#define SIGNED_FIELD __builtin_amdgcn_sbfe
int leading_sign_bits(int) __asm("llvm.amdgcn.sffbh.i32");

#define SWAP_IF_EQUAL(space, pointer)                                                              \
    __atomic_compare_exchange_n(pointer, &expected, data, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED)
#define STORE_THREE(space, pointer, a, b, c) *(volatile space uint3 *)(pointer) = (uint3)(a, b, c)
