//! The structures that the driver's texture calls take, with the names of `cuda.h`.

#![allow(missing_docs, non_camel_case_types, non_snake_case)]

use std::ffi::{c_int, c_uint};

macro_rules! structures {
    ($($name:ident { $($field:ident: $type:ty,)* })*) => {
        $(#[repr(C)]
        #[derive(Clone, Copy, Debug, Default)]
        pub struct $name { $(pub $field: $type,)* })*

        /// Each one's name and size, and the name and offset of each field.
        #[cfg(test)]
        #[allow(clippy::type_complexity)]
        pub(super) const LAYOUTS: &[(&str, usize, &[(&str, usize)])] = &[$(
            (stringify!($name), size_of::<$name>(), &[$((stringify!($field), std::mem::offset_of!($name, $field))),*])
        ),*];
    };
}

// Pointers and handles are `usize` here.
structures! {
    CUDA_ARRAY3D_DESCRIPTOR {
        Width: usize, Height: usize, Depth: usize, Format: c_uint, NumChannels: c_uint, Flags: c_uint,
    }
    CUDA_MEMCPY3D {
        srcXInBytes: usize, srcY: usize, srcZ: usize, srcLOD: usize, srcMemoryType: c_uint,
        srcHost: usize, srcDevice: u64, srcArray: usize, reserved0: usize, srcPitch: usize,
        srcHeight: usize,
        dstXInBytes: usize, dstY: usize, dstZ: usize, dstLOD: usize, dstMemoryType: c_uint,
        dstHost: usize, dstDevice: u64, dstArray: usize, reserved1: usize, dstPitch: usize,
        dstHeight: usize,
        WidthInBytes: usize, Height: usize, Depth: usize,
    }
    // `res` is a union, in which both kinds of array have their handle first.
    CUDA_RESOURCE_DESC {
        resType: c_uint, res: [u64; 16], flags: c_uint,
    }
    CUDA_TEXTURE_DESC {
        addressMode: [c_uint; 3], filterMode: c_uint, flags: c_uint, maxAnisotropy: c_uint,
        mipmapFilterMode: c_uint, mipmapLevelBias: f32, minMipmapLevelClamp: f32,
        maxMipmapLevelClamp: f32, borderColor: [f32; 4], reserved: [c_int; 12],
    }
}

/// No view is ever passed.
pub enum CUDA_RESOURCE_VIEW_DESC {}
