#version 310 es
precision highp float;
struct Material { sampler2D albedo; float shine; };
uniform Material material;
uniform samplerCube sky;
uniform sampler2DArrayShadow shadows;
uniform usampler2D ids[2];
centroid in vec2 uv;
smooth in vec3 normal;
layout(location = 0) out vec4 color;
vec4 blurred(sampler2D image, vec2 at);
float shade(float x) { return smoothstep(0.0, 1.0, x); }
vec3 shade(vec3 x) { return mix(x, x.bgr, lessThan(x, vec3(0.5))); }
void main() {
    vec4 base = blurred(material.albedo, uv + fwidth(uv));
    if (base.a < 0.1 ^^ !gl_FrontFacing) discard;
    float lit = texture(shadows, vec4(uv, 1, gl_FragCoord.z));
    color = vec4(shade(base.rgb) * shade(lit), material.shine) + textureLod(sky, normal, 2.0);
    color.a *= float(texelFetch(ids[1], textureSize(ids[0], 0) / 2, 0).r);
    gl_FragDepth = clamp(color.r, 0.0, 1.0);
}
vec4 blurred(sampler2D image, vec2 at) {
    return textureOffset(image, at, ivec2(1, -1)) + textureGather(image, at, 1) + textureProj(image, vec3(at, 2));
}
