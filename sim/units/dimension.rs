//! How each kind of quantity is read from, and shown to, people.

use std::fmt::Display;

use serde::Serialize;

/// The kind of a quantity. Values are in bytes, seconds and their quotients.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Dimension {
    /// Bytes. Prefixes are binary however they are spelt, as in Flink.
    Size,
    /// Seconds.
    Time,
    /// Bytes a second. Prefixes are decimal.
    Bandwidth,
    /// Records a second.
    Rate,
    /// A part of a whole, shown as a percentage.
    Share,
    /// A count or a plain factor.
    Number,
}

impl Dimension {
    /// About three significant digits, with the unit that suits the value.
    pub fn show(self, value: f64) -> String {
        const BINARY: f64 = 1024.0;
        let sizes = [
            ("B", 1.0),
            ("KiB", BINARY),
            ("MiB", BINARY.powi(2)),
            ("GiB", BINARY.powi(3)),
            ("TiB", BINARY.powi(4)),
        ];
        let times = [("ns", 1e-9), ("us", 1e-6), ("ms", 1e-3), ("s", 1.0)];
        let bandwidths = [("B/s", 1.0), ("kB/s", 1e3), ("MB/s", 1e6), ("GB/s", 1e9)];
        let scaled = |units: &[(&str, f64)]| {
            let (number, name) = in_units(value, units);
            format!("{number} {name}")
        };
        match self {
            Self::Size => scaled(&sizes),
            Self::Time if value == 0.0 => "0 s".into(),
            Self::Time if value >= 7200.0 => scaled(&[("h", 3600.0)]),
            Self::Time if value >= 300.0 => scaled(&[("min", 60.0)]),
            Self::Time => scaled(&times),
            Self::Bandwidth => scaled(&bandwidths),
            Self::Rate => format!("{}/s", abbreviate(value)),
            Self::Share => format!("{}%", three_digits((value * 1000.0).round() / 10.0)),
            Self::Number => abbreviate(value),
        }
    }
}

/// A count as people say it: `950`, `12.5k`, `240M`.
pub fn abbreviate(value: f64) -> String {
    // Up to four digits are shorter, and more exact, in full.
    let units: &[_] = if value.abs() < 1e4 { &[("", 1.0)] } else { &[("k", 1e3), ("M", 1e6), ("G", 1e9)] };
    let (number, suffix) = in_units(value, units);
    format!("{number}{suffix}")
}

/// `1 slot`, `2 slots`.
pub(crate) fn counted(count: impl Display, noun: &str) -> String {
    let count = count.to_string();
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}

/// The number in the largest of these units that it reaches, once it is rounded.
fn in_units<'a>(value: f64, units: &[(&'a str, f64)]) -> (f64, &'a str) {
    let reached = units.iter().rfind(|(_, size)| three_digits(value.abs() / size) >= 1.0);
    let (name, size) = reached.unwrap_or(&units[0]);
    (three_digits(value / size), name)
}

fn three_digits(value: f64) -> f64 {
    let decimals = (2.0 - value.abs().log10().floor()).clamp(0.0, 6.0);
    let scale = 10f64.powf(decimals);
    // Adding zero takes the sign off a negative zero.
    (value * scale).round() / scale + 0.0
}

#[cfg(test)]
mod tests {
    use super::Dimension::*;

    #[test]
    fn what_rounds_up_to_the_next_unit_is_shown_in_it() {
        let shown =
            [(Rate, 999_999.9), (Time, 0.99999), (Size, 1_048_570.0), (Number, 999_400.0), (Number, -0.0)];
        assert_eq!(shown.map(|(kind, value)| kind.show(value)), ["1M/s", "1 s", "1 MiB", "999k", "0"]);
    }
}
