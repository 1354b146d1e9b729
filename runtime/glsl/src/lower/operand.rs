//! What an expression stands for, and how constants get into the module.

use half::f16;
use naga::Literal;

use super::globals::Memory;
use super::layout::Laid;
use super::resources::NodeId;
use super::words::Words;
use super::*;
use crate::fold;
use crate::types::vector_size;

#[derive(Clone, Copy)]
pub struct Operand<'a> {
    pub ty: Type,
    pub data: Data<'a>,
    /// Its textures and samplers, which naga cannot keep among data.
    pub handles: Option<&'a Handles<'a>>,
}

#[derive(Clone, Copy)]
pub enum Data<'a> {
    /// It is void, or has only textures and samplers.
    None,
    Constant(Constant<'a>),
    Value(Value),
    /// A variable or a part of one, which has not been read yet.
    Place(&'a Place<'a>),
    /// The result of an atomic operation on an image, which naga does not give.
    Unavailable,
}

#[derive(Clone, Copy)]
pub struct Constant<'a> {
    /// All its scalars in order, as `fold` keeps them.
    pub bits: &'a [u64],
    /// Whether GLSL calls it a constant expression. Otherwise its value just happens to be known.
    pub is_expression: bool,
}

#[derive(Clone, Copy)]
pub struct Handles<'a> {
    pub node: NodeId,
    /// A `uint` that counts through all the arrays that have been indexed on the way.
    pub index: Option<Operand<'a>>,
    /// The second argument of a constructor such as `sampler2D(texture, sampler)`.
    pub sampler: Option<&'a Handles<'a>>,
}

#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub target: Target<'a>,
    /// With this, `target` is the whole vector.
    pub swizzle: Option<Swizzle>,
    pub global: Option<GlobalId>,
    /// The last member on the way to it.
    pub member: Option<(StructId, u32)>,
    pub is_component: bool,
    pub is_whole_local: bool,
    /// What it is, if that forbids writing to it.
    pub read_only: Option<&'static str>,
    pub is_write_only: bool,
}

#[derive(Clone, Copy)]
pub enum Target<'a> {
    /// A pointer to naga's usual type for such a value.
    Pointer(Value),
    /// A pointer to a type that has the layout of a block.
    Typed(Value, &'a Laid<'a>),
    /// An address in a block that naga sees as an array of words.
    Words(&'a Words<'a>, &'a Laid<'a>),
    /// An array of blocks, each of which is a buffer of its own.
    Blocks(Value, Memory<'a>),
}

#[derive(Clone, Copy)]
pub struct Swizzle {
    pub vector: Numeric,
    pub pattern: [u8; 4],
}

impl<'a> Place<'a> {
    pub fn new(target: Target<'a>) -> Self {
        Self {
            target,
            swizzle: None,
            global: None,
            member: None,
            is_component: false,
            is_whole_local: false,
            read_only: None,
            is_write_only: false,
        }
    }

    pub fn local(pointer: Value) -> Self {
        Self {
            is_whole_local: true,
            ..Self::new(Target::Pointer(pointer))
        }
    }

    pub fn restrict(&mut self, flags: Flags) {
        self.is_write_only |= flags.contains(Flags::WRITEONLY);
        if flags.contains(Flags::READONLY) {
            self.read_only = Some("`readonly`");
        }
    }
}

impl<'a> Operand<'a> {
    pub const VOID: Self = Self::new(Type::Void, Data::None);

    pub const fn new(ty: Type, data: Data<'a>) -> Self {
        Self {
            ty,
            data,
            handles: None,
        }
    }

    pub fn value(ty: impl Into<Type>, value: Value) -> Self {
        Self::new(ty.into(), Data::Value(value))
    }

    /// A constant with these scalars.
    pub fn known(ty: Type, bits: &'a [u64], is_expression: bool) -> Self {
        Self::new(
            ty,
            Data::Constant(Constant {
                bits,
                is_expression,
            }),
        )
    }

    /// Whether GLSL calls it a constant expression.
    pub fn is_constant_expression(self) -> bool {
        self.constant().is_some_and(|it| it.is_expression)
    }

    pub fn constant(self) -> Option<Constant<'a>> {
        match self.data {
            Data::Constant(constant) => Some(constant),
            _ => None,
        }
    }

    /// The bits of its first scalar, if they are known.
    pub fn bits(self) -> Option<u64> {
        self.constant()?.bits.first().copied()
    }

    /// Its value, if it is an integer and a constant expression.
    pub fn constant_integer(self) -> Option<i128> {
        let scalar = self.ty.as_scalar().filter(|scalar| scalar.is_integer())?;
        self.constant()
            .filter(|it| it.is_expression)
            .map(|it| fold::to_integer(scalar, it.bits[0]))
    }

    /// The same value as something that is no constant expression.
    pub fn demoted(mut self) -> Self {
        if let Data::Constant(constant) = &mut self.data {
            constant.is_expression = false;
        }
        self
    }

    /// Only for an operand whose type has been checked.
    pub fn numeric(self) -> Numeric {
        self.ty
            .numeric()
            .unwrap_or(Numeric::vector(Scalar::Bool, 1))
    }
}

/// `None` for an infinity or a NaN, which naga refuses as a literal.
pub fn literal(scalar: Scalar, bits: u64) -> Option<Literal> {
    Some(match scalar.held_as() {
        _ if scalar.is_float() && !fold::to_float(scalar, bits).is_finite() => return None,
        Scalar::Bool => Literal::Bool(bits != 0),
        Scalar::I32 => Literal::I32(bits as i32),
        Scalar::I64 => Literal::I64(bits as i64),
        Scalar::U64 => Literal::U64(bits),
        Scalar::F16 => Literal::F16(f16::from_bits(bits as u16)),
        Scalar::F32 => Literal::F32(f32::from_bits(bits as u32)),
        Scalar::F64 => Literal::F64(f64::from_bits(bits)),
        _ => Literal::U32(bits as u32),
    })
}

impl<'a> Lowerer<'a, '_> {
    pub(super) fn place(&self, ty: Type, place: Place<'a>) -> Operand<'a> {
        Operand::new(ty, Data::Place(self.arena.alloc(place)))
    }

    /// The same operand. If it is a place, `read_only` says what forbids writing to it.
    pub(super) fn with_read_only(
        &self,
        operand: Operand<'a>,
        read_only: Option<&'static str>,
    ) -> Operand<'a> {
        match operand.data {
            Data::Place(&place) => self.place(operand.ty, Place { read_only, ..place }),
            _ => operand,
        }
    }

    pub(super) fn scalar(&self, scalar: Scalar, bits: u64) -> Operand<'a> {
        self.folded(Numeric::vector(scalar, 1), &[], |_| bits)
    }

    pub(super) fn uint(&self, value: u32) -> Operand<'a> {
        self.scalar(Scalar::U32, value.into())
    }

    pub(super) fn int(&self, value: i32) -> Operand<'a> {
        self.scalar(Scalar::I32, value as u64)
    }

    /// The constant that has been computed from the constants `from`, component by component.
    pub(super) fn folded(
        &self,
        ty: Numeric,
        from: &[Operand<'a>],
        component: impl FnMut(usize) -> u64,
    ) -> Operand<'a> {
        let bits = self.arena.alloc_slice_fill_with(ty.components(), component);
        let is_expression = from.iter().all(|it| it.is_constant_expression());
        Operand::known(ty.into(), bits, is_expression)
    }

    fn scalar_value(&mut self, scalar: Scalar, bits: u64) -> Value {
        let key = (scalar.held_as(), bits);
        if let Some(&known) = self.body.literals.get(&key) {
            return known;
        }
        let Some(literal) = literal(scalar, bits) else {
            let expr = self.scalar_value(Scalar::U32, fold::convert(scalar, Scalar::F32, bits));
            let float = Operand::value(Type::FLOAT, self.cast(expr, naga::ScalarKind::Float, None));
            let converted = self.convert(float, scalar);
            return self.number(converted);
        };
        let value = self.add_unemitted(Expression::Literal(literal));
        self.body.literals.insert(key, value);
        value
    }

    /// The expression for a scalar, vector or matrix that has been loaded.
    pub(super) fn number(&mut self, operand: Operand<'a>) -> Value {
        let (ty, bits) = match operand.data {
            Data::Value(value) => return value,
            Data::Constant(constant) if !self.is_checking => (operand.numeric(), constant.bits),
            _ => return self.nothing,
        };
        let Some((_, count)) = ty.parts() else {
            return self.scalar_value(ty.scalar, bits[0]);
        };
        if !ty.is_matrix() && bits.iter().all(|&other| other == bits[0]) {
            let value = self.scalar_value(ty.scalar, bits[0]);
            return self.emit(Expression::Splat {
                size: vector_size(ty.rows),
                value,
            });
        }
        let components = Vec::from_iter((0..count).map(|index| {
            let part = self.part(operand, index);
            self.number(part)
        }));
        let ty = self.numeric_type(ty);
        self.emit(Expression::Compose { ty, components })
    }

    /// The expression for any data that has been loaded.
    pub(super) fn handle(&mut self, operand: Operand<'a>) -> Result<Value> {
        let (Data::Constant(Constant { bits, .. }), None, false) =
            (operand.data, operand.ty.numeric(), self.is_checking)
        else {
            return Ok(self.number(operand));
        };
        let (ty, key) = (self.naga_type(operand.ty)?, (operand.ty, bits.as_ptr()));
        if !self.constants.contains_key(&key) {
            let Some(init) = self.module_expression(operand)? else {
                let mut components = Vec::new();
                for index in 0..self.types.part_count(operand.ty).unwrap_or(0) {
                    let part = self.part(operand, index);
                    components.push(self.handle(part)?);
                }
                return Ok(self.emit(Expression::Compose { ty, components }));
            };
            let constant = naga::Constant {
                name: None,
                ty,
                init,
            };
            self.constants
                .insert(key, self.module.constants.append(constant, self.span));
        }
        Ok(self.add_unemitted(Expression::Constant(self.constants[&key])))
    }

    /// A constant as one of the module's own expressions. `None` if a float in it is not finite.
    pub(super) fn module_expression(&mut self, constant: Operand<'a>) -> Result<Option<Value>> {
        self.step()?;
        let expression = if let Some(scalar) = constant.ty.as_scalar() {
            constant
                .bits()
                .and_then(|bits| literal(scalar, bits))
                .map(Expression::Literal)
        } else {
            let mut components = Vec::new();
            for index in 0..self.types.part_count(constant.ty).unwrap_or(0) {
                let part = self.part(constant, index);
                let Some(component) = self.module_expression(part)? else {
                    return Ok(None);
                };
                components.push(component);
            }
            Some(Expression::Compose {
                ty: self.naga_type(constant.ty)?,
                components,
            })
        };
        Ok(expression
            .map(|expression| self.module.global_expressions.append(expression, self.span)))
    }

    pub(super) fn zero(&mut self, ty: Type) -> Result<Operand<'a>> {
        if self.is_checking {
            return Ok(Operand::value(ty, self.nothing));
        }
        let zero = Expression::ZeroValue(self.naga_type(ty)?);
        Ok(Operand::value(ty, self.add_unemitted(zero)))
    }

    /// Joins loaded parts that have the right types. Those of a vector may be vectors.
    pub(super) fn compose(&mut self, ty: Type, parts: &[Operand<'a>]) -> Result<Operand<'a>> {
        if let ([only], Type::Numeric(_)) = (parts, ty) {
            return Ok(*only);
        }
        let constants = || parts.iter().filter_map(|part| part.constant());
        if constants().count() == parts.len() {
            let count = constants().map(|part| part.bits.len()).sum();
            if count > MAX_STEPS {
                return self.beyond_limit("this constant", format_args!("{MAX_STEPS} scalars"));
            }
            let mut scalars = constants().flat_map(|part| part.bits);
            let bits = self
                .arena
                .alloc_slice_fill_with(count, |_| scalars.next().copied().unwrap_or(0));
            let is_expression = constants().all(|part| part.is_expression);
            return Ok(Operand::known(ty, bits, is_expression));
        } else if self.is_checking {
            return Ok(Operand::value(ty, self.nothing));
        }
        let is_vector = ty.numeric().is_some_and(|ty| !ty.is_matrix());
        let mut components = Vec::with_capacity(parts.len());
        for &part in parts {
            match part.constant() {
                // naga's evaluator, which wgpu may run over the module, misreads nested constants.
                Some(Constant { bits, .. }) if is_vector => {
                    components.extend(
                        bits.iter()
                            .map(|&bits| self.scalar_value(part.numeric().scalar, bits)),
                    );
                }
                _ => components.push(self.handle(part)?),
            }
        }
        let composed = Expression::Compose {
            ty: self.naga_type(ty)?,
            components,
        };
        Ok(self.compute(ty, composed))
    }

    /// A scalar, vector or matrix whose components or columns `part` gives.
    pub(super) fn build(
        &mut self,
        ty: Numeric,
        mut part: impl FnMut(&mut Self, u32) -> Operand<'a>,
    ) -> Operand<'a> {
        let Some((_, count)) = ty.parts() else {
            return part(self, 0);
        };
        let mut parts = [Operand::VOID; 4];
        for index in 0..count {
            parts[index as usize] = part(self, index);
        }
        self.compose(ty.into(), &parts[..count as usize])
            .expect("no limit applies to a vector or a matrix")
    }
}
