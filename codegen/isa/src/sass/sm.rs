//! The chips, and all that tells one from another.

use std::fmt;

use super::field::Info;
use super::table::{self, Rows};
use super::{Opcode, SpecialRegister};
use crate::Target;
use crate::cubin::Layout;

/// One version of the streaming multiprocessor. It encodes, decodes, prints and times instructions.
#[non_exhaustive]
pub struct Sm {
    /// The target that stands for it.
    pub target: Target,
    /// The 86 of `sm_86`.
    pub number: u8,
    /// What it shares with its relatives.
    pub generation: Generation,
    /// How much it runs at once.
    pub capacity: Capacity,
    /// Whether its cubins carry the flag that `cuobjdump` has no name for, attribute `0x35`.
    pub(crate) has_workaround_flag: bool,
    /// Whether ptxas lets another warp issue after every texture lookup.
    pub yields_at_lookups: bool,
    rows: Rows,
}

/// What the chips of one generation share, besides encodings.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Generation {
    /// Where the launch bank holds the 64-bit descriptor that global accesses name.
    pub global_descriptor_offset: u16,
    /// Where the launch bank holds the argument block.
    pub arguments_offset: u16,
    /// The address of a workgroup's first shared byte.
    pub shared_base: u32,
    /// Whether the handle of a texture or surface is in uniform registers, or else in a source.
    pub has_uniform_handles: bool,
    /// Whether workgroups may form clusters, which `SR_CgaCtaId` numbers.
    pub has_clusters: bool,
    /// Whether ptxas gives arithmetic its operands straight from a constant bank. Hopper can encode
    /// that, but ptxas always loads them first.
    pub has_bank_operands: bool,
    /// Whether the stall of a `BSYNC` counts towards the latency of the results before it.
    pub(super) waits_during_join: bool,
    /// Whether `nvdisasm` prints the descriptor of a global access.
    pub(super) prints_descriptor: bool,
    /// The branches that ptxas was seen to follow after one cycle.
    pub(super) brief_branches: &'static [Opcode],
    pub(crate) layout: Layout,
}

/// What one multiprocessor holds. Each has four quarters, which run their own warps.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct Capacity {
    pub warps_per_quarter: u32,
    pub workgroups: u32,
    pub shared_bytes: u32,
}

/// Ada has the same.
const AMPERE: Generation = Generation {
    global_descriptor_offset: 0x118,
    arguments_offset: 0x160,
    shared_base: 0,
    has_uniform_handles: false,
    has_clusters: false,
    has_bank_operands: true,
    waits_during_join: true,
    prints_descriptor: false,
    brief_branches: {
        use Opcode::*;
        &[Break, Bmov, BmovClear, Call, Warpsync, WarpsyncMask]
    },
    layout: Layout::Ampere,
};

const HOPPER: Generation = Generation {
    global_descriptor_offset: 0x208,
    arguments_offset: 0x210,
    // The driver keeps the bytes before it. ptxas adds `SR_CgaCtaId << 24`, which is zero in a
    // launch without clusters.
    shared_base: 0x400,
    has_uniform_handles: true,
    has_clusters: true,
    has_bank_operands: false,
    waits_during_join: false,
    prints_descriptor: true,
    brief_branches: &[],
    layout: Layout::Hopper,
};

macro_rules! chips {
    ($($name:ident $target:ident $number:literal $generation:ident $rows:ident
        $warps:literal $workgroups:literal $shared_kib:literal $flag:literal $yields:literal;)*) => {
        $(#[doc = concat!("`sm_", $number, "`.")]
        pub static $name: Sm = Sm {
            target: Target::$target,
            number: $number,
            generation: $generation,
            capacity: Capacity {
                warps_per_quarter: $warps,
                workgroups: $workgroups,
                shared_bytes: $shared_kib << 10,
            },
            has_workaround_flag: $flag,
            yields_at_lookups: $yields,
            rows: table::$rows,
        };)*

        impl Sm {
            /// Every chip, the oldest first.
            pub const ALL: &[&Self] = &[$(&$name),*];
        }
    };
}

// The last columns: warps in a quarter, workgroups, KiB of shared memory, the workaround flag, and
// whether lookups yield.
chips! {
    SM_80 Sm80 80 AMPERE A100   16 32 164 true false;
    SM_86 Sm86 86 AMPERE AMPERE 12 16 100 true true;
    SM_89 Sm89 89 AMPERE ADA    12 24 100 false true;
    SM_90 Sm90 90 HOPPER HOPPER 16 32 228 false false;
}

impl Sm {
    /// That of `target`, unless it is another vendor's.
    pub fn of(target: Target) -> Option<&'static Self> {
        Self::ALL.iter().copied().find(|sm| sm.target == target)
    }

    /// Whether it has the opcode, as far as the table knows.
    pub fn has(&self, opcode: Opcode) -> bool {
        self.row(opcode).exists
    }

    /// The opcodes that it [has](Self::has).
    pub fn opcodes(&self) -> impl Iterator<Item = Opcode> {
        let all = Opcode::ALL.iter().copied();
        all.filter(|&opcode| self.has(opcode))
    }

    pub(super) fn has_special(&self, register: SpecialRegister) -> bool {
        register != SpecialRegister::CgaCtaId || self.generation.has_clusters
    }

    #[inline]
    pub(super) fn row(&self, opcode: Opcode) -> &Info {
        &self.rows[opcode as usize]
    }
}

impl PartialEq for Sm {
    fn eq(&self, other: &Self) -> bool {
        self.target == other.target
    }
}

impl Eq for Sm {}

impl fmt::Debug for Sm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.target.name())
    }
}
