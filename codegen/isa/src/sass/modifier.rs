//! The suffixes of a mnemonic, as types and as bits.

use super::Inst;

/// Defines an enum whose discriminants are its encoding. The first variant is the default.
macro_rules! encoded {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $bits:literal),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        #[allow(missing_docs)]
        pub enum $name {
            $($(#[$variant_doc])* $variant = $bits),*
        }

        impl $name {
            /// Every value.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub(super) fn from_bits(bits: u8) -> Option<Self> {
                Self::ALL.iter().copied().find(|&value| value as u8 == bits)
            }
        }
    };
}

encoded! {
    /// A comparison. Integers take the first six. If a float is NaN, those six are false and the
    /// ones that end in `u` are true.
    Compare {
        Lt = 1, Eq = 2, Le = 3, Gt = 4, Ne = 5, Ge = 6,
        /// Neither is NaN.
        Num = 7,
        /// Either is NaN.
        Nan = 8,
        Ltu = 9, Equ = 10, Leu = 11, Gtu = 12, Neu = 13, Geu = 14,
    }
}

encoded! {
    /// How a comparison's result is joined with its predicate source.
    Combine { And = 0, Or = 1, Xor = 2 }
}

encoded! {
    /// Which way a result is rounded.
    Rounding { NearestEven = 0, Down = 1, Up = 2, TowardZero = 3 }
}

encoded! {
    /// The size of a memory access, or of the value that `SHF` shifts. A load extends what is less
    /// than a word with zeros (`U`) or with its sign (`S`).
    Width { B32 = 4, B64 = 5, B128 = 6, U8 = 0, S8 = 1, U16 = 2, S16 = 3 }
}

impl Width {
    /// How many registers it fills.
    pub const fn registers(self) -> u8 {
        1 << (self as u8).saturating_sub(Self::B32 as u8)
    }

    /// How many bytes it takes in memory.
    pub const fn bytes(self) -> u32 {
        match self {
            Self::U8 | Self::S8 => 1,
            Self::U16 | Self::S16 => 2,
            _ => 4 * self.registers() as u32,
        }
    }
}

encoded! {
    /// Which `f16` of a source goes to the low and to the high half of the operation.
    Swizzle { Both = 0, Low = 2, High = 3 }
}

encoded! {
    /// The kind of texture or surface that an instruction addresses. Surfaces have no cubes.
    Shape { D2 = 1, D1 = 0, D3 = 2, Cube = 3, D1Array = 4, D2Array = 5, CubeArray = 7 }
}

impl Shape {
    /// How surfaces encode each.
    const OF_SURFACES: [Option<Self>; 6] = [
        Some(Self::D1),
        None,
        Some(Self::D1Array),
        Some(Self::D2),
        Some(Self::D2Array),
        Some(Self::D3),
    ];

    /// How many coordinates name a point, the layer left out.
    pub const fn coordinates(self) -> u8 {
        match self {
            Self::D1 | Self::D1Array => 1,
            Self::D2 | Self::D2Array => 2,
            _ => 3,
        }
    }

    /// Whether an access names a layer.
    pub const fn is_array(self) -> bool {
        matches!(self, Self::D1Array | Self::D2Array | Self::CubeArray)
    }

    pub(super) fn name(self) -> &'static str {
        [
            "1D",
            "2D",
            "3D",
            "CUBE",
            "ARRAY_1D",
            "ARRAY_2D",
            "",
            "ARRAY_CUBE",
        ][self as usize]
    }
}

encoded! {
    /// What an atomic does. `REDG` cannot exchange.
    Atomic { Add = 0, Min = 1, Max = 2, And = 5, Or = 6, Xor = 7, Exchange = 8 }
}

encoded! {
    /// Who sees a global access in order.
    Order {
        /// Only this thread, until a barrier or a fence. A load may hit a stale line of L1.
        Weak = 0,
        /// A load of memory that the launch never writes.
        Constant = 4,
        /// The workgroup.
        StrongSm = 5,
        /// The device.
        StrongGpu = 7,
        /// The host too, as for `volatile`.
        StrongSystem = 10,
    }
}

/// Which of [`Inst`]'s fields a modifier shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// None: the suffix is always there.
    Fixed,
    Signed,
    Saturate,
    FlushDenormals,
    Wrap,
    High,
    Compare,
    Combine,
    Rounding,
    Width,
    Atomic,
    Order,
    /// Both `signed` and `width`.
    ShiftType,
    /// The same, for an atomic.
    AtomicType,
    /// The same before Hopper, where the floats come between.
    OldAtomicType,
    /// `width` alone, for a compare-and-swap.
    Pair,
    Offsets,
    Paired,
    Gathered,
    SurfaceShape,
}

/// A suffix in an opcode's row.
#[derive(Clone, Copy, Debug)]
pub(super) struct Modifier {
    pub kind: Kind,
    pub bit: u8,
    /// The suffix for each encoded value, or [`ILLEGAL`].
    pub names: &'static [&'static str],
}

pub(super) const ILLEGAL: &str = "?";
const OLD_SIGNED_PAIR: u8 = 5;

impl Modifier {
    pub fn bits(&self) -> u32 {
        self.names.len().next_power_of_two().ilog2()
    }

    /// The suffix that `inst` has, if its value is legal.
    pub fn name(&self, inst: &Inst) -> Option<&'static str> {
        let name = self.names.get(usize::from(self.kind.get(inst)));
        name.copied().filter(|&name| name != ILLEGAL)
    }
}

impl Kind {
    pub fn get(self, inst: &Inst) -> u8 {
        match self {
            Self::Fixed => 0,
            Self::Signed => inst.signed.into(),
            Self::Saturate => inst.saturate.into(),
            Self::FlushDenormals => inst.flush_denormals.into(),
            Self::Wrap => inst.wrap.into(),
            Self::High => inst.high.into(),
            Self::Compare => inst.compare as u8,
            Self::Combine => inst.combine as u8,
            Self::Rounding => inst.rounding as u8,
            Self::Width => inst.width as u8,
            Self::Atomic => inst.atomic as u8,
            Self::Order => inst.order as u8,
            Self::ShiftType => u8::from(!inst.signed) | u8::from(inst.width == Width::B32) << 1,
            Self::AtomicType => u8::from(inst.signed) | u8::from(inst.width == Width::B64) << 1,
            Self::OldAtomicType => match Self::AtomicType.get(inst) {
                3 => OLD_SIGNED_PAIR,
                bits => bits,
            },
            Self::Paired => inst.is_paired.into(),
            Self::Pair => (inst.width == Width::B64).into(),
            Self::Offsets => inst.has_offsets.into(),
            Self::Gathered => inst.gathered,
            Self::SurfaceShape => {
                let code = Shape::OF_SURFACES
                    .iter()
                    .position(|&shape| shape == Some(inst.shape));
                code.unwrap_or(1) as u8
            }
        }
    }

    pub fn set(self, inst: &mut Inst, bits: u8) -> Option<()> {
        match self {
            Self::Fixed => {}
            Self::Signed => inst.signed = bits != 0,
            Self::Saturate => inst.saturate = bits != 0,
            Self::FlushDenormals => inst.flush_denormals = bits != 0,
            Self::Wrap => inst.wrap = bits != 0,
            Self::High => inst.high = bits != 0,
            Self::Compare => inst.compare = Compare::from_bits(bits)?,
            Self::Combine => inst.combine = Combine::from_bits(bits)?,
            Self::Rounding => inst.rounding = Rounding::from_bits(bits)?,
            Self::Width => inst.width = Width::from_bits(bits)?,
            Self::Atomic => inst.atomic = Atomic::from_bits(bits)?,
            Self::Order => inst.order = Order::from_bits(bits)?,
            Self::AtomicType => {
                inst.signed = bits & 1 != 0;
                Self::Pair.set(inst, bits >> 1)?;
            }
            Self::OldAtomicType => match bits {
                0..=2 => Self::AtomicType.set(inst, bits)?,
                OLD_SIGNED_PAIR => Self::AtomicType.set(inst, 3)?,
                _ => return None,
            },
            Self::Paired => inst.is_paired = bits != 0,
            Self::Pair => inst.width = if bits == 0 { Width::B32 } else { Width::B64 },
            Self::Offsets => inst.has_offsets = bits != 0,
            Self::Gathered => inst.gathered = bits,
            Self::SurfaceShape => inst.shape = (*Shape::OF_SURFACES.get(usize::from(bits))?)?,
            Self::ShiftType => {
                inst.signed = bits & 1 == 0;
                inst.width = if bits & 2 == 0 {
                    Width::B64
                } else {
                    Width::B32
                };
            }
        }
        Some(())
    }
}
