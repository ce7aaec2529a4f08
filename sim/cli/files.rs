//! The files that arguments stand for.

use std::io;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use crate::origin::{Origin, Problem};

/// The files, and the `.toml` files directly in the folders, each once.
pub fn toml_files(given: &[PathBuf], remedy: &str) -> Result<Vec<PathBuf>, Problem> {
    let mut files = Vec::new();
    for path in given {
        let origin = Origin::of_file(path);
        match path.is_dir().then(|| toml_files_in(path)) {
            None => files.push(path.clone()),
            Some(Ok(inside)) if !inside.is_empty() => files.extend(inside.into_iter().sorted()),
            Some(Ok(_)) => return Err(Problem::new(origin, "the folder holds no .toml file", remedy)),
            Some(Err(error)) => return Err(Problem::new(origin, format!("cannot be read: {error}"), remedy)),
        }
    }
    Ok(files.into_iter().unique_by(|path| identity(path)).collect())
}

/// The same for all spellings of a file's path.
pub fn identity(path: &Path) -> PathBuf {
    path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or_else(|_| path.into())
}

fn toml_files_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let is_toml = |path: &PathBuf| {
        let is_hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml")) && !is_hidden
    };
    folder.read_dir()?.map_ok(|entry| entry.path()).filter_ok(is_toml).collect()
}
