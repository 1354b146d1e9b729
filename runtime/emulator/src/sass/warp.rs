//! The warps of a workgroup, and the step that runs an instruction.

use hotshade_device::Address;
use hotshade_isa::sass::{INSTRUCTION_BYTES, Inst, Opcode, Operand, SpecialRegister, Unit};

use super::clock::Clock;
use super::divergence::{Paths, Wait};
use super::flow::{address_of, target_of};
use super::memory::{Local, Memories};
use super::registers::{Banks, RegisterFile};
use super::{Objects, Program, arithmetic, halves, images, wide};
use crate::fault::{Cause, Checked, stop};
use crate::lanes::{LANES, Scalar, Vector, lanes_of, require_lanes};
use crate::launch::Launch;
use crate::memory::Memory;
use crate::workgroup::{State, Waves, invocation_id, lanes_in, wave_count};

pub struct Warps<'a> {
    warps: Vec<Warp>,
    shared: Shared<'a>,
    /// Whether each instruction has run with an active lane.
    has_run: Vec<bool>,
}

struct Shared<'a> {
    program: &'a Program,
    id: [u32; 3],
    banks: Banks<'a>,
    memories: Memories<'a>,
    memory: &'a Memory,
    objects: &'a Objects,
}

struct Warp {
    index: u32,
    paths: Paths,
    file: RegisterFile,
    local: Local,
    clock: Option<Clock>,
}

impl<'a> Warps<'a> {
    pub fn new(launch: &'a Launch<'a, Program>, arguments: Address, objects: &'a Objects) -> Self {
        let program = launch.program;
        let warp = |index| Warp {
            index,
            paths: Paths::new(0, false),
            file: RegisterFile::new(program.kernel.registers),
            local: Local::new(program.kernel.local_bytes),
            clock: launch.settings.is_timed.then(Clock::default),
        };
        Self {
            warps: (0..wave_count(program.workgroup_size)).map(warp).collect(),
            shared: Shared {
                program,
                id: [0; 3],
                memory: launch.memory,
                objects,
                banks: Banks::new(launch, arguments),
                memories: Memories::new(launch.memory, &program.kernel),
            },
            has_run: vec![false; program.insts.len()],
        }
    }
}

impl Waves for Warps<'_> {
    fn count(&self) -> usize {
        self.warps.len()
    }

    fn start(&mut self, index: u64, id: [u32; 3]) {
        self.shared.id = id;
        self.shared.memories.start(index);
        for warp in &mut self.warps {
            let lanes = lanes_in(warp.index, self.shared.program.workgroup_size);
            warp.paths = Paths::new(lanes, (index + u64::from(warp.index)) % 2 == 1);
            warp.file.reset();
            warp.local.reset();
            warp.clock.iter_mut().for_each(Clock::start);
        }
    }

    fn state(&self, warp: usize) -> State {
        self.warps[warp].paths.state
    }

    fn run(&mut self, warp: usize, steps: &mut u64, end: u64) -> Checked {
        let (warp, insts) = (&mut self.warps[warp], &self.shared.program.insts);
        // The paths of a warp share its uniform registers, so as on a GPU they change only at a jump.
        let mut has_jumped = true;
        while warp.paths.state == State::Running && (*steps < end || !has_jumped) {
            *steps += 1;
            let next = warp.paths.current.next;
            let has_lanes = warp.step(&insts[next], &mut self.shared)?;
            self.has_run[next] |= has_lanes;
            if let Some(clock) = &mut warp.clock {
                let is_elsewhere =
                    warp.paths.state == State::Running && warp.paths.current.next != next + 1;
                clock.count(&insts[next], has_lanes, is_elsewhere);
            }
            has_jumped = warp.paths.current.next != next + 1 || warp.paths.is_whole();
            #[cfg(target_arch = "x86_64")]
            if warp.paths.state == State::Running && warp.clock.is_none() {
                let before = *steps;
                let stretch = super::quick::Stretch {
                    program: self.shared.program,
                    banks: &self.shared.banks,
                    path: &mut warp.paths.current,
                    file: &mut warp.file,
                    has_run: &mut self.has_run,
                };
                stretch.run(steps, end)?;
                has_jumped &= *steps == before || warp.paths.is_whole();
            }
        }
        warp.paths.rotate();
        Ok(())
    }

    fn pass_barrier(&mut self) {
        self.warps
            .iter_mut()
            .for_each(|warp| warp.paths.pass_barrier());
    }

    fn locate(&self, warp: usize) -> (u64, String) {
        let index = self.warps[warp].paths.current.next;
        let address = address_of(index);
        let program = self.shared.program;
        (
            address,
            program.kernel.sm.text(&program.insts[index], address),
        )
    }

    fn cycles(&self) -> u64 {
        let clocks = self.warps.iter().flat_map(|warp| &warp.clock);
        clocks.map(|clock| clock.cycles).sum()
    }

    fn mnemonics(&self) -> impl Iterator<Item = &'static str> {
        let insts = self.shared.program.insts.iter().zip(&self.has_run);
        insts
            .filter(|(_, has_run)| **has_run)
            .map(|(inst, _)| inst.opcode.mnemonic())
    }
}

impl Warp {
    /// Runs the next instruction, and says whether any lane took part.
    #[inline(always)]
    fn step(&mut self, inst: &Inst, shared: &mut Shared<'_>) -> Checked<bool> {
        let (guard, lanes) = (self.file.predicate(inst.guard), self.paths.current.lanes);
        let unsure = guard.poison & lanes;
        let exec = guard.bits & lanes | unsure;
        match inst.opcode.unit() {
            _ if exec == 0 => {}
            Unit::Branch | Unit::Fence => {
                require_lanes(unsure, "a branch")?;
                return self.control(inst, exec, shared).map(|()| true);
            }
            Unit::Special => {
                let value = Vector {
                    poison: unsure,
                    ..self.special(inst.src[0], shared)
                };
                self.file.set(inst.dst, 0, &value, exec);
            }
            Unit::Shared
                if matches!(
                    inst.opcode,
                    Opcode::ShflIdx | Opcode::ShflUp | Opcode::ShflDown | Opcode::ShflBfly
                ) =>
            {
                self.shuffle(inst, exec, unsure, &shared.banks)?
            }
            Unit::Constant | Unit::Global | Unit::Shared => {
                require_lanes(unsure, "the guard of a memory access")?;
                shared.memories.execute(
                    inst,
                    &mut self.file,
                    &mut self.local,
                    &shared.banks,
                    exec,
                )?;
            }
            Unit::Texture => {
                require_lanes(unsure, "the guard of a memory access")?;
                images::execute(inst, &mut self.file, shared.memory, shared.objects, exec)?;
            }
            Unit::Reduction => self.reduce(inst, exec, unsure)?,
            Unit::ToUniform => self.take_first(inst, exec, unsure),
            _ if halves::is_known(inst.opcode) => {
                halves::execute(inst, &mut self.file, &shared.banks, exec, unsure)?
            }
            _ if wide::is_known(inst.opcode) => {
                wide::execute(inst, &mut self.file, &shared.banks, exec, unsure)?
            }
            _ => arithmetic::execute(inst, &mut self.file, &shared.banks, exec, unsure)?,
        }
        self.paths.current.next += 1;
        Ok(exec != 0)
    }

    fn control(&mut self, inst: &Inst, exec: u32, shared: &mut Shared<'_>) -> Checked {
        let (paths, condition) = (&mut self.paths, self.file.predicate(inst.predicate_src[0]));
        require_lanes(condition.poison & exec, "a branch")?;
        let exec = exec & condition.bits;
        match (inst.opcode, inst.src[0], inst.dst) {
            _ if exec == 0 => {}
            (Opcode::Bra | Opcode::Call, ..) => {
                paths.branch(exec, target_of(inst, paths.current.next));
                return Ok(());
            }
            (Opcode::BraAny, ..) => {
                paths.current.next = target_of(inst, paths.current.next);
                return Ok(());
            }
            (Opcode::BraConverged, Operand::Uniform(lanes), _) => {
                let lanes = self.file.uniform(lanes, 0).require("a branch")?;
                paths.branch_if_converged(lanes, target_of(inst, paths.current.next));
                return Ok(());
            }
            (Opcode::Return, ..) => {
                let site = self.return_site(inst, exec, &shared.program.insts)?;
                self.paths.branch(exec, site);
                return Ok(());
            }
            (Opcode::WarpsyncMask | Opcode::WarpsyncAlone, mask, _) => {
                let masks = self.file.register(mask, 0).require(exec, "a branch")?;
                let named = masks[exec.trailing_zeros() as usize];
                if exec & !named != 0 || lanes_of(exec).any(|lane| masks[lane] != named) {
                    return stop(Cause::NotInBarrier { lanes: exec });
                }
                return paths.wait(Wait::Lanes(named), exec);
            }
            (Opcode::Exit, ..) => return paths.exit(exec),
            (Opcode::Bar, ..) => return paths.wait(Wait::Workgroup, exec),
            (Opcode::Warpsync, ..) => return paths.wait(Wait::Warp, exec),
            (Opcode::Bsync, Operand::Barrier(barrier), _) => {
                return paths.wait(Wait::Barrier(barrier), exec);
            }
            (Opcode::Bssy, Operand::Barrier(barrier), _) => paths.enter(barrier, exec),
            (Opcode::Break, Operand::Barrier(barrier), _) => paths.leave(barrier, exec)?,
            (Opcode::BmovClear, Operand::Barrier(barrier), dst) => {
                let barrier = &mut paths.barriers[usize::from(barrier)];
                self.file.set(dst, 0, barrier, exec);
                barrier.poison |= exec;
            }
            (Opcode::Bmov, src, Operand::Barrier(barrier)) => {
                paths.barriers[usize::from(barrier)].merge(self.file.register(src, 0), exec);
            }
            (Opcode::CctlIvall, ..) => shared.memories.invalidate(),
            // The host's atomics order more than any fence does.
            _ => {}
        }
        paths.current.next += 1;
        Ok(())
    }

    /// The timing checks have followed a return only to the instructions after calls.
    fn return_site(&self, inst: &Inst, exec: u32, insts: &[Inst]) -> Checked<usize> {
        let word = |word| {
            self.file
                .register(inst.src[0], word)
                .require(exec, "a branch")
        };
        let (low, high) = (word(0)?, word(1)?);
        let offset = low[exec.trailing_zeros() as usize];
        let site = target_of(inst, self.paths.current.next)
            .wrapping_add((offset / INSTRUCTION_BYTES) as usize);
        let follows_a_call =
            (1..insts.len()).contains(&site) && insts[site - 1].opcode == Opcode::Call;
        let is_plain = |lane: usize| (low[lane], high[lane]) == (offset, 0);
        if follows_a_call && offset % INSTRUCTION_BYTES == 0 && lanes_of(exec).all(is_plain) {
            Ok(site)
        } else {
            stop(Cause::BadReturn)
        }
    }

    fn special(&self, register: Operand, shared: &Shared<'_>) -> Vector {
        use SpecialRegister::*;
        let thread = |lane| invocation_id(self.index, lane, shared.program.workgroup_size);
        let value = |lane: usize| match register {
            Operand::Special(LaneId) => lane as u32,
            Operand::Special(LtMask) => (1 << lane) - 1,
            Operand::Special(EqMask) => 1 << lane,
            Operand::Special(LeMask) => !(!1 << lane),
            Operand::Special(GtMask) => !1 << lane,
            Operand::Special(GeMask) => !0 << lane,
            Operand::Special(id @ (TidX | TidY | TidZ)) => {
                thread(lane)[id as usize - TidX as usize]
            }
            Operand::Special(id @ (CtaIdX | CtaIdY | CtaIdZ)) => {
                shared.id[id as usize - CtaIdX as usize]
            }
            // A launch has no clusters.
            _ => 0,
        };
        Vector {
            lanes: std::array::from_fn(value),
            poison: 0,
        }
    }

    fn reduce(&mut self, inst: &Inst, exec: u32, unsure: u32) -> Checked {
        self.paths.require_converged()?;
        let source = self.file.register(inst.src[0], 0);
        let sign = u32::from(inst.signed) << 31;
        let total = lanes_of(exec)
            .map(|lane| source.lanes[lane])
            .reduce(|a, b| match inst.opcode {
                Opcode::ReduxAnd => a & b,
                Opcode::ReduxOr => a | b,
                Opcode::ReduxXor => a ^ b,
                Opcode::ReduxMin => (a ^ sign).min(b ^ sign) ^ sign,
                Opcode::ReduxMax => (a ^ sign).max(b ^ sign) ^ sign,
                _ => a.wrapping_add(b),
            });
        let total = Scalar::tainted(total.unwrap_or(0), source.poison & exec | unsure);
        self.file.set(inst.dst, 0, &Vector::splat(total), exec);
        Ok(())
    }

    /// `R2UR`.
    fn take_first(&mut self, inst: &Inst, exec: u32, unsure: u32) {
        let source = *self.file.register(inst.src[0], 0);
        let first = source.lane(exec.trailing_zeros() as usize);
        let first = Scalar::tainted(first.bits, first.poison | unsure);
        let mut differs = match inst.opcode {
            Opcode::R2urOr => self.file.predicate(inst.predicate_dst[0]),
            _ => Scalar::known(0),
        };
        differs.poison |= source.poison | first.poison;
        for lane in lanes_of(exec) {
            differs.bits |= u32::from(source.lanes[lane] != first.bits) << lane;
        }
        self.file.set(inst.dst, 0, &Vector::splat(first), exec);
        self.file
            .set_predicate(inst.predicate_dst[0], differs, exec);
    }

    fn shuffle(&mut self, inst: &Inst, exec: u32, unsure: u32, banks: &Banks<'_>) -> Checked {
        self.paths.require_converged()?;
        let picks = self.file.source(inst.src[1], 0, banks)?;
        let bounds = self.file.source(inst.src[2], 0, banks)?;
        let (mut result, mut in_range) = (Vector::ZERO, Scalar::known(0));
        for lane in lanes_of(exec) {
            let (own, pick) = (lane as i32, (picks.lanes[lane] % LANES as u32) as i32);
            let [segment, clamp] = [8, 0].map(|at| (bounds.lanes[lane] >> at & 31) as i32);
            let bound = own & segment | clamp & !segment;
            let from = match inst.opcode {
                Opcode::ShflUp => own - pick,
                Opcode::ShflDown => own + pick,
                Opcode::ShflBfly => own ^ pick,
                _ => own & segment | pick & !segment,
            };
            let fits = if inst.opcode == Opcode::ShflUp {
                from >= bound
            } else {
                from <= bound
            };
            let from = if fits { from as usize } else { lane };
            let value = self.file.register(inst.src[0], 0).lane(from);
            result.set_lane(
                lane,
                if exec >> from & 1 == 0 {
                    Scalar::UNWRITTEN
                } else {
                    value
                },
            );
            in_range.bits |= u32::from(fits) << lane;
        }
        in_range.poison = picks.poison | bounds.poison | unsure;
        result.poison |= in_range.poison;
        self.file.set(inst.dst, 0, &result, exec);
        self.file
            .set_predicate(inst.predicate_dst[0], in_range, exec);
        Ok(())
    }
}
