//! One row per opcode, as Hopper has it, and then the rows in which Ampere and Ada differ.
//!
//! The columns are: name, mnemonic, the fixed bits of the low and the high 64-bit word, unit,
//! modifiers and operands, both in printed order. A mnemonic in two parts has modifiers between.
//! After `as` comes a name that tells a row from others with the same mnemonic.

use super::Unit;
use super::field::Field::{self, *};
use super::field::Size::{One, Pair};
use super::field::{Accepts, Info, Size};
use super::modifier::{ILLEGAL as NO, Kind, Modifier};

macro_rules! row {
    ($stem:literal $(+ $rest:literal)? $(as $alias:literal)? $low:literal $high:literal $unit:ident
        [$($modifier:expr),*] ($($field:expr),*)) => {
        Info {
            name: [$($alias,)? concat!($stem, $($rest)?)][0],
            stem: $stem,
            fixed: $low | $high << 64,
            unit: Unit::$unit,
            exists: true,
            is_late: Unit::$unit.is_variable(),
            modifiers: &[$($modifier,)* $(suffix(&[$rest]))?],
            fields: &[$($field),*],
        }
    };
}

macro_rules! opcodes {
    ($($name:ident $stem:literal $(+ $rest:literal)? $(as $alias:literal)? $low:literal $high:literal $unit:ident
        [$($modifier:expr),*] ($($field:expr),*);)*) => {
        /// An operation. [`Inst`](super::Inst) lists the operands of each.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(u16)]
        #[non_exhaustive]
        pub enum Opcode {
            $(#[doc = concat!("`", $stem, $($rest,)? "`")] $name),*
        }

        impl Opcode {
            /// Every opcode of any chip, in the order of their discriminants.
            pub const ALL: &[Self] = &[$(Self::$name),*];
        }

        static TABLE: Rows =
            [$(row!($stem $(+ $rest)? $(as $alias)? $low $high $unit [$($modifier),*] ($($field),*))),*];
    };
}

/// The table with these rows in place of their namesakes.
macro_rules! changed {
    ($($name:ident $stem:literal $(+ $rest:literal)? $low:literal $high:literal $unit:ident
        [$($modifier:expr),*] ($($field:expr),*);)*) => {{
        let mut rows = TABLE;
        $(rows[Opcode::$name as usize] =
            const { row!($stem $(+ $rest)? $low $high $unit [$($modifier),*] ($($field),*)) };)*
        rows
    }};
}

/// A chip's row for each opcode.
pub(super) type Rows = [Info; Opcode::ALL.len()];

impl Opcode {
    /// Its operands and its unit are the same on every chip; its bits and its text may not be.
    pub(super) const fn info(self) -> &'static Info {
        &TABLE[self as usize]
    }
}

const fn without(mut rows: Rows, mut opcodes: &[Opcode]) -> Rows {
    while let [opcode, rest @ ..] = opcodes {
        (rows[*opcode as usize].exists, opcodes) = (false, rest);
    }
    rows
}

const fn with_scoreboards(mut rows: Rows, mut opcodes: &[Opcode]) -> Rows {
    while let [opcode, rest @ ..] = opcodes {
        (rows[*opcode as usize].is_late, opcodes) = (true, rest);
    }
    rows
}

const fn modifier(kind: Kind, bit: u8, names: &'static [&'static str]) -> Modifier {
    Modifier { kind, bit, names }
}

const fn suffix(name: &'static [&'static str; 1]) -> Modifier {
    modifier(Kind::Fixed, 0, name)
}

const fn unsigned(bit: u8) -> Modifier {
    modifier(Kind::Signed, bit, &[".U32", ""])
}

const fn with(a: Accepts, b: Accepts) -> Accepts {
    a.union(b)
}

const U32: Modifier = unsigned(73);
const S32: Modifier = modifier(Kind::Signed, 73, &["", ".S32"]);
const TYPED: Modifier = modifier(Kind::AtomicType, 73, &["", ".S32", ".64", ".S64"]);
const OLD_TYPED: Modifier = modifier(
    Kind::OldAtomicType,
    73,
    &["", ".S32", ".64", NO, NO, ".S64"],
);
const TEXEL: Modifier = modifier(Kind::AtomicType, 73, &["", ".S32", ".U64"]);
const PAIRS: Modifier = modifier(Kind::Pair, 74, &["", ".64"]);
const TO_LONG: Modifier = modifier(Kind::Signed, 72, &[".U64", ".S64"]);
const FROM_LONG: Modifier = modifier(Kind::Signed, 74, &[".U64", ".S64"]);
const F64: Modifier = suffix(&[".F64"]);
const AOFFI: Modifier = modifier(Kind::Offsets, 76, &["", ".AOFFI"]);
const SCR: Modifier = modifier(Kind::Paired, 60, &["", ".SCR"]);
const GATHERED: Modifier = modifier(Kind::Gathered, 87, &[".R", ".G", ".B", ".A"]);
const JOIN_HALVES: Modifier = modifier(Kind::Combine, 69, COMBINE.names);
const FROM: Modifier = modifier(Kind::Signed, 74, &[".U32", ".S32"]);
const SAT: Modifier = modifier(Kind::Saturate, 77, &["", ".SAT"]);
const FTZ: Modifier = modifier(Kind::FlushDenormals, 80, &["", ".FTZ"]);
const WRAP: Modifier = modifier(Kind::Wrap, 75, &["", ".W"]);
const HIGH: Modifier = modifier(Kind::High, 80, &["", ".HI"]);
const TYPE: Modifier = modifier(Kind::ShiftType, 73, &[".S64", ".U64", ".S32", ".U32"]);
const ROUND: Modifier = modifier(Kind::Rounding, 78, &["", ".RM", ".RP", ".RZ"]);
const NEAR_OR_ZERO: Modifier = modifier(Kind::Rounding, 78, &["", NO, NO, ".RZ"]);
const WHOLE: Modifier = modifier(Kind::Rounding, 78, &["", ".FLOOR", ".CEIL", ".TRUNC"]);
const COMBINE: Modifier = modifier(Kind::Combine, 74, &[".AND", ".OR", ".XOR"]);
const TO_64: Modifier = modifier(Kind::Width, 73, WIDTH.names.split_at(6).0);
const WORDS: Modifier = modifier(Kind::Width, 73, &[NO, NO, NO, NO, "", ".64"]);
#[rustfmt::skip]
mod long {
    use super::{Kind, Modifier, NO, modifier};

    pub const WIDTH: Modifier = modifier(Kind::Width, 73, &[".U8", ".S8", ".U16", ".S16", "", ".64", ".128"]);
    pub const SURFACE: Modifier = modifier(Kind::SurfaceShape, 61, &[".1D", NO, ".1D_ARRAY", ".2D", ".2D_ARRAY", ".3D"]);
    pub const ICMP: Modifier = modifier(Kind::Compare, 76, &[NO, ".LT", ".EQ", ".LE", ".GT", ".NE", ".GE"]);
    pub const FCMP: Modifier = modifier(Kind::Compare, 76, &[
        NO, ".LT", ".EQ", ".LE", ".GT", ".NE", ".GE", ".NUM", ".NAN", ".LTU", ".EQU", ".LEU", ".GTU", ".NEU", ".GEU",
    ]);
    pub const ATOMIC: Modifier = modifier(Kind::Atomic, 87, &[".ADD", ".MIN", ".MAX", NO, NO, ".AND", ".OR", ".XOR", ".EXCH"]);
    pub const REDUCE: Modifier = modifier(Kind::Atomic, 87, ATOMIC.names.split_at(8).0);
    pub const LOAD: Modifier = modifier(Kind::Order, 77, &["", NO, NO, NO, ".CONSTANT", ".STRONG.SM", NO, ".STRONG.GPU", NO, NO, ".STRONG.SYS"]);
    pub const STORE: Modifier = modifier(Kind::Order, 77, &["", NO, NO, NO, NO, ".STRONG.SM", NO, ".STRONG.GPU", NO, NO, ".STRONG.SYS"]);
}
use long::{ATOMIC, FCMP, ICMP, LOAD, REDUCE, STORE, SURFACE, WIDTH};

// What sources accept: a register, anything, a uniform register, or that or an immediate.
const R: Accepts = Accepts::REGISTER;
const IMM: Accepts = Accepts::IMMEDIATE;
const ANY: Accepts = with(with(R, Accepts::CONSTANT), UI);
const U: Accepts = Accepts::UNIFORM;
const UI: Accepts = with(U, IMM);
const NEG: Accepts = with(Accepts::NEG, Accepts::SIGNED);
const NOT: Accepts = with(Accepts::NOT, Accepts::SIGNED);
const FLOAT: Accepts = with(with(Accepts::NEG, Accepts::ABS), Accepts::FLOAT);
const INT: Accepts = with(ANY, Accepts::SIGNED);
const UINT: Accepts = with(UI, Accepts::SIGNED);
const WIDE_ADDEND: Accepts = with(ANY.difference(IMM), Accepts::PAIR);

const D: Field = Dst(One);
const UD: Field = UniformDst(One);
const RA: Field = A(R);
const UA: Field = A(U);
const FA: Field = A(with(R, FLOAT));
const FB: Field = B(1, with(ANY, FLOAT));
/// The only source, of an integer and of a float operation.
const X: Field = B(0, ANY);
const FX: Field = B(0, with(ANY, FLOAT));
const LEA_B: Field = B(1, with(ANY, Accepts::NEG));
const PD: Field = PredicateDst(0);
const QD: Field = PredicateDst(1);
const CARRY: Field = OptionalPredicateDst(0);
const CARRY2: Field = OptionalPredicateDst(1);
const P: Field = PredicateSrc(0, 87);
const Q: Field = PredicateSrc(1, 77);
const LOADED: Field = Dst(Size::Width);
const STORED: Field = Register(1, 32, Size::Width);
const DATA: Field = Register(1, 32, One);
const NEW: Field = Register(2, 64, Size::Width);

const HALVES: Accepts = with(FLOAT, Accepts::HALVES);
const SWIZZLED: Accepts = with(HALVES, Accepts::SWIZZLE);
const HA: Field = A(with(R, SWIZZLED));
const HALF: Accepts = with(with(R, UI), SWIZZLED);
const MMA: Accepts = with(with(R, UI), HALVES);
const DOUBLE: Accepts = with(with(R, FLOAT), Accepts::PAIR);
const DD: Field = Dst(Pair);
const DA: Field = A(DOUBLE);
const DB: Accepts = with(DOUBLE, UI);
/// The only source of a conversion.
const FROM_F64: Field = B(0, DOUBLE);
const FROM_F32: Field = B(0, with(R, FLOAT));
const FROM_64: Field = B(0, with(R, Accepts::PAIR));
const TD: Field = Dst(Size::FirstChannels);
const POINT: Field = Register(0, 24, Size::Point);
const REST: Field = Register(1, 32, Size::Parameters);
const NONE: Field = Text("0x0");
const HANDLE: Field = Register(2, 64, One);
const MASK: Field = B(1, with(IMM, Accepts::SIGNED));

opcodes! {
    // Integers
    Mov         "MOV"                 0x002 0x0000f00 Alu [] (D, X);
    Cs2r        "CS2R"                0x805 0x001ff00 Alu [] (Dst(Pair), Text("SRZ"));
    Iadd3       "IADD3"               0x010 0x781e000 Alu [] (D, CARRY, CARRY2, A(with(R, NEG)), B(1, with(ANY, NEG)), C(with(R, NEG)));
    Iadd3X      "IADD3.X"             0x010 0x0000400 Alu [] (D, CARRY, CARRY2, A(with(R, NOT)), B(1, with(ANY, NOT)), C(with(R, NOT)), P, Q);
    Viadd       "VIADD"               0x036 0x0000000 Fma [] (D, RA, B(1, with(ANY, Accepts::NEG)));
    Imad        "IMAD"                0x024 0x78e0000 Fma [U32] (D, RA, B(1, INT), C(with(ANY, NEG)));
    ImadX       "IMAD" + ".X"         0x024 0x00e0400 Fma [U32] (D, RA, B(1, INT), C(with(ANY, NOT)), P);
    ImadWide    "IMAD.WIDE"           0x025 0x7800000 Wide [U32] (Dst(Pair), CARRY, RA, B(1, INT), C(WIDE_ADDEND));
    ImadHi      "IMAD.HI"             0x027 0x7800000 Wide [U32] (D, CARRY, RA, B(1, INT), C(WIDE_ADDEND));
    Lea         "LEA"                 0x011 0x78000ff Alu [] (D, CARRY, A(with(R, NEG)), LEA_B, Shift);
    LeaHi       "LEA.HI"              0x011 0x7810000 Alu [] (D, CARRY, RA, LEA_B, C(R), Shift);
    LeaHiX      "LEA.HI.X"            0x011 0x0010400 Alu [] (D, CARRY, RA, B(1, ANY), C(R), Shift, P);
    LeaHiSx32   "LEA.HI.SX32"         0x011 0x78102ff Alu [] (D, CARRY, RA, LEA_B, Shift);
    LeaHiXSx32  "LEA.HI.X.SX32"       0x011 0x00106ff Alu [] (D, CARRY, RA, B(1, ANY), Shift, P);
    Lop3        "LOP3.LUT"            0x012 0x7800000 Alu [] (CARRY, D, RA, B(1, ANY), C(R), Lut, Text("!PT"));
    ShfL        "SHF.L"               0x019 0x0000000 Alu [WRAP, TYPE, HIGH] (D, RA, B(1, ANY), C(ANY));
    ShfR        "SHF.R"               0x019 0x0001000 Alu [WRAP, TYPE, HIGH] (D, RA, B(1, ANY), C(ANY));
    Prmt        "PRMT"                0x016 0x0000000 Alu [] (D, RA, B(1, ANY), C(ANY));
    Sgxt        "SGXT"                0x01a 0x0000000 Alu [U32] (D, RA, B(1, ANY));
    Iabs        "IABS"                0x013 0x0000000 Alu [] (D, B(0, INT));
    Vimnmx      "VIMNMX"              0x048 0x07e0000 Alu [unsigned(72)] (D, RA, B(1, INT), P);
    Vimnmx3     "VIMNMX3"             0x00f 0x0000000 Alu [unsigned(72)] (D, RA, B(1, R), C(R), P);
    Viaddmnmx   "VIADDMNMX"           0x046 0x0000000 Alu [unsigned(72)] (D, RA, B(1, with(ANY, Accepts::NEG)), C(ANY), P);
    Sel         "SEL"                 0x007 0x0000000 Alu [] (D, RA, B(1, ANY), P);
    Popc        "POPC"                0x109 0x0000000 Transcendental [] (D, B(0, with(ANY, Accepts::NOT)));
    Flo         "FLO"                 0x100 0x00e0000 Transcendental [U32] (D, B(0, with(ANY, Accepts::NOT)));
    FloSh       "FLO" + ".SH"         0x100 0x00e0400 Transcendental [U32] (D, B(0, with(ANY, Accepts::NOT)));
    Brev        "BREV"                0x101 0x0000000 Transcendental [] (D, X);

    // Predicates
    Isetp       "ISETP"               0x00c 0x0000070 Alu [ICMP, U32, COMBINE] (PD, QD, RA, B(1, INT), P);
    IsetpEx     "ISETP" + ".EX"       0x00c 0x0000100 Alu [ICMP, U32, COMBINE] (PD, QD, RA, B(1, INT), P, PredicateSrc(1, 68));
    Fsetp       "FSETP"               0x00b 0x0000000 Alu [FCMP, FTZ, COMBINE] (PD, QD, FA, FB, P);
    Plop3       "PLOP3.LUT"           0x81c 0x0700000 Alu [] (PD, Text("PT"), P, Q, EitherPredicateSrc, SplitLut, Text("0x0"));
    P2r         "P2R"                 0x003 0x0000000 Alu [] (D, Text("PR"), RA, B(1, IMM));
    R2p         "R2P"                 0x004 0x0000000 Alu [] (Text("PR"), RA, B(1, IMM));

    // Floats
    Fadd        "FADD"                0x021 0x0000000 Fma [FTZ, ROUND, SAT] (D, FA, Addend(with(ANY, FLOAT)));
    Fmul        "FMUL"                0x020 0x0400000 Fma [FTZ, ROUND, SAT] (D, FA, FB);
    Ffma        "FFMA"                0x023 0x0000000 Fma [FTZ, ROUND, SAT] (D, FA, FB, C(with(ANY, FLOAT)));
    Fmnmx       "FMNMX"               0x009 0x0000000 Alu [FTZ] (D, FA, FB, P);
    Fsel        "FSEL"                0x008 0x0000000 Alu [] (D, FA, FB, P);
    Fset        "FSET.BF"             0x00a 0x0000000 Alu [FCMP, FTZ, COMBINE] (D, FA, FB, P);
    MufuCos     "MUFU.COS"            0x108 0x0000000 Transcendental [] (D, FX);
    MufuSin     "MUFU.SIN"            0x108 0x0000400 Transcendental [] (D, FX);
    MufuEx2     "MUFU.EX2"            0x108 0x0000800 Transcendental [] (D, FX);
    MufuLg2     "MUFU.LG2"            0x108 0x0000c00 Transcendental [] (D, FX);
    MufuRcp     "MUFU.RCP"            0x108 0x0001000 Transcendental [] (D, FX);
    MufuRsq     "MUFU.RSQ"            0x108 0x0001400 Transcendental [] (D, FX);
    MufuSqrt    "MUFU.SQRT"           0x108 0x0002000 Transcendental [] (D, FX);
    Frnd        "FRND"                0x107 0x0201000 Transcendental [FTZ, WHOLE] (D, FX);
    F2i         "F2I" + ".NTZ"        0x105 0x0203000 Transcendental [FTZ, unsigned(72), WHOLE] (D, FX);
    I2f         "I2F"                 0x106 0x0201000 Transcendental [unsigned(74), ROUND] (D, B(0, with(R, UINT)));
    I2fp        "I2FP.F32"            0x045 0x0201000 Alu [FROM, NEAR_OR_ZERO] (D, B(0, with(R, U)));
    F2fp        "F2FP.F16.F32.PACK_AB" 0x03e 0x00000ff Alu [] (D, RA, B(1, with(ANY, Accepts::FLOAT)));
    Hadd2F32    "HADD2.F32"           0x2000_0000_ff00_0230 0x0004100 Half [] (D, Text("-RZ"), Field::Half);
    Hfma2Mov    "HFMA2.MMA"           0xff00_0435 0x00001ff Double [] (D, Text("-RZ"), Text("RZ"), HalfPair);

    // Pairs of `f16`
    Hadd2       "HADD2"               0x030 0x0000000 Half [SAT] (D, HA, Addend(HALF));
    Hmul2       "HMUL2"               0x032 0x0000000 Half [SAT] (D, HA, B(1, HALF));
    Hfma2       "HFMA2"               0x031 0x0000000 Half [SAT] (D, HA, B(1, HALF), C(HALF));
    Hfma2Mma    "HFMA2.MMA" as "HFMA2.MMA.F16" 0x035 0x0000000 Double [SAT] (D, A(with(R, HALVES)), B(1, MMA), C(MMA));
    Hmnmx2      "HMNMX2"              0x040 0x0000000 Half [] (D, HA, B(1, HALF), P);
    Hsetp2      "HSETP2"              0x034 0x0000000 Half [FCMP, JOIN_HALVES] (PD, QD, HA, Addend(HALF), P);

    // 64 bits
    Dadd        "DADD"                0x029 0x0000000 Double [] (DD, DA, DoubleAddend(DB));
    Dmul        "DMUL"                0x028 0x0000000 Double [] (DD, DA, B(1, DB));
    Dfma        "DFMA"                0x02b 0x0000000 Double [] (DD, DA, B(1, DB), C(DB));
    Dsetp       "DSETP"               0x02a 0x0000000 Double [FCMP, COMBINE] (PD, QD, DA, Addend(DB), P);
    MufuRcp64h  "MUFU.RCP64H"         0x108 0x0001800 Transcendental [] (D, FROM_F32);
    MufuRsq64h  "MUFU.RSQ64H"         0x108 0x0001c00 Transcendental [] (D, FROM_F32);
    Frnd64      "FRND.F64"            0x113 0x0301800 Transcendental [WHOLE] (DD, FROM_F64);
    F2f64From32 "F2F.F64.F32"         0x110 0x0201800 Transcendental [] (DD, FROM_F32);
    F2f32From64 "F2F.F32.F64"         0x110 0x0301000 Transcendental [ROUND] (D, FROM_F64);
    F2f16From64 "F2F.F16.F64"         0x110 0x0300800 Transcendental [] (D, FROM_F64);
    F2i32From64 "F2I" as "F2I.32.F64" 0x111 0x0301000 Transcendental [unsigned(72), F64, WHOLE] (D, FROM_F64);
    F2i64From64 "F2I" as "F2I.64.F64" 0x111 0x0301800 Transcendental [TO_LONG, F64, WHOLE] (DD, FROM_F64);
    F2i64From32 "F2I" as "F2I.64.F32" 0x111 0x0201800 Transcendental [TO_LONG, WHOLE] (DD, FROM_F32);
    I2f64From32 "I2F.F64" as "I2F.F64.32" 0x112 0x0201800 Transcendental [unsigned(74)] (DD, B(0, R));
    I2f64From64 "I2F.F64" as "I2F.F64.64" 0x112 0x0301800 Transcendental [FROM_LONG] (DD, FROM_64);
    I2f32From64 "I2F" as "I2F.F32.64" 0x112 0x0301000 Transcendental [FROM_LONG] (D, FROM_64);

    // The warp
    S2r         "S2R"                 0x919 0x0000000 Special [] (D, Field::Special);
    S2ur        "S2UR"                0x9c3 0x0000000 Special [] (UD, Field::Special);
    VoteAll     "VOTE.ALL"            0x806 0x0000000 Alu [] (D, PD, P);
    VoteAny     "VOTE.ANY"            0x806 0x0000100 Alu [] (D, PD, P);
    ShflIdx     "SHFL.IDX"            0x0000_0000_0000_0189 0x0000000 Shared [] (PD, D, RA, Lane, Clamp);
    ShflUp      "SHFL.UP"             0x0400_0000_0000_0189 0x0000000 Shared [] (PD, D, RA, Lane, Clamp);
    ShflDown    "SHFL.DOWN"           0x0800_0000_0000_0189 0x0000000 Shared [] (PD, D, RA, Lane, Clamp);
    ShflBfly    "SHFL.BFLY"           0x0c00_0000_0000_0189 0x0000000 Shared [] (PD, D, RA, Lane, Clamp);
    ReduxAnd    "REDUX"               0x3c4 0x0000000 Reduction [S32] (UD, RA);
    ReduxOr     "REDUX.OR"            0x3c4 0x0004000 Reduction [S32] (UD, RA);
    ReduxXor    "REDUX.XOR"           0x3c4 0x0008000 Reduction [S32] (UD, RA);
    ReduxSum    "REDUX.SUM"           0x3c4 0x000c000 Reduction [S32] (UD, RA);
    ReduxMin    "REDUX.MIN"           0x3c4 0x0010000 Reduction [S32] (UD, RA);
    ReduxMax    "REDUX.MAX"           0x3c4 0x0014000 Reduction [S32] (UD, RA);
    R2ur        "R2UR"                0x2ca 0x0000000 ToUniform [] (CARRY, UD, RA);
    R2urOr      "R2UR.OR"             0x2ca 0x0100000 ToUniform [] (PD, UD, RA);

    // The uniform datapath
    Umov        "UMOV"                0x082 0x0000000 UniformMove [] (UD, B(0, UI));
    Uldc        "ULDC"                0xab9 0x0000000 UniformMove [WORDS] (UniformDst(Size::Width), Constant);
    Uiadd3      "UIADD3"              0x090 0xf81e000 Uniform [] (UD, CARRY, CARRY2, A(with(U, NEG)), B(1, with(UI, NEG)), C(with(U, NEG)));
    Uiadd3X     "UIADD3.X"            0x090 0x8000400 Uniform [] (UD, CARRY, CARRY2, A(with(U, NOT)), B(1, with(UI, NOT)), C(with(U, NOT)), P, Q);
    Uimad       "UIMAD"               0x0a4 0xf8e0000 Uniform [U32] (UD, UA, B(1, UINT), C(with(UI, NEG)));
    Ulea        "ULEA"                0x091 0xf80003f Uniform [] (UD, CARRY, UA, B(1, UI), Shift);
    Ulop3       "ULOP3.LUT"           0x092 0xf800000 Uniform [] (CARRY, UD, UA, B(1, UI), C(U), Lut, Text("!UPT"));
    UshfL       "USHF.L"              0x099 0x8000000 Uniform [WRAP, TYPE, HIGH] (UD, UA, B(1, UI), C(UI));
    UshfR       "USHF.R"              0x099 0x8001000 Uniform [WRAP, TYPE, HIGH] (UD, UA, B(1, UI), C(UI));
    Uisetp      "UISETP"              0x08c 0x8000070 Uniform [ICMP, U32, COMBINE] (PD, QD, UA, B(1, UINT), P);

    // Memory
    Ldc         "LDC"                 0xb82 0x0000000 Constant [TO_64] (LOADED, IndexedConstant);
    Ldg         "LDG.E"               0x981 0xc1e1100 Global [WIDTH, LOAD] (LOADED, GlobalAddress(32));
    Stg         "STG.E"               0x986 0xc101100 Global [WIDTH, STORE] (GlobalAddress(64), STORED);
    Atomg       "ATOMG.E" + ".STRONG.GPU" 0x9a8 0x81ee1c0 Global [ATOMIC, TYPED] (Text("PT"), LOADED, GlobalAddress(64), STORED);
    AtomgF32    "ATOMG.E.ADD.F32.FTZ.RN.STRONG.GPU" 0x9a3 0x81ef3c0 Global [] (Text("PT"), D, GlobalAddress(64), DATA);
    AtomgCas    "ATOMG.E.CAS" + ".STRONG.GPU" 0x3a9 0x01ee100 Global [PAIRS] (Text("PT"), LOADED, PlainAddress(Pair), STORED, NEW);
    Redg        "REDG.E" + ".STRONG.GPU" 0x98e 0xc10e180 Global [REDUCE, TYPED] (GlobalAddress(64), STORED);
    RedgF32     "REDG.E.ADD.F32.FTZ.RN.STRONG.GPU" 0x9a6 0xc10f380 Global [] (GlobalAddress(64), DATA);
    Ldl         "LDL"                 0x983 0x0100000 Global [WIDTH] (LOADED, WindowAddress(32));
    Stl         "STL"                 0x387 0x0100000 Global [WIDTH] (WindowAddress(64), STORED);
    Lds         "LDS"                 0x984 0x0000000 Shared [WIDTH] (LOADED, WindowAddress(32));
    Sts         "STS"                 0x388 0x0000000 Shared [WIDTH] (WindowAddress(64), STORED);
    Atoms       "ATOMS"               0x38c 0x0000000 Shared [ATOMIC, TYPED] (LOADED, WindowAddress(64), STORED);
    AtomsInc    "ATOMS.POPC.INC.32"   0xf8c 0x5800000 Shared [] (D, UniformAddress);
    AtomsCas    "ATOMS.CAS"           0x38d 0x0000000 Shared [PAIRS] (LOADED, PlainAddress(One), STORED, NEW);

    // Textures and surfaces
    Tex         "TEX.LL"              0xf60 0x19e0000 Texture [AOFFI] (SecondDst, TD, POINT, REST, Handle(2), NONE, Shape, Channels);
    TexLz       "TEX.LZ"              0xf60 0x09e0000 Texture [AOFFI] (SecondDst, TD, POINT, REST, Handle(2), NONE, Shape, Channels);
    Txd         "TXD"                 0xf6c 0x01e0000 Texture [AOFFI] (SecondDst, TD, POINT, REST, Handle(2), NONE, Shape, Channels);
    Tld         "TLD.LL" + ".CL"      0xf66 0x19e2000 Texture [AOFFI] (SecondDst, TD, POINT, REST, Handle(2), NONE, Shape, Channels);
    TldLz       "TLD.LZ"              0xf66 0x09e0000 Texture [AOFFI] (SecondDst, TD, POINT, REST, Handle(2), NONE, Shape, Channels);
    Tld4        "TLD4"                0xf63 0x01e0000 Texture [GATHERED, AOFFI] (SecondDst, TD, POINT, REST, Handle(2), NONE, Shape, Channels);
    Suld        "SULD.D.BA" + ".STRONG.SM.IGN" 0xf99 0x01ea100 Texture [SURFACE, WIDTH] (LOADED, SurfacePoint, Handle(1), NONE);
    Sust        "SUST.D.BA" + ".STRONG.SM.IGN" 0xf9d 0x010a100 Texture [SURFACE, WIDTH] (SurfacePoint, STORED, Handle(1), NONE);
    Sured       "SURED.D.BA" + ".STRONG.SYS.IGN" 0xf9f 0x0114100 Texture [SURFACE, REDUCE, TEXEL] (SurfacePoint, STORED, Handle(1), NONE);

    // Barriers and fences
    Bar         "BAR.SYNC.DEFER_BLOCKING" 0xb1d 0x0010000 Fence [] (Text("0x0"));
    MembarCta   "MEMBAR.ALL.CTA"      0x992 0x0008000 Fence [] ();
    MembarGpu   "MEMBAR.ALL.GPU"      0x992 0x000a000 Fence [] ();
    MembarSys   "MEMBAR.ALL.SYS"      0x992 0x000b000 Fence [] ();
    MembarScCta "MEMBAR.SC.CTA"       0x992 0x0000000 Fence [] ();
    MembarScGpu "MEMBAR.SC.GPU"       0x992 0x0002000 Fence [] ();
    Errbar      "ERRBAR"              0x9ab 0x0000000 Fence [] ();
    Cgaerrbar   "CGAERRBAR"           0x5ab 0x0000000 Fence [] ();
    CctlIvall   "CCTL.IVALL"          0xff00_098f 0x2000000 Fence [] ();

    // Control
    Bra         "BRA"                 0x947 0x0000000 Branch [] (OptionalPredicateSrc(0, 87), BranchTarget);
    BraAny      "BRA.U.ANY"           0x1_0000_0947 0x3900000 Branch [] (BranchTarget);
    BraConverged "BRA.CONV"           0x3_0000_0947 0xb800000 Branch [] (Lanes, WholeTarget);
    Call        "CALL.REL.NOINC"      0x944 0x3c00000 Branch [] (WholeTarget);
    Return      "RET.REL.NODEC"       0x950 0x3c00000 Branch [] (ReturnAddress);
    Bssy        "BSSY"                0x945 0x3800000 Branch [] (Barrier(16), JoinTarget);
    Bsync       "BSYNC"               0x941 0x3800000 Branch [] (Barrier(16));
    Break       "BREAK"               0x942 0x3800000 Branch [] (Barrier(16));
    Warpsync    "WARPSYNC.ALL"        0x948 0x3800000 Branch [] ();
    WarpsyncMask "WARPSYNC"           0x348 0x3800000 Branch [] (RA);
    WarpsyncAlone "WARPSYNC.EXCLUSIVE" 0x348 0x3c00000 Branch [] (Register(0, 32, One));
    Yield       "YIELD"               0x946 0x3800000 Branch [] ();
    Exit        "EXIT"                0x94d 0x0000000 Branch [] (OptionalPredicateSrc(0, 87));
    BmovClear   "BMOV.32.CLEAR"       0x355 0x0100000 Branch [] (D, Barrier(24));
    Bmov        "BMOV.32"             0x356 0x0000000 Branch [] (BarrierDst, Register(0, 32, One));
    Depbar      "DEPBAR.LE"           0x8000_0000_091a 0x0000000 Alu [] (Outstanding);
    Nop         "NOP"                 0x918 0x0000000 Alu [] ();
}

/// What ptxas uses only before Hopper, where these have other encodings.
pub(super) const HOPPER: Rows = {
    use Opcode::{BraConverged, Call, Return, WarpsyncAlone};
    without(TABLE, &[BraConverged, Call, Return, WarpsyncAlone])
};

pub(super) const AMPERE: Rows = {
    use Opcode::{
        BraAny, Cgaerrbar, Dadd, Dfma, Dmul, Dsetp, R2ur, R2urOr, Viadd, Viaddmnmx, Vimnmx3,
    };
    let rows = without(
        AMPERE_ENCODINGS,
        &[Viadd, Vimnmx3, Viaddmnmx, R2urOr, Cgaerrbar, BraAny],
    );
    // Only the A100 has a fast unit for `f64`, and its code must run on the others too.
    with_scoreboards(rows, &[Dadd, Dmul, Dfma, Dsetp, R2ur])
};

pub(super) const A100: Rows = without(AMPERE, &[Opcode::I2fp]);

/// `nvdisasm` gives one opcode its later name.
pub(super) const ADA: Rows = {
    let mut rows = AMPERE;
    rows[Opcode::F2fp as usize] = TABLE[Opcode::F2fp as usize];
    rows
};

const AMPERE_ENCODINGS: Rows = changed! {
    Vimnmx      "IMNMX"               0x017 0x0000000 Alu [U32] (D, RA, B(1, INT), P);
    P2r         "P2R"                 0x003 0x0000000 Alu [] (D, Text("PR"), RA, MASK);
    F2fp        "F2FP.PACK_AB"        0x03e 0x00000ff Alu [] (D, RA, B(1, with(ANY, Accepts::FLOAT)));
    R2ur        "R2UR"                0x3c2 0x0000000 ToUniform [] (CARRY, UD, RA);

    Atomg       "ATOMG.E" + ".STRONG.GPU" 0x9a8 0x81ee1c0 Global [ATOMIC, OLD_TYPED] (Text("PT"), LOADED, GlobalAddress(64), STORED);
    AtomgF32    "ATOMG.E.ADD.F32.FTZ.RN.STRONG.GPU" 0x9a8 0x81ee7c0 Global [] (Text("PT"), D, GlobalAddress(64), DATA);
    Redg        "RED.E" + ".STRONG.GPU" 0x98e 0xc10e180 Global [REDUCE, OLD_TYPED] (GlobalAddress(64), STORED);
    RedgF32     "RED.E.ADD.F32.FTZ.RN.STRONG.GPU" 0x98e 0xc10e780 Global [] (GlobalAddress(64), DATA);
    AtomsInc    "ATOMS.POPC.INC.32"   0xf8c 0x5000000 Shared [] (D, UniformAddress);

    Tex         "TEX"                 0x0800_0000_0000_0361 0x19e0000 Texture [SCR, suffix(&[".B.LL"]), AOFFI] (SecondDst, TD, POINT, REST, Shape, Channels);
    TexLz       "TEX"                 0x0800_0000_0000_0361 0x09e0000 Texture [SCR, suffix(&[".B.LZ"]), AOFFI] (SecondDst, TD, POINT, REST, Shape, Channels);
    Txd         "TXD.B"               0x0800_0000_0000_036d 0x01e0000 Texture [AOFFI] (SecondDst, TD, POINT, REST, Shape, Channels);
    Tld         "TLD" + ".CL"         0x0800_0000_0000_0367 0x19e2000 Texture [SCR, suffix(&[".B.LL"]), AOFFI] (SecondDst, TD, POINT, REST, Shape, Channels);
    TldLz       "TLD"                 0x0800_0000_0000_0367 0x09e0000 Texture [SCR, suffix(&[".B.LZ"]), AOFFI] (SecondDst, TD, POINT, REST, Shape, Channels);
    Tld4        "TLD4"                0x0800_0000_0000_0364 0x01e0000 Texture [SCR, GATHERED, suffix(&[".B"]), AOFFI] (SecondDst, TD, POINT, REST, Shape, Channels);
    Suld        "SULD.D.BA" + ".STRONG.SM.IGN" 0x99a 0x01ea100 Texture [SURFACE, WIDTH] (LOADED, SurfacePoint, HANDLE);
    Sust        "SUST.D.BA" + ".STRONG.SM.IGN" 0x99e 0x010a100 Texture [SURFACE, WIDTH] (SurfacePoint, STORED, HANDLE);
    Sured       "SURED.D.BA" + ".STRONG.SYS.IGN" 0x3a0 0x0114100 Texture [SURFACE, REDUCE, TEXEL] (SurfacePoint, STORED, HANDLE);

    Bra         "BRA"                 0x947 0x0000000 Branch [] (OptionalPredicateSrc(0, 87), WholeTarget);
    Warpsync    "WARPSYNC"            0xffff_ffff_0000_0948 0x3800000 Branch [] (Text("0xffffffff"));
    WarpsyncMask "WARPSYNC"           0x348 0x3800000 Branch [] (Register(0, 32, One));
};
