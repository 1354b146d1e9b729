// Slang calls these to pack and unpack halves, but includes their header only for half variables.
struct HalfBits { unsigned short bits; };

__device__ inline HalfBits __ushort_as_half(unsigned short bits) { return {bits}; }
__device__ inline unsigned short __half_as_ushort(HalfBits half) { return half.bits; }

__device__ inline float __half2float(HalfBits half) {
    float wide;
    asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(half.bits));
    return wide;
}

__device__ inline HalfBits __float2half(float wide) {
    HalfBits half;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half.bits) : "f"(wide));
    return half;
}
