//! RDNA4's hazard on scalar registers, as LLVM bounds it.
//!
//! After the vector unit has read either register of a pair, a write to that pair takes a wait to
//! be seen: `sa_sdst` for the scalar unit's result, and `va_sdst` or `va_vcc` for the vector unit's.
//! The scalar unit waits for the latter by itself. Scalar loads, buffers and images wait for all.

use hotshade_isa::rdna::{Depctr, Features, Generation, Operand};

use crate::fault::{Cause, Checked, stop};

const VCC: u128 = 3 << Operand::VCC_LO.code();

/// The registers of an instruction that the hazard applies to, as a bit for each code.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Watched {
    reads: u128,
    writes: u128,
}

impl Watched {
    pub fn new(generation: Generation, reads: &[Operand], writes: &[Operand]) -> Option<Self> {
        let set = |registers: &[Operand]| {
            let watched = registers
                .iter()
                .filter(|&&register| register < Operand::NULL);
            watched.fold(0, |set, register| set | 1 << register.code())
        };
        let (reads, writes) = (set(reads), set(writes));
        (generation.has(Features::SCALAR_READ_HAZARD) && reads | writes != 0)
            .then_some(Self { reads, writes })
    }
}

#[derive(Default)]
pub struct ScalarReads {
    /// The registers that the vector unit has read.
    read_by_vector: u128,
    /// The results that each unit may still have to write.
    of_scalar: u128,
    of_vector: u128,
}

impl ScalarReads {
    /// Checks arithmetic of either unit, and counts it.
    pub fn check(&mut self, Watched { reads, writes }: Watched, is_vector: bool) -> Checked {
        if !is_vector {
            if reads & !VCC != 0 {
                self.wait(Depctr::VALU_SCALARS);
            }
            if reads & VCC != 0 {
                self.wait(Depctr::VALU_VCC);
            }
        }
        for (early, wait) in [
            (reads & self.of_scalar, "sa_sdst(0)"),
            (reads & self.of_vector & VCC, "va_vcc(0)"),
            (reads & self.of_vector, "va_sdst(0)"),
        ] {
            if early != 0 {
                let register = Operand::from_code(early.trailing_zeros() as u16).to_string();
                return stop(Cause::ScalarReadTooEarly { register, wait });
            }
        }
        if is_vector {
            self.read_by_vector |= reads;
        }
        let even = (self.read_by_vector | self.read_by_vector >> 1) & (u128::MAX / 3);
        let delayed = writes & (even | even << 1);
        if delayed & VCC != 0 {
            (self.of_scalar, self.of_vector) = (self.of_scalar & !VCC, self.of_vector & !VCC);
        }
        *(if is_vector {
            &mut self.of_vector
        } else {
            &mut self.of_scalar
        }) |= delayed;
        Ok(())
    }

    pub fn wait(&mut self, counters: Depctr) {
        if counters.contains(Depctr::SALU_RESULTS) {
            self.of_scalar = 0;
        }
        if counters.contains(Depctr::VALU_SCALARS) {
            self.of_vector &= VCC;
        }
        if counters.contains(Depctr::VALU_VCC) {
            self.of_vector &= !VCC;
        }
    }
}
