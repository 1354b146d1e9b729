//! Writes down what each launch would start with, in place of running it.
//!
//! With RADV's default settings the emulator cannot run the driver's own shaders. Their registers can
//! still be compared with the code that they launch.

use std::fs::File;
use std::io::Write;

use anyhow::Result;
use hotshade_emulator::bare::Chip;

use crate::registers::{Register, Registers};

/// Appends a line of JSON. `size` is the launch's first number: its vertices, or its workgroups in x.
/// `programs` are the registers with the addresses of its stages' code.
pub fn launch(
    file: &mut File,
    chip: &Chip,
    registers: &Registers,
    size: u32,
    programs: &[Register],
) -> Result<()> {
    // A draw without a fragment shader leaves that address unset, or stale.
    let code = |&low: &Register| {
        chip.code_words(registers.address(low, low.plus(1)))
            .unwrap_or_default()
    };
    let code = Vec::from_iter(programs.iter().map(code));
    let set = Vec::from_iter(
        registers
            .iter()
            .map(|(register, value)| [register.0.into(), value]),
    );
    Ok(writeln!(
        file,
        r#"{{"size": {size}, "registers": {set:?}, "code": {code:?}}}"#
    )?)
}
