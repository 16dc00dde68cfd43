//! The command line: arguments in, and text out. Results go to stdout, and progress and logs to stderr.

mod arguments;
mod data_options;
mod discovery;
mod models;
mod print;
mod questions;
mod sweeps;

use std::io::{IsTerminal, Write};
use std::process::ExitCode;

use autoassoc_api::{Result, guarded};
use autoassoc_experiment::Plugins;
use autoassoc_runner::interrupt;
use clap::Parser;

use crate::Lab;
use arguments::{Cli, Command};

/// The exit code for a failed run or check.
const FAILURE: u8 = 1;
/// The exit code for input that is refused.
const BAD_INPUT: u8 = 2;
/// The exit code after Ctrl-C, as shells give it.
const INTERRUPTED: u8 = 130;

/// Runs the command line with these plugins.
pub fn main(plugins: Plugins) -> ExitCode {
    main_as(plugins, std::env::current_exe().unwrap_or_default(), std::env::args_os().collect()).into()
}

/// As [`main`], for a host that runs it as the `executable` with these `arguments`, of which the first is its name.
///
/// It takes over Ctrl-C, the panic hook and the environment, so call it before starting any thread. It returns the exit
/// code.
pub fn main_as(plugins: Plugins, executable: std::path::PathBuf, arguments: Vec<std::ffi::OsString>) -> u8 {
    let cli = Cli::parse_from(&arguments);
    if let Some(jobs) = cli.jobs {
        limit_threads(jobs.get());
    }
    let level = if cli.quiet { tracing::Level::WARN } else { tracing::Level::INFO };
    let logger =
        tracing_subscriber::fmt().with_writer(std::io::stderr).with_max_level(level).with_target(false).without_time();
    // It would complain of a closed stderr on stderr, and panic. A program that embeds this one may have a logger.
    logger.log_internal_errors(false).try_init().ok();
    // Panics in plugins and in file formats' libraries are caught and reported as errors, so a trace would only alarm.
    let trace = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| std::env::var_os("RUST_BACKTRACE").iter().for_each(|_| trace(panic))));
    // Without the handler Ctrl-C still ends the program, and loses no more than a second's runs.
    interrupt::handle().ok();

    let mut lab = Lab { force: cli.force, program: discovery::program_name(&arguments), ..Lab::with_plugins(plugins) };
    lab.jobs = cli.jobs.map_or(lab.jobs, usize::from);
    match guarded(|| perform(&lab, cli.command, executable)) {
        Ok(true) => 0,
        Ok(false) => FAILURE,
        Err(error) => {
            let label = if std::io::stderr().is_terminal() { "\x1b[1;31merror:\x1b[0m" } else { "error:" };
            for line in error.message.lines().map(autoassoc_report::markup::printable) {
                writeln!(std::io::stderr(), "{label} {line}").ok();
            }
            match error.bad_input {
                _ if interrupt::is_requested() => INTERRUPTED,
                true => BAD_INPUT,
                false => FAILURE,
            }
        }
    }
}

/// Sizes the pools that reading, `apply` and polars start when they first need one.
#[allow(unsafe_code, reason = "polars takes its number of threads from the environment alone")]
fn limit_threads(jobs: usize) {
    for variable in ["RAYON_NUM_THREADS", "POLARS_MAX_THREADS"] {
        // SAFETY: the command line has the process to itself, and has started no thread yet.
        unsafe { std::env::set_var(variable, jobs.to_string()) };
    }
}

/// Returns whether every run and every check succeeded.
fn perform(lab: &Lab, command: Command, executable: std::path::PathBuf) -> Result<bool> {
    match command {
        Command::Compare(arguments) => return questions::compare(lab, &arguments),
        Command::Detect(arguments) => {
            return questions::detect(lab, "detect", &arguments.request(), arguments.out.as_ref());
        }
        Command::Run(arguments) => return sweeps::run(lab, &arguments),
        Command::Reproduce(arguments) => return sweeps::reproduce(lab, arguments),
        Command::Merge { dir, from } => return Ok(sweeps::conclude(&lab.merge(&dir, &from)?)),
        Command::Plan(experiment) => sweeps::plan(lab, &experiment),
        Command::Report { dir } => sweeps::report(lab, &dir),
        Command::Submit(arguments) => sweeps::submit(lab, arguments, executable),
        Command::Prune { dir } => sweeps::prune(lab, &dir),
        Command::Export(arguments) => models::export(lab, &arguments),
        Command::Apply(arguments) => models::apply(lab, &arguments),
        Command::Decode(arguments) => models::decode(lab, &arguments),
        Command::Inspect(arguments) => models::inspect(lab, *arguments),
        Command::Plugins { name } => discovery::plugins(&lab.program, &lab.plugins, name.as_deref()),
        Command::Schema => discovery::schema(&lab.plugins),
        Command::New { file } => discovery::new(&lab.program, file.as_deref()),
        Command::Completions { shell } => discovery::completions(&lab.program, shell),
    }
    .map(|()| true)
}
