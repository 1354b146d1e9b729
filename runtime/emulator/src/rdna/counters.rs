//! The wait counters: which of a wave's memory operations are known to have finished.
//!
//! Nothing finishes until a wait proves it, so a missing wait shows however fast memory might be.

use hotshade_isa::rdna::{
    Class, Counter, Export, ExportTarget, Features, Generation, Inst, Operand, Waitcnt,
};

use super::program::Op;
use crate::fault::{Cause, Checked, stop};

/// A queue of operations. All but scalar loads finish in the order in which they were issued.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Queue {
    #[default]
    VectorLoads,
    Samples,
    VectorStores,
    Lds,
    ScalarLoads,
    Parameters,
    PixelExports,
    PositionExports,
    ParameterExports,
    PrimitiveExports,
}

const QUEUES: usize = Queue::ALL.len();

impl Queue {
    const ALL: [Self; 10] = {
        use Queue::*;
        [
            VectorLoads,
            Samples,
            VectorStores,
            Lds,
            ScalarLoads,
            Parameters,
            PixelExports,
            PositionExports,
            ParameterExports,
            PrimitiveExports,
        ]
    };

    /// The queue that `inst` joins.
    pub fn of(generation: Generation, inst: &Inst) -> Option<Self> {
        Some(match Counter::of(generation, inst)? {
            Counter::Load => Self::VectorLoads,
            Counter::Sample => Self::Samples,
            Counter::Store => Self::VectorStores,
            Counter::Lds => Self::Lds,
            Counter::Scalar => Self::ScalarLoads,
            Counter::Export if inst.opcode.info().class == Class::Parameter => Self::Parameters,
            Counter::Export => match Export::unpack(inst.imm)?.target {
                ExportTarget::Position(_) => Self::PositionExports,
                ExportTarget::Parameter(_) => Self::ParameterExports,
                ExportTarget::Primitive => Self::PrimitiveExports,
                _ => Self::PixelExports,
            },
        })
    }

    pub fn counter(self) -> Counter {
        match self {
            Self::VectorLoads => Counter::Load,
            Self::Samples => Counter::Sample,
            Self::VectorStores => Counter::Store,
            Self::Lds => Counter::Lds,
            Self::ScalarLoads => Counter::Scalar,
            _ => Counter::Export,
        }
    }

    /// What a wait for it names.
    pub fn counter_name(self, generation: Generation) -> &'static str {
        match self {
            Self::ScalarLoads if generation.has(Features::SPLIT_COUNTERS) => "kmcnt(0)",
            Self::ScalarLoads => "lgkmcnt(0)",
            _ => self.counter().name(generation),
        }
    }
}

/// An operation, by its place in its queue. The default stands for one that finished long ago.
#[derive(Clone, Copy, Default)]
pub struct Ticket {
    pub queue: Queue,
    /// Whether it has a sampler. Such loads may count in order with the others, but write out of order.
    samples: bool,
    number: u64,
}

/// A count of operations for each queue.
#[derive(Clone, Copy, Default)]
pub struct Progress([u64; QUEUES]);

impl Progress {
    #[inline]
    pub fn covers(&self, ticket: Ticket) -> bool {
        self.0[ticket.queue as usize] >= ticket.number
    }
}

/// The counts run on from one workgroup to the next, so nothing needs clearing between them.
pub struct Counters {
    issued: Progress,
    pub finished: Progress,
    /// The last load into each register, by its code.
    loads: Box<[Ticket; 512]>,
    /// The registers that exports may still read.
    locked: Vec<(Operand, Ticket)>,
    /// The last load into any register, for each queue.
    last_loads: Progress,
    loads_in_flight: bool,
}

impl Default for Counters {
    fn default() -> Self {
        Self {
            issued: Progress::default(),
            finished: Progress::default(),
            loads: Box::new([Ticket::default(); 512]),
            locked: Vec::new(),
            last_loads: Progress::default(),
            loads_in_flight: false,
        }
    }
}

impl Counters {
    /// Checks that `op` touches no register that a load may still write, and overwrites none that an
    /// export may still read.
    #[inline(always)]
    pub fn check(&self, op: &Op) -> Checked {
        match self.loads_in_flight || !self.locked.is_empty() {
            true => self.check_registers(op),
            false => Ok(()),
        }
    }

    fn check_registers(&self, op: &Op) -> Checked {
        if let Some((register, _)) = self.locked.iter().find(|lock| op.writes.contains(&lock.0)) {
            let register = register.to_string();
            return stop(Cause::ExportInFlight { register });
        }
        if !self.loads_in_flight {
            return Ok(());
        }
        let generation = op.decoded.generation;
        let ticket = |register: &Operand| self.loads[usize::from(register.code())];
        let pending = |register: &&Operand| !self.finished.covers(ticket(register));
        // A load may overwrite the result of one that is sure to return before it.
        let ordered = op.queue.filter(|&queue| match queue {
            Queue::VectorLoads | Queue::Samples => !generation.has(Features::LOAD_ORDER_HAZARD),
            _ => queue != Queue::ScalarLoads,
        });
        let follows =
            |earlier: Ticket| Some(earlier.queue) == ordered && earlier.samples == samples(op);
        let overtakes = |register: &&Operand| pending(register) && !follows(ticket(register));
        match op
            .reads
            .iter()
            .find(pending)
            .or_else(|| op.writes.iter().find(overtakes))
        {
            None => Ok(()),
            Some(register) => stop(Cause::MissingWait {
                register: register.to_string(),
                counter: ticket(register).queue.counter_name(generation),
            }),
        }
    }

    /// Starts `op` in `queue`.
    pub fn issue(&mut self, op: &Op, queue: Queue) -> Ticket {
        self.issued.0[queue as usize] += 1;
        let number = self.issued.0[queue as usize];
        let ticket = Ticket {
            queue,
            samples: samples(op),
            number,
        };
        if op.class == Class::Export {
            let read = op.reads.iter().chain(&[Operand::EXEC_LO]);
            self.locked.extend(read.map(|&register| (register, ticket)));
        }
        for register in &op.writes {
            self.loads[usize::from(register.code())] = ticket;
            self.last_loads.0[queue as usize] = number;
            self.loads_in_flight = true;
        }
        ticket
    }

    pub fn wait(&mut self, counts: Waitcnt) {
        for queue in Queue::ALL {
            // Scalar loads overtake each other, so no other count says which have finished.
            let count = counts.get(queue.counter());
            if queue != Queue::ScalarLoads || count == 0 {
                self.wait_for(queue, count.into());
            }
        }
        self.locked.retain(|lock| !self.finished.covers(lock.1));
        let mut queues = self.last_loads.0.iter().zip(self.finished.0);
        self.loads_in_flight = queues.any(|(&last, finished)| last > finished);
    }

    /// Waits until at most `outstanding` operations of `queue` are unfinished.
    fn wait_for(&mut self, queue: Queue, outstanding: u64) {
        let proven = self.issued.0[queue as usize].saturating_sub(outstanding);
        let finished = &mut self.finished.0[queue as usize];
        *finished = proven.max(*finished);
    }

    /// Finishes everything, as the end of a wave does.
    pub fn drain(&mut self) {
        self.finished = self.issued;
        self.locked.clear();
        self.loads_in_flight = false;
    }
}

fn samples(op: &Op) -> bool {
    op.decoded.inst.opcode.info().has_sampler()
}
