//! Compiles each file of `filetests/`, and compares the result with the `.txt` file beside it.
//!
//! A `.wgsl` file gives its IR and assembly for each target, and a `.ir` file its allocated machine IR.
//! `UPDATE_EXPECT=1 cargo test -p hotshade-codegen filetests` rewrites the expectations.

use std::fs;
use std::path::{Path, PathBuf};

use expect_test::expect_file;
use hotshade_isa::Target;
use hotshade_isa::abi::{BindingKind, BindingLayout, PipelineLayout, Reflection};
use naga::valid::{Capabilities, ValidationFlags, Validator};

use crate::abi::Tables;
use crate::error::{Error, ErrorKind, Result};
use crate::passes::Input;
use crate::{Compiler, Listing, Options, Shader, ir};

/// Stands in for the translator. The buffers are the first bindings of group 0.
pub fn read_ir(
    text: &str,
    options: &Options,
    tables: &mut Tables,
    func: &mut ir::Function,
) -> Result<Reflection> {
    *func = ir::parse(text).map_err(|fault| Error::new(ErrorKind::Invalid, fault))?;
    let bindings = (0..16).map(|number| BindingLayout::new(0, number, BindingKind::StorageBuffer));
    let layout = PipelineLayout::new(bindings, func.immediate_bytes).unwrap();
    tables.lay_out(&options.abi, &layout);
    Ok(Reflection::new(
        options.target,
        "main".into(),
        func.stage,
        func.workgroup_size,
    ))
}

fn files(extension: &str) -> Vec<(PathBuf, String)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("filetests");
    let paths = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let chosen = paths.filter(|path| path.extension().is_some_and(|found| found == extension));
    let files: Vec<_> = chosen
        .map(|path| {
            (
                path.with_extension("txt"),
                fs::read_to_string(path).unwrap(),
            )
        })
        .collect();
    assert!(!files.is_empty());
    files
}

#[test]
fn shaders() {
    let mut compiler = Compiler::default();
    for (expected, source) in files("wgsl") {
        let module = naga::front::wgsl::parse_str(&source).unwrap();
        let info = Validator::new(ValidationFlags::all(), Capabilities::all())
            .validate(&module)
            .unwrap();
        let shader = Shader {
            module: &module,
            info: &info,
            entry_point: 0,
        };
        let options = Options::new(Target::Gfx1100);
        let mut text = compiler.listing(shader, &options, Listing::Ir).unwrap();
        assert_eq!(
            compiler
                .list(Input::Text(&text), &options, Listing::Ir)
                .unwrap(),
            text,
            "the IR reads back"
        );
        for target in [Target::Gfx1100, Target::Sm90, Target::Sm86] {
            let code = compiler
                .compile(shader, &Options::new(target))
                .unwrap()
                .code_object;
            text = format!("{text}\n{}", hotshade_isa::disassemble(&code).unwrap());
        }
        expect_file![expected].assert_eq(&text);
    }
}

#[test]
fn ir() {
    let options = Options::new(Target::Gfx1100);
    for (expected, text) in files("ir") {
        let machine = Compiler::default()
            .list(Input::Text(&text), &options, Listing::Allocated)
            .unwrap();
        expect_file![expected].assert_eq(&machine);
    }
}

#[test]
fn bad_ir_is_refused() {
    let cases = [
        ("v1 = iadd v2 1", "`v2` is not defined"),
        (
            "v1 = block\nv2 = local_id 0\nexit v1 true\nend\nstore scratch 0 0 v2",
            "not in scope",
        ),
        ("v1 = block\nend", "out of step"),
        (
            "v1 = block\nexit v1 true\nend\nv2 = phi 1 2",
            "a value for each exit",
        ),
        (
            "v1 = if 7\nexit v1 true\nelse\nexit v1 true\nend",
            "wrong type",
        ),
    ];
    for (text, fault) in cases {
        let error = Compiler::default()
            .list(
                Input::Text(text),
                &Options::new(Target::Gfx1100),
                Listing::Ir,
            )
            .unwrap_err();
        assert!(error.to_string().contains(fault), "{text}: {error}");
    }
}
