#version 450
// From light to sRGB: exposure, a vignette, a film-like curve and gamma.

layout(location = 0) in vec2 screen;
layout(location = 0) out vec4 color;

layout(set = 0, binding = 0) uniform Camera { float exposure; };
layout(set = 0, binding = 1) uniform texture2D light;
layout(set = 0, binding = 2) uniform sampler nearest;

void main() {
    vec3 x = texture(sampler2D(light, nearest), vec2(0.5, -0.5) * screen + 0.5).rgb;
    x *= exposure * (1.0 - 0.2 * dot(screen, screen));
    x = x * (2.51 * x + 0.03) / (x * (2.43 * x + 0.59) + 0.14);
    color = vec4(pow(clamp(x, 0.0, 1.0), vec3(1.0 / 2.2)), 1.0);
}
