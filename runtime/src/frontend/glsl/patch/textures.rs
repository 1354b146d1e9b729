//! Replaces opaque uniforms with naga's images and samplers, and the calls that use them.

use naga::{
    AddressSpace, AtomicFunction, BinaryOperator, Expression, Function, GlobalVariable, Handle,
    ImageClass, ImageDimension, ImageQuery, Literal, MathFunction, ResourceBinding, SampleLevel,
    Scalar, ShaderStage, Statement, StorageAccess, StorageFormat, SwizzleComponent, TypeInner,
};

use super::super::opaque::{Class, Level, OpaqueType, Operation, TextureFunction};
use super::super::resources::Resource;
use super::builder::{Value, add_type, vector_size};
use super::function::Copier;
use super::liveness::opaque_type;
use super::{Patcher, Result, invalid, unsupported};

const IMAGE: usize = 0;
const SAMPLER: usize = 1;

/// An opaque value: its image and its sampler, each a global and perhaps an index into that.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Opaque<Index>([Option<(Handle<GlobalVariable>, Option<Index>)>; 2]);

impl<Index: Copy> Opaque<Index> {
    pub fn map_indices<New>(self, mut change: impl FnMut(Index) -> New) -> Opaque<New> {
        Opaque(
            self.0
                .map(|half| half.map(|(global, index)| (global, index.map(&mut change)))),
        )
    }
}

impl Patcher<'_> {
    pub(super) fn declare_opaque(
        &mut self,
        handle: Handle<GlobalVariable>,
        resource: &Resource,
        (ty, format): (OpaqueType, Option<StorageFormat>),
        [binding, sampler_binding]: [Option<ResourceBinding>; 2],
    ) {
        let (kind, multi) = (ty.kind, ty.multisampled);
        let class = match format.filter(|_| ty.class == Class::Image) {
            // With both `readonly` and `writeonly`, only its size can be asked for.
            Some(format) if resource.access.is_empty() => ImageClass::Storage {
                format,
                access: StorageAccess::LOAD,
            },
            Some(format) => ImageClass::Storage {
                format,
                access: resource.access,
            },
            None if ty.shadow => ImageClass::Depth { multi },
            None => ImageClass::Sampled { kind, multi },
        };
        let dim = if ty.axes() == 2 {
            ImageDimension::D2
        } else {
            ty.dimension
        };
        let image = TypeInner::Image {
            dim,
            arrayed: ty.has_layers(),
            class,
        };
        let sampler = TypeInner::Sampler {
            comparison: ty.shadow,
        };
        let old = &self.old.global_variables[handle];
        let mut global = |name, inner, binding| {
            let mut ty = add_type(&mut self.new, inner);
            if let TypeInner::Array { size, .. } = self.old.types[old.ty].inner {
                ty = add_type(&mut self.new, TypeInner::BindingArray { base: ty, size });
            }
            GlobalVariable {
                name,
                space: AddressSpace::Handle,
                binding,
                ty,
                ..old.clone()
            }
        };
        let own_half = if ty.class == Class::Sampler {
            SAMPLER
        } else {
            IMAGE
        };
        let own = global(
            resource.name.clone(),
            [&image, &sampler][own_half].clone(),
            binding,
        );
        let name = resource.name.as_ref().map(|name| format!("{name}_sampler"));
        let sampler = sampler_binding.map(|binding| global(name, sampler, Some(binding)));
        let (globals, span) = (
            &mut self.new.global_variables,
            self.old.global_variables.get_span(handle),
        );
        let mut halves = [
            None,
            sampler.map(|sampler| (globals.append(sampler, span), None)),
        ];
        globals[handle] = own;
        halves[own_half] = Some((handle, None));
        self.opaque_uniforms.insert(handle, Opaque(halves));
    }

    /// Changes the type of an image or a sampler, or of each in an array, to suit its use.
    fn retype(&mut self, global: Handle<GlobalVariable>, change: impl FnOnce(&mut TypeInner)) {
        let module = &mut self.new;
        let outer = module.global_variables[global].ty;
        let (element, size) = match module.types[outer].inner {
            TypeInner::BindingArray { base, size } => (base, Some(size)),
            _ => (outer, None),
        };
        let mut inner = module.types[element].inner.clone();
        change(&mut inner);
        let base = add_type(module, inner);
        let ty = size.map_or(base, |size| {
            add_type(module, TypeInner::BindingArray { base, size })
        });
        module.global_variables[global].ty = ty;
    }
}

/// The arguments of a call after the texture.
struct Arguments<'a>(std::slice::Iter<'a, Value>);

impl Copier<'_, '_> {
    /// What an old expression of an opaque type stands for.
    pub(super) fn opaque(&mut self, old: Value) -> Result<Opaque<Value>> {
        let (array, index) = match self.old.expressions[old] {
            Expression::Load { pointer } => return self.opaque(pointer),
            Expression::Access { base, index } => (base, self.value(index)?),
            Expression::AccessIndex { base, index } => {
                (base, self.b.add(Expression::Literal(Literal::U32(index))))
            }
            ref root => {
                let uniform = |global| self.patcher.opaque_uniforms.get(&global);
                let found = match *root {
                    Expression::GlobalVariable(global) => uniform(global).map(|uniform| {
                        Opaque(uniform.0.map(|half| half.map(|(global, _)| (global, None))))
                    }),
                    Expression::FunctionArgument(index) => self.parameters[index as usize].err(),
                    _ => self.combined.get(&old).copied(),
                };
                let message = "a texture or a sampler must be a uniform or a parameter";
                return found.map_or_else(|| invalid(self.b.span, message), Ok);
            }
        };
        let index = Some(self.b.cast(index, Scalar::U32));
        Ok(Opaque(
            self.opaque(array)?
                .0
                .map(|half| half.map(|(global, _)| (global, index))),
        ))
    }

    /// `sampler2D(texture, sampler)`.
    pub(super) fn combine(&mut self, old_result: Value, arguments: &[Value]) -> Result<()> {
        let (image, sampler) = (self.opaque(arguments[0])?, self.opaque(arguments[1])?);
        self.combined
            .insert(old_result, Opaque([image.0[IMAGE], sampler.0[SAMPLER]]));
        Ok(())
    }

    fn half(&mut self, opaque: Opaque<Value>, which: usize) -> Result<Value> {
        let Some((global, index)) = opaque.0[which] else {
            return invalid(self.b.span, "this needs both a texture and a sampler");
        };
        let base = self.b.add(Expression::GlobalVariable(global));
        Ok(index.map_or(base, |index| self.b.add(Expression::Access { base, index })))
    }

    /// A user's prototype of a built-in's name may lack the arguments that ours has.
    fn argument(&mut self, arguments: &mut Arguments<'_>) -> Result<Value> {
        match arguments.0.next() {
            Some(&old) => self.value(old),
            None => invalid(self.b.span, "this function is declared, but never defined"),
        }
    }

    fn optional_argument(
        &mut self,
        is_there: bool,
        arguments: &mut Arguments<'_>,
    ) -> Result<Option<Value>> {
        is_there.then(|| self.argument(arguments)).transpose()
    }

    pub(super) fn texture_function(
        &mut self,
        function: TextureFunction,
        stand_in: &Function,
        arguments: &[Value],
        is_used: bool,
    ) -> Result<Option<Value>> {
        let first = stand_in.arguments.first();
        let Some(ty) = first.and_then(|first| opaque_type(self.patcher.old, first.ty)) else {
            return invalid(self.b.span, "this function is declared, but never defined");
        };
        let (opaque, rest) = (
            self.opaque(arguments[0])?,
            &mut Arguments(arguments[1..].iter()),
        );
        self.suit_types(function.operation, ty, opaque);
        let image = self.half(opaque, IMAGE)?;
        let query = match function.operation {
            Operation::Sample { .. } | Operation::Gather => {
                let sampler = self.half(opaque, SAMPLER)?;
                return self.sample(function, ty, [image, sampler], rest).map(Some);
            }
            Operation::Size => return self.size(ty, image, rest).map(Some),
            Operation::Levels => ImageQuery::NumLevels,
            Operation::Samples => ImageQuery::NumSamples,
            Operation::Atomic(fun) if is_used || matches!(fun, AtomicFunction::Exchange { .. }) => {
                let advice = "use a `buffer` for an exchange, or to get the old value";
                return unsupported(
                    self.b.span,
                    format!("an atomic on an image has no result here: {advice}"),
                );
            }
            _ => return self.access_texel(function, ty, image, rest),
        };
        let count = self.b.add(Expression::ImageQuery { image, query });
        Ok(Some(self.b.cast(count, Scalar::I32)))
    }

    /// GLSL does not declare that a separate texture has depths, or that an image is atomic.
    fn suit_types(&mut self, operation: Operation, ty: OpaqueType, opaque: Opaque<Value>) {
        let is_atomic = matches!(operation, Operation::Atomic(_));
        for (global, _) in opaque
            .0
            .into_iter()
            .flatten()
            .filter(|_| ty.shadow || is_atomic)
        {
            self.patcher.retype(global, |inner| match inner {
                TypeInner::Sampler { comparison } => *comparison = true,
                TypeInner::Image {
                    class: ImageClass::Storage { access, .. },
                    ..
                } => {
                    access.set(StorageAccess::ATOMIC, access.contains(StorageAccess::STORE));
                }
                TypeInner::Image { class, .. } => *class = ImageClass::Depth { multi: false },
                _ => {}
            });
        }
    }

    fn size(&mut self, ty: OpaqueType, image: Value, rest: &mut Arguments<'_>) -> Result<Value> {
        let level = self.optional_argument(rest.0.len() > 0, rest)?;
        let query = ImageQuery::Size { level };
        let mut size = self.b.add(Expression::ImageQuery { image, query });
        if let Some(count) = vector_size(ty.size_axes()).filter(|_| ty.arrayed) {
            let query = ImageQuery::NumLayers;
            let components = vec![size, self.b.add(Expression::ImageQuery { image, query })];
            let ty = add_type(
                &mut self.patcher.new,
                TypeInner::Vector {
                    size: count,
                    scalar: Scalar::U32,
                },
            );
            size = self.b.add(Expression::Compose { ty, components });
        }
        Ok(self.b.cast(size, Scalar::I32))
    }

    fn access_texel(
        &mut self,
        function: TextureFunction,
        ty: OpaqueType,
        image: Value,
        rest: &mut Arguments<'_>,
    ) -> Result<Option<Value>> {
        let mut coordinate = self.argument(rest)?;
        let array_index = ty.has_layers().then(|| self.b.part(coordinate, ty.axes()));
        if ty.has_layers() {
            coordinate = self.b.front(coordinate, ty.axes());
        }
        let last = self.optional_argument(function.operation != Operation::Load, rest)?;
        if let Some(offset) = self.optional_argument(function.has_offset, rest)? {
            coordinate = self.b.binary(BinaryOperator::Add, coordinate, offset);
        }
        self.b.push(match (function.operation, last) {
            (Operation::Store, Some(value)) => Statement::ImageStore {
                image,
                coordinate,
                array_index,
                value,
            },
            (Operation::Atomic(fun), Some(value)) => Statement::ImageAtomic {
                image,
                coordinate,
                array_index,
                fun,
                value,
            },
            _ => {
                let (sample, level) = if ty.multisampled {
                    (last, None)
                } else {
                    (None, last)
                };
                let load = Expression::ImageLoad {
                    image,
                    coordinate,
                    array_index,
                    sample,
                    level,
                };
                return Ok(Some(self.b.add(load)));
            }
        });
        Ok(None)
    }

    fn sample(
        &mut self,
        function: TextureFunction,
        ty: OpaqueType,
        [image, sampler]: [Value; 2],
        rest: &mut Arguments<'_>,
    ) -> Result<Value> {
        let (projects, level) = match function.operation {
            Operation::Sample { projects, level } => (projects, Some(level)),
            _ => (false, None),
        };
        if ty.kind != naga::ScalarKind::Float && level.is_some() {
            let advice = "use `texelFetch`, or `texture` in two dimensions";
            return unsupported(
                self.b.span,
                format!("integers cannot be sampled like this: {advice}"),
            );
        }
        let mut point = self.argument(rest)?;
        let size = match self.type_of(point)? {
            TypeInner::Vector { size, .. } => Some(size),
            _ => None,
        };
        if let Some(size) = size.filter(|_| projects) {
            let value = self.b.part(point, size as u32 - 1);
            let divisor = self.b.add(Expression::Splat { size, value });
            point = self.b.binary(BinaryOperator::Divide, point, divisor);
        }
        let coordinate = size.map_or(point, |_| self.b.front(point, ty.axes()));
        let array_index = ty.arrayed.then(|| {
            let layer = self.b.part(point, ty.axes());
            let (rounded, zero) = (self.b.math(MathFunction::Round, layer), self.b.float(0.0));
            let (fun, arg1) = (MathFunction::Max, Some(zero));
            let layer = self.b.add(Expression::Math {
                fun,
                arg: rounded,
                arg1,
                arg2: None,
                arg3: None,
            });
            self.b.cast(layer, Scalar::I32)
        });
        let depth_ref = match (ty.axes() + u32::from(ty.arrayed)).max(2) {
            at if ty.shadow && at < 4 && level.is_some() => Some(self.b.part(point, at)),
            _ => self.optional_argument(ty.shadow, rest)?,
        };
        let explicit = self.explicit_level(level, ty, rest)?;
        let offset = self.optional_argument(function.has_offset, rest)?;
        let last = self.optional_argument(rest.0.len() > 0, rest)?;
        let has_derivatives = self.patcher.old.entry_points[0].stage == ShaderStage::Fragment;
        let (gather, level) = match (level, explicit, last) {
            (None, ..) => (Some(self.component(last)?), SampleLevel::Zero),
            (_, Some(level), _) => (None, level),
            (_, _, None) if has_derivatives => (None, SampleLevel::Auto),
            (_, _, None) => (None, SampleLevel::Zero),
            (_, _, Some(_)) if ty.shadow => {
                return unsupported(self.b.span, "a comparison cannot have a bias");
            }
            (_, _, Some(bias)) => (None, SampleLevel::Bias(bias)),
        };
        let clamp_to_edge = false;
        Ok(self.b.add(Expression::ImageSample {
            image,
            sampler,
            gather,
            coordinate,
            array_index,
            offset,
            level,
            depth_ref,
            clamp_to_edge,
        }))
    }

    fn explicit_level(
        &mut self,
        level: Option<Level>,
        ty: OpaqueType,
        rest: &mut Arguments<'_>,
    ) -> Result<Option<SampleLevel>> {
        let level = match level {
            Some(Level::Explicit) => SampleLevel::Exact(self.argument(rest)?),
            Some(Level::Gradient) => SampleLevel::Gradient {
                x: self.argument(rest)?,
                y: self.argument(rest)?,
            },
            _ => return Ok(None),
        };
        Ok(Some(match level {
            _ if !ty.shadow => level,
            SampleLevel::Exact(level) if self.is_zero(level) => SampleLevel::Zero,
            SampleLevel::Gradient { x, y } if self.is_zero(x) && self.is_zero(y) => {
                SampleLevel::Zero
            }
            _ => {
                return unsupported(
                    self.b.span,
                    "the level or gradient of a comparison must be the constant 0",
                );
            }
        }))
    }

    fn is_zero(&self, value: Value) -> bool {
        match &self.b.function.expressions[value] {
            Expression::Literal(Literal::F32(value)) => *value == 0.0,
            Expression::Splat { value, .. } => self.is_zero(*value),
            Expression::Compose { components, .. } => {
                components.iter().all(|part| self.is_zero(*part))
            }
            _ => false,
        }
    }

    fn component(&self, given: Option<Value>) -> Result<SwizzleComponent> {
        match given.map(|given| &self.b.function.expressions[given]) {
            None => Ok(SwizzleComponent::X),
            Some(&Expression::Literal(Literal::I32(index @ 0..4))) => {
                Ok(SwizzleComponent::XYZW[index as usize])
            }
            _ => invalid(
                self.b.span,
                "the component to gather must be a constant from 0 to 3",
            ),
        }
    }
}
