//! Declarations: qualifiers, types, variables, blocks and functions.

use super::*;
use crate::error::unsupported;

/// The flags of a qualifier, and whether it is a keyword in every version. A shader for an old
/// version may use one of the others as a name, as in `float sample`.
fn qualifier(word: &str) -> Option<(Flags, bool)> {
    Some(match word {
        "const" => (Flags::CONST, true),
        "in" => (Flags::IN, true),
        "out" => (Flags::OUT, true),
        "inout" => (Flags::IN | Flags::OUT, true),
        "uniform" => (Flags::UNIFORM, true),
        "attribute" => (Flags::ATTRIBUTE, true),
        "varying" => (Flags::VARYING, true),
        "buffer" => (Flags::BUFFER, false),
        "shared" => (Flags::SHARED, false),
        "flat" => (Flags::FLAT, false),
        "smooth" => (Flags::SMOOTH, false),
        "noperspective" => (Flags::NOPERSPECTIVE, false),
        "centroid" => (Flags::CENTROID, false),
        "sample" => (Flags::SAMPLE, false),
        "pervertexEXT" | "pervertexNV" => (Flags::PER_VERTEX, false),
        "invariant" => (Flags::INVARIANT, false),
        "precise" => (Flags::PRECISE, false),
        "coherent"
        | "devicecoherent"
        | "queuefamilycoherent"
        | "workgroupcoherent"
        | "subgroupcoherent"
        | "nonprivate" => (Flags::COHERENT, false),
        "volatile" => (Flags::VOLATILE, false),
        "readonly" => (Flags::READONLY, false),
        "writeonly" => (Flags::WRITEONLY, false),
        "highp" | "mediump" | "lowp" | "restrict" | "nonuniformEXT" => (Flags::HINT, false),
        _ => return None,
    })
}

impl<'a> Parser<'a, '_> {
    pub(super) fn is_at_declaration(&self) -> bool {
        match self.word_at(self.at) {
            "" => false,
            "struct" => true,
            "layout" if self.token(self.at + 1).is("(") => true,
            _ => self.token(self.after_brackets(self.at + 1)).kind == Kind::Word,
        }
    }

    pub(super) fn qualifiers(&mut self) -> Result<Qualifiers<'a>> {
        let (start, mut flags, mut layout) = (self.at, Flags::empty(), Vec::new());
        let mut instruction = None;
        loop {
            let (word, next) = (self.word_at(self.at), self.token(self.at + 1));
            if word == "layout" && next.is("(") {
                self.at += 2;
                self.layout_items(&mut layout)?;
            } else if let Some((flag, is_keyword)) = qualifier(word)
                && (is_keyword || next.kind == Kind::Word || (word == "buffer" && self.at > start))
            {
                if flags.intersects(flag - Flags::HINT - Flags::COHERENT) {
                    return invalid(self.peek().span, format!("`{word}` is given twice"));
                }
                for group in [
                    Flags::FLAT | Flags::SMOOTH | Flags::NOPERSPECTIVE,
                    Flags::CENTROID | Flags::SAMPLE,
                ] {
                    if group.contains(flag) && flags.intersects(group) {
                        return invalid(
                            self.peek().span,
                            format!("`{word}` contradicts a qualifier before it"),
                        );
                    }
                }
                flags |= flag;
                self.at += 1;
            } else if word == "spirv_instruction" && next.is("(") {
                instruction = Some(self.instruction()?);
            } else if word == "subroutine" && (next.is("(") || next.kind == Kind::Word) {
                return unsupported(
                    self.peek().span,
                    "`subroutine`",
                    "choose the function with a `switch`",
                );
            } else {
                let layout = self.arena.alloc_slice_copy(&layout);
                return Ok(Qualifiers {
                    flags,
                    layout,
                    instruction,
                    span: self.token(start).span,
                });
            }
        }
    }

    /// Reads a `spirv_instruction(...)`. An instruction of an extended set counts as opcode 0.
    fn instruction(&mut self) -> Result<u64> {
        let (mut opcode, mut is_extended) = (0, false);
        while !self.eat(")") {
            let (word, value) = (self.word_at(self.at), self.token(self.at + 2));
            if word == "id" && value.kind == Kind::Number {
                opcode = parse_number(value.text(self.names), value.span)?.1;
            }
            is_extended |= word == "set";
            if self.next().kind == Kind::End {
                return self.expected("`)`");
            }
        }
        Ok(if is_extended { 0 } else { opcode })
    }

    fn layout_items(&mut self, items: &mut Vec<(Name, Option<Expr<'a>>)>) -> Result<()> {
        loop {
            let name = self.word("a layout qualifier")?;
            if self.names.text(name.symbol).starts_with("buffer_reference") {
                return unsupported(
                    name.span,
                    "`buffer_reference`",
                    "bind the buffer, and pass an index into it",
                );
            }
            items.push((name, self.eat("=").then(|| self.assignment()).transpose()?));
            if !self.eat(",") {
                return self.expect(")");
            }
        }
    }

    fn sizes(&mut self) -> Result<Sizes<'a>> {
        let mut sizes = Vec::new();
        // Two brackets in a row start an attribute.
        while !self.token(self.at + 1).is("[") && self.eat("[") {
            sizes.push(
                (!self.peek().is("]"))
                    .then(|| self.assignment())
                    .transpose()?,
            );
            self.expect("]")?;
        }
        Ok(self.arena.alloc_slice_copy(&sizes))
    }

    pub(super) fn type_specifier(&mut self) -> Result<TypeSpecifier<'a>> {
        let span = self.peek().span;
        let (name, members) = if self.eat_word("struct") {
            let name = (!self.peek().is("{"))
                .then(|| self.new_name())
                .transpose()?;
            (name, Some(self.nested(Self::members)?))
        } else {
            (Some(self.word("a type")?), None)
        };
        if self.peek().is("<")
            && name.is_some_and(|name| self.names.text(name.symbol).contains("coopmat"))
        {
            return unsupported(
                span,
                "a cooperative matrix",
                "multiply with `mat4` or in a loop",
            );
        }
        let name = name.map(|name| name.symbol);
        Ok(TypeSpecifier {
            name,
            members,
            sizes: self.sizes()?,
            span,
        })
    }

    fn members(&mut self) -> Result<&'a [Variables<'a>]> {
        self.expect("{")?;
        let mut members = Vec::new();
        while members.is_empty() || !self.eat("}") {
            let (qualifiers, ty) = (self.qualifiers()?, self.type_specifier()?);
            let first = self.declarator()?;
            let variables = self.variables(qualifiers, ty, first)?;
            if let Some(value) = variables.declarators.iter().find_map(|it| it.initializer) {
                return invalid(value.span, "a member cannot have an initial value");
            }
            members.push(variables);
        }
        Ok(self.arena.alloc_slice_copy(&members))
    }

    pub(super) fn declarator(&mut self) -> Result<Declarator<'a>> {
        let (name, sizes) = (self.new_name()?, self.sizes()?);
        let initializer = self.eat("=").then(|| self.initializer()).transpose()?;
        let initializer = initializer.map(|value| &*self.arena.alloc(value));
        Ok(Declarator {
            name,
            sizes,
            initializer,
        })
    }

    /// Reads the declarators after the first, and the `;`.
    fn variables(
        &mut self,
        qualifiers: Qualifiers<'a>,
        ty: TypeSpecifier<'a>,
        first: Declarator<'a>,
    ) -> Result<Variables<'a>> {
        let mut declarators: &[_] = std::slice::from_ref(self.arena.alloc(first));
        if self.peek().is(",") {
            let mut all = vec![first];
            while self.eat(",") {
                all.push(self.declarator()?);
            }
            declarators = self.arena.alloc_slice_copy(&all);
        }
        self.expect(";")?;
        Ok(Variables {
            qualifiers,
            ty,
            declarators,
        })
    }

    /// `None` for a `precision` statement, which changes nothing.
    pub(super) fn declaration(&mut self, is_global: bool) -> Result<Option<Declaration<'a>>> {
        if matches!(self.word_at(self.at + 1), "highp" | "mediump" | "lowp")
            && self.eat_word("precision")
        {
            self.at += 1;
            let ty = self.word("a type")?;
            let text = self.names.text(ty.symbol);
            if !matches!(text, "float" | "int" | "atomic_uint")
                && !["sampler", "image", "texture", "subpass"]
                    .iter()
                    .any(|it| text.contains(it))
            {
                return invalid(
                    ty.span,
                    "only `float`, `int`, samplers and images have a default precision",
                );
            }
            return self.expect(";").map(|()| None);
        }
        let start = self.at;
        let (qualifiers, arena) = (self.qualifiers()?, self.arena);
        let (is_qualified, second) = (self.at > start, self.token(self.at + 1));
        let takes_names = qualifiers
            .flags
            .intersects(Flags::INVARIANT | Flags::PRECISE);
        if (is_qualified && self.peek().is(";"))
            || (takes_names && (second.is(";") || second.is(",")))
        {
            let mut names = Vec::new();
            while !self.eat(";") {
                if !names.is_empty() {
                    self.expect(",")?;
                }
                names.push(self.word("a name")?);
            }
            return Ok(Some(Declaration::Qualifiers(
                qualifiers,
                arena.alloc_slice_copy(&names),
            )));
        }
        if is_qualified && second.is("{") && self.word_at(self.at) != "struct" {
            let (name, members) = (self.new_name()?, self.members()?);
            let instance = (!self.peek().is(";"))
                .then(|| self.declarator())
                .transpose()?;
            self.expect(";")?;
            return Ok(Some(Declaration::Block(arena.alloc(InterfaceBlock {
                qualifiers,
                name,
                members,
                instance,
            }))));
        }
        let ty = self.type_specifier()?;
        Ok(Some(if self.eat(";") {
            Declaration::Variables(arena.alloc(Variables {
                qualifiers,
                ty,
                declarators: &[],
            }))
        } else if self.token(self.at + 1).is("(") {
            Declaration::Function(arena.alloc(self.function(qualifiers, ty, is_global)?))
        } else {
            let first = self.declarator()?;
            Declaration::Variables(arena.alloc(self.variables(qualifiers, ty, first)?))
        }))
    }

    fn function(
        &mut self,
        qualifiers: Qualifiers<'a>,
        result: TypeSpecifier<'a>,
        may_have_body: bool,
    ) -> Result<Function<'a>> {
        let name = self.new_name()?;
        self.expect("(")?;
        if self.token(self.at + 1).is(")") {
            self.eat_word("void");
        }
        let mut parameters = Vec::new();
        while !self.eat(")") {
            if !parameters.is_empty() && !self.eat(",") {
                return self.expected("`,` or `)`");
            }
            let (qualifiers, ty) = (self.qualifiers()?, self.type_specifier()?);
            if qualifiers.flags.contains(Flags::OUT) {
                self.has_outputs.set(name.symbol, true);
            }
            let name = (self.peek().kind == Kind::Word)
                .then(|| self.new_name())
                .transpose()?;
            parameters.push(Parameter {
                qualifiers,
                ty,
                name,
                sizes: self.sizes()?,
            });
        }
        self.skip_attributes()?;
        let (mut body, mut written) = (None, &[][..]);
        if may_have_body && self.peek().is("{") {
            self.written.clear();
            body = Some(self.block()?);
            self.written.sort_unstable();
            self.written.dedup();
            written = self.arena.alloc_slice_copy(&self.written);
        } else {
            self.expect(";")?;
        }
        let parameters = self.arena.alloc_slice_copy(&parameters);
        Ok(Function {
            qualifiers,
            result,
            name,
            parameters,
            body,
            written,
        })
    }
}
