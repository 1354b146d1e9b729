//! What all of ptxas's code does, though the encoding would allow otherwise.
//!
//! Nobody outside NVIDIA knows which of these the hardware or the driver relies on, so compiled code
//! keeps to them. Code that probes a GPU need not, which is why [`Sm::validate`] leaves them out.

use super::{Inst, Opcode, Operand, Sm};
use crate::cubin::{LAUNCH_BANK, STACK_POINTER, STACK_POINTER_OFFSET};

impl Opcode {
    /// Whether it reads a texture, and not a surface.
    pub fn is_lookup(self) -> bool {
        use Opcode::{Tex, TexLz, Tld, Tld4, TldLz, Txd};
        matches!(self, Tex | TexLz | Txd | Tld | TldLz | Tld4)
    }
}

impl Sm {
    /// The first instruction of `kernel` that ptxas would not have written so, and why.
    pub fn departure_from_ptxas(&self, kernel: &[Inst]) -> Option<(usize, &'static str)> {
        let top_of_stack = Operand::Constant {
            bank: LAUNCH_BANK,
            offset: STACK_POINTER_OFFSET,
        };
        let first = kernel.first()?;
        if first.dst != Operand::Register(STACK_POINTER) || !first.src.contains(&top_of_stack) {
            return Some((0, "a kernel starts by loading the stack pointer into R1"));
        }
        let departure = |(index, inst)| Some((index, self.departure(inst)?));
        kernel.iter().enumerate().find_map(departure)
    }

    fn departure(&self, inst: &Inst) -> Option<&'static str> {
        let is_in_bank = |source: &Operand| matches!(source, Operand::Constant { .. });
        let may_read_bank =
            self.generation.has_bank_operands || matches!(inst.opcode, Opcode::Ldc | Opcode::Uldc);
        if !may_read_bank && inst.src.iter().any(is_in_bank) {
            Some("only LDC and ULDC read a constant bank")
        } else if self.yields_at_lookups && inst.opcode.is_lookup() && !inst.control.yields {
            Some("a texture lookup yields")
        } else {
            None
        }
    }
}
