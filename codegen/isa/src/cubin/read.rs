//! Reads a cubin, ours or ptxas's, as a loader does.

use object::LittleEndian as LE;
use object::elf::{self, FileHeader64};
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader, SectionTable};

use super::{ABI_VERSION, Kernel, RESERVED_REGISTERS, STO_ENTRY, attribute, is_cubin};
use crate::sass::{INSTRUCTION_BYTES, Opcode, Sm};

type Header = FileHeader64<LE>;

/// One kernel of a cubin. The fields mean what those of [`Kernel`] do.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct KernelEntry {
    pub sm: &'static Sm,
    pub name: String,
    pub code: Vec<u128>,
    pub constant_data: Vec<u8>,
    pub registers: u32,
    pub shared_bytes: u32,
    pub local_bytes: u32,
    pub barriers: u8,
    pub argument_bytes: u32,
    /// The workgroup size, if the kernel requires one.
    pub workgroup_size: Option<[u32; 3]>,
}

impl KernelEntry {
    /// The same kernel for [`write()`](super::write), with this workgroup size.
    pub fn to_kernel(&self, workgroup_size: [u32; 3]) -> Kernel<'_> {
        Kernel {
            sm: self.sm,
            name: &self.name,
            code: &self.code,
            constant_data: &self.constant_data,
            registers: self.registers,
            shared_bytes: self.shared_bytes,
            local_bytes: self.local_bytes,
            barriers: self.barriers,
            argument_bytes: self.argument_bytes,
            workgroup_size,
        }
    }
}

/// Why [`read`] failed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum ReadError {
    #[error("it is not a well-formed 64-bit ELF file: {0}")]
    Elf(String),
    #[error("it is not a linked cubin of version {ABI_VERSION}")]
    NotCubin,
    #[error("it is for sm_{0}, which Hotshade does not know")]
    OtherChip(u8),
    #[error("kernel `{name}` {problem}")]
    Kernel { name: String, problem: &'static str },
}

/// The kernels of a cubin, in the order of their symbols.
pub fn read(bytes: &[u8]) -> Result<Vec<KernelEntry>, ReadError> {
    let malformed = |error: object::Error| ReadError::Elf(error.to_string());
    let header = Header::parse(bytes).map_err(malformed)?;
    if !is_cubin(bytes)
        || header.e_type(LE) != elf::ET_EXEC
        || header.e_ident.abi_version != ABI_VERSION
    {
        return Err(ReadError::NotCubin);
    }
    let chip = (header.e_flags(LE) >> 8) as u8;
    let sm = Sm::ALL.iter().find(|sm| sm.number == chip);
    let sm = *sm.ok_or(ReadError::OtherChip(chip))?;
    let sections = header.sections(LE, bytes).map_err(malformed)?;
    // The driver is given no length, so all that the headers name must be there.
    for segment in header.program_headers(LE, bytes).map_err(malformed)? {
        let cut_short = |()| ReadError::Elf("a segment lies outside the file".to_owned());
        segment.data(LE, bytes).map_err(cut_short)?;
    }
    for section in sections.iter() {
        section.data(LE, bytes).map_err(malformed)?;
    }
    let symbols = sections
        .symbols(LE, bytes, elf::SHT_SYMTAB)
        .map_err(malformed)?;
    let file = File {
        sm,
        bytes,
        sections,
    };
    let mut kernels = Vec::new();
    for (index, symbol) in (0..).zip(symbols.iter()) {
        if symbol.st_type() == elf::STT_FUNC && symbol.st_other & STO_ENTRY != 0 {
            let name = String::from_utf8_lossy(symbols.symbol_name(LE, symbol).map_err(malformed)?);
            let refuse = |problem| ReadError::Kernel {
                name: name.to_string(),
                problem,
            };
            kernels.push(file.kernel(&name, index).map_err(refuse)?);
        }
    }
    Ok(kernels)
}

struct File<'a> {
    sm: &'static Sm,
    bytes: &'a [u8],
    sections: SectionTable<'a, Header>,
}

impl<'a> File<'a> {
    fn section(&self, prefix: &str, name: &str) -> Option<&'a elf::SectionHeader64<LE>> {
        let name = [prefix, name].concat();
        Some(self.sections.section_by_name(LE, name.as_bytes())?.1)
    }

    fn data(&self, prefix: &str, name: &str) -> Option<&'a [u8]> {
        self.section(prefix, name)?.data(LE, self.bytes).ok()
    }

    fn kernel(&self, name: &str, symbol: u32) -> Result<KernelEntry, &'static str> {
        let records = |prefix, name| {
            self.data(prefix, name)
                .and_then(attribute::parse)
                .ok_or("lacks its attributes")
        };
        let (of_all, own) = (records(".nv.info", "")?, records(".nv.info.", name)?);
        let by_symbol = |wanted| {
            of_all.iter().find_map(|(id, words)| match words[..] {
                [owner, value] if *id == wanted && owner == symbol => Some(value),
                _ => None,
            })
        };
        let words = |wanted| {
            own.iter()
                .find(|(id, _)| *id == wanted)
                .map(|(_, words)| &words[..])
        };
        let value = |wanted| words(wanted).and_then(<[u32]>::first).copied().unwrap_or(0);
        let registers = by_symbol(attribute::REGCOUNT).ok_or("has no register count")?;
        let shared_end = self
            .section(".nv.shared.", name)
            .map_or(0, |section| section.sh_size(LE));
        let shared_end = u32::try_from(shared_end).map_err(|_| "has too much shared memory")?;
        Ok(KernelEntry {
            sm: self.sm,
            name: name.to_owned(),
            code: code(self.sm, self.data(".text.", name).ok_or("has no code")?)?,
            constant_data: self.data(".nv.constant3", "").unwrap_or_default().to_vec(),
            registers: registers.saturating_sub(RESERVED_REGISTERS),
            shared_bytes: shared_end.saturating_sub(self.sm.generation.shared_base),
            local_bytes: by_symbol(attribute::MIN_STACK_SIZE).unwrap_or(0),
            barriers: value(attribute::NUM_BARRIERS) as u8,
            argument_bytes: value(attribute::CBANK_PARAM_SIZE),
            workgroup_size: words(attribute::REQNTID).and_then(|words| words.try_into().ok()),
        })
    }
}

/// The instructions before the branch to itself and the `NOP`s that end a text section.
fn code(sm: &Sm, text: &[u8]) -> Result<Vec<u128>, &'static str> {
    let words = text.as_chunks().0.iter();
    let mut code: Vec<u128> = words.copied().map(u128::from_le_bytes).collect();
    while let Some(Ok(inst)) = code.pop().map(|word| sm.decode(word)) {
        match inst.opcode {
            Opcode::Nop => {}
            Opcode::Bra if inst.offset == -INSTRUCTION_BYTES.cast_signed() => return Ok(code),
            _ => break,
        }
    }
    Err("does not end with a branch to itself")
}
