//! Vector arithmetic: sources, modifiers and poison, and the opcodes that are not plain lane-wise.

use hotshade_isa::rdna::Opcode::*;
use hotshade_isa::rdna::{Decoded, Dpp, Format, Inst, Operand, OutputScale, Traits, Type};
use multiversion::multiversion;

use super::arithmetic::Alu;
use super::registers::RegisterFile;
use super::{compare, exchange, halves, parts, wide};
use crate::fault::Checked;
use crate::float::{flush, saturate};
use crate::lanes::{LANES, Scalar, Vector};

#[inline]
pub fn execute(decoded: &Decoded, file: &mut RegisterFile) -> Checked {
    let Some(second) = &decoded.dual else {
        return match decoded.inst.imm {
            0 => execute_one(&decoded.inst, file),
            _ if decoded.inst.has_dpp() => execute_with_dpp(&decoded.inst, file),
            _ if decoded.inst.has_sdwa() => parts::execute(&decoded.inst, file, execute_one),
            _ => execute_one(&decoded.inst, file),
        };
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

fn execute_with_dpp(inst: &Inst, file: &mut RegisterFile) -> Checked {
    let dpp = Dpp::unpack(inst.imm).expect("the instruction was validated");
    let (exec, written);
    (exec, (file.exchanged, written)) = (file.exec(), exchange::dpp_source(dpp, inst, file));
    file.set_sgpr(Operand::EXEC_LO, Scalar::known(written))?;
    execute_one(inst, file)?;
    file.set_sgpr(Operand::EXEC_LO, Scalar::known(exec))
}

#[multiversion(targets("x86_64+avx2+fma+f16c+bmi1+bmi2+lzcnt+popcnt"))]
fn execute_one(inst: &Inst, file: &mut RegisterFile) -> Checked {
    let info = inst.opcode.info();
    match inst.opcode {
        VNop => return Ok(()),
        VReadlaneB32 | VReadfirstlaneB32 | VWritelaneB32 | VSwapB32 => {
            return move_lanes(inst, file);
        }
        VPermlane16B32 | VPermlanex16B32 => return exchange::permute_rows(inst, file),
        VInterpP10F32 | VInterpP2F32 => {
            exchange::interpolate(inst, file);
            return Ok(());
        }
        _ if info.halves != 0 || info.format == Format::Vop3p => {
            return halves::execute(inst, file);
        }
        _ if info.dst[1].dwords != 0
            || info.dst[0].dwords == 2
            || info.src[0].dwords == 2
            || info.has(Traits::READS_VCC) =>
        {
            return wide::execute(inst, file);
        }
        _ => {}
    }
    let exec = file.exec();
    let (mut a, mut b, mut c) = (None, None, None);
    let (a, b) = (source(inst, 0, file, &mut a), source(inst, 1, file, &mut b));
    if info.format == Format::Vopc {
        let bits = compare::narrow(inst.opcode, &a.lanes, &b.lanes);
        return file.set_mask(inst.dst, bits, a.poison | b.poison);
    }
    let mut result = Vector::ZERO;
    if inst.opcode == VCndmaskB32 {
        let mask = file.scalar(inst, 2);
        result = *a;
        result.merge(b, mask.bits);
        result.poison |= mask.poison;
    } else {
        let c = source(inst, 2, file, &mut c);
        Alu::new([a, b, c], &mut result.lanes, exec).evaluate(inst);
        // As after any write to a part of a register, the rest counts as written.
        result.poison = a.poison
            | b.poison
            | if inst.opcode == VCvtPkU8F32 {
                0
            } else {
                c.poison
            };
        if file.float_mode.flushes && info.dst[0].ty == Type::F32 {
            scale_and_flush(&mut result, inst.omod);
        }
    }
    if inst.clamp && info.dst[0].is_float() {
        for lane in &mut result.lanes {
            *lane = saturate(f32::from_bits(*lane)).to_bits();
        }
    }
    file.set_vgpr(inst.dst, &result);
    Ok(())
}

#[cold]
fn scale_and_flush(value: &mut Vector, scale: OutputScale) {
    let factor = [1.0, 2.0, 4.0, 0.5][scale as usize];
    for lane in &mut value.lanes {
        *lane = flush(flush(f32::from_bits(*lane)) * factor).to_bits();
    }
}

/// Source `index` with its modifiers applied. It is built in `spare` unless it is a plain register.
#[inline(always)]
pub fn source<'a>(
    inst: &Inst,
    index: usize,
    file: &'a RegisterFile,
    spare: &'a mut Option<Vector>,
) -> &'a Vector {
    let operand = inst.src[index];
    let is_set = |bits: u8| u32::from(bits >> index & 1);
    let is_flushed = file.float_mode.flushes
        && inst.opcode.info().src[index].ty == Type::F32
        && !matches!(inst.opcode, VCndmaskB32 | VCmpClassF32);
    let is_modified = is_set(inst.neg | inst.abs | inst.op_sel) != 0 || is_flushed;
    let register = match operand {
        _ if !operand.is_vgpr() => &Vector::ZERO,
        _ if index == 0 && inst.imm != 0 => &file.exchanged,
        _ => file.vgpr(operand),
    };
    if operand == Operand::NONE || (operand.is_vgpr() && !is_modified) {
        return register;
    }
    let is_half = inst.opcode.info().src[index].ty == Type::F16;
    let value = spare.insert(if operand.is_vgpr() {
        *register
    } else if is_half && let Some(bits) = operand.inline_half_bits() {
        Vector::splat(Scalar::known(bits.into()))
    } else {
        Vector::splat(file.scalar(inst, index))
    });
    if is_modified {
        let sign = if is_half { 15 } else { 31 };
        let shift = 16 * is_set(inst.op_sel);
        let cleared = is_set(inst.abs) << sign;
        let flipped = is_set(inst.neg) << sign;
        for lane in &mut value.lanes {
            *lane = *lane >> shift & !cleared ^ flipped;
        }
    }
    if is_flushed {
        scale_and_flush(value, OutputScale::One);
    }
    value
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
