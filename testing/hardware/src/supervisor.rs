//! Runs a stage in worker processes. A case that crashes or hangs one costs only that case.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use crate::stage::Findings;
use crate::worker::Event;

#[derive(Clone, Copy)]
pub struct Limits {
    pub stage: Duration,
    pub case: Duration,
}

pub struct Outcome {
    pub name: String,
    pub failure: Option<String>,
    pub findings: Findings,
}

#[derive(Default)]
pub struct Progress {
    pub device: String,
    pub target: String,
    /// How many cases the stage has, if a worker lived to say so.
    pub cases: Option<usize>,
    /// Those of the first cases, in order.
    pub outcomes: Vec<Outcome>,
    pub elapsed: Duration,
}

impl Progress {
    pub fn is_complete(&self) -> bool {
        self.cases == Some(self.outcomes.len())
    }
}

/// `worker` gives the command that runs the stage from a case on.
pub fn run(worker: impl Fn(usize) -> Command, limits: Limits) -> Result<Progress> {
    let start = Instant::now();
    let mut progress = Progress::default();
    while !progress.is_complete() && start.elapsed() < limits.stage {
        let done = progress.outcomes.len();
        let mut child = worker(done)
            .stdout(Stdio::piped())
            .spawn()
            .context("cannot start a worker")?;
        let (unfinished, why) = follow(
            &events(&mut child),
            &mut progress,
            start + limits.stage,
            limits.case,
        );
        // It has ended, is about to, or hangs.
        _ = child.kill();
        let status = child.wait()?;
        match (unfinished, why) {
            (Some(name), _) if start.elapsed() < limits.stage => {
                let failure = match why {
                    RecvTimeoutError::Timeout => format!("it still ran after {:?}", limits.case),
                    RecvTimeoutError::Disconnected => format!("the process ended with {status}"),
                };
                progress.outcomes.push(Outcome {
                    name,
                    failure: Some(failure),
                    findings: Findings::default(),
                });
            }
            (None, RecvTimeoutError::Disconnected) if progress.cases.is_none() => {
                bail!("the stage could not start")
            }
            (None, _) if progress.outcomes.len() == done => break,
            _ => {}
        }
    }
    progress.elapsed = start.elapsed();
    Ok(progress)
}

/// Whatever else a driver prints is passed over.
fn events(child: &mut Child) -> Receiver<Event> {
    let lines = BufReader::new(child.stdout.take().expect("it is piped")).split(b'\n');
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        let mut events = lines
            .map_while(Result::ok)
            .filter_map(|line| serde_json::from_slice(&line).ok());
        events.try_for_each(|event| sender.send(event))
    });
    receiver
}

/// Takes events until they stop. Gives the case that was running then, and why they stopped.
fn follow(
    events: &Receiver<Event>,
    progress: &mut Progress,
    deadline: Instant,
    case_limit: Duration,
) -> (Option<String>, RecvTimeoutError) {
    let mut running = None;
    loop {
        let left = deadline.saturating_duration_since(Instant::now());
        match events.recv_timeout(if running.is_some() {
            left.min(case_limit)
        } else {
            left
        }) {
            Ok(Event::Ready {
                device,
                target,
                cases,
            }) => {
                (progress.device, progress.target, progress.cases) = (device, target, Some(cases))
            }
            Ok(Event::Began(name)) => running = Some(name),
            Ok(Event::Ended { failure, findings }) => {
                progress.outcomes.push(Outcome {
                    name: running.take().unwrap_or_default(),
                    failure,
                    findings,
                });
            }
            Err(why) => return (running, why),
        }
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    const READY: &str = r#"{"Ready": {"device": "a shell", "target": "none", "cases": 3}}"#;
    const BEGAN: &str = r#"{"Began": "a case"}"#;
    const ENDED: &str = r#"{"Ended": {"findings": {"is_skipped": false}}}"#;

    fn shell(lines: &[&str], then: &str) -> Command {
        let mut command = Command::new("sh");
        command.args(["-c", &format!("echo '{}'; {then}", lines.join("\n"))]);
        command
    }

    #[test]
    fn a_hang_or_a_crash_costs_one_case() {
        let worker = |from| match from {
            0 => shell(&[READY, "noise", BEGAN], "exec sleep 1000"),
            1 => shell(&[READY, BEGAN], "exit 3"),
            _ => shell(&[READY, BEGAN, ENDED], ""),
        };
        let limits = Limits {
            stage: Duration::from_secs(600),
            case: Duration::from_secs(2),
        };
        let progress = run(worker, limits).unwrap();
        let failures = Vec::from_iter(
            progress
                .outcomes
                .iter()
                .map(|outcome| outcome.failure.as_deref()),
        );
        assert_eq!(
            failures,
            [
                Some("it still ran after 2s"),
                Some("the process ended with exit status: 3"),
                None
            ]
        );
        assert!(progress.is_complete());
    }

    #[test]
    fn a_stage_ends_at_its_limit() {
        let limits = Limits {
            stage: Duration::from_millis(200),
            case: Duration::from_secs(600),
        };
        let progress = run(|_| shell(&[READY, BEGAN], "exec sleep 1000"), limits).unwrap();
        assert!(!progress.is_complete() && progress.outcomes.is_empty());
    }
}
