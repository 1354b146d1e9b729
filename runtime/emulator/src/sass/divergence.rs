//! The groups of lanes into which a warp splits, and how they meet again.
//!
//! Paths join only where the code says so, which is the least that the hardware promises. Each lane
//! has its own view of each barrier, since ptxas gives both arms of a branch the same numbers.

use hotshade_isa::sass::Operand;

use crate::fault::{Cause, Checked, stop};
use crate::lanes::{Scalar, Vector, lanes_of};
use crate::workgroup::State;

/// What a path waits for, at the instruction that says so.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wait {
    /// The lanes of a convergence barrier.
    Barrier(u8),
    /// All lanes of the warp.
    Warp,
    /// The lanes that a `WARPSYNC` names.
    Lanes(u32),
    /// The other warps, with a warp that is whole.
    Workgroup,
}

#[derive(Clone, Copy)]
pub struct Path {
    pub lanes: u32,
    /// The index of the next instruction, or of the one that waits or has stopped the warp.
    pub next: usize,
    wait: Option<Wait>,
}

pub struct Paths {
    pub state: State,
    pub current: Path,
    others: Vec<Path>,
    /// The lanes that have not exited.
    pub alive: u32,
    /// In each lane, the mask of those that it will wait for.
    pub barriers: [Vector; Operand::BARRIERS as usize],
    /// The lanes that the last `WARPSYNC` named, until the next branch or wait.
    named: u32,
    /// Code must work whichever side of a branch runs first, so this varies between warps.
    taken_first: bool,
}

impl Paths {
    pub fn new(lanes: u32, taken_first: bool) -> Self {
        Self {
            state: State::Running,
            current: Path {
                lanes,
                next: 0,
                wait: None,
            },
            others: Vec::new(),
            alive: lanes,
            barriers: [Vector::UNWRITTEN; Operand::BARRIERS as usize],
            named: 0,
            taken_first,
        }
    }

    /// Sends `taken`, some of the current lanes, to `target`, and the rest on.
    #[inline]
    pub fn branch(&mut self, taken: u32, target: usize) {
        self.named = 0;
        let jumping = Path {
            lanes: taken,
            next: target,
            wait: None,
        };
        let staying = Path {
            lanes: self.current.lanes & !taken,
            next: self.current.next + 1,
            wait: None,
        };
        let (first, second) = if self.taken_first || staying.lanes == 0 {
            (jumping, staying)
        } else {
            (staying, jumping)
        };
        self.current = first;
        if second.lanes != 0 {
            self.others.push(second);
        }
    }

    /// `BRA.CONV`. A GPU may part lanes at any time, so some warps say that they are apart.
    pub fn branch_if_converged(&mut self, lanes: u32, target: usize) {
        if lanes & self.alive == self.current.lanes && !self.taken_first {
            (self.current.next, self.named) = (target, lanes);
        } else {
            self.current.next += 1;
        }
    }

    pub fn exit(&mut self, lanes: u32) -> Checked {
        self.alive &= !lanes;
        self.current.lanes &= !lanes;
        if self.current.lanes == 0 {
            return self.choose_next();
        }
        self.current.next += 1;
        Ok(())
    }

    /// Checks that the running lanes are sure to be together: they are all, or have just waited for
    /// each other.
    pub fn require_converged(&self) -> Checked {
        match self.alive & !self.current.lanes {
            missing if missing != 0 && self.named & self.alive != self.current.lanes => {
                stop(Cause::Diverged { missing })
            }
            _ => Ok(()),
        }
    }

    pub fn is_whole(&self) -> bool {
        self.others.is_empty()
    }

    /// `BSSY`.
    pub fn enter(&mut self, barrier: u8, lanes: u32) {
        self.barriers[usize::from(barrier)].merge(&Vector::splat(Scalar::known(lanes)), lanes);
    }

    /// `BREAK`.
    pub fn leave(&mut self, barrier: u8, lanes: u32) -> Checked {
        for lane in lanes_of(self.members(barrier, lanes)?) {
            self.barriers[usize::from(barrier)].lanes[lane] &= !lanes;
        }
        Ok(())
    }

    /// The lanes with which `lanes` share a barrier.
    fn members(&self, barrier: u8, lanes: u32) -> Checked<u32> {
        let view = self.barriers[usize::from(barrier)].lane(lanes.trailing_zeros() as usize);
        match lanes & !(view.bits & !view.poison) {
            0 => Ok(view.bits & self.alive),
            lanes => stop(Cause::NotInBarrier { lanes }),
        }
    }

    /// Makes `lanes` wait at the current instruction. Those that its guard skips go on.
    pub fn wait(&mut self, wait: Wait, lanes: u32) -> Checked {
        if let Wait::Barrier(barrier) = wait {
            self.members(barrier, lanes)?;
        }
        let arrived = self
            .others
            .iter()
            .find(|path| path.wait == Some(Wait::Workgroup));
        if let (Wait::Workgroup, Some(arrived)) = (wait, arrived) {
            return stop(Cause::Diverged {
                missing: arrived.lanes,
            });
        }
        if lanes != self.current.lanes {
            self.others.push(Path {
                lanes: self.current.lanes & !lanes,
                next: self.current.next + 1,
                wait: None,
            });
        }
        (self.current.lanes, self.current.wait) = (lanes, Some(wait));
        self.choose_next()
    }

    /// Lets the path that has waited longest run, since the current one may be spinning for it.
    pub fn rotate(&mut self) {
        if self.state == State::Running
            && let Some(index) = self.others.iter().position(|path| path.wait.is_none())
        {
            self.others.push(self.current);
            (self.current, self.named) = (self.others.remove(index), 0);
        }
    }

    pub fn pass_barrier(&mut self) {
        if self.state == State::AtBarrier {
            self.state = State::Running;
            (self.current.next, self.current.wait) = (self.current.next + 1, None);
        }
    }

    /// The current path has ended or waits. Finds one that can run.
    fn choose_next(&mut self) -> Checked {
        self.named = 0;
        if self.current.lanes != 0 {
            self.others.push(self.current);
        }
        for index in (0..self.others.len()).rev() {
            self.current = self.others[index];
            let expected = match self.current.wait {
                None => {
                    self.others.remove(index);
                    return Ok(());
                }
                Some(Wait::Barrier(barrier)) => self.members(barrier, self.current.lanes)?,
                Some(Wait::Lanes(lanes)) => lanes & self.alive,
                Some(Wait::Warp | Wait::Workgroup) => self.alive,
            };
            if self.join(expected) {
                return Ok(());
            }
        }
        self.state = State::Ended;
        if self.alive == 0 {
            Ok(())
        } else {
            stop(Cause::Deadlock)
        }
    }

    /// Ends the current path's wait, if all of `expected` are at the same instruction.
    fn join(&mut self, expected: u32) -> bool {
        let Path { next, wait, .. } = self.current;
        let joins =
            |path: &Path| path.wait.is_some() && path.next == next && path.lanes & expected != 0;
        let arrived = self
            .others
            .iter()
            .filter(|path| joins(path))
            .fold(0, |lanes, path| lanes | path.lanes);
        if arrived != expected {
            return false;
        }
        self.others.retain(|path| !joins(path));
        self.current = Path {
            lanes: expected,
            next: next + 1,
            wait: None,
        };
        match wait {
            Some(Wait::Barrier(barrier)) => self.barriers[usize::from(barrier)].poison |= expected,
            Some(Wait::Workgroup) => (self.state, self.current.next) = (State::AtBarrier, next),
            Some(Wait::Lanes(_)) => self.named = expected,
            _ => {}
        }
        true
    }
}
