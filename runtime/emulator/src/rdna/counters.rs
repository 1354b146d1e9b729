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
    /// What had been issued at the last wait for `vm_vsrc(0)`, and so is on its way in order.
    sent: Progress,
    /// The last load into each register, by its code.
    loads: Box<[Ticket; 512]>,
    /// Where that is tracked: the lanes of each vector register that unfinished loads will write.
    lanes: Option<Vec<(Operand, Ticket, u32)>>,
    /// The registers that exports may still read.
    locked: Vec<(Operand, Ticket)>,
    /// The last load into any register, for each queue.
    last_loads: Progress,
    loads_in_flight: bool,
}

impl Counters {
    /// A load writes only its active lanes. Unless waits are checked `by_lane`, it blocks them all, as
    /// Hotshade's compiler and LLVM assume.
    pub fn new(by_lane: bool) -> Self {
        Self {
            issued: Progress::default(),
            finished: Progress::default(),
            sent: Progress::default(),
            loads: Box::new([Ticket::default(); 512]),
            lanes: by_lane.then(Vec::new),
            locked: Vec::new(),
            last_loads: Progress::default(),
            loads_in_flight: false,
        }
    }

    /// Checks that `op` touches no register that a load may still write, and overwrites none that an
    /// export may still read.
    #[inline(always)]
    pub fn check(&self, op: &Op, exec: u32) -> Checked {
        match self.loads_in_flight || !self.locked.is_empty() {
            true => self.check_registers(op, exec),
            false => Ok(()),
        }
    }

    fn check_registers(&self, op: &Op, exec: u32) -> Checked {
        if let Some((register, _)) = self.locked.iter().find(|lock| op.writes.contains(&lock.0)) {
            let register = register.to_string();
            return stop(Cause::ExportInFlight { register });
        }
        if !self.loads_in_flight {
            return Ok(());
        }
        let generation = op.decoded.generation;
        // A load may overwrite the result of one that is sure to return before it.
        let ordered = op.queue.filter(|&queue| match queue {
            Queue::VectorLoads | Queue::Samples => !generation.has(Features::LOAD_ORDER_HAZARD),
            _ => queue != Queue::ScalarLoads,
        });
        let follows =
            |earlier: Ticket| Some(earlier.queue) == ordered && earlier.samples == samples(op);
        let lanes = if op.stays_in_lane { exec } else { !0 };
        let obstacle = |register: Operand, is_written: bool| {
            let blocks =
                |&load: &Ticket| !(self.finished.covers(load) || is_written && follows(load));
            let load = match &self.lanes {
                Some(loads) if register.is_vgpr() => {
                    let own = loads
                        .iter()
                        .filter(|load| load.0 == register && load.2 & lanes != 0);
                    own.map(|load| load.1).find(blocks)
                }
                _ => Some(self.loads[usize::from(register.code())]).filter(blocks),
            };
            load.map(|load| (register, load))
        };
        let read = op.reads.iter().find_map(|&it| obstacle(it, false));
        match read.or_else(|| op.writes.iter().find_map(|&it| obstacle(it, true))) {
            None => Ok(()),
            Some((register, load)) => stop(Cause::MissingWait {
                register: register.to_string(),
                counter: load.queue.counter_name(generation),
            }),
        }
    }

    /// Starts `op` in `queue`.
    pub fn issue(&mut self, op: &Op, queue: Queue, exec: u32) -> Ticket {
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
            if let Some(loads) = &mut self.lanes {
                loads.push((
                    *register,
                    ticket,
                    if queue == Queue::Parameters { !0 } else { exec },
                ));
            }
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
        if let Some(loads) = &mut self.lanes {
            loads.retain(|load| !self.finished.covers(load.1));
        }
        let mut queues = self.last_loads.0.iter().zip(self.finished.0);
        self.loads_in_flight = queues.any(|(&last, finished)| last > finished);
    }

    /// Waits until at most `outstanding` operations of `queue` are unfinished.
    fn wait_for(&mut self, queue: Queue, outstanding: u64) {
        let proven = self.issued.0[queue as usize].saturating_sub(outstanding);
        let finished = &mut self.finished.0[queue as usize];
        *finished = proven.max(*finished);
    }

    pub fn wait_until_sent(&mut self) {
        self.sent = self.issued;
    }

    /// What the other waves of the workgroup are sure to see. On one compute unit, accesses take effect
    /// in the order in which they are sent.
    pub fn released(&self, wgp_mode: bool) -> Progress {
        let sent = if wgp_mode { &self.finished } else { &self.sent };
        Progress(std::array::from_fn(|queue| {
            self.finished.0[queue].max(sent.0[queue])
        }))
    }

    /// Finishes everything, as the end of a wave does.
    pub fn drain(&mut self) {
        self.finished = self.issued;
        self.locked.clear();
        self.lanes.iter_mut().for_each(Vec::clear);
        self.loads_in_flight = false;
    }
}

fn samples(op: &Op) -> bool {
    op.decoded.inst.opcode.info().has_sampler()
}
