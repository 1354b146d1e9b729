//! Uniformity analysis: finds the values on which the lanes of a wave may disagree.
//!
//! A value is *divergent* if an operand is, or if it merges paths that lanes took apart (Coutinho
//! and others, "Divergence Analysis and Optimizations", 2011). One forward walk over the live
//! instructions spreads that. A source can still turn divergent after its uses were seen if it is
//! in a loop, or is a construct. Only for those does the walk keep edges, along which it spreads
//! the news later.

use super::{Analysis, BYPASSED, DIVERGENT, LIVE, MARKER, NONE, Node, UNIFORM, VECTOR};
use crate::ir::{Function, Inst, MemoryId, Op, Value};

const SPREADING: u8 = DIVERGENT | VECTOR;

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
pub struct Graph {
    dependents: Vec<Dependent>,
    open: Vec<Open>,
    /// The start of the outermost open loop. The uniformity of values from before it is final.
    first_unsettled: usize,
}

impl Analysis {
    pub(super) fn find_divergent(
        &mut self,
        func: &Function,
        needs_vector: impl Fn(&Function, &Inst) -> bool,
    ) {
        self.live.clear();
        self.graph.dependents.clear();
        self.graph.first_unsettled = usize::MAX;
        let mut index = 0;
        while let Some((node, inst)) = self.nodes.get(index).zip(func.insts.get(index)) {
            let mut flags = node.flags;
            if (flags == MARKER) & inst.op.opens_construct() {
                index = inst.end_index();
            } else if flags != 0 {
                self.live.push(Value::at(index));
                flags |= u8::from(needs_vector(func, inst)) * VECTOR;
                if inst.op.is_arithmetic() {
                    // A constant, as the operands that it lacks are, stands for the instruction itself.
                    let [a, b, c] = *inst.args();
                    let of = |operand: Value| self.nodes[operand.slot().min(index)].flags;
                    flags |= (of(a) | of(b) | of(c)) & SPREADING;
                    self.nodes[index].flags = flags;
                    if (flags & DIVERGENT == 0) & (index > self.graph.first_unsettled) {
                        self.depend_on_all(index, inst.args());
                    }
                } else if inst.op == Op::Extract && index < self.graph.first_unsettled {
                    let whole = self.nodes[inst.arg(0).index()].flags;
                    self.nodes[index].flags = flags | whole & SPREADING;
                } else {
                    self.nodes[index].flags = intrinsic_flags(inst, flags);
                    self.visit(func, index, inst);
                }
            }
            index += 1;
        }
    }

    fn visit(&mut self, func: &Function, index: usize, inst: &Inst) {
        match inst.op {
            Op::Tuple => self.depend_on_all(index, func.list(inst)),
            Op::Phi => {
                self.depend_on_all(index, func.list(inst));
                self.depend(index, Value::at(self.nodes[index].parent as usize));
            }
            Op::Parameter => self.depend(index, inst.arg(0)),
            Op::Repeat => {
                for parameter in func.merges_after(inst.construct().index()) {
                    if self.nodes[parameter].flags & LIVE != 0 {
                        self.depend(parameter, func.insts[parameter].arg(1));
                    }
                }
            }
            Op::Exit => {
                self.depend(inst.construct().index(), inst.arg(0));
                self.link_exit(inst.construct().index());
            }
            Op::End => {
                self.graph.open.pop();
                if inst.construct().index() == self.graph.first_unsettled {
                    self.graph.first_unsettled = usize::MAX;
                }
            }
            op => {
                self.depend_on_all(index, func.operands(inst));
                if op.opens_construct() {
                    self.graph.open.push(Open {
                        marker: index as u32,
                        linked_to: NONE,
                    });
                }
                if op == Op::Loop {
                    self.graph.first_unsettled = self.graph.first_unsettled.min(index);
                }
            }
        }
    }

    /// An exit that passes the end of a divergent construct is divergent too: lanes may be waiting
    /// there, so the wave cannot simply branch.
    fn link_exit(&mut self, target: usize) {
        for depth in (0..self.graph.open.len()).rev() {
            let open = &mut self.graph.open[depth];
            let bypassed = open.marker as usize;
            if bypassed == target
                || std::mem::replace(&mut open.linked_to, target as u32) == target as u32
            {
                break;
            }
            self.nodes[bypassed].flags |= BYPASSED;
            self.depend(target, Value::at(bypassed));
        }
    }

    fn depend_on_all(&mut self, user: usize, sources: &[Value]) {
        if user < self.graph.first_unsettled {
            // Nothing depends on it yet, and its sources are settled.
            let flags = sources
                .iter()
                .fold(0, |all, &source| all | self.flags(source));
            self.inherit(user, flags);
        } else {
            sources.iter().for_each(|&source| self.depend(user, source));
        }
    }

    #[inline]
    fn depend(&mut self, user: usize, on: Value) {
        let Some(source) = self.nodes.get_mut(on.slot()) else {
            return;
        };
        let (flags, edges) = (source.flags, &mut self.graph.dependents);
        let may_change = on.slot() >= self.graph.first_unsettled || flags & MARKER != 0;
        if flags & DIVERGENT == 0 && may_change {
            let next = std::mem::replace(&mut source.dependents, edges.len() as u32);
            let user = user as u32;
            edges.push(Dependent { user, next });
        }
        if self.inherit(user, flags) && self.nodes[user].dependents != NONE {
            self.spread(user);
        }
    }

    /// Returns whether that told `user` anything new.
    #[inline]
    fn inherit(&mut self, user: usize, flags: u8) -> bool {
        let own = &mut self.nodes[user].flags;
        let is_relevant = *own & UNIFORM == 0 && (*own & MARKER == 0 || flags & DIVERGENT != 0);
        let new = if is_relevant {
            flags & SPREADING & !*own
        } else {
            0
        };
        *own |= new;
        new != 0
    }

    fn spread(&mut self, from: usize) {
        self.worklist.push(from as u32);
        while let Some(source) = self.worklist.pop() {
            let Node {
                flags,
                dependents: mut next,
                ..
            } = self.nodes[source as usize];
            while let Some(edge) = self.graph.dependents.get(next as usize) {
                let user = edge.user;
                next = edge.next;
                if self.inherit(user as usize, flags) {
                    self.worklist.push(user);
                }
            }
        }
    }
}

/// `flags`, with what holds for an instruction whatever its operands are.
fn intrinsic_flags(inst: &Inst, flags: u8) -> u8 {
    match inst.op {
        Op::Load if inst.address().memory == MemoryId::SCRATCH => flags | SPREADING,
        op if op.is_uniform() => LIVE | UNIFORM,
        op if op.is_divergent() => flags | SPREADING,
        _ => flags,
    }
}
