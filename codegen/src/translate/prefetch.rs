//! Brings a function into the CPU's cache before it is translated.
//!
//! naga's data is scattered over the heap. Read in a row, its misses overlap. Met one at a time in
//! translation, they would not.

use std::hint::black_box;

use naga::valid::FunctionInfo;
use naga::{Expression, Function, Handle, Module, Statement};

/// With fewer functions than this, much of a module is still in the cache from its summary.
const MANY_FUNCTIONS: usize = 512;

pub fn pays(module: &Module) -> bool {
    module.functions.len() >= MANY_FUNCTIONS
}

/// Touches all its expressions, its statements, and the first statement of each block among those.
#[inline(never)]
pub fn function(function: &Function, info: &FunctionInfo) {
    let first = |block: &[Statement]| usize::from(matches!(block.first(), Some(Statement::Break)));
    let inner = |statement: &Statement| match statement {
        Statement::If { accept, reject, .. } => first(accept) + first(reject),
        Statement::Loop {
            body, continuing, ..
        } => first(body) + first(continuing),
        _ => 0,
    };
    let read = |(handle, expression): (Handle<Expression>, &Expression)| {
        info[handle].ref_count + usize::from(matches!(expression, Expression::Literal(_)))
    };
    let expressions: usize = function.expressions.iter().map(read).sum();
    black_box(expressions + function.body.iter().map(inner).sum::<usize>());
}
