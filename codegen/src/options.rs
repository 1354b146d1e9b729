//! What a caller chooses about a compile.

use std::collections::BTreeMap;

use hotshade_isa::Target;
use hotshade_isa::abi::{ColorTarget, Description, PipelineLayout, Varying, VertexAttribute};
use serde::{Deserialize, Serialize};

use crate::ir::Op;

/// How much time the compiler may spend.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Tier {
    /// Correct code, as soon as possible.
    Fast,
    /// Also unrolls loops, merges memory accesses, matches patterns and schedules.
    #[default]
    Optimized,
}

/// What a tier lets the passes do.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Budget {
    /// How many instructions may run needlessly, to save a branch.
    pub speculation: u64,
    /// How large an unrolled loop may be, in naga expressions.
    pub unrolling: u64,
    /// Whether separate loads and stores of neighbouring words become one.
    pub merges_accesses: bool,
    /// Whether selection looks for several operations that one instruction does.
    pub matches_patterns: bool,
    /// Whether instructions are moved, paired and given hints, so that fewer of them wait.
    pub schedules: bool,
}

impl Tier {
    pub(crate) fn budget(self) -> Budget {
        let optimizes = self == Self::Optimized;
        Budget {
            speculation: 12,
            unrolling: if optimizes { 800 } else { 0 },
            merges_accesses: optimizes,
            matches_patterns: optimizes,
            schedules: optimizes,
        }
    }
}

/// What building the IR must know about a chip.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Chip {
    pub max_constant_bytes: u32,
    /// Whether each word of a buffer access is checked by itself, so that accesses can be merged.
    pub checks_each_word: bool,
    /// Whether it has `FFract`, `FLdexp`, `FMantissa` and `FExponent`.
    pub splits_floats: bool,
    /// Whether buffers lack an atomic sum of floats.
    pub loops_for_float_atomics: bool,
    /// Whether workgroup memory can only load, store and swap 64 bits atomically.
    pub loops_for_workgroup_atomics: bool,
    /// The operations that it has a `Reduce` for.
    pub reductions: &'static [Op],
    /// The operations that it has a `Scan` for.
    pub scans: &'static [Op],
}

/// A smaller register file than the chip has, which forces spills. For testing the compiler.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RegisterLimit {
    /// Registers with a value for each invocation.
    pub vector: u16,
    /// Registers with one value for the whole wave. On NVIDIA, five of these are one predicate.
    pub scalar: u16,
}

impl RegisterLimit {
    /// Lower limits are raised to this, and further where one instruction needs more.
    pub const SMALLEST: Self = Self {
        vector: 10,
        scalar: 16,
    };

    /// This many of each kind.
    pub const fn new(vector: u16, scalar: u16) -> Self {
        Self { vector, scalar }
    }
}

/// What a vertex shader knows of its pipeline. The default is neutral.
// Logs store this and the next as they are, so a change needs a new version of that format.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct VertexState {
    /// Without these, the inputs follow each other in buffer 0, with at least 32 bits a component.
    pub attributes: Option<Vec<VertexAttribute>>,
    /// What the fragment shader reads; other outputs are dropped. Without these, every location is
    /// written, and the primitive index is not.
    pub varyings: Option<Vec<Varying>>,
}

/// What a fragment shader knows of its pipeline. The default is neutral.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FragmentState {
    /// By location. Without these, each output has a target with four 16-bit channels.
    pub targets: Option<Vec<Option<ColorTarget>>>,
    /// Whether the first output's alpha decides which samples are covered.
    pub alpha_to_coverage: bool,
}

/// Everything besides the shader that decides the code. Its serialised form is part of cache keys.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Options {
    /// The chip to compile for. [`Self::new`] puts the one that stands for it here.
    pub target: Target,
    /// How much time to spend.
    pub tier: Tier,
    /// Values for `override` declarations, by name, or by `@id` in decimal where they have one.
    pub overrides: BTreeMap<String, f64>,
    /// The pipeline layout. Without one, the layout is the bindings that the entry point uses.
    pub layout: Option<PipelineLayout>,
    /// Where the code finds its resources and system values.
    pub abi: Description,
    /// Only a vertex shader looks at this.
    pub vertex: VertexState,
    /// Only a fragment shader looks at this.
    pub fragment: FragmentState,
    /// Leaves out a fragment shader's second blend source, for a pipeline whose blending has no use for it.
    pub drops_second_source: bool,
    /// What the reflection and the code object call these locations between the stages, in place
    /// of [`Varying::Location`].
    pub varying_names: Vec<(u32, Varying)>,
    /// Keeps every access inside its variable or binding. Without this, an index out of range may
    /// read or write any memory.
    pub bounds_checks: bool,
    /// Starts workgroup memory at zero. Without this, it starts as garbage.
    pub zeroes_workgroup_memory: bool,
    /// Shrinks the register file.
    pub register_limit: Option<RegisterLimit>,
    /// On NVIDIA, gives every instruction the longest stall and makes it wait for everything. Code
    /// that works only with this has a fault in its timing, not in its encoding.
    pub safe_scheduling: bool,
    /// Checks the IR and the register allocation, which is slow and never changes the code.
    #[serde(skip)]
    pub verify: bool,
}

impl Options {
    /// The optimized tier for `target`, with nothing else set.
    pub fn new(target: Target) -> Self {
        Self {
            target: target.code_target(),
            tier: Tier::default(),
            overrides: BTreeMap::new(),
            layout: None,
            abi: Description::Hotshade,
            vertex: VertexState::default(),
            fragment: FragmentState::default(),
            drops_second_source: false,
            varying_names: Vec::new(),
            bounds_checks: true,
            zeroes_workgroup_memory: true,
            register_limit: None,
            safe_scheduling: false,
            verify: false,
        }
    }

    /// The limit that was asked for, but no less than every shader needs.
    pub(crate) fn registers(&self) -> RegisterLimit {
        let at_least = |least: u16, asked: Option<u16>| asked.unwrap_or(u16::MAX).max(least);
        RegisterLimit {
            vector: at_least(
                RegisterLimit::SMALLEST.vector,
                self.register_limit.map(|limit| limit.vector),
            ),
            scalar: at_least(
                RegisterLimit::SMALLEST.scalar,
                self.register_limit.map(|limit| limit.scalar),
            ),
        }
    }
}
