//! Each form of each opcode that the compiler emits, on the device and in the emulator.

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use hotshade::Target;
use hotshade_device::Device;
use hotshade_emulator::Emulator;
use hotshade_isa::sass::{Inst, Opcode, Sm};
use serde::{Deserialize, Serialize};

use crate::harness::{self, THREADS};
use crate::stage::Case;

/// Twice the error that PTX allows for the functions that `MUFU` approximates.
const TOLERANCE: f32 = 1.0 / (1 << 19) as f32;

/// What a device made of one form.
#[derive(Serialize, Deserialize)]
struct Record {
    /// Only for the reader.
    text: String,
    /// In hexadecimal.
    bits: String,
    /// In base64.
    output: String,
}

fn sm_of(target: Target) -> Result<&'static Sm> {
    Sm::of(target).with_context(|| format!("there are no forms for {target}"))
}

pub fn cases(target: Target) -> Result<Vec<Case>> {
    let sm = sm_of(target)?;
    let forms = hotshade_codegen::sass_opcodes(sm)
        .into_iter()
        .flat_map(|opcode| sm.forms(opcode));
    let case = |form: Inst| {
        Case::new(sm.text(&form, 0), move |device, findings| {
            let output = harness::run(sm, &form, device)?;
            let record = Record {
                text: sm.text(&form, 0),
                bits: format!("{:032x}", sm.encode(&form)),
                output: BASE64_STANDARD.encode(&output),
            };
            findings.record = Some(serde_json::to_string(&record)?);
            compare(&form, &output, &mut Emulator::new(target))
        })
    };
    Ok(forms.filter(harness::can_run).map(case).collect())
}

pub fn replay(record: &str, emulator: &mut Emulator) -> Result<()> {
    let record: Record = serde_json::from_str(record)?;
    let form = sm_of(emulator.target())?.decode(u128::from_str_radix(&record.bits, 16)?)?;
    compare(&form, &BASE64_STANDARD.decode(record.output)?, emulator).context(record.text)
}

fn compare(form: &Inst, output: &[u8], emulator: &mut Emulator) -> Result<()> {
    let emulated = harness::run(sm_of(emulator.target())?, form, emulator)?;
    ensure!(
        output.len() == emulated.len(),
        "the output has another length than the emulator's"
    );
    let [real, ours] =
        [output, &emulated].map(|bytes| without_payloads(form, harness::words(bytes).collect()));
    let pairs = real.into_iter().zip(ours).enumerate();
    let mut differing =
        pairs.filter(|&(_, (real, ours))| real != ours && !is_close(form.opcode, real, ours));
    let Some((index, (real, ours))) = differing.next() else {
        return Ok(());
    };
    let row = index / THREADS;
    let operands = harness::operands(form, index % THREADS);
    let more = differing.count();
    bail!(
        "on {operands:08x?}, result {row} is {real:#x}, but {ours:#x} in the emulator ({more} more differ)"
    )
}

/// The instructions on `f64` pass a NaN's payload on, which the emulator does not model.
fn without_payloads(form: &Inst, mut words: Vec<u32>) -> Vec<u32> {
    use Opcode::*;
    if matches!(form.opcode, Dadd | Dmul | Dfma | Frnd64 | F2f64From32) {
        let (low, high) = words.split_at_mut(THREADS);
        for (low, high) in low.iter_mut().zip(high) {
            if f64::from_bits(u64::from(*high) << 32 | u64::from(*low)).is_nan() {
                (*low, *high) = (!0, !0);
            }
        }
    } else if form.opcode == F2f32From64 {
        words
            .iter_mut()
            .filter(|word| f32::from_bits(**word).is_nan())
            .for_each(|word| *word = !0);
    }
    words
}

fn is_close(opcode: Opcode, real: u32, ours: u32) -> bool {
    // Near their zeros, these three promise only an absolute error.
    let least_scale = match opcode {
        Opcode::MufuSin | Opcode::MufuCos | Opcode::MufuLg2 => 1.0,
        Opcode::MufuEx2 | Opcode::MufuRcp | Opcode::MufuRsq | Opcode::MufuSqrt => 0.0,
        // They give twenty bits of mantissa.
        Opcode::MufuRcp64h | Opcode::MufuRsq64h => return real.abs_diff(ours) <= 4,
        _ => return false,
    };
    let (real, ours) = (f32::from_bits(real), f32::from_bits(ours));
    ours.is_finite() && (real - ours).abs() <= TOLERANCE * ours.abs().max(least_scale)
}
