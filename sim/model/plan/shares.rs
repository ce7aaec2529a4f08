//! How records spread over subtasks.

use std::ops::Range;

use super::Shares;
use crate::flink::key_groups;
use crate::model::input::Keys;

/// Under a Zipf law, only this many of the hottest keys are placed one by one.
const HOTTEST_KEYS: u64 = 1024;
/// Up to this many equal keys fall unevenly enough to be placed one by one.
const FEW_KEYS: u64 = 32_768;
/// Stands in for the number of keys of a Zipf law that does not give one.
const MANY_KEYS: u64 = 1_000_000;

pub(super) fn even(parallelism: u32) -> Shares {
    vec![f64::from(parallelism).recip(); parallelism as usize].into()
}

/// Partitions of equal load, dealt out in turn.
pub(super) fn by_partition(partitions: u32, parallelism: u32) -> Shares {
    let owned = |subtask| partitions / parallelism + u32::from(subtask < partitions % parallelism);
    (0..parallelism).map(|subtask| f64::from(owned(subtask)) / f64::from(partitions)).collect()
}

/// The subtasks, of which there are `theirs`, that a pointwise edge connects a subtask to.
pub(super) fn neighbours(subtask: u32, ours: u32, theirs: u32) -> Range<u32> {
    let (subtask, ours, theirs) = (u64::from(subtask), u64::from(ours), u64::from(theirs));
    let (first, end) = if ours >= theirs {
        (subtask * theirs / ours, subtask * theirs / ours + 1)
    } else {
        ((subtask * theirs).div_ceil(ours), ((subtask + 1) * theirs).div_ceil(ours))
    };
    first as u32..end as u32
}

/// Each producer deals its share out among its own neighbours only.
pub(super) fn rescaled(producers: &[f64], parallelism: u32) -> Shares {
    let mut shares = vec![0.0; parallelism as usize];
    for (producer, share) in (0..).zip(producers) {
        let consumers = neighbours(producer, producers.len() as u32, parallelism);
        let each = share / consumers.len() as f64;
        consumers.for_each(|consumer| shares[consumer as usize] += each);
    }
    shares.into()
}

/// The key of rank k lands where Flink puts the `Long` k − 1. Keys that are not placed spread evenly over the key groups.
pub fn by_key(keys: &Keys, parallelism: u32, groups: u32) -> Shares {
    let count = keys.count.unwrap_or(MANY_KEYS).max(1);
    let placed = if keys.zipf > 0.0 {
        count.min(HOTTEST_KEYS)
    } else if count <= FEW_KEYS {
        count
    } else {
        0
    };
    let mut shares = vec![0.0; parallelism as usize];
    let mut add = |group, share| shares[key_groups::subtask(group, parallelism, groups) as usize] += share;
    keys.hot.iter().for_each(|key| add(key.key_group % groups, key.share));
    let rest = (1.0 - keys.hot.iter().map(|key| key.share).sum::<f64>()).max(0.0);

    let weights = (1..=placed).map(|rank| if keys.zipf > 0.0 { (rank as f64).powf(-keys.zipf) } else { 1.0 });
    let weights: Vec<f64> = weights.collect();
    let tail = tail_mass(placed as f64, count as f64, keys.zipf);
    let scale = rest / (weights.iter().sum::<f64>() + tail);
    for (key, weight) in (0..).zip(weights) {
        add(key_groups::of_long(key, groups), weight * scale);
    }
    let per_group = tail * scale / f64::from(groups);
    let owned = |subtask| {
        let range = key_groups::range(subtask, parallelism, groups);
        f64::from(range.end() + 1 - range.start())
    };
    (0..parallelism).zip(shares).map(|(subtask, share)| share + per_group * owned(subtask)).collect()
}

/// The share of all records that go to the hottest `fraction` of the keys.
pub fn zipf_mass(keys: &Keys, fraction: f64) -> f64 {
    let count = keys.count.unwrap_or(MANY_KEYS).max(1) as f64;
    let up_to = |rank: f64| rank.min(1.0) + tail_mass(1.0, rank.max(1.0), keys.zipf);
    let hot: f64 = keys.hot.iter().map(|key| key.share).sum();
    (hot + (1.0 - hot) * up_to(fraction * count) / up_to(count)).min(1.0)
}

/// The weight of the ranks after `first` up to `last`, by the midpoint rule.
fn tail_mass(first: f64, last: f64, exponent: f64) -> f64 {
    let (from, to, power) = (first + 0.5, last + 0.5, 1.0 - exponent);
    if power.abs() < 1e-9 { (to / from).ln() } else { (to.powf(power) - from.powf(power)) / power }
}
