//! What `compile` and `bench` report about each entry point, as JSON or as a table.

use hotshade::{EntryPoint, Origin, Pipeline};
use serde::Serialize;

use crate::bench::{Details, Times};
use crate::console::Console;
use crate::table;

/// One line of `--json`. It has either `failure` or `figures`.
#[derive(Clone, Default, Serialize)]
pub struct Row {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pipeline: Option<String>,
    pub file: String,
    pub entry: Option<String>,
    stage: Option<&'static str>,
    #[serde(flatten)]
    failure: Option<Failure>,
    #[serde(flatten)]
    pub figures: Option<Figures>,
}

#[derive(Clone, Default, Serialize)]
pub struct Failure {
    error: String,
    /// The file that `line` is in.
    #[serde(skip_serializing_if = "Option::is_none")]
    in_file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    column: Option<usize>,
}

#[derive(Clone, Default, Serialize)]
pub struct Figures {
    cache: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    miss_reason: Option<&'static str>,
    instructions: u32,
    code_bytes: u32,
    vector_registers: u32,
    scalar_registers: u32,
    waves_per_simd: u32,
    spills: u32,
    #[serde(flatten)]
    pub times: Option<Times>,
    #[serde(flatten)]
    pub details: Option<Details>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub asm: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ir: Option<String>,
}

impl Row {
    pub fn new(file: String, entry: Option<&EntryPoint>) -> Self {
        Self {
            file,
            entry: entry.map(|entry| entry.name.clone()),
            stage: entry.map(|entry| entry.stage.name()),
            ..Self::default()
        }
    }

    pub fn failed(self, failure: Failure) -> Self {
        self.with(Err(failure))
    }

    pub fn with(mut self, outcome: Result<Figures, Failure>) -> Self {
        match outcome {
            Ok(figures) => self.figures = Some(figures),
            Err(failure) => self.failure = Some(failure),
        }
        self
    }
}

impl Failure {
    pub fn new(error: String) -> Self {
        Self {
            error,
            ..Self::default()
        }
    }
}

impl From<hotshade::Error> for Failure {
    fn from(error: hotshade::Error) -> Self {
        Self {
            error: error.report(),
            in_file: error.location().and(error.file()).map(str::to_owned),
            line: error.location().map(|at| at.line),
            column: error.location().map(|at| at.column),
        }
    }
}

impl Figures {
    pub fn new(pipeline: &Pipeline, cached: bool) -> Self {
        let (cache, miss_reason) = match pipeline.origin() {
            _ if !cached => ("off", None),
            Origin::Compiled(reason) => ("miss", Some(reason.name())),
            _ => ("hit", None),
        };
        let statistics = pipeline.statistics();
        Self {
            cache,
            miss_reason,
            instructions: statistics.instructions,
            code_bytes: statistics.code_bytes,
            vector_registers: statistics.vector_registers,
            scalar_registers: statistics.scalar_registers,
            waves_per_simd: statistics.waves_per_simd,
            spills: statistics.spills,
            ..Self::default()
        }
    }

    /// The heading and the content of each of its cells in the table.
    fn cells(&self) -> table::Line {
        let mut cells = vec![
            ("instructions", self.instructions.to_string()),
            ("bytes", self.code_bytes.to_string()),
            ("registers", self.vector_registers.to_string()),
            ("waves", self.waves_per_simd.to_string()),
            ("spills", self.spills.to_string()),
        ];
        match (self.times, self.miss_reason) {
            (Some(times), _) => cells.extend(times.cells()),
            (None, Some(reason)) => cells.push(("cache", format!("miss ({reason})"))),
            (None, None) => cells.push(("cache", self.cache.to_owned())),
        }
        cells.extend(self.details.iter().flat_map(Details::cells));
        cells
    }
}

/// Prints the rows. Any failure among them fails the command.
pub fn print(rows: &[Row], json: bool, console: &Console) -> serde_json::Result<()> {
    if rows.iter().any(|row| row.failure.is_some()) {
        console.fail();
    }
    if json {
        for row in rows {
            console.print(serde_json::to_string(row)?);
        }
        return Ok(());
    }
    let mut table = Vec::new();
    let has_pipelines = rows.iter().any(|row| row.pipeline.is_some());
    for row in rows {
        let Some(figures) = &row.figures else {
            continue;
        };
        let (file, entry) = (row.file.clone(), row.entry.clone().unwrap_or_default());
        // Printed code stands alone, so that it can be piped into an assembler.
        match figures.asm.as_ref().or(figures.ir.as_ref()) {
            Some(text) => console.print(format_args!("; {file:?}, {entry}\n{text}")),
            None => {
                let pipeline = || ("pipeline", row.pipeline.clone().unwrap_or_default());
                let mut line = Vec::from_iter(has_pipelines.then(pipeline));
                line.extend([("file", file), ("entry", entry)]);
                line.extend(figures.cells());
                table.push(line);
            }
        }
    }
    table::text(&table)
        .iter()
        .for_each(|line| console.print(line));
    let mut failures = Vec::from_iter(rows.iter().flat_map(|row| &row.failure).map(|f| &f.error));
    // A cause in a shared function fails each entry point of its file in the same words.
    failures.dedup();
    failures.into_iter().for_each(|error| console.error(error));
    Ok(())
}
