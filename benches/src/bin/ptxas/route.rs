//! The way from naga's module to PTX: HLSL, Slang, CUDA C++, NVRTC. None of it is timed.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use hotshade_benches::Subject;

use crate::slang::Slang;
use crate::{complete, cuda, hlsl, nvrtc};

/// Where the files of one entry point are kept, if anywhere.
pub struct Kept(Option<PathBuf>);

impl Kept {
    pub fn new(folder: Option<&Path>, subject: &Subject) -> Self {
        let file = subject.file.file_stem().unwrap_or_default().display();
        let name = format!("{file}.{}", subject.entry.point().name);
        Self(folder.map(|folder| folder.join(name)))
    }

    pub fn write(&self, extension: &str, contents: impl AsRef<[u8]>) -> Result<()> {
        let Some(stem) = &self.0 else { return Ok(()) };
        let path = format!("{}.{extension}", stem.display());
        fs::write(&path, contents).context(path)
    }
}

pub fn to_ptx(subject: &Subject, slang: &Slang, kept: &Kept) -> Result<String> {
    let hlsl = hlsl::write(&subject.entry)?;
    kept.write("hlsl", &hlsl.text)?;
    let cuda = slang.translate(&hlsl.text, &hlsl.entry)?;
    let cuda = cuda::mend(cuda, subject.entry.point().workgroup_size)?;
    kept.write("cu", &cuda)?;
    let ptx = nvrtc::translate(&cuda)?;
    kept.write("ptx", &ptx)?;
    complete::check_ptx(&subject.entry, &cuda, &ptx)?;
    Ok(ptx)
}
