//! The stencil test and the depth test.

use hotshade_device::{RenderState, StencilOperation};

use super::targets::{Pixel, Targets};
use crate::texture;

/// Tests one sample, with its clamped depth and its stencil reference, and updates both attachments.
#[inline]
pub fn test(
    targets: &Targets<'_>,
    state: &RenderState,
    pixel: Pixel,
    sample: usize,
    (depth, reference): (f32, u8),
    is_front: bool,
) -> bool {
    let mut passes_depth = true;
    let mut new_depth = None;
    if let Some(surface) = &targets.depth {
        // Both are compared as the format holds them, and no format holds a negative depth.
        let at = surface.at(pixel, sample);
        let bits = texture::encode(surface.format, [(depth + 0.0).to_bits(); 4]);
        let value = |bits: u128| f32::from_bits(texture::decode(surface.format, bits)[0]);
        let stored = surface.texels.load_bits(at).unwrap_or(0);
        passes_depth = state.depth_test.holds(value(bits), value(stored));
        new_depth = Some((surface, at, bits));
    }
    let mut passes = passes_depth;
    if let Some(surface) = &targets.stencil {
        let at = surface.at(pixel, sample);
        let face = state.stencil[usize::from(!is_front)];
        let stored = surface.texels.load_bits(at).unwrap_or(0) as u8;
        let mask = state.stencil_read_mask;
        let passes_stencil = face.comparison.holds(reference & mask, stored & mask);
        let operation = match (passes_stencil, passes_depth) {
            (false, _) => face.fail,
            (true, false) => face.depth_fail,
            (true, true) => face.pass,
        };
        let changes = (apply(operation, stored, reference) ^ stored) & state.stencil_write_mask;
        if changes != 0 {
            surface.texels.store_bits(at, (stored ^ changes).into());
        }
        passes &= passes_stencil;
    }
    if let Some((surface, at, bits)) = new_depth.filter(|_| passes && state.depth_write) {
        surface.texels.store_bits(at, bits);
    }
    passes
}

fn apply(operation: StencilOperation, stored: u8, reference: u8) -> u8 {
    match operation {
        StencilOperation::Keep => stored,
        StencilOperation::Zero => 0,
        StencilOperation::Replace => reference,
        StencilOperation::Invert => !stored,
        StencilOperation::IncrementClamp => stored.saturating_add(1),
        StencilOperation::DecrementClamp => stored.saturating_sub(1),
        StencilOperation::IncrementWrap => stored.wrapping_add(1),
        StencilOperation::DecrementWrap => stored.wrapping_sub(1),
    }
}
