//! Statements. Every loop has a counter that nothing else writes, so every program ends.

use super::generate::{Access, Generator, SMALL};
use super::tree::Node;
use super::types::{BOOL, Scalar, Type, WORD};
use super::values::{Purpose, bounded, holes};

/// By the index of the counter that each is used on, so that their order cannot show.
#[rustfmt::skip]
const ATOMICS: [&str; 8] = [
    "atomicAdd", "atomicSub", "atomicMax", "atomicMin", "atomicAnd", "atomicOr", "atomicXor", "atomicAdd",
];

/// Those whose results do not depend on the size of a subgroup.
#[rustfmt::skip]
const WITHIN_QUADS: &[&str] = &[
    "subgroupShuffleXor($0, 1u)", "subgroupShuffleXor($0, 3u)", "quadSwapX($0)", "quadSwapY($0)",
    "quadSwapDiagonal($0)", "quadBroadcast($0, 2u)",
];

/// The first six also take floats.
#[rustfmt::skip]
const ACROSS_SUBGROUPS: &[&str] = &[
    "subgroupAdd", "subgroupMin", "subgroupMax", "subgroupInclusiveAdd", "subgroupExclusiveAdd",
    "subgroupBroadcastFirst", "subgroupMul", "subgroupAnd", "subgroupOr", "subgroupXor", "subgroupExclusiveMul",
];

/// Where a statement is.
#[derive(Clone)]
pub struct Context {
    /// How many more levels may be nested.
    depth: u32,
    can_break: bool,
    can_continue: bool,
    can_return: bool,
    result: Option<Type>,
    /// Whether it is clear which lanes run it together, and whether those are all.
    is_converged: bool,
    is_uniform: bool,
}

impl Context {
    pub fn entry_point() -> Self {
        Self {
            depth: 4,
            can_break: false,
            can_continue: false,
            can_return: false,
            result: None,
            is_converged: true,
            is_uniform: true,
        }
    }

    pub fn function(result: Option<Type>) -> Self {
        Self {
            can_return: true,
            result,
            ..Self::entry_point().repeated_or_chosen()
        }
    }

    fn inner(&self) -> Self {
        Self {
            depth: self.depth.saturating_sub(1),
            is_uniform: false,
            ..self.clone()
        }
    }

    fn repeated_or_chosen(&self) -> Self {
        Self {
            is_converged: false,
            ..self.inner()
        }
    }
}

impl Generator {
    pub(super) fn statement(&mut self, context: &Context) -> Node {
        self.budget = self.budget.saturating_sub(1);
        let ty = self.any_type();
        match self.random.u8(..if context.depth == 0 { 16 } else { 27 }) {
            0 | 1 => {
                let value = self.value(&ty, 3);
                self.bind("$0", &ty, vec![value])
            }
            2 => self.variable(),
            3 => self.note(&ty),
            4 | 5 if !self.functions.is_empty() => self.call(),
            6 => self.atomic(),
            7 => self.pointer(),
            8 if context.is_converged => self.subgroup_operation(context),
            9 if context.is_uniform => self.barrier(),
            16..=20 => self.branch(context),
            21..=23 => self.repetition(context),
            24 | 25 => self.switch(context),
            26 if self.one_in(3) => self.crowd(context),
            26 if self.one_in(3) => self.nest(context),
            _ => self.assignment(&ty),
        }
    }

    fn bind(&mut self, value: &str, ty: &Type, children: Vec<Node>) -> Node {
        let name = self.name('v');
        self.bring_into_scope(&name, ty, Access::Value);
        Node::optional(format!("let {name} = {value};"), children)
    }

    pub(super) fn variable(&mut self) -> Node {
        let (name, ty) = (self.name('v'), self.variable_type());
        let node = match ty.elements().is_some_and(|(_, count)| count > 8) || self.one_in(5) {
            true => Node::optional(format!("var {name}: {ty};"), vec![]),
            false => Node::optional(format!("var {name} = $0;"), vec![self.value(&ty, 2)]),
        };
        self.bring_into_scope(&name, &ty, Access::Function);
        node
    }

    fn note(&mut self, ty: &Type) -> Node {
        Node::optional(format!("{}($0);", self.noter(ty)), vec![self.value(ty, 2)])
    }

    /// Notes most of the variables from `first` on. The rest may be dead code.
    pub(super) fn note_scope(&mut self, first: usize) -> Vec<Node> {
        let mut notes = Vec::new();
        for index in first..self.scope.len() {
            if !self.one_in(4) {
                let variable = self.scope[index].clone();
                let call = format!("{}({});", self.noter(&variable.ty), variable.name);
                notes.push(Node::optional(call, vec![]));
            }
        }
        notes
    }

    fn assignment(&mut self, ty: &Type) -> Node {
        // Otherwise long arrays would never be copied whole.
        let whole = self.scope[self.random.usize(..self.scope.len())].ty.clone();
        let ty = if whole.scalars() > SMALL && self.one_in(3) {
            &whole
        } else {
            ty
        };
        let Some(place) = self.place(ty, Purpose::Writing, 2) else {
            return self.note(ty);
        };
        let operator = match ty {
            Type::Vector(scalar, _) if scalar.integer_bits().is_some() => {
                self.pick(&["=", "=", "+=", "^=", "-="])
            }
            _ => "=",
        };
        Node::optional(format!("$0 {operator} $1;"), vec![place, self.value(ty, 3)])
    }

    fn pointer(&mut self) -> Node {
        let ty = self.any_type();
        // A vector's component has no address.
        let place = self
            .place(&ty, Purpose::Writing, 2)
            .filter(|_| ty.scalars() > 1);
        let Some(place) = place else {
            return self.assignment(&ty);
        };
        let name = self.name('p');
        self.bring_into_scope(&format!("(*{name})"), &ty, Access::Global);
        Node::optional(format!("let {name} = &$0;"), vec![place])
    }

    fn call(&mut self) -> Node {
        let callee = self.random.usize(..self.functions.len());
        let (signature, mut arguments) = (self.functions[callee].clone(), Vec::new());
        if let Some(ty) = &signature.pointee {
            let Some(place) = self.place(ty, Purpose::Passing, 1) else {
                let (name, value) = (self.name('v'), self.value(ty, 1));
                self.bring_into_scope(&name, ty, Access::Function);
                return Node::optional(format!("var {name} = $0;"), vec![value]);
            };
            arguments.push(Node::fixed("&$0", vec![place]));
        }
        arguments.extend(signature.parameters.iter().map(|ty| self.value(ty, 1)));
        let call = format!("f{callee}({})", holes(arguments.len()));
        match &signature.result {
            Some(ty) => self.bind(&call, ty, arguments),
            None => Node::optional(call + ";", arguments),
        }
    }

    fn atomic(&mut self) -> Node {
        let (counter, operand) = (self.random.usize(..ATOMICS.len()), self.value(&WORD, 2));
        if self.random.bool() {
            let counters = self.pick(&["tallies", "output.totals"]);
            let call = format!("{}(&{counters}[{counter}], $0);", ATOMICS[counter]);
            return Node::optional(call, vec![operand]);
        }
        let function = self.pick(&[ATOMICS[counter], "atomicExchange"]);
        self.bind(
            &format!("{function}(&output.own[lane], $0)"),
            &WORD,
            vec![operand],
        )
    }

    /// A barrier between two atomics, which it need not order.
    fn barrier(&mut self) -> Node {
        let barrier = self.pick(&["storageBarrier", "workgroupBarrier", "textureBarrier"]);
        let counters = self.pick(&["tallies", "output.totals"]);
        let counter = self.random.usize(..ATOMICS.len());
        let function = ATOMICS[counter];
        let template = format!(
            "{function}(&{counters}[{counter}], $0); {barrier}(); {function}(&{counters}[{counter}], $1);"
        );
        Node::optional(template, vec![self.value(&WORD, 1), self.value(&WORD, 1)])
    }

    fn subgroup_operation(&mut self, context: &Context) -> Node {
        let scalar = self.pick(&[Scalar::U32, Scalar::I32, Scalar::F32]);
        let ty = Type::Vector(scalar, self.pick(&[1, 1, 2, 3]));
        let (call, operand, result) = match self.random.u8(..5) {
            _ if self.is_portable && !context.is_uniform => return self.assignment(&ty),
            _ if self.is_portable => (self.pick(WITHIN_QUADS).to_owned(), ty.clone(), ty),
            0 => ("subgroupBallot($0).x".to_owned(), BOOL, WORD),
            1 => (
                self.pick(&["subgroupAny($0)", "subgroupAll($0)"])
                    .to_owned(),
                BOOL,
                BOOL,
            ),
            _ => {
                let count = if scalar == Scalar::F32 {
                    6
                } else {
                    ACROSS_SUBGROUPS.len()
                };
                let call = format!("{}($0)", self.pick(&ACROSS_SUBGROUPS[..count]));
                (bounded(&call, &ty, scalar), ty.clone(), ty)
            }
        };
        let operand = self.value(&operand, 2);
        self.bind(&call, &result, vec![operand])
    }

    pub(super) fn return_statement(&mut self, context: &Context) -> Node {
        match &context.result {
            Some(ty) => Node::optional("return $0;", vec![self.value(ty, 2)]),
            None => Node::optional("return;", vec![]),
        }
    }

    fn block(&mut self, context: &Context) -> Node {
        let outer = self.scope.len();
        let count = self.pick(&[0, 1, 1, 2, 2, 3, 4]).min(self.budget + 1);
        let mut block = Vec::from_iter((0..count).map(|_| self.statement(context)));
        block.extend(self.note_scope(outer));
        block.extend(match self.random.u8(..12) {
            0 | 1 if context.can_break => Some(Node::optional("break;", vec![])),
            2 | 3 if context.can_continue => Some(Node::optional("continue;", vec![])),
            4 | 5 if context.can_return => Some(self.return_statement(context)),
            _ => None,
        });
        self.scope.truncate(outer);
        Node::block(block)
    }

    fn branch(&mut self, context: &Context) -> Node {
        let (inner, mut children) = (context.inner(), Vec::new());
        let mut template = String::new();
        for arm in 0..self.pick(&[1, 1, 1, 2, 3]) {
            let link = if arm == 0 { "" } else { " else " };
            template += &format!("{link}if ${} {{\n${}}}", 2 * arm, 2 * arm + 1);
            children.extend([self.value(&BOOL, 2), self.block(&inner)]);
        }
        if self.random.bool() {
            template += &format!(" else {{\n${}}}", children.len());
            children.push(self.block(&inner));
        }
        Node::optional(template, children)
    }

    fn repetition(&mut self, context: &Context) -> Node {
        let (k, outer) = (self.name('k'), self.scope.len());
        let trips = match self.one_in(3) {
            true => Node::fixed(format!("{}u", self.random.u8(1..5)), vec![]),
            false => Node::fixed("$0 % 4u", vec![self.value(&WORD, 2)]),
        };
        self.bring_into_scope(&k, &WORD, Access::Value);
        let inner = Context {
            can_break: true,
            can_continue: true,
            ..context.repeated_or_chosen()
        };
        let mut children = vec![trips, self.block(&inner)];
        let template = match self.random.u8(..4) {
            0 => format!("{{ var {k} = $0; while {k} != 0u {{ {k}--;\n$1}} }}"),
            1 => {
                let ty = self.any_type();
                children.extend([self.assignment(&ty), self.value(&BOOL, 2)]);
                format!(
                    "{{ var {k} = 0u; let {k}_end = $0; loop {{\n{{\n$1}}\n\
                     continuing {{ {k}++;\n$2break if {k} > {k}_end || $3; }} }} }}"
                )
            }
            _ => {
                format!("{{ let {k}_end = $0; for (var {k} = 0u; {k} < {k}_end; {k}++) {{\n$1}} }}")
            }
        };
        self.scope.truncate(outer);
        Node::optional(template, children)
    }

    fn switch(&mut self, context: &Context) -> Node {
        let inner = Context {
            can_break: true,
            ..context.repeated_or_chosen()
        };
        let (range, arms) = (self.pick(&[5, 12, 40]), self.random.usize(1..8));
        let mut labels = vec![Vec::new(); arms];
        labels[self.random.usize(..arms)].push("default".to_owned());
        let mut arm = 0;
        for label in 0..range {
            // Runs of labels are likely, since they are tested as ranges.
            if self.random.bool() {
                arm = self.random.usize(..arms + 2);
            }
            labels
                .get_mut(arm)
                .into_iter()
                .for_each(|list| list.push(format!("{label}u")));
        }
        let mut template = format!("switch $0 % {range}u {{\n");
        let mut children = vec![self.value(&WORD, 2)];
        for list in labels.iter().filter(|list| !list.is_empty()) {
            template += &format!("case {} {{\n${}}}\n", list.join(", "), children.len());
            children.push(self.block(&inner));
        }
        Node::optional(template + "}", children)
    }

    /// More branches in each other than NVIDIA has convergence barriers. Each loses a lane.
    fn nest(&mut self, context: &Context) -> Node {
        let inner = context.inner();
        let mut node = self.block(&inner);
        for level in 0..self.random.u32(14..22) {
            let after = match context.is_converged && !self.is_portable {
                true => "note(subgroupAdd(1u));",
                false => "note(1u);",
            };
            let template =
                format!("if lane != {level}u {{\noutput.words[lane][0]++;\n$0}}\n{after}");
            node = Node::block(vec![Node::optional(template, vec![node])]);
        }
        Node::optional("{\n$0}", vec![node])
    }

    /// Many values that are alive across a block.
    fn crowd(&mut self, context: &Context) -> Node {
        let (outer, mut block) = (self.scope.len(), Vec::new());
        for _ in 0..self.pick(&[8, 16, 40]) {
            let ty = Type::Vector(self.scalar(), self.pick(&[1, 1, 4]));
            let value = self.value(&ty, 1);
            block.push(self.bind("$0", &ty, vec![value]));
        }
        block.push(self.repetition(context));
        block.extend(self.note_scope(outer));
        self.scope.truncate(outer);
        Node::optional("{\n$0}", vec![Node::block(block)])
    }
}
