//! The waves of a workgroup, and what they share.

use hotshade_isa::rdna::{Features, Operand};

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
    user_sgprs: &'a [(u8, u32)],
    waves: Vec<Wave<'a>>,
    shared: Shared<'a>,
    /// Whether each instruction has run with an active lane.
    has_run: Vec<bool>,
}

impl<'a> Waves<'a> {
    pub fn new(launch: &'a Launch<'a, Program>, user_sgprs: &'a [(u8, u32)]) -> Self {
        let program = launch.program;
        let waves = wave_count(program.workgroup_size);
        Self {
            launch,
            user_sgprs,
            waves: (0..waves)
                .map(|index| Wave::new(index, &program.code, launch.settings.is_timed))
                .collect(),
            shared: Shared {
                code: &program.code,
                memory: launch.memory,
                lds: Lds::new(program.descriptor.lds_bytes, launch.strays.cloned()),
                coherence: Coherence::new(
                    &program.code,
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
            start(wave, self.launch.program, self.user_sgprs, id);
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
        let wgp_mode = self.launch.program.descriptor.wgp_mode();
        let finished = self.waves.iter_mut().map(|wave| {
            wave.signalled
                .take()
                .unwrap_or(wave.counters.released(wgp_mode))
        });
        self.shared.coherence.pass_barrier(finished);
        for wave in &mut self.waves {
            if wave.state == State::AtBarrier {
                wave.state = State::Running;
            }
        }
    }

    fn locate(&self, wave: usize) -> (u64, String) {
        let op = &self.shared.code.ops[self.waves[wave].next];
        (op.address, op.decoded.to_string())
    }

    fn cycles(&self) -> u64 {
        self.waves.iter().map(Wave::cycles).sum()
    }

    fn racy_loads(&self) -> u64 {
        self.shared.coherence.racy_loads()
    }

    fn mnemonics(&self) -> impl Iterator<Item = &'static str> {
        self.shared.code.mnemonics(&self.has_run)
    }
}

/// Gives a wave the entry state that the kernel descriptor asks for.
fn start(wave: &mut Wave<'_>, program: &Program, user_sgprs: &[(u8, u32)], workgroup: [u32; 3]) {
    let descriptor = &program.descriptor;
    let size = program.workgroup_size;
    let lanes = lanes_in(wave.index, size);
    wave.start(Scalar::known(lanes));

    let generation = program.code.generation;
    let dimensions = descriptor.invocation_id_dimensions().min(3) as u16;
    let is_packed = generation.has(Features::PACKED_INVOCATION_IDS);
    for lane in lanes_of(lanes) {
        let ids = (0..dimensions).zip(invocation_id(wave.index, lane, size));
        let packed = ids.clone().map(|(axis, id)| id << (10 * axis)).sum();
        for (register, id) in ids.take(if is_packed { 1 } else { 3 }) {
            let value = Scalar::known(if is_packed { packed } else { id });
            wave.file.write_lane(Operand::vgpr(register), lane, value);
        }
    }

    for &(number, value) in user_sgprs {
        wave.set_entry_sgpr(Operand::sgpr(number.into()), value);
    }

    let enabled = descriptor.workgroup_ids();
    let ids = [0, 1, 2].map(|axis| enabled[axis].then_some(workgroup[axis]));
    if generation.has(Features::IDS_IN_TRAP_REGISTERS) {
        let [x, y, z] = ids;
        let y_and_z = y
            .or(z)
            .map(|_| y.unwrap_or(0) & 0xffff | z.unwrap_or(0) << 16);
        for (number, value) in [(9, x), (7, y_and_z)] {
            value
                .into_iter()
                .for_each(|value| wave.set_entry_sgpr(Operand::trap_register(number), value));
        }
        return;
    }
    let has_offset = descriptor.scratch_enabled() && !generation.has(Features::READY_SCRATCH);
    // The number of waves, this one's place among them twice, and whether it is the first.
    let place =
        wave_count(size) | wave.index << 6 | wave.index << 20 | u32::from(wave.index == 0) << 31;
    let system = ids
        .into_iter()
        .flatten()
        .chain(descriptor.wants_wave_place().then_some(place))
        .chain(has_offset.then_some(wave.scratch.offset));
    for (number, value) in (descriptor.user_sgprs()..).zip(system) {
        wave.set_entry_sgpr(Operand::sgpr(number), value);
    }
}
