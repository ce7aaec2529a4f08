//! Replies about a job's checkpoints.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{count, metric};
use crate::units::Volume;

/// `/jobs/<id>/checkpoints/config`. Times are in milliseconds.
#[derive(Clone, Debug, Deserialize)]
pub struct CheckpointSettings {
    /// The largest `long` if the job takes none.
    pub interval: i64,
    /// After this a checkpoint fails.
    pub timeout: i64,
    /// The least time between two.
    pub min_pause: i64,
    /// The backend's class; from 1.10.
    pub state_backend: Option<String>,
    /// From 1.12.
    pub unaligned_checkpoints: Option<bool>,
}

impl CheckpointSettings {
    /// Flink gives the largest number for no interval.
    pub fn is_periodic(&self) -> bool {
        (1..i64::MAX).contains(&self.interval)
    }
}

#[derive(Deserialize)]
pub(in crate::formats::rest) struct Checkpoints {
    pub latest: LatestCheckpoints,
}

#[derive(Deserialize)]
pub(in crate::formats::rest) struct LatestCheckpoints {
    pub completed: Option<Checkpoint>,
}

#[derive(Deserialize)]
pub(in crate::formats::rest) struct Checkpoint {
    pub id: u64,
    /// Each vertex's part, in a reply of details.
    #[serde(default)]
    pub tasks: BTreeMap<String, Checkpoint>,
    #[serde(deserialize_with = "count")]
    state_size: f64,
    #[serde(default, deserialize_with = "metric")]
    persisted_data: Option<f64>,
}

impl Checkpoint {
    /// Its size, less the records in flight that an unaligned one stores.
    pub fn state(&self) -> Volume {
        Volume(self.state_size - self.persisted_data.unwrap_or(0.0)).max(Volume::ZERO)
    }
}
