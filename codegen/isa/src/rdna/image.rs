//! Image instructions: their immediate, and the operands whose width depends on it.

use super::layout::{Field, Layout};
use super::{Class, Generation, Inst, Opcode, Operand, Registers, Traits};
use crate::abi::ViewDimension;

/// An [`Inst`] names at most this many address registers. Further ones follow the last.
pub const NAMED_ADDRESSES: usize = 5;

/// The `dim` field. An image descriptor's type is the same number plus eight.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Dim {
    D1,
    D2,
    D3,
    /// Also an array of cubes.
    Cube,
    D1Array,
    D2Array,
    D2Msaa,
    D2MsaaArray,
}

impl Dim {
    /// Every one, in the order of their numbers.
    pub const ALL: [Self; 8] = {
        use Dim::*;
        [D1, D2, D3, Cube, D1Array, D2Array, D2Msaa, D2MsaaArray]
    };

    /// The one for a view.
    pub const fn of(view: ViewDimension) -> Self {
        match view {
            ViewDimension::D1 => Self::D1,
            ViewDimension::D1Array => Self::D1Array,
            ViewDimension::D2 => Self::D2,
            ViewDimension::D2Array => Self::D2Array,
            ViewDimension::D3 => Self::D3,
            ViewDimension::Cube | ViewDimension::CubeArray => Self::Cube,
            ViewDimension::D2Multisampled => Self::D2Msaa,
            ViewDimension::D2MultisampledArray => Self::D2MsaaArray,
        }
    }

    /// How many coordinates are filtered, and so have gradients.
    pub const fn axes(self) -> u8 {
        match self {
            Self::D1 | Self::D1Array => 1,
            Self::D3 => 3,
            _ => 2,
        }
    }

    /// Whether a layer or a face follows those coordinates.
    pub const fn has_layer(self) -> bool {
        matches!(
            self,
            Self::Cube | Self::D1Array | Self::D2Array | Self::D2MsaaArray
        )
    }

    /// Whether the last coordinate is a sample.
    pub const fn is_multisampled(self) -> bool {
        matches!(self, Self::D2Msaa | Self::D2MsaaArray)
    }

    /// How many coordinates there are in all.
    pub const fn coordinates(self) -> u8 {
        self.axes() + self.has_layer() as u8 + self.is_multisampled() as u8
    }

    pub(super) const fn name(self) -> &'static str {
        [
            "1D",
            "2D",
            "3D",
            "CUBE",
            "1D_ARRAY",
            "2D_ARRAY",
            "2D_MSAA",
            "2D_MSAA_ARRAY",
        ][self as usize]
    }
}

/// The immediate of an image instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageControl {
    /// The kind of image.
    pub dim: Dim,
    /// The channels that move, which fill consecutive registers. For a gather, the one channel that
    /// it reads; for an atomic, a bit for each word of its data.
    pub dmask: u8,
    /// Whether the coordinates are in texels. An instruction without a sampler should say so if it
    /// [can](Opcode::has_unorm).
    pub unorm: bool,
}

impl ImageControl {
    /// The immediate.
    #[inline]
    pub const fn pack(self) -> i32 {
        (self.dmask as i32 & 15) << 8 | (self.unorm as i32) << 7 | (self.dim as i32) << 2
    }

    /// The fields of an immediate.
    #[inline]
    pub const fn unpack(imm: i32) -> Self {
        Self {
            dim: Dim::ALL[imm as usize >> 2 & 7],
            dmask: (imm >> 8) as u8 & 15,
            unorm: imm >> 7 & 1 != 0,
        }
    }

    /// Whether `opcode` can have these fields.
    pub(super) fn suits(self, generation: Generation, opcode: Opcode) -> bool {
        let info = opcode.info();
        let has_channels = match info.class {
            _ if opcode == Opcode::ImageAtomicCmpswap => matches!(self.dmask, 3 | 15),
            Class::VmemAtomic => matches!(self.dmask, 1 | 3),
            _ if info.has(Traits::GATHERS) => self.dmask.is_power_of_two(),
            _ => self.dmask != 0,
        };
        let has_levels =
            info.has_sampler() || (info.has(Traits::LEVEL) && opcode != Opcode::ImageGetResinfo);
        has_channels
            && (!self.unorm || opcode.has_unorm(generation))
            && !(has_levels && self.dim.is_multisampled())
    }
}

impl Opcode {
    /// The `image_sample` or `image_gather4` that has exactly these traits, if there is one.
    pub fn sampling(traits: Traits) -> Option<Self> {
        let rows = &Self::ALL[Self::ImageSample as usize..=Self::ImageGather4CBCl as usize];
        rows.iter()
            .copied()
            .find(|opcode| opcode.info().traits == traits)
    }

    /// Whether an image opcode has the flag [`ImageControl::unorm`].
    pub fn has_unorm(self, generation: Generation) -> bool {
        Layout::of(generation, self.info()).is_some_and(|layout| layout.bits(Field::Unorm) != 0)
    }

    /// How many of an image opcode's `words` addresses may lie anywhere. The last of those is
    /// followed by the rest. RDNA2 can scatter more than an [`Inst`] has room for, but only all or none.
    pub const fn free_addresses(generation: Generation, words: usize) -> usize {
        let most = match generation {
            Generation::Rdna2 if words > NAMED_ADDRESSES => 1,
            _ => generation.pick([NAMED_ADDRESSES, NAMED_ADDRESSES, 4]),
        };
        if words < most { words } else { most }
    }

    /// How many address words an image opcode takes. In order, they are the texel offsets, the bias,
    /// the reference, the gradients along x and then along y, the coordinates, and the level.
    pub const fn address_words(self, dim: Dim) -> u8 {
        if matches!(self, Self::ImageGetResinfo) {
            return 1;
        }
        let info = self.info();
        let single = Traits::TEXEL_OFFSET
            .union(Traits::BIAS)
            .union(Traits::COMPARES)
            .union(Traits::LEVEL)
            .union(Traits::MIN_LEVEL);
        let gradients = 2 * dim.axes() * info.has(Traits::GRADIENTS) as u8;
        info.traits.intersection(single).bits().count_ones() as u8 + gradients + dim.coordinates()
    }
}

impl Inst {
    /// Sets the addresses of an image instruction that already has its immediate.
    ///
    /// The [first few](Opcode::free_addresses) may lie anywhere. The rest follow the last one that is
    /// given, and the shorter encoding is used if all are consecutive.
    #[inline]
    #[must_use]
    pub fn with_addresses(mut self, addresses: &[Operand]) -> Self {
        let given = addresses.len().min(NAMED_ADDRESSES);
        let Some(last) = given.checked_sub(1) else {
            return self;
        };
        let named = usize::from(self.address_words()).min(NAMED_ADDRESSES);
        let address =
            |index: usize| addresses[index.min(last)].plus(index.saturating_sub(last) as u16);
        let is_consecutive =
            (1..named).all(|index| address(index) == addresses[0].plus(index as u16));
        let number = |index: usize| {
            if index < named {
                address(index).index() as u8
            } else {
                0
            }
        };
        self.src[0] = addresses[0];
        self.scattered = (!is_consecutive).then(|| [1, 2, 3, 4].map(number));
        self
    }

    /// The address registers of an image instruction, as it names them.
    pub fn addresses(&self) -> impl Iterator<Item = Registers> + use<> {
        let words = self.address_words();
        let (first, scattered) = (self.src[0], self.scattered);
        let named = scattered.map_or(1, |_| words.min(NAMED_ADDRESSES as u8));
        (0..named).map(move |index| Registers {
            first: match (usize::from(index).checked_sub(1), scattered) {
                (Some(index), Some(numbers)) => Operand::vgpr(numbers[index].into()),
                _ => first,
            },
            count: if index + 1 == named { words - index } else { 1 },
        })
    }

    /// The register numbers of the second to the fifth address; zero for those that it lacks.
    pub(super) fn later_addresses(&self) -> [u8; 4] {
        let (first, words) = (self.src[0].index() as u8, self.address_words());
        let consecutive = |index| first.wrapping_add(index) * u8::from(index < words);
        self.scattered
            .unwrap_or_else(|| [1, 2, 3, 4].map(consecutive))
    }

    pub(super) fn address_words(&self) -> u8 {
        self.opcode
            .address_words(ImageControl::unpack(self.imm).dim)
    }

    /// How many registers the data field of an image instruction covers.
    #[inline]
    pub(super) fn image_data_words(&self) -> u8 {
        if self.opcode.info().has(Traits::GATHERS) {
            return 4;
        }
        ImageControl::unpack(self.imm).dmask.count_ones() as u8
    }
}
