//! The device computes each exact operator on edge cases. Its answers become a test vector that has
//! the same operands as constants, so the compiler's folder must agree with it.

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use hotshade::{Request, Shader, direct};
use hotshade_device::{Device, Dispatch, Workgroups};
use hotshade_emulator::Emulator;
use hotshade_vectors::{Vector, run_and_compare};
use serde_json::json;

use crate::harness::{FLOATS, INTEGERS};
use crate::stage::Case;

#[rustfmt::skip]
const ON_INTEGERS: &[&str] = &[
    "a + b", "a - b", "a * b", "a / b", "a % b", "a << u32(b)", "a >> u32(b)", "a & ~b", "a | b", "a ^ b",
    "min(a, b)", "max(a, b)", "abs(a)", "u32(a < b)", "u32(a >= b)", "countOneBits(a)", "reverseBits(a)",
    "countLeadingZeros(a)", "countTrailingZeros(a)", "firstLeadingBit(a)", "firstTrailingBit(a)",
    "extractBits(a, u32(b), 7u)", "insertBits(a, b, 5u, u32(b))", "f32(a)",
];
#[rustfmt::skip]
const ON_FLOATS: &[&str] = &[
    "a + b", "a - b", "a * b", "fma(a, b, a)", "min(a, b)", "max(a, b)", "-a", "abs(a)", "saturate(a)", "sign(a)",
    "floor(a)", "ceil(a)", "trunc(a)", "round(a)", "u32(a < b)", "u32(a != b)", "u32(a)", "i32(a)",
    "pack2x16float(vec2(a, b))", "quantizeToF16(a)",
];

pub fn cases() -> Vec<Case> {
    let types = [
        ("u32", ON_INTEGERS),
        ("i32", ON_INTEGERS),
        ("f32", ON_FLOATS),
    ];
    let operators = types
        .into_iter()
        .flat_map(|(ty, all)| all.iter().map(move |&expression| (ty, expression)));
    let case = |(ty, expression)| {
        Case::new(format!("{expression} on {ty}"), move |device, findings| {
            let record = findings.record.insert(observe(ty, expression, device)?);
            check(record, device)
        })
    };
    operators.map(case).collect()
}

pub fn replay(record: &str, emulator: &mut Emulator) -> Result<()> {
    check(record, emulator)
}

fn check(record: &str, device: &mut dyn Device) -> Result<()> {
    let vector: Vector = serde_json::from_str(record)?;
    let pipeline =
        direct::compile(&vector.request(|shader| Request::new(shader, device.target()))?)?;
    run_and_compare(device, &pipeline, &vector)
}

/// The vector with the device's answers.
fn observe(ty: &str, expression: &str, device: &mut dyn Device) -> Result<String> {
    // What becomes of a NaN is unspecified.
    let is_nan = |bits: u32| ty == "f32" && f32::from_bits(bits).is_nan();
    let edges = if ty == "f32" {
        FLOATS.map(f32::to_bits)
    } else {
        INTEGERS
    };
    let edges = || edges.into_iter().filter(|&bits| !is_nan(bits));
    let pairs = Vec::from_iter(edges().flat_map(|a| edges().map(move |b| [a, b])));
    let shader = |body: &str| {
        format!(
            "@group(0) @binding(0) var<storage, read_write> data: array<u32>;
fn op(x: u32, y: u32) -> u32 {{ let a = bitcast<{ty}>(x); let b = bitcast<{ty}>(y); return bitcast<u32>({expression}); }}
@compute @workgroup_size(1) fn main() {{\n{body}}}"
        )
    };

    let at_run_time = shader(&format!(
        "for (var i = 0; i < {}; i++) {{ data[i] = op(data[2 * i], data[2 * i + 1]); }}",
        pairs.len()
    ));
    let pipeline = direct::compile(&Request::new(&Shader::wgsl(&at_run_time), device.target()))?;
    let kernel = device.load(pipeline.code_object(), pipeline.reflection())?;
    let operands = Vec::from_iter(pairs.iter().flatten().flat_map(|bits| bits.to_le_bytes()));
    let buffer = device.upload(&operands)?;
    let mut dispatch = Dispatch::new(pipeline.reflection());
    dispatch.bind(0, 0, buffer, operands.len() as u64).launch(
        device,
        kernel,
        Workgroups::Direct([1; 3]),
    )?;
    let answers = device.download(buffer, 4 * pairs.len())?;
    device.unload(kernel).and(device.free(buffer))?;

    let gives_float = !["u32(", "i32(", "pack"]
        .iter()
        .any(|start| expression.starts_with(start));
    let words = answers.as_chunks().0.iter().enumerate();
    let checked = words.filter(|&(_, &word)| !(gives_float && is_nan(u32::from_le_bytes(word))));
    let calls = pairs
        .iter()
        .enumerate()
        .map(|(index, [a, b])| format!("data[{index}] = op({a:#x}u, {b:#x}u);\n"));
    let data = json!({
        "group": 0, "binding": 0, "kind": "storage_rw",
        "before": BASE64_STANDARD.encode(vec![0xa5; answers.len()]),
        "after": BASE64_STANDARD.encode(&answers),
        "checked": Vec::from_iter(checked.map(|(index, _)| [4 * index, 4])),
    });
    let vector = json!({
        "test": format!("{expression} on {ty}"), "wgsl": shader(&String::from_iter(calls)),
        "entry_point": "main", "workgroups": [1, 1, 1], "bindings": [data],
    });
    Ok(vector.to_string())
}
