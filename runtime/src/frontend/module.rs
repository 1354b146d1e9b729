//! A naga module of any depth, which is measured and dropped without recursion.

use std::ops::Deref;
use std::sync::OnceLock;

use naga::{Block, Expression, Function, Handle, Statement, TypeInner};

use super::limits::Extent;
use super::meaning::Meaning;

/// Up to this nesting, naga's own way of dropping a module fits on any stack.
const SHALLOW: usize = 64;

pub(crate) struct Module {
    inner: naga::Module,
    pub(super) extent: Extent,
    /// Whether naga's validator is known to have accepted it, here or before it was logged.
    pub was_valid: bool,
    meaning: OnceLock<Meaning>,
}

impl Extent {
    pub(super) fn of(module: &naga::Module) -> Self {
        Self {
            nesting: (statement_depth(module).max(type_depth(module))).max(constant_depth(module)),
            declarations: module.functions.len()
                + module.entry_points.len()
                + module.global_variables.len(),
        }
    }
}

impl Module {
    pub fn new(inner: naga::Module, was_valid: bool) -> Self {
        Self {
            extent: Extent::of(&inner),
            inner,
            was_valid,
            meaning: OnceLock::new(),
        }
    }

    /// That of all its entry points. The module must be valid.
    pub fn meaning(&self) -> Meaning {
        *(self.meaning).get_or_init(|| Meaning::of(&self.inner, &self.entry_points))
    }

    pub(super) fn entry_meaning(&self, index: usize) -> Meaning {
        match self.entry_points.len() {
            1 => self.meaning(),
            _ => Meaning::of(&self.inner, &self.entry_points[index..=index]),
        }
    }
}

impl Deref for Module {
    type Target = naga::Module;

    fn deref(&self) -> &naga::Module {
        &self.inner
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        if self.extent.nesting <= SHALLOW {
            return;
        }
        let naga::Module {
            functions,
            entry_points,
            ..
        } = &mut self.inner;
        let functions = functions.iter_mut().map(|(_, function)| function);
        let functions = functions.chain(entry_points.iter_mut().map(|entry| &mut entry.function));
        let mut blocks = Vec::from_iter(functions.map(|it| std::mem::take(&mut it.body)));
        while let Some(mut block) = blocks.pop() {
            let inner = block.iter_mut().flat_map(inner_blocks_mut);
            blocks.extend(inner.map(std::mem::take));
        }
    }
}

/// The module's functions, and then those of its entry points.
pub(super) fn functions(module: &naga::Module) -> impl Iterator<Item = &Function> {
    let functions = module.functions.iter().map(|(_, function)| function);
    functions.chain(module.entry_points.iter().map(|entry| &entry.function))
}

pub(super) fn inner_blocks(statement: &Statement) -> impl Iterator<Item = &Block> {
    let (blocks, cases) = match statement {
        Statement::Block(block) => ([Some(block), None], &[][..]),
        Statement::If { accept, reject, .. } => ([Some(accept), Some(reject)], &[][..]),
        Statement::Loop {
            body, continuing, ..
        } => ([Some(body), Some(continuing)], &[][..]),
        Statement::Switch { cases, .. } => ([None; 2], &cases[..]),
        _ => ([None; 2], &[][..]),
    };
    let cases = cases.iter().map(|case| &case.body);
    blocks.into_iter().flatten().chain(cases)
}

pub(super) fn inner_blocks_mut(statement: &mut Statement) -> Vec<&mut Block> {
    match statement {
        Statement::Block(block) => vec![block],
        Statement::If { accept, reject, .. } => vec![accept, reject],
        Statement::Loop {
            body, continuing, ..
        } => vec![body, continuing],
        Statement::Switch { cases, .. } => cases.iter_mut().map(|case| &mut case.body).collect(),
        _ => Vec::new(),
    }
}

fn statement_depth(module: &naga::Module) -> usize {
    let mut blocks = Vec::from_iter(functions(module).map(|it| (&it.body, 1)));
    let mut deepest = 0;
    while let Some((block, depth)) = blocks.pop() {
        deepest = deepest.max(depth);
        let is_common = |it: &&_| {
            use Statement::{Call, Emit, Return, Store};
            matches!(it, Emit(_) | Store { .. } | Call { .. } | Return { .. })
        };
        for statement in block.iter().filter(|it| !is_common(it)) {
            inner_blocks(statement).for_each(|block| blocks.push((block, depth + 1)));
        }
    }
    deepest
}

/// One more than the deepest of `parts`. The validator refuses those that come later in the arena.
fn above<T>(depths: &[usize], parts: impl IntoIterator<Item = Handle<T>>) -> usize {
    let known = parts
        .into_iter()
        .filter_map(|part| depths.get(part.index()));
    known.max().map_or(1, |deepest| deepest + 1)
}

fn type_depth(module: &naga::Module) -> usize {
    let mut depths = Vec::with_capacity(module.types.len());
    for (_, ty) in module.types.iter() {
        depths.push(match ty.inner {
            TypeInner::Struct { ref members, .. } => {
                above(&depths, members.iter().map(|member| member.ty))
            }
            TypeInner::Array { base, .. }
            | TypeInner::BindingArray { base, .. }
            | TypeInner::Pointer { base, .. } => above(&depths, [base]),
            _ => 1,
        });
    }
    depths.into_iter().max().unwrap_or(0)
}

fn constant_depth(module: &naga::Module) -> usize {
    let mut depths = Vec::with_capacity(module.global_expressions.len());
    for (_, expression) in module.global_expressions.iter() {
        depths.push(match *expression {
            Expression::Compose { ref components, .. } => {
                above(&depths, components.iter().copied())
            }
            Expression::Constant(constant) => above(
                &depths,
                module.constants.try_get(constant).map(|it| it.init),
            ),
            _ => 1,
        });
    }
    depths.into_iter().max().unwrap_or(0)
}
