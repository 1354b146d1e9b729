//! Encodes the lines, adding waits as it goes.
//!
//! What is outstanding flows along forward branches and merges at their labels. A backward branch
//! waits for everything, so one walk is enough. If a branch turns out not to reach, the walk is
//! done again with the long form for each branch that might not.

use std::ops::Range;
use std::sync::LazyLock;

use hotshade_isa::rdna::{Format, Inst, Opcode, Operand, Waitcnt, decode, encode, encode_pair};

use super::hazards::{Hazards, Recent};
use super::hints::Hints;
use super::lower::{Line, SCALAR_TEMPORARY};
use super::pair::Partner;
use super::waits::{Pending, Waits};
use crate::machine::Condition;

const NONE: u32 = u32::MAX;

/// The words of a long branch: a skip, `s_getpc`, two additions and `s_setpc`.
const LONG_BRANCH_WORDS: usize = 6;

#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub lines: &'a [Line],
    /// With these, the code gets hints too.
    pub partners: Option<&'a [Partner]>,
    pub labels: u32,
    /// How far the constant data is from the code, in bytes.
    pub data_offset: i32,
}

/// What is outstanding at a forward branch.
struct Arrival {
    pending: Range<usize>,
    recent: Range<usize>,
    previous: u32,
}

#[derive(Clone, Copy)]
struct Label {
    word: u32,
    last_arrival: u32,
}

struct Branch {
    /// The word that holds the distance.
    word: usize,
    label: u32,
}

#[derive(Default)]
pub struct Assembler {
    pub code: Vec<u32>,
    instructions: u32,
    waits: Waits,
    hazards: Hazards,
    hints: Hints,
    labels: Vec<Label>,
    branches: Vec<Branch>,
    /// By branch; empty unless some branch is long.
    is_long: Vec<bool>,
    arrivals: Vec<Arrival>,
    saved_pending: Vec<Pending>,
    saved_recent: Vec<Recent>,
}

impl Assembler {
    /// Returns the number of instructions.
    pub fn assemble(&mut self, source: Source<'_>) -> u32 {
        self.is_long.clear();
        self.walk(source);
        if self
            .branches
            .iter()
            .any(|branch| i16::try_from(self.distance(branch)).is_err())
        {
            self.is_long = self
                .branches
                .iter()
                .map(|branch| self.may_not_reach(branch))
                .collect();
            self.walk(source);
        }
        for (index, branch) in self.branches.iter().enumerate() {
            let distance = self.distance(branch);
            if self.is_long.get(index) == Some(&true) {
                // `s_getpc` gives the address of the addition whose literal this is.
                self.code[branch.word] = (4 * (distance + 2)) as u32;
            } else {
                self.code[branch.word] |= u32::from(distance as u16);
            }
        }
        self.instructions
    }

    /// In words, from the end of the branch's own.
    fn distance(&self, branch: &Branch) -> i32 {
        self.labels[branch.label as usize].word as i32 - (branch.word as i32 + 1)
    }

    /// Assumes that every branch on the way becomes long.
    fn may_not_reach(&self, branch: &Branch) -> bool {
        let rank = |word: usize| self.branches.partition_point(|other| other.word < word);
        let between =
            rank(branch.word).abs_diff(rank(self.labels[branch.label as usize].word as usize));
        self.distance(branch).unsigned_abs() as usize + LONG_BRANCH_WORDS * (between + 1)
            > i16::MAX as usize
    }

    fn walk(
        &mut self,
        Source {
            lines,
            partners,
            labels,
            data_offset,
        }: Source<'_>,
    ) {
        self.code.clear();
        self.instructions = 0;
        self.labels.clear();
        self.labels.resize(
            labels as usize,
            Label {
                word: NONE,
                last_arrival: NONE,
            },
        );
        self.branches.clear();
        self.arrivals.clear();
        self.saved_pending.clear();
        self.saved_recent.clear();
        self.forget();
        self.hazards.has_run_vectors = false;
        self.hints.start(partners.is_some());
        for (index, line) in lines.iter().enumerate() {
            match *line {
                Line::Inst(ref inst) => {
                    match partners.map_or(Partner::None, |partners| partners[index]) {
                        Partner::None => self.instruction(inst, &lines[index + 1..]),
                        Partner::Moved => {}
                        Partner::Joins { distance, is_first } => {
                            if let Line::Inst(other) =
                                &lines[index.wrapping_add_signed(distance.into())]
                            {
                                self.pair(if is_first {
                                    [other, inst]
                                } else {
                                    [inst, other]
                                });
                            }
                        }
                    }
                    if inst.opcode == Opcode::SGetpcB64 {
                        self.add_to_address(inst.dst, data_offset - 4 * self.code.len() as i32);
                    }
                }
                Line::Label(label) => self.label(label),
                Line::Branch { condition, label } => self.branch(condition, label),
                Line::Deleted => {}
            }
        }
    }

    fn forget(&mut self) {
        self.waits.clear();
        self.hazards.recent.clear();
    }

    #[inline]
    fn instruction(&mut self, inst: &Inst, next: &[Line]) {
        if !inst.opcode.info().is_narrow
            || self.waits.guards(inst)
            || !self.hazards.recent.is_empty()
        {
            return self.waiting_instruction(inst, next);
        }
        self.prepare(Waitcnt::NONE, None, &[inst]);
        encode(inst, &mut self.code);
        self.instructions += 1;
        self.hazards.after(inst);
    }

    #[inline(never)]
    fn waiting_instruction(&mut self, inst: &Inst, next: &[Line]) {
        let mut wait = self.waits.before(inst);
        // An interpolation has a field for its own wait.
        let own_wait = (inst.opcode.info().format == Format::Vinterp)
            .then(|| std::mem::replace(&mut wait.exp, Waitcnt::NONE.exp));
        self.prepare(wait, self.hazards.before(inst), &[inst]);
        if self.hints.are_wanted
            && let Some(clause) = self.hints.clause(inst, next, &self.waits)
        {
            self.push(&clause);
        }
        match own_wait {
            Some(count) => self.push(&inst.with_imm(count.into())),
            None => self.push(inst),
        }
        if inst.opcode == Opcode::SEndpgm {
            self.forget();
        }
    }

    fn pair(&mut self, [x, y]: [&Inst; 2]) {
        let wait = self.waits.before(x).and(self.waits.before(y));
        self.prepare(
            wait,
            self.hazards.before(x).or_else(|| self.hazards.before(y)),
            &[x, y],
        );
        encode_pair(x, y, &mut self.code);
        self.instructions += 1;
        self.hazards.after(x);
    }

    /// Emits what must come before `insts`, which issue together.
    #[inline(always)]
    fn prepare(&mut self, wait: Waitcnt, hazard: Option<Inst>, insts: &[&Inst]) {
        if wait != Waitcnt::NONE {
            self.push(&Inst::control(Opcode::SWaitcnt, wait.pack()));
        }
        if let Some(wait) = &hazard {
            self.push(wait);
        }
        if self.hints.are_wanted {
            let has_waited = wait != Waitcnt::NONE || hazard.is_some();
            self.instructions +=
                self.hints
                    .delay(insts, has_waited, self.instructions, &mut self.code);
        }
    }

    #[inline(never)]
    fn push(&mut self, inst: &Inst) {
        encode(inst, &mut self.code);
        self.instructions += 1;
        self.waits.after(inst);
        self.hazards.after(inst);
    }

    /// Returns the word that holds `bytes`.
    fn add_to_address(&mut self, pair: Operand, bytes: i32) -> usize {
        self.push(
            &Inst::new(Opcode::SAddU32, pair, &[pair, Operand::LITERAL]).with_literal(bytes as u32),
        );
        let literal = self.code.len() - 1;
        let sign = Operand::inline_constant((bytes >> 31) as u32).unwrap_or(Operand::ZERO);
        self.push(&Inst::new(
            Opcode::SAddcU32,
            pair.plus(1),
            &[pair.plus(1), sign],
        ));
        literal
    }

    fn label(&mut self, label: u32) {
        self.hints.forget();
        let label = &mut self.labels[label as usize];
        label.word = self.code.len() as u32;
        let mut next = label.last_arrival;
        while let Some(arrival) = self.arrivals.get(next as usize) {
            self.waits
                .merge(&self.saved_pending[arrival.pending.clone()]);
            self.hazards
                .merge(&self.saved_recent[arrival.recent.clone()]);
            next = arrival.previous;
        }
    }

    fn branch(&mut self, opcode: Opcode, label: u32) {
        self.hints.forget();
        let is_backward = self.labels[label as usize].word != NONE;
        if is_backward {
            [self.waits.drain(), self.hazards.drain()]
                .iter()
                .flatten()
                .for_each(|wait| self.push(wait));
        } else if !(self.waits.pending().is_empty() && self.hazards.recent.is_empty()) {
            let previous = std::mem::replace(
                &mut self.labels[label as usize].last_arrival,
                self.arrivals.len() as u32,
            );
            let pending = save(&mut self.saved_pending, self.waits.pending());
            let recent = save(&mut self.saved_recent, &self.hazards.recent);
            self.arrivals.push(Arrival {
                pending,
                recent,
                previous,
            });
        }
        let word = if self.is_long.get(self.branches.len()) == Some(&true) {
            self.long_branch(opcode, is_backward)
        } else {
            self.push(&Inst::control(opcode, 0));
            self.code.len() - 1
        };
        self.branches.push(Branch { word, label });
        if opcode == Opcode::SBranch {
            self.forget();
        }
    }

    fn long_branch(&mut self, opcode: Opcode, is_backward: bool) -> usize {
        if let Some(skip) = opcode.opposite() {
            self.push(&Inst::control(skip, LONG_BRANCH_WORDS as i32 - 1));
        }
        self.push(&Inst::new(Opcode::SGetpcB64, SCALAR_TEMPORARY, &[]));
        // The final distance has this sign, and is too large to be an inline constant.
        let word = self.add_to_address(
            SCALAR_TEMPORARY,
            if is_backward { i32::MIN } else { i32::MAX },
        );
        self.push(&Inst::new(
            Opcode::SSetpcB64,
            Operand::NONE,
            &[SCALAR_TEMPORARY],
        ));
        word
    }

    pub fn has_long_branch(&self) -> bool {
        !self.is_long.is_empty()
    }

    /// Checks that the code is legal, and has only the opcodes that the back end declares.
    pub fn check(&self) -> Result<(), String> {
        static DECLARED: LazyLock<Vec<Opcode>> = LazyLock::new(super::opcodes);
        let mut rest = &self.code[..];
        while !rest.is_empty() {
            let Ok(decoded) = decode(rest) else {
                return Err(format!("{:#010x} is not an instruction", rest[0]));
            };
            decoded
                .validate()
                .map_err(|fault| format!("`{decoded}`: {fault}"))?;
            let mut halves = [decoded.inst].into_iter().chain(decoded.dual);
            if halves.any(|inst| DECLARED.binary_search(&inst.opcode).is_err()) {
                return Err(format!("`{decoded}` is not in the list of opcodes"));
            }
            rest = &rest[decoded.words..];
        }
        Ok(())
    }
}

fn save<T: Copy>(saved: &mut Vec<T>, items: &[T]) -> Range<usize> {
    saved.extend_from_slice(items);
    saved.len() - items.len()..saved.len()
}
