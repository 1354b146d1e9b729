//! Random compute shaders that lean on conversions, constructors, swizzles, parameters and layouts.

use fastrand::Rng;

use crate::expressions::{BOOL, Generator, INT};
use crate::types::{Kind, Type};

const HEADER: &str = "#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_scalar_block_layout : require
layout(binding = 2) readonly buffer K { uint k[]; };
layout(binding = 3) buffer O { int o[]; };
";

/// A function with effects: its name, and the qualifier and the type of each parameter.
type Procedure = (String, Vec<(&'static str, Type)>);

/// The program with this seed. Its results are in the buffers at bindings 1 and 3.
pub fn generate(seed: u64) -> String {
    let mut g = Generator {
        random: Rng::with_seed(seed),
        variables: Vec::new(),
        functions: Vec::new(),
    };
    let mut out = HEADER.to_owned();
    let blocks = g.declare_blocks(&mut out);
    let types = Vec::from_iter((0..3).map(|_| Type::random(&mut g.random)));
    out += &g.function("f", types[0]);
    out += &format!("{} g;\n", types[1]);
    g.variables.push(("g".to_owned(), types[1]));
    let procedure = g.procedure("p", &types, &mut out);

    out += "void main() {\n";
    g.variables.clear();
    out += &format!("g = {};\n", g.argument(types[1], 1));
    for (index, &ty) in types.iter().enumerate() {
        out += &format!("{ty} v{index} = {};\n", g.argument(ty, 2));
        g.variables.push((format!("v{index}"), ty));
    }
    g.variables.push(("g".to_owned(), types[1]));
    for slot in 0..6 {
        let ty = Type::random_vector(&mut g.random);
        out += &match g.random.u8(..6) {
            0 => g.call(&procedure),
            1 | 2 => g.use_blocks(&blocks, slot),
            3 => g.statement(1),
            _ => format!(
                "{{ {ty} t = {}; o[{slot}] = {}; }}",
                g.value(ty, 3),
                digest("t", ty)
            ),
        };
        out += "\n";
    }
    for (slot, (name, ty)) in (6..).zip(&g.variables) {
        out += &format!("o[{slot}] = {};\n", digest(name, *ty));
    }
    out + "}\n"
}

/// An `int` that depends on every component of a variable.
fn digest(name: &str, ty: Type) -> String {
    let component = |at: usize| {
        let path = match ty.rows {
            1 => name.to_owned(),
            _ if ty.is_matrix() => format!("{name}[{}][{}]", at / ty.rows, at % ty.rows),
            _ => format!("{name}[{at}]"),
        };
        let high = if ty.is_integer() && ty.bits == 64 {
            format!(" ^ {path} >> 32")
        } else {
            String::new()
        };
        format!("int({path}{high}) * {}", 62 * at * at + 1)
    };
    Vec::from_iter((0..ty.rows * ty.columns).map(component)).join(" + ")
}

impl Generator {
    fn function(&mut self, name: &str, result: Type) -> String {
        let parameters = [Type::random(&mut self.random), result];
        self.variables = vec![("a".to_owned(), parameters[0]), ("c".to_owned(), result)];
        let (statement, value) = (self.assignment(), self.argument(result, 1));
        self.variables.clear();
        self.functions
            .push((name.to_owned(), result, parameters.to_vec()));
        format!(
            "{result} {name}({} a, {result} c) {{ {statement} return {value}; }}\n",
            parameters[0]
        )
    }

    /// It may also change the global that it is given as an argument.
    fn procedure(&mut self, name: &str, types: &[Type], out: &mut String) -> Procedure {
        let parameters = Vec::from_iter(
            types[..2]
                .iter()
                .map(|&ty| (self.pick(&["in", "out", "inout", "inout"]), ty)),
        );
        let mut body = String::new();
        for (index, &(qualifier, ty)) in parameters.iter().enumerate() {
            if qualifier == "out" {
                body += &format!("a{index} = {}; ", self.argument(ty, 1));
            }
            self.variables.push((format!("a{index}"), ty));
        }
        let list = Vec::from_iter(
            parameters
                .iter()
                .enumerate()
                .map(|(index, (qualifier, ty))| format!("{qualifier} {ty} a{index}")),
        );
        *out += &format!(
            "void {name}({}) {{ {body}{} {} }}\n",
            list.join(", "),
            self.assignment(),
            self.statement(1)
        );
        (name.to_owned(), parameters)
    }

    fn call(&mut self, (name, parameters): &Procedure) -> String {
        let argument = |(index, &(qualifier, ty)): (usize, &(&str, Type))| match qualifier {
            "in" => self.argument(ty, 1),
            _ => {
                let variable = if index == 1 && self.random.bool() {
                    "g".to_owned()
                } else {
                    format!("v{index}")
                };
                let is_swizzled = ty.rows > 1 && !ty.is_matrix() && self.random.bool();
                if is_swizzled {
                    format!("{variable}.{}", self.letters(ty.rows, ty.rows))
                } else {
                    variable
                }
            }
        };
        format!(
            "{name}({});",
            Vec::from_iter(parameters.iter().enumerate().map(argument)).join(", ")
        )
    }

    fn assignment(&mut self) -> String {
        let (mut target, mut ty) = self.pick(&self.variables.clone());
        if ty.is_matrix() && self.random.u8(..4) > 0 {
            (target, ty) = (
                format!("{target}[{}]", self.index(ty.columns)),
                ty.sized(ty.rows),
            );
        }
        while ty.rows > 1 && !ty.is_matrix() && self.random.bool() {
            let count = self.random.usize(1..=ty.rows);
            (target, ty) = (
                format!("{target}.{}", self.letters(ty.rows, count)),
                ty.sized(count),
            );
        }
        match ty.kind {
            Kind::Signed | Kind::Unsigned if self.random.u8(..6) == 0 => {
                format!("{target}{};", self.pick(&["++", "--"]))
            }
            Kind::Signed | Kind::Unsigned if self.random.bool() => {
                format!(
                    "{target} {}= {};",
                    self.pick(&["+", "-", "*", "^", "|"]),
                    self.argument(ty, 1)
                )
            }
            Kind::Float if self.random.u8(..4) == 0 => format!("{target} *= {}(-1);", ty.sized(1)),
            _ => format!("{target} = {};", self.argument(ty, 2)),
        }
    }

    fn statement(&mut self, depth: u32) -> String {
        match self.random.u8(..if depth == 0 { 1 } else { 8 }) {
            1 => format!(
                "if ({}) {} else {}",
                self.value(BOOL, 2),
                self.assignment(),
                self.assignment()
            ),
            2 => format!(
                "for (uint i = 0; i < k[3] % 4; i++) {{ if (i == 1) continue; {} }}",
                self.statement(depth - 1)
            ),
            3 => {
                let (selector, first, second) =
                    (self.value(INT, 1), self.assignment(), self.assignment());
                format!(
                    "switch ({selector} & 3) {{ case 1: {first} default: {second} break; case 2: break; }}"
                )
            }
            _ => self.assignment(),
        }
    }
}
