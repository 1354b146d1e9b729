//! Writes a code object with one entry point, laid out as lld lays out clang's.
//!
//! The layout is fixed, so this computes each offset and fills one buffer. Read-only data, code and
//! the dynamic section are a segment each, and each is mapped one page further than the last.

use std::borrow::Cow;

use object::LittleEndian as LE;
use object::elf::{self, Dyn64, FileHeader64, ProgramHeader64, SectionHeader64, Sym64};
use object::endian::{U32, U64};
use object::pod::{bytes_of, bytes_of_slice};

use super::{ENTRY_ALIGNMENT, Kernel, KernelDescriptor, NOTE_OWNER, NT_AMDGPU_METADATA, metadata};
use crate::elf::{FileKind, HEADER_BYTES, file_header, narrow, program_header, wide};
use crate::rdna::{S_CODE_END, padded_bytes};

const PAGE: usize = 0x1000;
const ABI_VERSION_5: u8 = 3;
const ABI_VERSION_6: u8 = 4;

const SEGMENTS: usize = 7;
const SYMBOLS: usize = 3;
const DYNAMIC_ENTRIES: usize = 6;
/// The note's header and its padded owner.
const NOTE_HEADER_BYTES: usize = 20;

/// One bucket that chains all the symbols: the bucket and chain counts, the bucket, the chains.
const HASH_TABLE: [u32; 6] = [1, SYMBOLS as u32, 2, 0, 0, 1];

// Section indices, after the null section.
const NOTE: usize = 1;
const DYNSYM: usize = 2;
const HASH: usize = 3;
const DYNSTR: usize = 4;
const RODATA: usize = 5;
const TEXT: usize = 6;
const DYNAMIC: usize = 7;
const SYMTAB: usize = 8;
const SHSTRTAB: usize = 9;
const STRTAB: usize = 10;
const SECTIONS: usize = 11;

const SECTION_NAMES: &str =
    "\0.note\0.dynsym\0.hash\0.dynstr\0.rodata\0.text\0.dynamic\0.symtab\0.shstrtab\0.strtab\0";

const NAME_OFFSETS: [u32; SECTIONS] = {
    let (mut offsets, mut section, mut at) = ([0; SECTIONS], 1, 0);
    while section < SECTIONS {
        if SECTION_NAMES.as_bytes()[at] == 0 {
            (offsets[section], section) = (at as u32 + 1, section + 1);
        }
        at += 1;
    }
    offsets
};

/// Each section's type, flags, link, alignment and entry size.
const SECTION_KINDS: [(u32, u32, usize, usize, usize); SECTIONS] = [
    (elf::SHT_NULL, 0, 0, 0, 0),
    (elf::SHT_NOTE, elf::SHF_ALLOC, 0, 4, 0),
    (
        elf::SHT_DYNSYM,
        elf::SHF_ALLOC,
        DYNSTR,
        8,
        size_of::<Sym64<LE>>(),
    ),
    (elf::SHT_HASH, elf::SHF_ALLOC, DYNSYM, 4, 4),
    (elf::SHT_STRTAB, elf::SHF_ALLOC, 0, 1, 0),
    (
        elf::SHT_PROGBITS,
        elf::SHF_ALLOC,
        0,
        KernelDescriptor::BYTES,
        0,
    ),
    (
        elf::SHT_PROGBITS,
        elf::SHF_ALLOC | elf::SHF_EXECINSTR,
        0,
        ENTRY_ALIGNMENT,
        0,
    ),
    (
        elf::SHT_DYNAMIC,
        elf::SHF_ALLOC | elf::SHF_WRITE,
        DYNSTR,
        8,
        size_of::<Dyn64<LE>>(),
    ),
    (elf::SHT_SYMTAB, 0, STRTAB, 8, size_of::<Sym64<LE>>()),
    (elf::SHT_STRTAB, 0, 0, 1, 0),
    (elf::SHT_STRTAB, 0, 0, 1, 0),
];

/// The address of `len` bytes of [`Kernel::constant_data`], less that of the first instruction.
///
/// The data is 64-byte aligned. `s_getpc_b64` gives the address of the instruction after it.
pub const fn constant_data_offset(len: usize) -> i32 {
    -((PAGE + len.next_multiple_of(KernelDescriptor::BYTES)) as i32)
}

/// Makes a generic code object one of version 5 for `chip`, which must be among those that it runs on.
/// HIP 6.3 knows no generic processors.
pub fn specialise(code_object: &mut [u8], chip: &crate::rdna::Processor) {
    if let Ok((header, _)) =
        object::pod::from_bytes_mut::<object::elf::FileHeader64<LE>>(code_object)
    {
        header.e_flags.set(LE, chip.elf_flags);
        header.e_ident.abi_version = ABI_VERSION_5;
    }
}

/// The code object for `kernel`. The same kernel always gives the same bytes.
pub fn write(kernel: &Kernel<'_>) -> Vec<u8> {
    let name = symbol(kernel.name);
    link(&Contents {
        os_abi: super::OSABI_AMDGPU_HSA,
        abi_version: if kernel.processor.is_generic() {
            ABI_VERSION_6
        } else {
            ABI_VERSION_5
        },
        flags: kernel.processor.elf_flags,
        symbol: &name,
        data_suffix: ".kd",
        note: &metadata::encode(kernel, &name),
        code: kernel.code,
        constant_data: kernel.constant_data,
        kernel: Some(kernel),
    })
}

/// A string table cannot hold a NUL; the metadata keeps the true name.
pub(crate) fn symbol(name: &str) -> Cow<'_, str> {
    match name.bytes().any(|byte| byte == 0) {
        true => name.replace('\0', "_").into(),
        false => name.into(),
    }
}

/// What goes into a code object, for any stage.
pub(crate) struct Contents<'a> {
    pub os_abi: u8,
    pub abi_version: u8,
    pub flags: u32,
    /// The symbol of the code.
    pub symbol: &'a str,
    /// What the symbol of the read-only data adds to that.
    pub data_suffix: &'a str,
    pub note: &'a [u8],
    pub code: &'a [u32],
    pub constant_data: &'a [u8],
    /// The kernel whose descriptor comes before the constant data.
    pub kernel: Option<&'a Kernel<'a>>,
}

impl Contents<'_> {
    fn descriptor_bytes(&self) -> usize {
        self.kernel.map_or(0, |_| KernelDescriptor::BYTES)
    }
}

pub(crate) fn link(contents: &Contents<'_>) -> Vec<u8> {
    let (name, note) = (contents.symbol, contents.note);
    // The strings are the empty one, the name, and the name with its suffix. Each ends in a zero.
    let layout = Layout::new(contents, 2 * name.len() + contents.data_suffix.len() + 3);

    let mut file = vec![0; layout.section_headers + SECTIONS * size_of::<SectionHeader64<LE>>()];
    let mut put =
        |offset: usize, bytes: &[u8]| file[offset..][..bytes.len()].copy_from_slice(bytes);
    let at = layout.offsets;
    put(0, bytes_of(&layout.file_header(contents)));
    put(HEADER_BYTES, bytes_of_slice(&layout.program_headers()));
    put(
        layout.section_headers,
        bytes_of_slice(&layout.section_table()),
    );

    let note_header = [
        NOTE_OWNER.len() as u32 + 1,
        note.len() as u32,
        NT_AMDGPU_METADATA,
    ];
    put(at[NOTE], note_header.map(u32::to_le_bytes).as_flattened());
    put(at[NOTE] + size_of_val(&note_header), NOTE_OWNER);
    put(at[NOTE] + NOTE_HEADER_BYTES, note);

    let symbols = layout.symbols(contents);
    for (table, names) in [(DYNSYM, DYNSTR), (SYMTAB, STRTAB)] {
        put(at[table], bytes_of_slice(&symbols));
        let second = at[names] + 2 + name.len();
        put(at[names] + 1, name.as_bytes());
        put(second, name.as_bytes());
        put(second + name.len(), contents.data_suffix.as_bytes());
    }
    put(at[HASH], HASH_TABLE.map(u32::to_le_bytes).as_flattened());
    put(
        at[DYNAMIC],
        layout.dynamic_entries().as_flattened().as_flattened(),
    );
    put(at[SHSTRTAB], SECTION_NAMES.as_bytes());

    if let Some(kernel) = contents.kernel {
        let entry_offset = layout.address(TEXT) - layout.address(RODATA);
        put(
            at[RODATA],
            &KernelDescriptor::new(kernel, entry_offset as i64).to_bytes(),
        );
    }
    put(
        at[RODATA] + contents.descriptor_bytes(),
        contents.constant_data,
    );

    let text = file[at[TEXT]..][..layout.sizes[TEXT]].as_chunks_mut().0;
    let (code, padding) = text.split_at_mut(contents.code.len());
    for (bytes, word) in code.iter_mut().zip(contents.code) {
        *bytes = word.to_le_bytes();
    }
    padding.fill(S_CODE_END.to_le_bytes());
    file
}

/// Where each section is in the file.
struct Layout {
    offsets: [usize; SECTIONS],
    sizes: [usize; SECTIONS],
    section_headers: usize,
}

impl Layout {
    fn new(contents: &Contents<'_>, string_bytes: usize) -> Self {
        let descriptor = KernelDescriptor::BYTES;
        let mut sizes = [0; SECTIONS];
        sizes[NOTE] = NOTE_HEADER_BYTES + contents.note.len().next_multiple_of(4);
        sizes[DYNSYM] = SYMBOLS * size_of::<Sym64<LE>>();
        sizes[HASH] = size_of_val(&HASH_TABLE);
        sizes[DYNSTR] = string_bytes;
        sizes[RODATA] =
            contents.descriptor_bytes() + contents.constant_data.len().next_multiple_of(descriptor);
        sizes[TEXT] = padded_bytes(contents.code.len());
        sizes[DYNAMIC] = DYNAMIC_ENTRIES * size_of::<Dyn64<LE>>();
        sizes[SYMTAB] = sizes[DYNSYM];
        sizes[SHSTRTAB] = SECTION_NAMES.len();
        sizes[STRTAB] = string_bytes;

        let mut offsets = [0; SECTIONS];
        let mut end = HEADER_BYTES + SEGMENTS * size_of::<ProgramHeader64<LE>>();
        for section in NOTE..SECTIONS {
            offsets[section] = end.next_multiple_of(SECTION_KINDS[section].3);
            end = offsets[section] + sizes[section];
        }
        // The data ends where the code starts, so that its distance depends only on its length.
        offsets[RODATA] = offsets[TEXT] - sizes[RODATA];
        Self {
            offsets,
            sizes,
            section_headers: end.next_multiple_of(8),
        }
    }

    fn address(&self, section: usize) -> usize {
        match section {
            NOTE..=RODATA => self.offsets[section],
            TEXT => self.offsets[section] + PAGE,
            DYNAMIC => self.offsets[section] + 2 * PAGE,
            _ => 0,
        }
    }

    fn file_header(&self, contents: &Contents<'_>) -> FileHeader64<LE> {
        let kind = FileKind {
            os_abi: contents.os_abi,
            abi_version: contents.abi_version,
            file_type: elf::ET_DYN,
            machine: elf::EM_AMDGPU,
            flags: contents.flags,
        };
        file_header(
            kind,
            (HEADER_BYTES, SEGMENTS),
            (self.section_headers, SECTIONS),
            SHSTRTAB,
        )
    }

    fn program_headers(&self) -> [ProgramHeader64<LE>; SEGMENTS] {
        use elf::{PF_R, PF_W, PF_X};
        let span = |section: usize| {
            (
                self.offsets[section],
                self.address(section),
                self.sizes[section],
            )
        };
        let table = HEADER_BYTES;
        let table_bytes = SEGMENTS * size_of::<ProgramHeader64<LE>>();
        let segments = [
            (elf::PT_PHDR, PF_R, (table, table, table_bytes), 8),
            (elf::PT_LOAD, PF_R, (0, 0, self.offsets[TEXT]), PAGE),
            (elf::PT_LOAD, PF_R | PF_X, span(TEXT), PAGE),
            (elf::PT_LOAD, PF_R | PF_W, span(DYNAMIC), PAGE),
            (elf::PT_DYNAMIC, PF_R | PF_W, span(DYNAMIC), 8),
            (elf::PT_GNU_STACK, PF_R | PF_W, (0, 0, 0), 0),
            (elf::PT_NOTE, PF_R, span(NOTE), 4),
        ];
        segments.map(|(kind, flags, span, alignment)| program_header(kind, flags, span, alignment))
    }

    fn section_table(&self) -> [SectionHeader64<LE>; SECTIONS] {
        std::array::from_fn(|section| {
            let (kind, flags, link, alignment, entry_size) = SECTION_KINDS[section];
            SectionHeader64 {
                sh_name: U32::new(LE, NAME_OFFSETS[section]),
                sh_type: U32::new(LE, kind),
                sh_flags: U64::new(LE, flags.into()),
                sh_addr: wide(self.address(section)),
                sh_offset: wide(self.offsets[section]),
                sh_size: wide(self.sizes[section]),
                sh_link: U32::new(LE, link as u32),
                // For a symbol table, the index of its first global symbol.
                sh_info: U32::new(LE, matches!(section, DYNSYM | SYMTAB).into()),
                sh_addralign: wide(alignment),
                sh_entsize: wide(entry_size),
            }
        })
    }

    fn symbols(&self, contents: &Contents<'_>) -> [Sym64<LE>; SYMBOLS] {
        let symbol = |name: usize, kind: u8, section: usize, size: usize| Sym64 {
            st_name: U32::new(LE, name as u32),
            st_info: elf::STB_GLOBAL << 4 | kind,
            st_other: elf::STV_PROTECTED,
            st_shndx: narrow(section),
            st_value: wide(self.address(section)),
            st_size: wide(size),
        };
        [
            Sym64::default(),
            symbol(1, elf::STT_FUNC, TEXT, size_of_val(contents.code)),
            symbol(
                contents.symbol.len() + 2,
                elf::STT_OBJECT,
                RODATA,
                contents
                    .kernel
                    .map_or(contents.constant_data.len(), |_| KernelDescriptor::BYTES),
            ),
        ]
    }

    fn dynamic_entries(&self) -> [[[u8; 8]; 2]; DYNAMIC_ENTRIES] {
        let entries = [
            (elf::DT_SYMTAB, self.address(DYNSYM)),
            (elf::DT_SYMENT, size_of::<Sym64<LE>>()),
            (elf::DT_STRTAB, self.address(DYNSTR)),
            (elf::DT_STRSZ, self.sizes[DYNSTR]),
            (elf::DT_HASH, self.address(HASH)),
            (elf::DT_NULL, 0),
        ];
        entries.map(|(tag, value)| [tag.into(), value as u64].map(u64::to_le_bytes))
    }
}
