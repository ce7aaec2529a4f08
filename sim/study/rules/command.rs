//! The command that simulates one row, and nothing else.

use std::path::Path;

use itertools::Itertools;

use super::Rule;
use super::coverage::Coverage;
use super::row::Row;
use crate::scenario::{Options, UNSET};

/// Whether the value of this path is a file's name.
pub(super) fn names_a_file(path: &str) -> bool {
    ["flink.conf", "flink.script", "yarn.conf", ".load.trace"].iter().any(|end| path.ends_with(end))
}

/// A file names other files from its own folder, and a command line from the current one.
fn setting(folder: &Path, path: &str, text: &str) -> (String, String) {
    let is_file = names_a_file(path) && text != UNSET;
    (path.into(), if is_file { folder.join(text).display().to_string() } else { text.into() })
}

pub(super) fn reproduce(rule: &Rule, coverage: &Coverage, row: &Row) -> String {
    let (covered, options) = (&coverage.scenarios[row.point.scenario], &coverage.options);
    let fixed = rule.overlay.lines_in_effect(&covered.scenario);
    let fixed = fixed.map(|line| setting(&rule.folder, &line.path, &line.value.text));
    let options = Options { sets: fixed.chain(options.sets.iter().cloned()).collect(), ..options.clone() };
    let here = Path::new("");
    let of_grid = if rule.overlay.has_grid() { &rule.folder } else { covered.path.parent().unwrap_or(here) };
    let folder_of =
        |path: &str| if options.vary.iter().any(|(varied, _)| varied == path) { here } else { of_grid };
    let point =
        covered.scenario.grid().settings(row.point.index).into_iter().chain(row.sized.iter().cloned());
    let point = point.map(|(path, value)| setting(folder_of(&path), &path, &value.to_string()));
    options.run_command(&covered.path, &point.collect_vec())
}
