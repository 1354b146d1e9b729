//! Expressions. Each function says whether what it read is certainly a `bool`.

use super::super::hints::MIXES_SIGNS;
use super::super::integers::precedence;
use super::super::library;
use super::super::opaque::{Class, OpaqueType, TextureFunction};
use super::super::token::{self, Token};
use super::declarations::brackets;
use super::{Result, Rewriter, names};

#[derive(Clone, Copy)]
struct Argument {
    position: usize,
    /// Where it starts in the output, which it ends.
    start: usize,
    has_effects: bool,
}

impl<'a> Rewriter<'a> {
    pub(super) fn expression(&mut self) -> Result<bool> {
        let mut is_bool = self.assignment()?;
        while self.copy_if(",") {
            is_bool = self.assignment()?;
        }
        Ok(is_bool)
    }

    pub(super) fn assignment(&mut self) -> Result<bool> {
        let (start, effects) = (self.out.len(), self.seen.effects);
        let is_bool = self.conditional()?;
        let operator = self.peek();
        if !operator.text.ends_with('=') {
            return Ok(is_bool);
        }
        // naga evaluates the target of `+=` twice, so its indices are computed first.
        let hoists = operator.text != "=" && self.seen.effects > effects;
        if hoists {
            let mut first = vec![operator.spelled("(")];
            self.replace_indices(start, |this, index, name| {
                first.push(this.made(operator, &format!("{name} = int(")));
                first.extend(index.into_iter().chain([operator.spelled("),")]));
                vec![this.made(operator, name)]
            });
            self.out.splice(start..start, first);
        }
        self.seen.effects += 1;
        self.copy(operator.text)?;
        self.nested(Self::assignment)?;
        self.out.extend(hoists.then_some(operator.spelled(")")));
        Ok(is_bool)
    }

    /// Replaces each outermost index in the output from `start` on. Each gets an `int` variable.
    fn replace_indices(
        &mut self,
        start: usize,
        mut replace: impl FnMut(&mut Self, Vec<Token<'a>>, &str) -> Vec<Token<'a>>,
    ) {
        let tokens = self.out.split_off(start);
        let (mut index, mut depth) = (Vec::new(), 0);
        for token in tokens {
            depth -= i32::from(token.text == "]");
            if depth == 0 && token.text == "]" {
                let name = self.temporary();
                self.head.push(self.made(token, &format!("int {name};")));
                let replacement = replace(self, std::mem::take(&mut index), &name);
                self.out.extend(replacement);
            }
            [&mut self.out, &mut index][usize::from(depth > 0)].push(token);
            depth += i32::from(token.text == "[");
        }
    }

    pub(super) fn conditional(&mut self) -> Result<bool> {
        let is_bool = self.binary(1)?;
        if !self.copy_if("?") {
            return Ok(is_bool);
        }
        self.seen.unfoldables += 1;
        let is_bool = self.nested(Self::expression)?;
        self.copy(":")?;
        self.nested(Self::assignment)?;
        Ok(is_bool)
    }

    fn binary(&mut self, loosest: u8) -> Result<bool> {
        let start = self.out.len();
        let mut is_bool = self.nested(Self::unary)?;
        while let Some(level) = precedence(self.peek().text).filter(|level| *level >= loosest) {
            let (operator, at, before) = (self.next(), self.out.len(), self.seen);
            self.out.push(operator);
            self.binary(level + 1)?;
            self.seen.operators += 1;
            is_bool = matches!(level, 1..=3 | 7 | 8);
            // naga evaluates both sides. An index may be valid only if the left side holds.
            let matters = self.seen.effects > before.effects || self.seen.indices > before.indices;
            let (middle, end) = match operator.text {
                "&&" if matters => ("?", ": false)"),
                "||" if matters => ("? true :", ")"),
                _ => continue,
            };
            self.out[at] = operator.spelled(middle);
            self.out.insert(start, self.out[start].spelled("("));
            self.out.push(self.token(self.at - 1).spelled(end));
            self.seen.unfoldables += 1;
        }
        Ok(is_bool)
    }

    fn unary(&mut self) -> Result<bool> {
        let operator = self.peek().text;
        if !matches!(operator, "+" | "-" | "!" | "~" | "++" | "--") {
            return self.postfix();
        }
        self.seen.effects += u32::from(operator.len() == 2);
        self.copy(operator)?;
        self.nested(Self::unary)?;
        Ok(operator == "!")
    }

    fn postfix(&mut self) -> Result<bool> {
        let start = self.out.len();
        let mut is_bool = self.primary()?;
        loop {
            match self.peek().text {
                "[" => self.index()?,
                "." => self.field(start)?,
                operator @ ("++" | "--") => {
                    self.seen.effects += 1;
                    self.copy(operator)?;
                }
                _ => return Ok(is_bool),
            }
            is_bool = false;
        }
    }

    /// `start` is where the value that has the field starts in the output.
    fn field(&mut self, start: usize) -> Result<()> {
        let (dot, field) = (self.next(), self.word("a member or a swizzle")?);
        if self.hints.concern(self.at - 1) {
            // A product is the only way to repeat a scalar of unknown type.
            if field.text.len() > 1 {
                self.out.insert(start, self.out[start].spelled("("));
                self.write(field, &format!("* ivec{}(1))", field.text.len()));
            }
            return Ok(());
        }
        self.out.extend([dot, self.escaped(field)]);
        if ["xxxx", "rrrr", "ssss"]
            .iter()
            .any(|first| first.starts_with(field.text))
        {
            self.mark(self.at - 1);
        }
        if self.copy_if("(") {
            self.copy(")")?;
        }
        Ok(())
    }

    fn mark(&mut self, token: usize) {
        if let Some(marker) = self.hints.marker(token) {
            self.write(self.token(token), &marker);
        }
    }

    pub(super) fn index(&mut self) -> Result<()> {
        self.copy("[")?;
        let is_literal = self.peek().is_number() && self.token(self.at + 1).text == "]";
        self.seen.indices += u32::from(!is_literal);
        self.seen.unfoldables += 1;
        self.expression()?;
        self.copy("]")
    }

    fn primary(&mut self) -> Result<bool> {
        let token = self.peek();
        if self.copy_if("(") {
            let is_bool = self.expression()?;
            return self.copy(")").map(|()| is_bool);
        }
        if token.is_number() {
            self.at += 1;
            let mut number = self.number(token)?;
            let is_zero = token.text.contains('.')
                && token.text.trim_end_matches(['f', 'F']).parse() == Ok(0.0);
            if is_zero && self.out.last().is_some_and(|last| last.text == "/") {
                let zero = self.run_time_zero();
                number = self.made(token, &format!("float({zero})"));
            }
            self.out.push(number);
            return Ok(false);
        }
        let name = self.word("an expression")?;
        if matches!(name.text, "true" | "false") {
            self.out.push(name);
            return Ok(true);
        }
        match self.peek().text {
            "(" | "[" if self.is_data_type(name.text) => self.construct(name),
            "(" => self.call(name),
            _ => self.use_variable(name),
        }
    }

    /// A zero that naga cannot fold, since it refuses a constant that is infinite or NaN.
    fn run_time_zero(&mut self) -> String {
        let name = self.temporary();
        self.head
            .push(self.made(self.peek(), &format!("int {name} = 0;")));
        self.seen.unfoldables += 1;
        name
    }

    fn use_variable(&mut self, name: Token<'a>) -> Result<bool> {
        if name.text.starts_with("gl_") {
            self.built_in(name)?;
            return Ok(name.text == "gl_FrontFacing");
        }
        let Some(symbol) = self.known.variables.lookup(name.text) else {
            self.check_supported(name)?;
            return name.error(format!("there is no variable `{}`", name.text));
        };
        let (ty, replacement) = (symbol.ty, symbol.replacement);
        self.seen.unfoldables += u32::from(!symbol.is_constant);
        self.seen.matrices += u32::from(symbol.is_constant && names::columns(ty).is_some());
        if !self.opaque_member(name, ty)? {
            let spelled = replacement.map_or_else(|| self.escaped(name), |text| name.spelled(text));
            self.out.push(spelled);
        }
        Ok(ty == "bool")
    }

    fn construct(&mut self, name: Token<'a>) -> Result<bool> {
        let (start, ty) = (self.at - 1, self.type_name(name)?);
        let mut sizes = self.sizes()?;
        self.infer_sizes(&mut sizes, start);
        self.seen.matrices += u32::from(names::columns(ty.text).is_some());
        let open = self.out.len();
        self.out.push(ty);
        if !sizes.is_empty() {
            self.write(ty, &brackets(&sizes));
        }
        let (count, is_bool) = self.arguments(|_, _| Ok(()))?;
        // From one `bool`, naga makes a scalar.
        if count == 1 && is_bool && sizes.is_empty() && names::is_vector(ty.text) {
            self.out.insert(open + 1, ty.spelled("(int"));
            self.out.push(self.token(self.at - 1).spelled(")"));
        }
        Ok(ty.text == "bool" && sizes.is_empty())
    }

    /// Returns how many there are, and whether the last is a `bool`. `adapt` may change each.
    fn arguments(
        &mut self,
        mut adapt: impl FnMut(&mut Self, Argument) -> Result<()>,
    ) -> Result<(usize, bool)> {
        self.copy("(")?;
        self.skip("void");
        let (mut count, mut is_bool) = (0, false);
        while self.peek().text != ")" {
            if count > 0 && !self.copy_if(",") {
                return self.unexpected("`,` or `)`");
            }
            let (start, effects) = (self.out.len(), self.seen.effects);
            is_bool = self.assignment()?;
            let has_effects = self.seen.effects > effects;
            adapt(
                self,
                Argument {
                    position: count,
                    start,
                    has_effects,
                },
            )?;
            count += 1;
        }
        self.copy(")").map(|()| (count, is_bool))
    }

    fn call(&mut self, mut name: Token<'a>) -> Result<bool> {
        self.check_supported(name)?;
        let open = self.at;
        self.seen.unfoldables += u32::from(!names::FOLDED_BY_NAGA.contains(&name.text));
        if let Some(modern) = modern_name(name.text) {
            name = self.made(name, &modern);
        }
        let spelled = match name.text {
            "nonuniformEXT" => name.spelled(""),
            "subpassLoad" => return self.subpass_load(name),
            text if OpaqueType::parse(text).is_some_and(|ty| ty.class == Class::Combined) => {
                self.type_name(name)?;
                self.use_library(self.made(name, &format!("new_{text}")));
                self.made(name, &format!("$new_{text}"))
            }
            _ => self.function_name(name),
        };
        self.out.push(spelled);
        if MIXES_SIGNS.contains(&name.text) {
            self.mark(open - 1);
        }
        let (count, _) = self.arguments(|this, argument| {
            if this.hints.concern(open - 1) {
                this.out.insert(argument.start, name.spelled("1u * ("));
                this.out.push(name.spelled(")"));
            }
            if name.text.ends_with("intBitsToFloat") && this.fold(open + 1).is_some() {
                this.out.insert(argument.start, name.spelled("("));
                let zero = this.run_time_zero();
                this.write(name, &format!(") + {zero}"));
            }
            this.pass_array(name, argument);
            match argument.has_effects {
                true => this.pass_with_effects(name, open, argument),
                false => Ok(()),
            }
        })?;
        let only_reads = TextureFunction::parse(name.text).is_some_and(|f| !f.is_for_images);
        let is_users = self.known.functions.contains_key(&(name.text, count));
        self.seen.effects += u32::from(is_users || (library::provides(name.text) && !only_reads));
        Ok(!is_users && matches!(name.text, "any" | "all"))
    }

    /// To naga, an array in a struct or a block has another type than a parameter, by its stride.
    fn pass_array(
        &mut self,
        call: Token<'a>,
        Argument {
            position, start, ..
        }: Argument,
    ) {
        let mut arrays = self
            .known
            .array_parameters
            .get(call.text)
            .into_iter()
            .flatten();
        let Some((_, parameter)) = arrays.find(|(at, _)| *at == position) else {
            return;
        };
        let symbol = self.known.variables.lookup(self.out[start].text);
        if self.out.len() > start + 1 || symbol.is_some_and(|symbol| symbol.is_uniform) {
            let (mut copy, name) = (parameter.clone(), self.temporary());
            copy.name = self.made(call, &name);
            self.head.extend(self.spell(&copy, ";"));
            self.out
                .insert(start, self.made(self.out[start], &format!("({name} =")));
            self.write(call, &format!(", {name})"));
        }
    }

    fn pass_with_effects(
        &mut self,
        call: Token<'a>,
        open: usize,
        argument: Argument,
    ) -> Result<()> {
        let own = self
            .known
            .functions
            .get(&(call.text, self.argument_count(open)));
        match own
            .copied()
            .unwrap_or(Some(library::written_parameters(call.text)))
        {
            Some(written) if written.unbounded_shr(argument.position as u32) & 1 == 0 => {}
            Some(_) => self.evaluate_indices_once(call, argument.start),
            None if self.out[argument.start..]
                .iter()
                .any(|token| token.text == "[") =>
            {
                let advice = "compute the indices of its arguments in a statement before";
                return call.unsupported(format!("overloads differ in what is `out`: {advice}"));
            }
            None => {}
        }
        Ok(())
    }

    fn argument_count(&self, open: usize) -> usize {
        let (mut count, mut at) = (1, open + 1);
        while !matches!(self.token(at).text, ")" | "") {
            count += usize::from(self.token(at).text == ",");
            at = token::closing(self.tokens, at).unwrap_or(self.tokens.len()) + 1;
        }
        count
    }

    /// naga evaluates an `out` argument twice. Every second time, an index now repeats its value.
    fn evaluate_indices_once(&mut self, call: Token<'a>, start: usize) {
        self.replace_indices(start, |this, index, name| {
            this.head
                .push(this.made(call, &format!("bool {name}_new = false;")));
            let test = this.made(
                call,
                &format!("({name}_new = !{name}_new) ? ({name} = int("),
            );
            let repeat = this.made(call, &format!(")) : {name}"));
            [test].into_iter().chain(index).chain([repeat]).collect()
        });
    }

    /// An input attachment is a texture that is read at the fragment's own pixel.
    fn subpass_load(&mut self, name: Token<'a>) -> Result<bool> {
        let fetch = self.function_name(name.spelled("texelFetch"));
        self.out.push(fetch);
        self.copy("(")?;
        self.assignment()?;
        self.write(name, ", ivec2(gl_FragCoord.xy),");
        match self.skip(",") {
            true => _ = self.assignment()?,
            false => self.write(name, "0"),
        }
        self.copy(")").map(|()| false)
    }
}

/// `texture` for `texture2D`, and so on.
fn modern_name(name: &str) -> Option<String> {
    let rest = name.strip_prefix("texture")?;
    let rest = ["1D", "2D", "3D", "Cube"]
        .iter()
        .find_map(|old| rest.strip_prefix(old))?;
    let modern = format!("texture{}", rest.trim_end_matches("EXT"));
    TextureFunction::parse(&modern).map(|_| modern)
}
