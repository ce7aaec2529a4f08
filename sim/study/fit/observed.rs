//! Observed runs: a table whose columns are setting paths and result names.

use std::borrow::Cow;
use std::collections::BTreeMap;

use indexmap::IndexMap;
use itertools::{Itertools, izip};

use crate::formats::table::{Row, Table, is_missing};
use crate::formats::text::{Text, excerpt};
use crate::formats::{MOST_SHOWN, secrets};
use crate::origin::{Origin, Problem, Problems};
use crate::results::Metric;
use crate::scenario::Scenario;
use crate::study::median;
use crate::units::Dimension;

/// Each is simulated some hundred times.
const MOST_CONFIGURATIONS: usize = 1_000;
/// Columns that only label a row, also in the plural.
const LABELS: [&str; 7] = ["", "run", "name", "note", "comment", "remark", "date"];

/// The runs of one configuration.
pub struct Observed {
    pub configuration: Configuration,
    /// Its first row.
    origin: Origin,
    pub figures: BTreeMap<Metric, Figure>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Configuration {
    /// Paths with their values.
    settings: Vec<(String, String)>,
    /// The position of the job among the scenario's.
    pub job: usize,
}

/// One result of a configuration's runs.
pub struct Figure {
    /// In the unit that its name gives.
    pub median: f64,
    pub runs: usize,
}

impl Observed {
    /// The scenario in this configuration.
    pub fn apply(&self, scenario: &Scenario) -> Result<Scenario, Problems> {
        let mut scenario = scenario.clone();
        for (path, value) in &self.configuration.settings {
            scenario.set(path, value, &self.origin)?;
        }
        Ok(scenario)
    }

    /// The settings, for people.
    pub fn label(&self) -> String {
        let settings = self.configuration.settings.iter();
        settings.map(|(path, value)| format!("{path}={}", secrets::hide(path, value))).join(" ")
    }
}

enum Column {
    Figure(Metric),
    Setting(String),
    Job,
    Label,
}

/// Reads the table, and gathers the repeats of each configuration.
pub fn read(text: &Text, scenario: &Scenario) -> Result<Vec<Observed>, Problems> {
    let table = Table::parse(text)?;
    let columns = table.header.iter().map(|name| column(name)).collect_vec();
    Problems::unless_empty(faults_of_header(&table, &columns, scenario))?;

    let simulation = scenario.simulation()?;
    let jobs = simulation.applications.iter().flat_map(|application| &application.jobs);
    let jobs = jobs.map(|job| job.name.as_str()).collect_vec();
    let count_problem = |count: &str| {
        let remedy =
            format!("give from 1 to {MOST_CONFIGURATIONS}; three to ten that differ widely are enough");
        Err(text.problem(None, format!("has {count} configurations with a result"), remedy).into())
    };
    let (mut repeats, mut problems) = (IndexMap::new(), Vec::new());
    for row in table.rows() {
        match one_run(row, &columns, &table.units, &jobs) {
            Ok((_, figures)) if figures.is_empty() => {}
            Ok((configuration, figures)) => {
                let (_, all) = repeats.entry(configuration).or_insert((row, Vec::new()));
                all.extend(figures);
            }
            Err(problem) => problems.push(problem),
        }
        if problems.len() == MOST_SHOWN {
            break;
        } else if repeats.len() > MOST_CONFIGURATIONS {
            return count_problem(&format!("more than {MOST_CONFIGURATIONS}"));
        }
    }
    if problems.is_empty() && repeats.is_empty() {
        return count_problem("no");
    }

    let observed = repeats.into_iter().map(|(configuration, (first, figures))| {
        let figure = |(metric, values): (Metric, Vec<f64>)| {
            Some((metric, Figure { runs: values.len(), median: median(values)? }))
        };
        let figures = figures.into_iter().into_group_map().into_iter().filter_map(figure).collect();
        Observed { configuration, origin: text.origin(first.line()), figures }
    });
    let observed = observed.collect_vec();
    let refusals =
        observed.iter().filter_map(|runs| runs.apply(scenario).and_then(|set| set.simulation()).err());
    // A wrong column is wrong in every row.
    let problems = problems.into_iter().chain(refusals.flat_map(|problems| problems.0));
    Problems::unless_empty(problems.unique_by(|problem| problem.message.clone()))?;
    Ok(observed)
}

fn faults_of_header(table: &Table<'_>, columns: &[Column], scenario: &Scenario) -> Vec<Problem> {
    let used = table.header.iter().zip(columns).filter(|(_, column)| !matches!(column, Column::Label));
    let repeated = used.clone().duplicates_by(|(name, _)| name.to_lowercase());
    let mut problems = repeated
        .map(|(name, _)| {
            table.problem(format!("the column `{}` stands twice", excerpt(name)), "keep one of them")
        })
        .collect_vec();
    let is_unknown = |path: &str| !path.contains('.') && scenario.dimension(path).is_none();
    let unknown = used.filter(|(_, column)| matches!(column, Column::Setting(path) if is_unknown(path)));
    problems.extend(unknown.map(|(name, _)| {
        let remedy = "name it by its path, as cluster.nodes, or as `slotsim run` does, as runtime_s; a column `note` is passed over";
        table.problem(format!("the column `{}` is neither a setting nor a result", excerpt(name)), remedy)
    }));
    let metrics = columns.iter().filter_map(|column| match column {
        Column::Figure(metric) => Some(metric),
        _ => None,
    });
    if metrics.clone().next().is_none() {
        let remedy = "name one as `slotsim run` does: runtime_s, throughput_rps, ...";
        problems.push(table.problem("no column is a result", remedy));
    }
    problems.extend(metrics.filter(|metric| metric.is_exact()).map(|metric| {
        let remedy = "remove it, or name the setting, such as flink.taskmanagers";
        table.problem(format!("`{metric}` follows from the settings, and no cost changes it"), remedy)
    }));
    problems
}

fn column(name: &str) -> Column {
    let plain = name.to_lowercase().replace(' ', "_");
    // Operators' names and Flink's keys keep their letter case.
    let has_names =
        ["job.", "application.", "flink.config.", "yarn."].iter().any(|prefix| name.starts_with(prefix));
    match plain.parse() {
        Ok(metric) => Column::Figure(metric),
        Err(_) if plain == "job" => Column::Job,
        Err(_) if LABELS.contains(&plain.trim_end_matches('s')) => Column::Label,
        Err(_) => Column::Setting(if has_names { name.into() } else { plain }),
    }
}

fn one_run(
    row: Row<'_>,
    columns: &[Column],
    units: &[Option<String>],
    jobs: &[&str],
) -> Result<(Configuration, Vec<(Metric, f64)>), Problem> {
    let (mut settings, mut figures, mut job) = (Vec::new(), Vec::new(), (jobs.len() == 1).then_some(0));
    for (column, cell, unit) in izip!(columns, row.cells(), units).filter(|(_, cell, _)| !is_missing(cell)) {
        let unit = unit.as_ref().filter(|_| cell.parse::<f64>().is_ok());
        let cell = &*unit.map_or(Cow::from(cell), |unit| format!("{cell} {unit}").into());
        match column {
            Column::Setting(path) => settings.push((path.clone(), cell.into())),
            Column::Job => job = jobs.iter().position(|name| *name == cell),
            Column::Label => {}
            Column::Figure(metric) => {
                let value = figure(*metric, cell).ok_or_else(|| {
                    let remedy = format!("write {}, or leave the cell empty", Dimension::Number.expected());
                    row.problem(format!("`{}` is no value of `{metric}`", excerpt(cell)), remedy)
                })?;
                figures.push((*metric, value));
            }
        }
    }
    let job = job.ok_or_else(|| {
        let remedy = format!("give it a column `job` with one of: {}", jobs.join(", "));
        row.problem("the row names none of the scenario's jobs", remedy)
    })?;
    Ok((Configuration { settings, job }, figures))
}

/// A plain number in the metric's own unit, or one with any unit of its kind.
fn figure(metric: Metric, cell: &str) -> Option<f64> {
    let with_unit = || metric.dimension().parse(cell).map(|value| value / metric.unit());
    let may_be_zero = !matches!(metric, Metric::RuntimeS | Metric::ThroughputRps);
    let value: f64 = cell.parse().or_else(|_| with_unit()).ok()?;
    (value.is_normal() && value > 0.0 || value == 0.0 && may_be_zero).then_some(value)
}
