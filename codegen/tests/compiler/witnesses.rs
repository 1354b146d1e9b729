//! The compiler and the emulator could misread an opcode alike. So each one that the compiler emits
//! must also run in the emulator in a vendor compiler's kernel, or be listed as lacking that.

use expect_test::expect_file;
use hotshade_isa::sass::Sm;

fn unwitnessed(emitted: impl Iterator<Item = &'static str>, witnessed: &str) -> String {
    emitted
        .filter(|name| !witnessed.lines().any(|line| line == *name))
        .map(|name| format!("{name}\n"))
        .collect()
}

#[test]
fn rdna() {
    let emitted = hotshade_codegen::rdna_opcodes()
        .into_iter()
        .map(|opcode| opcode.mnemonic());
    let witnessed = include_str!("../../../testing/witnesses/kernels/opcodes.txt");
    expect_file!["unwitnessed_rdna.txt"].assert_eq(&unwitnessed(emitted, witnessed));
}

#[test]
fn sass() {
    let of_chip = |sm: &&Sm| {
        let emitted = hotshade_codegen::sass_opcodes(sm).into_iter();
        let kernels = concat!(env!("CARGO_MANIFEST_DIR"), "/../testing/witnesses/kernels");
        let witnessed = std::fs::read_to_string(format!("{kernels}/{}/opcodes.txt", sm.target));
        let missing = unwitnessed(emitted.map(|opcode| opcode.mnemonic()), &witnessed.unwrap());
        String::from_iter(
            missing
                .lines()
                .map(|name| format!("{}: {name}\n", sm.target)),
        )
    };
    expect_file!["unwitnessed_sass.txt"].assert_eq(&String::from_iter(Sm::ALL.iter().map(of_chip)));
}
