//! The functions on textures and images that need no sampler.

use naga::{AtomicFunction, ImageQuery, Statement, StorageFormat};

use super::texture_names::Operation;
use super::*;
use crate::types::{Class, Dimension, Opaque};

const INT: Numeric = Numeric::vector(Scalar::I32, 1);

impl<'a> Lowerer<'a, '_> {
    pub(super) fn call_texel_function(
        &mut self,
        function: TextureFunction,
        texture: Operand<'a>,
        ty: Opaque,
        mut rest: &[Operand<'a>],
    ) -> Result<Option<Operand<'a>>> {
        let (operation, rest) = (function.operation, &mut rest);
        let result = match operation {
            Operation::Size => {
                let level = self.take_argument(rest, Type::INT);
                (level.is_some() == ty.has_levels()).then(|| self.size(texture, ty, level))
            }
            Operation::Levels if ty.has_levels() => {
                Some(self.query(texture, ImageQuery::NumLevels, INT))
            }
            Operation::Samples if ty.is_multisampled => {
                Some(self.query(texture, ImageQuery::NumSamples, INT))
            }
            Operation::Fetch if ty.is_shadow || ty.dimension == Dimension::Cube => None,
            Operation::Fetch | Operation::Load => {
                self.fetch(function, texture, ty, rest).transpose()
            }
            Operation::Store | Operation::Atomic(_) => {
                self.write_texel(operation, texture, ty, rest).transpose()
            }
            _ => None,
        };
        Ok(result.transpose()?.filter(|_| rest.is_empty()))
    }

    /// The answer has type `ty`, and not naga's `uint`s.
    pub(super) fn query(
        &mut self,
        texture: Operand<'a>,
        query: ImageQuery,
        ty: Numeric,
    ) -> Result<Operand<'a>> {
        let image = self.texture_value(texture)?;
        let answer = self.compute(ty.of(Scalar::U32), Expression::ImageQuery { image, query });
        Ok(self.convert(answer, ty.scalar))
    }

    fn size(
        &mut self,
        texture: Operand<'a>,
        ty: Opaque,
        level: Option<Operand<'a>>,
    ) -> Result<Operand<'a>> {
        let is_cube = ty.dimension == Dimension::Cube;
        let level = level.map(|level| self.number(level));
        let axes = if is_cube { 2 } else { ty.axes() };
        let size = self.query(
            texture,
            ImageQuery::Size { level },
            Numeric::vector(Scalar::I32, axes),
        )?;
        if !ty.is_arrayed {
            return Ok(size);
        }
        let mut layers = self.query(texture, ImageQuery::NumLayers, INT)?;
        if is_cube && ty.class == Class::Image {
            layers = self.apply(Binary::Divide, layers, self.int(6));
        }
        self.compose(Type::vector(Scalar::I32, axes + 1), &[size, layers])
    }

    /// Takes the coordinates of a texel, and splits off its layer.
    fn texel_address(
        &mut self,
        ty: Opaque,
        rest: &mut &[Operand<'a>],
    ) -> Result<Option<(Operand<'a>, Option<Value>)>> {
        if ty.class == Class::SubpassInput {
            self.require_stage(Stage::Fragment, "`subpassLoad`")?;
            // Cutting off the fraction gives the pixel, wherever its centre is said to be.
            return Ok(Some((
                self.formula(
                    "ivec2(gl_FragCoord.xy)",
                    Numeric::vector(Scalar::I32, 2),
                    &[],
                )?,
                None,
            )));
        }
        let Some(all) = self.take_argument(
            rest,
            Type::vector(Scalar::I32, ty.axes() + u8::from(ty.has_layers())),
        ) else {
            return Ok(None);
        };
        let layer = ty.has_layers().then(|| self.part(all, ty.axes().into()));
        Ok(Some((
            self.components(all, 0, ty.axes())?,
            layer.map(|layer| self.number(layer)),
        )))
    }

    /// Refuses what the image's own qualifiers forbid.
    fn check_access(&self, image: Operand<'a>, forbidden: Flags) -> Result<()> {
        let flags = self
            .declaration_of(image.handles)
            .map_or(Flags::empty(), |id| self.globals[id.index()].flags);
        match (flags & forbidden).iter_names().next() {
            Some((name, _)) => self.invalid(format!("this image is `{}`", name.to_lowercase())),
            None => Ok(()),
        }
    }

    fn fetch(
        &mut self,
        function: TextureFunction,
        texture: Operand<'a>,
        ty: Opaque,
        rest: &mut &[Operand<'a>],
    ) -> Result<Option<Operand<'a>>> {
        let Some((mut point, array_index)) = self.texel_address(ty, rest)? else {
            return Ok(None);
        };
        let has_number = ty.has_levels() || ty.is_multisampled;
        let number = if has_number {
            self.take_argument(rest, Type::INT)
        } else {
            None
        };
        let offset = if function.has_offset {
            self.take_argument(rest, point.ty)
        } else {
            None
        };
        if number.is_some() != has_number || offset.is_some() != function.has_offset {
            return Ok(None);
        }
        if let Some(offset) = offset {
            point = self.apply(Binary::Add, point, offset);
        }
        self.check_access(texture, Flags::WRITEONLY)?;
        let (image, coordinate) = (self.texture_value(texture)?, self.number(point));
        let number = (ty.class != Class::Image).then(|| self.number(number.unwrap_or(self.int(0))));
        let (sample, level) = if ty.is_multisampled {
            (number, None)
        } else {
            (None, number)
        };
        let value = self.emit(Expression::ImageLoad {
            image,
            coordinate,
            array_index,
            sample,
            level,
        });
        self.texel(texture, ty, value, false).map(Some)
    }

    fn write_texel(
        &mut self,
        operation: Operation,
        texture: Operand<'a>,
        ty: Opaque,
        rest: &mut &[Operand<'a>],
    ) -> Result<Option<Operand<'a>>> {
        let Some((point, array_index)) = self.texel_address(ty, rest)? else {
            return Ok(None);
        };
        let declaration = self.declaration_of(texture.handles);
        let fun = match operation {
            Operation::Atomic(Atomic::Modify(fun))
                if ty.scalar != Scalar::F32 && !matches!(fun, AtomicFunction::Exchange { .. }) =>
            {
                Some(fun)
            }
            Operation::Atomic(_) => {
                return self.unsupported("this atomic operation on an image", "use a `buffer`");
            }
            _ => None,
        };
        if fun.is_some()
            && let Some(id) = declaration
        {
            if !matches!(
                self.globals[id.index()].layout.format,
                None | Some(StorageFormat::R32Sint | StorageFormat::R32Uint)
            ) {
                return self.invalid(
                    "an atomic operation needs an image whose format is `r32i` or `r32ui`",
                );
            }
            self.note(Fact::HasAtomics(id));
        }
        self.check_access(
            texture,
            if fun.is_some() {
                Flags::READONLY | Flags::WRITEONLY
            } else {
                Flags::READONLY
            },
        )?;
        let (image, coordinate) = (self.texture_value(texture)?, self.number(point));
        let Some(value) = self.take_argument(
            rest,
            Type::vector(ty.scalar, if fun.is_some() { 1 } else { 4 }),
        ) else {
            return Ok(None);
        };
        let result = Operand::new(value.ty, Data::Unavailable);
        let value = self.number(value);
        self.push(match fun {
            Some(fun) => Statement::ImageAtomic {
                image,
                coordinate,
                array_index,
                fun,
                value,
            },
            None => Statement::ImageStore {
                image,
                coordinate,
                array_index,
                value,
            },
        });
        Ok(Some(if fun.is_some() { result } else { Operand::VOID }))
    }
}
