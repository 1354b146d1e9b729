//! Hardware instructions between labels and branches, which is what an assembler takes.

/// Bounds a search where there are many labels and deleted lines in a row.
const MAX_LOOKAHEAD: usize = 48;

/// What a branch costs, counted in plain instructions.
const BRANCH_COST: u32 = 12;

/// When a branch is taken, on a target whose instructions are `I`.
pub trait Condition<I>: Copy + PartialEq {
    const ALWAYS: Self;

    /// Holds exactly when this does not.
    fn opposite(self) -> Option<Self>;

    /// What it costs to run `inst` where this branch would have skipped it. `None` if that does harm.
    fn cost_of_running(self, _inst: &I) -> Option<u32> {
        None
    }
}

#[derive(Clone, Copy)]
pub enum Line<I, C> {
    Inst(I),
    Label(u32),
    Branch { condition: C, label: u32 },
    Deleted,
}

/// Removes the branches that cost more than they save, in one backward walk.
pub fn tidy<I, C: Condition<I>>(lines: &mut [Line<I, C>]) {
    for index in (0..lines.len()).rev() {
        let Line::Branch { condition, label } = lines[index] else {
            continue;
        };
        if leads_to(&lines[index + 1..], label, condition) {
            lines[index] = Line::Deleted;
        } else if let Some(opposite) = condition.opposite()
            && let Line::Branch {
                condition: next,
                label: other,
            } = lines[index + 1]
            && next == C::ALWAYS
            && leads_to(&lines[index + 2..], label, C::ALWAYS)
        {
            lines[index] = Line::Branch {
                condition: opposite,
                label: other,
            };
            lines[index + 1] = Line::Deleted;
        }
    }
}

/// Whether running `lines` gets to `label` as well as a branch would.
fn leads_to<I, C: Condition<I>>(lines: &[Line<I, C>], label: u32, branch: C) -> bool {
    let mut total = 0;
    for line in lines.iter().take(MAX_LOOKAHEAD) {
        match line {
            Line::Label(found) if *found == label => return true,
            Line::Label(_) | Line::Deleted => {}
            Line::Inst(inst) => match branch.cost_of_running(inst) {
                Some(cost) if total + cost <= BRANCH_COST => total += cost,
                _ => return false,
            },
            // If running what comes before it does no harm, the same branch again will do.
            Line::Branch {
                condition,
                label: next,
            } => return (*condition, *next) == (branch, label),
        }
    }
    false
}
