//! Real processes that are killed, share a directory, find it damaged, or run out of space.
//!
//! A worker is this test program, run again with its job in the environment. It aborts on a panic
//! in any thread, caught or not, as a game built with `panic = "abort"` does.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, fs};

use hotshade_cache::Directory;
use tempfile::tempdir;

use crate::*;

/// Each of `runs` opens the cache, looks up `lookups` of `keys` keys, stores the misses, and closes.
#[derive(Clone, Copy)]
struct Job {
    max_bytes: u64,
    keys: u64,
    lookups: u64,
    runs: u64,
    first_key: u64,
}

const EACH_KEY_ONCE: Job = Job {
    max_bytes: LARGE,
    keys: 60,
    lookups: 60,
    runs: 1,
    first_key: 0,
};

/// Four times as many bytes as fit, so that every run evicts.
const CHURN: Job = Job {
    max_bytes: 512 << 10,
    keys: 800,
    lookups: 300,
    runs: 1,
    first_key: 0,
};

const WORKER_TEST: &str = "processes::a_second_process_finds_every_value";

#[derive(Debug, PartialEq)]
struct Outcome {
    hits: u64,
    warnings: u64,
}

impl Job {
    /// A command that runs the job through `wrapper`, a program that takes a command line.
    fn command(self, directory: &Path, wrapper: &[&str]) -> Command {
        let mut words = Vec::from_iter(wrapper.iter().map(PathBuf::from));
        words.push(env::current_exe().unwrap());
        let job = [
            self.max_bytes,
            self.keys,
            self.lookups,
            self.runs,
            self.first_key,
        ];
        let mut command = Command::new(&words[0]);
        command
            .args(&words[1..])
            .args(["--exact", WORKER_TEST, "--nocapture"])
            .env("WORKER_DIRECTORY", directory)
            .env("WORKER_JOB", job.map(|number| number.to_string()).join(" "))
            .stdout(Stdio::piped());
        command
    }

    fn run(self, directory: &Path) -> Outcome {
        finish(&mut self.command(directory, &[]))
    }
}

fn numbers<const N: usize>(text: &str) -> [u64; N] {
    let numbers = Vec::from_iter(text.split(' ').map(|word| word.parse().unwrap()));
    numbers.try_into().unwrap()
}

/// The outcome of the last worker that the command runs.
fn finish(command: &mut Command) -> Outcome {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let text = String::from_utf8(output.stdout).unwrap();
    let [hits, warnings] = numbers(text.rsplit_once("outcome ").unwrap().1.trim());
    Outcome { hits, warnings }
}

fn work(directory: &Path, job: &str) -> ! {
    std::panic::set_hook(Box::new(|panic| {
        eprintln!("{panic}");
        std::process::abort();
    }));
    let [max_bytes, keys, lookups, runs, first_key] = numbers(job);
    let (mut hits, mut warnings) = (0, 0);
    println!("working");
    for run in 0..runs {
        let cache = open(directory, max_bytes);
        for lookup in 0..lookups {
            let number = (first_key + run * 131 + lookup) % keys;
            match has(&cache, number) {
                true => hits += 1,
                false => fill(&cache, [number]),
            }
        }
        cache.close();
        warnings += cache.warnings().len();
    }
    println!("outcome {hits} {warnings}");
    std::process::exit(0)
}

/// Whatever state the directory is in, one run leaves it whole and complete for the next.
fn assert_recovers(directory: &Path, case: &str) {
    EACH_KEY_ONCE.run(directory);
    let all = Outcome {
        hits: EACH_KEY_ONCE.keys,
        warnings: 0,
    };
    assert_eq!(EACH_KEY_ONCE.run(directory), all, "{case}");
}

#[test]
fn a_second_process_finds_every_value() {
    if let (Some(directory), Ok(job)) = (env::var_os("WORKER_DIRECTORY"), env::var("WORKER_JOB")) {
        work(directory.as_ref(), &job);
    }
    let folder = tempdir().unwrap();
    let hits = [(); 2].map(|()| EACH_KEY_ONCE.run(folder.path()).hits);
    assert_eq!(hits, [0, EACH_KEY_ONCE.keys]);
}

#[test]
fn two_hundred_kills_during_writes_and_eviction() {
    let folder = tempdir().unwrap();
    for kill in 0..200 {
        let job = Job {
            // Far more than it lives for, yet it ends if this process dies first.
            runs: 1000,
            first_key: kill * 97,
            ..CHURN
        };
        let mut worker = job.command(folder.path(), &[]).spawn().unwrap();
        let mut lines = BufReader::new(worker.stdout.take().unwrap()).lines();
        assert!(lines.any(|line| line.unwrap().ends_with("working")));
        // From the middle of opening to well into a later run.
        std::thread::sleep(Duration::from_micros(kill * 7919 % 60_000));
        assert!(worker.try_wait().unwrap().is_none(), "it died by itself");
        worker.kill().unwrap();
        worker.wait().unwrap();
        if kill % 20 == 19 {
            assert_recovers(folder.path(), &format!("kill {kill}"));
        }
    }
    assert_eq!(CHURN.run(folder.path()).warnings, 0);
    assert!(disk_bytes(folder.path()) <= CHURN.max_bytes);
}

#[test]
fn every_kind_of_file_can_be_damaged_between_runs() {
    fn cut(path: &Path, len: impl Fn(u64) -> u64) {
        let file = fs::File::options().write(true).open(path).unwrap();
        file.set_len(len(file.metadata().unwrap().len())).unwrap();
    }
    type Damage = fn(&Path);
    let damages: [(&str, Damage); 10] = [
        ("first byte flipped", |path| flip(path, |_| 0)),
        ("byte 9 flipped", |path| flip(path, |_| 9)),
        ("byte 21 flipped", |path| flip(path, |_| 21)),
        ("middle flipped", |path| flip(path, |len| len / 2)),
        ("emptied", |path| cut(path, |_| 0)),
        ("cut in the header", |path| cut(path, |_| 11)),
        ("halved", |path| cut(path, |len| len / 2)),
        ("zeros added", |path| cut(path, |len| len + 1000)),
        ("overwritten", |path| fs::write(path, value(3)).unwrap()),
        ("deleted", |path| fs::remove_file(path).unwrap()),
    ];
    let mut kinds = Vec::new();
    for (name, damage) in damages {
        for victim in 0.. {
            let folder = tempdir().unwrap();
            // sled writes its snapshot when it is opened again.
            assert_recovers(folder.path(), "undamaged");
            let Some(path) = files(folder.path()).into_iter().nth(victim) else {
                break;
            };
            damage(&path);
            assert_recovers(folder.path(), &format!("{} {name}", path.display()));
            kinds.push(path.file_name().unwrap().to_str().unwrap().to_owned());
        }
    }
    for kind in [".pack", ".seal", ".lock", "db", "conf", "snap."] {
        assert!(kinds.iter().any(|name| name.contains(kind)), "no {kind}");
    }
}

#[test]
fn four_processes_share_a_directory() {
    for max_bytes in [CHURN.max_bytes, LARGE] {
        let folder = tempdir().unwrap();
        let job = |process: u64| Job {
            max_bytes,
            runs: 12,
            first_key: process * 200,
            ..CHURN
        };
        let directory = folder.path();
        std::thread::scope(|scope| {
            for process in 0..4 {
                scope.spawn(move || assert_eq!(job(process).run(directory).warnings, 0));
            }
        });
        let mut values = 0;
        let report = Directory::open(directory)
            .unwrap()
            .inspect(|_, _| values += 1);
        assert!(report.unwrap().problems.is_empty());
        assert_eq!(values == CHURN.keys, max_bytes == LARGE);
        assert_recovers(directory, "shared");
    }
}

/// A limit on file size fails writes as a full disk does, in the middle of a record or of sled.
#[cfg(unix)]
#[test]
fn writes_that_fail_cost_one_warning() {
    for blocks in [0, 1, 9, 40, 130] {
        for is_filled in [false, true] {
            let folder = tempdir().unwrap();
            if is_filled {
                assert_recovers(folder.path(), "before");
            }
            let limit = format!(r#"trap "" XFSZ; ulimit -f {blocks}; exec "$@""#);
            let outcome = finish(&mut CHURN.command(folder.path(), &["sh", "-c", &limit, "sh"]));
            assert!(outcome.warnings <= 1 && (outcome.warnings == 1 || blocks > 40));
            assert_eq!(outcome.hits > 0, is_filled);
            assert_recovers(folder.path(), &limit);
        }
    }
}

/// Runs `script` with the directory on a file system of its own. `"$@"` runs the job.
#[cfg(target_os = "linux")]
fn on_own_file_system(job: Job, script: &str) -> Outcome {
    let folder = tempdir().unwrap();
    let mount = r#"set -e; D=$WORKER_DIRECTORY; mount -t tmpfs -o size=20m tmpfs "$D""#;
    let script = format!("{mount}; {script}");
    let wrapper = [
        "unshare",
        "--map-root-user",
        "--mount",
        "sh",
        "-c",
        &script,
        "sh",
    ];
    finish(&mut job.command(folder.path(), &wrapper))
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs `unshare` and the right to mount a tmpfs"]
fn a_full_or_read_only_file_system_costs_one_warning() {
    const FILL: &str = r#"(cat /dev/zero > "$D/ballast" || true) 2> /dev/null"#;
    let run = |script: &str| {
        let outcome = on_own_file_system(EACH_KEY_ONCE, script);
        (outcome.hits, outcome.warnings)
    };
    assert_eq!(run(&format!(r#"{FILL}; "$@""#)), (0, 1));
    assert_eq!(run(&format!(r#""$@"; {FILL}; "$@""#)), (60, 1));
    let freed = format!(r#"{FILL}; "$@"; rm "$D/ballast"; "$@"; "$@""#);
    assert_eq!(run(&freed), (60, 0));
    assert_eq!(run(r#""$@"; mount -o remount,ro,bind "$D"; "$@""#), (60, 1));

    // The disk fills up while sled is open.
    let job = Job {
        keys: 12_000,
        lookups: 12_000,
        ..EACH_KEY_ONCE
    };
    let outcome = on_own_file_system(job, r#"WORKER_JOB="9999999 9 9 1 0" "$@"; "$@"; "$@""#);
    assert!(outcome.hits > 5000 && outcome.warnings == 1, "{outcome:?}");
}
