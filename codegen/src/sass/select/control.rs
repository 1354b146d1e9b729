//! Control flow: every exit is a branch, and convergence barriers bring a warp together again.
//!
//! A divergent construct starts with `BSSY` and ends with `BSYNC`, and a thread that jumps over
//! that end first leaves the barrier with `BREAK`. Constructs nested deeper than there are barriers
//! converge [by other means](super::deep).

use hotshade_isa::sass::{Opcode, Operand as Hardware};

use super::{PREDICATES, REGISTERS, Selector};
use crate::ir::{Inst, Op, Value};
use crate::machine::{LabelId, Operand, Role};
use crate::sass::form::{self, GUARDED, TRUE};
use crate::select::SelectControl;

const BOTH_FILES: u8 = PREDICATES.bit() | REGISTERS.bit();

#[derive(Clone, Copy)]
pub struct Construct {
    pub marker: Value,
    pub end: LabelId,
    /// The start of a loop, or of an `If`'s second arm.
    inner: Option<LabelId>,
    /// Whether nothing follows it, so that to leave it is to finish.
    ends_program: bool,
    /// Whether threads are on their way to its end, by way of those of deep constructs.
    pub awaits_detour: bool,
}

impl SelectControl for Selector<'_> {
    fn open(&mut self, marker: Value, inst: Inst) {
        let mut construct = Construct {
            marker,
            end: self.new_label(BOTH_FILES),
            inner: None,
            ends_program: self.ends_program(inst),
            awaits_detour: false,
        };
        let may_split = self.analysis.is_divergent(marker)
            && self.analysis.has_exit(marker)
            && !construct.ends_program;
        if may_split && self.target.converging.len() < Hardware::BARRIERS.into() {
            self.converge(Opcode::Bssy, construct.end);
            self.target.converging.push(marker);
        } else if may_split {
            self.open_deep();
        }
        if inst.op == Op::Loop {
            let header = *construct.inner.insert(self.new_label(BOTH_FILES));
            self.enter_loop(marker, header, 0);
            self.merges(marker.index())
                .for_each(|parameter| self.receive(parameter, self.file_of(parameter)));
            self.place(header);
            self.program.begin_loop(header);
        } else if inst.op == Op::If {
            let guard = Some(self.predicate(inst.arg(0), false));
            if self.has_empty_else(marker) {
                self.leave(construct, None, guard);
            } else {
                let label = *construct.inner.insert(self.new_label(BOTH_FILES));
                self.branch(Opcode::Bra, guard, label);
            }
        }
        self.target.constructs.push(construct);
    }

    fn exit(&mut self, marker: Value, column: usize, condition: Option<Value>) {
        let depth = self
            .target
            .constructs
            .partition_point(|construct| construct.marker < marker);
        let target = self.target.constructs[depth];
        let guard = condition.map(|condition| self.predicate(condition, true));
        if self.needs_detour(depth) && !target.ends_program {
            self.start_detour(depth, column, guard);
        } else {
            self.leave(target, Some(column), guard);
        }
    }

    fn repeat(&mut self) {
        if let Some(&Construct {
            marker,
            inner: Some(header),
            ..
        }) = self.target.constructs.last()
        {
            self.enter_loop(marker, header, 1);
        }
    }

    fn begin_else(&mut self) {
        self.forget_lanes();
        if let Some(label) = self
            .target
            .constructs
            .last()
            .and_then(|construct| construct.inner)
        {
            self.place(label);
        }
    }

    fn end(&mut self, index: usize) {
        self.forget_lanes();
        let Some(construct) = self.target.constructs.pop() else {
            return;
        };
        if let Some(header) = construct
            .inner
            .filter(|_| self.func.def(construct.marker).op == Op::Loop)
        {
            self.program.end_loop(header);
        }
        if self.is_reached(construct.end) {
            self.merges(index)
                .for_each(|phi| self.receive(phi, self.file_of(phi)));
            self.place(construct.end);
        }
        if self
            .target
            .converging
            .pop_if(|marker| *marker == construct.marker)
            .is_some()
        {
            self.converge(Opcode::Bsync, construct.end);
        }
        self.close_deep();
    }
}

impl Selector<'_> {
    pub(super) fn branch(&mut self, opcode: Opcode, guard: Option<Operand>, target: LabelId) {
        self.forget_lanes();
        self.emit(Role::Edge, opcode, 0, &[], &[guard.unwrap_or(TRUE)]);
        self.make_edge(target, guard.is_some());
    }

    fn pass(&mut self, value: Value) {
        let operand = self.operand(value);
        let argument = if operand.is_temp() || operand.bits().is_some() {
            operand
        } else {
            self.copy(operand)
        };
        self.pass_operand(argument);
    }

    fn ends_program(&self, inst: Inst) -> bool {
        let parent = self.target.constructs.last();
        let mut rest = (inst.end_index() + 1..self.func.insts.len()).map(Value::at);
        match rest
            .find(|&value| self.analysis.is_live(value) || self.func.def(value).op == Op::Repeat)
        {
            None => parent.is_none(),
            Some(next) => {
                let next = self.func.def(next);
                let is_final_exit = next.op == Op::Exit && next.arg(0) == Value::TRUE;
                parent.is_some_and(|parent| {
                    is_final_exit && parent.ends_program && next.construct() == parent.marker
                })
            }
        }
    }

    pub(super) fn is_in_divergent_construct(&self) -> bool {
        self.target
            .constructs
            .iter()
            .any(|construct| self.analysis.is_divergent(construct.marker))
    }

    /// `BSSY` and `BSYNC` carry their construct's label, by which lowering pairs them.
    fn converge(&mut self, opcode: Opcode, end: LabelId) {
        let barrier = form::barrier(self.target.converging.len() as u8);
        self.emit(Role::Effect, opcode, 0, &[], &[barrier]).imm = end.0 as i32;
    }

    /// Jumps to the start of a loop. `operand` is 0 to pass each parameter its first value, and 1
    /// for its next.
    fn enter_loop(&mut self, marker: Value, header: LabelId, operand: usize) {
        self.merges(marker.index())
            .for_each(|parameter| self.pass(self.func.def(parameter).arg(operand)));
        self.branch(Opcode::Bra, None, header);
    }

    fn leave(&mut self, target: Construct, column: Option<usize>, guard: Option<Operand>) {
        if target.ends_program {
            // A thread that finishes leaves all its barriers.
            return self.branch(Opcode::Exit, guard, target.end);
        }
        self.break_barriers_inside(target, guard);
        self.phi_values(target.marker, column)
            .for_each(|(_, value)| self.pass(value));
        self.branch(Opcode::Bra, guard, target.end);
    }

    /// Takes the threads that jump to the end of `target` out of the barriers that they pass.
    pub(super) fn break_barriers_inside(&mut self, target: Construct, guard: Option<Operand>) {
        let outer = self
            .target
            .converging
            .partition_point(|&marker| marker <= target.marker);
        for bypassed in outer..self.target.converging.len() {
            self.emit(
                Role::Effect,
                Opcode::Break,
                GUARDED,
                &[],
                &[form::barrier(bypassed as u8), guard.unwrap_or(TRUE)],
            );
        }
    }
}
