//! Instruction selection for RDNA in wave32, in one forward walk.
//!
//! A value goes to the scalar unit if it is uniform and that unit can compute it, and otherwise to
//! the vector unit. Every boolean is a lane mask in a scalar register: all zeros or all ones from
//! the scalar unit, and valid only in the active lanes from the vector unit. SCC never lives longer
//! than one instruction, since a scalar comparison is repeated before each use.

mod control;
mod entry;
mod graphics;
mod image;
mod masks;
mod memory;
mod patterns;
mod scalar;
mod subgroup;
mod tables;
mod vector;
mod widths;

use hotshade_isa::abi::{FragmentSettings, Stage};
use hotshade_isa::rdna::{Features, Generation, Opcode, Operand as Hardware, Processor};

pub use entry::{Inputs, scalar_overhead};
pub use tables::opcodes;

use super::abi::RdnaAbi;
use super::{SCALAR, VECTOR};
use crate::analysis::Analysis;
use crate::ir::{self, Form, Function, Op, OpSet, Type, Value, op_set};
use crate::machine::{self, File, Operand, Role};
use crate::select::Select;

const NONE: Operand = Operand::special(Hardware::NONE.code() as u32);
const NULL: Operand = Operand::special(Hardware::NULL.code() as u32);
const EXEC: Operand = Operand::special(Hardware::EXEC_LO.code() as u32);
const ZERO: Operand = Operand::constant(0);

/// Whether the scalar unit cannot do this, even on uniform operands.
#[inline]
pub fn needs_vector(func: &Function, inst: &ir::Inst) -> bool {
    const ALWAYS: OpSet = op_set!(|op| match op {
        Op::FNeg | Op::FAbs => false,
        Op::ImageRead | Op::Fetch => true,
        _ => op.is_float() || op.is_atomic() || op.is_double() || op.crosses_lanes(),
    });
    // Scalar loads have a cache of their own, which does not see vector stores.
    match inst.op {
        Op::Load => func.is_writable(inst.address().memory),
        op => ALWAYS.contains(op),
    }
}

/// What selection keeps track of on this target.
#[derive(Default)]
pub struct State {
    processor: Option<&'static Processor>,
    generation: Generation,
    entry: entry::EntryState,
    graphics: graphics::GraphicsState,
    constructs: Vec<control::Construct>,
    exec: masks::Exec,
}

impl State {
    /// What the last program needs to start with.
    pub fn inputs(&self) -> Inputs {
        self.entry.inputs
    }

    /// Says what the next program is for, and how many scalar registers its values need, if known.
    pub fn start(&mut self, processor: &'static Processor, peak: Option<i32>) {
        (self.processor, self.generation) = (Some(processor), processor.generation);
        self.entry.expect_scalars(peak);
        self.exec = masks::Exec::default();
    }

    /// Asks for the inputs that the last program reads, and no others.
    pub fn finalize_fragment_inputs(&self, settings: &mut FragmentSettings) {
        settings.inputs = self.graphics.pixel_inputs;
        keep_parameters(self.graphics.parameters, settings);
    }
}

/// Keeps the same parameters as selection would.
pub fn keep_live_parameters(
    func: &ir::Function,
    analysis: &Analysis,
    settings: &mut FragmentSettings,
) {
    keep_parameters(graphics::live_inputs(func, analysis).1, settings);
}

fn keep_parameters(mask: u32, settings: &mut FragmentSettings) {
    let mut is_read = (0..).map(|index| mask >> index & 1 == 1);
    settings.parameters.retain(|_| is_read.next() == Some(true));
}

type Selector<'a> = crate::select::Selector<'a, State>;

impl Select for Selector<'_> {
    fn begin(&mut self) {
        if self.func.stage == Stage::Compute {
            self.receive_inputs();
        } else {
            self.receive_stage_inputs();
        }
        self.load_descriptors();
        self.open_program();
    }

    #[inline]
    fn operation(&mut self, value: Value, inst: &ir::Inst) -> Operand {
        if !inst.op.is_arithmetic() {
            self.special_operation(value, *inst)
        } else if self.analysis.is_vector(value)
            & ((inst.ty == Type::Word) | inst.op.is_comparison())
        {
            self.vector_operation(inst)
        } else {
            self.scalar_operation(*inst)
        }
    }

    fn finish(&mut self) {
        self.close_program();
        if self.func.stage == Stage::Compute {
            self.finalize_inputs();
        }
    }
}

impl<'a> Selector<'a> {
    fn abi(&self) -> RdnaAbi<'a> {
        RdnaAbi {
            generation: self.target.generation,
            description: &self.tables.description,
        }
    }

    /// Anything but arithmetic.
    #[inline(never)]
    fn special_operation(&mut self, value: Value, inst: ir::Inst) -> Operand {
        match inst.op {
            Op::LocalId | Op::WorkgroupId | Op::BufferBytes | Op::LaneId => self.input(inst),
            Op::Barrier => self.barrier(inst.aux),
            Op::ImageRead | Op::ImageWrite => self.image(value, inst),
            op if op.is_double() => self.double_operation(inst),
            op if op.crosses_lanes() => self.across_lanes(inst),
            op if matches!(op.form(), Form::Read | Form::Write) => {
                let at = self.choose_element(inst.address());
                match op {
                    Op::Load => self.load(value),
                    Op::AtomicStore if self.func.ty(inst.arg(1)) == Type::Words => {
                        self.store_long(at, inst.arg(1))
                    }
                    Op::Store => self.store(at, inst.arg(1), 0),
                    Op::AtomicStore => self.store(at, inst.arg(1), memory::coherence(at)),
                    Op::StoreHalf => self.store_half(at, inst.arg(1)),
                    _ => self.atomic(value, inst, at),
                }
            }
            _ => self.stage_operation(value, inst),
        }
    }

    #[inline]
    fn has(&self, features: Features) -> bool {
        self.target.generation.has(features)
    }

    #[inline]
    fn has_opcode(&self, opcode: Opcode) -> bool {
        opcode.exists_on(self.target.generation)
    }

    fn file_of(&self, value: Value) -> File {
        if self.analysis.is_vector(value) && self.func.ty(value) == Type::Word {
            VECTOR
        } else {
            SCALAR
        }
    }

    #[inline(always)]
    fn emit(
        &mut self,
        role: Role,
        opcode: Opcode,
        defs: &[Operand],
        uses: &[Operand],
    ) -> &mut machine::Inst {
        self.program.push(role, opcode as u16, defs, uses)
    }

    /// Emits an instruction whose only effect is one result.
    #[inline]
    fn compute(&mut self, file: File, opcode: Opcode, uses: &[Operand]) -> Operand {
        let result = self.program.new_temp(file);
        if uses.len() <= 3 && uses.iter().all(|operand| operand.width == 1) {
            let source = |index: usize| uses.get(index).copied().unwrap_or(Operand::ABSENT);
            self.program.push_pure(
                opcode as u16,
                0,
                result,
                [source(0), source(1), source(2)],
                uses.len(),
            );
        } else {
            self.emit(Role::Pure, opcode, &[result], uses);
        }
        result
    }

    /// A new temp in `file` with the same contents.
    fn copy(&mut self, file: File, source: Operand) -> Operand {
        let opcode = if file == VECTOR {
            Opcode::VMovB32
        } else {
            Opcode::SMovB32
        };
        self.compute(file, opcode, &[source.with(Operand::SHARES)])
    }

    /// A copy that is never changed, so that a constant can be made again instead of spilled.
    fn lasting_copy(&mut self, file: File, source: Operand) -> Operand {
        let copy = self.copy(file, source);
        self.program.constants[copy.temp().index()] = source.bits();
        copy
    }

    fn in_scalar(&mut self, source: Operand) -> Operand {
        if source.bits().is_some() {
            self.lasting_copy(SCALAR, source)
        } else {
            source
        }
    }

    /// The same, but neighbouring instructions share the register for a constant.
    fn in_shared_scalar(&mut self, source: Operand) -> Operand {
        const PURPOSE: u64 = u64::MAX;
        match source.bits() {
            Some(_) => self.remember(source, PURPOSE, |this| this.in_scalar(source)),
            None => source,
        }
    }

    fn in_vector(&mut self, source: Operand) -> Operand {
        self.in_vector_at(source, 0)
    }

    /// `place` is its place in a tuple, since equal parts of one need registers of their own.
    fn in_vector_at(&mut self, source: Operand, place: u8) -> Operand {
        if source.is_in(VECTOR) {
            return source;
        }
        self.remember(source, place.into(), |this| {
            this.lasting_copy(VECTOR, source)
        })
    }
}

/// Whether it takes the word after an instruction.
fn is_literal(operand: Operand) -> bool {
    operand
        .bits()
        .is_some_and(|bits| Hardware::inline_constant(bits).is_none())
}
