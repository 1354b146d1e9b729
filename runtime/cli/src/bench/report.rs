//! All that a run measured. As JSON it is a stored format: a change needs a new version.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use bytesize::ByteSize;
use serde::{Deserialize, Serialize};

use super::cpu::Times;
use super::latency::Distribution;
use super::passes::{self, Pass};
use super::scaling::Batch;
use crate::{files, table};

const FORMAT: &str = "hotshade-bench";
const VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
pub struct Header {
    format: String,
    version: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Report {
    #[serde(flatten)]
    pub header: Header,
    /// The version of the program.
    pub hotshade: String,
    pub flags: String,
    pub runs: u32,
    pub latency: Vec<Distribution>,
    pub scaling: Vec<Batch>,
    pub entries: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub name: String,
    #[serde(flatten)]
    pub times: Times,
    #[serde(flatten)]
    pub details: Details,
}

/// What `--json` alone does not measure.
#[derive(Clone, Serialize, Deserialize)]
pub struct Details {
    pub cold_us: Option<f64>,
    pub disk_hit_us: Option<f64>,
    pub memory_hit_us: Option<f64>,
    pub peak_heap_bytes: u64,
    pub passes: Vec<Pass>,
}

impl Header {
    pub fn current() -> Self {
        Self {
            format: FORMAT.to_owned(),
            version: VERSION,
        }
    }
}

impl Report {
    pub fn read(path: &Path) -> Result<Self> {
        let text = files::read_text(path).map_err(anyhow::Error::msg);
        let report = text.and_then(|text| Self::parse(&text));
        report.with_context(|| format!("cannot compare with {}", path.display()))
    }

    fn parse(text: &str) -> Result<Self> {
        const DAMAGED: &str = "the saved run is damaged";
        let version = match serde_json::from_str::<Header>(text) {
            Ok(header) if header.format == FORMAT => header.version,
            Err(error) if text.contains(FORMAT) => return Err(error).context(DAMAGED),
            _ => bail!("it is not a run saved by `hotshade bench --save`"),
        };
        ensure!(
            version == VERSION,
            "it has format version {version}, and this Hotshade reads version {VERSION}"
        );
        let report: Self = serde_json::from_str(text).context(DAMAGED)?;
        for Entry { name, times, .. } in &report.entries {
            let least = times.frontend_us.min(times.compile_us);
            ensure!(least >= 0.0, "{DAMAGED}: `{name}` has a negative time");
        }
        let is_unique = report.entries_by_name().len() == report.entries.len();
        ensure!(is_unique, "{DAMAGED}: it has an entry point twice");
        Ok(report)
    }

    pub fn entries_by_name(&self) -> HashMap<&str, &Entry> {
        self.entries
            .iter()
            .map(|entry| (entry.name.as_str(), entry))
            .collect()
    }

    /// Summed over the entry points.
    pub fn passes(&self) -> Vec<Pass> {
        passes::sum_by_name(
            self.entries
                .iter()
                .flat_map(|entry| entry.details.passes.clone()),
        )
    }
}

impl Details {
    pub fn cells(&self) -> table::Line {
        let time = |us: Option<f64>| us.map_or("-".to_owned(), |us| format!("{us:.1}"));
        vec![
            ("cold µs", time(self.cold_us)),
            ("disk µs", time(self.disk_hit_us)),
            ("memory µs", time(self.memory_hit_us)),
            ("peak heap", ByteSize(self.peak_heap_bytes).to_string()),
        ]
    }
}
