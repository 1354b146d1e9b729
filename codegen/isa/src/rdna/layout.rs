//! Where each generation has the fields of its memory instructions. Encoding and decoding share this.

use Field::*;

use super::encode::append_some;
use super::{Format, Generation, Info, Inst, memory};

/// A value that some layout has a place for.
#[derive(Clone, Copy)]
pub enum Field {
    Op,
    Loaded,
    Stored,
    /// The one register field of the formats that have no room for both of the above.
    Data,
    Address,
    /// The registers of an image's second to fifth address, a byte each.
    MoreAddresses,
    IsScattered,
    /// A descriptor, or a scalar base.
    Base,
    ScalarOffset,
    Sampler,
    Offset,
    HasOffset,
    HasIndex,
    DataFormat,
    Dim,
    Dmask,
    Unorm,
    Glc,
    Slc,
    Dlc,
    Scope,
    /// RDNA4's `th`.
    Hint,
}

/// A value for each field.
#[derive(Clone, Copy, Default)]
pub struct Values([u32; Hint as usize + 1]);

impl std::ops::Index<Field> for Values {
    type Output = u32;

    #[inline]
    fn index(&self, field: Field) -> &u32 {
        &self.0[field as usize]
    }
}

impl std::ops::IndexMut<Field> for Values {
    #[inline]
    fn index_mut(&mut self, field: Field) -> &mut u32 {
        &mut self.0[field as usize]
    }
}

/// A field, its first bit in the instruction, its width, and how many low bits it leaves out.
type Place = (Field, u8, u8, u8);

pub struct Layout {
    pub format: Format,
    /// The bits of the first word that say which layout it has, and their value.
    mask: u32,
    prefix: u32,
    /// Its size, without a word of scattered addresses.
    pub words: usize,
    places: &'static [Place],
    /// Appends an instruction. It has no loop, and computes only the fields that there is a place for.
    pub append: fn(Generation, &Inst, &mut Vec<u32>),
}

impl Layout {
    /// The layout of an opcode's format, if that is one of the memory formats other than DS.
    #[inline]
    pub fn of(generation: Generation, info: &Info) -> Option<&'static Self> {
        let index = match info.format {
            Format::Smem => 0,
            Format::Mubuf => 1,
            Format::Mtbuf => 2,
            Format::Global => 3,
            Format::Scratch => 4,
            Format::Mimg => 5 + usize::from(info.has_sampler()),
            _ => return None,
        };
        Some(&generation.pick([&RDNA2, &RDNA3, &RDNA4])[index])
    }

    /// The layout of the instruction that starts with `word`.
    pub fn starting_with(generation: Generation, word: u32) -> Option<&'static Self> {
        let mut all = generation.pick([&RDNA2, &RDNA3, &RDNA4]).iter();
        all.find(|layout| word & layout.mask == layout.prefix)
    }

    /// The width of a field; zero if it has none.
    pub fn bits(&self, field: Field) -> u32 {
        let mut places = self.places.iter();
        let found = places.find(|place| place.0 as u8 == field as u8);
        found.map_or(0, |place| place.2.into())
    }

    pub fn pack(&self, values: &Values) -> [u32; 3] {
        let mut words = [self.prefix, 0, 0];
        self.places
            .iter()
            .for_each(|&place| pack(&mut words, values, place));
        words
    }

    pub fn unpack(&self, words: [u32; 3]) -> Values {
        let mut values = Values::default();
        for &(field, low, bits, skipped) in self.places {
            let value = words[usize::from(low / 32)] >> (low % 32) & u32::MAX >> (32 - bits);
            values[field] = value << skipped;
        }
        values
    }
}

#[inline(always)]
fn pack(words: &mut [u32; 3], values: &Values, (field, low, bits, skipped): Place) {
    let value = values[field] >> skipped & u32::MAX >> (32 - bits);
    words[usize::from(low / 32)] |= value << (low % 32);
}

macro_rules! layout {
    (
        $format:ident $prefix:literal / $mask:literal, $words:literal words:
        $($field:ident $low:literal $(+ $bits:literal)? $(>> $skipped:literal)?),*
    ) => {{
        const PLACES: &[Place] = &[$(($field, $low, [$($bits,)? 1][0], [$($skipped,)? 0][0])),*];
        Layout {
            format: Format::$format,
            mask: $mask,
            prefix: $prefix,
            words: $words,
            places: PLACES,
            append: |generation, inst, code| {
                let has_flag = [$(matches!($field, HasOffset)),*].contains(&true);
                let values = memory::values(generation, (Format::$format, $words, has_flag), inst);
                let mut words = [$prefix, 0, 0];
                $(pack(&mut words, &values, ($field, $low, [$($bits,)? 1][0], [$($skipped,)? 0][0]));)*
                append_some(code, words, usize::max($words, 2 + usize::from(inst.scattered.is_some())));
            },
        }
    }};
}

// A place is `Field first + width >> low bits left out`. The width is one unless it is given.

#[rustfmt::skip]
const RDNA2_IMAGE: Layout = layout!(Mimg 0xf000_0000 / 0xfc00_0000, 2 words:
    IsScattered 1, Dim 3 + 3, Dlc 7, Dmask 8 + 4, Unorm 12, Glc 13, Op 18 + 7, Slc 25,
    Address 32 + 8, Data 40 + 8, Base 48 + 5 >> 2, Sampler 53 + 5 >> 2, MoreAddresses 64 + 32);

#[rustfmt::skip]
static RDNA2: [Layout; 7] = [
    layout!(Smem 0xf400_0000 / 0xfc00_0000, 2 words:
        Base 0 + 6 >> 1, Loaded 6 + 7, Dlc 14, Glc 16, Op 18 + 8, Offset 32 + 21, ScalarOffset 57 + 7),
    layout!(Mubuf 0xe000_0000 / 0xfc00_0000, 2 words:
        Offset 0 + 12, HasOffset 12, HasIndex 13, Glc 14, Dlc 15, Op 18 + 8,
        Address 32 + 8, Data 40 + 8, Base 48 + 5 >> 2, Slc 54, ScalarOffset 56 + 8),
    layout!(Mtbuf 0xe800_0000 / 0xfc00_0000, 2 words:
        Offset 0 + 12, HasOffset 12, HasIndex 13, Glc 14, Dlc 15, Op 16 + 3, DataFormat 19 + 7,
        Address 32 + 8, Data 40 + 8, Base 48 + 5 >> 2, Slc 54, ScalarOffset 56 + 8),
    layout!(Global 0xdc00_8000 / 0xfc00_c000, 2 words:
        Offset 0 + 12, Dlc 12, Glc 16, Slc 17, Op 18 + 7,
        Address 32 + 8, Stored 40 + 8, Base 48 + 7, Loaded 56 + 8),
    layout!(Scratch 0xdc00_4000 / 0xfc00_c000, 2 words:
        Offset 0 + 12, Dlc 12, Glc 16, Slc 17, Op 18 + 7,
        Address 32 + 8, Stored 40 + 8, Base 48 + 7, Loaded 56 + 8),
    RDNA2_IMAGE,
    RDNA2_IMAGE,
];

#[rustfmt::skip]
const RDNA3_IMAGE: Layout = layout!(Mimg 0xf000_0000 / 0xfc00_0000, 2 words:
    IsScattered 0, Dim 2 + 3, Unorm 7, Dmask 8 + 4, Slc 12, Dlc 13, Glc 14, Op 18 + 8,
    Address 32 + 8, Data 40 + 8, Base 48 + 5 >> 2, Sampler 58 + 5 >> 2, MoreAddresses 64 + 32);

#[rustfmt::skip]
static RDNA3: [Layout; 7] = [
    layout!(Smem 0xf400_0000 / 0xfc00_0000, 2 words:
        Base 0 + 6 >> 1, Loaded 6 + 7, Dlc 13, Glc 14, Op 18 + 8, Offset 32 + 21, ScalarOffset 57 + 7),
    layout!(Mubuf 0xe000_0000 / 0xfc00_0000, 2 words:
        Offset 0 + 12, Slc 12, Dlc 13, Glc 14, Op 18 + 8,
        Address 32 + 8, Data 40 + 8, Base 48 + 5 >> 2, HasOffset 54, HasIndex 55, ScalarOffset 56 + 8),
    layout!(Mtbuf 0xe800_0000 / 0xfc00_0000, 2 words:
        Offset 0 + 12, Slc 12, Dlc 13, Glc 14, Op 15 + 4, DataFormat 19 + 7,
        Address 32 + 8, Data 40 + 8, Base 48 + 5 >> 2, HasOffset 54, HasIndex 55, ScalarOffset 56 + 8),
    layout!(Global 0xdc02_0000 / 0xfc03_0000, 2 words:
        Offset 0 + 13, Dlc 13, Glc 14, Slc 15, Op 18 + 7,
        Address 32 + 8, Stored 40 + 8, Base 48 + 7, Loaded 56 + 8),
    layout!(Scratch 0xdc01_0000 / 0xfc03_0000, 2 words:
        Offset 0 + 13, Dlc 13, Glc 14, Slc 15, Op 18 + 7,
        Address 32 + 8, Stored 40 + 8, Base 48 + 7, HasOffset 55, Loaded 56 + 8),
    RDNA3_IMAGE,
    RDNA3_IMAGE,
];

#[rustfmt::skip]
static RDNA4: [Layout; 7] = [
    layout!(Smem 0xf400_0000 / 0xfc00_0000, 2 words:
        Base 0 + 6 >> 1, Loaded 6 + 7, Op 13 + 6, Scope 21 + 2, Offset 32 + 24, ScalarOffset 57 + 7),
    layout!(Mubuf 0xc400_0000 / 0xfc20_0000, 3 words:
        ScalarOffset 0 + 7, Op 14 + 7, Data 32 + 8, Base 41 + 7, Scope 50 + 2, Hint 52 + 3,
        DataFormat 55 + 7, HasOffset 62, HasIndex 63, Address 64 + 8, Offset 72 + 24),
    layout!(Mtbuf 0xc420_0000 / 0xfc3c_0000, 3 words:
        ScalarOffset 0 + 7, Op 14 + 4, Data 32 + 8, Base 41 + 7, Scope 50 + 2, Hint 52 + 3,
        DataFormat 55 + 7, HasOffset 62, HasIndex 63, Address 64 + 8, Offset 72 + 24),
    layout!(Global 0xee00_0000 / 0xff00_0000, 3 words:
        Base 0 + 7, Op 14 + 8, Loaded 32 + 8, Scope 50 + 2, Hint 52 + 3, Stored 55 + 8,
        Address 64 + 8, Offset 72 + 24),
    layout!(Scratch 0xed00_0000 / 0xff00_0000, 3 words:
        Base 0 + 7, Op 14 + 8, Loaded 32 + 8, HasOffset 49, Scope 50 + 2, Hint 52 + 3, Stored 55 + 8,
        Address 64 + 8, Offset 72 + 24),
    layout!(Mimg 0xd000_0000 / 0xfc00_0000, 3 words:
        Dim 0 + 3, Op 14 + 8, Dmask 22 + 4, Data 32 + 8, Base 41 + 7, Scope 50 + 2, Hint 52 + 3,
        Address 64 + 8, MoreAddresses 72 + 24),
    layout!(Mimg 0xe400_0000 / 0xfc00_0000, 3 words:
        Dim 0 + 3, Unorm 13, Op 14 + 8, Dmask 22 + 4, Data 32 + 8, Base 41 + 7, Scope 50 + 2,
        Hint 52 + 3, Sampler 55 + 7, Address 64 + 8, MoreAddresses 72 + 24),
];
