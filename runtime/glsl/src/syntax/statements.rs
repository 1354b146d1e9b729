//! Statements.

use super::{Declaration, Expr, Loop, Parser, Statement, StatementKind as Is, Variables};
use crate::error::Result;
use crate::preprocess::Kind;

impl<'a> Parser<'a, '_> {
    /// The statements between a pair of braces.
    pub(super) fn block(&mut self) -> Result<&'a [Statement<'a>]> {
        self.expect("{")?;
        let start = self.statements.len();
        while !self.eat("}") {
            if self.peek().kind == Kind::End {
                return self.expected("`}`");
            }
            let statement = self.statement()?;
            self.statements.push(statement);
        }
        Ok(self
            .arena
            .alloc_slice_fill_iter(self.statements.drain(start..)))
    }

    fn statement(&mut self) -> Result<Statement<'a>> {
        self.skip_attributes()?;
        let span = self.peek().span;
        let kind = self.nested(Self::statement_kind)?;
        Ok(Statement { kind, span })
    }

    fn inner_statement(&mut self) -> Result<&'a Statement<'a>> {
        Ok(self.arena.alloc(self.statement()?))
    }

    fn bracketed(&mut self) -> Result<&'a Expr<'a>> {
        self.expect("(")?;
        let expression = self.arena.alloc(self.expression()?);
        self.expect(")")?;
        Ok(expression)
    }

    /// An expression, unless `end` comes at once. Reads `end` too.
    fn expression_until(&mut self, end: &str) -> Result<Option<Expr<'a>>> {
        let expression = (!self.peek().is(end))
            .then(|| self.expression())
            .transpose()?;
        self.expect(end)?;
        Ok(expression)
    }

    fn statement_kind(&mut self) -> Result<Is<'a>> {
        let (arena, start) = (self.arena, self.at);
        let keyword = self.word_at(start);
        self.next();
        Ok(match keyword {
            "if" => {
                let (condition, accept) = (self.bracketed()?, self.inner_statement()?);
                Is::If(
                    condition,
                    accept,
                    self.eat_word("else")
                        .then(|| self.inner_statement())
                        .transpose()?,
                )
            }
            "for" | "while" => Is::Loop(arena.alloc(self.loop_parts(keyword == "for")?)),
            "do" => {
                let body = self.inner_statement()?;
                if !self.eat_word("while") {
                    return self.expected("`while`");
                }
                let condition = self.bracketed()?;
                self.ended(Is::DoWhile(body, condition))?
            }
            "switch" => Is::Switch(self.bracketed()?, self.block()?),
            "case" | "default" => {
                let label = (keyword == "case").then(|| self.expression()).transpose()?;
                self.expect(":")?;
                Is::Case(label.map(|label| &*arena.alloc(label)))
            }
            "break" => self.ended(Is::Break)?,
            "continue" => self.ended(Is::Continue)?,
            "discard" => self.ended(Is::Discard)?,
            "demote" | "terminateInvocation" if self.peek().is(";") => self.ended(Is::Discard)?,
            "return" => Is::Return(
                self.expression_until(";")?
                    .map(|value| &*arena.alloc(value)),
            ),
            _ => {
                self.at = start;
                if self.peek().is("{") {
                    Is::Block(self.block()?)
                } else {
                    self.simple_statement()?
                }
            }
        })
    }

    fn ended(&mut self, statement: Is<'a>) -> Result<Is<'a>> {
        self.expect(";").map(|()| statement)
    }

    /// A declaration, an expression or nothing, and its `;`.
    fn simple_statement(&mut self) -> Result<Is<'a>> {
        Ok(if self.is_at_declaration() {
            match self.declaration(false)? {
                // A prototype in a function names a function that is at file scope.
                Some(prototype @ Declaration::Function(_)) => {
                    self.declarations.push(prototype);
                    Is::Empty
                }
                Some(declaration) => Is::Declaration(self.arena.alloc(declaration)),
                None => Is::Empty,
            }
        } else {
            let expression = self.expression_until(";")?;
            expression.map_or(Is::Empty, |expression| {
                Is::Expression(self.arena.alloc(expression))
            })
        })
    }

    fn loop_parts(&mut self, is_for: bool) -> Result<Loop<'a>> {
        self.expect("(")?;
        let span = self.peek().span;
        let start = is_for.then(|| self.simple_statement()).transpose()?;
        let (mut declared, mut condition, mut step) = (None, None, None);
        if self.is_at_declaration() {
            let qualifiers = self.qualifiers()?;
            let ty = self.type_specifier()?;
            let declarator = self.declarator()?;
            if declarator.initializer.is_none() {
                return self.expected("`=`");
            }
            let declarators = self.arena.alloc_slice_copy(&[declarator]);
            declared = Some(&*self.arena.alloc(Variables {
                qualifiers,
                ty,
                declarators,
            }));
            condition = Some(declarator.name.into());
        } else if !is_for || !self.peek().is(";") {
            condition = Some(self.expression()?);
        }
        if is_for {
            self.expect(";")?;
            step = self.expression_until(")")?;
        } else {
            self.expect(")")?;
        }
        Ok(Loop {
            start: start.map(|kind| Statement { kind, span }),
            declared,
            condition,
            step,
            body: self.statement()?,
        })
    }
}
