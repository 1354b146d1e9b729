//! Writes a cubin with one kernel: the sections, symbols and segments of ptxas 13.0, in its order.
//!
//! Nothing says which of them the driver needs, so none is left out.

use object::LittleEndian as LE;
use object::elf::{self, ProgramHeader64, SectionHeader64, Sym64};
use object::endian::{U16, U32, U64};
use object::pod::{bytes_of, bytes_of_slice};

use super::attribute::{self, put_byte, put_half, put_words};
use super::{
    ABI_VERSION, ARGUMENTS_OFFSET, EM_CUDA, Kernel, RESERVED_REGISTERS, SHARED_BASE, SM, STO_ENTRY,
    symbol_name,
};
use crate::elf::{FileKind, HEADER_BYTES, file_header, program_header};
use crate::sass::{self, Control, INSTRUCTION_BYTES, Inst, Opcode};

const KIND: FileKind = FileKind {
    os_abi: 0x41,
    abi_version: ABI_VERSION,
    file_type: elf::ET_EXEC,
    machine: EM_CUDA,
    flags: 0x0600_0004 | (SM as u32) << 8,
};
/// CUDA 13.0.
const TOOLKIT_VERSION: u32 = 130;
const STO_RESERVED_SHARED: u8 = 0xa0;
const R_CUDA_64: u32 = 2;

/// Code ends on a line of this size, and at least one line of padding feeds the prefetcher.
const CODE_LINE: usize = 128;
const OPCODE_MASK: u128 = 0xfff;

/// Says that the code runs on this chip alone, in attribute records.
const COMPATIBILITY: [u32; 9] = [
    0x0902,
    0x01_0202,
    0x05_0502,
    0x0101_0703,
    0x0302,
    0x01_0602,
    0x08_0b04,
    0,
    0,
];
/// The four lists of a call graph, all empty.
const CALL_GRAPH: [u32; 8] = [0, !0, 0, !1, 0, !2, 0, !3];
/// DWARF's common entry, and the head of the kernel's own, whose address is relocated.
#[rustfmt::skip]
const FRAME_HEAD: [u32; 19] = [
    !0, 0x24, 0, !0, !0, 0x7c04_0003, !0, 0x8081_0c0f, 0x0800_2880, 0x2880_81ff, 0x8080_8108, 0x28,
    !0, 0x24, 0, 0, 0, 0, 0,
];
const FRAME_ADDRESS_OFFSET: u32 = 0x44;
/// The frame is at `R1`.
const FRAME_RULES: [u32; 3] = [0x8080_810c, 0x28, 0];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Section {
    Null,
    HeaderNames,
    SymbolNames,
    Symbols,
    Frame,
    ToolNote,
    CudaNote,
    Info,
    Compatibility,
    KernelInfo,
    CallGraph,
    TextRelocations,
    FrameRelocations,
    Data,
    Text,
    Shared,
    ReservedShared,
    LaunchBank,
}

/// A section, its name, type, flags, link, alignment and entry size. The kernel's name follows a
/// name that ends with a dot.
type Row = (Section, &'static str, u32, u32, Section, usize, u64);

#[rustfmt::skip]
const SECTIONS: [Row; 18] = {
    use Section::*;
    use elf::{SHF_ALLOC as ALLOC, SHF_INFO_LINK as INFO, SHF_WRITE as WRITE, SHT_LOPROC};
    [
        (Null,             "",                      elf::SHT_NULL,     0,                          Null,        0,   0),
        (HeaderNames,      ".shstrtab",             elf::SHT_STRTAB,   0,                          Null,        1,   0),
        (SymbolNames,      ".strtab",               elf::SHT_STRTAB,   0,                          Null,        1,   0),
        (Symbols,          ".symtab",               elf::SHT_SYMTAB,   0,                          SymbolNames, 8,   24),
        (Frame,            ".debug_frame",          elf::SHT_PROGBITS, 0,                          Null,        1,   0),
        (ToolNote,         ".note.nv.tkinfo",       elf::SHT_NOTE,     0x200_0000,                 Null,        4,   0),
        (CudaNote,         ".note.nv.cuinfo",       elf::SHT_NOTE,     0x100_0000 | INFO,          ToolNote,    4,   0),
        (Info,             ".nv.info",              SHT_LOPROC,        0,                          Symbols,     4,   0),
        (Compatibility,    ".nv.compat",            SHT_LOPROC + 0x86, 0,                          Null,        4,   0),
        (KernelInfo,       ".nv.info.",             SHT_LOPROC,        INFO,                       Symbols,     4,   0),
        (CallGraph,        ".nv.callgraph",         SHT_LOPROC + 1,    0,                          Symbols,     4,   8),
        (TextRelocations,  ".rela.text.",           elf::SHT_RELA,     INFO,                       Symbols,     8,   24),
        (FrameRelocations, ".rela.debug_frame",     elf::SHT_RELA,     INFO,                       Symbols,     8,   24),
        (Data,             ".nv.constant3",         elf::SHT_PROGBITS, ALLOC,                      Null,        16,  0),
        (Text,             ".text.",                elf::SHT_PROGBITS, ALLOC | elf::SHF_EXECINSTR, Symbols,     128, 0),
        (Shared,           ".nv.shared.",           elf::SHT_NOBITS,   ALLOC | WRITE | INFO,       Null,        16,  0),
        (ReservedShared,   ".nv.shared.reserved.0", elf::SHT_NOBITS,   ALLOC | WRITE,              Null,        1,   0),
        (LaunchBank,       ".nv.constant0.",        elf::SHT_PROGBITS, ALLOC | INFO,               Null,        4,   0),
    ]
};

/// The cubin for `kernel`, which must be within this module's limits. The same kernel always gives
/// the same bytes.
pub fn write(kernel: &Kernel<'_>) -> Vec<u8> {
    let mut writer = Writer::new(kernel);
    let mut headers = Vec::with_capacity(SECTIONS.len());
    for row in &SECTIONS {
        if writer.has(row.0) {
            headers.push(writer.section(row));
        }
    }
    let Writer {
        mut file, indices, ..
    } = writer;
    let section_headers = align(&mut file, 8);
    file.extend_from_slice(bytes_of_slice(&headers));

    let program_headers = file.len();
    let loaded = [
        (Section::Data, elf::PF_R),
        (Section::Text, elf::PF_R | elf::PF_X),
        (Section::ReservedShared, elf::PF_R | elf::PF_W),
        (Section::LaunchBank, elf::PF_R),
    ];
    let loaded = loaded.map(|(section, flags)| (usize::from(indices[section as usize]), flags));
    let segments = 2 + loaded.iter().filter(|(index, _)| *index != 0).count();
    let table = (
        program_headers,
        0,
        segments * size_of::<ProgramHeader64<LE>>(),
    );
    for kind in [elf::PT_PHDR, elf::PT_LOAD] {
        file.extend_from_slice(bytes_of(&program_header(kind, elf::PF_R, table, 8)));
    }
    for (index, flags) in loaded.into_iter().filter(|(index, _)| *index != 0) {
        let (offset, size) = (
            headers[index].sh_offset.get(LE),
            headers[index].sh_size.get(LE),
        );
        let mut segment =
            program_header(elf::PT_LOAD, flags, (offset as usize, 0, size as usize), 8);
        if flags & elf::PF_W != 0 {
            segment.p_memsz = headers[usize::from(indices[Section::Shared as usize])].sh_size;
        }
        file.extend_from_slice(bytes_of(&segment));
    }
    let names = Section::HeaderNames as usize;
    let header = file_header(
        KIND,
        (program_headers, segments),
        (section_headers, headers.len()),
        names,
    );
    file[..HEADER_BYTES].copy_from_slice(bytes_of(&header));
    file
}

fn align(file: &mut Vec<u8>, alignment: usize) -> usize {
    file.resize(file.len().next_multiple_of(alignment), 0);
    file.len()
}

fn put(file: &mut Vec<u8>, words: &[u32]) {
    file.extend(words.iter().flat_map(|word| word.to_le_bytes()));
}

struct Writer<'a> {
    kernel: &'a Kernel<'a>,
    file: Vec<u8>,
    /// Each section's index, or zero if the kernel does not need it.
    indices: [u16; SECTIONS.len()],
    /// Both string tables are the same, so a section and its symbol share the offset of their name.
    strings: Vec<u8>,
    names: [u32; SECTIONS.len()],
    symbols: Vec<Sym64<LE>>,
}

impl<'a> Writer<'a> {
    fn new(kernel: &'a Kernel<'a>) -> Self {
        let variable_bytes =
            size_of_val(kernel.code) + kernel.constant_data.len() + kernel.argument_bytes as usize;
        let mut writer = Self {
            kernel,
            file: Vec::with_capacity(variable_bytes + 5000),
            indices: [0; SECTIONS.len()],
            strings: Vec::with_capacity(512),
            names: [0; SECTIONS.len()],
            symbols: Vec::with_capacity(16),
        };
        writer.file.resize(HEADER_BYTES, 0);
        let name = symbol_name(kernel.name);
        let mut count = 0;
        for (section, prefix, ..) in SECTIONS {
            if writer.has(section) {
                let owner = if prefix.ends_with('.') { &name } else { "" };
                writer.names[section as usize] = writer.string(prefix, owner);
                writer.indices[section as usize] = count;
                count += 1;
            }
        }
        writer.add_symbols(&name);
        writer
    }

    fn has(&self, section: Section) -> bool {
        match section {
            Section::Data => !self.kernel.constant_data.is_empty(),
            Section::Shared | Section::TextRelocations => self.kernel.shared_bytes != 0,
            _ => true,
        }
    }

    fn string(&mut self, first: &str, second: &str) -> u32 {
        let offset = self.strings.len() as u32;
        for part in [first, second, "\0"] {
            self.strings.extend_from_slice(part.as_bytes());
        }
        offset
    }

    fn add_symbols(&mut self, name: &str) {
        use Section::{
            CallGraph, CudaNote, Data, Frame, LaunchBank, Null, ReservedShared, Shared, Text,
            ToolNote,
        };
        use elf::{STB_GLOBAL, STB_LOCAL, STB_WEAK, STT_FUNC, STT_NOTYPE, STT_OBJECT};
        self.symbols.push(Sym64::default());
        self.section_symbols(&[ToolNote, CudaNote, Text, Shared]);
        self.symbol(
            ".nv.reservedSmem.offset0",
            (STB_WEAK, STT_OBJECT, 0),
            Null,
            4,
        );
        let alias = (STB_WEAK, STT_NOTYPE, STO_RESERVED_SHARED);
        self.symbol("__nv_reservedSMEM_offset_0_alias", alias, ReservedShared, 0);
        if self.has(Data) {
            self.section_symbols(&[Data]);
            self.symbol(
                "$constants",
                (STB_LOCAL, STT_OBJECT, 0),
                Data,
                self.kernel.constant_data.len(),
            );
        }
        if self.has(Shared) {
            self.symbol("", (STB_LOCAL, STT_NOTYPE, elf::STV_INTERNAL), Null, 0);
        }
        self.section_symbols(&[Frame, CallGraph]);
        self.symbol(
            name,
            (STB_GLOBAL, STT_FUNC, STO_ENTRY),
            Text,
            self.text_bytes(),
        );
        self.section_symbols(&[LaunchBank]);
    }

    fn symbol(
        &mut self,
        name: &str,
        (binding, kind, other): (u8, u8, u8),
        section: Section,
        size: usize,
    ) {
        let name = match (kind, name) {
            (elf::STT_SECTION, _) => self.names[section as usize],
            (_, "") => 0,
            _ => self.string(name, ""),
        };
        self.symbols.push(Sym64 {
            st_name: U32::new(LE, name),
            st_info: binding << 4 | kind,
            st_other: other,
            st_shndx: U16::new(LE, self.indices[section as usize]),
            st_value: U64::new(LE, 0),
            st_size: U64::new(LE, size as u64),
        });
    }

    fn section_symbols(&mut self, sections: &[Section]) {
        for &section in sections {
            if self.has(section) {
                self.symbol("", (elf::STB_LOCAL, elf::STT_SECTION, 0), section, 0);
            }
        }
    }

    /// The launch bank's symbol follows it, and is the last.
    fn kernel_symbol(&self) -> u32 {
        self.symbols.len() as u32 - 2
    }

    fn text_bytes(&self) -> usize {
        (size_of_val(self.kernel.code) + INSTRUCTION_BYTES as usize).next_multiple_of(CODE_LINE)
            + CODE_LINE
    }

    /// Appends a section, and returns its header.
    fn section(&mut self, row: &Row) -> SectionHeader64<LE> {
        let &(section, _, kind, flags, link, alignment, entry_size) = row;
        let offset = if section == Section::Null {
            0
        } else {
            align(&mut self.file, alignment)
        };
        self.contents(section);
        let size = match section {
            Section::Null => 0,
            Section::Shared => u64::from(SHARED_BASE) + u64::from(self.kernel.shared_bytes),
            _ => (self.file.len() - offset) as u64,
        };
        let index = |section: Section| u32::from(self.indices[section as usize]);
        let info = match section {
            Section::Symbols => self.symbols.len() as u32,
            Section::CudaNote => index(Section::Compatibility),
            Section::FrameRelocations => index(Section::Frame),
            Section::Text => self.kernel_symbol(),
            _ if flags & elf::SHF_INFO_LINK != 0 => index(Section::Text),
            _ => 0,
        };
        SectionHeader64 {
            sh_name: U32::new(LE, self.names[section as usize]),
            sh_type: U32::new(LE, kind),
            sh_flags: U64::new(LE, flags.into()),
            sh_addr: U64::new(LE, 0),
            sh_offset: U64::new(LE, offset as u64),
            sh_size: U64::new(LE, size),
            sh_link: U32::new(LE, index(link)),
            sh_info: U32::new(LE, info),
            sh_addralign: U64::new(LE, alignment as u64),
            sh_entsize: U64::new(LE, entry_size),
        }
    }

    fn contents(&mut self, section: Section) {
        let (kernel, symbol, text_bytes) = (self.kernel, self.kernel_symbol(), self.text_bytes());
        let file = &mut self.file;
        match section {
            Section::Null
            | Section::TextRelocations
            | Section::Shared
            | Section::ReservedShared => {}
            Section::HeaderNames | Section::SymbolNames => file.extend_from_slice(&self.strings),
            Section::Symbols => file.extend_from_slice(bytes_of_slice(&self.symbols)),
            Section::Frame => {
                put(file, &FRAME_HEAD);
                put(file, &[text_bytes as u32, 0]);
                put(file, &FRAME_RULES);
            }
            Section::FrameRelocations => {
                put(file, &[FRAME_ADDRESS_OFFSET, 0, R_CUDA_64, symbol, 0, 0])
            }
            // A version, and the offsets of a file name, a tool, its version, branch and arguments.
            Section::ToolNote => note(file, 2000, &[2, 0, 1, 0, 0, 0], b"\0hotshade\0\0\0"),
            Section::CudaNote => note(file, 1000, &[2 | u32::from(SM) << 16, TOOLKIT_VERSION], &[]),
            Section::Info => {
                put_words(
                    file,
                    attribute::REGCOUNT,
                    &[symbol, kernel.registers + RESERVED_REGISTERS],
                );
                put_words(file, attribute::FRAME_SIZE, &[symbol, kernel.local_bytes]);
                put_words(
                    file,
                    attribute::MIN_STACK_SIZE,
                    &[symbol, kernel.local_bytes],
                );
            }
            Section::Compatibility => put(file, &COMPATIBILITY),
            Section::KernelInfo => kernel_info(file, kernel, symbol + 1),
            Section::CallGraph => put(file, &CALL_GRAPH),
            Section::Data => file.extend_from_slice(kernel.constant_data),
            Section::Text => text(file, kernel.code, text_bytes),
            Section::LaunchBank => {
                file.resize(
                    file.len() + usize::from(ARGUMENTS_OFFSET) + kernel.argument_bytes as usize,
                    0,
                );
            }
        }
    }
}

fn note(file: &mut Vec<u8>, kind: u32, words: &[u32], strings: &[u8]) {
    const OWNER: &[u8] = b"NVIDIA Corp\0";
    put(
        file,
        &[
            OWNER.len() as u32,
            (size_of_val(words) + strings.len()) as u32,
            kind,
        ],
    );
    file.extend_from_slice(OWNER);
    put(file, words);
    file.extend_from_slice(strings);
}

fn kernel_info(file: &mut Vec<u8>, kernel: &Kernel<'_>, bank_symbol: u32) {
    let offsets_of = |opcode| {
        let number = sass::encode(&Inst::new(opcode)) & OPCODE_MASK;
        let words = (0..).zip(kernel.code);
        words.filter_map(move |(index, word)| {
            (word & OPCODE_MASK == number).then_some(index * INSTRUCTION_BYTES)
        })
    };
    let arguments = kernel.argument_bytes;
    put_words(file, attribute::CUDA_API_VERSION, &[TOOLKIT_VERSION]);
    if arguments != 0 {
        put_words(
            file,
            attribute::KPARAM_INFO,
            &[0, 0, arguments << 18 | 0x1f000],
        );
    }
    put_half(file, attribute::SPARSE_MMA_MASK, 0);
    put_half(file, attribute::MAXREG_COUNT, 255);
    if kernel.barriers != 0 {
        put_byte(file, attribute::NUM_BARRIERS, kernel.barriers);
    }
    put_half(file, attribute::MERCURY_ISA_VERSION, 0x101);
    let exits: Vec<u32> = offsets_of(Opcode::Exit).collect();
    for exits in exits.chunks(attribute::MAX_WORDS) {
        put_words(file, attribute::EXIT_INSTR_OFFSETS, exits);
    }
    put_words(file, attribute::REQNTID, &kernel.workgroup_size);
    if offsets_of(Opcode::Bssy).next().is_some() {
        put_words(file, attribute::CRS_STACK_SIZE, &[0]);
    }
    if arguments != 0 {
        put_half(file, attribute::CBANK_PARAM_SIZE, arguments as u16);
        put_words(
            file,
            attribute::PARAM_CBANK,
            &[bank_symbol, u32::from(ARGUMENTS_OFFSET) | arguments << 16],
        );
    }
    put_words(file, attribute::SW_WAR, &[8]);
}

fn text(file: &mut Vec<u8>, code: &[u128], bytes: usize) {
    let [mut spin, mut nop] = [Opcode::Bra, Opcode::Nop].map(Inst::new);
    spin.offset = -INSTRUCTION_BYTES.cast_signed();
    [spin.control, nop.control] = [Control::stall(0); 2];
    let padding = std::iter::once(sass::encode(&spin)).chain(std::iter::repeat(sass::encode(&nop)));
    for word in code
        .iter()
        .copied()
        .chain(padding)
        .take(bytes / INSTRUCTION_BYTES as usize)
    {
        file.extend_from_slice(&word.to_le_bytes());
    }
}
