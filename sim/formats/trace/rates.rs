//! Rates of records as dashboards spell them: `1200`, `1.2K`, `1.2 K ops/s` or `72k rpm`.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::{time_unit, words};
use crate::units::{RecordRate, Seconds};

/// `m` is left out, as it is milli to one and million to another. So are bytes, which are not records.
const UNIT: &str = r"(?x)
    (?<multiple> [MmB]il | [KkMG] | B$ | B\x20 )? \s*
    (?i: (?: c | op | r | e | req | rd | wr | rec | record | row | msg | message | event )? s? ) \s*
    (?: [/p] \s* (?<period> [a-z]+ ) )?";

/// What a plain number counts.
#[derive(Clone, Copy)]
pub(super) struct Unit {
    records: f64,
    period: Seconds,
}

impl Unit {
    /// The unit that a name such as `records per minute`, `events/h` or `rate (k/s)` gives; otherwise one a second.
    pub(super) fn in_header(name: &str) -> Self {
        static BRACKETED: LazyLock<Regex> = LazyLock::new(|| pattern(&format!(r"[(\[]{UNIT}[)\]]")));
        let bracketed = BRACKETED.captures(name).and_then(|found| found.name("multiple"));
        let spelt_out = name.replace('/', " per ");
        let mut periods = words(&spelt_out).tuple_windows().filter(|(per, _)| per == "per");
        Self {
            records: bracketed.map_or(1.0, |found| multiple(found.as_str())),
            period: periods.find_map(|(_, period)| time_unit(&period)).unwrap_or(Seconds(1.0)),
        }
    }
}

/// The rate in a cell. What the cell does not say of its unit is as in `usual`.
pub(super) fn read(cell: &str, usual: Unit) -> Option<RecordRate> {
    static RATE: LazyLock<Regex> =
        LazyLock::new(|| pattern(&format!(r"^(?<number>[-+.0-9]+(?:[eE][-+]?[0-9]+)?)\s*{UNIT}$")));
    let (number, unit): (f64, _) = match cell.parse() {
        Ok(number) => (number, usual),
        Err(_) => {
            let found = RATE.captures(cell)?;
            let records = found.name("multiple").map_or(usual.records, |found| multiple(found.as_str()));
            let period =
                found.name("period").map_or(Some(usual.period), |found| time_unit(found.as_str()))?;
            (found["number"].parse().ok()?, Unit { records, period })
        }
    };
    Some(RecordRate(number * unit.records / unit.period.0)).filter(|rate| rate.0.is_finite() && rate.0 >= 0.0)
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

fn multiple(mark: &str) -> f64 {
    match mark {
        "K" | "k" => 1e3,
        "M" | "Mil" | "mil" => 1e6,
        _ => 1e9,
    }
}
