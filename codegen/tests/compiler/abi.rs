//! The code follows the description of the ABI in the options, and the IR does not depend on it.

use hotshade_codegen::{Compiler, Listing, Options, Shader};
use hotshade_isa::{Target, disassemble, pal};
use naga::valid::{Capabilities, ValidationFlags, Validator};

use crate::harness::{compile, parse};

const VERTEX: &str = "@group(1) @binding(0) var<uniform> scale: vec4f;
    @vertex fn v(@builtin(instance_index) i: u32, @location(0) at: vec4f) -> @builtin(position) vec4f {
        return at * scale * f32(i);
    }";

const COMPUTE: &str = "var<immediate> factor: u32;
    @group(0) @binding(0) var t: texture_2d<f32>;
    @group(0) @binding(1) var<storage, read_write> o: u32;
    @compute @workgroup_size(1) fn main() { o = textureNumLevels(t) * factor; }";

fn moved(target: Target) -> Options {
    let mut options = Options::new(target);
    let abi = &mut options.abi;
    (abi.tables_argument, abi.immediates_argument) = (0x300, 0x440);
    (abi.descriptor_bytes[1], abi.texture_levels_word) = (0x540, 0x19);
    (abi.vertex.arguments, abi.vertex.end) = (18, 24);
    (abi.vertex_table_sgpr, abi.draw_sgprs) = (20, [8, 23, 9]);
    abi.vertex_buffer_descriptors = 0x7a0;
    options
}

#[test]
fn offsets_and_registers_come_from_the_description() {
    let cases: [(_, _, &[&str]); 3] = [
        (
            VERTEX,
            Target::Gfx1100,
            &["s[18:19], 0x308", "s[20:21], 0x7a0", "s23, v8"],
        ),
        (
            COMPUTE,
            Target::Gfx1100,
            &["s[0:1], 0x300", "s[0:1], 0x440", ", 0x540", ", 0x64"],
        ),
        (
            COMPUTE,
            Target::Sm90,
            &["c[0x0][0x510]", "c[0x0][0x650]", "+0x540]", "+0x64]"],
        ),
    ];
    for (source, target, parts) in cases {
        let [own, other] = [Options::new(target), moved(target)]
            .map(|options| disassemble(&compile(source, &options).unwrap().code_object).unwrap());
        for part in parts {
            assert!(
                other.contains(part) && !own.contains(part),
                "{part} in\n{other}"
            );
        }
    }
    let object = compile(VERTEX, &moved(Target::Gfx1100))
        .unwrap()
        .code_object;
    assert_eq!(pal::read(&object).unwrap().registers.user_sgprs(), 16);
}

#[test]
fn the_ir_names_buffers_and_system_values_by_what_they_are() {
    let module = parse(VERTEX);
    let mut validator = Validator::new(ValidationFlags::all(), Capabilities::all());
    let info = validator.validate(&module).unwrap();
    let [own, other] = [Options::new(Target::Gfx1100), moved(Target::Gfx1100)].map(|options| {
        let shader = Shader::new(&module, &info, 0);
        Compiler::default()
            .listing(shader, &options, Listing::Ir)
            .unwrap()
    });
    assert_eq!(own, other);
    assert!(own.contains("wave_value FirstInstance"), "{own}");
}
