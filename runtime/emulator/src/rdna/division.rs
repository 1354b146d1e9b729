//! The three instructions around a correctly rounded division, computed in `f64` for any width.
//!
//! AMD's pseudocode has the wrong factor for `v_div_fmas`, and one wrong sign in `v_div_scale`. These
//! follow what makes LLVM's sequence exact.

/// What differs between the widths.
pub struct Division {
    /// The exponent of the least normal number.
    least_exponent: i32,
    mantissa_bits: i32,
    /// Quotients with this exponent or more are scaled down.
    huge_exponent: i32,
    /// By how many binary places an operand is scaled.
    shift: i32,
}

pub const SINGLE: Division = Division {
    least_exponent: -126,
    mantissa_bits: 23,
    huge_exponent: 96,
    shift: 64,
};
pub const DOUBLE: Division = Division {
    least_exponent: -1022,
    mantissa_bits: 52,
    huge_exponent: 768,
    shift: 128,
};

impl Division {
    /// The unbiased exponent field.
    fn exponent(&self, value: f64) -> i32 {
        (((value.to_bits() >> 52) as i32 & 0x7ff) - 1023).max(self.least_exponent - 1)
    }

    fn is_tiny(&self, value: f64) -> bool {
        self.exponent(value) < self.least_exponent
    }

    /// `v_div_scale`: `value`, which is one of the other two, scaled; and whether the quotient is.
    pub fn scale(&self, value: f64, denominator: f64, numerator: f64) -> (f64, bool) {
        let up = value * 2f64.powi(self.shift);
        let down = value * 2f64.powi(-self.shift);
        let only =
            |operand: f64, scaled: f64| (if value == operand { scaled } else { value }, true);
        if numerator == 0.0 || denominator == 0.0 {
            return (f64::NAN, false);
        }
        match (
            self.is_tiny(denominator.recip()),
            self.is_tiny(numerator / denominator),
        ) {
            _ if self.exponent(numerator) - self.exponent(denominator) >= self.huge_exponent => {
                only(denominator, up)
            }
            _ if self.is_tiny(denominator) => (up, false),
            (true, true) => only(denominator, down),
            (true, false) => (down, false),
            (false, true) => only(numerator, up),
            _ if self.exponent(numerator) <= self.least_exponent + self.mantissa_bits => {
                (up, false)
            }
            _ => (value, false),
        }
    }

    /// `v_div_fmas`: the last step, which undoes the scaling of the quotient `c`.
    pub fn finish(&self, a: f64, b: f64, c: f64, is_scaled: bool) -> f64 {
        let direction = if c.abs() >= 2.0 { 1 } else { -1 };
        a.mul_add(b, c) * 2f64.powi(direction * self.shift * i32::from(is_scaled))
    }

    /// `v_div_fixup`: the special cases, and the sign.
    pub fn fix_up(&self, quotient: f64, denominator: f64, numerator: f64) -> f64 {
        let exact = numerator / denominator;
        let is_ordinary = |value: f64| value.is_finite() && value != 0.0;
        let underflows = self.exponent(numerator) - self.exponent(denominator)
            < self.least_exponent - self.mantissa_bits - 1;
        if !is_ordinary(numerator) || !is_ordinary(denominator) {
            exact
        } else if underflows {
            0f64.copysign(exact)
        } else if quotient.is_nan() {
            // The steps before made a NaN of an overflow.
            f64::INFINITY.copysign(exact)
        } else {
            quotient.copysign(exact)
        }
    }
}
