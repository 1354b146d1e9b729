//! Vector arithmetic: sources, modifiers and poison, and the opcodes that are not plain lane-wise.

use hotshade_isa::rdna::Opcode::*;
use hotshade_isa::rdna::{Decoded, Format, Inst, Operand, Type};
use multiversion::multiversion;

use super::arithmetic::{Alu, join};
use super::compare;
use super::registers::RegisterFile;
use crate::fault::Checked;
use crate::float::saturate;
use crate::lanes::{LANES, Scalar, Vector};

#[inline]
pub fn execute(decoded: &Decoded, file: &mut RegisterFile) -> Checked {
    let Some(second) = &decoded.dual else {
        return execute_one(&decoded.inst, file);
    };
    let first = decoded.inst.dst;
    if !second.src.contains(&first) {
        execute_one(&decoded.inst, file)?;
        return execute_one(second, file);
    }
    // The second half must not see the first one's result, so that is held back meanwhile.
    let old = *file.vgpr(first);
    execute_one(&decoded.inst, file)?;
    let new = std::mem::replace(file.vgpr_mut(first), old);
    execute_one(second, file)?;
    *file.vgpr_mut(first) = new;
    Ok(())
}

#[multiversion(targets("x86_64+avx2+fma+f16c+bmi1+bmi2+lzcnt+popcnt"))]
fn execute_one(inst: &Inst, file: &mut RegisterFile) -> Checked {
    let info = inst.opcode.info();
    match inst.opcode {
        VNop => return Ok(()),
        VReadlaneB32 | VReadfirstlaneB32 | VWritelaneB32 | VSwapB32 => {
            return move_lanes(inst, file);
        }
        _ if info.dst[1].dwords != 0 || info.src[1].dwords == 2 => return execute_wide(inst, file),
        _ => {}
    }
    let exec = file.exec();
    let (mut a, mut b, mut c) = (None, None, None);
    let (a, b) = (source(inst, 0, file, &mut a), source(inst, 1, file, &mut b));
    if info.format == Format::Vopc {
        let bits = compare::narrow(inst.opcode, &a.lanes, &b.lanes) & exec;
        let poison = (a.poison | b.poison) & exec;
        return file.set_sgpr(inst.dst, Scalar { bits, poison });
    }
    let mut result = Vector::ZERO;
    if inst.opcode == VCndmaskB32 {
        let mask = file.scalar(inst, 2);
        result = *a;
        result.merge(b, mask.bits);
        result.poison |= mask.poison;
    } else {
        let c = source(inst, 2, file, &mut c);
        let sources = [&a.lanes, &b.lanes, &c.lanes];
        Alu {
            sources,
            result: &mut result.lanes,
            exec,
        }
        .evaluate(inst);
        result.poison = a.poison | b.poison | c.poison;
    }
    if info.dst[0].ty == Type::F16 {
        keep_other_half(inst, &mut result, file.vgpr(inst.dst));
    } else if inst.clamp && info.dst[0].is_float() {
        for lane in &mut result.lanes {
            *lane = saturate(f32::from_bits(*lane)).to_bits();
        }
    }
    file.set_vgpr(inst.dst, &result);
    Ok(())
}

/// Source `index` with its modifiers applied. It is built in `spare` unless it is a plain register.
#[inline(always)]
fn source<'a>(
    inst: &Inst,
    index: usize,
    file: &'a RegisterFile,
    spare: &'a mut Option<Vector>,
) -> &'a Vector {
    let operand = inst.src[index];
    let is_set = |bits: u8| u32::from(bits >> index & 1);
    let is_modified = is_set(inst.neg | inst.abs | inst.op_sel) != 0;
    if operand == Operand::NONE {
        return &Vector::ZERO;
    } else if operand.is_vgpr() && !is_modified {
        return file.vgpr(operand);
    }
    let is_half = inst.opcode.info().src[index].ty == Type::F16;
    let value = spare.insert(if operand.is_vgpr() {
        *file.vgpr(operand)
    } else if is_half && let Some(bits) = operand.inline_half_bits() {
        Vector::splat(Scalar::known(bits.into()))
    } else {
        Vector::splat(file.scalar(inst, index))
    });
    if is_modified {
        let sign = if is_half { 15 } else { 31 };
        let (shift, cleared, flipped) = (
            16 * is_set(inst.op_sel),
            is_set(inst.abs) << sign,
            is_set(inst.neg) << sign,
        );
        for lane in &mut value.lanes {
            *lane = *lane >> shift & !cleared ^ flipped;
        }
    }
    value
}

/// Places a 16-bit result. Poison is per lane, so the other half counts as written, garbage or not.
fn keep_other_half(inst: &Inst, result: &mut Vector, old: &Vector) {
    let shift = if inst.op_sel & 8 != 0 { 16 } else { 0 };
    for (new, old) in result.lanes.iter_mut().zip(old.lanes) {
        *new = *new << shift | old & !(0xffff << shift);
    }
}

fn move_lanes(inst: &Inst, file: &mut RegisterFile) -> Checked {
    let lane = file.scalar(inst, 1).require("a lane index")?;
    let lane = match inst.opcode {
        // Without an active lane, this is lane 0.
        VReadfirstlaneB32 => file.exec().trailing_zeros(),
        _ => lane,
    } as usize
        % LANES;
    match inst.opcode {
        VWritelaneB32 => file.write_lane(inst.dst, lane, file.scalar(inst, 0)),
        VSwapB32 => {
            let (a, b) = (*file.vgpr(inst.dst), *file.vgpr(inst.src[0]));
            file.set_vgpr(inst.dst, &b);
            file.set_vgpr(inst.src[0], &a);
        }
        _ => file.set_sgpr(inst.dst, file.read_lane(inst.src[0], lane))?,
    }
    Ok(())
}

/// The low and high words of source `index`; the high word of a 32-bit source is zero.
fn wide_source(inst: &Inst, index: usize, file: &RegisterFile) -> [Vector; 2] {
    let operand = inst.src[index];
    let high = match inst.source(index).count {
        2 if operand.is_vgpr() => *file.vgpr(operand.plus(1)),
        _ => Vector::splat(file.scalar_high(inst, index)),
    };
    [*source(inst, index, file, &mut None), high]
}

/// The opcodes with a carry or a 64-bit operand.
fn execute_wide(inst: &Inst, file: &mut RegisterFile) -> Checked {
    let info = inst.opcode.info();
    let exec = file.exec();
    let [a, b, mut c] = [0, 1, 2].map(|index| wide_source(inst, index, file));
    if info.format == Format::Vop2 {
        let carry = file.scalar(inst, 2);
        c[0] = Vector {
            lanes: std::array::from_fn(|lane| carry.bits >> lane & 1),
            poison: carry.poison,
        };
    }
    let poison = [a, b, c]
        .as_flattened()
        .iter()
        .fold(0, |poison, word| poison | word.poison);
    if info.format == Format::Vopc {
        let bits = compare::wide(
            inst.opcode,
            [&a[0].lanes, &a[1].lanes],
            [&b[0].lanes, &b[1].lanes],
        );
        return file.set_sgpr(
            inst.dst,
            Scalar {
                bits: bits & exec,
                poison: poison & exec,
            },
        );
    }

    let mut result = [Vector {
        poison,
        ..Vector::ZERO
    }; 2];
    if !matches!(inst.opcode, VLshrrevB64 | VAshrrevI64) {
        // No high word reaches the low one, and LLVM leaves them unwritten when it wants only that.
        result[0].poison = a[0].poison | b[0].poison | c[0].poison;
    }
    let mut carries = 0;
    for lane in 0..LANES {
        let [a, b, c] = [&a, &b, &c].map(|[low, high]| join(low.lanes[lane], high.lanes[lane]));
        let carried = |value: u64| (value, value >> 32 != 0);
        let (value, carry) = match inst.opcode {
            VAddCoU32 | VAddCoCiU32 => carried(a + b + c),
            VSubCoU32 | VSubCoCiU32 => carried(a.wrapping_sub(b + c)),
            VSubrevCoU32 | VSubrevCoCiU32 => carried(b.wrapping_sub(a + c)),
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
            opcode => unreachable!("{opcode} has no carry and no 64-bit operand"),
        };
        (result[0].lanes[lane], result[1].lanes[lane]) = (value as u32, (value >> 32) as u32);
        carries |= u32::from(carry) << lane;
    }
    for (index, word) in (0..info.dst[0].dwords.into()).zip(&result) {
        file.set_vgpr(inst.dst.plus(index), word);
    }
    file.set_sgpr(
        inst.carry,
        Scalar {
            bits: carries & exec,
            poison: poison & exec,
        },
    )
}
