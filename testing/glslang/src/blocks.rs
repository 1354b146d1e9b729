//! Random blocks, and statements that show where their members lie.

use crate::expressions::{Generator, INT};
use crate::types::{Kind, Type};

#[derive(Clone)]
enum Shape {
    Numeric(Type),
    /// It is the program's one struct, whose members these are.
    Struct(Vec<Shape>),
    Array(Box<Shape>, usize),
}

impl Shape {
    fn name(&self) -> String {
        match self {
            Self::Numeric(ty) => ty.to_string(),
            Self::Struct(_) => "S".to_owned(),
            Self::Array(element, length) => format!("{}[{length}]", element.name()),
        }
    }
}

/// The members of the uniform block `u`, and of the buffer `b`, which has another layout.
pub struct Blocks(Vec<Shape>);

fn list(members: &[Shape], mut qualifier: impl FnMut() -> &'static str) -> String {
    members
        .iter()
        .enumerate()
        .map(|(index, member)| format!(" {}{} m{index};", qualifier(), member.name()))
        .collect()
}

impl Generator {
    fn members(&mut self, structure: Option<&Shape>) -> Vec<Shape> {
        let count = self.random.usize(1..=4);
        Vec::from_iter((0..count).map(|_| {
            let own = Shape::Numeric(Type::random(&mut self.random));
            let element = structure
                .filter(|_| self.random.u8(..3) == 0)
                .cloned()
                .unwrap_or(own);
            // glslang makes invalid SPIR-V of a copy of an array of booleans in a block.
            let is_bool = matches!(
                element,
                Shape::Numeric(Type {
                    kind: Kind::Bool,
                    ..
                })
            );
            if !is_bool && self.random.u8(..3) == 0 {
                Shape::Array(element.into(), self.random.usize(1..=3))
            } else {
                element
            }
        }))
    }

    pub fn declare_blocks(&mut self, out: &mut String) -> Blocks {
        let inner = self.members(None);
        *out += &format!("struct S {{{} }};\n", list(&inner, || ""));
        let members = self.members(Some(&Shape::Struct(inner)));
        for (binding, storage, name) in [(0, "uniform U", "u"), (1, "buffer B", "b")] {
            let packing = self.pick(&["std140", "std430", "scalar"]);
            let order = self.pick(&["", "", ", row_major"]);
            let qualifiers = [
                "",
                "",
                "",
                "",
                "layout(row_major) ",
                "layout(column_major) ",
            ];
            let members = list(&members, || self.pick(&qualifiers));
            *out += &format!(
                "layout(binding = {binding}, {packing}{order}) {storage} {{{members} }} {name};\n"
            );
        }
        Blocks(members)
    }

    /// The way from `shape` to one of its parts, and that part. With `to_leaf`, it is a scalar.
    fn path(&mut self, mut shape: Shape, to_leaf: bool) -> (String, Shape) {
        let mut path = String::new();
        while to_leaf || path.is_empty() || self.random.u8(..3) > 0 {
            let step;
            (step, shape) = match shape {
                Shape::Numeric(Type { rows: 1, .. }) => break,
                Shape::Numeric(ty) if ty.is_matrix() => (
                    format!("[{}]", self.index(ty.columns)),
                    Shape::Numeric(ty.sized(ty.rows)),
                ),
                Shape::Numeric(ty) if self.random.bool() => (
                    format!("[{}]", self.index(ty.rows)),
                    Shape::Numeric(ty.sized(1)),
                ),
                Shape::Numeric(ty) => {
                    let count = self.random.usize(1..=ty.rows);
                    (
                        format!(".{}", self.letters(ty.rows, count)),
                        Shape::Numeric(ty.sized(count)),
                    )
                }
                Shape::Array(element, length) => (format!("[{}]", self.index(length)), *element),
                Shape::Struct(mut members) => {
                    let index = self.random.usize(..members.len());
                    (format!(".m{index}"), members.swap_remove(index))
                }
            };
            path += &step;
        }
        (path, shape)
    }

    /// Copies a part of one block to the other, or gives the bits of a scalar to `o[slot]`.
    pub fn use_blocks(&mut self, blocks: &Blocks, slot: usize) -> String {
        let (whole, block) = (Shape::Struct(blocks.0.clone()), self.pick(&["u", "b"]));
        let (path, shape) = self.path(whole, false);
        let (rest, leaf) = self.path(shape.clone(), true);
        let leaf = if let Shape::Numeric(ty) = leaf {
            ty
        } else {
            INT
        };
        let bits = match (leaf.kind, leaf.bits) {
            (Kind::Float, 16) => "float16BitsToUint16",
            (Kind::Float, 32) => "floatBitsToUint",
            (Kind::Float, _) => "doubleBitsToUint64",
            _ => "",
        };
        let store = if block == "u" {
            format!("b{path} = t; ")
        } else {
            String::new()
        };
        format!(
            "{{ {} t = {block}{path}; {store}o[{slot}] = int({bits}(t{rest})); }}",
            shape.name()
        )
    }
}
