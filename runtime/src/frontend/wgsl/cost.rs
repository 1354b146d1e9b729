//! Refuses a shader that naga would take many seconds or gigabytes to read.
//!
//! Each time that naga needs the type of a new expression, it steps over all the earlier ones of
//! the function, or of the module scope. Its time is therefore the number of operations multiplied
//! by the number of expressions, and those include the copies that it makes of constants.

use std::ops::Range;

use super::Refusal;
use super::syntax::{Constness, Kind, Syntax};
use super::tables::Hoisted;
use super::weights::{Weight, Weights};
use crate::ErrorKind;
use crate::error::Failure;

/// About two seconds of an optimised build. `docs/wgsl.md` states what fits.
const MAX_STEPS: u64 = 5_000_000_000;
/// What it costs, in steps, to make an expression, and to pass over an element or a member.
const STEPS_PER_EXPRESSION: u64 = 2_000;
const STEPS_PER_VISIT: u64 = 20;
/// A shorter text has too few types for their layout to take long.
const FEW_TOKENS: usize = 100_000;

/// What naga does in one function, or at module scope.
#[derive(Clone, Copy, Default)]
struct Work {
    operations: u64,
    expressions: u64,
    visits: u64,
}

impl Work {
    fn steps(self) -> u64 {
        let each = self.operations + STEPS_PER_EXPRESSION;
        let visits = self.visits.saturating_mul(STEPS_PER_VISIT);
        self.expressions.saturating_mul(each).saturating_add(visits)
    }
}

pub fn check<'a>(
    syntax: &Syntax<'a>,
    weights: &Weights<'a>,
    hoisted: &Hoisted,
) -> Result<(), Refusal> {
    if is_surely_cheap(syntax, weights.heaviest()) {
        return Ok(());
    }
    let structs = syntax
        .declarations
        .iter()
        .filter(|it| it.kind == Kind::Struct);
    let members = structs
        .map(|it| syntax.items(it.name + 1).count() as u64)
        .max();
    let mut meter = Meter {
        syntax,
        weights,
        hoisted,
        constness: Constness::new(syntax),
        most_members: members.unwrap_or(0),
        types: 0,
        module: Work::default(),
        function: None,
        finished_steps: 0,
    };
    let mut at = 0;
    for function in &syntax.functions {
        meter.read(at..function.start)?;
        meter.function = Some(Work::default());
        meter.read(function.clone())?;
        meter.finished_steps += meter.function.take().map_or(0, Work::steps);
        at = function.end;
    }
    meter.read(at..syntax.len())
}

/// Takes every token for an operation on the heaviest constant.
fn is_surely_cheap(syntax: &Syntax<'_>, heaviest: Weight) -> bool {
    let sizes = syntax.functions.iter().map(|function| function.len());
    let module_scope = syntax.len().saturating_sub(sizes.clone().sum());
    let steps = sizes.chain([module_scope]).map(|tokens| {
        let operations = tokens as u64;
        let expressions = operations.saturating_mul(heaviest.nodes(0).max(heaviest.leaf));
        Work {
            operations,
            expressions,
            visits: 0,
        }
        .steps()
    });
    syntax.len() < FEW_TOKENS && steps.fold(0, u64::saturating_add) <= MAX_STEPS
}

struct Meter<'s, 'a> {
    syntax: &'s Syntax<'a>,
    weights: &'s Weights<'a>,
    hoisted: &'s Hoisted,
    constness: Constness<'s, 'a>,
    most_members: u64,
    /// How many array and struct types there may be so far.
    types: u64,
    module: Work,
    function: Option<Work>,
    /// Those of the functions before this one.
    finished_steps: u64,
}

impl Meter<'_, '_> {
    fn read(&mut self, tokens: Range<usize>) -> Result<(), Refusal> {
        for at in tokens {
            let work = self.work_of(at);
            let scope = self.function.as_mut().unwrap_or(&mut self.module);
            scope.operations += work.operations;
            scope.expressions = scope.expressions.saturating_add(work.expressions);
            scope.visits = scope.visits.saturating_add(work.visits);
            let steps = [self.finished_steps, self.function.map_or(0, Work::steps)];
            if steps
                .into_iter()
                .fold(self.module.steps(), u64::saturating_add)
                > MAX_STEPS
            {
                let message = format!(
                    "here the shader is beyond the limit of {MAX_STEPS} steps of naga's parser: \
                     split long functions, and put large tables in a buffer"
                );
                let failure = Failure::new(ErrorKind::Limit, message);
                return Err((failure, self.syntax.bytes(at..at + 1)));
            }
        }
        Ok(())
    }

    fn work_of(&mut self, at: usize) -> Work {
        let syntax = self.syntax;
        let is_number = |word: &str| word.starts_with(|c: char| c.is_ascii_digit());
        let work = |operations, expressions, visits| Work {
            operations,
            expressions,
            visits,
        };
        self.types += u64::from(matches!(syntax.word(at), "array" | "struct"));
        // To lay out an array or a member, naga steps over all the types so far.
        let layout = 2 * self.types / STEPS_PER_VISIT;
        match syntax.word(at) {
            "array" => work(0, 1, layout),
            ":" if self.function.is_none() => work(0, 0, layout),
            "," | ";" | ":" | "@" | ")" | "]" | "{" | "}" => work(0, 0, 0),
            "." if is_number(syntax.word_before(at)) || is_number(syntax.word(at + 1)) => {
                work(0, 0, 0)
            }
            "." => work(1, 1, self.most_members),
            "-" if matches!(syntax.word_before(at), "," | "(") => work(0, 1, 0),
            word if word.starts_with(|c: char| c.is_ascii_punctuation() && c != '_') => {
                work(1, 1, 0)
            }
            word => match self.weights.get(word).filter(|_| syntax.is_name(at)) {
                Some(weight) if syntax.kind(word) == Some(Kind::Constant) => {
                    self.use_constant(at, weight)
                }
                Some(weight) => work(0, 1, weight.nodes(0)),
                None if word.starts_with("mat") && syntax.word(at + 1) == "(" => work(0, 128, 0),
                None => work(0, 1, 0),
            },
        }
    }

    fn use_constant(&mut self, at: usize, weight: Weight) -> Work {
        let syntax = self.syntax;
        let is_accessed = matches!(syntax.word(at + 1), "[" | ".");
        let is_local = syntax
            .declaration(syntax.word(at))
            .is_some_and(|it| it.is_local);
        let has_variable_index = syntax.word(at + 1) == "["
            && !self.constness.may_be_constant(at + 1..syntax.after(at + 1));
        // To find an element, naga passes over half of the table on average.
        let search = weight.nodes(0) / weight.nodes(1) / 2;
        let (copied, visits) = match self.hoisted.get(&at) {
            _ if syntax.word_before(at) == "const" => (0, 0),
            Some(&accessors) => {
                self.module.operations += 2;
                self.module.expressions += 3;
                (weight.nodes(accessors), search)
            }
            None if has_variable_index => (weight.nodes(0) * u64::from(weight.may_be_abstract), 0),
            None if is_accessed && (is_local || self.function.is_none()) => {
                (weight.nodes(1), search)
            }
            None => (weight.nodes(0), 0),
        };
        Work {
            operations: 0,
            expressions: copied.saturating_add(weight.leaf),
            visits,
        }
    }
}
