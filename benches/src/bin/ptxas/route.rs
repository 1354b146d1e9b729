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
    let ptx = without_unused_variables(&nvrtc::translate(&cuda)?);
    kept.write("ptx", &ptx)?;
    complete::check_ptx(&subject.entry, &cuda, &ptx)?;
    Ok(ptx)
}

/// Slang's prelude leaves variables in every module, and ptxas is not to be charged for them.
fn without_unused_variables(ptx: &str) -> String {
    let is_unused = |line: &str| {
        // As in `.global .align 4 .b8 name[20] = {…};`.
        let mut words = line.split([' ', '[', ';']);
        words.next() == Some(".global")
            && words
                .nth(3)
                .is_some_and(|name| ptx.matches(name).count() == 1)
    };
    ptx.split_inclusive('\n')
        .filter(|line| !is_unused(line))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variable_stays_only_if_the_code_names_it() {
        let used = ".global .align 4 .b8 table[4] = {3};\n\tmov.u64 %rd1, table;\n";
        let ptx = format!(".global .align 1 .u8 junk;\n{used}");
        assert_eq!(without_unused_variables(&ptx), used);
    }
}
