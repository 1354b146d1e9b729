// The rows of width_rows.h on the host. It reads the inputs from stdin and writes the results to stdout.

#include <math.h>
#include <stdio.h>

typedef _Float16 half;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;

#define KEEP(value) __asm volatile("" : "+r"(value))
#define STORE(value) out[row][item] = (value)
#define STORE_SHORT(value) STORE((ushort)(value))
#include "widths.h"

#define SQRT_HALF(h) sqrt(h)
#define RSQ_HALF(h) 1 / sqrt(h)
#define EXP2_HALF(h) exp2(h)
#define LOG2_HALF(h) log2(h)
#define SIN_TURNS_HALF(h) (half)sin(2 * M_PI * fmod(h, 1)) + (half)2.0f
#define COS_TURNS_HALF(h) (half)cos(2 * M_PI * fmod(h, 1)) + (half)2.0f
#define FRACT_HALF(h) fraction(h, 1 - 0x1p-11)
#define FRACT_DOUBLE(d) fraction(d, 1 - 0x1p-53)
#define LDEXP_HALF ldexp
#define MANTISSA_HALF mantissa
#define EXPONENT_HALF exponent
#define MANTISSA mantissa
#define EXPONENT exponent
#define MANTISSA_DOUBLE mantissa
#define EXPONENT_DOUBLE exponent
#define SQRT_ROUGHLY(d) (float)sqrt(d)
#define PACK_TOWARD_ZERO(x, y) PAIR(half2, toward_zero(x), toward_zero(y))
#define PACK_UNORM(x, y) PAIR(ushort2, normalised(x, 0, 65535), normalised(y, 0, 65535))
#define PACK_SNORM(x, y) PAIR(short2, normalised(x, -1, 32767), normalised(y, -1, 32767))
#define PACK_UNSIGNED(a, b) PAIR(ushort2, MIN(a, 65535u), MIN(b, 65535u))
#define PACK_SIGNED(a, b) PAIR(short2, MIN(MAX(a, -32768), 32767), MIN(MAX(b, -32768), 32767))
#define CUBE(part, x, y, z) cube(x, y, (z) / 8192.0f).part
#define ALIGN_BYTES(high, low, bytes) (uint)(((ulong)(high) << 32 | (low)) >> 8 * (bytes))
#define TEST(condition) LONG((condition) ? r : 0)

static double fraction(double value, double greatest) {
    return isfinite(value) ? fmin(value - floor(value), greatest) : NAN;
}

static double mantissa(double value) {
    return frexp(value, &(int){0});
}

static int exponent(double value) {
    return isfinite(value) && value != 0 ? ilogb(value) + 1 : 0;
}

static half toward_zero(float value) {
    if (!isfinite(value)) return value;
    int step = MAX(exponent(value) - 11, -24);
    return copysign(fmin(fabs(ldexp(trunc(ldexp(value, -step)), step)), 65504), value);
}

static int normalised(float value, double least, double steps) {
    return isnan(value) ? 0 : rint(fmin(fmax(value, least), 1) * steps);
}

// The table "Cube map face and coordinate selection" of Vulkan, with twice the major axis.
typedef struct { float id, sc, tc, ma; } Face;
static Face cube(float x, float y, float z) {
    Face faces[] = {{0, -z, -y, 2 * x}, {1, z, -y, 2 * x}, {2, x, z, 2 * y}, {3, x, -z, 2 * y}, {4, x, -y, 2 * z}, {5, -x, -y, 2 * z}};
    int axis = fabsf(z) >= fabsf(x) && fabsf(z) >= fabsf(y) ? 2 : fabsf(y) >= fabsf(x);
    return faces[2 * axis + (faces[2 * axis].ma < 0)];
}

int main(void) {
    static ulong in[ITEMS][INPUT_WORDS], out[512][ITEMS];
    uint rows = 0;
    if (fread(in, sizeof in, 1, stdin) != 1) return 1;
    for (uint item = 0; item < ITEMS; item++) {
        INPUTS(in[item]);
#include "width_rows.h"
        rows = row;
    }
    return fwrite(out, sizeof out[0], rows, stdout) != rows;
}
