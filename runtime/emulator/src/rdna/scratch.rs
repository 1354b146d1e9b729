//! Scratch memory, and the two ways in which an RDNA2 wave must point at its own part of it.

use hotshade_isa::rdna::{Features, Format, Inst, Operand};

use super::arithmetic::join;
use super::program::Code;
use super::registers::RegisterFile;
use super::transfer::Transfer;
use super::vmem::{ADDRESS, check_alignment, data_registers, offsets};
use crate::fault::{Cause, Checked, Space, stop};
use crate::lanes::{LANES, Scalar, Vector, lanes_of};
use crate::memory::Memory;

/// The scratch memory of all waves. It is no allocation, and every wave's offset carries.
pub const BASE: [u32; 2] = [0xffff_fc00, 0x7ffe];

/// A buffer resource for it, swizzled by words, to which each lane adds its number.
pub const DESCRIPTOR: [u32; 4] = [BASE[0], BASE[1] | 1 << 31, !0, ADDS_LANE | 0x3141_6fac];
const ADDS_LANE: u32 = 1 << 23;

/// The immediates of `s_setreg_b32` for all of `FLAT_SCRATCH_LO` and of `FLAT_SCRATCH_HI`.
pub const FLAT_SCRATCH: [i32; 2] = [0xf814, 0xf815];

pub struct Scratch {
    words: Vec<Vector>,
    /// That of the wave's own part.
    pub offset: u32,
    is_ready: bool,
    /// As [`Code::scratch_ring`].
    ring: Option<u64>,
    flat_scratch: [Option<u32>; 2],
}

impl Scratch {
    pub fn new(wave: u32, code: &Code) -> Self {
        Self {
            words: vec![Vector::UNWRITTEN; code.scratch_bytes.div_ceil(4) as usize],
            offset: (wave + 1) * (LANES as u32 * code.scratch_bytes).next_multiple_of(1024),
            is_ready: code.generation.has(Features::READY_SCRATCH),
            ring: code.scratch_ring,
            flat_scratch: [None; 2],
        }
    }

    pub fn reset(&mut self) {
        self.words.fill(Vector::UNWRITTEN);
        self.flat_scratch = [None; 2];
    }

    /// Runs an `s_setreg_b32`.
    pub fn set_register(&mut self, inst: &Inst, file: &RegisterFile) -> Checked {
        let value = file.scalar(inst, 0).require(ADDRESS)?;
        self.flat_scratch[usize::from(inst.imm == FLAT_SCRATCH[1])] = Some(value);
        Ok(())
    }

    fn own_address(&self) -> [u32; 2] {
        let (low, carry) = BASE[0].overflowing_add(self.offset);
        [low, BASE[1] + u32::from(carry)]
    }

    /// The chip does not know where a driver keeps its ring, so any memory that is large enough counts.
    fn is_own(&self, address: [Option<u32>; 2], memory: &Memory) -> bool {
        let [Some(low), Some(high)] = address else {
            return false;
        };
        let base = join(low, high).wrapping_sub(self.offset.into());
        match self.ring {
            Some(bytes) => base.is_multiple_of(4096) && memory.words(base, bytes).is_ok(),
            None => [low, high] == self.own_address(),
        }
    }

    /// Whether `inst` is a scratch instruction, or a buffer access through a scratch descriptor.
    #[inline]
    pub fn is_target_of(&self, inst: &Inst, file: &RegisterFile) -> bool {
        match inst.format() {
            Format::Mubuf => !self.is_ready && file.sgpr(inst.src[1].plus(3)).bits & ADDS_LANE != 0,
            format => format == Format::Scratch,
        }
    }

    /// The part of each lane's address that is in a scalar register.
    fn scalar_offset(&self, inst: &Inst, file: &RegisterFile, memory: &Memory) -> Checked<u32> {
        let [low, high] = self.own_address();
        if inst.format() == Format::Scratch {
            if !self.is_ready && !self.is_own(self.flat_scratch, memory) {
                return stop(Cause::Protocol(
                    "FLAT_SCRATCH does not hold the address of the wave's scratch memory",
                ));
            }
            return file.scalar(inst, 1).require(ADDRESS);
        }
        let words: [u32; 4] = file.tuple(inst.source(1))?;
        if words != [low, high | 1 << 31, DESCRIPTOR[2], DESCRIPTOR[3]] {
            return stop(Cause::bad_resource(&words, "the wave's scratch memory"));
        }
        // It is added after the swizzle, so it counts the bytes of all lanes.
        Ok(file.scalar(inst, 2).require(ADDRESS)? / LANES as u32)
    }

    /// Runs an access. A spill may hold unwritten lanes, so poison passes through memory.
    pub fn access(
        &mut self,
        inst: &Inst,
        transfer: Transfer,
        file: &mut RegisterFile,
        memory: &Memory,
    ) -> Checked {
        if matches!(transfer, Transfer::Atomic(_)) {
            return stop(Cause::Protocol("scratch memory takes no atomics"));
        }
        let offsets = offsets(inst, file, self.scalar_offset(inst, file, memory)?)?;
        let (space, bytes) = (Space::Scratch, 4 * self.words.len() as u32);
        let exec = file.exec();
        for (extra, register) in data_registers(inst) {
            let register = file.vgpr_mut(register);
            for lane in lanes_of(exec) {
                let address = offsets[lane].saturating_add(extra);
                if address >= bytes.into() {
                    return stop(Cause::BeyondSize {
                        space,
                        address,
                        bytes,
                    });
                }
                check_alignment(space, address, transfer.bytes())?;
                let slot = &mut self.words[address as usize / 4];
                let (held, stored) = (register.lane(lane), slot.lane(lane));
                if inst.dst == Operand::NONE {
                    let bits = transfer.stored(held.bits, stored.bits, address);
                    slot.set_lane(lane, Scalar { bits, ..held });
                } else {
                    let bits = transfer.loaded(held.bits, stored.bits, address);
                    register.set_lane(lane, Scalar { bits, ..stored });
                }
            }
        }
        Ok(())
    }
}
