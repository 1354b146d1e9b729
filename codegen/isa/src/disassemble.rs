//! A whole code object as text.

use std::collections::BTreeSet;

use crate::hsa::{self, KernelEntry};
use crate::rdna::{self, Class, Decoded, Format, Generation};
use crate::{cubin, pal, sass};

/// Why [`disassemble`] failed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum DisassembleError {
    #[error("the code object cannot be read: {0}")]
    Container(#[from] hsa::ReadError),
    #[error("at {address:#x}: {error}")]
    Instruction {
        address: u64,
        error: rdna::DecodeError,
    },
    #[error("the cubin cannot be read: {0}")]
    Cubin(#[from] cubin::ReadError),
    #[error("at {address:#x}: {error}")]
    SassInstruction {
        address: u64,
        error: sass::DecodeError,
    },
}

/// The instructions of each kernel in `code_object`. For RDNA, `llvm-mc` assembles the text to the
/// same bytes, and a label is named after its address. SASS is in `nvdisasm`'s syntax.
pub fn disassemble(code_object: &[u8]) -> Result<String, DisassembleError> {
    if cubin::is_cubin(code_object) {
        return cubin::read(code_object)?.iter().map(sass_text).collect();
    }
    if pal::is_shader(code_object) {
        let shader = pal::read(code_object)?;
        let (name, vgprs, sgprs) = (shader.name.escape_debug(), shader.vgprs, shader.sgprs);
        let scratch = shader.scratch_bytes;
        let header =
            format!("; {name}: {vgprs} VGPRs, {sgprs} SGPRs, {scratch} bytes of scratch\n");
        return rdna_text(
            shader.processor.generation,
            header,
            shader.entry,
            &shader.code,
        );
    }
    let object = hsa::read(code_object)?;
    let text = |kernel| kernel_text(object.processor.generation, kernel);
    object.kernels.iter().map(text).collect()
}

fn sass_text(kernel: &cubin::KernelEntry) -> Result<String, DisassembleError> {
    let mut text = format!(
        "// {}: {} registers, {} bytes of shared memory, {} bytes of local memory\n",
        kernel.name.escape_debug(),
        kernel.registers,
        kernel.shared_bytes,
        kernel.local_bytes,
    );
    let addresses = (0..).step_by(sass::INSTRUCTION_BYTES as usize);
    for (address, &word) in addresses.zip(&kernel.code) {
        let inst = kernel
            .sm
            .decode(word)
            .map_err(|error| DisassembleError::SassInstruction { address, error })?;
        let line = kernel.sm.text(&inst, address) + " ;";
        text += &format!("    /*{address:04x}*/ {line:<63} // {}\n", inst.control);
    }
    Ok(text)
}

fn kernel_text(generation: Generation, kernel: &KernelEntry) -> Result<String, DisassembleError> {
    let header = format!(
        "; {}: {} VGPRs, {} SGPRs, {} bytes of LDS, {} bytes of scratch\n",
        kernel.name.escape_debug(),
        kernel.vgprs,
        kernel.sgprs,
        kernel.descriptor.lds_bytes,
        kernel.descriptor.scratch_bytes,
    );
    rdna_text(generation, header, kernel.entry, &kernel.code)
}

/// Appends the instructions that start at the address `entry` to `text`.
fn rdna_text(
    generation: Generation,
    mut text: String,
    entry: u64,
    code: &[u32],
) -> Result<String, DisassembleError> {
    let mut insts = Vec::new();
    let mut position = 0;
    while position < code.len() {
        let address = entry + 4 * position as u64;
        let decoded = rdna::decode(generation, &code[position..]);
        let decoded = decoded.map_err(|error| DisassembleError::Instruction { address, error })?;
        position += decoded.words;
        insts.push((address, decoded));
    }
    let starts_inst = |target: &u64| insts.binary_search_by_key(target, |inst| inst.0).is_ok();
    let label_of =
        |(address, decoded): &(u64, Decoded)| branch_target(*address, decoded).filter(starts_inst);
    let labels: BTreeSet<u64> = insts.iter().filter_map(label_of).collect();

    for inst @ (address, decoded) in &insts {
        if labels.contains(address) {
            text += &format!(".L{address:x}:\n");
        }
        let line = match label_of(inst) {
            Some(target) => format!("{} .L{target:x}", decoded.inst.opcode),
            None => decoded.to_string(),
        };
        text += &format!("    {line:<63} ; {address:#x}\n");
    }
    Ok(text)
}

fn branch_target(address: u64, decoded: &Decoded) -> Option<u64> {
    let info = decoded.inst.opcode.info();
    let is_relative = info.class == Class::Branch && info.format == Format::Sopp;
    is_relative.then(|| address.wrapping_add_signed(4 + 4 * i64::from(decoded.inst.imm)))
}
