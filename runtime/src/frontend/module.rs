//! A naga module of any depth, which is measured and dropped without recursion.

use std::ops::Deref;

use naga::{Block, Expression, Function, Handle, Statement, TypeInner};

use super::canonical;
use super::limits::Extent;
use crate::{Key, keys};

/// Up to this nesting, naga's own way of dropping a module fits on any stack.
const SHALLOW: usize = 64;

pub(crate) struct Module {
    inner: naga::Module,
    pub(super) extent: Extent,
    /// Its hash, if it is [canonical].
    meaning: Option<Key>,
}

/// A canonical module as a log stores it.
#[derive(serde::Serialize, serde::Deserialize)]
pub(crate) struct Packed {
    /// Says how much stack it takes to read.
    nesting: u32,
    /// In postcard's encoding, deflated.
    bytes: Vec<u8>,
}

impl Module {
    pub(super) fn new(inner: naga::Module) -> Self {
        let entry_points = inner.entry_points.iter().map(|entry| &entry.function);
        let functions = inner.functions.iter().map(|(_, function)| function);
        let statements = functions.chain(entry_points).map(statement_depth).max();
        let extent = Extent {
            nesting: (statements.unwrap_or(0).max(type_depth(&inner))).max(constant_depth(&inner)),
            declarations: inner.functions.len()
                + inner.entry_points.len()
                + inner.global_variables.len(),
        };
        Self {
            inner,
            extent,
            meaning: None,
        }
    }

    /// `valid` must have passed naga's validator.
    pub fn canonical(valid: naga::Module) -> Self {
        let _span = tracing::info_span!("hash_module").entered();
        Self::new(canonical::reorder(valid)).with_meaning()
    }

    fn with_meaning(mut self) -> Self {
        self.meaning = Some(self.extent.with_stack(|| canonical::meaning(&self.inner)));
        self
    }

    pub(super) fn to_canonical(&self) -> Self {
        Self::canonical(self.extent.with_stack(|| self.inner.clone()))
    }

    pub fn is_canonical(&self) -> bool {
        self.meaning.is_some()
    }

    pub fn meaning(&self) -> Key {
        self.meaning.expect("only a canonical module is asked")
    }

    pub fn pack(&self) -> Packed {
        let bytes = self.extent.with_stack(|| keys::serialize(&self.inner));
        Packed {
            nesting: self.extent.nesting as u32,
            bytes: miniz_oxide::deflate::compress_to_vec(&bytes, 1),
        }
    }

    /// The module, if it reads back with the meaning that it was stored under.
    pub fn unpack(packed: &Packed, meaning: Key) -> Option<Self> {
        let bytes = miniz_oxide::inflate::decompress_to_vec_with_limit(&packed.bytes, 1 << 28);
        let (bytes, nesting) = (bytes.ok()?, packed.nesting as usize);
        let extent = Extent {
            nesting,
            ..Extent::default()
        };
        let module = (extent.check().ok()?).with_stack(|| postcard::from_bytes(&bytes));
        Some(Self::new(module.ok()?).with_meaning()).filter(|module| module.meaning() == meaning)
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
        let entry_points = self
            .inner
            .entry_points
            .iter_mut()
            .map(|entry| &mut entry.function);
        let functions = self
            .inner
            .functions
            .iter_mut()
            .map(|(_, function)| function);
        let bodies = functions
            .chain(entry_points)
            .map(|function| std::mem::take(&mut function.body));
        let mut blocks = Vec::from_iter(bodies);
        while let Some(block) = blocks.pop() {
            for (statement, _) in block.span_into_iter() {
                match statement {
                    Statement::Block(inner) => blocks.push(inner),
                    Statement::If { accept, reject, .. } => blocks.extend([accept, reject]),
                    Statement::Loop {
                        body, continuing, ..
                    } => blocks.extend([body, continuing]),
                    Statement::Switch { cases, .. } => {
                        blocks.extend(cases.into_iter().map(|case| case.body))
                    }
                    _ => {}
                }
            }
        }
    }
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

fn statement_depth(function: &Function) -> usize {
    let (mut blocks, mut deepest): (Vec<(&Block, usize)>, _) = (vec![(&function.body, 1)], 0);
    while let Some((block, depth)) = blocks.pop() {
        deepest = deepest.max(depth);
        let inner = block.iter().flat_map(inner_blocks);
        blocks.extend(inner.map(|block| (block, depth + 1)));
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
                module
                    .constants
                    .try_get(constant)
                    .map(|constant| constant.init),
            ),
            _ => 1,
        });
    }
    depths.into_iter().max().unwrap_or(0)
}
