//! Rules of the hardware that no result in the emulator shows. `Options::verify` checks the others.

use hotshade_codegen::Options;
use hotshade_isa::abi::{StageSettings, Varying};
use hotshade_isa::pal::{self, Register};
use hotshade_isa::{Target, disassemble};

use crate::harness::compile;

fn text_with(source: &str, options: &Options) -> String {
    disassemble(&compile(source, options).unwrap().code_object).unwrap()
}

fn text(source: &str, target: Target) -> String {
    text_with(source, &Options::new(target))
}

/// Checks that `text` has each of `parts`, in their order.
#[track_caller]
fn assert_in_order(text: &str, parts: &[&str]) {
    parts
        .iter()
        .fold(text, |rest, part| match rest.split_once(part) {
            Some((_, rest)) => rest,
            None => panic!("no `{part}` in its place in\n{text}"),
        });
}

#[test]
fn a_select_that_reads_a_scalar_is_not_paired() {
    let source = "@group(0) @binding(0) var<storage, read_write> o: array<vec4f>;
        @group(0) @binding(1) var<uniform> u: vec4f;
        @compute @workgroup_size(64) fn main(@builtin(local_invocation_index) i: u32) {
            let v = o[i]; let c = v.x < v.y;
            o[i] = vec4f(select(u.x, v.z, c), select(v.y, v.w, c), select(u.y, v.w, c), v.x * v.w);
        }";
    for target in [Target::Gfx1100, Target::Gfx1201] {
        let text = text(source, target);
        let reads_scalar = |rest: &str| rest.split(", ").nth(1).unwrap().starts_with('s');
        assert!(
            text.split("v_cndmask_b32").skip(1).any(reads_scalar),
            "{text}"
        );
        assert!(
            !text.split("v_dual_cndmask_b32").skip(1).any(reads_scalar),
            "{text}"
        );
    }
}

#[test]
fn a_discarded_wave_exports_to_a_target_that_it_has() {
    let shader = |output: &str| {
        format!(
            "@fragment fn f(@location(0) a: f32) -> {output} f32 {{ if a < 0.5 {{ discard; }} return a; }}"
        )
    };
    for (target, output, export) in [
        (Target::Gfx1030, "@builtin(frag_depth)", "null off"),
        (Target::Gfx1100, "@builtin(frag_depth)", "mrtz off"),
        (Target::Gfx1201, "@builtin(frag_depth)", "mrtz off"),
        (Target::Gfx1100, "@location(2)", "mrt0 off"),
    ] {
        assert_in_order(&text(&shader(output), target), &["s_endpgm", export]);
    }
}

#[test]
fn a_lone_primitive_index_leaves_the_first_slot_of_the_ring_empty() {
    let vertex = "@vertex fn v() -> @builtin(position) vec4f { return vec4f(); }";
    let fragment = "enable primitive_index;
        @fragment fn f(@builtin(primitive_index) i: u32) -> @location(0) vec4f { return vec4f(f32(i)); }";
    for (target, store, register, count) in [
        (
            Target::Gfx1030,
            "param0",
            Register::SPI_PS_IN_CONTROL,
            1 << 9,
        ),
        (Target::Gfx1100, "offset:16", Register::SPI_PS_IN_CONTROL, 1),
        (
            Target::Gfx1201,
            "offset:16",
            Register::SPI_VS_OUT_CONFIG,
            1 << 11,
        ),
    ] {
        let mut options = Options::new(target);
        options.vertex.varyings = Some(vec![Varying::PrimitiveIndex]);
        assert_in_order(&text_with(vertex, &options), &[store]);
        let object = pal::read(&compile(fragment, &options).unwrap().code_object).unwrap();
        assert!(matches!(object.settings, StageSettings::Fragment(_)));
        assert_eq!(object.registers.get(register) & 0x3f_3fff, count);
    }
}

#[test]
fn a_vertex_shader_without_parameters_finishes_its_stores_before_its_position() {
    let source = "@group(0) @binding(0) var<storage, read_write> o: array<u32>;
        @vertex fn v(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f { o[i] = 1u; return vec4f(); }";
    for (target, wait) in [
        (Target::Gfx1030, "s_waitcnt_vscnt"),
        (Target::Gfx1100, "s_waitcnt_vscnt"),
        (Target::Gfx1201, "storecnt"),
    ] {
        assert_in_order(&text(source, target), &["buffer_store", wait, "pos0"]);
    }
}

#[test]
fn the_allocation_message_follows_the_register() {
    let source = "@vertex fn v() -> @builtin(position) vec4f { return vec4f(); }";
    for target in [
        Target::Gfx1030,
        Target::Gfx1036,
        Target::Gfx1100,
        Target::Gfx1201,
    ] {
        let object = compile(source, &Options::new(target)).unwrap().code_object;
        let is_needed = pal::read(&object)
            .unwrap()
            .registers
            .needs_allocation_message();
        let is_sent = disassemble(&object).unwrap().contains("MSG_GS_ALLOC_REQ");
        assert_eq!(is_sent, is_needed, "{target}");
    }
}

#[test]
fn rdna3_overrides_the_rate_of_blending_into_one_sample() {
    let source = "@fragment fn f() -> @location(0) vec4f { return vec4f(); }";
    for (target, samples, blends, rate) in [
        (Target::Gfx1100, 1, true, 0b101),
        (Target::Gfx1100, 4, true, 0),
        (Target::Gfx1100, 1, false, 0),
        (Target::Gfx1150, 1, true, 0),
    ] {
        let object = compile(source, &Options::new(target)).unwrap().code_object;
        let registers = pal::read(&object).unwrap().registers;
        assert_eq!(registers.shader_control(samples, blends) >> 25, rate);
    }
}

#[test]
fn hopper_loads_its_constants_and_every_chip_its_stack_pointer() {
    let source = "@group(0) @binding(0) var<storage, read_write> b: array<u32>;
        @compute @workgroup_size(32)
        fn main(@builtin(local_invocation_index) i: u32, @builtin(num_workgroups) n: vec3u) { b[i] = i * n.x; }";
    let hopper = text(source, Target::Sm90);
    let mut readers = hopper.lines().filter(|line| line.contains("c[0x0]"));
    assert!(readers.all(|line| line.contains("LDC")), "{hopper}");
    assert_in_order(&hopper, &["LDC R1, c[0x0][0x28]", "c[0x0][0xc]"]);
    assert_in_order(&text(source, Target::Sm86), &["MOV R1, c[0x0][0x28]"]);
}

#[test]
fn a_texture_barrier_has_a_fence() {
    let source = "@group(0) @binding(0) var t: texture_storage_2d<r32uint, read_write>;
        @compute @workgroup_size(256) fn main(@builtin(local_invocation_index) i: u32) {
            textureStore(t, vec2(i, 0), vec4(i)); textureBarrier();
            textureStore(t, vec2(i, 1), textureLoad(t, vec2(255 - i, 0)));
        }";
    for target in [Target::Sm86, Target::Sm90] {
        assert_in_order(
            &text(source, target),
            &["SUST", "MEMBAR", "BAR.SYNC", "SULD"],
        );
    }
}
