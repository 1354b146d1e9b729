//! The shaders of the Vello renderer.

use vello_shaders::{SHADERS, Shaders};

/// The name and WGSL of each one.
pub fn shaders() -> Vec<(String, String)> {
    // The crate has no list. Matching every field makes a new shader a compile error here.
    macro_rules! all {
        ($($name:ident)*) => {{
            let Shaders { $($name),* } = SHADERS;
            [$($name),*]
        }};
    }
    let all = all! {
        backdrop backdrop_dyn bbox_clear binning clip_leaf clip_reduce coarse draw_leaf draw_reduce
        fine_area fine_msaa16 fine_msaa8 flatten path_count path_count_setup path_tiling
        path_tiling_setup pathtag_reduce pathtag_reduce2 pathtag_scan1 pathtag_scan_large
        pathtag_scan_small tile_alloc
    };
    all.into_iter()
        .map(|shader| (shader.name.into_owned(), shader.wgsl.code.into_owned()))
        .collect()
}
