//! The `slotsim run` command that simulates one row, and nothing else.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use itertools::Itertools;

use super::Rule;
use super::coverage::Coverage;
use super::row::Row;
use crate::formats::secrets;
use crate::scenario::{Options, Scenario, UNSET};

/// Whether the value of this path is a file's name.
pub(super) fn names_a_file(path: &str) -> bool {
    ["flink.conf", "flink.script", "yarn.conf", ".load.trace"].iter().any(|end| path.ends_with(end))
}

pub(super) fn reproduce(rule: &Rule, coverage: &Coverage, row: &Row) -> String {
    let (covered, options) = (&coverage.scenarios[row.point.scenario], &coverage.options);
    // A file names other files from its own folder, and a command line from the current one.
    let from = |folder: &Path, path: &str, text: String| {
        (
            path.to_owned(),
            if names_a_file(path) && text != UNSET { folder.join(text).display().to_string() } else { text },
        )
    };
    let grid_folder =
        if rule.overlay.has_grid() { &rule.folder } else { covered.path.parent().unwrap_or(Path::new("")) };
    let swept =
        covered.scenario.grid().settings(row.point.index).into_iter().chain(row.sized.iter().cloned());
    let own = swept.map(|(path, value)| from(grid_folder, &path, value.to_string())).collect_vec();
    let fixed = rule.overlay.lines_in_effect(&covered.scenario);
    let fixed = fixed.map(|line| from(&rule.folder, &line.path, line.value.text.clone()));
    let mut sets = IndexMap::new();
    for (path, text) in fixed.chain(options.sets.iter().cloned()).chain(own.iter().cloned()) {
        sets.shift_remove(&path);
        sets.insert(path, text);
    }
    let flat =
        Options { sets: sets.into_iter().collect(), vary: Vec::new(), no_sweep: true, ..options.clone() };
    // A name and a key that it displaces clash as two `--set`s, so the point's last settings may go a layer higher.
    let raising = |from: usize| {
        let (vary, sets) = flat.sets.iter().cloned().partition(|setting| own[from..].contains(setting));
        Options { sets, vary, ..flat.clone() }
    };
    let mut candidates = (0..=own.len()).rev().map(raising);
    let options = candidates
        .find(|options| Scenario::read(&covered.path, options).is_ok())
        .unwrap_or_else(|| raising(0));
    let path = covered.path.display().to_string();
    let path = if path.starts_with('-') { format!("./{path}") } else { path };
    let words =
        ["slotsim".into(), "run".into(), path, "--no-sweep".into()].into_iter().chain(flags(&options));
    words.map(|word| quote(&word)).join(" ")
}

fn flags(options: &Options) -> Vec<String> {
    let file = |path: &PathBuf| path.display().to_string();
    let single = [
        ("--flink", options.flink.clone()),
        ("--hadoop-conf", options.hadoop_conf.as_ref().map(file)),
        ("--flink-conf", options.flink_conf.as_ref().map(file)),
        ("--command", options.command.as_deref().map(secrets::hide_in)),
        ("--script", options.script.as_ref().map(file)),
        ("--submit", options.submit.map(|number| number.to_string())),
        ("--seed", options.seed.map(|seed| seed.to_string())),
    ];
    let single = single.into_iter().filter_map(|(flag, text)| Some((flag, text?)));
    let logs = options.logs.iter().map(|log| ("--log", file(log)));
    let repeated = [
        ("--var", &options.variables),
        ("-D", &options.defines),
        ("--set", &options.sets),
        ("--vary", &options.vary),
    ];
    let repeated = repeated.into_iter().flat_map(|(flag, pairs)| {
        pairs.iter().map(move |(key, text)| (flag, format!("{key}={}", secrets::hide(key, text))))
    });
    single.chain(logs).chain(repeated).flat_map(|(flag, text)| [flag.into(), text]).collect()
}

/// shlex quotes every word with `=`, which matters only before a command's name.
fn quote(word: &str) -> String {
    let is_plain = shlex::try_quote(&word.replace('=', "_")).is_ok_and(|quoted| quoted.len() == word.len());
    if is_plain { word.into() } else { shlex::try_quote(&word.replace('\0', "")).unwrap_or_default().into() }
}
