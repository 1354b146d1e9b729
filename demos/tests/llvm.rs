//! LLVM as the witness that our output for real shaders is legal code in a well-formed container.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use hotshade::{Pipeline, RegisterLimit, Request, Shader, Target, Tier, direct};
use hotshade_demos::{pathtracer, vello};

/// Runs an LLVM tool, which must have nothing to complain of.
fn llvm(tool: &str, arguments: &[&str], input: &Path) -> String {
    let output = Command::new(tool)
        .args(arguments)
        .arg(input)
        .stdin(Stdio::null())
        .output();
    let output = output.unwrap_or_else(|error| panic!("cannot run {tool}: {error}"));
    let complaints = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.success() && complaints.is_empty(),
        "{tool}: {complaints}"
    );
    String::from_utf8(output.stdout).unwrap()
}

fn file_with(bytes: &[u8]) -> tempfile::NamedTempFile {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    file
}

fn llvm_mc(mode: &str, input: &str) -> String {
    let arguments = ["-triple=amdgcn-amd-amdhsa", "-mcpu=gfx1100", mode];
    llvm("llvm-mc-22", &arguments, file_with(input.as_bytes()).path())
}

/// The disassembler accepts illegal code, so only the way back proves anything.
fn check_round_trip(pipeline: &Pipeline) {
    let object = hotshade_isa::hsa::read(pipeline.code_object()).unwrap();
    let code = Vec::from_iter(
        object.kernels[0]
            .code
            .iter()
            .flat_map(|word| word.to_le_bytes()),
    );
    assert_eq!(code.len(), pipeline.statistics().code_bytes as usize);
    let hex = Vec::from_iter(code.iter().map(|byte| format!("{byte:#04x}")));
    let listing = llvm_mc("-show-encoding", &llvm_mc("-disassemble", &hex.join(" ")));

    let mut rest = &hex[..];
    let mut instructions = 0;
    for (text, encoding) in listing
        .lines()
        .filter_map(|line| line.split_once("; encoding: ["))
    {
        let encoding = Vec::from_iter(encoding.trim_end_matches(']').split(','));
        let (ours, after) = rest.split_at(encoding.len().min(rest.len()));
        assert_eq!(ours, encoding, "{text}");
        (rest, instructions) = (after, instructions + 1);
    }
    assert!(rest.is_empty());
    assert_eq!(instructions, pipeline.statistics().instructions);
}

fn check_metadata(pipeline: &Pipeline) {
    let object = file_with(pipeline.code_object());
    let notes = llvm("llvm-readobj-22", &["--notes"], object.path());
    let field = |name: &str| {
        let mut lines = notes
            .lines()
            .map(|line| line.trim_start_matches([' ', '-']));
        let value = lines.find_map(|line| line.strip_prefix(name)?.strip_prefix(':'));
        value
            .unwrap_or_else(|| panic!("no {name} in {notes}"))
            .trim()
    };
    let reflection = pipeline.reflection();
    assert_eq!(field("amdhsa.target"), "amdgcn-amd-amdhsa--gfx1100");
    assert_eq!(field(".symbol"), format!("{}.kd", reflection.entry_point));
    for (name, expected) in [
        (".wavefront_size", 32),
        (".vgpr_count", pipeline.statistics().vector_registers),
        (".group_segment_fixed_size", reflection.workgroup_bytes),
        (".private_segment_fixed_size", reflection.scratch_bytes),
        (".kernarg_segment_size", reflection.layout.argument_bytes()),
        (
            ".max_flat_workgroup_size",
            reflection.workgroup_size.iter().product(),
        ),
    ] {
        assert_eq!(field(name), expected.to_string(), "{name}");
    }
}

#[test]
#[ignore = "needs llvm-mc-22 and llvm-readobj-22"]
fn llvm_reads_and_reassembles_every_shader() {
    let mut sources = vello::shaders_without_textures();
    sources.push(("pathtracer".to_owned(), pathtracer::SOURCE.to_owned()));
    for (name, text) in sources {
        let shader = Shader::wgsl(&text).with_name(&name);
        for tier in [Tier::Fast, Tier::Optimized] {
            let request = Request::new(&shader, Target::Gfx1100).tier(tier).verify();
            let shrunk = request.clone().register_limit(RegisterLimit::SMALLEST);
            for (registers, request) in [("all", request), ("fewest", shrunk)] {
                println!("{name}, {tier:?}, {registers} registers");
                let pipeline = direct::compile(&request).unwrap();
                check_round_trip(&pipeline);
                check_metadata(&pipeline);
            }
        }
    }
}
