//! Arithmetic on pairs of `f16`. It keeps denormals, and rounds once.

use half::f16;
use hotshade_isa::sass::Opcode::*;
use hotshade_isa::sass::{Inst, Opcode, Swizzle};

use super::arithmetic::{combined, each, mask_of};
use super::float::{half_bits, half_of, holds};
use super::registers::{Banks, RegisterFile};
use crate::fault::Checked;
use crate::float::{max, min};
use crate::lanes::{Scalar, Vector};

#[inline(always)]
pub fn is_known(opcode: Opcode) -> bool {
    matches!(opcode, Hadd2 | Hmul2 | Hfma2 | Hfma2Mma | Hmnmx2 | Hsetp2)
}

pub fn execute(
    inst: &Inst,
    file: &mut RegisterFile,
    banks: &Banks<'_>,
    exec: u32,
    unsure: u32,
) -> Checked {
    let source = |index: usize| file.source(inst.src[index], 0, banks);
    let sources = [source(0)?, source(1)?, source(2)?];
    let poison = sources
        .iter()
        .fold(unsure, |poison, source| poison | source.poison);
    let operands = |lane: usize, half: u32| {
        [0, 1, 2].map(|index| {
            let shift = match inst.swizzle[index] {
                Swizzle::Low => 0,
                Swizzle::High => 16,
                _ => 16 * half,
            };
            let sign_if = |bits: u8| u16::from(bits >> index & 1) << 15;
            let bits = (sources[index].lanes[lane] >> shift) as u16;
            f16::from_bits(bits & !sign_if(inst.abs) ^ sign_if(inst.neg)).to_f32()
        })
    };
    if inst.opcode == Hsetp2 {
        let outcomes = [0, 1].map(|half| {
            let bits = mask_of(|lane| {
                let [a, b, _] = operands(lane, half);
                holds(inst.compare, a, b)
            });
            combined(inst, file, Scalar { bits, poison })
        });
        for (predicate, mut outcome) in inst.predicate_dst.into_iter().zip(outcomes) {
            outcome.poison |= unsure;
            file.set_predicate(predicate, outcome, exec);
        }
        return Ok(());
    }
    let is_min = file.predicate(inst.predicate_src[0]);
    let half = |lane: usize, half| {
        result(inst, operands(lane, half), is_min.bits >> lane & 1 != 0) << (16 * half)
    };
    let lanes = each(|lane| half(lane, 0) | half(lane, 1));
    file.set(
        inst.dst,
        0,
        &Vector {
            lanes,
            poison: poison | is_min.poison,
        },
        exec,
    );
    Ok(())
}

fn result(inst: &Inst, [a, b, c]: [f32; 3], is_min: bool) -> u32 {
    let [x, y, z] = [a, b, c].map(f64::from);
    let value = match inst.opcode {
        Hmnmx2 => return half_bits(if is_min { min(a, b) } else { max(a, b) }),
        Hadd2 => x + y,
        Hmul2 => x * y,
        // Where an `f64` cannot hold the sum, what it loses is too little to decide a tie.
        _ => x * y + z,
    };
    match inst.saturate {
        true if value > 0.0 => half_of(value.min(1.0)),
        true => 0,
        false => half_of(value),
    }
}
