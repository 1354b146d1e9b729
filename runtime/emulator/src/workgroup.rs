//! Runs the waves of a workgroup in turns, and lines them up at barriers.

use hotshade_isa::abi::Stage;

use crate::Statistics;
use crate::fault::{Cause, Checked, Fault, stop};
use crate::lanes::LANES;

/// A wave gives way after this many instructions, since it may be spinning for another.
const TURN: u64 = 4096;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    Running,
    AtBarrier,
    Ended,
}

/// The waves of one workgroup at a time, for one instruction set.
pub trait Waves: Send {
    fn count(&self) -> usize;

    /// Gives all waves their entry state, as the launch's `index`th workgroup.
    fn start(&mut self, index: u64, id: [u32; 3]);

    fn state(&self, wave: usize) -> State;

    /// Runs a wave while it can, counting its instructions in `steps`, up to `end`.
    fn run(&mut self, wave: usize, steps: &mut u64, end: u64) -> Checked;

    /// Lets the waves at the barrier go on. One that has ended does not hold it up.
    fn pass_barrier(&mut self);

    /// The address and the text of the instruction at which a wave is.
    fn locate(&self, wave: usize) -> (u64, String);

    /// The estimate for all waves that have run, or zero if they are not timed.
    fn cycles(&self) -> u64;

    /// As [`Statistics::racy_loads`].
    fn racy_loads(&self) -> u64 {
        0
    }

    /// Those of all instructions that have run with an active lane.
    fn mnemonics(&self) -> impl Iterator<Item = &'static str>;
}

/// The state for running one workgroup after another, on one thread.
pub struct Workgroup<W> {
    waves: W,
    steps: u64,
    step_budget: u64,
}

impl<W: Waves> Workgroup<W> {
    pub fn new(waves: W, step_budget: u64) -> Self {
        Self {
            waves,
            steps: 0,
            step_budget,
        }
    }

    /// Runs the launch's `index`th workgroup to its end, or for as long as it `is_wanted`.
    pub fn run(
        &mut self,
        index: u64,
        id: [u32; 3],
        is_wanted: impl Fn() -> bool,
    ) -> Result<(), Fault> {
        self.waves.start(index, id);
        let last_step = self.steps.saturating_add(self.step_budget);
        while is_wanted() {
            for wave in 0..self.waves.count() {
                self.take_turn(wave, last_step)
                    .map_err(|cause| self.fault(id, wave, *cause))?;
            }
            let any_is =
                |state| (0..self.waves.count()).any(|wave| self.waves.state(wave) == state);
            match (any_is(State::Running), any_is(State::AtBarrier)) {
                (true, _) => {}
                (false, true) => self.waves.pass_barrier(),
                (false, false) => break,
            }
        }
        Ok(())
    }

    fn take_turn(&mut self, wave: usize, last_step: u64) -> Checked {
        if self.waves.state(wave) == State::Running && self.steps >= last_step {
            return stop(Cause::StepBudget(self.step_budget));
        }
        let end = last_step.min(self.steps + TURN);
        self.waves.run(wave, &mut self.steps, end)
    }

    fn fault(&self, workgroup: [u32; 3], wave: usize, cause: Cause) -> Fault {
        let (address, instruction) = self.waves.locate(wave);
        Fault {
            address,
            instruction,
            stage: Stage::Compute,
            workgroup,
            wave: wave as u32,
            cause,
        }
    }

    /// Adds all that this has run to `statistics`.
    pub fn add_to(&self, statistics: &mut Statistics) {
        statistics.instructions += self.steps;
        statistics.cycles += self.waves.cycles();
        statistics.racy_loads += self.waves.racy_loads();
        statistics.mnemonics.extend(self.waves.mnemonics());
    }
}

/// How many waves a workgroup of this size has.
pub fn wave_count(size: [u32; 3]) -> u32 {
    size.iter().product::<u32>().div_ceil(LANES as u32)
}

/// The lanes of a wave that have an invocation.
pub fn lanes_in(wave: u32, size: [u32; 3]) -> u32 {
    let rest = size.iter().product::<u32>() - wave * LANES as u32;
    u32::MAX >> (LANES as u32).saturating_sub(rest)
}

pub fn invocation_id(wave: u32, lane: usize, [width, height, _]: [u32; 3]) -> [u32; 3] {
    let flat = wave * LANES as u32 + lane as u32;
    [flat % width, flat / width % height, flat / width / height]
}
