//! The chips that Hotshade makes code for.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// A GPU, by the name that its vendor's tools use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Target {
    /// AMD RDNA3 (Radeon RX 7900), in wave32.
    Gfx1100,
    /// NVIDIA Hopper (H100, H200).
    Sm90,
}

impl Target {
    /// Every target.
    pub const ALL: &[Self] = &[Self::Gfx1100, Self::Sm90];

    /// The name that [`FromStr`] accepts.
    pub fn name(self) -> &'static str {
        match self {
            Self::Gfx1100 => "gfx1100",
            Self::Sm90 => "sm_90",
        }
    }

    /// The usual ending of a code object's file name.
    pub fn code_object_extension(self) -> &'static str {
        match self {
            Self::Gfx1100 => "hsaco",
            Self::Sm90 => "cubin",
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// A name that belongs to no [`Target`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown target `{0}`; the targets are: {known}", known = known_names())]
pub struct UnknownTarget(String);

fn known_names() -> String {
    let names: Vec<&str> = Target::ALL.iter().map(|target| target.name()).collect();
    names.join(", ")
}

impl FromStr for Target {
    type Err = UnknownTarget;

    fn from_str(name: &str) -> Result<Self, UnknownTarget> {
        let mut targets = Self::ALL.iter().copied();
        targets
            .find(|target| target.name().eq_ignore_ascii_case(name))
            .ok_or_else(|| UnknownTarget(name.to_owned()))
    }
}
