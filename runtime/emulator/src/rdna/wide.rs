//! The vector opcodes with a carry, a 64-bit operand, or a mask in `vcc_lo`.

use hotshade_isa::rdna::Opcode::{self, *};
use hotshade_isa::rdna::{Accepts, Format, Inst, Operand, Traits, Type};

use super::arithmetic::join;
use super::compare;
use super::division::{DOUBLE, SINGLE};
use super::registers::RegisterFile;
use super::vector::source;
use crate::fault::Checked;
use crate::lanes::{LANES, Scalar, Vector};

/// The low and high words of source `index`; the high word of a 32-bit source is zero.
#[inline(always)]
fn wide_source(inst: &Inst, index: usize, file: &RegisterFile) -> [Vector; 2] {
    let operand = inst.src[index];
    let high = match inst.source(index).count {
        2 if operand.is_vgpr() => *file.vgpr(operand.plus(1)),
        _ => Vector::splat(file.scalar_high(inst, index)),
    };
    if inst.opcode.info().src[index].ty != Type::F64 {
        return [*source(inst, index, file, &mut None), high];
    }
    let constant = |bits: u64| {
        [bits as u32, (bits >> 32) as u32].map(|word| Vector::splat(Scalar::known(word)))
    };
    let [low, mut high] = match operand.inline_double_bits() {
        Some(bits) => constant(bits),
        None if operand == Operand::LITERAL => constant(u64::from(inst.literal) << 32),
        None if operand.is_vgpr() => [*file.vgpr(operand), high],
        None => [Vector::splat(file.sgpr(operand)), high],
    };
    let sign_if = |bits: u8| u32::from(bits >> index & 1) << 31;
    high.lanes = high
        .lanes
        .map(|lane| lane & !sign_if(inst.abs) ^ sign_if(inst.neg));
    [low, high]
}

#[inline(always)]
pub fn execute(inst: &Inst, file: &mut RegisterFile) -> Checked {
    let info = inst.opcode.info();
    let [a, b, mut c] = [0, 1, 2].map(|index| wide_source(inst, index, file));
    let has_carry_in = info.src[2].accepts == Accepts::Sgpr;
    let mask = match has_carry_in {
        true => file.scalar(inst, 2),
        _ if info.has(Traits::READS_VCC) => file.sgpr(Operand::VCC_LO),
        _ => Scalar::known(0),
    };
    if has_carry_in {
        c[0] = Vector::ZERO;
    }
    let poison = [a, b, c]
        .as_flattened()
        .iter()
        .fold(mask.poison, |poison, word| poison | word.poison);
    if info.format == Format::Vopc {
        let bits = compare::wide(
            inst.opcode,
            [&a[0].lanes, &a[1].lanes],
            [&b[0].lanes, &b[1].lanes],
        );
        return file.set_mask(inst.dst, bits, poison);
    }

    let is_float = info.src[0].is_float() || info.dst[0].is_float();
    let mut result = [Vector::poisoned(poison); 2];
    if !is_float && !matches!(inst.opcode, VLshrrevB64 | VAshrrevI64) {
        // No high word reaches the low one, and LLVM leaves them unwritten when it wants only that.
        result[0].poison = a[0].poison | b[0].poison | c[0].poison | mask.poison;
    }
    let mut carries = 0;
    for lane in 0..LANES {
        let sources = [&a, &b, &c].map(|[low, high]| join(low.lanes[lane], high.lanes[lane]));
        let is_set = mask.bits >> lane & 1 != 0;
        let (value, carry) = match is_float {
            true => float(inst, sources, is_set),
            false => integer(inst.opcode, sources, is_set.into()),
        };
        (result[0].lanes[lane], result[1].lanes[lane]) = (value as u32, (value >> 32) as u32);
        carries |= u32::from(carry) << lane;
    }
    for (index, word) in (0..info.dst[0].dwords.into()).zip(&result) {
        file.set_vgpr(inst.dst.plus(index), word);
    }
    file.set_mask(inst.carry, carries, poison)
}

#[inline(always)]
fn integer(opcode: Opcode, [a, b, c]: [u64; 3], carry: u64) -> (u64, bool) {
    let carried = |value: u64| (value, value >> 32 != 0);
    match opcode {
        VAddCoU32 | VAddCoCiU32 => carried(a + b + carry),
        VSubCoU32 | VSubCoCiU32 => carried(a.wrapping_sub(b + carry)),
        VSubrevCoU32 | VSubrevCoCiU32 => carried(b.wrapping_sub(a + carry)),
        VMadU64U32 => (a * b).overflowing_add(c),
        VMadI64I32 => {
            let sum = i128::from(a as i32) * i128::from(b as i32) + i128::from(c.cast_signed());
            (sum as u64, sum < 0)
        }
        VLshlrevB64 => (b.wrapping_shl(a as u32), false),
        VLshrrevB64 => (b.wrapping_shr(a as u32), false),
        VAshrrevI64 => (
            b.cast_signed().wrapping_shr(a as u32).cast_unsigned(),
            false,
        ),
        _ => unreachable!("{opcode} has no carry and no 64-bit operand"),
    }
}

fn float(inst: &Inst, bits: [u64; 3], is_set: bool) -> (u64, bool) {
    let info = inst.opcode.info();
    let [a, b, c] = [0, 1, 2].map(|index| match info.src[index].ty {
        Type::F32 => f32::from_bits(bits[index] as u32).into(),
        _ => f64::from_bits(bits[index]),
    });
    let division = if info.dst[0].dwords == 2 {
        DOUBLE
    } else {
        SINGLE
    };
    let mut carry = false;
    let value = match inst.opcode {
        VAddF64 => a + b,
        VMulF64 => a * b,
        VFmaF64 => a.mul_add(b, c),
        VMinF64 => min(a, b),
        VMaxF64 => -min(-a, -b),
        VLdexpF64 => libm::scalbn(a, bits[1] as i32),
        VTruncF64 => a.trunc(),
        VCeilF64 => a.ceil(),
        VFloorF64 => a.floor(),
        VRndneF64 => a.round_ties_even(),
        VFractF64 => (a - a.floor()).clamp(0.0, 1f64.next_down()),
        VFrexpMantF64 => libm::frexp(a).0,
        VRcpF64 => a.recip(),
        VRsqF64 => a.sqrt().recip(),
        VSqrtF64 => a.sqrt(),
        VDivScaleF32 | VDivScaleF64 => {
            let scaled;
            (scaled, carry) = division.scale(a, b, c);
            scaled
        }
        VDivFmasF32 | VDivFmasF64 => division.finish(a, b, c, is_set),
        VDivFixupF64 => division.fix_up(a, b, c),
        VCvtF64F32 | VCvtF32F64 => a,
        VCvtF64I32 => (bits[0] as i32).into(),
        VCvtF64U32 => (bits[0] as u32).into(),
        VCvtI32F64 => return (a as i32 as u64, false),
        VCvtU32F64 => return ((a as u32).into(), false),
        VFrexpExpI32F64 => return (libm::frexp(a).1 as u64, false),
        opcode => unreachable!("{opcode} is not wide float arithmetic"),
    };
    let value = match inst.clamp {
        true if value > 0.0 => value.min(1.0),
        true => 0.0,
        false => value,
    };
    match info.dst[0].ty {
        Type::F64 => (value.to_bits(), carry),
        _ => ((value as f32).to_bits().into(), carry),
    }
}

/// A NaN loses, and -0 is less than +0.
fn min(a: f64, b: f64) -> f64 {
    if b.is_nan() || a < b || (a == b && a.is_sign_negative()) {
        a
    } else {
        b
    }
}
