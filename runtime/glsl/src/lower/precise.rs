//! Finds the arithmetic that a function's `precise` variables depend on, and names it.

use naga::{BinaryOperator, Function, Statement};

use super::{Expression, Value};
use crate::PRECISE;

/// `seeds` are precise values, and pointers to precise variables. Everything that is stored in a
/// variable counts as flowing into every load of it.
pub fn mark(function: &mut Function, mut seeds: Vec<Value>) {
    if seeds.is_empty() {
        return;
    }
    let mut flows = flows(function);
    flows.sort_unstable();
    let mut is_seen = vec![false; function.expressions.len()];
    while let Some(value) = seeds.pop() {
        if std::mem::replace(&mut is_seen[value.index()], true) {
            continue;
        }
        let sources = &flows[flows.partition_point(|&(to, _)| to < value)..];
        seeds.extend(
            sources
                .iter()
                .take_while(|&&(to, _)| to == value)
                .map(|&(_, from)| from),
        );
        match function.expressions[value] {
            Expression::Binary { op, left, right } => {
                if matches!(
                    op,
                    BinaryOperator::Multiply | BinaryOperator::Add | BinaryOperator::Subtract
                ) {
                    function.named_expressions.insert(value, PRECISE.to_owned());
                }
                seeds.extend([left, right]);
            }
            Expression::Compose { ref components, .. } => seeds.extend(components),
            Expression::Select {
                condition,
                accept,
                reject,
            } => seeds.extend([condition, accept, reject]),
            Expression::Math {
                arg,
                arg1,
                arg2,
                arg3,
                ..
            } => seeds.extend([Some(arg), arg1, arg2, arg3].into_iter().flatten()),
            Expression::Access { base: operand, .. }
            | Expression::AccessIndex { base: operand, .. }
            | Expression::Splat { value: operand, .. }
            | Expression::Swizzle {
                vector: operand, ..
            }
            | Expression::Load { pointer: operand }
            | Expression::Unary { expr: operand, .. }
            | Expression::Derivative { expr: operand, .. }
            | Expression::As { expr: operand, .. } => seeds.push(operand),
            _ => {}
        }
    }
}

/// Pairs of a variable or the result of a call, and a value that goes into it.
fn flows(function: &Function) -> Vec<(Value, Value)> {
    let (mut flows, mut blocks) = (Vec::new(), vec![&function.body]);
    while let Some(block) = blocks.pop() {
        for statement in block {
            match *statement {
                Statement::Block(ref block) => blocks.push(block),
                Statement::If {
                    ref accept,
                    ref reject,
                    ..
                } => blocks.extend([accept, reject]),
                Statement::Loop {
                    ref body,
                    ref continuing,
                    ..
                } => blocks.extend([body, continuing]),
                Statement::Switch { ref cases, .. } => {
                    blocks.extend(cases.iter().map(|case| &case.body))
                }
                Statement::Store { mut pointer, value } => {
                    while let Expression::Access { base, .. }
                    | Expression::AccessIndex { base, .. } = function.expressions[pointer]
                    {
                        pointer = base;
                    }
                    flows.push((pointer, value));
                }
                Statement::Call {
                    ref arguments,
                    result: Some(result),
                    ..
                } => {
                    flows.extend(arguments.iter().map(|&argument| (result, argument)));
                }
                _ => {}
            }
        }
    }
    flows
}
