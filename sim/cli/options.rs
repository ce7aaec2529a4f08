//! The groups of options that several commands share.

use std::path::{Path, PathBuf};

use crate::flink::Version;
use crate::origin::{Problem, Problems};
use crate::report::output;
use crate::scenario::{Options, Scenario};

/// Layers over a scenario, or all the input where there is none.
#[derive(clap::Args, Clone)]
#[command(
    next_help_heading = "Settings (each wins over the scenario and those above it; a sweep wins over all)"
)]
pub struct Layers {
    /// The Flink release, such as 1.20
    #[arg(long, value_name = "VERSION")]
    flink: Option<String>,
    /// A client, JobManager or TaskManager log, for the version and settings that no other input gives
    #[arg(long, value_name = "FILE")]
    log: Vec<PathBuf>,
    /// The folder of yarn-site.xml and the scheduler's file
    #[arg(long, value_name = "DIR")]
    hadoop_conf: Option<PathBuf>,
    /// flink-conf.yaml, config.yaml or their folder
    #[arg(long, value_name = "FILE|DIR")]
    flink_conf: Option<PathBuf>,
    /// A yarn-session.sh or flink run command, as typed
    #[arg(long, value_name = "TEXT", conflicts_with = "script", allow_hyphen_values = true)]
    command: Option<String>,
    /// A shell script that holds such a command; it is read, never run
    #[arg(long, value_name = "FILE")]
    script: Option<PathBuf>,
    /// Which command to take from a script that has several, counted from 1
    #[arg(long, value_name = "N")]
    submit: Option<std::num::NonZeroUsize>,
    /// The value of a variable that the script or command does not set, such as QUEUE=prod or 1=8g
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    var: Vec<(String, String)>,
    /// A Flink key, such as taskmanager.numberOfTaskSlots=4
    #[arg(short = 'D', value_name = "KEY=VALUE", value_parser = assignment)]
    define: Vec<(String, String)>,
    /// Any scenario field, such as cluster.nodes=8 or job.etl.operator.parse.cpu=2us
    #[arg(long, value_name = "PATH=VALUE", value_parser = assignment)]
    set: Vec<(String, String)>,
    /// The seed of every source of chance
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
}

impl Layers {
    pub fn options(&self) -> Options {
        let Self { flink, log, hadoop_conf, flink_conf, command, script, submit, var, define, set, seed } =
            self.clone();
        Options {
            flink,
            logs: log,
            hadoop_conf,
            flink_conf,
            command,
            script,
            submit: submit.map(usize::from),
            variables: var,
            defines: define,
            sets: set,
            seed,
            ..Options::default()
        }
    }

    /// The same layers under another release.
    pub fn under(&self, version: Version) -> Self {
        Self { flink: Some(version.to_string()), ..self.clone() }
    }

    /// The scenario at `path`, or an empty one, with these layers over it.
    pub fn scenario(&self, path: Option<&Path>) -> Result<Scenario, Problems> {
        match path {
            Some(path) => Scenario::read(path, &self.options()),
            None => Scenario::empty(&self.options()),
        }
    }
}

/// Layers, and settings to sweep.
#[derive(clap::Args)]
pub struct SweptLayers {
    #[command(flatten)]
    layers: Layers,
    /// Sweep a field over a,b,c or from..to:step, such as flink.taskmanager_memory=2g..8g:512m
    #[arg(long, value_name = "PATH=VALUES", value_parser = assignment)]
    vary: Vec<(String, String)>,
    /// Leave out the scenario's own cases and sweep
    #[arg(long)]
    no_sweep: bool,
}

impl SweptLayers {
    pub fn options(&self) -> Options {
        Options { vary: self.vary.clone(), no_sweep: self.no_sweep, ..self.layers.options() }
    }
}

/// The form of standard output.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Table,
    Json,
    Csv,
}

/// For commands that fill a folder.
#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct Output {
    /// The folder for tables, charts and the report [default: output; none with --format json or csv]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// The form of standard output
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    pub format: Format,
    /// Replace files that slotsim did not write
    #[arg(long)]
    force: bool,
}

impl Output {
    /// The folder, if any files are to be written. With a table, they always are.
    pub fn open(&self) -> Result<Option<output::Output>, Problem> {
        let usual = (self.format == Format::Table).then_some(Path::new("output"));
        self.out.as_deref().or(usual).map(|folder| output::Output::open(folder, self.force)).transpose()
    }
}

/// For commands that write one file.
#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct OutputFile {
    /// The file to write
    #[arg(short, long, value_name = "FILE")]
    pub output: PathBuf,
    /// Replace the file if it exists
    #[arg(long)]
    pub force: bool,
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    match text.split_once('=') {
        Some((name, value)) if !name.trim().is_empty() => Ok((name.trim().into(), value.trim().into())),
        _ => Err("write a name, `=` and a value"),
    }
}
