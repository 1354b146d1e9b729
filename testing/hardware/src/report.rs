//! The report and the recorded results, written after each stage in case the run is cut off.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::name_of;
use crate::stage::Stage;
use crate::supervisor::Progress;

/// How many failures of a stage are printed. The report has them all.
const SHOWN_FAILURES: usize = 5;

pub fn records_path(folder: &Path, stage: Stage) -> PathBuf {
    folder.join(format!("{}.jsonl", name_of(&stage)))
}

/// The file that names the target to which the records belong.
pub fn target_path(folder: &Path) -> PathBuf {
    folder.join("target.txt")
}

pub struct Report {
    folder: PathBuf,
    device: Option<String>,
    summary: String,
    details: String,
    pub has_passed: bool,
}

impl Report {
    pub fn new(folder: &Path) -> Result<Self> {
        fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
        Ok(Self {
            folder: folder.to_owned(),
            device: None,
            summary: String::new(),
            details: String::new(),
            has_passed: true,
        })
    }

    pub fn add(&mut self, stage: Stage, progress: &Progress) -> Result<()> {
        if self.device.is_none() && progress.cases.is_some() {
            println!("On {}", self.device.insert(progress.device.clone()));
        }
        let (mut failures, mut notes, mut records, mut skipped) =
            (Vec::new(), Vec::new(), String::new(), 0);
        for outcome in &progress.outcomes {
            let name = &outcome.name;
            failures.extend(
                outcome
                    .failure
                    .iter()
                    .map(|why| format!("FAIL {name}: {why}\n")),
            );
            notes.extend(
                outcome
                    .findings
                    .note
                    .iter()
                    .map(|note| format!("{name}: {note}\n")),
            );
            records.extend(
                outcome
                    .findings
                    .record
                    .iter()
                    .map(|record| format!("{record}\n")),
            );
            skipped += usize::from(outcome.findings.is_skipped);
        }
        let (name, ran, failed) = (name_of(&stage), progress.outcomes.len(), failures.len());
        let passed = ran - failed - skipped;
        let not_run = progress
            .cases
            .map_or("all".to_owned(), |cases| (cases - ran).to_string());
        let seconds = progress.elapsed.as_secs_f64();
        let line = format!(
            "{name:<9} {passed} passed, {failed} failed, {skipped} skipped, {not_run} not run, in {seconds:.1} s: {}\n",
            stage.title()
        );
        print!("{line}{}", failures[..failed.min(SHOWN_FAILURES)].concat());
        self.summary += &line;
        if failed + notes.len() != 0 {
            self.details += &format!("\n== {name}\n{}{}", failures.concat(), notes.concat());
        }
        // Only one chip of each of AMD's generations has recorded kernels.
        let has_none = stage == Stage::Vendor && progress.cases == Some(0);
        self.has_passed &= progress.is_complete() && failed == 0 && (passed != 0 || has_none);

        let write = |path: PathBuf, text: &str| {
            fs::write(&path, text).with_context(|| format!("cannot write {}", path.display()))
        };
        if !records.is_empty() {
            write(records_path(&self.folder, stage), &records)?;
            write(target_path(&self.folder), &progress.target)?;
        }
        let device = self.device.as_deref().unwrap_or("no device");
        let (compiler, isa) = (hotshade_codegen::SOURCE_HASH, hotshade_isa::SOURCE_HASH);
        let text = format!(
            "On {device}\nSources: compiler {compiler:.12}, instruction set {isa:.12}\n\n{}{}",
            self.summary, self.details
        );
        write(self.path(), &text)
    }

    fn path(&self) -> PathBuf {
        self.folder.join("report.txt")
    }

    pub fn finish(self) -> Result<()> {
        ensure!(
            self.has_passed,
            "not everything passed; see {}",
            self.path().display()
        );
        println!("Everything passed; see {}", self.path().display());
        Ok(())
    }
}
