//! The values that the runtime keeps in the disk cache.
//!
//! A value is a code object if there is one, a description, the description's length, and the
//! compiler's identity. The code comes first so that it is aligned in memory. Only the
//! compiler that wrote a description reads it, so that part may change freely.

use std::borrow::Cow;
use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::abi::Reflection;
use crate::encoder::Encoder;
use crate::keys::IDENTITY;
use crate::pipeline::Code;
use crate::{CodeStatistics, Key, Outline, Target, Tier};

#[derive(Serialize, Deserialize)]
#[allow(
    clippy::large_enum_variant,
    reason = "one lives only while it is read or written"
)]
pub(crate) enum Stored<'a> {
    Code {
        reflection: Cow<'a, Reflection>,
        statistics: CodeStatistics,
        tier: Tier,
    },
    /// The code is under another key.
    Alias {
        home: Key,
        target: Target,
    },
    Outline(Cow<'a, Outline>),
    /// Another compiler's cache, in the place of the code object.
    Blob {
        owner: Key,
        pipelines: Cow<'a, BTreeSet<Key>>,
    },
}

impl<'a> Stored<'a> {
    pub fn of(code: &'a Code) -> Self {
        Self::Code {
            reflection: Cow::Borrowed(&code.reflection),
            statistics: code.statistics,
            tier: code.tier,
        }
    }

    pub fn encode(&self, code_object: &[u8]) -> Vec<u8> {
        let mut encoder = Encoder::of(self);
        let description = encoder.bytes();
        let len = (description.len() as u32).to_le_bytes();
        [code_object, description, &len, &*IDENTITY].concat()
    }

    /// The description and the length of the code object; `None` if another compiler wrote it.
    pub fn decode(value: &[u8]) -> Option<(Self, usize)> {
        let (rest, len) = value.strip_suffix(&*IDENTITY)?.split_last_chunk()?;
        let code_len = rest.len().checked_sub(u32::from_le_bytes(*len) as usize)?;
        Some((postcard::from_bytes(&rest[code_len..]).ok()?, code_len))
    }

    /// Whether it is of use on any of `targets`.
    pub fn serves(&self, targets: &[Target]) -> bool {
        let is_wanted = |code: Target| targets.iter().any(|target| target.code_target() == code);
        match self {
            Self::Code { reflection, .. } => is_wanted(reflection.target),
            Self::Alias { target, .. } => is_wanted(*target),
            Self::Outline(_) => true,
            Self::Blob { .. } => false,
        }
    }
}
