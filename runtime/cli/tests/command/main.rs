//! Tests of the real `hotshade` program.

mod bench;
mod cache;
mod check;
mod compile;
mod devices;
mod glsl;
mod pipelines;

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

/// A shader whose code differs for each `number`.
fn shader(number: u32) -> String {
    format!(
        "@group(0) @binding(0) var<storage, read_write> data: array<u32>;
@compute @workgroup_size(2)
fn main(@builtin(local_invocation_index) i: u32) {{ data[i] += {number}u; }}
"
    )
}

/// A folder to run in, which is also the user's home.
struct Project(TempDir);

#[derive(Debug)]
struct Run {
    status: i32,
    out: String,
    err: String,
}

impl Project {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// A project with `count` shaders in the folder `shaders`.
    fn with_shaders(count: u32) -> Self {
        let project = Self::new();
        (0..count).for_each(|n| project.write(&format!("shaders/{n:02}.wgsl"), shader(n + 1)));
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    /// Splits `line` at spaces; a `+` stands for a space inside a word.
    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_hotshade"));
        command.args(line.split(' ').map(|word| word.replace('+', " ")));
        if ["compile", "bench", "check", "warm"]
            .iter()
            .any(|name| line.starts_with(name) && !line.contains("--target"))
        {
            command.args(["--target", "gfx1100"]);
        }
        command
            .current_dir(self.0.path())
            .env("HOME", self.0.path());
        command.env_remove("XDG_CACHE_HOME");
        command
    }

    fn try_run(&self, line: &str) -> Run {
        let output = self.command(line).output().unwrap();
        Run {
            status: output.status.code().unwrap(),
            out: String::from_utf8(output.stdout).unwrap(),
            err: String::from_utf8(output.stderr).unwrap(),
        }
    }

    #[track_caller]
    fn run(&self, line: &str) -> Run {
        let run = self.try_run(line);
        assert!(run.status == 0 && run.err.is_empty(), "{run:?}");
        run
    }

    #[track_caller]
    fn fail(&self, line: &str) -> Run {
        let run = self.try_run(line);
        assert_eq!(run.status, 1, "{run:?}");
        run
    }

    /// The code objects that a run with `--json` and `-o` wrote.
    fn outputs(&self, run: &Run) -> Vec<Vec<u8>> {
        let read = |path: &String| fs::read(self.path(path)).unwrap();
        run.column("output").iter().map(read).collect()
    }
}

impl Run {
    fn rows(&self) -> Vec<Value> {
        self.out
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    /// A text field of each JSON line, empty where there is none.
    fn column(&self, field: &str) -> Vec<String> {
        let text = |row: &Value| row[field].as_str().unwrap_or_default().replace('\\', "/");
        self.rows().iter().map(text).collect()
    }
}
