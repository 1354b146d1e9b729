//! Runs stretches of instructions that [`crate::quick`] knows.

use hotshade_isa::sass::Opcode::*;
use hotshade_isa::sass::{Inst, Operand, Predicate, Rounding, Width};

use super::Program;
use super::arithmetic::combined;
use super::divergence::Path;
use super::float::NAN;
use super::registers::{Banks, RegisterFile};
use crate::fault::Checked;
use crate::lanes::{Scalar, Vector};
use crate::quick::{self, Operation, Quick, Value};

pub fn plan(inst: &Inst) -> Option<Quick> {
    if inst.flush_denormals || inst.rounding != Rounding::NearestEven || inst.width == Width::B64 {
        return None;
    }
    let is_plain = inst.neg == 0 && inst.predicate_dst == [Predicate::TRUE; 2];
    let choice = inst.predicate_src[0];
    let operation = match inst.opcode {
        Fsetp => Operation::CompareFloats(inst.compare as u8),
        Isetp if inst.signed => Operation::CompareSigned(inst.compare as u8),
        Isetp => Operation::CompareUnsigned(inst.compare as u8),
        _ if inst.dst == Operand::RZ || !matches!(inst.dst, Operand::Register(_)) => return None,
        Mov => Operation::Move,
        Fadd => Operation::Add,
        Fmul => Operation::Multiply,
        Ffma => Operation::Fma,
        Fmnmx if choice.is_constant() && choice.is_negated() => Operation::Max,
        Fmnmx if choice.is_constant() => Operation::Min,
        Iadd3 if is_plain => Operation::Sum,
        Imad if is_plain => Operation::Product,
        Lop3 if is_plain => Operation::Logic(inst.lut),
        Sel | Fsel => Operation::Select,
        _ => return None,
    };
    let mut quick = Quick::new(operation, inst.abs, inst.neg);
    quick.saturates = inst.saturate;
    Some(quick)
}

/// One path of a warp, and what it runs on.
pub struct Stretch<'a, 'b> {
    pub program: &'a Program,
    pub banks: &'a Banks<'b>,
    pub path: &'a mut Path,
    pub file: &'a mut RegisterFile,
    pub has_run: &'a mut [bool],
}

impl Stretch<'_, '_> {
    /// Runs on for as long as instructions have a plan, counting them in `steps`, up to `end`.
    #[inline(always)]
    pub fn run(self, steps: &mut u64, end: u64) -> Checked {
        if self.program.plans[self.path.next].is_some() && quick::is_available() {
            // SAFETY: the host has the features that it is compiled for.
            return unsafe { run(self, steps, end) };
        }
        Ok(())
    }
}

#[target_feature(enable = "avx2,fma")]
fn run(stretch: Stretch<'_, '_>, steps: &mut u64, end: u64) -> Checked {
    use Operation::*;
    let Stretch {
        program,
        banks,
        path,
        file,
        has_run,
    } = stretch;
    let [spare_a, spare_b, spare_c] = &mut [Vector::ZERO; 3];
    while let Some(quick) = &program.plans[path.next]
        && *steps < end
    {
        *steps += 1;
        let inst = &program.insts[path.next];
        let guard = file.predicate(inst.guard);
        let unsure = guard.poison & path.lanes;
        let exec = guard.bits & path.lanes | unsure;
        if exec != 0 {
            has_run[path.next] = true;
            let a = source(quick, inst, 0, file, banks, spare_a)?;
            let b = source(quick, inst, 1, file, banks, spare_b)?;
            if let Some(outcome) = quick.compare(a, b) {
                set_predicates(inst, file, outcome, exec, unsure);
            } else {
                let mut value = match quick.operation {
                    Select => Value::select(file.predicate(inst.predicate_src[0]), a, b),
                    _ => quick.evaluate(a, b, source(quick, inst, 2, file, banks, spare_c)?),
                };
                if matches!(quick.operation, Add | Multiply | Fma | Min | Max) {
                    value = value.with_nan(NAN);
                }
                value.poison |= unsure;
                if let Operand::Register(number) = inst.dst {
                    value.store(file.register_mut(number), exec);
                }
            }
        }
        path.next += 1;
    }
    Ok(())
}

#[inline(always)]
fn set_predicates(inst: &Inst, file: &mut RegisterFile, outcome: Scalar, exec: u32, unsure: u32) {
    let [first, second] = inst.predicate_dst;
    // The second is written last, but reads the same predicate source.
    let inverse = (second != Predicate::TRUE).then(|| {
        combined(
            inst,
            file,
            Scalar {
                bits: !outcome.bits,
                ..outcome
            },
        )
    });
    let unsurely = |value: Scalar| Scalar {
        poison: value.poison | unsure,
        ..value
    };
    file.set_predicate(first, unsurely(combined(inst, file, outcome)), exec);
    if let Some(inverse) = inverse {
        file.set_predicate(second, unsurely(inverse), exec);
    }
}

#[inline]
#[target_feature(enable = "avx2,fma")]
fn source<'a>(
    quick: &Quick,
    inst: &Inst,
    index: usize,
    file: &'a RegisterFile,
    banks: &Banks<'_>,
    spare: &'a mut Vector,
) -> Checked<&'a Vector> {
    let operand = inst.src[index];
    if !matches!(operand, Operand::Register(_) | Operand::None)
        && let Some(value) = file.scalar(operand, 0, banks)?
    {
        return Ok(quick.scalar(index, value, spare));
    }
    Ok(quick.vector(index, file.register(operand, 0), spare))
}
