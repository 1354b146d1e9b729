//! `#include`, with the cache and the log.

use hotshade::{Budget, Log, Origin, Recorder, Runtime};

use crate::*;

fn with_files(text: &str, files: &[(&str, &str)]) -> Shader {
    compute(text)
        .with_name("main.comp")
        .with_includes(|include| {
            let found = files.iter().find(|(name, _)| *name == include.path);
            let (name, text) = found.ok_or("no such file")?;
            Ok((format!("lib/{name}"), (*text).to_owned()))
        })
}

#[test]
fn guards_and_once_end_cycles_and_unused_files_may_be_missing() {
    let files = [
        (
            "a",
            "\u{feff}#pragma once\n#include \"b\"\nint a() { return b() + 1; }",
        ),
        (
            "b",
            "#ifndef B\n#define B\n#include <b>\n#include <a>\nint b() { return 6; }\n#endif",
        ),
        ("again", "n++; // no line end"),
    ];
    let text = "\n#include \"a\"\n# include <a> // twice\n#if 0\n#include \"gone\"\n#endif
        void main() { int n = a();\n#include \"again\"\n#include \"again\"\n o[0] = n; }";
    check_with(
        Request::new(&with_files(text, &files), TARGET),
        &[9],
        |_, _| {},
    );
}

#[test]
fn errors_name_the_included_file_and_its_line() {
    let text = "\n#include \"a\"\nvoid main() { f(); }";
    for (included, wanted) in [
        (
            "\n\nvoid f() { o[0] = nothing; }",
            "lib/a:3:19: there is no variable `nothing`",
        ),
        (
            "void f() {\n  g(1); }",
            "lib/a:2:3: there is no function `g`",
        ),
        (
            "void f() {\n o[0] = 1.5; }",
            "lib/a:2:2: the value does not have the type",
        ),
        (
            "\n#include \"gone\"",
            "lib/a:2:10: cannot include `gone`: no such file",
        ),
        (
            "#include \"b\"",
            "lib/b:1:10: `a` includes `b` includes `a`, without end",
        ),
        (
            "void f(int x) {}",
            "main.comp:3:15: there is no function `f`",
        ),
    ] {
        let error = try_compile(&with_files(
            text,
            &[("a", included), ("b", "#include \"a\"")],
        ))
        .unwrap_err();
        assert!(error.to_string().starts_with(wanted), "{error}");
    }
}

#[test]
fn the_key_and_the_log_cover_the_included_text() {
    let text = "\n#include \"a\"\nvoid main() { o[0] = N; }";
    let requests = ["#define N 1", "#define N 2"]
        .map(|file| Request::new(&with_files(text, &[("a", file)]), TARGET));
    assert_ne!(requests[0].key(), requests[1].key());
    let log = tempfile::NamedTempFile::new().unwrap();
    let builder = || Runtime::builder().no_cache_directory();
    let runtime = builder()
        .record(Recorder::open(log.path()).unwrap())
        .build()
        .unwrap();
    let compiled = runtime.compile_batch(&requests);
    drop(runtime);

    let runtime = builder().build().unwrap();
    assert_eq!(
        runtime
            .warm(Log::read(log.path()).unwrap(), TARGET, Budget::default())
            .wait()
            .compiled,
        2
    );
    for (request, first) in requests.iter().zip(compiled) {
        let again = runtime.request(request).wait().unwrap();
        assert_eq!(again.origin(), Origin::Memory);
        assert!(again.code_object() == first.unwrap().code_object());
    }
}
