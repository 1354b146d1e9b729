//! Estimates how much naga has to walk or copy each time that a constant or a struct is named.
//!
//! naga shares nothing when it does so: `const b = array(a, a)` weighs twice as much as `a`, and
//! forty such lines weigh more than any memory holds.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::syntax::{Declaration, Kind, Syntax};

/// How many expressions naga makes for one operation on a constant of each kind, at most.
const SCALAR: u64 = 1;
const VECTOR: u64 = 16;
const MATRIX: u64 = 256;

/// Deeper parts are taken to weigh as much as the last level.
const LEVELS: usize = 4;

#[derive(Clone, Copy)]
pub struct Weight {
    /// The number of nodes in the whole, in its heaviest part, in that part's heaviest, and so on.
    nodes: [u64; LEVELS],
    /// `SCALAR`, `VECTOR` or `MATRIX`: the largest of these that it is made of.
    pub leaf: u64,
    /// Whether its numbers may still be abstract, so that every use converts all of them.
    pub may_be_abstract: bool,
}

impl Weight {
    fn of_leaf(leaf: u64) -> Self {
        Self {
            nodes: [1 << (leaf.ilog2() / 2); LEVELS],
            leaf,
            may_be_abstract: true,
        }
    }

    /// The number of nodes that are left after so many indices or members.
    pub fn nodes(self, accessors: usize) -> u64 {
        self.nodes[accessors.min(LEVELS - 1)]
    }

    fn max(self, other: Self) -> Self {
        Self {
            nodes: std::array::from_fn(|level| self.nodes[level].max(other.nodes[level])),
            leaf: self.leaf.max(other.leaf),
            may_be_abstract: self.may_be_abstract || other.may_be_abstract,
        }
    }

    fn of_aggregate(parts: impl Iterator<Item = Self>) -> Self {
        let (mut total, mut heaviest) = (1u64, Self::of_leaf(SCALAR));
        for part in parts {
            total = total.saturating_add(part.nodes[0]);
            heaviest = heaviest.max(part);
        }
        heaviest.nodes.rotate_right(1);
        heaviest.nodes[0] = total;
        heaviest
    }
}

impl Declaration {
    fn has_weight(self) -> bool {
        !matches!(self.kind, Kind::Function | Kind::Override)
    }
}

/// By name. A name that is declared several times has the greatest of its weights.
pub struct Weights<'a>(FxHashMap<&'a str, Weight>);

impl<'a> Weights<'a> {
    /// Recurses as deep as declarations and brackets nest.
    pub fn new(syntax: &Syntax<'a>) -> Self {
        let mut weights = Self(FxHashMap::default());
        let declarations = syntax.declarations.iter().filter(|it| it.has_weight());
        weights.0.reserve(declarations.clone().count());
        for &declaration in declarations {
            if declaration.is_local || !weights.0.contains_key(syntax.word(declaration.name)) {
                weights.weigh(syntax, declaration);
            }
        }
        weights
    }

    pub fn get(&self, name: &str) -> Option<Weight> {
        self.0.get(name).copied()
    }

    pub fn heaviest(&self) -> Weight {
        self.0
            .values()
            .copied()
            .fold(Weight::of_leaf(SCALAR), Weight::max)
    }

    fn weigh(&mut self, syntax: &Syntax<'a>, declaration: Declaration) {
        let (kind, name) = (declaration.kind, declaration.name);
        if !declaration.has_weight() {
            return;
        }
        let word = syntax.word(name);
        let hides_global =
            declaration.is_local && syntax.declaration(word).is_some_and(|it| !it.is_local);
        let namesake = match hides_global {
            true => self.of_name(syntax, name),
            false => self.get(word),
        };
        // This ends the recursion if the declarations form a cycle, which naga reports.
        self.0.entry(word).or_insert(Weight::of_leaf(SCALAR));
        let mut weight = match kind {
            Kind::Struct => {
                let members = syntax.items(name + 1).map(|member| {
                    let colon = member.clone().find(|&at| syntax.initial(at) == b':');
                    self.of_names(syntax, colon.map_or(member.end, |at| at + 1)..member.end)
                });
                // No member that skimming has left out weighs more.
                let left_out = (!syntax.is_whole).then(|| Weight::of_leaf(MATRIX));
                Weight::of_aggregate(members.chain(left_out))
            }
            Kind::Alias => self.of_names(syntax, syntax.initializer(name)),
            _ => self.of_expression(syntax, syntax.initializer(name)),
        };
        weight.may_be_abstract &= syntax.word(name + 1) == "=";
        self.0
            .insert(word, namesake.map_or(weight, |other| weight.max(other)));
    }

    fn of_name(&mut self, syntax: &Syntax<'a>, at: usize) -> Option<Weight> {
        let word = syntax.is_name(at).then(|| syntax.word(at))?;
        match syntax.declaration(word) {
            Some(declaration) if !declaration.is_local && !self.0.contains_key(word) => {
                self.weigh(syntax, declaration);
            }
            None if word.starts_with("vec") => return Some(Weight::of_leaf(VECTOR)),
            None if word.starts_with("mat") => return Some(Weight::of_leaf(MATRIX)),
            None => return None,
            _ => {}
        }
        self.get(word)
    }

    fn of_names(&mut self, syntax: &Syntax<'a>, tokens: Range<usize>) -> Weight {
        let names = tokens.filter(|&at| syntax.is_name(at));
        let weights = names.filter_map(|at| self.of_name(syntax, at));
        weights.fold(Weight::of_leaf(SCALAR), Weight::max)
    }

    /// An array or a struct can only be a constructor or a name, followed by accessors.
    fn of_expression(&mut self, syntax: &Syntax<'a>, tokens: Range<usize>) -> Weight {
        let first = tokens.start;
        let head = syntax.resolve_alias(syntax.word(tokens.start));
        let (mut weight, mut at);
        if head == "array" || syntax.kind(head) == Some(Kind::Struct) {
            let open = syntax.after_template(first);
            let parts = syntax
                .items(open)
                .map(|part| self.of_expression(syntax, part));
            (weight, at) = (Weight::of_aggregate(parts), syntax.after(open));
            weight.may_be_abstract = syntax.word(first) == "array" && open == first + 1;
        } else if head == "(" {
            at = syntax.after(first);
            weight = self.of_expression(syntax, first + 1..at - 1);
        } else {
            at = first + 1;
            weight = self
                .of_name(syntax, first)
                .unwrap_or(Weight::of_leaf(SCALAR));
        }
        while at < tokens.end && matches!(syntax.word(at), "[" | ".") {
            weight.nodes = std::array::from_fn(|level| weight.nodes(level + 1));
            at = syntax.after(at) + usize::from(syntax.word(at) == ".");
        }
        if at < tokens.end {
            weight = Weight::of_leaf(weight.leaf.max(self.of_names(syntax, at..tokens.end).leaf));
        }
        weight
    }
}
