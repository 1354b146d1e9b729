//! Linear algebra and geometry. Matrices are stored column by column.

use super::{Scalars, Translator};
use crate::ir::{Op, Value};

impl Translator<'_> {
    /// The sum of the `count` products that `factors` gives. It starts from the last, which in
    /// `matrix * vec4(point, 1)` takes no operation.
    fn sum_of_products(
        &mut self,
        count: u32,
        factors: impl Fn(&Self, u32) -> (Value, Value),
    ) -> Value {
        let (x, y) = factors(self, count - 1);
        (0..count - 1).rfold(self.b.binary(Op::FMul, x, y), |sum, index| {
            let (x, y) = factors(self, index);
            self.b.mul_add(x, y, sum)
        })
    }

    pub(super) fn dot(&mut self, a: Scalars, b: Scalars) -> Value {
        self.sum_of_products(a.len(), |this, index| {
            (this.at(a, index), this.at(b, index))
        })
    }

    /// A vector on the left is one row, and on the right one column.
    pub(super) fn matrix_product(&mut self, [left, right]: [Scalars; 2], rows: u32) -> Scalars {
        let inner = left.len() / rows;
        self.generate(right.len() / inner * rows, |this, index| {
            let (column, row) = (index / rows, index % rows);
            this.sum_of_products(inner, |this, k| {
                (
                    this.at(left, k * rows + row),
                    this.at(right, column * inner + k),
                )
            })
        })
    }

    pub(super) fn transpose(&mut self, matrix: Scalars, rows: u32) -> Scalars {
        let columns = matrix.len() / rows;
        self.generate(matrix.len(), |this, index| {
            this.at(matrix, index % columns * rows + index / columns)
        })
    }

    /// The determinant of the columns and rows whose bits are set. Value numbering shares the
    /// smaller ones.
    fn minor(&mut self, matrix: Scalars, columns: u32, rows: u32) -> Value {
        let size = matrix.len().isqrt();
        let column = columns.trailing_zeros();
        let mut sum = None;
        for (position, row) in (0..size).filter(|row| rows >> row & 1 == 1).enumerate() {
            let element = self.at(matrix, column * size + row);
            if columns.count_ones() == 1 {
                return element;
            }
            let rest = self.minor(matrix, columns & !(1 << column), rows & !(1 << row));
            sum = Some(match sum {
                None => self.b.binary(Op::FMul, element, rest),
                Some(sum) if position % 2 == 1 => self.b.mul_subtract(element, rest, sum),
                Some(sum) => self.b.mul_add(element, rest, sum),
            });
        }
        sum.unwrap_or(Value::ZERO)
    }

    pub(super) fn determinant(&mut self, matrix: Scalars) -> Value {
        let all = (1 << matrix.len().isqrt()) - 1;
        self.minor(matrix, all, all)
    }

    pub(super) fn inverse(&mut self, matrix: Scalars) -> Scalars {
        let size = matrix.len().isqrt();
        let all = (1 << size) - 1;
        let determinant = self.determinant(matrix);
        self.generate(matrix.len(), |this, index| {
            let (column, row) = (index / size, index % size);
            let minor = this.minor(matrix, all & !(1 << row), all & !(1 << column));
            let cofactor = this
                .b
                .scale(minor, if (column + row) % 2 == 1 { -1.0 } else { 1.0 });
            this.b.divide(cofactor, determinant)
        })
    }

    pub(super) fn cross(&mut self, a: Scalars, b: Scalars) -> Scalars {
        self.generate(3, |this, axis| {
            let [next, last] = [1, 2].map(|step| (axis + step) % 3);
            let [a_next, a_last, b_next, b_last] =
                [(a, next), (a, last), (b, next), (b, last)].map(|(v, i)| this.at(v, i));
            // Two rounded products, so that parallel vectors give exactly zero.
            let forward = this.b.binary(Op::FMul, a_next, b_last);
            let backward = this.b.binary(Op::FMul, a_last, b_next);
            this.b.subtract(forward, backward)
        })
    }

    pub(super) fn length(&mut self, vector: Scalars) -> Scalars {
        if vector.len() == 1 {
            return self.map([vector], |b, [x]| b.unary(Op::FAbs, x));
        }
        let square = self.dot(vector, vector);
        self.generate(1, |this, _| this.b.unary(Op::FSqrt, square))
    }

    pub(super) fn normalize(&mut self, vector: Scalars) -> Scalars {
        let square = self.dot(vector, vector);
        let factor = self.b.unary(Op::FRsqrt, square);
        self.map([vector], |b, [x]| b.binary(Op::FMul, x, factor))
    }

    pub(super) fn face_forward(
        &mut self,
        normal: Scalars,
        incident: Scalars,
        reference: Scalars,
    ) -> Scalars {
        let along = self.dot(incident, reference);
        let faces = self.b.binary(Op::FLt, along, Value::ZERO);
        self.map([normal], |b, [x]| {
            let flipped = b.unary(Op::FNeg, x);
            b.select(faces, x, flipped)
        })
    }

    pub(super) fn reflect(&mut self, incident: Scalars, normal: Scalars) -> Scalars {
        let along = self.dot(normal, incident);
        let factor = self.b.scale(along, -2.0);
        self.map([incident, normal], |b, [incident, normal]| {
            b.mul_add(factor, normal, incident)
        })
    }

    pub(super) fn refract(&mut self, incident: Scalars, normal: Scalars, ratio: Value) -> Scalars {
        let cosine = self.dot(normal, incident);
        let b = &mut *self.b;
        let one = b.float(1.0);
        let sine_squared = b.mul_subtract(cosine, cosine, one);
        let ratio_squared = b.binary(Op::FMul, ratio, ratio);
        let radicand = b.mul_subtract(ratio_squared, sine_squared, one);
        let is_reflected = b.binary(Op::FLt, radicand, Value::ZERO);
        let root = b.unary(Op::FSqrt, radicand);
        let bend = b.mul_add(ratio, cosine, root);
        self.map([incident, normal], |b, [incident, normal]| {
            let straight = b.binary(Op::FMul, ratio, incident);
            let refracted = b.mul_subtract(bend, normal, straight);
            b.select(is_reflected, Value::ZERO, refracted)
        })
    }
}
