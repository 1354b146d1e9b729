//! The built-in functions that pack a vector into a word and back.

use super::{Scalars, Translator};
use crate::ir::Op;

/// How the components of a word are stored.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Packing {
    Unsigned,
    Signed,
    /// Like the next one, saturating where the plain form wraps.
    ClampedUnsigned,
    ClampedSigned,
    Unorm,
    Snorm,
}

impl Packing {
    fn is_signed(self) -> bool {
        matches!(self, Self::Signed | Self::ClampedSigned | Self::Snorm)
    }

    fn largest(self, bits: u32) -> u32 {
        (1 << (bits - u32::from(self.is_signed()))) - 1
    }
}

impl Translator<'_> {
    pub(super) fn pack(&mut self, vector: Scalars, packing: Packing) -> Scalars {
        let bits = 32 / vector.len();
        let largest = packing.largest(bits);
        let fields = self.generate(vector.len(), |this, index| {
            let x = this.at(vector, index);
            let b = &mut *this.b;
            let number = match packing {
                Packing::Unsigned | Packing::Signed => x,
                Packing::ClampedUnsigned => b.binary_with(Op::UMin, x, largest),
                Packing::ClampedSigned => b.clamp_signed(x, !largest as i32, largest as i32),

                Packing::Unorm | Packing::Snorm => {
                    let low = b.float(if packing.is_signed() { -1.0 } else { 0.0 });
                    let high = b.float(1.0);
                    let clamped = b.clamp(x, low, high);
                    let scaled = b.scale(clamped, largest as f32);
                    let raised = b.binary_with(Op::FAdd, scaled, 0.5f32.to_bits());
                    let rounded = b.unary(Op::FFloor, raised);
                    b.unary(Op::FToI, rounded)
                }
            };
            let field = b.binary_with(Op::And, number, (1 << bits) - 1);
            b.binary_with(Op::Shl, field, index * bits)
        });
        let word = self.reduce(Op::Or, fields);
        self.gather(&[word])
    }

    pub(super) fn unpack(&mut self, word: Scalars, count: u32, packing: Packing) -> Scalars {
        let (word, bits) = (self.at(word, 0), 32 / count);
        let step = (packing.largest(bits) as f32).recip();
        self.generate(count, |this, index| {
            let b = &mut *this.b;
            let field = b.bits_at(word, index * bits, bits, packing.is_signed());
            match packing {
                Packing::Unorm | Packing::Snorm => {
                    let number = b.unary(Op::IToF, field);
                    let scaled = b.scale(number, step);
                    if packing.is_signed() {
                        b.binary_with(Op::FMax, scaled, (-1f32).to_bits())
                    } else {
                        scaled
                    }
                }
                _ => field,
            }
        })
    }
}
