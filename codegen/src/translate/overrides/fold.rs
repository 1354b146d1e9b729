//! Finds the values of the scalar expressions that depend on overrides and on nothing at run time.

use std::collections::BTreeMap;

use naga::{
    Arena, ArraySize, BinaryOperator, Expression, Function, Handle, Literal, Module, Override,
    Scalar, TypeInner,
};
use rustc_hash::FxHashMap;

use super::literals;
use super::rewrite::key;
use crate::Shader;

/// When an expression's value becomes known. If that is before run time and it is a scalar, the
/// value comes with it.
#[derive(Clone, Copy)]
enum Time {
    Constant(Option<Literal>),
    Overridden(Option<Literal>),
    Runtime,
    /// It is left to naga.
    Unknown,
}

impl Time {
    fn literal(self) -> Option<Literal> {
        match self {
            Self::Constant(literal) | Self::Overridden(literal) => literal,
            Self::Runtime | Self::Unknown => None,
        }
    }

    /// When an expression with these operands becomes known, without its value.
    fn after(operands: impl IntoIterator<Item = Self>) -> Self {
        let later = |a: Self, b: Self| match (a, b) {
            (Self::Unknown, _) | (_, Self::Unknown) => Self::Unknown,
            (Self::Runtime, _) | (_, Self::Runtime) => Self::Runtime,
            (Self::Overridden(_), _) | (_, Self::Overridden(_)) => Self::Overridden(None),
            _ => Self::Constant(None),
        };
        operands.into_iter().fold(Self::Constant(None), later)
    }
}

/// Working memory that outlives a compile.
#[derive(Default)]
pub struct Folded {
    /// By the address of the expression.
    literals: FxHashMap<usize, Literal>,
    /// By override: the value that it was given.
    given: Vec<Option<f64>>,
    /// Those of the module's expressions, and then those of one function's.
    times: Vec<Time>,
    pub workgroup_size: [u32; 3],
}

impl Folded {
    pub fn reset(&mut self, shader: Shader<'_>) {
        self.literals.clear();
        self.workgroup_size = shader.module.entry_points[shader.entry_point].workgroup_size;
    }

    #[inline]
    pub fn get(&self, expression: &Expression) -> Option<Literal> {
        if self.literals.is_empty() {
            return None;
        }
        self.search(expression)
    }

    #[inline(never)]
    fn search(&self, expression: &Expression) -> Option<Literal> {
        self.literals
            .get(&std::ptr::from_ref(expression).addr())
            .copied()
    }

    /// Returns whether that resolves every override that the entry point uses. `functions` are
    /// those that it calls.
    #[inline]
    pub fn fold<'a>(
        &mut self,
        shader: Shader<'a>,
        values: &BTreeMap<String, f64>,
        functions: impl Iterator<Item = &'a Function>,
    ) -> bool {
        (shader.module.overrides.is_empty() && values.is_empty())
            || self.fold_all(shader, values, functions).is_some()
    }

    #[inline(never)]
    fn fold_all<'a>(
        &mut self,
        shader: Shader<'a>,
        values: &BTreeMap<String, f64>,
        functions: impl Iterator<Item = &'a Function>,
    ) -> Option<()> {
        let module = shader.module;
        let given = |(_, declaration)| values.get(&*key(declaration)?).copied();
        self.given.clear();
        self.given.extend(module.overrides.iter().map(given));
        if self.given.iter().flatten().count() != values.len() {
            return None;
        }
        self.times.clear();
        self.read(module, &module.global_expressions);

        let uses = shader.info.get_entry_point(shader.entry_point);
        let globals = module.global_variables.iter();
        for (_, global) in globals.filter(|&(handle, _)| !uses[handle].is_empty()) {
            let initial = global.init.map(|init| self.times[init.index()]);
            if matches!(initial, Some(Time::Unknown))
                || has_overridden_length(&module.types[global.ty].inner)
            {
                return None;
            }
        }
        let entry = &module.entry_points[shader.entry_point];
        for (axis, side) in entry
            .workgroup_size_overrides
            .into_iter()
            .flatten()
            .enumerate()
        {
            if let Some(side) = side {
                let side = literals::number(self.times[side.index()].literal()?)?;
                self.workgroup_size[axis] = Some(side as u32).filter(|&side| side > 0)?;
            }
        }
        let first = module.global_expressions.len();
        for function in functions.chain([&entry.function]) {
            let mut expressions = function.expressions.iter();
            if expressions.any(|(_, expression)| matches!(expression, Expression::Override(_))) {
                self.times.truncate(first);
                self.read(module, &function.expressions);
                if self.times[first..]
                    .iter()
                    .any(|time| matches!(time, Time::Unknown))
                {
                    return None;
                }
            }
        }
        Some(())
    }

    fn read(&mut self, module: &Module, arena: &Arena<Expression>) {
        let first = self.times.len();
        for (_, expression) in arena.iter() {
            let global = |handle: Handle<Expression>| self.times.get(handle.index()).copied();
            let time = match *expression {
                Expression::Literal(literal) => Time::Constant(Some(literal)),
                Expression::ZeroValue(ty) => Time::Constant(match module.types[ty].inner {
                    TypeInner::Scalar(scalar) => Literal::zero(scalar),
                    _ => None,
                }),
                Expression::Constant(constant) => {
                    global(module.constants[constant].init).unwrap_or(Time::Unknown)
                }
                Expression::Override(handle) => self
                    .value(module, handle)
                    .map_or(Time::Unknown, |value| Time::Overridden(Some(value))),
                _ => time_of(expression, arena, &self.times[first..]),
            };
            if let Time::Overridden(Some(literal)) = time {
                self.literals
                    .insert(std::ptr::from_ref(expression).addr(), literal);
            }
            self.times.push(time);
        }
    }

    fn value(&self, module: &Module, handle: Handle<Override>) -> Option<Literal> {
        let declaration = &module.overrides[handle];
        let default = match declaration.init {
            Some(init) => Some(self.times.get(init.index())?.literal()?),
            None => None,
        };
        let number = self.given[handle.index()].or_else(|| literals::number(default?))?;
        literals::convert(number, module.types[declaration.ty].inner.scalar()?)
    }
}

fn has_overridden_length(ty: &TypeInner) -> bool {
    matches!(
        ty,
        TypeInner::Array {
            size: ArraySize::Pending(_),
            ..
        } | TypeInner::BindingArray {
            size: ArraySize::Pending(_),
            ..
        }
    )
}

/// When `expression` becomes known. `times` has that for the expressions before it in `arena`.
fn time_of(expression: &Expression, arena: &Arena<Expression>, times: &[Time]) -> Time {
    let time = |handle: Handle<Expression>| times[handle.index()];
    let literal = |handle: Handle<Expression>| time(handle).literal();
    let is_overridden = |handle: Handle<Expression>| matches!(time(handle), Time::Overridden(_));
    let (operands, value) = match *expression {
        Expression::Splat { value, .. } => return Time::after([time(value)]),
        Expression::Compose { ref components, .. } => {
            return Time::after(components.iter().copied().map(time));
        }
        Expression::Access { index, .. } if is_overridden(index) => return Time::Unknown,
        Expression::Binary { op, right, .. }
            if is_overridden(right) && !is_sound(op, right, arena, times) =>
        {
            return Time::Unknown;
        }
        Expression::Unary { op, expr } => (
            Time::after([time(expr)]),
            literal(expr).and_then(|x| literals::unary(op, x)),
        ),
        Expression::Binary { op, left, right } => {
            let both = literal(left).zip(literal(right));
            let value = both.and_then(|(x, y)| literals::binary(op, x, y));
            (Time::after([time(left), time(right)]), value)
        }
        Expression::As {
            expr,
            kind,
            convert,
        } => {
            let both = literal(expr).and_then(literals::number).zip(convert);
            let value = both.and_then(|(x, width)| literals::convert(x, Scalar { kind, width }));
            (Time::after([time(expr)]), value)
        }
        Expression::Select {
            condition,
            accept,
            reject,
        } => {
            let holds = literal(condition) == Some(Literal::Bool(true));
            let value = literal(if holds { accept } else { reject });
            let operands = Time::after([condition, accept, reject].map(time));
            (operands, literal(condition).and(value))
        }
        Expression::Access { base, index } => (Time::after([time(base), time(index)]), None),
        Expression::AccessIndex { base: operand, .. }
        | Expression::Swizzle {
            vector: operand, ..
        }
        | Expression::Relational {
            argument: operand, ..
        } => (Time::after([time(operand)]), None),
        Expression::Math {
            arg,
            arg1,
            arg2,
            arg3,
            ..
        } => {
            let all = [Some(arg), arg1, arg2, arg3].into_iter().flatten();
            (Time::after(all.map(time)), None)
        }
        _ => return Time::Runtime,
    };
    match operands {
        Time::Overridden(_) if value.is_none() => Time::Unknown,
        Time::Overridden(_) => Time::Overridden(value),
        other => other,
    }
}

/// Whether an overridden right operand is sure not to be an error, whatever the left one is.
fn is_sound(
    operator: BinaryOperator,
    mut right: Handle<Expression>,
    arena: &Arena<Expression>,
    times: &[Time],
) -> bool {
    if let Expression::Splat { value, .. } = arena[right] {
        right = value;
    }
    let number = times[right.index()].literal().and_then(literals::number);
    match operator {
        BinaryOperator::Divide | BinaryOperator::Modulo => number.is_some_and(|y| y != 0.0),
        // The narrowest integers have 16 bits.
        BinaryOperator::ShiftLeft | BinaryOperator::ShiftRight => number.is_some_and(|y| y < 16.0),
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use naga::valid::{Capabilities, ValidationFlags, Validator};

    use super::{Folded, Shader};

    fn folds(body: &str) -> bool {
        let text = format!(
            "override n: u32 = 4; override twice = 2 * n; override scale = 0.5; override unset: u32;
            @group(0) @binding(0) var<storage, read_write> data: array<u32, 8>;
            @compute @workgroup_size(twice) fn main() {{ {body} }}"
        );
        let module = naga::front::wgsl::parse_str(&text).unwrap();
        let mut validator = Validator::new(ValidationFlags::all(), Capabilities::all());
        let info = validator.validate(&module).unwrap();
        let shader = Shader::new(&module, &info, 0);
        Folded::default().fold(shader, &Default::default(), std::iter::empty())
    }

    #[test]
    fn plain_uses_need_no_copy_of_the_module() {
        assert!(folds("data[0] = data[1] / twice + (data[2] << n);"));
        assert!(folds("if scale > 0.25 { data[0] = u32(f32(n) / scale); }"));
        assert!(!folds("data[0] = unset;"));
        assert!(!folds("data[0] = u32(sqrt(scale));"));
    }
}
