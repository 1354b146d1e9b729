//! Hashes this crate's sources and naga's, for cache keys.

use std::fmt;
use std::panic::Location;
use std::path::Path;

fn main() -> std::io::Result<()> {
    hotshade_identity::emit_source_hash()?;
    let file = file_in_naga();
    let sources = Path::new(&file).ancestors().find(|up| up.ends_with("src"));
    let hash = sources.and_then(|sources| hotshade_identity::hash_folder(sources).ok());
    // Under `--remap-path-prefix` the files cannot be found, but their folder has the version.
    let folder = || sources?.parent()?.file_name()?.to_str().map(str::to_owned);
    let identity = hash.or_else(folder).unwrap_or_else(|| file.clone());
    println!("cargo::rustc-env=NAGA_IDENTITY={identity}");
    Ok(())
}

/// The path of one of naga's source files.
///
/// naga exports no version, and cargo tells a build script nothing about dependencies. So have naga
/// call a function of ours, and ask where the call came from.
fn file_in_naga() -> String {
    struct CallersFile;

    impl fmt::Display for CallersFile {
        #[track_caller]
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str(Location::caller().file())
        }
    }

    let file = naga::WithSpan::new(CallersFile).to_string();
    assert!(file.ends_with("span.rs"), "{file} is not a file of naga");
    file
}
