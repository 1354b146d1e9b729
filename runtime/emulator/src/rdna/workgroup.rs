//! The waves of a workgroup, and what they share.

use hotshade_isa::rdna::Operand;

use super::Program;
use super::coherence::Coherence;
use super::lds::Lds;
use super::ports::NoPorts;
use super::wave::{Shared, Wave};
use crate::fault::Checked;
use crate::lanes::{Scalar, lanes_of};
use crate::launch::Launch;
use crate::workgroup::{self, State, invocation_id, lanes_in, wave_count};

pub struct Waves<'a> {
    launch: &'a Launch<'a, Program>,
    waves: Vec<Wave<'a>>,
    shared: Shared<'a>,
    /// Whether each instruction has run with an active lane.
    has_run: Vec<bool>,
}

impl<'a> Waves<'a> {
    pub fn new(launch: &'a Launch<'a, Program>) -> Self {
        let program = launch.program;
        let waves = wave_count(program.workgroup_size);
        Self {
            launch,
            waves: (0..waves)
                .map(|index| Wave::new(index, &program.code, launch.settings.is_timed))
                .collect(),
            shared: Shared {
                code: &program.code,
                memory: launch.memory,
                lds: Lds::new(program.descriptor.lds_bytes),
                coherence: Coherence::new(
                    waves as usize,
                    program.descriptor.wgp_mode(),
                    program.has_barrier,
                ),
            },
            has_run: vec![false; program.code.ops.len()],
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
            start(wave, self.launch, id);
        }
    }

    fn state(&self, wave: usize) -> State {
        self.waves[wave].state
    }

    fn run(&mut self, wave: usize, steps: &mut u64, end: u64) -> Checked {
        let (wave, ops) = (&mut self.waves[wave], &self.shared.code.ops);
        while wave.state == State::Running && *steps < end {
            *steps += 1;
            self.has_run[wave.next] |= wave.file.exec() != 0;
            wave.step(&ops[wave.next], &mut self.shared, &mut NoPorts)?;
            #[cfg(target_arch = "x86_64")]
            wave.run_quickly(ops, &mut self.has_run, steps, end)?;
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
        let op = &self.shared.code.ops[self.waves[wave].next];
        (op.address, op.decoded.to_string())
    }

    fn cycles(&self) -> u64 {
        self.waves.iter().map(Wave::cycles).sum()
    }

    fn mnemonics(&self) -> impl Iterator<Item = &'static str> {
        self.shared.code.mnemonics(&self.has_run)
    }
}

/// Gives a wave the entry state that the kernel descriptor asks for.
fn start(wave: &mut Wave<'_>, launch: &Launch<'_, Program>, workgroup: [u32; 3]) {
    let descriptor = &launch.program.descriptor;
    let size = launch.program.workgroup_size;
    let lanes = lanes_in(wave.index, size);
    wave.start(Scalar::known(lanes));

    let valid_ids = (1 << (10 * descriptor.invocation_id_dimensions().min(3))) - 1;
    for lane in lanes_of(lanes) {
        let [x, y, z] = invocation_id(wave.index, lane, size);
        let ids = x | y << 10 | z << 20;
        wave.file
            .write_lane(Operand::vgpr(0), lane, Scalar::known(ids & valid_ids));
    }
    let arguments = [launch.arguments.0 as u32, (launch.arguments.0 >> 32) as u32];
    let user = (0..)
        .zip(arguments)
        .filter(|_| descriptor.wants_arguments());
    let ids = workgroup.into_iter().zip(descriptor.workgroup_ids());
    let ids = ids.filter_map(|(id, enabled)| enabled.then_some(id));
    for (number, value) in user.chain((descriptor.user_sgprs()..).zip(ids)) {
        wave.set_entry_sgpr(number, value);
    }
}
