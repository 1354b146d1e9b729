//! An estimate of the cycles that one wave would take with a SIMD to itself.
//!
//! Instructions issue in order. One that reads a result of arithmetic waits for it, whether or not an
//! `s_delay_alu` says so. A memory operation has a fixed latency, paid at the wait that needs it.
//! The figures are round ones for comparing code; no GPU has calibrated them.

use std::collections::VecDeque;

use hotshade_isa::rdna::{Class, Counter, Features, Format, Inst, Opcode, Type};

use super::program::Op;

const TAKEN_BRANCH: u64 = 16;
/// A wave stalls when this many operations of one counter are unfinished.
const COUNTER_LIMIT: usize = 63;

pub struct Clock {
    /// It runs on from one wave to the next.
    pub cycles: u64,
    /// When arithmetic has written each register, by its code.
    ready: [u64; 512],
    transcendental_unit_is_free: u64,
    /// When the unfinished operations of each counter finish.
    counters: [VecDeque<u64>; Counter::ALL.len()],
}

/// The cycles that it takes to issue, and those from its issue to its result. A VOPD pair costs as
/// much as its first half.
fn cost(inst: &Inst) -> (u64, u64) {
    use Opcode::*;
    let info = inst.opcode.info();
    match (info.class, inst.opcode) {
        (_, SDelayAlu | SClause) => (0, 0),
        (_, SNop) => (inst.imm as u64 + 1, 0),
        (Class::Valu | Class::Transcendental, _) if info.src[0].ty == Type::F64 => (16, 38),
        (_, VMulLoU32 | VMulHiU32 | VMulHiI32 | VMadU64U32 | VMadI64I32) => (4, 8),
        (Class::Valu, _) => (1, 5),
        (Class::Transcendental, _) => (1, 10),
        (Class::Salu, _) => (1, 2),
        _ => (1, 0),
    }
}

fn memory_latency(inst: &Inst, counter: Counter) -> u64 {
    match counter {
        Counter::Load | Counter::Sample if inst.format() == Format::Mimg => 400,
        Counter::Load | Counter::Sample | Counter::Store => 320,
        Counter::Lds | Counter::Scalar => 40,
        Counter::Export => 20,
    }
}

impl Clock {
    pub fn new() -> Self {
        Self {
            cycles: 0,
            ready: [0; 512],
            transcendental_unit_is_free: 0,
            counters: Default::default(),
        }
    }

    /// Counts `op`, which has just run.
    #[inline(never)]
    pub fn count(&mut self, op: &Op, has_jumped: bool) {
        let inst = &op.decoded.inst;
        if let Some(counts) = op.wait {
            for counter in Counter::ALL {
                self.wait(counter, counts.get(counter).into());
            }
        } else if inst.opcode == Opcode::SEndpgm {
            self.counters.iter_mut().for_each(VecDeque::clear);
        }
        let sources = op
            .reads
            .iter()
            .map(|register| self.ready[usize::from(register.code())]);
        self.cycles = sources.fold(self.cycles, u64::max);
        if op.class == Class::Transcendental {
            self.cycles = self.cycles.max(self.transcendental_unit_is_free);
            self.transcendental_unit_is_free = self.cycles + 4;
        }
        let (issue, latency) = cost(inst);
        for register in &op.writes {
            self.ready[usize::from(register.code())] = self.cycles + latency;
        }
        if let Some(queue) = op.queue {
            let counter = match queue.counter() {
                Counter::Scalar if !op.decoded.generation.has(Features::SPLIT_COUNTERS) => {
                    Counter::Lds
                }
                counter => counter,
            };
            self.wait(counter, COUNTER_LIMIT - 1);
            self.counters[counter as usize].push_back(self.cycles + memory_latency(inst, counter));
        }
        self.cycles += if has_jumped { TAKEN_BRANCH } else { issue };
    }

    fn wait(&mut self, counter: Counter, left: usize) {
        let unfinished = &mut self.counters[counter as usize];
        let awaited = unfinished.drain(..unfinished.len().saturating_sub(left));
        self.cycles = awaited.fold(self.cycles, u64::max);
    }
}
