//! Builds and runs small kernels, instruction by instruction.

use hotshade_device::{Device, Error, Workgroups};
use hotshade_emulator::Emulator;
use hotshade_isa::abi::{self, Reflection, Stage};
use hotshade_isa::rdna::{
    self, Counter, Generation, Inst, Opcode, Opcode::*, Operand, Processor, Waitcnt,
};
use hotshade_isa::{Target, hsa};

pub const NONE: Operand = Operand::NONE;
/// The descriptor of a buffer of [`WORDS`] words, each of which starts as 100 plus its index.
pub const BUFFER: Operand = s(4);
pub const WORDS: u32 = 64;
/// The offset of the invocation's own word, and of that of the same lane in the other wave.
pub const OWN: Operand = v(1);
pub const OTHER: Operand = v(2);

pub const fn v(number: u16) -> Operand {
    Operand::vgpr(number)
}

pub const fn s(number: u16) -> Operand {
    Operand::sgpr(number)
}

pub fn int(value: i32) -> Operand {
    Operand::inline_constant(value as u32).unwrap()
}

pub fn op(opcode: Opcode, dst: Operand, sources: &[Operand]) -> Inst {
    Inst::new(opcode, dst, sources)
}

pub fn control(opcode: Opcode) -> Inst {
    Inst::control(opcode, 0)
}

/// Moves any constant into a register of either file.
pub fn set(dst: Operand, value: u32) -> Inst {
    let opcode = if dst.is_vgpr() { VMovB32 } else { SMovB32 };
    op(opcode, dst, &[Operand::LITERAL]).with_literal(value)
}

pub fn load(dst: Operand, offset: Operand) -> Inst {
    op(BufferLoadB32, dst, &[offset, BUFFER])
}

/// Stores to the invocation's own word.
pub fn store(data: Operand) -> Inst {
    op(BufferStoreB32, NONE, &[OWN, BUFFER, NONE, data])
}

/// The one instruction that waits until `counter` is at most `count`.
pub fn wait(generation: Generation, counter: Counter, count: u8) -> Inst {
    let mut inst = control(SNop);
    Waitcnt::NONE
        .with(counter, count)
        .emit(generation, |opcode, imm| inst = Inst::control(opcode, imm));
    inst
}

pub fn vmcnt(count: u8) -> Inst {
    wait(Generation::Rdna3, Counter::Load, count)
}

pub fn lgkmcnt(count: u8) -> Inst {
    wait(Generation::Rdna3, Counter::Lds, count)
}

pub fn reflection(target: Target, name: &str, workgroup_size: [u32; 3]) -> Reflection {
    Reflection::new(target, name.into(), Stage::Compute, workgroup_size)
}

pub fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

pub fn words(bytes: &[u8]) -> Vec<u32> {
    bytes
        .as_chunks()
        .0
        .iter()
        .map(|&word| u32::from_le_bytes(word))
        .collect()
}

/// A kernel of two waves, with 16 VGPRs, 32 SGPRs, 256 bytes of LDS and 16 of scratch.
pub fn code_object(target: Target, body: &[Inst]) -> Vec<u8> {
    let processor = Processor::of(target).unwrap();
    let prologue = [
        op(SLoadB128, BUFFER, &[s(0)]),
        op(VLshlrevB32, OWN, &[int(2), v(0)]),
        op(VXorB32, OTHER, &[Operand::LITERAL, OWN]).with_literal(128),
        wait(processor.generation, Counter::Scalar, 0),
    ];
    let mut code = Vec::new();
    for inst in prologue.iter().chain(body).chain(&[control(SEndpgm)]) {
        rdna::encode(processor.generation, inst, &mut code);
    }
    let mut kernel = hsa::Kernel::new(processor, "test", &code, [WORDS, 1, 1]);
    (kernel.vgprs, kernel.sgprs) = (16, 32);
    (
        kernel.lds_bytes,
        kernel.scratch_bytes,
        kernel.argument_bytes,
    ) = (256, 16, 16);
    hsa::write(&kernel)
}

/// Runs `body` in each of `workgroups`, and gives the buffer.
pub fn launch(body: &[Inst], workgroups: u32) -> Result<Vec<u32>, Error> {
    launch_with_budget(body, workgroups, 100_000)
}

pub fn launch_with_budget(body: &[Inst], workgroups: u32, steps: u64) -> Result<Vec<u32>, Error> {
    let mut device = Emulator::new(Target::Gfx1100);
    device.set_step_budget(steps);
    launch_on(&mut device, body, workgroups)
}

pub fn launch_on(device: &mut Emulator, body: &[Inst], workgroups: u32) -> Result<Vec<u32>, Error> {
    let buffer = device.upload(&bytes(&Vec::from_iter(100..100 + WORDS)))?;
    let target = device.target();
    let kernel = device.load(
        &code_object(target, body),
        &reflection(target, "test", [WORDS, 1, 1]),
    )?;
    let descriptor = abi::buffer_descriptor(target, buffer.0, 4 * WORDS);
    device.launch(
        kernel,
        &bytes(&descriptor),
        Workgroups::Direct([workgroups, 1, 1]),
    )?;
    Ok(words(&device.download(buffer, 4 * WORDS as usize)?))
}

#[track_caller]
pub fn run(body: &[Inst]) -> Vec<u32> {
    launch(body, 1).unwrap()
}

/// Checks that `body` stops with a message that contains `cause`.
#[track_caller]
pub fn stops(body: &[Inst], cause: &str) {
    let error = launch(body, 1).unwrap_err().to_string();
    assert!(error.contains(cause), "{error}");
}

/// Checks that `body` runs, but stops with `cause` without its `index`th instruction.
#[track_caller]
pub fn needs(body: &[Inst], index: usize, cause: &str) -> Vec<u32> {
    stops(&[&body[..index], &body[index + 1..]].concat(), cause);
    run(body)
}
