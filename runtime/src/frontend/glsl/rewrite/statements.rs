//! Statements.

use super::{Result, Rewriter};

impl Rewriter<'_> {
    pub(super) fn statement(&mut self) -> Result<()> {
        self.nested(Self::unlimited_statement)
    }

    fn unlimited_statement(&mut self) -> Result<()> {
        let first = self.peek();
        match first.text {
            "{" => self.scoped(|this| {
                this.copy("{")?;
                while !this.copy_if("}") {
                    this.statement()?;
                }
                Ok(())
            }),
            "if" => loop {
                self.copy("if")?;
                self.parenthesized()?;
                self.body()?;
                if !self.copy_if("else") {
                    return Ok(());
                } else if self.peek().text != "if" {
                    return self.body();
                }
            },
            "while" | "switch" => {
                self.copy(first.text)?;
                self.parenthesized()?;
                self.body()
            }
            "for" => self.scoped(Self::for_loop),
            "do" => self.do_loop(),
            "case" => {
                self.copy("case")?;
                let (label, _) = self.constant()?;
                self.out.push(label);
                self.copy(":")
            }
            "default" => self.copy("default").and_then(|()| self.copy(":")),
            "break" | "continue" | "discard" | "demote" => {
                self.seen.continues += u32::from(first.text == "continue");
                self.at += 1;
                self.write(first, &first.text.replace("demote", "discard"));
                self.copy(";")
            }
            "return" => {
                self.copy("return")?;
                self.expression_until(";")
            }
            _ => self.simple_statement(),
        }
    }

    pub(super) fn scoped(&mut self, read: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.known.variables.push_scope();
        let result = read(self);
        self.known.variables.pop_scope();
        result
    }

    /// In braces, since one statement may become several.
    fn body(&mut self) -> Result<()> {
        let first = self.peek();
        if first.text == "{" {
            return self.statement();
        }
        self.out.push(first.spelled("{"));
        self.scoped(Self::statement)?;
        self.out.push(self.token(self.at - 1).spelled("}"));
        Ok(())
    }

    fn parenthesized(&mut self) -> Result<()> {
        self.copy("(")?;
        self.expression()?;
        self.copy(")")
    }

    fn expression_until(&mut self, end: &str) -> Result<()> {
        if self.peek().text != end {
            self.expression()?;
        }
        self.copy(end)
    }

    /// A declaration, or expressions for their effects.
    fn simple_statement(&mut self) -> Result<()> {
        let first = self.peek();
        // Only a declaration starts with two words.
        let second = self.token(self.after_brackets(self.at + 1));
        if first.text == "struct" || (first.is_word() && second.is_word()) {
            return self.declaration(false);
        }
        if self.copy_if(";") {
            return Ok(());
        }
        // naga's comma operator refuses `void`.
        loop {
            self.assignment()?;
            if !self.skip(",") {
                return self.copy(";");
            }
            self.out.push(first.spelled(";"));
        }
    }

    /// The first clause moves in front of the loop.
    fn for_loop(&mut self) -> Result<()> {
        let keyword = self.next();
        self.expect("(")?;
        self.out.push(keyword.spelled("{"));
        self.simple_statement()?;
        self.out.push(keyword.spelled("for (;"));
        self.expression_until(";")?;
        self.expression_until(")")?;
        self.body()?;
        self.out.push(keyword.spelled("}"));
        Ok(())
    }

    /// In naga's `do` loop, `continue` skips the condition.
    fn do_loop(&mut self) -> Result<()> {
        let (keyword, continues) = (self.next(), self.seen.continues);
        let body = self.captured(Self::body)?;
        self.expect("while")?;
        let condition = self.captured(Self::parenthesized)?;
        let end = self.expect(";")?;
        if self.seen.continues == continues {
            self.out.push(keyword);
            let rest = [keyword.spelled("while")].into_iter().chain(condition);
            self.out.extend(body.into_iter().chain(rest).chain([end]));
        } else {
            let again = self.temporary();
            self.write(
                keyword,
                &format!("for (bool {again} = true; {again}; {again} ="),
            );
            self.out
                .extend(condition.into_iter().chain([end.spelled(")")]).chain(body));
        }
        Ok(())
    }
}
