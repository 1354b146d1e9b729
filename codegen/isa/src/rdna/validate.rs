//! The rules that the assembler enforces and the encoding alone does not.

use std::ops::RangeInclusive;

use super::layout::{Field, Layout};
use super::{
    Accepts, Addressing, Class, DataFormat, Dpp, Export, Features, Format, Generation,
    ImageControl, Inst, Opcode, Operand, OutputScale, ParameterLoad, Registers, Scope, Sdwa, Slot,
    Traits, Type,
};

/// The rule that an instruction breaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Illegal {
    #[error("{0} lacks the opcode")]
    Opcode(Generation),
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
    pub fn validate(&self, generation: Generation) -> Result<(), Illegal> {
        if !self.opcode.exists_on(generation) {
            return Err(Illegal::Opcode(generation));
        }
        self.validate_operands(generation)?;
        self.validate_modifiers(generation)?;
        self.validate_memory_modifiers(generation)?;
        let info = self.opcode.info();
        self.validate_immediate(generation)?;
        let bus = if info.has(Traits::NARROW_BUS) { 1 } else { 2 };
        let mut sources = self.src;
        if info.has(Traits::READS_VCC) {
            sources[3] = Operand::VCC_LO;
        }
        if info.class.is_valu() && scalar_values(&sources) > bus {
            return Err(Illegal::ConstantBus(bus));
        }
        let fits = || {
            info.has_short_form(generation) && (self.has_sdwa() || self.fits_short_form(generation))
        };
        if self.format().is_short_valu() && !fits() {
            return Err(Illegal::ShortForm);
        }
        Ok(())
    }

    fn validate_immediate(&self, generation: Generation) -> Result<(), Illegal> {
        let range = self.opcode.immediate_range(generation);
        let is_valid = match self.opcode.info().format {
            _ if self.has_dpp() => Dpp::unpack(self.imm).is_some(),
            _ if self.has_sdwa() => {
                Sdwa::unpack(self.imm).is_some_and(|sdwa| sdwa.suits(self.opcode.info()))
            }
            _ if !range.contains(&self.imm) => {
                let (value, (min, max)) = (self.imm, range.into_inner());
                return Err(Illegal::Immediate { value, min, max });
            }
            Format::Mimg => {
                let control = ImageControl::unpack(self.imm);
                control.pack() == self.imm && control.suits(generation, self.opcode)
            }
            Format::Exp => Export::unpack(self.imm).is_some_and(|export| {
                let has_room = !export.is_compressed || self.src[2..] == [Operand::NONE; 2];
                has_room && export.suits(generation)
            }),
            Format::Ldsdir | Format::Vintrp => ParameterLoad::unpack(self.imm).attribute < 32,
            _ => true,
        };
        is_valid.then_some(()).ok_or(Illegal::Field(self.imm))
    }

    /// Whether it may have the scattered addresses that it has: unused numbers must be zero.
    fn can_scatter(&self, generation: Generation, numbers: [u8; 4]) -> bool {
        let fits = |range: Registers| {
            range.first.index() + usize::from(range.count) <= Operand::VGPRS.into()
        };
        let named = self.addresses().count();
        let free = Opcode::free_addresses(generation, self.address_words().into());
        let all = self.addresses().map(|range| range.first.index());
        let mut rest = all
            .skip(free.max(1) - 1)
            .enumerate()
            .map(|(place, at)| at.wrapping_sub(place));
        let start = rest.next();
        self.format() == Format::Mimg
            && free > 1
            && rest.all(|other| Some(other) == start)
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

    /// Whether the opcode has an SDWA form that can hold these operands.
    fn can_have_sdwa(&self, generation: Generation) -> bool {
        let info = self.opcode.info();
        let is_vcc = |mask| mask == Operand::VCC_LO || mask == Operand::NONE;
        generation.has(Features::SDWA)
            && !info.traits.intersects(Traits::SHORT_ONLY | Traits::TIED)
            && info.src[0].dwords == 1
            && info.dst[0].dwords == 1
            && !self.has_literal()
            && self.opcode != Opcode::VCvtPkRtzF16F32
            && is_vcc(self.carry)
            && is_vcc(self.src[2])
            && self.op_sel == 0
            && !(info.format == Format::Vopc && self.clamp)
    }

    fn validate_operands(&self, generation: Generation) -> Result<(), Illegal> {
        let info = self.opcode.info();
        let is_atomic = info.class == Class::VmemAtomic;
        if !(is_atomic && self.dst == Operand::NONE) {
            check_slot("the destination", self.destination(), info.dst[0])?;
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
        let (first, count) = (self.carry, info.dst[1].dwords);
        check_slot("the carry", Registers { first, count }, info.dst[1])?;
        for (index, &operand) in self.src.iter().enumerate() {
            let optional = matches!(
                (info.format, index),
                (Format::Mubuf | Format::Mtbuf, 0)
                    | (Format::Global, 1)
                    | (Format::Scratch, 0 | 1)
                    | (Format::Exp, _)
            ) && (index != 0 || self.addressing == Addressing::Offset);
            if self.is_reserved(generation, index) {
                let place = SOURCES[index];
                return Err(Illegal::Operand { place, operand });
            }
            if !(optional && operand == Operand::NONE) {
                check_slot(SOURCES[index], self.source(index), info.src[index])?;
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
    fn is_reserved(&self, generation: Generation, index: usize) -> bool {
        let (info, operand) = (self.opcode.info(), self.src[index]);
        match (info.format, index) {
            // The code of `null` means that there is no base.
            (Format::Global | Format::Scratch, 1) => {
                let has_both =
                    info.format == Format::Scratch && !self.src[..2].contains(&Operand::NONE);
                matches!(operand, Operand::NULL | Operand::EXEC_LO | Operand::EXEC_HI)
                    || (has_both && !generation.has(Features::READY_SCRATCH))
            }
            (Format::Mubuf | Format::Mtbuf, 2) => {
                operand.is_inline() && !generation.has(Features::CONSTANT_BUFFER_OFFSETS)
            }
            (Format::Vintrp, 0) if self.opcode == Opcode::VInterpAttrMovF32 => {
                !matches!(operand.inline_integer(), Some(0..=2))
            }
            (Format::Sop1, 0) if self.opcode == Opcode::SBarrierSignal => {
                operand.inline_integer().is_none()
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

    fn validate_modifiers(&self, generation: Generation) -> Result<(), Illegal> {
        use Format::*;
        let info = self.opcode.info();
        let sources = |test: fn(Slot) -> bool| {
            (0..3).fold(0, |mask, index| {
                mask | u8::from(info.class.is_valu() && test(info.src[index])) << index
            })
        };
        let packed = sources(|slot| slot.dwords != 0) * u8::from(info.format == Vop3p);
        let selectable = match info.halves {
            _ if info.has(Traits::PERMUTES) => 3,
            _ if info.has(Traits::SCALAR_FLOAT) => 0,
            _ if !generation.has(Features::HALF_REGISTERS) && !self.selects_halves_anywhere() => {
                packed
            }
            halves if info.is_tied(2) => halves & !4,
            halves => halves | packed,
        };
        let float_result = info.dst[0].is_float();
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
                "SDWA with these operands",
                self.has_sdwa() && !self.can_have_sdwa(generation),
            ),
            (
                "`clamp`",
                self.clamp && !float_result && !info.has(Traits::SATURATES),
            ),
            ("the VOP3 encoding", self.vop3 && !info.has_vop3_form()),
        ];
        refuse_first(&refused)
    }

    /// Whether the opcode has `op_sel` even without [`Features::HALF_REGISTERS`].
    fn selects_halves_anywhere(&self) -> bool {
        use Opcode::*;
        #[rustfmt::skip]
        let lacks_it = matches!(
            self.opcode,
            VCndmaskB16 | VAndB16 | VOrB16 | VXorB16 | VLshlrevB16 | VLshrrevB16 | VAshrrevI16
                | VMulLoU16 | VMinU16 | VMaxU16 | VMinI16 | VMaxI16
        );
        self.opcode.info().format == Format::Vop3 && !lacks_it
    }

    fn validate_memory_modifiers(&self, generation: Generation) -> Result<(), Illegal> {
        let info = self.opcode.info();
        let layout = Layout::of(generation, info);
        let has = |field| layout.is_some_and(|layout| layout.bits(field) != 0);
        let is_access = layout.is_some() && info.class != Class::Invalidate;
        let has_format = match info.format {
            Format::Mtbuf => self.data_format.is_for_buffers(generation),
            _ => self.data_format == DataFormat(0),
        };
        let can_scatter = |numbers| self.can_scatter(generation, numbers);
        refuse_first(&[
            (
                "an index",
                self.addressing != Addressing::Offset && !(is_access && info.format.is_buffer()),
            ),
            ("this format", !has_format),
            ("these addresses", !self.scattered.is_none_or(can_scatter)),
            (
                "cache bits",
                (self.glc || self.dlc) && !(is_access && has(Field::Glc)),
            ),
            (
                "a scope",
                self.scope != Scope::ComputeUnit && !has(Field::Scope),
            ),
            (
                "`slc`",
                self.slc && !(is_access && info.format != Format::Smem),
            ),
            (
                "`dlc`",
                self.dlc
                    && generation.has(Features::DLC_MISSES_L1)
                    && (info.format, info.class) == (Format::Mubuf, Class::VmemAtomic),
            ),
            (
                "`slc` with this scope",
                self.slc && self.returns() && self.scope == Scope::System,
            ),
            (
                "`glc` without a destination",
                self.glc && info.class == Class::VmemAtomic && self.dst == Operand::NONE,
            ),
        ])
    }
}

fn refuse_first(rules: &[(&'static str, bool)]) -> Result<(), Illegal> {
    let broken = rules.iter().find(|(_, is_broken)| *is_broken);
    broken.map_or(Ok(()), |&(what, _)| Err(Illegal::Modifier(what)))
}

impl Opcode {
    /// The values that [`Inst::imm`] may have, a [`Dpp`] or an [`Sdwa`] aside.
    #[inline(always)]
    pub const fn immediate_range(self, generation: Generation) -> RangeInclusive<i32> {
        let info = self.info();
        let (is_signed, bits) = match info.format {
            _ if matches!(self, Self::SBarrier | Self::SCodeEnd) => (false, 0),
            _ if matches!(info.class, Class::Invalidate) => (false, 0),
            Format::Sopk | Format::Sopp if info.has(Traits::SIGNED) => (true, 15),
            Format::Sopk | Format::Sopp | Format::Ds => (false, 16),
            // Only a load through a plain address may reach backwards.
            Format::Smem => (info.src[0].dwords == 2, generation.pick([20, 20, 23])),
            Format::Mubuf | Format::Mtbuf => (false, generation.pick([12, 12, 23])),
            Format::Global | Format::Scratch => (true, generation.pick([11, 12, 23])),
            Format::Mimg => (false, 12),
            Format::Ldsdir => (false, generation.pick([0, 12, 13])),
            Format::Exp => (false, 9),
            Format::Vintrp => (false, 8),
            Format::Vinterp => (false, 3),
            _ => (false, 0),
        };
        (if is_signed { -1 << bits } else { 0 })..=(1 << bits) - 1
    }
}

/// How many different values `sources` bring over the constant bus.
pub(super) fn scalar_values(sources: &[Operand]) -> usize {
    let on_bus = |&(index, source): &(usize, &Operand)| {
        (source.is_sgpr() || matches!(*source, Operand::LITERAL | Operand::SCC))
            && !sources[..index].contains(source)
    };
    sources.iter().enumerate().filter(on_bus).count()
}

/// `given` says how wide the operand is, since that may depend on more than the opcode.
fn check_slot(place: &'static str, given: Registers, mut slot: Slot) -> Result<(), Illegal> {
    let operand = given.first;
    slot.dwords = given.count;
    let register = operand.is_sgpr() || (operand == Operand::NULL && slot.dwords <= 2);
    // An inline float is an `f64` in a 64-bit slot, so an integer opcode has no use for it.
    let takes_floats = slot.ty == Type::F64 || (slot.dwords == 1 && slot.ty != Type::Bits16);
    let inline = operand.inline_integer().is_some() || (operand.is_inline() && takes_floats);
    let is_flag = operand == Operand::SCC && slot.dwords == 1;
    let scalar = register || inline || is_flag || operand == Operand::LITERAL;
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
        _ => index % dwords.next_power_of_two().min(4) == 0 && index + dwords <= Operand::SGPRS,
    };
    let (first, dwords) = (operand, slot.dwords);
    fits.then_some(()).ok_or(Illegal::Tuple { first, dwords })
}
