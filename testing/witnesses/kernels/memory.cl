// Global, buffer, scratch and constant memory.

#include "common.h"

#define ID (GROUP_ID * 64 + LOCAL_ID)

#ifdef __AMDGPU__
#ifdef __GFX10__
#define RAW_BUFFER 0x31016fac
#else
#define RAW_BUFFER 0x30016fac
#endif
#define RESOURCE(pointer, bytes) __builtin_amdgcn_make_buffer_rsrc((void *)(pointer), 0, bytes, RAW_BUFFER)
#define DESCRIPTOR(pointer, bytes) (uint4)((ulong)(pointer), (ulong)(pointer) >> 32, bytes, RAW_BUFFER)

// Each invocation adds one to ten words, in pieces of every width.
WITNESS(buffer_copy, 64) {
    __amdgpu_buffer_rsrc_t from = RESOURCE(in, 4000), to = RESOURCE(out, 4800);
    uint at;
#define COPY(width, offset)                                                                        \
    at = 40 * ID + offset;                                                                         \
    OPAQUE("v", at);                                                                               \
    __builtin_amdgcn_raw_buffer_store_b##width(                                                    \
        __builtin_amdgcn_raw_buffer_load_b##width(from, at, 0, 0) + 1, to, at, 0, 0)
    COPY(96, 4);
    COPY(32, 0);
    COPY(128, 24);
    COPY(64, 16);
}

#define INTRINSIC(type, name, llvm, ...) type name(__VA_ARGS__) __asm("llvm.amdgcn." llvm);
#define SCALAR_LOAD(type, llvm) INTRINSIC(type, load_##type, "s.buffer.load." llvm, uint4, uint, uint)
SCALAR_LOAD(uint, "i32")
SCALAR_LOAD(uint2, "v2i32")
SCALAR_LOAD(uint4, "v4i32")
SCALAR_LOAD(uint8, "v8i32")
SCALAR_LOAD(uint16, "v16i32")

// Hashes 31 words, loaded in pieces of every width.
#define HASH(load)                                                                                 \
    uint hash = load(uint, 0);                                                                     \
    uint2 two = load(uint2, 100);                                                                  \
    uint4 four = load(uint4, 200);                                                                 \
    uint8 eight = load(uint8, 304);                                                                \
    uint16 sixteen = load(uint16, 400);                                                            \
    for (int n = 0; n < 2; n++) hash = hash * 31 + two[n];                                         \
    for (int n = 0; n < 4; n++) hash = hash * 31 + four[n];                                        \
    for (int n = 0; n < 8; n++) hash = hash * 31 + eight[n];                                       \
    for (int n = 0; n < 16; n++) hash = hash * 31 + sixteen[n];                                    \
    out[GROUP_ID] = hash

WITNESS(scalar_loads, 1) {
#define LOAD(type, word) *(global const type *)(in + 16 * GROUP_ID + word)
    HASH(LOAD);
}

WITNESS(scalar_buffer_loads, 1) {
#define BUFFER_LOAD(type, word) load_##type(DESCRIPTOR(in, 4096), 4 * (16 * GROUP_ID + word), 0)
    HASH(BUFFER_LOAD);
}

#define BUFFER_ATOMIC(name) INTRINSIC(uint, buffer_##name, "raw.buffer.atomic." #name ".i32", uint, uint4, uint, uint, uint)
BUFFER_ATOMIC(swap) BUFFER_ATOMIC(add) BUFFER_ATOMIC(sub) BUFFER_ATOMIC(and) BUFFER_ATOMIC(or)
BUFFER_ATOMIC(xor) BUFFER_ATOMIC(smin) BUFFER_ATOMIC(smax) BUFFER_ATOMIC(umin) BUFFER_ATOMIC(umax)
INTRINSIC(uint, buffer_cmpswap, "raw.buffer.atomic.cmpswap.i32", uint, uint, uint4, uint, uint, uint)
#endif

// The atomics kernels apply each operation to a word of their own, which starts as `first`, and
// then give the value that it returned and the value that it left.
#define EACH_ATOMIC(APPLY)                                                                         \
    APPLY(0, swap, exchange_n, uint) APPLY(1, add, fetch_add, uint) APPLY(2, sub, fetch_sub, uint) \
    APPLY(3, and, fetch_and, uint) APPLY(4, or, fetch_or, uint) APPLY(5, xor, fetch_xor, uint)     \
    APPLY(6, smin, fetch_min, int) APPLY(7, smax, fetch_max, int)                                  \
    APPLY(8, umin, fetch_min, uint) APPLY(9, umax, fetch_max, uint)
#define ATOMIC_INPUTS uint first = in[2 * ID], data = in[2 * ID + 1], expected = first ^ (data & 1)
#define SLOT(n) (22 * ID + 2 * (n))

#ifdef __AMDGPU__
WITNESS(buffer_atomics, 64) {
    ATOMIC_INPUTS;
    uint4 words = DESCRIPTOR(out, 1 << 16);
#define ON_BUFFER(n, name, builtin, type)                                                          \
    out[SLOT(n) + 1] = first;                                                                      \
    __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup");                                         \
    out[SLOT(n)] = buffer_##name(data, words, 4 * SLOT(n) + 4, 0, 0);
    EACH_ATOMIC(ON_BUFFER)
    out[SLOT(10) + 1] = first;
    __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup");
    out[SLOT(10)] = buffer_cmpswap(data, expected, words, 4 * SLOT(10) + 4, 0, 0);
}
#endif

WITNESS(global_atomics, 64) {
    ATOMIC_INPUTS;
#define ON_GLOBAL(n, name, builtin, type)                                                          \
    out[SLOT(n) + 1] = first;                                                                      \
    out[SLOT(n)] = __atomic_##builtin((global type *)&out[SLOT(n) + 1], (type)data, __ATOMIC_RELAXED);
    EACH_ATOMIC(ON_GLOBAL)
    out[SLOT(10) + 1] = first;
    SWAP_IF_EQUAL(global, &out[SLOT(10) + 1]);
    out[SLOT(10)] = expected;
}

#define LOCAL_ATOMICS(APPLY)                                                                       \
    ATOMIC_INPUTS;                                                                                 \
    local uint words[64];                                                                          \
    volatile local uint *word = &words[LOCAL_ID];                                                  \
    EACH_ATOMIC(APPLY)                                                                             \
    *word = first;                                                                                 \
    SWAP_IF_EQUAL(shared, word);                                                                   \
    out[SLOT(10) + 1] = *word
#define ON_LOCAL(n, builtin, type, use)                                                            \
    *word = first;                                                                                 \
    use __atomic_##builtin((volatile local type *)word, (type)data, __ATOMIC_RELAXED);             \
    out[SLOT(n) + 1] = *word;

WITNESS(lds_atomics, 64) {
#define RETURNING(n, name, builtin, type) ON_LOCAL(n, builtin, type, out[SLOT(n)] =)
    LOCAL_ATOMICS(RETURNING);
    out[SLOT(10)] = expected;
}

WITNESS(lds_atomics_without_results, 64) {
#define DISCARDING(n, name, builtin, type) ON_LOCAL(n, builtin, type, (void))
    LOCAL_ATOMICS(DISCARDING);
}

WITNESS(scratch_sort, 64) {
    uint sorted[80];
#pragma nounroll
    for (uint count = 0; count < 80; count++) {
        uint value = in[ID + count], at = count;
        for (; at > 0 && sorted[at - 1] > value; at--)
            sorted[at] = sorted[at - 1];
        sorted[at] = value;
    }
    out[ID] = sorted[ID % 80] ^ sorted[3] ^ sorted[GROUP_ID];
}

// Each of these writes words 0 to 9 of its row in pieces of every width, and reads them back in others.
#define PIECES(space, row, from)                                                                   \
    *(volatile space uint4 *)(row) = (uint4)(from[0], from[1], from[2], from[3]);                  \
    STORE_THREE(space, row + 4, from[4], from[5], from[6]);                                        \
    *(volatile space uint *)(row + 7) = from[7];                                                   \
    *(volatile space uint2 *)(row + 8) = (uint2)(from[8], from[9]);                                \
    uint2 p = *(volatile space uint2 *)(row);                                                      \
    uint4 q = *(volatile space uint4 *)(row + 4);                                                  \
    uint3 r = *(volatile space uint3 *)(row);                                                      \
    uint last = *(volatile space uint *)(row + 9);                                                 \
    out[ID] = p.x + 2 * p.y + 3 * r.z + 4 * q.x + 5 * q.y + 6 * q.z + 7 * q.w + 8 * last + 9 * r.x + 10 * r.y

WITNESS(scratch_pieces, 64) {
    uint rows[8][12] __attribute__((aligned(16)));
    PIECES(private, rows[LOCAL_ID & 7], (in + 10 * ID));
}

WITNESS(lds_pieces, 64) {
    local uint rows[64][12] __attribute__((aligned(16)));
    PIECES(local, rows[LOCAL_ID], (in + 10 * ID));
}

WITNESS(global_pieces, 64) {
    PIECES(global, out + 128 + 12 * ID, (in + 10 * ID));
}

constant uint PRIMES[16] = {2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53};

WITNESS(constant_table, 64) {
    out[ID] = PRIMES[in[ID] % 16] * PRIMES[GROUP_ID];
}
