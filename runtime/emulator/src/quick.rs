//! The commonest 32-bit operations of both instruction sets, in the host's AVX2.
//!
//! The optimiser does not vectorise the general code reliably, and that code looks at every field of
//! an instruction on each step. Here loading has picked the operation, and the vectors are explicit.
//! The general code remains the definition: a timed wave runs nothing else, and a test compares the two.

use std::arch::x86_64::*;

use crate::lanes::{SPREAD_BITS, Scalar, Vector};

const SIGN: u32 = 1 << 31;

type Part = __m256i;

/// What to make of the sources `a`, `b` and `c`.
#[derive(Clone, Copy)]
pub enum Operation {
    Move,
    Add,
    Subtract,
    Multiply,
    Fma,
    Min,
    Max,
    /// Of three integers.
    Sum,
    /// `a * b + c`, of integers.
    Product,
    /// `b` by the low five bits of `a`.
    ShiftLeft,
    ShiftRight,
    /// A truth table, for each bit.
    Logic(u8),
    /// `a` or `b`, by a lane mask.
    Select,
    /// The bits say whether it holds for less, equal, greater and unordered.
    CompareFloats(u8),
    CompareSigned(u8),
    CompareUnsigned(u8),
}

/// An instruction, decoded for this module.
#[derive(Clone, Copy)]
pub struct Quick {
    pub operation: Operation,
    /// The bits of each source that are cleared, and those that are then flipped.
    cleared: [u32; 3],
    flipped: [u32; 3],
    /// A bit for each source that they change.
    modified: u8,
    pub saturates: bool,
    /// Whether denormal sources and results count as zero.
    pub flushes: bool,
}

/// A [`Vector`] in the host's registers.
#[derive(Clone, Copy)]
pub struct Value {
    parts: [Part; 4],
    pub poison: u32,
}

/// Evaluates the expression for each of the four parts.
macro_rules! parts {
    (|$index:ident| $part:expr) => {
        [
            {
                let $index = 0;
                $part
            },
            {
                let $index = 1;
                $part
            },
            {
                let $index = 2;
                $part
            },
            {
                let $index = 3;
                $part
            },
        ]
    };
}

/// Whether the host can run this module.
#[inline]
pub fn is_available() -> bool {
    is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma")
}

#[inline]
#[target_feature(enable = "avx2,fma")]
fn splat(bits: u32) -> Part {
    _mm256_set1_epi32(bits.cast_signed())
}

#[inline(always)]
fn floats(part: Part) -> __m256 {
    bytemuck::cast(part)
}

#[inline(always)]
fn bits(part: __m256) -> Part {
    bytemuck::cast(part)
}

/// `set` in the lanes where `by` has its top bit, and `clear` elsewhere.
#[inline]
#[target_feature(enable = "avx2,fma")]
fn pick(by: Part, set: Part, clear: Part) -> Part {
    bits(_mm256_blendv_ps(floats(clear), floats(set), floats(by)))
}

/// As [`crate::float::min`].
#[inline]
#[target_feature(enable = "avx2,fma")]
fn min(a: Part, b: Part) -> Part {
    let (x, y) = (floats(a), floats(b));
    let wins = _mm256_or_ps(
        _mm256_cmp_ps::<_CMP_UNORD_Q>(y, y),
        _mm256_cmp_ps::<_CMP_LT_OQ>(x, y),
    );
    pick(
        bits(_mm256_or_ps(
            wins,
            _mm256_and_ps(_mm256_cmp_ps::<_CMP_EQ_OQ>(x, y), x),
        )),
        a,
        b,
    )
}

#[inline]
#[target_feature(enable = "avx2,fma")]
fn negate(a: Part) -> Part {
    _mm256_xor_si256(a, splat(SIGN))
}

#[inline]
#[target_feature(enable = "avx2,fma")]
fn look_up(table: u8, a: Part, b: Part, c: Part) -> Part {
    let entry = |index: u8| splat(u32::from(table >> index & 1).wrapping_neg());
    let pick =
        |by, set, clear| _mm256_or_si256(_mm256_and_si256(by, set), _mm256_andnot_si256(by, clear));
    let half = |at: u8| {
        pick(
            b,
            pick(c, entry(at + 3), entry(at + 2)),
            pick(c, entry(at + 1), entry(at)),
        )
    };
    pick(a, half(4), half(0))
}

/// As [`crate::float::flush`].
#[inline]
#[target_feature(enable = "avx2,fma")]
fn flush(parts: &[Part; 4]) -> [Part; 4] {
    let is_tiny = |part| _mm256_cmpeq_epi32(_mm256_and_si256(part, splat(0x7f80_0000)), splat(0));
    parts!(|i| _mm256_andnot_si256(_mm256_srli_epi32::<1>(is_tiny(parts[i])), parts[i]))
}

#[inline(always)]
fn parts_of(vector: &Vector) -> &[Part; 4] {
    bytemuck::cast_ref(&vector.lanes)
}

/// `set` in the lanes of `mask`, and `clear` elsewhere. From a blend, the optimiser would make a masked
/// store, which is very slow on AMD's processors; so the mask comes from a table that it cannot see into.
#[inline]
#[target_feature(enable = "avx2,fma")]
fn merge(mask: u32, set: &[Part; 4], clear: &[Part; 4]) -> [Part; 4] {
    let by = |part: usize| bytemuck::cast(SPREAD_BITS[usize::from(mask.to_le_bytes()[part])]);
    parts!(|i| _mm256_xor_si256(
        clear[i],
        _mm256_and_si256(by(i), _mm256_xor_si256(set[i], clear[i]))
    ))
}

impl Value {
    /// `set` where `condition` is, and `clear` elsewhere.
    #[inline]
    #[target_feature(enable = "avx2,fma")]
    pub fn select(condition: Scalar, set: &Vector, clear: &Vector) -> Self {
        let mask = condition.bits;
        Self {
            parts: merge(mask, parts_of(set), parts_of(clear)),
            poison: set.poison & mask | clear.poison & !mask | condition.poison,
        }
    }

    /// Writes the lanes of `mask`.
    #[inline]
    #[target_feature(enable = "avx2,fma")]
    pub fn store(self, vector: &mut Vector, mask: u32) {
        let parts = if mask == !0 {
            self.parts
        } else {
            merge(mask, &self.parts, parts_of(vector))
        };
        *bytemuck::cast_mut(&mut vector.lanes) = parts;
        vector.poison = self.poison & mask | vector.poison & !mask;
    }

    /// With `nan` in place of every NaN.
    #[inline]
    #[target_feature(enable = "avx2,fma")]
    pub fn with_nan(self, nan: u32) -> Self {
        let is_nan = |part| bits(_mm256_cmp_ps::<_CMP_UNORD_Q>(floats(part), floats(part)));
        Self {
            parts: parts!(|i| pick(is_nan(self.parts[i]), splat(nan), self.parts[i])),
            ..self
        }
    }
}

impl Quick {
    /// `absolute` and `negated` have a bit for each source.
    pub fn new(operation: Operation, absolute: u8, negated: u8) -> Self {
        let signs = |sources: u8| [0, 1, 2].map(|index| u32::from(sources >> index & 1) * SIGN);
        Self {
            operation,
            cleared: signs(absolute),
            flipped: signs(negated),
            modified: absolute | negated,
            saturates: false,
            flushes: false,
        }
    }

    /// Source `index`, if that is a register. It is built in `spare` if it has modifiers.
    #[inline]
    #[target_feature(enable = "avx2,fma")]
    pub fn vector<'a>(
        &self,
        index: usize,
        register: &'a Vector,
        spare: &'a mut Vector,
    ) -> &'a Vector {
        if self.modified >> index & 1 == 0 {
            return register;
        }
        let cleared = splat(self.cleared[index]);
        let flipped = splat(self.flipped[index]);
        let parts = parts_of(register);
        *bytemuck::cast_mut(&mut spare.lanes) =
            parts!(|i| _mm256_xor_si256(_mm256_andnot_si256(cleared, parts[i]), flipped));
        spare.poison = register.poison;
        spare
    }

    /// Source `index`, if all lanes share it.
    #[inline]
    #[target_feature(enable = "avx2,fma")]
    pub fn scalar<'a>(&self, index: usize, value: Scalar, spare: &'a mut Vector) -> &'a Vector {
        *bytemuck::cast_mut(&mut spare.lanes) =
            [splat(value.bits & !self.cleared[index] ^ self.flipped[index]); 4];
        spare.poison = Scalar::tainted(0, value.poison).poison;
        spare
    }

    /// The result of all but a selection or a comparison.
    #[inline]
    #[target_feature(enable = "avx2,fma")]
    pub fn evaluate(&self, a: &Vector, b: &Vector, c: &Vector) -> Value {
        use Operation::*;
        let poison = a.poison | b.poison | c.poison;
        let a = parts_of(a);
        let b = parts_of(b);
        let c = parts_of(c);
        let flushed = self.flushes.then(|| [flush(a), flush(b), flush(c)]);
        let [a, b, c] = flushed.as_ref().map_or([a, b, c], <[_; 3]>::each_ref);
        let count = |part| _mm256_and_si256(part, splat(31));
        let mut parts = match self.operation {
            Add => parts!(|i| bits(_mm256_add_ps(floats(a[i]), floats(b[i])))),
            Subtract => parts!(|i| bits(_mm256_sub_ps(floats(a[i]), floats(b[i])))),
            Multiply => parts!(|i| bits(_mm256_mul_ps(floats(a[i]), floats(b[i])))),
            Fma => parts!(|i| bits(_mm256_fmadd_ps(floats(a[i]), floats(b[i]), floats(c[i])))),
            Min => parts!(|i| min(a[i], b[i])),
            Max => parts!(|i| negate(min(negate(a[i]), negate(b[i])))),
            Sum => parts!(|i| _mm256_add_epi32(_mm256_add_epi32(a[i], b[i]), c[i])),
            Product => parts!(|i| _mm256_add_epi32(_mm256_mullo_epi32(a[i], b[i]), c[i])),
            ShiftLeft => parts!(|i| _mm256_sllv_epi32(b[i], count(a[i]))),
            ShiftRight => parts!(|i| _mm256_srlv_epi32(b[i], count(a[i]))),
            Logic(table) => parts!(|i| look_up(table, a[i], b[i], c[i])),
            Move | Select | CompareFloats(_) | CompareSigned(_) | CompareUnsigned(_) => *a,
        };
        if self.flushes {
            parts = flush(&parts);
        }
        if self.saturates {
            // Of a NaN and zero, this `max` gives its second operand.
            let positive = |part| _mm256_max_ps(floats(part), _mm256_setzero_ps());
            parts = parts!(|i| bits(_mm256_min_ps(positive(parts[i]), _mm256_set1_ps(1.0))));
        }
        Value { parts, poison }
    }

    /// The lanes in which it holds, if it is a comparison.
    #[inline]
    #[target_feature(enable = "avx2,fma")]
    pub fn compare(&self, a: &Vector, b: &Vector) -> Option<Scalar> {
        let (poison, a, b) = (a.poison | b.poison, parts_of(a), parts_of(b));
        let flushed = self.flushes.then(|| [flush(a), flush(b)]);
        let [a, b] = flushed.as_ref().map_or([a, b], <[_; 2]>::each_ref);
        let mask = |parts: [Part; 4]| {
            u32::from_le_bytes(parts!(|i| _mm256_movemask_ps(floats(parts[i])) as u8))
        };
        let (outcomes, at_most, at_least) = match self.operation {
            Operation::CompareFloats(outcomes) => (
                outcomes,
                mask(parts!(|i| bits(_mm256_cmp_ps::<_CMP_LE_OQ>(
                    floats(a[i]),
                    floats(b[i])
                )))),
                mask(parts!(|i| bits(_mm256_cmp_ps::<_CMP_GE_OQ>(
                    floats(a[i]),
                    floats(b[i])
                )))),
            ),
            Operation::CompareSigned(outcomes) => (
                outcomes,
                !mask(parts!(|i| _mm256_cmpgt_epi32(a[i], b[i]))),
                !mask(parts!(|i| _mm256_cmpgt_epi32(b[i], a[i]))),
            ),
            Operation::CompareUnsigned(outcomes) => (
                outcomes,
                !mask(parts!(|i| _mm256_cmpgt_epi32(negate(a[i]), negate(b[i])))),
                !mask(parts!(|i| _mm256_cmpgt_epi32(negate(b[i]), negate(a[i])))),
            ),
            _ => return None,
        };
        let wants = |bit: u8| u32::from(outcomes >> bit & 1).wrapping_neg();
        let bits = at_most & (!at_least & wants(0) | at_least & wants(1))
            | !at_most & (at_least & wants(2) | !at_least & wants(3));
        Some(Scalar { bits, poison })
    }
}
