//! Keeps naga from misreading a module's vectors when it gives overrides their values.
//!
//! naga then evaluates all that has become constant, with the faults that `wgsl/vectors.rs` describes.
//! A module that arrives parsed has had none of those edits. So a vector that is made of vectors is
//! flattened where its components are at hand. Where they are not, and it would be misread, the
//! module is refused.

use naga::{Arena, BinaryOperator, Expression, Handle, Module, Span, TypeInner};

use super::canonical::operands;
use super::module::functions;

pub const REFUSAL: &str = "naga would misread this vector, which is made of other vectors, when it \
    gives the overrides their values: write out its components, or give Hotshade the WGSL as text";

/// Says whether that changed anything. The module need not be valid.
pub fn flatten(module: &mut Module) -> bool {
    if module.overrides.is_empty() {
        return false;
    }
    let functions = module.functions.iter_mut().map(|(_, function)| function);
    let entry_points = module.entry_points.iter_mut().map(|it| &mut it.function);
    let arenas = functions.chain(entry_points).map(|it| &mut it.expressions);
    let mut has_changed = false;
    for arena in arenas.chain([&mut module.global_expressions]) {
        for handle in Vec::from_iter(arena.iter().map(|(handle, _)| handle)) {
            let Expression::Compose { ty, ref components } = arena[handle] else {
                continue;
            };
            let Ok(&TypeInner::Vector { size, .. }) =
                module.types.get_handle(ty).map(|it| &it.inner)
            else {
                continue;
            };
            let parts = components.iter().map(|&part| match arena.try_get(part) {
                Ok(Expression::Compose { components, .. }) => components.clone(),
                Ok(&Expression::Splat { size, value }) => vec![value; size as usize],
                _ => vec![part],
            });
            let flat = Vec::from_iter(parts.flatten());
            if components.len() < flat.len() && flat.len() <= size as usize {
                let components = flat;
                (arena[handle], has_changed) = (Expression::Compose { ty, components }, true);
            }
        }
    }
    has_changed
}

/// What naga will make of an expression that it can evaluate. The later ones trip up more operations.
#[derive(Clone, Copy, PartialEq, PartialOrd, Ord, Eq)]
enum Value {
    Flat,
    /// It has a vector that is made of vectors.
    Nested,
    /// Such a vector is a column of a matrix.
    NestedColumn,
    /// One of those parts is a zero value, which naga takes for one component.
    ZeroPart,
}

/// The place of an operation that naga would get wrong. The module must be valid.
pub fn misread(module: &Module) -> Option<Span> {
    if module.overrides.is_empty() {
        return None;
    }
    match evaluate(module, &module.global_expressions, &[]) {
        Ok(global) => {
            functions(module).find_map(|it| evaluate(module, &it.expressions, &global).err())
        }
        Err(span) => Some(span),
    }
}

/// For each expression, `None` if it is left to run time.
fn evaluate(
    module: &Module,
    arena: &Arena<Expression>,
    global: &[Option<Value>],
) -> Result<Vec<Option<Value>>, Span> {
    let mut values = Vec::<Option<Value>>::with_capacity(arena.len());
    for (handle, expression) in arena.iter() {
        let global = if global.is_empty() { &values } else { global };
        let parts = Vec::from_iter(operands(&mut expression.clone()).into_iter().map(|it| *it));
        let worst: Option<Vec<_>> = parts.iter().map(|part| values[part.index()]).collect();
        let worst = worst.and_then(|all| all.into_iter().max());
        let is_zero_vector = |part: &Handle<Expression>| {
            let part = match arena[*part] {
                Expression::Constant(it) => &module.global_expressions[module.constants[it].init],
                ref other => other,
            };
            matches!(*part, Expression::ZeroValue(ty)
                if matches!(module.types[ty].inner, TypeInner::Vector { .. }))
        };
        values.push(match (expression, worst) {
            (Expression::Literal(_) | Expression::ZeroValue(_) | Expression::Override(_), _) => {
                Some(Value::Flat)
            }
            (&Expression::Constant(it), _) => global[module.constants[it].init.index()],
            (_, None) => None,
            (&Expression::Compose { ty, .. }, Some(worst)) => {
                Some(worst.max(match module.types[ty].inner {
                    TypeInner::Vector { .. } if parts.iter().any(is_zero_vector) => Value::ZeroPart,
                    TypeInner::Vector { size, .. } if parts.len() < size as usize => Value::Nested,
                    TypeInner::Matrix { .. } if worst == Value::Nested => Value::NestedColumn,
                    _ => Value::Flat,
                }))
            }
            (_, Some(Value::ZeroPart))
            | (Expression::Select { .. }, Some(Value::Nested | Value::NestedColumn))
            | (
                Expression::Binary {
                    op: BinaryOperator::Multiply,
                    ..
                },
                Some(Value::NestedColumn),
            ) => return Err(arena.get_span(handle)),
            (Expression::Swizzle { .. }, _) => Some(Value::Flat),
            (&Expression::AccessIndex { base, .. }, _)
                if matches!(arena[base], Expression::Compose { ty, .. }
                    if matches!(module.types[ty].inner, TypeInner::Vector { .. })) =>
            {
                Some(Value::Flat)
            }
            _ => worst,
        });
    }
    Ok(values)
}
