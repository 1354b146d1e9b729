//! What a bad shader or request is told.

use hotshade::{Error, ErrorKind, Language};

use crate::*;

fn error(request: &Request) -> Error {
    in_memory()
        .build()
        .unwrap()
        .request(request)
        .wait()
        .unwrap_err()
}

#[test]
fn each_stage_names_the_place_and_shows_the_line() {
    let main = "@compute @workgroup_size(1) fn main() {";
    let buffer = "@group(0) @binding(0) var<storage";
    for (language, text, kind, column) in [
        (
            Language::Wgsl,
            format!("\u{feff}{main}\r\n let é = missing; }}"),
            ErrorKind::Parse,
            10..11,
        ),
        (
            Language::Wgsl,
            format!("{buffer}> x: u32; {main}\n  x = 1u; }}"),
            ErrorKind::Validation,
            3..4,
        ),
        (
            Language::Wgsl,
            format!("{buffer}, read_write> x: u32;\noverride o: u32; {main} x = o; }}"),
            ErrorKind::Override,
            1..70,
        ),
        (
            Language::GlslCompute,
            "#version 450\nvoid main() { int a = b; }".to_owned(),
            ErrorKind::Parse,
            23..24,
        ),
    ] {
        let error = error(&Request::new(
            &Shader::new(language, &text).with_name("a b"),
            TARGET,
        ));
        let at = error.location().unwrap_or_else(|| panic!("{error:?}"));
        assert!(
            error.kind() == kind && at.line == 2 && column.contains(&at.column),
            "{error:?}"
        );
        assert!(
            error
                .to_string()
                .starts_with(&format!("a b:2:{}: ", at.column))
        );
        assert!(error.report().contains(text.lines().nth(1).unwrap()));
    }
}

#[test]
fn requests_that_share_a_job_keep_their_own_names() {
    let pool = one_thread();
    let release = stall(&pool);
    let runtime = in_memory().thread_pool(pool).build().unwrap();
    let request = |name| Request::new(&Shader::wgsl("fn (").with_name(name), TARGET);
    let handles = ["a", "b"].map(|name| runtime.request(&request(name)));
    drop(release);
    let errors = handles.map(|handle| handle.wait().unwrap_err().to_string());
    assert!(errors[0].starts_with("a:1:4") && errors[1].starts_with("b:1:4"));
}

#[test]
fn the_entry_point_must_exist_and_be_unambiguous() {
    let pair = Request::new(&Shader::wgsl(PAIR), TARGET);
    for (request, expected) in [
        (pair.clone(), "one of the entry points `first`, `second`"),
        (pair.entry_point("third"), "no entry point `third`"),
        (Request::new(&Shader::wgsl(""), TARGET), "no entry points"),
    ] {
        let error = error(&request);
        assert!(error.kind() == ErrorKind::EntryPoint && error.message().contains(expected));
    }
}

#[test]
fn a_feature_that_naga_must_be_allowed_gets_the_compilers_error() {
    let text = "enable wgpu_ray_query;
        @group(0) @binding(0) var scene: acceleration_structure;
        @compute @workgroup_size(1) fn main() {
            var query: ray_query;
            rayQueryInitialize(&query, scene, RayDesc(0, 255, 0.0, 1.0, vec3f(), vec3f(1.0)));
        }";
    assert_eq!(
        error(&Request::new(&Shader::wgsl(text), TARGET)).kind(),
        ErrorKind::Unsupported
    );
}

#[test]
fn an_invalid_module_is_an_error_without_a_place() {
    let mut module = naga::front::wgsl::parse_str(PAIR).unwrap();
    module.global_variables.clear();
    let error = error(&Request::new(&module.into(), TARGET).entry_point("first"));
    assert_eq!(
        (error.kind(), error.location()),
        (ErrorKind::Validation, None)
    );
}
