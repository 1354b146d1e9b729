//! Functions that read or combine the values of other lanes.

use naga::{CollectiveOperation, GatherMode, MathFunction, Statement, SubgroupOperation as Op};

use super::table::Action;
use super::*;
use crate::fold;
use crate::types::take_one;

/// Which lanes a lane's result covers.
#[derive(Clone, Copy, PartialEq)]
enum Reach {
    All,
    Inclusive,
    Exclusive,
    Clustered,
}

#[derive(Clone, Copy)]
pub struct Collective(Reach, Op);

impl Collective {
    pub fn parse(name: &str) -> Option<Self> {
        let name = &mut name.strip_prefix("subgroup")?;
        let reaches = [
            ("Inclusive", Reach::Inclusive),
            ("Exclusive", Reach::Exclusive),
            ("Clustered", Reach::Clustered),
        ];
        let reach = take_one(name, &reaches).unwrap_or(Reach::All);
        let operations = [
            ("Add", Op::Add),
            ("Mul", Op::Mul),
            ("Min", Op::Min),
            ("Max", Op::Max),
            ("And", Op::And),
            ("Or", Op::Or),
            ("Xor", Op::Xor),
        ];
        take_one(name, &operations)
            .filter(|_| name.is_empty())
            .map(|operation| Self(reach, operation))
    }
}

/// The scalar that `operation` leaves any other alone with.
fn identity(operation: Op, scalar: Scalar) -> u64 {
    let greatest = u64::MAX >> (64 - scalar.bits() + u32::from(scalar.is_signed()));
    match operation {
        Op::Mul => fold::from_float(scalar, 1.0),
        Op::Min if scalar.is_float() => fold::from_float(scalar, f64::INFINITY),
        Op::Max if scalar.is_float() => fold::from_float(scalar, f64::NEG_INFINITY),
        Op::Min => greatest,
        Op::Max => fold::wrap(scalar, !greatest),
        Op::And => fold::wrap(scalar, !0),
        _ => 0,
    }
}

impl<'a> Lowerer<'a, '_> {
    /// Adds the statement that `make` builds from the operand and the result. naga has these only
    /// for numbers, so a boolean travels as one.
    fn with_result(
        &mut self,
        operand: Operand<'a>,
        is_vote: bool,
        make: impl FnOnce(Value, Value) -> Statement,
    ) -> Operand<'a> {
        let own = operand.numeric();
        let ty = if own.scalar == Scalar::Bool && !is_vote {
            own.of(Scalar::U32)
        } else {
            own
        };
        let mut result = self.nothing;
        if !self.is_checking {
            let (argument, ty) = (self.convert(operand, ty.scalar), self.numeric_type(ty));
            let argument = self.number(argument);
            result = self.add_unemitted(Expression::SubgroupOperationResult { ty });
            self.push(make(argument, result));
        }
        let result = self.wrap(ty, result);
        self.convert(result, own.scalar)
    }

    pub(super) fn across_lanes(
        &mut self,
        action: Action,
        operand: Operand<'a>,
        lane: Operand<'a>,
    ) -> Result<Operand<'a>> {
        let mode = match action {
            Action::Vote(op) => {
                let collective_op = CollectiveOperation::Reduce;
                let vote = |argument, result| Statement::SubgroupCollectiveOperation {
                    op,
                    collective_op,
                    argument,
                    result,
                };
                return Ok(self.with_result(operand, true, vote));
            }
            Action::FromFixedLane(mode) => mode,
            // naga's broadcasts want a constant lane, which GLSL's no longer do.
            Action::FromLane(mode) => match mode(self.number(lane)) {
                GatherMode::Broadcast(index) if lane.bits().is_none() => GatherMode::Shuffle(index),
                GatherMode::QuadBroadcast(_) if lane.bits().is_none() => {
                    return self.formula(
                        "subgroupShuffle(x, gl_SubgroupInvocationID & ~3u | y)",
                        operand.numeric(),
                        &[operand, lane],
                    );
                }
                mode => mode,
            },
            _ => {
                let predicate = Some(self.number(operand));
                let result = self.add_unemitted(Expression::SubgroupBallotResult);
                self.push(Statement::SubgroupBallot { result, predicate });
                return Ok(Operand::value(Type::vector(Scalar::U32, 4), result));
            }
        };
        Ok(self.with_result(operand, false, |argument, result| {
            Statement::SubgroupGather {
                mode,
                argument,
                result,
            }
        }))
    }

    pub(super) fn call_collective(
        &mut self,
        Collective(reach, op): Collective,
        arguments: &[Operand<'a>],
    ) -> Result<Option<Operand<'a>>> {
        let is_bitwise = matches!(op, Op::And | Op::Or | Op::Xor);
        let fits = |ty: Numeric| {
            !ty.is_matrix()
                && if is_bitwise {
                    !ty.scalar.is_float()
                } else {
                    ty.scalar != Scalar::Bool
                }
        };
        let Some((&operand, mut rest)) = arguments
            .split_first()
            .filter(|(first, _)| first.ty.numeric().is_some_and(fits))
        else {
            return Ok(None);
        };
        let size = if reach == Reach::Clustered {
            self.take_argument(&mut rest, Type::UINT)
        } else {
            None
        };
        if !rest.is_empty() || size.is_some() != (reach == Reach::Clustered) {
            return Ok(None);
        }
        let collective_op = match (reach, op) {
            (Reach::All, _) => CollectiveOperation::Reduce,
            (Reach::Inclusive, Op::Add | Op::Mul) => CollectiveOperation::InclusiveScan,
            (Reach::Exclusive, Op::Add | Op::Mul) => CollectiveOperation::ExclusiveScan,
            _ => {
                return self
                    .collect_lane_by_lane(Collective(reach, op), operand, size)
                    .map(Some);
            }
        };
        let collect = |argument, result| Statement::SubgroupCollectiveOperation {
            op,
            collective_op,
            argument,
            result,
        };
        Ok(Some(self.with_result(operand, false, collect)))
    }

    /// naga has no clusters, and no scans but sums and products. A tree of shuffles would go wrong
    /// where lanes are inactive, so this visits each lane in turn.
    fn collect_lane_by_lane(
        &mut self,
        Collective(reach, op): Collective,
        operand: Operand<'a>,
        size: Option<Operand<'a>>,
    ) -> Result<Operand<'a>> {
        if size.is_some_and(|size| !size.bits().is_some_and(u64::is_power_of_two)) {
            return self.invalid("the size of a cluster must be a constant power of two");
        }
        let own = operand.numeric();
        let ty = if own.scalar == Scalar::Bool {
            own.of(Scalar::U32)
        } else {
            own
        };
        let operand = self.convert(operand, ty.scalar);
        let active = self.formula("subgroupBallot(true)", ty, &[])?;
        let count = size.map_or_else(|| self.formula("gl_SubgroupSize", ty, &[]), Ok)?;
        let start = if own.scalar == Scalar::Bool {
            identity(op, ty.scalar) & 1
        } else {
            identity(op, ty.scalar)
        };
        let total = self.variable_with(self.folded(ty, &[], |_| start))?;
        self.count_to(count, |this, index| {
            let lane = this.formula("gl_SubgroupInvocationID & -x | y", ty, &[count, index])?;
            let counts = match reach {
                Reach::Inclusive => {
                    "subgroupBallotBitExtract(x, y) && y <= gl_SubgroupInvocationID"
                }
                Reach::Exclusive => "subgroupBallotBitExtract(x, y) && y < gl_SubgroupInvocationID",
                _ => "subgroupBallotBitExtract(x, y)",
            };
            let counts = this.formula(counts, ty, &[active, lane])?;
            let theirs = this.formula("subgroupShuffle(x, y)", ty, &[operand, lane])?;
            let so_far = this.load(total)?;
            let joined = match op {
                Op::Min => this.math(MathFunction::Min, ty, &[so_far, theirs]),
                Op::Max => this.math(MathFunction::Max, ty, &[so_far, theirs]),
                Op::Add => this.apply(Binary::Add, so_far, theirs),
                Op::Mul => this.apply(Binary::Multiply, so_far, theirs),
                Op::And | Op::All => this.apply(Binary::And, so_far, theirs),
                Op::Or | Op::Any => this.apply(Binary::Or, so_far, theirs),
                Op::Xor => this.apply(Binary::Xor, so_far, theirs),
            };
            let next = this.select(counts, joined, so_far);
            this.store(total, next)
        })?;
        self.load(total)
            .map(|total| self.convert(total, own.scalar))
    }
}
