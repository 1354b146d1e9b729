//! Runs the waves of a workgroup in turns, and lines them up at barriers.

use super::coherence::Coherence;
use super::lds::Lds;
use super::registers::LANES;
use super::wave::{Shared, State, Wave};
use crate::Statistics;
use crate::fault::{Cause, Checked, Fault, stop};
use crate::launch::Launch;

/// A wave gives way after this many instructions, since it may be spinning for another.
const TURN: u64 = 4096;

/// The state for running one workgroup after another, on one thread.
pub struct Workgroup<'a> {
    waves: Vec<Wave>,
    shared: Shared<'a>,
    steps: u64,
    /// Whether each instruction has run with an active lane.
    has_run: Vec<bool>,
}

impl<'a> Workgroup<'a> {
    pub fn new(launch: &'a Launch<'a>) -> Self {
        let program = launch.program;
        let waves = program
            .workgroup_size
            .iter()
            .product::<u32>()
            .div_ceil(LANES as u32);
        Self {
            waves: (0..waves).map(|index| Wave::new(index, program)).collect(),
            shared: Shared {
                launch,
                lds: Lds::new(program.descriptor.lds_bytes),
                coherence: Coherence::new(
                    waves as usize,
                    program.descriptor.wgp_mode(),
                    program.has_barrier,
                ),
            },
            steps: 0,
            has_run: vec![false; program.ops.len()],
        }
    }

    /// Runs the launch's `index`th workgroup to its end, or for as long as it `is_wanted`.
    pub fn run(&mut self, index: u64, is_wanted: impl Fn() -> bool) -> Result<(), Fault> {
        let launch = self.shared.launch;
        let id = launch.workgroup_id(index);
        self.shared.lds.reset();
        self.shared.coherence.start(index);
        for wave in &mut self.waves {
            wave.start(launch, id);
        }
        let last_step = self.steps.saturating_add(launch.step_budget);
        while is_wanted() {
            for wave in 0..self.waves.len() {
                self.take_turn(wave, last_step)
                    .map_err(|cause| self.fault(id, wave, *cause))?;
            }
            let any_is = |state| self.waves.iter().any(|wave| wave.state == state);
            match (any_is(State::Running), any_is(State::AtBarrier)) {
                (true, _) => {}
                (false, true) => self.pass_barrier(),
                (false, false) => break,
            }
        }
        Ok(())
    }

    fn take_turn(&mut self, wave: usize, last_step: u64) -> Checked {
        let launch = self.shared.launch;
        let wave = &mut self.waves[wave];
        if wave.state == State::Running && self.steps == last_step {
            return stop(Cause::StepBudget(launch.step_budget));
        }
        let end = last_step.min(self.steps + TURN);
        while wave.state == State::Running && self.steps < end {
            self.steps += 1;
            self.has_run[wave.next] |= wave.file.exec() != 0;
            wave.step(&launch.program.ops[wave.next], &mut self.shared)?;
        }
        Ok(())
    }

    /// A wave that has ended does not hold a barrier up.
    fn pass_barrier(&mut self) {
        let finished = self.waves.iter().map(|wave| wave.counters.finished);
        self.shared.coherence.pass_barrier(finished);
        for wave in self
            .waves
            .iter_mut()
            .filter(|wave| wave.state == State::AtBarrier)
        {
            wave.state = State::Running;
        }
    }

    fn fault(&self, workgroup: [u32; 3], wave: usize, cause: Cause) -> Fault {
        let wave = &self.waves[wave];
        let op = &self.shared.launch.program.ops[wave.next];
        Fault {
            address: op.address,
            instruction: op.decoded.to_string(),
            workgroup,
            wave: wave.index,
            cause,
        }
    }

    /// Adds all that this has run to `statistics`.
    pub fn add_to(&self, statistics: &mut Statistics) {
        statistics.instructions += self.steps;
        let ops = self.shared.launch.program.ops.iter().zip(&self.has_run);
        let insts = ops
            .filter(|(_, has_run)| **has_run)
            .flat_map(|(op, _)| op.decoded.insts());
        statistics
            .mnemonics
            .extend(insts.map(|inst| inst.opcode.mnemonic()));
    }
}
