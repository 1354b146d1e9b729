//! The files that a GLSL shader includes. They are gathered when the shader is made, so that keys
//! and logs cover them and a compile reads nothing.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::frontend::include_directives;

/// Stops a resolver that gives one file ever longer names, such as `a/../a/../a/x.glsl`.
const MAX_FILES: usize = 4096;

/// An `#include` line, for the resolver of [`Shader::with_includes`](crate::Shader::with_includes).
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Include<'a> {
    /// What stands between the quotes or the angle brackets.
    pub path: &'a str,
    /// The name that the resolver gave to the file with this line; `None` for the shader itself.
    pub from: Option<&'a str>,
}

/// Files are numbered from 1, since 0 is the shader's own text.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Includes {
    /// The name and the text of each.
    pub files: Vec<(Arc<str>, Arc<str>)>,
    /// For a file and a path in it, the file that is meant or the reason why there is none.
    targets: BTreeMap<(u32, String), Result<u32, String>>,
}

impl Includes {
    pub fn gather(
        text: &Arc<str>,
        mut resolve: impl FnMut(Include<'_>) -> Result<(String, String), String>,
    ) -> Self {
        let mut includes = Self::default();
        let mut numbers = HashMap::new();
        let mut next = Some((None, text.clone()));
        let mut number = 0;
        while let Some((from, text)) = next {
            for path in include_directives(&text) {
                let from = from.as_deref();
                let target = resolve(Include { path: &path, from }).and_then(|(name, text)| {
                    if includes.files.len() >= MAX_FILES {
                        return Err(format!("the shader includes over {MAX_FILES} files"));
                    }
                    Ok(*numbers.entry(name).or_insert_with_key(|name| {
                        let text = text.strip_prefix('\u{feff}').unwrap_or(&text);
                        includes.files.push((name.as_str().into(), text.into()));
                        includes.files.len() as u32
                    }))
                });
                includes.targets.insert((number, path), target);
            }
            let file = includes.files.get(number as usize).cloned();
            next = file.map(|(name, text)| (Some(name), text));
            number += 1;
        }
        includes
    }

    pub fn bytes(&self) -> usize {
        self.files.iter().map(|(_, text)| text.len()).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.targets.is_empty()
    }

    /// The number of the file that `path` means in file `from`.
    #[cfg(feature = "glsl")]
    pub fn find(&self, from: u32, path: &str) -> Result<u32, &str> {
        match self.targets.get(&(from, path.to_owned())) {
            Some(&Ok(number)) if (1..=self.files.len()).contains(&(number as usize)) => Ok(number),
            Some(Ok(_)) => Err("the log has lost it"),
            Some(Err(reason)) => Err(reason),
            None => Err("the shader was made without `with_includes`"),
        }
    }
}
