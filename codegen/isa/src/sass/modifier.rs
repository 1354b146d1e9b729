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

            fn from_bits(bits: u8) -> Option<Self> {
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
    /// The size of a memory access, or of the value that `SHF` shifts.
    Width { B32 = 4, B64 = 5, B128 = 6 }
}

impl Width {
    /// How many registers it fills.
    pub const fn registers(self) -> u8 {
        1 << (self as u8 - Self::B32 as u8)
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
