//! Random programs with tangled control flow, compared with an interpreter of the same tree.
//!
//! `hotshade-fuzz` has a far wider generator, but needs lavapipe for an answer from outside.

use std::fmt::{self, Display, Formatter};

use crate::harness::{INVOCATIONS, Random, expect_words, shader};

const WORDS: usize = 7;
const FLAGS: usize = 3;
const INPUTS: usize = 16;
const OUTPUTS_EACH: usize = 4;
/// One stays in registers, and one goes to scratch memory.
const TABLE_LENGTHS: [usize; 2] = [3, 37];
const FUNCTIONS: usize = 3;

enum Word {
    Constant(u32),
    Lane,
    Variable(usize),
    Input(Box<Word>),
    Output(Box<Word>),
    Table(usize, Box<Word>),
    Binary(usize, Box<[Word; 2]>),
    Select(Box<(Flag, Word, Word)>),
}

enum Flag {
    Variable(usize),
    Constant(bool),
    Below(Box<Word>, u32),
    Not(Box<Flag>),
    And(Box<[Flag; 2]>),
}

enum Statement {
    Set(usize, Word),
    SetFlag(usize, Flag),
    Swap(usize, usize),
    SetOutput(Word, Word),
    SetTable(usize, Word, Word),
    If(Flag, Vec<Statement>, Vec<Statement>),
    /// The trip count, the variable that receives the counter, and the body.
    Loop(Word, usize, Vec<Statement>),
    Switch(Word, [Vec<Statement>; 3]),
    Call(usize, usize, Word),
    Break,
    Continue,
    Return(Word),
}

type Operator = (&'static str, fn(u32, u32) -> u32);

const OPERATORS: [Operator; 7] = [
    ("add", u32::wrapping_add),
    ("sub", u32::wrapping_sub),
    ("mul", u32::wrapping_mul),
    ("xor", |a, b| a ^ b),
    ("shr", u32::wrapping_shr),
    ("min", u32::min),
    ("via_float", |a, b| {
        ((a & 0xfff) as f32 * (b & 0xff) as f32) as u32
    }),
];

// Calls keep naga from evaluating constants, which it refuses when they overflow.
const PRELUDE: &str = "
    fn add(a: u32, b: u32) -> u32 { return a + b; }
    fn sub(a: u32, b: u32) -> u32 { return a - b; }
    fn mul(a: u32, b: u32) -> u32 { return a * b; }
    fn xor(a: u32, b: u32) -> u32 { return a ^ b; }
    fn shr(a: u32, b: u32) -> u32 { return a >> b; }
    fn via_float(a: u32, b: u32) -> u32 { return u32(f32(a & 0xfffu) * f32(b & 0xffu)); }
    var<private> lane: u32; var<private> t0: array<u32, 3>; var<private> t1: array<u32, 37>;";

#[derive(Clone, Copy)]
struct Place {
    depth: usize,
    callees: usize,
    can_break: bool,
    can_continue: bool,
}

struct Generator {
    random: Random,
    /// One leaf in this many is the lane's index.
    uniformity: usize,
}

impl Generator {
    fn word(&mut self, depth: usize) -> Word {
        let inner = |this: &mut Self| Box::new(this.word(depth - 1));
        match self.random.below(if depth == 0 { 4 } else { 12 }) {
            _ if self.random.below(self.uniformity) == 0 => Word::Lane,
            0 => Word::Constant(self.random.word() >> self.random.below(32)),
            1..=3 => Word::Variable(self.random.below(WORDS)),
            4 | 5 => Word::Input(inner(self)),
            6 if self.uniformity < 20 => Word::Output(inner(self)),
            7 => Word::Table(
                usize::from(self.random.below(self.uniformity) == 0),
                inner(self),
            ),
            8 => Word::Select(Box::new((self.flag(depth - 1), *inner(self), *inner(self)))),
            _ => Word::Binary(
                self.random.below(OPERATORS.len()),
                Box::new([*inner(self), *inner(self)]),
            ),
        }
    }

    fn flag(&mut self, depth: usize) -> Flag {
        match self.random.below(if depth == 0 { 9 } else { 12 }) {
            0 => Flag::Constant(self.random.below(2) == 0),
            1..=3 => Flag::Variable(self.random.below(FLAGS)),
            4..=8 => Flag::Below(Box::new(self.word(depth)), 1 + self.random.below(4) as u32),
            9 => Flag::Not(Box::new(self.flag(depth - 1))),
            _ => Flag::And(Box::new([self.flag(depth - 1), self.flag(depth - 1)])),
        }
    }

    fn block(&mut self, place: Place) -> Vec<Statement> {
        let inner = Place {
            depth: place.depth.saturating_sub(1),
            ..place
        };
        let mut block: Vec<_> = (0..self.random.below(3 + place.depth / 2))
            .map(|_| self.statement(place, inner))
            .collect();
        block.extend(match self.random.below(12) {
            0 | 1 if place.can_break => Some(Statement::Break),
            2 | 3 if place.can_continue => Some(Statement::Continue),
            4 => Some(Statement::Return(self.word(1))),
            _ => None,
        });
        block
    }

    fn statement(&mut self, place: Place, inner: Place) -> Statement {
        let variable = self.random.below(WORDS);
        match self.random.below(if place.depth == 0 { 8 } else { 18 }) {
            3 => Statement::SetFlag(self.random.below(FLAGS), self.flag(1)),
            4 => Statement::Swap(variable, self.random.below(WORDS)),
            5 => Statement::SetOutput(self.word(1), self.word(1)),
            6 => Statement::SetTable(self.random.below(2), self.word(1), self.word(1)),
            7 if place.callees > 0 => {
                Statement::Call(self.random.below(place.callees), variable, self.word(1))
            }
            8..=10 => Statement::If(self.flag(2), self.block(inner), Vec::new()),
            11..=13 => Statement::If(self.flag(2), self.block(inner), self.block(inner)),
            14..=16 => Statement::Loop(
                self.word(1),
                variable,
                self.block(Place {
                    can_break: true,
                    can_continue: true,
                    ..inner
                }),
            ),
            17 => Statement::Switch(
                self.word(1),
                [(); 3].map(|()| {
                    self.block(Place {
                        can_break: true,
                        ..inner
                    })
                }),
            ),
            _ => Statement::Set(variable, self.word(2)),
        }
    }
}

fn generate(seed: u64) -> Vec<Vec<Statement>> {
    let mut generator = Generator {
        random: Random(seed),
        uniformity: [4, 12, 60][seed as usize % 3],
    };
    let mut function = |callees: usize| {
        let place = Place {
            depth: 2 + callees,
            callees,
            can_break: false,
            can_continue: false,
        };
        (0..2 + callees)
            .map(|_| generator.statement(place, place))
            .collect()
    };
    (0..FUNCTIONS).map(&mut function).collect()
}

impl Display for Word {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Constant(bits) => write!(f, "{bits}u"),
            Self::Lane => write!(f, "lane"),
            Self::Variable(index) => write!(f, "w{index}"),
            Self::Input(index) => write!(f, "input[{index} % {INPUTS}u]"),
            Self::Output(index) => write!(
                f,
                "output[lane * {OUTPUTS_EACH}u + {index} % {OUTPUTS_EACH}u]"
            ),
            Self::Table(table, index) => {
                write!(f, "t{table}[{index} % {}u]", TABLE_LENGTHS[*table])
            }
            Self::Binary(operator, both) => {
                write!(f, "{}({}, {})", OPERATORS[*operator].0, both[0], both[1])
            }
            Self::Select(parts) => write!(f, "select({}, {}, {})", parts.2, parts.1, parts.0),
        }
    }
}

impl Display for Flag {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Variable(index) => write!(f, "b{index}"),
            Self::Constant(truth) => write!(f, "{truth}"),
            Self::Below(word, bound) => write!(f, "({word} % 5u < {bound}u)"),
            Self::Not(flag) => write!(f, "!{flag}"),
            Self::And(both) => write!(f, "({} && {})", both[0], both[1]),
        }
    }
}

fn braced(block: &[Statement]) -> String {
    format!(
        "{{\n{}}}",
        block
            .iter()
            .map(|statement| format!("{statement}\n"))
            .collect::<String>()
    )
}

impl Display for Statement {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Set(variable, word) => write!(f, "w{variable} = {word};"),
            Self::SetFlag(variable, flag) => write!(f, "b{variable} = {flag};"),
            Self::Swap(a, b) => write!(f, "{{ let old = w{a}; w{a} = w{b}; w{b} = old; }}"),
            Self::SetOutput(index, word) => write!(
                f,
                "output[lane * {OUTPUTS_EACH}u + {index} % {OUTPUTS_EACH}u] = {word};"
            ),
            Self::SetTable(table, index, word) => write!(
                f,
                "t{table}[{index} % {}u] = {word};",
                TABLE_LENGTHS[*table]
            ),
            Self::If(flag, yes, no) => write!(f, "if {flag} {} else {}", braced(yes), braced(no)),
            Self::Loop(trips, variable, body) => {
                write!(
                    f,
                    "{{ let n = {trips} % 4u; for (var k = 0u; k < n; k++) {{ w{variable} += k; {} }} }}",
                    braced(body)
                )
            }
            Self::Switch(word, [a, b, c]) => write!(
                f,
                "switch {word} % 5u {{ case 0u, 3u {} default {} case 1u {} }}",
                braced(a),
                braced(b),
                braced(c)
            ),
            Self::Call(callee, variable, word) => write!(f, "w{variable} = f{callee}({word});"),
            Self::Break => write!(f, "break;"),
            Self::Continue => write!(f, "continue;"),
            Self::Return(word) => write!(f, "return {word};"),
        }
    }
}

pub fn source(seed: u64) -> String {
    let words: String = (0..WORDS)
        .map(|k| format!("var w{k} = input[{k}] + x * {}u;", k % 2))
        .collect();
    let flags: String = (0..FLAGS)
        .map(|k| format!("var b{k} = w{k} % 2u == 0u;"))
        .collect();
    let sum: String = (0..WORDS)
        .map(|k| format!("w{k} * {}u + ", 2 * k + 1))
        .chain((0..FLAGS).map(|k| format!("u32(b{k}) * {}u + ", 100 << k)))
        .collect();
    let function = |(index, body): (usize, &Vec<Statement>)| {
        format!(
            "fn f{index}(x: u32) -> u32 {{ {words} {flags} {} return {sum} x; }}\n",
            braced(body)
        )
    };
    let functions: String = generate(seed).iter().enumerate().map(function).collect();
    let body = format!(
        "lane = i; let result = f{}(input[9]); output[i * {OUTPUTS_EACH}u] += result + t0[1] + t1[i % 37u];",
        FUNCTIONS - 1
    );
    shader(&format!("{PRELUDE}\n{functions}"), &body)
}

enum Jump {
    Break,
    Continue,
    Return(u32),
}

struct Invocation<'a> {
    functions: &'a [Vec<Statement>],
    input: &'a [u32],
    lane: u32,
    output: [u32; OUTPUTS_EACH],
    tables: [Vec<u32>; 2],
    words: [u32; WORDS],
    flags: [bool; FLAGS],
}

impl Invocation<'_> {
    fn word(&self, word: &Word) -> u32 {
        let pick = |from: &[u32], index: &Word| from[self.word(index) as usize % from.len()];
        match word {
            Word::Constant(bits) => *bits,
            Word::Lane => self.lane,
            Word::Variable(index) => self.words[*index],
            Word::Input(index) => pick(self.input, index),
            Word::Output(index) => pick(&self.output, index),
            Word::Table(table, index) => pick(&self.tables[*table], index),
            Word::Binary(operator, both) => {
                OPERATORS[*operator].1(self.word(&both[0]), self.word(&both[1]))
            }
            Word::Select(parts) => self.word(if self.flag(&parts.0) {
                &parts.1
            } else {
                &parts.2
            }),
        }
    }

    fn flag(&self, flag: &Flag) -> bool {
        match flag {
            Flag::Variable(index) => self.flags[*index],
            Flag::Constant(truth) => *truth,
            Flag::Below(word, bound) => self.word(word) % 5 < *bound,
            Flag::Not(flag) => !self.flag(flag),
            Flag::And(both) => self.flag(&both[0]) && self.flag(&both[1]),
        }
    }

    fn run(&mut self, block: &[Statement]) -> Result<(), Jump> {
        block.iter().try_for_each(|statement| self.step(statement))
    }

    fn step(&mut self, statement: &Statement) -> Result<(), Jump> {
        match statement {
            Statement::Set(variable, word) => self.words[*variable] = self.word(word),
            Statement::SetFlag(variable, flag) => self.flags[*variable] = self.flag(flag),
            Statement::Swap(a, b) => self.words.swap(*a, *b),
            Statement::SetOutput(index, word) => {
                self.output[self.word(index) as usize % OUTPUTS_EACH] = self.word(word)
            }
            Statement::SetTable(table, index, word) => {
                let (index, word) = (self.word(index) as usize, self.word(word));
                self.tables[*table][index % TABLE_LENGTHS[*table]] = word;
            }
            Statement::If(flag, yes, no) => self.run(if self.flag(flag) { yes } else { no })?,
            Statement::Loop(trips, variable, body) => {
                for k in 0..self.word(trips) % 4 {
                    self.words[*variable] = self.words[*variable].wrapping_add(k);
                    match self.run(body) {
                        Ok(()) | Err(Jump::Continue) => {}
                        Err(Jump::Break) => break,
                        returning => return returning,
                    }
                }
            }
            Statement::Switch(word, cases) => {
                match self.run(&cases[[0, 2, 1, 0, 1][self.word(word) as usize % 5]]) {
                    Ok(()) | Err(Jump::Break) => {}
                    further => return further,
                }
            }
            Statement::Call(callee, variable, word) => {
                self.words[*variable] = self.call(*callee, self.word(word))
            }
            Statement::Break => return Err(Jump::Break),
            Statement::Continue => return Err(Jump::Continue),
            Statement::Return(word) => return Err(Jump::Return(self.word(word))),
        }
        Ok(())
    }

    fn call(&mut self, callee: usize, x: u32) -> u32 {
        let caller = (self.words, self.flags);
        self.words = std::array::from_fn(|k| self.input[k].wrapping_add(x * (k as u32 % 2)));
        self.flags = std::array::from_fn(|k| self.words[k].is_multiple_of(2));
        let result = match self.run(&self.functions[callee]) {
            Err(Jump::Return(result)) => result,
            _ => {
                let words = (0..)
                    .zip(self.words)
                    .map(|(k, word)| word.wrapping_mul(2 * k + 1));
                let flags = (0..)
                    .zip(self.flags)
                    .map(|(k, flag)| u32::from(flag) * (100 << k));
                words.chain(flags).fold(x, u32::wrapping_add)
            }
        };
        (self.words, self.flags) = caller;
        result
    }
}

#[test]
fn random_programs() {
    for seed in 0..150 {
        let (functions, input) = (generate(seed), Random(!seed).words(INPUTS));
        let interpret = |lane: u32| {
            let tables = TABLE_LENGTHS.map(|length| vec![0; length]);
            let mut it = Invocation {
                functions: &functions,
                input: &input,
                lane,
                output: [0; OUTPUTS_EACH],
                tables,
                words: [0; WORDS],
                flags: [false; FLAGS],
            };
            let result = it.call(FUNCTIONS - 1, input[9]);
            it.output[0] = [result, it.tables[0][1], it.tables[1][lane as usize % 37]]
                .into_iter()
                .fold(it.output[0], u32::wrapping_add);
            it.output
        };
        let expected: Vec<u32> = (0..INVOCATIONS).flat_map(interpret).collect();
        expect_words(&source(seed), &input, &expected);
    }
}
