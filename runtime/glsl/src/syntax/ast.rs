//! The syntax tree. It lives in an arena, and knows nothing of types or of what names mean.

use naga::Span;

use crate::preprocess::{Kind, Symbol};
use crate::types::Scalar;

pub struct Unit<'a> {
    pub declarations: Vec<Declaration<'a>>,
    /// How deeply its statements and brackets nest.
    pub depth: u32,
    /// The end of the text.
    pub end: Span,
}

#[derive(Clone, Copy)]
pub struct Name {
    pub symbol: Symbol,
    pub span: Span,
}

bitflags::bitflags! {
    /// The qualifiers that are one keyword.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Flags: u32 {
        const CONST = 1;
        const IN = 1 << 1;
        const OUT = 1 << 2;
        const UNIFORM = 1 << 3;
        const BUFFER = 1 << 4;
        const SHARED = 1 << 5;
        const ATTRIBUTE = 1 << 6;
        const VARYING = 1 << 7;
        const FLAT = 1 << 8;
        const SMOOTH = 1 << 9;
        const NOPERSPECTIVE = 1 << 10;
        const CENTROID = 1 << 11;
        const SAMPLE = 1 << 12;
        const PER_VERTEX = 1 << 13;
        const INVARIANT = 1 << 14;
        const PRECISE = 1 << 15;
        const COHERENT = 1 << 16;
        const VOLATILE = 1 << 17;
        const READONLY = 1 << 18;
        const WRITEONLY = 1 << 19;
        /// Precisions and the others that change nothing here.
        const HINT = 1 << 20;

        const STORAGE = 0xff;
        const INTERPOLATION = 0x3f << 8;
        const MEMORY = 0xf << 16;
    }
}

#[derive(Clone, Copy, Default)]
pub struct Qualifiers<'a> {
    pub flags: Flags,
    /// The items of all its `layout(...)`s.
    pub layout: &'a [(Name, Option<Expr<'a>>)],
    /// The SPIR-V opcode that a function stands for, as `spirv_instruction(id = ...)` says.
    pub instruction: Option<u64>,
    pub span: Span,
}

/// The sizes of an array, outermost first. `None` is `[]`.
pub type Sizes<'a> = &'a [Option<Expr<'a>>];

#[derive(Clone, Copy)]
pub struct TypeSpecifier<'a> {
    /// `None` for a struct without a name.
    pub name: Option<Symbol>,
    /// If this defines a struct, its members.
    pub members: Option<&'a [Variables<'a>]>,
    pub sizes: Sizes<'a>,
    pub span: Span,
}

#[derive(Clone, Copy)]
pub struct Declarator<'a> {
    pub name: Name,
    pub sizes: Sizes<'a>,
    pub initializer: Option<&'a Expr<'a>>,
}

/// Any number of variables or members of one type.
#[derive(Clone, Copy)]
pub struct Variables<'a> {
    pub qualifiers: Qualifiers<'a>,
    pub ty: TypeSpecifier<'a>,
    pub declarators: &'a [Declarator<'a>],
}

pub struct InterfaceBlock<'a> {
    pub qualifiers: Qualifiers<'a>,
    pub name: Name,
    pub members: &'a [Variables<'a>],
    pub instance: Option<Declarator<'a>>,
}

#[derive(Clone, Copy)]
pub struct Parameter<'a> {
    pub qualifiers: Qualifiers<'a>,
    pub ty: TypeSpecifier<'a>,
    pub name: Option<Name>,
    pub sizes: Sizes<'a>,
}

pub struct Function<'a> {
    pub qualifiers: Qualifiers<'a>,
    pub result: TypeSpecifier<'a>,
    pub name: Name,
    pub parameters: &'a [Parameter<'a>],
    /// `None` for a prototype.
    pub body: Option<&'a [Statement<'a>]>,
    /// The names that its body may write to, sorted. Any other variable keeps its first value.
    pub written: &'a [Symbol],
}

#[derive(Clone, Copy)]
pub enum Declaration<'a> {
    Variables(&'a Variables<'a>),
    Block(&'a InterfaceBlock<'a>),
    Function(&'a Function<'a>),
    /// Qualifiers for variables that exist already, or without any names, for the whole shader.
    Qualifiers(Qualifiers<'a>, &'a [Name]),
}

#[derive(Clone, Copy)]
pub struct Statement<'a> {
    pub kind: StatementKind<'a>,
    pub span: Span,
}

#[derive(Clone, Copy)]
pub enum StatementKind<'a> {
    Empty,
    Declaration(&'a Declaration<'a>),
    Expression(&'a Expr<'a>),
    Block(&'a [Statement<'a>]),
    If(&'a Expr<'a>, &'a Statement<'a>, Option<&'a Statement<'a>>),
    /// A `for` or a `while`.
    Loop(&'a Loop<'a>),
    DoWhile(&'a Statement<'a>, &'a Expr<'a>),
    Switch(&'a Expr<'a>, &'a [Statement<'a>]),
    /// `None` is `default`.
    Case(Option<&'a Expr<'a>>),
    Break,
    Continue,
    Discard,
    Return(Option<&'a Expr<'a>>),
}

pub struct Loop<'a> {
    pub start: Option<Statement<'a>>,
    /// The variable that the condition declares, as in `while (bool more = f())`.
    pub declared: Option<&'a Variables<'a>>,
    pub condition: Option<Expr<'a>>,
    pub step: Option<Expr<'a>>,
    pub body: Statement<'a>,
}

#[derive(Clone, Copy)]
pub struct Expr<'a> {
    pub kind: ExprKind<'a>,
    pub span: Span,
}

impl From<Name> for Expr<'_> {
    fn from(Name { symbol, span }: Name) -> Self {
        let kind = ExprKind::Name(symbol);
        Self { kind, span }
    }
}

#[derive(Clone, Copy)]
pub enum ExprKind<'a> {
    /// The bits are as `fold` keeps them.
    Literal(Scalar, u64),
    String,
    Name(Symbol),
    Unary(Unary, &'a Expr<'a>),
    Binary(Binary, &'a [Expr<'a>; 2]),
    /// `=`, or with an operator, `+=` and its like.
    Assign(Option<Binary>, &'a [Expr<'a>; 2]),
    /// `++` or `--`.
    Step {
        operator: Binary,
        is_prefix: bool,
        target: &'a Expr<'a>,
    },
    Conditional(&'a [Expr<'a>; 3]),
    Comma(&'a [Expr<'a>; 2]),
    /// The index is missing only in the type of a constructor, as in `float[](1, 2)`.
    Index(&'a Expr<'a>, Option<&'a Expr<'a>>),
    /// A member or a swizzle.
    Field(&'a Expr<'a>, Name),
    Length(&'a Expr<'a>),
    Call(&'a Expr<'a>, &'a [Expr<'a>]),
    /// An initializer between braces.
    List(&'a [Expr<'a>]),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Unary {
    Plus,
    Negate,
    Not,
    Complement,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Binary {
    Multiply,
    Divide,
    Remainder,
    Add,
    Subtract,
    ShiftLeft,
    ShiftRight,
    Less,
    Greater,
    LessEqual,
    GreaterEqual,
    Equal,
    NotEqual,
    And,
    Xor,
    Or,
    LogicalAnd,
    LogicalXor,
    LogicalOr,
}

impl Binary {
    /// In the order of the variants: the text, and how tightly it binds.
    #[rustfmt::skip]
    const TABLE: [(&str, u8); 19] = [
        ("*", 11), ("/", 11), ("%", 11), ("+", 10), ("-", 10), ("<<", 9), (">>", 9),
        ("<", 8), (">", 8), ("<=", 8), (">=", 8), ("==", 7), ("!=", 7),
        ("&", 6), ("^", 5), ("|", 4), ("&&", 3), ("^^", 2), ("||", 1),
    ];

    pub fn of(token: Kind) -> Option<Self> {
        let Kind::Punctuation(text) = token else {
            return None;
        };
        Some(match &text {
            b"*\0\0" => Self::Multiply,
            b"/\0\0" => Self::Divide,
            b"%\0\0" => Self::Remainder,
            b"+\0\0" => Self::Add,
            b"-\0\0" => Self::Subtract,
            b"<<\0" => Self::ShiftLeft,
            b">>\0" => Self::ShiftRight,
            b"<\0\0" => Self::Less,
            b">\0\0" => Self::Greater,
            b"<=\0" => Self::LessEqual,
            b">=\0" => Self::GreaterEqual,
            b"==\0" => Self::Equal,
            b"!=\0" => Self::NotEqual,
            b"&\0\0" => Self::And,
            b"^\0\0" => Self::Xor,
            b"|\0\0" => Self::Or,
            b"&&\0" => Self::LogicalAnd,
            b"^^\0" => Self::LogicalXor,
            b"||\0" => Self::LogicalOr,
            _ => return None,
        })
    }

    pub fn text(self) -> &'static str {
        Self::TABLE[self as usize].0
    }

    pub fn precedence(self) -> u8 {
        Self::TABLE[self as usize].1
    }

    pub fn is_comparison(self) -> bool {
        matches!(self.precedence(), 7 | 8)
    }

    pub fn is_shift(self) -> bool {
        matches!(self, Self::ShiftLeft | Self::ShiftRight)
    }
}
