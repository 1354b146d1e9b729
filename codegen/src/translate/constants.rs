//! Literals, the module's constants, and the constant data of the code object.

use naga::{Expression, Handle, Literal, Type};

use super::places::Place;

use super::{Evaluated, Scalars, Translator, invalid};
use crate::error::{Error, ErrorKind, Result};
use crate::ir::{MemoryId, Value};

impl Translator<'_> {
    fn check_constant_bytes(&self, bytes: u64) -> Result<()> {
        let limit = self.b.chip.max_constant_bytes;
        if bytes > limit.into() {
            return Err(Error::new(
                ErrorKind::Limit,
                format!("the constant arrays are beyond the limit of {limit} bytes"),
            ));
        }
        Ok(())
    }

    pub(super) fn literal(&mut self, literal: Literal) -> Scalars {
        let bits = match literal {
            Literal::F32(number) => return self.word(number.to_bits()),
            Literal::U32(number) => return self.word(number),
            Literal::I32(number) => return self.word(number as u32),
            Literal::Bool(truth) => return self.gather(&[Value::boolean(truth)]),
            Literal::F16(number) => number.to_bits().into(),

            Literal::F64(number) | Literal::AbstractFloat(number) => number.to_bits(),
            Literal::U16(number) => number.into(),

            Literal::U64(number) => number,
            Literal::I16(number) => number as u64,

            Literal::I64(number) | Literal::AbstractInt(number) => number as u64,
        };
        self.buffers.types.has_other_widths |= literal.width() != 4;
        self.generate(u32::from(literal.width()).div_ceil(4), |this, word| {
            this.b.constant((bits >> (32 * word)) as u32)
        })
    }

    #[inline]
    fn word(&mut self, bits: u32) -> Scalars {
        self.generate(1, |this, _| this.b.constant(bits))
    }

    pub(super) fn zero_value(&mut self, ty: Handle<Type>) -> Result<Evaluated> {
        let shape = self.shape(ty)?;
        self.value_at(Place::Zeros, shape)
    }

    /// The value of one of the module's constant expressions.
    pub(super) fn module_constant(&mut self, handle: Handle<Expression>) -> Result<Evaluated> {
        if let Evaluated::NotYet = self.buffers.constants[handle.index()] {
            let value = match self.shader.module.global_expressions[handle] {
                Expression::ZeroValue(ty) => self.zero_value(ty)?,
                _ => {
                    let shape = self
                        .buffers
                        .types
                        .resolve(self.shader.module, &self.shader.info[handle])?;
                    self.check_constant_bytes(4 * u64::from(self.buffers.types.words(shape)))?;
                    let start = self.buffers.scalars.len();
                    self.push_constant(handle)?;
                    let scalars = self.scalars_since(start);
                    if self.buffers.types.is_bulky(shape) {
                        let place = self.constant_place(scalars)?;
                        Evaluated::Stored(self.keep(place, shape))
                    } else {
                        Evaluated::Scalars(scalars)
                    }
                }
            };
            self.buffers.constants[handle.index()] = value;
        }
        Ok(self.buffers.constants[handle.index()])
    }

    /// Recurses only as deep as the constant's type.
    fn push_constant(&mut self, mut handle: Handle<Expression>) -> Result<()> {
        let module = self.shader.module;
        while let Expression::Constant(constant) = module.global_expressions[handle] {
            handle = module.constants[constant].init;
        }
        let expression = &module.global_expressions[handle];
        let folded = self.buffers.folded.get(expression).map(Expression::Literal);
        match *folded.as_ref().unwrap_or(expression) {
            Expression::Literal(literal) => {
                self.literal(literal);
            }
            Expression::ZeroValue(ty) => {
                let shape = self.shape(ty)?;
                self.zeros(shape);
            }
            Expression::Compose { ref components, .. } => {
                components
                    .iter()
                    .try_for_each(|&component| self.push_constant(component))?;
            }
            Expression::Splat { size, value } => {
                (0..size as u8).try_for_each(|_| self.push_constant(value))?
            }
            _ => {
                let span = module.global_expressions.get_span(handle).to_range();
                return Err(invalid("naga left a constant unevaluated").at(span));
            }
        }
        Ok(())
    }

    pub(super) fn is_constant(&self, scalars: Scalars) -> bool {
        self.buffers.scalars[scalars.range()]
            .iter()
            .all(|value| value.is_constant())
    }

    /// Puts constants into the code object, once however often they are used.
    pub(super) fn constant_place(&mut self, scalars: Scalars) -> Result<Place> {
        let func = &mut self.b.func;
        let words = self.buffers.scalars[scalars.range()]
            .iter()
            .map(|&value| match value {
                Value::TRUE => 1,
                _ => func.bits(value).unwrap_or(0),
            });
        let bytes: Vec<u8> = words.flat_map(u32::to_le_bytes).collect();
        let offset = *self
            .buffers
            .constant_offsets
            .entry(bytes)
            .or_insert_with_key(|bytes| {
                func.constant_data.extend_from_slice(bytes);
                (func.constant_data.len() - bytes.len()) as u32
            });
        self.check_constant_bytes(self.b.func.constant_data.len() as u64)?;
        Ok(Place::in_memory(MemoryId::CONSTANTS, offset, None))
    }
}
