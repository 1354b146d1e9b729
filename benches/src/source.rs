//! Finds the shaders to measure.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use hotshade::{Language, Shader};
use walkdir::WalkDir;

/// A shader, with its text.
#[allow(missing_docs)]
pub struct Source {
    pub name: String,
    pub language: Language,
    pub text: String,
    pub shader: Shader,
}

impl Source {
    fn new(name: String, language: Language, text: String) -> Self {
        Self {
            shader: Shader::new(language, &text).with_name(&name),
            name,
            language,
            text,
        }
    }
}

/// The shaders in these files and folders or, given none, Vello's.
pub fn load(paths: &[PathBuf]) -> Result<Vec<Source>> {
    if paths.is_empty() {
        let vello = crate::vello::shaders().into_iter();
        return Ok(vello
            .map(|(name, text)| Source::new(name, Language::Wgsl, text))
            .collect());
    }
    let mut sources = Vec::new();
    for entry in paths
        .iter()
        .flat_map(|path| WalkDir::new(path).sort_by_file_name())
    {
        let path = entry?.into_path();
        if let Some(language) = Language::from_path(&path) {
            let name = path.display().to_string();
            let text = fs::read_to_string(path).context(name.clone())?;
            sources.push(Source::new(name, language, text));
        }
    }
    Ok(sources)
}
