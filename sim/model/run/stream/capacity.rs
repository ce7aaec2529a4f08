//! How far a stream's load could grow, with its sources and lanes in their present proportions.

use std::collections::BTreeMap;

use super::transfer::Transfer;
use crate::engine::ResourceId;
use crate::model::run::cluster::machines::{Cause, LEAST_CORES};
use crate::model::run::cluster::taskmanagers::Life;
use crate::model::run::{JobId, World};
use crate::units::{Instant, RecordRate, Seconds};

/// The most that a stream could sustain.
#[derive(Clone)]
pub struct Sustainable {
    pub rate: RecordRate,
    /// By lane.
    pub lanes: Vec<f64>,
    /// What stops it there, and the resource or thread that this fills.
    pub cause: Cause,
    pub bottleneck: Cause,
    /// By vertex, at the present load.
    pub busy: Vec<f64>,
    pub latency: Seconds,
}

/// The use of one resource.
#[derive(Default)]
struct Use {
    own: f64,
    own_streams: f64,
    others: f64,
    other_streams: f64,
    /// Taken first, whatever the load.
    standing: f64,
    /// The lane that takes most of it.
    lane: (f64, usize),
}

impl World<'_> {
    /// Records the capacity, provided that all lanes run.
    pub fn assess_capacity(&mut self, job: JobId) {
        let (now, run) = (self.now(), &self.jobs[job]);
        let stream = &run.stream;
        let flows: Option<Vec<_>> = stream
            .lanes
            .iter()
            .map(|lane| Some(&self.flows[lane.flow?]).filter(|flow| flow.warm_cap > 0.0))
            .collect();
        let Some(flows) = flows.filter(|flows| !flows.is_empty()) else { return };
        let mut weights: Vec<f64> = (0..flows.len())
            .map(|lane| self.mean_offered(job, lane, now).unwrap_or(stream.lanes[lane].rate))
            .collect();
        if weights.iter().all(|&weight| weight <= 0.0) {
            weights = stream.lanes.iter().map(|lane| lane.share).collect();
        }

        let mut uses = BTreeMap::<ResourceId, Use>::new();
        for (lane, (flow, &weight)) in flows.iter().zip(&weights).enumerate() {
            for demand in &flow.demands {
                let (entry, load) = (uses.entry(demand.resource).or_default(), weight * demand.per_unit);
                (entry.own, entry.own_streams) = (entry.own + load, entry.own_streams + demand.streams);
                entry.lane = if load > entry.lane.0 { (load, lane) } else { entry.lane };
            }
        }
        let uploads = self.setup(run.application).checkpoints.map(|settings| {
            let rate =
                self.snapshot_size(job, |lane| weights[lane] * settings.interval.0) / settings.interval;
            (self.route(job, Transfer::Upload).demands, rate.0)
        });
        let others = self.flows.iter().filter(|flow| flow.job != job).map(|flow| (&flow.demands, flow.rate));
        for (demands, rate) in others.chain(uploads.iter().map(|(demands, rate)| (demands, *rate))) {
            for demand in demands {
                uses.entry(demand.resource).and_modify(|entry| {
                    (entry.others, entry.other_streams) =
                        (entry.others + rate * demand.per_unit, entry.other_streams + demand.streams);
                });
            }
        }

        for taskmanager in self
            .taskmanagers
            .iter()
            .filter(|taskmanager| taskmanager.life == Life::Up && taskmanager.netty.is_some())
        {
            for resource in
                taskmanager.cpu_cap.into_iter().chain([self.machines[taskmanager.node].resources.cores])
            {
                uses.entry(resource)
                    .and_modify(|entry| entry.standing += self.simulation.constants.remote_cores);
            }
        }

        let by_threads = flows
            .iter()
            .zip(&weights)
            .enumerate()
            .map(|(lane, (flow, weight))| (flow.warm_cap / weight, flow.capped_by, lane));
        let by_resources = uses.iter().map(|(&resource, used)| {
            // Others keep what they use, but no more than their fair share.
            let total = self.engine.capacity(resource).total;
            let total = (total - used.standing).max(total * LEAST_CORES);
            let room =
                (total - used.others).max(total * used.own_streams / (used.own_streams + used.other_streams));
            (room / used.own, self.machines.cause(resource), used.lane.1)
        });
        let Some((factor, bottleneck, lane)) =
            by_threads.chain(by_resources).min_by(|a, b| a.0.total_cmp(&b.0))
        else {
            return;
        };
        let lanes: Vec<f64> =
            weights.iter().map(|weight| weight * factor * stream.housing.stepped_duty).collect();
        let (cause, queues) = (flows[lane].blame(bottleneck), self.queues(job));
        let rate = RecordRate(lanes.iter().sum());
        self.jobs[job].stream.capacity = Some(Sustainable {
            rate,
            lanes,
            cause,
            bottleneck,
            busy: queues.busy,
            latency: queues.slowest.latency,
        });
    }

    /// What a lane has been offered on average; none if its source is unlimited.
    pub fn mean_offered(&self, job: JobId, lane: usize, now: Instant) -> Option<f64> {
        let stream = &self.jobs[job].stream;
        let lane = &stream.lanes[lane];
        Some(stream.sources[lane.source].offered.as_ref()?.mean(now).0 * lane.share)
    }
}
