//! The pipeline log: what was compiled, in terms that outlive any target and compiler.
//!
//! It is a journal of two kinds of record, sources and the pipelines that refer to them. A
//! pipeline's stamp is the time from the runtime's start to its first request.
//!
//! Hot reload leaves many versions of one pipeline, which differ only in the text of their shaders.
//! They form a *family*. The one that was written last is current, and the others are stale. The
//! name of a module is a label, which programs give to many shaders, so modules have no families.

mod record;
mod recorder;

use std::collections::{HashMap, HashSet};
use std::path::Path;

use hotshade_cache::{Bytes, Format, Journal, JournalEntry};

use self::record::Logged;
pub use self::recorder::Recorder;
use crate::foreign::Order;
use crate::{FileError, Key, Request, Shader, Target, keys};

const FORMAT: Format = Format {
    name: "Hotshade pipeline log",
    magic: *b"HSHD-LOG",
    version: 1,
};

/// The pipelines of one or more logs, in the order of their first use.
///
/// Sources stay in the file until a warm-up reaches them.
#[derive(Debug, Default)]
pub struct Log {
    sources: HashMap<Key, JournalEntry>,
    /// In the order of writing. One may be there several times.
    written: Vec<Entry>,
    /// Each pipeline once, as its place in `written`. The stale ones are last.
    order: Vec<usize>,
    stale: usize,
    damaged: bool,
}

/// A pipeline's record.
#[derive(Clone, Debug)]
struct Entry {
    key: Key,
    stamp: u64,
    family: Option<Key>,
    value: Bytes,
}

/// Reads a log's records one by one.
#[derive(Default)]
struct Loader {
    log: Log,
    texts: HashSet<Key>,
}

impl Loader {
    fn add(&mut self, entry: JournalEntry, value: &[u8]) {
        if Logged::is_in(value) {
            self.log.written.push(Entry {
                key: entry.key(),
                stamp: entry.stamp(),
                family: None,
                value: value.to_vec().into(),
            });
        } else {
            self.texts
                .extend(Logged::is_text(value).then(|| entry.key()));
            self.log.sources.insert(entry.key(), entry);
        }
    }

    /// Leaves out the pipelines whose sources are missing.
    fn finish(self) -> Log {
        let Self { mut log, texts } = self;
        let count = log.written.len();
        log.written.retain_mut(|entry| {
            let Some(logged) = Logged::read(&entry.value) else {
                return false;
            };
            let sources = || logged.shaders().iter().map(|shader| &shader.source);
            if sources().all(|source| texts.contains(source)) {
                entry.family = logged.family();
            }
            sources().all(|source| log.sources.contains_key(source))
        });
        log.damaged = log.written.len() < count;
        log
    }
}

impl Log {
    /// Reads a log, or as much of it as is intact. A file that is missing, is no log or comes from
    /// a newer version is an error.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, FileError> {
        let mut loader = Loader::default();
        let damaged = Journal::read(path.as_ref(), FORMAT, |e, value| loader.add(e, value))?;
        let mut log = loader.finish();
        log.damaged |= damaged;
        log.put_in_order();
        Ok(log)
    }

    /// Rewrites a log without what is [stale](Self::stale) or damaged, and returns how many pipelines
    /// that dropped. Programs may be recording to it meanwhile.
    pub fn prune(path: impl AsRef<Path>) -> Result<usize, FileError> {
        Journal::rewrite(path.as_ref(), FORMAT, |append| {
            let log = Self::read(&path)?;
            let (current, mut seen) = (log.current_versions(), HashSet::new());
            for entry in &log.written {
                if !entry.is_current(&current) || !seen.insert(entry.identity()) {
                    continue;
                }
                for source in log.sources_of(entry) {
                    if seen.insert(source.key()) {
                        append(source.key(), 0, &source.value()?)?;
                    }
                }
                append(entry.key, entry.stamp, &entry.value)?;
            }
            Ok(log.stale)
        })
    }

    /// Adds the pipelines of `other`. One that both have gets the earlier of its two places. Where
    /// they have different versions of one, that of `other` is current.
    pub fn merge(&mut self, other: Self) {
        self.sources.extend(other.sources);
        self.written.extend(other.written);
        self.damaged |= other.damaged;
        self.put_in_order();
    }

    /// The key of each family's current version.
    fn current_versions(&self) -> HashMap<Key, Key> {
        let versions = self.written.iter();
        HashMap::from_iter(versions.filter_map(|entry| Some((entry.family?, entry.key))))
    }

    fn put_in_order(&mut self) {
        // A new version is needed as early as the first was, however late in a run it was edited.
        let mut first_uses = HashMap::new();
        for entry in &self.written {
            let first = first_uses.entry(entry.family.unwrap_or(entry.key));
            let first = first.or_insert(entry.stamp);
            *first = entry.stamp.min(*first);
        }
        for entry in &mut self.written {
            entry.stamp = first_uses[&entry.family.unwrap_or(entry.key)];
        }
        let (written, versions) = (&self.written, self.current_versions());
        let (mut current, mut stale): (Vec<_>, Vec<_>) =
            (0..written.len()).partition(|&at| written[at].is_current(&versions));
        current.sort_by_key(|&at| written[at].stamp);
        stale.reverse();
        let mut seen = HashSet::new();
        current.retain(|&at| seen.insert(written[at].key));
        stale.retain(|&at| seen.insert(written[at].key));
        self.stale = stale.len();
        self.order = [current, stale].concat();
    }

    /// The number of pipelines.
    pub fn len(&self) -> usize {
        self.order.len()
    }

    /// How many of them are stale: the same request was recorded later with other text for a shader
    /// of the same [name](Shader::with_name), as after a hot reload.
    pub fn stale(&self) -> usize {
        self.stale
    }

    /// Whether it has no pipelines.
    pub fn is_empty(&self) -> bool {
        self.order.is_empty()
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

    fn sources_of(&self, entry: &Entry) -> Vec<&JournalEntry> {
        Logged::read(&entry.value).map_or_else(Vec::new, |logged| self.sources_for(&logged))
    }

    fn sources_for(&self, logged: &Logged) -> Vec<&JournalEntry> {
        let shaders = logged.shaders().iter();
        Vec::from_iter(shaders.map(|shader| &self.sources[&shader.source]))
    }

    /// Each pipeline, in order.
    pub(crate) fn steps(&self) -> impl Iterator<Item = Step<'_>> {
        self.order.iter().enumerate().filter_map(|(place, &at)| {
            let logged = Logged::read(&self.written[at].value)?;
            Some(Step {
                sources: self.sources_for(&logged),
                logged,
                is_stale: place >= self.order.len() - self.stale,
            })
        })
    }
}

impl Entry {
    fn is_current(&self, current_versions: &HashMap<Key, Key>) -> bool {
        (self.family).is_none_or(|family| current_versions[&family] == self.key)
    }

    /// Two files with the same text give one key, and yet either may be edited without the other.
    fn identity(&self) -> Key {
        (self.family).map_or(self.key, |family| {
            keys::hash("version", &(family, self.key))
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
    /// For each of its shaders.
    sources: Vec<&'a JournalEntry>,
    logged: Logged,
    /// To record it again would make it current.
    is_stale: bool,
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
        shaders.map(|(shader, source)| (shader.key(), source.value_bytes()))
    }

    pub fn load_shader(&self, index: usize) -> Option<Shader> {
        self.logged.shaders()[index].load(&self.sources[index].value().ok()?)
    }

    pub fn request(&self, shader: &Shader, target: Target) -> Option<Request> {
        match &self.logged {
            Logged::Pipeline(pipeline) => Some(Request {
                is_recorded: !self.is_stale,
                ..pipeline.request(shader, target)?
            }),
            Logged::Order(_) => None,
        }
    }

    pub fn order(&self, shaders: &[Shader]) -> Option<Order<&[u8]>> {
        match &self.logged {
            Logged::Pipeline(_) => None,
            Logged::Order(order) => Some(Order {
                is_stale: self.is_stale,
                ..order.order(shaders)
            }),
        }
    }
}
