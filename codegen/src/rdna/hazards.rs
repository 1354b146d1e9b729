//! The two hazards on vector registers that our wave32 code can meet.
//!
//! On RDNA3, a vector instruction must not read a transcendental's result until more than five vector
//! instructions, or two transcendentals, have come between. A vector memory or workgroup access
//! ends the danger too. The source is `fixVALUTransUseHazard` in LLVM's hazard recogniser.
//!
//! A parameter load does not wait for earlier instructions to be done with its destination. These
//! loads come first in a shader, so only spill code can be in their way.

use hotshade_isa::rdna::{Class, Depctr, Inst, Opcode, Operand};

const MAX_VECTOR_DISTANCE: u8 = 5;
const MAX_TRANSCENDENTAL_DISTANCE: u8 = 1;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Recent {
    register: Operand,
    vectors_since: u8,
    transcendentals_since: u8,
}

/// The transcendental results that are not yet safe to read.
#[derive(Default)]
pub struct Hazards {
    pub recent: Vec<Recent>,
    pub has_run_vectors: bool,
    pub watches_transcendentals: bool,
}

impl Hazards {
    /// The wait that must come before `inst`.
    #[inline]
    pub fn before(&self, inst: &Inst) -> Depctr {
        if inst.opcode == Opcode::LdsParamLoad && self.has_run_vectors {
            return Depctr::VALU_RESULTS | Depctr::MEMORY_SOURCES;
        }
        if self.recent.is_empty() || !inst.opcode.info().class.is_valu() {
            return Depctr::empty();
        }
        self.search(inst)
    }

    #[inline(never)]
    fn search(&self, inst: &Inst) -> Depctr {
        let is_read = |recent: &Recent| match inst.opcode.info().is_narrow {
            true => inst.src.contains(&recent.register),
            false => inst
                .reads()
                .any(|registers| registers.codes().contains(&recent.register.code().into())),
        };
        match self.recent.iter().any(is_read) {
            true => Depctr::VALU_RESULTS,
            false => Depctr::empty(),
        }
    }

    /// The wait for everything.
    #[inline]
    pub fn drain(&self) -> Depctr {
        match self.recent.is_empty() {
            true => Depctr::empty(),
            false => Depctr::VALU_RESULTS,
        }
    }

    #[inline(always)]
    pub fn after(&mut self, inst: &Inst) {
        let class = inst.opcode.info().class;
        self.has_run_vectors |=
            class.is_valu() | matches!(class, Class::VmemLoad | Class::VmemStore);
        if !self.recent.is_empty() || class == Class::Transcendental {
            self.age(inst, class);
        }
    }

    #[inline(never)]
    fn age(&mut self, inst: &Inst, class: Class) {
        let is_transcendental = class == Class::Transcendental;
        match class {
            _ if self.recent.is_empty() => {}
            Class::Valu | Class::Transcendental => self.recent.retain_mut(|recent| {
                recent.vectors_since += 1;
                recent.transcendentals_since += u8::from(is_transcendental);
                recent.vectors_since <= MAX_VECTOR_DISTANCE
                    && recent.transcendentals_since <= MAX_TRANSCENDENTAL_DISTANCE
            }),
            Class::VmemLoad | Class::VmemStore | Class::VmemAtomic | Class::Lds => {
                self.recent.clear()
            }
            _ if inst.opcode == Opcode::SWaitcntDepctr => self.recent.clear(),
            _ => {}
        }
        if is_transcendental && self.watches_transcendentals {
            self.recent
                .extend((0..inst.destination().count).map(|word| Recent {
                    register: inst.dst.plus(word.into()),
                    vectors_since: 0,
                    transcendentals_since: 0,
                }));
        }
    }

    /// Adds what is recent on another path.
    pub fn merge(&mut self, other: &[Recent]) {
        for recent in other {
            if !self.recent.contains(recent) {
                self.recent.push(*recent);
            }
        }
    }
}
