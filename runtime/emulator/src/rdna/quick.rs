//! Runs stretches of vector instructions that [`crate::quick`] knows, with every check.

use hotshade_isa::rdna::Opcode::*;
use hotshade_isa::rdna::{Decoded, Format, Inst, Operand, OutputScale, Type};

use super::compare;
use super::program::Op;
use super::registers::RegisterFile;
use super::wave::Wave;
use crate::fault::Checked;
use crate::lanes::{Scalar, Vector};
use crate::quick::{self, Operation, Quick, Value};

/// An instruction, and the second half if it is a pair.
pub type Plan = (Quick, Option<Quick>);

pub fn plan(decoded: &Decoded, flushes: bool) -> Option<Plan> {
    let second = match &decoded.dual {
        // The halves run one after the other here.
        Some(second) if second.src.contains(&decoded.inst.dst) => return None,
        Some(second) => Some(plan_one(second, flushes)?),
        None => None,
    };
    Some((plan_one(&decoded.inst, flushes)?, second))
}

fn plan_one(inst: &Inst, flushes: bool) -> Option<Quick> {
    let info = inst.opcode.info();
    if inst.imm != 0
        || inst.src.contains(&Operand::SCC)
        || inst.op_sel != 0
        || inst.omod != OutputScale::One
        || (inst.clamp && !info.dst[0].is_float())
    {
        return None;
    }
    let comparison = (info.format == Format::Vopc).then(|| compare::number(inst.opcode) as u8);
    let operation = match (inst.opcode, comparison) {
        (_, Some(code @ 16..32)) => Operation::CompareFloats(code & 15),
        (_, Some(code @ 64..72)) => Operation::CompareSigned(code & 7),
        (_, Some(code @ 72..80)) => Operation::CompareUnsigned(code & 7),
        (VMovB32, _) => Operation::Move,
        (VAddF32, _) => Operation::Add,
        (VSubF32, _) => Operation::Subtract,
        (VMulF32, _) => Operation::Multiply,
        (VFmaF32 | VFmacF32 | VFmaakF32 | VFmamkF32, _) => Operation::Fma,
        (VMinF32, _) => Operation::Min,
        (VMaxF32, _) => Operation::Max,
        (VAddNcU32 | VAdd3U32, _) => Operation::Sum,
        (VMulLoU32, _) => Operation::Product,
        (VLshlrevB32, _) => Operation::ShiftLeft,
        (VLshrrevB32, _) => Operation::ShiftRight,
        (VAndB32, _) => Operation::Logic(0xc0),
        (VOrB32, _) => Operation::Logic(0xfc),
        (VXorB32, _) => Operation::Logic(0x3c),
        (VCndmaskB32, _) => Operation::Select,
        _ => return None,
    };
    let mut quick = Quick::new(operation, inst.abs, inst.neg);
    quick.saturates = inst.clamp;
    quick.flushes = flushes && info.src[0].ty == Type::F32;
    Some(quick)
}

impl<'a> Wave<'a> {
    /// Runs on for as long as instructions have a plan, counting them in `steps`, up to `end`.
    #[inline(always)]
    pub fn run_quickly(
        &mut self,
        ops: &'a [Op],
        has_run: &mut [bool],
        steps: &mut u64,
        end: u64,
    ) -> Checked {
        if self.can_hurry() && ops[self.next].plan.is_some() && quick::is_available() {
            // SAFETY: the host has the features that it is compiled for.
            return unsafe { run(self, ops, has_run, steps, end) };
        }
        Ok(())
    }
}

#[target_feature(enable = "avx2,fma")]
fn run<'a>(
    wave: &mut Wave<'a>,
    ops: &'a [Op],
    has_run: &mut [bool],
    steps: &mut u64,
    end: u64,
) -> Checked {
    let [spare_a, spare_b, spare_c] = &mut [Vector::ZERO; 3];
    // The last instruction is left to the general step, which stops a wave that runs off the end.
    for (op, has_run) in ops[..ops.len() - 1].iter().zip(has_run).skip(wave.next) {
        let Some((first, second)) = op.plan.as_ref().filter(|_| *steps < end) else {
            break;
        };
        *steps += 1;
        let (exec, file) = (wave.file.exec(), &mut wave.file);
        *has_run |= exec != 0;
        wave.counters.check(op, exec)?;
        wave.hazards.vector(op)?;
        let (mut quick, mut inst, mut second) = (first, &op.decoded.inst, second.as_ref());
        loop {
            let a = source(quick, inst, 0, file, spare_a);
            let b = source(quick, inst, 1, file, spare_b);
            if let Some(Scalar { bits, poison }) = quick.compare(a, b) {
                file.set_mask(inst.dst, bits, poison)?;
                break;
            }
            let value = match quick.operation {
                Operation::Select => Value::select(file.scalar(inst, 2), b, a),
                _ => quick.evaluate(a, b, source(quick, inst, 2, file, spare_c)),
            };
            value.store(file.vgpr_mut(inst.dst), exec);
            let Some(half) = second.take().zip(op.decoded.dual.as_ref()) else {
                break;
            };
            (quick, inst) = half;
        }
        wave.next += 1;
    }
    Ok(())
}

#[inline]
#[target_feature(enable = "avx2,fma")]
fn source<'a>(
    quick: &Quick,
    inst: &Inst,
    index: usize,
    file: &'a RegisterFile,
    spare: &'a mut Vector,
) -> &'a Vector {
    match inst.src[index] {
        register if register.is_vgpr() => quick.vector(index, file.vgpr(register), spare),
        Operand::NONE => &Vector::ZERO,
        _ => quick.scalar(index, file.scalar(inst, index), spare),
    }
}
