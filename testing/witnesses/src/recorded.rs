//! What the vendors' compilers made of the kernels.

use hotshade_isa::Target;

macro_rules! built {
    ($chip:literal by clang) => {
        built!($chip ".hsaco": "arithmetic" "control" "memory" "workgroup")
    };
    ($chip:literal by ptxas) => {
        built!($chip ".cubin": "arithmetic" "control" "memory" "nvidia" "workgroup" "textures" "widths")
    };
    ($chip:literal $ending:literal: $($file:literal)*) => {
        &[$(($file, include_bytes!(concat!("../kernels/", $chip, "/", $file, $ending)))),*]
    };
}

/// The name of each source file that has been built for `target` itself, and its code object.
pub fn code_objects(target: Target) -> &'static [(&'static str, &'static [u8])] {
    match target {
        Target::Gfx1030 => built!("gfx1030" by clang),
        Target::Gfx1100 => built!("gfx1100" by clang),
        Target::Gfx1150 => built!("gfx1150" by clang),
        Target::Gfx1201 => built!("gfx1201" by clang),
        Target::Sm80 => built!("sm_80" by ptxas),
        Target::Sm86 => built!("sm_86" by ptxas),
        Target::Sm89 => built!("sm_89" by ptxas),
        Target::Sm90 => built!("sm_90" by ptxas),
        _ => &[],
    }
}
