//! `hotshade compile`.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use hotshade::abi::Stage;
use hotshade::{Handle, Recorder, Request, direct};
use rayon::ThreadPool;

use crate::args::{Compile, Emit};
use crate::console::{Console, progress_bar};
use crate::output_paths::OutputPaths;
use crate::plan::{self, Work};
use crate::rows::{self, Failure, Figures, Row};

/// An entry point that has been requested.
struct Pending {
    row: Row,
    handle: Handle,
    output: Option<PathBuf>,
    /// Kept only for a listing of IR, since it holds the parsed module.
    request: Option<(Request, direct::Listing)>,
}

pub fn run(arguments: &Compile, pool: &Arc<ThreadPool>, console: &Console) -> Result<()> {
    let mut builder = crate::cache::runtime_builder(&arguments.cache, pool)?;
    if arguments.no_cache {
        builder = builder.no_cache_directory().memory_bytes(0);
    }
    if let Some(log) = &arguments.record {
        builder = builder.record(Recorder::open(log)?);
    }
    let runtime = builder.build()?;
    let shaders = &arguments.shaders;
    let plan =
        pool.install(|| plan::plan(&shaders.paths, shaders, |shader| runtime.outline(shader)));
    let target = arguments.shaders.code.target();
    let mut paths = arguments
        .output
        .as_ref()
        .map(|folder| OutputPaths::new(folder, target));
    // Vertex shaders go last, since linking costs nothing once the fragment shader is compiled.
    let request =
        |work: &Work| (work.stage != Stage::Vertex).then(|| runtime.request(&work.request));
    let early = Vec::from_iter(plan.iter().map(|work| work.as_ref().ok().and_then(request)));
    let listing = arguments.emit.and_then(Emit::listing);
    let pending = Vec::from_iter(plan.into_iter().zip(early).map(|(work, handle)| {
        let work = work?;
        let handle = handle.unwrap_or_else(|| runtime.request(&work.request));
        let entry = work.row.entry.as_deref().unwrap_or_default();
        Ok::<_, Box<Row>>(Pending {
            handle,
            output: paths
                .as_mut()
                .map(|it| it.next(&work.short_path, entry, work.stage)),
            request: listing.map(|listing| (work.request, listing)),
            row: work.row,
        })
    }));

    let json = arguments.shaders.json;
    let bar = progress_bar(pending.len(), !json);
    let rows = bar
        .wrap_iter(pending.into_iter())
        .map(|pending| match pending {
            Ok(pending) => {
                let outcome = finish(&pending, arguments, pool);
                pending.row.with(outcome)
            }
            Err(failed) => *failed,
        });
    rows::print(&Vec::from_iter(rows), json, console)?;
    runtime.flush();
    runtime.warnings().iter().for_each(|w| console.warn(w));
    Ok(())
}

fn finish(pending: &Pending, arguments: &Compile, pool: &ThreadPool) -> Result<Figures, Failure> {
    let pipeline = pending.handle.wait()?;
    let cached = !arguments.no_cache || !arguments.cache.packs.is_empty();
    let mut figures = Figures::new(&pipeline, cached);
    if let Some((request, listing)) = &pending.request {
        figures.ir = Some(pool.install(|| direct::listing(request, *listing))?);
    } else if arguments.emit == Some(Emit::Asm) {
        let text = hotshade_isa::disassemble(pipeline.code_object());
        let failure = |error| Failure::new(format!("cannot disassemble the code: {error}"));
        figures.asm = Some(text.map_err(failure)?);
    }
    if let Some(path) = &pending.output {
        write(path, pipeline.code_object())?;
        for (text, extension) in [(figures.asm.take(), "s"), (figures.ir.take(), "ir")] {
            if let Some(text) = text {
                write(&path.with_extension(extension), text.as_bytes())?;
            }
        }
        figures.output = Some(path.to_string_lossy().into_owned());
    }
    Ok(figures)
}

fn write(path: &Path, bytes: &[u8]) -> Result<(), Failure> {
    let folder = path.parent().unwrap_or(path);
    let written = fs::create_dir_all(folder).and_then(|()| fs::write(path, bytes));
    written.map_err(|error| {
        // The system's words for this are "File exists", as if it were about the output.
        let cause = match folder.ancestors().find(|place| place.is_file()) {
            Some(file) => format!("{} is a file, and -o needs a folder", file.display()),
            None => error.to_string(),
        };
        Failure::new(format!("cannot write {}: {cause}", path.display()))
    })
}
