//! Statements: control flow. The rest are passed on from here.

use naga::{Block, Expression, Handle, Statement};

use super::places::{InMemory, Place, Pointee};
use super::summary::Root;
use super::switch::{Cases, Search, Switch};
use super::{Evaluated, Translator, invalid};
use crate::builder::{Builder, Depth};
use crate::error::{Error, Result};
use crate::ir::{Barrier, Op, Value};

#[derive(Clone, Copy)]
pub struct NagaLoop<'a> {
    pub body: &'a Block,
    pub continuing: &'a Block,
    pub break_if: Option<Handle<Expression>>,
}

#[derive(Clone, Copy)]
pub struct JumpTargets {
    break_to: Depth,
    continue_to: Option<Depth>,
}

/// The last `statements` of `block`.
#[derive(Clone, Copy)]
pub struct Rest<'a> {
    block: &'a Block,
    statements: &'a [Statement],
    /// Whether the function returns right after them, so that a `return` needs no jump.
    ends_function: bool,
}

#[derive(Clone, Copy)]
pub struct Iteration<'a> {
    naga_loop: NagaLoop<'a>,
    exit: Depth,
    /// How many unrolled copies are left, this one included. Zero in a real loop.
    copies_left: u32,
    outer_copies: u64,
}

/// What remains to be done, in place of recursion.
pub enum Task<'a> {
    Run(Rest<'a>),
    Else(Rest<'a>),
    Close,
    Continuing(Iteration<'a>),
    EndIteration(Iteration<'a>),
    Case(Cases<'a>),
    Search(Search<'a>),
    Break(Depth),
    EndJumpTargets,
    /// Follows the first of these statements, which has others inside it or is a call.
    ExpireTemporaries(&'a [Statement]),
    /// Ends a call, whose result is this expression of the caller.
    Return(Option<Handle<Expression>>),
}

impl<'a> Rest<'a> {
    pub(super) fn all(block: &'a Block, ends_function: bool) -> Self {
        Self {
            block,
            statements: block,
            ends_function,
        }
    }

    fn ends_in_jump(self) -> bool {
        match self.statements.last() {
            Some(Statement::Break | Statement::Continue) => true,
            Some(Statement::Return { .. }) => !self.ends_function,
            _ => false,
        }
    }
}

/// Whether `if { accept } else { reject }` does nothing but discard. At the end of a function without
/// a result, naga gives the other arm a `return`.
fn only_discards(accept: &Block, reject: &Block, ends_function: bool) -> bool {
    let discards = match &accept[..] {
        [Statement::Block(inner)] => matches!(inner[..], [Statement::Kill]),
        other => matches!(other, [Statement::Kill]),
    };
    match reject[..] {
        [] => discards,
        [Statement::Return { value: None }] => discards && ends_function,
        _ => false,
    }
}

fn barrier_bits(barrier: naga::Barrier) -> u16 {
    let bit = |flags: naga::Barrier, bit: u16| if barrier.intersects(flags) { bit } else { 0 };
    bit(
        naga::Barrier::STORAGE | naga::Barrier::TEXTURE,
        Barrier::STORAGE,
    ) | bit(naga::Barrier::TEXTURE, Barrier::TEXTURES)
        | bit(naga::Barrier::WORK_GROUP, Barrier::WORKGROUP_MEMORY)
}

impl<'a> Translator<'a> {
    /// Runs the entry point, and closes its body.
    pub(super) fn run_body(&mut self) -> Result<()> {
        self.tasks.push(Task::Close);
        self.enter_function()?;
        while let Some(task) = self.tasks.pop() {
            match task {
                Task::Run(rest) => self.run(rest)?,
                Task::Else(rest) => self.else_arm(rest),
                Task::Close => drop(self.b.close()),
                Task::Continuing(iteration) => self.continuing(iteration),
                Task::EndIteration(iteration) => self.end_iteration(iteration)?,
                Task::Case(cases) => self.next_case(cases),
                Task::Search(search) => self.search(search),
                Task::Break(target) if self.b.is_reachable() => self.b.exit(target),
                Task::Break(_) => {}
                Task::EndJumpTargets => drop(self.buffers.jump_targets.pop()),
                Task::ExpireTemporaries(statements) => self.expire_temporaries(statements),
                Task::Return(result) => self.end_call(result)?,
            }
        }
        Ok(())
    }

    fn run(&mut self, mut rest: Rest<'a>) -> Result<()> {
        while let from_here @ [statement, later @ ..] = rest.statements
            && self.b.is_reachable()
        {
            rest.statements = later;
            let locate = |error: Error| {
                error.at(rest
                    .block
                    .span_iter()
                    .nth(rest.block.len() - rest.statements.len() - 1)
                    .and_then(|(_, span)| span.to_range()))
            };
            self.check_size().map_err(locate)?;
            if self.straight_statement(statement).map_err(locate)? {
                if self.buffers.scratch.has_temporaries() {
                    self.expire_temporaries(from_here);
                }
                continue;
            }
            let is_last = rest.statements.is_empty();
            if !is_last {
                self.tasks.push(Task::Run(rest));
            }
            if self.buffers.scratch.has_temporaries() || self.returns_bulky(statement) {
                self.tasks.push(Task::ExpireTemporaries(from_here));
            }
            return self
                .control_statement(statement, is_last && rest.ends_function)
                .map_err(locate);
        }
        Ok(())
    }

    /// Returns whether `statement` was one that leaves control flow alone.
    fn straight_statement(&mut self, statement: &Statement) -> Result<bool> {
        match *statement {
            Statement::Emit(ref range) => self.emit(range.clone())?,
            Statement::Store { pointer, value } => {
                let (pointer, value) = (self.pointer(pointer)?, self.value(value)?);
                self.store_through(pointer, value)?;
            }
            Statement::Atomic {
                pointer,
                fun,
                value,
                result,
            } => self.atomic(pointer, fun, value, result)?,
            Statement::ImageStore {
                image,
                coordinate,
                array_index,
                value,
            } => self.write_image([image, coordinate, value], array_index, None)?,
            Statement::ImageAtomic {
                image,
                coordinate,
                array_index,
                fun,
                value,
            } => self.write_image([image, coordinate, value], array_index, Some(fun))?,
            Statement::SubgroupBallot { result, predicate } => self.ballot(predicate, result)?,
            Statement::SubgroupGather {
                mode,
                argument,
                result,
            } => self.read_other_lane(mode, argument, result)?,
            Statement::SubgroupCollectiveOperation {
                op,
                collective_op,
                argument,
                result,
            } => self.collective(op, collective_op, argument, result)?,
            Statement::Kill => self.b.discard_if(Value::TRUE),
            Statement::ControlBarrier(naga::Barrier::SUB_GROUP) => self
                .b
                .barrier(Barrier::SUBGROUP | Barrier::WORKGROUP_MEMORY | Barrier::STORAGE),
            Statement::ControlBarrier(barrier) => {
                self.b.barrier(Barrier::EXECUTION | barrier_bits(barrier))
            }
            Statement::MemoryBarrier(barrier) => self.b.barrier(barrier_bits(barrier)),
            Statement::WorkGroupUniformLoad { pointer, result } => {
                let pointer = self.pointer(pointer)?;
                self.b
                    .barrier(Barrier::EXECUTION | Barrier::WORKGROUP_MEMORY);
                let value = self.load(pointer)?;
                self.b
                    .barrier(Barrier::EXECUTION | Barrier::WORKGROUP_MEMORY);
                self.define(result, value);
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn control_statement(&mut self, statement: &'a Statement, ends_function: bool) -> Result<()> {
        let targets = self.buffers.jump_targets.last().copied();
        let stray = || invalid("`break` or `continue` has nowhere to go");
        match *statement {
            Statement::Block(ref block) => {
                self.tasks.push(Task::Run(Rest::all(block, ends_function)))
            }
            Statement::If {
                condition,
                ref accept,
                ref reject,
            } => {
                let condition = self.scalar(condition)?;
                if condition != Value::FALSE && only_discards(accept, reject, ends_function) {
                    self.b.discard_if(condition);
                } else {
                    let [then, otherwise] =
                        [accept, reject].map(|arm| Rest::all(arm, ends_function));
                    self.branch(condition, then, otherwise);
                }
            }
            Statement::Switch {
                selector,
                ref cases,
            } => {
                let (selector, exit) = (self.scalar(selector)?, self.b.open_block());
                let continue_to = targets.and_then(|targets| targets.continue_to);
                self.buffers.jump_targets.push(JumpTargets {
                    break_to: exit,
                    continue_to,
                });
                self.tasks.extend([Task::Close, Task::EndJumpTargets]);
                self.start_switch(Switch {
                    cases,
                    selector,
                    exit,
                    ends_function,
                });
            }
            Statement::Loop {
                ref body,
                ref continuing,
                break_if,
            } => self.start_loop(NagaLoop {
                body,
                continuing,
                break_if,
            }),
            Statement::Break => self.b.exit(targets.ok_or_else(stray)?.break_to),
            Statement::Continue => self.b.exit(
                targets
                    .and_then(|targets| targets.continue_to)
                    .ok_or_else(stray)?,
            ),
            Statement::Return { value } => self.return_from_call(value, ends_function)?,
            Statement::Call {
                function,
                ref arguments,
                result,
            } => self.call(function, arguments, result)?,
            ref other => return Err(Error::unsupported(missing_feature(other))),
        }
        Ok(())
    }

    fn branch(&mut self, mut condition: Value, mut then: Rest<'a>, mut otherwise: Rest<'a>) {
        if condition.is_constant() {
            return self.tasks.push(Task::Run(if condition == Value::TRUE {
                then
            } else {
                otherwise
            }));
        }
        // The arm that jumps away goes first, so that the other needs no arm.
        if then.statements.is_empty() || (otherwise.ends_in_jump() && !then.ends_in_jump()) {
            condition = self.b.unary(Op::Not, condition);
            std::mem::swap(&mut then, &mut otherwise);
        }
        if condition.is_constant() {
            return self.branch(condition, then, otherwise);
        }
        self.b.open_if(condition);
        self.tasks.extend([Task::Else(otherwise), Task::Run(then)]);
    }

    fn else_arm(&mut self, arm: Rest<'a>) {
        if self.b.is_reachable() {
            self.b.begin_else();
            self.tasks.push(Task::Close);
        } else {
            self.b.close();
        }
        self.tasks.push(Task::Run(arm));
    }

    fn start_loop(&mut self, naga_loop: NagaLoop<'a>) {
        let copies_left = self.copies_to_unroll(naga_loop);
        let exit = if copies_left == 0 {
            self.open_real_loop(naga_loop)
        } else {
            self.b.open_block()
        };
        let outer_copies = self.copies;
        self.copies *= u64::from(copies_left.max(1));
        self.tasks.push(Task::Close);
        self.start_iteration(Iteration {
            naga_loop,
            exit,
            copies_left,
            outer_copies,
        });
    }

    fn open_real_loop(&mut self, naga_loop: NagaLoop<'a>) -> Depth {
        let depth = self.b.open_loop();
        let region = self.buffers.summaries.of_loop(naga_loop.body);
        for index in 0..self.buffers.summaries.writes(&region).len() {
            let pointer = match self.buffers.summaries.writes(&region)[index] {
                Root::Local(local) => {
                    Some(self.buffers.locals[self.frame.first_local + local.index()])
                }
                Root::Global(global) => self.buffers.globals[global.index()],
                Root::Argument(index) => match self.argument(index) {
                    Evaluated::Pointer(pointer) => Some(pointer),
                    _ => None,
                },
                Root::Shared => {
                    self.b.carry(Builder::STORAGE_CLASS);
                    self.b.carry(Builder::WORKGROUP_CLASS);
                    None
                }
                Root::Discard | Root::Atomic | Root::Quads => None,
            };
            if let Some(pointer) = pointer {
                self.carry_through(pointer);
            }
        }
        depth
    }

    /// Has the loop carry all that a store through a pointer may change.
    fn carry_through(&mut self, pointer: usize) {
        let Pointee { place, words, .. } = self.buffers.places[pointer];
        match place {
            Place::Slots { first, .. } => {
                let words = words + self.index_reach(place);
                (0..words).for_each(|word| self.b.carry(first.plus(word)))
            }
            Place::Memory(InMemory {
                class: Some(class), ..
            }) => self.b.carry(class),
            Place::Entry { .. } => self.b.carry(Builder::STORAGE_CLASS),
            _ => {}
        }
    }

    fn start_iteration(&mut self, iteration: Iteration<'a>) {
        let continue_to = Some(self.b.open_block());
        self.buffers.jump_targets.push(JumpTargets {
            break_to: iteration.exit,
            continue_to,
        });
        self.tasks.extend([
            Task::Continuing(iteration),
            Task::Run(Rest::all(iteration.naga_loop.body, false)),
        ]);
    }

    fn continuing(&mut self, iteration: Iteration<'a>) {
        self.buffers.jump_targets.pop();
        if let Some(first_hidden) = self.b.close() {
            self.forget_skipped(iteration.naga_loop.body, first_hidden);
        }
        let continuing = Rest::all(iteration.naga_loop.continuing, false);
        self.tasks
            .extend([Task::EndIteration(iteration), Task::Run(continuing)]);
    }

    /// WGSL forbids `continuing` to use what a `continue` may skip, but naga does not check that.
    fn forget_skipped(&mut self, body: &Block, first_hidden: Value) {
        for statement in body.iter() {
            match *statement {
                Statement::Emit(ref range) => range
                    .clone()
                    .for_each(|handle| self.forget_from(handle, first_hidden)),
                Statement::Call {
                    result: Some(result),
                    ..
                }
                | Statement::Atomic {
                    result: Some(result),
                    ..
                }
                | Statement::SubgroupBallot { result, .. }
                | Statement::SubgroupGather { result, .. }
                | Statement::SubgroupCollectiveOperation { result, .. }
                | Statement::WorkGroupUniformLoad { result, .. } => {
                    self.forget_from(result, first_hidden)
                }
                _ => {}
            }
        }
    }

    fn forget_from(&mut self, handle: Handle<Expression>, first_hidden: Value) {
        let is_hidden = match self.defined(handle) {
            Evaluated::Scalars(scalars) => self.buffers.scalars[scalars.range()]
                .iter()
                .any(|value| value.is_from(first_hidden)),
            Evaluated::Pointer(place) | Evaluated::Stored(place) => {
                self.place_depends_on(self.place(place), first_hidden)
            }
            Evaluated::NotYet | Evaluated::Skipped => false,
        };
        if is_hidden {
            self.define(handle, Evaluated::Skipped);
        }
    }

    fn end_iteration(&mut self, mut iteration: Iteration<'a>) -> Result<()> {
        if let Some(condition) = iteration
            .naga_loop
            .break_if
            .filter(|_| self.b.is_reachable())
        {
            let condition = self.scalar(condition)?;
            self.b.exit_if(iteration.exit, condition);
        }
        if iteration.copies_left == 0 && self.b.is_reachable() && self.has_helpers {
            self.release_helpers(iteration);
        }
        if iteration.copies_left == 0 || !self.b.is_reachable() {
            self.copies = iteration.outer_copies;
            return Ok(());
        }
        iteration.copies_left -= 1;
        if iteration.copies_left == 0 {
            // The loop runs more often than was estimated, so the rest of it stays a loop.
            iteration.exit = self.open_real_loop(iteration.naga_loop);
            self.tasks.push(Task::Close);
        }
        self.start_iteration(iteration);
        Ok(())
    }

    /// A helper might never leave a loop that counts on `discard` or on an atomic's result.
    fn release_helpers(&mut self, iteration: Iteration<'a>) {
        let region = self.buffers.summaries.of_loop(iteration.naga_loop.body);
        let has = |root: Root| self.buffers.summaries.writes(&region).contains(&root);
        if (has(Root::Discard) && !self.b.func.needs_quads)
            || (has(Root::Atomic) && !has(Root::Quads))
        {
            let is_live = self.b.is_live();
            let is_helper = self.b.unary(Op::Not, is_live);
            self.b.exit_if(iteration.exit, is_helper);
        }
    }
}

fn missing_feature(statement: &Statement) -> &'static str {
    match statement {
        Statement::CooperativeStore { .. } => "cooperative matrices",
        Statement::RayPipelineFunction(_) => "ray tracing pipelines",
        _ => "ray queries",
    }
}
