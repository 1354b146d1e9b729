#version 450
#extension GL_KHR_shader_subgroup_arithmetic : enable
#include "common.glsl"
#define SQUARE(x) ((x) * (x))
#define JOIN(a, b) a##b
#if defined(FAST) || (INCLUDED_TOO + 1) * 2 > 3
#error unreachable
#elif __VERSION__ >= 450
#define SIZE 64
#endif
layout(local_size_x = SIZE, local_size_y = 1) in;
layout(constant_id = 3) const float drag = 0.5;
struct Particle { vec3 position; float mass; ivec2 cell[2]; bool alive; };
layout(std430, set = 0, binding = 0) buffer Particles { uint count; Particle all[]; } particles;
layout(push_constant) uniform Push { mat4 turn; mat2 shear; float step; };
layout(binding = 1, rgba8) uniform writeonly image2D trail;
layout(binding = 2, r32ui) uniform uimage2D hits;
shared uint sums[SIZE * INCLUDED];
const float weights[3] = float[](0.25, .5, 2.5e-1f);

void advance(inout Particle p, out float speed, const in float by) {
    p.position.zx += shear * p.position.xy * by;
    speed = length((turn * vec4(p.position, 1)).xyz);
}

void main() {
    uint i = gl_GlobalInvocationID.x, j = i++ % 3u;
    if (i >= particles.all.length()) return;
    float JOIN(spe, ed);
    advance(particles.all[i], speed, step * drag);
    for (int k = 0; k < 3; ++k) speed += SQUARE(weights[(k + j) % 3]);
    do { j <<= 1; } while (j != 0 && j < 0x10u);
    switch (j) { case 0: case 16: j = ~j; default: break; }
    sums[gl_LocalInvocationIndex] = subgroupAdd(j);
    barrier();
    atomicAdd(particles.count, speed > 1.0 ? sums[j & 63] : floatBitsToUint(speed));
    imageAtomicMax(hits, particles.all[i].cell[1], j);
    imageStore(trail, ivec2(i, j), unpackUnorm4x8(j));
}
