//! The compiler and the emulator could misread an opcode alike. So each one that the compiler emits
//! must also run in the emulator in a vendor compiler's kernel, or be listed as lacking that.

use expect_test::expect_file;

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
    let witnessed = include_str!("../../../runtime/emulator/tests/kernels/opcodes.txt");
    expect_file!["unwitnessed_rdna.txt"].assert_eq(&unwitnessed(emitted, witnessed));
}

#[test]
fn sass() {
    let emitted = hotshade_codegen::sass_opcodes()
        .into_iter()
        .map(|opcode| opcode.mnemonic());
    let witnessed = include_str!("../../../runtime/emulator/tests/kernels/sass-opcodes.txt");
    expect_file!["unwitnessed_sass.txt"].assert_eq(&unwitnessed(emitted, witnessed));
}
