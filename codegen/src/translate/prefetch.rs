//! Asks the CPU for a function's data before the walks over it need that.
//!
//! naga's data is scattered over the heap, and is seldom in the cache when a pipeline is made. Asked
//! for in a row, its misses overlap. Met one at a time, they would not.

use naga::valid::FunctionInfo;
use naga::{Expression, Function, Module};
use prefetch_index::prefetch_index;

/// The start of `item`.
#[inline(always)]
pub fn start<T>(item: &T) {
    prefetch_index(std::slice::from_ref(item), 0);
}

/// The start of the first of `items`, of which there may be none.
#[inline(always)]
pub fn first<T>(items: &[T]) {
    prefetch_index(items, 0);
}

/// The start of each of `items`.
#[inline(always)]
pub fn all<T>(items: &[T]) {
    items.iter().for_each(start);
}

/// The lists that `function` holds, but not what their entries point to.
#[inline(never)]
pub fn for_summary(function: &Function) {
    first(&function.arguments);
    (function.local_variables.iter()).for_each(|(_, local)| start(&local.ty));
    all(&function.body);
    (function.expressions.iter()).for_each(|(_, expression)| start(expression));
    if let Some((_, name)) = function.named_expressions.first() {
        start(name);
    }
}

/// The types of its expressions. The rest is asked for again, since the summaries of a large module
/// push each other out of the cache.
#[inline(never)]
pub fn for_translation(function: &Function, info: &FunctionInfo) {
    all(&function.body);
    for (handle, expression) in function.expressions.iter() {
        start(expression);
        start(&info[handle]);
    }
}

/// What `expression` points to. For a call's result, that is the function.
#[inline]
pub fn behind(expression: &Expression, module: &Module) {
    match *expression {
        Expression::Compose { ref components, .. } => first(components),
        Expression::CallResult(callee) => {
            let callee = &module.functions[callee];
            start(&callee.arguments);
            start(&callee.expressions);
            start(&callee.named_expressions);
            start(&callee.body);
        }
        _ => {}
    }
}
