//! Appends to a log.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::OnceLock;
use std::time::Duration;

use hotshade_cache::Journal;
use parking_lot::Mutex;

use super::record::{Logged, LoggedOrder, LoggedPipeline, Settings, encode_source};
use super::{Entry, FORMAT, Log};
use crate::foreign::{Compiler, Order};
use crate::shader::Source;
use crate::{FileError, Key, Request, Shader};

/// A log that is open for appending, for [`Builder::record`](crate::Builder::record).
#[derive(Debug)]
pub struct Recorder {
    output: Mutex<Output>,
    /// Apart from `output`, so that a hit in memory never waits for the disk.
    versions: Mutex<Versions>,
    failure: OnceLock<FileError>,
}

#[derive(Debug)]
struct Output {
    journal: Journal,
    /// The keys of its sources, and the identities of its pipelines.
    known: HashSet<Key>,
}

/// Which version of each family is in use.
#[derive(Debug, Default)]
struct Versions {
    /// The one that the file has last.
    current: HashMap<Key, Entry>,
    /// The records of the others, by their identities.
    stale: HashMap<Key, Entry>,
    /// Stale versions that were used after the current one, as when an edit is undone. They are
    /// written at a flush, so a program that takes turns between two does not fill the log.
    revived: HashMap<Key, Entry>,
}

impl Versions {
    fn written(&mut self, entry: &Entry) {
        if let Some(family) = entry.family {
            let replaced = self.current.insert(family, entry.clone());
            self.stale.extend(replaced.map(|old| (old.identity(), old)));
            self.stale.remove(&entry.identity());
            self.revived.remove(&family);
        }
    }

    fn used(&mut self, entry: &Entry) {
        match (entry.family, self.stale.get(&entry.identity())) {
            (Some(family), Some(stale)) => self.revived.insert(family, stale.clone()),
            (Some(family), None) => self.revived.remove(&family),
            (None, _) => None,
        };
    }
}

fn is_text(shader: &Shader) -> bool {
    matches!(shader.content.source, Source::Text(_))
}

impl Entry {
    fn new(key: Key, logged: Logged, shaders: &[Shader], first_use: Duration) -> Self {
        Self {
            key,
            stamp: first_use.as_micros() as u64,
            family: logged.family().filter(|_| shaders.iter().all(is_text)),
            sources: logged.shaders().iter().map(|it| it.source).collect(),
            value: logged.encode().into(),
        }
    }

    fn of(request: &Request, first_use: Duration) -> Self {
        let logged = LoggedPipeline::new(request);
        let (key, shaders) = (logged.key(), std::slice::from_ref(&request.shader));
        Self::new(key, Logged::Pipeline(logged.into()), shaders, first_use)
    }
}

impl Output {
    fn open(path: &Path) -> Result<(Self, Versions), FileError> {
        let (mut log, mut versions) = (Log::default(), Versions::default());
        let journal = Journal::open(path, FORMAT, |entry, value| log.add(entry, value))?;
        log.connect_sources();
        log.written.iter().for_each(|entry| versions.written(entry));
        let pipelines = log.written.iter().map(Entry::identity);
        let known = pipelines.chain(log.sources.keys().copied()).collect();
        Ok((Self { journal, known }, versions))
    }
}

impl Recorder {
    /// Creates a log or continues one, even one that was cut off or that another process is
    /// writing. A file that is no log, or comes from a newer version, is an error and is untouched.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, FileError> {
        let (output, versions) = Output::open(path.as_ref())?;
        Ok(Self {
            output: Mutex::new(output),
            versions: Mutex::new(versions),
            failure: OnceLock::new(),
        })
    }

    /// Adds the pipelines of `log` that the file lacks. Its versions become the current ones.
    pub fn append(&self, log: &Log) -> Result<(), FileError> {
        for entry in &log.written {
            let source = |at: usize| log.sources[&entry.sources[at]].entry.value();
            self.write(
                std::slice::from_ref(entry),
                |_, at| Ok(source(at)?.to_vec()),
            )?;
        }
        self.write_revived()
    }

    /// The first write that failed.
    pub(crate) fn failure(&self) -> Option<FileError> {
        self.failure.get().cloned()
    }

    pub(crate) fn flush(&self) {
        self.write_revived()
            .unwrap_or_else(|error| self.report(error));
    }

    pub(crate) fn report(&self, error: FileError) {
        if self.failure.set(error.clone()).is_ok() {
            tracing::warn!("pipeline log: {error}");
        }
    }

    /// If the file has outgrown `max_bytes`, rewrites it with as many of the pipelines as fill three
    /// quarters of that, those of `preferred` first.
    pub(crate) fn trim(&self, max_bytes: u64, preferred: &[Key]) {
        let mut output = self.output.lock();
        let path = output.journal.path();
        if path.metadata().is_ok_and(|file| file.len() > max_bytes) {
            let trimmed = Log::trim(path, max_bytes / 4 * 3, preferred);
            let trimmed = trimmed.and_then(|_| self.catch_up(&mut output));
            trimmed.unwrap_or_else(|error| self.report(error));
        }
    }

    /// Notes a request that was answered from memory, which may be going back to an older version.
    pub(crate) fn note_hit(&self, request: &Request) {
        if request.is_recorded && is_text(&request.shader) && !self.versions.lock().stale.is_empty()
        {
            let entry = Entry::of(request, Duration::ZERO);
            self.versions.lock().used(&entry);
        }
    }

    pub(crate) fn record(&self, request: &Request, first_use: Duration) -> Result<(), FileError> {
        let source = |_, _| Ok(encode_source(&request.shader.content));
        self.write(&[Entry::of(request, first_use)], source)
    }

    /// Each key stands for what its order means, so another spelling of that is not recorded again.
    pub(crate) fn record_orders<C: Compiler>(
        &self,
        orders: &[(&Order<C::State>, Key, Duration)],
    ) -> Result<(), FileError> {
        let entries = Vec::from_iter(orders.iter().map(|&(order, key, first_use)| {
            let stages = Vec::from_iter(C::requests(order).iter().map(Settings::new));
            let logged = Logged::Order(LoggedOrder::new::<C>(order), stages);
            Entry::new(key, logged, &order.shaders, first_use)
        }));
        self.write(&entries, |order, at| {
            Ok(encode_source(&orders[order].0.shaders[at].content))
        })
    }

    /// Appends the pipelines that the file lacks in one write, and before each those of its sources that
    /// it lacks. `source` is given the index of a pipeline and that of one of its shaders.
    fn write(
        &self,
        entries: &[Entry],
        source: impl Fn(usize, usize) -> Result<Vec<u8>, FileError>,
    ) -> Result<(), FileError> {
        let mut output = self.output.lock();
        if !entries
            .iter()
            .all(|it| output.known.contains(&it.identity()))
        {
            self.catch_up(&mut output)?;
        }
        let _span = tracing::info_span!("record").entered();
        let (mut added, mut records) = (HashSet::new(), Vec::new());
        let mut is_new = |key: Key| !output.known.contains(&key) && added.insert(key);
        let mut are_new = Vec::new();
        for (index, entry) in entries.iter().enumerate() {
            are_new.push(is_new(entry.identity()));
            if !are_new[index] {
                continue;
            }
            for (at, &key) in entry.sources.iter().enumerate() {
                if is_new(key) {
                    records.push((key, 0, Cow::Owned(source(index, at)?)));
                }
            }
            records.push((entry.key, entry.stamp, Cow::Borrowed(&entry.value[..])));
        }
        if !records.is_empty() {
            let records = records
                .iter()
                .map(|(key, stamp, value)| (*key, *stamp, &value[..]));
            output.journal.append_all(&Vec::from_iter(records))?;
        }
        output.known.extend(added);
        let mut versions = self.versions.lock();
        for (entry, is_new) in entries.iter().zip(are_new) {
            match is_new {
                true => versions.written(entry),
                false => versions.used(entry),
            }
        }
        Ok(())
    }

    /// Reads the file again if another has taken its place, which may lack the sources of ours.
    fn catch_up(&self, output: &mut Output) -> Result<(), FileError> {
        if output.journal.was_replaced() {
            let (reopened, versions) = Output::open(output.journal.path())?;
            (*output, *self.versions.lock()) = (reopened, versions);
        }
        Ok(())
    }

    fn write_revived(&self) -> Result<(), FileError> {
        let mut output = self.output.lock();
        let revived = std::mem::take(&mut self.versions.lock().revived);
        for entry in revived.into_values() {
            self.catch_up(&mut output)?;
            if output.known.contains(&entry.identity()) {
                output
                    .journal
                    .append(entry.key, entry.stamp, &entry.value)?;
                self.versions.lock().written(&entry);
            }
        }
        Ok(())
    }
}
