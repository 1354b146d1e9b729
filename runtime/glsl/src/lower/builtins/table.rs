//! The built-in functions that take only scalars, vectors and matrices.

use naga::{
    Barrier, DerivativeAxis as Axis, DerivativeControl as Control, Direction, GatherMode,
    MathFunction as M, RelationalFunction,
};

use self::Action::*;
use super::{Binary, Numeric, Scalar, Type, Value};

/// The overloads of a function that differ only in one type, `T`.
pub struct Row {
    name: &'static str,
    /// What `T` may be: a bit for each [`Scalar`], and one for each number of rows.
    pub scalars: u16,
    pub sizes: u8,
    /// A letter for each parameter: see [`parameter_type`].
    pub parameters: &'static [u8],
    /// How many parameters at the end are `out`.
    pub outputs: usize,
    /// Whether only formulas can call it.
    pub is_hidden: bool,
    pub action: Action,
}

#[derive(Clone, Copy)]
pub enum Action {
    /// naga has it, and `fold` knows it. An `S` is made a `T`.
    Math(M),
    /// naga has it, with this type of result. The formula is for constants.
    MathOr(M, u8, &'static str),
    Formula(&'static str),
    /// Of the operand's type in naga, but signed in GLSL.
    Count(M),
    Operator(Binary),
    Reduce(RelationalFunction),
    /// The formula is for constants.
    Test(RelationalFunction, &'static str),
    Select,
    /// The same bits as scalars of this type.
    Regroup(Scalar),
    /// The same bits as integers of this width, which are signed if the operand is.
    Resize(u32),
    Sum,
    Transpose,
    OuterProduct,
    /// The determinant or the inverse.
    Square(M),
    Frexp,
    Derivative(Axis, Control),
    /// It waits for the other invocations if the flag is set.
    Fence(Barrier, bool),
    /// `controlBarrier`, whose first argument says for whom it waits.
    ScopedBarrier,
    Ballot,
    Vote(naga::SubgroupOperation),
    /// It names its lane by an argument.
    FromLane(fn(Value) -> GatherMode),
    FromFixedLane(GatherMode),
}

/// The type that a letter stands for, in a list of parameters or in a formula.
pub fn parameter_type(letter: u8, generic: Numeric) -> Option<Type> {
    let signed = || Scalar::integer(generic.scalar.bits(), true);
    Some(match letter {
        // `M` is a matrix, and `Q` a square one.
        b'T' | b'M' | b'Q' => generic.into(),
        b'S' | b's' => Type::scalar(generic.scalar),
        b'I' => generic.of(Scalar::I32).into(),
        b'U' => generic.of(Scalar::U32).into(),
        b'B' => generic.of(Scalar::Bool).into(),
        b'D' => generic.of(Scalar::F64).into(),
        // These are signed, and as wide as `T`.
        b'N' => generic.of(signed()).into(),
        b'n' => Type::scalar(signed()),
        b'i' => Type::INT,
        b'u' => Type::UINT,
        b'b' => Type::BOOL,
        _ => return None,
    })
}

pub const fn bit(scalar: Scalar) -> u16 {
    1 << scalar as u16
}

const BOOL: u16 = bit(Scalar::Bool);
const INT: u16 = bit(Scalar::I32);
const UINT: u16 = bit(Scalar::U32);
const HALF: u16 = bit(Scalar::F16);
const FLOAT: u16 = bit(Scalar::F32);
const DOUBLE: u16 = bit(Scalar::F64);
const BYTES: u16 = bit(Scalar::I8) | bit(Scalar::U8);
const SHORTS: u16 = bit(Scalar::I16) | bit(Scalar::U16);
const WORDS: u16 = INT | UINT;
const LONGS: u16 = bit(Scalar::I64) | bit(Scalar::U64);
const SINGLE: u16 = HALF | FLOAT;
const REAL: u16 = SINGLE | DOUBLE;
const SIGNED: u16 = REAL | bit(Scalar::I8) | bit(Scalar::I16) | INT | bit(Scalar::I64);
const NUMBER: u16 = REAL | BYTES | SHORTS | WORDS | LONGS;
const ANY: u16 = NUMBER | BOOL;

const ONE: u8 = 1 << 1;
const TWO: u8 = 1 << 2;
const THREE: u8 = 1 << 3;
const FOUR: u8 = 1 << 4;
const VECTOR: u8 = TWO | THREE | FOUR;
const ALL: u8 = ONE | VECTOR;

const MEMORY: Barrier = Barrier::STORAGE
    .union(Barrier::WORK_GROUP)
    .union(Barrier::TEXTURE);

const fn row(
    name: &'static str,
    scalars: u16,
    sizes: u8,
    parameters: &'static str,
    action: Action,
) -> Row {
    Row {
        name,
        scalars,
        sizes,
        parameters: parameters.as_bytes(),
        outputs: 0,
        is_hidden: false,
        action,
    }
}

/// A row without a `T`.
const fn plain(name: &'static str, parameters: &'static str, action: Action) -> Row {
    row(name, UINT, ONE, parameters, action)
}

impl Row {
    const fn out(self, outputs: usize) -> Self {
        Self { outputs, ..self }
    }

    const fn hidden(self) -> Self {
        Self {
            is_hidden: true,
            ..self
        }
    }
}

/// The rows of one name, which follow each other.
pub fn rows(name: &str) -> Option<&'static [Row]> {
    let rest = &ROWS[ROWS.iter().position(|row| row.name == name)?..];
    Some(&rest[..rest.iter().take_while(|row| row.name == name).count()])
}

const NORMALIZE: &str = "T(D(x) / length(D(x)))";
const FACE_FORWARD: &str = "dot(z, y) < S(0) ? x : -x";
const REFLECT: &str = "x - S(2) * dot(y, x) * y";
const REFRACT: &str = "d = dot(y, x), k = S(1) - z * z * (S(1) - d * d), k < S(0) ? T(0) : z * x - (z * d + sqrt(k)) * y";
const MIX: Action = MathOr(M::Mix, b'T', "x * (S(1) - z) + y * z");
const SMOOTHSTEP: Action = MathOr(
    M::SmoothStep,
    b'T',
    "t = clamp((z - x) / (y - x), S(0), S(1)), t * t * (S(3) - S(2) * t)",
);
const MOD: Action = Formula("x - y * floor(x / y)");
const DOT_PACKED: Action = Formula("sum(ivec4(unpack8(x)) * ivec4(unpack8(y)))");

#[rustfmt::skip]
static ROWS: &[Row] = &[
    row("dot", REAL, VECTOR, "TT", MathOr(M::Dot, b'S', "sum(x * y)")),
    row("dot", REAL, ONE, "TT", Operator(Binary::Multiply)),
    row("min", NUMBER, ALL, "TT", Math(M::Min)),
    row("min", NUMBER, VECTOR, "TS", Math(M::Min)),
    row("max", NUMBER, ALL, "TT", Math(M::Max)),
    row("max", NUMBER, VECTOR, "TS", Math(M::Max)),
    row("clamp", NUMBER, ALL, "TTT", Math(M::Clamp)),
    row("clamp", NUMBER, VECTOR, "TSS", Math(M::Clamp)),
    row("mix", REAL, ALL, "TTT", MIX),
    row("mix", REAL, VECTOR, "TTS", MIX),
    row("mix", ANY, ALL, "TTB", Select),
    row("step", REAL, ALL, "TT", Math(M::Step)),
    row("step", REAL, VECTOR, "ST", Math(M::Step)),
    row("smoothstep", REAL, ALL, "TTT", SMOOTHSTEP),
    row("smoothstep", REAL, VECTOR, "SST", SMOOTHSTEP),
    row("abs", SIGNED, ALL, "T", Math(M::Abs)),
    row("sign", SIGNED, ALL, "T", Math(M::Sign)),
    row("floor", REAL, ALL, "T", Math(M::Floor)),
    row("ceil", REAL, ALL, "T", Math(M::Ceil)),
    row("trunc", REAL, ALL, "T", Math(M::Trunc)),
    row("round", REAL, ALL, "T", Math(M::Round)),
    row("roundEven", REAL, ALL, "T", Math(M::Round)),
    row("fract", REAL, ALL, "T", Math(M::Fract)),
    row("mod", REAL, ALL, "TT", MOD),
    row("mod", REAL, VECTOR, "TS", MOD),
    row("modf", REAL, ALL, "TT", Formula("t = trunc(x), y = t, mix(x - t, T(0), isinf(x))")).out(1),
    row("frexp", REAL, ALL, "TI", Frexp).out(1),
    row("ldexp", REAL, ALL, "TI", Math(M::Ldexp)),
    row("fma", REAL, ALL, "TTT", Math(M::Fma)),
    row("isnan", REAL, ALL, "T", Test(RelationalFunction::IsNan, "!(x <= x)")),
    row("isinf", REAL, ALL, "T", Test(RelationalFunction::IsInf, "abs(x) >= S(1.0 / 0.0)")),

    row("sqrt", REAL, ALL, "T", Math(M::Sqrt)),
    row("inversesqrt", REAL, ALL, "T", Math(M::InverseSqrt)),
    row("pow", SINGLE, ALL, "TT", Math(M::Pow)),
    row("exp", SINGLE, ALL, "T", Math(M::Exp)),
    row("exp2", SINGLE, ALL, "T", Math(M::Exp2)),
    row("log", SINGLE, ALL, "T", Math(M::Log)),
    row("log2", SINGLE, ALL, "T", Math(M::Log2)),
    row("radians", SINGLE, ALL, "T", Math(M::Radians)),
    row("degrees", SINGLE, ALL, "T", Math(M::Degrees)),
    row("sin", SINGLE, ALL, "T", Math(M::Sin)),
    row("cos", SINGLE, ALL, "T", Math(M::Cos)),
    row("tan", SINGLE, ALL, "T", Math(M::Tan)),
    row("asin", SINGLE, ALL, "T", Math(M::Asin)),
    row("acos", SINGLE, ALL, "T", Math(M::Acos)),
    row("atan", SINGLE, ALL, "T", Math(M::Atan)),
    row("atan", SINGLE, ALL, "TT", Math(M::Atan2)),
    row("sinh", SINGLE, ALL, "T", Math(M::Sinh)),
    row("cosh", SINGLE, ALL, "T", Math(M::Cosh)),
    row("tanh", SINGLE, ALL, "T", Math(M::Tanh)),
    row("asinh", SINGLE, ALL, "T", Math(M::Asinh)),
    row("acosh", SINGLE, ALL, "T", Math(M::Acosh)),
    row("atanh", SINGLE, ALL, "T", Math(M::Atanh)),

    row("length", REAL, ALL, "T", MathOr(M::Length, b'S', "S(sqrt(sum(D(x) * D(x))))")),
    row("distance", REAL, ALL, "TT", MathOr(M::Distance, b'S', "length(x - y)")),
    row("cross", REAL, THREE, "TT", MathOr(M::Cross, b'T', "x.yzx * y.zxy - y.yzx * x.zxy")),
    row("normalize", REAL, VECTOR, "T", MathOr(M::Normalize, b'T', NORMALIZE)),
    row("normalize", REAL, ONE, "T", Math(M::Sign)),
    row("faceforward", REAL, VECTOR, "TTT", MathOr(M::FaceForward, b'T', FACE_FORWARD)),
    row("faceforward", REAL, ONE, "TTT", Formula(FACE_FORWARD)),
    row("reflect", REAL, VECTOR, "TT", MathOr(M::Reflect, b'T', REFLECT)),
    row("reflect", REAL, ONE, "TT", Formula(REFLECT)),
    row("refract", REAL, VECTOR, "TTs", MathOr(M::Refract, b'T', REFRACT)),
    row("refract", REAL, ONE, "TTs", Formula(REFRACT)),
    row("sum", NUMBER, ALL, "T", Sum).hidden(),

    row("matrixCompMult", REAL, VECTOR, "MM", Operator(Binary::Multiply)),
    // `V` is a vector of any size.
    row("outerProduct", REAL, VECTOR, "TV", OuterProduct),
    row("transpose", REAL, VECTOR, "M", Transpose),
    row("determinant", REAL, VECTOR, "Q", Square(M::Determinant)),
    row("inverse", REAL, VECTOR, "Q", Square(M::Inverse)),

    row("lessThan", NUMBER, VECTOR, "TT", Operator(Binary::Less)),
    row("lessThanEqual", NUMBER, VECTOR, "TT", Operator(Binary::LessEqual)),
    row("greaterThan", NUMBER, VECTOR, "TT", Operator(Binary::Greater)),
    row("greaterThanEqual", NUMBER, VECTOR, "TT", Operator(Binary::GreaterEqual)),
    row("equal", ANY, VECTOR, "TT", Operator(Binary::Equal)),
    row("notEqual", ANY, VECTOR, "TT", Operator(Binary::NotEqual)),
    row("any", BOOL, VECTOR, "T", Reduce(RelationalFunction::Any)),
    row("all", BOOL, VECTOR, "T", Reduce(RelationalFunction::All)),
    row("not", BOOL, VECTOR, "T", Formula("!x")),

    row("bitCount", WORDS | LONGS, ALL, "T", Count(M::CountOneBits)),
    row("bitCount", BYTES, ALL, "T", Formula("N(bitCount(U(x) & 0xffu))")),
    row("bitCount", SHORTS, ALL, "T", Formula("N(bitCount(U(x) & 0xffffu))")),
    row("findLSB", WORDS | LONGS, ALL, "T", Count(M::FirstTrailingBit)),
    row("findLSB", BYTES | SHORTS, ALL, "T", Formula("N(findLSB(I(x)))")),
    row("findMSB", WORDS | LONGS, ALL, "T", Count(M::FirstLeadingBit)),
    row("findMSB", BYTES | SHORTS, ALL, "T", Formula("N(findMSB(I(x)))")),
    row("bitfieldReverse", WORDS, ALL, "T", Math(M::ReverseBits)),
    row("bitfieldReverse", BYTES, ALL, "T", Formula("T(bitfieldReverse(U(x)) >> 24)")),
    row("bitfieldReverse", SHORTS, ALL, "T", Formula("T(bitfieldReverse(U(x)) >> 16)")),
    row("bitfieldReverse", LONGS, ALL, "T", Formula("T(bitfieldReverse(U(x))) << 32 | T(bitfieldReverse(U(x >> 32)))")),
    row("bitfieldExtract", WORDS, ALL, "Tii", Math(M::ExtractBits)),
    row("bitfieldExtract", bit(Scalar::I8) | bit(Scalar::I16), ALL, "Tnn", Formula("T(bitfieldExtract(I(x), int(y), int(z)))")),
    row("bitfieldExtract", bit(Scalar::U8) | bit(Scalar::U16), ALL, "Tnn", Formula("T(bitfieldExtract(U(x), int(y), int(z)))")),
    row("bitfieldInsert", WORDS, ALL, "TTii", Math(M::InsertBits)),
    row("bitfieldInsert", BYTES | SHORTS, ALL, "TTnn", Formula("T(bitfieldInsert(U(x), U(y), int(z), int(w)))")),
    row("uaddCarry", UINT, ALL, "TTT", Formula("t = x + y, z = T(t < x), t")).out(1),
    row("usubBorrow", UINT, ALL, "TTT", Formula("z = T(x < y), x - y")).out(1),
    row("umulExtended", UINT, ALL, "TTTT", Formula("z = highProduct(x, y), w = x * y")).out(2),
    row("imulExtended", INT, ALL, "TTTT", Formula("z = T(highProduct(U(x), U(y))) - (x >> 31 & y) - (y >> 31 & x), w = x * y")).out(2),
    row("highProduct", UINT, ALL, "TT", Formula("a = x >> 16, b = x & 65535u, c = y >> 16, d = y & 65535u,
        m = a * d + (b * d >> 16), a * c + (m >> 16) + (b * c + (m & 65535u) >> 16)")).hidden(),
    plain("dotPacked4x8EXT", "uu", Formula("sum(uvec4(unpack8(x)) * uvec4(unpack8(y)))")),
    plain("dotPacked4x8EXT", "ii", DOT_PACKED),
    plain("dotPacked4x8EXT", "iu", DOT_PACKED),
    plain("dotPacked4x8EXT", "ui", DOT_PACKED),
    row("dotEXT", INT, VECTOR, "TT", Formula("sum(x * y)")),
    row("dotEXT", bit(Scalar::U8) | bit(Scalar::U16) | UINT, VECTOR, "TT", Formula("sum(U(x) * U(y))")),

    row("floatBitsToInt", FLOAT, ALL, "T", Regroup(Scalar::I32)),
    row("floatBitsToUint", FLOAT, ALL, "T", Regroup(Scalar::U32)),
    row("intBitsToFloat", INT, ALL, "T", Regroup(Scalar::F32)),
    row("uintBitsToFloat", UINT, ALL, "T", Regroup(Scalar::F32)),
    row("doubleBitsToInt64", DOUBLE, ALL, "T", Regroup(Scalar::I64)),
    row("doubleBitsToUint64", DOUBLE, ALL, "T", Regroup(Scalar::U64)),
    row("int64BitsToDouble", bit(Scalar::I64), ALL, "T", Regroup(Scalar::F64)),
    row("uint64BitsToDouble", bit(Scalar::U64), ALL, "T", Regroup(Scalar::F64)),
    row("halfBitsToInt16", HALF, ALL, "T", Regroup(Scalar::I16)),
    row("halfBitsToUint16", HALF, ALL, "T", Regroup(Scalar::U16)),
    row("float16BitsToInt16", HALF, ALL, "T", Regroup(Scalar::I16)),
    row("float16BitsToUint16", HALF, ALL, "T", Regroup(Scalar::U16)),
    row("int16BitsToHalf", bit(Scalar::I16), ALL, "T", Regroup(Scalar::F16)),
    row("uint16BitsToHalf", bit(Scalar::U16), ALL, "T", Regroup(Scalar::F16)),
    row("int16BitsToFloat16", bit(Scalar::I16), ALL, "T", Regroup(Scalar::F16)),
    row("uint16BitsToFloat16", bit(Scalar::U16), ALL, "T", Regroup(Scalar::F16)),

    row("packUnorm4x8", FLOAT, FOUR, "T", MathOr(M::Pack4x8unorm, b'u', "pack32(u8vec4(round(clamp(x, 0, 1) * 255)))")),
    row("packSnorm4x8", FLOAT, FOUR, "T", MathOr(M::Pack4x8snorm, b'u', "uint(pack32(i8vec4(round(clamp(x, -1, 1) * 127))))")),
    row("packUnorm2x16", FLOAT, TWO, "T", MathOr(M::Pack2x16unorm, b'u', "pack32(u16vec2(round(clamp(x, 0, 1) * 65535)))")),
    row("packSnorm2x16", FLOAT, TWO, "T", MathOr(M::Pack2x16snorm, b'u', "uint(pack32(i16vec2(round(clamp(x, -1, 1) * 32767))))")),
    row("packHalf2x16", FLOAT, TWO, "T", MathOr(M::Pack2x16float, b'u', "packFloat2x16(f16vec2(x))")),
    row("unpackUnorm4x8", FLOAT, FOUR, "u", MathOr(M::Unpack4x8unorm, b'T', "T(unpack8(x)) / 255")),
    row("unpackSnorm4x8", FLOAT, FOUR, "u", MathOr(M::Unpack4x8snorm, b'T', "max(T(unpack8(int(x))) / 127, -1)")),
    row("unpackUnorm2x16", FLOAT, TWO, "u", MathOr(M::Unpack2x16unorm, b'T', "T(unpack16(x)) / 65535")),
    row("unpackSnorm2x16", FLOAT, TWO, "u", MathOr(M::Unpack2x16snorm, b'T', "max(T(unpack16(int(x))) / 32767, -1)")),
    row("unpackHalf2x16", FLOAT, TWO, "u", MathOr(M::Unpack2x16float, b'T', "T(unpackFloat2x16(x))")),
    row("packFloat2x16", HALF, TWO, "T", Regroup(Scalar::U32)),
    row("unpackFloat2x16", UINT, ONE, "T", Regroup(Scalar::F16)),
    row("packDouble2x32", UINT, TWO, "T", Regroup(Scalar::F64)),
    row("unpackDouble2x32", DOUBLE, ONE, "T", Regroup(Scalar::U32)),
    row("pack16", BYTES, TWO, "T", Resize(16)),
    row("pack32", BYTES, FOUR, "T", Resize(32)),
    row("pack32", SHORTS, TWO, "T", Resize(32)),
    row("pack64", SHORTS, FOUR, "T", Resize(64)),
    row("pack64", WORDS, TWO, "T", Resize(64)),
    row("unpack8", SHORTS | WORDS, ONE, "T", Resize(8)),
    row("unpack16", WORDS | LONGS, ONE, "T", Resize(16)),
    row("unpack32", LONGS, ONE, "T", Resize(32)),
    row("packInt2x16", bit(Scalar::I16), TWO, "T", Resize(32)),
    row("packUint2x16", bit(Scalar::U16), TWO, "T", Resize(32)),
    row("packInt4x16", bit(Scalar::I16), FOUR, "T", Resize(64)),
    row("packUint4x16", bit(Scalar::U16), FOUR, "T", Resize(64)),
    row("packInt2x32", INT, TWO, "T", Resize(64)),
    row("packUint2x32", UINT, TWO, "T", Resize(64)),
    row("unpackInt2x16", INT, ONE, "T", Resize(16)),
    row("unpackUint2x16", UINT, ONE, "T", Resize(16)),
    row("unpackInt4x16", bit(Scalar::I64), ONE, "T", Resize(16)),
    row("unpackUint4x16", bit(Scalar::U64), ONE, "T", Resize(16)),
    row("unpackInt2x32", bit(Scalar::I64), ONE, "T", Resize(32)),
    row("unpackUint2x32", bit(Scalar::U64), ONE, "T", Resize(32)),

    row("dFdx", SINGLE, ALL, "T", Derivative(Axis::X, Control::None)),
    row("dFdy", SINGLE, ALL, "T", Derivative(Axis::Y, Control::None)),
    row("fwidth", SINGLE, ALL, "T", Derivative(Axis::Width, Control::None)),
    row("dFdxFine", SINGLE, ALL, "T", Derivative(Axis::X, Control::Fine)),
    row("dFdyFine", SINGLE, ALL, "T", Derivative(Axis::Y, Control::Fine)),
    row("fwidthFine", SINGLE, ALL, "T", Derivative(Axis::Width, Control::Fine)),
    row("dFdxCoarse", SINGLE, ALL, "T", Derivative(Axis::X, Control::Coarse)),
    row("dFdyCoarse", SINGLE, ALL, "T", Derivative(Axis::Y, Control::Coarse)),
    row("fwidthCoarse", SINGLE, ALL, "T", Derivative(Axis::Width, Control::Coarse)),
    // From version 4.40 on, the specification says that these are zero.
    row("noise1", FLOAT, ALL, "T", Formula("0.0")),
    row("noise2", FLOAT, ALL, "T", Formula("vec2(0)")),
    row("noise3", FLOAT, ALL, "T", Formula("vec3(0)")),
    row("noise4", FLOAT, ALL, "T", Formula("vec4(0)")),

    plain("barrier", "", Fence(MEMORY, true)),
    plain("controlBarrier", "iiii", ScopedBarrier),
    plain("memoryBarrier", "", Fence(MEMORY, false)),
    plain("memoryBarrier", "iii", Fence(MEMORY, false)),
    plain("groupMemoryBarrier", "", Fence(MEMORY, false)),
    plain("memoryBarrierBuffer", "", Fence(Barrier::STORAGE, false)),
    plain("memoryBarrierAtomicCounter", "", Fence(Barrier::STORAGE, false)),
    plain("memoryBarrierShared", "", Fence(Barrier::WORK_GROUP, false)),
    plain("memoryBarrierImage", "", Fence(Barrier::TEXTURE, false)),
    plain("subgroupBarrier", "", Fence(Barrier::SUB_GROUP, true)),
    plain("subgroupMemoryBarrier", "", Fence(MEMORY, false)),
    plain("subgroupMemoryBarrierBuffer", "", Fence(Barrier::STORAGE, false)),
    plain("subgroupMemoryBarrierShared", "", Fence(Barrier::WORK_GROUP, false)),
    plain("subgroupMemoryBarrierImage", "", Fence(Barrier::TEXTURE, false)),

    plain("subgroupAll", "b", Vote(naga::SubgroupOperation::All)),
    plain("subgroupAny", "b", Vote(naga::SubgroupOperation::Any)),
    plain("allInvocations", "b", Formula("subgroupAll(x)")),
    plain("anyInvocation", "b", Formula("subgroupAny(x)")),
    plain("allInvocationsEqual", "b", Formula("subgroupAllEqual(x)")),
    plain("allInvocationsARB", "b", Formula("subgroupAll(x)")),
    plain("anyInvocationARB", "b", Formula("subgroupAny(x)")),
    plain("allInvocationsEqualARB", "b", Formula("subgroupAllEqual(x)")),
    plain("subgroupElect", "", Formula("subgroupBroadcastFirst(gl_SubgroupInvocationID) == gl_SubgroupInvocationID")),
    row("subgroupAllEqual", ANY, ALL, "T", Formula("subgroupAll(x == subgroupBroadcastFirst(x))")),
    row("subgroupBroadcastFirst", ANY, ALL, "T", FromFixedLane(GatherMode::BroadcastFirst)),
    row("subgroupBroadcast", ANY, ALL, "Tu", FromLane(GatherMode::Broadcast)),
    row("subgroupShuffle", ANY, ALL, "Tu", FromLane(GatherMode::Shuffle)),
    row("subgroupShuffleXor", ANY, ALL, "Tu", FromLane(GatherMode::ShuffleXor)),
    row("subgroupShuffleUp", ANY, ALL, "Tu", FromLane(GatherMode::ShuffleUp)),
    row("subgroupShuffleDown", ANY, ALL, "Tu", FromLane(GatherMode::ShuffleDown)),
    row("subgroupQuadBroadcast", ANY, ALL, "Tu", FromLane(GatherMode::QuadBroadcast)),
    row("subgroupQuadSwapHorizontal", ANY, ALL, "T", FromFixedLane(GatherMode::QuadSwap(Direction::X))),
    row("subgroupQuadSwapVertical", ANY, ALL, "T", FromFixedLane(GatherMode::QuadSwap(Direction::Y))),
    row("subgroupQuadSwapDiagonal", ANY, ALL, "T", FromFixedLane(GatherMode::QuadSwap(Direction::Diagonal))),
    plain("subgroupBallot", "b", Ballot),
    plain("lanesBelow", "u", Formula("n = uvec4(clamp(int(x) - ivec4(0, 32, 64, 96), 0, 32)),
        (uvec4(1) << (n >> 1) << n - (n >> 1)) - 1u")).hidden(),
    row("subgroupBallotBitCount", UINT, FOUR, "T", Formula("uint(sum(bitCount(x & lanesBelow(gl_SubgroupSize))))")),
    row("subgroupBallotExclusiveBitCount", UINT, FOUR, "T", Formula("subgroupBallotBitCount(x & gl_SubgroupLtMask)")),
    row("subgroupBallotInclusiveBitCount", UINT, FOUR, "T", Formula("subgroupBallotBitCount(x & gl_SubgroupLeMask)")),
    row("subgroupBallotBitExtract", UINT, FOUR, "Tu", Formula("(x[y >> 5 & 3u] >> (y & 31u) & 1u) != 0u")),
    row("subgroupInverseBallot", UINT, FOUR, "T", Formula("subgroupBallotBitExtract(x, gl_SubgroupInvocationID)")),
    row("subgroupBallotFindLSB", UINT, FOUR, "T", Formula("n = T(findLSB(x)) | T(0, 32, 64, 96), min(min(n.x, n.y), min(n.z, n.w))")),
    row("subgroupBallotFindMSB", UINT, FOUR, "T", Formula("n = findMSB(x & lanesBelow(gl_SubgroupSize)) | I(0, 32, 64, 96),
        uint(max(max(n.x, n.y), max(n.z, n.w)))")),
];
