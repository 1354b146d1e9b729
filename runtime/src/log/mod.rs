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
    version: 2,
};

/// The pipelines of one or more logs, in the order of their first use.
///
/// Sources stay in the file until a warm-up reaches them.
#[derive(Debug, Default)]
pub struct Log {
    sources: HashMap<Key, SourceEntry>,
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
    /// The key of each of its shaders' sources.
    sources: Vec<Key>,
    value: Bytes,
}

/// A source's record.
#[derive(Debug)]
struct SourceEntry {
    entry: JournalEntry,
    is_text: bool,
    text_bytes: usize,
}

impl Log {
    /// Reads a log's records one by one. [`Self::connect_sources`] must follow the last.
    fn add(&mut self, entry: JournalEntry, value: &[u8]) {
        if Logged::is_in(value) {
            self.written.push(Entry {
                key: entry.key(),
                stamp: entry.stamp(),
                family: None,
                sources: Vec::new(),
                value: value.to_vec().into(),
            });
        } else {
            let source = SourceEntry {
                is_text: Logged::is_text(value),
                text_bytes: Logged::text_bytes(value),
                entry,
            };
            self.sources.insert(source.entry.key(), source);
        }
    }

    /// Leaves out the pipelines whose sources are missing.
    fn connect_sources(&mut self) {
        let count = self.written.len();
        self.written.retain_mut(|entry| {
            let Some(logged) = Logged::read(&entry.value) else {
                return false;
            };
            entry.sources = logged.shaders().iter().map(|it| it.source).collect();
            let sources = || entry.sources.iter().map(|key| self.sources.get(key));
            if sources().all(|source| source.is_some_and(|source| source.is_text)) {
                entry.family = logged.family();
            }
            sources().all(|source| source.is_some())
        });
        self.damaged |= self.written.len() < count;
    }

    /// Reads a log, or as much of it as is intact. A file that is missing, is no log or comes from
    /// a newer version is an error.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, FileError> {
        let mut log = Self::default();
        log.damaged = Journal::read(path.as_ref(), FORMAT, |entry, value| log.add(entry, value))?;
        log.connect_sources();
        log.put_in_order();
        Ok(log)
    }

    /// Rewrites a log without what is [stale](Self::stale) or damaged, and returns how many pipelines
    /// that dropped. Programs may be recording to it meanwhile.
    pub fn prune(path: impl AsRef<Path>) -> Result<usize, FileError> {
        Self::trim(path.as_ref(), u64::MAX, &[])
    }

    /// The same, and keeps only as many as fit in `max_bytes`, those of `preferred` first.
    fn trim(path: &Path, max_bytes: u64, preferred: &[Key]) -> Result<usize, FileError> {
        Journal::rewrite(path, FORMAT, |append| {
            let mut log = Self::read(path)?;
            log.put_first(preferred);
            let (kept, current) = (log.first_within(max_bytes), log.current_versions());
            let mut seen = HashSet::new();
            let is_kept = |entry: &&Entry| kept.contains(&entry.key) && entry.is_current(&current);
            for entry in log.written.iter().filter(is_kept) {
                for key in entry.sources.iter().filter(|&&key| seen.insert(key)) {
                    append(*key, 0, &log.sources[key].entry.value()?)?;
                }
                if seen.insert(entry.identity()) {
                    append(entry.key, entry.stamp, &entry.value)?;
                }
            }
            Ok(log.len() - kept.len())
        })
    }

    /// The keys of the first current pipelines whose records and sources fit in `max_bytes`.
    fn first_within(&self, max_bytes: u64) -> HashSet<Key> {
        const RECORD_OVERHEAD_BYTES: usize = 96;
        let (mut counted, mut total) = (HashSet::new(), 0);
        let current = self.order[..self.len() - self.stale].iter();
        let fitting = current.map(|&at| &self.written[at]).take_while(|entry| {
            let new = entry.sources.iter().filter(|&&key| counted.insert(key));
            let sizes = new.map(|key| self.sources[key].entry.value_bytes());
            let sizes = sizes.chain([entry.value.len()]);
            total += sizes
                .map(|size| size + RECORD_OVERHEAD_BYTES)
                .sum::<usize>() as u64;
            total <= max_bytes
        });
        fitting.map(|entry| entry.key).collect()
    }

    /// Moves the current pipelines that have these keys to the front, in this order.
    pub(crate) fn put_first(&mut self, keys: &[Key]) {
        let ranks = HashMap::<&Key, usize>::from_iter(keys.iter().zip(0..));
        let (current, written) = (self.len() - self.stale, &self.written);
        let rank = |&at: &usize| ranks.get(&written[at].key).copied().unwrap_or(usize::MAX);
        self.order[..current].sort_by_cached_key(rank);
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

    /// A request for each pipeline, in order. One of [another compiler](crate::foreign) gives one for
    /// each stage, with the pipeline's label as its shader's name, unless it is [opaque](Self::opaque).
    /// Unlike a warm-up, this loads all their sources at once.
    pub fn requests(&self, target: Target) -> Vec<Request> {
        let (mut shaders, mut requests) = (HashMap::new(), Vec::new());
        for step in self.steps() {
            for (at, (key, _)) in step.shaders().enumerate() {
                let shader = shaders.entry(key).or_insert_with(|| step.load_shader(at));
                requests.extend(shader.as_ref().and_then(|shader| match &step.logged {
                    Logged::Pipeline(_) => step.request(shader, target),
                    Logged::Order(order, stages) => {
                        (stages.get(at)?).request(&order.stage_shader(at, shader), target)
                    }
                }));
            }
        }
        requests
    }

    /// How many pipelines only the other compiler that recorded them can read.
    pub fn opaque(&self) -> usize {
        let is_opaque =
            |step: &Step<'_>| matches!(&step.logged, Logged::Order(_, stages) if stages.is_empty());
        self.steps().filter(is_opaque).count()
    }

    pub(crate) fn count(&self, wanted: Wanted) -> usize {
        self.steps().filter(|step| step.is(wanted)).count()
    }

    /// Each pipeline, in order.
    pub(crate) fn steps(&self) -> impl Iterator<Item = Step<'_>> {
        self.order.iter().enumerate().filter_map(|(place, &at)| {
            let entry = &self.written[at];
            Some(Step {
                logged: Logged::read(&entry.value)?,
                sources: entry.sources.iter().map(|key| &self.sources[key]).collect(),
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

/// Whose pipelines a warm-up makes: Hotshade's, or those in another compiler's format or its older ones.
#[derive(Clone, Copy)]
pub(crate) enum Wanted {
    Native,
    Foreign(&'static str, &'static [&'static str]),
}

/// One pipeline of a log.
pub(crate) struct Step<'a> {
    /// For each of its shaders.
    sources: Vec<&'a SourceEntry>,
    logged: Logged,
    /// To record it again would make it current.
    is_stale: bool,
}

impl Step<'_> {
    pub fn is(&self, wanted: Wanted) -> bool {
        match (&self.logged, wanted) {
            (Logged::Pipeline(_), Wanted::Native) => true,
            (Logged::Order(order, _), Wanted::Foreign(format, older)) => {
                order.format == format || older.contains(&&*order.format)
            }
            _ => false,
        }
    }

    /// For each shader, a key that is equal where a [`Shader`] can be shared, and its source's size.
    pub fn shaders(&self) -> impl Iterator<Item = (Key, usize)> {
        let shaders = self.logged.shaders().iter().zip(&self.sources);
        shaders.map(|(shader, source)| (shader.key(), source.text_bytes))
    }

    pub fn load_shader(&self, index: usize) -> Option<Shader> {
        self.logged.shaders()[index].load(&self.sources[index].entry.value().ok()?)
    }

    pub fn request(&self, shader: &Shader, target: Target) -> Option<Request> {
        match &self.logged {
            Logged::Pipeline(pipeline) => Some(Request {
                is_recorded: !self.is_stale,
                ..pipeline.request(shader, target)?
            }),
            Logged::Order(..) => None,
        }
    }

    pub fn order(&self, shaders: &[Shader]) -> Option<Order<(&str, &[u8])>> {
        match &self.logged {
            Logged::Pipeline(_) => None,
            Logged::Order(order, _) => Some(order.order(shaders)),
        }
    }
}
