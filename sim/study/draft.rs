//! A scenario file in the making: values set by path, each with a comment.

use std::fmt;
use std::path::{Path, PathBuf};

use toml_edit::visit_mut::VisitMut;
use toml_edit::{ArrayOfTables, DocumentMut, Item, KeyMut, Table, TableLike, Value};

use crate::units::{Bytes, Dimension, Volume};

/// Tables whose keys are another program's, dots and all.
const FOREIGN_KEYS: [&str; 2] = ["config", "yarn"];
/// Fields that hold a list of tables, whose entries a path picks by name or by number from 1.
const LISTS: [&str; 6] = ["application", "job", "operator", "group", "event", "case"];

/// A TOML document that keeps its order and its comments.
#[derive(Clone, Debug)]
pub(crate) struct Draft {
    header: String,
    document: DocumentMut,
}

impl Draft {
    /// An empty scenario below a comment of one or more lines.
    pub fn new(header: &str) -> Self {
        let mut draft = Self { header: String::new(), document: DocumentMut::new() };
        draft.note(header);
        draft.set("format", 1, "");
        draft
    }

    /// An existing file, to be changed.
    pub fn parse(text: &str) -> Result<Self, toml_edit::TomlError> {
        Ok(Self { header: String::new(), document: text.parse()? })
    }

    /// Adds lines to the comment at the head of the file.
    pub fn note(&mut self, text: &str) {
        self.header.extend(text.lines().map(|line| format!("{}\n", comment(line).trim())));
    }

    /// Sets a scenario path, and makes the tables and named entries on the way to it. `*` is every entry.
    pub fn set(&mut self, path: &str, value: impl Into<Value>, remark: &str) {
        let value = value.into().decorated(" ", comment(remark));
        visit(self.document.as_table_mut(), path, &mut |table, key| match table.get_mut(key) {
            Some(item) => *item = Item::Value(value.clone()),
            None => drop(table.insert(key, Item::Value(value.clone()))),
        });
    }

    /// Sets a path to a quantity, with the four digits that an estimate deserves.
    pub fn set_estimate(&mut self, path: &str, dimension: Dimension, value: f64, remark: &str) {
        let rounded = format!("{value:.3e}").parse().unwrap_or(value);
        match dimension {
            Dimension::Size if Volume(value) >= Bytes::kib(100).volume() => {
                self.set(path, format!("{:.2} MiB", Volume(value) / Bytes::mib(1).volume()), remark)
            }
            _ => self.set_text(path, &dimension.spell(rounded), remark),
        }
    }

    /// Sets a path from text as typed after `--set`: a TOML value if it is one, and otherwise a string.
    pub fn set_text(&mut self, path: &str, text: &str, remark: &str) {
        // As a number, release 1.20 would be 1.2.
        let typed = text.parse::<Value>().ok().filter(|value| {
            !(value.is_datetime() || path.ends_with(".version") || path.ends_with(".name") || path == "title")
        });
        self.set(path, typed.unwrap_or_else(|| text.into()), remark);
    }

    /// Whether the file has this field or table at its top.
    pub fn has(&self, field: &str) -> bool {
        self.document.contains_key(field)
    }

    /// Keeps the files that a scenario names within reach when it is saved in another folder.
    pub fn relocate(&mut self, from: &Path, to: &Path) {
        let folder = |file: &Path| Some(std::path::absolute(file).ok()?.parent()?.to_owned());
        if let Some(home) = folder(from).filter(|home| Some(home) != folder(to).as_ref()) {
            Relocation(home).visit_document_mut(&mut self.document);
        }
    }

    /// Takes a path out.
    pub fn remove(&mut self, path: &str) {
        visit(self.document.as_table_mut(), path, &mut |table, key| drop(table.remove(key)));
    }
}

impl fmt::Display for Draft {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.header, self.document)
    }
}

/// Makes the names of files absolute, from the folder that they were relative to.
struct Relocation(PathBuf);

impl VisitMut for Relocation {
    fn visit_table_like_kv_mut(&mut self, key: KeyMut<'_>, item: &mut Item) {
        match item.as_str().filter(|_| ["conf", "script", "trace"].contains(&key.get())) {
            Some(name) => *item = self.0.join(name).display().to_string().into(),
            None => self.visit_item_mut(item),
        }
    }
}

/// A remark to end a line with. No character of it can start another line.
fn comment(remark: &str) -> String {
    if remark.is_empty() { String::new() } else { format!("  # {}", remark.replace(char::is_control, " ")) }
}

/// Calls `action` with each table that holds the last part of `path`.
fn visit(table: &mut dyn TableLike, path: &str, action: &mut dyn FnMut(&mut dyn TableLike, &str)) {
    let Some((field, rest)) = path.split_once('.') else { return action(table, path) };
    if LISTS.contains(&field) && !table.get(field).is_some_and(Item::is_table_like) {
        return visit_list(table.entry(field).or_insert(ArrayOfTables::new().into()), rest, action);
    }
    let mut implicit = Table::new();
    implicit.set_implicit(true);
    match table.entry(field).or_insert(implicit.into()).as_table_like_mut() {
        Some(inner) if FOREIGN_KEYS.contains(&field) => action(inner, rest),
        Some(inner) => visit(inner, rest, action),
        None => {}
    }
}

fn visit_list(list: &mut Item, path: &str, action: &mut dyn FnMut(&mut dyn TableLike, &str)) {
    let entries: Vec<&mut dyn TableLike> = match list {
        Item::ArrayOfTables(tables) => tables.iter_mut().map(|table| table as _).collect(),
        Item::Value(Value::Array(values)) => {
            values.iter_mut().filter_map(Value::as_inline_table_mut).map(|table| table as _).collect()
        }
        _ => return,
    };
    let (for_all, mut found) = (path.strip_prefix("*."), false);
    // An entry is mostly filled right after it is added, so the search begins at the end.
    for (index, entry) in entries.into_iter().enumerate().rev() {
        let name =
            entry.get("name").and_then(Item::as_str).map_or_else(|| (index + 1).to_string(), String::from);
        if let Some(rest) = for_all.or_else(|| path.strip_prefix(&name)?.strip_prefix('.')) {
            visit(entry, rest, action);
            found = true;
            if for_all.is_none() {
                break;
            }
        }
    }
    if let (false, Item::ArrayOfTables(tables), Some((name, rest))) = (found, list, path.split_once('.')) {
        let mut entry = Table::new();
        if name.parse::<usize>().is_err() {
            entry.insert("name", name.into());
        }
        if name != "*" {
            visit(&mut entry, rest, action);
            tables.push(entry);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_make_their_tables_and_remarks_stay_on_their_line() {
        let mut draft = Draft::new("Title");
        draft.set_text("flink.version", "1.20", "");
        draft.set("flink.config.a.b", "x", "one\nnodes = 2");
        draft.set("job.j.operator.read.cpu", "1 us", "");
        draft.set("job.j.operator.sort.cpu", "1 us", "");
        draft.set_text("job.*.operator.*.cpu", "2 us", "fitted");
        draft.remove("job.j.operator.sort.cpu");
        let expected = "# Title\nformat = 1\n\n[flink]\nversion = \"1.20\"\n\n[flink.config]\n\
                        \"a.b\" = \"x\"  # one nodes = 2\n\n[[job]]\nname = \"j\"\n\n[[job.operator]]\n\
                        name = \"read\"\ncpu = \"2 us\"  # fitted\n\n[[job.operator]]\nname = \"sort\"\n";
        assert_eq!(draft.to_string(), expected);
    }
}
