//! The commands. Results go to stdout, and progress and logs to stderr.

mod arguments;
mod compare;
mod discovery;
mod models;
mod reproduce;
mod sweeps;

use std::io::{IsTerminal, Write};
use std::process::ExitCode;

use autoassoc_api::{Error, Result};
use autoassoc_runner::{Options, Plugins, interrupt};
use autoassoc_tables::Overwrite;
use clap::Parser;

use arguments::{Cli, Command};

/// The most rows of a table that are printed.
const MOST_ROWS: usize = 80;
/// The exit code after Ctrl-C, as shells give it.
const INTERRUPTED: u8 = 130;

/// What every command has to hand.
struct Program {
    plugins: Plugins,
    jobs: usize,
    overwrite: Overwrite,
}

/// Whether every run and every check succeeded.
type Passed = bool;

/// Runs the command line with these plugins.
pub fn main(plugins: Plugins) -> ExitCode {
    let cli = Cli::parse();
    let level = if cli.quiet { tracing::Level::WARN } else { tracing::Level::INFO };
    let logger =
        tracing_subscriber::fmt().with_writer(std::io::stderr).with_max_level(level).with_target(false).without_time();
    // It would complain of a closed stderr on stderr, and panic. A program that embeds this one may have its own logger.
    logger.log_internal_errors(false).try_init().ok();
    // Panics in plugins and in file formats' libraries are caught and reported as errors, so a trace would only alarm.
    let trace = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| std::env::var_os("RUST_BACKTRACE").iter().for_each(|_| trace(panic))));

    // Without the handler Ctrl-C still ends the program, and loses no more than a second's runs.
    interrupt::handle().ok();
    let jobs = cli.jobs.or(std::thread::available_parallelism().ok()).map_or(1, usize::from);
    let program = Program { plugins, jobs, overwrite: Overwrite::new(cli.force) };
    match autoassoc_runner::guarded(|| program.perform(cli.command)) {
        Ok(passed) => ExitCode::from(u8::from(!passed)),
        Err(error) => {
            let colours = if std::io::stderr().is_terminal() { ["\x1b[1;31m", "\x1b[0m"] } else { ["", ""] };
            for line in error.message.lines().map(autoassoc_report::markup::printable) {
                writeln!(std::io::stderr(), "{}error:{} {line}", colours[0], colours[1]).ok();
            }
            ExitCode::from(match error.bad_input {
                _ if interrupt::is_requested() => INTERRUPTED,
                true => 2,
                false => 1,
            })
        }
    }
}

/// Prints a line. A reader that has gone, as `head` does, is no reason to stop the work.
fn say(text: impl std::fmt::Display) {
    let lines: Vec<String> = text.to_string().split('\n').map(autoassoc_report::markup::printable).collect();
    writeln!(std::io::stdout(), "{}", lines.join("\n")).ok();
}

/// As [`say`], on stderr.
fn remark(text: &str) {
    writeln!(std::io::stderr(), "{}", autoassoc_report::markup::printable(text)).ok();
}

impl Program {
    fn perform(&self, command: Command) -> Result<Passed> {
        const MOST_JOBS: usize = 4096;
        if self.jobs > MOST_JOBS {
            return Err(Error::input(format!("--jobs must be at most {MOST_JOBS}")));
        }
        match command {
            Command::Compare(request) => return self.compare(&request),
            Command::Run { sweep, shard, max_failures, expect_plan } => {
                return self.run(&sweep, shard, max_failures, expect_plan);
            }
            Command::Reproduce { names, out, experiments, set } => {
                return self.reproduce(&names, &out, experiments, &set);
            }
            Command::Merge { dir, from } => return self.merge(&dir, &from),
            Command::Plan(sweep) => self.plan(&sweep),
            Command::Report { dir } => self.report(&dir),
            Command::Submit { sweep, shards, throttle, sbatch } => {
                self.submit(&sweep, shards.map(usize::from), throttle.map(usize::from), sbatch)
            }
            Command::Prune { dir } => self.prune(&dir),
            Command::Export { dir, run, output } => self.export(&dir, &run, &output),
            Command::Apply { model, data, output, false_alarm_rate, threshold, layout } => {
                self.apply([&model, &data, &output], false_alarm_rate, threshold, &layout)
            }
            Command::Inspect { model, data, scale, member, json, assumptions, columns } => {
                self.inspect([&model, &data], &assumptions, &columns, [scale.as_deref(), member.as_deref()], json)
            }
            Command::Plugins { name } => discovery::plugins(&self.plugins, name.as_deref()),
            Command::Schema => discovery::schema(&self.plugins),
            Command::New { file } => discovery::new(file.as_deref()),
            Command::Completions { shell } => discovery::completions(shell),
        }
        .map(|()| true)
    }
    /// The options of a command that `words` would repeat.
    fn options<'a>(&self, words: impl IntoIterator<Item = &'a str>) -> Options {
        let words = words.into_iter().map(autoassoc_runner::slurm::quoted);
        Options {
            max_failures: None,
            command: [discovery::program_name()].into_iter().chain(words).collect::<Vec<_>>().join(" "),
            commit: option_env!("AUTOASSOC_COMMIT").map(str::to_owned),
            overwrite: self.overwrite.clone(),
        }
    }
}
