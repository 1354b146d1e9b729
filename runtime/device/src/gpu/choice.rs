//! A target as a user gives it: by its name, or as `native`.

use std::fmt;
use std::str::FromStr;

use hotshade_isa::Target;

use super::Api;
use crate::Error;

const NATIVE: &str = "native";

/// The value of a `--target` option. Parsing `native` asks this machine's GPUs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TargetChoice {
    target: Target,
    is_native: bool,
}

impl TargetChoice {
    /// That of the first GPU that Hotshade has a target for, CUDA's before HIP's.
    pub fn native() -> Result<Self, Error> {
        let mut causes = String::new();
        for api in Api::ALL {
            match api.find(None).and_then(|gpu| gpu.target()) {
                Ok(target) => {
                    return Ok(Self {
                        target,
                        is_native: true,
                    });
                }
                Err(cause) => causes += &format!("\n  {api}: {cause}"),
            }
        }
        Err(Error::Unavailable(format!(
            "this machine has no GPU to take the target from; name one instead{causes}"
        )))
    }

    /// The target, unless a GPU is open: for `native`, that one's own counts.
    pub fn target(self) -> Target {
        self.target
    }

    /// Parses `name` for a program that may open a GPU by other means. `native` then asks no GPU, so
    /// only [`Self::named`] has a meaning.
    pub fn unresolved(name: &str) -> Result<Self, hotshade_isa::UnknownTarget> {
        let is_native = name.eq_ignore_ascii_case(NATIVE);
        let target = if is_native {
            Target::ALL[0]
        } else {
            name.parse()?
        };
        Ok(Self { target, is_native })
    }

    /// The target that was named, or else that of [`Self::native`].
    pub fn resolve(self) -> Result<Target, Error> {
        self.named().map_or_else(|| Ok(Self::native()?.target), Ok)
    }

    /// The target, unless it is `native`.
    pub fn named(self) -> Option<Target> {
        (!self.is_native).then_some(self.target)
    }
}

impl From<Target> for TargetChoice {
    fn from(target: Target) -> Self {
        Self {
            target,
            is_native: false,
        }
    }
}

impl FromStr for TargetChoice {
    type Err = Box<dyn std::error::Error + Send + Sync>;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        if name.eq_ignore_ascii_case(NATIVE) {
            return Ok(Self::native()?);
        }
        Ok(name.parse::<Target>()?.into())
    }
}

impl fmt::Display for TargetChoice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.named().map_or(NATIVE, Target::name))
    }
}
