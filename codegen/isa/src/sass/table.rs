//! One row per opcode.
//!
//! The columns are: name, mnemonic, the fixed bits of the low and the high 64-bit word, unit,
//! modifiers and operands, both in printed order. A mnemonic in two parts has modifiers between.

use super::Unit;
use super::field::Field::{self, *};
use super::field::Size::{One, Pair};
use super::field::{Accepts, Info, Size};
use super::modifier::{ILLEGAL as NO, Kind, Modifier};

macro_rules! opcodes {
    ($($name:ident $stem:literal $(+ $rest:literal)? $low:literal $high:literal $unit:ident
        [$($modifier:expr),*] ($($field:expr),*);)*) => {
        /// An operation. [`Inst`](super::Inst) lists the operands of each.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(u16)]
        #[non_exhaustive]
        pub enum Opcode {
            $(#[doc = concat!("`", $stem, $($rest,)? "`")] $name),*
        }

        impl Opcode {
            /// Every opcode, in the order of their discriminants.
            pub const ALL: &[Self] = &[$(Self::$name),*];
        }

        static TABLE: [Info; Opcode::ALL.len()] = [$(Info {
            name: concat!($stem, $($rest)?),
            stem: $stem,
            fixed: $low | $high << 64,
            unit: Unit::$unit,
            modifiers: &[$($modifier,)* $(suffix(&[$rest]))?],
            fields: &[$($field),*],
        }),*];
    };
}

impl Opcode {
    pub(super) const fn info(self) -> &'static Info {
        &TABLE[self as usize]
    }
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
const WIDTH: Modifier = modifier(Kind::Width, 73, &[NO, NO, NO, NO, "", ".64", ".128"]);
const TO_64: Modifier = modifier(Kind::Width, 73, &[NO, NO, NO, NO, "", ".64"]);
#[rustfmt::skip]
mod long {
    use super::{Kind, Modifier, NO, modifier};

    pub const ICMP: Modifier = modifier(Kind::Compare, 76, &[NO, ".LT", ".EQ", ".LE", ".GT", ".NE", ".GE"]);
    pub const FCMP: Modifier = modifier(Kind::Compare, 76, &[
        NO, ".LT", ".EQ", ".LE", ".GT", ".NE", ".GE", ".NUM", ".NAN", ".LTU", ".EQU", ".LEU", ".GTU", ".NEU", ".GEU",
    ]);
    pub const ATOMIC: Modifier = modifier(Kind::Atomic, 87, &[".ADD", ".MIN", ".MAX", NO, NO, ".AND", ".OR", ".XOR", ".EXCH"]);
    pub const REDUCE: Modifier = modifier(Kind::Atomic, 87, ATOMIC.names.split_at(8).0);
    pub const LOAD: Modifier = modifier(Kind::Order, 77, &["", NO, NO, NO, ".CONSTANT", ".STRONG.SM", NO, ".STRONG.GPU", NO, NO, ".STRONG.SYS"]);
    pub const STORE: Modifier = modifier(Kind::Order, 77, &["", NO, NO, NO, NO, ".STRONG.SM", NO, ".STRONG.GPU", NO, NO, ".STRONG.SYS"]);
}
use long::{ATOMIC, FCMP, ICMP, LOAD, REDUCE, STORE};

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
const NEW: Field = Register(2, 64, One);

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
    Hfma2Mov    "HFMA2.MMA"           0xff00_0435 0x00001ff Half [] (D, Text("-RZ"), Text("RZ"), HalfPair);

    // The warp
    S2r         "S2R"                 0x919 0x0000000 Special [] (D, Field::Special);
    S2ur        "S2UR"                0x9c3 0x0000000 Special [] (UD, Field::Special);
    VoteAll     "VOTE.ALL"            0x806 0x0000000 Alu [] (D, PD, P);
    VoteAny     "VOTE.ANY"            0x806 0x0000100 Alu [] (D, PD, P);
    ShflIdx     "SHFL.IDX"            0x0000_0000_0000_0189 0x0000000 Shared [] (PD, D, RA, Lane, Clamp);
    ShflUp      "SHFL.UP"             0x0400_0000_0000_0189 0x0000000 Shared [] (PD, D, RA, Lane, Clamp);
    ShflDown    "SHFL.DOWN"           0x0800_0000_0000_0189 0x0000000 Shared [] (PD, D, RA, Lane, Clamp);
    ShflBfly    "SHFL.BFLY"           0x0c00_0000_0000_0189 0x0000000 Shared [] (PD, D, RA, Lane, Clamp);

    // The uniform datapath
    Umov        "UMOV"                0x082 0x0000000 UniformMove [] (UD, B(0, UI));
    Uldc        "ULDC"                0xab9 0x0000000 UniformMove [TO_64] (UniformDst(Size::Width), Constant);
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
    Atomg       "ATOMG.E" + ".STRONG.GPU" 0x9a8 0x81ee1c0 Global [ATOMIC, S32] (Text("PT"), D, GlobalAddress(64), DATA);
    AtomgCas    "ATOMG.E.CAS.STRONG.GPU" 0x3a9 0x01ee100 Global [] (Text("PT"), D, PlainAddress(Pair), DATA, NEW);
    Redg        "REDG.E" + ".STRONG.GPU" 0x98e 0xc10e180 Global [REDUCE, S32] (GlobalAddress(64), DATA);
    Ldl         "LDL"                 0x983 0x0100000 Global [WIDTH] (LOADED, WindowAddress(32));
    Stl         "STL"                 0x387 0x0100000 Global [WIDTH] (WindowAddress(64), STORED);
    Lds         "LDS"                 0x984 0x0000000 Shared [WIDTH] (LOADED, WindowAddress(32));
    Sts         "STS"                 0x388 0x0000000 Shared [WIDTH] (WindowAddress(64), STORED);
    Atoms       "ATOMS"               0x38c 0x0000000 Shared [ATOMIC, S32] (D, WindowAddress(64), DATA);
    AtomsInc    "ATOMS.POPC.INC.32"   0xf8c 0x5800000 Shared [] (D, UniformAddress);
    AtomsCas    "ATOMS.CAS"           0x38d 0x0000000 Shared [] (D, PlainAddress(One), DATA, NEW);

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
    Bssy        "BSSY"                0x945 0x3800000 Branch [] (Barrier(16), JoinTarget);
    Bsync       "BSYNC"               0x941 0x3800000 Branch [] (Barrier(16));
    Break       "BREAK"               0x942 0x3800000 Branch [] (Barrier(16));
    Warpsync    "WARPSYNC.ALL"        0x948 0x3800000 Branch [] ();
    Yield       "YIELD"               0x946 0x3800000 Branch [] ();
    Exit        "EXIT"                0x94d 0x0000000 Branch [] (OptionalPredicateSrc(0, 87));
    BmovClear   "BMOV.32.CLEAR"       0x355 0x0100000 Branch [] (D, Barrier(24));
    Bmov        "BMOV.32"             0x356 0x0000000 Branch [] (BarrierDst, Register(0, 32, One));
    Nop         "NOP"                 0x918 0x0000000 Alu [] ();
}
