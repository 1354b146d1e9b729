//! A switch is a block with an `if` for each case, each of which ends by leaving the block.
//!
//! The labels of one case become a range or a test of bits. Many cases are sorted, and skipped half at a time.

use std::ops::Range;

use naga::{SwitchCase, SwitchValue};

use super::Translator;
use super::statements::{Rest, Task};
use crate::builder::Depth;
use crate::ir::{Op, Value};

/// Up to this many cases are tested one by one, and not by halves.
const MAX_IN_A_ROW: usize = 5;

/// From this many labels on, a test of bits is shorter than comparisons.
const MIN_BIT_TESTS: usize = 4;

#[derive(Clone, Copy)]
pub struct Switch<'a> {
    pub cases: &'a [SwitchCase],
    pub selector: Value,
    pub exit: Depth,
    pub ends_function: bool,
}

/// The cases from `next` on, in the order of the source.
#[derive(Clone, Copy)]
pub struct Cases<'a> {
    switch: Switch<'a>,
    next: usize,
    /// Whether control comes into the next case from the one before.
    falls_in: Value,
}

/// Some of the sorted cases in [`Buffers::cases`](super::Buffers).
pub struct Search<'a> {
    switch: Switch<'a>,
    among: Range<usize>,
}

/// naga's cases that share a body, which is that of the last.
#[derive(Clone)]
pub struct Case {
    labels: Range<usize>,
    /// The default counts as above all numbers.
    highest: u64,
}

fn label(case: &SwitchCase) -> Option<u32> {
    match case.value {
        SwitchValue::I32(number) => Some(number as u32),
        SwitchValue::U32(number) => Some(number),
        SwitchValue::Default => None,
    }
}

fn is_only_label(case: &SwitchCase) -> bool {
    case.fall_through && case.body.is_empty()
}

impl<'a> Translator<'a> {
    pub(super) fn start_switch(&mut self, switch: Switch<'a>) {
        let bodies = switch.cases.iter().filter(|case| !is_only_label(case));
        let is_sorted = self.budget.matches_patterns
            && bodies.clone().count() > MAX_IN_A_ROW + 1
            && bodies.clone().all(|case| !case.fall_through);
        if !is_sorted {
            return self.tasks.push(Task::Case(Cases {
                switch,
                next: 0,
                falls_in: Value::FALSE,
            }));
        }
        let (cases, mut next) = (&mut self.buffers.cases, 0);
        let first = cases.len();
        for labels in switch.cases.split_inclusive(|case| !is_only_label(case)) {
            let highest = labels
                .iter()
                .map(|case| label(case).map_or(u64::MAX, u64::from))
                .max();
            cases.push(Case {
                labels: next..next + labels.len(),
                highest: highest.unwrap_or(0),
            });
            next += labels.len();
        }
        cases[first..].sort_unstable_by_key(|case| case.highest);
        self.tasks.push(Task::Search(Search {
            switch,
            among: first..cases.len(),
        }));
    }

    /// What matches nothing in the lower half goes on through the upper one, to the default.
    pub(super) fn search(&mut self, Search { switch, among }: Search<'a>) {
        if among.is_empty() || !self.b.is_reachable() {
            return;
        }
        let middle = among.start
            + if among.len() > MAX_IN_A_ROW {
                among.len() / 2
            } else {
                1
            };
        self.tasks.push(Task::Search(Search {
            switch,
            among: middle..among.end,
        }));
        let case = self.buffers.cases[middle - 1].clone();
        if middle - among.start > 1 {
            let is_lower = self
                .b
                .binary_with(Op::ULe, switch.selector, case.highest as u32);
            if self.enter_if(is_lower) {
                self.tasks.push(Task::Search(Search {
                    switch,
                    among: among.start..middle,
                }));
            }
            return;
        }
        let labels = &switch.cases[case.labels];
        let condition = match case.highest {
            u64::MAX => Value::TRUE,
            _ => self.matches_any(switch.selector, labels),
        };
        self.run_case(switch, labels, condition, false);
    }

    pub(super) fn next_case(&mut self, mut cases: Cases<'a>) {
        let Cases { switch, next, .. } = cases;
        let mut groups = switch.cases[next..].split_inclusive(|case| !is_only_label(case));
        let Some(labels) = groups.next().filter(|_| self.b.is_reachable()) else {
            return;
        };
        cases.next += labels.len();
        let mut condition = if labels.iter().any(|case| case.value == SwitchValue::Default) {
            // A lane that matched an earlier case has left by now, or falls through to here anyway.
            let later = self.matches_any(switch.selector, &switch.cases[cases.next..]);
            self.b.unary(Op::Not, later)
        } else {
            self.matches_any(switch.selector, labels)
        };
        condition = self.b.binary(Op::Or, condition, cases.falls_in);
        let falls_out = labels[labels.len() - 1].fall_through || cases.next == switch.cases.len();
        cases.falls_in = if falls_out { condition } else { Value::FALSE };
        self.tasks.push(Task::Case(cases));
        self.run_case(switch, labels, condition, falls_out);
    }

    /// Makes the tasks that follow depend on `condition`. Returns whether they can run at all.
    fn enter_if(&mut self, condition: Value) -> bool {
        if !condition.is_constant() {
            self.b.open_if(condition);
            self.tasks.push(Task::Close);
        }
        condition != Value::FALSE
    }

    fn run_case(
        &mut self,
        switch: Switch<'a>,
        labels: &'a [SwitchCase],
        condition: Value,
        falls_out: bool,
    ) {
        if self.enter_if(condition) {
            let case = &labels[labels.len() - 1];
            self.tasks
                .extend((!falls_out).then_some(Task::Break(switch.exit)));
            let ends_function = switch.ends_function && !case.fall_through;
            self.tasks
                .push(Task::Run(Rest::all(&case.body, ends_function)));
        }
    }

    fn matches_any(&mut self, selector: Value, cases: &[SwitchCase]) -> Value {
        let (b, labels) = (&mut *self.b, &mut self.buffers.labels);
        labels.clear();
        labels.extend(cases.iter().filter_map(label));
        labels.sort_unstable();
        let (mut rest, mut any) = (&labels[..], Value::FALSE);
        while let Some(&lowest) = rest.first() {
            let run = (0..)
                .zip(rest)
                .take_while(|&(offset, label)| label - lowest == offset)
                .count();
            let near = rest.partition_point(|label| label - lowest < u32::BITS);
            let tests_bits = near >= MIN_BIT_TESTS && near > run + 1;
            let (taken, later) = rest.split_at(if tests_bits { near } else { run });
            let matches = if taken.len() == 1 {
                b.binary_with(Op::IEq, selector, lowest)
            } else {
                let offset = b.binary_with(Op::ISub, selector, lowest);
                let mut matches = b.binary_with(Op::ULe, offset, taken[taken.len() - 1] - lowest);
                if tests_bits {
                    let members = b.constant(taken.iter().map(|label| 1 << (label - lowest)).sum());
                    let shifted = b.binary(Op::UShr, members, offset);
                    let bit = b.binary(Op::And, shifted, Value::ONE);
                    let is_member = b.binary(Op::INe, bit, Value::ZERO);
                    matches = b.binary(Op::And, matches, is_member);
                }
                matches
            };
            (rest, any) = (later, b.binary(Op::Or, any, matches));
        }
        any
    }
}
