//! Loop unrolling: estimates how often a loop runs.
//!
//! A wrong estimate costs only code size. Unrolling translates the body again and again, constant
//! folding removes the exit tests that it can decide, and whatever may still run afterwards stays a
//! loop.

use naga::{Expression, Handle, LocalVariable, Statement};

use super::operators::single_operation;
use super::places::{Place, Pointee};
use super::statements::NagaLoop;
use super::{Evaluated, Translator};
use crate::builder::evaluate;

const MAX_TRIPS: u32 = 32;

/// Nested unrolled loops may together be this many times the budget for one.
const NESTING_ALLOWANCE: u64 = 4;

/// Tests and steps are short; this keeps the search short too.
const MAX_DEPTH: u32 = 3;

/// The loop's counter and a value for it.
type Counter = (Handle<LocalVariable>, u32);

/// The statements that do something, looking into the first level of plain blocks.
fn actions(block: &[Statement]) -> impl DoubleEndedIterator<Item = &Statement> {
    let flat = block.iter().flat_map(|statement| match statement {
        Statement::Block(inner) => &inner[..],
        other => std::slice::from_ref(other),
    });
    flat.filter(|statement| !matches!(statement, Statement::Emit(_)))
}

/// The condition of a leading `if … { break }`, and the value with which it breaks.
fn leading_exit(body: &[Statement]) -> Option<(Handle<Expression>, bool)> {
    let Statement::If {
        condition,
        accept,
        reject,
    } = actions(body).next()?
    else {
        return None;
    };
    match (&accept[..], &reject[..]) {
        ([Statement::Break], []) => Some((*condition, true)),
        ([], [Statement::Break]) => Some((*condition, false)),
        _ => None,
    }
}

impl Translator<'_> {
    /// How many times to translate the body in a row; zero if the loop should stay as it is.
    pub(super) fn copies_to_unroll(&mut self, naga_loop: NagaLoop<'_>) -> u32 {
        if self.budget.unrolling == 0 {
            return 0;
        }
        let weight = self.buffers.summaries.of_loop(naga_loop.body).weight.max(1);
        let budget = self
            .budget
            .unrolling
            .min(NESTING_ALLOWANCE * self.budget.unrolling / self.copies);
        let most = (budget / weight).min(MAX_TRIPS.into()) as u32;
        self.count_tests(naga_loop, most + 1).unwrap_or(0)
    }

    /// How often the exit test runs, if that is at most `most`.
    fn count_tests(&mut self, naga_loop: NagaLoop<'_>, most: u32) -> Option<u32> {
        let expressions = &self.frame.function.expressions;
        let last = actions(naga_loop.continuing)
            .next_back()
            .or_else(|| actions(naga_loop.body).next_back())?;
        let Statement::Store {
            pointer,
            value: step,
        } = *last
        else {
            return None;
        };
        let Expression::LocalVariable(variable) = expressions[pointer] else {
            return None;
        };
        let mut value = self.local_constant(variable)?;
        let (test, breaks_on) = match naga_loop.break_if {
            Some(test) => {
                value = self.predict(step, (variable, value), MAX_DEPTH)?;
                (test, true)
            }
            None => leading_exit(naga_loop.body)?,
        };
        for tests in 1..=most {
            if (self.predict(test, (variable, value), MAX_DEPTH)? != 0) == breaks_on {
                return Some(tests);
            }
            value = self.predict(step, (variable, value), MAX_DEPTH)?;
        }
        None
    }

    fn local_constant(&self, local: Handle<LocalVariable>) -> Option<u32> {
        let variable = self.buffers.locals[self.frame.first_local + local.index()];
        let Pointee { place, words, .. } = self.buffers.places[variable];
        match place {
            Place::Slots { first, .. } if words == 1 => self.b.func.bits(self.b.get(first)),
            _ => None,
        }
    }

    fn predict(&mut self, handle: Handle<Expression>, counter: Counter, depth: u32) -> Option<u32> {
        let expressions = &self.frame.function.expressions;
        let depth = depth.checked_sub(1);
        if let Some(literal) = self.buffers.folded.get(&expressions[handle]) {
            let scalars = self.literal(literal);
            return self.b.func.bits(self.at(scalars, 0));
        }
        match expressions[handle] {
            Expression::Load { pointer } => match expressions[pointer] {
                Expression::LocalVariable(local) if local == counter.0 => Some(counter.1),
                Expression::LocalVariable(local) => self.local_constant(local),
                _ => None,
            },
            Expression::Binary { op, left, right } => {
                let (op, swapped) = single_operation(op, self.kind(left))?;
                let a = self.predict(left, counter, depth?)?;
                let b = self.predict(right, counter, depth?)?;
                evaluate(op, if swapped { [b, a, 0] } else { [a, b, 0] })
            }
            Expression::Unary {
                op: naga::UnaryOperator::LogicalNot,
                expr,
            } => Some(!self.predict(expr, counter, depth?)?),
            ref other => {
                let value = if other.needs_pre_emit() {
                    self.value(handle).ok()?
                } else {
                    self.defined(handle)
                };
                let Evaluated::Scalars(scalars) = value else {
                    return None;
                };
                self.b.func.bits(self.at(scalars, 0))
            }
        }
    }
}
