//! The folder that travels to the GPU: this program, and the vectors beside it.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use walkdir::WalkDir;

const VECTORS: &str = "vectors";

/// The vectors of the bundle from which this program runs.
pub fn vectors() -> Result<PathBuf> {
    Ok(std::env::current_exe()?.with_file_name(VECTORS))
}

/// Each vector file under `folder`, by its path from there, in sorted order.
pub fn vector_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in WalkDir::new(folder)
        .min_depth(1)
        .follow_links(true)
        .sort_by_file_name()
    {
        let entry =
            entry.with_context(|| format!("cannot read the vectors in {}", folder.display()))?;
        if entry
            .path()
            .extension()
            .is_some_and(|extension| extension == "jsonl")
        {
            files.push(entry.path().strip_prefix(folder)?.to_owned());
        }
    }
    ensure!(
        !files.is_empty(),
        "{} has no .jsonl files",
        folder.display()
    );
    Ok(files)
}

pub fn prepare(vectors: &Path, out: &Path) -> Result<()> {
    let files = vector_files(vectors)?;
    let is_new = fs::read_dir(out).map_or(true, |mut entries| entries.next().is_none());
    ensure!(is_new, "{} is not empty", out.display());
    let cannot_write = || format!("cannot write into {}", out.display());
    let mut bytes = 0;
    for file in files {
        // A plain copy would be read-only if the original is.
        let (contents, copy) = (fs::read(vectors.join(&file))?, out.join(VECTORS).join(file));
        fs::create_dir_all(copy.parent().expect("it is inside the bundle"))
            .with_context(cannot_write)?;
        fs::write(copy, &contents).with_context(cannot_write)?;
        bytes += contents.len() as u64;
    }
    let program = std::env::current_exe()?;
    let copy = out.join(program.file_name().expect("a program is a file"));
    bytes += fs::copy(&program, &copy).with_context(cannot_write)?;
    println!(
        "{} MiB. On the machine with the GPU: {} run",
        bytes.div_ceil(1 << 20),
        copy.display()
    );
    Ok(())
}
