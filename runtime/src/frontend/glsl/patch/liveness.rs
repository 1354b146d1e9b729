//! Finds the expressions of a function whose values are needed.
//!
//! For `block.member`, naga loads the whole block, which is invalid if that has atomics or no fixed
//! size. Such a chain of accesses is a *place*: only its end is loaded.

use naga::front::Typifier;
use naga::{Block, Expression, Function, Handle, Module, Statement, Type, TypeInner};

use super::super::PREFIX;
use super::super::opaque::OpaqueType;
use super::builder::Value;
use super::stand_in;

/// Calls `visit` on each operand. Only what naga makes of rewritten GLSL is covered.
pub(super) fn each_operand(expression: &mut Expression, visit: impl FnMut(&mut Value)) {
    use Expression as E;
    match expression {
        E::Compose { components, .. } => components.iter_mut().for_each(visit),
        E::AccessIndex { base: a, .. }
        | E::Splat { value: a, .. }
        | E::Swizzle { vector: a, .. }
        | E::Load { pointer: a }
        | E::Unary { expr: a, .. }
        | E::Derivative { expr: a, .. }
        | E::Relational { argument: a, .. }
        | E::As { expr: a, .. }
        | E::ArrayLength(a) => [a].into_iter().for_each(visit),
        E::Access { base: a, index: b }
        | E::Binary {
            left: a, right: b, ..
        } => {
            [a, b].into_iter().for_each(visit);
        }
        E::Select {
            condition,
            accept,
            reject,
        } => [condition, accept, reject].into_iter().for_each(visit),
        E::Math {
            arg,
            arg1,
            arg2,
            arg3,
            ..
        } => {
            [arg]
                .into_iter()
                .chain(arg1)
                .chain(arg2)
                .chain(arg3)
                .for_each(visit);
        }
        _ => {}
    }
}

/// What a stand-in struct, or an array of them, stands for.
pub(super) fn opaque_type(module: &Module, ty: Handle<Type>) -> Option<OpaqueType> {
    match module.types[ty].inner {
        TypeInner::Array { base, .. } => opaque_type(module, base),
        _ => OpaqueType::parse(module.types[ty].name.as_deref()?.strip_prefix(PREFIX)?),
    }
}

pub(super) struct Liveness {
    pub is_place: Vec<bool>,
    pub is_needed: Vec<bool>,
}

impl Liveness {
    pub fn new(module: &Module, function: &Function, types: &Typifier) -> Self {
        let mut this = Self {
            is_place: Vec::with_capacity(function.expressions.len()),
            is_needed: vec![false; function.expressions.len()],
        };
        for (_, expression) in function.expressions.iter() {
            this.is_place.push(match *expression {
                Expression::Load { .. } => true,
                Expression::Access { base, .. } | Expression::AccessIndex { base, .. } => {
                    // naga also takes vectors apart itself, and then perhaps after a store.
                    let is_aggregate = matches!(
                        types.get(base, &module.types),
                        TypeInner::Struct { .. } | TypeInner::Array { .. }
                    );
                    this.is_place[base.index()] && is_aggregate
                }
                _ => false,
            });
        }
        this.mark_block(module, function, &function.body);
        for (handle, expression) in function.expressions.iter().rev() {
            match *expression {
                _ if !this.is_needed[handle.index()] => {}
                _ if this.is_place[handle.index()] => this.mark_indices(function, handle),
                Expression::ArrayLength(array) => this.mark_indices(function, array),
                _ => each_operand(&mut expression.clone(), |operand| this.mark(*operand)),
            }
        }
        this
    }

    fn mark(&mut self, value: Value) {
        self.is_needed[value.index()] = true;
    }

    fn mark_indices(&mut self, function: &Function, mut place: Value) {
        loop {
            place = match function.expressions[place] {
                Expression::Access { base, index } => {
                    self.mark(index);
                    base
                }
                Expression::AccessIndex { base, .. } | Expression::Load { pointer: base } => base,
                _ => return,
            };
        }
    }

    fn mark_block(&mut self, module: &Module, function: &Function, block: &Block) {
        for statement in block {
            match statement {
                Statement::Block(inner) => self.mark_block(module, function, inner),
                Statement::If {
                    condition,
                    accept,
                    reject,
                } => {
                    self.mark(*condition);
                    self.mark_block(module, function, accept);
                    self.mark_block(module, function, reject);
                }
                Statement::Switch { selector, cases } => {
                    self.mark(*selector);
                    cases
                        .iter()
                        .for_each(|case| self.mark_block(module, function, &case.body));
                }
                Statement::Loop {
                    body, continuing, ..
                } => {
                    self.mark_block(module, function, body);
                    self.mark_block(module, function, continuing);
                }
                Statement::Return { value: Some(value) } => self.mark(*value),
                Statement::Store { pointer, value } => {
                    self.mark(*pointer);
                    self.mark(*value);
                }
                Statement::Call {
                    function: callee,
                    arguments,
                    ..
                } => {
                    let callee = &module.functions[*callee];
                    let is_atomic = stand_in(callee).is_some_and(|name| name.starts_with("atomic"));
                    for (at, (&argument, parameter)) in
                        arguments.iter().zip(&callee.arguments).enumerate()
                    {
                        match (is_atomic && at == 0) || opaque_type(module, parameter.ty).is_some()
                        {
                            true => self.mark_indices(function, argument),
                            false => self.mark(argument),
                        }
                    }
                }
                _ => {}
            }
        }
    }
}
