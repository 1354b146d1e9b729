//! Allocating a target's two files, and laying out what they spill.
//!
//! Every target has a *narrow* file, of scalars or predicates, and a *wide* one with a word for
//! each invocation. A wide register holds 32 spilled narrow values, in its lanes or in its bits.

use super::{Action, Allocation, Allocator, Edit, FileLimits, Phase, check};
use crate::error::{Error, ErrorKind, Result};
use crate::machine::{File, Names, Program};
use crate::schedule::Leeway;

pub const NARROW: File = File(0);
pub const WIDE: File = File(1);

const NARROW_SLOTS_PER_REGISTER: u32 = 32;

/// One wide register in this many may hold narrow slots, and so may all beyond [`AMPLE_REGISTERS`].
/// The other narrow slots go to memory.
const PACKED_SHARE: usize = 8;
const AMPLE_REGISTERS: usize = 128;

/// What a target lets the allocator use.
pub struct Resources {
    pub narrow: FileLimits,
    pub wide: FileLimits,
    /// For each invocation.
    pub max_scratch_bytes: u32,
    pub leeway: Leeway,
}

/// Where a slot is.
pub enum Home {
    /// A lane or a bit of a wide register.
    Packed { register: u32, index: u32 },
    /// An offset in scratch memory.
    Memory(u32),
}

/// The allocation of both files.
#[derive(Default)]
pub struct Frame {
    pub narrow: Allocation,
    pub wide: Allocation,
    packed_registers: u32,
    variable_bytes: u32,
    /// What each file was given in the end.
    limits: Option<[FileLimits; 2]>,
    allocator: Allocator,
}

impl Frame {
    /// The narrow file goes first, since it spills into the wide one.
    pub fn allocate(
        &mut self,
        program: &mut Program,
        resources: &Resources,
        variable_bytes: u32,
    ) -> Result<()> {
        let Resources {
            narrow,
            mut wide,
            max_scratch_bytes,
            ..
        } = *resources;
        self.allocator.prepare(program);
        self.allocator.allocate(program, narrow, &mut self.narrow);

        let most = (wide.limit / PACKED_SHARE).max(wide.limit.saturating_sub(AMPLE_REGISTERS));
        let packed = (self.narrow.slots.div_ceil(NARROW_SLOTS_PER_REGISTER) as usize).min(most);
        (self.packed_registers, self.variable_bytes) =
            (packed as u32, variable_bytes + program.scratch_bytes);
        // No aligned tuple can share a group with the reserved register.
        let least = program.least_registers + wide.reserved.map_or(0, |_| wide.max_alignment);
        wide.limit = (wide.limit - packed - 1).max(least);
        wide.free_of_charge = wide.free_of_charge.saturating_sub(packed).max(wide.step);
        self.allocator.allocate(program, wide, &mut self.wide);
        self.limits = Some([narrow, wide]);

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
        let mut files = self.limits.iter().flatten().zip([&self.narrow, &self.wide]);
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
        self.wide.registers..self.wide.registers + self.packed_registers
    }

    /// The wide register after all others. It is free for values on their way between slots.
    pub fn transfer_register(&self) -> u32 {
        self.packed_registers().end
    }

    fn narrow_slots_in_registers(&self) -> u32 {
        self.packed_registers * NARROW_SLOTS_PER_REGISTER
    }

    pub fn home(&self, file: File, slot: u32) -> Home {
        match slot.checked_sub(self.narrow_slots_in_registers()) {
            _ if file == WIDE => Home::Memory(self.variable_bytes + 4 * slot),
            Some(rest) => Home::Memory(self.variable_bytes + 4 * (self.wide.slots + rest)),
            None => Home::Packed {
                register: self.wide.registers + slot / NARROW_SLOTS_PER_REGISTER,
                index: slot % NARROW_SLOTS_PER_REGISTER,
            },
        }
    }

    pub fn scratch_bytes(&self) -> u32 {
        self.variable_bytes
            + 4 * (self.wide.slots
                + self
                    .narrow
                    .slots
                    .saturating_sub(self.narrow_slots_in_registers()))
    }

    pub fn edits(&self) -> Edits<'_> {
        Edits {
            rest: [&self.narrow.edits, &self.wide.edits],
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
