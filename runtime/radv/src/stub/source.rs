//! The WGSL of stubs. Every value in one comes from its inputs, so that RADV can remove none of them.

use hotshade::abi::{ExportFormat, MAX_BIND_GROUPS};
use naga::back::spv;
use naga::valid::{Capabilities, ValidationFlags, Validator};

use super::{Fragment, PUSH_CONSTANT_BYTES, Vertex};
use crate::{Refusal, Result};

fn each(range: impl IntoIterator<Item = u32>, text: impl Fn(u32) -> String) -> String {
    range.into_iter().map(text).collect()
}

fn when(condition: bool, text: &str) -> &str {
    if condition { text } else { "" }
}

/// The declarations that all stubs share, and an expression that needs every pointer. RADV would put
/// push constants with a constant index in registers instead.
fn resources() -> (String, String) {
    let sets = each(0..MAX_BIND_GROUPS, |it| {
        format!("@group({it}) @binding(0) var<uniform> set{it}: u32;")
    });
    let words = PUSH_CONSTANT_BYTES / 4;
    let declarations = format!(
        "{sets}
        @group(0) @binding(1) var<uniform> moved: u32;
        @group(0) @binding(2) var<storage, read_write> sink: u32;
        var<immediate> constants: array<u32, {words}>;"
    );
    let sum = each(0..MAX_BIND_GROUPS, |it| format!(" + set{it}"));
    (declarations, format!("constants[moved{sum}]"))
}

/// Only probes have workgroup memory.
pub fn compute([x, y, z]: [u32; 3], workgroup_bytes: u32) -> String {
    let (declarations, all) = resources();
    let (has_memory, words) = (workgroup_bytes != 0, workgroup_bytes / 4);
    let memory = format!("var<workgroup> memory: array<u32, {words}>;");
    format!(
        "{declarations} {}
        @compute @workgroup_size({x}, {y}, {z})
        fn main(@builtin(num_workgroups) counts: vec3u) {{
            let n = {all} + counts.x;
            sink = n {};
        }}",
        when(has_memory, &memory),
        when(
            has_memory,
            "; memory[n] = n; workgroupBarrier(); sink = memory[sink]"
        ),
    )
}

/// The fields of a struct with the parameters that pass between the stages.
fn parameters(count: u32, flat: u32) -> String {
    each(0..count, |it| {
        let mode = when(flat >> it & 1 == 1, "@interpolate(flat)");
        format!("@location({it}) {mode} p{it}: f32,")
    })
}

/// The values of those fields, from `n`. Equal ones would share one parameter.
fn distinct_values(count: u32) -> String {
    each(0..count, |it| format!("bitcast<f32>(n + {it}),"))
}

/// Its store keeps RADV from culling primitives in the shader, which our code does not do.
pub fn vertex(interface: &Vertex) -> String {
    let (declarations, all) = resources();
    let buffers = || 0..=interface.more_buffers;
    let attributes = each(buffers(), |it| format!("@location({it}) a{it}: u32,"));
    let fetched = each(buffers(), |it| format!(" + a{it}"));
    let outputs = parameters(interface.parameters, 0);
    let values = distinct_values(interface.parameters);
    let count = u32::from(interface.clip_distances);
    let distances = format!("@builtin(clip_distances) distances: array<f32, {count}>");
    let distance_values = format!("array({})", each(0..count, |_| "x,".to_owned()));
    let spill = "var large: array<u32, 512>; large[n] = n; large[sink] = 1; n = large[set0];";
    format!(
        "enable clip_distances; enable draw_index; {declarations}
        struct Out {{ @builtin(position) at: vec4f, {outputs} {} }}
        @vertex fn main({attributes} @builtin(instance_index) instance: u32, @builtin(draw_index) draw: u32) -> Out {{
            var n = {all} + instance + draw {fetched};
            {}
            sink = n;
            let x = bitcast<f32>(n);
            return Out(vec4(x), {values} {});
        }}",
        when(count != 0, &distances),
        when(interface.has_scratch, spill),
        when(count != 0, &distance_values),
    )
}

/// The least vertex shader that feeds a fragment stub. Nobody takes its binary, so it needs no
/// pointers. Its store spares RADV the work of adding code that culls.
pub fn feeder(fragment: &Fragment) -> String {
    let outputs = parameters(fragment.parameters, 0);
    format!(
        "@group(0) @binding(2) var<storage, read_write> sink: u32;
        struct Out {{ @builtin(position) at: vec4f, {outputs} }}
        @vertex fn main(@builtin(vertex_index) n: u32) -> Out {{
            sink = n;
            return Out(vec4f(), {});
        }}",
        distinct_values(fragment.parameters),
    )
}

/// It reads its position, or RADV might run it once for several pixels. A Steam Deck's half-rate
/// shading would also add an export to the vertex stub.
pub fn fragment(interface: &Fragment) -> String {
    let (declarations, all) = resources();
    let mut inputs = parameters(interface.parameters, interface.flat);
    let mut sum = each(0..interface.parameters, |it| {
        format!(" + bitcast<u32>(p{it})")
    });
    for (is_read, name) in [
        (interface.reads_primitive_index, "primitive_index"),
        (interface.per_sample, "sample_index"),
    ] {
        inputs += when(is_read, &format!("@builtin({name}) {name}: u32,"));
        sum += when(is_read, &format!(" + {name}"));
    }
    let (mut outputs, mut values) = (String::new(), String::new());
    for (index, format) in interface.colors.into_iter().enumerate() {
        let scalar = match format {
            ExportFormat::Nothing => continue,
            ExportFormat::Uint16 => "u32",
            ExportFormat::Sint16 => "i32",
            _ => "f32",
        };
        let place = match interface.dual_source {
            true => format!("@location(0) @blend_src({index})"),
            false => format!("@location({index})"),
        };
        outputs += &format!("{place} c{index}: vec4<{scalar}>,");
        values += &format!("vec4(bitcast<{scalar}>(n)),");
    }
    for (is_written, output, value) in [
        (
            interface.writes_depth,
            "@builtin(frag_depth) depth: f32,",
            "bitcast<f32>(n),",
        ),
        (
            interface.writes_sample_mask,
            "@builtin(sample_mask) mask: u32,",
            "n,",
        ),
    ] {
        outputs += when(is_written, output);
        values += when(is_written, value);
    }
    let returns = !outputs.is_empty();
    format!(
        "enable dual_source_blending; enable primitive_index; {declarations} {}
        @fragment {} fn main({inputs} @builtin(position) at: vec4f) {} {{
            let n = {all} + bitcast<u32>(at.z) + bitcast<u32>(at.w) {sum};
            {} {} {}
        }}",
        when(returns, &format!("struct Out {{ {outputs} }}")),
        when(interface.tests_early, "@early_depth_test(force)"),
        when(returns, "-> Out"),
        when(interface.writes_memory, "sink = n;"),
        when(interface.discards, "if n == 7 { discard; }"),
        when(returns, &format!("return Out({values});")),
    )
}

/// WGSL has no point size, but naga can add one.
pub fn spirv(wgsl: &str, writes_point_size: bool) -> Result<Vec<u32>> {
    let refuse =
        |error: &dyn std::fmt::Display| Refusal::Compiler(format!("its stub is invalid: {error}"));
    let module = naga::front::wgsl::parse_str(wgsl).map_err(|it| refuse(&it))?;
    let mut analyser = Validator::new(ValidationFlags::empty(), Capabilities::all());
    let info = analyser.validate(&module).map_err(|it| refuse(&it))?;
    let mut options = spv::Options {
        lang_version: (1, 3),
        flags: spv::WriterFlags::empty(),
        zero_initialize_workgroup_memory: spv::ZeroInitializeWorkgroupMemoryMode::None,
        ..Default::default()
    };
    options
        .flags
        .set(spv::WriterFlags::FORCE_POINT_SIZE, writes_point_size);
    spv::write_vec(&module, &info, &options, None).map_err(|it| refuse(&it))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_stub_is_valid_wgsl() {
        let mut sources = vec![compute([8, 4, 2], 0), compute([1, 1, 1], 4096)];
        for bits in 0..1_u32 << 9 {
            let has = |bit: u32| bits >> bit & 1 == 1;
            let mut colors = [ExportFormat::Nothing; 8];
            colors[..2].fill(if has(8) {
                ExportFormat::Float16
            } else {
                ExportFormat::ALL[bits as usize % 10]
            });
            let interface = Fragment {
                parameters: bits % 5,
                flat: bits % 7,
                reads_primitive_index: has(0),
                colors,
                dual_source: has(8),
                writes_depth: has(1),
                writes_sample_mask: has(2),
                writes_coverage_alpha: has(3),
                discards: has(4),
                writes_memory: has(5),
                per_sample: has(6),
                tests_early: has(7) && !has(1),
            };
            sources.extend([fragment(&interface), feeder(&interface)]);
        }
        sources.extend((0..18).map(|number| {
            vertex(&Vertex {
                more_buffers: number % 4,
                parameters: number,
                clip_distances: number as u8 % 9,
                has_scratch: number % 2 == 0,
                ..Vertex::default()
            })
        }));
        for source in sources {
            let module = naga::front::wgsl::parse_str(&source).expect(&source);
            let mut validator = Validator::new(ValidationFlags::all(), Capabilities::all());
            validator.validate(&module).expect(&source);
            spirv(&source, true).unwrap();
        }
    }
}
