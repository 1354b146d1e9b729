//! Hashes a crate's sources in its build script.
//!
//! A cache key must name the compiler that made the code. A version number cannot do that, since a
//! git dependency changes without one.

use std::path::Path;
use std::{fs, io};

use walkdir::WalkDir;

/// Gives the crate being built the hash of its `src` folder, as `env!("SOURCE_HASH")`.
pub fn emit_source_hash() -> io::Result<()> {
    println!("cargo::rerun-if-changed=src");
    let hash = hash_folder(Path::new("src"))?;
    println!("cargo::rustc-env=SOURCE_HASH={hash}");
    Ok(())
}

/// Hashes the names and contents of the files under `folder`, hidden ones excepted.
///
/// Line endings and path separators do not count, so packaged, git and Windows builds agree.
fn hash_folder(folder: &Path) -> io::Result<String> {
    let mut hasher = blake3::Hasher::new();
    for entry in WalkDir::new(folder).follow_links(true).sort_by_file_name() {
        let entry = entry?;
        let name = entry.relative_path().to_string_lossy().replace('\\', "/");
        if !entry.file_type().is_file() || name.split('/').any(|part| part.starts_with('.')) {
            continue;
        }
        let mut content = fs::read(entry.path())?;
        content.retain(|&byte| byte != b'\r');
        hasher.update(blake3::hash(name.as_bytes()).as_bytes());
        hasher.update(blake3::hash(&content).as_bytes());
    }
    Ok(hasher.finalize().to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hash(files: &[(&str, &str)]) -> String {
        let folder = tempfile::tempdir().unwrap();
        for (name, content) in files {
            let path = folder.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, content).unwrap();
        }
        hash_folder(folder.path()).unwrap()
    }

    #[test]
    fn names_and_contents_count() {
        let original = hash(&[("lib.rs", "a\n"), ("ir/mod.rs", "b\n")]);
        assert_ne!(original, hash(&[("lib.rs", "a\n"), ("ir/mod.rs", "c\n")]));
        assert_ne!(original, hash(&[("lib.rs", "a\n"), ("ir/old.rs", "b\n")]));
    }

    #[test]
    fn line_endings_and_hidden_files_do_not() {
        assert_eq!(
            hash(&[("lib.rs", "a\nb\n")]),
            hash(&[("lib.rs", "a\r\nb\r\n"), (".DS_Store", "x")])
        );
    }
}
