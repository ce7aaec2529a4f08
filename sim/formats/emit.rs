//! The inverse of reading: the command and the configuration file that start a deployment.

use itertools::Itertools;

use super::command::start_cluster;
use super::flink_conf::Syntax;
use super::secrets::HIDDEN;
use super::{CONTAINER_FLAGS, MINIMUM_SLOTS_KEY, QUEUE_KEY, bears_on_sizes, flag_only};
use crate::flink::{self, Config, Entry, Feature, Install, Name, Platform, Version};
use crate::origin::Origin;

/// The command that starts this deployment.
///
/// On YARN it repeats the keys of the configuration file that bear on sizes, so that it needs no particular file.
pub fn command(install: &Install) -> String {
    let (version, mut config) = (install.version, holding(install));
    let taskmanagers = install.taskmanagers.unwrap_or_else(|| {
        count(version, &config, Name::Parallelism).div_ceil(count(version, &config, Name::Slots))
    });
    if install.platform == Platform::Standalone {
        return start_cluster(taskmanagers);
    }
    let mut words = vec!["yarn-session.sh".to_string()];
    if version.has(Feature::TaskManagerCountObeyed) {
        words.extend(["-n".into(), taskmanagers.to_string()]);
    }
    for (name, flag, oldest) in CONTAINER_FLAGS {
        let keys = [Some(name.key(version)), flag_only(oldest, version).map(|_| oldest)];
        let value = |key| flag_value(version, name, key, config.get(key)?).map(|value| (key, value));
        if let Some((key, value)) = keys.into_iter().flatten().find_map(value) {
            config.remove(key);
            words.extend([format!("-{flag}"), value]);
        }
    }
    if let Some(queue) = config.remove(QUEUE_KEY) {
        words.extend(["-qu".into(), queue.value.to_string()]);
    }
    for (key, entry) in config.iter().filter(|(key, _)| flag_only(key, version).is_none()) {
        if (!entry.from_file || bears_on_sizes(key)) && !entry.value.contains(HIDDEN) {
            words.push(format!("-D{key}={}", entry.value));
        }
    }
    words.push("-d".into());
    shell_line(words)
}

/// The name and the text of the configuration file that starts this deployment.
pub fn conf_file(install: &Install) -> (&'static str, String) {
    let syntax = if Syntax::Yaml.is_read_by(install.version) { Syntax::Yaml } else { Syntax::Lines };
    let line = |(key, entry): (&str, &Entry)| {
        let (key_only, value) = (key.replace(char::is_control, " "), &*entry.value);
        let fits_a_line = |text: &str| !text.contains(['#', '\n', '\r']) && !text.trim().is_empty();
        match syntax {
            _ if value.contains(HIDDEN) => {
                format!("# {key_only}: holds a secret; copy it from your own file\n")
            }
            Syntax::Yaml => format!("{}: {}\n", scalar(key), scalar(value)),
            Syntax::Lines if fits_a_line(key) && fits_a_line(value) => format!("{key}: {value}\n"),
            Syntax::Lines => format!("# {key_only}: this file cannot hold its value; give it with -D\n"),
        }
    };
    (syntax.file_name(), holding(install).iter().map(line).collect())
}

/// Words as one line that a shell splits into the same words and in which it expands nothing.
pub(super) fn shell_line(words: Vec<String>) -> String {
    let quote = |word: &String| match word.split_once('=') {
        // Quoting only the value keeps `-Dkey=value` as people write it.
        Some((key, value)) if key.starts_with('-') || key.contains('.') => {
            format!("{}={}", quoted(key), quoted(value))
        }
        _ => quoted(word),
    };
    words.iter().map(quote).join(" ")
}

fn quoted(text: &str) -> String {
    shlex::try_quote(&text.replace('\0', "")).unwrap_or_default().into()
}

/// The configuration, with the key that holds the TaskManagers where YARN starts them and the release has one.
fn holding(install: &Install) -> Config {
    let (version, mut config) = (install.version, install.config.clone());
    let has_key = install.platform == Platform::Yarn && version.has(Feature::MinimumSlots);
    if let Some(taskmanagers) = install.taskmanagers.filter(|_| has_key) {
        let slots = taskmanagers.saturating_mul(count(version, &config, Name::Slots));
        config.set(MINIMUM_SLOTS_KEY, &slots.to_string(), Origin::Default);
    }
    config
}

fn count(version: Version, config: &Config, name: Name) -> u32 {
    config.get(name.key(version)).and_then(|entry| entry.value.trim().parse().ok()).unwrap_or(1).max(1)
}

/// A key's value as the flag takes it, for which a bare number is MB and not bytes.
fn flag_value(version: Version, name: Name, key: &str, entry: &Entry) -> Option<String> {
    match name {
        _ if entry.from_file && !version.has(Feature::ClientReadsSizes) => None,
        _ if name == Name::Slots || key.ends_with(".mb") => Some(entry.value.to_string()),
        _ => flink::parse_size(&entry.value).ok().map(|size| name.size_text(version, size)),
    }
}

/// Text as a YAML scalar that reads back the same. A JSON string is one.
fn scalar(text: &str) -> String {
    let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "._-/ ".contains(c))
        && text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && super::flink_conf::typed(text.trim_end()).is_some_and(|typed| typed == text);
    if is_plain { text.into() } else { serde_json::Value::from(text).to_string() }
}
