//! Our cubins against ptxas's, and through `cuobjdump`.

use hotshade_isa::cubin::{self, Kernel, KernelEntry, ReadError};
use hotshade_isa::sass::{Opcode, Operand, SM_90, Sm};
use hotshade_witnesses::nvidia_tools as nvidia;
use object::LittleEndian as LE;
use object::elf::FileHeader64;
use object::read::elf::{FileHeader, SectionHeader};

use crate::tools::{data_path, expect_file};

const SOURCES: [&str; 3] = ["plain", "full", "shuffles"];

fn file_name(sm: &Sm, source: &str) -> String {
    format!("{source}-{}.cubin", sm.target)
}

fn reference(sm: &Sm, source: &str) -> Vec<u8> {
    std::fs::read(data_path(&file_name(sm, source))).unwrap()
}

fn references() -> impl Iterator<Item = Vec<u8>> {
    Sm::ALL
        .iter()
        .flat_map(|sm| SOURCES.map(|source| reference(sm, source)))
}

fn only_kernel(bytes: &[u8]) -> KernelEntry {
    let [kernel] = cubin::read(bytes).unwrap().try_into().unwrap();
    kernel
}

fn rewritten(bytes: &[u8]) -> Vec<u8> {
    let kernel = only_kernel(bytes);
    cubin::write(&kernel.to_kernel(kernel.workgroup_size.unwrap()))
}

/// Every field of a cubin but for offsets, the tool's name and the rules for unwinding its frame.
fn fields(bytes: &[u8]) -> Vec<String> {
    let mut header = *FileHeader64::<LE>::parse(bytes).unwrap();
    let sections = header.sections(LE, bytes).unwrap();
    let mut fields = Vec::new();
    for mut segment in header.program_headers(LE, bytes).unwrap().iter().copied() {
        let first = sections
            .iter()
            .position(|section| section.sh_offset == segment.p_offset);
        let end = segment.p_offset.get(LE) + segment.p_filesz.get(LE);
        let last = sections
            .iter()
            .position(|section| section.sh_offset(LE) + section.sh_size(LE) == end);
        // The padding between its sections depends on their offsets.
        if first.is_some() && first < last {
            assert_eq!(segment.p_filesz, segment.p_memsz);
            segment.p_filesz.set(LE, 0);
            segment.p_memsz.set(LE, 0);
        }
        let last = last.filter(|_| first < last);
        segment.p_offset.set(LE, 0);
        fields.push(format!("{segment:?} from section {first:?} to {last:?}"));
    }
    for mut section in sections.iter().copied() {
        let name = String::from_utf8_lossy(sections.section_name(LE, &section).unwrap());
        let data = section.data(LE, bytes).unwrap();
        assert_eq!(section.sh_offset(LE) % section.sh_addralign(LE).max(1), 0);
        let compared = match &*name {
            ".shstrtab" | ".strtab" | ".symtab" => Some(Vec::new()),
            ".note.nv.tkinfo" => Some([&data[..4], &data[8..36]].concat()),
            ".debug_frame" => Some([&data[..0x34], &data[0x38..0x54]].concat()),
            _ => None,
        };
        if compared.is_some() {
            section.sh_size.set(LE, 0);
        }
        section.sh_name.set(LE, 0);
        section.sh_offset.set(LE, 0);
        fields.push(format!(
            "{name} {section:?} {:x?}",
            compared.as_deref().unwrap_or(data)
        ));
    }
    let symbols = sections
        .symbols(LE, bytes, object::elf::SHT_SYMTAB)
        .unwrap();
    for mut symbol in symbols.iter().copied() {
        let name = String::from_utf8_lossy(symbols.symbol_name(LE, &symbol).unwrap());
        symbol.st_name.set(LE, 0);
        fields.push(format!("{name} {symbol:?}"));
    }
    header.e_phoff.set(LE, 0);
    header.e_shoff.set(LE, 0);
    fields.push(format!("{header:?}"));
    fields
}

#[test]
fn our_container_matches_ptxas_field_by_field() {
    for theirs in references() {
        let (ours, theirs) = (fields(&rewritten(&theirs)), fields(&theirs));
        for (ours, theirs) in ours.iter().zip(&theirs) {
            assert_eq!(ours, theirs);
        }
        assert_eq!(ours.len(), theirs.len());
    }
}

#[test]
fn the_tool_note_has_every_string_that_ptxas_fills_in() {
    for theirs in references() {
        let [ours, theirs] = [&rewritten(&theirs), &theirs].map(|bytes| {
            let sections = FileHeader64::<LE>::parse(&bytes[..])
                .unwrap()
                .sections(LE, &bytes[..]);
            let (_, note) = sections
                .unwrap()
                .section_by_name(LE, b".note.nv.tkinfo")
                .unwrap();
            let (offsets, strings) = note.data(LE, &bytes[..]).unwrap()[32..].split_at(16);
            Vec::from_iter(offsets.as_chunks().0.iter().map(|&offset| {
                let rest = &strings[u32::from_le_bytes(offset) as usize..];
                std::ffi::CStr::from_bytes_until_nul(rest)
                    .unwrap()
                    .to_owned()
            }))
        });
        assert!(ours.iter().all(|string| !string.is_empty()), "{ours:?}");
        assert!(
            theirs[3]
                .to_str()
                .unwrap()
                .contains(ours[3].to_str().unwrap())
        );
    }
}

#[test]
fn reading_finds_what_the_source_declares() {
    for &sm in Sm::ALL {
        let kernel = only_kernel(&reference(sm, "full"));
        assert_eq!(kernel.sm, sm);
        assert_eq!(
            kernel.constant_data,
            [1, 2, 3, 4, 5].map(u32::to_le_bytes).as_flattened()
        );
        assert_eq!((kernel.shared_bytes, kernel.local_bytes), (256, 4000));
        assert_eq!((kernel.argument_bytes, kernel.barriers), (84, 1));
        assert_eq!(kernel.workgroup_size, Some([8, 4, 2]));
        let text = hotshade_isa::disassemble(&reference(sm, "full")).unwrap();
        for offset in [
            cubin::STACK_POINTER_OFFSET,
            sm.generation.global_descriptor_offset,
            sm.generation.arguments_offset,
        ] {
            assert!(text.contains(&format!("c[0x0][{offset:#x}]")), "{text}");
        }
        assert!(
            text.contains(&format!("R{}", kernel.registers - 1)),
            "{text}"
        );
        assert!(!text.contains(&format!(" R{}", kernel.registers)), "{text}");
    }
}

/// Before Hopper, `nvdisasm` does not show that operand.
#[test]
fn ptxas_names_the_global_descriptor_in_the_bits_where_we_do() {
    for bytes in references() {
        let KernelEntry { sm, code, .. } = only_kernel(&bytes);
        let insts = Vec::from_iter(code.iter().map(|&word| sm.decode(word).unwrap()));
        let descriptor = Operand::Constant {
            bank: cubin::LAUNCH_BANK,
            offset: sm.generation.global_descriptor_offset,
        };
        let holder = insts
            .iter()
            .find(|inst| inst.src[0] == descriptor)
            .unwrap()
            .dst;
        let accesses = insts
            .iter()
            .filter(|inst| matches!(inst.opcode, Opcode::Ldg | Opcode::Stg));
        let mut named = Vec::from_iter(accesses.map(|inst| inst.uniform.map(Operand::Uniform)));
        named.dedup();
        assert_eq!(named, [Some(holder)]);
    }
}

#[test]
fn any_name_and_any_length_survive() {
    let code = only_kernel(&reference(&SM_90, "full")).code;
    for (length, name) in (1..).zip(["größe", "main", "a\0b", "計算", "x", "y", "z", "w"]) {
        let kernel = only_kernel(&cubin::write(&Kernel::new(
            &SM_90,
            name,
            &code[..length],
            [1; 3],
        )));
        assert_eq!(
            (kernel.name, &kernel.code[..]),
            (cubin::symbol_name(name), &code[..length])
        );
    }
}

#[test]
fn damage_gives_errors_and_no_panic() {
    let whole = rewritten(&reference(&SM_90, "full"));
    let mut refused = 0;
    for index in 0..whole.len() {
        let mut damaged = whole.clone();
        damaged[index] ^= 0xff;
        refused += usize::from(hotshade_isa::disassemble(&damaged).is_err());
    }
    assert!(refused > 100);
    assert!(cubin::read(&whole[..1000]).is_err());
    let mut other = whole;
    other[49] = 75;
    assert_eq!(cubin::read(&other), Err(ReadError::OtherChip(75)));
}

#[test]
fn a_workgroup_fits_the_register_file() {
    let limits = [1, 256, 257, 512, 768, 1024].map(cubin::max_registers);
    assert_eq!(limits, [253, 253, 166, 126, 78, 62]);
}

#[test]
#[ignore = "needs NVIDIA's tools"]
fn ptxas_writes_the_same_today() {
    for sm in Sm::ALL {
        for source in SOURCES {
            let fresh = nvidia::assemble(&data_path(&format!("{source}.ptx")), sm.number);
            expect_file(&file_name(sm, source), &fresh);
        }
    }
}

#[test]
#[ignore = "needs NVIDIA's tools"]
fn cuobjdump_and_nvdisasm_read_ours_as_they_read_ptxas() {
    for theirs in references() {
        let ours = rewritten(&theirs);
        for command in ["cuobjdump -res-usage", "nvdisasm -c -hex"] {
            assert_eq!(
                nvidia::run_on(command, &ours),
                nvidia::run_on(command, &theirs)
            );
        }
        let attributes = |cubin| {
            let text = nvidia::run_on("cuobjdump -elf", cubin);
            let lines = text
                .lines()
                .filter(|line| line.contains("Attribute:") || line.contains("Value:"));
            lines.collect::<Vec<_>>().join("\n")
        };
        assert!(attributes(&ours).contains("EIATTR_EXIT_INSTR_OFFSETS"));
        assert_eq!(attributes(&ours), attributes(&theirs));
    }
}
