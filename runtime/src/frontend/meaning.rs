//! Hashes what entry points mean, in place.
//!
//! One walk writes all that they reach as a stream of numbers, and each function once. A declaration
//! is numbered when it is first mentioned and written when its turn comes, so the order of the
//! module's arenas does not show, and nothing recurses. The stream could be read back in only one
//! way, so two that are equal mean the same.
//!
//! Names are left out, but for those of entry points and overrides, and those that start with two
//! underscores, by which the GLSL front end tells the compiler what naga cannot say.

use naga::{
    ArraySize, Block, EntryPoint, Expression, Function, GlobalVariable, Handle, Literal,
    MathFunction, Statement, TypeInner,
};
use serde::Serialize;

use crate::encoder::{self, Encoder};
use crate::{Key, keys};

/// The hashes of some entry points of a valid module.
#[derive(Clone, Copy)]
pub(crate) struct Meaning {
    /// All that decides what they do.
    pub unnamed: Key,
    /// That, and the names of their global variables, which reflection has and the compiler sorts by.
    pub named: Key,
    /// Whether the name of some expression counts.
    pub has_reserved_names: bool,
}

impl Meaning {
    pub(super) fn of<'a>(module: &'a naga::Module, entry_points: &'a [EntryPoint]) -> Self {
        let _span = tracing::info_span!("hash_module").entered();
        let mut walk = Walk::new(module);
        let mut entry_points = Vec::from_iter(entry_points);
        entry_points.sort_by_key(|entry| (&entry.name, entry.stage as u8));
        walk.put(0, [entry_points.len() as u32]);
        entry_points.into_iter().for_each(|it| walk.entry_point(it));
        walk.declarations();
        walk.special_types();
        walk.declarations();
        // A pipeline may set an override that nothing uses, but none that is not declared.
        let mut overrides = Vec::from_iter(module.overrides.iter().map(|(_, o)| (o.id, &o.name)));
        overrides.sort_unstable();
        walk.any(&overrides);

        let globals = module.global_variables.iter().zip(&walk.numbers[GLOBAL]);
        let mut names =
            Vec::from_iter(globals.map(|((_, global), &number)| (&global.name, number)));
        names.retain(|&(_, number)| number != 0);
        names.sort_by_key(|&(name, _)| name);
        let unnamed = Key::of(walk.stream.bytes());
        let named = keys::hash("named meaning", &(unnamed, names));
        Self {
            unnamed,
            named,
            has_reserved_names: walk.has_reserved_names,
        }
    }
}

/// Something at module scope that has been mentioned.
#[derive(Clone, Copy)]
enum Declaration {
    Type(Handle<naga::Type>),
    Constant(Handle<naga::Constant>),
    Override(Handle<naga::Override>),
    Global(Handle<GlobalVariable>),
    Expression(Handle<Expression>),
    Function(Handle<Function>),
}

/// The place of the global variables in [`Walk::numbers`].
const GLOBAL: usize = 3;

struct Walk<'a> {
    module: &'a naga::Module,
    stream: Encoder,
    /// In the order of their numbers, which start at one.
    mentioned: Vec<Declaration>,
    written: usize,
    /// For each kind of declaration and each handle, its number, or zero.
    numbers: [Vec<u32>; 6],
    /// The blocks of this function that are yet to be written.
    blocks: Vec<&'a Block>,
    /// Whether an expression has one of naga's predeclared types without naming it.
    has_predeclared: bool,
    has_reserved_names: bool,
}

/// The tag of what is written in postcard's encoding.
const ANY: u8 = 0x7f;

/// Set in a tag whose numbers take four bytes each, and not one.
const WIDE: u8 = 0x80;

fn index<T>(handle: Handle<T>) -> u32 {
    handle.index() as u32
}

fn optional<T>(handle: Option<Handle<T>>) -> u32 {
    handle.map_or(0, |handle| index(handle) + 1)
}

pub(super) fn reserved(name: Option<&str>) -> Option<&str> {
    name.filter(|name| name.starts_with("__"))
}

impl<'a> Walk<'a> {
    fn new(module: &'a naga::Module) -> Self {
        let lengths = [
            module.types.len(),
            module.constants.len(),
            module.overrides.len(),
            module.global_variables.len(),
            module.global_expressions.len(),
            module.functions.len(),
        ];
        Self {
            module,
            stream: Encoder::new(),
            mentioned: Vec::with_capacity(lengths.iter().sum()),
            written: 0,
            numbers: lengths.map(|len| vec![0; len]),
            blocks: Vec::new(),
            has_predeclared: false,
            has_reserved_names: false,
        }
    }

    /// In each place of the stream, a tag always has the same count of numbers.
    #[inline(always)]
    fn put<const N: usize>(&mut self, tag: u8, numbers: [u32; N]) {
        let stream = self.stream.bytes();
        if numbers.iter().fold(0, |all, number| all | number) < 0x100 {
            let mut bytes = [tag; 8];
            bytes[1..=N].copy_from_slice(&numbers.map(|number| number as u8));
            stream.extend_from_slice(&bytes[..=N]);
        } else {
            stream.push(tag | WIDE);
            stream.extend_from_slice(numbers.map(u32::to_le_bytes).as_flattened());
        }
    }

    /// For what is rare, and has no handle to anything at module scope.
    fn any(&mut self, value: &impl Serialize) {
        self.stream.put(&(ANY, value));
    }

    /// The same for what is mostly absent.
    fn maybe(&mut self, value: Option<impl Serialize>) {
        match value {
            Some(value) => self.any(&value),
            None => self.put(0, []),
        }
    }

    #[inline(always)]
    fn number(&mut self, declaration: Declaration) -> u32 {
        let (kind, at) = match declaration {
            Declaration::Type(handle) => (0, handle.index()),
            Declaration::Constant(handle) => (1, handle.index()),
            Declaration::Override(handle) => (2, handle.index()),
            Declaration::Global(handle) => (GLOBAL, handle.index()),
            Declaration::Expression(handle) => (4, handle.index()),
            Declaration::Function(handle) => (5, handle.index()),
        };
        let number = &mut self.numbers[kind][at];
        if *number == 0 {
            self.mentioned.push(declaration);
            *number = self.mentioned.len() as u32;
        }
        *number
    }

    /// Writes the number of a declaration, or zero for none, together with another number.
    fn mention(&mut self, tag: u8, declaration: Option<Declaration>, other: u32) {
        let number = declaration.map_or(0, |it| self.number(it));
        self.put(tag, [number, other]);
    }

    fn typed(&mut self, tag: u8, ty: Handle<naga::Type>, other: u32) {
        self.mention(tag, Some(Declaration::Type(ty)), other);
    }

    fn value(&mut self, expression: Option<Handle<Expression>>) {
        self.mention(0, expression.map(Declaration::Expression), 0);
    }

    fn entry_point(&mut self, entry: &'a EntryPoint) {
        let size = (
            entry.workgroup_size,
            entry.workgroup_size_overrides.is_some(),
        );
        self.any(&(&entry.name, entry.stage, entry.early_depth_test, size));
        for side in entry.workgroup_size_overrides.into_iter().flatten() {
            self.value(side);
        }
        let mesh = entry.mesh_info.as_ref();
        let output = mesh.map(|mesh| mesh.output_variable);
        for global in [entry.task_payload, entry.incoming_ray_payload, output] {
            self.mention(0, global.map(Declaration::Global), 0);
        }
        if let Some(mesh) = mesh {
            self.any(&mesh.topology);
            self.typed(0, mesh.vertex_output_type, mesh.max_vertices);
            self.typed(0, mesh.primitive_output_type, mesh.max_primitives);
            self.value(mesh.max_vertices_override);
            self.value(mesh.max_primitives_override);
        }
        self.function(&entry.function);
    }

    /// Writes those that have been mentioned, and all that they mention.
    fn declarations(&mut self) {
        let module = self.module;
        while let Some(&declaration) = self.mentioned.get(self.written) {
            self.written += 1;
            match declaration {
                Declaration::Type(handle) => self.ty(&module.types[handle]),
                Declaration::Constant(handle) => {
                    self.typed(0, module.constants[handle].ty, 0);
                    self.value(Some(module.constants[handle].init));
                }
                Declaration::Override(handle) => {
                    let declared = &module.overrides[handle];
                    self.any(&(declared.id, &declared.name));
                    self.typed(0, declared.ty, 0);
                    self.value(declared.init);
                }
                Declaration::Global(handle) => {
                    let global = &module.global_variables[handle];
                    self.any(&(global.space, global.binding));
                    self.typed(0, global.ty, global.memory_decorations.bits().into());
                    self.value(global.init);
                }
                Declaration::Expression(handle) => {
                    let operand = |this: &mut Self, it| this.number(Declaration::Expression(it));
                    self.expression(&module.global_expressions[handle], operand);
                }
                Declaration::Function(handle) => self.function(&module.functions[handle]),
            }
        }
    }

    /// Expressions such as `modf` have these types without naming them.
    fn special_types(&mut self) {
        let special = &self.module.special_types;
        for ty in [
            special.ray_desc,
            special.ray_intersection,
            special.ray_vertex_return,
            special.external_texture_params,
            special.external_texture_transfer_function,
        ] {
            self.mention(0, ty.map(Declaration::Type), 0);
        }
        let predeclared = special.predeclared_types.iter();
        let mut predeclared = Vec::from_iter(predeclared.filter(|_| self.has_predeclared));
        predeclared.sort_by_cached_key(|(kind, _)| encoder::serialize(kind));
        self.put(0, [predeclared.len() as u32]);
        for (kind, &ty) in predeclared {
            self.any(kind);
            self.typed(0, ty, 0);
        }
    }

    fn ty(&mut self, ty: &naga::Type) {
        self.maybe(reserved(ty.name.as_deref()));
        match ty.inner {
            TypeInner::Pointer { base, space } => {
                self.typed(0, base, 0);
                self.any(&space);
            }
            TypeInner::Array { base, size, stride } => {
                self.typed(1, base, stride);
                self.length(size);
            }
            TypeInner::BindingArray { base, size } => {
                self.typed(2, base, 0);
                self.length(size);
            }
            TypeInner::Struct { ref members, span } => {
                self.put(3, [members.len() as u32, span]);
                for member in members {
                    self.typed(0, member.ty, member.offset);
                    self.maybe(member.binding.as_ref());
                }
            }
            ref plain => self.any(plain),
        }
    }

    fn length(&mut self, size: ArraySize) {
        match size {
            ArraySize::Pending(length) => self.mention(0, Some(Declaration::Override(length)), 0),
            _ => self.any(&size),
        }
    }

    fn function(&mut self, function: &'a Function) {
        let lengths = [
            function.arguments.len(),
            usize::from(function.result.is_some()),
            function.local_variables.len(),
            function.expressions.len(),
            function.named_expressions.len(),
        ];
        self.put(0, lengths.map(|len| len as u32));
        let arguments = function.arguments.iter().map(|it| (it.ty, &it.binding));
        for (ty, binding) in arguments.chain(function.result.iter().map(|it| (it.ty, &it.binding)))
        {
            self.typed(0, ty, 0);
            self.maybe(binding.as_ref());
        }
        for (_, local) in function.local_variables.iter() {
            self.typed(0, local.ty, optional(local.init));
        }
        // Operands are mostly near, so their distances are short numbers.
        for (handle, expression) in function.expressions.iter() {
            self.expression(expression, |_, it| index(handle).wrapping_sub(index(it)));
        }
        // To have a name keeps an unused expression alive, and with it a binding.
        let mut last = 0;
        for (&handle, name) in &function.named_expressions {
            self.put(0, [index(handle).wrapping_sub(last)]);
            last = index(handle);
            if let Some(name) = reserved(Some(name)) {
                self.any(&name);
                self.has_reserved_names = true;
            }
        }
        self.blocks.push(&function.body);
        let mut emitted = 0;
        while let Some(block) = self.blocks.pop() {
            self.put(0, [block.len() as u32]);
            for statement in block {
                self.statement(statement, &mut emitted);
            }
        }
    }

    /// Every kind of expression that is valid at module scope has its own arm.
    #[inline(always)]
    fn expression(
        &mut self,
        expression: &Expression,
        operand: impl Fn(&mut Self, Handle<Expression>) -> u32,
    ) {
        macro_rules! put {
            ($tag:expr, [$($operand:expr),*] $(, $other:expr)*) => {{
                let numbers = [$(operand(self, $operand),)* $($other as u32),*];
                self.put($tag, numbers)
            }};
        }
        match *expression {
            Expression::Literal(Literal::F32(value)) => put!(0, [], value.to_bits()),
            Expression::Literal(Literal::U32(value)) => put!(1, [], value),
            Expression::Literal(Literal::I32(value)) => put!(2, [], value),
            Expression::FunctionArgument(at) => put!(3, [], at),
            Expression::LocalVariable(local) => put!(4, [], index(local)),
            Expression::Constant(it) => put!(5, [], self.number(Declaration::Constant(it))),
            Expression::Override(it) => put!(6, [], self.number(Declaration::Override(it))),
            Expression::GlobalVariable(it) => put!(7, [], self.number(Declaration::Global(it))),
            // The statement says which function's it is.
            Expression::CallResult(_) => self.put(8, []),
            Expression::ZeroValue(ty) => self.typed(9, ty, 0),
            Expression::AtomicResult { ty, comparison } => self.typed(10, ty, comparison.into()),
            Expression::WorkGroupUniformLoadResult { ty } => self.typed(11, ty, 0),
            Expression::SubgroupOperationResult { ty } => self.typed(12, ty, 0),
            Expression::Compose { ty, ref components } => {
                self.typed(13, ty, components.len() as u32);
                for &component in components {
                    put!(0, [component]);
                }
            }
            Expression::Load { pointer } => put!(14, [pointer]),
            Expression::Access { base, index } => put!(15, [base, index]),
            Expression::AccessIndex { base, index } => put!(16, [base], index),
            Expression::Splat { size, value } => put!(17, [value], size),
            Expression::Swizzle {
                size,
                vector,
                pattern,
            } => {
                let pattern = pattern.iter().fold(0, |all, &it| all << 2 | it as u32);
                put!(18, [vector], size, pattern)
            }
            Expression::Unary { op, expr } => put!(19, [expr], op),
            Expression::Binary { op, left, right } => put!(20, [left, right], op),
            Expression::Relational { fun, argument } => put!(21, [argument], fun),
            Expression::As {
                expr,
                kind,
                convert,
            } => put!(22, [expr], kind, convert.map_or(0, |it| u32::from(it) + 1)),
            Expression::Select {
                condition,
                accept,
                reject,
            } => put!(23, [condition, accept, reject]),
            Expression::Math {
                fun,
                arg,
                arg1,
                arg2,
                arg3,
            } => {
                self.has_predeclared |= matches!(fun, MathFunction::Modf | MathFunction::Frexp);
                let count = [arg1, arg2, arg3].iter().flatten().count();
                put!(24, [arg], fun, count);
                for other in [arg1, arg2, arg3].into_iter().flatten() {
                    put!(0, [other]);
                }
            }
            _ => self.any(expression),
        }
    }

    /// Expressions are counted back from the last one that was `emitted`.
    fn statement(&mut self, statement: &'a Statement, emitted: &mut u32) {
        // Those that need no `Emit` may be a little ahead of it.
        let ahead = emitted.wrapping_add(16);
        let near = |handle| ahead.wrapping_sub(index(handle));
        match *statement {
            Statement::Emit(ref range) => {
                let std::ops::Range { start, end } = range.index_range();
                self.put(0, [start.wrapping_sub(*emitted), end.wrapping_sub(start)]);
                *emitted = end;
            }
            Statement::Store { pointer, value } => self.put(1, [near(pointer), near(value)]),
            Statement::Return { value } => self.put(2, [optional(value)]),
            Statement::Call {
                function,
                ref arguments,
                result,
            } => {
                let function = self.number(Declaration::Function(function));
                self.put(3, [function, arguments.len() as u32, optional(result)]);
                arguments.iter().for_each(|&it| self.put(0, [near(it)]));
            }
            Statement::Block(ref block) => {
                self.put(4, []);
                self.blocks.push(block);
            }
            Statement::If {
                condition,
                ref accept,
                ref reject,
            } => {
                self.put(5, [near(condition)]);
                self.blocks.extend([reject, accept]);
            }
            Statement::Loop {
                ref body,
                ref continuing,
                break_if,
            } => {
                self.put(6, [optional(break_if)]);
                self.blocks.extend([continuing, body]);
            }
            Statement::Switch {
                selector,
                ref cases,
            } => {
                self.put(7, [near(selector), cases.len() as u32]);
                for case in cases {
                    self.any(&(case.value, case.fall_through));
                    self.blocks.push(&case.body);
                }
            }
            _ => self.any(statement),
        }
    }
}
