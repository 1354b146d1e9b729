//! Arithmetic on `f64`, and the conversions that have 64 bits on either side.

use hotshade_isa::sass::Opcode::*;
use hotshade_isa::sass::{Accepts, Inst, Opcode, Operand, Rounding};

use super::arithmetic::{combined, mask_of};
use super::float::{half_of, holds, result_bits, rounded};
use super::registers::{Banks, RegisterFile};
use crate::fault::Checked;
use crate::lanes::{LANES, Scalar, Vector, lanes_of};

/// What an invalid operation gives. A GPU keeps the payload of a NaN operand, which this does not.
const NAN: u64 = 0xfff8 << 48;

#[inline(always)]
pub fn is_known(opcode: Opcode) -> bool {
    (Dadd..=I2f32From64).contains(&opcode)
}

pub fn execute(
    inst: &Inst,
    file: &mut RegisterFile,
    banks: &Banks<'_>,
    exec: u32,
    unsure: u32,
) -> Checked {
    let (mut sources, mut poison) = ([[0; LANES]; 3], unsure);
    for (index, lanes) in sources.iter_mut().enumerate() {
        let operand = inst.src[index];
        let is_pair = inst.opcode.accepts(index).contains(Accepts::PAIR);
        let first = file.source(operand, 0, banks)?;
        let [low, high] = match operand {
            Operand::Immediate(_) if is_pair => [Vector::ZERO, first],
            _ if is_pair => [first, file.source(operand, 1, banks)?],
            _ => [first, Vector::ZERO],
        };
        let sign_if = |bits: u8| u64::from(bits >> index & 1) << if is_pair { 63 } else { 31 };
        *lanes = std::array::from_fn(|lane| {
            (u64::from(high.lanes[lane]) << 32 | u64::from(low.lanes[lane])) & !sign_if(inst.abs)
                ^ sign_if(inst.neg)
        });
        poison |= low.poison | high.poison;
    }
    if inst.opcode == Dsetp {
        let bits = mask_of(|lane| {
            holds(
                inst.compare,
                f64::from_bits(sources[0][lane]),
                f64::from_bits(sources[1][lane]),
            )
        });
        let outcomes = [bits, !bits].map(|bits| combined(inst, file, Scalar { bits, poison }));
        for (predicate, mut outcome) in inst.predicate_dst.into_iter().zip(outcomes) {
            outcome.poison |= unsure;
            file.set_predicate(predicate, outcome, exec);
        }
        return Ok(());
    }
    let mut results = [Vector {
        poison,
        ..Vector::ZERO
    }; 2];
    for lane in lanes_of(exec) {
        let bits = result(inst, [0, 1, 2].map(|index| sources[index][lane]));
        (results[0].lanes[lane], results[1].lanes[lane]) = (bits as u32, (bits >> 32) as u32);
    }
    let count = inst.writes().first().map_or(0, |access| access.count);
    for (word, result) in (0..count).zip(&results) {
        file.set(inst.dst, word, result, exec);
    }
    Ok(())
}

fn result(inst: &Inst, sources: [u64; 3]) -> u64 {
    let ([a, b, c], integer) = (sources.map(f64::from_bits), sources[0]);
    let single = f64::from(f32::from_bits(integer as u32));
    let whole = |value: f64| match inst.rounding {
        Rounding::Down => value.floor(),
        Rounding::Up => value.ceil(),
        Rounding::TowardZero => value.trunc(),
        _ => value.round_ties_even(),
    };
    // Unlike the conversion of an `f32` to a word, these turn NaN into the top bit.
    let long = |value: f64| match inst.signed {
        _ if value.is_nan() => 1 << 63,
        true => whole(value) as i64 as u64,
        false => whole(value) as u64,
    };
    let double = |value: f64| if value.is_nan() { NAN } else { value.to_bits() };
    match (inst.opcode, inst.signed) {
        (Dadd, _) => double(a + b),
        (Dmul, _) => double(a * b),
        (Dfma, _) => double(a.mul_add(b, c)),
        (MufuRcp64h, _) => approximate(integer, f64::recip),
        (MufuRsq64h, _) => approximate(integer, |value| value.sqrt().recip()),
        (Frnd64, _) => double(whole(a)),
        (F2f64From32, _) => double(single),
        (F2f32From64, _) => result_bits(rounded(a, inst.rounding)).into(),
        (F2f16From64, _) => half_of(a).into(),
        (F2i32From64, _) if a.is_nan() => 1 << 31,
        (F2i32From64, true) => (whole(a) as i32 as u32).into(),
        (F2i32From64, false) => (whole(a) as u32).into(),
        (F2i64From64, _) => long(a),
        (F2i64From32, _) => long(single),
        (I2f64From32, true) => double((integer as i32).into()),
        (I2f64From64, true) => double(integer as i64 as f64),
        (I2f64From32 | I2f64From64, false) => double(integer as f64),
        (_, true) => (integer as i64 as f32).to_bits().into(),
        (_, false) => (integer as f32).to_bits().into(),
    }
}

/// From a high word to a high word, without denormals.
fn approximate(high: u64, function: impl Fn(f64) -> f64) -> u64 {
    let flush = |value: f64| {
        if value.is_subnormal() {
            0f64.copysign(value)
        } else {
            value
        }
    };
    match flush(function(flush(f64::from_bits(high << 32)))) {
        value if value.is_nan() => 0x7fff_ffff,
        value => value.to_bits() >> 32,
    }
}
