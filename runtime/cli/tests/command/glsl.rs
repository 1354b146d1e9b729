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
