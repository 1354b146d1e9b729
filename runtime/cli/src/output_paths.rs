//! Chooses a file for each entry point, inside the output folder and unlike any other.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use hotshade::Target;
use hotshade::abi::Stage;

/// Two names of this length and an extension stay within every file system's limit of 255 bytes.
const MAX_NAME_BYTES: usize = 110;

pub struct OutputPaths {
    folder: PathBuf,
    target: Target,
    /// With case folded, since the file system may ignore it.
    taken: HashSet<String>,
}

impl OutputPaths {
    pub fn new(folder: &Path, target: Target) -> Self {
        Self {
            folder: folder.to_owned(),
            target,
            taken: HashSet::new(),
        }
    }

    /// `FOLDER/SOURCE.ENTRY.EXTENSION`, with a number after the entry point if that is taken.
    pub fn next(&mut self, source: &Path, entry: &str, stage: Stage) -> PathBuf {
        let parts = source
            .iter()
            .map(|part| plain_name(&part.to_string_lossy()));
        let stem = format!("{}.{}", Vec::from_iter(parts).join("/"), plain_name(entry));
        let mut name = stem.clone();
        for number in 2.. {
            if self.taken.insert(name.to_uppercase().to_lowercase()) {
                break;
            }
            name = format!("{stem}-{number}");
        }
        let mut path = self.folder.clone();
        let extension = if stage == Stage::Compute {
            self.target.code_object_extension()
        } else {
            "elf"
        };
        path.extend(format!("{name}.{extension}").split('/'));
        path
    }
}

/// `name` without anything that a file system gives a meaning to, or takes for another name.
fn plain_name(name: &str) -> String {
    let is_plain = |at, c: char| c.is_alphanumeric() || "-_ ".contains(c) || (c == '.' && at > 0);
    let kept = name
        .char_indices()
        .take_while(|(at, _)| *at < MAX_NAME_BYTES);
    kept.map(|(at, c)| if is_plain(at, c) { c } else { '_' })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_cannot_leave_the_folder_or_collide() {
        let mut paths = OutputPaths::new(Path::new("out"), Target::Gfx1100);
        for (source, entry, expected) in [
            ("a.wgsl", "main", "out/a.wgsl.main.hsaco"),
            ("A.WGSL", "Main", "out/A.WGSL.Main-2.hsaco"),
            ("a.wgsl", "main-2", "out/a.wgsl.main-2-2.hsaco"),
            ("sub/é.wgsl", "main", "out/sub/é.wgsl.main.hsaco"),
            ("../b.wgsl", "../../c:\\d", "out/_./b.wgsl._._.._c__d.hsaco"),
        ] {
            assert_eq!(
                paths.next(Path::new(source), entry, Stage::Compute),
                Path::new(expected)
            );
        }
        let long = paths.next(
            Path::new(&"ü".repeat(200)),
            &"界".repeat(200),
            Stage::Compute,
        );
        assert!(long.file_name().unwrap().len() <= 255);
    }
}
