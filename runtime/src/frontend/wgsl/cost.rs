//! Refuses a shader that naga would take many seconds or gigabytes to read.
//!
//! Each time that naga needs the type of a new expression, it steps over all the earlier ones of
//! the function, or of the module scope. Its time is therefore the number of operations multiplied
//! by the number of expressions, and those include the copies that it makes of constants.

use std::ops::Range;

use memchr::memmem;

use super::Refusal;
use super::skim::{Counts, is_plain_type};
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
/// A text with fewer marks of punctuation has too few types for their layout to take long.
const FEW_MARKS: u64 = 50_000;
/// What a matrix's constructor may make of its arguments.
const MATRIX_EXPRESSIONS: u64 = 128;
/// A constant with more nodes is worth the search for [its elements' uses](super::tables).
const LARGE_TABLE_NODES: u64 = 256;
/// A use of a scalar or a vector constant makes no more expressions.
const LIGHT_EXPRESSIONS: u64 = 20;
/// So many heavier ones are worth a search each.
const FEW_CONSTANTS: usize = 16;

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
    let structs = syntax.names_of(Kind::Struct);
    let members = structs.map(|name| syntax.items(name + 1).count() as u64);
    let mut meter = Meter {
        syntax,
        weights,
        hoisted,
        constness: Constness::new(syntax),
        most_members: members.max().unwrap_or(0),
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

/// Bounds the work for a [skimmed](super::skim) text, from the marks of punctuation in each scope.
/// Each mark is taken for an operation on a light constant, and for a visit to the heaviest type.
pub fn is_surely_cheap(syntax: &Syntax<'_>, code: &[u8], counts: &Counts) -> bool {
    // Skimming has taken a member with such a type for a light one.
    let mut types = (syntax.names_of(Kind::Struct)).chain(syntax.names_of(Kind::Alias));
    if types.any(|name| is_plain_type(syntax.word(name).as_bytes())) {
        return false;
    }
    let weights = Weights::new(syntax);
    let (mut light, mut heavy) = (0, Vec::new());
    for name in syntax.names_of(Kind::Constant).map(|at| syntax.word(at)) {
        match weights.get(name).map(|it| (it.nodes(0), it.leaf)) {
            Some((nodes, _)) if nodes > LARGE_TABLE_NODES => return false,
            Some((nodes, leaf)) if nodes + leaf > LIGHT_EXPRESSIONS => {
                heavy.push((name, nodes + leaf))
            }
            Some((nodes, leaf)) => light = light.max(nodes + leaf),
            None => {}
        }
    }
    let marks = counts.marks.iter().map(|&marks| marks as u64);
    if heavy.len() >= FEW_CONSTANTS || marks.clone().sum::<u64>() > FEW_MARKS {
        return false;
    }
    let copies = |(name, each): &(&str, u64)| memmem::find_iter(code, name).count() as u64 * each;
    let of_heavy = Work {
        operations: marks.clone().max().unwrap_or(0),
        expressions: heavy.iter().map(copies).sum::<u64>()
            + counts.matrices as u64 * MATRIX_EXPRESSIONS,
        visits: 0,
    };
    // The weight of a skimmed struct has one matrix in place of all its plain members.
    let heaviest = weights.heaviest().nodes(0);
    let heaviest = heaviest.saturating_mul(counts.plain_members.max(1) as u64);
    let of_scopes = marks.map(|marks| Work {
        operations: marks,
        expressions: marks * (2 + light),
        visits: marks.saturating_mul(heaviest),
    });
    let steps = of_scopes.chain([of_heavy]).map(Work::steps);
    steps.fold(0, u64::saturating_add) <= MAX_STEPS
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
                None if word.starts_with("mat") && syntax.word(at + 1) == "(" => {
                    work(0, MATRIX_EXPRESSIONS, 0)
                }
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
