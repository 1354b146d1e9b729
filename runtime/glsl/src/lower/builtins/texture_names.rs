//! What the name of a function that takes a texture says, as in `textureProjGradOffset`.

use super::atomics::Atomic;
use crate::types::{Class, Dimension, take, take_one};

#[derive(Clone, Copy, PartialEq)]
pub enum Level {
    Implicit,
    Explicit,
    Gradient,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Operation {
    Sample {
        projects: bool,
        level: Level,
    },
    Gather,
    /// A gather with an offset for each texel.
    GatherOffsets,
    Fetch,
    Size,
    Levels,
    Samples,
    Load,
    Store,
    Atomic(Atomic),
}

#[derive(Clone, Copy)]
pub struct TextureFunction {
    pub operation: Operation,
    pub has_offset: bool,
    /// What it is for. Those for textures take a `sampler2D` too.
    pub class: Class,
    /// For a name such as `shadow2D`: the dimension, and whether the texture is an array or a shadow.
    pub legacy: Option<(Dimension, bool, bool)>,
}

impl TextureFunction {
    pub fn parse(name: &str) -> Option<Self> {
        let name = &mut ["EXT", "ARB", "OES"]
            .iter()
            .find_map(|vendor| name.strip_suffix(vendor))
            .unwrap_or(name);
        let plain = [
            ("textureGatherOffsets", Operation::GatherOffsets),
            ("textureGather", Operation::Gather),
            ("texelFetch", Operation::Fetch),
            ("textureSize", Operation::Size),
            ("textureQueryLevels", Operation::Levels),
            ("textureSamples", Operation::Samples),
            ("imageSize", Operation::Size),
            ("imageSamples", Operation::Samples),
            ("imageLoad", Operation::Load),
            ("imageStore", Operation::Store),
            ("subpassLoad", Operation::Load),
        ];
        let class = take_one(
            &mut &**name,
            &[("image", Class::Image), ("subpass", Class::SubpassInput)],
        )
        .unwrap_or(Class::Texture);
        let mut legacy = None;
        let operation = if let Some(operation) = take_one(name, &plain) {
            operation
        } else if take(name, "imageAtomic") {
            Operation::Atomic(Atomic::parse(std::mem::take(name))?)
        } else {
            let is_shadow = take_one(name, &[("texture", false), ("shadow", true)])?;
            legacy =
                Dimension::take(name).map(|dimension| (dimension, take(name, "Array"), is_shadow));
            if is_shadow && legacy.is_none() {
                return None;
            }
            let projects = take(name, "Proj");
            let levels = [("Lod", Level::Explicit), ("Grad", Level::Gradient)];
            Operation::Sample {
                projects,
                level: take_one(name, &levels).unwrap_or(Level::Implicit),
            }
        };
        let may_have_offset = matches!(
            operation,
            Operation::Sample { .. } | Operation::Gather | Operation::Fetch
        );
        let has_offset = may_have_offset && take(name, "Offset");
        name.is_empty().then_some(Self {
            operation,
            has_offset,
            class,
            legacy,
        })
    }
}
