//! The names of GLSL's varyings, and whether two stages fit each other.

use serde::{Deserialize, Serialize};

use super::{Reflection, StageSettings, Varying};

/// As much of a varying's type as decides whether two stages fit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct VaryingType {
    /// Whether it has floats, and not integers.
    pub is_float: bool,
    /// Whether each component takes two words.
    pub is_64_bit: bool,
    /// From one to four.
    pub components: u8,
}

impl VaryingType {
    /// Checks that this output can feed `input`. As in Vulkan, it may have more components.
    pub fn check_feeds(self, input: Self, location: u32) -> Result<(), String> {
        let is_alike = (self.is_float, self.is_64_bit) == (input.is_float, input.is_64_bit);
        if is_alike && self.components >= input.components {
            return Ok(());
        }
        let [read, written] = [input, self].map(|ty| {
            let width = if ty.is_64_bit { "64-bit " } else { "" };
            let kind = if ty.is_float { "float" } else { "integer" };
            let plural = if ty.components > 1 { "s" } else { "" };
            format!("{} {width}{kind}{plural}", ty.components)
        });
        Err(format!(
            "the fragment shader reads {read} at location {location}, where the vertex shader writes {written}"
        ))
    }
}

/// One location that a GLSL vertex shader writes, or that a GLSL fragment shader reads.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DeclaredVarying {
    /// The variable, or the way to a part of it, as in `uv` or `Block.lights[1]`.
    pub name: String,
    /// The type of that part, as in `vec2`.
    pub ty: String,
    /// The location that the source gives, or else the first that was free.
    pub location: u32,
    /// What the stage's parameters call it.
    pub varying: Varying,
}

impl DeclaredVarying {
    /// Describes a varying.
    pub fn new(name: String, ty: String, location: u32, varying: Varying) -> Self {
        Self {
            name,
            ty,
            location,
            varying,
        }
    }

    /// Says in words why a vertex shader with these `outputs` does not feed this input.
    pub fn mismatch(&self, outputs: &[Self]) -> String {
        let Self {
            name, ty, location, ..
        } = self;
        match outputs.iter().find(|output| output.name == *name) {
            Some(output) if output.ty != *ty => {
                format!(
                    "`{name}` is `{ty}` in the fragment shader, but `{}` in the vertex shader",
                    output.ty
                )
            }
            Some(output)
                if matches!(
                    [self.varying, output.varying],
                    [Varying::Location(_), Varying::Location(_)]
                ) =>
            {
                format!(
                    "`{name}` is at location {location} in the fragment shader, but at {} in the vertex shader",
                    output.location
                )
            }
            Some(_) => format!(
                "`{name}` has a location in only one stage, or the vertex shader was linked to another: link the two"
            ),
            None => format!(
                "the fragment shader reads `{name}`, which the vertex shader does not write"
            ),
        }
    }
}

impl Reflection {
    /// The type of the varying that its parameters call so.
    pub fn type_of(&self, varying: Varying) -> Option<VaryingType> {
        let found = self.varying_types.iter().find(|(it, _)| *it == varying);
        found.map(|&(_, ty)| ty)
    }

    /// Checks that this vertex shader writes all that `fragment` reads, where either has a varying
    /// that is matched by name, and that their types fit. An error names the varying. A linked pair always passes.
    pub fn check_feeds(&self, fragment: &Self) -> Result<(), String> {
        let (Some(StageSettings::Vertex(own)), Some(StageSettings::Fragment(theirs))) =
            (&self.settings, &fragment.settings)
        else {
            return Ok(());
        };
        for (varying, _) in &theirs.parameters {
            if let Varying::Location(location) = *varying
                && let Some(output) = self.type_of(*varying)
                && let Some(input) = fragment.type_of(*varying)
            {
                output.check_feeds(input, location)?;
            }
        }
        let named = || {
            let varyings = self.varyings.iter();
            varyings.filter(|it| matches!(it.varying, Varying::Named(_)))
        };
        for &(varying, _) in &theirs.parameters {
            if own.parameters.contains(&varying) {
                continue;
            }
            let input = fragment.varyings.iter().find(|it| it.varying == varying);
            match (input, varying) {
                (Some(input), Varying::Named(_)) if !self.varyings.is_empty() => {
                    return Err(input.mismatch(&self.varyings));
                }
                (Some(input), Varying::Named(_)) => {
                    return Err(format!(
                        "the vertex shader has no varying named `{}`: link it to the fragment shader",
                        input.name
                    ));
                }
                (Some(input), _) if named().any(|it| it.name == input.name) => {
                    return Err(input.mismatch(&self.varyings));
                }
                (_, Varying::Location(location)) => {
                    if let Some(output) = named().find(|it| it.location == location) {
                        return Err(format!(
                            "`{}` has no location: link the vertex shader to the fragment shader",
                            output.name
                        ));
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }
}
