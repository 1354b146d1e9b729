//! Control flow: real branches where the lanes agree, and the `exec` mask where they may not.
//!
//! A wave has one program counter. In a *divergent* construct, a lane that exits is therefore
//! switched off in `exec`, and the wave goes on with the rest (Karrenberg and Hack, "Whole-Function
//! Vectorization", 2011). At the construct's end its lanes come back. Usually that restores the
//! mask that was saved at its start. If some lanes may have left for a construct further out, those
//! that do arrive are collected in a mask of their own.
//!
//! The wave never runs on with no lanes. Whenever the last may have gone, it skips to the next
//! place where some can come back. So scalar code always works for some lane, and every loop ends.

use hotshade_isa::rdna::Opcode;

use super::{EXEC, NONE, SCALAR, Selector, VECTOR, ZERO};
use crate::ir::{Inst, Op, Type, Value};
use crate::machine::{LabelId, Operand, Role};
use crate::rdna::Jump;
use crate::select::SelectControl;

const BOTH_FILES: u8 = SCALAR.bit() | VECTOR.bit();

#[derive(Clone, Copy)]
enum Masking {
    /// The lanes stay together.
    None,
    Restore {
        saved: Operand,
    },
    Gather {
        arrived: Operand,
    },
}

#[derive(Clone, Copy)]
struct ElseArm {
    label: LabelId,
    /// Its lanes, if they cannot be worked out from those of the first arm.
    lanes: Option<Operand>,
}

#[derive(Clone, Copy)]
pub struct Construct {
    marker: Value,
    masking: Masking,
    /// Where its exits go.
    end: LabelId,
    /// Where the wave goes from inside when it has no lanes left.
    resume: LabelId,
    header: Option<LabelId>,
    else_arm: Option<ElseArm>,
}

/// The lanes that take an exit: those in which `mask` equals `polarity`.
#[derive(Clone, Copy)]
pub(super) struct Lanes {
    mask: Operand,
    polarity: bool,
}

impl SelectControl for Selector<'_> {
    fn open(&mut self, marker: Value, inst: Inst) {
        let is_divergent = self.analysis.is_divergent(marker);
        let mut construct = Construct {
            marker,
            masking: Masking::None,
            end: self.new_label(if is_divergent {
                VECTOR.bit()
            } else {
                BOTH_FILES
            }),
            resume: if is_divergent {
                self.new_label(SCALAR.bit())
            } else {
                self.innermost().resume
            },
            header: None,
            else_arm: None,
        };
        if is_divergent {
            // A boolean phi is a lane mask, which each exit fills in for the lanes that take it.
            for phi in self.merges(inst.end_index()) {
                if self.func.ty(phi) == Type::Bool {
                    let gathered = self.copy(SCALAR, ZERO);
                    self.set_operand(phi, gathered);
                }
            }
        }
        match inst.op {
            Op::If => self.open_if(&mut construct, inst),
            _ if !is_divergent => {}
            _ if self.analysis.is_bypassed(marker) => {
                construct.masking = Masking::Gather {
                    arrived: self.copy(SCALAR, ZERO),
                }
            }
            _ => {
                construct.masking = Masking::Restore {
                    saved: self.copy(SCALAR, EXEC),
                }
            }
        }
        if inst.op == Op::Loop {
            let header = self.new_label(BOTH_FILES);
            self.enter_loop(marker, header, 0);
            self.merges(marker.index())
                .for_each(|parameter| self.receive(parameter, self.file_of(parameter)));
            self.place(header);
            self.program.begin_loop(header);
            construct.header = Some(header);
        }
        self.target.constructs.push(construct);
    }

    fn exit(&mut self, marker: Value, column: usize, condition: Option<Value>) {
        let depth =
            self.target.constructs[1..].partition_point(|construct| construct.marker < marker) + 1;
        let target = self.target.constructs[depth];
        let lanes = condition.map(|condition| self.lanes(condition, true));
        self.prepare_exit(marker, Some(column), lanes);
        if let Masking::Gather { arrived } = target.masking {
            let leaving = self.active_among(lanes);
            self.gather(arrived, leaving);
        }
        let resume = self.innermost().resume;
        match (target.masking, condition.zip(lanes)) {
            (Masking::None, None) => self.jump(Jump::Always, target.end),
            (Masking::None, Some((condition, _))) => self.branch(condition, true, target.end),
            (_, None) => {
                self.jump(Jump::Logical, target.end);
                self.jump(Jump::Always, resume);
            }
            (_, Some((_, lanes))) => {
                self.leave(lanes, target.end, None);
                self.jump(Jump::IfNoLanes, resume);
            }
        }
    }

    fn repeat(&mut self) {
        let Construct { marker, header, .. } = self.innermost();
        header
            .into_iter()
            .for_each(|header| self.enter_loop(marker, header, 1));
    }

    fn begin_else(&mut self) {
        let construct = self.innermost();
        let Some(arm) = construct.else_arm else {
            return;
        };
        if !matches!(construct.masking, Masking::None) {
            self.place(construct.resume);
            match (arm.lanes, construct.masking) {
                (None, Masking::Restore { saved }) => {
                    self.set_exec(Opcode::SAndNot1B32, &[saved, EXEC])
                }
                (lanes, _) => self.set_exec(Opcode::SMovB32, &[lanes.unwrap_or(NONE)]),
            }
            let resume = self.new_label(SCALAR.bit());
            self.target
                .constructs
                .last_mut()
                .into_iter()
                .for_each(|construct| construct.resume = resume);
            self.jump(Jump::IfNoLanes, resume);
        }
        self.place(arm.label);
    }

    fn end(&mut self, index: usize) {
        let construct = self.innermost();
        self.target.constructs.pop();
        construct
            .header
            .into_iter()
            .for_each(|header| self.program.end_loop(header));
        let is_divergent = self.analysis.is_divergent(construct.marker);
        let outer = self.innermost().resume;
        if is_divergent && self.is_reached(construct.resume) {
            self.place(construct.resume);
            match construct.masking {
                Masking::Restore { saved } if self.is_reached(construct.end) => {
                    self.set_exec(Opcode::SMovB32, &[saved])
                }
                Masking::Gather { arrived } if self.is_reached(construct.end) => {
                    self.set_exec(Opcode::SMovB32, &[arrived]);
                    self.jump(Jump::IfNoLanes, outer);
                }
                _ => self.jump(Jump::Always, outer),
            }
        }
        if self.is_reached(construct.end) {
            for phi in self.merges(index) {
                if !is_divergent || self.func.ty(phi) != Type::Bool {
                    self.receive(phi, self.file_of(phi));
                }
            }
            self.place(construct.end);
        }
    }
}

impl Selector<'_> {
    fn innermost(&self) -> Construct {
        self.target.constructs[self.target.constructs.len() - 1]
    }

    fn edge(&mut self, jump: Jump, target: LabelId, defs: &[Operand], uses: &[Operand]) {
        self.program.push(Role::Edge, jump as u16, defs, uses);
        self.make_edge(target, !matches!(jump, Jump::Always | Jump::Logical));
    }

    fn jump(&mut self, jump: Jump, target: LabelId) {
        self.edge(jump, target, &[], &[]);
    }

    pub(super) fn set_exec(&mut self, opcode: Opcode, sources: &[Operand]) {
        self.emit(Role::Mask, opcode, &[EXEC], sources);
    }

    /// Whether no open construct has switched lanes off.
    pub(super) fn lanes_are_together(&self) -> bool {
        self.innermost().resume == self.target.constructs[0].resume
    }

    pub(super) fn open_program(&mut self) {
        let end = self.new_label(SCALAR.bit());
        let whole = Construct {
            marker: Value::ZERO,
            masking: Masking::None,
            end,
            resume: end,
            header: None,
            else_arm: None,
        };
        self.target.constructs.clear();
        self.target.constructs.push(whole);
    }

    pub(super) fn close_program(&mut self) {
        let end = self.innermost().end;
        if self.is_reached(end) {
            self.place(end);
        }
    }

    fn pass(&mut self, merge: Value, value: Value) {
        let operand = self.operand(value);
        let needs_copy = self.file_of(merge) == VECTOR && operand.is_in(SCALAR);
        let argument = if needs_copy {
            self.copy(VECTOR, operand)
        } else {
            operand
        };
        self.pass_operand(argument);
    }

    /// Jumps to the start of a loop. `operand` is 0 to pass each parameter its first value, and 1
    /// for its next.
    fn enter_loop(&mut self, marker: Value, header: LabelId, operand: usize) {
        for parameter in self.merges(marker.index()) {
            self.pass(parameter, self.func.def(parameter).arg(operand));
        }
        self.jump(Jump::Always, header);
    }

    fn open_if(&mut self, construct: &mut Construct, inst: Inst) {
        let (marker, condition) = (construct.marker, inst.arg(0));
        let is_divergent = self.analysis.is_divergent(marker);
        let else_label = (!self.has_empty_else(marker)).then(|| {
            self.new_label(if is_divergent {
                VECTOR.bit()
            } else {
                BOTH_FILES
            })
        });
        let lanes = self.lanes(condition, false);
        if else_label.is_none() {
            self.prepare_exit(marker, None, Some(lanes));
        }
        let target = else_label.unwrap_or(construct.end);
        construct.else_arm = else_label.map(|label| ElseArm { label, lanes: None });
        if !is_divergent {
            return self.branch(condition, false, target);
        }
        if self.analysis.is_bypassed(marker) {
            let others = self.active_among(Some(lanes));
            let arrived = match &mut construct.else_arm {
                Some(arm) => {
                    arm.lanes = Some(others);
                    self.copy(SCALAR, ZERO)
                }
                None => others,
            };
            construct.masking = Masking::Gather { arrived };
            self.leave(lanes, target, None);
        } else {
            let saved = self.program.new_temp(SCALAR);
            construct.masking = Masking::Restore { saved };
            self.leave(lanes, target, Some(saved));
        }
        self.jump(Jump::IfNoLanes, construct.resume);
    }

    pub(super) fn lanes(&self, condition: Value, when: bool) -> Lanes {
        let (condition, is_negated) = self.look_through(condition, Op::Not);
        Lanes {
            mask: self.operand(condition),
            polarity: is_negated != when,
        }
    }

    pub(super) fn active_among(&mut self, lanes: Option<Lanes>) -> Operand {
        lanes.map_or(EXEC, |Lanes { mask, polarity }| {
            self.salu(
                if polarity {
                    Opcode::SAndB32
                } else {
                    Opcode::SAndNot1B32
                },
                EXEC,
                mask,
            )
        })
    }

    fn gather(&mut self, gathered: Operand, lanes: Operand) {
        self.emit(
            Role::Pure,
            Opcode::SOrB32,
            &[gathered],
            &[gathered.with(Operand::SHARES), lanes],
        );
    }

    fn branch(&mut self, condition: Value, when: bool, target: LabelId) {
        let jump = if self.test(condition) == when {
            Jump::IfSet
        } else {
            Jump::IfClear
        };
        self.jump(jump, target);
    }

    fn leave(&mut self, lanes: Lanes, target: LabelId, saved: Option<Operand>) {
        let jump = if lanes.polarity {
            Jump::LeaveIf
        } else {
            Jump::LeaveUnless
        };
        self.edge(jump, target, saved.as_slice(), &[lanes.mask]);
    }

    /// Gets the phis' values ready for exit number `column`, or for the last one.
    fn prepare_exit(&mut self, marker: Value, column: Option<usize>, lanes: Option<Lanes>) {
        let is_divergent = self.analysis.is_divergent(marker);
        let mut leaving = None;
        for (phi, value) in self.phi_values(marker, column) {
            if !is_divergent || self.func.ty(phi) != Type::Bool {
                self.pass(phi, value);
            } else if value != Value::FALSE {
                let mut bits = *leaving.get_or_insert_with(|| self.active_among(lanes));
                if value != Value::TRUE {
                    bits = self.salu(Opcode::SAndB32, bits, self.operand(value));
                }
                self.gather(self.operand(phi), bits);
            }
        }
    }
}
