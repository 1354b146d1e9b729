//! One machine instruction, with every operand explicit.

use super::{
    Atomic, Combine, Compare, Control, INSTRUCTION_BYTES, Opcode, Operand, Order, Predicate,
    Rounding, Shape, Swizzle, Width,
};

/// An instruction. What its opcode does not use stays as [`Inst::new`] leaves it.
///
/// Sources are in printed order. At most one is an immediate, a constant or a uniform register,
/// and only those in bold can be; [`Opcode::accepts`] has the details. `p` and `q` are
/// `predicate_src`, and the opcodes that start with `U` work alike on uniform registers.
///
/// | Opcode | `src` | Result | Modifiers |
/// |---|---|---|---|
/// | `Mov`; `Hfma2Mov` | **a**; immediate | a | |
/// | `Iadd3` | a, **b**, c | a + b + c; carries to `predicate_dst` | `neg` |
/// | `Iadd3X` | a, **b**, c | a + b + c + p + q | `neg` inverts |
/// | `Imad` | a, **b**, **c** | a × b + c | `neg` on c |
/// | `ImadWide`, `ImadHi` | a, **b**, **pair c** | a × b + c in 64 bits; its high word | `signed` |
/// | `Lea` | a, **b** | (a << `shift`) + b; carry to `predicate_dst` | `neg` |
/// | `LeaHi` | a, **b**, c | the high word of (c:a << `shift`), + b | |
/// | `Lop3` | a, **b**, c | `lut` of 0xf0, 0xcc, 0xaa; whether it is not zero | |
/// | `ShfL`, `ShfR` | low, **count**, **high** | the low or `high` word of the shifted pair | `wrap`, `signed`, `width` |
/// | `Vimnmx`, `Fmnmx` | a, **b** | the minimum if p, else the maximum | `signed` |
/// | `Sel`, `Fsel` | a, **b** | a if p, else b | |
/// | `Isetp`, `Fsetp` | a, **b** | (a `compare` b) `combine` p | `signed` |
/// | `Plop3` | | `lut` of its three predicates | |
/// | `Fadd`, `Fmul` | a, **b** | a + b, a × b | `neg`, `abs`, `saturate`, `rounding` |
/// | `Ffma` | a, **b**, **c** | a × b + c | the same |
/// | `Mufu*`, `Frnd`, `F2i`, `I2fp` | **a** | | `rounding`, `signed` |
/// | `F2fp` | high, **low** | two `f16` | |
/// | `Hadd2F32` | a | its low or `high` `f16`, as an `f32` | |
/// | `Hadd2`, `Hmul2`, `Hmnmx2`; `Hfma2` | a, **b**; a, **b**, **c** | as for floats, on both halves | `neg`, `abs`, `swizzle`, `saturate` |
/// | `Hsetp2` | a, **b** | as `Fsetp`: the low halves, then the high ones | the same |
/// | `Dadd`, `Dmul`, `Dsetp`; `Dfma` | a, **b**; a, **b**, **c** | as for floats, on pairs; an immediate is the high word | `neg`, `abs` |
/// | `MufuRcp64h`, `MufuRsq64h` | **a** | from and to the high word of an `f64` | |
/// | `Frnd64`, `F2f*`, `F2i*`, `I2f*` | a | the names give the bits of the result, then of a | `rounding`, `signed` |
/// | `Popc`, `Flo`, `FloSh`, `Brev`, `Iabs` | **a** | | `signed` |
/// | `Prmt` | a, **selector**, **b** | four of the eight bytes | |
/// | `P2r`, `R2p` | a, immediate mask | a with those bits from predicates; the reverse | |
/// | `S2r` | special register | | |
/// | `Ldc`; `Uldc` | constant, index or `RZ`; constant | | `width` |
/// | `Ldg`, `Lds`, `Ldl` | address | | `width`, `order` |
/// | `Stg`, `Sts`, `Stl` | address, data | | `width`, `order` |
/// | `Atomg`, `Atoms`, `Redg` | address, data | the old value, but for `Redg` | `atomic`, `signed` |
/// | `AtomgCas`, `AtomsCas` | address, expected, new (a pair) | the old value | |
/// | `AtomgF32`, `RedgF32` | address, data | a sum, without denormals | |
/// | `R2ur`, `R2urOr` | a | a of the first lane; whether a lane's own differs, which `R2urOr` writes only if so | |
/// | `Redux*` | a | over the running lanes, into a uniform register | `signed` |
/// | `Tex`, `Tld`, `TexLz`, `TldLz` | layer and coordinates; level (not for `Lz`) and offsets | `channels` | `shape`, `has_offsets` |
/// | `Tld4` | layer and coordinates; offsets | channel `gathered` of four texels | the same |
/// | `Txd` | coordinates, layer with offsets from bit 16; for each coordinate two gradients | `channels` | the same |
/// | `Suld`; `Sust`, `Sured` | x in bytes, other coordinates, layer; data | zero or nothing outside | `shape`, `width`, `atomic` |
/// | `WarpsyncMask`, `WarpsyncAlone` | lanes | waits for them | |
/// | `Depbar` | scoreboard, count | waits until it counts no more | |
/// | `BraAny` | | all running lanes jump if the guard of one holds | |
/// | `BraConverged` | uniform lanes | a jump, if those are the running lanes | |
/// | `Call`; `Return` | ; a pair | a jump; one to the pair plus the target | |
/// | `Bssy`, `Bsync`, `Break`, `BmovClear` | barrier | its lanes, for `BmovClear` | |
/// | `Bmov` | lanes | into the barrier `dst` | |
///
/// Without [uniform handles](super::Generation::has_uniform_handles), a surface has its handle in
/// source 2. That of a texture comes first in source 1, or for `Txd` in source 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Inst {
    /// The operation.
    pub opcode: Opcode,
    /// It runs in the threads where this is true.
    pub guard: Predicate,
    /// The destination.
    pub dst: Operand,
    /// Where a texture instruction puts its third and fourth results.
    pub second_dst: Operand,
    /// The predicate destinations; `PT` drops one.
    pub predicate_dst: [Predicate; 2],
    /// The sources. A global address is a pair.
    pub src: [Operand; 3],
    /// The predicate sources.
    pub predicate_src: [Predicate; 3],
    /// Bit `i` negates source `i`, after `abs`, or inverts it where that prints as `~`.
    pub neg: u8,
    /// Bit `i` takes the absolute value of source `i`.
    pub abs: u8,
    /// A uniform register. Global accesses but `AtomgCas` need the pair that holds the global
    /// descriptor. Shared and local ones but `AtomsCas` may have one to add to their address.
    /// A surface may have its handle in one, and a texture in a pair whose second is zero.
    pub uniform: Option<u8>,
    /// Bytes: added to an address (24 bits), or from the next instruction to a branch's target.
    pub offset: i32,
    /// The truth table of `Lop3` and `Plop3`.
    pub lut: u8,
    /// How far `Lea` shifts.
    pub shift: u8,
    /// Whether integers have a sign.
    pub signed: bool,
    /// Clamps a float result to 0..=1, and NaN to 0.
    pub saturate: bool,
    /// Takes denormals for zero.
    pub flush_denormals: bool,
    /// A shift count wraps at the width. Otherwise it is clamped.
    pub wrap: bool,
    /// Picks the high word of a shift, or the high half for `Hadd2F32`.
    pub high: bool,
    /// The comparison.
    pub compare: Compare,
    /// How a comparison joins its predicate source.
    pub combine: Combine,
    /// The rounding.
    pub rounding: Rounding,
    /// The size of an access.
    pub width: Width,
    /// What an atomic does.
    pub atomic: Atomic,
    /// The scope of a global load or store. Global atomics always have the device's.
    pub order: Order,
    /// Which halves each source gives.
    pub swizzle: [Swizzle; 3],
    /// The kind of texture or surface.
    pub shape: Shape,
    /// A bit for each result that a texture instruction writes. They are packed together.
    pub channels: u8,
    /// Whether a register holds an offset for each coordinate: four bits each, or eight for `Tld4`.
    pub has_offsets: bool,
    /// Whether a texture instruction takes its four words as two pairs, whichever each belongs to.
    pub is_paired: bool,
    /// The channel that `Tld4` takes.
    pub gathered: u8,
    /// Its stall and scoreboards.
    pub control: Control,
}

impl Inst {
    /// An unguarded instruction with no operands yet and the [shortest](Opcode::min_stall) stall.
    pub const fn new(opcode: Opcode) -> Self {
        Self {
            opcode,
            guard: Predicate::TRUE,
            dst: Operand::None,
            second_dst: Operand::None,
            predicate_dst: [Predicate::TRUE; 2],
            src: [Operand::None; 3],
            predicate_src: [Predicate::TRUE; 3],
            neg: 0,
            abs: 0,
            uniform: None,
            offset: 0,
            lut: 0,
            shift: 0,
            signed: false,
            saturate: false,
            flush_denormals: false,
            wrap: false,
            high: false,
            compare: Compare::Lt,
            combine: Combine::And,
            rounding: Rounding::NearestEven,
            width: Width::B32,
            atomic: Atomic::Add,
            order: Order::Weak,
            swizzle: [Swizzle::Both; 3],
            shape: Shape::D2,
            channels: 0,
            has_offsets: false,
            is_paired: false,
            gathered: 0,
            control: Control::stall(opcode.min_stall()),
        }
    }

    /// The same with a destination, which may be [`Operand::None`], and up to three sources.
    pub fn with(opcode: Opcode, dst: Operand, src: &[Operand]) -> Self {
        let mut inst = Self::new(opcode);
        inst.dst = dst;
        inst.src[..src.len()].copy_from_slice(src);
        inst
    }

    /// For a branch, a call, a return or a `BSSY` at `address`, the address that it names.
    pub fn target(&self, address: u64) -> Option<i64> {
        use Opcode::*;
        let next = address.cast_signed() + i64::from(INSTRUCTION_BYTES);
        matches!(
            self.opcode,
            Bra | BraAny | BraConverged | Call | Return | Bssy
        )
        .then(|| next + i64::from(self.offset))
    }
}
