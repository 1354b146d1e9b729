//! The functions that take a texture, and above all those that need a sampler.

use naga::{ImageQuery, SampleLevel, SwizzleComponent};

use super::texture_names::{Level, Operation};
use super::*;
use crate::types::{Class, Dimension, Opaque};

/// The arguments of a sample or a gather.
#[derive(Clone, Copy)]
struct Lookup<'a> {
    texture: Operand<'a>,
    ty: Opaque,
    point: Operand<'a>,
    layer: Option<Operand<'a>>,
    reference: Option<Operand<'a>>,
    offset: Option<Operand<'a>>,
    /// An explicit level, or else a bias.
    level: Option<Operand<'a>>,
    gradients: Option<[Operand<'a>; 2]>,
}

fn is_zero(operand: &Operand<'_>) -> bool {
    operand
        .constant()
        .is_some_and(|it| it.bits.iter().all(|&bits| bits << 33 == 0))
}

impl<'a> Lowerer<'a, '_> {
    pub(super) fn call_texture_function(
        &mut self,
        function: TextureFunction,
        arguments: &[Operand<'a>],
    ) -> Result<Option<Operand<'a>>> {
        let Some((&texture, rest)) = arguments.split_first() else {
            return Ok(None);
        };
        let Type::Opaque(ty) = texture.ty else {
            return Ok(None);
        };
        let is_cube = ty.dimension == Dimension::Cube;
        if (ty.class != function.class
            && (ty.class, function.class) != (Class::Combined, Class::Texture))
            || function
                .legacy
                .is_some_and(|legacy| legacy != (ty.dimension, ty.is_arrayed, ty.is_shadow))
            || (is_cube && (function.has_offset || function.operation == Operation::GatherOffsets))
        {
            return Ok(None);
        }
        let filters =
            ty.class == Class::Combined && !ty.is_multisampled && ty.dimension != Dimension::Buffer;
        match function.operation {
            Operation::Sample { projects, level }
                if filters && !(projects && (is_cube || ty.is_arrayed)) =>
            {
                let Some(lookup) = self.sample_arguments(
                    texture,
                    ty,
                    (projects, level, function.has_offset),
                    rest,
                )?
                else {
                    return Ok(None);
                };
                let result = self.sample(lookup, level == Level::Explicit)?;
                // `shadow2D` gives a vector on the desktop, and its namesake with `EXT` a scalar in ES.
                let is_vector = function.legacy.is_some()
                    && ty.is_shadow
                    && self.dialect.profile != crate::preprocess::Profile::Es;
                if is_vector {
                    self.formula("vec4(x.xxx, 1)", result.numeric(), &[result])
                        .map(Some)
                } else {
                    Ok(Some(result))
                }
            }
            Operation::Gather | Operation::GatherOffsets
                if filters && ty.axes() > 1 && ty.dimension != Dimension::D3 =>
            {
                self.gather(texture, ty, function, rest)
            }
            _ => self.call_texel_function(function, texture, ty, rest),
        }
    }

    /// Splits the coordinates, and takes the reference from them unless it follows them.
    fn lookup(
        &mut self,
        texture: Operand<'a>,
        ty: Opaque,
        projects: bool,
        is_gather: bool,
        rest: &mut &[Operand<'a>],
    ) -> Result<Option<Lookup<'a>>> {
        let (axes, address) = (ty.axes(), ty.axes() + u8::from(ty.is_arrayed));
        let is_apart = ty.is_shadow && (is_gather || address == 4);
        let size = match rest.first().and_then(|first| first.ty.numeric()) {
            Some(given) if projects && (given.rows == 4 || ty.is_shadow) => 4,
            _ if projects => axes + 1,
            _ if ty.is_shadow && !is_apart => address.max(2) + 1,
            _ => address,
        };
        let Some(mut all) = self.take_argument(rest, Type::vector(Scalar::F32, size)) else {
            return Ok(None);
        };
        let mut reference = if is_apart {
            self.take_argument(rest, Type::FLOAT)
        } else {
            None
        };
        if projects {
            let divisor = self.part(all, u32::from(size) - 1);
            all = self.apply(Binary::Divide, all, divisor);
        }
        if ty.is_shadow && !is_apart {
            reference = Some(self.part(all, address.max(2).into()));
        }
        let layer = ty.is_arrayed.then(|| {
            let layer = self.part(all, axes.into());
            let nearest = self.math(naga::MathFunction::Round, layer.numeric(), &[layer]);
            self.convert(nearest, Scalar::I32)
        });
        let point = self.components(all, 0, axes)?;
        let lookup = Lookup {
            texture,
            ty,
            point,
            layer,
            reference,
            offset: None,
            level: None,
            gradients: None,
        };
        Ok((reference.is_some() == ty.is_shadow).then_some(lookup))
    }

    fn sample_arguments(
        &mut self,
        texture: Operand<'a>,
        ty: Opaque,
        (projects, level, has_offset): (bool, Level, bool),
        mut rest: &[Operand<'a>],
    ) -> Result<Option<Lookup<'a>>> {
        let (rest, vector) = (&mut rest, |scalar| Type::vector(scalar, ty.axes()));
        let lookup = self.lookup(texture, ty, projects, false, rest)?;
        let complete = |mut lookup: Lookup<'a>| {
            match level {
                Level::Explicit => {
                    lookup.level = Some(
                        self.take_argument(rest, Type::FLOAT)
                            .filter(|_| ty.has_levels())?,
                    )
                }
                Level::Gradient => {
                    lookup.gradients = Some([
                        self.take_argument(rest, vector(Scalar::F32))?,
                        self.take_argument(rest, vector(Scalar::F32))?,
                    ]);
                }
                Level::Implicit => {}
            }
            if has_offset {
                lookup.offset = Some(self.take_argument(rest, vector(Scalar::I32))?);
            }
            if level == Level::Implicit && self.source.stage == Stage::Fragment && ty.has_levels() {
                lookup.level = self.take_argument(rest, Type::FLOAT);
            }
            rest.is_empty().then_some(lookup)
        };
        Ok(lookup.and_then(complete))
    }

    /// The size of the first level, as floats.
    fn extent(&mut self, lookup: &Lookup<'a>) -> Result<Operand<'a>> {
        let ty = Numeric::vector(Scalar::F32, lookup.ty.axes());
        self.query(lookup.texture, ImageQuery::Size { level: None }, ty)
    }

    fn sample(&mut self, mut lookup: Lookup<'a>, is_explicit: bool) -> Result<Operand<'a>> {
        let ty = lookup.ty;
        let has_derivatives = self.source.stage == Stage::Fragment && lookup.ty.has_levels();
        if lookup
            .offset
            .is_some_and(|offset| offset.constant().is_none())
        {
            return self.invalid("the offset must be a constant expression");
        }
        let is_plain = lookup
            .level
            .iter()
            .chain(lookup.gradients.iter().flatten())
            .all(is_zero);
        if ty.scalar != Scalar::F32 && !self.is_checking {
            if self.source.is_portable {
                return self.nearest_integer_texel(lookup, is_plain);
            }
            self.declaration_of(lookup.texture.handles)
                .map(|id| self.note(Fact::SamplesIntegers(id)));
        }
        let is_depth = self.note_comparison(&lookup)?;
        let level = match (lookup.level, lookup.gradients) {
            _ if !ty.has_levels() || (is_plain && (is_explicit || lookup.gradients.is_some())) => {
                SampleLevel::Zero
            }
            _ if is_plain && has_derivatives => SampleLevel::Auto,
            _ if is_plain => SampleLevel::Zero,
            _ if ty.is_shadow => {
                return self.unsupported(
                    "a shadow lookup at another level",
                    "give the constant 0 as its level, bias or gradient",
                );
            }
            (_, Some(gradients)) => {
                let [x, y] = gradients.map(|gradient| self.number(gradient));
                SampleLevel::Gradient { x, y }
            }
            (Some(level), _) if is_explicit => {
                let level = if is_depth {
                    self.convert(level, Scalar::I32)
                } else {
                    level
                };
                SampleLevel::Exact(self.number(level))
            }
            (Some(bias), _) if !is_depth && ty.dimension != Dimension::D1 => {
                SampleLevel::Bias(self.number(bias))
            }
            _ => {
                return self.unsupported(
                    "a bias on this texture",
                    "use `textureLod` or `textureGrad`",
                );
            }
        };
        let value = self.emit_lookup(&mut lookup, level, None)?;
        if ty.is_shadow {
            Ok(Operand::value(Type::FLOAT, value))
        } else {
            self.texel(lookup.texture, ty, value, false)
        }
    }

    /// Notes what a comparison says about separate textures and samplers, and returns whether the
    /// texture has depths.
    fn note_comparison(&mut self, lookup: &Lookup<'a>) -> Result<bool> {
        let texture = self.declaration_of(lookup.texture.handles);
        if let Some(sampler) = self.declaration_of(lookup.texture.handles.and_then(|it| it.sampler))
        {
            if lookup.ty.is_shadow {
                texture
                    .into_iter()
                    .chain([sampler])
                    .for_each(|id| _ = self.note(Fact::Compares(id)));
            } else if self.compares(sampler) {
                return self.unsupported(
                    "using one `sampler` with and without a comparison",
                    "declare two",
                );
            }
        }
        Ok(texture.is_some_and(|id| self.compares(id)))
    }

    fn emit_lookup(
        &mut self,
        lookup: &mut Lookup<'a>,
        level: SampleLevel,
        gather: Option<SwizzleComponent>,
    ) -> Result<Value> {
        // Only a gather has an offset that varies, and it reads the first level.
        let moved = lookup.offset.take_if(|offset| offset.constant().is_none());
        let mut point = lookup.point;
        if moved.is_some() || lookup.ty.dimension == Dimension::Rectangle {
            let (extent, moved) = (self.extent(lookup)?, moved.unwrap_or(self.int(0)));
            let text = if lookup.ty.dimension == Dimension::Rectangle {
                "(x + T(z)) / y"
            } else {
                "x + T(z) / y"
            };
            point = self.formula(text, point.numeric(), &[point, extent, moved])?;
        }
        let image = self.texture_value(lookup.texture)?;
        let sampler = self.sampler_value(lookup.texture)?;
        let [array_index, offset, depth_ref] =
            [lookup.layer, lookup.offset, lookup.reference].map(|it| it.map(|it| self.number(it)));
        let coordinate = self.number(point);
        Ok(self.emit(Expression::ImageSample {
            image,
            sampler,
            gather,
            coordinate,
            array_index,
            offset,
            level,
            depth_ref,
            clamp_to_edge: false,
        }))
    }

    /// The four channels in GLSL's type, from what naga gives for the texture as it is declared.
    pub(super) fn texel(
        &mut self,
        texture: Operand<'a>,
        ty: Opaque,
        value: Value,
        is_gather: bool,
    ) -> Result<Operand<'a>> {
        let declaration = self
            .declaration_of(texture.handles)
            .filter(|_| !self.is_checking);
        if !is_gather && declaration.is_some_and(|id| self.compares(id)) {
            let depth = Operand::value(Type::FLOAT, value);
            return self.formula("vec4(x, 0, 0, 1)", depth.numeric(), &[depth]);
        }
        let is_disguised = declaration.is_some_and(|id| self.knows(Fact::SamplesIntegers(id)));
        let channels = Operand::value(
            Type::vector(if is_disguised { Scalar::F32 } else { ty.scalar }, 4),
            value,
        );
        Ok(self.regroup(channels, ty.scalar))
    }

    /// naga gathers integers, and that follows the sampler's address modes. At a texel's far corner,
    /// it is the last of the four.
    fn nearest_integer_texel(
        &mut self,
        mut lookup: Lookup<'a>,
        is_plain: bool,
    ) -> Result<Operand<'a>> {
        if !is_plain || lookup.ty.dimension != Dimension::D2 {
            return self.unsupported(
                "through wgpu, this lookup on an integer texture",
                "use `texelFetch`",
            );
        }
        let extent = self.extent(&lookup)?;
        lookup.point = self.formula(
            "(floor(x * y) + 1) / y",
            extent.numeric(),
            &[lookup.point, extent],
        )?;
        let (ty, mut channels) = (Type::vector(lookup.ty.scalar, 4), Vec::new());
        for component in SwizzleComponent::XYZW {
            let four = self.emit_lookup(&mut lookup, SampleLevel::Zero, Some(component))?;
            channels.push(self.part(Operand::value(ty, four), 3));
        }
        self.compose(ty, &channels)
    }

    fn gather(
        &mut self,
        texture: Operand<'a>,
        ty: Opaque,
        function: TextureFunction,
        mut rest: &[Operand<'a>],
    ) -> Result<Option<Operand<'a>>> {
        let (rest, pair) = (&mut rest, Type::vector(Scalar::I32, 2));
        let Some(mut lookup) = self.lookup(texture, ty, false, true, rest)? else {
            return Ok(None);
        };
        let has_four = function.operation == Operation::GatherOffsets;
        let wanted = if has_four {
            Some(self.types.array_of(pair, Length::Fixed(4)))
        } else {
            function.has_offset.then_some(pair)
        };
        lookup.offset = wanted.and_then(|wanted| self.take_argument(rest, wanted));
        let component = if ty.is_shadow {
            None
        } else {
            self.take_argument(rest, Type::INT)
        };
        if !rest.is_empty() || lookup.offset.is_some() != wanted.is_some() {
            return Ok(None);
        }
        let Some(component @ 0..4) = component.map_or(Some(0), Operand::bits) else {
            return self.invalid("the component must be a constant from 0 to 3");
        };
        if self.note_comparison(&lookup)? && component > 0 {
            return self.unsupported(
                "gathering this component of a depth texture",
                "gather component 0",
            );
        }
        let gather = |this: &mut Self, mut lookup: Lookup<'a>| {
            let value = this.emit_lookup(
                &mut lookup,
                SampleLevel::Zero,
                Some(SwizzleComponent::XYZW[component as usize]),
            )?;
            this.texel(texture, ty, value, true)
        };
        let Some(offsets) = lookup.offset.filter(|_| has_four) else {
            return gather(self, lookup).map(Some);
        };
        let mut texels = Vec::new();
        for index in 0..4 {
            lookup.offset = Some(self.part(offsets, index));
            let four = gather(self, lookup)?;
            texels.push(self.part(four, 3));
        }
        self.compose(Type::vector(ty.scalar, 4), &texels).map(Some)
    }
}
