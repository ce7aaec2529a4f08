//! A load trace: a column of times and a column of rates, as Grafana or a spreadsheet exports them.

mod rates;
mod times;

use std::path::Path;

use itertools::Itertools;

use super::MOST_SHOWN;
use super::table::{Row, Table, is_figure, is_missing};
use super::text::{LARGE, Text, excerpt};
use crate::origin::{Problem, Problems};
use crate::results::{Code, Finding};
use crate::units::{Dimension, Instant, RecordRate, Seconds};

const SUMMARIES: [&str; 7] = ["total", "grand total", "sum", "average", "mean", "min", "max"];
/// A step of this many usual ones is a gap.
const GAP: f64 = 1.5;

/// Rates over time.
#[derive(Clone, Debug, PartialEq)]
pub struct Trace {
    /// In order of time; the first is at [`Instant::START`].
    pub points: Vec<(Instant, RecordRate)>,
    /// Gaps.
    pub findings: Vec<Finding>,
}

struct Sample<'a> {
    at: Instant,
    rate: RecordRate,
    row: Row<'a>,
}

/// Reads a trace. `column` names the series where the file has several.
pub fn read(path: &Path, column: Option<&str>) -> Result<Trace, Problems> {
    parse(&Text::read(path, LARGE)?, column)
}

/// As [`read`], for text in memory.
pub fn parse(text: &Text, column: Option<&str>) -> Result<Trace, Problems> {
    let table = Table::parse(text)?;
    let named = |(name, unit): (&String, &Option<String>)| {
        unit.as_ref().map_or(name.clone(), |unit| format!("{name} ({unit})"))
    };
    let names = table.header.iter().zip(&table.units).map(named).collect_vec();
    let mut rows = table.rows().collect_vec();
    // Below the samples may stand their total, or a note.
    let has_no_figure = |row: Row<'_>| !row.cells().any(|cell| cell.contains(|c: char| c.is_ascii_digit()));
    let is_summary = |row: Row<'_>| row.cells().any(|cell| SUMMARIES.contains(&&*cell.to_lowercase()));
    while rows.pop_if(|row| has_no_figure(*row) || is_summary(*row)).is_some() {}
    if rows.is_empty() {
        return Err(text.problem(None, "has no rows below its header", "export it again").into());
    }
    let (time_columns, times) = times::read(&names, &rows)?;
    let others = (0..names.len()).filter(|index| !time_columns.contains(index)).collect_vec();
    let column = rate_column(&table, &rows, &others, column)?;
    let unit = rates::Unit::in_header(&names[column]);

    let mut samples = Vec::with_capacity(rows.len());
    for (row, at) in rows.into_iter().zip(times).filter(|(row, _)| !is_missing(row.cell(column))) {
        let rate = rates::read(row.cell(column), unit).ok_or_else(|| {
            let message = format!("`{}` is not a rate of records", excerpt(row.cell(column)));
            row.problem(message, "write records a second, not below 0: 1200, 1.2K or 72K/min")
        })?;
        samples.push(Sample { at, rate, row });
    }
    samples.sort_by(|one, other| one.at.0.total_cmp(&other.at.0));
    let start =
        samples.first().ok_or_else(|| text.problem(None, "has no rates", "export a range that has data"))?.at;
    samples.iter_mut().for_each(|sample| sample.at = Instant::START + (sample.at - start));
    samples.dedup_by(|later, earlier| (later.at, later.rate) == (earlier.at, earlier.rate));
    if let Some((earlier, later)) = samples.iter().tuple_windows().find(|(one, next)| one.at == next.at) {
        let message = format!("has the same time as line {}, with another rate", earlier.row.line());
        let remedy = "export one series, or their sum, with the full time of each row";
        return Err(later.row.problem(message, remedy).into());
    }
    let findings = Vec::from_iter(gaps(text, &samples));
    Ok(Trace { points: samples.into_iter().map(|sample| (sample.at, sample.rate)).collect(), findings })
}

/// The words of a column's name, in lower case.
fn words(name: &str) -> impl Iterator<Item = String> {
    name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase)
}

/// The length of `min`, `hours` and so on.
fn time_unit(word: &str) -> Option<Seconds> {
    let word = if word == "millis" { "ms" } else { word };
    let length = Dimension::Time.parse(&format!("1 {word}")).ok();
    length.filter(|_| word.chars().all(char::is_alphabetic)).map(Seconds)
}

/// The one of `columns` that has this name, or else the only one with numbers.
fn rate_column(
    table: &Table<'_>,
    rows: &[Row<'_>],
    columns: &[usize],
    named: Option<&str>,
) -> Result<usize, Problem> {
    let is_series = |index: &usize| match named {
        Some(name) => table.header[*index].eq_ignore_ascii_case(name.trim()),
        None => !table.header[*index].is_empty() && rows.iter().any(|row| is_figure(row.cell(*index))),
    };
    columns.iter().copied().filter(is_series).exactly_one().map_err(|series| {
        let quoted = |index: &usize| format!("`{}`", excerpt(&table.header[*index]));
        let choose = format!(
            "set the load's `column` to one of {}",
            columns.iter().take(MOST_SHOWN).map(quoted).join(", ")
        );
        match (named, series.count()) {
            (Some(name), 0) => table.problem(format!("has no column `{name}`"), choose),
            (None, 0) => {
                table.problem("has no column of rates beside its times", "export a series that has data")
            }
            _ => table.problem("has several series", choose + ", or export their sum"),
        }
    })
}

/// In an evenly sampled trace, the steps that are longer than the usual one.
fn gaps(text: &Text, samples: &[Sample<'_>]) -> Option<Finding> {
    let usual = times::usual_step(samples.iter().map(|sample| sample.at))?;
    let steps = samples.iter().tuple_windows().map(|(one, next)| (next.at - one.at, next.row));
    let gaps = steps.filter(|(step, _)| *step > usual * GAP).collect_vec();
    let is_even = 2 * gaps.len() < samples.len();
    let (longest, row) =
        gaps.iter().max_by(|(one, _), (other, _)| one.0.total_cmp(&other.0)).filter(|_| is_even)?;
    let count = if gaps.len() == 1 { "a gap".into() } else { format!("the longest of {} gaps", gaps.len()) };
    let message = format!(
        "{}: {count} ends here, {longest} against a usual step of {usual}; the rate before a gap holds across it",
        text.origin(row.line()),
    );
    Some(Finding::new(Code::TraceGap, message, "if nothing arrived in that time, fill it with zeros"))
}
