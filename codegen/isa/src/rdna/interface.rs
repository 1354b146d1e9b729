//! The immediates of exports and of parameter loads.

use std::fmt::{self, Display, Formatter};

use super::{Features, Generation};

/// Where an export goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ExportTarget {
    /// One of eight colours, counted without the targets that have no export.
    Color(u8),
    /// Depth, stencil, sample mask and the alpha for coverage.
    Depth,
    /// The position, or one of the three vectors that may follow it.
    Position(u8),
    /// A primitive's vertices.
    Primitive,
    /// One of the two exports that hold both sources of dual-source blending.
    DualSource(u8),
    /// One of 32 parameters for the fragment stage, where there is no attribute ring.
    Parameter(u8),
    /// Nothing but the `exec` of the export.
    Null,
}

/// The immediate of `exp`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Export {
    /// Where it goes.
    pub target: ExportTarget,
    /// Marks the primitive, the last position, and the last export of a fragment shader.
    pub done: bool,
    /// `compr`: the first two sources hold two 16-bit channels each.
    pub is_compressed: bool,
    /// `vm`: `exec` says which pixels survive.
    pub has_valid_mask: bool,
}

impl Export {
    pub(super) const COMPRESSED: i32 = 1 << 6;
    const DONE: i32 = 1 << 7;
    const VALID_MASK: i32 = 1 << 8;

    /// An export without [`Features::EXPORT_FLAGS`].
    pub const fn new(target: ExportTarget, done: bool) -> Self {
        Self {
            target,
            done,
            is_compressed: false,
            has_valid_mask: false,
        }
    }

    /// Whether `generation` has its target and its flags.
    pub(super) fn suits(self, generation: Generation) -> bool {
        let has_flags = generation.has(Features::EXPORT_FLAGS);
        let has_target = match self.target {
            ExportTarget::DualSource(_) => generation.has(Features::INTERLEAVED_BLEND_SOURCES),
            ExportTarget::Parameter(_) => !generation.has(Features::ATTRIBUTE_RING),
            ExportTarget::Null => has_flags,
            _ => true,
        };
        has_target && (has_flags || !(self.is_compressed || self.has_valid_mask))
    }

    /// The immediate.
    #[inline]
    pub const fn pack(self) -> i32 {
        let target = match self.target {
            ExportTarget::Color(index) => index & 7,
            ExportTarget::Depth => 8,
            ExportTarget::Position(index) => 12 + (index & 3),
            ExportTarget::Primitive => 20,
            ExportTarget::DualSource(index) => 21 + (index & 1),
            ExportTarget::Parameter(index) => 32 + (index & 31),
            ExportTarget::Null => 9,
        };
        (self.has_valid_mask as i32 * Self::VALID_MASK)
            | (self.done as i32 * Self::DONE)
            | (self.is_compressed as i32 * Self::COMPRESSED)
            | target as i32
    }

    /// The fields of an immediate, if it is a valid one.
    #[inline]
    pub const fn unpack(imm: i32) -> Option<Self> {
        let target = match imm & !(Self::COMPRESSED | Self::DONE | Self::VALID_MASK) {
            index @ 0..8 => ExportTarget::Color(index as u8),
            8 => ExportTarget::Depth,
            9 => ExportTarget::Null,
            code @ 12..16 => ExportTarget::Position(code as u8 - 12),
            20 => ExportTarget::Primitive,
            code @ 21..23 => ExportTarget::DualSource(code as u8 - 21),
            code @ 32..64 => ExportTarget::Parameter(code as u8 - 32),
            _ => return None,
        };
        Some(Self {
            target,
            done: imm & Self::DONE != 0,
            is_compressed: imm & Self::COMPRESSED != 0,
            has_valid_mask: imm & Self::VALID_MASK != 0,
        })
    }
}

impl Display for ExportTarget {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Color(index) => write!(f, "mrt{index}"),
            Self::Depth => f.write_str("mrtz"),
            Self::Position(index) => write!(f, "pos{index}"),
            Self::Primitive => f.write_str("prim"),
            Self::DualSource(index) => write!(f, "dual_src_blend{index}"),
            Self::Parameter(index) => write!(f, "param{index}"),
            Self::Null => f.write_str("null"),
        }
    }
}

/// The immediate of `lds_param_load`; without the waits, that of `v_interp_attr`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ParameterLoad {
    /// Which of the fragment shader's 32 parameters.
    pub attribute: u8,
    /// Which of its four words.
    pub channel: u8,
    /// How many vector instructions may be unfinished when it starts; 15 waits for none.
    pub wait_vdst: u8,
    /// On RDNA4: whether it first waits until memory instructions have read their sources.
    pub waits_for_memory: bool,
}

impl ParameterLoad {
    /// The immediate.
    #[inline]
    pub const fn pack(self) -> i32 {
        (self.waits_for_memory as i32) << 12
            | (self.wait_vdst as i32) << 8
            | (self.attribute as i32 & 63) << 2
            | self.channel as i32 & 3
    }

    /// The fields of an immediate.
    #[inline]
    pub const fn unpack(imm: i32) -> Self {
        Self {
            attribute: imm as u8 >> 2,
            channel: imm as u8 & 3,
            wait_vdst: (imm >> 8) as u8 & 15,
            waits_for_memory: imm >> 12 & 1 != 0,
        }
    }
}
