//! Checks that a function is well formed: its nesting, its scopes and its phis.

use super::{Form, Function, Inst, Op, Type, Value};

struct Scope {
    marker: Value,
    /// Where the current arm starts.
    arm: usize,
    exits: usize,
}

struct Verifier<'a> {
    func: &'a Function,
    scopes: Vec<Scope>,
    /// What is in scope, in order.
    visible: Vec<Value>,
    /// How many exits the construct that ended last had.
    exits_of_closed: usize,
    is_reachable: bool,
}

/// The error says which instruction is wrong.
pub fn verify(func: &Function) -> Result<(), String> {
    let mut verifier = Verifier {
        func,
        scopes: Vec::new(),
        visible: Vec::new(),
        exits_of_closed: 0,
        is_reachable: true,
    };
    for (index, inst) in func.insts.iter().enumerate() {
        verifier
            .step(index, inst)
            .map_err(|fault| format!("v{index} ({}) {fault}", inst.op.name()))?;
    }
    if verifier.scopes.is_empty() {
        Ok(())
    } else {
        Err("a construct has no end".into())
    }
}

fn require(holds: bool, fault: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(fault.into()) }
}

impl Verifier<'_> {
    fn check_use(&self, value: Value, ty: Option<Type>) -> Result<(), String> {
        require(
            value.is_constant() || self.visible.binary_search(&value).is_ok(),
            "uses a value that is not in scope",
        )?;
        require(
            ty.is_none_or(|ty| self.func.ty(value) == ty),
            "has an operand of the wrong type",
        )
    }

    fn step(&mut self, index: usize, inst: &Inst) -> Result<(), String> {
        let value = Value::at(index);
        require(
            self.is_reachable != matches!(inst.op, Op::Else | Op::End),
            "is out of step with the exits before it",
        )?;
        match inst.op {
            Op::Else | Op::End => return self.boundary(index, inst),
            Op::Exit | Op::Repeat => return self.jump(index, inst),
            Op::Phi => require(
                self.func.list(inst).len() == self.exits_of_closed,
                "lacks a value for each exit",
            )?,
            Op::Parameter => self.check_use(inst.arg(0), Some(inst.ty))?,
            Op::Tuple => self
                .func
                .list(inst)
                .iter()
                .try_for_each(|&word| self.check_use(word, Some(Type::Word)))?,
            op => (0..op.arity()).try_for_each(|position| {
                self.check_use(inst.arg(position), operand_type(inst, position))
            })?,
        }
        if inst.op.opens_construct() {
            self.scopes.push(Scope {
                marker: value,
                arm: self.visible.len(),
                exits: 0,
            });
        } else if inst.ty != Type::Void {
            self.visible.push(value);
        }
        Ok(())
    }

    fn jump(&mut self, index: usize, inst: &Inst) -> Result<(), String> {
        let marker = inst.construct();
        let depth = self
            .scopes
            .binary_search_by_key(&marker, |scope| scope.marker)
            .map_err(|_| "names no open construct")?;
        let construct = self.func.def(marker);
        if inst.op == Op::Repeat {
            require(
                construct.op == Op::Loop && construct.end_index() == index + 1,
                "does not end its loop",
            )?;
            self.is_reachable = false;
            let mut parameters = self.func.insts[self.func.merges_after(marker.index())]
                .iter()
                .filter(|merge| merge.op == Op::Parameter);
            return parameters
                .try_for_each(|parameter| self.check_use(parameter.arg(1), Some(parameter.ty)));
        }
        self.check_use(inst.arg(0), Some(Type::Bool))?;
        let ends_arm = self
            .func
            .insts
            .get(index + 1)
            .is_some_and(|next| matches!(next.op, Op::Else | Op::End));
        require(
            !ends_arm || inst.arg(0) == Value::TRUE,
            "may fall off the end of its arm",
        )?;
        require(
            construct.op != Op::If || (ends_arm && depth + 1 == self.scopes.len()),
            "leaves an `if` early",
        )?;
        self.is_reachable = !ends_arm;
        let column = self.scopes[depth].exits;
        self.scopes[depth].exits += 1;
        self.func.insts[self.func.merges_after(construct.end_index())]
            .iter()
            .try_for_each(|phi| {
                require(phi.op == Op::Phi, "leads to a parameter")?;
                let value = self
                    .func
                    .list(phi)
                    .get(column)
                    .ok_or("is one too many for a phi")?;
                self.check_use(*value, Some(phi.ty))
            })
    }

    fn boundary(&mut self, index: usize, inst: &Inst) -> Result<(), String> {
        let scope = self
            .scopes
            .last()
            .filter(|scope| scope.marker == inst.construct())
            .ok_or("is not in its construct")?;
        let construct = self.func.def(scope.marker);
        self.visible.truncate(scope.arm);
        if inst.op == Op::Else {
            self.is_reachable = true;
            return require(
                construct.op == Op::If && construct.else_index() == index,
                "is not that of its `if`",
            );
        }
        (self.exits_of_closed, self.is_reachable) = (scope.exits, scope.exits > 0);
        self.scopes.pop();
        require(
            construct.end_index() == index,
            "is not that of its construct",
        )
    }
}

/// `None` where more than one will do.
fn operand_type(inst: &Inst, position: usize) -> Option<Type> {
    match (inst.op, position) {
        (Op::If | Op::Select | Op::Ballot | Op::Discard, 0) => Some(Type::Bool),
        (Op::And | Op::Or | Op::Xor | Op::Not | Op::Alias, _) => Some(inst.ty),
        (Op::Extract | Op::LoadThrough, _) => Some(Type::Words),
        (Op::ImageRead | Op::ImageWrite | Op::StoreParameter | Op::Export, _) => Some(Type::Words),
        (op, _) if op.takes_doubles() => Some(Type::Words),
        (op, _) if matches!(op.form(), Form::Read | Form::Write) => None,
        _ => Some(Type::Word),
    }
}
