//! What a request results in.

use std::sync::Arc;

use hotshade_cache::Bytes;
use hotshade_codegen::Compiled;

use crate::abi::Reflection;
use crate::{CodeStatistics, Key, Tier};

/// Why a request had to be compiled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum MissReason {
    /// The cache has no memory of this entry point.
    New,
    /// A shader of this name was compiled before, from other source.
    SourceChanged,
    /// This source was compiled before, for another target, or with other options or defines.
    OptionsChanged,
    /// Another build of Hotshade or naga compiled it.
    CompilerChanged,
    /// It was stored, and is gone.
    Evicted,
    /// It was found, but failed its checksum.
    Damaged,
}

impl MissReason {
    /// Every reason.
    pub const ALL: &[Self] = &[
        Self::New,
        Self::SourceChanged,
        Self::OptionsChanged,
        Self::CompilerChanged,
        Self::Evicted,
        Self::Damaged,
    ];

    /// The reason in a word or two.
    pub fn name(self) -> &'static str {
        match self {
            Self::New => "new",
            Self::SourceChanged => "source changed",
            Self::OptionsChanged => "options changed",
            Self::CompilerChanged => "compiler changed",
            Self::Evicted => "evicted",
            Self::Damaged => "damaged",
        }
    }
}

/// Where a request's code came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Origin {
    /// The runtime had it in memory.
    Memory,
    /// The cache directory or a mounted pack had it.
    Disk,
    /// It was compiled.
    Compiled(MissReason),
}

/// One entry point as machine code, with all that is needed to launch it. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Pipeline {
    pub(crate) code: Arc<Code>,
    pub(crate) origin: Origin,
}

#[derive(Debug)]
pub(crate) struct Code {
    /// The key that the disk has the bytes under. Other keys refer to that one.
    pub home: Key,
    pub object: Bytes,
    pub reflection: Reflection,
    pub statistics: CodeStatistics,
    pub tier: Tier,
}

impl Code {
    pub fn new(home: Key, compiled: Compiled, tier: Tier) -> Self {
        Self {
            home,
            object: compiled.code_object.into(),
            reflection: compiled.reflection,
            statistics: compiled.statistics,
            tier,
        }
    }
}

impl Pipeline {
    /// The file that the target's driver loads.
    pub fn code_object(&self) -> &[u8] {
        &self.code.object
    }

    /// How to bind and launch it.
    pub fn reflection(&self) -> &Reflection {
        &self.code.reflection
    }

    /// Figures about the code.
    pub fn statistics(&self) -> &CodeStatistics {
        &self.code.statistics
    }

    /// The tier that compiled it.
    pub fn tier(&self) -> Tier {
        self.code.tier
    }

    /// Whether it was a hit, and if not, why.
    pub fn origin(&self) -> Origin {
        self.origin
    }
}
