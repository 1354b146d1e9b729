//! The ELF headers that both containers write.

use object::LittleEndian as LE;
use object::elf::{self, FileHeader64, Ident, ProgramHeader64, SectionHeader64};
use object::endian::{U16, U32, U64};

pub const HEADER_BYTES: usize = size_of::<FileHeader64<LE>>();

/// What a file is, and for which machine.
pub struct FileKind {
    pub os_abi: u8,
    pub abi_version: u8,
    pub file_type: u16,
    pub machine: u16,
    pub flags: u32,
}

/// Each table is given by its offset and its number of entries.
pub fn file_header(
    kind: FileKind,
    segments: (usize, usize),
    sections: (usize, usize),
    section_names: usize,
) -> FileHeader64<LE> {
    FileHeader64 {
        e_ident: Ident {
            magic: elf::ELFMAG,
            class: elf::ELFCLASS64,
            data: elf::ELFDATA2LSB,
            version: elf::EV_CURRENT,
            os_abi: kind.os_abi,
            abi_version: kind.abi_version,
            padding: [0; 7],
        },
        e_type: U16::new(LE, kind.file_type),
        e_machine: U16::new(LE, kind.machine),
        e_version: U32::new(LE, elf::EV_CURRENT.into()),
        e_entry: wide(0),
        e_phoff: wide(segments.0),
        e_shoff: wide(sections.0),
        e_flags: U32::new(LE, kind.flags),
        e_ehsize: narrow(HEADER_BYTES),
        e_phentsize: narrow(size_of::<ProgramHeader64<LE>>()),
        e_phnum: narrow(segments.1),
        e_shentsize: narrow(size_of::<SectionHeader64<LE>>()),
        e_shnum: narrow(sections.1),
        e_shstrndx: narrow(section_names),
    }
}

pub fn program_header(
    kind: u32,
    flags: u32,
    (offset, address, size): (usize, usize, usize),
    alignment: usize,
) -> ProgramHeader64<LE> {
    ProgramHeader64 {
        p_type: U32::new(LE, kind),
        p_flags: U32::new(LE, flags),
        p_offset: wide(offset),
        p_vaddr: wide(address),
        p_paddr: wide(address),
        p_filesz: wide(size),
        p_memsz: wide(size),
        p_align: wide(alignment),
    }
}

pub fn wide(value: usize) -> U64<LE> {
    U64::new(LE, value as u64)
}

pub fn narrow(value: usize) -> U16<LE> {
    U16::new(LE, value as u16)
}
