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

use super::masks::Lanes;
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
    /// How many edges there were when it opened.
    first_edge: usize,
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
            first_edge: self.program.edges.len(),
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
                    saved: self.save_exec(),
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
        self.prepare_exit(&target, Some(column), lanes);
        if let Masking::Gather { arrived } = target.masking {
            let leaving = self.active_among(lanes);
            let arrived = self.gather(&target, arrived, leaving);
            self.target.constructs[depth].masking = Masking::Gather { arrived };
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
            if let Masking::Restore { saved: lanes } | Masking::Gather { arrived: lanes } =
                construct.masking
            {
                self.note_copy_of_exec(lanes);
            }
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
            first_edge: 0,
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
            self.prepare_exit(construct, None, Some(lanes));
        }
        let target = else_label.unwrap_or(construct.end);
        construct.else_arm = else_label.map(|label| ElseArm { label, lanes: None });
        if !is_divergent {
            return self.branch(condition, false, target);
        }
        let before = self.copy_of_exec();
        if self.analysis.is_bypassed(marker) {
            // Where it can, it leaves the condition with one reader, so that it can set `exec` itself.
            let early = before.is_none().then(|| self.intersect(EXEC, lanes));
            self.leave(lanes, target, None);
            let others = early
                .unwrap_or_else(|| self.salu(Opcode::SAndNot1B32, before.unwrap_or(NONE), EXEC));
            let arrived = match &mut construct.else_arm {
                Some(arm) => {
                    arm.lanes = Some(others);
                    self.copy(SCALAR, ZERO)
                }
                None => others,
            };
            construct.masking = Masking::Gather { arrived };
        } else {
            let saved = before.unwrap_or_else(|| self.program.new_temp(SCALAR));
            construct.masking = Masking::Restore { saved };
            self.leave(lanes, target, before.is_none().then_some(saved));
        }
        self.jump(Jump::IfNoLanes, construct.resume);
    }

    /// Adds `lanes` to a mask that `construct` gathers, and gives the temp that then holds it.
    fn gather(&mut self, construct: &Construct, gathered: Operand, lanes: Operand) -> Operand {
        // Every path passes here first, so the mask is still empty and its first temp is needless.
        if construct.first_edge == self.program.edges.len() {
            return self.copy(SCALAR, lanes);
        }
        let sources = [gathered.with(Operand::SHARES), lanes];
        self.emit(Role::Pure, Opcode::SOrB32, &[gathered], &sources);
        gathered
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
        self.note_new_exec();
    }

    /// Gets the phis' values ready for exit number `column`, or for the last one.
    fn prepare_exit(&mut self, construct: &Construct, column: Option<usize>, lanes: Option<Lanes>) {
        let is_divergent = self.analysis.is_divergent(construct.marker);
        let mut leaving = None;
        for (phi, value) in self.phi_values(construct.marker, column) {
            if !is_divergent {
                self.pass(phi, value);
            } else if self.func.ty(phi) != Type::Bool {
                let kept = column.and_then(|column| self.shared_constant(phi, column));
                match kept {
                    Some(kept) => self.pass_operand(kept),
                    None => self.pass(phi, value),
                }
            } else if value != Value::FALSE {
                let holding = (value != Value::TRUE).then(|| self.lanes(value, true));
                let bits = match lanes {
                    None => self.active_among(holding),
                    Some(_) => {
                        let all = *leaving.get_or_insert_with(|| self.active_among(lanes));
                        holding.map_or(all, |holding| self.intersect(all, holding))
                    }
                };
                let gathered = self.gather(construct, self.operand(phi), bits);
                self.set_operand(phi, gathered);
            }
        }
    }

    /// A register with the constant that exit number `column` gives to `phi`, if a neighbouring exit
    /// gives the same. The lanes that stay then keep it there, as where a function returns zero
    /// from several tests. Until the construct ends, the phi's own operand remembers it.
    fn shared_constant(&mut self, phi: Value, column: usize) -> Option<Operand> {
        let values = self.func.list(&self.func.def(phi));
        let bits = self.func.bits(values[column])?;
        let earlier = self.operand(phi);
        if column > 0
            && values[column - 1] == values[column]
            && earlier.is_temp()
            && earlier.temp() >= self.region_start
        {
            return Some(earlier);
        }
        let starts_run = column == 0 && values.get(1) == Some(&values[0]);
        let kept = starts_run.then(|| self.lasting_copy(VECTOR, Operand::constant(bits)));
        self.set_operand(phi, kept.unwrap_or(ZERO));
        kept
    }
}
