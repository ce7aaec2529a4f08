//! The moment at which a stream had least to spare.
//!
//! With one source and the cluster to itself, that is its peak. Otherwise it depends on how its sources are mixed
//! and on what other jobs and slow nodes take, so the capacity is worked out as the run goes.

use itertools::Itertools;

use super::capacity::{Sustainable, Usage};
use crate::model::run::{Event, JobId, World};
use crate::units::{Instant, RecordRate};

/// Changes in other jobs are followed at most this often in a run of the given duration.
const MOST_SURVEYS: f64 = 50.0;

/// What has happened since streams were last looked at.
#[derive(Default)]
pub struct Survey {
    /// The jobs whose load has taken a step.
    pub stepped: Vec<JobId>,
    /// Whether any rate has changed.
    pub is_stirred: bool,
    /// Whether a node has changed its speed.
    pub is_slowed: bool,
    next: Instant,
}

/// One stream's record.
#[derive(Default)]
pub struct Headroom {
    /// The most that its sources were offered together.
    pub peak: RecordRate,
    tightest: Option<Moment>,
    latest: Option<Moment>,
}

#[derive(Clone)]
struct Moment {
    /// By lane.
    loads: Vec<f64>,
    capacity: Sustainable,
}

impl Headroom {
    /// No resource's use can have grown by more than the lane that has grown most.
    fn may_be_tighter(&self, loads: &[f64]) -> bool {
        let (Some(tightest), Some(latest)) = (&self.tightest, &self.latest) else { return true };
        let growth = loads.iter().zip(&latest.loads).map(|(load, then)| load / then).fold(0.0, f64::max);
        latest.capacity.factor() / growth < tightest.capacity.factor()
    }
}

impl World<'_> {
    /// Called once the world has settled.
    pub fn survey_streams(&mut self) {
        let mut due = Vec::new();
        for job in std::mem::take(&mut self.survey.stepped).into_iter().sorted().dedup() {
            let stream = &mut self.jobs[job].stream;
            let offered = stream.sources.iter().filter_map(|source| Some(source.offered.as_ref()?.rate()));
            stream.headroom.peak = stream.headroom.peak.max(offered.sum());
            let is_followed = stream.sources.len() > 1 || stream.headroom.latest.is_some();
            if is_followed && stream.loads().is_some_and(|loads| stream.headroom.may_be_tighter(&loads)) {
                due.push(job);
            }
        }
        let now = self.now();
        let neighbours_moved =
            self.jobs.len() > 1 && now >= self.survey.next && std::mem::take(&mut self.survey.is_stirred);
        if std::mem::take(&mut self.survey.is_slowed) || neighbours_moved {
            due.extend(self.jobs.iter().positions(|run| run.stream.measured_from.is_some()).map(JobId));
            if neighbours_moved && !due.is_empty() {
                self.survey.next = now + self.simulation.duration.max(now - Instant::START) / MOST_SURVEYS;
                self.engine.schedule(self.survey.next, Event::Survey);
            }
        }
        if !due.is_empty() {
            let usage = self.usage();
            due.into_iter().for_each(|job| self.look_at(job, self.jobs[job].stream.loads(), &usage));
        }
    }

    fn look_at(&mut self, job: JobId, loads: Option<Vec<f64>>, usage: &Usage) {
        let Some(loads) = loads.filter(|loads| loads.iter().any(|&load| load > 0.0)) else { return };
        let Some(capacity) = self.sustainable(job, &loads, usage) else { return };
        let (headroom, moment) = (&mut self.jobs[job].stream.headroom, Moment { loads, capacity });
        if headroom
            .tightest
            .as_ref()
            .is_none_or(|tightest| moment.capacity.factor() < tightest.capacity.factor())
        {
            headroom.tightest = Some(moment.clone());
        }
        headroom.latest = Some(moment);
    }

    /// At the end of the run, when state is largest: its hardest load once more, and then its last.
    pub fn look_back(&mut self, job: JobId, usage: &Usage) {
        let stream = &self.jobs[job].stream;
        if stream.sources.len() > 1 {
            self.look_at(job, stream.headroom.tightest.as_ref().map(|moment| moment.loads.clone()), usage);
            self.look_at(job, self.jobs[job].stream.loads(), usage);
        }
    }

    /// The capacity against the load at that moment; none if a source is unlimited, or nothing was offered.
    pub fn tightest(&self, job: JobId) -> Option<Sustainable> {
        let stream = &self.jobs[job].stream;
        let Headroom { peak, tightest, .. } = &stream.headroom;
        if !stream.is_all_offered() || *peak <= RecordRate::ZERO {
            return None;
        }
        let at_peak = stream.capacity.clone().filter(|_| stream.sources.len() == 1 || tightest.is_none());
        let at_peak = at_peak.map(|capacity| Sustainable { load: *peak, ..capacity });
        let seen = tightest.as_ref().map(|moment| moment.capacity.clone());
        at_peak.into_iter().chain(seen).min_by(|a, b| a.factor().total_cmp(&b.factor()))
    }

    /// The capacity in the proportions of the last load.
    pub fn last_capacity(&self, job: JobId) -> Option<&Sustainable> {
        let stream = &self.jobs[job].stream;
        let latest = stream.headroom.latest.as_ref().filter(|_| stream.sources.len() > 1);
        latest.map(|moment| &moment.capacity).or(stream.capacity.as_ref())
    }
}
