//! A scratch folder with the real binary in it, and models built from JSON.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use autoassoc::api::{Cell, Choice, Dataset, Matrix, Request, Split, Table, random};
use autoassoc::data::{Part, Splitter};
use autoassoc::models::{BurnModel, DataShape};
use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;

pub struct Lab(tempfile::TempDir);

pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    fn of(mut command: Command) -> Self {
        let (output, text) = (command.output().unwrap(), |bytes| String::from_utf8(bytes).unwrap());
        Self { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

impl Lab {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
        self.path(name)
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// The binary, with arguments that are separated by spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_autoassoc"));
        command.args(arguments.split_whitespace()).current_dir(self.0.path()).env_remove("RUST_BACKTRACE");
        command
    }

    pub fn call(&self, arguments: &str) -> Outcome {
        Outcome::of(self.command(arguments))
    }

    /// As `call`, after a line of shell that sets limits.
    #[cfg(unix)]
    pub fn limited(&self, limits: &str, arguments: &str) -> Outcome {
        let mut shell = Command::new("sh");
        let script = format!("{limits}; exec \"$0\" {arguments}");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_autoassoc")]).current_dir(self.0.path());
        Outcome::of(shell)
    }

    /// The stdout of a command that must succeed.
    pub fn ok(&self, arguments: &str) -> String {
        let Outcome { code, stdout, stderr } = self.call(arguments);
        assert_eq!(code, Some(0), "{arguments}\n{stdout}\n{stderr}");
        stdout
    }

    /// The stderr of a command that must be refused as bad input.
    pub fn refused(&self, arguments: &str) -> String {
        let Outcome { code, stdout, stderr } = self.call(arguments);
        assert_eq!(code, Some(2), "{arguments}\n{stdout}\n{stderr}");
        stderr
    }

    /// Runs an experiment, as `e.toml`, into `out`, and returns `runs`.
    pub fn run(&self, experiment: &str) -> Table {
        self.write("e.toml", experiment);
        self.ok("run e.toml --out out");
        self.table("out/runs")
    }

    pub fn table(&self, name: &str) -> Table {
        autoassoc_tables::read_parquet(&self.path(&format!("{name}.parquet"))).unwrap()
    }

    /// Asserts that two folders have the same tables, to the bit, but for `seconds`.
    pub fn assert_same_tables(&self, first: &str, second: &str) {
        let names = |folder: &str| autoassoc_tables::Manifest::read(&self.path(folder)).unwrap().tables;
        assert_eq!(names(first), names(second));
        for name in names(first) {
            let [ours, theirs] = [first, second].map(|folder| self.table(&format!("{folder}/{name}")));
            assert_eq!(ours.names().collect::<Vec<_>>(), theirs.names().collect::<Vec<_>>());
            for column in ours.names().filter(|&column| column != "seconds") {
                assert!(ours.column(column) == theirs.column(column), "`{column}` of `{name}` differs");
            }
        }
    }
}

/// A column's numbers, of which none may be null.
pub fn numbers(table: &Table, name: &str) -> Vec<f64> {
    assert!(table.height() > 0);
    table
        .require(name)
        .unwrap()
        .iter()
        .map(|cell| cell.number().unwrap_or_else(|| panic!("a null in `{name}`")))
        .collect()
}

pub fn texts(table: &Table, name: &str) -> Vec<String> {
    table.require(name).unwrap().iter().map(Cell::to_string).collect()
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no `{part}` in:\n{text}");
    }
}

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

pub fn dataset(choice: Value) -> Dataset {
    let choice: Choice = serde_json::from_value(choice).unwrap();
    autoassoc::plugins().datasets.build(&choice).unwrap().load(&Request::default()).unwrap()
}

pub fn split(dataset: &Dataset, settings: Value, part: &Part) -> Arc<Split> {
    Arc::new(splitter(dataset, settings).unwrap().split(part).unwrap())
}

pub fn splitter(dataset: &Dataset, settings: Value) -> autoassoc::Result<Splitter> {
    Splitter::new(Arc::new(dataset.clone()), serde_json::from_value(settings).unwrap())
}

/// A dense model from its own settings and the common ones.
pub fn dense(own: Value, common: Value, (inputs, targets): (usize, Option<usize>)) -> Arc<BurnModel> {
    let kind = Choice { kind: "dense".into(), settings: own.as_object().unwrap().clone() };
    let shape = DataShape { targets, ..DataShape::table(inputs) };
    let model =
        BurnModel::new(&autoassoc::plugins().parts, &kind, serde_json::from_value(common).unwrap(), shape).unwrap();
    assert_eq!(model.unfit(), None);
    Arc::new(model)
}

/// A dataset's features as CSV, with its labels last.
pub fn csv(dataset: &Dataset) -> String {
    let heading = dataset.feature_names.iter().cloned().chain(dataset.labels().map(|_| "label".to_owned()));
    let line = |row: usize| {
        dataset
            .features
            .row(row)
            .iter()
            .map(f64::to_string)
            .chain(dataset.labels().map(|labels| labels[row].clone()))
            .collect::<Vec<_>>()
    };
    std::iter::once(heading.collect())
        .chain((0..dataset.features.nrows()).map(line))
        .map(|cells| cells.join(",") + "\n")
        .collect()
}

/// A configuration with a fixed seed, unless `PROPTEST_RNG_SEED` gives another, as `just test-fresh` does.
pub fn seeded(cases: u32) -> Config {
    let usual = Config { cases, failure_persistence: None, ..Config::default() };
    if usual.rng_seed == RngSeed::Random { Config { rng_seed: RngSeed::Fixed(1995), ..usual } } else { usual }
}

/// Independent AR(1) columns of unit variance, which without `persistence` are white noise.
pub fn autoregressive(seed: u64, rows: usize, columns: usize, persistence: f64) -> Matrix {
    let (mut matrix, mut generator) = (Matrix::zeros(rows, columns), random::stream(seed, "autoregressive"));
    for column in 0..columns {
        let mut value = random::normal(&mut generator);
        for entry in matrix.col_as_slice_mut(column) {
            value = persistence * value + (1.0 - persistence.powi(2)).sqrt() * random::normal(&mut generator);
            *entry = value;
        }
    }
    matrix
}

/// The share of a file's rows that a saved detector rejects.
pub fn rejected_share(lab: &Lab, model: &str, file: &str) -> f64 {
    lab.ok(&format!("apply {model} {file} -o decisions.parquet"));
    let decisions = texts(&lab.table("decisions"), "decision");
    decisions.iter().filter(|decision| *decision == "reject").count() as f64 / decisions.len() as f64
}
