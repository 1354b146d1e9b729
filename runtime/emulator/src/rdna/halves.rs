//! Vector arithmetic on 16-bit values: single ones, pairs, and mixed with 32-bit ones.
//!
//! Poison is per lane, so after a write to one half the other counts as written, garbage or not.

use std::f64::consts::TAU;

use half::f16;
use hotshade_isa::rdna::Opcode::{self, *};
use hotshade_isa::rdna::{Format, Inst, Operand, Type};

use super::arithmetic::{Alu, Lane, exponent, median, scale};
use super::registers::RegisterFile;
use super::vector::source;
use super::{compare, division};
use crate::fault::Checked;
use crate::float::{half_toward_zero, max, min, saturate};
use crate::lanes::{Scalar, Vector};

/// An `f16` that is computed with as an `f32`, which rounds sums, products and roots correctly.
#[derive(Clone, Copy)]
pub struct Half(pub f32);

impl Lane for Half {
    #[inline(always)]
    fn from_lane(bits: u32) -> Self {
        Self(f16::from_bits(bits as u16).to_f32())
    }

    #[inline(always)]
    fn to_lane(self) -> u32 {
        f16::from_f32(self.0).to_bits().into()
    }
}

impl Half {
    /// Rounds to an odd `f32` first, so that the second rounding gives what one would have.
    fn rounded(value: f64) -> Self {
        let near = value as f32;
        let is_inexact = f64::from(near) != value && near.is_finite();
        let toward_zero =
            near.to_bits() - u32::from(is_inexact && f64::from(near).abs() > value.abs());
        Self(f32::from_bits(toward_zero | u32::from(is_inexact)))
    }
}

pub fn execute(inst: &Inst, file: &mut RegisterFile) -> Checked {
    let info = inst.opcode.info();
    if info.format == Format::Vop3p {
        return match info.src[0].ty {
            Type::Mixed => execute_mixed(inst, file),
            _ => execute_pair(inst, file),
        };
    }
    let [a, b, mut c] = [0, 1, 2].map(|index| *source(inst, index, file, &mut None));
    if info.format == Format::Vopc {
        let bits = compare::halves(inst.opcode, &a.lanes, &b.lanes);
        return file.set_mask(inst.dst, bits, a.poison | b.poison);
    }
    let is_high = inst.op_sel & 8 != 0;
    if is_high && (info.is_tied(2) || inst.opcode == VSwapB16) {
        c = *file.vgpr(inst.dst);
        c.lanes = c.lanes.map(|lane| lane >> 16);
    } else if inst.opcode == VSwapB16 {
        c = *file.vgpr(inst.dst);
    }
    let mut result = a;
    match inst.opcode {
        VSwapB16 => write_half(file, inst.src[0], inst.op_sel & 1 != 0, c),
        VCvtF16F32 if file.float_mode.truncates => {
            let limit = |value| if inst.clamp { saturate(value) } else { value };
            result.lanes = a
                .lanes
                .map(|lane| half_toward_zero(limit(f32::from_bits(lane))).into());
        }
        VCndmaskB16 => {
            let mask = file.scalar(inst, 2);
            result.merge(&b, mask.bits);
            result.poison |= mask.poison;
        }
        opcode => result = evaluate(opcode, inst.clamp, [&a, &b, &c]),
    }
    match info.dst[0].ty.is_half() {
        true => write_half(file, inst.dst, is_high, result),
        false => file.set_vgpr(inst.dst, &result),
    }
    Ok(())
}

fn write_half(file: &mut RegisterFile, register: Operand, is_high: bool, mut value: Vector) {
    let shift = if is_high { 16 } else { 0 };
    for (new, old) in value.lanes.iter_mut().zip(file.vgpr(register).lanes) {
        *new = (*new & 0xffff) << shift | old & !(0xffff << shift);
    }
    file.set_vgpr(register, &value);
}

/// All 32 bits of source `index`. An inline float is an `f16` in the low half if `is_half`.
fn whole_source(inst: &Inst, index: usize, file: &RegisterFile, is_half: bool) -> Vector {
    let operand = inst.src[index];
    match operand.inline_half_bits() {
        Some(bits) if is_half && operand.inline_integer().is_none() => {
            Vector::splat(Scalar::known(bits.into()))
        }
        _ if operand.is_vgpr() => *file.vgpr(operand),
        _ => Vector::splat(file.scalar(inst, index)),
    }
}

fn execute_pair(inst: &Inst, file: &mut RegisterFile) -> Checked {
    let opcode = match inst.opcode {
        VPkAddF16 => VAddF16,
        VPkMulF16 => VMulF16,
        VPkMinF16 => VMinF16,
        VPkMaxF16 => VMaxF16,
        VPkFmaF16 => VFmaF16,
        VPkAddU16 => VAddNcU16,
        VPkAddI16 => VAddNcI16,
        VPkSubU16 => VSubNcU16,
        VPkSubI16 => VSubNcI16,
        VPkMulLoU16 => VMulLoU16,
        VPkMinU16 => VMinU16,
        VPkMaxU16 => VMaxU16,
        VPkMinI16 => VMinI16,
        VPkMaxI16 => VMaxI16,
        VPkLshlrevB16 => VLshlrevB16,
        VPkLshrrevB16 => VLshrrevB16,
        VPkAshrrevI16 => VAshrrevI16,
        VPkMadU16 | VPkMadI16 => VMadU16,
        opcode => unreachable!("{opcode} does not work on pairs"),
    };
    let is_float = inst.opcode.info().src[0].is_float();
    let sources = [0, 1, 2].map(|index| whole_source(inst, index, file, is_float));
    let [mut low, high] =
        [(inst.op_sel, inst.neg), (inst.op_sel_hi, inst.abs)].map(|(halves, negated)| {
            let [a, b, c] = [0, 1, 2].map(|index| {
                let shift = 16 * (halves >> index & 1);
                let sign = u32::from(negated >> index & 1) << 15;
                Vector {
                    lanes: sources[index].lanes.map(|lane| lane >> shift ^ sign),
                    ..sources[index]
                }
            });
            evaluate(opcode, inst.clamp, [&a, &b, &c])
        });
    for (low, high) in low.lanes.iter_mut().zip(high.lanes) {
        *low = *low & 0xffff | high << 16;
    }
    file.set_vgpr(inst.dst, &low);
    Ok(())
}

fn execute_mixed(inst: &Inst, file: &mut RegisterFile) -> Checked {
    let [a, b, c] = [0, 1, 2].map(|index| {
        let is_set = |bits: u8| u32::from(bits >> index & 1);
        let is_half = is_set(inst.op_sel_hi) != 0;
        let mut value = whole_source(inst, index, file, is_half);
        for lane in &mut value.lanes {
            if is_half {
                *lane = Half::from_lane(*lane >> (16 * is_set(inst.op_sel)))
                    .0
                    .to_bits();
            }
            *lane = *lane & !(is_set(inst.abs) << 31) ^ is_set(inst.neg) << 31;
        }
        value
    });
    let mut result = Vector::poisoned(a.poison | b.poison | c.poison);
    let fma = |a: f32, b, c| {
        if inst.clamp {
            saturate(a.mul_add(b, c))
        } else {
            a.mul_add(b, c)
        }
    };
    let mut alu = Alu::new([&a, &b, &c], &mut result.lanes, !0);
    if inst.opcode == VFmaMixF32 {
        alu.three(fma);
        file.set_vgpr(inst.dst, &result);
    } else {
        match file.float_mode.truncates {
            true => alu.three(|a, b, c| half_toward_zero(fma(a, b, c))),
            false => alu.three(|a, b, c| Half(fma(a, b, c))),
        }
        write_half(file, inst.dst, inst.opcode == VFmaMixhiF16, result);
    }
    Ok(())
}

/// An opcode whose 16-bit sources and result are in the low half.
pub fn evaluate(opcode: Opcode, clamp: bool, [a, b, c]: [&Vector; 3]) -> Vector {
    let mut result = Vector::poisoned(a.poison | b.poison | c.poison);
    let mut alu = Alu::new([a, b, c], &mut result.lanes, !0);
    let slot = opcode.info().dst[0];
    match slot.is_float() {
        true => alu.evaluate_half_float(opcode),
        false => alu.evaluate_half_integer(opcode, clamp),
    }
    if clamp && slot.is_float() {
        result.lanes = result.lanes.map(|lane| match slot.ty {
            Type::F16 => Half(saturate(Half::from_lane(lane).0)).to_lane(),
            _ => saturate(f32::from_bits(lane)).to_bits(),
        });
    }
    result
}

impl Alu<'_> {
    #[inline(always)]
    fn floats(&mut self, operation: impl Fn(f32, f32, f32) -> f32) {
        self.three(|Half(a), Half(b), Half(c)| Half(operation(a, b, c)));
    }

    /// For operations whose exact result an `f32` would round.
    fn precise(&mut self, operation: fn(f64, f64, f64) -> f64) {
        self.three(|Half(a), Half(b), Half(c)| {
            Half::rounded(operation(a.into(), b.into(), c.into()))
        });
    }

    fn evaluate_half_float(&mut self, opcode: Opcode) {
        match opcode {
            VAddF16 => self.floats(|a, b, _| a + b),
            VSubF16 => self.floats(|a, b, _| a - b),
            VSubrevF16 => self.floats(|a, b, _| b - a),
            VMulF16 => self.floats(|a, b, _| a * b),
            VFmaF16 | VFmacF16 | VFmaakF16 | VFmamkF16 => self.precise(|a, b, c| a * b + c),
            VMinF16 => self.floats(|a, b, _| min(a, b)),
            VMaxF16 => self.floats(|a, b, _| max(a, b)),
            VMin3F16 => self.floats(|a, b, c| min(min(a, b), c)),
            VMax3F16 => self.floats(|a, b, c| max(max(a, b), c)),
            VMed3F16 => self.floats(median),
            VMinmaxF16 => self.floats(|a, b, c| max(min(a, b), c)),
            VMaxminF16 => self.floats(|a, b, c| min(max(a, b), c)),
            VDivFixupF16 => self.precise(|a, b, c| division::SINGLE.fix_up(a, b, c)),
            VTruncF16 => self.floats(|a, _, _| a.trunc()),
            VCeilF16 => self.floats(|a, _, _| a.ceil()),
            VFloorF16 => self.floats(|a, _, _| a.floor()),
            VRndneF16 => self.floats(|a, _, _| a.round_ties_even()),
            VFractF16 => self.floats(|a, _, _| (a - a.floor()).clamp(0.0, 1.0 - 0.5f32.powi(11))),
            VLdexpF16 => self.two(|a, b: u32| {
                Half(scale(
                    Half::from_lane(a).0,
                    i32::from(b as i16).clamp(-64, 64),
                ))
            }),
            VFrexpMantF16 => self.floats(|a, _, _| scale(a, -exponent(a))),
            VRcpF16 => self.floats(|a, _, _| a.recip()),
            VSqrtF16 => self.floats(|a, _, _| a.sqrt()),
            VRsqF16 => self.precise(|a, _, _| a.sqrt().recip()),
            VExpF16 => self.precise(|a, _, _| a.exp2()),
            VLogF16 => self.precise(|a, _, _| a.log2()),
            VSinF16 => self.precise(|a, _, _| (a.fract() * TAU).sin()),
            VCosF16 => self.precise(|a, _, _| (a.fract() * TAU).cos()),
            VCvtF16F32 => self.one(Half),
            VCvtF32F16 => self.one(|Half(a)| a),
            VCvtF16U16 => self.one(|a: u16| Half(a.into())),
            VCvtF16I16 => self.one(|a: i16| Half(a.into())),
            _ => unreachable!("{opcode} has no float result from 16-bit operands"),
        }
    }

    fn evaluate_half_integer(&mut self, opcode: Opcode, clamp: bool) {
        match opcode {
            VMovB16 | VCvtU32U16 => self.one(|a: u16| a),
            VCvtI32I16 => self.one(|a: i16| i32::from(a)),
            VNotB16 => self.one(|a: u16| !a),
            VAndB16 => self.two(|a: u16, b| a & b),
            VOrB16 => self.two(|a: u16, b| a | b),
            VXorB16 => self.two(|a: u16, b| a ^ b),
            VAddNcU16 if clamp => self.two(u16::saturating_add),
            VAddNcI16 if clamp => self.two(i16::saturating_add),
            VSubNcU16 if clamp => self.two(u16::saturating_sub),
            VSubNcI16 if clamp => self.two(i16::saturating_sub),
            VAddNcU16 | VAddNcI16 => self.two(u16::wrapping_add),
            VSubNcU16 | VSubNcI16 => self.two(u16::wrapping_sub),
            VMulLoU16 | VMadU16 | VMadI16 => {
                self.three(|a: u16, b, c| a.wrapping_mul(b).wrapping_add(c))
            }
            VMadU32U16 => self.three(|a: u32, b, c| ((a & 0xffff) * (b & 0xffff)).wrapping_add(c)),
            VMadI32I16 => self
                .three(|a: i32, b, c| (i32::from(a as i16) * i32::from(b as i16)).wrapping_add(c)),
            VLshlrevB16 => self.two(|a: u16, b| b.wrapping_shl(a.into())),
            VLshrrevB16 => self.two(|a: u16, b| b.wrapping_shr(a.into())),
            VAshrrevI16 => self.two(|a: i16, b| b.wrapping_shr(a as u32)),
            VMinU16 => self.two(u16::min),
            VMaxU16 => self.two(u16::max),
            VMinI16 => self.two(i16::min),
            VMaxI16 => self.two(i16::max),
            VMin3U16 => self.three(|a: u16, b, c| a.min(b).min(c)),
            VMax3U16 => self.three(|a: u16, b, c| a.max(b).max(c)),
            VMed3U16 => self.three(|a: u16, b, c| a.min(b).max(a.max(b).min(c))),
            VMin3I16 => self.three(|a: i16, b, c| a.min(b).min(c)),
            VMax3I16 => self.three(|a: i16, b, c| a.max(b).max(c)),
            VMed3I16 => self.three(|a: i16, b, c| a.min(b).max(a.max(b).min(c))),
            VCvtU16F16 => self.one(|Half(a)| a as u16),
            VCvtI16F16 => self.one(|Half(a)| a as i16),
            VFrexpExpI16F16 => self.one(|Half(a)| exponent(a)),
            VPackB32F16 => self.two(|a: u32, b| a & 0xffff | b << 16),
            _ => unreachable!("{opcode} has no integer result from 16-bit operands"),
        }
    }
}
