//! Finds the files that GLSL includes.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use hotshade::Shader;

use crate::files;

/// Looks beside the file that has the `#include`, and then in each of `folders`.
pub fn resolve(shader: Shader, path: &Path, folders: &[PathBuf]) -> Shader {
    // A file keeps the first name by which it was found.
    let mut names = HashMap::new();
    let mut paths = HashMap::<String, PathBuf>::new();
    shader.with_includes(|include| {
        let from = include.from.map_or(path, |name| &paths[name]);
        let beside = from.parent().unwrap_or(Path::new(""));
        let wanted = include.path.replace('\\', "/");
        let places = [beside]
            .into_iter()
            .chain(folders.iter().map(PathBuf::as_path));
        let found = places
            .map(|folder| folder.join(&wanted))
            .find(|file| file.is_file());
        let found = found.ok_or("it is neither beside this file nor in a folder given with -I")?;
        let real = found.canonicalize().map_err(|error| error.to_string())?;
        let name: &String = names
            .entry(real)
            .or_insert_with(|| found.display().to_string());
        let text = files::read_text(&found).map_err(|problem| format!("{name}: {problem}"))?;
        paths.entry(name.clone()).or_insert(found);
        Ok((name.clone(), text))
    })
}
