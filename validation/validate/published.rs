//! Fits a scenario to a few rows of a published series, and predicts the others.

use std::path::Path;

use itertools::Itertools;
use slotsim::formats::table::Table;
use slotsim::formats::text::{SMALL, Text};
use slotsim::model::{Detail, simulate};
use slotsim::results::Metric;
use slotsim::scenario::{Options, Scenario};
use slotsim::study::fit::fit;

/// Each has a scenario and a table. The table's first column says whether a row is fitted or predicted,
/// and its last is the result.
const SERIES: [&str; 6] =
    ["bell-wordcount", "bell-kmeans", "hash-join-spill", "streambed-q1", "streambed-q2", "streambed-q11"];

/// One published series.
pub struct Series {
    pub name: &'static str,
    pub metric: Metric,
    /// Those that were not fitted.
    pub rows: Vec<Row>,
    /// What a + b/n predicts for the same rows, if the series varies the nodes.
    pub curve: Option<Vec<f64>>,
}

/// One configuration of a series.
#[derive(derive_more::Display)]
#[display("{settings}")]
pub struct Row {
    settings: String,
    pub published: f64,
    /// Zero if the job was predicted to fail.
    pub predicted: f64,
}

/// Every series in `folder`.
pub fn predict(folder: &Path) -> Result<Vec<Series>, Box<dyn std::error::Error>> {
    SERIES.into_iter().map(|name| one(folder, name)).collect()
}

fn one(folder: &Path, name: &'static str) -> Result<Series, Box<dyn std::error::Error>> {
    let mut scenario = Scenario::read(&folder.join(format!("{name}.toml")), &Options::default())?;
    let text = Text::read(&folder.join(format!("{name}.csv")), SMALL)?;
    let given = text.content.lines().filter(|line| !line.starts_with("predict")).join("\n");
    for tuned in fit(&scenario, &Text::new(name, given), &[])?.values {
        scenario.set_number(&tuned.path, tuned.after, &text.origin(None))?;
    }

    let table = Table::parse(&text)?;
    let last = table.header.len() - 1;
    let metric: Metric = table.header[last].parse()?;
    let (mut rows, mut known, mut unknown) = (Vec::new(), Vec::new(), Vec::new());
    for row in table.rows() {
        let (first_setting, published): (f64, f64) = (row.cell(1).parse()?, row.cell(last).parse()?);
        if row.cell(0) == "fit" {
            known.push((1.0 / first_setting, published));
            continue;
        }
        let mut point = scenario.clone();
        (1..last).try_for_each(|column| {
            point.set(&table.header[column], row.cell(column), &text.origin(row.line()))
        })?;
        let result = simulate(&point.simulation()?, Detail::Summary)?.jobs.remove(0);
        let predicted = result.metrics.get(metric).filter(|_| result.outcome.runs());
        let settings = (1..last).map(|column| row.cell(column)).join(" ");
        rows.push(Row { settings, published, predicted: predicted.unwrap_or(0.0) });
        unknown.push(1.0 / first_setting);
    }
    let curve = (table.header[1] == "cluster.nodes").then(|| unknown.into_iter().map(line(&known)).collect());
    Ok(Series { name, metric, rows, curve })
}

/// The least-squares line through `points`, whose intercept may not be negative.
fn line(points: &[(f64, f64)]) -> impl Fn(f64) -> f64 {
    let mean = |term: fn(f64, f64) -> f64| super::score::mean(points.iter().map(|&(x, y)| term(x, y)));
    let (x, y, xx, xy) = (mean(|x, _| x), mean(|_, y| y), mean(|x, _| x * x), mean(|x, y| x * y));
    let intercept = (y - x * (xy - x * y) / (xx - x * x)).max(0.0);
    let slope = (xy - intercept * x) / xx;
    move |x| intercept + slope * x
}
