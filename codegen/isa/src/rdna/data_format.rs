//! The numbers for data formats, which typed loads and descriptors share.

use super::Generation;
use crate::abi::{Channels, Numeric, Packing, VertexFormat};

/// A format as one generation numbers it. It says nothing of the order of the channels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DataFormat(pub u8);

/// The numbers of unorm, snorm, uint, sint, float and sRGB data of each shape on RDNA3 and RDNA4;
/// zero for none.
const NUMBERS: [([u8; 4], Packing, [u8; 6]); 21] = {
    use Packing::*;
    [
        ([8, 0, 0, 0], Plain, [1, 2, 5, 6, 0, 64]),
        ([16, 0, 0, 0], Plain, [7, 8, 11, 12, 13, 0]),
        ([8, 8, 0, 0], Plain, [14, 15, 18, 19, 0, 65]),
        ([32, 0, 0, 0], Plain, [0, 0, 20, 21, 22, 0]),
        ([16, 16, 0, 0], Plain, [23, 24, 27, 28, 29, 0]),
        ([11, 11, 10, 0], Plain, [0, 0, 0, 0, 30, 0]),
        ([10, 10, 10, 2], Plain, [36, 37, 40, 41, 0, 0]),
        ([8, 8, 8, 8], Plain, [42, 43, 46, 47, 0, 66]),
        ([32, 32, 0, 0], Plain, [0, 0, 48, 49, 50, 0]),
        ([16, 16, 16, 16], Plain, [51, 52, 55, 56, 57, 0]),
        ([32, 32, 32, 0], Plain, [0, 0, 58, 59, 60, 0]),
        ([32, 32, 32, 32], Plain, [0, 0, 61, 62, 63, 0]),
        ([9, 9, 9, 0], SharedExponent, [0, 0, 0, 0, 67, 0]),
        ([8, 8, 8, 8], Bc1, [109, 0, 0, 0, 0, 110]),
        ([8, 8, 8, 8], Bc2, [111, 0, 0, 0, 0, 112]),
        ([8, 8, 8, 8], Bc3, [113, 0, 0, 0, 0, 114]),
        ([8, 0, 0, 0], Bc4, [115, 116, 0, 0, 0, 0]),
        ([8, 8, 0, 0], Bc5, [117, 118, 0, 0, 0, 0]),
        ([16, 16, 16, 0], Bc6Unsigned, [0, 0, 0, 0, 119, 0]),
        ([16, 16, 16, 0], Bc6Signed, [0, 0, 0, 0, 120, 0]),
        ([8, 8, 8, 8], Bc7, [121, 0, 0, 0, 0, 122]),
    ]
};

const NUMERICS: [Numeric; 6] = {
    use Numeric::*;
    [Unorm, Snorm, Uint, Sint, Float, Srgb]
};

/// RDNA2 has more formats between these. From each of the numbers above on, its own are so much higher.
const RDNA2_STEPS: [(u8, u8); 5] = [(30, 6), (36, 14), (64, 64), (67, 65), (109, 60)];

/// The formats from this one on are for images alone.
const FIRST_OF_IMAGES: u8 = 64;

fn renumbered(generation: Generation, number: u8) -> u8 {
    let steps = generation.pick([&RDNA2_STEPS[..], &[], &[]]);
    number
        + steps
            .iter()
            .rfind(|step| step.0 <= number)
            .map_or(0, |step| step.1)
}

impl DataFormat {
    /// Whether a typed load can have it.
    pub(super) fn is_for_buffers(self, generation: Generation) -> bool {
        self.0 < renumbered(generation, FIRST_OF_IMAGES) && self.channels(generation).is_some()
    }

    /// The format that stores these channels, if there is one.
    pub fn of(generation: Generation, channels: Channels) -> Option<Self> {
        use Packing::*;
        let packing = match channels.packing {
            Reversed | Depth | Stencil | DepthStencil => Plain,
            packing => packing,
        };
        let row = NUMBERS
            .iter()
            .find(|row| (row.0, row.1) == (channels.bits, packing))?;
        let column = NUMERICS
            .iter()
            .position(|&numeric| numeric == channels.numeric)?;
        Some(Self(renumbered(generation, row.2[column]))).filter(|format| format.0 != 0)
    }

    /// The format for a typed load of an attribute. The 64-bit ones have none, and the shader must
    /// exchange blue and red itself.
    pub fn of_vertex(generation: Generation, format: VertexFormat) -> Option<Self> {
        Self::of(generation, format.channels())
    }

    /// What it holds, if it is one that [`Self::of`] gives.
    pub fn channels(self, generation: Generation) -> Option<Channels> {
        NUMBERS.iter().find_map(|&(bits, packing, numbers)| {
            let column = numbers
                .iter()
                .position(|&number| number != 0 && renumbered(generation, number) == self.0)?;
            let numeric = NUMERICS[column];
            Some(Channels {
                numeric,
                bits,
                packing,
            })
        })
    }
}
