//! Checks that nothing touches a register that an instruction of variable latency may still write,
//! or overwrites one that it may still read. This is a forward dataflow analysis.
//!
//! Some units work in order, so that a wait for one instruction covers those before it. ptxas
//! relies on that.

use std::collections::{BTreeMap, BTreeSet};

use hotshade_isa::sass::{Control, Opcode, Operand, Sm, Unit};

use super::flow::{Flow, Node, Places, Problem};

/// Counts stop here, so that the analysis of a loop ends.
const MOST_COUNTED: u8 = 16;

/// Work that finishes in the order of its issue.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Queue {
    Transcendental,
    Double,
    Constant,
    SharedResults,
    MemorySources,
    TextureSources,
    TextureResults,
}

/// Registers that are in use in the same way.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Pending {
    is_written: bool,
    queue: Option<Queue>,
    /// A wait for any of these scoreboards ends the use.
    covered_by: u8,
    /// For a texture instruction, how many from it on count on each scoreboard.
    counts: [u8; Control::SCOREBOARDS as usize],
    places: Places,
}

#[derive(Clone, Default)]
struct State(Vec<Pending>);

pub fn check(flow: &Flow<'_>) -> Result<(), Problem> {
    check_delays(flow)?;
    let mut entries = BTreeMap::from([(0, State::default())]);
    let mut work = BTreeSet::from([0]);
    while let Some(mut index) = work.pop_first() {
        let mut state = entries[&index].clone();
        loop {
            let node = &flow.nodes[index];
            state
                .step(flow.sm, node)
                .map_err(|problem| (index, problem))?;
            let next = node.successors[0];
            let joins = next.filter(|&next| flow.nodes[next].is_target);
            for block in joins.into_iter().chain(flow.targets(index)) {
                let is_new = !entries.contains_key(&block);
                if entries.entry(block).or_default().absorb(&state) || is_new {
                    work.insert(block);
                }
            }
            match next {
                Some(next) if joins.is_none() => index = next,
                _ => break,
            }
        }
    }
    Ok(())
}

/// Only the very next instruction can be too early, since branches stall for longer.
fn check_delays(flow: &Flow<'_>) -> Result<(), Problem> {
    for (index, pair) in flow.nodes.windows(2).enumerate() {
        let [setter, waiter] = [pair[0].inst.control, pair[1].inst.control];
        let set = mask(setter.write_scoreboard) | mask(setter.read_scoreboard);
        if (1..Control::SCOREBOARD_DELAY).contains(&setter.stall) && set & waiter.wait != 0 {
            let problem =
                "its wait comes one cycle after the scoreboard is set, and does not see that";
            return Err((index + 1, problem.to_owned()));
        }
    }
    Ok(())
}

fn mask(scoreboard: Option<u8>) -> u8 {
    scoreboard.map_or(0, |index| 1 << index)
}

/// The queues in which a unit reads its sources and writes its results.
fn queues(unit: Unit) -> [Option<Queue>; 2] {
    match unit {
        Unit::Transcendental => [Some(Queue::Transcendental); 2],
        Unit::Double => [Some(Queue::Double); 2],
        Unit::Constant => [Some(Queue::Constant); 2],
        Unit::Shared => [Some(Queue::MemorySources), Some(Queue::SharedResults)],
        Unit::Global | Unit::Fence => [Some(Queue::MemorySources), None],
        Unit::Texture => [Some(Queue::TextureSources), Some(Queue::TextureResults)],
        _ => [None; 2],
    }
}

impl State {
    fn step(&mut self, sm: &Sm, node: &Node<'_>) -> Result<(), String> {
        let (control, unit) = (node.inst.control, node.inst.opcode.unit());
        let is_late = sm.writes_late(node.inst.opcode);
        let own_queues = if is_late { queues(unit) } else { [None; 2] };
        self.0
            .retain(|pending| pending.covered_by & control.wait == 0);
        if let (Opcode::Depbar, [Operand::Immediate(scoreboard), Operand::Immediate(left), _]) =
            (node.inst.opcode, node.inst.src)
        {
            self.0.retain(|pending| {
                pending
                    .counts
                    .get(scoreboard as usize)
                    .is_none_or(|&count| u32::from(count) <= left)
            });
        }
        for pending in &self.0 {
            let is_ordered = pending.queue.is_some() && own_queues.contains(&pending.queue);
            let overwritten = if is_ordered {
                Places::NONE
            } else {
                node.writes
            };
            let touched = if pending.is_written {
                overwritten | node.reads
            } else {
                overwritten
            };
            if !(touched & pending.places).is_empty() {
                return Err(pending.complaint(touched));
            }
        }
        if !is_late {
            return Ok(());
        }
        let done = mask(control.write_scoreboard);
        let started = done | mask(control.read_scoreboard);
        let counts = std::array::from_fn(|index| done >> index & u8::from(unit == Unit::Texture));
        for mut pending in std::mem::take(&mut self.0) {
            if pending.queue.is_some() && own_queues.contains(&pending.queue) {
                pending.covered_by |= if pending.is_written { done } else { started };
                pending.counts = std::array::from_fn(|index| {
                    (pending.counts[index] + counts[index]).min(MOST_COUNTED)
                });
            }
            self.add(pending);
        }
        let [sources, results] = own_queues;
        self.add(Pending {
            is_written: false,
            queue: sources,
            covered_by: started,
            counts,
            places: if sm.reads_late(node.inst.opcode) {
                node.reads & Places::REGISTERS
            } else {
                Places::NONE
            },
        });
        self.add(Pending {
            is_written: true,
            queue: results,
            covered_by: done,
            counts,
            places: node.writes,
        });
        Ok(())
    }

    /// Whether that is news.
    fn add(&mut self, new: Pending) -> bool {
        let is_alike = |old: &&mut Pending| {
            Pending {
                places: new.places,
                ..**old
            } == new
        };
        match self.0.iter_mut().find(is_alike) {
            _ if new.places.is_empty() => return false,
            Some(old) if (new.places - old.places).is_empty() => return false,
            Some(old) => old.places = old.places | new.places,
            None => self.0.push(new),
        }
        true
    }

    /// Adds what another path leaves pending, and says whether any of it is news.
    fn absorb(&mut self, other: &Self) -> bool {
        other.0.iter().filter(|&&pending| self.add(pending)).count() != 0
    }
}

impl Pending {
    fn complaint(&self, touched: Places) -> String {
        let place = self.places & touched;
        let verb = if self.is_written { "write" } else { "read" };
        let cure = match self.covered_by {
            0 => format!("it sets no {verb} scoreboard"),
            mask => format!("a wait for scoreboard {} is missing", mask.trailing_zeros()),
        };
        format!("an earlier instruction may still {verb} {place}; {cure}")
    }
}
