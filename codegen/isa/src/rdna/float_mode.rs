//! The `FLOAT_MODE` field of a stage's first resource register.

/// How a wave treats floats, as far as it differs from Hotshade's own mode. That rounds to even and
/// keeps every denormal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct FloatMode {
    /// Whether `f32` denormals count as zero.
    pub flushes: bool,
    /// Whether `f16` and `f64` results are rounded toward zero.
    pub truncates: bool,
}

impl FloatMode {
    /// The mode in `RSRC1`, unless it differs in some other way.
    pub const fn of(rsrc1: u32) -> Option<Self> {
        // Two bits each: the rounding of `f32` and of the other widths, and the denormals of both.
        match rsrc1 >> 12 & 0xff {
            mode @ (0xf0 | 0xfc | 0xc0 | 0xcc) => Some(Self {
                flushes: mode & 0x30 == 0,
                truncates: mode & 0xc != 0,
            }),
            _ => None,
        }
    }
}
