//! Statements, and the variables that they declare.

use naga::{Block, Statement as Naga, SwitchCase, SwitchValue};

use super::*;
use crate::syntax::{
    Declaration, Declarator, Loop, Statement, StatementKind as Is, Unary, Variables,
};

impl<'a> Lowerer<'a, '_> {
    pub(super) fn statements(&mut self, statements: &[Statement<'a>]) -> Result<()> {
        statements
            .iter()
            .try_for_each(|statement| self.statement(statement))
    }

    fn statement(&mut self, statement: &Statement<'a>) -> Result<()> {
        self.nested(statement.span, |this| this.run(statement.kind))
    }

    /// The statement or the statements in its braces, in the scope that is open.
    fn inside(&mut self, statement: &Statement<'a>) -> Result<()> {
        match statement.kind {
            Is::Block(statements) => self.statements(statements),
            _ => self.statement(statement),
        }
    }

    fn arm(&mut self, statement: &Statement<'a>) -> Result<Block> {
        self.new_block(|this| this.in_scope(None, |this| this.inside(statement)))
    }

    fn run(&mut self, statement: Is<'a>) -> Result<()> {
        let built = match statement {
            Is::Empty => return Ok(()),
            Is::Declaration(declaration) => return self.local_declaration(declaration, false),
            Is::Expression(expression) => return self.expression(expression).map(drop),
            Is::Block(statements) => {
                return self.in_scope(None, |this| this.statements(statements));
            }
            Is::If(condition, accept, reject) => {
                let condition = self.condition(condition)?;
                Naga::If {
                    condition: self.number(condition),
                    accept: self.arm(accept)?,
                    reject: reject.map_or(Ok(Block::new()), |reject| self.arm(reject))?,
                }
            }
            Is::Loop(parts) => self.in_scope(None, |this| this.for_loop(parts))?,
            Is::DoWhile(body, condition) => {
                let (body, mut continuing) = (self.in_loop(|this| this.arm(body))?, Block::new());
                let ends = self.extend_block(&mut continuing, |this| {
                    let goes_on = this.condition(condition)?;
                    this.unary(Unary::Not, goes_on)
                        .map(|ends| this.number(ends))
                })?;
                Naga::Loop {
                    body,
                    continuing,
                    break_if: Some(ends),
                }
            }
            Is::Switch(selector, body) => {
                self.in_scope(None, |this| this.switch(selector, body))?
            }
            Is::Case(_) => return self.invalid("a label must stand directly in a `switch`"),
            Is::Break if self.body.loops + self.body.switches > 0 => Naga::Break,
            Is::Break => return self.invalid("`break` must be in a loop or a `switch`"),
            Is::Continue if self.body.loops > 0 => Naga::Continue,
            Is::Continue => return self.invalid("`continue` must be in a loop"),
            Is::Discard => self
                .require_stage(Stage::Fragment, "`discard`")
                .map(|()| Naga::Kill)?,
            Is::Return(value) => Naga::Return {
                value: self.returned(value)?,
            },
        };
        self.push(built);
        Ok(())
    }

    fn returned(&mut self, value: Option<&Expr<'a>>) -> Result<Option<Value>> {
        self.body.has_any_return = true;
        match (value, self.body.result) {
            (None, Type::Void) => Ok(None),
            (None, ty) => self.invalid(format!(
                "this function must return a value of type `{}`",
                self.show(ty)
            )),
            (Some(_), Type::Void) => self.invalid("a `void` function cannot return a value"),
            (Some(value), ty) => {
                let value = self.value(value).and_then(|value| self.coerce(value, ty))?;
                let value = self.handle(value)?;
                self.body
                    .precise
                    .extend((self.body.returns_precise && !self.is_checking).then_some(value));
                Ok(Some(value))
            }
        }
    }

    fn in_loop(&mut self, build: impl FnOnce(&mut Self) -> Result<Block>) -> Result<Block> {
        self.body.loops += 1;
        let block = build(self);
        self.body.loops -= 1;
        block
    }

    fn for_loop(&mut self, parts: &Loop<'a>) -> Result<Naga> {
        self.statements(parts.start.as_slice())?;
        let mut body = self.new_block(|this| {
            parts
                .declared
                .map_or(Ok(()), |declared| this.local_variables(declared, true))?;
            if let Some(condition) = &parts.condition {
                let condition = this.condition(condition)?;
                this.break_unless(condition);
            }
            Ok(())
        })?;
        // The step comes first, since it must not see what the body declares.
        let continuing = self.new_block(|this| {
            parts
                .step
                .iter()
                .try_for_each(|step| this.expression(step).map(drop))
        })?;
        body.append(&mut self.in_loop(|this| {
            // Before version 1.30, the body was a scope of its own.
            if this.dialect.version < 130 {
                this.arm(&parts.body)
            } else {
                this.new_block(|this| this.inside(&parts.body))
            }
        })?);
        Ok(Naga::Loop {
            body,
            continuing,
            break_if: None,
        })
    }

    fn switch(&mut self, selector: &Expr<'a>, body: &[Statement<'a>]) -> Result<Naga> {
        let selector = self.value(selector)?;
        let Some(scalar) = selector
            .ty
            .as_scalar()
            .filter(|it| it.is_integer() && it.bits() <= 32)
        else {
            return self.invalid(format!(
                "a `switch` needs an `int` or a `uint`, not `{}`",
                self.show(selector.ty)
            ));
        };
        let selector = self.number(selector);
        let mut cases = Vec::<SwitchCase>::new();
        let mut labels = FxHashSet::default();
        self.body.switches += 1;
        for statement in body {
            self.at(statement.span);
            match (statement.kind, cases.last_mut()) {
                (Is::Case(label), _) => {
                    let value = match label
                        .map(|label| self.constant_integer(label, "a label"))
                        .transpose()?
                    {
                        None => SwitchValue::Default,
                        Some(value) if scalar.is_signed() => SwitchValue::I32(value as i32),
                        Some(value) => SwitchValue::U32(value as u32),
                    };
                    if !labels.insert(value) {
                        return self.invalid("the `switch` already has this label");
                    }
                    cases.push(SwitchCase {
                        value,
                        body: Block::new(),
                        fall_through: true,
                    });
                }
                (_, None) => {
                    return self.invalid("this comes before the first label of the `switch`");
                }
                // Later cases see the variable, but not the values of this one.
                (Is::Declaration(declaration), Some(case)) => {
                    self.extend_block(&mut case.body, |this| {
                        this.local_declaration(declaration, true)
                    })?;
                }
                (_, Some(case)) => {
                    self.extend_block(&mut case.body, |this| this.statement(statement))?
                }
            }
        }
        self.body.switches -= 1;
        let count = cases.len();
        for (index, case) in cases.iter_mut().enumerate() {
            let jumps = matches!(
                case.body.last(),
                Some(Naga::Break | Naga::Continue | Naga::Return { .. })
            );
            case.fall_through = index + 1 < count && !jumps;
        }
        if !labels.contains(&SwitchValue::Default) {
            cases.push(SwitchCase {
                value: SwitchValue::Default,
                body: Block::new(),
                fall_through: false,
            });
        }
        Ok(Naga::Switch { selector, cases })
    }

    fn local_declaration(
        &mut self,
        declaration: &Declaration<'a>,
        needs_storage: bool,
    ) -> Result<()> {
        match *declaration {
            Declaration::Variables(variables) => self.local_variables(variables, needs_storage),
            Declaration::Qualifiers(qualifiers, names) if qualifiers.flags == Flags::PRECISE => {
                for &name in names {
                    self.at(name.span);
                    let variable = self.expression(&name.into())?;
                    self.make_precise(variable);
                }
                Ok(())
            }
            _ => self.invalid("this can only be declared outside functions"),
        }
    }

    fn local_variables(&mut self, variables: &Variables<'a>, needs_storage: bool) -> Result<()> {
        let flags = variables.qualifiers.flags;
        self.allow_only(
            &variables.qualifiers,
            Flags::CONST | Flags::PRECISE,
            "a local variable",
        )?;
        let base = self.specified_type(&variables.ty)?;
        for declarator in variables.declarators {
            let variable = self.local_variable(base, flags, declarator, needs_storage)?;
            if self.give_local_size(declarator, variable)? {
                continue;
            }
            if flags.contains(Flags::PRECISE) || self.types.summary(variable.ty).has_precise_member
            {
                self.make_precise(variable);
            }
            self.declare(declarator.name, Meaning::Operand(variable))?;
        }
        Ok(())
    }

    /// An array that was declared without a size may be declared again with one, as `sized`.
    fn give_local_size(&mut self, declarator: &Declarator<'a>, sized: Operand<'a>) -> Result<bool> {
        let name = declarator.name.symbol;
        let (Some((element, Length::Fixed(length))), true) =
            (self.types.array(sized.ty), self.scope.is_taken(name))
        else {
            return Ok(false);
        };
        let (Some(key), Some(&Meaning::Operand(earlier))) = (
            self.body.unsized_arrays.remove(&name),
            self.scope.lookup(name),
        ) else {
            return Ok(false);
        };
        if self.types.array(earlier.ty) == Some((element, Length::Implicit(key))) {
            self.note_length(key, length);
            self.scope.bind(name, Meaning::Operand(sized));
        } else if earlier.ty != sized.ty {
            return Ok(false);
        } else if declarator.initializer.is_some() {
            let value = self.load(sized)?;
            self.store(earlier, value)?;
        }
        Ok(true)
    }

    fn local_variable(
        &mut self,
        base: Type,
        flags: Flags,
        declarator: &Declarator<'a>,
        needs_storage: bool,
    ) -> Result<Operand<'a>> {
        let ty = self.variable_type(base, declarator)?;
        let is_const = flags.contains(Flags::CONST);
        if self.types.summary(ty).has_opaque {
            return self.invalid("only a uniform or a parameter can hold a texture or a sampler");
        }
        let Some(initializer) = declarator.initializer else {
            if is_const {
                return self.invalid("a constant needs a value");
            }
            if self.types.summary(ty).is_unsized {
                self.body.unsized_arrays.insert(
                    declarator.name.symbol,
                    std::ptr::from_ref(declarator).addr(),
                );
            }
            let ty = self.sized_implicitly(ty, declarator)?;
            let variable = self.temporary(ty)?;
            if self.body.loops > 0 && !self.types.summary(ty).is_unsized {
                let zero = self.zero(ty)?;
                self.store(variable, zero)?;
            }
            return Ok(variable);
        };
        let value = self.initializer(ty, initializer)?;
        let is_fixed = is_const
            || self
                .body
                .written
                .binary_search(&declarator.name.symbol)
                .is_err();
        // An array that is a value would be copied to memory for each variable index.
        let is_cheap = value.constant().is_some()
            || !(needs_storage || self.types.summary(value.ty).has_array);
        if is_fixed && is_cheap {
            return Ok(if is_const { value } else { value.demoted() });
        }
        let variable = self.variable_with(value)?;
        Ok(match is_const {
            true => self.with_read_only(variable, Some("a constant")),
            false => variable,
        })
    }

    pub(super) fn make_precise(&mut self, variable: Operand<'a>) {
        match variable.data {
            _ if self.is_checking => {}
            Data::Value(value)
            | Data::Place(&Place {
                target: Target::Pointer(value) | Target::Typed(value, _),
                ..
            }) => {
                self.body.precise.push(value);
            }
            _ => {}
        }
    }
}
