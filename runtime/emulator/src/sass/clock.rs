//! An estimate of the cycles that one warp would take with a scheduler to itself.
//!
//! An instruction costs its stall count. One of variable latency has a fixed one here, which is paid
//! at the wait for its scoreboard. The figures are round ones for comparing code; no GPU has
//! calibrated them.

use std::collections::VecDeque;

use hotshade_isa::sass::{Control, Inst, Opcode, Operand, Unit};

/// Beyond the branch's own stall.
const TAKEN_BRANCH: u64 = 10;
/// Until an instruction of variable latency has read its sources.
const READ_LATENCY: u64 = 12;
/// The most instructions that a scoreboard counts.
const SCOREBOARD_LIMIT: usize = 63;

#[derive(Default)]
pub struct Clock {
    /// It runs on from one warp to the next.
    pub cycles: u64,
    /// When the instructions that each scoreboard counts finish.
    scoreboards: [VecDeque<u64>; Control::SCOREBOARDS as usize],
}

fn latency(unit: Unit) -> u64 {
    match unit {
        Unit::Texture => 400,
        Unit::Global => 320,
        Unit::Transcendental => 20,
        _ => 30,
    }
}

impl Clock {
    pub fn start(&mut self) {
        self.scoreboards.iter_mut().for_each(VecDeque::clear);
    }

    /// Counts `inst`, which has just issued. Without an active lane it reaches no unit.
    #[inline(never)]
    pub fn count(&mut self, inst: &Inst, has_lanes: bool, has_jumped: bool) {
        let control = inst.control;
        for scoreboard in (0..Control::SCOREBOARDS).filter(|bit| control.wait >> bit & 1 != 0) {
            self.wait(scoreboard.into(), 0);
        }
        if let (Opcode::Depbar, [Operand::Immediate(scoreboard), Operand::Immediate(left), _]) =
            (inst.opcode, inst.src)
        {
            self.wait(scoreboard as usize, left as usize);
        }
        for (scoreboard, latency) in [
            (control.read_scoreboard, READ_LATENCY),
            (control.write_scoreboard, latency(inst.opcode.unit())),
        ] {
            if let Some(scoreboard) = scoreboard.map(usize::from) {
                self.wait(scoreboard, SCOREBOARD_LIMIT - 1);
                self.scoreboards[scoreboard]
                    .push_back(self.cycles + u64::from(has_lanes) * latency);
            }
        }
        self.cycles += u64::from(control.stall.max(1)) + u64::from(has_jumped) * TAKEN_BRANCH;
    }

    fn wait(&mut self, scoreboard: usize, left: usize) {
        let unfinished = &mut self.scoreboards[scoreboard];
        let awaited = unfinished.drain(..unfinished.len().saturating_sub(left));
        self.cycles = awaited.fold(self.cycles, u64::max);
    }
}
