//! Instructions that read other lanes.

use hotshade_isa::rdna::{Dpp, DppLanes, Opcode};

use super::vector::Valu;
use super::{SCALAR, Selector, VECTOR, tables};
use crate::ir::{Inst, Op, SUBGROUP_LANES};
use crate::machine::{Operand, Role};
use crate::rdna::modifier;

/// What the inactive lanes bring to a scan.
fn identity(op: Op) -> u32 {
    match op {
        Op::And | Op::UMin => u32::MAX,
        Op::IMin => i32::MAX as u32,
        Op::IMax => i32::MIN as u32,
        Op::FAdd => (-0f32).to_bits(),
        Op::FMul => 1f32.to_bits(),
        Op::FMin => f32::INFINITY.to_bits(),
        Op::FMax => f32::NEG_INFINITY.to_bits(),
        _ => 0,
    }
}

impl Selector<'_> {
    pub(super) fn across_lanes(&mut self, inst: Inst) -> Operand {
        let (x, other) = (self.operand(inst.arg(0)), self.operand(inst.arg(1)));
        match inst.op {
            Op::Ballot => {
                let lanes = self.lanes(inst.arg(0), true);
                self.active_among(Some(lanes))
            }
            Op::ReadLane if x.is_in(VECTOR) => {
                let lane = other.bits().map_or_else(
                    || self.first_lane(other),
                    |lane| Operand::constant(lane % SUBGROUP_LANES),
                );
                self.compute(SCALAR, Opcode::VReadlaneB32, &[x, lane])
            }
            Op::ReadFirst | Op::ReadLane => self.first_lane(x),
            Op::QuadShuffle if self.func.op(inst.arg(0)) == Op::Attribute && !x.is_temp() => {
                self.parameter_of_vertex(x, u32::from(inst.aux & 3))
            }
            Op::Shuffle => {
                let address = self.emit_valu(Valu::new(
                    Opcode::VLshlrevB32,
                    &[Operand::constant(2), other],
                ));
                let x = self.in_vector(x);
                self.compute(VECTOR, Opcode::DsBpermuteB32, &[address, x])
            }
            Op::Reduce | Op::Scan => {
                let (op, x) = (Op::ALL[usize::from(inst.aux)], self.in_vector(x));
                let result =
                    self.program
                        .new_temp(if inst.op == Op::Scan { VECTOR } else { SCALAR });
                let scan = self.emit(Role::Pure, tables::arithmetic(op).1, &[result], &[x]);
                (scan.modifiers, scan.imm) = (modifier::SCANS, identity(op) as i32);
                result
            }
            _ => {
                let (opcode, count) = if inst.op == Op::QuadShuffle {
                    (Opcode::VMovB32, 1)
                } else {
                    (Opcode::VSubF32, 2)
                };
                let mut sources = [x, other];
                sources[..count]
                    .iter_mut()
                    .for_each(|source| *source = self.in_vector(*source));
                let lanes = DppLanes::Quad([0, 2, 4, 6].map(|shift| inst.aux as u8 >> shift & 3));
                let result = self.program.new_temp(VECTOR);
                self.emit(Role::Pure, opcode, &[result], &sources[..count])
                    .imm = Dpp::new(lanes).pack();
                result
            }
        }
    }

    fn first_lane(&mut self, x: Operand) -> Operand {
        if x.is_in(VECTOR) {
            self.compute(SCALAR, Opcode::VReadfirstlaneB32, &[x])
        } else {
            x
        }
    }
}
