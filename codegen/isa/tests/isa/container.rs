//! Code objects: ours against clang's, and the reader against damaged files.

use hotshade_isa::Target;
use hotshade_isa::hsa::{self, Kernel, KernelEntry, ReadError};
use hotshade_isa::rdna::{Generation, Processor};

use crate::tools;

const GFX1100: &Processor = Processor::of(Target::Gfx1100).unwrap();

fn recorded() -> Vec<u8> {
    std::fs::read(tools::data_path("reference.hsaco")).unwrap()
}

fn clangs(processor: &Processor) -> Vec<u8> {
    let (name, version) = (processor.name, 5 + u8::from(processor.is_generic()));
    let command = format!(
        "clang-22 -x cl -cl-std=CL2.0 -target amdgcn-amd-amdhsa -mcpu={name} -nogpulib \
         -mcode-object-version={version} -mno-amdgpu-ieee -fno-honor-nans -O2 -w -o - \
         -Xclang -target-feature -Xclang +enable-flat-scratch"
    );
    tools::stdout(
        &command,
        &std::fs::read(tools::data_path("reference.cl")).unwrap(),
    )
}

/// Each processor that Hotshade builds for, with clang's object for it.
fn each_of_clangs() -> impl Iterator<Item = (&'static Processor, Vec<u8>)> {
    Target::distinct()
        .filter_map(Processor::of)
        .map(|processor| (processor, clangs(processor)))
}

fn only_kernel(bytes: &[u8]) -> KernelEntry {
    let [kernel] = hsa::read(bytes).unwrap().kernels.try_into().unwrap();
    kernel
}

/// clang's code in our container.
fn ours(clangs: &[u8]) -> Vec<u8> {
    let (processor, theirs) = (hsa::read(clangs).unwrap().processor, only_kernel(clangs));
    let mut kernel = Kernel::new(processor, "reference", &theirs.code, [8, 8, 1]);
    (kernel.vgprs, kernel.sgprs) = (theirs.vgprs, theirs.sgprs);
    (
        kernel.lds_bytes,
        kernel.scratch_bytes,
        kernel.argument_bytes,
    ) = (256, 164, 8);
    kernel.workgroup_ids = [true, false, true];
    kernel.invocation_id_dimensions = 2;
    hsa::write(&kernel)
}

fn check_descriptor_and_metadata(clangs: &[u8]) {
    let (ours, mut theirs) = (only_kernel(&ours(clangs)), only_kernel(clangs));
    theirs.descriptor.entry_offset = ours.descriptor.entry_offset;
    theirs.entry = ours.entry;
    assert_eq!(format!("{ours:x?}"), format!("{theirs:x?}"));
}

#[test]
fn our_descriptor_and_metadata_are_clangs() {
    check_descriptor_and_metadata(&recorded());
    assert_eq!(
        hsa::workgroup_id_sgprs(GFX1100, [true, false, true]),
        [Some(14), None, Some(15)]
    );
}

#[test]
fn constant_data_is_where_the_code_expects_it() {
    for (name, len) in [
        ("", 1),
        ("größe", 64),
        ("a\0b", 65),
        (&*"long".repeat(100), 5000),
    ] {
        let data: Vec<u8> = (1..=len).map(|index| index as u8).collect();
        let mut kernel = Kernel::new(GFX1100, name, &[0xbfb0_0000], [1; 3]);
        kernel.constant_data = &data;
        let object = hsa::read(&hsa::write(&kernel)).unwrap();
        assert_eq!(object.kernels[0].name, name);
        let entry = object.kernels[0].entry as usize;
        let start = entry.wrapping_add_signed(hsa::constant_data_offset(len) as isize);
        assert_eq!((start % 64, &object.image[start..][..len]), (0, &*data));
        let padding = [0xbf9f_0000u32.to_le_bytes(); 127];
        assert_eq!(&object.image[entry + 4..][..508], padding.as_flattened());
    }
}

#[test]
fn damaged_files_give_errors() {
    let good = ours(&recorded());
    assert!(matches!(
        hsa::read(b"not an ELF file"),
        Err(ReadError::Elf(_))
    ));
    let mut reasons = std::collections::HashSet::new();
    for index in 0..good.len() {
        assert!(hsa::read(&good[..index]).is_err());
        let mut damaged = good.clone();
        damaged[index] ^= 0xa5;
        reasons.extend(
            hotshade_isa::disassemble(&damaged)
                .err()
                .map(|error| error.to_string()),
        );
    }
    for cause in [
        "not a linked HSA",
        "which Hotshade does not know",
        "a segment",
        "`.symbol`",
        "multiple of 256",
        "starts no instruction",
    ] {
        assert!(
            reasons.iter().any(|reason| reason.contains(cause)),
            "{cause}"
        );
    }
}

#[test]
#[ignore = "needs clang-22 and lld-22"]
fn the_recorded_code_object_is_clangs() {
    let fresh = clangs(GFX1100);
    // The file names the tools' exact version, which may differ while the kernel does not.
    let kernel = |bytes: &[u8]| format!("{:?}", only_kernel(bytes));
    if std::env::var_os("UPDATE_EXPECT").is_some() || kernel(&fresh) != kernel(&recorded()) {
        tools::expect_file("reference.hsaco", &fresh);
    }
}

#[test]
#[ignore = "needs clang-22, lld-22, llvm-mc-22 and llvm-readobj-22"]
fn each_processors_container_is_like_clangs() {
    for (processor, clangs) in each_of_clangs() {
        println!("{}", processor.name);
        check_descriptor_and_metadata(&clangs);
        check_what_llvm_readobj_sees(&clangs);
        check_that_the_disassembly_assembles(processor.generation, &clangs);
    }
}

fn check_what_llvm_readobj_sees(clangs: &[u8]) {
    let fields = |bytes: &[u8]| {
        let command = "llvm-readobj-22 -h -l -S -d --dyn-syms --hash-table --notes";
        let text = String::from_utf8(tools::stdout(command, bytes)).unwrap();
        let name_only = |line: &str| line.split(" (").next().unwrap().trim().to_owned();
        text.lines().map(name_only).collect::<Vec<_>>()
    };
    // Places and counts follow from the sections that we leave out. Our arguments are one block.
    let own = [
        "File:",
        "Offset",
        "Address",
        "Size",
        "size:",
        "Count",
        "Index",
        "Link",
        "Value",
        "0x",
        "Buckets",
        "Chains",
        "DynamicSection",
        "by_value",
        ".offset",
        ".kernarg_segment_align",
    ];
    let theirs = fields(clangs);
    let mut differences = fields(&ours(clangs));
    assert!(differences.contains(&".wavefront_size: 32".to_owned()));
    differences.retain(|line| !theirs.contains(line) && !own.iter().any(|key| line.contains(key)));
    assert_eq!(differences, [""; 0]);
}

fn check_that_the_disassembly_assembles(generation: Generation, clangs: &[u8]) {
    let text = hotshade_isa::disassemble(clangs).unwrap();
    assert!(text.contains("s_cbranch_execz .L"), "{text}");
    let object = tools::stdout(
        &format!("{} -filetype=obj -o -", tools::llvm_mc(generation)),
        text.as_bytes(),
    );
    let code: Vec<u8> = only_kernel(clangs)
        .code
        .iter()
        .flat_map(|word| word.to_le_bytes())
        .collect();
    assert!(object.windows(code.len()).any(|window| window == code));
}
