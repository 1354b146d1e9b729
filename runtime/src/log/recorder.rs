//! Appends to a log.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::OnceLock;
use std::time::Duration;

use hotshade_cache::Journal;
use parking_lot::Mutex;

use super::record::{Logged, LoggedOrder, Record};
use super::{Entry, FORMAT, Loader, Log};
use crate::error::Failure;
use crate::foreign::{Compiler, Order};
use crate::frontend::{ModuleText, Validated};
use crate::shader::Source;
use crate::{Error, ErrorKind, FileError, Key, Pipeline, Request, Shader, keys};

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
    /// The key of the one that the file has last.
    current: HashMap<Key, Key>,
    /// Whether any family has more than one.
    any_stale: bool,
    /// Stale versions that were used after the current one, as when an edit is undone. They are
    /// written at a flush, so a program that takes turns between two does not fill the log.
    revived: HashMap<Key, Entry>,
}

impl Versions {
    fn written(&mut self, entry: &Entry) {
        if let Some(family) = entry.family {
            self.any_stale |= self.current.insert(family, entry.key).is_some();
            self.revived.remove(&family);
        }
    }

    fn used(&mut self, entry: Entry) {
        match entry
            .family
            .map(|family| (family, self.current.get(&family)))
        {
            Some((family, Some(current))) if *current != entry.key => {
                self.revived.insert(family, entry)
            }
            Some((family, _)) => self.revived.remove(&family),
            None => None,
        };
    }
}

impl Entry {
    fn new(logged: Logged, shaders: &[Shader], first_use: Duration) -> Self {
        let is_text = |shader: &Shader| matches!(shader.content.source, Source::Text(_));
        Self {
            key: logged.key(),
            stamp: first_use.as_micros() as u64,
            family: logged.family().filter(|_| shaders.iter().all(is_text)),
            value: logged.encode().into(),
        }
    }
}

impl Output {
    fn open(path: &Path) -> Result<(Self, Versions), FileError> {
        let mut loader = Loader::default();
        let journal = Journal::open(path, FORMAT, |entry, value| loader.add(entry, value))?;
        let (log, mut versions) = (loader.finish(), Versions::default());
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
            let sources = log.sources_of(entry);
            let keys = sources.iter().map(|source| source.key());
            self.write(entry.clone(), keys, |at| Ok(sources[at].value()?.to_vec()))?;
        }
        self.write_revived()
    }

    /// The first write that failed.
    pub(crate) fn failure(&self) -> Option<FileError> {
        self.failure.get().cloned()
    }

    pub(crate) fn flush(&self) {
        self.report(self.write_revived());
    }

    fn report(&self, written: Result<(), FileError>) {
        if let Err(error) = written
            && self.failure.set(error.clone()).is_ok()
        {
            tracing::warn!("pipeline log: {error}");
        }
    }

    /// Notes a request that was answered from memory, which may be going back to an older version.
    pub(crate) fn note_hit(&self, request: &Request) {
        if request.is_recorded && self.versions.lock().any_stale {
            let shaders = std::slice::from_ref(&request.shader);
            // Its family has the time of first use already.
            let entry = Entry::new(
                Logged::of(request),
                shaders,
                Duration::from_micros(u64::MAX),
            );
            self.versions.lock().used(entry);
        }
    }

    /// Fails if the request cannot be expressed in a log.
    pub(crate) fn record(
        &self,
        request: &Request,
        pipeline: &Pipeline,
        first_use: Duration,
    ) -> Result<(), Failure> {
        let shaders = std::slice::from_ref(&request.shader);
        let entry = Entry::new(Logged::of(request), shaders, first_use);
        self.write_with_shaders(entry, shaders, &|| faithful_text(request, pipeline))
    }

    /// Fails for a module: only Hotshade's own code can show that its WGSL is faithful.
    pub(crate) fn record_order<C: Compiler>(
        &self,
        order: &Order<C::State>,
        first_use: Duration,
    ) -> Result<(), Error> {
        let logged = Logged::Order(LoggedOrder::new::<C>(order));
        let entry = Entry::new(logged, &order.shaders, first_use);
        let refuse = || Err(Failure::new(ErrorKind::Unsupported, "a shader is not text"));
        let written = self.write_with_shaders(entry, &order.shaders, &refuse);
        written.map_err(|failure| failure.named(&order.name.as_deref().map(Into::into)))
    }

    fn write_with_shaders(
        &self,
        entry: Entry,
        shaders: &[Shader],
        module_text: &dyn Fn() -> Result<ModuleText, Failure>,
    ) -> Result<(), Failure> {
        let is_known = self.output.lock().known.contains(&entry.identity());
        let needs_text = |shader: &Shader| matches!(shader.content.source, Source::Module(_));
        let text = (!is_known && shaders.iter().any(needs_text)).then(module_text);
        let text = text.transpose()?;
        let source = |at: usize| {
            Ok(keys::serialize(&match &shaders[at].content.source {
                Source::Text(source) if source.includes.is_empty() => Record::Text(&source.text),
                Source::Text(source) => {
                    Record::TextWithIncludes(&source.text, source.includes.clone())
                }
                Source::Logged(text) => Record::Module(text.clone()),
                Source::Module(_) => Record::Module(text.clone().unwrap()),
            }))
        };
        let keys = shaders.iter().map(|shader| shader.content.text_digest);
        self.report(self.write(entry, keys, source));
        Ok(())
    }

    /// Appends a pipeline, and before it those of its sources that the file lacks.
    fn write(
        &self,
        entry: Entry,
        sources: impl Iterator<Item = Key>,
        encode_source: impl Fn(usize) -> Result<Vec<u8>, FileError>,
    ) -> Result<(), FileError> {
        let mut output = self.output.lock();
        if !output.known.contains(&entry.identity()) {
            self.catch_up(&mut output)?;
        }
        if output.known.contains(&entry.identity()) {
            self.versions.lock().used(entry);
            return Ok(());
        }
        let _span = tracing::info_span!("record").entered();
        for (at, key) in sources.enumerate() {
            if !output.known.contains(&key) {
                output.journal.append(key, 0, &encode_source(at)?)?;
                output.known.insert(key);
            }
        }
        self.write_entry(&mut output, &entry)
    }

    /// Reads the file again if another has taken its place, which may lack the sources of ours.
    fn catch_up(&self, output: &mut Output) -> Result<(), FileError> {
        if output.journal.was_replaced() {
            let (reopened, versions) = Output::open(output.journal.path())?;
            (*output, *self.versions.lock()) = (reopened, versions);
        }
        Ok(())
    }

    fn write_entry(&self, output: &mut Output, entry: &Entry) -> Result<(), FileError> {
        (output.journal).append(entry.key, entry.stamp, &entry.value)?;
        output.known.insert(entry.identity());
        self.versions.lock().written(entry);
        Ok(())
    }

    fn write_revived(&self) -> Result<(), FileError> {
        let mut output = self.output.lock();
        let revived = std::mem::take(&mut self.versions.lock().revived);
        for entry in revived.into_values() {
            self.catch_up(&mut output)?;
            if output.known.contains(&entry.identity()) {
                self.write_entry(&mut output, &entry)?;
            }
        }
        Ok(())
    }
}

/// The request's module as WGSL, if that compiles to the same pipeline.
///
/// A replay stores what it compiles from this text under the module's key, so without this check a
/// fault in naga's writer would put wrong code in the cache.
fn faithful_text(request: &Request, pipeline: &Pipeline) -> Result<ModuleText, Failure> {
    Failure::catch_panic(|| {
        let text = request.shader.content.validated(|| ())?.to_text()?;
        let reread = Validated::new(&Source::Logged(text.clone()))?;
        let entry = reread.entry_point(request.entry_point.as_deref())?;
        let compiled = reread.compile(entry, request)?;
        if compiled.code_object != pipeline.code_object()
            || compiled.reflection != *pipeline.reflection()
        {
            let message = "naga writes the module as WGSL that compiles to other code";
            return Err(Failure::new(ErrorKind::Unsupported, message));
        }
        Ok(text)
    })
}
