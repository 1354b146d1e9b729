//! The built-in functions that naga lacks or gets wrong, as GLSL.
//!
//! One that GLSL can express has a body. The rest are prototypes, whose calls `patch` replaces. In
//! these texts `$` is [`PREFIX`](super::PREFIX), and `@` is each of a list of types in turn.

use naga::{CollectiveOperation, ImageDimension, ScalarKind, SubgroupOperation};

use super::opaque::{self, Class, Level, OpaqueType, Operation, TextureFunction};

const FLOATS: &[&str] = &["float", "vec2", "vec3", "vec4"];
const UINTS: &[&str] = &["uint", "uvec2", "uvec3", "uvec4"];
const MATRICES: &[&str] = &["mat2", "mat3", "mat4"];
/// Narrowest first, which is how naga breaks a tie between conversions.
const NUMBERS: &[&str] = &[
    "int", "ivec2", "ivec3", "ivec4", "uint", "uvec2", "uvec3", "uvec4", "float", "vec2", "vec3",
    "vec4",
];
const ONCE: &[&str] = &[""];

/// `%i` and `%u` are the signed and the unsigned type of the shape of `@`.
#[rustfmt::skip]
const FUNCTIONS: &[(&str, &[&str], &str)] = &[
    ("modf", FLOATS, "@ $modf(@ x, out @ whole) { whole = trunc(x); return x - whole; }"),
    ("frexp", FLOATS, "@ $frexp(@ x, out %i e) { %u b = floatBitsToUint(x), m = b >> 23u & 255u;
        %u normal = min(m, 1u); e = %i((m - 126u) * normal);
        return uintBitsToFloat(b & 0x80000000u | (b & 0x7fffffu | 0x3f000000u) * normal); }"),
    ("uaddCarry", UINTS, "@ $uaddCarry(@ x, @ y, out @ c) { @ s = x + y;
        c = (x & y | (x | y) & ~s) >> 31u; return s; }"),
    ("usubBorrow", UINTS, "@ $usubBorrow(@ x, @ y, out @ b) { @ d = x - y;
        b = (~x & y | (~x | y) & d) >> 31u; return d; }"),
    ("umulExtended", UINTS, "void $umulExtended(@ x, @ y, out @ high, out @ low) {
        @ a = x >> 16u, b = x & 65535u, c = y >> 16u, d = y & 65535u;
        @ m = a * d + (b * d >> 16u), n = b * c + (m & 65535u);
        high = a * c + (m >> 16u) + (n >> 16u); low = x * y; }"),
    ("imulExtended", UINTS, "void $imulExtended(%i x, %i y, out %i high, out %i low) { @ h, l;
        $umulExtended(@(x), @(y), h, l);
        high = %i(h) - (x >> 31u & y) - (y >> 31u & x); low = %i(l); }"),
    ("matrixCompMult", MATRICES, "@ $matrixCompMult(@ x, @ y) {
        for (int c = 0; c < %n; c++) x[c] *= y[c]; return x; }"),
    ("subgroupAll", ONCE, "bool $subgroupAll(bool x);"),
    ("subgroupAny", ONCE, "bool $subgroupAny(bool x);"),
    ("subgroupBallot", ONCE, "uvec4 $subgroupBallot(bool x);"),
    ("subgroupElect", ONCE, "bool $subgroupElect() {
        return $subgroupBroadcastFirst($gl_SubgroupInvocationID) == $gl_SubgroupInvocationID; }"),
    ("subgroupAllEqual", NUMBERS, "bool $subgroupAllEqual(@ x) {
        return $subgroupAll(x == $subgroupBroadcastFirst(x)); }"),
    ("lanesBelow", ONCE, "uvec4 $lanesBelow(uint n) {
        uvec4 bits = uvec4(clamp(ivec4(int(n)) - ivec4(0, 32, 64, 96), 0, 32));
        return (uvec4(1u) << (bits >> 1u) << bits - (bits >> 1u)) - 1u; }"),
    ("subgroupBallotBitCount", ONCE, "uint $subgroupBallotBitCount(uvec4 b) {
        uvec4 n = uvec4(bitCount(b & $lanesBelow($gl_SubgroupSize))); return n.x + n.y + n.z + n.w; }"),
    ("subgroupBallotExclusiveBitCount", ONCE, "uint $subgroupBallotExclusiveBitCount(uvec4 b) {
        return $subgroupBallotBitCount(b & $lanesBelow($gl_SubgroupInvocationID)); }"),
    ("subgroupBallotInclusiveBitCount", ONCE, "uint $subgroupBallotInclusiveBitCount(uvec4 b) {
        return $subgroupBallotBitCount(b & $lanesBelow($gl_SubgroupInvocationID + 1u)); }"),
    ("subgroupBallotBitExtract", ONCE, "bool $subgroupBallotBitExtract(uvec4 b, uint lane) {
        return (b[lane >> 5u] >> (lane & 31u) & 1u) != 0u; }"),
    ("subgroupInverseBallot", ONCE, "bool $subgroupInverseBallot(uvec4 b) {
        return $subgroupBallotBitExtract(b, $gl_SubgroupInvocationID); }"),
    ("subgroupBallotFindLSB", ONCE, "uint $subgroupBallotFindLSB(uvec4 b) {
        uvec4 n = uvec4(findLSB(b)) | uvec4(0, 32, 64, 96); return min(min(n.x, n.y), min(n.z, n.w)); }"),
    ("subgroupBallotFindMSB", ONCE, "uint $subgroupBallotFindMSB(uvec4 b) {
        ivec4 n = findMSB(b & $lanesBelow($gl_SubgroupSize)) | ivec4(0, 32, 64, 96);
        return uint(max(max(n.x, n.y), max(n.z, n.w))); }"),
];

/// Which parameters of one of these functions are `out`, as bits.
pub(super) fn written_parameters(name: &str) -> u64 {
    match name {
        "modf" | "frexp" => 0b10,
        "uaddCarry" | "usubBorrow" => 0b100,
        "umulExtended" | "imulExtended" => 0b1100,
        _ => 0,
    }
}

/// A function without textures whose calls `patch` replaces.
#[derive(Clone, Copy)]
pub(super) enum Intrinsic {
    Atomic(naga::AtomicFunction),
    /// It waits for the others if the flag is set.
    Barrier(naga::Barrier, bool),
    Ballot,
    Collective(SubgroupOperation, CollectiveOperation),
    /// It names its lane by an argument.
    FromLane(fn(naga::Handle<naga::Expression>) -> naga::GatherMode),
    FromFixedLane(naga::GatherMode),
}

impl Intrinsic {
    pub fn parse(name: &str) -> Option<Self> {
        use naga::{Barrier, Direction, GatherMode};
        if let Some(suffix) = name.strip_prefix("atomic") {
            return opaque::atomic_function(suffix).map(Self::Atomic);
        }
        let memory = Barrier::STORAGE | Barrier::WORK_GROUP | Barrier::TEXTURE;
        let swap = |direction| Self::FromFixedLane(GatherMode::QuadSwap(direction));
        Some(match name {
            "memoryBarrier" | "groupMemoryBarrier" | "subgroupMemoryBarrier" => {
                Self::Barrier(memory, false)
            }
            "memoryBarrierBuffer" | "subgroupMemoryBarrierBuffer" => {
                Self::Barrier(Barrier::STORAGE, false)
            }
            "memoryBarrierShared" | "subgroupMemoryBarrierShared" => {
                Self::Barrier(Barrier::WORK_GROUP, false)
            }
            "memoryBarrierImage" | "subgroupMemoryBarrierImage" => {
                Self::Barrier(Barrier::TEXTURE, false)
            }
            "barrier" => Self::Barrier(memory, true),
            "subgroupBarrier" => Self::Barrier(Barrier::SUB_GROUP, true),
            "subgroupBallot" => Self::Ballot,
            "subgroupBroadcastFirst" => Self::FromFixedLane(GatherMode::BroadcastFirst),
            // naga's broadcast wants a constant lane, which GLSL no longer does.
            "subgroupBroadcast" | "subgroupShuffle" => Self::FromLane(GatherMode::Shuffle),
            "subgroupShuffleXor" => Self::FromLane(GatherMode::ShuffleXor),
            "subgroupShuffleUp" => Self::FromLane(GatherMode::ShuffleUp),
            "subgroupShuffleDown" => Self::FromLane(GatherMode::ShuffleDown),
            "subgroupQuadBroadcast" => Self::FromLane(GatherMode::QuadBroadcast),
            "subgroupQuadSwapHorizontal" => swap(Direction::X),
            "subgroupQuadSwapVertical" => swap(Direction::Y),
            "subgroupQuadSwapDiagonal" => swap(Direction::Diagonal),
            _ => return Self::collective(name.strip_prefix("subgroup")?),
        })
    }

    fn collective(name: &str) -> Option<Self> {
        use CollectiveOperation::*;
        use SubgroupOperation::*;
        let (operation, reach) = match name {
            "All" => (All, Reduce),
            "Any" => (Any, Reduce),
            "Add" => (Add, Reduce),
            "Mul" => (Mul, Reduce),
            "Min" => (Min, Reduce),
            "Max" => (Max, Reduce),
            "And" => (And, Reduce),
            "Or" => (Or, Reduce),
            "Xor" => (Xor, Reduce),
            "InclusiveAdd" => (Add, InclusiveScan),
            "InclusiveMul" => (Mul, InclusiveScan),
            "ExclusiveAdd" => (Add, ExclusiveScan),
            "ExclusiveMul" => (Mul, ExclusiveScan),
            _ => return None,
        };
        Some(Self::Collective(operation, reach))
    }
}

/// Whether calls of `name` go to us instead of to naga's function of that name, if it has one.
pub(super) fn provides(name: &str) -> bool {
    TextureFunction::parse(name).is_some()
        || Intrinsic::parse(name).is_some()
        || (has_body(name) && name != "lanesBelow")
}

pub(super) fn has_body(name: &str) -> bool {
    (FUNCTIONS.iter()).any(|&(known, _, text)| known == name && text.ends_with('}'))
}

/// Every overload of `name` that a shader with these opaque types can call.
pub(super) fn declarations(name: &str, opaque_types: &[&str]) -> String {
    let overloads = |types: &[&str], text: &str| {
        let overload = |ty: &&str| {
            let size = ty.chars().last().and_then(|last| last.to_digit(10));
            let text = text.replace("%i", &vector(ScalarKind::Sint, size.unwrap_or(1)));
            let text = text.replace("%u", &vector(ScalarKind::Uint, size.unwrap_or(1)));
            (text.replace("%n", &size.unwrap_or(1).to_string())).replace('@', ty)
        };
        types.iter().map(overload).collect()
    };
    if let Some(&(_, types, text)) = FUNCTIONS.iter().find(|(known, ..)| *known == name) {
        return overloads(types, text);
    }
    if let Some(function) = TextureFunction::parse(name) {
        let of_type = |ty: &&str| texture_overloads(name, function, ty);
        return opaque_types.iter().filter_map(of_type).collect();
    }
    let (types, text) = match Intrinsic::parse(name) {
        Some(Intrinsic::Atomic(_)) if name == "atomicCompSwap" => {
            (&["int", "uint"][..], format!("@ ${name}(@ m, @ c, @ x);"))
        }
        Some(Intrinsic::Atomic(_)) => (
            &["int", "uint", "float"][..],
            format!("@ ${name}(@ m, @ x);"),
        ),
        Some(Intrinsic::Barrier(..)) => (ONCE, format!("void ${name}();")),
        Some(Intrinsic::FromLane(_)) => (NUMBERS, format!("@ ${name}(@ x, uint lane);")),
        Some(_) => (NUMBERS, format!("@ ${name}(@ x);")),
        None => return constructor(name, opaque_types).unwrap_or_default(),
    };
    overloads(types, &text)
}

/// `new_sampler2D`, which stands for `sampler2D(texture, sampler)`.
fn constructor(name: &str, opaque_types: &[&str]) -> Option<String> {
    let combined = name.strip_prefix("new_")?;
    let texture = combined.replace("sampler", "texture").replace("Shadow", "");
    let is_used = |ty: &&str| opaque_types.contains(ty);
    let overload = |sampler| format!("${combined} ${name}(${texture} t, ${sampler} s);");
    let samplers = ["sampler", "samplerShadow"].into_iter().filter(is_used);
    is_used(&&*texture).then(|| samplers.map(overload).collect())
}

fn vector(kind: ScalarKind, size: u32) -> String {
    let (scalar, prefix) = match kind {
        ScalarKind::Sint => ("int", "i"),
        ScalarKind::Uint => ("uint", "u"),
        _ => ("float", ""),
    };
    match size {
        1 => scalar.to_owned(),
        _ => format!("{prefix}vec{size}"),
    }
}

fn texture_overloads(name: &str, function: TextureFunction, type_name: &str) -> Option<String> {
    let ty = OpaqueType::parse(type_name)?;
    let is_cube = ty.dimension == ImageDimension::Cube;
    let filters = ty.class == Class::Combined && !ty.multisampled;
    if ty.class == Class::Sampler
        || function.is_for_images != (ty.class == Class::Image)
        || (function.has_offset && is_cube)
    {
        return None;
    }
    let floats = |size| vector(ScalarKind::Float, size);
    let ints = |size| vector(ScalarKind::Sint, size);
    let (axes, texel) = (ty.axes(), vector(ty.kind, 4));
    let address = axes + u32::from(ty.has_layers());
    let offset = match function.has_offset {
        true => format!(", {} o", ints(axes)),
        false => String::new(),
    };
    let (point, at) = (floats(address), ints(address));
    let overload = |result: &str, rest: &str| format!("{result} ${name}(${type_name} t{rest});");
    Some(match function.operation {
        Operation::Sample { projects, level } if filters => {
            if ty.kind != ScalarKind::Float && name == "texture" && axes == 2 {
                return Some(nearest_texel(type_name, &texel, ty.arrayed));
            }
            let result = if ty.shadow { "float" } else { &texel };
            let level = match level {
                Level::Implicit => String::new(),
                Level::Explicit => ", float l".to_owned(),
                Level::Gradient => format!(", {0} x, {0} y", floats(axes)),
            };
            let points = match (projects, ty.shadow) {
                (true, _) if ty.arrayed || is_cube => return None,
                (true, false) if axes < 3 => vec![floats(axes + 1), floats(4)],
                (true, _) => vec![floats(4)],
                (false, true) if address == 4 => vec!["vec4 q, float".to_owned()],
                (false, true) => vec![floats(address.max(2) + 1)],
                (false, false) => vec![point],
            };
            let biases = &["", ", float b"][..if level.is_empty() { 2 } else { 1 }];
            let forms = (points.iter()).flat_map(|point| biases.iter().map(move |b| (point, b)));
            let form =
                |(point, bias)| overload(result, &format!(", {point} p{level}{offset}{bias}"));
            forms.map(form).collect()
        }
        Operation::Gather if filters && ty.shadow => {
            overload(&texel, &format!(", {point} p, float r{offset}"))
        }
        Operation::Gather if filters => ["", ", int c"]
            .map(|component| overload(&texel, &format!(", {point} p{offset}{component}")))
            .concat(),
        Operation::Fetch if !is_cube && !ty.shadow => {
            overload(&texel, &format!(", {at} p, int l{offset}"))
        }
        Operation::Size if ty.multisampled || function.is_for_images => {
            overload(&ints(ty.size_axes()), "")
        }
        Operation::Size => overload(&ints(ty.size_axes()), ", int l"),
        Operation::Levels if !ty.multisampled => overload("int", ""),
        Operation::Samples if ty.multisampled => overload("int", ""),
        Operation::Load => overload(&texel, &format!(", {at} p")),
        Operation::Store => overload("void", &format!(", {at} p, {texel} x")),
        Operation::Atomic(_) => {
            let scalar = vector(ty.kind, 1);
            let comparand = name.ends_with("CompSwap").then(|| format!(", {scalar} c"));
            let comparand = comparand.unwrap_or_default();
            overload(&scalar, &format!(", {at} p{comparand}, {scalar} x"))
        }
        _ => return None,
    })
}

/// naga cannot sample integers, but it gathers them, and that follows the sampler's address modes.
/// At a texel's far corner, it is the last of the four.
fn nearest_texel(ty: &str, texel: &str, arrayed: bool) -> String {
    let point = if arrayed { "vec3" } else { "vec2" };
    let channels = [0, 1, 2, 3].map(|channel| format!("$textureGather(t, p, {channel}).w"));
    format!(
        "{texel} $texture(const ${ty} t, {point} p) {{ vec2 size = vec2($textureSize(t, 0).xy);
        p.xy = (floor(p.xy * size) + 1.0) / size; return {texel}({}); }}",
        channels.join(", ")
    )
}
