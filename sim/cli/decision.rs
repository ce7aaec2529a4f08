//! What `compare` and `recommend` share.

use std::path::Path;

use super::options::{self, Format, Layers};
use super::{Error, note, warn_of};
use crate::origin::Problems;
use crate::report::output::Output;
use crate::report::review::{self, Review};
use crate::results::decision::Basis;

#[derive(clap::Args)]
pub struct Shared {
    /// The application to size, where there are several [default: the first]
    #[arg(long, value_name = "NAME")]
    pub application: Option<String>,
    #[command(flatten)]
    pub layers: Layers,
    #[command(flatten)]
    pub output: options::Output,
}

impl Shared {
    /// Where the command's review goes, if anywhere. Call it before the work, so that a refusal comes at once.
    pub fn destination(
        &self,
        scenario: &Path,
        command: &str,
        charts: &[&str],
    ) -> Result<Option<Destination>, Problems> {
        let Some(mut output) = self.output.open()? else { return Ok(None) };
        let folder = format!("{}/{command}", output.subfolder(scenario));
        output.check(&review::file_names(&folder, charts))?;
        Ok(Some(Destination { output, folder }))
    }

    /// Tells what only the table has room for.
    pub fn tell_the_rest(&self, basis: &Basis) {
        if self.output.format != Format::Table {
            basis.notes.iter().for_each(note);
            warn_of(basis.findings.clone());
        }
    }
}

pub struct Destination {
    output: Output,
    folder: String,
}

impl Destination {
    pub fn publish(self, review: impl FnOnce(String) -> Review) -> Result<(), Error> {
        super::publish(self.output, &[review(self.folder)])
    }
}
