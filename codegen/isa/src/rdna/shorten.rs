//! Picks the shortest encoding of a vector instruction.

use super::{Features, Format, Generation, Inst, Opcode, Operand, OutputScale, Traits};

/// Without SDWA, a short encoding spends the top bit of a 16-bit operand's register number on the half.
const SHORT_HALF_REGISTERS: usize = 128;

impl Inst {
    /// Moves a legal VOP3 instruction to a one-word encoding with the same effect, if there is one.
    /// It may swap sources, and turn `v_fma` into `v_fmac`, `v_fmaak` or `v_fmamk`.
    #[inline(always)]
    pub fn shorten(&mut self, generation: Generation) {
        if !self.vop3 || self.has_modifiers() {
            return;
        }
        if matches!(self.opcode, Opcode::VFmaF32 | Opcode::VFmaF16) {
            return self.shorten_fma(generation);
        }
        let info = self.opcode.info();
        if !info.has_short_form(generation) {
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
            (short.src[0], short.src[1]) = (self.src[1], self.src[0]);
            short.op_sel = self.op_sel & !3 | (self.op_sel & 1) << 1 | self.op_sel >> 1 & 1;
        }
        if short.fits_short_form(generation) {
            *self = short;
        }
    }

    #[inline(always)]
    fn shorten_fma(&mut self, generation: Generation) {
        use Opcode::*;
        let [fmac, fmaak, fmamk] = match self.opcode {
            VFmaF32 => [VFmacF32, VFmaakF32, VFmamkF32],
            _ if self.op_sel == 0 && self.halves_fit_short_form(generation) => {
                [VFmacF16, VFmaakF16, VFmamkF16]
            }
            _ => return,
        };
        let [a, b, c, _] = self.src;
        let (any, vector) = if b.is_vgpr() { (a, b) } else { (b, a) };
        let (opcode, [a, b, c]) = if vector.is_vgpr() && c == self.dst {
            (fmac, [any, vector, c])
        } else if vector.is_vgpr() && c == Operand::LITERAL {
            (fmaak, [any, vector, c])
        } else if c.is_vgpr() && b == Operand::LITERAL {
            (fmamk, [a, b, c])
        } else if c.is_vgpr() && a == Operand::LITERAL {
            (fmamk, [b, a, c])
        } else {
            return;
        };
        self.opcode = opcode;
        self.src = [a, b, c, Operand::NONE];
        self.vop3 = false;
    }

    #[inline]
    fn has_modifiers(&self) -> bool {
        // A DPP word has room for `neg` and `abs`.
        let negatable = if self.imm == 0 { 0 } else { 3 };
        (self.neg | self.abs) & !negatable != 0 || self.clamp || self.omod != OutputScale::One
    }

    /// Whether the opcode's VOP1, VOP2 or VOPC encoding can hold these operands.
    #[inline(always)]
    pub(super) fn fits_short_form(&self, generation: Generation) -> bool {
        let info = self.opcode.info();
        let operands_fit = match info.format {
            Format::Vop1 => true,
            Format::Vop2 => {
                let is_vcc = |mask| mask == Operand::VCC_LO || mask == Operand::NONE;
                let has_mask = info.src[2].accepts == super::Accepts::Sgpr;
                self.second().is_vgpr() && is_vcc(self.carry) && (!has_mask || is_vcc(self.src[2]))
            }
            Format::Vopc => {
                self.src[1].is_vgpr()
                    && (self.dst == Operand::VCC_LO || info.has(Traits::SETS_EXEC))
            }
            _ => false,
        };
        operands_fit
            && !self.has_modifiers()
            && (info.halves == 0 || self.halves_fit_short_form(generation))
    }

    #[inline(always)]
    fn halves_fit_short_form(&self, generation: Generation) -> bool {
        let operands = [self.src[0], self.src[1], self.src[2], self.dst];
        halves_fit(generation, operands, self.opcode.info().halves, self.op_sel)
    }
}

#[cold]
fn halves_fit(generation: Generation, operands: [Operand; 4], halves: u8, op_sel: u8) -> bool {
    if generation.has(Features::SDWA) {
        return op_sel == 0;
    }
    let mut halves = (0..4).filter(|bit| halves >> bit & 1 != 0);
    halves.all(|bit| match operands[bit] {
        operand if operand.is_vgpr() => operand.index() < SHORT_HALF_REGISTERS,
        _ => op_sel >> bit & 1 == 0,
    })
}
