//! The immediates of exports and of parameter loads.

use std::fmt::{self, Display, Formatter};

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
}

/// The immediate of `exp`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Export {
    /// Where it goes.
    pub target: ExportTarget,
    /// Marks the primitive, the last position, and the last export of a fragment shader.
    pub done: bool,
}

impl Export {
    /// The immediate.
    #[inline]
    pub const fn pack(self) -> i32 {
        let target = match self.target {
            ExportTarget::Color(index) => index & 7,
            ExportTarget::Depth => 8,
            ExportTarget::Position(index) => 12 + (index & 3),
            ExportTarget::Primitive => 20,
            ExportTarget::DualSource(index) => 21 + (index & 1),
        };
        (self.done as i32) << 7 | target as i32
    }

    /// The fields of an immediate, if it is a valid one.
    #[inline]
    pub const fn unpack(imm: i32) -> Option<Self> {
        let target = match imm & !0x80 {
            index @ 0..8 => ExportTarget::Color(index as u8),
            8 => ExportTarget::Depth,
            code @ 12..16 => ExportTarget::Position(code as u8 - 12),
            20 => ExportTarget::Primitive,
            code @ 21..23 => ExportTarget::DualSource(code as u8 - 21),
            _ => return None,
        };
        let done = imm & 0x80 != 0;
        Some(Self { target, done })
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
        }
    }
}

/// The immediate of `lds_param_load`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ParameterLoad {
    /// Which of the fragment shader's 32 parameters.
    pub attribute: u8,
    /// Which of its four words.
    pub channel: u8,
    /// How many vector instructions may be unfinished when it starts; 15 waits for none.
    pub wait_vdst: u8,
}

impl ParameterLoad {
    /// The immediate.
    #[inline]
    pub const fn pack(self) -> i32 {
        (self.wait_vdst as i32) << 8 | (self.attribute as i32 & 63) << 2 | self.channel as i32 & 3
    }

    /// The fields of an immediate.
    #[inline]
    pub const fn unpack(imm: i32) -> Self {
        Self {
            attribute: imm as u8 >> 2,
            channel: imm as u8 & 3,
            wait_vdst: (imm >> 8) as u8 & 15,
        }
    }
}
