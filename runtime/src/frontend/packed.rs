//! A module as a log stores it.
//!
//! The bytes are those of naga's own serialised form, but the names inside functions are left out. They
//! are no part of the [meaning](super::meaning), and there are so many of them, each in an allocation of
//! its own, that to fetch them from memory takes longer than to write all the rest.

use naga::{EntryPoint, Function};
use serde::{Deserialize, Serialize};

use super::limits::Extent;
use super::module::Module;
use crate::encoder::Encoder;

#[derive(Serialize, Deserialize)]
pub(crate) struct Packed {
    /// Says how much stack it takes to read.
    nesting: u32,
    /// In postcard's encoding, as a deflate stream.
    #[serde(serialize_with = "at_once")]
    bytes: Vec<u8>,
}

/// serde would otherwise write them one by one.
fn at_once<S: serde::Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bytes(bytes)
}

impl Module {
    /// The module must be valid.
    pub fn pack(&self) -> Packed {
        let mut packer = Packer {
            out: Encoder::new(),
            keeps_let_names: self.meaning().has_reserved_names,
        };
        self.extent.with_stack(|| packer.module(self));
        Packed {
            nesting: self.extent.nesting as u32,
            bytes: stored_blocks(packer.out.bytes()),
        }
    }

    pub fn unpack(packed: &Packed) -> Option<Self> {
        let bytes = miniz_oxide::inflate::decompress_to_vec_with_limit(&packed.bytes, 1 << 28);
        let (bytes, nesting) = (bytes.ok()?, packed.nesting as usize);
        let extent = Extent {
            nesting,
            ..Extent::default()
        };
        let module = (extent.check().ok()?).with_stack(|| postcard::from_bytes(&bytes));
        Some(Self::new(module.ok()?, true))
    }
}

/// A deflate stream that is not compressed. Compression would halve the size, but even at level 0
/// it takes several times as long as all the rest of recording a pipeline.
fn stored_blocks(bytes: &[u8]) -> Vec<u8> {
    let mut stream = Vec::with_capacity(bytes.len() + 64);
    for block in bytes.chunks(u16::MAX.into()).chain([&[][..]]) {
        let (is_last, len) = (block.is_empty(), block.len() as u16);
        stream.push(is_last.into());
        stream.extend_from_slice([len, !len].map(u16::to_le_bytes).as_flattened());
        stream.extend_from_slice(block);
    }
    stream
}

/// In postcard's encoding, a struct is its fields in order, and a list or a map starts with its length.
struct Packer {
    out: Encoder,
    keeps_let_names: bool,
}

const NO_NAME: Option<&str> = None;

impl Packer {
    fn module(&mut self, it: &naga::Module) {
        (self.out).put(&(&it.types, &it.special_types, &it.constants, &it.overrides));
        (self.out).put(&(&it.global_variables, &it.global_expressions));
        self.out.put(&it.functions.len());
        for (_, function) in it.functions.iter() {
            self.function(function);
        }
        self.out.put(&it.entry_points.len());
        for entry in &it.entry_points {
            self.entry_point(entry);
        }
        (self.out).put(&(
            &it.diagnostic_filters,
            it.diagnostic_filter_leaf,
            &it.doc_comments,
        ));
    }

    fn entry_point(&mut self, it: &EntryPoint) {
        self.out.put(&(&it.name, it.stage, it.early_depth_test));
        (self.out).put(&(it.workgroup_size, it.workgroup_size_overrides));
        self.function(&it.function);
        (self.out).put(&(&it.mesh_info, it.task_payload, it.incoming_ray_payload));
    }

    fn function(&mut self, it: &Function) {
        self.out.put(&(&it.name, it.arguments.len()));
        for argument in &it.arguments {
            self.out.put(&(NO_NAME, argument.ty, &argument.binding));
        }
        self.out.put(&(&it.result, it.local_variables.len()));
        for (_, local) in it.local_variables.iter() {
            self.out.put(&(NO_NAME, local.ty, local.init));
        }
        self.out.put(&(&it.expressions, it.named_expressions.len()));
        for (handle, name) in &it.named_expressions {
            let name = if self.keeps_let_names { name } else { "" };
            self.out.put(&(handle, name));
        }
        self.out.put(&(&it.body, it.diagnostic_filter_leaf));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::encoder;
    use crate::frontend::canonical;

    const TEXT: &str = "diagnostic(off, derivative_uniformity);
        struct Pair { a: f32, b: vec2f } const TWO = 2f; override size = 4u;
        @group(0) @binding(0) var<storage, read_write> pair: Pair;
        @diagnostic(warning, derivative_uniformity)
        fn twice(argument: f32) -> f32 { var local = TWO; let named = local * argument; return named; }
        @compute @workgroup_size(size, 3) fn first() { pair.a = twice(modf(pair.b.y).whole); }
        @fragment @early_depth_test(force) fn second(@location(2) at: f32) -> @location(0) f32 { return at; }";

    #[test]
    fn only_the_names_inside_functions_are_lost() {
        for name in ["named", "__precise"] {
            let mut module = naga::front::wgsl::parse_str(TEXT).unwrap();
            let (_, function) = module.functions.iter_mut().next().unwrap();
            *function.named_expressions.last_mut().unwrap().1 = name.to_owned();
            let module = Module::new(module, true);
            let packed = module.pack();
            let has = |word: &str| memchr::memmem::find(&packed.bytes, word.as_bytes()).is_some();
            assert_eq!(
                [has("twice"), has("local"), has(name)],
                [true, false, name != "named"]
            );
            let read = Module::unpack(&packed).unwrap();
            assert_eq!(read.meaning().named, module.meaning().named);
            let [read, module] = [read, module].map(|it| encoder::serialize(&canonical(&it)));
            assert!(read == module);
        }
    }
}
