//! The instructions that read other lanes: DPP, permutes, swizzles and interpolation.

use hotshade_isa::rdna::{Dpp, Format, Inst, Opcode, Operand};

use super::arithmetic::join;
use super::registers::RegisterFile;
use crate::fault::Checked;
use crate::float::saturate;
use crate::lanes::{LANES, Vector};

/// For each lane, the lane of `from` that `source` names, or else zero; and the lanes that had one.
#[inline(always)]
fn gather(from: &Vector, readable: u32, source: impl Fn(usize) -> Option<usize>) -> (Vector, u32) {
    let (mut result, mut found) = (Vector::ZERO, 0);
    for lane in 0..LANES {
        if let Some(other) = source(lane)
            .map(|other| other % LANES)
            .filter(|other| readable >> other & 1 != 0)
        {
            result.lanes[lane] = from.lanes[other];
            result.poison |= (from.poison >> other & 1) << lane;
            found |= 1 << lane;
        }
    }
    (result, found)
}

/// Source 0 of an instruction with DPP, and the lanes that it writes.
pub fn dpp_source(dpp: Dpp, inst: &Inst, file: &RegisterFile) -> (Vector, u32) {
    let readable = if dpp.fetch_inactive { !0 } else { file.exec() };
    let (value, found) = gather(file.vgpr(inst.src[0]), readable, |lane| {
        dpp.lanes.source(lane as u8).map(usize::from)
    });
    let is_enabled = |quad: &u32| dpp.row_mask >> (quad / 4) & dpp.bank_mask >> (quad % 4) & 1 != 0;
    let enabled: u32 = (0..8).filter(is_enabled).map(|quad| 15 << (4 * quad)).sum();
    (
        value,
        file.exec() & enabled & if dpp.bound_ctrl { !0 } else { found },
    )
}

/// `v_permlane16` and `v_permlanex16`.
pub fn permute_rows(inst: &Inst, file: &mut RegisterFile) -> Checked {
    let [low, high] = [1, 2].map(|index| file.scalar(inst, index).require("a lane index"));
    let selectors = join(low?, high?);
    let other_row = if inst.opcode == Opcode::VPermlanex16B32 {
        16
    } else {
        0
    };
    let readable = if inst.op_sel & 1 != 0 {
        !0
    } else {
        file.exec()
    };
    let source =
        |lane: usize| Some(lane & 16 ^ other_row | (selectors >> (4 * (lane % 16))) as usize & 15);
    let (value, found) = gather(file.vgpr(inst.src[0]), readable, source);
    let written = file.exec() & if inst.op_sel & 2 != 0 { !0 } else { found };
    file.vgpr_mut(inst.dst).merge(&value, written);
    Ok(())
}

/// Whether it may touch the registers of a lane that is not active, DPP aside.
pub fn reads_other_lanes(inst: &Inst) -> bool {
    use Opcode::*;
    let info = inst.opcode.info();
    matches!(
        inst.opcode,
        VReadlaneB32 | VWritelaneB32 | VPermlane16B32 | VPermlanex16B32
    ) || matches!(info.format, Format::Vinterp | Format::Ldsdir | Format::Exp)
        || super::image::has_implicit_level(inst)
}

/// `ds_swizzle` with this immediate has one of the two modes that are emulated.
pub fn is_plain_swizzle(imm: i32) -> bool {
    imm < 0xc000
}

/// `ds_bpermute` and `ds_swizzle`. An inactive lane reads as zero.
pub fn permute_through_lds(inst: &Inst, file: &mut RegisterFile) {
    let (first, imm, exec) = (file.vgpr(inst.src[0]), inst.imm as usize, file.exec());
    let swizzled = |lane: usize| match imm & 0x8000 {
        0 => (lane & imm | imm >> 5) ^ imm >> 10,
        _ => lane & !3 | imm >> (2 * (lane % 4)) & 3,
    };
    let value = match inst.src[1] {
        Operand::NONE => gather(first, exec, |lane| Some(swizzled(lane))).0,
        data => {
            let (mut value, _) = gather(file.vgpr(data), exec, |lane| {
                Some((first.lanes[lane] as usize + imm) / 4)
            });
            value.poison |= first.poison;
            value
        }
    };
    file.set_vgpr(inst.dst, &value);
}

/// `v_interp_p10` and `v_interp_p2`, which find a parameter's three values in the lanes of the quad.
#[inline(always)]
pub fn interpolate(inst: &Inst, file: &mut RegisterFile) {
    let [parameter, weight, sum] = [0, 1, 2].map(|index| file.vgpr(inst.src[index]));
    let is_first_step = inst.opcode == Opcode::VInterpP10F32;
    let (parameter, sum) = match is_first_step {
        true => (from_quad(parameter, 1), from_quad(sum, 0)),
        false => (from_quad(parameter, 2), *sum),
    };
    let result = weigh(inst, &parameter, weight, &sum);
    file.set_vgpr(inst.dst, &result);
}

/// RDNA2's interpolation, whose `parameters` are in no register. They are laid out as if they were.
pub fn interpolate_attribute(inst: &Inst, parameters: &Vector, file: &mut RegisterFile) {
    let [p0, p10, p20] = [0, 1, 2].map(|place| from_quad(parameters, place));
    let result = match (inst.opcode, inst.src[0].inline_integer()) {
        (_, Some(which)) => [p10, p20, p0][which as usize],
        (Opcode::VInterpAttrP1F32, _) => weigh(inst, &p10, file.vgpr(inst.src[0]), &p0),
        _ => weigh(inst, &p20, file.vgpr(inst.src[0]), file.vgpr(inst.dst)),
    };
    file.set_vgpr(inst.dst, &result);
}

#[inline(always)]
fn from_quad(value: &Vector, place: usize) -> Vector {
    Vector {
        lanes: std::array::from_fn(|lane| value.lanes[lane & !3 | place]),
        poison: (value.poison >> place & 0x1111_1111) * 15,
    }
}

#[inline(always)]
fn weigh(inst: &Inst, parameter: &Vector, weight: &Vector, sum: &Vector) -> Vector {
    let signs = [0, 1, 2].map(|index| u32::from(inst.neg >> index & 1) << 31);
    let mut result = Vector::poisoned(parameter.poison | weight.poison | sum.poison);
    for lane in 0..LANES {
        let float = |value: &Vector, index: usize| f32::from_bits(value.lanes[lane] ^ signs[index]);
        let value = float(parameter, 0).mul_add(float(weight, 1), float(sum, 2));
        result.lanes[lane] = if inst.clamp { saturate(value) } else { value }.to_bits();
    }
    result
}
