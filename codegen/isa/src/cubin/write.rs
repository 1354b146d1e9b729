//! Writes a cubin with one kernel: the sections, symbols and segments of ptxas 13.0, in its order.
//!
//! Nothing says which of them the driver needs, so none is left out.

use object::LittleEndian as LE;
use object::elf::{self, ProgramHeader64, SectionHeader64, Sym64};
use object::endian::{U16, U32, U64};
use object::pod::{bytes_of, bytes_of_slice};

use super::attribute::{self, put_words};
use super::{
    ABI_VERSION, EM_CUDA, Kernel, Layout, RESERVED_REGISTERS, STO_ENTRY, TOOLKIT_VERSION, info,
    symbol_name,
};
use crate::elf::{FileKind, HEADER_BYTES, file_header, program_header};
use crate::sass::{Control, INSTRUCTION_BYTES, Inst, Opcode};

const STO_RESERVED_SHARED: u8 = 0xa0;
const R_CUDA_64: u32 = 2;

/// Code ends on a line of this size, and at least one line of padding feeds the prefetcher.
const CODE_LINE: usize = 128;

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
/// ptxas writes this one rule for relocations, whether any needs it or not.
const RELOCATION_ACTIONS: [u32; 4] = [0x73, 0, 0x1100_0000, 0x3605_0025];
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
    RelocationActions,
    TextRelocations,
    FrameRelocations,
    PlainFrameRelocations,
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
const SECTIONS: [Row; 20] = {
    use Section::*;
    use elf::{SHF_ALLOC as ALLOC, SHF_INFO_LINK as INFO, SHF_WRITE as WRITE, SHT_LOPROC};
    [
        (Null,             "",                      elf::SHT_NULL,     0,                          Null,        0,   0),
        (HeaderNames,      ".shstrtab",             elf::SHT_STRTAB,   0,                          Null,        1,   0),
        (SymbolNames,      ".strtab",               elf::SHT_STRTAB,   0,                          Null,        1,   0),
        (Symbols,          ".symtab",               elf::SHT_SYMTAB,   0,                          SymbolNames, 8,   24),
        (Frame,            ".debug_frame",          elf::SHT_PROGBITS, 0,                          Null,        1,   0),
        (ToolNote,         ".note.nv.tkinfo",       elf::SHT_NOTE,     0x200_0000,                 Null,        4,   0),
        (CudaNote,         ".note.nv.cuinfo",       elf::SHT_NOTE,     0x100_0000,                 ToolNote,    4,   0),
        (Info,             ".nv.info",              SHT_LOPROC,        0,                          Symbols,     4,   0),
        (Compatibility,    ".nv.compat",            SHT_LOPROC + 0x86, 0,                          Null,        4,   0),
        (KernelInfo,       ".nv.info.",             SHT_LOPROC,        INFO,                       Symbols,     4,   0),
        (CallGraph,        ".nv.callgraph",         SHT_LOPROC + 1,    0,                          Symbols,     4,   8),
        (RelocationActions, ".nv.rel.action",       SHT_LOPROC + 0xb,  0,                          Null,        8,   8),
        (TextRelocations,  ".rela.text.",           elf::SHT_RELA,     INFO,                       Symbols,     8,   24),
        (FrameRelocations, ".rela.debug_frame",     elf::SHT_RELA,     INFO,                       Symbols,     8,   24),
        (PlainFrameRelocations, ".rel.debug_frame", elf::SHT_REL,      INFO,                       Symbols,     8,   16),
        (Data,             ".nv.constant3",         elf::SHT_PROGBITS, ALLOC,                      Null,        16,  0),
        (Text,             ".text.",                elf::SHT_PROGBITS, ALLOC | elf::SHF_EXECINSTR, Symbols,     128, 0),
        (Shared,           ".nv.shared.",           elf::SHT_NOBITS,   ALLOC | WRITE | INFO,       Null,        16,  0),
        (ReservedShared,   ".nv.shared.reserved.0", elf::SHT_NOBITS,   ALLOC | WRITE,              Null,        1,   0),
        (LaunchBank,       ".nv.constant0.",        elf::SHT_PROGBITS, ALLOC | INFO,               Null,        4,   0),
    ]
};

/// The sections of a layout, in order.
#[rustfmt::skip]
fn order(layout: Layout) -> &'static [Section] {
    use Section::*;
    match layout {
        Layout::Ampere => &[
            Null, HeaderNames, SymbolNames, Symbols, Frame, ToolNote, CudaNote, Info, KernelInfo,
            CallGraph, RelocationActions, PlainFrameRelocations, Data, LaunchBank, Text, Shared,
        ],
        Layout::Hopper => &[
            Null, HeaderNames, SymbolNames, Symbols, Frame, ToolNote, CudaNote, Info, Compatibility,
            KernelInfo, CallGraph, TextRelocations, FrameRelocations, Data, Text, Shared,
            ReservedShared, LaunchBank,
        ],
    }
}

/// The cubin for `kernel`, which must be within this module's limits. The same kernel always gives
/// the same bytes.
pub fn write(kernel: &Kernel<'_>) -> Vec<u8> {
    let mut writer = Writer::new(kernel);
    let mut headers = Vec::with_capacity(SECTIONS.len());
    for &section in order(writer.layout) {
        if writer.has(section) {
            headers.push(writer.section(&SECTIONS[section as usize]));
        }
    }
    let section_headers = align(&mut writer.file, 8);
    writer.file.extend_from_slice(bytes_of_slice(&headers));
    let segments = writer.segments(&headers);

    let mut file = writer.file;
    let kind = FileKind {
        os_abi: 0x41,
        abi_version: ABI_VERSION,
        file_type: elf::ET_EXEC,
        machine: EM_CUDA,
        flags: 0x0600_0004 | u32::from(kernel.sm.number) << 8,
    };
    let header = file_header(
        kind,
        (file.len(), segments.len()),
        (section_headers, headers.len()),
        Section::HeaderNames as usize,
    );
    file.extend_from_slice(bytes_of_slice(&segments));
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
    layout: Layout,
    file: Vec<u8>,
    /// Each section's index, or zero if the kernel does not need it.
    indices: [u16; SECTIONS.len()],
    /// Both string tables are the same, so a section and its symbol share the offset of their name.
    strings: Vec<u8>,
    names: [u32; SECTIONS.len()],
    symbols: Vec<Sym64<LE>>,
    kernel_symbol: u32,
    bank_symbol: u32,
}

impl<'a> Writer<'a> {
    fn new(kernel: &'a Kernel<'a>) -> Self {
        let variable_bytes =
            size_of_val(kernel.code) + kernel.constant_data.len() + kernel.argument_bytes as usize;
        let mut writer = Self {
            kernel,
            layout: kernel.sm.generation.layout,
            file: Vec::with_capacity(variable_bytes + 5000),
            indices: [0; SECTIONS.len()],
            strings: Vec::with_capacity(512),
            names: [0; SECTIONS.len()],
            symbols: Vec::with_capacity(16),
            kernel_symbol: 0,
            bank_symbol: 0,
        };
        writer.file.resize(HEADER_BYTES, 0);
        let name = symbol_name(kernel.name);
        let mut count = 0;
        for &section in order(writer.layout) {
            if writer.has(section) {
                let (_, prefix, ..) = SECTIONS[section as usize];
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
        use Section::*;
        use elf::{STB_GLOBAL, STB_LOCAL, STB_WEAK, STT_FUNC, STT_NOTYPE, STT_OBJECT};
        let is_hopper = self.layout == Layout::Hopper;
        self.symbols.push(Sym64::default());
        self.section_symbols(&[ToolNote, CudaNote, Text, Shared]);
        if is_hopper {
            self.symbol(
                ".nv.reservedSmem.offset0",
                (STB_WEAK, STT_OBJECT, 0),
                Null,
                4,
            );
            let alias = (STB_WEAK, STT_NOTYPE, STO_RESERVED_SHARED);
            self.symbol("__nv_reservedSMEM_offset_0_alias", alias, ReservedShared, 0);
        }
        if self.has(Data) {
            self.section_symbols(&[Data]);
            let bytes = self.kernel.constant_data.len();
            self.symbol("$constants", (STB_LOCAL, STT_OBJECT, 0), Data, bytes);
        }
        if !is_hopper {
            self.add_bank_symbol();
        } else if self.has(Shared) {
            self.symbol("", (STB_LOCAL, STT_NOTYPE, elf::STV_INTERNAL), Null, 0);
        }
        self.section_symbols(&[Frame, CallGraph, RelocationActions]);
        self.kernel_symbol = self.symbols.len() as u32;
        self.symbol(
            name,
            (STB_GLOBAL, STT_FUNC, STO_ENTRY),
            Text,
            self.text_bytes(),
        );
        if is_hopper {
            self.add_bank_symbol();
        }
    }

    fn add_bank_symbol(&mut self) {
        self.bank_symbol = self.symbols.len() as u32;
        self.section_symbols(&[Section::LaunchBank]);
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
            if self.indices[section as usize] != 0 {
                self.symbol("", (elf::STB_LOCAL, elf::STT_SECTION, 0), section, 0);
            }
        }
    }

    /// The program headers, which will end the file.
    fn segments(&self, headers: &[SectionHeader64<LE>]) -> Vec<ProgramHeader64<LE>> {
        use Section::{Data, LaunchBank, ReservedShared, Shared, Text};
        use elf::{PF_R, PF_W, PF_X, PT_LOAD, PT_PHDR};
        let header = |section: Section| &headers[usize::from(self.indices[section as usize])];
        let load = |first, last, flags| {
            let [start, last_start] = [first, last].map(|it| header(it).sh_offset.get(LE) as usize);
            let is_memory = flags & PF_W != 0;
            let last_bytes = if is_memory {
                0
            } else {
                header(last).sh_size.get(LE) as usize
            };
            let mut segment = program_header(
                PT_LOAD,
                flags,
                (start, 0, last_start + last_bytes - start),
                8,
            );
            if is_memory {
                segment.p_memsz = header(Shared).sh_size;
            }
            self.has(first).then_some(segment)
        };
        let first_constants = if self.has(Data) { Data } else { LaunchBank };
        let (loads, table_flags) = match self.layout {
            Layout::Ampere => (
                [
                    load(first_constants, Text, PF_R | PF_X),
                    load(Shared, Shared, PF_R | PF_W),
                    None,
                    None,
                ],
                PF_R | PF_X,
            ),
            Layout::Hopper => (
                [
                    (Data, 0),
                    (Text, PF_X),
                    (ReservedShared, PF_W),
                    (LaunchBank, 0),
                ]
                .map(|(section, flags)| load(section, section, PF_R | flags)),
                PF_R,
            ),
        };
        let mut segments = Vec::with_capacity(2 + loads.len());
        segments.extend(loads.into_iter().flatten());
        let bytes = (2 + segments.len()) * size_of::<ProgramHeader64<LE>>();
        let table = |kind| program_header(kind, table_flags, (self.file.len(), 0, bytes), 8);
        let place = if self.layout == Layout::Ampere {
            segments.len()
        } else {
            0
        };
        segments.insert(place, table(PT_LOAD));
        segments.insert(0, table(PT_PHDR));
        segments
    }

    fn text_bytes(&self) -> usize {
        (size_of_val(self.kernel.code) + INSTRUCTION_BYTES as usize).next_multiple_of(CODE_LINE)
            + CODE_LINE
    }

    /// Appends a section, and returns its header.
    fn section(&mut self, row: &Row) -> SectionHeader64<LE> {
        let &(section, _, kind, mut flags, link, alignment, entry_size) = row;
        let offset = if section == Section::Null {
            0
        } else {
            align(&mut self.file, alignment)
        };
        self.contents(section);
        let size = match section {
            Section::Null => 0,
            Section::Shared => {
                u64::from(self.kernel.sm.generation.shared_base)
                    + u64::from(self.kernel.shared_bytes)
            }
            _ => (self.file.len() - offset) as u64,
        };
        let index = |section: Section| u32::from(self.indices[section as usize]);
        let is_ampere = self.layout == Layout::Ampere;
        let info = match section {
            Section::Symbols if is_ampere => self.kernel_symbol,
            Section::Symbols => self.symbols.len() as u32,
            Section::CudaNote => index(Section::Compatibility),
            Section::FrameRelocations | Section::PlainFrameRelocations => index(Section::Frame),
            Section::Text if is_ampere => {
                (self.kernel.registers + RESERVED_REGISTERS) << 24 | self.kernel_symbol
            }
            Section::Text => self.kernel_symbol,
            _ if flags & elf::SHF_INFO_LINK != 0 => index(Section::Text),
            _ => 0,
        };
        if section == Section::CudaNote && info != 0 {
            flags |= elf::SHF_INFO_LINK;
        }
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
        let (kernel, symbol, text_bytes) = (self.kernel, self.kernel_symbol, self.text_bytes());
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
            Section::PlainFrameRelocations => {
                put(file, &[FRAME_ADDRESS_OFFSET, 0, R_CUDA_64, symbol])
            }
            Section::RelocationActions => put(file, &RELOCATION_ACTIONS),
            Section::ToolNote => tool_note(file, kernel),
            Section::CudaNote => note(
                file,
                1000,
                &[2 | u32::from(kernel.sm.number) << 16, TOOLKIT_VERSION],
                &[],
            ),
            Section::Info => {
                let mut record = |id, value| put_words(file, id, &[symbol, value]);
                record(attribute::REGCOUNT, kernel.registers + RESERVED_REGISTERS);
                record(attribute::FRAME_SIZE, kernel.local_bytes);
                record(attribute::MIN_STACK_SIZE, kernel.local_bytes);
            }
            Section::Compatibility => put(file, &COMPATIBILITY),
            Section::KernelInfo => info::write(file, kernel, self.bank_symbol),
            Section::CallGraph => put(file, &CALL_GRAPH),
            Section::Data => file.extend_from_slice(kernel.constant_data),
            Section::Text => text(file, kernel, text_bytes),
            Section::LaunchBank => {
                file.resize(
                    file.len()
                        + usize::from(kernel.sm.generation.arguments_offset)
                        + kernel.argument_bytes as usize,
                    0,
                );
            }
        }
    }
}

/// Says what made the cubin. Drivers want the note, and ptxas leaves none of these strings empty.
fn tool_note(file: &mut Vec<u8>, kernel: &Kernel<'_>) {
    const TOOL: &str = "hotshade\0";
    const VERSION: &str = "Cubins as in CUDA release 13.0\0";
    const BUILD: &str = "Build hotshade\0";
    let mut strings = format!("\0{TOOL}{VERSION}{BUILD}-arch {} \0", kernel.sm.target).into_bytes();
    align(&mut strings, 4);
    let [tool, version, build] = [TOOL, VERSION, BUILD].map(|text| text.len() as u32);
    // The note's own version, then the offsets of a file name and of the four strings.
    let words = [
        2,
        0,
        1,
        1 + tool,
        1 + tool + version,
        1 + tool + version + build,
    ];
    note(file, 2000, &words, &strings);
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

fn text(file: &mut Vec<u8>, kernel: &Kernel<'_>, bytes: usize) {
    let [mut spin, mut nop] = [Opcode::Bra, Opcode::Nop].map(Inst::new);
    spin.offset = -INSTRUCTION_BYTES.cast_signed();
    [spin.control, nop.control] = [Control::stall(0); 2];
    let [spin, nop] = [spin, nop].map(|inst| kernel.sm.encode(&inst));
    let padding = std::iter::once(spin).chain(std::iter::repeat(nop));
    let words = kernel.code.iter().copied().chain(padding);
    for word in words.take(bytes / INSTRUCTION_BYTES as usize) {
        file.extend_from_slice(&word.to_le_bytes());
    }
}
