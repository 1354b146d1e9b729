//! What a code object can be built for: one chip, or all those of a generation.

use super::Generation::{self, *};
use crate::Target;

/// One of LLVM's processors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Processor {
    /// LLVM's name.
    pub name: &'static str,
    /// Its instruction set.
    pub generation: Generation,
    /// The flags of its ELF header: `EF_AMDGPU_MACH`, and in the top byte a generic one's version.
    pub elf_flags: u32,
    /// The vector registers of a SIMD, in wave32.
    pub vgprs_per_simd: u32,
    /// How many scalar registers a compute wave must be started with, for the chip to fill any.
    pub least_entry_sgprs: u16,
}

const fn row(
    name: &'static str,
    generation: Generation,
    elf_flags: u32,
    vgprs_per_simd: u32,
    least_entry_sgprs: u16,
) -> Processor {
    Processor {
        name,
        generation,
        elf_flags,
        vgprs_per_simd,
        least_entry_sgprs,
    }
}

#[rustfmt::skip]
static PROCESSORS: [Processor; 17] = [
    row("gfx10-3-generic", Rdna2,   0x0100_0053, 1024, 0),
    row("gfx1100",         Rdna3,   0x41,        1536, 16),
    row("gfx1101",         Rdna3,   0x46,        1536, 0),
    row("gfx1102",         Rdna3,   0x47,        1024, 16),
    row("gfx1103",         Rdna3,   0x44,        1024, 0),
    row("gfx1150",         Rdna3_5, 0x43,        1024, 0),
    row("gfx1151",         Rdna3_5, 0x4a,        1536, 0),
    row("gfx12-generic",   Rdna4,   0x0100_0059, 1536, 0),
    // Only other compilers' code is for these.
    row("gfx1030",         Rdna2,   0x36,        1024, 0),
    row("gfx1031",         Rdna2,   0x37,        1024, 0),
    row("gfx1032",         Rdna2,   0x38,        1024, 0),
    row("gfx1033",         Rdna2,   0x39,        1024, 0),
    row("gfx1034",         Rdna2,   0x3e,        1024, 0),
    row("gfx1035",         Rdna2,   0x3d,        1024, 0),
    row("gfx1036",         Rdna2,   0x45,        1024, 0),
    row("gfx1200",         Rdna4,   0x48,        1536, 0),
    row("gfx1201",         Rdna4,   0x4e,        1536, 0),
];

impl Processor {
    /// The one that Hotshade's code for `target` is built for, if that is AMD's.
    ///
    /// The chips of RDNA2, and those of RDNA4, differ in nothing that a compiler sees. Those of RDNA3
    /// differ in their register files and their errata.
    pub const fn of(target: Target) -> Option<&'static Self> {
        use Target::*;
        Some(
            &PROCESSORS[match target {
                Gfx1030 | Gfx1031 | Gfx1032 | Gfx1033 | Gfx1034 | Gfx1035 | Gfx1036 => 0,
                Gfx1100 => 1,
                Gfx1101 => 2,
                Gfx1102 => 3,
                Gfx1103 => 4,
                Gfx1150 => 5,
                Gfx1151 => 6,
                Gfx1200 | Gfx1201 => 7,
                _ => return None,
            }],
        )
    }

    /// The one that is `target` alone.
    pub fn exactly(target: Target) -> Option<&'static Self> {
        PROCESSORS
            .iter()
            .find(|processor| processor.name == target.name())
    }

    /// The one that an ELF header names.
    pub fn from_elf_flags(flags: u32) -> Option<&'static Self> {
        let mut all = PROCESSORS.iter();
        all.find(|processor| processor.elf_flags as u8 == flags as u8)
    }

    /// Whether it stands for several chips, which takes version 6 of the code object.
    pub const fn is_generic(&self) -> bool {
        self.elf_flags >> 24 != 0
    }

    /// Whether its code objects can be loaded on `target`.
    pub fn runs_on(&self, target: Target) -> bool {
        self.name == target.name() || Self::of(target) == Some(self)
    }

    /// A wave's vector registers are a multiple of this.
    pub const fn vgpr_granule(&self) -> u32 {
        self.vgprs_per_simd / 64
    }
}
