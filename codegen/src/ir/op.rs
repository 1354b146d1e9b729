//! The operations of the IR, one row each.

use super::Type;

/// Which fields of an [`Inst`](super::Inst) an operation uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// A pure function of this many values.
    Pure(u8),
    /// A value that the launch provides.
    Input,
    /// Memory `aux` at an address and an offset.
    Read,
    /// The same, with data.
    Write,
    /// This many values, with `aux` and an immediate that the operation explains.
    Special(u8),
    /// A list of values.
    List,
    /// Opens a construct, or leaves one, under a condition.
    Conditional,
    /// Takes no values.
    Marker,
}

/// Operations, as a table that is quicker to ask than several comparisons.
pub struct OpSet(pub [bool; 256]);

impl OpSet {
    #[inline]
    pub fn contains(&self, op: Op) -> bool {
        self.0[op as usize]
    }
}

/// The constant [`OpSet`] of the operations that pass a test.
macro_rules! op_set {
    (|$op:ident| $test:expr) => {{
        let (mut members, mut index) = ([false; 256], 0);
        while index < Op::ALL.len() {
            let $op = Op::ALL[index];
            (members[index], index) = ($test, index + 1);
        }
        OpSet(members)
    }};
}
pub(crate) use op_set;

macro_rules! operations {
    ($($(#[$doc:meta])* $name:ident $text:literal $form:expr $(, $commutes:ident)?;)*) => {
        /// What an instruction does. Integers wrap, and floats follow `docs/semantics.md`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr(u8)]
        pub enum Op { $($(#[$doc])* $name,)* }

        impl Op {
            pub const ALL: &[Self] = &[$(Self::$name,)*];

            pub const fn name(self) -> &'static str {
                match self { $(Self::$name => $text,)* }
            }

            pub const fn form(self) -> Form {
                use Form::*;
                match self { $(Self::$name => $form,)* }
            }

            /// Whether the first two operands may change places.
            #[inline]
            pub const fn commutes(self) -> bool {
                const COMMUTES: bool = true;
                const TABLE: &[bool] = &[$(false $(|| $commutes)?,)*];
                TABLE[self as usize]
            }
        }
    };
}

operations! {
    IAdd "iadd" Pure(2), COMMUTES;
    ISub "isub" Pure(2);
    IMul "imul" Pure(2), COMMUTES;
    UMulHigh "umul_high" Pure(2), COMMUTES;
    UMin "umin" Pure(2), COMMUTES;
    UMax "umax" Pure(2), COMMUTES;
    IMin "imin" Pure(2), COMMUTES;
    IMax "imax" Pure(2), COMMUTES;
    /// Like the next three, on words or on booleans.
    And "and" Pure(2), COMMUTES;
    Or "or" Pure(2), COMMUTES;
    Xor "xor" Pure(2), COMMUTES;
    Not "not" Pure(1);
    /// Shifts use the low five bits of the count.
    Shl "shl" Pure(2);
    UShr "ushr" Pure(2);
    IShr "ishr" Pure(2);
    CountOnes "count_ones" Pure(1);
    ReverseBits "reverse_bits" Pure(1);
    /// All ones for zero.
    LeadingZeros "leading_zeros" Pure(1);
    /// All ones for zero.
    TrailingZeros "trailing_zeros" Pure(1);

    FAdd "fadd" Pure(2), COMMUTES;
    FMul "fmul" Pure(2), COMMUTES;
    FMulAdd "fmul_add" Pure(3), COMMUTES;
    FMin "fmin" Pure(2), COMMUTES;
    FMax "fmax" Pure(2), COMMUTES;
    FNeg "fneg" Pure(1);
    FAbs "fabs" Pure(1);
    FSaturate "fsaturate" Pure(1);
    FFloor "ffloor" Pure(1);
    FCeil "fceil" Pure(1);
    FTrunc "ftrunc" Pure(1);
    /// To the nearest integer, ties to even.
    FRound "fround" Pure(1);
    /// Always below one.
    FFract "ffract" Pure(1);
    FRcp "frcp" Pure(1);
    FRsqrt "frsqrt" Pure(1);
    FSqrt "fsqrt" Pure(1);
    FExp2 "fexp2" Pure(1);
    FLog2 "flog2" Pure(1);
    /// The angle is in whole turns.
    FSin "fsin" Pure(1);
    /// The angle is in whole turns.
    FCos "fcos" Pure(1);
    FLdexp "fldexp" Pure(2);
    FMantissa "fmantissa" Pure(1);
    FExponent "fexponent" Pure(1);
    UToF "u_to_f" Pure(1);
    IToF "i_to_f" Pure(1);
    /// Saturates, and gives zero for NaN.
    FToU "f_to_u" Pure(1);
    /// Saturates, and gives zero for NaN.
    FToI "f_to_i" Pure(1);
    /// Like the next five, on the 16-bit floats in both halves of its operands.
    HAdd "hadd" Pure(2), COMMUTES;
    HMul "hmul" Pure(2), COMMUTES;
    HMulAdd "hmul_add" Pure(3), COMMUTES;
    HMin "hmin" Pure(2), COMMUTES;
    HMax "hmax" Pure(2), COMMUTES;
    HNeg "hneg" Pure(1);
    /// The low halves of both operands, the first in the low half.
    PackHalves "pack_halves" Pure(2);
    /// Like the next four, two words as the halves of a colour export. It rounds towards zero.
    PackTruncated "pack_truncated" Pure(2);
    PackUnorm "pack_unorm" Pure(2);
    PackSnorm "pack_snorm" Pure(2);
    PackUnsigned "pack_unsigned" Pure(2);
    PackSigned "pack_signed" Pure(2);
    /// The face of a cube that a direction points at, as a float.
    CubeFace "cube_face" Pure(3);
    /// Like the next one, the direction's component along an axis of that face.
    CubeS "cube_s" Pure(3);
    CubeT "cube_t" Pure(3);
    /// Twice its component towards that face, with its sign.
    CubeMajor "cube_major" Pure(3);
    /// The high half of the result means nothing.
    FToHalf "f_to_half" Pure(1);
    /// Ignores the high half.
    HalfToF "half_to_f" Pure(1);

    IEq "ieq" Pure(2), COMMUTES;
    INe "ine" Pure(2), COMMUTES;
    ULt "ult" Pure(2);
    ULe "ule" Pure(2);
    ILt "ilt" Pure(2);
    ILe "ile" Pure(2);
    FEq "feq" Pure(2), COMMUTES;
    FLt "flt" Pure(2);
    FLe "fle" Pure(2);
    /// Like the next two, true if either side is NaN.
    FNe "fne" Pure(2), COMMUTES;
    FNotLt "fnot_lt" Pure(2);
    FNotLe "fnot_le" Pure(2);
    /// The condition, the value if true, the value if false.
    Select "select" Pure(3);

    /// A double is a `Tuple` of two words as an operand, and is taken by `Extract`s as a result.
    DAdd "dadd" Pure(2);
    DMul "dmul" Pure(2);
    DMulAdd "dmul_add" Pure(3);
    DFloor "dfloor" Pure(1);
    DCeil "dceil" Pure(1);
    DTrunc "dtrunc" Pure(1);
    DRound "dround" Pure(1);
    /// Like the next one, good to 20 bits.
    DRcp "drcp" Pure(1);
    DRsqrt "drsqrt" Pure(1);
    DEq "deq" Pure(2);
    DLt "dlt" Pure(2);
    DLe "dle" Pure(2);
    DToF "d_to_f" Pure(1);
    /// Like the next one, it saturates.
    DToU "d_to_u" Pure(1);
    DToI "d_to_i" Pure(1);
    FToD "f_to_d" Pure(1);
    UToD "u_to_d" Pure(1);
    IToD "i_to_d" Pure(1);

    /// A bit for each active lane in which the operand holds.
    Ballot "ballot" Special(1);
    /// The operand in the lowest active lane.
    ReadFirst "read_first" Special(1);
    /// The first operand in the lane that the second names, on which the active lanes agree.
    ReadLane "read_lane" Special(2);
    /// Combines the operand in all active lanes, with the operation whose number is `aux`.
    Reduce "reduce" Special(1);
    /// The same for the active lanes up to each one's own.
    Scan "scan" Special(1);
    /// The first operand in the lane that the low five bits of the second name.
    Shuffle "shuffle" Special(2);
    /// The operand in a lane of the quad: `aux` has two bits for each, the first lane's lowest.
    QuadShuffle "quad_shuffle" Special(1);
    /// The float that a `QuadShuffle` would give, less the second operand.
    QuadSubtract "quad_subtract" Special(2);

    /// The lane's number in its subgroup.
    LaneId "lane_id" Input;
    /// The [`SystemValue`](super::SystemValue) `aux`, of which each lane has its own.
    LaneValue "lane_value" Input;
    /// A word from the rasteriser. `aux` is the back end's name for it.
    Pixel "pixel" Input;
    /// Word `aux` of the parameters, spread over the quad. Only while all lanes are together.
    Attribute "attribute" Input;
    /// Whether the lane is not a helper.
    IsLive "is_live" Special(0);
    /// An `Attribute` at the first barycentric coordinate, with the second at zero.
    InterpolateI "interpolate_i" Pure(2);
    /// The same `Attribute` at the second coordinate too. The last operand is that first step.
    InterpolateJ "interpolate_j" Pure(3);
    /// The [`SystemValue`](super::SystemValue) `aux`, which all lanes of a wave share.
    WaveValue "wave_value" Input;
    /// Along the axis `aux`.
    LocalId "local_id" Input;
    /// Along the axis `aux`.
    WorkgroupId "workgroup_id" Input;
    /// The length in bytes of memory `aux`.
    BufferBytes "buffer_bytes" Input;

    /// Up to [`LOAD_WORDS`](super::LOAD_WORDS) words. Only those that an `Extract` takes are read.
    Load "load" Read;
    /// Four channels of a vertex. `aux` has the buffer and, above it, the number of a format, or all
    /// ones for plain words. The immediate is the offset.
    Fetch "fetch" Special(1);
    /// Four words of texel. The immediate is an [`ImageAccess`](super::ImageAccess). The `Tuple` has
    /// the texture's and the sampler's descriptors, then what the target needs.
    ImageRead "image_read" Special(1);
    /// A word that never changes. The `Tuple` has two words of address, an offset, and whether to read it.
    LoadThrough "load_through" Special(1);
    /// Word `aux` of a result with several.
    Extract "extract" Pure(1);
    /// An operand of several words.
    Tuple "tuple" List;
    /// One word, or a `Tuple` of up to four.
    Store "store" Write;
    /// The low half of a word, at an address that need only be even.
    StoreHalf "store_half" Write;
    /// Like the atomics below, on one word, or on 64 bits if the data is a `Tuple` or the type `Words`.
    AtomicStore "atomic_store" Write;
    AtomicLoad "atomic_load" Read;
    AtomicAdd "atomic_add" Write;
    AtomicSub "atomic_sub" Write;
    AtomicAnd "atomic_and" Write;
    AtomicOr "atomic_or" Write;
    AtomicXor "atomic_xor" Write;
    AtomicUMin "atomic_umin" Write;
    AtomicUMax "atomic_umax" Write;
    AtomicIMin "atomic_imin" Write;
    AtomicIMax "atomic_imax" Write;
    AtomicFAdd "atomic_fadd" Write;
    AtomicSwap "atomic_swap" Write;
    /// The data is the new value, then the expected one.
    AtomicCompareSwap "atomic_compare_swap" Write;
    /// A store or an atomic, described as an `ImageRead` is.
    ImageWrite "image_write" Special(1);
    /// Stores to parameter `aux`, where parameters pass through memory. The `Tuple` has an index, an
    /// offset and the data.
    StoreParameter "store_parameter" Special(1);
    /// Hands the fixed-function hardware those of four words that have a bit in `aux`. The immediate
    /// is the back end's name for where they go.
    Export "export" Special(1);
    /// Makes helpers of the lanes in which the operand holds, and may stop helpers that no one needs.
    Discard "discard" Special(1);
    /// `aux` holds the bits of a [`Barrier`](super::Barrier).
    Barrier "barrier" Marker;

    /// Runs once.
    Block "block" Marker;
    /// Runs again at its `Repeat`. Its `Parameter`s follow it.
    Loop "loop" Marker;
    /// Has two arms, with an `Else` between them.
    If "if" Conditional;
    Else "else" Marker;
    /// Closes a construct. Its `Phi`s follow it.
    End "end" Marker;
    /// Goes to the `End` of an enclosing construct. There is no other way to get there.
    Exit "exit" Conditional;
    /// The last instruction of a loop that runs more than once.
    Repeat "repeat" Marker;
    /// A value for each `Exit` to the construct, in their order.
    Phi "phi" List;
    /// The value on entering the loop, and the value at its `Repeat`.
    Parameter "parameter" Pure(2);
    /// Stands for its operand. A `Parameter` that never changes becomes this.
    Alias "alias" Pure(1);
    /// The same for an invariant that an earlier loop has too. Only scheduling makes these.
    Reuse "reuse" Pure(1);
    /// Holds the place of a deleted instruction.
    Nop "nop" Marker;
}

impl Op {
    /// How many of the instruction's arguments, counted from the first, are values.
    #[inline]
    pub fn arity(self) -> usize {
        const ARITIES: [u8; 256] = {
            let mut table = [0; 256];
            let mut index = 0;
            while index < Op::ALL.len() {
                table[index] = match Op::ALL[index].form() {
                    Form::Pure(count) | Form::Special(count) => count,
                    Form::Read | Form::Conditional => 1,
                    Form::Write => 2,
                    Form::Input | Form::List | Form::Marker => 0,
                };
                index += 1;
            }
            table
        };
        ARITIES[self as usize].into()
    }

    const fn is_within(self, first: Self, last: Self) -> bool {
        first as u8 <= self as u8 && self as u8 <= last as u8
    }

    /// Whether it is a pure function of words and booleans.
    pub const fn is_arithmetic(self) -> bool {
        self.is_within(Self::IAdd, Self::Select)
    }

    pub const fn is_comparison(self) -> bool {
        self.is_within(Self::IEq, Self::FNotLe)
    }

    /// Whether it computes with floats, which rules out integer-only units.
    pub const fn is_float(self) -> bool {
        self.is_within(Self::FAdd, Self::HalfToF) || self.is_within(Self::FEq, Self::FNotLe)
    }

    /// Whether it takes or gives a 64-bit float.
    pub const fn is_double(self) -> bool {
        self.is_within(Self::DAdd, Self::IToD)
    }

    /// Whether it is one of those, and its operands are doubles.
    pub fn takes_doubles(self) -> bool {
        self.is_within(Self::DAdd, Self::DToI)
    }

    /// The type of one of those.
    pub fn double_result(self) -> Type {
        match self {
            Self::DEq | Self::DLt | Self::DLe => Type::Bool,
            Self::DToF | Self::DToU | Self::DToI => Type::Word,
            _ => Type::Words,
        }
    }

    /// Whether it reads other lanes.
    pub const fn crosses_lanes(self) -> bool {
        self.is_within(Self::Ballot, Self::QuadSubtract)
    }

    /// Whether all active lanes get one result, whatever the operands are.
    pub const fn is_uniform(self) -> bool {
        self.is_within(Self::Ballot, Self::Reduce)
    }

    /// Whether lanes may get different results from equal operands.
    pub const fn is_divergent(self) -> bool {
        self.is_within(Self::LaneId, Self::IsLive)
            || matches!(self, Self::Scan | Self::LocalId)
            || (self.is_atomic() && !matches!(self, Self::AtomicLoad))
    }

    /// Whether it must run even if nothing uses its result. A loop may be waiting on an atomic load.
    pub const fn has_effect(self) -> bool {
        self.is_within(Self::Store, Self::Barrier)
    }

    /// Whether it is an atomic that has a result.
    pub const fn is_atomic(self) -> bool {
        self.is_within(Self::AtomicLoad, Self::AtomicCompareSwap)
    }

    /// Whether it runs on the slow unit for functions.
    pub const fn is_transcendental(self) -> bool {
        self.is_within(Self::FRcp, Self::FCos)
    }

    /// Whether it opens, divides, leaves, repeats or closes a construct.
    pub const fn is_control(self) -> bool {
        self.is_within(Self::Block, Self::Repeat)
    }

    pub const fn opens_construct(self) -> bool {
        self.is_within(Self::Block, Self::If)
    }

    /// The comparison with the opposite result, and whether its operands change places.
    pub fn negated(self) -> Option<(Self, bool)> {
        Some(match self {
            Self::IEq => (Self::INe, false),
            Self::INe => (Self::IEq, false),
            Self::ULt => (Self::ULe, true),
            Self::ULe => (Self::ULt, true),
            Self::ILt => (Self::ILe, true),
            Self::ILe => (Self::ILt, true),
            Self::FEq => (Self::FNe, false),
            Self::FNe => (Self::FEq, false),
            Self::FLt => (Self::FNotLt, false),
            Self::FNotLt => (Self::FLt, false),
            Self::FLe => (Self::FNotLe, false),
            Self::FNotLe => (Self::FLe, false),
            _ => return None,
        })
    }
}
