//! Proves an allocation right by running it on symbols. It shares no logic with the allocator.
//!
//! A state is a set of facts "this location holds this value". A definition replaces the facts
//! about its temp and its register, a copy duplicates facts, and a label keeps those that hold on
//! every edge to it. States only shrink, so the walk repeats until they stop. Each use must find
//! its value in its register.

use std::collections::BTreeSet;

use super::{Action, Allocation, Edit, FileLimits, Location, Phase};
use crate::machine::{Edge, Inst, Names, Operand, Program, Role};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Symbol {
    Temp(u32),
    Constant(u32),
}

const ANY_SYMBOL: [Symbol; 2] = [Symbol::Temp(0), Symbol::Constant(u32::MAX)];
const ANY_LOCATION: [Location; 2] = [Location::Register(0), Location::Constant(u32::MAX)];

/// The same facts, indexed both ways.
#[derive(Clone, Default)]
struct Facts {
    by_location: BTreeSet<(Location, Symbol)>,
    by_symbol: BTreeSet<(Symbol, Location)>,
}

impl Facts {
    fn contents(&self, location: Location) -> Vec<Symbol> {
        if let Location::Constant(bits) = location {
            return vec![Symbol::Constant(bits)];
        }
        let facts = self
            .by_location
            .range((location, ANY_SYMBOL[0])..=(location, ANY_SYMBOL[1]));
        facts.map(|&(_, symbol)| symbol).collect()
    }

    fn places(&self, symbol: Symbol) -> Vec<Location> {
        let facts = self
            .by_symbol
            .range((symbol, ANY_LOCATION[0])..=(symbol, ANY_LOCATION[1]));
        facts.map(|&(_, location)| location).collect()
    }

    fn add(&mut self, location: Location, symbol: Symbol) {
        self.by_location.insert((location, symbol));
        self.by_symbol.insert((symbol, location));
    }

    fn remove(&mut self, location: Location, symbol: Symbol) {
        self.by_location.remove(&(location, symbol));
        self.by_symbol.remove(&(symbol, location));
    }

    fn write(&mut self, location: Location, symbols: Vec<Symbol>) {
        self.contents(location)
            .into_iter()
            .for_each(|old| self.remove(location, old));
        symbols
            .into_iter()
            .for_each(|symbol| self.add(location, symbol));
    }

    fn forget(&mut self, symbol: Symbol) {
        self.places(symbol)
            .into_iter()
            .for_each(|location| self.remove(location, symbol));
    }

    /// Returns whether anything was lost.
    fn meet(&mut self, other: &Self) -> bool {
        let lost: Vec<_> = self
            .by_location
            .difference(&other.by_location)
            .copied()
            .collect();
        lost.iter()
            .for_each(|&(location, symbol)| self.remove(location, symbol));
        !lost.is_empty()
    }
}

struct Checker<'a> {
    program: &'a Program,
    allocation: &'a Allocation,
    limits: FileLimits,
    entries: Vec<Option<Facts>>,
    needs_another_walk: bool,
}

/// The error says where the allocation is wrong.
pub fn check(
    program: &Program,
    limits: FileLimits,
    allocation: &Allocation,
    names: &Names,
) -> Result<(), String> {
    let entries = vec![None; program.labels.len()];
    let mut checker = Checker {
        program,
        allocation,
        limits,
        entries,
        needs_another_walk: true,
    };
    while std::mem::take(&mut checker.needs_another_walk) {
        let mut facts = Some(Facts::default());
        let mut edits = &allocation.edits[..];
        for (position, inst) in (0..).zip(&program.insts) {
            let count = edits
                .iter()
                .take_while(|edit| edit.position == position)
                .count();
            let (here, later) = edits.split_at(count);
            edits = later;
            checker
                .step(position, inst, here, &mut facts)
                .map_err(|fault| {
                    format!(
                        "at `{}`: {fault}",
                        program.inst_text(inst, names, true).trim()
                    )
                })?;
        }
        if !edits.is_empty() {
            return Err("the edits are out of order".into());
        }
    }
    Ok(())
}

impl Checker<'_> {
    fn symbol(&self, operand: Operand) -> Symbol {
        let constant = operand
            .bits()
            .or_else(|| self.program.constants[operand.temp().index()]);
        constant.map_or(Symbol::Temp(operand.payload), Symbol::Constant)
    }

    fn in_range(&self, location: Location) -> Result<Location, String> {
        let registers = (self.allocation.registers as usize).min(self.limits.limit);
        match location {
            Location::Register(register) if Some(register) == self.limits.reserved => {
                Err(format!("{location:?} is reserved"))
            }
            Location::Register(register)
                if usize::from(register) < registers
                    || Some(register) == self.limits.condition_register =>
            {
                Ok(location)
            }
            Location::Slot(slot) if slot < self.allocation.slots => Ok(location),
            _ => Err(format!("{location:?} cannot be written")),
        }
    }

    fn apply(&self, edits: &[Edit], phase: Phase, facts: &mut Facts) -> Result<(), String> {
        for edit in edits.iter().filter(|edit| edit.phase == phase) {
            match edit.action {
                Action::Copy { to, from } => facts.write(self.in_range(to)?, facts.contents(from)),
                Action::Swap(a, b) => {
                    let [a, b] = [a, b].map(Location::Register);
                    let (from_a, from_b) = (facts.contents(a), facts.contents(b));
                    facts.write(self.in_range(a)?, from_b);
                    facts.write(self.in_range(b)?, from_a);
                }
            }
        }
        Ok(())
    }

    /// `reached` is `None` where control cannot be.
    fn step(
        &mut self,
        position: u32,
        inst: &Inst,
        edits: &[Edit],
        reached: &mut Option<Facts>,
    ) -> Result<(), String> {
        let file = self.limits.file;
        if inst.role == Role::Label && inst.files & file.bit() != 0 {
            if reached.is_some() {
                return Err("control falls into a label".into());
            }
            *reached = self.entries[inst.imm as usize].clone();
        }
        let operands = &self.program.operands[inst.operands()];
        let has_operands =
            inst.role != Role::Deleted && operands.iter().any(|operand| operand.is_in(file));
        let Some(facts) = reached else {
            return if has_operands {
                Err("no edge leads here".into())
            } else {
                Ok(())
            };
        };
        self.apply(edits, Phase::Before, facts)?;
        if has_operands {
            self.check_shapes(inst)?;
            self.execute(inst, facts)?;
        }
        self.apply(edits, Phase::After, facts)?;
        if let Some(edge) = self.program.edge(inst, file) {
            let mut taken = facts.clone();
            self.apply(edits, Phase::OnEdge, &mut taken)?;
            self.follow(position, edge, taken);
            if !edge.is_conditional {
                *reached = None;
            }
        }
        Ok(())
    }

    fn check_shapes(&self, inst: &Inst) -> Result<(), String> {
        let operands = &self.program.operands[inst.operands()];
        for (index, operand) in operands
            .iter()
            .enumerate()
            .filter(|(_, operand)| operand.is_in(self.limits.file))
        {
            let register = usize::from(operand.register);
            let alignment = usize::from(operand.width)
                .next_power_of_two()
                .min(self.limits.max_alignment);
            if operand.width == 0 && register != usize::from(operands[index - 1].register) + 1 {
                return Err("a tuple is not consecutive".into());
            }
            if register % alignment != 0 {
                return Err("a tuple is not aligned".into());
            }
            if operand.has(Operand::TIED) && operand.register != operands[0].register {
                return Err("a tied operand is not in the result's register".into());
            }
        }
        Ok(())
    }

    fn execute(&self, inst: &Inst, facts: &mut Facts) -> Result<(), String> {
        let in_file = |operand: &&Operand| operand.is_in(self.limits.file);
        for &operand in self.program.operands[inst.uses()].iter().filter(in_file) {
            let (location, symbol) = (Location::Register(operand.register), self.symbol(operand));
            if !facts.by_location.contains(&(location, symbol)) {
                return Err(format!(
                    "{location:?} should hold {symbol:?}, but holds {:?}",
                    facts.contents(location)
                ));
            }
        }
        let mut written = BTreeSet::new();
        for &def in self.program.operands[inst.defs()].iter().filter(in_file) {
            if !written.insert(def.register) {
                return Err("two results share a register".into());
            }
            facts.forget(Symbol::Temp(def.payload));
            facts.write(
                self.in_range(Location::Register(def.register))?,
                vec![self.symbol(def)],
            );
        }
        Ok(())
    }

    fn follow(&mut self, position: u32, edge: &Edge, mut facts: Facts) {
        let passed = self.program.passed(edge, self.limits.file);
        let places: Vec<_> = passed
            .map(|(parameter, argument)| {
                (
                    Symbol::Temp(parameter.0),
                    facts.places(self.symbol(argument)),
                )
            })
            .collect();
        for (parameter, locations) in places {
            facts.forget(parameter);
            locations
                .into_iter()
                .for_each(|location| facts.add(location, parameter));
        }
        let is_back_edge = self.program.labels[edge.target.index()].position < position;
        match &mut self.entries[edge.target.index()] {
            Some(entry) => self.needs_another_walk |= entry.meet(&facts) && is_back_edge,
            none => *none = Some(facts),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::machine::{make_tuple, tuple};
    use crate::regalloc::{Allocator, VECTOR};

    const LIMITS: FileLimits = FileLimits {
        file: VECTOR,
        at_full_occupancy: 4,
        step: 0,
        limit: 4,
        max_alignment: 2,
        condition_register: None,
        reserved: None,
        rotates: false,
    };
    const NAMES: Names = Names {
        files: &["n", "w"],
        opcode: |_| "op".into(),
        edge: |_| "edge".into(),
        special: |_| String::new(),
    };

    /// A loop that exchanges two parameters and uses a pair, with more values live than registers.
    fn allocated() -> (Program, Allocation) {
        let mut program = Program::default();
        let values: [Operand; 5] = std::array::from_fn(|_| {
            let value = program.new_temp(VECTOR);
            program.push(Role::Effect, 0, &[value], &[]);
            value
        });
        let [header, end] = [(); 2].map(|()| program.new_label(VECTOR.bit()));
        let edge = |program: &mut Program, target, arguments: &[Operand], is_conditional| {
            program.push(Role::Edge, 0, &[], &[]);
            program.make_edge(target, arguments, is_conditional);
        };
        edge(
            &mut program,
            header,
            &[values[0], Operand::constant(7)],
            false,
        );
        let [a, b] = [(); 2].map(|()| program.new_temp(VECTOR));
        program.place_label(header, &[a, b]);
        program.begin_loop(header);
        program.push(Role::Effect, 0, &[], &tuple([values[1], a]));
        program.push(Role::Effect, 0, &[], &[b, values[2]]);
        edge(&mut program, end, &[], true);
        edge(&mut program, header, &[b, a], false);
        program.end_loop(header);
        program.place_label(end, &[]);
        program.push(Role::Effect, 0, &[], &values[3..]);

        let (mut allocator, mut allocation) = (Allocator::default(), Allocation::default());
        allocator.prepare(&mut program);
        allocator.allocate(&mut program, LIMITS, &mut allocation);
        assert_eq!(check(&program, LIMITS, &allocation, &NAMES), Ok(()));
        (program, allocation)
    }

    /// Two results of every width, each used or not, among every number of other live values.
    #[test]
    fn an_instruction_may_define_two_tuples() {
        let widths = [1, 2, 4].into_iter();
        let shapes = widths.flat_map(|first| [1, 2, 4].map(|second| [first, second]));
        for (shape, others, used) in shapes.flat_map(|shape| {
            (0..10).flat_map(move |others| (0..4).map(move |used| (shape, others, used)))
        }) {
            let mut program = Program::default();
            let mut live = Vec::from_iter((0..others).map(|_| program.new_temp(VECTOR)));
            for &value in &live {
                program.push(Role::Effect, 0, &[value], &[]);
            }
            let mut defs = Vec::new();
            for (number, width) in shape.into_iter().enumerate() {
                let first = defs.len();
                defs.extend((0..width).map(|_| program.new_temp(VECTOR)));
                if used >> number & 1 == 1 {
                    live.extend_from_slice(&defs[first..]);
                }
                make_tuple(&mut defs[first..]);
            }
            program.push(Role::Effect, 0, &defs, &[]);
            for value in live {
                program.push(Role::Effect, 0, &[], &[value]);
            }
            for max_alignment in [1, 4] {
                let limits = FileLimits {
                    at_full_occupancy: 8,
                    limit: 8,
                    max_alignment,
                    ..LIMITS
                };
                let (mut allocator, mut allocation) = (Allocator::default(), Allocation::default());
                allocator.prepare(&mut program);
                allocator.allocate(&mut program, limits, &mut allocation);
                let outcome = check(&program, limits, &allocation, &NAMES);
                assert_eq!(outcome, Ok(()), "{shape:?} among {others}");
            }
        }
    }

    #[test]
    fn every_missing_edit_is_caught() {
        let (program, mut allocation) = allocated();
        assert!(allocation.spills > 0 && allocation.edits.len() > 4);
        for index in 0..allocation.edits.len() {
            let edit = allocation.edits.remove(index);
            assert!(
                check(&program, LIMITS, &allocation, &NAMES).is_err(),
                "{edit:?}"
            );
            allocation.edits.insert(index, edit);
        }
    }

    #[test]
    fn every_wrong_result_register_is_caught() {
        let (mut program, allocation) = allocated();
        for index in program.insts.clone().iter().flat_map(Inst::defs) {
            program.operands[index].register ^= 1;
            assert!(
                check(&program, LIMITS, &allocation, &NAMES).is_err(),
                "operand {index}"
            );
            program.operands[index].register ^= 1;
        }
    }
}
