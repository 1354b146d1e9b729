//! Turns the paths and flags of `compile` and `bench` into one request for each entry point.

use std::path::PathBuf;

use hotshade::abi::Stage;
use hotshade::{EntryPoint, Error, Outline, Request, Shader};
use rayon::prelude::*;

use crate::args::{self, Shaders};
use crate::files::{self, Input};
use crate::pipeline_list::{self, Stages};
use crate::rows::{Failure, Row};
use crate::{includes, languages};

/// One entry point to compile.
pub struct Work {
    /// Says which it is, and has no outcome yet.
    pub row: Row,
    /// What its output is named after.
    pub short_path: PathBuf,
    pub stage: Stage,
    pub request: Request,
}

/// A shader file, and what a pipeline list wants of it.
struct Source {
    input: Input,
    listed: Option<Listed>,
}

struct Listed {
    pipeline: String,
    stage: Stage,
    wanted: pipeline_list::Stage,
    /// Whether the next source is its pipeline's fragment shader.
    has_fragment: bool,
}

/// The work, or else the row of a failure, for each entry point in the order of the input.
pub fn plan(
    paths: &[PathBuf],
    arguments: &Shaders,
    outline: impl Fn(&Shader) -> Result<Outline, Error> + Sync,
) -> Vec<Result<Work, Box<Row>>> {
    let inputs = files::find(paths, languages::is_shader, languages::EXTENSIONS);
    let sources = Vec::from_iter(inputs.into_iter().flat_map(sources));
    let load = |source: &Source| {
        let shader = read_shader(source, arguments).map_err(Failure::new)?;
        let outline = outline(&shader)?;
        Ok((shader, outline))
    };
    let loaded: Vec<Result<_, Failure>> = sources.par_iter().map(load).collect();
    let outlines = Vec::from_iter(loaded.iter().flatten().map(|(_, outline)| outline));
    let selection = Selection::new(arguments, &outlines);

    let work_of = |index: usize| {
        let (shader, outline) = loaded[index].as_ref().map_err(Failure::clone)?;
        selection.work(&sources[index], shader, outline)
    };
    let mut plan = Vec::new();
    for (index, source) in sources.iter().enumerate() {
        // If a fragment shader has no work, it has a row to say why.
        let link = |request: Request| match &source.listed {
            Some(listed) if listed.stage != Stage::Vertex || arguments.no_link => request,
            Some(listed) if !listed.has_fragment => request.linked_to(None),
            Some(_) => match work_of(index + 1).as_deref() {
                Ok([fragment]) => request.linked_to_request(&fragment.request),
                _ => request,
            },
            None => request,
        };
        match work_of(index) {
            Ok(work) => plan.extend(work.into_iter().map(|mut work| {
                work.request = link(work.request);
                Ok(work)
            })),
            Err(failure) => plan.push(Err(Box::new(source.row(None).failed(failure)))),
        }
    }
    plan
}

/// The file itself, or if it is a pipeline list, the stages of its pipelines.
fn sources(input: Input) -> Vec<Source> {
    let plain = |input: Input| {
        vec![Source {
            input,
            listed: None,
        }]
    };
    let is_list = files::has_extension(&input.path, "json");
    let Some(Ok(text)) = is_list.then(|| input.read()) else {
        return plain(input);
    };
    let pipelines = match pipeline_list::parse(&text) {
        Ok(pipelines) => pipelines,
        Err(problem) => return plain(input.with_problem(problem)),
    };
    let stages = |pipeline: pipeline_list::Pipeline| {
        let source = |stage: Stage, wanted: pipeline_list::Stage, has_fragment: bool| Source {
            input: input.beside(&wanted.file),
            listed: Some(Listed {
                pipeline: pipeline.name.clone(),
                stage,
                wanted,
                has_fragment,
            }),
        };
        match pipeline.stages {
            Err(problem) => {
                plain(input.with_problem(format!("pipeline `{}`: {problem}", pipeline.name)))
            }
            Ok(Stages::Compute(stage)) => vec![source(Stage::Compute, stage, false)],
            Ok(Stages::Render { vertex, fragment }) => {
                let vertex = source(Stage::Vertex, vertex, fragment.is_some());
                let fragment = fragment.map(|fragment| source(Stage::Fragment, fragment, false));
                [vertex].into_iter().chain(fragment).collect()
            }
        }
    };
    pipelines.into_iter().flat_map(stages).collect()
}

impl Source {
    fn row(&self, entry: Option<&EntryPoint>) -> Row {
        let mut row = Row::new(self.input.name(), entry);
        row.pipeline = self.listed.as_ref().map(|listed| listed.pipeline.clone());
        row
    }

    fn short_path(&self) -> PathBuf {
        match (&self.listed, &self.input.in_folder) {
            (Some(listed), _) => format!("{}.{}", listed.pipeline, listed.stage.name()).into(),
            (_, Some(path)) => path.clone(),
            _ => self.input.path.file_name().unwrap_or_default().into(),
        }
    }
}

impl Listed {
    fn entry_point<'o>(&self, outline: &'o Outline) -> Result<&'o EntryPoint, String> {
        let (stage, name) = (self.stage.name(), self.wanted.entry.as_ref());
        let of_stage = outline
            .entry_points
            .iter()
            .filter(|entry| entry.stage == self.stage);
        let chosen =
            Vec::from_iter(of_stage.filter(|entry| name.is_none_or(|name| *name == entry.name)));
        match (&chosen[..], name) {
            ([entry], _) => Ok(entry),
            (_, Some(name)) => Err(format!("there is no {stage} entry point `{name}`")),
            ([], None) => Err(format!("there is no {stage} entry point")),
            _ => Err(format!(
                "pipeline `{}` must name its {stage} entry point",
                self.pipeline
            )),
        }
    }
}

fn read_shader(source: &Source, arguments: &Shaders) -> Result<Shader, String> {
    let (Input { path, .. }, name) = (&source.input, source.input.name());
    let stage = source.listed.as_ref().map(|listed| match listed.stage {
        Stage::Vertex => args::Stage::Vertex,
        Stage::Fragment => args::Stage::Fragment,
        _ => args::Stage::Compute,
    });
    let named = |problem| format!("{name}: {problem}");
    let text = source.input.read().map_err(named)?;
    let language = languages::language(path, &text, stage.or(arguments.stage));
    let shader = Shader::new(language.map_err(named)?, &text).with_name(&name);
    let shader = includes::resolve(shader, path, &arguments.include_folders);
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
        source: &Source,
        shader: &Shader,
        outline: &Outline,
    ) -> Result<Vec<Work>, Failure> {
        let refuse = |problem: &str| Failure::new(format!("{}: {problem}", source.input.name()));
        if let Some(name) = self.undeclared_overrides.first() {
            return Err(refuse(&format!("there is no override `{name}`")));
        }
        let mut request = self.arguments.code.request(shader);
        if let Some(listed) = &source.listed {
            request = listed.wanted.add_state(request);
            for (name, value) in listed.wanted.constants() {
                request =
                    request.override_value(override_key(outline, name).unwrap_or(name), value);
            }
        }
        for (name, value) in &self.arguments.overrides {
            if let Some(key) = override_key(outline, name) {
                request = request.override_value(key, *value);
            }
        }
        let entry_points = self.entry_points(source, outline).map_err(|p| refuse(&p))?;
        let work = entry_points.into_iter().map(|entry| Work {
            row: source.row(Some(entry)),
            short_path: source.short_path(),
            stage: entry.stage,
            request: request.clone().entry_point(&entry.name),
        });
        Ok(work.collect())
    }

    fn entry_points<'o>(
        &self,
        source: &Source,
        outline: &'o Outline,
    ) -> Result<Vec<&'o EntryPoint>, String> {
        let all = match &source.listed {
            Some(listed) => vec![listed.entry_point(outline)?],
            None => outline.entry_points.iter().collect(),
        };
        let wanted = self.arguments.entry.as_ref();
        let chosen = Vec::from_iter(
            all.iter()
                .copied()
                .filter(|e| wanted.is_none_or(|w| *w == e.name)),
        );
        let names = Vec::from_iter(all.iter().map(|entry| entry.name.as_str()));
        let is_one_of_many = source.input.in_folder.is_some() || source.listed.is_some();
        match wanted {
            _ if !chosen.is_empty() || (self.entry_exists && is_one_of_many) => Ok(chosen),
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
