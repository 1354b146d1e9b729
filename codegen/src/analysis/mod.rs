//! Dead code and uniformity: what selection must know about each value.
//!
//! Both are reachability in the graph of dependences, so each visits an instruction once and
//! nothing iterates.

mod live;
mod uniformity;

use crate::ir::{Function, Inst, Value};

const NONE: u32 = u32::MAX;

const LIVE: u8 = 1;
/// Lanes may disagree. For a construct: they may reach its end at different times.
const DIVERGENT: u8 = 2;
/// It is computed in the vector unit, divergent or not.
const VECTOR: u8 = 4;
/// A construct that some exit jumps over.
const BYPASSED: u8 = 8;
/// It opens, divides or closes a construct.
const MARKER: u8 = 16;
/// It is uniform, and in the scalar unit, whatever its operands are.
const UNIFORM: u8 = 32;

#[derive(Clone, Copy)]
struct Node {
    flags: u8,
    /// Saturates. For a result with several words, a bit for each that is in use.
    uses: u16,
    /// For an effect, an exit or a construct, the construct around it. For a `Phi`, the one before it.
    parent: u32,
    /// For a construct its first `Exit`, and for an `Exit` the next one.
    exit: u32,
    /// The head of its list of dependents.
    dependents: u32,
}

impl Node {
    const DEAD: Self = Self {
        flags: 0,
        uses: 0,
        parent: NONE,
        exit: NONE,
        dependents: NONE,
    };
}

#[derive(Default)]
pub struct Analysis {
    /// The live instructions, and the markers of the live constructs, in order.
    pub live: Vec<Value>,
    nodes: Vec<Node>,
    worklist: Vec<u32>,
    graph: uniformity::Graph,
}

impl Analysis {
    /// Also replaces each live use of an alias. `needs_vector` names what the scalar unit cannot do.
    pub fn run(&mut self, func: &mut Function, needs_vector: impl Fn(&Function, &Inst) -> bool) {
        self.nodes.clear();
        self.nodes.resize(func.insts.len(), Node::DEAD);
        self.find_live(func);
        self.find_divergent(func, needs_vector);
    }

    #[inline]
    fn flags(&self, value: Value) -> u8 {
        self.nodes.get(value.slot()).map_or(0, |node| node.flags)
    }

    /// `Else`, `End` and `Repeat` are not marked: they are live if their construct is.
    #[inline]
    pub fn is_live(&self, value: Value) -> bool {
        self.flags(value) & LIVE != 0
    }

    #[inline]
    pub fn is_divergent(&self, value: Value) -> bool {
        self.flags(value) & DIVERGENT != 0
    }

    #[inline]
    pub fn is_vector(&self, value: Value) -> bool {
        self.flags(value) & VECTOR != 0
    }

    /// Whether anything gets to the construct's end.
    pub fn has_exit(&self, construct: Value) -> bool {
        self.nodes[construct.index()].exit != NONE
    }

    pub fn is_bypassed(&self, construct: Value) -> bool {
        self.flags(construct) & BYPASSED != 0
    }

    /// The live phis or parameters after an `End` or a `Loop`.
    pub fn merges<'a>(
        &'a self,
        func: &Function,
        index: usize,
    ) -> impl Iterator<Item = Value> + use<'a> {
        func.merges_after(index)
            .map(Value::at)
            .filter(|&value| self.is_live(value))
    }

    /// How many live instructions use it. For several words, a bit for each that they use.
    #[inline]
    pub fn uses(&self, value: Value) -> u16 {
        self.nodes[value.index()].uses
    }
}
