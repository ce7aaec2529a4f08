//! Where a value came from, and what is wrong with it.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;
use serde::{Serialize, Serializer};

/// The source of an effective setting.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    /// A file, with the line (counted from 1) where one is known.
    File {
        /// The path as the user gave it.
        path: Arc<str>,
        /// The line of the value.
        line: Option<u32>,
    },
    /// An option, a case, a strategy or a sweep point, described for the user: `-D`, `case "small"`.
    Flag(Arc<str>),
    /// Flink's or Hadoop's own default.
    Default,
    /// Filled in by slotsim, for this reason.
    Assumed(Arc<str>),
}

impl Origin {
    /// A file or a folder as a whole.
    pub(crate) fn of_file(path: &Path) -> Self {
        Self::File { path: path.display().to_string().into(), line: None }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File { path, line: Some(line) } => write!(f, "{path}:{line}"),
            Self::File { path, line: None } => f.write_str(path),
            Self::Flag(flag) => f.write_str(flag),
            Self::Default => f.write_str("default"),
            Self::Assumed(reason) => write!(f, "assumed: {reason}"),
        }
    }
}

impl Serialize for Origin {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// One effective setting.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Setting {
    /// A Flink key, a Hadoop key or a scenario path.
    pub key: String,
    /// The value as text, with secrets hidden.
    pub value: String,
    /// Where it was set.
    pub origin: Origin,
}

/// One reason why input is unusable.
#[derive(Clone, Debug, PartialEq, Eq, Hash, thiserror::Error)]
#[error("{origin}: {message}\n  remedy: {remedy}")]
pub struct Problem {
    /// The file and line, or the option, at fault.
    pub origin: Origin,
    /// What is wrong.
    pub message: String,
    /// What to do about it.
    pub remedy: String,
}

impl Problem {
    /// A problem at `origin`.
    pub fn new(origin: Origin, message: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { origin, message: message.into(), remedy: remedy.into() }
    }
}

/// Everything that is wrong with the input, so that one attempt shows it all.
#[derive(Clone, Debug, Default, PartialEq, thiserror::Error)]
#[error("{}", itertools::join(.0, "\n"))]
pub struct Problems(pub Vec<Problem>);

impl Problems {
    /// Past this many, further problems tell nothing new.
    pub const MOST: usize = 50;

    /// Fails with each problem once, by file and line, and those of the options last.
    pub(crate) fn unless_empty(problems: impl IntoIterator<Item = Problem>) -> Result<(), Self> {
        let mut problems = problems.into_iter().unique().take(Self::MOST).collect_vec();
        problems.sort_by_key(|problem| match &problem.origin {
            Origin::File { path, line } => (false, Some(path.clone()), *line),
            _ => (true, None, None),
        });
        if problems.is_empty() { Ok(()) } else { Err(Self(problems)) }
    }

    /// Every value, or else every problem.
    pub(crate) fn gather<T, E: Into<Self>>(
        results: impl IntoIterator<Item = Result<T, E>>,
    ) -> Result<Vec<T>, Self> {
        let (values, errors): (Vec<_>, Vec<_>) = results.into_iter().partition_result();
        Self::unless_empty(errors.into_iter().flat_map(|error| error.into().0)).map(|()| values)
    }
}

impl From<Problem> for Problems {
    fn from(problem: Problem) -> Self {
        Self(vec![problem])
    }
}
