//! The chips that Hotshade makes code for.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// Who makes a chip, which decides its instruction set and its container.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Vendor {
    /// RDNA code, in wave32.
    Amd,
    /// SASS code.
    Nvidia,
}

macro_rules! targets {
    ($($target:ident $name:literal $vendor:ident $code:ident $products:literal;)*) => {
        /// A GPU, by the name that its vendor's tools use.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum Target {
            $(#[doc = $products] $target,)*
        }

        impl Target {
            /// The name that [`FromStr`] accepts.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$target => $name,)* }
            }

            /// Who makes the chip.
            pub const fn vendor(self) -> Vendor {
                match self { $(Self::$target => Vendor::$vendor,)* }
            }

            /// The chip that stands for all that take the same code as this one. They share
            /// cache entries, and a pipeline's reflection names it.
            pub const fn code_target(self) -> Self {
                match self { $(Self::$target => Self::$code,)* }
            }

            /// Its generation, and some products that have it.
            pub const fn products(self) -> &'static str {
                match self { $(Self::$target => $products,)* }
            }
        }
    };
}

// Caches store a row's position, so a new chip goes last.
targets! {
    Gfx1100 "gfx1100" Amd Gfx1100 "RDNA3: Radeon RX 7900";
    Sm90 "sm_90" Nvidia Sm90 "Hopper: H100, H200";

    Gfx1030 "gfx1030" Amd Gfx1030 "RDNA2: Radeon RX 6800, 6900";
    Gfx1031 "gfx1031" Amd Gfx1030 "RDNA2: Radeon RX 6700";
    Gfx1032 "gfx1032" Amd Gfx1030 "RDNA2: Radeon RX 6600";
    Gfx1033 "gfx1033" Amd Gfx1030 "RDNA2: Steam Deck";
    Gfx1034 "gfx1034" Amd Gfx1030 "RDNA2: Radeon RX 6400, 6500";
    Gfx1035 "gfx1035" Amd Gfx1030 "RDNA2: Radeon 660M, 680M";
    Gfx1036 "gfx1036" Amd Gfx1030 "RDNA2: Ryzen 7000 desktop graphics";
    Gfx1101 "gfx1101" Amd Gfx1101 "RDNA3: Radeon RX 7700, 7800";
    Gfx1102 "gfx1102" Amd Gfx1102 "RDNA3: Radeon RX 7600";
    Gfx1103 "gfx1103" Amd Gfx1103 "RDNA3: Radeon 760M, 780M";
    Gfx1150 "gfx1150" Amd Gfx1150 "RDNA3.5: Radeon 880M, 890M";
    Gfx1151 "gfx1151" Amd Gfx1151 "RDNA3.5: Radeon 8050S, 8060S";
    Gfx1200 "gfx1200" Amd Gfx1201 "RDNA4: Radeon RX 9060";
    Gfx1201 "gfx1201" Amd Gfx1201 "RDNA4: Radeon RX 9070";

    Sm80 "sm_80" Nvidia Sm80 "Ampere: A100";
    Sm86 "sm_86" Nvidia Sm86 "Ampere: GeForce RTX 30";
    Sm89 "sm_89" Nvidia Sm89 "Ada: GeForce RTX 40";
}

impl Target {
    /// Every target.
    pub const ALL: &[Self] = &[
        // AMD
        Self::Gfx1030,
        Self::Gfx1031,
        Self::Gfx1032,
        Self::Gfx1033,
        Self::Gfx1034,
        Self::Gfx1035,
        Self::Gfx1036,
        Self::Gfx1100,
        Self::Gfx1101,
        Self::Gfx1102,
        Self::Gfx1103,
        Self::Gfx1150,
        Self::Gfx1151,
        Self::Gfx1200,
        Self::Gfx1201,
        // NVIDIA
        Self::Sm80,
        Self::Sm86,
        Self::Sm89,
        Self::Sm90,
    ];

    /// One target for each instruction set, for work that is too long to repeat for every chip.
    pub const REPRESENTATIVES: &[Self] = &[
        Self::Gfx1030,
        Self::Gfx1100,
        Self::Gfx1150,
        Self::Gfx1201,
        Self::Sm80,
        Self::Sm86,
        Self::Sm89,
        Self::Sm90,
    ];

    /// One target for each kind of code: those that are their own [`Self::code_target`].
    pub fn distinct() -> impl Iterator<Item = Self> + Clone {
        let targets = Self::ALL.iter().copied();
        targets.filter(|&target| target.code_target() == target)
    }

    /// The usual ending of a code object's file name.
    pub fn code_object_extension(self) -> &'static str {
        match self.vendor() {
            Vendor::Amd => "hsaco",
            Vendor::Nvidia => "cubin",
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A name that belongs to no [`Target`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown target `{0}`; {advice}", advice = advice(.0))]
pub struct UnknownTarget(String);

/// The targets whose names are the fewest edits away, or all if none is near.
fn advice(unknown: &str) -> String {
    const MOST_EDITS: usize = 3;
    let unknown = unknown.to_ascii_lowercase();
    let edits = |name: &str| strsim::osa_distance(name, &unknown);
    let mut names = Vec::from_iter(Target::ALL.iter().map(|target| target.name()));
    let fewest = names.iter().map(|name| edits(name)).min();
    match fewest.filter(|&fewest| fewest <= MOST_EDITS) {
        Some(fewest) => {
            names.retain(|name| edits(name) == fewest);
            format!("the nearest known: {}", names.join(", "))
        }
        None => format!("the targets are: {}", names.join(", ")),
    }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unknown_name_gets_the_nearest_known_ones() {
        let message = |name: &str| name.parse::<Target>().unwrap_err().to_string();
        assert_eq!(
            message("SM90"),
            "unknown target `SM90`; the nearest known: sm_90"
        );
        assert!(message("gxf1100").ends_with("known: gfx1100"));
        let far = message("a graphics card");
        assert!(Target::ALL.iter().all(|chip| far.contains(chip.name())));
    }

    #[test]
    fn each_chip_takes_the_code_of_a_listed_one() {
        for target in Target::ALL {
            assert!(Target::distinct().any(|code| code == target.code_target()));
            assert_eq!(target.vendor(), target.code_target().vendor());
            let processor = crate::rdna::Processor::of;
            assert_eq!(processor(*target), processor(target.code_target()));
            assert_eq!(processor(*target).is_some(), target.vendor() == Vendor::Amd);
        }
    }
}
