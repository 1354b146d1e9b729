//! Finds and reads input files.

use std::fs;
use std::path::{MAIN_SEPARATOR_STR, Path, PathBuf};

use walkdir::WalkDir;

/// A file that was named or found, or a path that gave none.
pub struct Input {
    /// As given, or below the folder as given.
    pub path: PathBuf,
    /// Its path inside that folder; `None` if it was named itself.
    pub in_folder: Option<PathBuf>,
    problem: Option<String>,
}

/// The `paths` that are no folders, and the `wanted` files under those that are, sorted by name.
pub fn find(paths: &[PathBuf], wanted: impl Fn(&Path) -> bool, described: &str) -> Vec<Input> {
    let input = |path: &Path, in_folder, problem| Input {
        path: path.to_owned(),
        in_folder,
        problem,
    };
    let mut inputs = Vec::new();
    for path in paths {
        if !path.is_dir() {
            inputs.push(input(path, None, None));
            continue;
        }
        let before = inputs.len();
        let wanted = |path: &Path| !is_companion(path) && wanted(path);
        for entry in WalkDir::new(path).follow_links(true).sort_by_file_name() {
            match entry {
                Ok(entry) if entry.file_type().is_file() && wanted(entry.path()) => {
                    let in_folder = Some(entry.relative_path().to_owned());
                    inputs.push(input(entry.path(), in_folder, None));
                }
                Ok(_) => {}
                Err(error) => {
                    let at = error.path().unwrap_or(path);
                    // A link to nowhere, or back up the tree, hides nothing unless it is a shader.
                    if wanted(at) || !at.is_symlink() {
                        inputs.push(input(at, None, Some(error.to_string())));
                    }
                }
            }
        }
        if inputs.len() == before {
            let problem = format!("the folder has no {described} files");
            inputs.push(input(path, None, Some(problem)));
        }
    }
    inputs
}

/// Whether it is a file that another program keeps beside the real one, with the same extension:
/// macOS's `._a.wgsl`, Emacs's `.#a.wgsl` or a lock file `~$a.wgsl`.
fn is_companion(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    ["._", ".#", "~$"]
        .iter()
        .any(|start| name.starts_with(start))
}

impl Input {
    pub fn name(&self) -> String {
        self.path.to_string_lossy().into_owned()
    }

    /// The same path, which fails to read with this message.
    pub fn with_problem(&self, problem: String) -> Self {
        Self {
            path: self.path.clone(),
            in_folder: None,
            problem: Some(problem),
        }
    }

    /// The file that this one calls `name`, which may have been written on Windows.
    pub fn beside(&self, name: &str) -> Self {
        let name = name.replace('\\', MAIN_SEPARATOR_STR);
        Self {
            path: self.path.parent().unwrap_or(Path::new("")).join(name),
            in_folder: None,
            problem: None,
        }
    }

    /// The file's text, or what is wrong with it.
    pub fn read(&self) -> Result<String, String> {
        match &self.problem {
            Some(problem) => Err(problem.clone()),
            None => read_text(&self.path),
        }
    }
}

pub fn read_text(path: &Path) -> Result<String, String> {
    let bytes = fs::read(path).map_err(|error| error.to_string())?;
    let (text, encoding, malformed) = encoding_rs::UTF_8.decode(&bytes);
    // GLSL has only ASCII outside its comments, which come in any encoding.
    let is_glsl = !["wgsl", "json", "jsonl"]
        .iter()
        .any(|other| has_extension(path, other));
    match text.split_once(char::REPLACEMENT_CHARACTER) {
        Some((before, _)) if malformed && !is_glsl => {
            let (line, encoding) = (before.split('\n').count(), encoding.name());
            Err(format!("line {line} is not {encoding} text"))
        }
        // In such encodings a character may end in the byte of a backslash, which would join the
        // next line to the comment.
        _ if malformed && text.lines().any(ends_in_doubt) => Err(format!(
            "line {} is not UTF-8, and ends in a backslash that may be half of a Shift-JIS, GBK or Big5 character: save the file as UTF-8",
            text.lines().take_while(|line| !ends_in_doubt(line)).count() + 1
        )),
        _ => Ok(text.into_owned()),
    }
}

fn ends_in_doubt(line: &str) -> bool {
    (line.strip_suffix('\\')).is_some_and(|before| before.ends_with(|c: char| !c.is_ascii()))
}

pub fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}
