//! Allocates a target's two register files, and lays out what they spill.
//!
//! The *vector* file has a word for each lane. The *scalar* file holds what a whole wave needs only
//! one word for: SGPRs on AMD, and predicates on NVIDIA. One vector register can therefore hold 32
//! spilled scalars, in its lanes or in its bits, which is much cheaper than memory.

use super::{Action, Allocation, Allocator, Edit, FileLimits, Phase, check};
use crate::error::{Error, ErrorKind, Result};
use crate::machine::{File, Names, Program};
use crate::schedule::PressureModel;

pub const SCALAR: File = File(0);
pub const VECTOR: File = File(1);

const SCALAR_SLOTS_PER_REGISTER: u32 = 32;

/// One vector register in this many may hold scalar slots, and so may all beyond [`AMPLE_REGISTERS`].
/// The other scalar slots go to memory.
const PACKED_SHARE: usize = 8;
const AMPLE_REGISTERS: usize = 128;

/// What a target lets the allocator use.
pub struct Resources {
    pub scalar: FileLimits,
    pub vector: FileLimits,
    /// For each invocation.
    pub max_scratch_bytes: u32,
    pub pressure_model: PressureModel,
}

/// Where a slot is.
pub enum SlotLocation {
    /// A lane or a bit of a vector register.
    Packed { register: u32, index: u32 },
    /// An offset in scratch memory.
    Memory(u32),
}

/// The allocation of both files.
#[derive(Default)]
pub struct Frame {
    pub scalar: Allocation,
    pub vector: Allocation,
    packed_registers: u32,
    variable_bytes: u32,
    /// What each file was given in the end.
    limits: Option<[FileLimits; 2]>,
    allocator: Allocator,
}

impl Frame {
    /// The scalar file goes first, since it spills into the vector one.
    pub fn allocate(
        &mut self,
        program: &mut Program,
        resources: &Resources,
        variable_bytes: u32,
    ) -> Result<()> {
        let Resources {
            scalar,
            mut vector,
            max_scratch_bytes,
            ..
        } = *resources;
        self.allocator.prepare(program);
        self.allocator.allocate(program, scalar, &mut self.scalar);

        let most = (vector.limit / PACKED_SHARE).max(vector.limit.saturating_sub(AMPLE_REGISTERS));
        let packed = (self.scalar.slots.div_ceil(SCALAR_SLOTS_PER_REGISTER) as usize).min(most);
        (self.packed_registers, self.variable_bytes) =
            (packed as u32, variable_bytes + program.scratch_bytes);
        // No aligned tuple can share a group with the reserved register.
        let least = program.least_registers + vector.reserved.map_or(0, |_| vector.max_alignment);
        vector.limit = (vector.limit - packed - 1).max(least);
        vector.at_full_occupancy = vector
            .at_full_occupancy
            .saturating_sub(packed)
            .max(vector.step);
        self.allocator.allocate(program, vector, &mut self.vector);
        self.limits = Some([scalar, vector]);

        let bytes = self.scratch_bytes();
        if bytes > max_scratch_bytes {
            let message = format!(
                "with its spills, an invocation needs {bytes} bytes of scratch memory, beyond the limit of {max_scratch_bytes}"
            );
            return Err(Error::new(ErrorKind::Limit, message));
        }
        Ok(())
    }

    /// Proves the last allocation right, or says where it is wrong.
    pub fn check(&self, program: &Program, names: &Names) -> Result<(), String> {
        let mut files = self
            .limits
            .iter()
            .flatten()
            .zip([&self.scalar, &self.vector]);
        files.try_for_each(|(&limits, allocation)| check(program, limits, allocation, names))
    }

    /// The program with its registers, and each edit in its place.
    pub fn text(&self, program: &Program, names: &Names) -> String {
        let (mut edits, mut text) = (self.edits(), String::new());
        for (position, inst) in (0..).zip(&program.insts) {
            for phase in [Phase::Before, Phase::OnEdge, Phase::After] {
                if phase == Phase::OnEdge {
                    text += &program.inst_text(inst, names, true);
                }
                while let Some((file, action)) = edits.take(position, phase) {
                    let file = names.files[usize::from(file.0)];
                    text += &format!("  ; {phase:?}, in {file}: {action:?}\n");
                }
            }
        }
        text
    }

    pub fn packed_registers(&self) -> std::ops::Range<u32> {
        self.vector.registers..self.vector.registers + self.packed_registers
    }

    /// The vector register after all others. It is free for values on their way between slots.
    pub fn transfer_register(&self) -> u32 {
        self.packed_registers().end
    }

    fn scalar_slots_in_registers(&self) -> u32 {
        self.packed_registers * SCALAR_SLOTS_PER_REGISTER
    }

    pub fn slot_location(&self, file: File, slot: u32) -> SlotLocation {
        match slot.checked_sub(self.scalar_slots_in_registers()) {
            _ if file == VECTOR => SlotLocation::Memory(self.variable_bytes + 4 * slot),
            Some(rest) => {
                SlotLocation::Memory(self.variable_bytes + 4 * (self.vector.slots + rest))
            }
            None => SlotLocation::Packed {
                register: self.vector.registers + slot / SCALAR_SLOTS_PER_REGISTER,
                index: slot % SCALAR_SLOTS_PER_REGISTER,
            },
        }
    }

    pub fn scratch_bytes(&self) -> u32 {
        self.variable_bytes
            + 4 * (self.vector.slots
                + self
                    .scalar
                    .slots
                    .saturating_sub(self.scalar_slots_in_registers()))
    }

    pub fn edits(&self) -> Edits<'_> {
        Edits {
            rest: [&self.scalar.edits, &self.vector.edits],
            next_position: 0,
        }
    }
}

/// The edits of both files, to be taken in order.
pub struct Edits<'a> {
    rest: [&'a [Edit]; 2],
    /// No edit is earlier than this.
    next_position: u32,
}

impl Edits<'_> {
    fn due(&self, position: u32, phase: Phase) -> Option<usize> {
        self.rest.iter().position(|edits| {
            edits
                .first()
                .is_some_and(|edit| (edit.position, edit.phase) == (position, phase))
        })
    }

    #[inline]
    pub fn may_have(&self, position: u32) -> bool {
        position >= self.next_position
    }

    pub fn has(&self, position: u32, phase: Phase) -> bool {
        position >= self.next_position && self.due(position, phase).is_some()
    }

    #[inline]
    pub fn take(&mut self, position: u32, phase: Phase) -> Option<(File, Action)> {
        if position < self.next_position {
            return None;
        }
        let taken = self
            .due(position, phase)
            .and_then(|file| Some((File(file as u8), self.rest[file].split_off_first()?.action)));
        let firsts = self.rest.iter().filter_map(|edits| edits.first());
        self.next_position = firsts.map(|edit| edit.position).min().unwrap_or(u32::MAX);
        taken
    }
}
