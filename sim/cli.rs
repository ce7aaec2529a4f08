//! The command line: parse, run one command, and turn its answer into an exit status.

mod capture;
mod check;
mod compare;
mod explain;
mod fit;
mod import;
mod new;
mod options;
mod recommend;
mod run;

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::model::SimulationError;
use crate::origin::{Problem, Problems};

const EXAMPLES: &str = "\
Examples:
  slotsim new idle-slots-sort && slotsim run idle-slots-sort.toml
  slotsim explain --flink 1.20 --command 'yarn-session.sh -s 8 -tm 16g -d'
  slotsim import --script submit.sh --flink-conf conf/ -o job.toml
  slotsim run job.toml --vary flink.taskmanager_memory=2g..8g:512m

Exit status: 0 done; 1 the answer is no; 2 unusable input.";

/// A discrete-event simulator of Apache Flink clusters on YARN.
#[derive(Parser)]
#[command(name = "slotsim", version, after_help = EXAMPLES, max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Threads to simulate on; the results are the same on any number [default: one a core]
    #[arg(long, global = true, value_name = "N", display_order = 900)]
    threads: Option<NonZeroUsize>,
}

#[derive(Subcommand)]
enum Command {
    /// Simulate each point of each scenario's sweep: tables, CSV and charts
    Run(run::Args),
    /// Show what Flink and YARN make of some settings; needs no workload
    Explain(explain::Args),
    /// Write a commented starter scenario, or list them
    New(new::Args),
    /// Write a scenario from configuration files, a command, a log, a capture or an archive
    Import(import::Args),
    /// Record a running job through Flink's REST API, read-only
    Capture(capture::Args),
    /// Tune a workload's costs to measured runs
    Fit(fit::Args),
    /// Compare sizing strategies on the same hardware
    Compare(compare::Args),
    /// Find the smallest deployment that meets the scenario's goal
    Recommend(recommend::Args),
    /// Check tuning rules, and what has moved since a baseline
    Check(check::Args),
    /// Print the JSON Schema of scenario or rule files, for editors
    #[command(
        after_help = "Examples:\n  slotsim schema > slotsim.schema.json\n  slotsim schema rule > rule.schema.json"
    )]
    Schema {
        /// The kind of file
        #[arg(value_enum, default_value_t, ignore_case = true)]
        of: FileKind,
    },
    /// Print a shell's completion script
    #[command(after_help = "Example:\n  source <(slotsim completions bash)")]
    Completions {
        /// The shell to complete in
        shell: clap_complete::Shell,
    },
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum FileKind {
    #[default]
    Scenario,
    Rule,
}

/// The answer of a command that could use its input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Status {
    Done = 0,
    /// It would not start, a rule is violated, or nothing fits.
    No = 1,
}

/// Why a command has no answer: exit status 2.
#[derive(Debug, thiserror::Error)]
enum Error {
    #[error("{}", itertools::join(.0.0.iter().map(|problem| format!("error: {problem}")), "\n"))]
    Input(#[from] Problems),
    #[error("error: {0}")]
    Simulation(#[from] SimulationError),
    /// Of standard output, or with a message that names its file.
    #[error("error: cannot write the results: {0}")]
    Output(#[from] io::Error),
}

impl From<Problem> for Error {
    fn from(problem: Problem) -> Self {
        Self::Input(problem.into())
    }
}

/// Runs the command that the process was started with.
pub fn main() -> ExitCode {
    match execute(Cli::parse()) {
        Ok(status) => ExitCode::from(status as u8),
        Err(Error::Output(error)) if error.kind() == io::ErrorKind::BrokenPipe => ExitCode::SUCCESS,
        Err(error) => {
            note(error);
            ExitCode::from(2)
        }
    }
}

fn execute(cli: Cli) -> Result<Status, Error> {
    if let Some(threads) = cli.threads {
        // More threads than this would only exhaust the system.
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.get().min(512));
        pool.build_global().map_err(io::Error::other)?;
    }
    match cli.command {
        Command::Run(args) => run::run(args),
        Command::Explain(args) => explain::run(args),
        Command::New(args) => new::run(args),
        Command::Import(args) => import::run(args),
        Command::Capture(args) => capture::run(args),
        Command::Fit(args) => fit::run(args),
        Command::Compare(args) => compare::run(args),
        Command::Recommend(args) => recommend::run(args),
        Command::Check(args) => check::run(args),
        Command::Schema { of } => {
            let schema = match of {
                FileKind::Scenario => crate::scenario::json_schema(),
                FileKind::Rule => crate::study::rules::json_schema(),
            };
            print(format!("{schema:#}\n")).map(|()| Status::Done)
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "slotsim", &mut script);
            print(script).map(|()| Status::Done)
        }
    }
}

/// Writes results to standard output. A reader that has gone away changes neither files nor exit status.
fn print(text: impl AsRef<[u8]>) -> Result<(), Error> {
    let mut stdout = Stdout { outlives_reader: true };
    Ok(stdout.write_all(text.as_ref()).and_then(|()| stdout.flush())?)
}

/// Standard output, for rows that are streamed.
struct Stdout {
    /// Whether the command has more to do than print, so that a closed pipe must not end it.
    outlives_reader: bool,
}

impl Stdout {
    fn unless_closed<T>(&self, result: io::Result<T>, discarded: T) -> io::Result<T> {
        match result {
            Err(error) if self.outlives_reader && error.kind() == io::ErrorKind::BrokenPipe => Ok(discarded),
            result => result,
        }
    }
}

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.unless_closed(io::stdout().write(bytes), bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.unless_closed(io::stdout().flush(), ())
    }
}

/// Writes a line of progress or a warning to standard error.
fn note(line: impl std::fmt::Display) {
    // With standard error gone, nobody is left to tell.
    let _ = writeln!(io::stderr(), "{line}");
}

/// A bar on standard error, drawn only on a terminal, and cleared when it is dropped.
fn progress_bar(length: u64) -> indicatif::ProgressBar {
    let style = indicatif::ProgressStyle::with_template("{wide_bar} {human_pos}/{human_len} {msg} {eta}");
    let bar = indicatif::ProgressBar::new(length).with_finish(indicatif::ProgressFinish::AndClear);
    bar.with_style(style.expect("the template is valid"))
}
