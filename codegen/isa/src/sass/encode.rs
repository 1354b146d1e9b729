//! Instructions to bits.

use super::field::{
    B_FORMS, C_FORMS, CHANNELS_BIT, DST_BIT, FIRST, FORM_BIT, Field, GUARD_BIT, HANDLE_BIT, Info,
    NARROW, OFFSET_BIT, OFFSET_BITS, PREDICATE_DST_BITS, SHAPE_BIT, SHUFFLE_FORMS, Slot,
    UNIFORM_BIT, WIDE,
};
use super::{Accepts, Control, Inst, Operand, Sm};

/// The form that all shared and local accesses with a uniform register have.
const UNIFORM_ADDRESS_FORM: u8 = 4;

impl Sm {
    /// The bits of `inst`, to be stored little-endian. They mean nothing unless it
    /// [is valid](Self::validate).
    pub fn encode(&self, inst: &Inst) -> u128 {
        let info = self.row(inst.opcode);
        let mut word = info.fixed
            | at(GUARD_BIT, inst.guard.bits())
            | u128::from(inst.control.bits()) << Control::BIT;
        for modifier in info.modifiers {
            word |= at(modifier.bit, modifier.kind.get(inst));
        }
        for &field in info.fields {
            if let (Field::WindowAddress(_), Some(_)) = (field, inst.uniform) {
                word = word & !at(FORM_BIT, 7u8) | at(FORM_BIT, UNIFORM_ADDRESS_FORM);
            }
            word |= field_bits(field, inst, info);
        }
        word
    }
}

fn at(bit: u8, value: impl Into<u128>) -> u128 {
    value.into() << bit
}

/// The low `bits` of a signed value.
fn truncated(value: i32, bits: u32) -> u128 {
    i128::from(value).cast_unsigned() & ((1 << bits) - 1)
}

/// An operand's number or value, as it lies in the wide slot.
fn payload(operand: Operand) -> u32 {
    match operand {
        Operand::None => 0,
        Operand::Register(index) | Operand::Uniform(index) | Operand::Barrier(index) => {
            index.into()
        }
        Operand::Immediate(value) => value,
        Operand::Constant { bank, offset } => u32::from(bank) << 22 | u32::from(offset) << 6,
        Operand::Special(register) => register as u32,
    }
}

#[inline]
fn field_bits(field: Field, inst: &Inst, info: &Info) -> u128 {
    let src = |index: usize, bit: u8| at(bit, payload(inst.src[index]));
    let address = || src(0, FIRST.bit) | truncated(inst.offset, OFFSET_BITS) << OFFSET_BIT;
    let uniform = |bit| {
        inst.uniform
            .map_or(0, |index| at(bit, index) | at(UNIFORM_BIT, true))
    };
    let whole_target = || truncated(inst.offset >> 2, 48) << 34;
    let is_immediate = |index: usize| matches!(inst.src[index], Operand::Immediate(_));
    let c_is_wide = || inst.src[2] != Operand::None && !info.is_own_register(inst.src[2]);
    match field {
        Field::Dst(_) | Field::UniformDst(_) => at(DST_BIT, payload(inst.dst)),
        Field::BarrierDst => at(FIRST.bit, payload(inst.dst)),
        Field::PredicateDst(index) | Field::OptionalPredicateDst(index) => {
            at(PREDICATE_DST_BITS[index], inst.predicate_dst[index].index())
        }
        Field::PredicateSrc(index, bit) | Field::OptionalPredicateSrc(index, bit) => {
            at(bit, inst.predicate_src[index].bits())
        }
        Field::EitherPredicateSrc => {
            at(68, inst.predicate_src[2].bits()) | at(67, inst.predicate_src[2].is_uniform())
        }
        Field::SecondDst => at(NARROW.bit, payload(inst.second_dst)),
        Field::A(_) => in_slot(inst, 0, FIRST),
        Field::B(index, accepts) if c_is_wide() => in_narrow_slot(inst, index, accepts),
        Field::B(index, _) => in_wide_slot(inst, index, B_FORMS, info),
        Field::C(_) if c_is_wide() => in_wide_slot(inst, 2, C_FORMS, info),
        Field::C(accepts) => in_narrow_slot(inst, 2, accepts),
        Field::DoubleAddend(_) if info.is_own_register(inst.src[1]) => {
            at(FORM_BIT, C_FORMS[0]) | in_slot(inst, 1, NARROW)
        }
        Field::Addend(_) | Field::DoubleAddend(_) => in_wide_slot(inst, 1, C_FORMS, info),
        Field::Outstanding => src(0, 44) | src(1, 38),
        Field::SurfacePoint | Field::Lanes => src(0, FIRST.bit),
        Field::Handle(_) => uniform(HANDLE_BIT),
        Field::Shape => at(SHAPE_BIT, inst.shape as u8),
        Field::Channels => at(CHANNELS_BIT, inst.channels),
        Field::Register(index, bit, _) => src(index, bit),
        Field::Lane => src(1, if is_immediate(1) { 53 } else { WIDE.bit }),
        Field::Clamp => {
            let form = SHUFFLE_FORMS[usize::from(is_immediate(1))][usize::from(is_immediate(2))];
            at(FORM_BIT, form) | src(2, if is_immediate(2) { 40 } else { NARROW.bit })
        }
        Field::Half => src(0, WIDE.bit) | at(60, inst.high),
        Field::Lut => at(72, inst.lut),
        Field::SplitLut => at(64, inst.lut & 7) | at(72, inst.lut >> 3),
        Field::Shift => at(75, inst.shift),
        Field::Special => src(0, 72),
        Field::Constant | Field::HalfPair => src(0, WIDE.bit),
        Field::IndexedConstant => src(0, WIDE.bit) | src(1, FIRST.bit),
        Field::GlobalAddress(bit) | Field::WindowAddress(bit) => address() | uniform(bit),
        Field::UniformAddress => address() | uniform(NARROW.bit) | at(UNIFORM_BIT, true),
        Field::PlainAddress(_) => address(),
        Field::Barrier(bit) => src(0, bit),
        Field::BranchTarget => {
            truncated(inst.offset >> 2, 8) << 16 | truncated(inst.offset >> 10, 48) << 34
        }
        Field::WholeTarget => whole_target(),
        Field::ReturnAddress => src(0, FIRST.bit) | whole_target(),
        Field::JoinTarget => truncated(inst.offset >> 2, 30) << 34,
        Field::Text(_) => 0,
    }
}

#[inline]
fn in_slot(inst: &Inst, index: usize, slot: Slot) -> u128 {
    at(slot.bit, payload(inst.src[index]))
        | at(slot.neg, inst.neg >> index & 1)
        | at(slot.abs, inst.abs >> index & 1)
        | at(slot.swizzle, inst.swizzle[index] as u8)
}

#[inline]
fn in_narrow_slot(inst: &Inst, index: usize, accepts: Accepts) -> u128 {
    in_slot(inst, index, NARROW.for_source(accepts))
}

#[inline]
fn in_wide_slot(inst: &Inst, index: usize, forms: [u8; 4], info: &Info) -> u128 {
    let [register, immediate, constant, uniform] = forms.map(|form| at(FORM_BIT, form));
    let form = match inst.src[index] {
        Operand::Immediate(_) => immediate,
        Operand::Constant { .. } => constant,
        Operand::Uniform(_) if !info.is_uniform() => uniform | at(UNIFORM_BIT, true),
        _ => register,
    };
    form | in_slot(inst, index, WIDE)
}
