// Metallic-roughness shading: GGX for the sun, with a shadow map, and a blurred cube for the sky.

const OCCLUDERS = 8u;
const LAST_SKY_LEVEL = 4.0;
const SUNLIGHT = vec3(6.0, 4.3, 2.7);
const HAZE = vec3(1.0, 0.66, 0.42);
const PI = 3.14159265;

struct Frame {
    camera: mat4x4f,
    from_sun: mat4x4f,
    eye: vec3f,
    sun: vec3f,
    shadow_strength: f32,
    occluders: array<vec4f, OCCLUDERS>,
}

@group(0) @binding(0) var<uniform> frame: Frame;
@group(1) @binding(0) var colors: texture_2d_array<f32>;
@group(1) @binding(1) var details: texture_2d_array<f32>;
@group(1) @binding(2) var sky: texture_cube<f32>;
@group(1) @binding(3) var repeating: sampler;
@group(1) @binding(4) var shadow_map: texture_depth_2d;
@group(1) @binding(5) var comparing: sampler_comparison;

struct Vertex {
    @location(0) position: vec3f,
    @location(1) normal: vec3f,
    @location(2) tangent: vec3f,
    @location(3) uv: vec2f,
    @location(4) origin_and_scale: vec4f,
    @location(5) tint_and_metalness: vec4f,
    @location(6) turn_roughness_layer: vec3f,
}

struct Fragment {
    @builtin(position) clip: vec4f,
    @location(0) position: vec3f,
    @location(1) normal: vec3f,
    @location(2) tangent: vec3f,
    @location(3) uv: vec2f,
    @location(4) @interpolate(flat) tint_and_metalness: vec4f,
    @location(5) @interpolate(flat) roughness: f32,
    @location(6) @interpolate(flat) layer: u32,
}

fn turned(vertex: Vertex, v: vec3f) -> vec3f {
    let angle = vertex.turn_roughness_layer.x;
    return vec3(cos(angle) * v.x + sin(angle) * v.z, v.y, cos(angle) * v.z - sin(angle) * v.x);
}

fn placed(vertex: Vertex) -> vec3f {
    return vertex.origin_and_scale.xyz + vertex.origin_and_scale.w * turned(vertex, vertex.position);
}

@vertex
fn from_sun(vertex: Vertex) -> @builtin(position) vec4f {
    return frame.from_sun * vec4(placed(vertex), 1.0);
}

@vertex
fn from_camera(vertex: Vertex) -> Fragment {
    let position = placed(vertex);
    return Fragment(
        frame.camera * vec4(position, 1.0),
        position,
        turned(vertex, vertex.normal),
        turned(vertex, vertex.tangent),
        vertex.uv,
        vertex.tint_and_metalness,
        vertex.turn_roughness_layer.y,
        u32(vertex.turn_roughness_layer.z),
    );
}

// The share of the sun that a point sees.
fn sunshine(position: vec3f, normal: vec3f) -> f32 {
    // A step off the surface keeps it from shadowing itself.
    let seen = (frame.from_sun * vec4(position + 0.035 * normal, 1.0)).xyz;
    if any(abs(seen.xy) > vec2(1.0)) || seen.z > 1.0 {
        return 1.0;
    }
    let texel = 1.0 / vec2f(textureDimensions(shadow_map));
    var sum = 0.0;
    for (var y = -1; y <= 1; y++) {
        for (var x = -1; x <= 1; x++) {
            let uv = vec2(0.5, -0.5) * seen.xy + 0.5 + vec2f(vec2(x, y)) * texel;
            sum += textureSampleCompareLevel(shadow_map, comparing, uv, seen.z - 3e-4);
        }
    }
    return mix(1.0, sum / 9.0, frame.shadow_strength);
}

// The share of the sky that nearby objects leave open, each taken as a sphere.
fn openness(position: vec3f, normal: vec3f) -> f32 {
    var open = 1.0;
    for (var i = 0u; i < OCCLUDERS; i++) {
        let sphere = frame.occluders[i];
        let towards = sphere.xyz - position;
        let facing = saturate(dot(normal, normalize(towards)));
        open *= 1.0 - facing * min(sphere.w * sphere.w / dot(towards, towards), 1.0);
    }
    return open;
}

fn fresnel(head_on: vec3f, grazing: vec3f, cosine: f32) -> vec3f {
    let m = saturate(1.0 - cosine);
    return mix(head_on, grazing, (m * m) * (m * m) * m);
}

// GGX's distribution of microfacets, times Smith's visibility.
fn highlight(roughness: f32, to_half: f32, to_eye: f32, to_sun: f32) -> f32 {
    let a = roughness * roughness;
    let d = to_half * to_half * (a * a - 1.0) + 1.0;
    return a * a / (PI * d * d) * 0.5 / mix(2.0 * to_sun * to_eye, to_sun + to_eye, a);
}

@fragment
fn shade(in: Fragment) -> @location(0) vec4f {
    let color = textureSample(colors, repeating, in.uv, in.layer).rgb * in.tint_and_metalness.rgb;
    let detail = textureSample(details, repeating, in.uv, in.layer).xyz;
    let smooth_normal = normalize(in.normal);
    let slope = 2.0 * detail.xy - 1.0;
    let normal = normalize(smooth_normal + slope.x * in.tangent + slope.y * cross(smooth_normal, in.tangent));
    let roughness = clamp(in.roughness * detail.z, 0.08, 1.0);
    let metalness = in.tint_and_metalness.w;
    let diffuse = color * (1.0 - metalness);
    let specular = mix(vec3(0.04), color, metalness);

    let view = normalize(frame.eye - in.position);
    let halfway = normalize(view + frame.sun);
    let to_eye = max(dot(normal, view), 1e-3);
    let to_sun = saturate(dot(normal, frame.sun));
    var light = vec3(0.0);
    if to_sun > 0.0 {
        let glint = highlight(roughness, saturate(dot(normal, halfway)), to_eye, to_sun);
        let reflected = diffuse / PI + glint * fresnel(specular, vec3(1.0), dot(view, halfway));
        light = reflected * SUNLIGHT * to_sun * sunshine(in.position, smooth_normal);
    }

    let mirrored = textureSampleLevel(sky, repeating, reflect(-view, normal), roughness * LAST_SKY_LEVEL).rgb;
    let scattered = textureSampleLevel(sky, repeating, normal, LAST_SKY_LEVEL).rgb;
    let reflectance = fresnel(specular, max(vec3(1.0 - roughness), specular), to_eye);
    light += (0.7 * diffuse * scattered + reflectance * mirrored) * openness(in.position, smooth_normal);

    let far = max(distance(frame.eye, in.position) - 7.0, 0.0);
    // The cap keeps one bright sample from undoing the smoothing of an edge.
    return vec4(mix(HAZE, min(light, vec3(5.0)), exp2(-2e-3 * far * far)), 1.0);
}
