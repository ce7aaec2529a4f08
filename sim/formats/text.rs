//! A user's file as text.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use super::secrets;
use crate::origin::{Origin, Problem};
use crate::units::Bytes;

/// The limit for Flink's configuration and for scripts, which are a few pages long.
pub(super) const HANDWRITTEN: Bytes = Bytes::mib(1);
/// The limit for what a template may have written: Hadoop's files, scenarios, rules and observed runs.
pub const SMALL: Bytes = Bytes::mib(16);
/// The limit for what programs write: logs, traces, captures and archives.
pub const LARGE: Bytes = Bytes::mib(512);

/// A problem with a file or a folder as a whole.
pub(super) fn problem_with(path: &Path, message: impl Into<String>, remedy: &str) -> Problem {
    Problem::new(Origin::of_file(path), message, remedy)
}

/// A piece of a file, fit for a message: short, on one line, and with its secrets hidden.
pub(crate) fn excerpt(text: &str) -> String {
    const LONGEST: usize = 160;
    let hidden = secrets::hide_in(text);
    let mut shown = hidden.chars().map(|c| if c.is_control() { ' ' } else { c });
    let start: String = shown.by_ref().take(LONGEST).collect();
    if shown.next().is_some() { start + "…" } else { start }
}

/// Decoded text that knows where it came from.
#[derive(Clone, Debug)]
pub struct Text {
    /// The path as the user gave it.
    pub path: Arc<str>,
    /// The text, without a byte order mark.
    pub content: String,
    /// The encoding that the file's byte order mark named, if it had one.
    pub mark: Option<&'static str>,
    line_starts: OnceLock<Vec<usize>>,
}

impl Text {
    /// Text that is already in memory.
    pub fn new(path: &str, content: impl Into<String>) -> Self {
        Self { path: path.into(), content: content.into(), mark: None, line_starts: OnceLock::new() }
    }

    /// Reads a file of at most `limit` bytes: UTF-8, or what its byte order mark says.
    pub fn read(path: &Path, limit: Bytes) -> Result<Self, Problem> {
        let name = path.display().to_string();
        let problem = |message: String, remedy| problem_with(path, message, remedy);
        let unreadable =
            |error| problem(format!("cannot be read: {error}"), "give the path of a file that you may read");
        let file = File::open(path).map_err(unreadable)?;
        // A pipe has no length, so the read is bounded too.
        let (length, mut bytes) = (file.metadata().map_err(unreadable)?.len(), Vec::new());
        if length <= limit.0 {
            bytes.reserve(length as usize);
            file.take(limit.0 + 1).read_to_end(&mut bytes).map_err(unreadable)?;
        }
        if length.max(bytes.len() as u64) > limit.0 {
            let remedy = "check that it is the right file, or give only the part that matters";
            return Err(problem(format!("is larger than the limit of {limit}"), remedy));
        }
        let (content, encoding, _) = encoding_rs::UTF_8.decode(&bytes);
        // A log that was truncated while open has runs of NULs, so only the first line is judged.
        if content.trim_start_matches('\0').lines().next().is_some_and(|line| line.contains('\0')) {
            let remedy = "unpack it if it is compressed, or save it as UTF-8";
            return Err(problem("is not text: it holds NUL bytes".into(), remedy));
        }
        let mark = encoding_rs::Encoding::for_bom(&bytes).map(|_| encoding.name());
        Ok(Self { mark, ..Self::new(&name, content) })
    }

    /// The origin of what stands on a line, counted from 1, or in the file as a whole.
    pub fn origin(&self, line: impl Into<Option<u32>>) -> Origin {
        Origin::File { path: self.path.clone(), line: line.into() }
    }

    /// A problem on a line, or with the file as a whole.
    pub fn problem(
        &self,
        line: impl Into<Option<u32>>,
        message: impl Into<String>,
        remedy: impl Into<String>,
    ) -> Problem {
        Problem::new(self.origin(line), message, remedy)
    }

    /// The line that holds a byte offset.
    pub fn line_at(&self, offset: usize) -> u32 {
        let starts = self.line_starts.get_or_init(|| {
            let breaks = self.content.match_indices(['\n', '\r']).map(|(at, _)| at);
            breaks.filter(|at| !self.content[*at..].starts_with("\r\n")).map(|at| at + 1).collect()
        });
        starts.partition_point(|start| *start <= offset) as u32 + 1
    }

    /// Each line with its number. A line ends at LF, CRLF or CR, as in Java.
    pub fn lines(&self) -> impl Iterator<Item = (u32, &str)> {
        (1..).zip(self.content.lines().flat_map(|line| line.split('\r')))
    }
}
