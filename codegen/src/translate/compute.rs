//! A compute shader's built-in inputs, and the workgroup memory that it starts with.

use hotshade_isa::abi::MAX_INVOCATIONS;
use naga::{Binding, BuiltIn};

use super::stages::{IoVariable, misplaced};
use super::{Scalars, Translator};
use crate::builder::Builder;
use crate::error::{Error, ErrorKind, Result};
use crate::ir::{Address, Barrier, Known, MemoryId, Op, SUBGROUP_LANES, Value};

/// Zeroing that takes more stores than this is a loop.
const MAX_ZEROING_STORES: u32 = 8;

impl Translator<'_> {
    pub(super) fn compute_shader(&mut self, zeroes_workgroup_memory: bool) -> Result<()> {
        let size = self.workgroup_size();
        let invocations = size
            .iter()
            .fold(1, |product: u64, &side| product.saturating_mul(side.into()));
        if !(1..=MAX_INVOCATIONS.into()).contains(&invocations) {
            let message =
                format!("a workgroup of {size:?} is not within 1 to {MAX_INVOCATIONS} invocations");
            return Err(Error::new(ErrorKind::Limit, message));
        }
        self.reflection.workgroup_size = size;
        self.b.func.workgroup_size = self.reflection.launch_size();
        self.open_body()?;
        self.reflection.workgroup_bytes = self.b.func.workgroup_bytes;
        if zeroes_workgroup_memory {
            self.zero_workgroup_memory();
        }
        let inputs = self.inputs()?;
        self.receive(&inputs, Self::compute_input)?;
        self.run_body()
    }

    /// Zeroes workgroup memory with all invocations, each a part of each round. One that would be
    /// past the end repeats the last store, which needs no branch.
    fn zero_workgroup_memory(&mut self) {
        let bytes = self.b.func.workgroup_bytes;
        if bytes == 0 {
            return;
        }
        let invocations = self.b.func.invocations();
        let width = (bytes / invocations).clamp(4, 16).next_power_of_two();
        let round = width * invocations;
        let index = self.local_invocation_index();
        let b = &mut *self.b;
        let first = b.binary_with(Op::IMul, index, width);
        let zeros = [0, 4, 8, 12].map(|offset| (offset, Value::ZERO));
        let zero = |b: &mut Builder, base: Value, offset: u32| {
            let base = b.binary_with(Op::UMin, base, bytes - offset - width);
            let at = Address {
                memory: MemoryId::WORKGROUP,
                base,
                offset,
            };
            b.store(at, Builder::WORKGROUP_CLASS, &zeros[..width as usize / 4]);
        };
        if bytes.div_ceil(round) <= MAX_ZEROING_STORES {
            (0..bytes)
                .step_by(round as usize)
                .for_each(|offset| zero(b, first, offset));
        } else {
            let rounds = b.open_counted_loop(Value::ZERO, Builder::WORKGROUP_CLASS);
            let base = b.binary(Op::IAdd, first, rounds.counter);
            zero(b, base, 0);
            b.close_counted_loop(rounds, round, bytes);
        }
        b.barrier(Barrier::EXECUTION | Barrier::WORKGROUP_MEMORY);
    }

    fn workgroup_size(&self) -> [u32; 3] {
        self.buffers.folded.workgroup_size
    }

    fn local_id(&mut self, axis: usize) -> Value {
        let size = self.workgroup_size();
        if size == self.b.func.workgroup_size {
            return self.launched_id(axis);
        }
        let index = self.local_invocation_index();
        let (above, _) = self
            .b
            .unsigned_divide(index, Value::small(size[..axis].iter().product()));
        self.b.unsigned_divide(above, Value::small(size[axis])).1
    }

    /// The hardware's id, in the shape that is launched.
    fn launched_id(&mut self, axis: usize) -> Value {
        let known = Known::at_most(self.b.func.workgroup_size[axis] - 1);
        self.b.input(Op::LocalId, axis as u16, known)
    }

    fn local_invocation_index(&mut self) -> Value {
        (0..3).rev().fold(Value::ZERO, |outer, axis| {
            let scaled = self
                .b
                .binary_with(Op::IMul, outer, self.b.func.workgroup_size[axis]);
            let id = self.launched_id(axis);
            self.b.binary(Op::IAdd, scaled, id)
        })
    }

    /// The built-ins that every stage has. Any other input is not supported in this `role`.
    pub(super) fn subgroup_input(&mut self, io: IoVariable<'_>, role: &str) -> Result<Value> {
        match io.binding {
            Binding::BuiltIn(BuiltIn::SubgroupSize) => Ok(Value::small(SUBGROUP_LANES)),
            Binding::BuiltIn(BuiltIn::SubgroupInvocationId) => Ok(self.b.lane_id()),
            _ => Err(misplaced(io, role)),
        }
    }

    fn compute_input(&mut self, io: IoVariable<'_>) -> Result<Scalars> {
        let word = match *io.binding {
            Binding::BuiltIn(
                builtin @ (BuiltIn::LocalInvocationId
                | BuiltIn::WorkGroupId
                | BuiltIn::WorkGroupSize
                | BuiltIn::GlobalInvocationId
                | BuiltIn::NumWorkGroups),
            ) => {
                return Ok(
                    self.generate(3, |this, axis| this.builtin_along(builtin, axis as usize))
                );
            }
            Binding::BuiltIn(BuiltIn::LocalInvocationIndex) => self.local_invocation_index(),
            Binding::BuiltIn(BuiltIn::NumSubgroups) => {
                Value::small(self.b.func.invocations().div_ceil(SUBGROUP_LANES))
            }
            Binding::BuiltIn(BuiltIn::SubgroupId) => {
                let index = self.local_invocation_index();
                let own = self.b.binary_with(Op::UShr, index, SUBGROUP_LANES.ilog2());
                self.b.read_across(Op::ReadFirst, 0, own, Value::ZERO)
            }
            _ => self.subgroup_input(io, "a compute shader's input")?,
        };
        Ok(self.gather(&[word]))
    }

    fn builtin_along(&mut self, builtin: BuiltIn, axis: usize) -> Value {
        let side = self.workgroup_size()[axis];
        match builtin {
            BuiltIn::LocalInvocationId => self.local_id(axis),
            BuiltIn::WorkGroupId => self.b.input(Op::WorkgroupId, axis as u16, Known::NOTHING),
            BuiltIn::WorkGroupSize => self.b.constant(side),
            BuiltIn::GlobalInvocationId => {
                let group = self.builtin_along(BuiltIn::WorkGroupId, axis);
                let first = self.b.binary_with(Op::IMul, group, side);
                let local = self.local_id(axis);
                self.b.binary(Op::IAdd, first, local)
            }
            _ => {
                let at = Address {
                    memory: MemoryId::WORKGROUP_COUNTS,
                    base: Value::ZERO,
                    offset: 4 * axis as u32,
                };
                self.b.load(at, None, 0)
            }
        }
    }
}
