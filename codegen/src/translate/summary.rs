//! What translation must know before it gets there: what each loop writes, which variables need
//! memory, and how large everything is once inlined.
//!
//! Each function that the entry point reaches is read once, however often it is called.

use std::ops::Range;

use naga::valid::FunctionInfo;
use naga::{
    AddressSpace, Block, Expression, Function, GatherMode, GlobalVariable, Handle, LocalVariable,
    Module, SampleLevel, ShaderStage, Statement,
};
use rustc_hash::FxHashMap;

use super::prefetch;
use super::types::Types;
use crate::Shader;

/// The variable that a pointer points into.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Root {
    Local(Handle<LocalVariable>),
    Argument(u32),
    Global(Handle<GlobalVariable>),
    /// All memory that other invocations can write, which a barrier lets change, and textures.
    Shared,
    /// Like the next two, not a variable, but something that a fragment shader's helpers care about.
    Discard,
    Atomic,
    /// An operation on whole quads.
    Quads,
}

#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub written: bool,
    /// A long array in it has a dynamic index.
    pub indexed: bool,
}

#[derive(Clone, Default)]
pub struct Region {
    /// Roughly how many expressions and statements it has, with calls inlined.
    pub weight: u64,
    writes: Range<usize>,
}

#[derive(Clone)]
pub struct FunctionSummary {
    pub body: Region,
    /// Whether its body ends in a `return`, and has no other.
    pub returns_at_end: bool,
    /// Where the usages of its arguments start. Those of its locals follow.
    first_usage: usize,
    first_local: usize,
}

#[derive(Default)]
pub struct Summaries {
    /// By function, with the entry point last.
    functions: Vec<Option<FunctionSummary>>,
    /// By the address of the loop's body.
    loops: FxHashMap<usize, Region>,
    writes: Vec<Root>,
    /// Those of the globals come first.
    usages: Vec<Usage>,
    /// What the regions that are being read have written so far.
    open_writes: Vec<Root>,
    has_quads: bool,
    /// Whether a `private` variable in use may hold a long array.
    has_long_privates: bool,
}

enum Step<'a> {
    Read(&'a [Statement]),
    EndLoop(&'a Block, Region),
    EndFunction,
}

impl<'a> Step<'a> {
    /// A step for a block that has not been touched yet, so that it arrives while others are read.
    fn read(block: &'a Block) -> Self {
        prefetch::all(block);
        Self::Read(block)
    }
}

struct Frame<'a> {
    index: usize,
    function: &'a Function,
    summary: FunctionSummary,
    open_loops: u32,
    /// Whether any of its expressions works on quads.
    has_quads: bool,
}

pub fn root(function: &Function, mut pointer: Handle<Expression>) -> Option<Root> {
    loop {
        match function.expressions[pointer] {
            Expression::Access { base, .. } | Expression::AccessIndex { base, .. } => {
                pointer = base
            }
            Expression::LocalVariable(local) => return Some(Root::Local(local)),
            Expression::FunctionArgument(index) => return Some(Root::Argument(index)),
            Expression::GlobalVariable(global) => return Some(Root::Global(global)),
            _ => return None,
        }
    }
}

fn needs_quads(expression: &Expression) -> bool {
    matches!(
        expression,
        Expression::Derivative { .. }
            | Expression::ImageSample {
                level: SampleLevel::Auto | SampleLevel::Bias(_),
                ..
            }
    )
}

impl FunctionSummary {
    fn usage_index(&self, root: Root) -> Option<usize> {
        match root {
            Root::Local(local) => Some(self.first_local + local.index()),
            Root::Argument(index) => Some(self.first_usage + index as usize),
            Root::Global(global) => Some(global.index()),
            _ => None,
        }
    }
}

impl Summaries {
    /// The summary of a function, or with `None` of the entry point.
    pub fn function(&self, handle: Option<Handle<Function>>) -> &FunctionSummary {
        let index = handle.map_or(self.functions.len() - 1, Handle::index);
        self.functions[index]
            .as_ref()
            .expect("every reachable function has a summary")
    }

    pub fn is_reached(&self, function: Handle<Function>) -> bool {
        self.functions[function.index()].is_some()
    }

    pub fn of_loop(&self, body: &Block) -> Region {
        self.loops[&std::ptr::from_ref(body).addr()].clone()
    }

    pub fn writes(&self, region: &Region) -> &[Root] {
        &self.writes[region.writes.clone()]
    }

    pub fn usage(&self, function: &FunctionSummary, root: Root) -> Usage {
        function
            .usage_index(root)
            .map_or(Usage::default(), |index| self.usages[index])
    }

    pub fn summarise(&mut self, shader: Shader<'_>, types: &mut Types) {
        let module = shader.module;
        self.functions.clear();
        self.functions.resize(module.functions.len() + 1, None);
        self.loops.clear();
        self.writes.clear();
        self.usages.clear();
        self.usages
            .resize(module.global_variables.len(), Usage::default());
        self.open_writes.clear();

        self.has_quads = module.entry_points[shader.entry_point].stage == ShaderStage::Fragment;
        let entry = &module.entry_points[shader.entry_point].function;
        let info = shader.info.get_entry_point(shader.entry_point);
        self.has_long_privates = module.global_variables.iter().any(|(handle, global)| {
            global.space == AddressSpace::Private
                && !info[handle].is_empty()
                && types.may_hold_long_array(module, global.ty)
        });
        let mut frames = vec![self.enter(module.functions.len(), entry, (module, info), types)];
        let mut steps = Vec::with_capacity(16);
        steps.extend([Step::EndFunction, Step::Read(&entry.body)]);
        while let (Some(step), Some(frame)) = (steps.pop(), frames.last_mut()) {
            match step {
                Step::Read(statements) => {
                    if let Some(callee) = self.read(statements, frame, &mut steps) {
                        let function = &module.functions[callee];
                        frames.push(self.enter(
                            callee.index(),
                            function,
                            (module, &shader.info[callee]),
                            types,
                        ));
                        steps.extend([Step::EndFunction, Step::Read(&function.body)]);
                    }
                }
                Step::EndLoop(body, before) => {
                    frame.open_loops -= 1;
                    let weight = frame.summary.body.weight - before.weight;
                    let writes = self.close_writes(before.writes.start);
                    self.loops
                        .insert(std::ptr::from_ref(body).addr(), Region { weight, writes });
                }
                Step::EndFunction => {
                    let start = frame.summary.body.writes.start;
                    frame.summary.body.writes = self.close_writes(start);
                    self.open_writes.truncate(start);
                    self.functions[frame.index] = Some(frame.summary.clone());
                    frames.pop();
                }
            }
        }
    }

    fn enter<'a>(
        &mut self,
        index: usize,
        function: &'a Function,
        (module, info): (&Module, &FunctionInfo),
        types: &mut Types,
    ) -> Frame<'a> {
        prefetch::for_summary(function);
        let start = self.open_writes.len();
        let summary = FunctionSummary {
            body: Region {
                weight: function.local_variables.len() as u64,
                writes: start..start,
            },
            returns_at_end: matches!(function.body.last(), Some(Statement::Return { .. })),
            first_usage: self.usages.len(),
            first_local: self.usages.len() + function.arguments.len(),
        };
        self.usages.resize(
            summary.first_local + function.local_variables.len(),
            Usage::default(),
        );
        let mut has_quads = false;
        for (_, expression) in function.expressions.iter() {
            prefetch::behind(expression, module);
            has_quads |= needs_quads(expression);
        }
        let locals = function.local_variables.iter().map(|(_, local)| local.ty);
        let mut own = locals.chain(function.arguments.iter().map(|argument| argument.ty));
        if self.has_long_privates || own.any(|ty| types.may_hold_long_array(module, ty)) {
            self.find_indexed(function, &summary, (module, info), types);
        }
        Frame {
            index,
            function,
            summary,
            open_loops: 0,
            has_quads: self.has_quads && has_quads,
        }
    }

    #[inline(never)]
    fn find_indexed(
        &mut self,
        function: &Function,
        summary: &FunctionSummary,
        (module, info): (&Module, &FunctionInfo),
        types: &mut Types,
    ) {
        for (_, expression) in function.expressions.iter() {
            if let Expression::Access { base, .. } = *expression
                && types
                    .resolve(module, &info[base].ty)
                    .is_ok_and(|shape| types.is_long_array(shape))
                && let Some(usage) = root(function, base).and_then(|root| summary.usage_index(root))
            {
                // An argument passed by value is flagged too, which costs nothing.
                self.usages[usage].indexed = true;
            }
        }
    }

    /// Reads statements, and stops early at a call to a function that has no summary yet.
    fn read<'a>(
        &mut self,
        statements: &'a [Statement],
        frame: &mut Frame<'a>,
        steps: &mut Vec<Step<'a>>,
    ) -> Option<Handle<Function>> {
        for (index, statement) in statements.iter().enumerate() {
            let mut weight = 1;
            match *statement {
                Statement::Emit(ref range) => {
                    weight = range.index_range().len() as u64;
                    if frame.has_quads
                        && range
                            .clone()
                            .any(|handle| needs_quads(&frame.function.expressions[handle]))
                    {
                        self.open_writes.push(Root::Quads);
                    }
                }
                Statement::Block(ref block) => steps.push(Step::read(block)),
                Statement::If {
                    ref accept,
                    ref reject,
                    ..
                } => {
                    steps.extend([Step::read(accept), Step::read(reject)]);
                }
                Statement::Switch { ref cases, .. } => {
                    steps.extend(cases.iter().map(|case| Step::read(&case.body)));
                }
                Statement::Loop {
                    ref body,
                    ref continuing,
                    ..
                } => {
                    let start = self.open_writes.len();
                    let before = Region {
                        weight: frame.summary.body.weight,
                        writes: start..start,
                    };
                    frame.open_loops += 1;
                    let rest = Step::Read(&statements[index + 1..]);
                    steps.extend([
                        rest,
                        Step::EndLoop(body, before),
                        Step::read(body),
                        Step::read(continuing),
                    ]);
                    return None;
                }
                Statement::Call {
                    function,
                    ref arguments,
                    ..
                } => {
                    prefetch::first(arguments);
                    let Some(callee) = self.functions[function.index()].clone() else {
                        steps.push(Step::Read(&statements[index..]));
                        return Some(function);
                    };
                    weight = callee.body.weight.saturating_add(1);
                    self.call(frame, &callee, arguments);
                }
                Statement::Return { .. } => {
                    let last = frame.function.body.last();
                    frame.summary.returns_at_end &=
                        last.is_some_and(|last| std::ptr::eq(last, statement));
                }
                _ => self.note_effects(frame, statement),
            }
            frame.summary.body.weight = frame.summary.body.weight.saturating_add(weight);
        }
        None
    }

    fn note_effects(&mut self, frame: &Frame<'_>, statement: &Statement) {
        let effect = match *statement {
            Statement::Store { pointer, .. } => {
                return self.write(frame, root(frame.function, pointer));
            }
            Statement::Atomic { pointer, .. } => {
                self.write(frame, root(frame.function, pointer));
                Root::Atomic
            }
            Statement::ControlBarrier(_)
            | Statement::MemoryBarrier(_)
            | Statement::WorkGroupUniformLoad { .. }
            | Statement::ImageStore { .. }
            | Statement::ImageAtomic { .. } => Root::Shared,
            Statement::Kill => Root::Discard,
            Statement::SubgroupGather {
                mode: GatherMode::QuadBroadcast(_) | GatherMode::QuadSwap(_),
                ..
            } => Root::Quads,
            _ => return,
        };
        self.open_writes.push(effect);
    }

    fn write(&mut self, frame: &Frame<'_>, root: Option<Root>) {
        if let Some(usage) = root.and_then(|root| frame.summary.usage_index(root)) {
            self.usages[usage].written = true;
        }
        // Only loops ask which locals are written.
        if frame.open_loops > 0 || !matches!(root, Some(Root::Local(_))) {
            self.open_writes.extend(root);
        }
    }

    fn call(
        &mut self,
        frame: &Frame<'_>,
        callee: &FunctionSummary,
        arguments: &[Handle<Expression>],
    ) {
        for index in callee.body.writes.clone() {
            match self.writes[index] {
                Root::Local(_) => {}
                Root::Argument(index) => {
                    self.write(frame, root(frame.function, arguments[index as usize]))
                }
                shared => self.open_writes.push(shared),
            }
        }
        for (index, &argument) in arguments.iter().enumerate() {
            if self.usages[callee.first_usage + index].indexed
                && let Some(usage) =
                    root(frame.function, argument).and_then(|root| frame.summary.usage_index(root))
            {
                self.usages[usage].indexed = true;
            }
        }
    }

    /// Keeps the distinct writes from `start` on.
    fn close_writes(&mut self, start: usize) -> Range<usize> {
        let first = self.writes.len();
        self.open_writes[start..].sort_unstable();
        self.writes.extend(
            self.open_writes[start..]
                .chunk_by(Root::eq)
                .map(|equal| equal[0]),
        );
        self.open_writes.truncate(start);
        self.open_writes.extend_from_slice(&self.writes[first..]);
        first..self.writes.len()
    }
}
