//! Reads a code object, ours or clang's, as a loader does.

use object::LittleEndian as LE;
use object::elf::{self, FileHeader64, Sym64};
use object::read::elf::{FileHeader, ProgramHeader, SymbolTable};
use rmpv::Value;

use super::{ENTRY_ALIGNMENT, KernelDescriptor, NOTE_OWNER, NT_AMDGPU_METADATA};
use crate::rdna::Processor;

type Header = FileHeader64<LE>;

/// Keeps a damaged address from asking for a huge image.
const MAX_IMAGE_BYTES: u64 = 1 << 28;
const MAX_METADATA_DEPTH: usize = 32;

/// A code object as it lies in a device's memory.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CodeObject {
    /// What it is built for.
    pub processor: &'static Processor,
    /// The loadable segments, each at its address.
    pub image: Vec<u8>,
    /// The kernels, in the order of the metadata.
    pub kernels: Vec<KernelEntry>,
}

/// One kernel of a [`CodeObject`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct KernelEntry {
    /// Its name.
    pub name: String,
    /// How its waves start.
    pub descriptor: KernelDescriptor,
    /// Where its first instruction is in the image.
    pub entry: u64,
    /// Its instructions, without padding.
    pub code: Vec<u32>,
    /// How many scalar registers the metadata counts.
    pub sgprs: u32,
    /// How many vector registers the metadata counts.
    pub vgprs: u32,
    /// The workgroup size, if the kernel requires one.
    pub workgroup_size: Option<[u32; 3]>,
}

/// Why [`read`] failed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum ReadError {
    #[error("it is not a well-formed 64-bit ELF file: {0}")]
    Elf(String),
    #[error("it is not a linked HSA code object")]
    NotHsa,
    #[error("it is not the code object of a vertex or fragment shader")]
    NotShader,
    #[error("it is for the chip with the ELF number {0:#x}, which Hotshade does not know")]
    OtherChip(u32),
    #[error("a segment lies outside the file or beyond {MAX_IMAGE_BYTES} bytes of addresses")]
    Segment,
    #[error("its metadata lacks a valid `{0}`")]
    Metadata(&'static str),
    #[error("kernel `{name}` {problem}")]
    Kernel { name: String, problem: &'static str },
}

fn malformed(error: object::Error) -> ReadError {
    ReadError::Elf(error.to_string())
}

/// What the code objects of all stages have in common.
pub(crate) struct Linked<'a> {
    pub processor: &'static Processor,
    pub image: Vec<u8>,
    symbols: SymbolTable<'a, Header>,
    pub metadata: Value,
}

impl<'a> Linked<'a> {
    /// Parses a file, or gives `other_kind` if it is not for `os_abi`.
    pub fn parse(bytes: &'a [u8], os_abi: u8, other_kind: ReadError) -> Result<Self, ReadError> {
        let header = Header::parse(bytes).map_err(malformed)?;
        header.endian().map_err(malformed)?;
        let kind = (
            header.e_machine(LE),
            header.e_ident.os_abi,
            header.e_type(LE),
        );
        if kind != (elf::EM_AMDGPU, os_abi, elf::ET_DYN) {
            return Err(other_kind);
        }
        let flags = header.e_flags(LE);
        let processor =
            Processor::from_elf_flags(flags).ok_or(ReadError::OtherChip(flags & 0xff))?;
        let image = image(header, bytes)?;
        let sections = header.sections(LE, bytes).map_err(malformed)?;
        Ok(Self {
            processor,
            image,
            symbols: sections
                .symbols(LE, bytes, elf::SHT_DYNSYM)
                .map_err(malformed)?,
            metadata: metadata(header, bytes)?,
        })
    }

    /// The address of the symbol with this name.
    pub fn address_of(&self, name: &str) -> Option<u64> {
        let mut symbols = self.symbols.iter();
        let symbol = symbols.find(|it| self.symbols.symbol_name(LE, it) == Ok(name.as_bytes()))?;
        Some(symbol.st_value.get(LE))
    }

    /// The image from `address` on.
    fn bytes_at(&self, address: u64) -> Option<&[u8]> {
        self.image.get(usize::try_from(address).ok()?..)
    }

    /// The instructions of the function that starts at `entry`.
    pub fn code_at(&self, entry: u64) -> Result<Vec<u32>, &'static str> {
        if !entry.is_multiple_of(ENTRY_ALIGNMENT as u64) {
            return Err("does not start at a multiple of 256");
        }
        let starts_there =
            |it: &&Sym64<LE>| it.st_type() == elf::STT_FUNC && it.st_value.get(LE) == entry;
        let function = self.symbols.iter().find(starts_there);
        let size = function.ok_or("has no symbol at its entry")?.st_size;
        let rest = self.bytes_at(entry);
        let code = rest.and_then(|rest| rest.get(..usize::try_from(size.get(LE)).ok()?));
        let words = code.ok_or("has its code outside the image")?.as_chunks().0;
        Ok(words.iter().map(|&word| u32::from_le_bytes(word)).collect())
    }
}

pub(crate) fn number(value: &Value) -> Option<u32> {
    u32::try_from(value.as_u64()?).ok()
}

/// Parses a code object.
pub fn read(bytes: &[u8]) -> Result<CodeObject, ReadError> {
    let file = Linked::parse(bytes, super::OSABI_AMDGPU_HSA, ReadError::NotHsa)?;
    let kernels = file.metadata["amdhsa.kernels"].as_array();
    let kernels = kernels.ok_or(ReadError::Metadata("amdhsa.kernels"))?.iter();
    let kernels = kernels.map(|entry| kernel(entry, &file));
    Ok(CodeObject {
        processor: file.processor,
        kernels: kernels.collect::<Result<_, _>>()?,
        image: file.image,
    })
}

fn image(header: &Header, bytes: &[u8]) -> Result<Vec<u8>, ReadError> {
    let mut image = Vec::new();
    let segments = header.program_headers(LE, bytes).map_err(malformed)?;
    for segment in segments
        .iter()
        .filter(|segment| segment.p_type(LE) == elf::PT_LOAD)
    {
        let data = segment.data(LE, bytes).map_err(|()| ReadError::Segment)?;
        let start = segment.p_vaddr(LE);
        let end = start.saturating_add(segment.p_memsz(LE).max(data.len() as u64));
        if end > MAX_IMAGE_BYTES {
            return Err(ReadError::Segment);
        }
        image.resize(image.len().max(end as usize), 0);
        image[start as usize..][..data.len()].copy_from_slice(data);
    }
    Ok(image)
}

fn metadata(header: &Header, bytes: &[u8]) -> Result<Value, ReadError> {
    let missing = || ReadError::Metadata("NT_AMDGPU_METADATA");
    for segment in header.program_headers(LE, bytes).map_err(malformed)? {
        for note in segment
            .notes(LE, bytes)
            .map_err(malformed)?
            .into_iter()
            .flatten()
        {
            let note = note.map_err(malformed)?;
            if note.name() == NOTE_OWNER && note.n_type(LE) == NT_AMDGPU_METADATA {
                let value =
                    rmpv::decode::read_value_with_max_depth(&mut note.desc(), MAX_METADATA_DEPTH);
                return value.map_err(|_| missing());
            }
        }
    }
    Err(missing())
}

fn kernel(metadata: &Value, file: &Linked<'_>) -> Result<KernelEntry, ReadError> {
    let text = |key: &'static str| metadata[key].as_str().ok_or(ReadError::Metadata(key));
    let count = |key: &'static str| number(&metadata[key]).ok_or(ReadError::Metadata(key));
    let (name, symbol) = (text(".name")?, text(".symbol")?);
    let broken = |problem| ReadError::Kernel {
        name: name.to_owned(),
        problem,
    };
    let address = file.address_of(symbol);
    let address = address.ok_or_else(|| broken("has no descriptor symbol"))?;
    let descriptor = file.bytes_at(address).and_then(<[u8]>::first_chunk);
    let descriptor = descriptor.ok_or_else(|| broken("has its descriptor outside the image"))?;
    let descriptor = KernelDescriptor::from_bytes(descriptor);
    let entry = address.wrapping_add_signed(descriptor.entry_offset);
    let code = file.code_at(entry).map_err(broken)?;
    let required = &metadata[".reqd_workgroup_size"];
    let axis = |axis: usize| number(&required[axis]);
    Ok(KernelEntry {
        name: name.to_owned(),
        descriptor,
        entry,
        code,
        sgprs: count(".sgpr_count")?,
        vgprs: count(".vgpr_count")?,
        workgroup_size: (|| Some([axis(0)?, axis(1)?, axis(2)?]))(),
    })
}
