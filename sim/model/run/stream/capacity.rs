//! How far a stream's load could grow, with its sources and lanes in given proportions.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;

use super::transfer::{Route, Transfer};
use crate::engine::{Demand, ResourceId};
use crate::model::run::cluster::machines::{Cause, LEAST_CORES};
use crate::model::run::cluster::taskmanagers::Life;
use crate::model::run::{JobId, World};
use crate::units::{ByteRate, Instant, NodeId, RecordRate, Seconds};

/// Less of a resource than this share is a rounding error, and no other job.
const TRACE: f64 = 1e-6;

/// The most that a stream could sustain.
#[derive(Clone)]
pub struct Sustainable {
    pub rate: RecordRate,
    /// The load whose proportions that has.
    pub load: RecordRate,
    /// By lane.
    pub lanes: Vec<f64>,
    /// What stops it there, and the resource or thread that this fills.
    pub cause: Cause,
    pub bottleneck: Cause,
    /// Whether other jobs take some of that resource.
    pub is_shared: bool,
    pub slow_node: Option<(NodeId, f64)>,
}

impl Sustainable {
    /// The factor by which the load could grow.
    pub fn factor(&self) -> f64 {
        self.rate / self.load
    }
}

/// What some activities take of one resource in a second.
#[derive(Clone, Copy, Default)]
struct Taken {
    load: f64,
    streams: f64,
}

impl Taken {
    fn add(&mut self, demand: &Demand, rate: f64) {
        self.load += demand.per_unit * rate;
        self.streams += demand.streams;
    }
}

/// The whole cluster's use of each resource at one moment.
#[derive(Default)]
pub struct Usage {
    by_flows: HashMap<ResourceId, Taken>,
    /// Taken first, whatever the load.
    standing: HashMap<ResourceId, f64>,
}

/// One stream's use of one resource.
#[derive(Default)]
struct Use {
    present: Taken,
    /// Under the load that is being judged.
    supposed: Taken,
    checkpoints: Taken,
    /// The lane that takes most of it, and how much.
    lane: usize,
    by_lane: f64,
}

/// A thread or a resource, and the factor by which it lets the load grow.
struct Bound {
    factor: f64,
    cause: Cause,
    lane: usize,
    is_shared: bool,
}

impl World<'_> {
    pub fn usage(&self) -> Usage {
        let mut usage = Usage::default();
        for flow in self.flows.iter() {
            for demand in &flow.demands {
                usage.by_flows.entry(demand.resource).or_default().add(demand, flow.rate);
            }
        }
        let connected = self.taskmanagers.iter().filter(|it| it.life == Life::Up && it.netty.is_some());
        for taskmanager in connected {
            for resource in
                taskmanager.cpu_cap.into_iter().chain([self.machines[taskmanager.node].resources.cores])
            {
                *usage.standing.entry(resource).or_default() += self.simulation.constants.remote_cores;
            }
        }
        usage
    }

    /// Records the capacity in the sources' mean proportions, and the queues, provided that all lanes run.
    pub fn assess_capacity(&mut self, job: JobId, usage: &Usage) {
        let (now, lanes) = (self.now(), &self.jobs[job].stream.lanes);
        let mut loads = (0..lanes.len())
            .map(|lane| self.mean_offered(job, lane, now).unwrap_or(lanes[lane].rate))
            .collect_vec();
        if loads.iter().all(|&load| load <= 0.0) {
            loads = lanes.iter().map(|lane| lane.share).collect();
        }
        if let Some(capacity) = self.sustainable(job, &loads, usage) {
            self.jobs[job].stream.queues = Some(self.queues(job));
            self.jobs[job].stream.capacity = Some(capacity);
        }
    }

    /// With the lanes in the proportions of `loads`; none unless all of them run.
    pub fn sustainable(&self, job: JobId, loads: &[f64], usage: &Usage) -> Option<Sustainable> {
        let run = &self.jobs[job];
        let running = |flow| Some(&self.flows[flow]).filter(|flow| flow.warm_cap > 0.0);
        let flows: Vec<_> = run.stream.lanes.iter().map(|lane| running(lane.flow?)).collect::<Option<_>>()?;
        if flows.is_empty() {
            return None;
        }
        let mut uses = BTreeMap::<ResourceId, Use>::new();
        for (lane, (flow, &load)) in flows.iter().zip(loads).enumerate() {
            for demand in &flow.demands {
                let used = uses.entry(demand.resource).or_default();
                used.present.add(demand, flow.rate);
                used.supposed.add(demand, load);
                if load * demand.per_unit > used.by_lane {
                    (used.lane, used.by_lane) = (lane, load * demand.per_unit);
                }
            }
        }
        let mut by_uploads = None;
        if let Some(settings) = self.setup(run.application).checkpoints {
            let uploaded =
                self.snapshot_size(job, |lane| loads[lane] * settings.interval.0) / settings.interval;
            let route = self.route(job, Transfer::Upload);
            by_uploads = self.upload_bound(job, &route, loads);
            for demand in &route.demands {
                uses.entry(demand.resource).and_modify(|used| used.checkpoints.add(demand, uploaded.0));
            }
        }

        let by_threads = flows.iter().zip(loads).enumerate().map(|(lane, (flow, load))| Bound {
            factor: flow.warm_cap / load,
            cause: flow.capped_by,
            lane,
            is_shared: false,
        });
        let by_resources = uses.iter().map(|(&resource, used)| self.bound(resource, used, usage));
        let Bound { factor, cause, lane, is_shared } =
            by_threads.chain(by_resources).chain(by_uploads).min_by(|a, b| a.factor.total_cmp(&b.factor))?;
        let lanes = loads.iter().map(|load| load * factor * run.stream.housing.stepped_duty).collect_vec();
        Some(Sustainable {
            rate: RecordRate(lanes.iter().sum()),
            load: RecordRate(loads.iter().sum()),
            lanes,
            cause: flows[lane].blame(cause),
            bottleneck: cause,
            slow_node: self.slow_node(job),
            is_shared,
        })
    }

    /// Incremental checkpoints that upload less than is written grow, up to all of RocksDB's files. If those cannot be
    /// uploaded within the time-out, that limits the load.
    fn upload_bound(&self, job: JobId, route: &Route, loads: &[f64]) -> Option<Bound> {
        let timeout = self
            .setup(self.jobs[job].application)
            .checkpoints
            .filter(|settings| settings.incremental)?
            .timeout;
        let through =
            |demand: &Demand| ByteRate(self.engine.capacity(demand.resource).total / demand.per_unit);
        let most = route.demands.iter().map(through).fold(route.most, ByteRate::min);
        let files = self.total_state(job) * self.simulation.constants.rocksdb_space_amplification;
        let written = self.state_written(job, |lane| loads[lane]) / Seconds(1.0);
        (files / most > timeout).then(|| Bound {
            factor: most / written,
            cause: Cause::Store,
            lane: 0,
            is_shared: false,
        })
    }

    /// Other jobs and checkpoints keep what they use, but no more than their fair share.
    fn bound(&self, resource: ResourceId, used: &Use, usage: &Usage) -> Bound {
        let whole = self.engine.capacity(resource).total;
        let total = (whole - usage.standing.get(&resource).unwrap_or(&0.0)).max(whole * LEAST_CORES);
        let all = usage.by_flows[&resource];
        let by_others = all.load - used.present.load;
        let fair_share = total * used.present.streams / (all.streams + used.checkpoints.streams);
        let room = (total - by_others - used.checkpoints.load).max(fair_share);
        Bound {
            factor: room / used.supposed.load,
            cause: self.machines.cause(resource),
            lane: used.lane,
            is_shared: by_others > whole * TRACE,
        }
    }

    /// What a lane has been offered on average; none if its source is unlimited.
    pub fn mean_offered(&self, job: JobId, lane: usize, now: Instant) -> Option<f64> {
        let stream = &self.jobs[job].stream;
        let lane = &stream.lanes[lane];
        Some(stream.sources[lane.source].offered.as_ref()?.mean(now).0 * lane.share)
    }
}
