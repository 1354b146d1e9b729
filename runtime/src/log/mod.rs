//! The pipeline log: what was compiled, in terms that outlive any target and compiler.
//!
//! It is a journal of two kinds of record, sources and the pipelines that refer to them. A
//! pipeline's stamp is the time from the runtime's start to its first request.

mod record;
mod recorder;

use std::collections::HashMap;
use std::path::Path;

use hotshade_cache::{Format, Journal, JournalEntry};

use self::record::Logged;
pub use self::recorder::Recorder;
use crate::foreign::Order;
use crate::{FileError, Key, Request, Shader, Target};

const FORMAT: Format = Format {
    name: "Hotshade pipeline log",
    magic: *b"HSHD-LOG",
    version: 1,
};

/// The pipelines of one or more logs, in the order of their first use.
///
/// Sources stay in the mapped file until a warm-up reaches them.
#[derive(Debug, Default)]
pub struct Log {
    sources: HashMap<Key, JournalEntry>,
    pipelines: Vec<JournalEntry>,
    damaged: bool,
}

impl Log {
    /// Reads a log, or as much of it as is intact. A file that is missing, is no log or comes from
    /// a newer version is an error.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, FileError> {
        let contents = Journal::read(path.as_ref(), FORMAT)?;
        let mut log = Self {
            damaged: contents.damaged,
            ..Self::default()
        };
        for entry in contents.entries {
            match Logged::is_in(&entry.value) {
                true => log.pipelines.push(entry),
                false => _ = log.sources.insert(entry.key, entry),
            }
        }
        let count = log.pipelines.len();
        let has_sources = |logged: Logged| {
            (logged.shaders().iter()).all(|shader| log.sources.contains_key(&shader.source))
        };
        log.pipelines
            .retain(|entry| Logged::read(&entry.value).is_some_and(has_sources));
        log.damaged |= log.pipelines.len() < count;
        log.put_in_order();
        Ok(log)
    }

    /// Adds the pipelines of `other`. One that both have gets the earlier of its two places.
    pub fn merge(&mut self, other: Self) {
        self.sources.extend(other.sources);
        self.pipelines.extend(other.pipelines);
        self.damaged |= other.damaged;
        self.put_in_order();
    }

    fn put_in_order(&mut self) {
        self.pipelines.sort_by_key(|entry| entry.stamp);
        let mut seen = std::collections::HashSet::new();
        self.pipelines.retain(|entry| seen.insert(entry.key));
    }

    /// The number of pipelines.
    pub fn len(&self) -> usize {
        self.pipelines.len()
    }

    /// Whether it has no pipelines.
    pub fn is_empty(&self) -> bool {
        self.pipelines.is_empty()
    }

    /// Whether part of a file was damaged or cut off, and so left out.
    pub fn is_damaged(&self) -> bool {
        self.damaged
    }

    /// A request for each pipeline, in order, but for those of [other compilers](crate::foreign).
    /// Unlike a warm-up, this loads all their sources at once.
    pub fn requests(&self, target: Target) -> Vec<Request> {
        let mut shaders = HashMap::new();
        let request = |step: Step<'_>| {
            let (key, _) = step.shaders().next()?;
            let shader = shaders.entry(key).or_insert_with(|| step.load_shader(0));
            step.request(shader.as_ref()?, target)
        };
        let native = self.steps().filter(|step| step.is(Wanted::Native));
        native.filter_map(request).collect()
    }

    /// Each pipeline, in order.
    pub(crate) fn steps(&self) -> impl Iterator<Item = Step<'_>> {
        self.pipelines.iter().filter_map(|entry| {
            let logged = Logged::read(&entry.value)?;
            let sources = logged
                .shaders()
                .iter()
                .map(|shader| self.sources.get(&shader.source));
            let sources = sources.collect::<Option<_>>()?;
            Some(Step {
                entry,
                sources,
                logged,
            })
        })
    }
}

/// Whose pipelines a warm-up makes: Hotshade's, or those in another compiler's format.
#[derive(Clone, Copy)]
pub(crate) enum Wanted {
    Native,
    Foreign(&'static str),
}

/// One pipeline of a log.
pub(crate) struct Step<'a> {
    entry: &'a JournalEntry,
    /// For each of its shaders.
    sources: Vec<&'a JournalEntry>,
    logged: Logged,
}

impl Step<'_> {
    pub fn is(&self, wanted: Wanted) -> bool {
        match (&self.logged, wanted) {
            (Logged::Pipeline(_), Wanted::Native) => true,
            (Logged::Order(order), Wanted::Foreign(format)) => order.format == format,
            _ => false,
        }
    }

    /// For each shader, a key that is equal where a [`Shader`] can be shared, and its source's size.
    pub fn shaders(&self) -> impl Iterator<Item = (Key, usize)> {
        let shaders = self.logged.shaders().iter().zip(&self.sources);
        shaders.map(|(shader, source)| (shader.key(), source.value.len()))
    }

    pub fn load_shader(&self, index: usize) -> Option<Shader> {
        self.logged.shaders()[index].load(&self.sources[index].value)
    }

    pub fn request(&self, shader: &Shader, target: Target) -> Option<Request> {
        match &self.logged {
            Logged::Pipeline(pipeline) => pipeline.request(shader, target),
            Logged::Order(_) => None,
        }
    }

    pub fn order(&self, shaders: &[Shader]) -> Option<Order> {
        match &self.logged {
            Logged::Pipeline(_) => None,
            Logged::Order(order) => Some(order.order(shaders)),
        }
    }
}
