#version 450
// An evening sky with clouds, above bare ground. `blur` widens each edge, for rough reflections.

layout(location = 0) in vec2 screen;
layout(location = 0) out vec4 light;

layout(set = 0, binding = 0) uniform View {
    vec3 right;
    vec3 up;
    vec3 forwards;
    vec3 sun;
    float blur;
};

// lit.wgsl fades distant objects to the same.
const vec3 HAZE = vec3(1.0, 0.66, 0.42);

float random(ivec2 cell) {
    uint x = uint(cell.x) * 0x9e3779b9u + uint(cell.y) * 0x85ebca6bu;
    x = (x ^ (x >> 15)) * 0xc2b2ae35u;
    return float(x >> 8) / 16777216.0;
}

float noise(vec2 point) {
    ivec2 cell = ivec2(floor(point));
    vec2 weight = smoothstep(vec2(0.0), vec2(1.0), fract(point));
    return mix(mix(random(cell), random(cell + ivec2(1, 0)), weight.x),
               mix(random(cell + ivec2(0, 1)), random(cell + ivec2(1, 1)), weight.x), weight.y);
}

float clouds(vec2 point) {
    float sum = 0.0;
    float share = 0.5;
    for (int octave = 0; octave < 5; octave++) {
        sum += share * noise(point);
        point = mat2(1.6, 1.2, -1.2, 1.6) * point;
        share *= 0.5;
    }
    return sum;
}

void main() {
    vec3 direction = normalize(forwards + screen.x * right + screen.y * up);
    float height = max(direction.y, 0.0);
    vec3 blue = mix(vec3(0.07, 0.2, 0.52), vec3(0.1, 0.17, 0.38), height);
    vec3 color = mix(blue, HAZE, exp2(-height * mix(17.0, 2.5, blur)) * (1.0 - 0.55 * blur));
    color += vec3(1.5, 0.85, 0.4) * exp2((dot(direction, sun) - 1.0) * mix(9.0, 3.0, blur)) * (1.0 - 0.6 * blur);

    float density = clouds(direction.xz / (height + 0.12) * 1.3 + 7.0);
    float cover = mix(smoothstep(0.46, 0.72, density), 0.15, sqrt(blur)) * smoothstep(0.01, 0.12, height);
    color = mix(color, mix(vec3(1.35, 0.9, 0.65), vec3(0.6, 0.45, 0.5), smoothstep(0.6, 0.85, density)), cover);

    // Behind the objects, the floor hides all ground but the haziest.
    float ground = smoothstep(-blur, blur + 0.12, -direction.y - 0.04 * (1.0 - blur));
    light = vec4(mix(color, vec3(0.24, 0.15, 0.1), ground), 1.0);
}
