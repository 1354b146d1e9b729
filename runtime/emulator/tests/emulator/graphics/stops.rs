//! What would hang or corrupt the hardware, and draws that make no sense.

use hotshade_isa::rdna::{
    Counter, Depctr, Export, ExportTarget, Generation::*, Inst, Opcode::*, ParameterLoad,
};

use super::*;
use crate::program::{NONE, control, int, op, s, set, v, wait};

const S_NOP: u32 = 0xbf80_0000;

#[track_caller]
fn assert_fails<T>(outcome: Result<T, Error>, cause: &str) {
    let error = outcome.err().expect("it must fail").to_string();
    assert!(error.contains(cause), "{error}");
}

/// Draws part of the screen with these shaders.
fn draw_code(
    generation: Generation,
    vertex: &[u32],
    fragment: &[u32],
    settings: StageSettings,
) -> Result<u64, Error> {
    let mut bench = Bench::recorded(generation);
    let shaders = [
        bench.load_code(vertex, vertex_settings(|_| {}))?,
        bench.load_code(fragment, settings)?,
    ];
    let mut draw = draw_with(&shaders, bench.floats(1));
    bench.try_draw(
        &mut draw,
        &[[0.0, 0.0], [0.0, 9.0], [9.0, 0.0]].map(|[x, y]| at(x, y, 0.0, [0.0; 4])),
    )
}

/// Draws with a fragment shader that has `body` after its setting of `m0`.
fn draw_body(body: &[Inst], change: impl FnOnce(&mut FragmentSettings)) -> Result<u64, Error> {
    let mut code = Vec::new();
    let all = [
        &[op(SMovB32, Operand::M0, &[s(3)])],
        body,
        &[control(SEndpgm)],
    ];
    all.concat()
        .iter()
        .for_each(|inst| rdna::encode(Rdna3, inst, &mut code));
    draw_code(
        Rdna3,
        &Bench::new().code("vs_color"),
        &code,
        fragment_settings(change),
    )
}

/// Checks that `body` runs, but stops with `cause` without its `index`th instruction.
#[track_caller]
fn needs(body: &[Inst], index: usize, cause: &str) {
    draw_body(body, |_| {}).unwrap();
    assert_fails(
        draw_body(&[&body[..index], &body[index + 1..]].concat(), |_| {}),
        cause,
    );
}

fn export(target: ExportTarget, source: Operand, done: bool) -> Inst {
    op(Exp, NONE, &[source; 4]).with_imm(Export::new(target, done).pack())
}

fn color(source: Operand) -> Inst {
    export(ExportTarget::Color(0), source, true)
}

fn parameter(dst: Operand, wait_vdst: u8) -> Inst {
    op(LdsParamLoad, dst, &[]).with_imm(
        ParameterLoad {
            attribute: 0,
            channel: 0,
            wait_vdst,
            waits_for_memory: false,
        }
        .pack(),
    )
}

#[test]
fn a_vertex_shader_needs_each_of_its_steps() {
    let cases = [
        (Rdna3, "s_mov_b32 exec_lo", "must set `exec`"),
        (Rdna3, "exp prim", "without exporting its primitives"),
        (
            Rdna3,
            "s_waitcnt expcnt",
            "an export may still read exec_lo",
        ),
        (
            Rdna3,
            "buffer_store",
            "an unwritten value reaches an export",
        ),
        (Rdna3, "s_waitcnt_vscnt", "a wait for vscnt is missing"),
        (Rdna3, "exp pos0", "without exporting its positions"),
        (Rdna3, "s_and_b32 s0, s0", "misses the words of this wave"),
        (
            Rdna3,
            "s_and_saveexec",
            "exactly the lanes that have a primitive",
        ),
        (Rdna2, "s_sendmsg", "has asked for space"),
        (Rdna2, "exp param0", "an unwritten value reaches an export"),
        (Rdna3_5, "s_setprio 2", "must export at priority 2"),
        (Rdna3_5, "s_setprio 0", "must export at priority 2"),
        (Rdna4, "s_wait_expcnt", "an export may still read exec_lo"),
    ];
    for (generation, start, cause) in cases {
        let bench = Bench::recorded(generation);
        let (mut vertex, fragment) = (bench.code("vs_color"), bench.code("ps_color"));
        let (at, decoded) = instructions(generation, &vertex)
            .into_iter()
            .find(|(_, decoded)| decoded.to_string().starts_with(start))
            .unwrap();
        vertex[at..][..decoded.words].fill(S_NOP);
        assert_fails(
            draw_code(generation, &vertex, &fragment, fragment_settings(|_| {})),
            cause,
        );
    }
}

#[test]
fn parameters_arrive_in_order_and_count_in_expcnt() {
    let interpolate = |wait| op(VInterpP10F32, v(4), &[v(2), v(0), v(2)]).with_imm(wait);
    let body = |wait| {
        [
            parameter(v(2), 15),
            parameter(v(3), 15),
            interpolate(wait),
            color(v(4)),
        ]
    };
    draw_body(&body(1), |_| {}).unwrap();
    assert_fails(
        draw_body(&body(2), |_| {}),
        "a load may still write v2; a wait for expcnt",
    );
    assert_fails(
        draw_body(&[&[set(Operand::M0, 0)], &body(0)[..]].concat(), |_| {}),
        "m0 does not hold",
    );
    assert_fails(
        draw_body(&body(0), |settings| settings.parameters.clear()),
        "do not declare this parameter",
    );
}

#[test]
fn a_parameter_load_must_not_overtake_a_use_of_its_register() {
    let body = |between, wait| {
        [
            set(v(2), 0),
            op(between, v(3), &[v(0)]),
            parameter(v(2), wait),
            color(v(0)),
        ]
    };
    for (between, enough) in [(VMovB32, 1), (VRcpF32, 0)] {
        draw_body(&body(between, enough), |_| {}).unwrap();
        assert_fails(
            draw_body(&body(between, enough + 1), |_| {}),
            "a lower wait_vdst",
        );
    }
    let spill = op(ScratchStoreB32, NONE, &[NONE, NONE, NONE, v(1)]);
    needs(
        &[
            spill,
            Depctr::MEMORY_SOURCES.inst(),
            parameter(v(1), 0),
            color(v(0)),
        ],
        1,
        "vm_vsrc(0)",
    );
}

#[test]
fn exports_follow_the_protocol() {
    needs(
        &[color(v(0)), wait(Rdna3, Counter::Export, 0), set(v(0), 0)],
        1,
        "an export may still read v0",
    );
    needs(&[color(v(0))], 0, "without an export with `done`");
    needs(
        &[set(v(5), 0), color(v(5))],
        0,
        "an unwritten value reaches an export",
    );
    assert_fails(
        draw_body(&[color(v(0)), color(v(0))], |_| {}),
        "follows the one with `done`",
    );
    assert_fails(
        draw_body(&[export(ExportTarget::Depth, v(0), true)], |_| {}),
        "do not declare this export",
    );
    assert_fails(
        draw_body(&[color(v(0))], |settings| settings.writes_depth = true),
        "without an export that its registers declare",
    );
    let discarding = [
        op(SAndB32, Operand::EXEC_LO, &[Operand::EXEC_LO, int(1)]),
        color(v(0)),
    ];
    assert_fails(
        draw_body(&discarding, |_| {}),
        "do not say that it discards",
    );
    assert_eq!(
        draw_body(&[set(Operand::EXEC_LO, 0), color(NONE)], |settings| {
            settings.discards = true
        })
        .unwrap(),
        0
    );
}

#[test]
fn an_empty_export_needs_export_memory() {
    let only_depth = |settings: &mut FragmentSettings| {
        settings.colors[0] = ExportFormat::Nothing;
        (settings.writes_depth, settings.discards) = (true, true);
    };
    let discard = |target| [set(Operand::EXEC_LO, 0), export(target, NONE, true)];
    draw_body(&discard(ExportTarget::Depth), only_depth).unwrap();
    let outcome = draw_body(&discard(ExportTarget::Color(0)), only_depth);
    assert_fails(outcome, "has no export memory");
}

#[test]
fn helper_lanes_must_not_write_memory() {
    let mut body = Vec::from_iter(
        (4..)
            .zip(buffer_descriptor(Target::Gfx1100, 0, 0))
            .map(|(number, word)| set(s(number), word)),
    );
    body.extend([
        op(BufferStoreB32, NONE, &[NONE, s(4), NONE, v(0)]),
        color(v(0)),
    ]);
    draw_body(&body, |settings| settings.writes_memory = true).unwrap();
    assert_fails(draw_body(&body, |_| {}), "do not say that it writes any");
    body.insert(0, op(SWqmB32, Operand::EXEC_LO, &[Operand::EXEC_LO]));
    assert_fails(
        draw_body(&body, |settings| settings.writes_memory = true),
        "a helper lane writes memory",
    );
}

#[test]
fn settings_that_hang_the_hardware_are_refused() {
    assert_fails(
        draw_body(&[], |settings| {
            settings.inputs = PixelInputs(1 << PixelInput::X as u16)
        }),
        "no barycentric input",
    );
    assert_fails(
        draw_body(&[], |settings| settings.dual_source = true),
        "blends two sources",
    );
    assert_fails(draw_body(&[control(SBarrier)], |_| {}), "has a barrier");
}

#[test]
fn a_draw_that_makes_no_sense_is_refused() {
    let mut bench = Bench::new();
    let (shaders, target) = (bench.plain(), bench.floats(1));
    let samples = bench.floats(4);
    let integers = bench.image(TextureFormat::R8Uint, 1);
    let depth = bench.image(TextureFormat::Depth16Unorm, 1);
    let mut good = draw_with(&shaders, target);
    bench.draw(&mut good, &everywhere(0.0, [0.0; 4]));
    let mut refused = |change: &dyn Fn(&mut Draw<'_>), cause| {
        let mut draw = good.clone();
        change(&mut draw);
        assert_fails(
            draw.run(&mut bench.device, Vertices::indexed(0..3, 0, 0..1)),
            cause,
        );
    };
    let blending = |image: Image, factor| ColorAttachment {
        blend: Some(Blend::add(factor, factor)),
        ..image.view.into()
    };
    refused(&|_| {}, "no index buffer");
    refused(
        &|draw| _ = draw.index_buffer(Address(8), 1 << 40, IndexFormat::Uint32),
        "not inside one allocation",
    );
    refused(
        &|draw| draw.resources.vertex_buffers.clear(),
        "vertex buffer 0 is not set",
    );
    refused(
        &|draw| draw.resources.colors.clear(),
        "neither an attachment nor a viewport",
    );
    refused(
        &|draw| _ = draw.color(1, samples.view),
        "differ in size or in samples",
    );
    refused(&|draw| _ = draw.color(8, target.view), "no colour target 8");
    refused(&|draw| _ = draw.color(0, depth.view), "has no colour");
    refused(&|draw| _ = draw.depth_stencil(target.view), "has neither");
    refused(
        &|draw| _ = draw.color(0, blending(integers, BlendFactor::One)),
        "cannot be blended",
    );
    refused(
        &|draw| _ = draw.color(0, blending(target, BlendFactor::Second)),
        "a second source",
    );
    refused(
        &|draw| {
            draw.state.viewport = Some(Viewport {
                origin: [0.0; 2],
                size: [f32::NAN; 2],
                depths: [0.0; 2],
            })
        },
        "its viewport",
    );
    assert_fails(
        bench
            .device
            .clear(target.view.into(), ClearValue::Depth(0.0)),
        "nothing to clear",
    );
    assert_fails(
        bench
            .device
            .resolve(target.view.into(), samples.view.into()),
        "several samples to one",
    );
    assert_fails(
        good.run(
            &mut Emulator::new(Target::Sm90),
            Vertices::direct(0..3, 0..1),
        ),
        "only compute",
    );
}
