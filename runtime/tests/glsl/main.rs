//! GLSL as people write it, run in the emulator.

mod errors;
mod includes;
mod language;
mod memory;
mod stages;
mod textures;

use hotshade::direct::TestSwitches;
use hotshade::{Error, Language, Pipeline, Request, Shader, Target, direct};
use hotshade_device::{Device, Dispatch, Workgroups};
use hotshade_emulator::Emulator;

const TARGET: Target = Target::Gfx1100;

/// Where a test's results go.
const OUT: &str = "layout(set = 1, binding = 0) writeonly buffer Out { int o[]; };";

fn compute(text: &str) -> Shader {
    Shader::new(Language::GlslCompute, &format!("{OUT} {text}"))
}

fn try_compile(shader: &Shader) -> Result<Pipeline, Error> {
    direct::compile(&Request::new(shader, TARGET).verify())
}

fn bytes(words: &[i32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

fn words(bytes: &[u8]) -> Vec<i32> {
    bytes
        .as_chunks()
        .0
        .iter()
        .map(|word| i32::from_le_bytes(*word))
        .collect()
}

/// Runs one workgroup, and checks all that it wrote to `o`.
#[track_caller]
fn check_with(
    request: Request,
    wanted: &[i32],
    bind: impl FnOnce(&mut Emulator, &mut Dispatch<'_>),
) {
    check_on(TARGET, request, wanted, bind);
}

#[track_caller]
fn check_on(
    target: Target,
    request: Request,
    wanted: &[i32],
    bind: impl FnOnce(&mut Emulator, &mut Dispatch<'_>),
) {
    const UNWRITTEN: i32 = -77;
    let pipeline = direct::compile(&request.verify()).unwrap();
    let mut device = Emulator::new(target);
    let kernel = device
        .load(pipeline.code_object(), pipeline.reflection())
        .unwrap();
    let before = bytes(&vec![UNWRITTEN; wanted.len() + 1]);
    let out = device.upload(&before).unwrap();
    let mut dispatch = Dispatch::new(pipeline.reflection());
    dispatch.bind(1, 0, out, before.len() as u64);
    bind(&mut device, &mut dispatch);
    dispatch
        .launch(&mut device, kernel, Workgroups::Direct([1; 3]))
        .unwrap();
    let got = words(&device.download(out, before.len()).unwrap());
    assert_eq!(got, [wanted, &[UNWRITTEN]].concat());
}

#[track_caller]
fn check(text: &str, wanted: &[i32]) {
    check_buffers(text, &[], wanted);
}

/// Binds `buffers` to group 0, from binding 0 up.
#[track_caller]
fn check_buffers(text: &str, buffers: &[&[i32]], wanted: &[i32]) {
    check_with(
        Request::new(&compute(text), TARGET),
        wanted,
        |device, dispatch| {
            for (binding, buffer) in (0..).zip(buffers) {
                let address = device.upload(&bytes(buffer)).unwrap();
                dispatch.bind(0, binding, address, 4 * buffer.len() as u64);
            }
        },
    );
}
