//! Instruction selection for SASS. Words are in registers and booleans in predicates.
//!
//! Uniformity only decides where a warp must be brought together again.

mod arithmetic;
mod control;
mod deep;
mod image;
mod logic;
mod memory;
mod subgroup;
mod widths;

use hotshade_isa::sass::{Opcode, SM_90, Sm, SpecialRegister};

pub use subgroup::COLLECTIVES;

use super::abi::SassAbi;
use super::{PREDICATES, REGISTERS, form};
use crate::ir::{Inst, MemoryId, Op, Type, Value};
use crate::machine::{self, File, Operand, OperandList, Role, Temp, make_tuple};
use crate::select::Select;

/// Also stands for `RZ`.
const ZERO: Operand = Operand::constant(0);

/// What selection keeps track of on this target.
pub struct State {
    /// The chip of the compile in progress.
    pub sm: &'static Sm,
    constructs: Vec<control::Construct>,
    /// The open constructs that hold a convergence barrier, by its number.
    converging: Vec<Value>,
    /// Those inside them that converge without one, the innermost last.
    deep: Vec<deep::Level>,
    /// Whether any instruction reads other lanes, once that has been asked.
    reads_other_lanes: Option<bool>,
    descriptors: Vec<Option<memory::Descriptor>>,
    /// The running lanes, and whether they have waited for each other, since the last branch.
    active_lanes: Option<Operand>,
    is_converged: bool,
}

impl Default for State {
    fn default() -> Self {
        Self {
            sm: &SM_90,
            constructs: Vec::new(),
            converging: Vec::new(),
            deep: Vec::new(),
            reads_other_lanes: None,
            descriptors: Vec::new(),
            active_lanes: None,
            is_converged: false,
        }
    }
}

type Selector<'a> = crate::select::Selector<'a, State>;

/// Why a helper value was made, which tells it from others made from the same operand.
#[derive(Clone, Copy)]
enum Purpose {
    /// For this place in a tuple, since equal parts of one need registers of their own.
    Copy(u8),
    Address(MemoryId),
    /// The descriptor of the element of an array of buffers.
    Element(MemoryId),
    /// Whether the byte at this offset is below the length that the temp holds.
    InBounds(Temp, u32),
    /// From the address that starts in this temp.
    Offset(Temp),
}

impl From<Purpose> for u64 {
    fn from(purpose: Purpose) -> Self {
        match purpose {
            Purpose::Copy(place) => place.into(),
            Purpose::Address(memory) => 1 << 48 | Self::from(memory.0),
            Purpose::Element(memory) => 3 << 48 | Self::from(memory.0),
            Purpose::Offset(address) => 2 << 48 | Self::from(address.0),
            Purpose::InBounds(length, offset) => {
                1 << 63 | Self::from(length.0) << 32 | Self::from(offset)
            }
        }
    }
}

impl Select for Selector<'_> {
    fn begin(&mut self) {
        self.target.constructs.clear();
        self.target.converging.clear();
        self.target.deep.clear();
        self.target.reads_other_lanes = None;
        self.forget_lanes();
        self.load_descriptors();
    }

    #[inline]
    fn operation(&mut self, value: Value, &inst: &Inst) -> Operand {
        match inst.op {
            Op::LocalId | Op::WorkgroupId => {
                let registers = if inst.op == Op::LocalId {
                    SpecialRegister::TID
                } else {
                    SpecialRegister::CTA_ID
                };
                self.compute(
                    Opcode::S2r,
                    0,
                    &[form::special_register(registers[usize::from(inst.aux)])],
                )
            }
            Op::LaneId => self.special_register(SpecialRegister::LaneId),
            Op::BufferBytes => self.descriptor(MemoryId(inst.aux), None).length,
            Op::LoadThrough => self.load_through(inst),
            Op::ImageRead | Op::ImageWrite => self.image(value, inst),
            Op::HAdd | Op::HMul | Op::HMulAdd | Op::HMin | Op::HMax => self.half_arithmetic(inst),
            Op::HNeg | Op::HalfToF | Op::PackHalves => self.half_bits(inst),
            Op::Load => self.load(value, inst.address()),
            Op::Store | Op::StoreHalf | Op::AtomicStore => self.store(inst),
            Op::Barrier => self.barrier(inst.aux),
            op if op.is_atomic() => self.atomic(value, inst),
            op if op.is_double() => self.double_operation(inst),
            op if op.crosses_lanes() => self.across_lanes(inst),
            op if op.is_comparison() => self.compare(inst, 0, form::TRUE),
            Op::And | Op::Or | Op::Xor | Op::Not => self.logic(inst),
            _ => self.arithmetic(inst),
        }
    }
}

impl<'a> Selector<'a> {
    fn abi(&self) -> SassAbi {
        SassAbi { sm: self.target.sm }
    }

    fn file_of(&self, value: Value) -> File {
        if self.func.ty(value) == Type::Bool {
            PREDICATES
        } else {
            REGISTERS
        }
    }

    #[inline]
    fn emit(
        &mut self,
        role: Role,
        opcode: Opcode,
        modifiers: u16,
        defs: &[Operand],
        uses: &[Operand],
    ) -> &mut machine::Inst {
        let inst = self.program.push(role, opcode as u16, defs, uses);
        inst.modifiers = modifiers;
        inst
    }

    /// Emits an instruction whose only effect is one result.
    #[inline]
    fn compute(&mut self, opcode: Opcode, modifiers: u16, uses: &[Operand]) -> Operand {
        self.compute_with(opcode, modifiers, 0, uses)
    }

    #[inline]
    fn compute_with(
        &mut self,
        opcode: Opcode,
        modifiers: u16,
        imm: u8,
        uses: &[Operand],
    ) -> Operand {
        let is_predicate = matches!(
            opcode,
            Opcode::Isetp | Opcode::Fsetp | Opcode::Dsetp | Opcode::Plop3
        );
        let result = self
            .program
            .new_temp(if is_predicate { PREDICATES } else { REGISTERS });
        self.emit(Role::Pure, opcode, modifiers, &[result], uses)
            .imm = imm.into();
        result
    }

    /// A new temp with the same contents.
    fn copy(&mut self, source: Operand) -> Operand {
        self.compute(Opcode::Mov, 0, &[source.with(Operand::SHARES)])
    }

    /// A temp, even for zero.
    fn in_temp(&mut self, source: Operand, place: u8) -> Operand {
        if source.is_temp() {
            return source;
        }
        let copy = self.remember(source, Purpose::Copy(place).into(), |this| {
            let copy = this.copy(source.plain());
            this.program.constants[copy.temp().index()] = source.bits();
            copy
        });
        copy.with(source.flags)
    }

    /// Adds `words` as an operand in consecutive registers.
    fn push_tuple(&mut self, uses: &mut OperandList, words: &[Value]) {
        let first = uses.len();
        for &word in words {
            uses.push(self.in_temp(self.operand(word), uses.len() as u8));
        }
        make_tuple(&mut uses[first..]);
    }

    fn forget_lanes(&mut self) {
        (self.target.active_lanes, self.target.is_converged) = (None, false);
    }

    /// A temp, or `RZ`.
    #[inline]
    fn in_register(&mut self, source: Operand) -> Operand {
        if is_register(source) {
            source
        } else {
            self.in_temp(source, 0)
        }
    }

    /// A boolean as a source, with any negation folded in.
    fn predicate(&self, value: Value, wanted: bool) -> Operand {
        let (value, is_negated) = self.look_through(value, Op::Not);
        match value {
            Value::TRUE | Value::FALSE => {
                negated_if(form::TRUE, (value == Value::TRUE) != (wanted != is_negated))
            }
            _ => negated_if(self.operand(value), wanted == is_negated),
        }
    }
}

/// Whether `operand` fits any source slot. Immediates and constant banks fit only some, and only
/// one to an instruction.
#[inline]
fn is_register(operand: Operand) -> bool {
    operand.is_temp() || operand.is(ZERO)
}

fn negated_if(mut operand: Operand, condition: bool) -> Operand {
    operand.flags ^= if condition { Operand::NEGATED } else { 0 };
    operand
}

/// Every opcode that the compiler can emit for the chip, in order.
#[rustfmt::skip]
pub fn opcodes(sm: &Sm) -> Vec<Opcode> {
    use Opcode::*;
    let mut all = vec![
        Mov, Iadd3, Imad, ImadWide, ImadHi, Lea, Lop3, ShfL, ShfR, Vimnmx, Sel, Popc, FloSh, Brev,
        Isetp, Fsetp, Plop3, Fadd, Fmul, Ffma, Fmnmx, MufuCos, MufuSin, MufuEx2, MufuLg2, MufuRcp,
        MufuRsq, MufuSqrt, Frnd, F2i, F2fp, Hadd2F32, S2r, Uldc, Ldc, Ldg, Stg, Atomg,
        AtomgCas, Redg, Ldl, Stl, Lds, Sts, Atoms, AtomsCas, Bar, MembarScCta, MembarScGpu, Errbar,
        Cgaerrbar, CctlIvall, Bra, Bssy, Bsync, Break, Warpsync, Exit, Prmt, Flo,
        Hadd2, Hmul2, Hfma2, Hmnmx2, Dadd, Dmul, Dfma, Dsetp, MufuRcp64h, MufuRsq64h, Frnd64,
        F2f64From32, F2f32From64, F2i32From64, I2f64From32, AtomgF32, RedgF32, VoteAny, ShflIdx,
        ShflUp, ShflBfly, ReduxAnd, ReduxOr, ReduxXor, ReduxSum, ReduxMin, ReduxMax, WarpsyncMask,
        Tex, Tld, Suld, Sust, Sured,
    ];
    all.retain(|&opcode| sm.has(opcode));
    all.push(arithmetic::integer_to_float(sm));
    if sm.generation.has_uniform_handles {
        all.extend([Umov, R2ur]);
    }
    all.sort_unstable();
    all
}
