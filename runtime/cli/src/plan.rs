//! Turns the paths and flags of `compile` and `bench` into one request for each entry point.

use std::path::{Path, PathBuf};

use hotshade::{EntryPoint, Error, Language, Outline, Request, Shader};
use rayon::prelude::*;

use crate::args::Shaders;
use crate::files::{self, Input};
use crate::rows::{Failure, Row};

const EXTENSIONS: &str = ".wgsl, .comp, .vert or .frag";

/// One entry point to compile.
pub struct Work {
    /// Says which it is, and has no outcome yet.
    pub row: Row,
    /// The file's path inside the folder that was given, or else its name.
    pub short_path: PathBuf,
    pub shader: Shader,
    pub request: Request,
}

/// The work, or else the row of a failure, for each entry point in the order of the input.
pub fn plan(
    arguments: &Shaders,
    outline: impl Fn(&Shader) -> Result<Outline, Error> + Sync,
) -> Vec<Result<Work, Box<Row>>> {
    let is_shader = |path: &Path| Language::from_path(path).is_some();
    let inputs = files::find(&arguments.paths, is_shader, EXTENSIONS);
    let load = |input| {
        let shader = read_shader(input, arguments).map_err(Failure::new)?;
        let outline = outline(&shader)?;
        Ok((shader, outline))
    };
    let loaded: Vec<Result<_, Failure>> = inputs.par_iter().map(load).collect();
    let outlines = Vec::from_iter(loaded.iter().flatten().map(|(_, outline)| outline));
    let selection = Selection::new(arguments, &outlines);

    let mut plan = Vec::new();
    for (input, loaded) in inputs.iter().zip(loaded) {
        let work = loaded.and_then(|(shader, outline)| selection.work(input, &shader, &outline));
        match work {
            Ok(work) => plan.extend(work.into_iter().map(Ok)),
            Err(failure) => plan.push(Err(Box::new(Row::new(input.name(), None).failed(failure)))),
        }
    }
    plan
}

fn read_shader(input: &Input, arguments: &Shaders) -> Result<Shader, String> {
    let name = input.name();
    let language = Language::from_path(&input.path);
    if language.is_none() && input.path.is_file() {
        return Err(format!("{name}: not a {EXTENSIONS} file"));
    }
    let shader = Shader::new(language.unwrap_or(Language::Wgsl), &input.read()?).with_name(&name);
    let define = |shader: Shader, (name, value): &(String, String)| shader.with_define(name, value);
    Ok(arguments.defines.iter().fold(shader, define))
}

/// `--entry` and `--override` pass over the shaders that they do not concern. A name that concerns
/// none is likely a mistake, so then it is an error in each.
struct Selection<'a> {
    arguments: &'a Shaders,
    entry_exists: bool,
    undeclared_overrides: Vec<&'a str>,
}

impl<'a> Selection<'a> {
    fn new(arguments: &'a Shaders, outlines: &[&Outline]) -> Self {
        let mut entry_points = outlines.iter().flat_map(|outline| &outline.entry_points);
        let is_declared = |name: &str| outlines.iter().any(|o| override_key(o, name).is_some());
        let overrides = arguments.overrides.iter().map(|(name, _)| name.as_str());
        Self {
            arguments,
            entry_exists: entry_points.any(|entry| Some(&entry.name) == arguments.entry.as_ref()),
            undeclared_overrides: overrides.filter(|name| !is_declared(name)).collect(),
        }
    }

    fn work(
        &self,
        input: &Input,
        shader: &Shader,
        outline: &Outline,
    ) -> Result<Vec<Work>, Failure> {
        let refuse = |problem: &str| Failure::new(format!("{}: {problem}", input.name()));
        if let Some(name) = self.undeclared_overrides.first() {
            return Err(refuse(&format!("there is no override `{name}`")));
        }
        let mut request = self.arguments.code.request(shader);
        for (name, value) in &self.arguments.overrides {
            if let Some(key) = override_key(outline, name) {
                request = request.override_value(key, *value);
            }
        }
        let file_name = input.path.file_name().unwrap_or_default();
        let entry_points = self.entry_points(input, outline).map_err(|p| refuse(&p))?;
        let work = entry_points.into_iter().map(|entry| Work {
            row: Row::new(input.name(), Some(entry)),
            short_path: input.in_folder.clone().unwrap_or_else(|| file_name.into()),
            shader: shader.clone(),
            request: request.clone().entry_point(&entry.name),
        });
        Ok(work.collect())
    }

    fn entry_points<'o>(
        &self,
        input: &Input,
        outline: &'o Outline,
    ) -> Result<Vec<&'o EntryPoint>, String> {
        let wanted = self.arguments.entry.as_ref();
        let all = outline.entry_points.iter();
        let chosen = Vec::from_iter(all.clone().filter(|e| wanted.is_none_or(|w| *w == e.name)));
        let names = Vec::from_iter(all.map(|entry| entry.name.as_str()));
        match wanted {
            _ if !chosen.is_empty() || (self.entry_exists && input.in_folder.is_some()) => {
                Ok(chosen)
            }
            Some(name) if !names.is_empty() => {
                let names = names.join("`, `");
                Err(format!("there is no entry point `{name}`, only `{names}`"))
            }
            _ => Err("the shader has no entry points".to_owned()),
        }
    }
}

/// What a request calls the override that the user called `name`.
fn override_key<'a>(outline: &'a Outline, name: &str) -> Option<&'a str> {
    let mut overrides = outline.overrides.iter();
    let declared = overrides.find(|declared| declared.name == name || declared.key == name)?;
    Some(&declared.key)
}
