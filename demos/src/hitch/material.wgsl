// A ball in each cell of a grid. Each choice of the overrides is a material with code of its own.

override PATTERN: u32 = 0;
override FINISH: u32 = 0;
override RELIEF: u32 = 0;
override RIM: u32 = 0;
override IS_PLACEHOLDER: bool = false;

const COLUMNS = 24u;
const ROWS = 9u;
// The grid's share of the canvas's height.
const SHARE = 2.0 / 3.0;
const LAMP = normalize(vec3(-0.55, 0.65, 0.55));
const TAU = 6.2831853;

struct Fragment {
    @builtin(position) clip: vec4f,
    @location(0) in_cell: vec2f,
    @location(1) @interpolate(flat) hue: f32,
}

@vertex
fn place(@builtin(vertex_index) index: u32, @builtin(instance_index) ball: u32) -> Fragment {
    let corner = vec2f(vec2(index & 1u, index >> 1u));
    let cell = vec2f(vec2(ball / ROWS, ball % ROWS));
    let point = (cell + corner) / vec2f(vec2(COLUMNS, ROWS)) * vec2(1.0, SHARE);
    let flip = vec2(1.0, -1.0);
    return Fragment(vec4((2.0 * point - 1.0) * flip, 0.0, 1.0), (2.2 * corner - 1.1) * flip, cell.x / 27.0 + cell.y / 60.0);
}

fn random(cell: vec3f) -> f32 {
    let x = dot(bitcast<vec3u>(vec3i(cell)), vec3(0x9e3779b9u, 0x85ebca6bu, 0x27d4eb2fu));
    return f32(((x ^ (x >> 15u)) * 0xc2b2ae35u) >> 8u) / 16777216.0;
}

fn noise(point: vec3f) -> f32 {
    let cell = floor(point);
    let weight = smoothstep(vec3(0.0), vec3(1.0), point - cell);
    var sum = 0.0;
    for (var i = 0u; i < 8u; i++) {
        let corner = vec3f(vec3(i, i >> 1u, i >> 2u) & vec3(1u));
        let shares = mix(1.0 - weight, weight, corner);
        sum += shares.x * shares.y * shares.z * random(cell + corner);
    }
    return sum;
}

fn pattern(p: vec3f) -> f32 {
    switch PATTERN {
        case 1u: { return smoothstep(0.3, 0.9, sin(5.0 * p.x + 7.0 * noise(2.0 * p))); }
        case 2u: { return smoothstep(-0.3, 0.3, sin(10.0 * p.y + 4.0 * p.x)); }
        case 3u: { return smoothstep(-0.1, 0.1, sin(5.0 * p.x) * sin(5.0 * p.y)); }
        case 4u: { return 1.0 - smoothstep(0.2, 0.34, length(fract(1.8 * p.xy + 0.5) - 0.5)); }
        case 5u: { return smoothstep(0.5, 0.58, 0.7 * noise(2.5 * p) + 0.3 * noise(6.0 * p)); }
        default: { return 0.0; }
    }
}

fn relief(p: vec3f) -> vec3f {
    switch RELIEF {
        case 1u: { return 0.4 * (vec3(noise(5.0 * p), noise(5.0 * p + 9.0), 0.5) - 0.5); }
        case 2u: { return 0.16 * vec3(sin(11.0 * atan2(p.x, p.z + 0.01)), 0.0, 0.0); }
        default: { return vec3(0.0); }
    }
}

fn rainbow(hue: f32) -> vec3f {
    let wave = 0.52 + 0.48 * cos(TAU * (hue - vec3(0.0, 0.33, 0.62)));
    return wave * wave;
}

fn studio(direction: vec3f) -> vec3f {
    return mix(vec3(0.05, 0.04, 0.05), vec3(0.8, 0.85, 1.0), smoothstep(-0.35, 0.5, direction.y));
}

fn shade(color: vec3f, normal: vec3f) -> vec3f {
    let mirrored = reflect(vec3(0.0, 0.0, -1.0), normal);
    let glint = max(dot(mirrored, LAMP), 1e-4);
    let matt = color * (1.15 * saturate(dot(normal, LAMP)) + 0.16 * studio(normal) + 0.02);
    let edge = saturate(1.0 - normal.z);
    switch FINISH {
        case 1u: { return matt + 1.6 * pow(glint, 40.0) + (0.03 + edge * edge * edge) * studio(mirrored); }
        case 2u: { return color * (studio(mirrored) + 3.0 * pow(glint, 14.0)); }
        case 3u: { return 0.7 * matt + 1.2 * sqrt(color) * edge * edge; }
        default: { return matt; }
    }
}

@fragment
fn paint(in: Fragment) -> @location(0) vec4f {
    let radius = length(in.in_cell);
    let cover = saturate((1.0 - radius) / fwidth(in.in_cell.x) + 0.5);
    let point = vec3(in.in_cell, sqrt(max(1.0 - radius * radius, 0.0)));
    var light = vec3(0.06 * point.z);
    if !IS_PLACEHOLDER {
        let color = mix(rainbow(in.hue), vec3(0.9, 0.86, 0.78), 0.8 * pattern(point));
        light = shade(color, normalize(point + relief(point)));
        let rim = (1.0 - point.z) * (1.0 - point.z);
        if RIM == 1u {
            light += 0.7 * rim * rainbow(in.hue + 1.5 * point.z);
        } else if RIM == 2u {
            light += rim * saturate(point.x - point.y) * vec3(0.4, 0.6, 1.0);
        }
    }
    return vec4(pow(max(1.0 - exp2(-2.0 * light), vec3(1e-6)), vec3(1.0 / 2.2)), cover);
}
