//! The scenarios that a rule covers, each with its points.

use std::path::PathBuf;

use itertools::Itertools;

use super::Rule;
use crate::origin::{Problem, Problems};
use crate::scenario::written::Written;
use crate::scenario::{Options, Scenario, builtin, suggest};
use crate::study::sweep;

/// Every row is kept until the rule is judged.
const MAX_ROWS: usize = 100_000;

/// A rule's scenarios, each with its points.
pub(super) struct Coverage {
    pub scenarios: Vec<Covered>,
    pub options: Options,
}

pub(super) struct Covered {
    /// As the rule writes it.
    pub name: String,
    /// As `slotsim run` takes it.
    pub path: PathBuf,
    /// Under the rule's settings and ranges, and the options.
    pub scenario: Scenario,
}

impl Coverage {
    pub fn of(rule: &Rule, options: &Options) -> Result<Self, Problems> {
        let mut scenarios = Vec::new();
        let (mut rows, mut problems) = (0, Vec::new());
        for name in &rule.scenarios {
            match Covered::read(name, rule, options).and_then(|covered| Ok((covered.rows()?, covered))) {
                Ok((own_rows, covered)) => {
                    rows += own_rows.saturating_mul(rule.strategies.len().max(1));
                    scenarios.push(covered);
                }
                Err(found) => problems.extend(found.0),
            }
            if rows > MAX_ROWS {
                let message = format!(
                    "the rule covers more than the limit of {MAX_ROWS} points, counted for each job and strategy"
                );
                return Err(
                    Problem::new(rule.origin.clone(), message, "take larger steps, or split it").into()
                );
            }
        }
        Problems::unless_empty(problems).map(|()| Self { scenarios, options: options.clone() })
    }

    /// A note for each setting that is given a value, and that the rule's ranges or formulas set again.
    pub fn notes(&self, rule: &Rule) -> Vec<String> {
        let swept = self.scenarios.iter().flat_map(|covered| covered.scenario.overridden());
        let given = self.options.paths().collect_vec();
        let sized = rule.assignments().filter(|line| given.contains(&line.path));
        let sized = sized
            .map(|line| format!("`{}` is given a value, but the rule's formulas set it again", line.path));
        swept.map(|finding| finding.message).chain(sized).collect()
    }
}

impl Covered {
    fn read(name: &Written, rule: &Rule, options: &Options) -> Result<Self, Problems> {
        let beside = rule.folder.join(&name.text);
        let path = match builtin::named(&name.text) {
            _ if beside.is_file() => beside,
            Some(builtin) => builtin.name.into(),
            None => {
                let message =
                    format!("`{}` is neither a file, from the rule's folder, nor built in", name.text);
                let remedy = suggest(&name.text, builtin::all().map(|builtin| builtin.name));
                return Err(name.problem(message, remedy).into());
            }
        };
        let scenario = Scenario::read_under(&path, &rule.overlay, options)?;
        sweep::require_workload(&scenario)?;
        Ok(Self { name: name.text.clone(), path, scenario })
    }

    /// One for each job at each point.
    fn rows(&self) -> Result<usize, Problems> {
        let applications = self.scenario.point(0).simulation()?.applications;
        let jobs: usize = applications.iter().map(|application| application.jobs.len()).sum();
        Ok(jobs * self.scenario.grid().points())
    }
}
