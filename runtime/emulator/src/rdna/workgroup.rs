//! The waves of a workgroup, and what they share.

use super::Program;
use super::coherence::Coherence;
use super::lds::Lds;
use super::wave::{Shared, Wave};
use crate::fault::Checked;
use crate::launch::Launch;
use crate::workgroup::{self, State, wave_count};

pub struct Waves<'a> {
    waves: Vec<Wave>,
    shared: Shared<'a>,
    /// Whether each instruction has run with an active lane.
    has_run: Vec<bool>,
}

impl<'a> Waves<'a> {
    pub fn new(launch: &'a Launch<'a, Program>) -> Self {
        let program = launch.program;
        let waves = wave_count(program.workgroup_size);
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
            has_run: vec![false; program.ops.len()],
        }
    }
}

impl workgroup::Waves for Waves<'_> {
    fn count(&self) -> usize {
        self.waves.len()
    }

    fn start(&mut self, index: u64, id: [u32; 3]) {
        self.shared.lds.reset();
        self.shared.coherence.start(index);
        for wave in &mut self.waves {
            wave.start(self.shared.launch, id);
        }
    }

    fn state(&self, wave: usize) -> State {
        self.waves[wave].state
    }

    fn run(&mut self, wave: usize, steps: &mut u64, end: u64) -> Checked {
        let (wave, ops) = (&mut self.waves[wave], &self.shared.launch.program.ops);
        while wave.state == State::Running && *steps < end {
            *steps += 1;
            self.has_run[wave.next] |= wave.file.exec() != 0;
            wave.step(&ops[wave.next], &mut self.shared)?;
        }
        Ok(())
    }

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

    fn locate(&self, wave: usize) -> (u64, String) {
        let op = &self.shared.launch.program.ops[self.waves[wave].next];
        (op.address, op.decoded.to_string())
    }

    fn mnemonics(&self) -> impl Iterator<Item = &'static str> {
        let ops = self.shared.launch.program.ops.iter().zip(&self.has_run);
        let insts = ops
            .filter(|(_, has_run)| **has_run)
            .flat_map(|(op, _)| op.decoded.insts());
        insts.map(|inst| inst.opcode.mnemonic())
    }
}
