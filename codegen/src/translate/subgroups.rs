//! Subgroup and quad operations, and derivatives.

use naga::{
    CollectiveOperation, DerivativeAxis, DerivativeControl, Expression, GatherMode, Handle, Scalar,
    ScalarKind, SubgroupOperation,
};

use super::operators::by_kind;
use super::{Evaluated, Scalars, Translator};
use crate::builder::{Builder, Collective, quad_pattern};
use crate::error::Result;
use crate::ir::{Op, Value};

/// The identity of `op`: combined with any number, it gives that number.
fn identity(b: &mut Builder, op: Op, scalar: Scalar) -> Value {
    let unused_bits = 64 - 8 * u32::from(scalar.width);
    let bits = match op {
        Op::FMul => return b.float(1.0),
        Op::FMin => return b.float(f32::INFINITY),
        Op::FMax => return b.float(f32::NEG_INFINITY),
        Op::IMul => 1,
        Op::And | Op::UMin => -1,
        Op::IMin => i64::MAX >> unused_bits,
        Op::IMax => i64::MIN >> unused_bits,
        _ => 0,
    };
    if scalar.width == 8 {
        b.long(bits as u64)
    } else {
        b.constant(bits as u32)
    }
}

/// `All`, `Any` or `Xor` of booleans, from a ballot.
fn vote(b: &mut Builder, operation: SubgroupOperation, which: Collective, truth: Value) -> Value {
    let is_all = matches!(operation, SubgroupOperation::All | SubgroupOperation::And);
    let counted = if is_all {
        b.unary(Op::Not, truth)
    } else {
        truth
    };
    let mut lanes = b.ballot(counted);
    if which != Collective::All {
        let lane = b.lane_id();
        let first_left_out = b.binary(
            Op::Shl,
            Value::small(1 + u32::from(which == Collective::UpToOwn)),
            lane,
        );
        let taken = b.binary(Op::ISub, first_left_out, Value::ONE);
        lanes = b.binary(Op::And, lanes, taken);
    }
    if operation == SubgroupOperation::Xor {
        let count = b.unary(Op::CountOnes, lanes);
        lanes = b.binary(Op::And, count, Value::ONE);
    }
    b.binary(if is_all { Op::IEq } else { Op::INe }, lanes, Value::ZERO)
}

impl Translator<'_> {
    pub(super) fn ballot(
        &mut self,
        predicate: Option<Handle<Expression>>,
        result: Handle<Expression>,
    ) -> Result<()> {
        let truth = predicate.map_or(Ok(Value::TRUE), |predicate| self.scalar(predicate))?;
        let lanes = self.b.ballot(truth);
        let words = self.gather(&[lanes, Value::ZERO, Value::ZERO, Value::ZERO]);
        self.define(result, Evaluated::Scalars(words));
        Ok(())
    }

    pub(super) fn read_other_lane(
        &mut self,
        mode: GatherMode,
        argument: Handle<Expression>,
        result: Handle<Expression>,
    ) -> Result<()> {
        let relative = |this: &mut Self, op: Op, distance: Handle<Expression>| {
            let (own, distance) = (this.b.lane_id(), this.scalar(distance)?);
            Result::<_>::Ok((Op::Shuffle, 0, this.b.binary(op, own, distance)))
        };
        let (op, aux, lane) = match mode {
            GatherMode::BroadcastFirst => (Op::ReadFirst, 0, Value::ZERO),
            GatherMode::Broadcast(lane) => (Op::ReadLane, 0, self.scalar(lane)?),
            GatherMode::Shuffle(lane) => (Op::Shuffle, 0, self.scalar(lane)?),
            GatherMode::ShuffleDown(distance) => relative(self, Op::IAdd, distance)?,
            GatherMode::ShuffleUp(distance) => relative(self, Op::ISub, distance)?,
            GatherMode::ShuffleXor(mask) => relative(self, Op::Xor, mask)?,
            GatherMode::QuadSwap(direction) => (
                Op::QuadShuffle,
                quad_pattern(|lane| lane ^ (direction as u16 + 1)),
                Value::ZERO,
            ),
            GatherMode::QuadBroadcast(member) => {
                let member = self.scalar(member)?;
                match self.b.func.bits(member) {
                    Some(member) => (
                        Op::QuadShuffle,
                        quad_pattern(|_| member as u16 % 4),
                        Value::ZERO,
                    ),
                    None => {
                        let own = self.b.lane_id();
                        let quad = self.b.binary_with(Op::And, own, !3);
                        (Op::Shuffle, 0, self.b.binary(Op::Or, quad, member))
                    }
                }
            }
        };
        let words = self.scalars(argument)?;
        let read = self.map([words], |b, [word]| b.read_across(op, aux, word, lane));
        self.define(result, Evaluated::Scalars(read));
        Ok(())
    }

    pub(super) fn collective(
        &mut self,
        operation: SubgroupOperation,
        which: CollectiveOperation,
        argument: Handle<Expression>,
        result: Handle<Expression>,
    ) -> Result<()> {
        let which = match which {
            CollectiveOperation::Reduce => Collective::All,
            CollectiveOperation::InclusiveScan => Collective::UpToOwn,
            CollectiveOperation::ExclusiveScan => Collective::BelowOwn,
        };
        let (scalar, numbers) = (self.scalar_type(argument), self.numbers(argument)?);
        let choices = match operation {
            SubgroupOperation::Add => [Op::IAdd, Op::IAdd, Op::FAdd],
            SubgroupOperation::Mul => [Op::IMul, Op::IMul, Op::FMul],
            SubgroupOperation::Min => [Op::UMin, Op::IMin, Op::FMin],
            SubgroupOperation::Max => [Op::UMax, Op::IMax, Op::FMax],
            SubgroupOperation::And | SubgroupOperation::All => [Op::And; 3],
            SubgroupOperation::Or | SubgroupOperation::Any => [Op::Or; 3],
            SubgroupOperation::Xor => [Op::Xor; 3],
        };
        let op = by_kind(scalar.kind, choices);
        let results = self.map([numbers], |b, [x]| {
            if scalar.kind == ScalarKind::Bool {
                return vote(b, operation, which, x);
            }
            let identity = identity(b, op, scalar);
            let identity = if scalar == Scalar::F64 {
                b.widen_float(identity)
            } else {
                identity
            };
            b.collect(which, op, x, identity)
        });
        let words = self.result_words(result, results)?;
        self.define(result, Evaluated::Scalars(words));
        Ok(())
    }

    pub(super) fn derivative(
        &mut self,
        axis: DerivativeAxis,
        control: DerivativeControl,
        operand: Handle<Expression>,
    ) -> Result<Scalars> {
        let numbers = self.numbers(operand)?;
        Ok(self.map([numbers], |b, [x]| {
            let x = b.narrow_float(x);
            let mut along = |axis: u16| b.derivative(x, axis, control == DerivativeControl::Fine);
            match axis {
                DerivativeAxis::X => along(0),
                DerivativeAxis::Y => along(1),
                DerivativeAxis::Width => {
                    let changes = [along(0), along(1)];
                    let [x, y] = changes.map(|change| b.unary(Op::FAbs, change));
                    b.binary(Op::FAdd, x, y)
                }
            }
        }))
    }
}
