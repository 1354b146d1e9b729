//! `hotshade compile` and `hotshade bench`.

use std::collections::HashSet;
use std::process::Stdio;

use crate::*;

const TWO_ENTRIES: &str = "
    @compute @workgroup_size(1) fn draw() {}
    @compute @workgroup_size(2) fn Draw() {}";

#[test]
fn json_has_the_fields_of_the_contract() {
    let project = Project::with_shaders(1);
    let compiled = &project
        .run("compile ./shaders/00.wgsl --no-cache --json")
        .rows()[0];
    let timed = &project
        .run("bench ./shaders/00.wgsl --runs 2 --json")
        .rows()[0];
    for row in [compiled, timed] {
        let texts = ["file", "entry", "stage", "cache"].map(|field| row[field].as_str().unwrap());
        assert_eq!(texts, ["./shaders/00.wgsl", "main", "compute", "off"]);
        for field in [
            "instructions",
            "code_bytes",
            "vector_registers",
            "waves_per_simd",
        ] {
            assert!(row[field].as_u64().unwrap() > 0 && row[field] == compiled[field]);
        }
        assert!(row["spills"] == 0 && row.get("error").is_none() && row.get("output").is_none());
    }
    assert!(timed["frontend_us"].is_f64() && timed["compile_us"].is_f64());
    assert_eq!(fs::read_dir(project.path("")).unwrap().count(), 1);
}

#[test]
fn one_failure_does_not_stop_the_rest() {
    let project = Project::with_shaders(1);
    project.write("bad.wgsl", "\nconst x = missing;");
    project.write("empty.wgsl", "");
    project.write("latin.wgsl", b"\n// caf\xe9");
    project.write("notes/readme.txt", "");
    let paths = "bad.wgsl gone.wgsl empty.wgsl latin.wgsl notes notes/readme.txt shaders";
    for command in ["compile --no-cache", "bench"] {
        let errors = project
            .fail(&format!("{command} {paths} --json"))
            .column("error");
        let expected = [
            "bad.wgsl:2:11: ",
            "gone.wgsl: ",
            "empty.wgsl: the shader has no entry points",
            "latin.wgsl: line 2 is not UTF-8",
            "notes: the folder has no",
            "notes/readme.txt: not a .wgsl",
        ];
        assert!(
            errors
                .iter()
                .zip(expected)
                .all(|(e, start)| e.starts_with(start)),
            "{errors:?}"
        );
        assert_eq!(errors[6..], [""]);
    }
    let table = project.fail(&format!("compile --no-cache {paths}"));
    assert!(table.out.contains("00.wgsl") && table.err.contains("const x = missing;"));
}

#[test]
fn text_is_read_however_it_was_saved() {
    let project = Project::new();
    let text = shader(1);
    let utf16 = "\u{feff}".encode_utf16().chain(text.encode_utf16());
    project.write("in/a plain.wgsl", &text);
    project.write(
        "in/b/ÜBER.WGSL",
        format!("\u{feff}{}", text.replace('\n', "\r\n")),
    );
    project.write(
        "in/c 影.wgsl",
        Vec::from_iter(utf16.flat_map(u16::to_le_bytes)),
    );
    let run = project.run("compile in --no-cache --json -o my+output");
    assert_eq!(
        run.column("file"),
        ["in/a plain.wgsl", "in/b/ÜBER.WGSL", "in/c 影.wgsl"]
    );
    assert_eq!(HashSet::<_>::from_iter(project.outputs(&run)).len(), 1);
}

#[test]
fn every_entry_point_has_an_output_of_its_own() {
    let project = Project::new();
    project.write("a/x.wgsl", TWO_ENTRIES);
    project.write("b/x.wgsl", shader(1));
    project.write("c/X.wgsl", shader(2));
    let run = project.run("compile a b/x.wgsl c --no-cache --json -o out");
    let folded = run
        .column("output")
        .into_iter()
        .map(|path| path.to_lowercase());
    assert_eq!(HashSet::<_>::from_iter(folded).len(), 4);
    assert_eq!(HashSet::<_>::from_iter(project.outputs(&run)).len(), 4);

    project.write("file", "");
    let errors = project
        .fail("compile b --no-cache --json -o file")
        .column("error");
    assert!(errors[0].starts_with("cannot write file"));
    assert!(errors[0].ends_with("file is a file, and -o needs a folder"));
}

#[test]
fn wrong_registers_are_answered_with_an_example() {
    for wrong in ["32", "a,b", "32,", "32,24,8"] {
        let run = Project::new().try_run(&format!("compile a.wgsl --registers {wrong}"));
        assert!(run.status == 2 && run.err.contains("32,24, or"), "{run:?}");
    }
}

#[test]
fn entry_passes_over_the_rest_of_a_folder() {
    let project = Project::with_shaders(1);
    project.write("shaders/two.wgsl", TWO_ENTRIES);
    let compile = "compile --no-cache --json --entry";
    assert_eq!(
        project
            .run(&format!("{compile} Draw shaders"))
            .column("entry"),
        ["Draw"]
    );
    let errors = project
        .fail(&format!("{compile} drew shaders"))
        .column("error");
    assert!(errors[1].contains("no entry point `drew`, only `draw`, `Draw`"));
    project.fail(&format!("{compile} draw shaders/00.wgsl shaders/two.wgsl"));
}

#[test]
fn overrides_and_defines_reach_the_shaders_that_they_concern() {
    let project = Project::new();
    let glsl = "#version 450\r\nlayout(local_size_x = WIDTH) in;\r\nvoid main() {}\r\n";
    project.write("given/a.wgsl", shader(1));
    project.write(
        "given/b.wgsl",
        format!("@id(4) override n: u32;{}", shader(7).replace("7u", "n")),
    );
    project.write("given/c.comp", glsl);
    project.write("written/a.wgsl", shader(1));
    project.write("written/b.wgsl", shader(7));
    project.write("written/c.comp", glsl.replace("WIDTH", "8"));
    let compile = "compile --no-cache --json -o out";
    let written = project.outputs(&project.run(&format!("{compile} written")));
    for name in ["n", "4"] {
        let given = project.run(&format!("{compile} given --override {name}=7 -D WIDTH=8"));
        assert!(project.outputs(&given) == written);
    }
    let errors = project
        .fail(&format!("{compile} given --override m=7 -D WIDTH=8"))
        .column("error");
    assert!(errors[0].contains("no override `m`"));
}

#[test]
fn code_is_printed_or_written_as_text() {
    let project = Project::with_shaders(1);
    let compile = "compile shaders --no-cache --emit";
    let asm = project.run(&format!("{compile} asm")).out;
    let ir = project.run(&format!("{compile} ir --json")).rows()[0]["ir"].clone();
    assert!(asm.contains("s_endpgm") && !ir.as_str().unwrap().contains("s_endpgm"));
    // A virtual register, and then the same with the register that it was given.
    let [before, after] =
        ["mir", "mir-allocated"].map(|form| project.run(&format!("{compile} {form}")).out);
    assert!(
        before.contains("%3:s,") && after.contains("%3:s0,"),
        "{before}{after}"
    );
    project.run(&format!("{compile} asm -o out"));
    project.run(&format!("{compile} ir -o out"));
    let read = |name| fs::read_to_string(project.path(name)).unwrap();
    assert!(asm.contains(&read("out/00.wgsl.main.s")) && ir == read("out/00.wgsl.main.ir"));
}

#[test]
fn a_smaller_register_file_spills() {
    let project = Project::new();
    project.write(
        "wide.wgsl",
        "@group(0) @binding(0) var<storage, read_write> m: array<mat4x4f>;
         @compute @workgroup_size(64) fn main(@builtin(local_invocation_index) i: u32) {
             m[i] = m[i + 64] * m[i + 128];
         }",
    );
    let spills = |flags| {
        project
            .run(&format!("compile wide.wgsl --no-cache --json{flags}"))
            .rows()[0]["spills"]
            != 0
    };
    assert_eq!(
        ["", " --registers smallest", " --registers 12,40"].map(spills),
        [false, true, true]
    );
}

#[test]
fn safety_can_be_left_out() {
    let project = Project::new();
    project.write(
        "shared.wgsl",
        "@group(0) @binding(0) var<storage, read_write> out: u32;
         var<workgroup> table: array<u32, 9>;
         @compute @workgroup_size(1) fn main() { table[0] = 1; out = table[out]; }",
    );
    let instructions = |flag| {
        let run = project.run(&format!("compile shared.wgsl --no-cache --json{flag}"));
        run.rows()[0]["instructions"].as_u64().unwrap()
    };
    let safe = instructions("");
    assert!(
        instructions(" --no-bounds-checks") < safe
            && instructions(" --no-workgroup-zeroing") < safe
    );
}

#[test]
fn a_closed_pipe_stops_only_the_printing() {
    let project = Project::with_shaders(3);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = project.command("compile shaders --no-cache --json -o out");
    let output = command
        .stdout(writer)
        .stderr(Stdio::piped())
        .output()
        .unwrap();
    assert!(
        output.status.success() && output.stderr.is_empty(),
        "{output:?}"
    );
    assert_eq!(fs::read_dir(project.path("out")).unwrap().count(), 3);
}
