// How the kernels say things in PTX. amd.h has the same names.

// clang cannot write `.reqntid`, so the build makes it from this comment.
#define WITNESS_3D(name, x, y, z)                                                                  \
    __asm("// size of " #name ": " #x ", " #y ", " #z);                                            \
    kernel void name(PARAMETERS)

#define LOCAL(axis) (uint)__nvvm_read_ptx_sreg_tid_##axis()
#define GROUP(axis) (uint)__nvvm_read_ptx_sreg_ctaid_##axis()
#define INPUT global

#define BARRIER(space) __syncthreads()

// Hides a value from clang. ptxas still sees through it.
#define OPAQUE(file, value) __asm("" : "+r"(value))

// One PTX instruction, on 32-bit registers.
#define PTX1(text, a) ({ uint r; __asm volatile(text " %0, %1;" : "=r"(r) : "r"(a)); r; })
#define PTX2(text, a, b) ({ uint r; __asm volatile(text " %0, %1, %2;" : "=r"(r) : "r"(a), "r"(b)); r; })
#define PTX3(text, a, b, c)                                                                        \
    ({ uint r; __asm volatile(text " %0, %1, %2, %3;" : "=r"(r) : "r"(a), "r"(b), "r"(c)); r; })

#define FRACT(x) (__builtin_isfinite(x) ? MIN(x - __builtin_floorf(x), 0.99999994f) : FLOAT(~0u))
#define LDEXP(x, power) (x * FLOAT((uint)((power) + 127) << 23))
#define UNSIGNED_FIELD(a, at, bits) PTX3("bfe.u32", a, at, bits)
#define SIGNED_FIELD(a, at, bits) PTX3("bfe.s32", a, at, bits)
#define leading_sign_bits(i) PTX1("bfind.shiftamt.s32", i)

#define SWAP_IF_EQUAL(space, pointer)                                                              \
    __asm volatile("atom." #space ".cas.b32 %0, [%1], %0, %2;"                                     \
                   : "+r"(expected) : "l"(pointer), "r"(data) : "memory")
// There is no access of three words.
#define STORE_THREE(space, pointer, a, b, c) *(volatile space uint4 *)(pointer) = (uint4)(a, b, c, 0)
