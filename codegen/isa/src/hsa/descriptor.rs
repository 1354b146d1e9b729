//! The 64 bytes that tell the hardware how to start a kernel's waves.

use super::{Kernel, user_sgprs};
use crate::rdna::{Features, FloatMode};

/// Vector registers are allocated this many at a time in wave32.
const VGPR_GRANULE: u32 = 8;

// Fields of COMPUTE_PGM_RSRC1.
const FLOAT_MODE_SHIFT: u32 = 12;
const ROUND_TO_EVEN_KEEP_DENORMALS: u32 = 0xf0;
const DX10_CLAMP: u32 = 1 << 21;
const WGP_MODE: u32 = 1 << 29;
const MEMORY_ORDERED: u32 = 1 << 30;
const FORWARD_PROGRESS: u32 = 1 << 31;

// Fields of COMPUTE_PGM_RSRC2.
const SCRATCH_ENABLED: u32 = 1;
const USER_SGPRS_SHIFT: u32 = 1;
const WORKGROUP_IDS_SHIFT: usize = 7;
const WAVE_PLACE: u32 = 1 << 10;
const INVOCATION_IDS_SHIFT: u32 = 11;
const LDS_SHIFT: u32 = 15;
const LDS_GRANULE: u32 = 512;

// Kernel code properties. The low seven each ask for some user SGPRs.
const USER_SGPR_REQUESTS: u16 = 0x7f;
const SCRATCH_DESCRIPTOR: u16 = 1;
const ARGUMENT_POINTER: u16 = 1 << 3;
const SCRATCH_BASE: u16 = 1 << 5;
const WAVE32: u16 = 1 << 10;

/// A kernel descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct KernelDescriptor {
    /// Workgroup memory for each workgroup.
    pub lds_bytes: u32,
    /// Scratch memory for each invocation.
    pub scratch_bytes: u32,
    /// The size of the argument block.
    pub argument_bytes: u32,
    /// The distance from the descriptor to the first instruction.
    pub entry_offset: i64,
    /// The registers `COMPUTE_PGM_RSRC1`, `2` and `3`.
    pub rsrc: [u32; 3],
    /// The kernel code properties.
    pub properties: u16,
}

impl KernelDescriptor {
    /// The size and the alignment of a descriptor.
    pub const BYTES: usize = 64;

    pub(super) fn new(kernel: &Kernel<'_>, entry_offset: i64) -> Self {
        let vgpr_blocks = kernel.vgprs.clamp(1, 256).div_ceil(VGPR_GRANULE) - 1;
        let generation = kernel.processor.generation;
        let mut modes = WGP_MODE | MEMORY_ORDERED | FORWARD_PROGRESS;
        if generation.has(Features::NAN_MODES) {
            modes |= DX10_CLAMP;
        }
        let rsrc1 = vgpr_blocks | ROUND_TO_EVEN_KEEP_DENORMALS << FLOAT_MODE_SHIFT | modes;

        let ([_, y, z], mut properties) = (kernel.workgroup_ids, ARGUMENT_POINTER | WAVE32);
        let mut rsrc2 =
            u32::from(user_sgprs(kernel.processor, kernel.workgroup_ids)) << USER_SGPRS_SHIFT;
        rsrc2 |= (kernel.invocation_id_dimensions.clamp(1, 3) - 1) << INVOCATION_IDS_SHIFT;
        for (axis, is_enabled) in [true, y, z].into_iter().enumerate() {
            rsrc2 |= u32::from(is_enabled) << (WORKGROUP_IDS_SHIFT + axis);
        }
        if kernel.scratch_bytes != 0 {
            rsrc2 |= SCRATCH_ENABLED;
            if !generation.has(Features::READY_SCRATCH) {
                properties |= SCRATCH_BASE;
            }
        }

        let prefetched_lines = size_of_val(kernel.code)
            .div_ceil(128)
            .min(generation.pick([0, 63, 255])) as u32;
        Self {
            lds_bytes: kernel.lds_bytes,
            scratch_bytes: kernel.scratch_bytes,
            argument_bytes: kernel.argument_bytes,
            entry_offset,
            rsrc: [rsrc1, rsrc2, prefetched_lines << 4],
            properties,
        }
    }

    /// What a graphics driver says with registers alone. Its waves have 32 lanes if `wave32`.
    pub fn from_registers(rsrc: [u32; 3], scratch_bytes: u32, wave32: bool) -> Self {
        Self {
            lds_bytes: (rsrc[1] >> LDS_SHIFT & 0x1ff) * LDS_GRANULE,
            scratch_bytes,
            argument_bytes: 0,
            entry_offset: 0,
            rsrc,
            properties: u16::from(wave32) * WAVE32,
        }
    }

    /// The descriptor as it lies in memory.
    pub fn to_bytes(&self) -> [u8; Self::BYTES] {
        let mut words = [0; 16];
        words[..3].copy_from_slice(&[self.lds_bytes, self.scratch_bytes, self.argument_bytes]);
        words[4..6].copy_from_slice(&[self.entry_offset as u32, (self.entry_offset >> 32) as u32]);
        let [rsrc1, rsrc2, rsrc3] = self.rsrc;
        words[11..15].copy_from_slice(&[rsrc3, rsrc1, rsrc2, self.properties.into()]);
        std::array::from_fn(|index| words[index / 4].to_le_bytes()[index % 4])
    }

    /// The descriptor in these bytes.
    pub fn from_bytes(bytes: &[u8; Self::BYTES]) -> Self {
        let word = |index: usize| u32::from_le_bytes(bytes.as_chunks().0[index]);
        Self {
            lds_bytes: word(0),
            scratch_bytes: word(1),
            argument_bytes: word(2),
            entry_offset: i64::from(word(5)) << 32 | i64::from(word(4)),
            rsrc: [word(12), word(13), word(11)],
            properties: word(14) as u16,
        }
    }

    /// How many vector registers each wave gets.
    pub fn vgprs(&self) -> u32 {
        ((self.rsrc[0] & 0x3f) + 1) * VGPR_GRANULE
    }

    /// How it treats floats, unless that is an unusual way.
    pub fn float_mode(&self) -> Option<FloatMode> {
        FloatMode::of(self.rsrc[0])
    }

    /// Whether `clamp` turns NaN into zero, on a generation with [`Features::NAN_MODES`].
    pub fn dx10_clamp(&self) -> bool {
        self.rsrc[0] & DX10_CLAMP != 0
    }

    /// Whether a workgroup's waves may run on two compute units, which have an L0 cache each.
    pub fn wgp_mode(&self) -> bool {
        self.rsrc[0] & WGP_MODE != 0
    }

    /// Whether waves get scratch memory.
    pub fn scratch_enabled(&self) -> bool {
        self.rsrc[1] & SCRATCH_ENABLED != 0
    }

    /// How many scalar registers come before the workgroup ids.
    pub fn user_sgprs(&self) -> u16 {
        (self.rsrc[1] >> USER_SGPRS_SHIFT) as u16 & 0x1f
    }

    /// Which workgroup ids follow the user registers.
    pub fn workgroup_ids(&self) -> [bool; 3] {
        [0, 1, 2].map(|axis| self.rsrc[1] >> (WORKGROUP_IDS_SHIFT + axis) & 1 != 0)
    }

    /// Whether the register after those has the wave's place in its workgroup.
    pub fn wants_wave_place(&self) -> bool {
        self.rsrc[1] & WAVE_PLACE != 0
    }

    /// How many invocation ids arrive.
    pub fn invocation_id_dimensions(&self) -> u32 {
        (self.rsrc[1] >> INVOCATION_IDS_SHIFT & 3) + 1
    }

    /// Whether the first four user registers hold a buffer descriptor of all scratch memory.
    pub fn wants_scratch_descriptor(&self) -> bool {
        self.properties & SCRATCH_DESCRIPTOR != 0
    }

    /// Whether the next two hold the address of the arguments.
    pub fn wants_arguments(&self) -> bool {
        self.properties & ARGUMENT_POINTER != 0
    }

    /// Whether the next two hold the address of all scratch memory.
    pub fn wants_scratch_base(&self) -> bool {
        self.properties & SCRATCH_BASE != 0
    }

    /// Whether the user registers hold anything else, such as the address of the dispatch packet.
    pub fn wants_other_user_sgprs(&self) -> bool {
        self.properties
            & USER_SGPR_REQUESTS
            & !(SCRATCH_DESCRIPTOR | ARGUMENT_POINTER | SCRATCH_BASE)
            != 0
    }

    /// Whether waves have 32 lanes.
    pub fn wave32(&self) -> bool {
        self.properties & WAVE32 != 0
    }
}
