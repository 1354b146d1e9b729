//! The rules that the encoding alone does not enforce. `nvdisasm` lets several of them pass.

use super::decode::Decoder;
use super::field::{Field, Info, OFFSET_BITS, Size};
use super::{
    Accepts, Atomic, Control, File, INSTRUCTION_BYTES, Inst, Opcode, Operand, Shape, Sm, Swizzle,
    Unit, Width,
};

/// The rule that an instruction breaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Illegal {
    #[error("the chip lacks that opcode")]
    Opcode,
    #[error("{place} cannot be `{operand}`")]
    Operand {
        place: &'static str,
        operand: Operand,
    },
    #[error("{count} registers cannot start at number {first}")]
    Tuple { first: u8, count: u8 },
    #[error("only one source can be an immediate, a constant or a uniform register")]
    TwoWideSources,
    #[error("the opcode does not take {0}")]
    Modifier(&'static str),
    #[error("the offset {0} is out of range or misaligned")]
    Offset(i32),
    #[error("a global access needs the uniform registers that hold the global descriptor")]
    NoDescriptor,
    #[error("the control bits are wrong: {0}")]
    Control(&'static str),
}

const SOURCES: [&str; 3] = ["source 0", "source 1", "source 2"];
const CONSTANT_BANKS: u8 = 18;

impl Sm {
    /// Checks the opcode, operand kinds, tuple alignment, modifiers, field ranges and the control bits.
    pub fn validate(&self, inst: &Inst) -> Result<(), Illegal> {
        if !self.has(inst.opcode) {
            return Err(Illegal::Opcode);
        }
        inst.validate(self.row(inst.opcode))?;
        inst.validate_nothing_is_lost(self)
    }
}

impl Inst {
    fn validate(&self, info: &Info) -> Result<(), Illegal> {
        self.validate_control(info).map_err(Illegal::Control)?;
        for &field in info.fields {
            self.validate_field(field)?;
        }
        let is_wide = |&&src: &&Operand| src != Operand::None && !info.is_own_register(src);
        let shares_a_slot = info.fields.iter().any(|field| matches!(field, Field::C(_)));
        if shares_a_slot && self.src.iter().filter(is_wide).count() > 1 {
            return Err(Illegal::TwoWideSources);
        }
        for access in self.reads().into_iter().chain(self.writes()) {
            let (first, count) = (access.first, access.count);
            let end = if access.file == File::Uniform {
                63
            } else {
                255
            };
            if first % count.next_power_of_two() != 0 || u16::from(first) + u16::from(count) > end {
                return Err(Illegal::Tuple { first, count });
            }
        }
        self.validate_atomic()?;
        // Those two bits together mean something else.
        let is_sum = matches!(
            self.opcode,
            Opcode::Iadd3 | Opcode::Iadd3X | Opcode::Uiadd3 | Opcode::Uiadd3X | Opcode::Lea
        );
        if is_sum && self.neg & 3 == 3 {
            return Err(Illegal::Modifier(
                "a negation of both source 0 and source 1",
            ));
        }
        Ok(())
    }

    fn validate_atomic(&self) -> Result<(), Illegal> {
        use Opcode::*;
        let is_ordered = matches!(self.atomic, Atomic::Min | Atomic::Max);
        let is_wide = self.width == Width::B64;
        match (self.opcode, self.src) {
            (Atomg | Atoms | Redg | Sured, _)
                if self.signed && !is_ordered && (is_wide || self.atomic != Atomic::Add) =>
            {
                Err(Illegal::Modifier("a sign with this operation"))
            }
            // ptxas makes a loop of every other.
            (Atoms, _) if is_wide && self.atomic != Atomic::Exchange => {
                Err(Illegal::Modifier("64 bits with this operation"))
            }
            // ptxas never parts the two values of a compare-and-swap.
            (AtomgCas | AtomsCas, [_, Operand::Register(first), new]) => {
                let count = 2 * self.width.registers();
                let is_whole = first % count == 0 && new == Operand::Register(first + count / 2);
                is_whole
                    .then_some(())
                    .ok_or(Illegal::Tuple { first, count })
            }
            _ => Ok(()),
        }
    }

    /// In a texture instruction, `RZ` does not read as zero but says that there is no such source.
    fn validate_run(&self, index: usize, size: Size) -> Result<(), Illegal> {
        let (place, operand) = (SOURCES[index], self.src[index]);
        let is_legal = (size.registers(self) == 0) == (operand == Operand::RZ);
        is_legal
            .then_some(())
            .ok_or(Illegal::Operand { place, operand })
    }

    fn has_four_words(&self) -> bool {
        let plain = Self {
            is_paired: false,
            ..*self
        };
        Size::Point.registers(&plain) + Size::Parameters.registers(&plain) == 4
    }

    fn validate_shape(&self) -> Result<(), Illegal> {
        let is_cube = matches!(self.shape, Shape::Cube | Shape::CubeArray);
        let is_legal = match self.opcode {
            Opcode::Txd => self.shape.coordinates() < 3,
            Opcode::Tld4 => is_cube || self.shape.coordinates() == 2,
            Opcode::Tld | Opcode::TldLz => !is_cube,
            _ => true,
        };
        match is_legal && !(is_cube && self.has_offsets) {
            true => Ok(()),
            false => Err(Illegal::Modifier("that shape")),
        }
    }

    fn validate_control(&self, info: &Info) -> Result<(), &'static str> {
        let control = self.control;
        let mut scoreboards = [control.write_scoreboard, control.read_scoreboard]
            .into_iter()
            .flatten();
        if control.stall > Control::MAX_STALL {
            Err("a stall is at most 15")
        } else if Control::must_yield(control.stall) && !control.yields {
            Err("a stall outside 1 to 11 must yield")
        } else if self.opcode == Opcode::Errbar && control.stall != 0 {
            Err("`ERRBAR` drains the pipelines, with a stall of zero")
        } else if control.wait >> Control::SCOREBOARDS != 0
            || scoreboards
                .clone()
                .any(|index| index >= Control::SCOREBOARDS)
        {
            Err("there are six scoreboards")
        } else if scoreboards.next().is_some() && !info.is_late {
            Err("an instruction of fixed latency sets no scoreboard")
        } else if control.write_scoreboard.is_some() && !self.can_set_write_scoreboard() {
            Err("an instruction without a result sets no write scoreboard")
        } else {
            Ok(())
        }
    }

    fn can_set_write_scoreboard(&self) -> bool {
        matches!(self.dst, Operand::Register(_) | Operand::Uniform(_))
            || self.opcode == Opcode::Dsetp
            || self.opcode.unit() == Unit::Fence && self.opcode != Opcode::Bar
    }

    fn validate_field(&self, field: Field) -> Result<(), Illegal> {
        if let Some((index, accepts)) = field.source() {
            self.validate_source(index, accepts)?;
        }
        let offset_fits = |bits: u32| (-1 << (bits - 1)..1 << (bits - 1)).contains(&self.offset);
        match field {
            Field::GlobalAddress(_) if self.uniform.is_none() => Err(Illegal::NoDescriptor),
            Field::GlobalAddress(_) | Field::WindowAddress(_) | Field::PlainAddress(_)
                if !offset_fits(OFFSET_BITS) =>
            {
                Err(Illegal::Offset(self.offset))
            }
            Field::BranchTarget | Field::WholeTarget | Field::ReturnAddress | Field::JoinTarget
                if self.offset % INSTRUCTION_BYTES.cast_signed() != 0 =>
            {
                Err(Illegal::Offset(self.offset))
            }
            Field::Shape if self.is_paired && !self.has_four_words() => {
                Err(Illegal::Modifier("two pairs for another number of words"))
            }
            Field::Shape => self.validate_shape(),
            Field::Handle(_) if self.uniform.is_none() => Err(Illegal::Operand {
                place: "the handle",
                operand: Operand::None,
            }),
            Field::Channels if self.channels == 0 => {
                Err(Illegal::Modifier("an empty set of channels"))
            }
            Field::Register(index, _, size @ (Size::Point | Size::Parameters)) => {
                self.validate_run(index, size)
            }
            Field::SurfacePoint => self.validate_run(0, Size::Point),
            Field::SecondDst
                if Size::LastChannels.registers(self) == 0 && self.second_dst != Operand::RZ =>
            {
                Err(Illegal::Operand {
                    place: "the second destination",
                    operand: self.second_dst,
                })
            }
            Field::IndexedConstant => self.validate_source(0, Accepts::CONSTANT),
            _ => Ok(()),
        }
    }

    fn validate_source(&self, index: usize, accepts: Accepts) -> Result<(), Illegal> {
        let operand = self.src[index];
        let is_legal = match operand {
            Operand::Register(_) => accepts.contains(Accepts::REGISTER),
            Operand::Uniform(number) => accepts.contains(Accepts::UNIFORM) && number < 64,
            Operand::Immediate(_) => accepts.contains(Accepts::IMMEDIATE),
            Operand::Constant { bank, offset } => {
                let is_load = matches!(self.opcode, Opcode::Ldc | Opcode::Uldc);
                let is_pair =
                    accepts.contains(Accepts::PAIR) || is_load && self.width == Width::B64;
                let alignment: u16 = if is_pair { 8 } else { 4 };
                accepts.contains(Accepts::CONSTANT)
                    && bank < CONSTANT_BANKS
                    && offset % alignment == 0
            }
            _ => false,
        };
        if !is_legal {
            return Err(Illegal::Operand {
                place: SOURCES[index],
                operand,
            });
        }
        let has = |bits: u8| bits >> index & 1 != 0;
        let takes =
            |modifier| accepts.intersects(modifier) && !matches!(operand, Operand::Immediate(_));
        if has(self.neg) && !takes(Accepts::NEG | Accepts::NOT) {
            return Err(Illegal::Modifier("a negation of that source"));
        }
        if self.swizzle[index] != Swizzle::Both && !takes(Accepts::SWIZZLE) {
            return Err(Illegal::Modifier("a swizzle of that source"));
        }
        if has(self.abs) && !takes(Accepts::ABS) {
            return Err(Illegal::Modifier("an absolute value of that source"));
        }
        Ok(())
    }

    /// Whatever the opcode has no bits for does not survive encoding.
    fn validate_nothing_is_lost(&self, sm: &Sm) -> Result<(), Illegal> {
        let modifiers = sm.row(self.opcode).modifiers;
        let has_names = modifiers
            .iter()
            .all(|modifier| modifier.name(self).is_some());
        let decoded = Decoder::new(sm, sm.encode(self), self.opcode)
            .finish()
            .filter(|_| has_names);
        let Some(kept) = decoded else {
            return Err(Illegal::Modifier(
                "that value of a modifier or special register",
            ));
        };
        let sources = (0..3).map(|index| (SOURCES[index], self.src[index], kept.src[index]));
        let mut operands = sources.chain([("the destination", self.dst, kept.dst)]);
        if let Some((place, operand, _)) = operands.find(|(_, given, kept)| given != kept) {
            return Err(Illegal::Operand { place, operand });
        }
        let predicates = |inst: &Self| (inst.guard, inst.predicate_dst, inst.predicate_src);
        if predicates(&kept) != predicates(self) {
            Err(Illegal::Modifier("these predicates"))
        } else if kept != *self {
            Err(Illegal::Modifier("one of these modifiers"))
        } else {
            Ok(())
        }
    }
}
