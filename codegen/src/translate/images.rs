//! The texture built-ins, as requests for the target to build.

use hotshade_isa::abi::{Sampling, Stage, TextureFormat, ViewDimension};
use naga::{
    AtomicFunction, Expression, Handle, ImageClass, ImageDimension, ImageQuery, SampleLevel,
    Scalar, ScalarKind, StorageAccess, StorageFormat, TypeInner,
};

use super::bindings::Bound;
use super::conversions::convert;
use super::places::Place;
use super::types::has_long_texels;
use super::{Evaluated, Scalars, Translator, invalid};
use crate::abi::TextureProperty::{self, Levels, Size};
use crate::builder::ImageRequest;
use crate::error::Result;
use crate::ir::{ImageAccess, ImageAction, Level, Op, Value};

type Operand = Handle<Expression>;

/// A texture or a sampler.
#[derive(Clone, Copy)]
struct Entry {
    number: (u32, u32),
    descriptor: Value,
    is_element: bool,
}

fn view_dimension(dimension: ImageDimension, is_array: bool, class: ImageClass) -> ViewDimension {
    use ViewDimension as V;
    let [single, array] = match dimension {
        _ if class.is_multisampled() => [V::D2Multisampled, V::D2MultisampledArray],
        ImageDimension::D1 => [V::D1, V::D1Array],
        ImageDimension::D2 => [V::D2, V::D2Array],
        ImageDimension::D3 => [V::D3; 2],
        ImageDimension::Cube => [V::Cube, V::CubeArray],
    };
    if is_array { array } else { single }
}

fn texture_format(format: StorageFormat) -> TextureFormat {
    macro_rules! by_name {
        ($($name:ident)*) => { match format { $(StorageFormat::$name => TextureFormat::$name,)* } };
    }
    by_name!(
        R8Unorm R8Snorm R8Uint R8Sint Rg8Unorm Rg8Snorm Rg8Uint Rg8Sint
        Rgba8Unorm Rgba8Snorm Rgba8Uint Rgba8Sint Bgra8Unorm
        R16Unorm R16Snorm R16Uint R16Sint R16Float Rg16Unorm Rg16Snorm Rg16Uint Rg16Sint Rg16Float
        Rgba16Unorm Rgba16Snorm Rgba16Uint Rgba16Sint Rgba16Float
        R32Uint R32Sint R32Float Rg32Uint Rg32Sint Rg32Float Rgba32Uint Rgba32Sint Rgba32Float
        Rgb10a2Uint Rgb10a2Unorm Rg11b10Ufloat R64Uint
    )
}

impl Translator<'_> {
    fn entry(&mut self, handle: Operand) -> Result<Entry> {
        let (Place::Entry { binding, element }, _) = self.pointee(handle)? else {
            return Err(invalid("a texture or sampler is not a binding"));
        };
        let Bound { layout, number, .. } = self.buffers.bindings[binding as usize];
        Ok(Entry {
            number: (layout.group, layout.binding),
            descriptor: self.tables.descriptor(self.b, number, element),
            is_element: layout.count > 1,
        })
    }

    /// A request with nothing but the texture, and that texture's class.
    fn request(
        &mut self,
        action: ImageAction,
        image: Operand,
    ) -> Result<(ImageRequest, ImageClass)> {
        let ty = self.frame.info[image]
            .ty
            .inner_with(&self.shader.module.types);
        let TypeInner::Image {
            dim,
            arrayed,
            class,
        } = *ty
        else {
            return Err(invalid("an operand is not a texture"));
        };
        let entry = self.entry(image)?;
        let mut access = ImageAccess::new(
            action,
            view_dimension(dim, arrayed, class),
            entry.number.0 as u8,
        );
        let mut may_change = false;
        if let ImageClass::Storage {
            format,
            access: allowed,
        } = class
        {
            access.format = Some(texture_format(format));
            may_change = allowed != StorageAccess::LOAD;
        }
        let request = ImageRequest {
            access,
            texture: entry.descriptor,
            sampler: Value::ZERO,
            coordinates: [Value::ZERO; 3],
            layer: Value::ZERO,
            level: Value::ZERO,
            gradients: [[Value::ZERO; 3]; 2],
            offset: [Value::ZERO; 3],
            reference: Value::ZERO,
            data: [Value::ZERO; 4],
            may_change,
            may_be_unbound: entry.is_element,
            has_integers: self.is_named_integer_texels(image)
                || matches!(class, ImageClass::Sampled { kind, .. } if kind != ScalarKind::Float),
        };
        Ok((request, class))
    }

    /// naga samples only floats, so the GLSL front end gives this name to a texture type that says
    /// floats and has integers.
    fn is_named_integer_texels(&self, image: Operand) -> bool {
        let ty = self.frame.info[image].ty.handle();
        ty.is_some_and(|ty| {
            self.shader.module.types[ty].name.as_deref() == Some("__integer_texels")
        })
    }

    /// Up to `N` components as 32 bits each, and then zeros.
    fn words<const N: usize>(&mut self, operand: Option<Operand>) -> Result<[Value; N]> {
        let mut words = [Value::ZERO; N];
        if let Some(operand) = operand {
            let (from, numbers) = (self.scalar_type(operand), self.numbers(operand)?);
            for (word, index) in words.iter_mut().zip(numbers.range()) {
                let number = convert(
                    self.b,
                    self.buffers.scalars[index],
                    from,
                    Scalar { width: 4, ..from },
                );
                *word = self.b.narrow_float(number);
            }
        }
        Ok(words)
    }

    /// Builds `request`, and gives as many words as a texel of `class` has in the shader.
    fn read_image(&mut self, request: ImageRequest, class: ImageClass) -> Result<Scalars> {
        let entries = [request.texture, request.sampler];
        let read = |this: &mut Self, [texture, sampler]: [Value; 2]| {
            let texel = this.abi.image(
                this.b,
                &ImageRequest {
                    texture,
                    sampler,
                    ..request
                },
            );
            Ok(this.gather(&texel))
        };
        let texel = if request.access.needs_quads() {
            self.waterfall_in_quads(entries, read)?
        } else {
            self.waterfall(entries, 4, read)?
        };
        Ok(match class {
            ImageClass::Depth { .. } if request.access.action != ImageAction::Gather => {
                texel.part(0, 1)
            }
            _ if has_long_texels(class) => self.generate(8, |this, word| {
                if word < 2 {
                    this.at(texel, word)
                } else {
                    Value::small((word == 6).into())
                }
            }),
            _ => texel,
        })
    }

    pub(super) fn sample_image(&mut self, expression: &Expression) -> Result<Scalars> {
        let Expression::ImageSample {
            image,
            sampler,
            gather,
            coordinate,
            array_index,
            offset,
            level,
            depth_ref,
            clamp_to_edge,
        } = *expression
        else {
            unreachable!("only a sample comes here");
        };
        let action = if gather.is_some() {
            ImageAction::Gather
        } else {
            ImageAction::Sample
        };
        let (mut request, class) = self.request(action, image)?;
        let (texture, sampler) = (self.entry(image)?, self.entry(sampler)?);
        self.reflection.samplings.push(Sampling {
            texture: texture.number,
            sampler: sampler.number,
        });
        (request.sampler, request.access.sampler_group) =
            (sampler.descriptor, sampler.number.0 as u8);
        request.access.component = gather.map_or(0, |component| component as u8);
        request.coordinates = self.words(Some(coordinate))?;
        [request.layer] = self.words(array_index)?;
        if array_index.is_some_and(|index| self.kind(index) == ScalarKind::Sint) {
            request.layer = self.b.binary(Op::IMax, request.layer, Value::ZERO);
        }
        request.offset = self.words(offset)?;
        request.access.has_offset = request.offset != [Value::ZERO; 3];
        ([request.reference], request.access.compares) =
            (self.words(depth_ref)?, depth_ref.is_some());
        if gather.is_none() {
            self.choose_level(&mut request, level)?;
        }
        if clamp_to_edge {
            self.keep_from_edges(&mut request)?;
        }
        self.read_image(request, class)
    }

    fn choose_level(&mut self, request: &mut ImageRequest, level: SampleLevel) -> Result<()> {
        let has_quads = self.b.func.stage == Stage::Fragment;
        request.access.level = match level {
            SampleLevel::Auto if has_quads => Level::Implicit,
            SampleLevel::Bias(bias) if has_quads => {
                [request.level] = self.words(Some(bias))?;
                if request.level == Value::ZERO {
                    Level::Implicit
                } else {
                    Level::Biased
                }
            }
            SampleLevel::Exact(level) => {
                let [given] = self.words(Some(level))?;
                let from = Scalar {
                    kind: self.kind(level),
                    width: 4,
                };
                request.level = convert(self.b, given, from, Scalar::F32);
                if request.level == Value::ZERO {
                    Level::Zero
                } else {
                    Level::Exact
                }
            }
            SampleLevel::Gradient { x, y } => {
                request.gradients = [self.words(Some(x))?, self.words(Some(y))?];
                Level::Gradients
            }
            _ => Level::Zero,
        };
        Ok(())
    }

    /// Keeps the coordinates half a texel inside the first level.
    fn keep_from_edges(&mut self, request: &mut ImageRequest) -> Result<()> {
        let size = self.properties(request, &[Size(0), Size(1)])?;
        for axis in 0..2 {
            let texels = self.b.unary(Op::UToF, self.at(size, axis));
            let texel = self.b.unary(Op::FRcp, texels);
            let low = self.b.scale(texel, 0.5);
            let high = self.b.scale_and_offset(texel, -0.5, 1.0);
            let coordinate = &mut request.coordinates[axis as usize];
            *coordinate = self.b.clamp(*coordinate, low, high);
        }
        Ok(())
    }

    /// A request for the texel at integer coordinates.
    fn texel_request(
        &mut self,
        action: ImageAction,
        image: Operand,
        coordinate: Operand,
        layer: Option<Operand>,
    ) -> Result<(ImageRequest, ImageClass)> {
        let (mut request, class) = self.request(action, image)?;
        request.coordinates = self.words(Some(coordinate))?;
        [request.layer] = self.words(layer)?;
        if request.access.dimension.is_cube() {
            // The third coordinate names a face.
            let first_face = self.b.binary_with(Op::IMul, request.layer, 6);
            request.layer = self.b.binary(Op::IAdd, first_face, request.coordinates[2]);
            request.access.dimension = ViewDimension::D2Array;
        }
        Ok((request, class))
    }

    /// `level` is a sample's number if the texture has several.
    pub(super) fn load_image(
        &mut self,
        image: Operand,
        coordinate: Operand,
        layer: Option<Operand>,
        level: Option<Operand>,
    ) -> Result<Scalars> {
        let (mut request, class) =
            self.texel_request(ImageAction::Load, image, coordinate, layer)?;
        [request.level] = self.words(level)?;
        if request.level != Value::ZERO && !class.is_multisampled() {
            request.access.level = Level::Exact;
        }
        self.read_image(request, class)
    }

    /// A store, or else an atomic.
    pub(super) fn write_image(
        &mut self,
        [image, coordinate, value]: [Operand; 3],
        layer: Option<Operand>,
        atomic: Option<AtomicFunction>,
    ) -> Result<()> {
        let is_signed = self.kind(value) == ScalarKind::Sint;
        let action = match atomic {
            None => ImageAction::Store,
            Some(AtomicFunction::Add) => ImageAction::Add,
            Some(AtomicFunction::And) => ImageAction::And,
            Some(AtomicFunction::InclusiveOr) => ImageAction::Or,
            Some(AtomicFunction::ExclusiveOr) => ImageAction::Xor,
            Some(AtomicFunction::Min) if is_signed => ImageAction::IMin,
            Some(AtomicFunction::Min) => ImageAction::UMin,
            Some(AtomicFunction::Max) if is_signed => ImageAction::IMax,
            Some(AtomicFunction::Max) => ImageAction::UMax,
            Some(AtomicFunction::Exchange { compare: None }) => ImageAction::Swap,
            Some(_) => {
                return Err(invalid("textures lack this atomic operation"));
            }
        };
        let (mut request, _) = self.texel_request(action, image, coordinate, layer)?;
        let data = self.scalars(value)?;
        let data = &self.buffers.scalars[data.range()];
        for (word, &value) in request.data.iter_mut().zip(data) {
            *word = value;
        }
        let write = |this: &mut Self, [texture]: [Value; 1]| {
            this.abi.image(this.b, &ImageRequest { texture, ..request });
            Ok(Scalars::NONE)
        };
        self.unless_helper(&[], |this| this.waterfall([request.texture], 0, write))
            .map(drop)
    }

    fn properties(&mut self, request: &ImageRequest, asked: &[TextureProperty]) -> Result<Scalars> {
        let count = asked.len() as u32;
        self.waterfall([request.texture], count, |this, [texture]| {
            Ok(this.generate(count, |this, index| {
                this.abi.texture_property(
                    this.b,
                    &ImageRequest {
                        texture,
                        ..*request
                    },
                    asked[index as usize],
                )
            }))
        })
    }

    pub(super) fn query_image(&mut self, image: Operand, query: ImageQuery) -> Result<Evaluated> {
        let (request, _) = self.request(ImageAction::Load, image)?;
        let dimension = request.access.dimension;
        Ok(Evaluated::Scalars(match query {
            ImageQuery::NumLayers => self.properties(&request, &[Size(2)])?,
            ImageQuery::NumLevels | ImageQuery::NumSamples => {
                self.properties(&request, &[Levels])?
            }
            ImageQuery::Size { level } => {
                let axes = dimension.axes();
                let size = self.properties(&request, &[0, 1, 2].map(Size)[..axes])?;
                let [level] = self.words(level)?;
                self.map([size], |b, [side]| match b.binary(Op::UShr, side, level) {
                    halved if halved == side => side,
                    halved => b.binary(Op::UMax, halved, Value::ONE),
                })
            }
        }))
    }
}
