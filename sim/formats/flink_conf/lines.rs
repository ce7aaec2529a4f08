//! `flink-conf.yaml`, which is not YAML: each line is cut at `#` and split at the first `: `.

use super::{Conf, INVISIBLE};
use crate::formats::text::{Text, excerpt};
use crate::formats::{capped, last_wins, setting};
use crate::results::{Code, Finding};

/// What Flink makes of one line.
enum Line<'a> {
    Empty,
    Pair(&'a str, &'a str),
    Block,
    Dropped { cause: &'static str, remedy: &'static str },
}

pub(super) fn load(text: &Text) -> Conf {
    let lines = || text.lines().map(|(number, line)| (number, content(line)));
    let read = |number, content| Line::read(content, number == 1 && text.mark == Some("UTF-8"));

    let mut findings = capped(lines().filter_map(|(number, content)| {
        let Line::Dropped { cause, remedy } = read(number, content) else { return None };
        // Only the key is quoted, as the rest may be a secret.
        let name = leading_key(content).map_or("this line".into(), |key| format!("`{key}`"));
        let message = format!("{}: Flink drops {name}, because {cause}", text.origin(number));
        Some(Finding::new(Code::LineDropped, message, remedy))
    }));
    let mut blocks = lines().filter(|(number, content)| matches!(read(*number, content), Line::Block));
    if let Some((number, content)) = blocks.next() {
        let others = match blocks.count() {
            0 => String::new(),
            more => format!(" (and {more} more like it)"),
        };
        let message = format!(
            "{}: Flink drops `{}`{others}, because it has no value; this file cannot nest keys",
            text.origin(number),
            excerpt(content.trim_end_matches(':'))
        );
        let remedy = "write `whole.dotted.key: value` on one line, or use config.yaml (Flink 1.19 and later)";
        findings.push(Finding::new(Code::LineDropped, message, remedy));
    }
    if let Some(encoding) = text.mark.filter(|encoding| *encoding != "UTF-8") {
        findings.push(Finding::new(
            Code::LineDropped,
            format!("{} is {encoding}: slotsim reads it, but Flink would drop every line", text.path),
            "check that the copy on the cluster is UTF-8",
        ));
    }
    let (settings, repeats) =
        last_wins(lines().filter_map(|(number, content)| match read(number, content) {
            Line::Pair(key, value) => Some(setting(key, value, text.origin(number))),
            _ => None,
        }));
    findings.extend(repeats);
    Conf { settings, findings, ..Conf::default() }
}

impl<'a> Line<'a> {
    fn read(content: &'a str, follows_byte_order_mark: bool) -> Self {
        let dropped = |cause, remedy| Self::Dropped { cause, remedy };
        match content.split_once(": ").map(|(key, value)| (trim(key), trim(value))) {
            _ if matches!(content, "" | "---" | "...") => Self::Empty,
            Some(_) if follows_byte_order_mark => dropped(
                "the file's byte order mark becomes part of its first key",
                "save the file as UTF-8 without a byte order mark, or begin it with a comment",
            ),
            _ if content.split(": ").next().is_some_and(|key| key.contains(INVISIBLE)) => {
                dropped("a no-break or zero-width space stands in or after its key", "type the line again")
            }
            Some((key, value)) if !key.is_empty() => Self::Pair(key, value),
            _ if opens_a_block(content) => Self::Block,
            _ if content.contains('：') => dropped("its colon is the full-width `：`", "write `key: value`"),
            _ if content.contains(":\t") => dropped("a tab follows its colon", "put a space after the colon"),
            _ if content.find(':').is_some_and(|colon| !content[..colon].contains('=')) => {
                dropped("no space follows its colon", "put a space after the colon")
            }
            _ => dropped("it has no `: ` between a key and a value", "write `key: value` on one line"),
        }
    }
}

/// Whether the line is a key alone, as above a nested block of YAML.
pub(super) fn opens_a_block(line: &str) -> bool {
    content(line).strip_suffix(':').is_some_and(|key| !key.contains([':', ' ', '=']))
}

/// A line without its comment.
pub(super) fn content(line: &str) -> &str {
    trim(line.split('#').next().unwrap_or_default())
}

/// Java's `trim`, which keeps no-break and full-width spaces.
fn trim(text: &str) -> &str {
    text.trim_matches(|c| c <= ' ')
}

fn leading_key(content: &str) -> Option<&str> {
    let (key, _) = content.split_once(|c: char| ":：=".contains(c) || c.is_whitespace())?;
    (key.contains('.') && key.starts_with(|c: char| c.is_ascii_lowercase())).then_some(key)
}
