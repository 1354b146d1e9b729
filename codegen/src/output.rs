//! What a compile produces.

use hotshade_isa::abi::Reflection;
use serde::{Deserialize, Serialize};

/// One entry point as machine code.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Compiled {
    /// The file that the target's driver loads, or the bare code under RADV's ABI.
    pub code_object: Vec<u8>,
    /// How to bind and launch it.
    pub reflection: Reflection,
    /// Figures about the code.
    pub statistics: Statistics,
}

/// Figures about the machine code of one entry point.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Statistics {
    /// Machine instructions, waits included, padding not.
    pub instructions: u32,
    /// The size of those instructions.
    pub code_bytes: u32,
    /// Vector registers used.
    pub vector_registers: u32,
    /// Scalar registers used.
    pub scalar_registers: u32,
    /// How many waves fit on a SIMD at once, given their registers and workgroup memory.
    pub waves_per_simd: u32,
    /// Values, scalar or vector, that had to leave their registers.
    pub spills: u32,
}
