//! Float operations on which both vendors agree.

#[inline(always)]
pub fn flush(value: f32) -> f32 {
    if value.abs() < f32::MIN_POSITIVE {
        0f32.copysign(value)
    } else {
        value
    }
}

/// Clamps to 0..=1, and turns NaN into zero.
#[inline(always)]
pub fn saturate(value: f32) -> f32 {
    if value > 0.0 { value.min(1.0) } else { 0.0 }
}

/// A NaN loses, and -0 is less than +0.
#[inline(always)]
pub fn min(a: f32, b: f32) -> f32 {
    if b.is_nan() | (a < b) | ((a == b) & a.is_sign_negative()) {
        a
    } else {
        b
    }
}

#[inline(always)]
pub fn max(a: f32, b: f32) -> f32 {
    -min(-a, -b)
}

#[inline(always)]
pub fn half_toward_zero(value: f32) -> u16 {
    let nearest = half::f16::from_f32(value);
    nearest.to_bits() - u16::from(nearest.to_f32().abs() > value.abs())
}
