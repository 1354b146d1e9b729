//! Our cubins against ptxas's, and through `cuobjdump`.

use hotshade_isa::cubin::{self, Kernel, KernelEntry, ReadError};
use hotshade_nvidia_tools as nvidia;
use object::LittleEndian as LE;
use object::elf::FileHeader64;
use object::read::elf::{FileHeader, SectionHeader};

use crate::tools::{data_path, expect_file};

const REFERENCES: [&str; 2] = ["plain", "full"];

fn reference(name: &str) -> Vec<u8> {
    std::fs::read(data_path(&format!("{name}.cubin"))).unwrap()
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
        segment.p_offset.set(LE, 0);
        fields.push(format!("{segment:?} from section {first:?}"));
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
    for theirs in REFERENCES.map(reference) {
        let (ours, theirs) = (fields(&rewritten(&theirs)), fields(&theirs));
        for (ours, theirs) in ours.iter().zip(&theirs) {
            assert_eq!(ours, theirs);
        }
        assert_eq!(ours.len(), theirs.len());
    }
}

#[test]
fn reading_finds_what_the_source_declares() {
    let kernel = only_kernel(&reference("full"));
    assert_eq!(
        kernel.constant_data,
        [1, 2, 3, 4, 5].map(u32::to_le_bytes).as_flattened()
    );
    assert_eq!((kernel.shared_bytes, kernel.local_bytes), (256, 4000));
    assert_eq!((kernel.argument_bytes, kernel.barriers), (84, 1));
    assert_eq!(kernel.workgroup_size, Some([8, 4, 2]));
    let text = hotshade_isa::disassemble(&reference("full")).unwrap();
    assert!(text.contains("/*0000*/ LDC R1, c[0x0][0x28] ;"), "{text}");
    assert!(
        text.contains(&format!("R{}", kernel.registers - 1)),
        "{text}"
    );
    assert!(!text.contains(&format!(" R{}", kernel.registers)), "{text}");
}

#[test]
fn any_name_and_any_length_survive() {
    let code = only_kernel(&reference("full")).code;
    for (length, name) in (1..).zip(["größe", "main", "a\0b", "計算", "x", "y", "z", "w"]) {
        let kernel = only_kernel(&cubin::write(&Kernel::new(name, &code[..length], [1; 3])));
        assert_eq!(
            (kernel.name, &kernel.code[..]),
            (cubin::symbol_name(name), &code[..length])
        );
    }
}

#[test]
fn damage_gives_errors_and_no_panic() {
    let whole = rewritten(&reference("full"));
    let mut refused = 0;
    for index in 0..whole.len() {
        let mut damaged = whole.clone();
        damaged[index] ^= 0xff;
        refused += usize::from(hotshade_isa::disassemble(&damaged).is_err());
    }
    assert!(refused > 100);
    assert!(cubin::read(&whole[..1000]).is_err());
    let mut other = whole;
    other[49] = 86;
    assert_eq!(cubin::read(&other), Err(ReadError::OtherChip(86)));
}

#[test]
fn a_workgroup_fits_the_register_file() {
    let limits = [1, 256, 257, 512, 768, 1024].map(cubin::max_registers);
    assert_eq!(limits, [253, 253, 166, 126, 78, 62]);
}

#[test]
#[ignore = "needs NVIDIA's tools"]
fn ptxas_writes_the_same_today() {
    for name in REFERENCES {
        let fresh = nvidia::assemble(&data_path(&format!("{name}.ptx")));
        expect_file(&format!("{name}.cubin"), &fresh);
    }
}

#[test]
#[ignore = "needs NVIDIA's tools"]
fn cuobjdump_and_nvdisasm_read_ours_as_they_read_ptxas() {
    for theirs in REFERENCES.map(reference) {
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
