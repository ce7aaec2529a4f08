//! Finds the levels at which every resource is either just full or holds nobody back.
//!
//! Each round works out the rates of the activities that a change has touched, then levels each resource that this
//! leaves unbalanced against its users' limits elsewhere. A round costs O(demands touched).

use super::activity::Watch;
use super::resource::{BALANCE, time_for};
use super::{Due, Engine, Key, ResourceId};
use crate::units::Instant;

/// How a search goes on. Most end while exact; coupled resources that only creep towards their levels, or circle round
/// them, get the later stages.
#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Exact,
    /// A millionth of a resource may be left unused.
    Close,
    /// Levels rise only half of the way, which breaks circles.
    Damped,
    /// Levels only fall, which ends the search with no resource over its capacity.
    Falling,
}

impl Stage {
    fn of(round: u32) -> Self {
        match round {
            0..8 => Self::Exact,
            8..40 | 200..2000 => Self::Close,
            40..200 => Self::Damped,
            _ => Self::Falling,
        }
    }

    /// The share of a resource that may go unused although it holds somebody back.
    fn slack(self) -> f64 {
        match self {
            Self::Exact => BALANCE,
            Self::Close | Self::Damped => 1e-6,
            Self::Falling => 1.0,
        }
    }
}

impl<E: Copy> Engine<E> {
    pub(super) fn mark_dirty(&mut self, resource: ResourceId) {
        if !std::mem::replace(&mut self.resources[resource.index()].dirty, true) {
            self.dirty.push(resource);
        }
    }

    pub(super) fn mark_stale(&mut self, slot: usize) {
        if !std::mem::replace(&mut self.activities[slot].stale, true) {
            self.stale.push(Key { order: self.activities[slot].order, slot });
        }
    }

    pub(super) fn solve(&mut self) {
        for round in 0.. {
            let stage = Stage::of(round);
            self.refresh_rates();
            self.drop_balanced(stage);
            if self.dirty.is_empty() {
                return;
            }
            self.put_fullest_first();
            for index in 0..self.dirty.len() {
                self.level(self.dirty[index], stage);
            }
        }
    }

    fn refresh_rates(&mut self) {
        while let Some(key) = self.stale.pop() {
            let Some(activity) = self.running(key) else { continue };
            let (rate, bottleneck) = activity.limit(&self.resources, None);
            self.set_rate(key.slot, rate);
            let activity = &mut self.activities[key.slot];
            (activity.allowed, activity.bottleneck, activity.stale) = (rate, bottleneck, false);
            let due = activity.since + time_for(activity.work, rate);
            self.completions.set(Due::Activity(key.slot).item(), due, 0);
            if activity.watch != Watch::Off && !std::mem::replace(&mut activity.unreported, true) {
                self.watched.push(key);
            }
        }
    }

    fn drop_balanced(&mut self, stage: Stage) {
        self.dirty.retain(|&id| {
            let resource = &mut self.resources[id.index()];
            resource.dirty = resource.is_unbalanced(stage.slack());
            if !resource.dirty {
                let first = resource.riders.first_key_value();
                let due = first.map_or(Instant::NEVER, |(rank, _)| resource.rider_due(*rank));
                self.completions.set(Due::Riders(id).item(), due, 0);
            }
            resource.dirty
        });
    }

    /// Relieving the fullest resource often relieves the others, which then need no level of their own.
    fn put_fullest_first(&mut self) {
        let fullness = |index: &usize| {
            let resource = &self.resources[self.dirty[*index].index()];
            resource.load() / resource.capacity.total
        };
        if let Some(fullest) = (0..self.dirty.len()).min_by(|a, b| fullness(b).total_cmp(&fullness(a))) {
            self.dirty.swap(0, fullest);
        }
    }

    fn level(&mut self, id: ResourceId, stage: Stage) {
        let resource = &self.resources[id.index()];
        let mut user_load = 0.0;
        self.wants.clear();
        for user in &resource.users {
            let activity = &mut self.activities[user.activity];
            user_load += activity.loading_rate() * user.per_unit;
            if stage != Stage::Falling && activity.bottleneck == Some(id) {
                // It is now held by no resource that this round has yet to level, so it is searched once a round.
                (activity.allowed, activity.bottleneck) = (activity.limit(&self.resources, Some(id)).0, None);
            }
            self.wants.push((user.streams, activity.allowed * user.per_unit));
        }
        let fair = resource.fair_level(&mut self.wants);

        let resource = &mut self.resources[id.index()];
        resource.advance(self.now);
        resource.level = match stage {
            Stage::Damped if fair > resource.level && fair.is_finite() => fair.midpoint(resource.level),
            Stage::Falling => fair.min(resource.level),
            _ => fair,
        };
        resource.user_load = user_load;
        for index in 0..resource.users.len() {
            let resource = &self.resources[id.index()];
            let user = resource.users[index];
            let allowed = resource.allows(user.per_unit, user.streams);
            let activity = &mut self.activities[user.activity];
            if allowed < activity.allowed {
                (activity.allowed, activity.bottleneck) = (allowed, Some(id));
            }
            let unnamed = activity.bottleneck.is_none() && activity.allowed < activity.max_rate;
            if activity.allowed != activity.rate || unnamed {
                self.mark_stale(user.activity);
            }
        }
    }
}
