//! Putting a job's tasks in slots, with the buffers and the memory that they take there.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::recovery::Failure;
use crate::flink::Setup;
use crate::model::cost::Holding;
use crate::model::plan::buffers;
use crate::model::run::cluster::taskmanagers::Life;
use crate::model::run::{JobId, TaskManagerId, World};
use crate::results::{LimitKind, Outcome};
use crate::units::Bytes;

impl World<'_> {
    pub fn fill_slots(&mut self, job: JobId) {
        let (application, slots) = (self.jobs[job].application, self.jobs[job].graph().slots);
        for slot in 0..slots as usize {
            let current = self.jobs[job].hosts.get(slot).copied();
            if current.is_none_or(|host| self.taskmanagers[host].life != Life::Up) {
                let host = self.take_slot(application, Some(job)).expect("enough slots are free");
                let hosts = &mut self.jobs[job].hosts;
                if current.is_some() { hosts[slot] = host } else { hosts.push(host) }
            }
        }
    }

    /// Takes buffers and memory for a job that runs all at once.
    pub fn place_tasks(&mut self, job: JobId) -> Option<Failure> {
        let (plan, setup) = (self.jobs[job].plan().clone(), self.setup(self.jobs[job].application));
        let (hosts, pool) = (&self.jobs[job].hosts, setup.network.buffers);
        let needs = buffers::pipelined(&plan.graph, &setup.network, hosts);
        let mut held: BTreeMap<TaskManagerId, Holding> =
            hosts.iter().dedup().map(|&host| (host, Holding::default())).collect();
        for (vertex, costs) in plan.graph.vertices.iter().zip(&plan.costs) {
            let placed = vertex
                .slot_of
                .iter()
                .zip(&vertex.class_of)
                .map(|(&slot, &class)| (hosts[slot as usize], class));
            for (count, (host, class)) in placed.dedup_with_count() {
                let cost = &costs[class as usize];
                *held.entry(host).or_default() +=
                    (cost.holding + Holding { files: cost.shuffled, ..Holding::default() }) * count as f64;
            }
        }
        for (host, need) in &needs {
            held.entry(*host).or_default().buffers = need.required as f64;
        }
        let fills = needs.values().map(|need| {
            pool.saturating_sub(need.required) as f64 / (need.wanted - need.required).max(1) as f64
        });
        self.jobs[job].buffer_fill = fills.fold(1.0, f64::min);
        let held: Vec<_> = held.into_iter().collect();
        if plan.graph.is_streaming() && !plan.costs.is_empty() {
            self.house_state(job, held);
        } else {
            self.replace_holdings(job, held);
        }
        let worst = needs.keys().max_by_key(|host| self.taskmanagers[**host].holding.buffers as u64)?;
        self.short_of_buffers(job, *worst)
    }

    pub fn replace_holdings(&mut self, job: JobId, held: Vec<(TaskManagerId, Holding)>) {
        std::mem::take(&mut self.jobs[job].held)
            .into_iter()
            .for_each(|(host, holding)| self.hold(host, -holding));
        held.iter().for_each(|&(host, holding)| self.hold(host, holding));
        self.jobs[job].held = held;
    }

    pub fn short_of_buffers(&mut self, job: JobId, host: TaskManagerId) -> Option<Failure> {
        let taskmanager = &self.taskmanagers[host];
        let required = taskmanager.holding.buffers as u64;
        let tally = &mut self.jobs[job].tally;
        tally.buffers = tally.buffers.max(required as f64 / taskmanager.setup.network.buffers.max(1) as f64);
        let (cause, remedy) = buffer_shortage(&taskmanager.setup, required)?;
        let (place, message) = (self.taskmanager_name(host), format!("{cause}; {remedy}"));
        Some(Failure::new(Outcome::InsufficientBuffers, LimitKind::NetworkBuffers, place, message))
    }
}

/// The cause and the remedy, if `required` buffers do not fit the pool.
pub fn buffer_shortage(setup: &Setup, required: u64) -> Option<(String, String)> {
    let (pool, segment) = (setup.network.buffers, setup.network.segment);
    let mib = (segment * required).0.div_ceil(Bytes::mib(1).0);
    (required > pool).then(|| {
        let cause =
            format!("a TaskManager's tasks must reserve {required} network buffers, and its pool has {pool}");
        (cause, format!("give it at least {required} buffers ({mib} MiB of network memory), or fewer slots"))
    })
}
