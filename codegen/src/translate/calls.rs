//! Calls, all of which are inlined.
//!
//! A function's body is a block that each `return` leaves, after writing a variable with the result.
//! Most functions return only at their end. Those need neither, and hand their value straight over.

use naga::{Expression, Function, Handle, Statement};

use super::operators::has_precise;
use super::places::{Place, Pointee};
use super::statements::{Rest, Task};
use super::summary::Root;
use super::{Evaluated, Frame, Translator, prefetch};
use crate::error::{Error, Result};

impl Translator<'_> {
    /// Whether `statement` is a call whose result will be a temporary in scratch memory.
    pub(super) fn returns_bulky(&mut self, statement: &Statement) -> bool {
        matches!(*statement, Statement::Call { result: Some(result), .. }
            if self.shape_of(result).is_ok_and(|shape| self.buffers.types.is_bulky(shape)))
    }

    pub(super) fn call(
        &mut self,
        callee: Handle<Function>,
        arguments: &[Handle<Expression>],
        result: Option<Handle<Expression>>,
    ) -> Result<()> {
        let function = &self.shader.module.functions[callee];
        for &argument in arguments {
            let value = self.value(argument)?;
            self.buffers.values.push(value);
        }
        let summary = self.buffers.summaries.function(Some(callee)).clone();
        let (mut first_slot, mut variable) = (self.b.next_slot(), None);
        if let Some(result) = &function.result {
            let shape = self.shape(result.ty)?;
            let is_bulky = self.buffers.types.is_bulky(shape);
            if is_bulky || !summary.returns_at_end {
                variable = Some(self.declare_result(shape)?);
            }
            if is_bulky {
                // The caller keeps the memory, and so its alias class.
                first_slot = self.b.next_slot();
            }
        }
        let frame = Frame {
            function,
            info: &self.shader.info[callee],
            first_value: 0,
            first_local: 0,
            first_slot,
            body: (!summary.returns_at_end).then(|| self.b.open_function_body()),
            summary,
            result: variable,
            returned: Evaluated::NotYet,
        };
        self.callers.push(std::mem::replace(&mut self.frame, frame));
        self.tasks.push(Task::Return(result));
        self.enter_function()
    }

    /// The arguments are the last entries of `values`.
    pub(super) fn enter_function(&mut self) -> Result<()> {
        let function = self.frame.function;
        prefetch::for_translation(function, self.frame.info);
        self.b.func.is_precise |= has_precise(function);
        self.frame.first_value = self.buffers.values.len();
        self.frame.first_local = self.buffers.locals.len();
        self.buffers.values.resize(
            self.frame.first_value + function.expressions.len(),
            Evaluated::NotYet,
        );
        for (handle, local) in function.local_variables.iter() {
            let locate =
                |error: Error| error.at(function.local_variables.get_span(handle).to_range());
            let shape = self.shape(local.ty).map_err(locate)?;
            let usage = self
                .buffers
                .summaries
                .usage(&self.frame.summary, Root::Local(handle));
            let initial = local.init.map(|init| self.value(init)).transpose()?;
            let variable = self
                .declare_variable(shape, usage, initial)
                .map_err(locate)?;
            self.buffers.locals.push(variable);
        }
        self.buffers.scratch.keep_until_return(self.callers.len());
        self.tasks.push(Task::Run(Rest::all(&function.body, true)));
        Ok(())
    }

    pub(super) fn return_from_call(
        &mut self,
        value: Option<Handle<Expression>>,
        ends_function: bool,
    ) -> Result<()> {
        if let Some(value) = value {
            self.frame.returned = self.value(value)?;
            if let Some(result) = self.frame.result {
                self.store_through(result, self.frame.returned)?;
            }
        }
        if let Some(body) = self.frame.body.filter(|_| !ends_function) {
            self.b.exit(body);
        }
        Ok(())
    }

    pub(super) fn end_call(&mut self, result: Option<Handle<Expression>>) -> Result<()> {
        let caller = self.callers.pop().expect("every call has a caller");
        let callee = std::mem::replace(&mut self.frame, caller);
        if callee.body.is_some() {
            self.b.close();
        }
        if let Some(result) = result {
            let value = callee.result.map_or(callee.returned, |variable| {
                let Pointee { place, words, .. } = self.buffers.places[variable];
                match place {
                    Place::Slots { first, .. } => Evaluated::Scalars(self.load_slots(first, words)),
                    _ => Evaluated::Stored(variable),
                }
            });
            self.define(result, value);
        }
        self.buffers
            .values
            .truncate(callee.first_value - callee.function.arguments.len());
        self.buffers.locals.truncate(callee.first_local);
        self.b.release_slots(callee.first_slot);
        self.buffers.scratch.leave_function(self.callers.len() + 1);
        Ok(())
    }
}
