//! The transcendental-use hazard of gfx1100, as LLVM's hazard recogniser bounds it.
//!
//! A vector instruction may get a stale value for a transcendental's result unless more than five
//! vector instructions or more than one transcendental lie between them. A wait for `va_vdst(0)`
//! ends the danger, and so does a vector memory or LDS instruction, which implies that wait.

use hotshade_isa::rdna::{Class, Operand};

use super::program::Op;
use crate::fault::{Cause, Checked, stop};

const VALUS_TO_BE_SAFE: u8 = 6;

/// The last two transcendental results, newest first, and how many vector instructions each needs.
#[derive(Default)]
pub struct Transcendentals([Option<(Operand, u8)>; 2]);

impl Transcendentals {
    /// Checks a vector instruction, and counts it.
    #[inline]
    pub fn step(&mut self, op: &Op) -> Checked {
        for result in &mut self.0 {
            if let Some((register, remaining)) = *result {
                if op.reads.contains(&register) {
                    let register = register.to_string();
                    return stop(Cause::TranscendentalUse { register });
                }
                *result = (remaining > 1).then(|| (register, remaining - 1));
            }
        }
        if op.class == Class::Transcendental {
            self.0 = [Some((op.decoded.inst.dst, VALUS_TO_BE_SAFE)), self.0[0]];
        }
        Ok(())
    }

    /// Notes that all vector results have been written.
    #[inline]
    pub fn settle(&mut self) {
        self.0 = [None; 2];
    }
}
