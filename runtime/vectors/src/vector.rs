//! A test vector: one compute dispatch and its right answer.

use std::collections::BTreeMap;
use std::ops::Deref;

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use hotshade::{Language, Request, Shader};
use serde::Deserialize;

/// One line of a vector file.
#[derive(Deserialize)]
pub struct Vector {
    /// Its name, which others may share.
    pub test: String,
    wgsl: Option<String>,
    glsl: Option<String>,
    entry_point: String,
    #[serde(default)]
    constants: BTreeMap<String, Constant>,
    pub(crate) workgroups: [u32; 3],
    /// Its buffers.
    pub bindings: Vec<Binding>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(untagged)]
enum Constant {
    Number(f64),
    Bool(bool),
}

/// One buffer of a vector.
#[derive(Deserialize)]
#[allow(missing_docs)]
pub struct Binding {
    pub group: u32,
    pub binding: u32,
    pub kind: Kind,
    pub before: Base64,
    after: Option<Base64>,
    /// Offsets and lengths. Without the field, all of `after` counts.
    checked: Option<Vec<(usize, usize)>>,
    accept: Option<Accept>,
}

/// How a buffer is bound.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Kind {
    Uniform,
    StorageR,
    StorageRw,
}

#[derive(Deserialize)]
struct Accept {
    scalar: Scalar,
    ranges: Base64,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Scalar {
    F32,
    F16,
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct Base64(Vec<u8>);

impl TryFrom<String> for Base64 {
    type Error = base64::DecodeError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        BASE64_STANDARD.decode(text).map(Self)
    }
}

impl Deref for Base64 {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl Vector {
    /// How many workgroups it launches.
    pub fn workgroups(&self) -> [u32; 3] {
        self.workgroups
    }

    /// Its shader.
    pub fn source(&self) -> Result<(Language, &str)> {
        match (&self.wgsl, &self.glsl) {
            (Some(text), None) => Ok((Language::Wgsl, text)),
            (None, Some(text)) => Ok((Language::GlslCompute, text)),
            _ => bail!("a vector has either `wgsl` or `glsl`"),
        }
    }

    /// The name of its entry point.
    pub fn entry_point(&self) -> &str {
        &self.entry_point
    }

    /// The values of its overrides.
    pub fn constants(&self) -> impl Iterator<Item = (&str, f64)> {
        self.constants.iter().map(|(key, value)| match *value {
            Constant::Number(number) => (key.as_str(), number),
            Constant::Bool(flag) => (key.as_str(), flag.into()),
        })
    }

    /// The request that `base` makes for its shader, with its entry point and overrides.
    pub fn request(&self, base: impl FnOnce(&Shader) -> Request) -> Result<Request> {
        let (language, text) = self.source()?;
        let request = base(&Shader::new(language, text)).entry_point(&self.entry_point);
        let with_constant = |request: Request, (key, value)| request.override_value(key, value);
        Ok(self.constants().fold(request, with_constant))
    }
}

impl Binding {
    /// Checks what the binding holds after the dispatch.
    pub(crate) fn compare(&self, found: &[u8]) -> Result<()> {
        if self.kind != Kind::StorageRw {
            ensure!(*found == *self.before, "it is read-only, but was written");
        }
        match (&self.accept, &self.after, &self.checked) {
            (Some(accept), ..) => accept.compare(found),
            (None, Some(after), Some(ranges)) => {
                (ranges.iter()).try_for_each(|&range| compare_range(found, after, range))
            }
            (None, Some(after), None) => compare_range(found, after, (0, after.len())),
            (None, None, Some(ranges)) if !ranges.is_empty() => {
                bail!("the vector has `checked` ranges, but no `after`")
            }
            (None, None, _) => Ok(()),
        }
    }
}

fn compare_range(found: &[u8], expected: &[u8], (offset, len): (usize, usize)) -> Result<()> {
    let range = offset..offset.saturating_add(len);
    let pair = found.get(range.clone()).zip(expected.get(range));
    let (found, expected) = pair.context("a checked range lies outside the binding")?;
    let words = found.chunks(4).zip(expected.chunks(4)).enumerate();
    let mut wrong = words.filter(|(_, (found, expected))| found != expected);
    let Some((index, (found, expected))) = wrong.next() else {
        return Ok(());
    };
    let word = |bytes: &[u8]| (bytes.iter().rev()).fold(0, |word, &b| word << 8 | u32::from(b));
    let (at, found, expected) = (offset + 4 * index, word(found), word(expected));
    let more = wrong.count();
    bail!("byte {at} holds {found:#010x}, expected {expected:#010x} ({more} more words differ)")
}

impl Accept {
    fn compare(&self, found: &[u8]) -> Result<()> {
        let (words, rest) = self.ranges.as_chunks::<4>();
        let (records, odd) = words.as_chunks::<3>();
        ensure!(
            rest.is_empty() && odd.is_empty(),
            "`ranges` ends inside a record"
        );
        let mut alternatives: BTreeMap<u32, Vec<_>> = BTreeMap::new();
        for &[offset, low, high] in records {
            let range = f32::from_le_bytes(low)..=f32::from_le_bytes(high);
            alternatives
                .entry(u32::from_le_bytes(offset))
                .or_default()
                .push(range);
        }
        for (offset, ranges) in alternatives {
            let value = self
                .scalar
                .read(found.get(offset as usize..).unwrap_or_default());
            let value = value.context("an accepted range lies outside the binding")?;
            let is_accepted = ranges.iter().any(|range| range.contains(&value));
            ensure!(
                is_accepted,
                "byte {offset} holds {value:?}, expected one of {ranges:?}"
            );
        }
        Ok(())
    }
}

impl Scalar {
    fn read(self, bytes: &[u8]) -> Option<f32> {
        Some(match self {
            Self::F32 => f32::from_le_bytes(*bytes.first_chunk()?),
            Self::F16 => half::f16::from_le_bytes(*bytes.first_chunk()?).to_f32(),
        })
    }
}
