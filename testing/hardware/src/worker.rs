//! The process that runs a stage. It says what it is about to do, since it may not survive that.

use std::io::{self, Write};
use std::sync::PoisonError;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::stage::{Findings, Stage};
use crate::{Device, Setup, radv};

/// A line of a worker's output.
#[derive(Debug, Serialize, Deserialize)]
pub enum Event {
    Ready {
        device: String,
        target: String,
        cases: usize,
    },
    Began(String),
    Ended {
        failure: Option<String>,
        findings: Findings,
    },
}

fn say(event: &Event) -> Result<()> {
    Ok(writeln!(io::stdout(), "{}", serde_json::to_string(event)?)?)
}

pub fn run(stage: Stage, setup: &Setup, from: usize) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (device, description, target, cases) = if setup.device == Device::Radv {
        let (description, cases) = radv::cases(stage, setup, folder.path())?;
        (None, description, String::new(), cases)
    } else {
        let (device, description) = setup.open()?;
        let target = device
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .target();
        (
            Some(device),
            description,
            target.to_string(),
            stage.cases(setup, target)?,
        )
    };
    say(&Event::Ready {
        device: description,
        target,
        cases: cases.len(),
    })?;
    for case in cases.into_iter().skip(from) {
        say(&Event::Began(case.name))?;
        let mut findings = Findings::default();
        let failure = (case.check)(device.as_ref(), &mut findings)
            .err()
            .map(|error| format!("{error:#}"));
        // After a fault, a driver fails every call until the process ends.
        let is_lost = failure.is_some()
            && device.as_ref().is_none_or(|device| {
                let mut device = device.lock().unwrap_or_else(PoisonError::into_inner);
                device
                    .allocate(1)
                    .and_then(|probe| device.free(probe))
                    .is_err()
            });
        say(&Event::Ended { failure, findings })?;
        if is_lost {
            break;
        }
    }
    Ok(())
}
