// Loops and branches, divergent and uniform. This file is built with a short reach for branches, so
// that some become long jumps.

#include "common.h"

#define ID (GROUP_ID * 64 + LOCAL_ID)

WITNESS(collatz, 64) {
    uint steps = 0;
    for (uint n = in[ID] % 1000 + 1; n != 1; steps++)
        n = n & 1 ? 3 * n + 1 : n / 2;
    out[ID] = steps;
}

WITNESS(greatest_divisor, 64) {
    uint a = in[2 * ID], b = in[2 * ID + 1];
    while (b) {
        uint rest = a % b;
        a = b;
        b = rest;
    }
    out[ID] = a;
}

// ptxas makes a jump table of this, which is not emulated.
#ifdef __AMDGPU__
WITNESS(interpreter, 64) {
    uint value = ID;
    for (uint pc = 0; pc < 24; pc++) {
        uint word = in[ID + pc];
        switch (word % 7) {
        case 0: value += in[value & 255]; break;
        case 1: value ^= word >> 3; continue;
        case 2: value *= 5;
        case 3: value -= pc; break;
        case 4:
            if (value % 11 == 0) {
                out[ID] = ~value;
                return;
            }
            break;
        default:
            for (uint round = 0; round < (word >> 8) % 4; round++)
                value = value * 3 + in[round];
        }
        value++;
    }
    out[ID] = value;
}
#endif

WITNESS(mandelbrot, 64) {
    float cx = LOCAL_ID * 0.046875f - 2.0f, cy = GROUP_ID * 0.125f, x = 0, y = 0;
    uint steps = 0;
    for (; steps < 200 && x * x + y * y <= 4.0f; steps++) {
        float next = x * x - y * y + cx;
        y = 2.0f * x * y + cy;
        x = next;
    }
    out[ID] = steps;
}

// The workgroup ends inside a wave.
WITNESS_3D(ids, 5, 3, 3) {
    uint x = LOCAL_ID, y = LOCAL(y), z = LOCAL(z);
    uint gx = GROUP_ID, gy = GROUP(y), gz = GROUP(z);
    uint index = ((gz * 3 + gy) * 2 + gx) * 45 + (z * 3 + y) * 5 + x;
    out[index] = x | y << 4 | z << 8 | gx << 12 | gy << 16 | gz << 20;
}

#ifdef __AMDGPU__
uint write_lane(uint value, uint lane, uint old) __asm("llvm.amdgcn.writelane.i32");

// Each wave packs its odd inputs to the front of its outputs.
WITNESS(lanes, 64) {
    uint value = in[ID], first = ID & ~31;
    uint odd = __builtin_amdgcn_ballot_w32(value & 1);
    uint seventh = __builtin_amdgcn_readlane(value, 7);
    value = write_lane(seventh, 20, value);
    if (odd >> (LOCAL_ID & 31) & 1)
        out[first + __builtin_amdgcn_mbcnt_lo(odd, 0)] = value + __builtin_amdgcn_readfirstlane(value);
}
#endif
