//! Files that wait beside their places, until all of them have been written.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use super::unwritable;
use crate::origin::Problem;

const PREFIX: &str = ".slotsim-new-";

/// Dropped before [`Staging::persist`], it takes away its files and the folders that were made for them.
#[derive(Default)]
pub(super) struct Staging {
    /// Each with its place.
    files: Vec<(TempPath, PathBuf)>,
    /// The outermost first.
    new_folders: Vec<PathBuf>,
}

impl Staging {
    /// Makes a folder, and those above it.
    pub fn make_folder(&mut self, folder: &Path) -> io::Result<()> {
        let missing: Vec<_> = folder.ancestors().take_while(|above| !above.exists()).collect();
        self.new_folders.extend(missing.into_iter().rev().map(PathBuf::from));
        fs::create_dir_all(folder)
    }

    pub fn add(&mut self, path: &Path, contents: &mut impl Read) -> Result<(), Problem> {
        let mut add = || {
            let target = target(path)?;
            let folder = target.parent().unwrap_or(&target);
            self.make_folder(folder)?;
            // tempfile's own files are for their owner's eyes only.
            let mut file =
                tempfile::Builder::new().prefix(PREFIX).make_in(folder, |new| File::create_new(new))?;
            if let Ok(old) = fs::metadata(&target) {
                file.as_file().set_permissions(old.permissions())?;
            }
            io::copy(contents, file.as_file_mut())?;
            self.files.push((file.into_temp_path(), target));
            Ok(())
        };
        add().map_err(|error| unwritable(path, &error))
    }

    /// Moves every file into its place.
    pub fn persist(&mut self) -> Result<(), Problem> {
        let persist = |(file, target): (TempPath, PathBuf)| {
            file.persist(&target).map_err(|failure| unwritable(&target, &failure.error))
        };
        self.files.drain(..).try_for_each(persist)
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        self.files.clear();
        for folder in self.new_folders.iter().rev() {
            // One that holds a file stays.
            let _ = fs::remove_dir(folder);
        }
    }
}

/// The file that a write to `path` reaches, through any symbolic links.
pub(super) fn target(path: &Path) -> io::Result<PathBuf> {
    fs::canonicalize(path).or_else(|_| std::path::absolute(path))
}

/// Removes the files that a command left waiting in a folder, when it was killed just then.
pub(super) fn clear_abandoned(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(PREFIX) {
            let _ = fs::remove_file(entry.path());
        }
    }
}
