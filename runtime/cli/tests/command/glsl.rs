//! How GLSL files, their stages and their includes are found.

use crate::*;

const FRAGMENT: &str = "#version 330\nout vec4 color;\nvoid main() { color = vec4(1); }";

#[test]
fn the_stage_comes_from_the_name_a_pragma_or_the_flag() {
    let project = Project::new();
    project.write("s/a.frag.glsl", FRAGMENT);
    project.write("s/b_vs.glsl", "void main() { gl_Position = vec4(1); }");
    project.write("s/c.glsl", "#pragma shader_stage(compute)\nvoid main() {}");
    project.write(
        "s/common_vertex.glsl",
        "// For void main().\nvoid helper() {}",
    );
    project.write(
        "s/d.glsl",
        [b"// Latin-1: \xe9\n", FRAGMENT.as_bytes()].concat(),
    );
    let run = project.fail("compile s --json");
    assert_eq!(run.column("stage"), ["fragment", "vertex", "compute", ""]);
    assert!(run.column("error")[3].contains("pass --stage"));

    project.write("s/b_vs.glsl", FRAGMENT);
    let run = project.run("compile s --stage frag --json");
    assert_eq!(
        run.column("stage"),
        ["fragment", "fragment", "compute", "fragment"]
    );
}

#[test]
fn includes_are_found_beside_their_file_and_then_in_folders() {
    let project = Project::new();
    project.write(
        "s/a.comp",
        "#include \"sub/b.glsl\"\nvoid main() { o = B + C + D; }",
    );
    project.write("s/sub/b.glsl", "#pragma once\n#include \"../sub/b.glsl\"\n#include \"c.h\"\n#include <d.h>\nconst int B = 1;");
    project.write("s/sub/c.h", "buffer O { int o; }; const int C = 2;");
    project.write("lib/c.h", "#error the one beside comes first");
    project.write("lib/d.h", "const int D = 3;");
    let missing = project.fail("compile s --json");
    assert_eq!(missing.column("in_file"), ["s/sub/b.glsl"]);
    assert_eq!(missing.rows()[0]["line"], 4);
    assert!(missing.column("error")[0].contains("given with -I"));

    let cache = || project.run("compile s -I lib --json").column("cache");
    assert_eq!([cache(), cache()], [["miss"], ["hit"]]);
    project.write("lib/d.h", "const int D = 4;");
    assert_eq!(cache(), ["miss"]);
}

#[test]
fn a_double_byte_character_never_swallows_a_line() {
    let project = Project::new();
    let with = |comment: &[u8], end: &str| {
        let rest = format!("{end}o = 7; }}{end}");
        let text = [
            b"buffer O { int o; }; void main() {\n// ",
            comment,
            rest.as_bytes(),
        ];
        project.write("a.comp", text.concat());
        project.try_run("compile a.comp --no-cache --json -o out")
    };
    let clean = project.outputs(&with(b"plain", "\n"));
    // The second has bytes that happen to be UTF-8 just before the backslash.
    for shift_jis in [&b"\x95\x5c"[..], b"\x82\xc4\x95\x5c"] {
        for end in ["\n", "\r\n"] {
            let error = &with(shift_jis, end).column("error")[0];
            assert!(
                error.contains("line 2") && error.contains("Shift-JIS"),
                "{error}"
            );
        }
    }
    for harmless in [&b"caf\xe9"[..], b"\x95\x5c\x8e\xa6"] {
        assert!(project.outputs(&with(harmless, "\n")) == clean);
    }
}

#[test]
fn what_editors_and_macos_leave_beside_a_shader_is_passed_over() {
    let project = Project::with_shaders(1);
    project.write("shaders/._00.wgsl", b"\0\x05\x16\x07\xff");
    project.write("shaders/__MACOSX/._a.frag", b"\0\x05\x16\x07");
    project.write("shaders/.#01.wgsl", "user@host.1234");
    #[cfg(unix)]
    std::os::unix::fs::symlink("user@host.1234", project.path("shaders/.#00.wgsl")).unwrap();
    assert_eq!(
        project.run("compile shaders --json").column("file"),
        ["shaders/00.wgsl"]
    );
}
