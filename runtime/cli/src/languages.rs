//! Decides whether a file is a shader, and in which language.

use std::path::Path;

use hotshade::Language;

use crate::args::Stage;
use crate::files;

pub const EXTENSIONS: &str = ".wgsl, .comp, .vert, .frag or .glsl";

/// Whether a file in a folder is to be compiled. A `.glsl` file without `main` is for including.
pub fn is_shader(path: &Path) -> bool {
    if !files::has_extension(path, "glsl") {
        return Language::from_path(path).is_some();
    }
    let stem = Path::new(path.file_stem().unwrap_or_default());
    Language::from_path(stem).is_some()
        || files::read_text(path).map_or(true, |text| has_main(&text))
}

fn has_main(text: &str) -> bool {
    let code = Vec::from_iter(text.lines().filter_map(|line| line.split("//").next())).join(" ");
    let is_definition = |(at, name): (usize, &str)| {
        code[..at].trim_end().ends_with("void")
            && code[at + name.len()..].trim_start().starts_with('(')
    };
    code.match_indices("main").any(is_definition)
}

/// By the file's name, or else by glslc's `#pragma shader_stage(...)`, or else by `stage`.
pub fn language(path: &Path, text: &str, stage: Option<Stage>) -> Result<Language, String> {
    let pragma = |line: &str| {
        let line = line.split_whitespace().collect::<String>();
        let (stage, _) = line.strip_prefix("#pragmashader_stage(")?.split_once(')')?;
        Language::from_path(Path::new(&format!("{stage}.glsl")))
    };
    let given = stage.map(|stage| match stage {
        Stage::Compute => Language::GlslCompute,
        Stage::Vertex => Language::GlslVertex,
        Stage::Fragment => Language::GlslFragment,
    });
    let named = Language::from_path(path);
    // The end of a name, as in `per_vertex.glsl`, is only a guess.
    let stem = Path::new(path.file_stem().unwrap_or_default());
    let is_guess = files::has_extension(path, "glsl") && Language::from_path(stem).is_none();
    let certain = named.filter(|_| !is_guess);
    let found = certain
        .or_else(|| text.lines().find_map(pragma))
        .or(given)
        .or(named);
    found.ok_or_else(|| match files::has_extension(path, "glsl") {
        true => "its stage is unknown: pass --stage, or name it like `name.frag.glsl`".to_owned(),
        false => format!("not a {EXTENSIONS} file, nor a .json list of pipelines"),
    })
}
