// Waves that work together, through barriers.

#include "common.h"

WITNESS(reduce, 256) {
    local uint sums[256];
    uint id = LOCAL_ID;
    sums[id] = in[GROUP_ID * 256 + id];
    for (uint stride = 128; stride; stride /= 2) {
        BARRIER("local");
        if (id < stride)
            sums[id] += sums[id + stride];
    }
    if (id == 0)
        out[GROUP_ID] = sums[0];
}

WITNESS(prefix_sum, 128) {
    local uint sums[128];
    uint id = LOCAL_ID, sum = in[GROUP_ID * 128 + id];
#pragma nounroll
    for (uint stride = 1; stride < 128; stride *= 2) {
        sums[id] = sum;
        BARRIER("local");
        if (id >= stride)
            sum += sums[id - stride];
        BARRIER("local");
    }
    out[GROUP_ID * 128 + id] = sum;
}

// One bitonic sort of 256 words, in either memory.
#define SORT(words, space)                                                                         \
    uint id = LOCAL_ID;                                                                            \
    words[id] = in[GROUP_ID * 256 + id];                                                           \
    words[id + 128] = in[GROUP_ID * 256 + id + 128];                                               \
    _Pragma("nounroll") for (uint run = 2; run <= 256; run *= 2)                                   \
        for (uint stride = run / 2; stride; stride /= 2) {                                         \
            BARRIER(space);                                                                        \
            uint low = 2 * id - (id & (stride - 1)), a = words[low], b = words[low + stride];      \
            if ((a > b) == !(low & run)) {                                                         \
                words[low] = b;                                                                    \
                words[low + stride] = a;                                                           \
            }                                                                                      \
        }

WITNESS(sort_in_lds, 128) {
    local uint words[256];
    SORT(words, "local")
    BARRIER("local");
    out[GROUP_ID * 256 + id] = words[id];
    out[GROUP_ID * 256 + id + 128] = words[id + 128];
}

WITNESS(sort_in_storage, 128) {
    global uint *words = out + GROUP_ID * 256;
    SORT(words, "global")
}

// Multiplies two matrices of 32 by 32, in tiles of 8 by 8.
WITNESS_3D(matrix_product, 8, 8, 1) {
    local uint left[8][8], right[8][9];
    uint x = LOCAL_ID, y = LOCAL(y);
    uint column = GROUP_ID * 8 + x, row = GROUP(y) * 8 + y, sum = 0;
#pragma nounroll
    for (uint tile = 0; tile < 32; tile += 8) {
        left[y][x] = in[row * 32 + tile + x];
        right[y][x] = in[1024 + (tile + y) * 32 + column];
        BARRIER("local");
        for (uint n = 0; n < 8; n++)
            sum += left[y][n] * right[n][x];
        BARRIER("local");
    }
    out[row * 32 + column] = sum;
}

WITNESS_3D(transpose, 32, 16, 1) {
    local uint tile[32][33];
    uint x = LOCAL_ID, y = 2 * LOCAL(y);
    uint first = in[y * 32 + x], second = in[y * 32 + 32 + x];
    tile[y][x] = first;
    tile[y + 1][x] = second;
    BARRIER("local");
    out[y * 32 + x] = tile[x][y];
    out[y * 32 + 32 + x] = tile[x][y + 1];
}

WITNESS(histogram, 1024) {
    local uint bins[64];
    uint id = LOCAL_ID;
    if (id < 64)
        bins[id] = 0;
    BARRIER("local");
    __atomic_fetch_add(&bins[in[GROUP_ID * 1024 + id] % 64], 1, __ATOMIC_RELAXED);
    BARRIER("local");
    if (id < 64)
        __atomic_fetch_add(&out[id], bins[id], __ATOMIC_RELAXED);
}

// Each workgroup waits for the one before it to publish a running sum.
WITNESS(chained_sum, 1) {
    uint group = GROUP_ID, sum = in[group];
    if (group) {
        while (!__atomic_load_n(&out[2 * group - 1], __ATOMIC_ACQUIRE)) {}
        sum += out[2 * group - 2];
    }
    out[2 * group] = sum;
    __atomic_store_n(&out[2 * group + 1], 1, __ATOMIC_RELEASE);
}
