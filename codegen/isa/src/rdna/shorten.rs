//! Picks the shortest encoding of a vector instruction.

use super::{Format, Inst, Opcode, Operand, OutputScale, Traits, Type};

/// A short encoding spends the top bit of a 16-bit operand's register number on the half.
const SHORT_HALF_REGISTERS: usize = 128;

impl Inst {
    /// Moves a legal VOP3 instruction to a one-word encoding with the same effect, if there is one.
    /// It may swap sources, and turn `v_fma_f32` into `v_fmac`, `v_fmaak` or `v_fmamk`.
    #[inline]
    pub fn shorten(&mut self) {
        if !self.vop3 || self.has_modifiers() {
            return;
        }
        if self.opcode == Opcode::VFmaF32 {
            return self.shorten_fma();
        }
        let info = self.opcode.info();
        if !info.format.is_short_valu() {
            return;
        }
        let mut short = Self {
            vop3: false,
            ..*self
        };
        if !short.src[1].is_vgpr()
            && let Some(swapped) = info.swapped
        {
            short.opcode = swapped;
            short.src.swap(0, 1);
        }
        if short.fits_short_form() {
            *self = short;
        }
    }

    fn shorten_fma(&mut self) {
        let [a, b, c, _] = self.src;
        let (any, vector) = if b.is_vgpr() { (a, b) } else { (b, a) };
        let (opcode, [a, b, c]) = if vector.is_vgpr() && c == self.dst {
            (Opcode::VFmacF32, [any, vector, c])
        } else if vector.is_vgpr() && c == Operand::LITERAL {
            (Opcode::VFmaakF32, [any, vector, c])
        } else if c.is_vgpr() && b == Operand::LITERAL {
            (Opcode::VFmamkF32, [a, b, c])
        } else if c.is_vgpr() && a == Operand::LITERAL {
            (Opcode::VFmamkF32, [b, a, c])
        } else {
            return;
        };
        self.opcode = opcode;
        self.src = [a, b, c, Operand::NONE];
        self.vop3 = false;
    }

    #[inline]
    fn has_modifiers(&self) -> bool {
        self.neg | self.abs != 0 || self.clamp || self.omod != OutputScale::One
    }

    /// The source that a short encoding can only take from a vector register.
    #[inline]
    pub(super) fn short_vector_source(&self) -> usize {
        1 + usize::from(self.opcode == Opcode::VFmamkF32)
    }

    /// Whether the opcode's VOP1, VOP2 or VOPC encoding can hold these operands.
    #[inline]
    pub(super) fn fits_short_form(&self) -> bool {
        let info = self.opcode.info();
        let operands_fit = match info.format {
            Format::Vop1 => {
                let fits = |ty, operand: Operand, half: u8| match ty {
                    Type::F16 if operand.is_vgpr() => operand.index() < SHORT_HALF_REGISTERS,
                    _ => self.op_sel & half == 0,
                };
                fits(info.dst[0].ty, self.dst, 8) && fits(info.src[0].ty, self.src[0], 1)
            }
            Format::Vop2 => {
                let is_vcc = |mask| mask == Operand::VCC_LO || mask == Operand::NONE;
                let has_mask = info.src[2].accepts == super::Accepts::Sgpr;
                self.src[self.short_vector_source()].is_vgpr()
                    && is_vcc(self.carry)
                    && (!has_mask || is_vcc(self.src[2]))
            }
            Format::Vopc => {
                self.src[1].is_vgpr()
                    && (self.dst == Operand::VCC_LO || info.has(Traits::SETS_EXEC))
            }
            _ => false,
        };
        operands_fit && !self.has_modifiers()
    }
}
