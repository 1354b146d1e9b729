//! Chooses among the rows of the table, and carries out their actions.

use naga::{MathFunction as M, PredeclaredType, Statement};

use super::table::{Action, Row, bit, parameter_type};
use super::*;
use crate::fold;
use crate::types::vector_size;

/// The shape that `T` has in a call, from the first argument that shows it.
fn generic_shape(row: &Row, arguments: &[Operand<'_>]) -> Option<Numeric> {
    let shape = match row
        .parameters
        .iter()
        .position(|letter| b"TMQ".contains(letter))
    {
        Some(at) => arguments[at]
            .ty
            .numeric()
            .filter(|shape| match row.parameters[at] {
                b'T' => !shape.is_matrix(),
                b'M' => shape.is_matrix(),
                _ => shape.columns == shape.rows,
            })?,
        None => Numeric::vector(Scalar::Bool, row.sizes.trailing_zeros() as u8),
    };
    (row.sizes >> shape.rows & 1 == 1).then_some(shape)
}

fn wanted_type(letter: u8, generic: Numeric, argument: &Operand<'_>) -> Option<Type> {
    let any_vector = || {
        argument
            .ty
            .numeric()
            .filter(|it| !it.is_matrix() && !it.is_scalar())
    };
    parameter_type(letter, generic)
        .or_else(|| any_vector().map(|vector| vector.of(generic.scalar).into()))
}

/// The determinant of the columns and rows of a square matrix whose bits are set.
fn minor(matrix: &[f64], columns: u32, rows: u32) -> f64 {
    if columns == 0 {
        return 1.0;
    }
    let (size, column) = (matrix.len().isqrt(), columns.trailing_zeros());
    let term = |(position, row): (usize, usize)| {
        let rest = minor(matrix, columns & !(1 << column), rows & !(1 << row));
        [1.0, -1.0][position % 2] * matrix[column as usize * size + row] * rest
    };
    (0..size)
        .filter(|row| rows >> row & 1 == 1)
        .enumerate()
        .map(term)
        .sum()
}

impl<'a> Lowerer<'a, '_> {
    /// The overload whose conversions cost least: that cost, its row and its `T`.
    pub(super) fn choose_row(
        &self,
        rows: &'static [Row],
        arguments: &[Operand<'a>],
    ) -> Option<(u32, &'static Row, Numeric)> {
        let given = arguments
            .iter()
            .filter_map(|it| it.ty.numeric())
            .fold(0, |all, it| all | bit(it.scalar));
        let mut best = None::<(u32, &Row, Numeric)>;
        for row in rows
            .iter()
            .filter(|row| row.parameters.len() == arguments.len())
        {
            let Some(shape) = generic_shape(row, arguments) else {
                continue;
            };
            // An overload that an extension adds competes only if an argument has its type.
            let extended = bit(Scalar::I64) | bit(Scalar::U64) | bit(Scalar::F16);
            let candidates = if row.scalars.count_ones() > 1 {
                row.scalars & (given | !extended)
            } else {
                row.scalars
            };
            for generic in Scalar::all()
                .filter(|&it| candidates & bit(it) != 0)
                .map(|it| shape.of(it))
            {
                let cost = |(at, (&letter, argument)): (usize, (&u8, &Operand<'a>))| {
                    let (given, wanted) = (argument.ty, wanted_type(letter, generic, argument)?);
                    let is_output = at + row.outputs >= arguments.len();
                    if is_output {
                        self.conversion_cost(wanted, given)
                    } else {
                        self.conversion_cost(given, wanted)
                    }
                    .map(u32::from)
                };
                match row
                    .parameters
                    .iter()
                    .zip(arguments)
                    .enumerate()
                    .map(cost)
                    .sum::<Option<u32>>()
                {
                    Some(0) => return Some((0, row, generic)),
                    Some(cost) if best.is_none_or(|(least, ..)| cost < least) => {
                        best = Some((cost, row, generic))
                    }
                    _ => {}
                }
            }
        }
        best
    }

    pub(super) fn call_row(
        &mut self,
        row: &Row,
        generic: Numeric,
        arguments: &mut [Operand<'a>],
    ) -> Result<Operand<'a>> {
        let inputs = arguments.len() - row.outputs;
        for (&letter, argument) in row.parameters.iter().zip(&mut arguments[..inputs]) {
            *argument = self.coerce(
                *argument,
                wanted_type(letter, generic, argument).unwrap_or(Type::Void),
            )?;
            match (letter, row.action) {
                (b'S', _) => *argument = self.splat(*argument, generic.rows),
                (b'i', Action::Math(_)) => *argument = self.convert(*argument, Scalar::U32),
                _ => {}
            }
        }
        let result = self.act(row.action, generic, arguments)?;
        Ok(if row.outputs == 2 {
            Operand::VOID
        } else {
            result
        })
    }

    fn act(
        &mut self,
        action: Action,
        generic: Numeric,
        arguments: &[Operand<'a>],
    ) -> Result<Operand<'a>> {
        let argument = |at: usize| arguments.get(at).copied().unwrap_or(Operand::VOID);
        let x = argument(0);
        let y = argument(1);
        let are_constant = arguments.iter().all(|it| it.constant().is_some());
        Ok(match action {
            Action::Math(function) => self.math(function, generic, arguments),
            Action::Formula(text) => self.formula(text, generic, arguments)?,
            Action::MathOr(_, _, text) | Action::Test(_, text) if are_constant => {
                self.formula(text, generic, arguments)?
            }
            Action::MathOr(function, result, _) => self.math(
                function,
                parameter_type(result, generic)
                    .and_then(Type::numeric)
                    .unwrap_or(generic),
                arguments,
            ),
            Action::Count(function) => {
                let count = self.math(function, generic, arguments);
                self.convert(count, Scalar::integer(generic.scalar.bits(), true))
            }
            Action::Operator(operator) => self.apply(operator, x, y),
            Action::Reduce(function) => self.reduce(function, x),
            Action::Test(fun, _) => {
                let argument = self.number(x);
                self.compute(
                    generic.of(Scalar::Bool),
                    Expression::Relational { fun, argument },
                )
            }
            Action::Select => self.select(argument(2), y, x),
            Action::Regroup(scalar) => self.regroup(x, scalar),
            Action::Resize(bits) => {
                self.regroup(x, Scalar::integer(bits, generic.scalar.is_signed()))
            }
            Action::Sum => (1..generic.rows).fold(self.part(x, 0), |sum, index| {
                let next = self.part(x, index.into());
                self.apply(Binary::Add, sum, next)
            }),
            Action::Transpose => self.transpose(x),
            Action::OuterProduct => self.build(
                Numeric {
                    columns: y.numeric().rows,
                    ..generic
                },
                |this, column| {
                    let factor = this.part(y, column);
                    this.apply(Binary::Multiply, x, factor)
                },
            ),
            Action::Square(function) => self.determinant_or_inverse(function, x),
            Action::Frexp => self.frexp(x, y)?,
            Action::Derivative(axis, ctrl) => {
                self.require_stage(Stage::Fragment, "derivatives")?;
                if are_constant {
                    return Ok(self.folded(generic, arguments, |_| 0));
                }
                let wide = self.convert(x, Scalar::F32);
                let expr = self.number(wide);
                let change = self.compute(wide.ty, Expression::Derivative { axis, ctrl, expr });
                self.convert(change, generic.scalar)
            }
            Action::Fence(barrier, waits) => self.barrier(barrier, waits)?,
            Action::ScopedBarrier => match x.constant_integer() {
                Some(3) => self.barrier(naga::Barrier::SUB_GROUP, true)?,
                _ => self.formula("barrier()", generic, &[])?,
            },
            Action::Ballot | Action::Vote(_) | Action::FromLane(_) | Action::FromFixedLane(_) => {
                self.across_lanes(action, x, y)?
            }
        })
    }

    /// One of naga's functions, whose result has the type `ty`.
    pub(in crate::lower) fn math(
        &mut self,
        fun: M,
        ty: Numeric,
        arguments: &[Operand<'a>],
    ) -> Operand<'a> {
        if arguments.iter().all(|it| it.constant().is_some()) {
            let component = |at: usize| {
                let bits = |index: usize| {
                    arguments
                        .get(index)
                        .and_then(|it| it.constant())
                        .map_or(0, |it| it.bits[at % it.bits.len()])
                };
                fold::math(fun, ty.scalar, [0, 1, 2, 3].map(bits))
            };
            if component(0).is_some() {
                return self.folded(ty, arguments, |at| component(at).unwrap_or(0));
            }
        }
        let [arg, arg1, arg2, arg3] =
            [0, 1, 2, 3].map(|at| arguments.get(at).map(|&argument| self.number(argument)));
        let value = self.emit(Expression::Math {
            fun,
            arg: arg.unwrap_or(self.nothing),
            arg1,
            arg2,
            arg3,
        });
        if fun == M::Abs {
            self.wrap(ty, value)
        } else {
            Operand::value(ty, value)
        }
    }

    fn transpose(&mut self, matrix: Operand<'a>) -> Operand<'a> {
        let Numeric {
            scalar,
            rows,
            columns,
        } = matrix.numeric();
        let ty = Numeric {
            scalar,
            rows: columns,
            columns: rows,
        };
        let rows = usize::from(rows);
        let columns = usize::from(columns);
        match matrix.constant() {
            Some(constant) => self.folded(ty, &[matrix], |at| {
                constant.bits[at % columns * rows + at / columns]
            }),
            None => self.math(M::Transpose, ty, &[matrix]),
        }
    }

    fn determinant_or_inverse(&mut self, function: M, matrix: Operand<'a>) -> Operand<'a> {
        let Numeric { scalar, rows, .. } = matrix.numeric();
        let ty = if function == M::Inverse {
            matrix.numeric()
        } else {
            Numeric::vector(scalar, 1)
        };
        let Some(constant) = matrix.constant() else {
            return self.math(function, ty, &[matrix]);
        };
        let values = Vec::from_iter(
            constant
                .bits
                .iter()
                .map(|&bits| fold::to_float(scalar, bits)),
        );
        let all = (1 << rows) - 1;
        let determinant = minor(&values, all, all);
        self.folded(ty, &[matrix], |at| {
            let (column, row) = (at / usize::from(rows), at % usize::from(rows));
            let cofactor = [1.0, -1.0][(column + row) % 2]
                * minor(&values, all & !(1 << row), all & !(1 << column));
            fold::from_float(
                scalar,
                if function == M::Inverse {
                    cofactor / determinant
                } else {
                    determinant
                },
            )
        })
    }

    fn frexp(&mut self, number: Operand<'a>, exponent: Operand<'a>) -> Result<Operand<'a>> {
        let ty = number.numeric();
        if ty.scalar == Scalar::F16 {
            let single = self.convert(number, Scalar::F32);
            let fraction = self.frexp(single, exponent)?;
            return Ok(self.convert(fraction, Scalar::F16));
        } else if !self.is_checking {
            let size = (!ty.is_scalar()).then(|| vector_size(ty.rows));
            self.module
                .generate_predeclared_type(PredeclaredType::FrexpResult {
                    size,
                    scalar: ty.scalar.to_naga(),
                });
        }
        let both = self.math(M::Frexp, ty, &[number]);
        let base = self.number(both);
        let [fraction, power] =
            [0, 1].map(|index| self.emit(Expression::AccessIndex { base, index }));
        // naga's exponent is as wide as the number.
        let wide = if ty.scalar == Scalar::F64 {
            Scalar::I64
        } else {
            Scalar::I32
        };
        let power = self.convert(Operand::value(ty.of(wide), power), Scalar::I32);
        let power = self.coerce(power, exponent.ty)?;
        self.store(exponent, power)
            .map(|()| Operand::value(ty, fraction))
    }

    /// naga has barriers only in compute shaders. In the others, each access to `coherent` memory is
    /// in order by itself.
    pub(super) fn barrier(&mut self, barrier: naga::Barrier, waits: bool) -> Result<Operand<'a>> {
        if waits && barrier != naga::Barrier::SUB_GROUP {
            self.require_stage(Stage::Compute, "`barrier`")?;
        }
        if self.source.stage == Stage::Compute {
            self.push(if waits {
                Statement::ControlBarrier(barrier)
            } else {
                Statement::MemoryBarrier(barrier)
            });
        }
        Ok(Operand::VOID)
    }
}
