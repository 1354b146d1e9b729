//! Instruction selection for sm_90. Words are in registers and booleans in predicates.
//!
//! Uniformity only decides where a warp must be brought together again.

mod arithmetic;
mod control;
mod logic;
mod memory;

use hotshade_isa::sass::{Opcode, SpecialRegister};

use super::{PREDICATES, REGISTERS, form};
use crate::ir::{Inst, MemoryId, Op, Type, Value};
use crate::machine::{self, File, Operand, Role};
use crate::select::Select;

/// Also stands for `RZ`.
const ZERO: Operand = Operand::constant(0);

/// What selection keeps track of on this target.
#[derive(Default)]
pub struct State {
    constructs: Vec<control::Construct>,
    /// The open constructs that hold a convergence barrier, by its number.
    converging: Vec<Value>,
    descriptors: Vec<Option<memory::Descriptor>>,
}

type Selector<'a> = crate::select::Selector<'a, State>;

/// Why a helper value was made, which tells it from others made from the same operand.
#[derive(Clone, Copy)]
enum Purpose {
    /// For this place in a tuple, since equal parts of one need registers of their own.
    Copy(u8),
    Address(MemoryId),
    /// Whether the word at this offset is in the buffer.
    InBounds(MemoryId, u32),
}

impl From<Purpose> for u64 {
    fn from(purpose: Purpose) -> Self {
        match purpose {
            Purpose::Copy(place) => place.into(),
            Purpose::Address(memory) => 1 << 48 | Self::from(memory.0),
            Purpose::InBounds(memory, offset) => {
                2 << 48 | Self::from(memory.0) << 32 | Self::from(offset)
            }
        }
    }
}

impl Select for Selector<'_> {
    fn begin(&mut self) {
        self.target.constructs.clear();
        self.target.converging.clear();
        self.load_descriptors();
    }

    #[inline]
    fn operation(&mut self, value: Value, inst: Inst) -> Operand {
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
            Op::BufferBytes => self.descriptor(MemoryId(inst.aux)).length,
            Op::Load => self.load(value, inst.address()),
            Op::Store | Op::AtomicStore => self.store(inst),
            Op::Barrier => self.barrier(inst.aux),
            op if op.is_atomic() => self.atomic(value, inst),
            op if op.is_comparison() => self.compare(inst, 0, form::TRUE),
            Op::And | Op::Or | Op::Xor | Op::Not => self.logic(inst),
            _ => self.arithmetic(inst),
        }
    }
}

impl Selector<'_> {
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
        let is_predicate = matches!(opcode, Opcode::Isetp | Opcode::Fsetp | Opcode::Plop3);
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

/// The rest, immediates and constant banks, fit only in some slots, and one to an instruction.
#[inline]
fn is_register(operand: Operand) -> bool {
    operand.is_temp() || operand.is(ZERO)
}

fn negated_if(mut operand: Operand, condition: bool) -> Operand {
    operand.flags ^= if condition { Operand::NEGATED } else { 0 };
    operand
}

/// Every opcode that the compiler can emit for sm_90, in order.
#[rustfmt::skip]
pub fn opcodes() -> Vec<Opcode> {
    use Opcode::*;
    let mut all = vec![
        Mov, Iadd3, Imad, ImadWide, ImadHi, Lea, Lop3, ShfL, ShfR, Vimnmx, Sel, Popc, FloSh, Brev,
        Isetp, Fsetp, Plop3, Fadd, Fmul, Ffma, Fmnmx, MufuCos, MufuSin, MufuEx2, MufuLg2, MufuRcp,
        MufuRsq, MufuSqrt, Frnd, F2i, I2fp, F2fp, Hadd2F32, S2r, Uldc, Ldc, Ldg, Stg, Atomg,
        AtomgCas, Redg, Ldl, Stl, Lds, Sts, Atoms, AtomsCas, Bar, MembarScCta, MembarScGpu, Errbar,
        Cgaerrbar, CctlIvall, Bra, Bssy, Bsync, Break, Warpsync, Exit,
    ];
    all.sort_unstable();
    all
}
