//! Types as declarations write them, and the variables at file scope.

use super::globals::Storage;
use super::qualifiers::Layout;
use super::*;
use crate::preprocess::Profile;
use crate::syntax::{Declaration, Declarator, Qualifiers, Sizes, TypeSpecifier, Variables};
use crate::types::{Member, Placement};

/// Walks over types recurse, and may visit every scalar.
const MAX_TYPE_DEPTH: u32 = 128;
const MAX_TYPE_SCALARS: u64 = 1 << 28;

impl<'a> Lowerer<'a, '_> {
    pub(super) fn named_type(&mut self, name: Symbol) -> Option<Type> {
        match self.scope.lookup(name) {
            Some(&Meaning::Type(ty)) => Some(ty),
            Some(_) => None,
            None => self.built_in_type(name),
        }
    }

    fn check_extent(&self, ty: Type) -> Result<Type> {
        match self.types.summary(ty) {
            summary if summary.depth > MAX_TYPE_DEPTH => {
                self.beyond_limit("the nesting of types", MAX_TYPE_DEPTH)
            }
            summary if summary.scalars > MAX_TYPE_SCALARS => self.beyond_limit(
                "the size of a type",
                format_args!("{MAX_TYPE_SCALARS} scalars"),
            ),
            _ => Ok(ty),
        }
    }

    pub(super) fn array_type(&mut self, mut ty: Type, sizes: &[Option<Expr<'a>>]) -> Result<Type> {
        for size in sizes.iter().rev() {
            let length = match size
                .as_ref()
                .map(|size| self.constant_integer(size, "an array's size"))
                .transpose()?
            {
                _ if ty == Type::Void => return self.invalid("there can be no array of `void`"),
                None => Length::Open,
                Some(length @ 1..) => Length::Fixed(length.try_into().unwrap_or(u32::MAX)),
                // The defaults need not make sense, if every pipeline sets them.
                Some(_) if self.is_specialized() && self.source.constants.is_empty() => {
                    Length::Fixed(1)
                }
                Some(length) => {
                    return self.invalid(format!(
                        "an array must have at least one element, not {length}"
                    ));
                }
            };
            ty = self.types.array_of(ty, length);
            self.check_extent(ty)?;
        }
        Ok(ty)
    }

    pub(super) fn specified_type(&mut self, specifier: &TypeSpecifier<'a>) -> Result<Type> {
        let span = specifier.span;
        let text = specifier.name.map_or("struct", |name| self.text(name));
        self.at(span);
        let base = match (specifier.members, specifier.name) {
            (Some(members), name) => {
                let id = self.nested(span, |this| this.structure(text, members, None))?;
                name.map_or(Ok(()), |symbol| {
                    self.declare(Name { symbol, span }, Meaning::Type(Type::Struct(id)))
                })?;
                Type::Struct(id)
            }
            (None, name) => match name.and_then(|name| self.named_type(name)) {
                Some(ty) => ty,
                None => return self.missing_type(text),
            },
        };
        self.array_type(base, specifier.sizes)
    }

    fn missing_type<T>(&self, name: &str) -> Result<T> {
        let instead = match name {
            "atomic_uint" => "use `atomicAdd` on a `uint` in a `buffer`",
            "accelerationStructureEXT" | "accelerationStructureNV" | "rayQueryEXT" => {
                "Hotshade has no ray tracing"
            }
            "samplerExternalOES" => "use `sampler2D`",
            _ if name.starts_with("bf") || name.starts_with("floate") => {
                "keep the bits in an integer, and convert them"
            }
            _ if name.starts_with("gl_") => {
                "there is no fixed-function state, so declare a struct of your own"
            }
            _ if name.contains("64image") => "use a `buffer`",
            _ => return self.invalid(format!("there is no type `{name}`")),
        };
        self.unsupported(format_args!("`{name}`"), instead)
    }

    /// A struct, or with the flags that its members may have and the block's own layout, a block.
    pub(super) fn structure(
        &mut self,
        name: &'a str,
        members: &[Variables<'a>],
        block: Option<(Flags, &Layout)>,
    ) -> Result<StructId> {
        let id = self.types.new_struct(name);
        for (at, variables) in members.iter().enumerate() {
            let (qualifiers, declarators) = (&variables.qualifiers, variables.declarators);
            let mut placement = Placement::default();
            if let Some((allowed, outer)) = block {
                self.allow_flags(qualifiers, allowed, "a member of this block")?;
                placement = self.layout(qualifiers)?.placement;
                placement.align = placement.align.or(outer.placement.align);
            } else {
                self.allow_only(qualifiers, Flags::PRECISE, "a member of a struct")?;
            }
            let base = self.specified_type(&variables.ty)?;
            for (index, declarator) in declarators.iter().enumerate() {
                let mut ty = self.variable_type(base, declarator)?;
                let is_last = at + 1 == members.len() && index + 1 == declarators.len();
                match block {
                    None if self.types.summary(ty).is_unsized => {
                        return self.invalid("an array in a struct needs a size");
                    }
                    Some(_) if self.types.summary(ty).has_opaque => {
                        return self.invalid("a block cannot hold a texture or a sampler");
                    }
                    Some((allowed, _)) if is_last && allowed.contains(Flags::BUFFER) => {
                        self.check_inner_sizes(ty)?
                    }
                    _ => ty = self.sized_implicitly(ty, declarator)?,
                }
                self.add_member(
                    id,
                    Member {
                        name: declarator.name,
                        ty,
                        flags: qualifiers.flags,
                        placement,
                    },
                )?;
            }
        }
        Ok(id)
    }

    pub(super) fn add_member(&mut self, id: StructId, member: Member) -> Result<u32> {
        match self.types.add_member(id, member) {
            Some(index) => self.check_extent(Type::Struct(id)).map(|_| index),
            None => self.invalid(format!(
                "`{}` is already declared",
                self.text(member.name.symbol)
            )),
        }
    }

    /// Leaves the place at the variable's name.
    pub(super) fn variable_type(
        &mut self,
        base: Type,
        declarator: &Declarator<'a>,
    ) -> Result<Type> {
        self.at(declarator.name.span);
        let ty = self.array_type(base, declarator.sizes)?;
        self.at(declarator.name.span);
        if ty == Type::Void {
            self.invalid("a variable cannot be `void`")
        } else {
            Ok(ty)
        }
    }

    pub(super) fn check_inner_sizes(&self, ty: Type) -> Result<()> {
        match self.types.array(ty) {
            Some((element, _))
                if matches!(element, Type::Array(_)) && self.types.summary(element).is_unsized =>
            {
                self.invalid("only the first size of an array can be left out here")
            }
            _ => Ok(()),
        }
    }

    /// An array that has neither a size nor a value is as long as its greatest index demands.
    pub(super) fn sized_implicitly(
        &mut self,
        ty: Type,
        declarator: &Declarator<'a>,
    ) -> Result<Type> {
        self.check_inner_sizes(ty)?;
        let Some((element, Length::Open)) = self.types.array(ty) else {
            return Ok(ty);
        };
        if self.dialect.profile == Profile::Es {
            return self.invalid("in GLSL ES, this array needs a size");
        }
        // Several declarations from one macro have one span, but never one address.
        let key = std::ptr::from_ref(declarator).addr();
        let length = match self.facts.lengths.get(&key) {
            Some(&length) => Length::Fixed(length),
            None => {
                self.note_length(key, 1);
                Length::Implicit(key)
            }
        };
        let ty = self.types.array_of(element, length);
        self.check_extent(ty)
    }

    pub(super) fn global_declaration(&mut self, declaration: &Declaration<'a>) -> Result<()> {
        match *declaration {
            Declaration::Function(function) => self.declare_function(function),
            Declaration::Block(block) => self.interface_block(block),
            Declaration::Qualifiers(qualifiers, []) => self.set_defaults(&qualifiers),
            Declaration::Qualifiers(qualifiers, names) => {
                self.allow_only(
                    &qualifiers,
                    Flags::INVARIANT | Flags::PRECISE,
                    "a variable that exists already",
                )?;
                names
                    .iter()
                    .try_for_each(|&name| self.add_flags(name, qualifiers.flags))
            }
            Declaration::Variables(Variables {
                qualifiers,
                ty,
                declarators,
            }) => {
                let (storage, layout) = (self.storage(qualifiers)?, self.layout(qualifiers)?);
                let base = self.specified_type(ty)?;
                declarators.iter().try_for_each(|it| {
                    self.global_variable(base, storage, qualifiers.flags, layout, it)
                })
            }
        }
    }

    pub(super) fn storage(&mut self, qualifiers: &Qualifiers<'a>) -> Result<Storage> {
        let (stage, varying) = (self.source.stage, Flags::INTERPOLATION | Flags::INVARIANT);
        self.at(qualifiers.span);
        let (storage, others, what) = match qualifiers.flags & Flags::STORAGE {
            own if own.is_empty() || own == Flags::CONST => {
                (Storage::Private, Flags::empty(), "this variable")
            }
            Flags::UNIFORM => (Storage::Uniform, Flags::MEMORY, "a uniform"),
            Flags::BUFFER => (Storage::Buffer, Flags::MEMORY, "a buffer"),
            Flags::SHARED => {
                self.require_stage(Stage::Compute, "`shared` variables")?;
                (Storage::Shared, Flags::MEMORY, "a `shared` variable")
            }
            Flags::ATTRIBUTE => {
                self.require_stage(Stage::Vertex, "attributes")?;
                (Storage::Input, Flags::empty(), "an attribute")
            }
            Flags::VARYING if stage == Stage::Vertex => (Storage::Output, varying, "an output"),
            Flags::IN if stage == Stage::Vertex => (
                Storage::Input,
                Flags::empty(),
                "an input of a vertex shader",
            ),
            Flags::OUT if stage == Stage::Fragment => (
                Storage::Output,
                Flags::INVARIANT,
                "an output of a fragment shader",
            ),
            Flags::IN | Flags::VARYING => (Storage::Input, varying, "an input"),
            Flags::OUT => (Storage::Output, varying, "an output"),
            _ => return self.invalid("these storage qualifiers contradict each other"),
        };
        self.allow_flags(qualifiers, Flags::STORAGE | Flags::PRECISE | others, what)
            .map(|()| storage)
    }

    fn global_variable(
        &mut self,
        base: Type,
        storage: Storage,
        flags: Flags,
        layout: Layout,
        declarator: &'a Declarator<'a>,
    ) -> Result<()> {
        let (name, mut ty) = (declarator.name, self.variable_type(base, declarator)?);
        if self.text(name.symbol).starts_with("gl_") {
            return self.redeclare_built_in(name, ty, flags, &layout);
        } else if self.types.summary(ty).has_opaque && storage != Storage::Uniform {
            return self.invalid("only a uniform or a parameter can hold a texture or a sampler");
        } else if layout.constant_id.is_some() && !flags.contains(Flags::CONST) {
            return self.invalid("only a `const` can have a `constant_id`");
        }
        let is_port = matches!(storage, Storage::Input | Storage::Output);
        if layout.placement.location.is_some() && !is_port && storage != Storage::Uniform {
            return self.invalid("only an input, an output or a uniform has a `location`");
        } else if layout.binding.is_some() && !matches!(storage, Storage::Uniform | Storage::Buffer)
        {
            return self.invalid("only a uniform or a buffer has a `binding`");
        } else if layout.placement.component.is_some()
            && self
                .types
                .innermost(ty)
                .numeric()
                .is_none_or(Numeric::is_matrix)
        {
            return self.invalid("only a scalar or a vector has a `component`");
        }
        let value = match declarator.initializer {
            Some(value) if matches!(storage, Storage::Private | Storage::Uniform) => {
                Some(self.initializer(ty, value)?)
            }
            // Workgroup memory starts at zero in any case.
            Some(Expr {
                kind: crate::syntax::ExprKind::List([]),
                ..
            }) if storage == Storage::Shared => None,
            Some(_) => return self.invalid("such a variable cannot have an initial value"),
            None if flags.contains(Flags::CONST) => {
                return self.invalid("a constant needs a value");
            }
            None => None,
        };
        let constant = value.filter(|value| value.is_constant_expression());
        if value.is_some()
            && constant.is_none()
            && (flags.contains(Flags::CONST) || storage == Storage::Uniform)
        {
            return self.invalid("this value must be a constant expression");
        }
        ty = value.map_or(ty, |value| value.ty);
        if !self.types.summary(ty).has_opaque {
            ty = self.sized_implicitly(ty, declarator)?;
        }
        if let (Some(mut constant), true) = (constant, flags.contains(Flags::CONST)) {
            if let Some(id) = layout.constant_id {
                constant = self.specialize(self.text(name.symbol), id, constant)?;
            }
            return self.declare(name, Meaning::Operand(constant));
        } else if value.is_none() && self.give_size(name, ty, declarator.sizes) {
            return Ok(());
        }
        let awaits_size = value.is_none() && matches!(declarator.sizes, [None, ..]);
        let global = Global {
            flags,
            layout,
            awaits_size,
            ..Global::new(self.text(name.symbol), ty, storage, name.span)
        };
        match storage {
            Storage::Uniform => self.plain_uniform(name, global, constant),
            Storage::Buffer => self.invalid("a `buffer` must be a block"),
            _ => {
                let id = self.declare_global(
                    name,
                    Global {
                        initial: constant,
                        ..global
                    },
                )?;
                if let (Some(initializer), None) = (declarator.initializer, constant)
                    && storage == Storage::Private
                {
                    self.interface.initializers.push((
                        id,
                        initializer,
                        self.scope.declarations - 1,
                    ));
                }
                Ok(())
            }
        }
    }

    /// An array that was declared without a size may be declared again with one.
    fn give_size(&mut self, name: Name, ty: Type, sizes: Sizes<'a>) -> bool {
        let (Some(Meaning::Global(earlier)), [Some(_), ..]) =
            (self.scope.lookup(name.symbol), sizes)
        else {
            return false;
        };
        let Some(global) = earlier
            .global
            .filter(|_| earlier.member.is_none())
            .map(|id| &mut self.globals[id.index()])
        else {
            return false;
        };
        let has_same_elements =
            self.types.array(global.ty).map(|it| it.0) == self.types.array(ty).map(|it| it.0);
        let is_due = has_same_elements && std::mem::take(&mut global.awaits_size);
        if is_due {
            global.ty = ty;
        }
        is_due
    }
}
