//! What an operation gives for constant operands, and what is known about it for others.

use half::f16;

use crate::ir::{Function, Known, Op, Value};

/// The result of `op`, with all ones for `true`.
///
/// `None` where a GPU could give other bits: for approximations, NaN results, and choices between
/// the two zeros.
pub fn evaluate(op: Op, [a, b, c]: [u32; 3]) -> Option<u32> {
    let (i, j) = (a as i32, b as i32);
    let [x, y, z] = [a, b, c].map(f32::from_bits);
    let truth = |holds: bool| if holds { u32::MAX } else { 0 };
    let float = |result: f32| (!result.is_nan()).then(|| result.to_bits());
    Some(match op {
        Op::IAdd => a.wrapping_add(b),
        Op::ISub => a.wrapping_sub(b),
        Op::IMul => a.wrapping_mul(b),
        Op::UMulHigh => ((u64::from(a) * u64::from(b)) >> 32) as u32,
        Op::UMin => a.min(b),
        Op::UMax => a.max(b),
        Op::IMin => i.min(j) as u32,
        Op::IMax => i.max(j) as u32,
        Op::And => a & b,
        Op::Or => a | b,
        Op::Xor => a ^ b,
        Op::Not => !a,
        Op::Shl => a.wrapping_shl(b),
        Op::UShr => a.wrapping_shr(b),
        Op::IShr => i.wrapping_shr(b) as u32,
        Op::CountOnes => a.count_ones(),
        Op::ReverseBits => a.reverse_bits(),
        Op::LeadingZeros | Op::TrailingZeros if a == 0 => u32::MAX,
        Op::LeadingZeros => a.leading_zeros(),
        Op::TrailingZeros => a.trailing_zeros(),

        Op::FAdd => float(x + y)?,
        Op::FMul => float(x * y)?,
        Op::FMulAdd => float(x.mul_add(y, z))?,
        Op::FMin | Op::FMax if a == b => float(x)?,
        Op::FMin | Op::FMax if x < y => {
            if op == Op::FMin {
                a
            } else {
                b
            }
        }
        Op::FMin | Op::FMax if y < x => {
            if op == Op::FMin {
                b
            } else {
                a
            }
        }
        Op::FNeg => a ^ 0x8000_0000,
        Op::FAbs => a & 0x7fff_ffff,
        Op::FSaturate if a != 0x8000_0000 => float(x.clamp(0.0, 1.0))?,
        Op::FFloor => float(x.floor())?,
        Op::FCeil => float(x.ceil())?,
        Op::FTrunc => float(x.trunc())?,
        Op::FRound => float(x.round_ties_even())?,
        Op::FFract if x.is_finite() => (x - x.floor()).min(1f32.next_down()).to_bits(),
        Op::UToF => (a as f32).to_bits(),
        Op::IToF => (i as f32).to_bits(),
        Op::FToU => x as u32,
        Op::FToI => x as i32 as u32,
        Op::HNeg => a ^ 0x8000_8000,
        Op::PackHalves => a & 0xffff | b << 16,
        Op::FToHalf if !x.is_nan() => f16::from_f32(x).to_bits().into(),
        Op::HalfToF => float(f16::from_bits(a as u16).to_f32())?,
        Op::PackTruncated => exact_half(x)? | exact_half(y)? << 16,
        Op::PackUnsigned => a.min(0xffff) | b.min(0xffff) << 16,

        Op::IEq => truth(a == b),
        Op::INe => truth(a != b),
        Op::ULt => truth(a < b),
        Op::ULe => truth(a <= b),
        Op::ILt => truth(i < j),
        Op::ILe => truth(i <= j),
        Op::FEq => truth(x == y),
        Op::FLt => truth(x < y),
        Op::FLe => truth(x <= y),
        Op::FNe => !truth(x == y),
        Op::FNotLt => !truth(x < y),
        Op::FNotLe => !truth(x <= y),
        _ => return None,
    })
}

/// A transcendental, more exactly than a GPU gives it. `None` for the edge cases, and for denormals.
pub fn approximate(op: Op, bits: u32) -> Option<u32> {
    let (given, x) = (f32::from_bits(bits), f64::from(f32::from_bits(bits)));
    let result = match op {
        Op::FRcp => 1.0 / x,
        Op::FRsqrt => 1.0 / x.sqrt(),
        Op::FSqrt => x.sqrt(),
        Op::FExp2 => libm::exp2(x),
        Op::FLog2 => libm::log2(x),
        Op::FSin => libm::sin(x.fract() * std::f64::consts::TAU),
        Op::FCos => libm::cos(x.fract() * std::f64::consts::TAU),
        _ => return None,
    } as f32;
    let is_ordinary = |number: f32| number.is_normal() || number == 0.0;
    (is_ordinary(given) && is_ordinary(result)).then(|| result.to_bits())
}

/// The bits of `number` in 16, if it needs no rounding.
fn exact_half(number: f32) -> Option<u32> {
    let half = f16::from_f32(number);
    (half.to_f32() == number).then(|| half.to_bits().into())
}

/// Bounds on the result of a pure instruction.
#[inline(never)]
pub fn bounds(func: &Function, op: Op, first: Value, second: Value, third: Value) -> Known {
    let (a, b) = (func.known(first), func.known(second));
    let count = func.bits(second).map(|count| count % 32);
    let multiple_of = |zeros: u32| u32::MAX.checked_shl(zeros).unwrap_or(0);
    let both = a.ones | b.ones;
    match (op, count) {
        (Op::IAdd, _) if a.ones & b.ones == 0 => Known::new(both, a.max + b.max),
        (Op::IAdd, _) => Known::new(
            multiple_of(both.trailing_zeros()),
            a.max.saturating_add(b.max),
        ),
        (Op::ISub, _) => match func.bits(first) {
            Some(minuend) if minuend >= b.max => Known::at_most(minuend),
            _ => Known::new(multiple_of(both.trailing_zeros()), u32::MAX),
        },
        (Op::IMul, _) => {
            let zeros = a.ones.trailing_zeros() + b.ones.trailing_zeros();
            Known::new(multiple_of(zeros), a.max.saturating_mul(b.max))
        }
        (Op::UMulHigh, _) => Known::at_most(((u64::from(a.max) * u64::from(b.max)) >> 32) as u32),
        (Op::UMin, _) => Known::new(both, a.max.min(b.max)),
        (Op::UMax | Op::IMin | Op::IMax, _) => Known::new(both, a.max.max(b.max)),
        (Op::And, _) => Known::new(a.ones & b.ones, a.max.min(b.max)),
        (Op::Or | Op::Xor, _) => Known::new(both, a.max.saturating_add(b.max)),
        (Op::Shl, Some(count)) => Known::new(a.ones << count, a.max.saturating_mul(1 << count)),
        (Op::UShr, Some(count)) => Known::new(a.ones >> count, a.max >> count),
        (Op::UShr, None) => Known::at_most(a.max),
        (Op::CountOnes, _) => Known::at_most(a.ones.count_ones()),
        (Op::Select, _) => either(b, func.known(third)),
        _ => Known::NOTHING,
    }
}

/// What is known about a value that is either of two others.
pub fn either(a: Known, b: Known) -> Known {
    Known {
        ones: a.ones | b.ones,
        max: a.max.max(b.max),
    }
}
