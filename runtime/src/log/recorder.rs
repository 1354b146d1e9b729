//! Appends to a log.

use std::collections::HashSet;
use std::path::Path;
use std::sync::OnceLock;
use std::time::Duration;

use hotshade_cache::Journal;
use parking_lot::Mutex;

use super::record::{LoggedOrder, LoggedPipeline, Record};
use super::{FORMAT, Log};
use crate::error::Failure;
use crate::foreign::Order;
use crate::frontend::{ModuleText, Validated};
use crate::shader::Source;
use crate::{Error, ErrorKind, FileError, Key, Pipeline, Request, Shader, keys};

/// A log that is open for appending, for [`Builder::record`](crate::Builder::record).
#[derive(Debug)]
pub struct Recorder {
    output: Mutex<Output>,
    failure: OnceLock<FileError>,
}

#[derive(Debug)]
struct Output {
    journal: Journal,
    known: HashSet<Key>,
}

impl Output {
    fn append(&mut self, key: Key, stamp: u64, value: &[u8]) -> Result<(), FileError> {
        if !self.known.contains(&key) {
            self.journal.append(key, stamp, value)?;
            self.known.insert(key);
        }
        Ok(())
    }
}

impl Recorder {
    /// Creates a log or continues one, even one that was cut off or that another process is
    /// writing. A file that is no log, or comes from a newer version, is an error and is untouched.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, FileError> {
        let (journal, contents) = Journal::open(path.as_ref(), FORMAT)?;
        let known = contents.entries.iter().map(|entry| entry.key).collect();
        Ok(Self {
            output: Mutex::new(Output { journal, known }),
            failure: OnceLock::new(),
        })
    }

    /// Adds the pipelines of `log` that the file lacks.
    pub fn append(&self, log: &Log) -> Result<(), FileError> {
        let mut output = self.output.lock();
        let mut entries = log
            .steps()
            .flat_map(|step| step.sources.into_iter().chain([step.entry]));
        entries.try_for_each(|entry| output.append(entry.key, entry.stamp, &entry.value))
    }

    /// The first write that failed.
    pub(crate) fn failure(&self) -> Option<FileError> {
        self.failure.get().cloned()
    }

    /// Fails if the request cannot be expressed in a log.
    pub(crate) fn record(
        &self,
        request: &Request,
        pipeline: &Pipeline,
        first_use: Duration,
    ) -> Result<(), Failure> {
        let logged = LoggedPipeline::new(request);
        let (key, shaders) = (logged.key(), std::slice::from_ref(&request.shader));
        let record = Record::Pipeline(Box::new(logged));
        self.write(key, &record, shaders, first_use, &|| {
            faithful_text(request, pipeline)
        })
    }

    /// Fails for a module: only Hotshade's own code can show that its WGSL is faithful.
    pub(crate) fn record_order(
        &self,
        format: &str,
        order: &Order,
        first_use: Duration,
    ) -> Result<(), Error> {
        let logged = LoggedOrder::new(format, order);
        let refuse = || Err(Failure::new(ErrorKind::Unsupported, "a shader is not text"));
        let is_text = |shader: &Shader| matches!(shader.content.source, Source::Text(_));
        let written = match order.shaders.iter().all(is_text) {
            true => self.write(
                logged.key(),
                &Record::Order(logged),
                &order.shaders,
                first_use,
                &refuse,
            ),
            false => refuse().map(drop),
        };
        written.map_err(|failure| failure.named(&order.name.as_deref().map(Into::into)))
    }

    fn write(
        &self,
        key: Key,
        record: &Record<'_>,
        shaders: &[Shader],
        first_use: Duration,
        module_text: &dyn Fn() -> Result<ModuleText, Failure>,
    ) -> Result<(), Failure> {
        let is_known = |key: &Key| self.output.lock().known.contains(key);
        if is_known(&key)
            && shaders
                .iter()
                .all(|shader| is_known(&shader.content.text_digest))
        {
            return Ok(());
        }
        let _span = tracing::info_span!("record").entered();
        let mut entries = Vec::new();
        for shader in shaders {
            let source = match &shader.content.source {
                Source::Text(source) if source.includes.is_empty() => Record::Text(&source.text),
                Source::Text(source) => {
                    Record::TextWithIncludes(&source.text, source.includes.clone())
                }
                Source::Logged(text) => Record::Module(text.clone()),
                Source::Module(_) => Record::Module(module_text()?),
            };
            entries.push((shader.content.text_digest, 0, keys::serialize(&source)));
        }
        entries.push((key, first_use.as_micros() as u64, keys::serialize(record)));
        let mut output = self.output.lock();
        let written = entries
            .iter()
            .try_for_each(|(key, stamp, value)| output.append(*key, *stamp, value));
        if let Err(error) = written
            && self.failure.set(error.clone()).is_ok()
        {
            tracing::warn!("pipeline log: {error}");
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
        let compiled = reread.compile(entry, &request.options)?;
        if compiled.code_object != pipeline.code_object()
            || compiled.reflection != *pipeline.reflection()
        {
            let message = "naga writes the module as WGSL that compiles to other code";
            return Err(Failure::new(ErrorKind::Unsupported, message));
        }
        Ok(text)
    })
}
