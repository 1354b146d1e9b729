//! The built-in functions and types.
//!
//! Most functions are rows of `table`. One that naga lacks is a *formula*: a GLSL expression that is
//! read in place of the call, and that therefore folds if its arguments are constant.

mod atomics;
mod images;
mod math;
mod subgroups;
mod table;
mod texture_names;
mod textures;

use self::atomics::Atomic;
use self::subgroups::Collective;
use self::table::Row;
use self::texture_names::TextureFunction;
use super::*;
use crate::preprocess::{BySymbol, Lexer, Token};
use crate::syntax::{self, ExprKind};

#[derive(Clone, Copy)]
pub enum Function {
    /// The overloads of one name.
    Rows(&'static [Row]),
    Texture(TextureFunction),
    Atomic(Atomic),
    Collective(Collective),
    /// It takes anything, and does nothing.
    Ignored,
    /// `nonuniformEXT`: every index may differ between lanes in any case.
    Identity,
    /// Hotshade lacks it. This says what to write instead.
    Missing(&'static str),
}

#[derive(Default)]
pub struct Library<'a> {
    /// What each name that has been looked up is, if anything.
    types: BySymbol<Option<Option<Type>>>,
    functions: BySymbol<Option<Option<Function>>>,
    formulas: FxHashMap<*const str, &'a Expr<'a>>,
    /// `T` of the formula that is being read.
    generic: Option<Numeric>,
}

impl Library<'_> {
    /// In a formula, `<` and `!` also work on vectors, and every dialect has implicit conversions.
    pub fn is_in_formula(&self) -> bool {
        self.generic.is_some()
    }
}

impl Function {
    fn named(name: &str) -> Option<Self> {
        let starts = |prefix| name.starts_with(prefix);
        Some(match name {
            "debugPrintfEXT" => Self::Ignored,
            "nonuniformEXT" => Self::Identity,
            "textureQueryLod" | "textureQueryLOD" => {
                Self::Missing("compute the level from `dFdx` and `dFdy`")
            }
            "ftransform" => Self::Missing("multiply by a matrix of your own"),
            "helperInvocationEXT" => Self::Missing("test `gl_SampleMaskIn[0] == 0`"),
            _ if starts("interpolateAt") => {
                Self::Missing("declare the input `centroid` or `sample`")
            }
            _ if starts("sparse") => Self::Missing("use a texture that is not sparse"),
            _ if starts("dotAccSat") || starts("dotPacked4x8AccSat") => {
                Self::Missing("add to the product, and clamp the sum")
            }
            _ => {
                return (table::rows(name).map(Self::Rows))
                    .or_else(|| TextureFunction::parse(name).map(Self::Texture))
                    .or_else(|| Atomic::parse(name.strip_prefix("atomic")?).map(Self::Atomic))
                    .or_else(|| Collective::parse(name).map(Self::Collective));
            }
        })
    }

    /// Whether this argument must be left unread.
    pub fn takes_variable(self, index: usize) -> bool {
        match self {
            Self::Rows(rows) => {
                index + rows[0].outputs >= rows[0].parameters.len() && rows[0].outputs > 0
            }
            Self::Atomic(_) => index == 0,
            Self::Identity => true,
            _ => false,
        }
    }
}

impl<'a> Lowerer<'a, '_> {
    pub(super) fn built_in_type(&mut self, name: Symbol) -> Option<Type> {
        if let (Some(generic), &[letter]) = (self.library.generic, self.text(name).as_bytes()) {
            return table::parameter_type(letter, generic);
        }
        let ty = self
            .library
            .types
            .get(name)
            .unwrap_or_else(|| Type::parse(self.text(name)));
        self.library.types.set(name, Some(ty));
        ty
    }

    pub(super) fn built_in_function(&mut self, name: Symbol) -> Option<Function> {
        let function = self.library.functions.get(name).unwrap_or_else(|| {
            let text = self.text(name);
            Numeric::parse(text)
                .is_none()
                .then(|| Function::named(text))
                .flatten()
        });
        self.library.functions.set(name, Some(function));
        let is_hidden = matches!(function, Some(Function::Rows(rows)) if rows[0].is_hidden);
        function.filter(|_| !is_hidden || self.library.is_in_formula())
    }

    /// Whether it takes these arguments without converting any.
    pub(super) fn fits_exactly(&self, function: Function, arguments: &[Operand<'a>]) -> bool {
        matches!(function, Function::Rows(rows) if matches!(self.choose_row(rows, arguments), Some((0, ..))))
    }

    /// `None` if it does not take these arguments.
    pub(super) fn call_built_in(
        &mut self,
        function: Function,
        name: Symbol,
        arguments: &mut [Operand<'a>],
    ) -> Result<Option<Operand<'a>>> {
        for (index, argument) in arguments.iter_mut().enumerate() {
            if !function.takes_variable(index) {
                *argument = self.load(*argument)?;
            }
        }
        match function {
            Function::Rows(rows) => match self.choose_row(rows, arguments) {
                Some((_, row, generic)) => self.call_row(row, generic, arguments).map(Some),
                None => Ok(None),
            },
            Function::Texture(function) => self.call_texture_function(function, arguments),
            Function::Atomic(atomic) => self.call_atomic(atomic, arguments),
            Function::Collective(collective) => self.call_collective(collective, arguments),
            Function::Ignored => Ok(Some(Operand::VOID)),
            Function::Identity => Ok(arguments.first().copied().filter(|_| arguments.len() == 1)),
            Function::Missing(instead) => {
                self.unsupported(format_args!("`{}`", self.text(name)), instead)
            }
        }
    }

    /// Calls a function that `GL_EXT_spirv_intrinsics` declares.
    pub(super) fn call_instruction(
        &mut self,
        opcode: u64,
        result: Type,
        arguments: &[Operand<'a>],
    ) -> Result<Operand<'a>> {
        /// From `SPV_VALVE_mixed_float_dot_product`: the dot product of two pairs of halves, plus a float.
        const DOT_WITH_SUM: u64 = 6916;
        let (DOT_WITH_SUM, Type::FLOAT, &[x, y, z]) = (opcode, result, arguments) else {
            return self.unsupported("this SPIR-V instruction", "write the function in GLSL");
        };
        let arguments = [self.load(x)?, self.load(y)?, self.load(z)?];
        let text = "fma(T(x).y, T(y).y, fma(T(x).x, T(y).x, S(z)))";
        self.formula(text, Numeric::vector(Scalar::F32, 2), &arguments)
    }

    /// Takes the next of `arguments`, if it converts to `ty`.
    fn take_argument(&mut self, arguments: &mut &[Operand<'a>], ty: Type) -> Option<Operand<'a>> {
        let (&first, rest) = arguments
            .split_first()
            .filter(|(first, _)| self.conversion_cost(first.ty, ty).is_some())?;
        *arguments = rest;
        self.coerce(first, ty).ok()
    }

    /// Evaluates `text` with `arguments` as `x`, `y`, `z` and `w`. It names types by the letters of
    /// [`table::parameter_type`]. Before its last comma, `name = value` declares a constant.
    pub(super) fn formula(
        &mut self,
        text: &'static str,
        generic: Numeric,
        arguments: &[Operand<'a>],
    ) -> Result<Operand<'a>> {
        let expression = match self.library.formulas.get(&std::ptr::from_ref(text)) {
            Some(&known) => known,
            None => {
                let mut tokens = Lexer::split(self.arena, self.names, text)?;
                tokens.push(Token::end(Span::UNDEFINED));
                let parsed = self
                    .arena
                    .alloc(syntax::parse_expression(self.arena, self.names, &tokens)?);
                *self.library.formulas.entry(text).or_insert(parsed)
            }
        };
        let outer = self.library.generic.replace(generic);
        let result = self.in_scope(Some(0), |this| {
            for (name, &argument) in ["x", "y", "z", "w"].into_iter().zip(arguments) {
                this.scope
                    .bind(this.names.intern(name), Meaning::Operand(argument));
            }
            this.formula_steps(expression)
        });
        self.library.generic = outer;
        result
    }

    fn formula_steps(&mut self, expression: &Expr<'a>) -> Result<Operand<'a>> {
        match expression.kind {
            ExprKind::Comma([first, second]) => self
                .formula_steps(first)
                .and_then(|_| self.formula_steps(second)),
            ExprKind::Assign(
                None,
                [
                    Expr {
                        kind: ExprKind::Name(name),
                        ..
                    },
                    value,
                ],
            ) if self.scope.lookup(*name).is_none() => {
                let value = self.value(value)?;
                self.scope.bind(*name, Meaning::Operand(value));
                Ok(value)
            }
            _ => self.value(expression),
        }
    }
}
