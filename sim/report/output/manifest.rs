//! The record of what slotsim wrote into an output folder.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Replace, write_file};
use crate::origin::Problem;

const FORMAT: u32 = 1;

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Manifest {
    format: u32,
    /// The scenario file that each subfolder belongs to.
    pub sources: BTreeMap<String, PathBuf>,
    /// By path within the folder. A file has two while it is being replaced, in case that is interrupted.
    pub files: BTreeMap<String, Vec<Fingerprint>>,
}

impl Manifest {
    /// A record that is missing or unreadable vouches for no file.
    pub fn read(path: &Path) -> Self {
        let stored = fs::read(path).ok().and_then(|text| serde_json::from_slice::<Self>(&text).ok());
        let mut manifest = stored.filter(|manifest| manifest.format == FORMAT).unwrap_or_default();
        let is_inside =
            |name: &str| Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
        manifest.files.retain(|name, _| is_inside(name));
        Self { format: FORMAT, ..manifest }
    }

    pub fn write(&self, path: &Path) -> Result<(), Problem> {
        write_file(path, &serde_json::to_vec(self).expect("its keys and paths are text"), Replace::Anything)
    }
}

/// Tells a file as it was written from one that was edited since. It is that of all the bytes written to it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Fingerprint {
    bytes: u64,
    crc32: u32,
}

impl Fingerprint {
    /// None unless there is an ordinary file to read.
    pub fn of(path: &Path) -> Option<Self> {
        let mut file = path.is_file().then(|| File::open(path))?.ok()?;
        let mut fingerprint = Self::default();
        io::copy(&mut file, &mut fingerprint).ok().map(|_| fingerprint)
    }
}

impl Write for Fingerprint {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut hasher = crc32fast::Hasher::new_with_initial(self.crc32);
        hasher.update(bytes);
        *self = Self { bytes: self.bytes + bytes.len() as u64, crc32: hasher.finalize() };
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
