//! Encodes the instructions, and adds the waits that they need as it goes.
//!
//! The hardware does not wait for a load by itself, so the assembler tracks the loads that are
//! outstanding. That state flows along forward branches and merges at their labels. A backward
//! branch waits for everything, so one walk is enough. If a branch turns out not to reach its
//! label, the walk is done again with the long form for each branch that might not.

use std::ops::Range;
use std::sync::LazyLock;

use hotshade_isa::rdna::{
    Counter, Depctr, Features, Format, Generation, Inst, Opcode, Operand, Waitcnt, decode, encode,
    encode_control, encode_pair,
};

use super::hazards::{Hazards, Recent};
use super::hints::Hints;
use super::lower::{Line, SCALAR_TEMPORARY};
use super::pair::Partner;
use super::prologue::EXPORT_PRIORITY;
use super::scalar_reads::ScalarReads;
use super::waits::{Pending, Waits};
use crate::machine::Condition;

const NONE: u32 = u32::MAX;

/// The most words of a long branch: a skip, `s_getpc`, two additions, `s_setpc` and two waits.
const LONG_BRANCH_WORDS: usize = 8;

#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub lines: &'a [Line],
    pub generation: Generation,
    /// By line; empty if nothing is paired.
    pub partners: &'a [Partner],
    pub has_hints: bool,
    pub labels: u32,
    /// How far the constant data is from the code's start, in bytes. `None` if it follows its padding.
    pub data_offset: Option<i32>,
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
    /// The word from which the distance counts.
    origin: usize,
    label: u32,
}

#[derive(Default)]
pub struct Assembler {
    pub code: Vec<u32>,
    generation: Generation,
    instructions: u32,
    waits: Waits,
    hazards: Hazards,
    scalar_reads: ScalarReads,
    hints: Hints,
    has_delays: bool,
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
                self.code[branch.word] = (4 * distance) as u32;
            } else {
                self.code[branch.word] |= u32::from(distance as u16);
            }
        }
        self.instructions
    }

    /// How far `branch` goes, in words.
    fn distance(&self, branch: &Branch) -> i32 {
        self.labels[branch.label as usize].word as i32 - branch.origin as i32
    }

    /// Assumes that every branch on the way becomes long.
    fn may_not_reach(&self, branch: &Branch) -> bool {
        let rank = |word: usize| self.branches.partition_point(|other| other.word < word);
        let between =
            rank(branch.word).abs_diff(rank(self.labels[branch.label as usize].word as usize));
        self.distance(branch).unsigned_abs() as usize + LONG_BRANCH_WORDS * (between + 1)
            > i16::MAX as usize
    }

    fn start(&mut self, source: Source<'_>) {
        let Source {
            generation,
            labels,
            has_hints,
            ..
        } = source;
        (
            self.generation,
            self.waits.generation,
            self.hints.generation,
        ) = (generation, generation, generation);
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
        self.hazards.watches_transcendentals = generation.has(Features::TRANSCENDENTAL_HAZARD);
        self.scalar_reads.are_watched = generation.has(Features::SCALAR_READ_HAZARD);
        if self.scalar_reads.are_watched {
            self.scalar_reads.start(source.lines, labels);
        }
        self.hints.start(has_hints);
        self.has_delays = has_hints && Opcode::SDelayAlu.exists_on(generation);
    }

    fn walk(&mut self, source: Source<'_>) {
        self.start(source);
        let Source {
            lines,
            partners,
            data_offset,
            ..
        } = source;
        let mut data_reference = None;
        for (index, line) in lines.iter().enumerate() {
            match *line {
                Line::Inst(ref inst) => {
                    match partners.get(index).copied().unwrap_or(Partner::None) {
                        Partner::None if self.needs_no_wait(inst) => self.plain_instruction(inst),
                        Partner::None => {
                            self.instruction(inst, &lines[index + 1..]);
                            if inst.opcode == Opcode::SGetpcB64 {
                                // Only the sign of the distance is known so far.
                                let (origin, sign) = (self.code.len(), data_offset.unwrap_or(0));
                                data_reference =
                                    Some((self.add_to_address(inst.dst, sign), origin));
                            }
                        }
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
                }
                Line::Label(label) => self.label(label),
                Line::Branch { condition, label } => self.branch(condition, label),
                Line::Deleted => {}
            }
        }
        if let Some((word, origin)) = data_reference {
            let data =
                data_offset.unwrap_or(hotshade_isa::rdna::padded_bytes(self.code.len()) as i32);
            self.code[word] = (data - 4 * origin as i32) as u32;
        }
    }

    fn forget(&mut self) {
        self.waits.clear();
        self.hazards.recent.clear();
        self.scalar_reads.unsettled = Default::default();
    }

    #[inline]
    fn needs_no_wait(&self, inst: &Inst) -> bool {
        inst.opcode.info().is_narrow
            && !self.waits.guards(inst)
            && self.hazards.before(inst).is_empty()
    }

    /// The fast path, for arithmetic with nothing special about it. Most instructions take it.
    #[inline]
    fn plain_instruction(&mut self, inst: &Inst) {
        self.prepare(Waitcnt::NONE, Depctr::empty(), &[inst]);
        encode(self.generation, inst, &mut self.code);
        self.instructions += 1;
        self.hazards.after(inst);
    }

    #[inline(never)]
    fn instruction(&mut self, inst: &Inst, next: &[Line]) {
        let mut wait = self.waits.before(inst);
        // An interpolation has a field for its own wait.
        let own_wait =
            (inst.opcode.info().format == Format::Vinterp).then(|| wait.take(Counter::Export));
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
        match inst.opcode {
            Opcode::SEndpgm => self.forget(),
            Opcode::Exp if self.generation.has(Features::EXPORT_PRIORITY_HAZARD) => {
                self.yield_after_export(next)
            }
            _ => {}
        }
    }

    /// After a run of exports, a wave lowers its priority until they are done, as LLVM has it.
    fn yield_after_export(&mut self, next: &[Line]) {
        let is_last = match next
            .iter()
            .find(|line| !matches!(line, Line::Label(_) | Line::Deleted))
        {
            Some(Line::Inst(inst)) => inst.opcode == Opcode::SEndpgm,
            _ => false,
        };
        if let Some(Line::Inst(inst)) = next.first()
            && inst.opcode == Opcode::Exp
            && self.waits.before(inst) == Waitcnt::NONE
        {
            return;
        }
        let steps = [
            (true, Opcode::SSetprio, 0),
            (!is_last, Opcode::SWaitcntExpcnt, 0),
            (true, Opcode::SNop, 0),
            (true, Opcode::SNop, 0),
            (!is_last, Opcode::SSetprio, EXPORT_PRIORITY),
        ];
        for (_, opcode, imm) in steps.into_iter().filter(|step| step.0) {
            self.push(&Inst::control(opcode, imm));
        }
    }

    fn pair(&mut self, [x, y]: [&Inst; 2]) {
        let wait = self.waits.before(x).and(self.waits.before(y));
        self.prepare(
            wait,
            self.hazards.before(x) | self.hazards.before(y),
            &[x, y],
        );
        encode_pair(x, y, &mut self.code);
        self.instructions += 1;
        self.hazards.after(x);
    }

    /// Emits what must come before `insts`, which issue together.
    #[inline(always)]
    fn prepare(&mut self, wait: Waitcnt, mut hazard: Depctr, insts: &[&Inst]) {
        let has_waited = wait != Waitcnt::NONE || !hazard.is_empty();
        if self.scalar_reads.are_watched {
            hazard |= self.scalar_reads.pass(insts);
        }
        if has_waited || !hazard.is_empty() {
            self.wait(wait, hazard);
        }
        if self.has_delays {
            self.instructions +=
                self.hints
                    .delay(insts, has_waited, self.instructions, &mut self.code);
        }
    }

    #[inline(never)]
    fn wait(&mut self, counts: Waitcnt, hazard: Depctr) {
        counts.emit(self.generation, |opcode, imm| {
            if opcode == Opcode::SWaitcnt {
                self.push_control(opcode, imm);
                self.waits
                    .forget_covered(Waitcnt::unpack(self.generation, imm));
            } else {
                self.push(&Inst::control(opcode, imm));
            }
        });
        if !hazard.is_empty() {
            self.push(&hazard.inst());
        }
    }

    #[inline(never)]
    fn push(&mut self, inst: &Inst) {
        encode(self.generation, inst, &mut self.code);
        self.instructions += 1;
        self.waits.after(inst);
        self.hazards.after(inst);
    }

    /// For an instruction that has only an immediate, and whose effects are known to the caller.
    #[inline]
    fn push_control(&mut self, opcode: Opcode, imm: i32) {
        self.code.push(encode_control(self.generation, opcode, imm));
        self.instructions += 1;
    }

    /// Returns the word that holds `bytes`.
    fn add_to_address(&mut self, pair: Operand, bytes: i32) -> usize {
        let low = Inst::new(Opcode::SAddU32, pair, &[pair, Operand::LITERAL]);
        self.instruction(&low.with_literal(bytes as u32), &[]);
        let literal = self.code.len() - 1;
        let sign = Operand::constant((bytes >> 31) as u32);
        let high = Inst::new(Opcode::SAddcU32, pair.plus(1), &[pair.plus(1), sign]);
        self.instruction(&high, &[]);
        literal
    }

    fn label(&mut self, label: u32) {
        self.hints.forget();
        if self.scalar_reads.are_watched {
            self.scalar_reads.label(label);
        }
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
        let scalars = match self.scalar_reads.are_watched {
            true => self.scalar_reads.branch(label, is_backward),
            false => Depctr::empty(),
        };
        if is_backward {
            self.wait(self.waits.drain(), self.hazards.drain() | scalars);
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
        let (word, origin) = if self.is_long.get(self.branches.len()) == Some(&true) {
            self.long_branch(opcode, is_backward)
        } else {
            self.push_control(opcode, 0);
            (self.code.len() - 1, self.code.len())
        };
        self.branches.push(Branch {
            word,
            origin,
            label,
        });
        if opcode == Opcode::SBranch {
            self.forget();
        }
    }

    /// Returns the word that holds the distance, and the one that it counts from.
    fn long_branch(&mut self, opcode: Opcode, is_backward: bool) -> (usize, usize) {
        let (skip, unsettled) = (self.code.len(), self.scalar_reads.unsettled);
        if let Some(opposite) = opcode.opposite() {
            self.push_control(opposite, 0);
        }
        self.instruction(&Inst::new(Opcode::SGetpcB64, SCALAR_TEMPORARY, &[]), &[]);
        let origin = self.code.len();
        // The final distance has this sign, and is too large to be an inline constant.
        let word = self.add_to_address(
            SCALAR_TEMPORARY,
            if is_backward { i32::MIN } else { i32::MAX },
        );
        self.instruction(
            &Inst::new(Opcode::SSetpcB64, Operand::NONE, &[SCALAR_TEMPORARY]),
            &[],
        );
        if opcode.opposite().is_some() {
            self.code[skip] |= (self.code.len() - skip - 1) as u32;
            // A wave that does not jump has skipped any waits.
            self.scalar_reads.unsettled = unsettled;
        }
        (word, origin)
    }

    pub fn has_long_branch(&self) -> bool {
        !self.is_long.is_empty()
    }

    /// Checks that the code is legal, and has only the opcodes that the back end declares.
    pub fn check(&self) -> Result<(), String> {
        static DECLARED: LazyLock<Vec<Opcode>> = LazyLock::new(super::opcodes);
        let mut rest = &self.code[..];
        while !rest.is_empty() {
            let Ok(decoded) = decode(self.generation, rest) else {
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
