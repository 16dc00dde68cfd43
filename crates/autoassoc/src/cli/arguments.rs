//! The command line's grammar. Its doc comments are the help.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use autoassoc_model::scoring::{Method, USUAL_RATE};
use autoassoc_runner::Shard;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand};

use super::data_options::{ColumnOptions, Layout, RowOptions, SCALES};
use crate::{Alarm, Assumptions, Half};

/// A laboratory for autoencoders: does a nonlinear model beat PCA on your data, and how sure can you be?
#[derive(Parser)]
#[command(
    name = "autoassoc",
    version,
    after_help = "Exits with 0 on success, 1 if a run or a check failed, and 2 for bad input."
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// Threads to use, for reading and applying as well as training [default: all available cores]
    #[arg(long, short, global = true, value_name = "N", help_heading = "Global options")]
    pub jobs: Option<NonZeroUsize>,
    /// Log only warnings and errors
    #[arg(long, short, global = true, help_heading = "Global options")]
    pub quiet: bool,
    /// Overwrite files that this command did not write. Inputs and a sweep's stored runs are never overwritten
    #[arg(long, global = true, help_heading = "Global options")]
    pub force: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Ask whether nonlinearity helps on some datasets, with no experiment file
    Compare(Box<Compare>),
    /// Train an anomaly detector on normal rows, and compare it with baselines such as PCA
    Detect(Box<Detect>),
    /// Run or resume a sweep: all the combinations of settings in an experiment file
    Run(Run),
    /// Check an experiment file, and show which settings vary and which runs are done or skipped
    Plan(ExperimentFile),
    /// Run the bundled experiments, and check every claim
    Reproduce(Reproduce),
    /// Rebuild the report, summaries and figures of a results folder
    Report {
        /// The results folder
        dir: PathBuf,
    },
    /// Combine the parts (shards) of a sweep, analyse them together, and write the tables and report
    Merge {
        /// The results folder
        dir: PathBuf,
        /// Other folders that shards were run into
        from: Vec<PathBuf>,
    },
    /// Send a sweep's unfinished runs to Slurm, as a job array and a job that merges the results
    Submit(Submit),
    /// Delete the stored runs that a folder's latest experiment does not use
    Prune {
        /// The results folder
        dir: PathBuf,
    },
    /// Write one run's model as safetensors, or a model's encoder or decoder as ONNX
    Export(Export),
    /// Apply a saved model to a file, and write each row's codes, reconstruction, score and decision
    Apply(Box<Apply>),
    /// Reconstruct rows of data from a file of codes
    Decode(Box<Decode>),
    /// Run every analysis on a model file, which may be a PyTorch stack of Linear layers
    Inspect(Box<Inspect>),
    /// List the plugins, or show the settings and result columns of one plugin or family
    Plugins {
        /// A family such as `optimizer`, or a plugin such as `adam`
        name: Option<String>,
    },
    /// Print the JSON Schema of an experiment file, for completion in editors
    Schema,
    /// Write a commented experiment to start from
    New {
        /// The file to create [default: print it]
        file: Option<PathBuf>,
    },
    /// Print a shell's completion script
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    pub experiment: ExperimentFile,
    /// Train only every N-th run, starting at run I (counted from 0). Use `merge` afterwards to make the tables
    #[arg(long, value_name = "I/N")]
    pub shard: Option<Shard>,
    /// Stop once more than this many runs have failed
    #[arg(long, value_name = "N")]
    pub max_failures: Option<usize>,
    /// Refuse to run unless the plan has this digest, which `plan` prints
    #[arg(long, value_name = "DIGEST")]
    pub expect_plan: Option<String>,
}

#[derive(Args)]
pub struct Reproduce {
    /// Only these experiments, such as canyon; docs/theory.md has all names
    pub names: Vec<String>,
    /// The folder for the results
    #[arg(long, value_name = "DIR", default_value = "results")]
    pub out: PathBuf,
    /// The folder of experiments [default: the source checkout's folder, or else the built-in copies]
    #[arg(long, value_name = "DIR")]
    pub experiments: Option<PathBuf>,
    /// Override a setting in every experiment, as in first_seed=1000
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<String>,
}

#[derive(Args)]
pub struct Submit {
    #[command(flatten)]
    pub experiment: ExperimentFile,
    /// How many tasks to divide the runs among [default: one for each 100 runs]
    #[arg(long, value_name = "N")]
    pub shards: Option<NonZeroUsize>,
    /// The most tasks that run at once
    #[arg(long, value_name = "N")]
    pub throttle: Option<NonZeroUsize>,
    /// Arguments for sbatch, after --
    #[arg(last = true)]
    pub sbatch: Vec<String>,
}

#[derive(Args)]
#[command(group = clap::ArgGroup::new("what").args(["run", "part"]).required(true).multiple(true))]
pub struct Export {
    /// A model file; or with --run, a results folder
    #[arg(value_name = "MODEL|DIR")]
    pub source: PathBuf,
    /// The id of a run in the results folder, or the id's first characters
    #[arg(long, value_name = "ID")]
    pub run: Option<String>,
    /// Write this half as an ONNX graph, in the data's own units. The encoder gives the codes before projection
    #[arg(long, value_parser = PossibleValuesParser::new(["encoder", "decoder"]).map(|name| if name == "encoder" { Half::Encoder } else { Half::Decoder }))]
    pub part: Option<Half>,
    /// With --part, which model to export from a file that holds several (see --model-per)
    #[arg(long, value_name = "NAME", requires = "part")]
    pub member: Option<String>,
    /// The file to write
    #[arg(long, short, value_name = "FILE")]
    pub output: PathBuf,
}

#[derive(Args)]
pub struct Apply {
    /// A model file from `detect`, `compare` or `export`
    pub model: PathBuf,
    /// The data file, whose columns must include the model's features
    pub data: PathBuf,
    /// The file to write: Parquet if it ends in .parquet, otherwise CSV
    #[arg(long, short, value_name = "FILE")]
    pub output: PathBuf,
    /// Recalibrate the threshold to reject this share of normal rows
    #[arg(long, value_name = "RATE", value_parser = share, conflicts_with = "threshold")]
    pub false_alarm_rate: Option<f64>,
    /// Reject rows that score above this value, in place of the model's threshold
    #[arg(long, value_name = "SCORE", value_parser = non_negative)]
    pub threshold: Option<f64>,
    /// Raise an alarm when K of the last M rows are rejected [default: the detector's own rule, if it has one]
    #[arg(long, value_name = "K/M")]
    pub alarm: Option<Alarm>,
    /// The features in the model's order, by name, number or range [default: those with the model's names]
    #[arg(long, value_name = "COL", value_delimiter = ',')]
    pub columns: Vec<String>,
    /// Take up to this many steps to lower each row's error by adjusting its codes; 0 is fastest [default: the model's
    /// own number]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(..=1000))]
    pub projection_steps: Option<u16>,
    /// Write each feature's contribution to the score
    #[arg(long)]
    pub contributions: bool,
    #[command(flatten)]
    pub layout: Layout,
}

#[derive(Args)]
pub struct Inspect {
    /// The safetensors file
    pub model: PathBuf,
    /// The data that the model was trained on
    pub data: PathBuf,
    /// Fit this scaling to the data [default: the model's own scaler, or none]
    #[arg(long, value_name = "S", value_parser = SCALES)]
    pub scale: Option<String>,
    /// Which network to inspect, in a file that holds several (see --model-per)
    #[arg(long, value_name = "NAME")]
    pub member: Option<String>,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub assumptions: Foreign,
    #[command(flatten)]
    pub columns: ColumnOptions,
}

#[derive(Args)]
pub struct Decode {
    /// A model file from `export` or `compare`
    pub model: PathBuf,
    /// The codes, in the columns code_1, code_2, … as `apply` writes them, or in a file with no other column
    pub codes: PathBuf,
    /// The file to write: Parquet if it ends in .parquet, otherwise CSV
    #[arg(long, short, value_name = "FILE")]
    pub output: PathBuf,
    #[command(flatten)]
    pub layout: Layout,
}

#[derive(Args)]
pub struct ExperimentFile {
    /// The experiment
    pub file: PathBuf,
    /// The results folder [default: results/NAME]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Override a setting: seeds=3, model.bottleneck=[1,2], or model.NAME.bias=false for one block
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<String>,
}

#[derive(Args)]
pub struct Compare {
    /// Data files, or the names of bundled datasets. The options apply to all of them
    #[arg(required = true)]
    pub data: Vec<PathBuf>,
    /// How much time to spend on the networks
    #[arg(long, value_enum, default_value_t)]
    pub effort: crate::Effort,
    /// The results folder [default: results/NAME]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// The numbers of codes (latent dimensions) to try, as in 1,2,4 [default: 1, 2, 4, 8, … and then numbers near where
    /// the error levels off]
    #[arg(long, value_name = "P", value_delimiter = ',')]
    pub bottleneck: Vec<NonZeroUsize>,
    /// How many times to repeat the comparison, with a new split and new initial weights [default: 10, or fewer for
    /// large data]
    #[arg(long, value_name = "N")]
    pub seeds: Option<NonZeroUsize>,
    /// Skip the test on surrogates (random data with the same correlations). That test tells whether a gain reflects
    /// structure in the data, and can double the time
    #[arg(long)]
    pub no_surrogates: bool,
    /// Run `detect` instead, with this as the label of the normal rows
    #[arg(long, value_name = "VALUE")]
    pub normal: Option<String>,
    /// With --normal: the training rows include unknown outliers, as in `detect`
    #[arg(long, requires = "normal")]
    pub contaminated: bool,
    /// With --normal or --model-per: the share of normal rows that may be rejected
    #[arg(long, value_name = "RATE", value_parser = share)]
    pub false_alarm_rate: Option<f64>,
    #[command(flatten)]
    pub rows: RowOptions,
}

#[derive(Args)]
pub struct Detect {
    /// Files of normal rows, or the names of bundled datasets. Each gets its own detector
    #[arg(required = true)]
    pub data: Vec<PathBuf>,
    /// The results folder [default: results/NAME]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// The label of the normal rows; other rows are used only to test the detector [default with --label: 0, false or
    /// normal]
    #[arg(long, value_name = "VALUE")]
    pub normal: Option<String>,
    /// The training rows include unknown outliers. Labelled anomalies are then not removed from training
    #[arg(long)]
    pub contaminated: bool,
    /// The share of normal rows that may be rejected
    #[arg(long, value_name = "RATE", default_value_t = USUAL_RATE, value_parser = share)]
    pub false_alarm_rate: f64,
    /// Which detector to save: `model` is the ensemble of networks, and the others are the baselines
    #[arg(long, value_name = "M", default_value = "model", value_parser = method())]
    pub method: Method,
    /// The number of components in the PCA baselines [default: enough to explain 90% of the variance]
    #[arg(long, value_name = "P")]
    pub components: Option<NonZeroUsize>,
    /// Let `apply` raise an alarm when K of the last M rows are rejected
    #[arg(long, value_name = "K/M")]
    pub alarm: Option<Alarm>,
    /// How many ensembles to train and test. Each gets its own split, unless the split is by time or given by a file
    /// [default: 5 if labelled rows are split at random, otherwise 1]
    #[arg(long, value_name = "N")]
    pub seeds: Option<NonZeroUsize>,
    /// The seed of the detector that is saved
    #[arg(long, value_name = "S", default_value_t = 0)]
    pub first_seed: u32,
    #[command(flatten)]
    pub rows: RowOptions,
}

#[derive(Args)]
#[command(next_help_heading = "For a model that autoassoc did not write")]
pub struct Foreign {
    /// The hidden units' activation
    #[arg(long, value_name = "A")]
    activation: Option<String>,
    /// The narrowest layer's activation, if it differs from --activation
    #[arg(long, value_name = "A")]
    bottleneck_activation: Option<String>,
    /// The output units' activation [default: identity]
    #[arg(long, value_name = "A")]
    output_activation: Option<String>,
    /// The weight decay μ, if the model was trained to minimise ½‖Y − X‖² + ½μ Σ‖W‖² [default: 0]
    #[arg(long, value_name = "MU")]
    weight_decay: Option<f64>,
    /// The decay on the biases [default: --weight-decay, as in PyTorch; or 0, if that makes the gradient less than half
    /// as large]
    #[arg(long, value_name = "MU")]
    bias_decay: Option<f64>,
    /// The layers' names from input to output, if their numbers and widths do not settle the order
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    layers: Vec<String>,
}

impl From<Foreign> for Assumptions {
    fn from(given: Foreign) -> Self {
        let Foreign { activation, bottleneck_activation, output_activation, weight_decay, bias_decay, layers } = given;
        Self { activation, bottleneck_activation, output_activation, weight_decay, bias_decay, layers }
    }
}

impl Compare {
    pub fn request(&self) -> crate::Compare {
        let bottlenecks: Vec<usize> = self.bottleneck.iter().map(|width| width.get()).collect();
        let request: crate::Compare = self.rows.request(&self.data);
        request
            .effort(self.effort)
            .bottlenecks(&bottlenecks)
            .seeds(self.seeds.map(usize::from))
            .surrogates(!self.no_surrogates)
    }

    /// The request for a detector, if some rows are to be told from others. The PCA baselines get the
    /// widest bottleneck.
    pub fn detection(&self) -> Option<crate::Detect> {
        if self.normal.is_none() && self.rows.model_per.is_none() {
            return None;
        }
        let request: crate::Detect = self.rows.request(&self.data);
        let request = request
            .set("normal", &self.normal)
            .contaminated(self.contaminated)
            .false_alarm_rate(self.false_alarm_rate.unwrap_or(USUAL_RATE))
            .components(self.bottleneck.iter().max().map(|width| width.get()))
            .seeds(self.seeds.map(usize::from));
        Some(request)
    }
}

impl Detect {
    pub fn request(&self) -> crate::Detect {
        let request: crate::Detect = self.rows.request(&self.data);
        request
            .set("normal", &self.normal)
            .contaminated(self.contaminated)
            .false_alarm_rate(self.false_alarm_rate)
            .method(self.method)
            .components(self.components.map(usize::from))
            .alarm(self.alarm)
            .seeds(self.seeds.map(usize::from))
            .first_seed(self.first_seed.into())
    }
}

fn method() -> impl TypedValueParser<Value = Method> {
    PossibleValuesParser::new(Method::ALL.map(Method::name)).try_map(|name| name.parse::<Method>())
}

fn share(text: &str) -> Result<f64, String> {
    text.parse()
        .ok()
        .filter(|&share| 0.0 < share && share < 1.0)
        .ok_or_else(|| "expected a number between 0 and 1, such as 0.01".into())
}

fn non_negative(text: &str) -> Result<f64, String> {
    text.parse()
        .ok()
        .filter(|number| (0.0..f64::INFINITY).contains(number))
        .ok_or_else(|| "expected a number of at least 0".into())
}
