//! `slotsim compare`.

use std::path::{Path, PathBuf};

use super::options::{Format, Layers, Output};
use super::{Error, Status, note, print};
use crate::origin::Problem;
use crate::report::decision::{comparison_csv, comparison_json, comparison_table};
use crate::report::output;
use crate::report::review::{self, Review};
use crate::report::text::terminal_width;
use crate::study::compare::{Lineup, compare};

const EXAMPLES: &str = "\
Examples:
  slotsim compare job.toml
  slotsim compare job.toml --strategies ours.toml --built-in
  slotsim compare job.toml --set goal.runtime=10min --format csv";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A scenario file; without a [[strategy]] of its own, the built-in ones are compared
    scenario: PathBuf,
    /// A file of more [[strategy]] tables; may be repeated
    #[arg(long, value_name = "FILE")]
    strategies: Vec<PathBuf>,
    /// Compare the built-in strategies beside those given
    #[arg(long)]
    built_in: bool,
    #[command(flatten)]
    shared: Shared,
}

/// The options of both `compare` and `recommend`.
#[derive(clap::Args)]
pub struct Shared {
    /// The application to size, where there are several [default: the first]
    #[arg(long, value_name = "NAME")]
    pub application: Option<String>,
    #[command(flatten)]
    pub layers: Layers,
    #[command(flatten)]
    pub output: Output,
}

pub fn run(args: Args) -> Result<Status, Error> {
    let Shared { application, layers, output } = args.shared;
    let scenario = layers.scenario(Some(&args.scenario))?;
    let lineup = Lineup::read(&scenario, &args.strategies, args.built_in)?;
    let destination = Destination::open(&output, &args.scenario)?;
    let mut answer = compare(&scenario, &lineup, application.as_deref())?;
    print(match output.format {
        Format::Table => comparison_table(&answer, terminal_width()),
        Format::Json => comparison_json(&answer),
        Format::Csv => comparison_csv(&answer),
    })?;
    if output.format != Format::Table {
        answer.basis.notes.iter().for_each(note);
    }
    if let Some(destination) = destination {
        answer.basis.plan.stem.clone_from(&destination.stem);
        destination.write(Review::of_comparison(&answer))?;
    }
    Ok(Status::Done)
}

/// The folder of one scenario's review, opened before the work so that a refusal comes at once.
pub struct Destination {
    output: output::Output,
    pub stem: String,
}

impl Destination {
    pub fn open(options: &Output, scenario: &Path) -> Result<Option<Self>, Problem> {
        let output =
            options.folder().map(|folder| output::Output::open(folder, options.force)).transpose()?;
        Ok(output.map(|mut output| Self { stem: output.subfolder(scenario), output }))
    }

    pub fn write(self, review: Review) -> Result<(), Error> {
        review::write(&self.output, &[review])?;
        let page = self.output.root().join("report.html");
        self.output.commit()?;
        note(format_args!("wrote {}", page.display()));
        Ok(())
    }
}
