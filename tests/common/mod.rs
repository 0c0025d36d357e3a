//! Running the real binary in a scratch folder.

#![allow(dead_code)]

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub const SEED: &str = include_str!("../../data/item.csv");

pub struct Scratch(tempfile::TempDir);

#[derive(Debug)]
pub struct Run {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Scratch {
    /// A folder that holds the tutorial's ratings as `item.csv`.
    pub fn new() -> Self {
        let scratch = Self(tempfile::tempdir().unwrap());
        scratch.write("item.csv", SEED);
        scratch
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn list(&self, folder: &str) -> Vec<String> {
        let entries = std::fs::read_dir(self.path(folder)).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// The command with these arguments, which are parted by spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_itemcf"));
        command.args(arguments.split_whitespace()).current_dir(self.0.path()).stdin(Stdio::null());
        command
    }

    /// The lists that these arguments print.
    #[track_caller]
    pub fn lists(&self, arguments: &str) -> String {
        self.run(&format!("{arguments} -o -")).succeeds().stdout
    }

    pub fn run(&self, arguments: &str) -> Run {
        Run::of(&mut self.command(arguments))
    }

    /// Runs a shell line in which `itemcf` is the binary.
    pub fn shell(&self, line: &str) -> Run {
        let folder = Path::new(env!("CARGO_BIN_EXE_itemcf")).parent().unwrap();
        let path = format!("{}:{}", folder.display(), std::env::var("PATH").unwrap());
        Run::of(
            Command::new("bash").args(["-c", line]).env("PATH", path).current_dir(self.0.path()),
        )
    }
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into());
        Self { status: output.status.code(), stdout, stderr }
    }

    #[track_caller]
    pub fn succeeds(self) -> Self {
        assert_eq!(self.status, Some(0), "{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn fails(self, status: i32, terms: &[&str]) -> Self {
        assert_eq!(self.status, Some(status), "{}", self.stderr);
        self.says(terms)
    }

    #[track_caller]
    pub fn says(self, terms: &[&str]) -> Self {
        for term in terms {
            assert!(self.stderr.contains(term), "{term:?} is not in:\n{}", self.stderr);
        }
        self
    }
}

/// A path under `tests/golden`.
pub fn golden(name: &str) -> String {
    format!("{}/tests/golden/{name}", env!("CARGO_MANIFEST_DIR"))
}

/// Seeded `user,item,rating` rows, some of which repeat a pair.
pub fn random_rows(rows: usize, users: u32, items: u32) -> String {
    let mut random = fastrand::Rng::with_seed(1);
    (0..rows)
        .map(|_| format!("{},{},{}\n", random.u32(..users), random.u32(..items), random.u8(1..=5)))
        .collect()
}
