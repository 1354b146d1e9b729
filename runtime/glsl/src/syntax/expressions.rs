//! Expressions, by precedence climbing.

use super::{Binary, Expr, ExprKind, Parser, Unary, parse_number};
use crate::error::{Result, invalid};
use crate::preprocess::Kind;
use crate::types::Scalar;

/// The built-in functions that write to an argument.
fn has_built_in_outputs(name: &str) -> bool {
    matches!(
        name,
        "modf" | "frexp" | "uaddCarry" | "usubBorrow" | "umulExtended" | "imulExtended"
    )
}

impl<'a> Parser<'a, '_> {
    fn since(&self, first: &Expr<'_>, kind: ExprKind<'a>) -> Expr<'a> {
        let span = self.span_from(first.span);
        Expr { kind, span }
    }

    fn note_written(&mut self, mut target: &Expr<'_>) {
        while let ExprKind::Index(base, _) | ExprKind::Field(base, _) = target.kind {
            target = base;
        }
        if let ExprKind::Name(name) = target.kind {
            self.written.push(name);
        }
    }

    pub(super) fn expression(&mut self) -> Result<Expr<'a>> {
        let mut left = self.assignment()?;
        while self.eat(",") {
            let operands = self.arena.alloc([left, self.assignment()?]);
            left = self.since(&left, ExprKind::Comma(operands));
        }
        Ok(left)
    }

    pub(super) fn initializer(&mut self) -> Result<Expr<'a>> {
        let open = self.peek().span;
        if !self.eat("{") {
            return self.assignment();
        }
        let start = self.expressions.len();
        while !self.eat("}") {
            let item = self.nested(Self::initializer)?;
            self.expressions.push(item);
            if !self.peek().is("}") {
                self.expect(",")?;
            }
        }
        let kind = ExprKind::List(
            self.arena
                .alloc_slice_fill_iter(self.expressions.drain(start..)),
        );
        Ok(Expr {
            kind,
            span: self.span_from(open),
        })
    }

    /// An expression without a comma outside brackets.
    pub(super) fn assignment(&mut self) -> Result<Expr<'a>> {
        self.nested(|this| {
            let left = this.binary(0)?;
            let operator = match this.peek().kind {
                Kind::Punctuation([b'?', ..]) => {
                    this.at += 1;
                    let accept = this.expression()?;
                    this.expect(":")?;
                    let operands = this.arena.alloc([left, accept, this.assignment()?]);
                    return Ok(this.since(&left, ExprKind::Conditional(operands)));
                }
                Kind::Punctuation([b'=', 0, 0]) => None,
                // The comparisons that end in `=` have been read as operators.
                Kind::Punctuation([a, b'=', 0]) => Binary::of(Kind::Punctuation([a, 0, 0])),
                Kind::Punctuation([a, b, b'=']) => Binary::of(Kind::Punctuation([a, b, 0])),
                _ => return Ok(left),
            };
            this.at += 1;
            this.note_written(&left);
            let operands = this.arena.alloc([left, this.assignment()?]);
            Ok(this.since(&left, ExprKind::Assign(operator, operands)))
        })
    }

    /// Reads operators that bind more tightly than `precedence`.
    fn binary(&mut self, precedence: u8) -> Result<Expr<'a>> {
        let mut left = self.unary()?;
        while let Some(operator) =
            Binary::of(self.peek().kind).filter(|it| it.precedence() > precedence)
        {
            self.at += 1;
            let operands = self
                .arena
                .alloc([left, self.binary(operator.precedence())?]);
            left = self.since(&left, ExprKind::Binary(operator, operands));
        }
        Ok(left)
    }

    fn step(&mut self, sign: u8, is_prefix: bool, target: Expr<'a>) -> ExprKind<'a> {
        self.note_written(&target);
        ExprKind::Step {
            operator: if sign == b'+' {
                Binary::Add
            } else {
                Binary::Subtract
            },
            is_prefix,
            target: self.arena.alloc(target),
        }
    }

    fn unary(&mut self) -> Result<Expr<'a>> {
        let first = self.peek();
        let Kind::Punctuation(
            [
                sign @ (b'+' | b'-' | b'!' | b'~'),
                second @ (0 | b'+' | b'-'),
                0,
            ],
        ) = first.kind
        else {
            return self.postfix();
        };
        self.at += 1;
        let operand = self.nested(Self::unary)?;
        let operator = match sign {
            b'+' => Unary::Plus,
            b'-' => Unary::Negate,
            b'!' => Unary::Not,
            _ => Unary::Complement,
        };
        let kind = match second {
            0 => ExprKind::Unary(operator, self.arena.alloc(operand)),
            _ => self.step(sign, true, operand),
        };
        Ok(Expr {
            kind,
            span: self.span_from(first.span),
        })
    }

    fn postfix(&mut self) -> Result<Expr<'a>> {
        let mut base = self.primary()?;
        loop {
            let kind = match self.peek().kind {
                Kind::Punctuation([b'[', ..]) => {
                    self.at += 1;
                    let index = (!self.peek().is("]"))
                        .then(|| self.expression())
                        .transpose()?;
                    self.expect("]")?;
                    ExprKind::Index(
                        self.arena.alloc(base),
                        index.map(|index| &*self.arena.alloc(index)),
                    )
                }
                Kind::Punctuation([b'(', ..]) => {
                    ExprKind::Call(self.arena.alloc(base), self.arguments(&base)?)
                }
                Kind::Punctuation([b'.', ..]) => {
                    self.at += 1;
                    let field = self.word("a member or a swizzle")?;
                    if self.peek().is("(") && self.names.text(field.symbol) == "length" {
                        self.at += 1;
                        self.expect(")")?;
                        ExprKind::Length(self.arena.alloc(base))
                    } else {
                        ExprKind::Field(self.arena.alloc(base), field)
                    }
                }
                Kind::Punctuation([sign @ (b'+' | b'-'), b'+' | b'-', 0]) => {
                    self.at += 1;
                    self.step(sign, false, base)
                }
                _ => return Ok(base),
            };
            base = self.since(&base, kind);
        }
    }

    fn arguments(&mut self, callee: &Expr<'_>) -> Result<&'a [Expr<'a>]> {
        self.at += 1;
        if self.token(self.at + 1).is(")") {
            self.eat_word("void");
        }
        let may_write = matches!(callee.kind, ExprKind::Name(name)
            if self.has_outputs.get(name) || has_built_in_outputs(self.names.text(name)));
        let start = self.expressions.len();
        while !self.eat(")") {
            if self.expressions.len() > start && !self.eat(",") {
                return self.expected("`,` or `)`");
            }
            let argument = self.assignment()?;
            if may_write {
                self.note_written(&argument);
            }
            self.expressions.push(argument);
        }
        Ok(self
            .arena
            .alloc_slice_fill_iter(self.expressions.drain(start..)))
    }

    fn primary(&mut self) -> Result<Expr<'a>> {
        let (token, span) = (self.peek(), self.peek().span);
        let kind = match token.kind {
            Kind::Word => match self.names.text(token.symbol) {
                "true" => ExprKind::Literal(Scalar::Bool, 1),
                "false" => ExprKind::Literal(Scalar::Bool, 0),
                _ => ExprKind::Name(token.symbol),
            },
            Kind::Number => {
                let (scalar, bits) = parse_number(self.names.text(token.symbol), span)?;
                ExprKind::Literal(scalar, bits)
            }
            Kind::String => ExprKind::String,
            Kind::Punctuation([b'(', ..]) => {
                self.at += 1;
                let inner = self.expression()?;
                self.expect(")")?;
                return Ok(Expr {
                    span: self.span_from(span),
                    ..inner
                });
            }
            Kind::Punctuation([b'{', ..]) => {
                return invalid(span, "a list in braces can only initialise a variable");
            }
            _ => return self.expected("an expression"),
        };
        self.at += 1;
        Ok(Expr { kind, span })
    }
}
