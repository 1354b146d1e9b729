//! Expressions that name, build and take apart values.

use naga::proc::TypeResolution;
use naga::{Expression, Handle, Range, RelationalFunction, Scalar, ScalarKind, Type, TypeInner};

use super::places::{Place, Pointee};
use super::types::{Layout, Shape};
use super::{Evaluated, Scalars, Translator, invalid};
use crate::error::{Error, Result};
use crate::ir::{Op, Value};

/// A dynamic index into more constants than this reads them from memory.
const MAX_SELECTED_CONSTANTS: u32 = 8;

impl Translator<'_> {
    #[inline]
    pub(super) fn define(&mut self, handle: Handle<Expression>, value: Evaluated) {
        self.buffers.values[self.frame.first_value + handle.index()] = value;
    }

    /// Evaluates the expressions of an `Emit` statement.
    #[inline(never)]
    pub(super) fn emit(&mut self, handles: Range<Expression>) -> Result<()> {
        let expressions = &self.frame.function.expressions;
        for handle in handles {
            let value = self
                .evaluate(handle, &expressions[handle])
                .map_err(|error| error.at(expressions.get_span(handle).to_range()))?;
            self.define(handle, value);
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn defined(&self, handle: Handle<Expression>) -> Evaluated {
        self.buffers.values[self.frame.first_value + handle.index()]
    }

    #[inline(always)]
    pub(super) fn argument(&self, index: u32) -> Evaluated {
        let first = self.frame.first_value - self.frame.function.arguments.len();
        self.buffers.values[first + index as usize]
    }

    #[inline(always)]
    pub(super) fn value(&mut self, handle: Handle<Expression>) -> Result<Evaluated> {
        match self.defined(handle) {
            Evaluated::NotYet | Evaluated::Skipped => self.first_use(handle),
            value => Ok(value),
        }
    }

    /// Evaluates a name or a constant at its first use, since naga has no `Emit` for those.
    #[inline(never)]
    fn first_use(&mut self, handle: Handle<Expression>) -> Result<Evaluated> {
        let Some(value) = self.named(&self.frame.function.expressions[handle])? else {
            return self.never_emitted(handle);
        };
        self.define(handle, value);
        Ok(value)
    }

    /// An override has no `Emit` either, and naga's GLSL front end forgets some. Only constant values
    /// are kept, since others may not be in scope at the next use.
    #[cold]
    fn never_emitted(&mut self, handle: Handle<Expression>) -> Result<Evaluated> {
        if let Evaluated::Skipped = self.defined(handle) {
            return Err(self.skipped(handle));
        }
        self.emit(Range::new_from_bounds(handle, handle))?;
        let value = self.defined(handle);
        if !matches!(value, Evaluated::Scalars(scalars) if self.is_constant(scalars)) {
            self.define(handle, Evaluated::NotYet);
        }
        Ok(value)
    }

    #[cold]
    fn skipped(&self, handle: Handle<Expression>) -> Error {
        let span = self.frame.function.expressions.get_span(handle).to_range();
        invalid("a `continue` skips this value, which the `continuing` block uses").at(span)
    }

    #[inline(always)]
    pub(super) fn scalars(&mut self, handle: Handle<Expression>) -> Result<Scalars> {
        match self.value(handle)? {
            Evaluated::Scalars(scalars) => Ok(scalars),
            _ => Err(invalid("an operand is not a scalar, vector or matrix")),
        }
    }

    pub(super) fn scalar(&mut self, handle: Handle<Expression>) -> Result<Value> {
        let scalars = self.scalars(handle)?;
        Ok(self.at(scalars, 0))
    }

    /// Where a pointer points, as an index into [`Buffers::places`](super::Buffers).
    #[inline(always)]
    pub(super) fn pointer(&mut self, handle: Handle<Expression>) -> Result<usize> {
        match self.value(handle)? {
            Evaluated::Pointer(place) => Ok(place),
            _ => Err(invalid("an operand is not a pointer")),
        }
    }

    /// Where a pointer points, and the shape of what is there.
    pub(super) fn pointee(&mut self, handle: Handle<Expression>) -> Result<(Place, Shape)> {
        let pointer = self.pointer(handle)?;
        let Pointee { place, shape, .. } = self.buffers.places[pointer];
        Ok((place, shape))
    }

    /// The type of an expression. naga has a function for this, but it is not inlined.
    #[inline(always)]
    pub(super) fn type_of(&self, handle: Handle<Expression>) -> &TypeInner {
        match &self.frame.info[handle].ty {
            TypeResolution::Handle(ty) => &self.shader.module.types[*ty].inner,
            TypeResolution::Value(inner) => inner,
        }
    }

    pub(super) fn kind(&self, handle: Handle<Expression>) -> ScalarKind {
        self.scalar_type(handle).kind
    }

    /// The type of the scalars of a scalar, vector or matrix.
    #[inline]
    pub(super) fn scalar_type(&self, handle: Handle<Expression>) -> Scalar {
        self.type_of(handle).scalar().unwrap_or(Scalar::U32)
    }

    /// The value of an expression that has no operands.
    #[inline(always)]
    fn named(&mut self, expression: &Expression) -> Result<Option<Evaluated>> {
        Ok(Some(match *expression {
            Expression::Literal(literal) => Evaluated::Scalars(self.literal(literal)),
            Expression::Constant(constant) => {
                self.module_constant(self.shader.module.constants[constant].init)?
            }
            Expression::ZeroValue(ty) => self.zero_value(ty)?,
            Expression::FunctionArgument(index) => self.argument(index),
            Expression::LocalVariable(local) => {
                Evaluated::Pointer(self.buffers.locals[self.frame.first_local + local.index()])
            }
            // Only a pointer that nothing reads or writes can name a global that is not in use.
            Expression::GlobalVariable(global) => match self.buffers.globals[global.index()] {
                Some(variable) => Evaluated::Pointer(variable),
                None => {
                    let shape = self.shape(self.shader.module.global_variables[global].ty);
                    Evaluated::Pointer(self.keep(Place::Zeros, shape.unwrap_or(Shape::Opaque)))
                }
            },
            _ => return Ok(None),
        }))
    }

    #[inline(always)]
    fn evaluate(
        &mut self,
        handle: Handle<Expression>,
        expression: &Expression,
    ) -> Result<Evaluated> {
        if let Some(literal) = self.buffers.folded.get(expression) {
            return Ok(Evaluated::Scalars(self.literal(literal)));
        }
        Ok(match *expression {
            Expression::Compose { ty, ref components } => self.compose(ty, components)?,
            Expression::AccessIndex { base, index } => self.access_at(base, index)?,
            Expression::Access { base, index } => {
                let index = self.scalar(index)?;
                self.access(base, index)?
            }
            Expression::Load { pointer } => {
                let pointer = self.pointer(pointer)?;
                self.load(pointer)?
            }
            Expression::Binary { op, left, right } if !self.buffers.types.has_other_widths => {
                // An operand may be the first literal of another width.
                let numbers = self.binary_operator(op, left, right)?;
                Evaluated::Scalars(self.result_words(handle, numbers)?)
            }
            Expression::ImageQuery { image, query } => self.query_image(image, query)?,
            ref other => Evaluated::Scalars(self.words_of(handle, other)?),
        })
    }

    /// The expressions that give a scalar, a vector or a matrix, and do not go through a place.
    #[inline(never)]
    fn words_of(&mut self, handle: Handle<Expression>, expression: &Expression) -> Result<Scalars> {
        let components = match *expression {
            Expression::As {
                expr,
                kind,
                convert,
            } => return self.cast(expr, kind, convert),
            Expression::ArrayLength(pointer) => return self.array_length(pointer),
            Expression::ImageSample { .. } => return self.sample_image(expression),
            Expression::ImageLoad {
                image,
                coordinate,
                array_index,
                sample,
                level,
            } => return self.load_image(image, coordinate, array_index, sample.or(level)),
            Expression::Splat { size, value } => {
                let value = self.components(value)?;
                self.generate(size.into(), |this, _| this.at(value, 0))
            }
            Expression::Swizzle {
                size,
                vector,
                pattern,
            } => {
                let vector = self.components(vector)?;
                self.generate(size.into(), |this, index| {
                    this.at(vector, pattern[index as usize].index())
                })
            }
            Expression::Select {
                condition,
                accept,
                reject,
            } => {
                let operands = [
                    self.scalars(condition)?,
                    self.components(accept)?,
                    self.components(reject)?,
                ];
                self.map(operands, |b, [test, yes, no]| b.select(test, yes, no))
            }
            _ => {
                if self.buffers.types.has_other_widths
                    && let Some(halves) = self.half_arithmetic(handle)?
                {
                    return Ok(halves);
                }
                let numbers = self.arithmetic(expression)?;
                return self.result_words(handle, numbers);
            }
        };
        Ok(self.split(components))
    }

    fn arithmetic(&mut self, expression: &Expression) -> Result<Scalars> {
        Ok(match *expression {
            Expression::Unary { op, expr } => self.unary_operator(op, expr)?,
            Expression::Binary { op, left, right } => self.binary_operator(op, left, right)?,
            Expression::Relational { fun, argument } => {
                let argument = self.numbers(argument)?;
                self.relation(fun, argument)
            }
            Expression::Math {
                fun,
                arg,
                arg1,
                arg2,
                arg3,
            } => {
                let mut operands = [self.numbers(arg)?; 4];
                for (operand, handle) in operands[1..]
                    .iter_mut()
                    .zip([arg1, arg2, arg3].into_iter().flatten())
                {
                    *operand = self.numbers(handle)?;
                }
                let shape = self.shape_of(arg)?;
                self.math(fun, shape, operands)
            }
            Expression::Derivative { axis, ctrl, expr } => self.derivative(axis, ctrl, expr)?,
            Expression::CooperativeLoad { .. } | Expression::CooperativeMultiplyAdd { .. } => {
                return Err(Error::unsupported("cooperative matrices"));
            }
            Expression::RayQueryGetIntersection { .. }
            | Expression::RayQueryVertexPositions { .. } => {
                return Err(Error::unsupported("ray queries"));
            }
            _ => return Err(invalid("an expression is emitted where it cannot be")),
        })
    }

    fn relation(&mut self, function: RelationalFunction, argument: Scalars) -> Scalars {
        let op = match function {
            RelationalFunction::All => Op::And,
            RelationalFunction::Any => Op::Or,
            RelationalFunction::IsNan => {
                return self.map([argument], |b, [x]| b.binary(Op::FNe, x, x));
            }
            RelationalFunction::IsInf => {
                return self.map([argument], |b, [x]| {
                    let magnitude = b.unary(Op::FAbs, x);
                    b.binary_with(Op::FEq, magnitude, f32::INFINITY.to_bits())
                });
            }
        };
        let result = self.reduce(op, argument);
        self.gather(&[result])
    }

    pub(super) fn reduce(&mut self, op: Op, scalars: Scalars) -> Value {
        (1..scalars.len()).fold(self.at(scalars, 0), |sum, index| {
            let next = self.at(scalars, index);
            self.b.binary(op, sum, next)
        })
    }

    #[inline(never)]
    fn compose(
        &mut self,
        ty: Handle<Type>,
        components: &[Handle<Expression>],
    ) -> Result<Evaluated> {
        let shape = self.shape(ty)?;
        let mut are_split = true;
        for &component in components {
            are_split &= matches!(self.value(component)?, Evaluated::Scalars(_));
        }
        if are_split {
            let start = self.buffers.scalars.len();
            for &component in components {
                let scalars = self.scalars(component)?;
                // Most have one scalar, which is not worth a call to copy.
                for index in scalars.range() {
                    self.buffers.scalars.push(self.buffers.scalars[index]);
                }
            }
            let whole = Evaluated::Scalars(self.scalars_since(start));
            if !self.buffers.types.is_bulky(shape) {
                return Ok(whole);
            }
            let place = self.place_holding(whole, shape)?;
            return Ok(Evaluated::Stored(self.keep(place, shape)));
        }
        let place = self.allocate_scratch(shape)?;
        for (index, &component) in (0..).zip(components) {
            let (part, shape) = self.part(place, shape, Value::small(index))?;
            let value = self.value(component)?;
            self.store(part, shape, value)?;
        }
        Ok(Evaluated::Stored(self.keep(place, shape)))
    }

    /// The common cases of [`Self::access`].
    #[inline(always)]
    fn access_at(&mut self, base: Handle<Expression>, index: u32) -> Result<Evaluated> {
        match self.value(base)? {
            Evaluated::Pointer(pointer) => {
                let Pointee { place, shape, .. } = self.buffers.places[pointer];
                if let Some((part, offset)) = self.buffers.types.part(shape, index, place.layout())
                {
                    return Ok(Evaluated::Pointer(self.keep(place.plus(offset), part)));
                }
            }
            Evaluated::Scalars(whole) => {
                if let TypeInner::Vector { size, .. } = *self.type_of(base)
                    && whole.len() == size.into()
                {
                    return Ok(Evaluated::Scalars(
                        whole.part(index.min(whole.len() - 1), 1),
                    ));
                }
            }
            _ => {}
        }
        let index = self.b.constant(index);
        self.access(base, index)
    }

    #[inline(never)]
    fn access(&mut self, base: Handle<Expression>, index: Value) -> Result<Evaluated> {
        let (value, shape) = (self.value(base)?, self.shape_of(base)?);
        match value {
            Evaluated::Pointer(place) => {
                let (part, shape) = self.part(self.place(place), shape, index)?;
                Ok(Evaluated::Pointer(self.keep(part, shape)))
            }
            Evaluated::Scalars(scalars) if !self.is_indexed_in_memory(scalars, shape, index) => {
                Ok(Evaluated::Scalars(self.select_part(scalars, shape, index)))
            }
            _ => {
                let place = self.place_holding(value, shape)?;
                let (part, shape) = self.part(place, shape, index)?;
                self.value_at(part, shape)
            }
        }
    }

    fn is_indexed_in_memory(&self, scalars: Scalars, shape: Shape, index: Value) -> bool {
        !index.is_constant()
            && (self.buffers.types.is_long_array(shape)
                || (scalars.len() > MAX_SELECTED_CONSTANTS && self.is_constant(scalars)))
    }

    fn select_part(&mut self, whole: Scalars, shape: Shape, index: Value) -> Scalars {
        let types = &self.buffers.types;
        let constant = self.b.func.bits(index);
        if let Shape::Struct(handle) = shape {
            let (member, offset) = types.member(handle, constant.unwrap_or(0), Layout::Packed);
            return whole.part(offset / 4, types.words(member));
        }
        let words = types
            .elements(shape, Layout::Packed)
            .map_or(1, |elements| elements.stride / 4);
        let last = (whole.len() / words - 1).min(self.b.func.known(index).max);
        if constant.is_some() {
            return whole.part(last * words, words);
        }
        self.generate(words, |this, word| {
            let beyond = this.at(whole, last * words + word);
            (0..last).fold(beyond, |otherwise, element| {
                let is_chosen = this.b.binary_with(Op::IEq, index, element);
                let chosen = this.at(whole, element * words + word);
                this.b.select(is_chosen, chosen, otherwise)
            })
        })
    }
}
