//! The releases of Mesa and the chips that the route runs on.

use std::ffi::{CStr, FromBytesUntilNulError};
use std::fmt;

use ash::vk;
use hotshade::Target::{self, *};

use crate::{Refusal, Result};

/// Each release, with the chips on which it has passed `testing/radeon/check`, by RADV's names for them.
/// Probing finds fields that have moved, but not new duties of a shader, so nothing else is trusted.
#[rustfmt::skip]
const CHECKED: &[(&str, &[&str])] = &[
    ("25.0.7", &["VANGOGH", "NAVI21", "RAPHAEL_MENDOCINO", "NAVI31", "GFX1150"]),
    ("26.2.6", &["VANGOGH", "NAVI21", "RAPHAEL_MENDOCINO", "REMBRANDT", "NAVI31", "NAVI33", "PHOENIX", "STRIX1"]),
];

const TARGETS: &[(&str, Target)] = &[
    ("NAVI21", Gfx1030),
    ("VANGOGH", Gfx1033),
    ("REMBRANDT", Gfx1035),
    ("RAPHAEL_MENDOCINO", Gfx1036),
    ("NAVI31", Gfx1100),
    ("NAVI33", Gfx1102),
    ("PHOENIX", Gfx1103),
    ("GFX1150", Gfx1150),
    ("STRIX1", Gfx1150),
];

/// A GPU whose chip and driver have been checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Gpu {
    /// Its chip.
    pub target: Target,
    /// Mesa's version.
    pub release: &'static str,
}

impl Gpu {
    /// Asks the driver what it is.
    ///
    /// # Safety
    ///
    /// `physical` must be one of the instance's devices, and the instance must have Vulkan 1.1.
    pub unsafe fn identify(instance: &ash::Instance, physical: vk::PhysicalDevice) -> Result<Self> {
        let mut driver = vk::PhysicalDeviceDriverProperties::default();
        let mut all = vk::PhysicalDeviceProperties2::default().push_next(&mut driver);
        // SAFETY: the caller vouches for the handles.
        unsafe { instance.get_physical_device_properties2(physical, &mut all) };
        let text = |it: Result<&CStr, FromBytesUntilNulError>| {
            it.unwrap_or_default().to_string_lossy().into_owned()
        };
        let device = text(all.properties.device_name_as_c_str());
        let [name, info] = [driver.driver_name_as_c_str(), driver.driver_info_as_c_str()].map(text);
        // With `RADV_DEBUG=llvm`, barriers leave out the scalar cache, which our code reads through.
        if driver.driver_id != vk::DriverId::MESA_RADV || info.contains("LLVM") {
            return Err(Refusal::OtherDriver(format!("{name} ({info})")));
        }
        Self::named(&device, &info)
    }

    /// `device` is like `AMD Custom GPU 0405 (RADV VANGOGH)`, and `info` like `Mesa 25.0.7-2`.
    fn named(device: &str, info: &str) -> Result<Self> {
        let version = info.trim_start_matches("Mesa ");
        // A distribution adds its own revision. A build from git is no release, whatever its number.
        let is_release = !["-devel", "-rc", "git"]
            .iter()
            .any(|it| version.contains(it));
        let number = version.split(['-', ' ', '+']).next().filter(|_| is_release);
        let row = CHECKED.iter().find(|row| Some(row.0) == number);
        let &(release, chips) = row.ok_or_else(|| Refusal::UncheckedRelease(version.to_owned()))?;
        let chip = device
            .rsplit_once("(RADV ")
            .map_or(device, |it| it.1.trim_end_matches(')'));
        match TARGETS
            .iter()
            .find(|it| it.0 == chip && chips.contains(&chip))
        {
            Some(&(_, target)) => Ok(Self { target, release }),
            None => Err(Refusal::UncheckedChip {
                chip: chip.to_owned(),
                release: release.to_owned(),
            }),
        }
    }
}

impl fmt::Display for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} on Mesa {}", self.target, self.release)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_checked_pairs_are_taken() {
        let deck = "AMD Custom GPU 0405 (RADV VANGOGH)";
        for info in [
            "Mesa 25.0.7",
            "Mesa 25.0.7-2+deb13u1",
            "Mesa 25.0.7-arch1.1",
        ] {
            assert_eq!(
                Gpu::named(deck, info).unwrap().to_string(),
                "gfx1033 on Mesa 25.0.7"
            );
        }
        for info in [
            "Mesa 25.0.8",
            "Mesa 25.0.70",
            "Mesa 25.0.7-devel",
            "Mesa 25.0.7 (git-1a2b)",
            "",
        ] {
            assert!(
                matches!(Gpu::named(deck, info), Err(Refusal::UncheckedRelease(_))),
                "{info}"
            );
        }
        for device in [
            "AMD Radeon RX 9070 (RADV GFX1201)",
            "AMD Radeon RX 7600 (RADV NAVI33)",
            "?",
        ] {
            let found = Gpu::named(device, "Mesa 25.0.7");
            assert!(
                matches!(found, Err(Refusal::UncheckedChip { .. })),
                "{device}"
            );
        }
    }

    #[test]
    fn each_checked_chip_has_a_target() {
        for chip in CHECKED.iter().flat_map(|row| row.1) {
            assert!(TARGETS.iter().any(|it| it.0 == *chip), "{chip}");
        }
    }
}
