//! The rules that the assembler enforces and the encoding alone does not.

use std::ops::RangeInclusive;

use super::{Accepts, Class, Format, Inst, Opcode, Operand, OutputScale, Slot, Traits, Type};

/// The rule that an instruction breaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Illegal {
    #[error("{place} cannot be `{operand}`")]
    Operand {
        place: &'static str,
        operand: Operand,
    },
    #[error("a tuple of {dwords} registers cannot start at `{first}`")]
    Tuple { first: Operand, dwords: u8 },
    #[error("it reads more than {0} scalar registers and literals")]
    ConstantBus(usize),
    #[error("the immediate {value} is outside {min}..={max}")]
    Immediate { value: i32, min: i32, max: i32 },
    #[error("the opcode does not take {0}")]
    Modifier(&'static str),
    #[error("the destination and its tied source differ")]
    Tied,
    #[error("these operands and modifiers do not fit the one-word encoding")]
    ShortForm,
    #[error("the instructions cannot issue as a pair: {0}")]
    Pair(&'static str),
}

const SOURCES: [&str; 4] = ["source 0", "source 1", "source 2", "source 3"];

impl Inst {
    /// Checks operand kinds, tuple alignment, the constant bus, modifiers and field ranges.
    pub fn validate(&self) -> Result<(), Illegal> {
        self.validate_operands()?;
        self.validate_modifiers()?;
        let info = self.opcode.info();
        let range = self.opcode.immediate_range();
        if !range.contains(&self.imm) {
            let (value, (min, max)) = (self.imm, range.into_inner());
            return Err(Illegal::Immediate { value, min, max });
        }
        let bus = if info.has(Traits::NARROW_BUS) { 1 } else { 2 };
        if info.class.is_valu() && scalar_values(&self.src) > bus {
            return Err(Illegal::ConstantBus(bus));
        }
        if self.format().is_short_valu() && !self.fits_short_form() {
            return Err(Illegal::ShortForm);
        }
        Ok(())
    }

    fn validate_operands(&self) -> Result<(), Illegal> {
        let info = self.opcode.info();
        let is_atomic = info.class == Class::VmemAtomic;
        if !(is_atomic && self.dst == Operand::NONE) {
            check_slot("the destination", self.dst, info.dst[0])?;
        }
        let reserved = match info.format {
            Format::Vopc if info.has(Traits::SETS_EXEC) => self.dst != Operand::EXEC_LO,
            Format::Smem => matches!(self.dst, Operand::M0 | Operand::EXEC_LO | Operand::EXEC_HI),
            _ => false,
        };
        if reserved {
            let (place, operand) = ("the destination", self.dst);
            return Err(Illegal::Operand { place, operand });
        }
        check_slot("the carry", self.carry, info.dst[1])?;
        for (index, &operand) in self.src.iter().enumerate() {
            let optional = matches!(
                (info.format, index),
                (Format::Mubuf, 0) | (Format::Global, 1) | (Format::Scratch, 0 | 1)
            );
            if self.is_reserved(index) {
                let place = SOURCES[index];
                return Err(Illegal::Operand { place, operand });
            }
            if !(optional && operand == Operand::NONE) {
                let dwords = self.source(index).count;
                check_slot(
                    SOURCES[index],
                    operand,
                    Slot {
                        dwords,
                        ..info.src[index]
                    },
                )?;
            }
            let returns_in_place = is_atomic && info.format == Format::Mubuf && index == 3;
            let tied = info.is_tied(index) || (returns_in_place && self.dst != Operand::NONE);
            if tied && operand != self.dst {
                return Err(Illegal::Tied);
            }
        }
        Ok(())
    }

    /// Whether source `index` is of the right kind, but one that this opcode cannot use.
    fn is_reserved(&self, index: usize) -> bool {
        let (info, operand) = (self.opcode.info(), self.src[index]);
        match (info.format, index) {
            // The code of `null` means that there is no base.
            (Format::Global | Format::Scratch, 1) => {
                matches!(operand, Operand::NULL | Operand::EXEC_LO | Operand::EXEC_HI)
            }
            (Format::Sopk, 0) if info.class == Class::Wait => operand != Operand::NULL,
            _ => {
                operand == Operand::LITERAL
                    && info.src[index].ty == Type::F16
                    && self.literal > 0xffff
            }
        }
    }

    fn validate_modifiers(&self) -> Result<(), Illegal> {
        use Format::*;
        let info = self.opcode.info();
        let sources = |test: fn(Slot) -> bool| {
            (0..3).fold(0, |mask, index| {
                mask | u8::from(test(info.src[index])) << index
            })
        };
        let halves =
            sources(|slot| slot.ty == Type::F16) | u8::from(info.dst[0].ty == Type::F16) << 3;
        let float_result = info.dst[0].is_float();
        let is_vmem =
            matches!(info.format, Mubuf | Global | Scratch) && info.class != Class::Invalidate;
        let refused = [
            (
                "`neg` or `abs` there",
                (self.neg | self.abs) & !sources(Slot::is_float) != 0,
            ),
            ("`op_sel` there", self.op_sel & !halves != 0),
            ("`omod`", self.omod != OutputScale::One && !float_result),
            (
                "`clamp`",
                self.clamp && !float_result && !info.has(Traits::SATURATES),
            ),
            (
                "the VOP3 encoding",
                self.vop3 && (!info.class.is_valu() || info.has(Traits::SHORT_ONLY)),
            ),
            (
                "cache bits",
                (self.glc || self.dlc) && !is_vmem && info.format != Smem,
            ),
            ("`slc`", self.slc && !is_vmem),
            (
                "`glc` without a destination",
                self.glc && info.class == Class::VmemAtomic && self.dst == Operand::NONE,
            ),
        ];
        match refused.iter().find(|(_, refused)| *refused) {
            Some(&(what, _)) => Err(Illegal::Modifier(what)),
            None => Ok(()),
        }
    }
}

impl Opcode {
    /// The values that [`Inst::imm`] may have.
    pub const fn immediate_range(self) -> RangeInclusive<i32> {
        let info = self.info();
        match info.format {
            _ if matches!(self, Self::SBarrier | Self::SCodeEnd) => 0..=0,
            Format::Mubuf if matches!(info.class, Class::Invalidate) => 0..=0,
            Format::Sopk | Format::Sopp if info.has(Traits::SIGNED) => -0x8000..=0x7fff,
            Format::Sopk | Format::Sopp | Format::Ds => 0..=0xffff,
            // Only a load through a plain address may reach backwards.
            Format::Smem if info.src[0].dwords == 2 => -0x10_0000..=0xf_ffff,
            Format::Smem => 0..=0xf_ffff,
            Format::Mubuf => 0..=0xfff,
            Format::Global | Format::Scratch => -0x1000..=0xfff,
            _ => 0..=0,
        }
    }
}

/// How many different values `sources` bring over the constant bus.
pub(super) fn scalar_values(sources: &[Operand]) -> usize {
    let on_bus = |&(index, source): &(usize, &Operand)| {
        (source.is_sgpr() || *source == Operand::LITERAL) && !sources[..index].contains(source)
    };
    sources.iter().enumerate().filter(on_bus).count()
}

fn check_slot(place: &'static str, operand: Operand, slot: Slot) -> Result<(), Illegal> {
    let register = operand.is_sgpr() || (operand == Operand::NULL && slot.dwords <= 2);
    // An inline float is an `f64` in a 64-bit slot, which no opcode here has a use for.
    let inline = operand.inline_integer().is_some() || (operand.is_inline() && slot.dwords == 1);
    let scalar = register || inline || operand == Operand::LITERAL;
    let accepted = match slot.accepts {
        Accepts::Nothing => operand == Operand::NONE,
        Accepts::Sgpr => register,
        Accepts::SgprOrInline => register || inline,
        Accepts::Scalar => scalar,
        Accepts::Vgpr => operand.is_vgpr(),
        Accepts::Literal => operand == Operand::LITERAL,
        Accepts::Any => scalar || operand.is_vgpr(),
    };
    if !accepted {
        return Err(Illegal::Operand { place, operand });
    }
    let (index, dwords) = (operand.index() as u16, u16::from(slot.dwords));
    let fits = match operand {
        _ if dwords <= 1 || !operand.is_register() => true,
        _ if operand.is_vgpr() => index + dwords <= Operand::VGPRS,
        Operand::VCC_LO | Operand::EXEC_LO => dwords == 2,
        _ => index % dwords.min(4) == 0 && index + dwords <= Operand::SGPRS,
    };
    let (first, dwords) = (operand, slot.dwords);
    fits.then_some(()).ok_or(Illegal::Tuple { first, dwords })
}
