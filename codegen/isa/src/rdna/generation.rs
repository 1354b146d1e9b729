//! The generations of RDNA, and what sets them apart beyond their opcodes and encodings.

use super::Processor;
use crate::Target;

bitflags::bitflags! {
    /// What a generation has, or gets wrong. Passes ask for these, and never compare generations.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Features: u32 {
        /// Two short vector instructions can issue as a VOPD pair.
        const PAIRS = 1 << 0;
        /// A pair of moves may read one register bank twice.
        const PAIRED_MOVES_SHARE_BANKS = 1 << 1;
        /// VOP1, VOP2 and VOPC can pick bytes and halves with an [`Sdwa`](super::Sdwa) word.
        const SDWA = 1 << 2;
        /// Every 16-bit operand can name either half of its register. So can RDNA4's, but LLVM 22
        /// reads that only on request, and so cannot be its witness.
        const HALF_REGISTERS = 1 << 3;
        /// One counter, and one wait instruction, for each kind of memory operation.
        const SPLIT_COUNTERS = 1 << 4;
        /// Memory instructions have a [`Scope`](super::Scope) in place of `glc` and `dlc`.
        const SCOPES = 1 << 5;
        /// A load misses L1 only with `dlc`.
        const DLC_MISSES_L1 = 1 << 6;
        /// The scalar offset of a buffer access may be an inline constant.
        const CONSTANT_BUFFER_OFFSETS = 1 << 7;
        /// The hardware sets up scratch memory. Otherwise a wave sets `FLAT_SCRATCH` itself.
        const READY_SCRATCH = 1 << 8;
        /// `v0` holds all three invocation ids. Otherwise each has a register.
        const PACKED_INVOCATION_IDS = 1 << 9;
        /// The workgroup's ids are in `ttmp9` and the halves of `ttmp7`.
        const IDS_IN_TRAP_REGISTERS = 1 << 10;
        /// A vertex shader stores its parameters to a ring. Otherwise it exports them.
        const ATTRIBUTE_RING = 1 << 11;
        /// The first wave of a group of vertices must ask for export space with a message.
        const ALLOCATES_EXPORTS = 1 << 12;
        /// Exports have the flags `compr` and `vm`, and a null target.
        const EXPORT_FLAGS = 1 << 13;
        /// Two blend sources have targets of their own, and are interleaved between lanes.
        const INTERLEAVED_BLEND_SOURCES = 1 << 14;
        /// Registers choose whether `clamp` turns NaN into zero, and how minima treat NaN.
        const NAN_MODES = 1 << 15;
        /// The rows of a linear image are padded to 128 bytes, and not to 256.
        const SHORT_IMAGE_ROWS = 1 << 19;

        /// A vector instruction may read a recent transcendental's result too early.
        const TRANSCENDENTAL_HAZARD = 1 << 20;
        /// `v_mad_u64_u32` must not overwrite a factor.
        const MAD_OVERLAP_HAZARD = 1 << 21;
        /// A permute that directly follows `v_cmpx` may see the old `exec`.
        const PERMUTE_HAZARD = 1 << 22;
        /// Fragment waves may start before the stores to the attribute ring arrive.
        const RING_HAZARD = 1 << 23;
        /// A wave must export at a raised priority, and lower it for a moment afterwards.
        const EXPORT_PRIORITY_HAZARD = 1 << 24;
        /// A scalar register that the vector unit has once read may be read too early after a write.
        const SCALAR_READ_HAZARD = 1 << 25;
        /// Two vector loads of one kind may write a register in either order.
        const LOAD_ORDER_HAZARD = 1 << 26;
        /// Exports to a blended target of one sample conflict, unless the driver overrides their rate.
        const EXPORT_CONFLICT_HAZARD = 1 << 27;
    }
}

/// An instruction set.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Generation {
    /// gfx10.3.
    Rdna2,
    /// gfx11.
    #[default]
    Rdna3,
    /// gfx11.5: RDNA3's encodings, with scalar floats.
    Rdna3_5,
    /// gfx12.
    Rdna4,
}

macro_rules! features {
    ($($name:ident)*) => { Features::empty()$(.union(Features::$name))* };
}

const GFX11: Features = features! {
    PAIRS HALF_REGISTERS CONSTANT_BUFFER_OFFSETS READY_SCRATCH PACKED_INVOCATION_IDS ATTRIBUTE_RING
    INTERLEAVED_BLEND_SOURCES NAN_MODES PERMUTE_HAZARD RING_HAZARD
};

/// The sources are LLVM's subtarget features, and Mesa's list of hardware bugs.
const FEATURES: [Features; Generation::ALL.len()] = [
    features! {
        SDWA DLC_MISSES_L1 CONSTANT_BUFFER_OFFSETS ALLOCATES_EXPORTS EXPORT_FLAGS NAN_MODES
    },
    GFX11.union(features!(TRANSCENDENTAL_HAZARD MAD_OVERLAP_HAZARD EXPORT_CONFLICT_HAZARD)),
    GFX11.union(features!(EXPORT_PRIORITY_HAZARD)),
    features! {
        PAIRS PAIRED_MOVES_SHARE_BANKS SPLIT_COUNTERS SCOPES READY_SCRATCH PACKED_INVOCATION_IDS
        IDS_IN_TRAP_REGISTERS ATTRIBUTE_RING INTERLEAVED_BLEND_SOURCES SHORT_IMAGE_ROWS
        PERMUTE_HAZARD SCALAR_READ_HAZARD LOAD_ORDER_HAZARD
    },
];

impl Generation {
    /// Every generation, oldest first.
    pub const ALL: [Self; 4] = [Self::Rdna2, Self::Rdna3, Self::Rdna3_5, Self::Rdna4];

    /// That of `target`, if that is AMD's.
    pub fn of(target: Target) -> Option<Self> {
        Processor::of(target).map(|processor| processor.generation)
    }

    /// Its chip among [`Target::REPRESENTATIVES`].
    pub const fn representative(self) -> Target {
        use Target::*;
        [Gfx1030, Gfx1100, Gfx1150, Gfx1201][self as usize]
    }

    /// Whether it has all of `features`.
    #[inline]
    pub const fn has(self, features: Features) -> bool {
        FEATURES[self as usize].contains(features)
    }

    /// Its entry in a row with a column each for gfx10, gfx11 and gfx12.
    #[inline]
    pub const fn pick<T: Copy>(self, row: [T; 3]) -> T {
        row[(self as usize).div_ceil(2)]
    }

    /// How many workgroups a launch may have along each axis. `hipModuleLaunchKernel` refuses more on
    /// every chip, and RDNA4 has only 16 bits each for y and z.
    pub const fn max_workgroup_counts(self) -> [u32; 3] {
        let y_or_z = (1 << 16) - self.has(Features::IDS_IN_TRAP_REGISTERS) as u32;
        [i32::MAX as u32, y_or_z, y_or_z]
    }

    /// For each invocation: what the size field of a wave's scratch memory can say.
    pub const fn max_scratch_bytes(self) -> u32 {
        self.pick([0x1fff * 1024, 0x7fff * 256, 0x3_ffff * 256]) / 32
    }
}

impl std::fmt::Display for Generation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(["RDNA2", "RDNA3", "RDNA3.5", "RDNA4"][*self as usize])
    }
}
