//! Keeps `docs/internals/walkthrough.md` true. `UPDATE_EXPECT=1` rewrites its listings.

use hotshade_codegen::{Compiler, Listing, Options, Shader};
use naga::valid::{Capabilities, ValidationFlags, Validator};

const PAGE: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../docs/internals/walkthrough.md"
);

/// What `hotshade compile` prints for `options`, which are `--target CHIP --emit FORM`.
fn emit(source: &str, options: &str) -> String {
    let module = naga::front::wgsl::parse_str(source).unwrap();
    let mut validator = Validator::new(ValidationFlags::all(), Capabilities::all());
    let info = validator.validate(&module).unwrap();
    let shader = Shader::new(&module, &info, 0);
    let words: Vec<_> = options.split(' ').collect();
    let (mut compiler, options) = (Compiler::default(), Options::new(words[1].parse().unwrap()));
    let listing = match words[3] {
        "ir" => Listing::Ir,
        "mir" => Listing::Selected,
        "mir-allocated" => Listing::Allocated,
        _ => {
            let compiled = compiler.compile(shader, &options).unwrap();
            return hotshade_isa::disassemble(&compiled.code_object).unwrap();
        }
    };
    compiler.listing(shader, &options, listing).unwrap()
}

#[test]
fn the_page_shows_what_the_compiler_does() {
    let page = std::fs::read_to_string(PAGE).unwrap();
    // Prose and code blocks take turns, and the first block is the shader.
    let mut parts: Vec<_> = page.split("```").map(str::to_owned).collect();
    let source = parts[1].strip_prefix("wgsl").unwrap().to_owned();
    assert_eq!(parts.len(), 13);
    for block in (3..parts.len()).step_by(2) {
        let options = parts[block - 1].trim_end().lines().last().unwrap();
        let listing = emit(&source, options.trim_matches('`'));
        let remarks = parts[block + 1].split("\n## ").next().unwrap();
        for quote in remarks.split('`').skip(1).step_by(2) {
            let is_true = listing.contains(quote) || source.contains(quote);
            assert!(
                is_true,
                "the page speaks of `{quote}`, which is not in:\n{listing}"
            );
        }
        parts[block] = format!("text\n{listing}");
    }
    expect_test::expect_file![PAGE].assert_eq(&parts.join("```"));
}
