//! Structs, variables, constants and functions.

use super::super::opaque::OpaqueType;
use super::super::token::{self, Token};
use super::qualifiers::{Qualifiers, Storage};
use super::{Integer, Result, Rewriter, Symbol};

/// Keeps naga's sums of sizes from overflowing.
const MAX_ELEMENTS: i64 = 1 << 24;

/// One size of an array: its text, which is empty for `[]`, and its value if we know it.
pub(super) type Size<'a> = (&'a str, Option<u32>);

/// A variable, a member or a parameter.
#[derive(Clone)]
pub(super) struct Variable<'a> {
    pub qualifiers: Qualifiers<'a>,
    pub ty: Token<'a>,
    pub name: Token<'a>,
    /// Outermost first.
    pub sizes: Vec<Size<'a>>,
}

impl Variable<'_> {
    pub fn opaque_type(&self) -> Option<OpaqueType> {
        OpaqueType::parse(self.ty.text)
    }
}

/// naga takes the first size for the innermost, so this writes them in reverse.
pub(super) fn brackets(sizes: &[Size<'_>]) -> String {
    (sizes.iter().rev()).fold(String::new(), |all, (size, _)| all + "[" + size + "]")
}

impl<'a> Rewriter<'a> {
    pub(super) fn declaration(&mut self, is_global: bool) -> Result<()> {
        let qualifiers = self.qualifiers()?;
        let (first, second) = (self.peek(), self.token(self.at + 1));
        if !is_global && qualifiers.storage != Storage::Plain {
            return first.error("only a global variable can have a storage qualifier");
        }
        if self.skip(";") {
            return self.set_defaults(first, &qualifiers);
        }
        if first.is_word() && second.text == "{" && qualifiers.storage != Storage::Plain {
            return self.block(qualifiers);
        }
        if first.is_word() && matches!(second.text, ";" | ",") && !self.is_data_type(first.text) {
            return self.requalify(&qualifiers);
        }
        let (ty, type_sizes) = self.type_specifier(is_global)?;
        if self.skip(";") {
            return Ok(());
        }
        if self.token(self.at + 1).text == "(" {
            return self.scoped(|this| this.function(ty, &type_sizes, is_global));
        }
        // naga gives each name of a list the sizes of those before it, so each gets a declaration.
        loop {
            let variable = self.declarator(&qualifiers, ty, &type_sizes)?;
            self.variable(variable, is_global)?;
            if !self.skip(",") {
                return self.expect(";").map(drop);
            }
        }
    }

    /// `invariant name;` or `precise name;`.
    fn requalify(&mut self, qualifiers: &Qualifiers<'a>) -> Result<()> {
        loop {
            let name = self.word("a name")?;
            if name.text == "gl_Position" && qualifiers.is_invariant {
                self.write(name, "invariant gl_Position;");
            } else if !name.text.starts_with("gl_")
                && self.known.variables.lookup(name.text).is_none()
            {
                return name.error(format!("there is no variable `{}`", name.text));
            }
            if !self.skip(",") {
                return self.expect(";").map(drop);
            }
        }
    }

    fn type_specifier(&mut self, is_global: bool) -> Result<(Token<'a>, Vec<Size<'a>>)> {
        let mut name = self.word("a type")?;
        if name.text == "struct" {
            name = match self.peek().is_word() {
                true => self.next(),
                false => {
                    let made_up = self.temporary();
                    self.made(name, &made_up)
                }
            };
            let members = self.nested(Self::members)?;
            let definition = self.struct_definition(name, &members);
            [&mut self.out, &mut self.head][usize::from(is_global)].extend(definition);
            self.known.structs.insert(name.text, members);
        }
        Ok((self.type_name(name)?, self.sizes()?))
    }

    /// Opaque members are left out. `uniforms` makes each a uniform of its own.
    pub(super) fn struct_definition(
        &self,
        name: Token<'a>,
        members: &[Variable<'a>],
    ) -> Vec<Token<'a>> {
        let mut out = vec![name.spelled("struct"), name, name.spelled("{")];
        out.extend(self.member_list(members));
        if out.len() == 3 {
            out.push(self.made(name, "int $nothing;"));
        }
        out.push(name.spelled("};"));
        out
    }

    pub(super) fn member_list(&self, members: &[Variable<'a>]) -> Vec<Token<'a>> {
        let data = members
            .iter()
            .filter(|member| member.opaque_type().is_none());
        data.flat_map(|member| self.spell(member, ";")).collect()
    }

    /// Its type, name and sizes, and then `end`.
    pub(super) fn spell(&self, variable: &Variable<'a>, end: &'a str) -> [Token<'a>; 3] {
        let rest = match variable.sizes.is_empty() {
            true => variable.name.spelled(end),
            false => self.made(variable.name, &(brackets(&variable.sizes) + end)),
        };
        [
            self.stand_in(variable.ty),
            self.escaped(variable.name),
            rest,
        ]
    }

    pub(super) fn members(&mut self) -> Result<Vec<Variable<'a>>> {
        self.expect("{")?;
        let mut members = Vec::new();
        loop {
            let qualifiers = self.qualifiers()?;
            let (ty, sizes) = self.type_specifier(true)?;
            members.push(self.declarator(&qualifiers, ty, &sizes)?);
            while self.skip(",") {
                members.push(self.declarator(&qualifiers, ty, &sizes)?);
            }
            self.expect(";")?;
            if self.skip("}") {
                return Ok(members);
            }
        }
    }

    pub(super) fn sizes(&mut self) -> Result<Vec<Size<'a>>> {
        let (mut sizes, mut elements) = (Vec::new(), 1);
        while self.skip("[") {
            if self.skip("]") {
                sizes.push(("", None));
                continue;
            }
            let (size, value) = self.constant()?;
            elements *= value.unwrap_or(1);
            if !(1..=MAX_ELEMENTS).contains(&elements) {
                return size.error(format!("an array must have 1 to {MAX_ELEMENTS} elements"));
            }
            sizes.push((size.text, value.map(|value| value as u32)));
            self.expect("]")?;
        }
        Ok(sizes)
    }

    pub(super) fn declarator(
        &mut self,
        qualifiers: &Qualifiers<'a>,
        ty: Token<'a>,
        type_sizes: &[Size<'a>],
    ) -> Result<Variable<'a>> {
        Ok(Variable {
            qualifiers: qualifiers.clone(),
            ty,
            name: self.word("a name")?,
            sizes: [&self.sizes()?, type_sizes].concat(),
        })
    }

    pub(super) fn introduce(&mut self, variable: &Variable<'a>) {
        let ty = variable.ty.text;
        let is_uniform = variable.qualifiers.storage == Storage::Uniform;
        let symbol = Symbol {
            ty,
            is_uniform,
            ..Symbol::default()
        };
        self.known.variables.add(variable.name.text, symbol);
    }

    fn variable(&mut self, mut variable: Variable<'a>, is_global: bool) -> Result<()> {
        let name = variable.name;
        match variable.qualifiers.storage {
            _ if name.text.starts_with("gl_") => return self.redeclare_built_in(&variable),
            Storage::In | Storage::Out => return self.varying(variable),
            Storage::Uniform => return self.plain_uniform(variable),
            Storage::Buffer | Storage::InOut => return name.error("this must be in a block"),
            Storage::Shared => self.out.push(name.spelled("shared")),
            Storage::Plain if variable.opaque_type().is_some() => {
                return name.error("a texture or a sampler must be a `uniform` or a parameter");
            }
            Storage::Plain => {}
        }
        if variable.qualifiers.storage == Storage::Shared || !self.skip("=") {
            if variable.qualifiers.is_const {
                return self.unexpected("the value of the constant");
            }
            self.introduce(&variable);
            self.out.extend(self.spell(&variable, ";"));
            return Ok(());
        }
        self.infer_sizes(&mut variable.sizes, self.at);
        let (start, before) = (self.at, self.seen);
        let value = self.captured(Self::initializer)?;
        let multiplies_matrices =
            self.seen.matrices > before.matrices && self.seen.operators > before.operators;
        let mut symbol = Symbol {
            ty: variable.ty.text,
            ..Symbol::default()
        };
        if variable.qualifiers.is_const {
            symbol.is_constant =
                self.seen.unfoldables == before.unfoldables && !multiplies_matrices;
            // An array in a struct has another stride than its value, and must be converted.
            let mut members = self.known.structs.get(symbol.ty).into_iter().flatten();
            let is_nested = |member: &Variable<'_>| {
                !member.sizes.is_empty() || self.known.structs.contains_key(member.ty.text)
            };
            symbol.is_constant &= !members.any(is_nested);
            self.fold_constant(&variable, start, &mut symbol);
        }
        self.define(variable, value, symbol, is_global)
    }

    /// Integers are written out where they are used, since naga's local constants are variables.
    fn fold_constant(&mut self, variable: &Variable<'a>, start: usize, symbol: &mut Symbol<'a>) {
        let is_integer = matches!(symbol.ty, "int" | "uint" | "bool") && variable.sizes.is_empty();
        let Some((value, follows)) = is_integer.then(|| self.fold(start)).flatten() else {
            return;
        };
        let unsigned = symbol.ty == "uint";
        let value = Integer { unsigned, ..value };
        (symbol.value, symbol.follows) = (Some(value), follows);
        symbol
            .follows
            .extend(variable.qualifiers.number("constant_id"));
        if symbol.follows.is_empty() && symbol.ty != "bool" {
            symbol.replacement = Some(self.arena.alloc_str(&value.literal()));
            symbol.is_constant = true;
        }
    }

    fn define(
        &mut self,
        mut variable: Variable<'a>,
        mut value: Vec<Token<'a>>,
        mut symbol: Symbol<'a>,
        is_global: bool,
    ) -> Result<()> {
        let name = variable.name;
        value.push(name.spelled(";"));
        if let Some(id) = variable.qualifiers.number("constant_id") {
            if !symbol.is_constant || !is_global {
                return name.error(
                    "a specialization constant must be a global `const` with a literal value",
                );
            }
            (self.known.specializations).push((id, name.text, self.head.len()));
            self.head
                .push(self.made(name, &format!("layout(constant_id = {id})")));
            symbol.is_constant = false;
            self.define_constant(&variable, value);
        } else if symbol.replacement.is_some() {
        } else if symbol.is_constant && (is_global || symbol.ty.starts_with("ivec")) {
            // A texel offset must be a constant, so a local one moves out.
            if !is_global {
                let unique = self.temporary();
                variable.name = self.made(name, &unique);
                symbol.replacement = Some(variable.name.text);
            }
            self.define_constant(&variable, value);
        } else if is_global {
            self.out.extend(self.spell(&variable, ";"));
            variable.name = self.made(name, "$value");
            let copy = self.made(name, &format!("{} = $value; }}", self.escaped(name).text));
            let start = [name.spelled("{")]
                .into_iter()
                .chain(self.spell(&variable, "="));
            self.initializers.extend(start.chain(value).chain([copy]));
        } else {
            symbol.is_constant = false;
            self.out.extend(
                variable
                    .qualifiers
                    .is_const
                    .then_some(name.spelled("const")),
            );
            self.out
                .extend(self.spell(&variable, "=").into_iter().chain(value));
        }
        self.known.variables.add(name.text, symbol);
        Ok(())
    }

    fn define_constant(&mut self, variable: &Variable<'a>, value: Vec<Token<'a>>) {
        self.head.push(variable.name.spelled("const"));
        self.head
            .extend(self.spell(variable, "=").into_iter().chain(value));
    }

    /// Fills in each `[]` from the list or the constructor at `at`.
    pub(super) fn infer_sizes(&self, sizes: &mut [Size<'a>], mut at: usize) {
        for size in sizes {
            if self.token(at).text != "{" {
                let open = self.after_brackets(at + 1);
                if open == at + 1 || self.token(open).text != "(" {
                    return;
                }
                at = open;
            }
            let Some(close) = token::closing(self.tokens, at).filter(|_| size.0.is_empty()) else {
                at += 1;
                continue;
            };
            at += 1;
            let (mut count, mut inner) = (1, at);
            while inner + 1 < close {
                count += u32::from(self.tokens[inner].text == ",");
                inner = token::closing(self.tokens, inner).unwrap_or(close) + 1;
            }
            *size = (self.arena.alloc_str(&count.to_string()), Some(count));
        }
    }

    fn initializer(&mut self) -> Result<()> {
        if !self.copy_if("{") {
            return self.assignment().map(drop);
        }
        loop {
            self.nested(Self::initializer)?;
            if !self.copy_if(",") || self.peek().text == "}" {
                return self.copy("}");
            }
        }
    }

    fn function(&mut self, result: Token<'a>, sizes: &[Size<'a>], is_global: bool) -> Result<()> {
        let (start, name) = (self.out.len(), self.word("a name")?);
        let spelled = self.function_name(name);
        self.out
            .extend([result, self.made(result, &brackets(sizes)), spelled]);
        self.copy("(")?;
        let (mut signature, mut count, mut written) = (name.text.to_owned(), 0, 0);
        let mut arrays = Vec::new();
        if self.token(self.at + 1).text == ")" {
            self.skip("void");
        }
        while self.peek().text != ")" {
            if count > 0 {
                self.copy(",")?;
            }
            let parameter = self.parameter()?;
            signature += &format!(" {}{}", parameter.ty.text, brackets(&parameter.sizes));
            let is_written = matches!(parameter.qualifiers.storage, Storage::Out | Storage::InOut);
            written |= u64::from(is_written).unbounded_shl(count as u32);
            if !is_written && !parameter.sizes.is_empty() && parameter.opaque_type().is_none() {
                arrays.push((count, parameter));
            }
            count += 1;
        }
        self.copy(")")?;
        let known = self.known.functions.entry((name.text, count));
        (known.or_insert(Some(written))).take_if(|other| *other != written);
        let is_new = self.known.signatures.insert(signature);
        if is_new {
            let known = self.known.array_parameters.entry(name.text);
            known.and_modify(Vec::clear).or_insert(arrays);
        }
        if is_global && self.peek().text == "{" {
            self.known.main = self.known.main.or((name.text == "main").then_some(name));
            self.statement()?;
        } else {
            self.copy(";")?;
            if !is_new {
                self.out.truncate(start);
            }
        }
        Ok(())
    }

    fn parameter(&mut self) -> Result<Variable<'a>> {
        let qualifiers = self.qualifiers()?;
        let (ty, sizes) = self.type_specifier(true)?;
        let parameter = if self.peek().is_word() {
            self.declarator(&qualifiers, ty, &sizes)?
        } else {
            // naga loses a last parameter that has no name.
            let name = self.made(ty, "$unnamed");
            Variable {
                qualifiers,
                ty,
                name,
                sizes,
            }
        };
        self.out
            .push(ty.spelled(match parameter.qualifiers.storage {
                Storage::Out => "out",
                Storage::InOut => "inout",
                // naga makes no copy of a `const` parameter, so `patch` sees which one is used.
                _ if parameter.qualifiers.is_const || parameter.opaque_type().is_some() => "const",
                _ => "",
            }));
        self.out.extend(self.spell(&parameter, ""));
        self.introduce(&parameter);
        Ok(parameter)
    }
}
