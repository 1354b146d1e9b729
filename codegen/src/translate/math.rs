//! WGSL's and GLSL's built-in functions, by name.

use std::f32::consts::PI;

use naga::{MathFunction as M, Scalar, ScalarKind};

use super::operators::by_kind;
use super::packing::Packing;
use super::types::Shape;
use super::{Scalars, Translator};
use crate::builder::Builder;
use crate::ir::{Op, Value};

/// The functions that no GPU has for 64-bit floats.
#[rustfmt::skip]
fn is_transcendental(function: M) -> bool {
    matches!(
        function,
        M::Sin | M::Cos | M::Tan | M::Asin | M::Acos | M::Atan | M::Atan2
            | M::Sinh | M::Cosh | M::Tanh | M::Asinh | M::Acosh | M::Atanh
            | M::Exp | M::Exp2 | M::Log | M::Log2 | M::Pow | M::QuantizeToF16
    )
}

/// One component of a function that works component by component.
fn component(b: &mut Builder, function: M, scalar: Scalar, mut operands: [Value; 4]) -> Value {
    if scalar == Scalar::F64 && is_transcendental(function) {
        operands = operands.map(|operand| b.narrow_float(operand));
    }
    let ([x, y, z, w], kind, bits) = (operands, scalar.kind, 8 * u32::from(scalar.width));
    let min = by_kind(kind, [Op::UMin, Op::IMin, Op::FMin]);
    let max = by_kind(kind, [Op::UMax, Op::IMax, Op::FMax]);
    let (is_float, is_signed) = (kind == ScalarKind::Float, kind == ScalarKind::Sint);
    match function {
        M::Abs if is_float => b.unary(Op::FAbs, x),
        M::Abs if is_signed => b.absolute(x),
        M::Min => b.binary(min, x, y),
        M::Max => b.binary(max, x, y),
        M::Clamp if is_float => b.clamp(x, y, z),
        M::Clamp => {
            let raised = b.binary(max, x, y);
            b.binary(min, raised, z)
        }
        M::Sign if is_float => b.sign(x),
        M::Sign => b.clamp_signed(x, -1, 1),
        M::Saturate => b.unary(Op::FSaturate, x),
        M::Ceil => b.unary(Op::FCeil, x),
        M::Floor => b.unary(Op::FFloor, x),
        M::Round => b.unary(Op::FRound, x),
        M::Trunc => b.unary(Op::FTrunc, x),
        M::Fract => b.fract(x),
        M::Ldexp => b.ldexp(x, y),
        M::Fma => b.mul_add(x, y, z),
        M::Mix => b.mix(x, y, z),
        M::Step => b.step(x, y),
        M::SmoothStep => b.smooth_step(x, y, z),
        M::Radians | M::Degrees if bits == 64 => {
            let factor = b.double(if function == M::Radians {
                1f64.to_radians()
            } else {
                1f64.to_degrees()
            });
            b.binary(Op::FMul, x, factor)
        }
        M::Radians => b.scale(x, PI / 180.0),
        M::Degrees => b.scale(x, 1f32.to_degrees()),
        M::Sin => b.circular(Op::FSin, x),
        M::Cos => b.circular(Op::FCos, x),
        M::Tan => b.tan(x),
        M::Sinh => b.hyperbolic(x, -1.0),
        M::Cosh => b.hyperbolic(x, 1.0),
        M::Tanh => b.tanh(x),
        M::Asin => b.asin(x),
        M::Acos => b.acos(x),
        M::Atan => b.atan(x),
        M::Atan2 => b.atan2(x, y),
        M::Asinh => b.asinh(x),
        M::Acosh => b.acosh(x),
        M::Atanh => b.atanh(x),
        M::Exp => b.exp(x),
        M::Exp2 => b.unary(Op::FExp2, x),
        M::Log => b.log(x),
        M::Log2 => b.unary(Op::FLog2, x),
        M::Pow => b.pow(x, y),
        M::Sqrt => b.unary(Op::FSqrt, x),
        M::InverseSqrt => b.unary(Op::FRsqrt, x),
        M::QuantizeToF16 => {
            let half = b.unary(Op::FToHalf, x);
            b.unary(Op::HalfToF, half)
        }
        M::CountOneBits | M::ReverseBits if bits == 16 => {
            let alone = b.binary_with(Op::Shl, x, 16);
            b.unary(
                if function == M::ReverseBits {
                    Op::ReverseBits
                } else {
                    Op::CountOnes
                },
                alone,
            )
        }
        M::CountOneBits => b.unary(Op::CountOnes, x),
        M::ReverseBits => b.unary(Op::ReverseBits, x),
        M::FirstTrailingBit => b.unary(Op::TrailingZeros, x),
        M::FirstLeadingBit => b.first_leading_bit(x, is_signed, bits),
        M::CountLeadingZeros => b.count_zeros(Op::LeadingZeros, x, bits),
        M::CountTrailingZeros => b.count_zeros(Op::TrailingZeros, x, bits),
        M::ExtractBits => b.extract_bits(x, [y, z], is_signed, bits),
        M::InsertBits => b.insert_bits(x, y, [z, w], bits),
        _ => {
            debug_assert!(function == M::Abs, "{function:?} works on whole vectors");
            x
        }
    }
}

impl Translator<'_> {
    /// `shape` is that of the first operand. Unused operands repeat it.
    pub(super) fn math(&mut self, function: M, shape: Shape, operands: [Scalars; 4]) -> Scalars {
        let ([x, y, z, _], scalar) = (operands, shape.scalar());
        match function {
            M::Dot if scalar.kind == ScalarKind::Float => {
                self.generate(1, |this, _| this.dot(x, y))
            }
            M::Dot => self.integer_dot([x, y]),
            M::Dot4I8Packed | M::Dot4U8Packed => {
                let packing = if function == M::Dot4I8Packed {
                    Packing::Signed
                } else {
                    Packing::Unsigned
                };
                let vectors = [x, y].map(|word| self.unpack(word, 4, packing));
                self.integer_dot(vectors)
            }
            M::Outer => self.matrix_product([x, y], x.len()),
            M::Cross => self.cross(x, y),
            M::Length => self.length(x),
            M::Distance => {
                let difference = self.map([x, y], |b, [x, y]| b.subtract(x, y));
                self.length(difference)
            }
            M::Normalize => self.normalize(x),
            M::FaceForward => self.face_forward(x, y, z),
            M::Reflect => self.reflect(x, y),
            M::Refract => self.refract(x, y, self.at(z, 0)),
            M::Inverse => self.inverse(x),
            M::Determinant => self.generate(1, |this, _| this.determinant(x)),
            M::Transpose => self.transpose(
                x,
                if let Shape::Matrix { rows, .. } = shape {
                    rows
                } else {
                    1
                },
            ),
            M::Modf => self.two_results(x, |b, x| {
                let whole = b.unary(Op::FTrunc, x);
                [b.subtract(x, whole), whole]
            }),
            M::Frexp => self.two_results(x, Builder::frexp),
            M::Pack4x8snorm | M::Pack2x16snorm => self.pack(x, Packing::Snorm),
            M::Pack4x8unorm | M::Pack2x16unorm => self.pack(x, Packing::Unorm),
            M::Pack2x16float => self.generate(1, |this, _| {
                let [low, high] = [0, 1].map(|index| this.b.unary(Op::FToHalf, this.at(x, index)));
                this.b.binary(Op::PackHalves, low, high)
            }),
            M::Pack4xI8 | M::Pack4xU8 => self.pack(x, Packing::Unsigned),
            M::Pack4xI8Clamp => self.pack(x, Packing::ClampedSigned),
            M::Pack4xU8Clamp => self.pack(x, Packing::ClampedUnsigned),
            M::Unpack4x8snorm => self.unpack(x, 4, Packing::Snorm),
            M::Unpack4x8unorm => self.unpack(x, 4, Packing::Unorm),
            M::Unpack2x16snorm => self.unpack(x, 2, Packing::Snorm),
            M::Unpack2x16unorm => self.unpack(x, 2, Packing::Unorm),
            M::Unpack2x16float => self.generate(2, |this, index| {
                let half = this.b.binary_with(Op::UShr, this.at(x, 0), 16 * index);
                this.b.unary(Op::HalfToF, half)
            }),
            M::Unpack4xI8 => self.unpack(x, 4, Packing::Signed),
            M::Unpack4xU8 => self.unpack(x, 4, Packing::Unsigned),
            _ => self.map(operands, |b, values| component(b, function, scalar, values)),
        }
    }

    fn integer_dot(&mut self, vectors: [Scalars; 2]) -> Scalars {
        let products = self.map(vectors, |b, [x, y]| b.binary(Op::IMul, x, y));
        self.generate(1, |this, _| this.reduce(Op::IAdd, products))
    }

    /// A struct of two vectors like `operand`.
    fn two_results(
        &mut self,
        operand: Scalars,
        results: impl Fn(&mut Builder, Value) -> [Value; 2],
    ) -> Scalars {
        self.generate(2 * operand.len(), |this, index| {
            let x = this.at(operand, index % operand.len());
            results(this.b, x)[usize::from(index >= operand.len())]
        })
    }
}
