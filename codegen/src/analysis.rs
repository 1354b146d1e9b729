//! Uniformity and dead code: what selection must know about each value.
//!
//! Both are reachability in the graph of dependences, so each visits an instruction once and
//! nothing iterates. Uniformity spreads forwards; only inside loops, where a parameter may turn out
//! to be divergent after its uses were seen, are the edges kept. Liveness spreads backwards from
//! the effects, and keeps a construct only if something in it or after it needs it.

use crate::ir::{Form, Function, Inst, MemoryId, Op, Value};

const NONE: u32 = u32::MAX;

const LIVE: u8 = 1;
/// Lanes may disagree. For a construct: they may reach its end at different times.
const DIVERGENT: u8 = 2;
/// It is computed in the vector unit, divergent or not.
const VECTOR: u8 = 4;
/// A construct that some exit jumps over.
const BYPASSED: u8 = 8;
const ALIAS: u8 = 16;
const CONSTRUCT: u8 = 32;
/// It is uniform, and in the scalar unit, whatever its operands are.
const UNIFORM: u8 = 64;
const SPREADING: u8 = DIVERGENT | VECTOR;

#[derive(Clone, Copy)]
struct Node {
    flags: u8,
    /// Saturates. For a result with several words, a bit for each that is in use.
    uses: u16,
    /// The construct around it. For a `Phi`, the one that it follows.
    parent: u32,
    /// For a construct its last `Exit`, and for an `Exit` the one before it.
    exit: u32,
    /// The head of its list in [`Analysis::dependents`].
    dependents: u32,
}

struct Dependent {
    user: u32,
    next: u32,
}

struct Open {
    marker: u32,
    /// The construct that was last made to depend on this one.
    linked_to: u32,
}

#[derive(Default)]
pub struct Analysis {
    nodes: Vec<Node>,
    dependents: Vec<Dependent>,
    open: Vec<Open>,
    loop_depth: u32,
    worklist: Vec<u32>,
    effects: Vec<u32>,
}

impl Analysis {
    /// Also replaces each use of an alias. `needs_vector` names what the scalar unit cannot do.
    pub fn run(&mut self, func: &mut Function, needs_vector: impl Fn(&Function, &Inst) -> bool) {
        self.nodes.clear();
        self.dependents.clear();
        self.effects.clear();
        let mut closed = NONE;
        for index in 0..func.insts.len() {
            let inst = func.insts[index];
            let mut node = Node {
                flags: own_divergence(&inst) | if needs_vector(func, &inst) { VECTOR } else { 0 },
                uses: 0,
                parent: self.open.last().map_or(NONE, |open| open.marker),
                exit: NONE,
                dependents: NONE,
            };
            match inst.op {
                Op::Phi => node.parent = closed,
                Op::End => closed = node.parent,
                Op::Alias => node.flags = ALIAS,
                op if op.is_uniform() => node.flags = UNIFORM,
                op if op.opens_construct() => node.flags = CONSTRUCT,
                op if op.has_effect() => self.effects.push(index as u32),
                _ => {}
            }
            self.nodes.push(node);
            self.visit(func, index, inst);
        }
        self.find_live(func);
    }

    fn visit(&mut self, func: &mut Function, index: usize, inst: Inst) {
        let user = index as u32;
        match inst.op {
            Op::Phi | Op::Tuple => {
                for position in 0..func.list(&inst).len() {
                    let value = func.resolve(func.list(&inst)[position]);
                    func.list_mut(&inst)[position] = value;
                    self.depend(user, value);
                }
                if inst.op == Op::Phi {
                    self.depend(user, Value::at(self.nodes[index].parent as usize));
                }
            }
            Op::Parameter => self.depend_on_operand(func, user, index, 0),
            Op::Repeat => {
                for parameter in func.merges_after(inst.construct().index()) {
                    if func.insts[parameter].op == Op::Parameter {
                        self.depend_on_operand(func, parameter as u32, parameter, 1);
                    }
                }
            }
            Op::Exit => {
                self.depend_on_operand(func, inst.construct().index() as u32, index, 0);
                self.link_exit(user, inst.construct().index());
            }
            Op::End => {
                self.open.pop();
                let marker = inst.construct().index();
                if func.insts[marker].op == Op::Loop {
                    self.loop_depth -= 1;
                    // Without it, control would get to where the loop never lets it.
                    self.effects
                        .extend((self.nodes[marker].exit == NONE).then_some(marker as u32));
                }
            }
            op => {
                for position in 0..op.arity() {
                    self.depend_on_operand(func, user, index, position);
                }
                if op.opens_construct() {
                    self.open.push(Open {
                        marker: user,
                        linked_to: NONE,
                    });
                    self.loop_depth += u32::from(op == Op::Loop);
                }
            }
        }
    }

    /// While lanes wait in a construct, a jump over it cannot be a real one.
    fn link_exit(&mut self, exit: u32, target: usize) {
        self.nodes[exit as usize].exit = std::mem::replace(&mut self.nodes[target].exit, exit);
        for depth in (0..self.open.len()).rev() {
            let open = &mut self.open[depth];
            let bypassed = open.marker as usize;
            if bypassed == target
                || std::mem::replace(&mut open.linked_to, target as u32) == target as u32
            {
                break;
            }
            self.nodes[bypassed].flags |= BYPASSED;
            self.depend(target as u32, Value::at(bypassed));
        }
    }

    #[inline]
    fn depend_on_operand(&mut self, func: &mut Function, user: u32, index: usize, position: usize) {
        let mut value = func.insts[index].arg(position);
        if !value.is_constant() && self.nodes[value.index()].flags & ALIAS != 0 {
            value = func.resolve(value);
            func.insts[index].set_arg(position, value);
        }
        self.depend(user, value);
    }

    #[inline]
    fn depend(&mut self, user: u32, on: Value) {
        if on.is_constant() {
            return;
        }
        let source = &mut self.nodes[on.index()];
        let flags = source.flags;
        let may_change = self.loop_depth > 0 || flags & CONSTRUCT != 0;
        if flags & DIVERGENT == 0 && may_change {
            let next = std::mem::replace(&mut source.dependents, self.dependents.len() as u32);
            self.dependents.push(Dependent { user, next });
        }
        if self.inherit(user, flags) && self.nodes[user as usize].dependents != NONE {
            self.spread(user);
        }
    }

    /// Returns whether that told `user` anything new.
    #[inline]
    fn inherit(&mut self, user: u32, flags: u8) -> bool {
        let own = &mut self.nodes[user as usize].flags;
        let is_relevant = *own & UNIFORM == 0 && (*own & CONSTRUCT == 0 || flags & DIVERGENT != 0);
        let new = if is_relevant {
            flags & SPREADING & !*own
        } else {
            0
        };
        *own |= new;
        new != 0
    }

    fn spread(&mut self, from: u32) {
        self.worklist.push(from);
        while let Some(source) = self.worklist.pop() {
            let Node {
                flags,
                dependents: mut next,
                ..
            } = self.nodes[source as usize];
            while let Some(&Dependent { user, next: after }) = self.dependents.get(next as usize) {
                if self.inherit(user, flags) {
                    self.worklist.push(user);
                }
                next = after;
            }
        }
    }

    fn find_live(&mut self, func: &Function) {
        for index in 0..self.effects.len() {
            self.keep(self.effects[index]);
        }
        while let Some(index) = self.worklist.pop() {
            let (inst, node) = (func.insts[index as usize], self.nodes[index as usize]);
            self.keep(node.parent);
            self.keep(node.exit);
            if inst.op == Op::Extract {
                self.nodes[inst.arg(0).index()].uses |= 1 << inst.aux;
                self.keep(inst.arg(0).index() as u32);
            } else if inst.op.form() == Form::List {
                func.list(&inst)
                    .iter()
                    .for_each(|&value| self.count_use(value));
            } else {
                (0..inst.op.arity()).for_each(|position| self.count_use(inst.arg(position)));
            }
        }
    }

    #[inline]
    fn count_use(&mut self, value: Value) {
        if !value.is_constant() {
            let uses = &mut self.nodes[value.index()].uses;
            *uses = uses.saturating_add(1);
            self.keep(value.index() as u32);
        }
    }

    #[inline]
    fn keep(&mut self, index: u32) {
        if let Some(node) = self
            .nodes
            .get_mut(index as usize)
            .filter(|node| node.flags & LIVE == 0)
        {
            node.flags |= LIVE;
            self.worklist.push(index);
        }
    }

    #[inline]
    fn has(&self, value: Value, flag: u8) -> bool {
        !value.is_constant() && self.nodes[value.index()].flags & flag != 0
    }

    /// `Else`, `End` and `Repeat` are not marked: they are live if their construct is.
    pub fn is_live(&self, value: Value) -> bool {
        self.has(value, LIVE)
    }

    pub fn is_divergent(&self, value: Value) -> bool {
        self.has(value, DIVERGENT)
    }

    pub fn is_vector(&self, value: Value) -> bool {
        self.has(value, VECTOR)
    }

    /// Whether anything gets to the construct's end.
    pub fn has_exit(&self, construct: Value) -> bool {
        self.nodes[construct.index()].exit != NONE
    }

    pub fn is_bypassed(&self, construct: Value) -> bool {
        self.has(construct, BYPASSED)
    }

    /// How many live instructions use it. For several words, a bit for each that they use.
    pub fn uses(&self, value: Value) -> u16 {
        self.nodes[value.index()].uses
    }
}

/// The divergence that an instruction has whatever its operands are.
fn own_divergence(inst: &Inst) -> u8 {
    let is_divergent = match inst.op {
        Op::Load => inst.address().memory == MemoryId::SCRATCH,
        op => op.is_divergent(),
    };
    if is_divergent { SPREADING } else { 0 }
}
