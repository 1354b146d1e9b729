//! The rules that the assembler enforces and the encoding alone does not.

use std::ops::RangeInclusive;

use super::{
    Accepts, Addressing, Class, DataFormat, Dpp, Export, Format, ImageControl, Inst, Opcode,
    Operand, OutputScale, ParameterLoad, Slot, Traits, Type,
};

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
    #[error("the immediate {0:#x} has a field that the opcode cannot have")]
    Field(i32),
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
        self.validate_immediate()?;
        let bus = if info.has(Traits::NARROW_BUS) { 1 } else { 2 };
        let mut sources = self.src;
        if info.has(Traits::READS_VCC) {
            sources[3] = Operand::VCC_LO;
        }
        if info.class.is_valu() && scalar_values(&sources) > bus {
            return Err(Illegal::ConstantBus(bus));
        }
        if self.format().is_short_valu() && !self.fits_short_form() {
            return Err(Illegal::ShortForm);
        }
        Ok(())
    }

    fn validate_immediate(&self) -> Result<(), Illegal> {
        let range = self.opcode.immediate_range();
        let is_valid = match self.opcode.info().format {
            _ if self.has_dpp() => Dpp::unpack(self.imm).is_some(),
            _ if !range.contains(&self.imm) => {
                let (value, (min, max)) = (self.imm, range.into_inner());
                return Err(Illegal::Immediate { value, min, max });
            }
            Format::Mimg => {
                let control = ImageControl::unpack(self.imm);
                control.pack() == self.imm && control.suits(self.opcode)
            }
            Format::Exp => Export::unpack(self.imm).is_some(),
            Format::Ldsdir => ParameterLoad::unpack(self.imm).attribute < 32,
            _ => true,
        };
        is_valid.then_some(()).ok_or(Illegal::Field(self.imm))
    }

    /// Whether it may have the scattered addresses that it has: unused numbers must be zero.
    fn can_scatter(&self, numbers: [u8; 4]) -> bool {
        let fits = |range: super::Registers| {
            range.first.index() + usize::from(range.count) <= Operand::VGPRS.into()
        };
        let named = self.addresses().count();
        self.format() == Format::Mimg
            && named > 1
            && self.addresses().all(fits)
            && numbers[named - 1..].iter().all(|&number| number == 0)
    }

    /// Whether the opcode has a DPP form, which reads only single vector registers.
    fn can_have_dpp(&self) -> bool {
        let info = self.opcode.info();
        matches!(self.format(), Format::Vop1 | Format::Vop2)
            && !info.has(Traits::SHORT_ONLY)
            && self.src[0].is_vgpr()
            && info.src[0].dwords == 1
            && info.dst[0].dwords == 1
    }

    fn validate_operands(&self) -> Result<(), Illegal> {
        let info = self.opcode.info();
        let is_atomic = info.class == Class::VmemAtomic;
        if !(is_atomic && self.dst == Operand::NONE) {
            let dwords = self.destination().count;
            check_slot(
                "the destination",
                self.dst,
                Slot {
                    dwords,
                    ..info.dst[0]
                },
            )?;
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
                (Format::Mubuf | Format::Mtbuf, 0)
                    | (Format::Global, 1)
                    | (Format::Scratch, 0 | 1)
                    | (Format::Exp, _)
            ) && (index != 0 || self.addressing == Addressing::Offset);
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
            let returns_in_place = is_atomic && info.format != Format::Global && index == 3;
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
            // The assembler has no way to write the rest.
            _ if self.opcode == Opcode::VCndmaskB16 && self.op_sel >> index & 1 != 0 => {
                index < 2 && !operand.is_vgpr()
            }
            _ if operand != Operand::LITERAL => false,
            _ => match info.src[index].ty {
                Type::F16 | Type::Bits16 | Type::Mixed => {
                    self.literal > 0xffff || self.abs >> index & 1 != 0
                }
                Type::F64 => (self.neg | self.abs) >> index & 1 != 0,
                _ => false,
            },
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
        let packed = sources(|slot| slot.dwords != 0) * u8::from(info.format == Vop3p);
        let selectable = match info.halves {
            _ if info.has(Traits::PERMUTES) => 3,
            halves if info.is_tied(2) => halves & !4,
            halves => halves | packed,
        };
        let float_result = info.dst[0].is_float();
        let is_typed = self.data_format.0 < 64 && self.data_format.channels().is_some();
        let is_vmem = matches!(info.format, Mubuf | Mtbuf | Mimg | Global | Scratch)
            && info.class != Class::Invalidate;
        let refused = [
            (
                "`neg` or `abs` there",
                (self.neg | self.abs) & !sources(Slot::is_float) != 0,
            ),
            (
                "`abs`",
                self.abs != 0 && (info.format == Vinterp || info.dst[1].dwords != 0),
            ),
            (
                "`op_sel` there",
                self.op_sel & !selectable | self.op_sel_hi & !packed != 0,
            ),
            (
                "`omod`",
                self.omod != OutputScale::One
                    && (!float_result || matches!(info.format, Vop3p | Vinterp)),
            ),
            (
                "DPP with these operands",
                self.has_dpp() && !self.can_have_dpp(),
            ),
            (
                "an index",
                self.addressing != Addressing::Offset && !(is_vmem && info.format.is_buffer()),
            ),
            (
                "this format",
                if info.format == Mtbuf {
                    !is_typed
                } else {
                    self.data_format != DataFormat(0)
                },
            ),
            (
                "these addresses",
                self.scattered
                    .is_some_and(|numbers| !self.can_scatter(numbers)),
            ),
            (
                "`clamp`",
                self.clamp && !float_result && !info.has(Traits::SATURATES),
            ),
            (
                "the VOP3 encoding",
                self.vop3 && info.vop3_number(super::encode::GENERATION).is_none(),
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
    /// The values that [`Inst::imm`] may have, a [`Dpp`] aside.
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
            Format::Mubuf | Format::Mtbuf | Format::Mimg | Format::Ldsdir => 0..=0xfff,
            Format::Exp => 0..=0xff,
            Format::Vinterp => 0..=7,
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
    // An inline float is an `f64` in a 64-bit slot, so an integer opcode has no use for it.
    let takes_floats = slot.ty == Type::F64 || (slot.dwords == 1 && slot.ty != Type::Bits16);
    let inline = operand.inline_integer().is_some() || (operand.is_inline() && takes_floats);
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
