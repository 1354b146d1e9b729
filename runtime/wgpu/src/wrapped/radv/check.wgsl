// The start-up check. It uses each part of the ABI once: several sets, a dynamic offset, immediate
// data, vertex buffers, parameters, textures, and workgroup and scratch memory in all stages.

@group(0) @binding(0) var<uniform> gain: vec4f;
@group(0) @binding(1) var image: texture_2d<f32>;
@group(0) @binding(2) var nearest: sampler;
@group(2) @binding(0) var drawn: texture_multisampled_2d<f32>;
@group(2) @binding(1) var<storage, read_write> results: array<vec4u>;
var<immediate> seed: u32;

// Its table is too large for registers.
fn looked_up(key: u32) -> u32 {
    var table: array<u32, 300>;
    for (var n = 0u; n < 300; n += 7) { table[(n + key) % 300] = n + seed; }
    return table[(key + 7 * seed) % 300] + key;
}

struct Between {
    @builtin(position) at: vec4f,
    @location(2) @interpolate(perspective, centroid) inside: vec2f,
    @location(1) @interpolate(flat) number: u32,
    @location(0) place: vec2f,
}

@vertex
fn vertex(@location(0) corner: vec2u, @location(3) shift: vec4u, @builtin(instance_index) instance: u32) -> Between {
    let place = vec2f(corner % 64 + shift.xw % 16) / 64;
    return Between(vec4(place * 2 - 1, 0, 1), place * gain.xy, looked_up(instance), place);
}

@fragment
fn fragment(in: Between) -> @location(0) vec4f {
    let texel = textureSample(image, nearest, in.at.xy / 8);
    if u32(in.at.x) == 3 && u32(in.at.y) % 2 == 0 { discard; }
    return vec4(texel.r, in.inside.x, in.place.y, f32(looked_up(in.number) % 16) / 16);
}

var<workgroup> passed: array<u32, 64>;

@compute @workgroup_size(8, 4, 2)
fn compute(
    @builtin(local_invocation_id) id: vec3u,
    @builtin(local_invocation_index) index: u32,
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) groups: vec3u,
) {
    passed[index] = looked_up(index) + u32(gain.z * 1000);
    workgroupBarrier();
    let sample = group.y * 2 + group.z;
    let color = textureLoad(drawn, vec2(id.x, id.y * 2 + id.z), sample);
    let sizes = textureDimensions(image).y * 256 + textureNumSamples(drawn) * 16 + arrayLength(&results);
    results[sample * 64 + index] = vec4(pack4x8unorm(color), passed[63 - index], sizes, dot(groups, vec3(1u, 16, 256)));
}
