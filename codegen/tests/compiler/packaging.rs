//! Bare code is what a code object holds, with its constant data behind it.

use hotshade_codegen::{ErrorKind, Options, Packaging};
use hotshade_isa::Target;
use hotshade_isa::rdna::{Generation, Opcode, decode};

use crate::harness::{bytes, compile, shader};

fn bare(target: Target) -> Options {
    let mut options = Options::new(target);
    options.packaging = Packaging::Bare;
    options
}

fn contains(whole: &[u8], part: &[u8]) -> bool {
    whole.windows(part.len()).any(|window| window == part)
}

#[test]
fn bare_code_has_the_instructions_of_the_code_object() {
    let fragment =
        "@fragment fn main(@location(0) c: vec4f) -> @location(0) vec4f { return c * c; }";
    for source in [fragment, &shader("", "output[i] = input[i] * 3;")] {
        let whole = compile(source, &Options::new(Target::Gfx1030)).unwrap();
        let code = compile(source, &bare(Target::Gfx1030)).unwrap();
        assert_eq!(code.code_object.len(), whole.statistics.code_bytes as usize);
        assert!(contains(&whole.code_object, &code.code_object));
        assert_eq!(code.reflection, whole.reflection);
        assert_eq!(code.statistics, whole.statistics);
    }
}

#[test]
fn bare_code_finds_its_constant_data_at_its_end() {
    let table: Vec<u32> = (100..140).collect();
    let list = format!("{table:?}").replace(['[', ']'], "");
    let declaration = format!("const table = array<u32, 40>({list});");
    let source = shader(&declaration, "output[i] = table[input[i]];");
    for generation in Generation::ALL {
        let compiled = compile(&source, &bare(generation.representative())).unwrap();
        let (code, data) = (compiled.code_object).split_at(compiled.statistics.code_bytes as usize);
        assert_eq!(data, bytes(&table));

        let words = code.as_chunks().0.iter();
        let words: Vec<u32> = words.map(|&word| u32::from_le_bytes(word)).collect();
        let (mut at, mut address) = (0, 0);
        while at < words.len() {
            let decoded = decode(generation, &words[at..]).unwrap();
            at += decoded.words;
            match decoded.inst.opcode {
                Opcode::SGetpcB64 => address = 4 * at as i64,
                Opcode::SAddU32 => address += i64::from(decoded.inst.literal),
                Opcode::SAddcU32 => {
                    address += i64::from(decoded.inst.src[1].inline_integer().unwrap()) << 32
                }
                _ => {}
            }
        }
        assert_eq!(address, code.len() as i64, "{generation}");
    }
}

#[test]
fn nvidia_has_no_bare_code() {
    let error = compile(&shader("", "output[i] = i;"), &bare(Target::Sm90)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
}
