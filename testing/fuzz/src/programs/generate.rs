//! Whole programs: their types, variables and functions.
//!
//! Each invocation folds all that it computes into `hash`. It writes only its own part of shared
//! memory, reads its neighbours' only between barriers, and uses only atomics whose order cannot show.

use std::collections::BTreeMap;
use std::sync::Arc;

use fastrand::Rng;

use super::statements::Context;
use super::tree::Node;
use super::types::{BOOL, Scalar, Type, WORD};

/// What every program is given.
const INTERFACE: &str = "\
struct Output { words: array<array<u32, 4>, 64>, own: array<atomic<u32>, 64>, totals: array<atomic<u32>, 8> }
@group(0) @binding(0) var<storage> input: array<u32>;
@group(0) @binding(1) var<uniform> uniforms: array<vec4<u32>, 4>;
@group(0) @binding(3) var<storage, read_write> output: Output;
var<workgroup> tallies: array<atomic<u32>, 8>;
var<private> lane: u32;
var<private> hash: u32;
fn note(word: u32) { hash = hash * 1664525u + (word ^ (hash >> 15u)); }
";

/// The size of the buffer of `records`, and the most scalars in one.
pub const RECORDS_BYTES: usize = 64 << 10;
const RECORD_SCALARS: u32 = 32;

/// The most scalars of a value that is built from its parts.
pub(super) const SMALL: u32 = 40;

/// A generated compute shader.
pub struct Program {
    /// Its text.
    pub tree: Node,
    /// Whether its answer is the same for any size of subgroup.
    pub is_portable: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Access {
    /// A `let`, a parameter or a loop's counter.
    Value,
    Function,
    /// Private, workgroup or storage memory.
    Global,
}

#[derive(Clone)]
pub(super) struct Variable {
    pub name: String,
    pub ty: Type,
    pub access: Access,
}

#[derive(Clone)]
pub(super) struct Signature {
    /// What its first parameter points to.
    pub pointee: Option<Type>,
    pub parameters: Vec<Type>,
    pub result: Option<Type>,
}

pub(super) struct Generator {
    pub random: Rng,
    /// A program keeps to a few types, so that its values meet.
    pub scalars: Vec<Scalar>,
    pub types: Vec<Type>,
    pub scope: Vec<Variable>,
    pub functions: Vec<Signature>,
    /// How many more statements the current function may have.
    pub budget: u32,
    /// One leaf in this many differs between lanes.
    pub uniformity: u32,
    pub invocations: u32,
    pub is_portable: bool,
    names: u32,
    declarations: Vec<Node>,
    /// The small functions that are in use, by name.
    helpers: BTreeMap<String, String>,
}

/// The same seed always gives the same program.
pub fn generate(seed: u64) -> Program {
    let mut random = Rng::with_seed(seed);
    let mut scalars = vec![
        Scalar::Bool,
        Scalar::U32,
        Scalar::U32,
        Scalar::I32,
        Scalar::F32,
    ];
    let others = [Scalar::F16, Scalar::I64, Scalar::U64, Scalar::F64];
    scalars.extend(others.into_iter().filter(|_| random.u8(..4) == 0));
    let mut generator = Generator {
        uniformity: [3, 10, 50][random.usize(..3)],
        invocations: [32, 40, 64][random.usize(..3)],
        is_portable: random.u8(..4) != 0,
        random,
        scalars,
        types: Vec::new(),
        scope: Vec::new(),
        functions: Vec::new(),
        budget: 0,
        names: 0,
        declarations: Vec::new(),
        helpers: BTreeMap::new(),
    };
    generator.choose_types();
    let shared = generator.globals();
    (0..generator.random.u8(..4)).for_each(|_| generator.function());
    generator.entry_point(&shared);

    let helpers = generator.helpers.into_values();
    let mut parts = vec![Node::optional("enable f16;", vec![])];
    parts.extend(INTERFACE.lines().map(|line| Node::optional(line, vec![])));
    parts.extend(helpers.map(|text| Node::optional(text, vec![])));
    parts.extend(generator.declarations);
    Program {
        tree: Node::block(parts),
        is_portable: generator.is_portable,
    }
}

impl Generator {
    pub fn one_in(&mut self, chances: u32) -> bool {
        self.random.u32(..chances) == 0
    }

    pub fn pick<T: Clone>(&mut self, from: &[T]) -> T {
        from[self.random.usize(..from.len())].clone()
    }

    pub fn scalar(&mut self) -> Scalar {
        self.scalars[self.random.usize(..self.scalars.len())]
    }

    pub fn any_type(&mut self) -> Type {
        self.types[self.random.usize(..self.types.len())].clone()
    }

    pub fn name(&mut self, prefix: char) -> String {
        self.names += 1;
        format!("{prefix}_{}", self.names)
    }

    pub fn bring_into_scope(&mut self, name: &str, ty: &Type, access: Access) {
        let (name, ty) = (name.to_owned(), ty.clone());
        self.scope.push(Variable { name, ty, access });
    }

    /// Declares the function `name`, whose text after the name is `rest`, and gives that name.
    pub fn helper(&mut self, name: String, rest: &str) -> String {
        self.helpers
            .insert(name.clone(), format!("fn {name}{rest}"));
        name
    }

    /// The function that folds a value of `ty` into the hash.
    pub fn noter(&mut self, ty: &Type) -> String {
        let body = match (ty, ty.elements()) {
            _ if *ty == WORD => return "note".to_owned(),
            (Type::Struct(_, members), _) => (members.iter().enumerate())
                .map(|(index, member)| format!("{}(v.m{index}); ", self.noter(member)))
                .collect(),
            (_, Some((part, count @ ..=4))) => (0..count)
                .map(|index| format!("{}(v[{index}]); ", self.noter(&part)))
                .collect(),
            (_, Some((part, count))) => format!(
                "for (var i = lane % 3u; i < {count}u; i += {}u) {{ {}(v[i]); }} ",
                count / 4,
                self.noter(&part)
            ),
            (Type::Vector(Scalar::I64 | Scalar::U64, _), _) => {
                "note(u32(v)); note(u32(v >> 32u)); ".to_owned()
            }
            // Through an integer, since a zero's sign is not defined.
            _ => "note(u32(i32(v))); ".to_owned(),
        };
        self.helper(
            format!("note_{}", ty.tag()),
            &format!("(v: {ty}) {{ {body}}}"),
        )
    }

    fn declare(&mut self, text: String) {
        self.declarations.push(Node::optional(text, vec![]));
    }

    fn choose_types(&mut self) {
        self.types = vec![WORD, WORD, BOOL];
        for _ in 0..4 {
            let ty = Type::Vector(self.scalar(), self.pick(&[1, 1, 2, 3, 4]));
            self.types.push(ty);
        }
        for number in 0..self.random.usize(..5) {
            let ty = match (self.random.u8(..5), self.scalar()) {
                (0, scalar) if scalar.float_bound().is_some() => {
                    Type::Matrix(scalar, self.random.u32(2..5), self.random.u32(2..5))
                }
                (0, _) => Type::Matrix(Scalar::F32, self.random.u32(2..5), 2),
                (1 | 2, _) => Type::Array(self.any_type().into(), self.random.u32(1..6)),
                _ => {
                    let count = self.random.u8(1..5);
                    Type::Struct(number, Arc::from_iter((0..count).map(|_| self.any_type())))
                }
            };
            if ty.scalars() > SMALL {
                continue;
            }
            if let Type::Struct(_, members) = &ty {
                let members = members.iter().enumerate();
                let members = members.map(|(index, member)| format!("m{index}: {member}, "));
                self.declare(format!("struct {ty} {{ {}}}", String::from_iter(members)));
            }
            self.types.push(ty);
        }
    }

    /// Sometimes too long for registers.
    pub fn variable_type(&mut self) -> Type {
        let ty = self.any_type();
        match self.one_in(12) && ty.scalars() <= 4 {
            true => Type::Array(ty.into(), self.pick(&[9, 33, 37, 70, 260])),
            false => ty,
        }
    }

    /// Gives the type of the values in workgroup memory.
    fn globals(&mut self) -> Type {
        let table = String::from_iter((0..23).map(|_| format!("{}u, ", self.random.u32(..))));
        self.declare(format!("const table = array({table});"));
        for _ in 0..self.random.u8(1..4) {
            let (name, ty) = (self.name('g'), self.variable_type());
            self.declare(format!("var<private> {name}: {ty};"));
            self.bring_into_scope(&name, &ty, Access::Global);
        }
        let record = Some(self.any_type())
            .filter(|ty| !ty.holds(&BOOL) && ty.scalars() <= RECORD_SCALARS)
            .unwrap_or(WORD);
        self.declare(format!(
            "@group(0) @binding(2) var<storage, read_write> records: array<{record}>;"
        ));
        let shared = self.any_type();
        self.declare(format!(
            "var<workgroup> common_values: array<{shared}, 64>;"
        ));
        self.bring_into_scope("records[lane]", &record, Access::Global);
        self.bring_into_scope("common_values[lane]", &shared, Access::Global);

        self.bring_into_scope("output.words[lane][hash % 3u]", &WORD, Access::Global);
        shared
    }

    fn function(&mut self) {
        let signature = Signature {
            pointee: self.random.bool().then(|| self.any_type()),
            parameters: Vec::from_iter((0..self.random.u8(..3)).map(|_| self.any_type())),
            result: (!self.one_in(4)).then(|| self.any_type()),
        };
        let (outer, mut list) = (self.scope.len(), String::new());
        if let Some(ty) = &signature.pointee {
            list += &format!("target_pointer: ptr<function, {ty}>, ");
            self.bring_into_scope("(*target_pointer)", ty, Access::Function);
        }
        for ty in &signature.parameters {
            let name = self.name('a');
            list += &format!("{name}: {ty}, ");
            self.bring_into_scope(&name, ty, Access::Value);
        }
        let context = Context::function(signature.result.clone());
        let mut body = self.body(&context, 3..10);
        body.extend(self.note_scope(outer));
        let last = self.return_statement(&context);
        self.scope.truncate(outer);
        let arrow = (signature.result.as_ref()).map_or(String::new(), |ty| format!("-> {ty} "));
        self.declarations.push(Node::optional(
            format!("fn f{}({list}) {arrow}{{\n$0$1}}", self.functions.len()),
            vec![Node::block(body), last],
        ));
        self.functions.push(signature);
    }

    fn body(&mut self, context: &Context, size: std::ops::Range<u32>) -> Vec<Node> {
        let mut body = Vec::from_iter((0..self.random.u8(1..4)).map(|_| self.variable()));
        self.budget = self.random.u32(size);
        while self.budget > 0 {
            body.push(self.statement(context));
        }
        body
    }

    fn entry_point(&mut self, shared: &Type) {
        let mut body = Vec::new();
        for _ in 0..self.random.u8(1..3) {
            body.extend(self.body(&Context::entry_point(), 4..18));
            if self.one_in(2) {
                body.push(self.exchange(shared));
            }
        }
        body.extend(self.note_scope(0));
        body.push(Node::optional(
            "workgroupBarrier(); note(atomicLoad(&tallies[lane % 8u]));",
            vec![],
        ));
        let head = format!(
            "@compute @workgroup_size({})\nfn main(@builtin(local_invocation_index) index: u32)",
            self.invocations
        );
        self.declarations.push(Node::fixed(
            format!("{head} {{\nlane = index;\n$0output.words[lane][3] = hash;\n}}\n"),
            vec![Node::block(body)],
        ));
    }

    /// Reads another invocation's value in workgroup memory, or one for all.
    fn exchange(&mut self, shared: &Type) -> Node {
        let (name, count) = (self.name('v'), self.invocations);
        let (text, children) = if self.one_in(4) {
            let index = self.random.u32(..count);
            let text = format!("let {name} = workgroupUniformLoad(&common_values[{index}]);");
            (text, vec![])
        } else {
            let text = format!(
                "let {name}_from = (lane + $0) % {count}u; workgroupBarrier(); \
                 let {name} = common_values[{name}_from]; workgroupBarrier();"
            );
            (text, vec![self.value(&WORD, 1)])
        };
        self.bring_into_scope(&name, shared, Access::Value);
        Node::optional(text, children)
    }
}
