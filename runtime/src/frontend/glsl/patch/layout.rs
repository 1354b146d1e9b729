//! Gives buffers and shared variables the types that they have in memory.
//!
//! Offsets and strides follow the block's packing, a `bool` is a `uint`, and what an atomic function
//! is used on is atomic.

use naga::{
    AddressSpace, ArraySize, Block as Statements, Expression, Function, GlobalVariable, Handle,
    Module, Scalar, Span, Statement, StorageAccess, Type, TypeInner, VectorSize,
};
use rustc_hash::FxHashMap;

use super::super::resources::{Block, Facts, Kind, Packing, assign_bindings};
use super::builder::{Value, add_type};
use super::{Patcher, Result, invalid, stand_in, unsupported};

/// The members that lead to a scalar. Elements and components are all alike, and add nothing.
type Path = Vec<u32>;

impl Patcher<'_> {
    /// Returns whether there is an array of buffers.
    pub(super) fn declare_resources(&mut self, facts: &Facts) -> Result<bool> {
        let bindings = assign_bindings(&facts.resources, self.old.entry_points[0].stage);
        let atomics = atomic_paths(self.old);
        let mut has_buffer_arrays = false;
        for (handle, old) in self.old.global_variables.iter() {
            let mut layout = Layout {
                module: &mut self.new,
                span: self.old.global_variables.get_span(handle),
                packing: Packing::Std430,
                atomics: atomics.get(&handle).map_or(&[], Vec::as_slice),
                path: Path::new(),
            };
            let Some(index) = old.binding.map(|binding| binding.binding as usize) else {
                if old.space == AddressSpace::WorkGroup && !layout.atomics.is_empty() {
                    self.new.global_variables[handle].ty = layout.of(old.ty, &[])?.ty;
                }
                continue;
            };
            let (resource, [binding, sampler_binding]) = (&facts.resources[index], bindings[index]);
            // WebGPU has no buffer that is only written.
            let access = resource.access | StorageAccess::LOAD;
            let (space, block) = match &resource.kind {
                Kind::Uniform(block) => (AddressSpace::Uniform, block),
                Kind::Storage(block) => (AddressSpace::Storage { access }, block),
                Kind::PushConstant(block) => (AddressSpace::Immediate, block),
                &Kind::Opaque(ty, format) => {
                    self.declare_opaque(handle, resource, (ty, format), [binding, sampler_binding]);
                    continue;
                }
            };
            let ty = match self.old.types[old.ty].inner {
                TypeInner::Array { base, size, .. } => {
                    has_buffer_arrays = true;
                    let base = layout.of_block(base, block)?;
                    add_type(&mut self.new, TypeInner::BindingArray { base, size })
                }
                _ => layout.of_block(old.ty, block)?,
            };
            let is_storage = matches!(space, AddressSpace::Storage { .. });
            self.new.global_variables[handle] = GlobalVariable {
                name: resource.name.clone(),
                space,
                binding,
                ty,
                init: None,
                memory_decorations: if is_storage {
                    resource.decorations
                } else {
                    old.memory_decorations
                },
            };
        }
        Ok(has_buffer_arrays)
    }
}

struct Layout<'l> {
    module: &'l mut Module,
    span: Span,
    packing: Packing,
    atomics: &'l [Path],
    path: Path,
}

struct Placed {
    ty: Handle<Type>,
    align: u64,
    size: u64,
}

impl Layout<'_> {
    fn of_block(&mut self, ty: Handle<Type>, block: &Block) -> Result<Handle<Type>> {
        self.packing = block.packing;
        Ok(self.of(ty, &block.placements)?.ty)
    }

    /// Fails where scalar packing puts a vector where naga does not allow one.
    fn check_aligned(&self, offset: u64, part: &Placed) -> Result<u32> {
        let mut natural = &self.module.types[part.ty].inner;
        while let TypeInner::Array { base, .. } = natural {
            natural = &self.module.types[*base].inner;
        }
        let align = match *natural {
            TypeInner::Vector { size, scalar }
            | TypeInner::Matrix {
                rows: size, scalar, ..
            } => (size as u64).next_power_of_two() * u64::from(scalar.width),
            _ => part.align,
        };
        match u32::try_from(offset) {
            Ok(bytes) if offset.is_multiple_of(align) && bytes < 1 << 31 => Ok(bytes),
            Ok(..0x8000_0000) => unsupported(
                self.span,
                format!(
                    "this block has a value at {offset} bytes that must be at a multiple of {align}: declare its components as scalars"
                ),
            ),
            _ => unsupported(self.span, "this block is larger than 2 GiB"),
        }
    }

    fn least_aggregate_align(&self) -> u64 {
        if self.packing == Packing::Std140 {
            16
        } else {
            1
        }
    }

    fn of(
        &mut self,
        ty: Handle<Type>,
        placements: &[(Option<u32>, Option<u32>)],
    ) -> Result<Placed> {
        let Type { name, inner } = self.module.types[ty].clone();
        let stored = |scalar| {
            if scalar == Scalar::BOOL {
                Scalar::U32
            } else {
                scalar
            }
        };
        let is_atomic = self.atomics.contains(&self.path);
        let count =
            |size: VectorSize| ArraySize::Constant((size as u32).try_into().expect("not 0"));
        let (inner, align, size) = match inner {
            TypeInner::Scalar(scalar) => {
                let (make, width) = (
                    [TypeInner::Scalar, TypeInner::Atomic],
                    stored(scalar).width.into(),
                );
                (make[usize::from(is_atomic)](stored(scalar)), width, width)
            }
            TypeInner::Vector { size, scalar } => {
                let (scalar, components) = (stored(scalar), size as u64);
                let mut inner = TypeInner::Vector { size, scalar };
                if is_atomic {
                    let base = add_type(self.module, TypeInner::Atomic(scalar));
                    inner = TypeInner::Array {
                        base,
                        size: count(size),
                        stride: scalar.width.into(),
                    };
                }
                let is_tight = self.packing == Packing::Scalar;
                let align = if is_tight {
                    1
                } else {
                    components.next_power_of_two()
                };
                (
                    inner,
                    align * u64::from(scalar.width),
                    components * u64::from(scalar.width),
                )
            }
            TypeInner::Matrix {
                columns,
                rows,
                scalar,
            } => {
                let column = add_type(self.module, TypeInner::Vector { size: rows, scalar });
                let (mut array, align, size) = self.array(column, count(columns))?;
                if size == u64::from(inner.size(self.module.to_ctx())) && !is_atomic {
                    array = inner;
                }
                (array, align, size)
            }
            TypeInner::Array { base, size, .. } => self.array(base, size)?,
            TypeInner::Struct { mut members, .. } => {
                let (mut align, mut end) = (self.least_aggregate_align(), 0u64);
                for (index, member) in members.iter_mut().enumerate() {
                    self.path.push(index as u32);
                    let part = self.of(member.ty, &[])?;
                    self.path.pop();
                    let (offset, least) = placements.get(index).copied().unwrap_or_default();
                    let start = offset.map_or(end, u64::from);
                    if start < end || offset.is_some() && !start.is_multiple_of(part.align) {
                        let name = member.name.as_deref().unwrap_or_default();
                        let rule = format!("a multiple of {} from {end} up", part.align);
                        return invalid(
                            self.span,
                            format!("the offset of `{name}` must be {rule}"),
                        );
                    }
                    let start = start.next_multiple_of(part.align.max(least.unwrap_or(1).into()));
                    (member.ty, member.offset) = (part.ty, self.check_aligned(start, &part)?);
                    (align, end) = (align.max(part.align), start + part.size);
                }
                let size = end.next_multiple_of(align);
                let span = u32::try_from(size).unwrap_or(u32::MAX);
                (TypeInner::Struct { members, span }, align, size)
            }
            _ => return invalid(self.span, "this type cannot be in a block"),
        };
        let ty = self.module.types.insert(Type { name, inner }, self.span);
        Ok(Placed { ty, align, size })
    }

    fn array(&mut self, base: Handle<Type>, size: ArraySize) -> Result<(TypeInner, u64, u64)> {
        let element = self.of(base, &[])?;
        let align = element.align.max(self.least_aggregate_align());
        let stride = self.check_aligned(element.size.next_multiple_of(align), &element)?;
        let count = match size {
            ArraySize::Constant(count) => count.get().into(),
            _ => 1,
        };
        self.check_aligned(u64::from(stride) * count, &element)?;
        let base = element.ty;
        Ok((
            TypeInner::Array { base, size, stride },
            align,
            u64::from(stride) * count,
        ))
    }
}

fn atomic_paths(module: &Module) -> FxHashMap<Handle<GlobalVariable>, Vec<Path>> {
    let mut found = FxHashMap::<_, Vec<Path>>::default();
    let is_atomic = |function| stand_in(function).is_some_and(|name| name.starts_with("atomic"));
    if !module
        .functions
        .iter()
        .any(|(_, function)| is_atomic(function))
    {
        return found;
    }
    for (_, function) in module.functions.iter() {
        let mut blocks: Vec<&Statements> = vec![&function.body];
        while let Some(block) = blocks.pop() {
            for statement in block {
                match statement {
                    Statement::Block(inner) => blocks.push(inner),
                    Statement::If {
                        accept: a,
                        reject: b,
                        ..
                    }
                    | Statement::Loop {
                        body: a,
                        continuing: b,
                        ..
                    } => blocks.extend([a, b]),
                    Statement::Switch { cases, .. } => {
                        blocks.extend(cases.iter().map(|case| &case.body))
                    }
                    Statement::Call {
                        function: callee,
                        arguments,
                        ..
                    } if is_atomic(&module.functions[*callee]) => {
                        if let Some((global, _, path)) = path_to(module, function, arguments[0]) {
                            found.entry(global).or_default().push(path);
                        }
                    }
                    _ => {}
                }
            }
        }
    }
    found
}

/// The global that `place` is in, the type of `place` or of the vector around it, and its path.
pub(super) fn path_to(
    module: &Module,
    function: &Function,
    place: Value,
) -> Option<(Handle<GlobalVariable>, Handle<Type>, Path)> {
    let (base, member) = match function.expressions[place] {
        Expression::GlobalVariable(global) => {
            return Some((global, module.global_variables[global].ty, Path::new()));
        }
        Expression::Load { pointer } => return path_to(module, function, pointer),
        Expression::Access { base, .. } => (base, None),
        Expression::AccessIndex { base, index } => (base, Some(index)),
        _ => return None,
    };
    let (global, ty, mut path) = path_to(module, function, base)?;
    let ty = match &module.types[ty].inner {
        TypeInner::Array { base, .. } => *base,
        TypeInner::Struct { members, .. } => {
            path.push(member?);
            members.get(member? as usize)?.ty
        }
        _ => ty,
    };
    Some((global, ty, path))
}
