//! The sampler states that texture objects are made for. The shader does the rest of a sampler.

use hotshade_isa::abi::{SAMPLER_WORDS, nvidia};

use crate::{AddressMode, BorderColor, Filter, SamplerDescription};

const MODES: [AddressMode; 4] = [
    AddressMode::ClampToEdge,
    AddressMode::Repeat,
    AddressMode::MirrorRepeat,
    AddressMode::ClampToBorder,
];
const BORDERS: [BorderColor; 3] = [
    BorderColor::TransparentBlack,
    BorderColor::OpaqueBlack,
    BorderColor::OpaqueWhite,
];

/// The states for magnifying, for minifying, and for reading single texels.
pub fn states(sampler: &SamplerDescription) -> [u32; 3] {
    let has_border = sampler.address_modes.contains(&AddressMode::ClampToBorder);
    let border = sampler.border as u32 * u32::from(has_border);
    let modes = sampler
        .address_modes
        .iter()
        .rfold(border, |bits, &mode| bits << 2 | mode as u32);
    let point = modes << nvidia::MODES_SHIFT;
    let bit = |filter: Filter, bit: u32| if filter == Filter::Linear { bit } else { 0 };
    let filtered = |filter| {
        point | bit(filter, nvidia::LINEAR) | bit(sampler.mip_filter, nvidia::LINEAR_LEVELS)
    };
    [
        filtered(sampler.mag_filter),
        filtered(sampler.min_filter),
        point,
    ]
}

pub fn sampler_of(state: u32) -> SamplerDescription {
    let filter = |bit: u32| {
        if state & bit != 0 {
            Filter::Linear
        } else {
            Filter::Nearest
        }
    };
    let field = |index: u32| (state >> (nvidia::MODES_SHIFT + 2 * index) & 3) as usize;
    SamplerDescription {
        address_modes: [0, 1, 2].map(|axis| MODES[field(axis)]),
        border: BORDERS[field(3)],
        mip_filter: filter(nvidia::LINEAR_LEVELS),
        ..SamplerDescription::new(filter(nvidia::LINEAR), AddressMode::ClampToEdge)
    }
}

pub fn sampler_words(sampler: &SamplerDescription) -> [u32; SAMPLER_WORDS] {
    let [magnifying, minifying, _] = states(sampler);
    let comparison = sampler.comparison.map_or(0, |comparison| comparison as u32);
    [
        magnifying | minifying << 16,
        comparison,
        sampler.min_lod.to_bits(),
        sampler.max_lod.to_bits(),
    ]
}
