// Spheres on a tiled floor in the evening sun: soft shadows, metal, glass and depth of field.
// Each pixel's samples come from its position alone, so every run gives the same picture.

// Samples come in rounds, whose length is a power of two. A dispatch takes those from `first` to `end`.
struct Frame { width: u32, height: u32, round: u32, first: u32, end: u32 }

@group(0) @binding(0) var<uniform> frame: Frame;
@group(0) @binding(1) var<storage, read_write> sums: array<vec3f>;
@group(0) @binding(2) var picture: texture_storage_2d<rgba8unorm, write>;

const PAINT = 0u;
const METAL = 1u;
const GLASS = 2u;

struct Material { color: vec3f, kind: u32, roughness: f32 }

const SPHERE_COUNT = 9u;
const FLOOR = SPHERE_COUNT;
const NOTHING = SPHERE_COUNT + 1u;

// Where each sphere touches the floor, and its radius.
const SPHERES = array<vec3f, SPHERE_COUNT>(
    vec3(0.0, 0.0, 1.0),
    vec3(-2.25, -0.9, 1.0),
    vec3(2.25, -0.7, 1.0),
    vec3(-1.25, 1.5, 0.36),
    vec3(1.3, 1.55, 0.44),
    vec3(0.2, 2.3, 0.22),
    vec3(-2.7, 1.3, 0.46),
    vec3(2.75, 1.2, 0.3),
    vec3(1.3, -5.5, 0.8),
);

const MATERIALS = array<Material, SPHERE_COUNT>(
    Material(vec3(0.97, 0.99, 1.0), GLASS, 0.0),
    Material(vec3(0.7, 0.04, 0.025), PAINT, 0.0),
    Material(vec3(1.0, 0.74, 0.32), METAL, 0.04),
    Material(vec3(0.02, 0.42, 0.45), PAINT, 0.0),
    Material(vec3(0.04, 0.13, 0.62), PAINT, 0.0),
    Material(vec3(0.92, 0.52, 0.04), PAINT, 0.0),
    Material(vec3(0.9, 0.92, 0.95), METAL, 0.0),
    Material(vec3(0.85, 0.83, 0.8), PAINT, 0.0),
    Material(vec3(0.14, 0.45, 0.1), PAINT, 0.0),
);

const EYE = vec3(0.5, 1.75, 8.2);
const FOCUS = vec3(0.0, 0.72, 0.7);
const LENS_RADIUS = 0.045;
const FIELD_OF_VIEW = 0.53;

const SUN = normalize(vec3(-0.8, 0.46, -0.12));
const SUN_RADIUS = 0.09;
const SUNLIGHT = vec3(3.3, 2.35, 1.45);
const HAZE = vec3(1.05, 0.56, 0.28);

const GLASS_INDEX = 1.5;
const MAX_BOUNCES = 5u;
const FAR = 1e4;
const TAU = 6.2831853;

struct Ray { origin: vec3f, direction: vec3f }
struct Hit { distance: f32, object: u32 }

var<private> pixel_seed: u32;
var<private> sample_index: u32;

fn hash(input: u32) -> u32 {
    var x = (input ^ (input >> 16u)) * 0x21f0aaadu;
    x = (x ^ (x >> 15u)) * 0x735a2d97u;
    return x ^ (x >> 15u);
}

// A point in the unit square. Over a round of samples, each `purpose` covers the square evenly.
fn random(purpose: u32) -> vec2f {
    let shift = hash(pixel_seed + purpose);
    // A stride of its own keeps one purpose from moving in step with another.
    let index = (sample_index * (2u * purpose + 1u) + shift) & (frame.round - 1u);
    let point = vec2(reverseBits(index), index * 0x9e3779b9u) + vec2(shift, shift << 16u);
    return vec2f(point >> vec2(8u)) / 16777216.0;
}

fn on_unit_sphere(point: vec2f) -> vec3f {
    let y = 2.0 * point.x - 1.0;
    let radius = sqrt(max(1.0 - y * y, 0.0));
    return vec3(radius * cos(TAU * point.y), y, radius * sin(TAU * point.y));
}

fn center(sphere: vec3f) -> vec3f {
    return sphere.xzy;
}

fn trace(ray: Ray) -> Hit {
    var hit = Hit(FAR, NOTHING);
    if ray.direction.y < -1e-4 {
        hit = Hit(min(-ray.origin.y / ray.direction.y, FAR), FLOOR);
    }
    for (var i = 0u; i < SPHERE_COUNT; i++) {
        let sphere = SPHERES[i];
        let to_center = center(sphere) - ray.origin;
        let closest = dot(to_center, ray.direction);
        let inside = closest * closest - dot(to_center, to_center) + sphere.z * sphere.z;
        if inside > 0.0 {
            let half_chord = sqrt(inside);
            let distance = closest + select(half_chord, -half_chord, closest - half_chord > 2e-3);
            if distance > 2e-3 && distance < hit.distance {
                hit = Hit(distance, i);
            }
        }
    }
    return hit;
}

fn sky(direction: vec3f) -> vec3f {
    let height = max(direction.y, 0.0);
    let blue = mix(vec3(0.08, 0.2, 0.46), vec3(0.1, 0.16, 0.34), height);
    return mix(blue, HAZE, exp2(-17.0 * height));
}

// Only mirrors see the sun itself. Matt surfaces aim a ray at it instead, which is far less noisy.
fn sun_disc(direction: vec3f) -> vec3f {
    return SUNLIGHT * 16.0 * smoothstep(0.984, 0.997, dot(direction, SUN));
}

fn sunlight(position: vec3f, normal: vec3f, bounce: u32) -> vec3f {
    let direction = normalize(SUN + SUN_RADIUS * on_unit_sphere(random(3u * bounce + 2u)));
    let blocker = trace(Ray(position, direction)).object;
    var share = f32(blocker == NOTHING);
    if blocker == 0u {
        // The glass sphere gathers the light towards its axis.
        let off_axis = length(cross(center(SPHERES[0]) - position, direction));
        share = 0.12 + 2.6 * exp2(-14.0 * off_axis * off_axis);
    }
    return SUNLIGHT * share * max(dot(normal, direction), 0.0);
}

fn floor_material(position: vec3f) -> Material {
    let tile = vec2i(floor(vec2(position.x + position.z, position.x - position.z) * 0.55));
    let is_dark = ((tile.x ^ tile.y) & 1) == 1;
    return Material(select(vec3(0.5, 0.47, 0.44), vec3(0.07, 0.075, 0.09), is_dark), PAINT, 0.0);
}

fn fresnel(cosine: f32) -> f32 {
    let m = saturate(1.0 - cosine);
    return 0.04 + 0.96 * (m * m) * (m * m) * m;
}

fn radiance(first: Ray) -> vec3f {
    var ray = first;
    var light = vec3(0.0);
    var weight = vec3(1.0);
    var sees_sun = true;
    var is_scattered = false;
    for (var bounce = 0u; bounce < MAX_BOUNCES; bounce++) {
        let hit = trace(ray);
        if hit.object == NOTHING {
            let sun = f32(sees_sun && !is_scattered) * sun_disc(ray.direction);
            return light + weight * (sky(ray.direction) + sun);
        }
        let position = ray.origin + hit.distance * ray.direction;
        var normal = vec3(0.0, 1.0, 0.0);
        var material = floor_material(position);
        if hit.object != FLOOR {
            normal = normalize(position - center(SPHERES[hit.object]));
            material = MATERIALS[hit.object];
        }
        let clear = exp2(-3e-4 * hit.distance * hit.distance);
        light += weight * (1.0 - clear) * HAZE;
        weight *= clear;

        let is_inside = dot(ray.direction, normal) > 0.0;
        normal = select(normal, -normal, is_inside);
        let reflectance = fresnel(-dot(ray.direction, normal));
        let mirrors = random(3u * bounce + 3u).x < reflectance;
        let scatter = on_unit_sphere(random(3u * bounce + 4u));
        var direction = reflect(ray.direction, normal);
        // Few paths take a weak reflection, so its highlight is added here, for all of them.
        let has_highlight = material.kind != METAL && hit.object != FLOOR;
        light += weight * f32(has_highlight && !is_scattered) * reflectance * sun_disc(direction);
        sees_sun = !(has_highlight && mirrors);
        if material.kind == METAL {
            direction += material.roughness * scatter;
            weight *= material.color;
        } else if material.kind == GLASS && !mirrors {
            let bent = refract(ray.direction, normal, select(1.0 / GLASS_INDEX, GLASS_INDEX, is_inside));
            direction = select(direction, bent, dot(bent, bent) > 0.0);
            weight *= material.color;
        } else if !mirrors {
            weight *= material.color;
            light += weight * sunlight(position, normal, bounce);
            direction = normal + 0.999 * scatter;
            // After a second matt surface, the sky's average is as good as another ray.
            if is_scattered {
                return light + weight * 0.7 * sky(normalize(direction));
            }
            is_scattered = true;
        }
        ray = Ray(position, normalize(direction));
    }
    return light + weight * 0.5 * sky(ray.direction);
}

fn camera_ray(pixel: vec2u) -> Ray {
    let size = vec2f(vec2(frame.width, frame.height));
    let screen = (vec2f(pixel) + random(0u) - 0.5 * size) / size.y * FIELD_OF_VIEW;
    let forward = normalize(FOCUS - EYE);
    let right = normalize(cross(forward, vec3(0.0, 1.0, 0.0)));
    let up = cross(right, forward);
    let in_focus = FOCUS + distance(FOCUS, EYE) * (screen.x * right - screen.y * up);
    let lens = LENS_RADIUS * on_unit_sphere(random(1u));
    let origin = EYE + lens.x * right + lens.z * up;
    return Ray(origin, normalize(in_focus - origin));
}

// A film-like curve, and then gamma.
fn to_display(light: vec3f) -> vec3f {
    let x = 0.75 * light;
    return pow(saturate(x * (2.51 * x + 0.03) / (x * (2.43 * x + 0.59) + 0.14)), vec3(1.0 / 2.2));
}

@compute @workgroup_size(8, 4)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= frame.width || id.y >= frame.height {
        return;
    }
    let index = id.y * frame.width + id.x;
    var sum = sums[index];
    for (sample_index = frame.first; sample_index < frame.end; sample_index++) {
        pixel_seed = hash(index) + 32u * (sample_index & ~(frame.round - 1u));
        // The cap keeps a rare glimpse of the sun from leaving a white speck.
        sum += min(radiance(camera_ray(id.xy)), vec3(3.0));
    }
    sums[index] = sum;
    textureStore(picture, id.xy, vec4(to_display(sum / f32(frame.end)), 1.0));
}
