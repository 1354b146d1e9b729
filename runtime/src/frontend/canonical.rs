//! Puts a module's declarations in an order that depends only on what it means.
//!
//! Shader composers, such as Bevy's, write the same declarations in another order in each run. So a
//! valid module is copied depth first from its entry points, taken by name: each declaration gets its
//! place when it is first reached, and what is never reached is dropped.

use naga::diagnostic_filter::DiagnosticFilterNode;
use naga::{
    ArraySize, Block, Constant, Expression, Function, GlobalVariable, Handle, Module, Override,
    SpecialTypes, Statement, Type, TypeInner,
};

use super::limits::Extent;
use super::meaning::reserved;
use super::module::inner_blocks_mut;
use crate::encoder;

/// A copy of a valid module, with its declarations in an order that depends only on what they mean,
/// and without those that nothing reaches or the names inside its functions. A driver's own cache hits
/// more often if it is given this.
pub fn canonical(module: &Module) -> Module {
    reorder(Extent::of(module).with_stack(|| module.clone()))
}

/// The entry points keep their order.
fn reorder(mut old: Module) -> Module {
    let mut entry_points = std::mem::take(&mut old.entry_points);
    let mut copier = Copier {
        types: vec![None; old.types.len()],
        constants: vec![None; old.constants.len()],
        overrides: vec![None; old.overrides.len()],
        globals: vec![None; old.global_variables.len()],
        expressions: vec![None; old.global_expressions.len()],
        functions: vec![None; old.functions.len()],
        filters: vec![None; old.diagnostic_filters.len()],
        new: Module::default(),
        old,
    };
    copier.new.diagnostic_filter_leaf = copier.filter(copier.old.diagnostic_filter_leaf);
    let mut by_name = Vec::from_iter(&mut entry_points);
    by_name.sort_by_cached_key(|entry| (entry.name.clone(), entry.stage as u8));
    for entry in by_name {
        copier.entry_point(entry);
    }
    // A pipeline may set an override that nothing uses.
    let overrides = copier.old.overrides.iter();
    let mut overrides = Vec::from_iter(overrides.map(|(at, it)| (it.id, it.name.clone(), at)));
    overrides.sort();
    for (.., handle) in overrides {
        copier.overridable(handle);
    }
    copier.special_types();
    Module {
        entry_points,
        ..copier.new
    }
}

/// For each old handle, the new one once it has been copied.
type Copies<T> = Vec<Option<Handle<T>>>;

struct Copier {
    old: Module,
    new: Module,
    types: Copies<Type>,
    constants: Copies<Constant>,
    overrides: Copies<Override>,
    globals: Copies<GlobalVariable>,
    expressions: Copies<Expression>,
    functions: Copies<Function>,
    filters: Copies<DiagnosticFilterNode>,
}

/// A [logged](super::packed) module has none of these names, and must give the driver the same shader.
fn forget_names(function: &mut Function) {
    function.arguments.iter_mut().for_each(|it| it.name = None);
    (function.local_variables.iter_mut()).for_each(|(_, it)| it.name = None);
    let names = function.named_expressions.values_mut();
    names
        .filter(|name| reserved(Some(name)).is_none())
        .for_each(String::clear);
}

/// A chain of declarations or of blocks can be as long as the module.
fn deeper<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(64 << 10, 1 << 20, work)
}

/// Defines the method that copies an item of one arena, after all that the item refers to.
macro_rules! copy_once {
    ($method:ident, $type:ty, $copies:ident, $arena:ident.$add:ident, |$this:ident, $handle:ident| $item:expr) => {
        fn $method(&mut self, $handle: Handle<$type>) -> Handle<$type> {
            if let Some(copy) = self.$copies[$handle.index()] {
                return copy;
            }
            let $this = &mut *self;
            let item = deeper(|| $item);
            let copy = self
                .new
                .$arena
                .$add(item, self.old.$arena.get_span($handle));
            *self.$copies[$handle.index()].insert(copy)
        }
    };
}

impl Copier {
    copy_once!(ty, Type, types, types.insert, |this, handle| {
        let mut ty = this.old.types[handle].clone();
        match &mut ty.inner {
            TypeInner::Pointer { base, .. } => *base = this.ty(*base),
            TypeInner::Array { base, size, .. } | TypeInner::BindingArray { base, size } => {
                *base = this.ty(*base);
                if let ArraySize::Pending(length) = size {
                    *length = this.overridable(*length);
                }
            }
            TypeInner::Struct { members, .. } => {
                (members.iter_mut()).for_each(|member| member.ty = this.ty(member.ty));
            }
            _ => {}
        }
        ty
    });

    copy_once!(
        constant,
        Constant,
        constants,
        constants.append,
        |this, handle| {
            let mut constant = this.old.constants[handle].clone();
            (constant.ty, constant.init) = (this.ty(constant.ty), this.expression(constant.init));
            constant
        }
    );

    copy_once!(
        overridable,
        Override,
        overrides,
        overrides.append,
        |this, handle| {
            let mut declared = this.old.overrides[handle].clone();
            declared.ty = this.ty(declared.ty);
            declared.init = declared.init.map(|init| this.expression(init));
            declared
        }
    );

    copy_once!(
        global,
        GlobalVariable,
        globals,
        global_variables.append,
        |this, handle| {
            let mut global = this.old.global_variables[handle].clone();
            global.ty = this.ty(global.ty);
            global.init = global.init.map(|init| this.expression(init));
            global
        }
    );

    copy_once!(
        expression,
        Expression,
        expressions,
        global_expressions.append,
        |this, handle| {
            let mut expression = this.old.global_expressions[handle].clone();
            this.declarations_in(&mut expression);
            for operand in operands(&mut expression) {
                *operand = this.expression(*operand);
            }
            expression
        }
    );

    copy_once!(
        function,
        Function,
        functions,
        functions.append,
        |this, handle| {
            let mut function = std::mem::take(&mut this.old.functions[handle]);
            this.function_parts(&mut function);
            function
        }
    );

    copy_once!(
        filter_node,
        DiagnosticFilterNode,
        filters,
        diagnostic_filters.append,
        |this, handle| {
            let mut node = this.old.diagnostic_filters[handle].clone();
            node.parent = this.filter(node.parent);
            node
        }
    );

    fn filter(
        &mut self,
        leaf: Option<Handle<DiagnosticFilterNode>>,
    ) -> Option<Handle<DiagnosticFilterNode>> {
        leaf.map(|node| self.filter_node(node))
    }

    fn entry_point(&mut self, entry: &mut naga::EntryPoint) {
        self.function_parts(&mut entry.function);
        for size in entry
            .workgroup_size_overrides
            .iter_mut()
            .flatten()
            .flatten()
        {
            *size = self.expression(*size);
        }
        for payload in [&mut entry.task_payload, &mut entry.incoming_ray_payload] {
            *payload = payload.map(|global| self.global(global));
        }
        if let Some(mesh) = &mut entry.mesh_info {
            for limit in [
                &mut mesh.max_vertices_override,
                &mut mesh.max_primitives_override,
            ] {
                *limit = limit.map(|expression| self.expression(expression));
            }
            mesh.vertex_output_type = self.ty(mesh.vertex_output_type);
            mesh.primitive_output_type = self.ty(mesh.primitive_output_type);
            mesh.output_variable = self.global(mesh.output_variable);
        }
    }

    fn function_parts(&mut self, function: &mut Function) {
        let arguments = function.arguments.iter_mut().map(|it| &mut it.ty);
        let result = function.result.iter_mut().map(|it| &mut it.ty);
        let locals = function
            .local_variables
            .iter_mut()
            .map(|(_, it)| &mut it.ty);
        for ty in arguments.chain(result).chain(locals) {
            *ty = self.ty(*ty);
        }
        for (_, expression) in function.expressions.iter_mut() {
            self.declarations_in(expression);
        }
        self.calls_in(&mut function.body);
        forget_names(function);
        function.diagnostic_filter_leaf = self.filter(function.diagnostic_filter_leaf);
    }

    fn declarations_in(&mut self, expression: &mut Expression) {
        match expression {
            Expression::Constant(constant) => *constant = self.constant(*constant),
            Expression::Override(declared) => *declared = self.overridable(*declared),
            Expression::GlobalVariable(global) => *global = self.global(*global),
            Expression::CallResult(function) => *function = self.function(*function),
            Expression::ZeroValue(ty)
            | Expression::Compose { ty, .. }
            | Expression::AtomicResult { ty, .. }
            | Expression::WorkGroupUniformLoadResult { ty }
            | Expression::SubgroupOperationResult { ty } => *ty = self.ty(*ty),
            _ => {}
        }
    }

    fn calls_in(&mut self, block: &mut Block) {
        for statement in block.iter_mut() {
            if let Statement::Call { function, .. } = statement {
                *function = self.function(*function);
            }
            for inner in inner_blocks_mut(statement) {
                deeper(|| self.calls_in(inner));
            }
        }
    }

    /// Expressions such as `modf` have these types without naming them.
    fn special_types(&mut self) {
        let old = std::mem::take(&mut self.old.special_types);
        let mut predeclared = Vec::from_iter(old.predeclared_types);
        predeclared.sort_by_cached_key(|(kind, _)| encoder::serialize(kind));
        let predeclared = predeclared
            .into_iter()
            .map(|(kind, ty)| (kind, self.ty(ty)));
        let predeclared_types = predeclared.collect();
        let mut copy = |ty: Option<Handle<Type>>| ty.map(|ty| self.ty(ty));
        self.new.special_types = SpecialTypes {
            ray_desc: copy(old.ray_desc),
            ray_intersection: copy(old.ray_intersection),
            ray_vertex_return: copy(old.ray_vertex_return),
            external_texture_params: copy(old.external_texture_params),
            external_texture_transfer_function: copy(old.external_texture_transfer_function),
            predeclared_types,
        };
    }
}

/// The operands of the kinds of expression that are valid outside a function.
pub(super) fn operands(expression: &mut Expression) -> Vec<&mut Handle<Expression>> {
    match expression {
        Expression::Compose { components, .. } => components.iter_mut().collect(),
        Expression::AccessIndex { base: only, .. }
        | Expression::Splat { value: only, .. }
        | Expression::Swizzle { vector: only, .. }
        | Expression::Unary { expr: only, .. }
        | Expression::Relational { argument: only, .. }
        | Expression::As { expr: only, .. } => vec![only],
        Expression::Access { base, index } => vec![base, index],
        Expression::Binary { left, right, .. } => vec![left, right],
        Expression::Select {
            condition,
            accept,
            reject,
        } => vec![condition, accept, reject],
        Expression::Math {
            arg,
            arg1,
            arg2,
            arg3,
            ..
        } => {
            let others = [arg1, arg2, arg3].into_iter().flatten();
            std::iter::once(arg).chain(others).collect()
        }
        _ => Vec::new(),
    }
}
