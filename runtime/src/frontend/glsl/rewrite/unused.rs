//! Passes over a struct, constant, function or block that is not supported, until something uses it.
//!
//! Shared headers declare much that one shader does not need.

use super::super::token::{self, Token};
use super::{Result, Rewriter};
use crate::ErrorKind;

impl<'a> Rewriter<'a> {
    pub(super) fn global_declaration(&mut self) -> Result<()> {
        let (start, out, head) = (self.at, self.out.len(), self.head.len());
        let Err(problem) = self.declaration(true) else {
            return Ok(());
        };
        let skipped = self
            .name_and_end(start)
            .map(|(name, end)| (vec![name], end));
        let skipped = skipped.or_else(|| self.block_names_and_end(start));
        let Some((names, end)) = skipped.filter(|_| problem.kind == ErrorKind::Unsupported) else {
            return Err(problem);
        };
        self.at = end + 1;
        self.out.truncate(out);
        self.head.truncate(head);
        (self.known.refused).extend(names.into_iter().map(|name| (name, problem.clone())));
        Ok(())
    }

    /// The one name that the declaration at `start` declares, and its last token.
    fn name_and_end(&self, start: usize) -> Option<(&'a str, usize)> {
        let text = |at| self.token(at).text;
        let name = match text(start) {
            "struct" => start + 1,
            "const" | "shared" => self.after_brackets(start + 2),
            _ if text(start + 2) == "(" => start + 1,
            _ => return None,
        };
        let mut end = name + 1;
        while !matches!(text(end), ";" | "," | "") {
            let is_body = text(end) == "{" && text(name + 1) == "(";
            end = token::closing(self.tokens, end)? + usize::from(!is_body);
            if is_body {
                return (text(name) != "main").then_some((text(name), end));
            }
        }
        (text(end) == ";").then_some((text(name), end))
    }

    /// The same for a block with a `binding`. One without would change the numbers of the others.
    fn block_names_and_end(&self, start: usize) -> Option<(Vec<&'a str>, usize)> {
        let find = |from: usize, wanted: &[&str]| {
            (from..self.tokens.len()).find(|&at| wanted.contains(&self.tokens[at].text))
        };
        let open = find(start, &["{", ";"]).filter(|&at| self.tokens[at].text == "{")?;
        find(start, &["binding", "{"]).filter(|&at| at < open)?;
        let close = token::closing(self.tokens, open)?;
        let end = find(close, &[";"])?;
        let first = if end == close + 1 { open } else { close };
        let is_name = |&at: &usize| {
            self.tokens[at].is_word() && matches!(self.token(at + 1).text, ";" | "," | "[")
        };
        Some((
            (first..end)
                .filter(is_name)
                .map(|at| self.tokens[at].text)
                .collect(),
            end,
        ))
    }

    /// Fails with the reason why `name` was passed over, if it was.
    pub(super) fn check_supported(&self, name: Token<'a>) -> Result<()> {
        self.known
            .refused
            .get(name.text)
            .cloned()
            .map_or(Ok(()), Err)
    }
}
