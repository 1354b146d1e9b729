//! Bits to instructions.

use super::field::{
    B_FORMS, C_FORMS, CHANNELS_BIT, DST_BIT, FIRST, FORM_BIT, Field, GUARD_BIT, HANDLE_BIT, Info,
    NARROW, OFFSET_BIT, OFFSET_BITS, PREDICATE_DST_BITS, SHAPE_BIT, SHUFFLE_FORMS, Slot,
    UNIFORM_BIT, WIDE,
};
use super::{
    Accepts, Control, Inst, Opcode, Operand, Predicate, Shape, Sm, SpecialRegister, Swizzle,
};

/// The bits that all forms of an opcode share.
const NUMBER_MASK: u128 = (1 << FORM_BIT) - 1;

/// Bits that are no instruction of the table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:#034x} is not an instruction that Hotshade knows")]
pub struct DecodeError(u128);

impl Sm {
    /// The instruction that [`Self::encode`] turns into exactly `word`, so no unknown bit goes unnoticed.
    pub fn decode(&self, word: u128) -> Result<Inst, DecodeError> {
        self.opcodes()
            .filter(|&opcode| (self.row(opcode).fixed ^ word) & NUMBER_MASK == 0)
            .filter_map(|opcode| Decoder::new(self, word, opcode).finish())
            .find(|inst| self.encode(inst) == word)
            .ok_or(DecodeError(word))
    }
}

/// Reads a word as if it had one opcode.
pub(super) struct Decoder<'a> {
    sm: &'a Sm,
    word: u128,
    info: &'a Info,
    inst: Inst,
}

impl<'a> Decoder<'a> {
    pub fn new(sm: &'a Sm, word: u128, opcode: Opcode) -> Self {
        Self {
            sm,
            word,
            info: sm.row(opcode),
            inst: Inst::new(opcode),
        }
    }

    pub fn finish(mut self) -> Option<Inst> {
        self.inst.control = Control::from_bits((self.word >> Control::BIT) as u32);
        let is_uniform = self.info.has_uniform_guard();
        self.inst.guard = Predicate::from_bits(self.byte(GUARD_BIT, 4), is_uniform);
        for modifier in self.info.modifiers {
            let bits = self.byte(modifier.bit, modifier.bits());
            modifier.kind.set(&mut self.inst, bits)?;
            modifier.name(&self.inst)?;
        }
        for &field in self.info.fields {
            self.field(field)?;
        }
        Some(self.inst)
    }

    fn bits(&self, bit: u8, count: u32) -> u32 {
        (self.word >> bit & ((1 << count) - 1)) as u32
    }

    fn byte(&self, bit: u8, count: u32) -> u8 {
        self.bits(bit, count) as u8
    }

    fn flag(&self, bit: u8) -> bool {
        self.bits(bit, 1) != 0
    }

    fn register(&self, bit: u8) -> Operand {
        if self.info.is_uniform() {
            Operand::Uniform(self.byte(bit, 6))
        } else {
            Operand::Register(self.byte(bit, 8))
        }
    }

    fn constant(&self) -> Operand {
        Operand::Constant {
            bank: self.byte(54, 5),
            offset: self.bits(38, 16) as u16,
        }
    }

    fn predicate(&self, bit: u8, count: u32) -> Predicate {
        Predicate::from_bits(self.byte(bit, count), self.info.is_uniform())
    }

    fn field(&mut self, field: Field) -> Option<()> {
        let form = self.byte(FORM_BIT, 3);
        let c_is_wide = C_FORMS[1..].contains(&form);
        match field {
            Field::Dst(_) => self.inst.dst = self.register(DST_BIT),
            Field::UniformDst(_) => self.inst.dst = Operand::Uniform(self.byte(DST_BIT, 6)),
            Field::BarrierDst => self.inst.dst = Operand::Barrier(self.byte(FIRST.bit, 4)),
            Field::PredicateDst(index) | Field::OptionalPredicateDst(index) => {
                self.inst.predicate_dst[index] = self.predicate(PREDICATE_DST_BITS[index], 3);
            }
            Field::PredicateSrc(index, bit) | Field::OptionalPredicateSrc(index, bit) => {
                self.inst.predicate_src[index] = self.predicate(bit, 4);
            }
            Field::EitherPredicateSrc => {
                self.inst.predicate_src[2] = Predicate::from_bits(self.byte(68, 4), self.flag(67));
            }
            Field::A(accepts) => self.slot(0, FIRST, accepts),
            Field::B(index, accepts) if c_is_wide => self.slot(index, NARROW, accepts),
            Field::B(index, accepts) => self.wide_slot(index, B_FORMS, accepts)?,
            Field::C(accepts) if c_is_wide => self.wide_slot(2, C_FORMS, accepts)?,
            Field::C(accepts) => self.slot(2, NARROW, accepts),
            Field::SecondDst => self.inst.second_dst = self.register(NARROW.bit),
            Field::Outstanding => {
                self.inst.src[0] = Operand::Immediate(self.bits(44, 3));
                self.inst.src[1] = Operand::Immediate(self.bits(38, 6));
            }
            Field::SurfacePoint => self.inst.src[0] = self.register(FIRST.bit),
            Field::Handle(_) => self.inst.uniform = Some(self.byte(HANDLE_BIT, 6)),
            Field::Shape => self.inst.shape = Shape::from_bits(self.byte(SHAPE_BIT, 3))?,
            Field::Channels => self.inst.channels = self.byte(CHANNELS_BIT, 4),
            Field::DoubleAddend(accepts) if !c_is_wide => self.slot(1, NARROW, accepts),
            Field::Addend(accepts) | Field::DoubleAddend(accepts) => {
                self.wide_slot(1, C_FORMS, accepts)?
            }
            Field::Register(index, bit, _) => self.inst.src[index] = self.register(bit),
            Field::Lane if SHUFFLE_FORMS[1].contains(&form) => {
                self.inst.src[1] = Operand::Immediate(self.bits(53, 5))
            }
            Field::Lane => self.inst.src[1] = self.register(WIDE.bit),
            Field::Clamp if !c_is_wide => self.inst.src[2] = self.register(NARROW.bit),
            Field::Clamp => self.inst.src[2] = Operand::Immediate(self.bits(40, 13)),
            Field::Half => {
                (self.inst.src[0], self.inst.high) = (self.register(WIDE.bit), self.flag(60))
            }
            Field::HalfPair => self.inst.src[0] = Operand::Immediate(self.bits(WIDE.bit, 32)),
            Field::Lut => self.inst.lut = self.byte(72, 8),
            Field::SplitLut => self.inst.lut = self.byte(64, 3) | self.byte(72, 5) << 3,
            Field::Shift => self.inst.shift = self.byte(75, 5),
            Field::Special => {
                let register = SpecialRegister::all().find(|&it| it as u8 == self.byte(72, 8));
                self.inst.src[0] =
                    Operand::Special(register.filter(|&it| self.sm.has_special(it))?);
            }
            Field::Constant => self.inst.src[0] = self.constant(),
            Field::IndexedConstant => {
                self.inst.src = [self.constant(), self.register(FIRST.bit), Operand::None];
            }
            Field::GlobalAddress(bit) | Field::WindowAddress(bit) => {
                self.inst.uniform = self.flag(UNIFORM_BIT).then(|| self.byte(bit, 6));
                self.address();
            }
            Field::UniformAddress => self.field(Field::WindowAddress(NARROW.bit))?,
            Field::PlainAddress(_) => self.address(),
            Field::Barrier(bit) => self.inst.src[0] = Operand::Barrier(self.byte(bit, 4)),
            Field::BranchTarget => {
                self.inst.offset = (self.bits(16, 8) << 2 | self.bits(34, 22) << 10).cast_signed();
            }
            Field::JoinTarget | Field::WholeTarget => {
                self.inst.offset = (self.bits(34, 30) << 2).cast_signed()
            }
            Field::ReturnAddress => {
                self.inst.src[0] = self.register(FIRST.bit);
                self.field(Field::WholeTarget)?
            }
            Field::Lanes => self.inst.src[0] = Operand::Uniform(self.byte(FIRST.bit, 6)),
            Field::Text(_) => {}
        }
        Some(())
    }

    fn address(&mut self) {
        let spare = u32::BITS - OFFSET_BITS;
        self.inst.src[0] = self.register(FIRST.bit);
        self.inst.offset = (self.bits(OFFSET_BIT, OFFSET_BITS) << spare).cast_signed() >> spare;
    }

    fn slot(&mut self, index: usize, slot: Slot, accepts: Accepts) {
        let slot = slot.for_source(accepts);
        self.inst.src[index] = self.register(slot.bit);
        if accepts.contains(Accepts::SWIZZLE) {
            self.inst.swizzle[index] =
                Swizzle::from_bits(self.byte(slot.swizzle, 2)).unwrap_or(Swizzle::Both);
        }
        let neg = accepts.intersects(Accepts::NEG | Accepts::NOT) && self.flag(slot.neg);
        let abs = accepts.contains(Accepts::ABS) && self.flag(slot.abs);
        self.inst.neg |= u8::from(neg) << index;
        self.inst.abs |= u8::from(abs) << index;
    }

    fn wide_slot(&mut self, index: usize, forms: [u8; 4], accepts: Accepts) -> Option<()> {
        let kind = forms
            .iter()
            .position(|&form| form == self.byte(FORM_BIT, 3))?;
        if kind != 1 {
            self.slot(index, WIDE, accepts);
        }
        self.inst.src[index] = match kind {
            0 => self.register(WIDE.bit),
            1 => Operand::Immediate(self.bits(WIDE.bit, 32)),
            2 => self.constant(),
            _ => Operand::Uniform(self.byte(WIDE.bit, 6)),
        };
        Some(())
    }
}
