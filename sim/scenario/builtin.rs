//! The commented scenarios that `slotsim new` writes.

/// A scenario that ships inside the binary.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Builtin {
    /// Its file's name, without `.toml`.
    pub name: &'static str,
    /// The file.
    pub text: &'static str,
    /// The name and the text of each file that it reads.
    pub companions: &'static [(&'static str, &'static str)],
}

impl Builtin {
    /// What it shows.
    pub fn title(&self) -> &'static str {
        self.text
            .lines()
            .find_map(|line| line.strip_prefix("title = \"")?.strip_suffix('"'))
            .unwrap_or(self.name)
    }
}

macro_rules! builtins {
    ($($heading:literal: $($name:literal $(with $companion:literal)?),*;)*) => {
        /// Every built-in scenario, under its heading.
        pub const GROUPS: &[(&str, &[Builtin])] = &[$(($heading, &[$(Builtin {
            name: $name,
            text: include_str!(concat!("../../scenarios/", $name, ".toml")),
            companions: &[$(($companion, include_str!(concat!("../../scenarios/", $companion))))?],
        }),*])),*];
    };
}

builtins! {
    "Starter jobs":
        "kafka-etl", "windowed-aggregation", "stream-join", "lookup-enrichment", "terasort", "batch-join";
    "Sizing advice, put to the test":
        "idle-slots-sort", "idle-slots-sort-legacy", "idle-slots-stream", "session-as-typed", "taskmanagers-per-node",
        "taskmanager-memory", "jobmanager-memory", "managed-fraction", "parallelism";
    "A production day":
        "daily-load", "load-trace" with "load-trace.csv", "partitions", "rocksdb-memory", "state-growth", "checkpoints",
        "failures", "batch-failure", "jobmanager-scale", "shared-session", "shared-queues", "network-budget";
}

/// Every built-in scenario.
pub fn all() -> impl Iterator<Item = &'static Builtin> {
    GROUPS.iter().flat_map(|(_, builtins)| *builtins)
}

/// The one with exactly this name.
pub(crate) fn named(name: &str) -> Option<&'static Builtin> {
    all().find(|builtin| builtin.name == name)
}

/// The one with this name, which may end in `.toml`.
pub fn find(name: &str) -> Option<&'static Builtin> {
    named(name.trim_end_matches(".toml"))
}
