//! From subtasks in slots to the work that a flow has on each TaskManager.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use itertools::{Either, Itertools};
use smallvec::SmallVec;

use crate::model::cost::{Costs, Work};
use crate::model::input::Exchange;
use crate::model::plan::{Edge, Records, Vertex};
use crate::model::run::{JobId, TaskManagerId, World};
use crate::units::{NodeId, Seconds, Volume};

/// What one unit of a flow takes on one TaskManager.
#[derive(Clone)]
pub struct Site {
    pub host: TaskManagerId,
    /// Of all its subtasks together.
    pub work: Work,
    /// The subtask whose thread takes longest.
    pub slowest: Thread,
    /// The CPU time of the subtask that takes most.
    pub hottest: Seconds,
    pub tasks: f64,
    /// Bytes through its network buffers.
    pub exchanged: Volume,
}

/// The parts of a subtask's [`Work`] that its thread spends time on.
#[derive(Clone, Copy, Default)]
pub struct Thread {
    pub vertex: usize,
    pub cpu: Seconds,
    pub wait: Seconds,
    pub awaited_io: Volume,
    pub random_reads: f64,
}

impl Site {
    pub fn new(host: TaskManagerId) -> Self {
        Self {
            host,
            work: Work::default(),
            slowest: Thread::default(),
            hottest: Seconds::ZERO,
            tasks: 0.0,
            exchanged: Volume::ZERO,
        }
    }

    pub fn add(&mut self, work: &Work, vertex: usize, count: usize) {
        self.work += *work * count as f64;
        self.tasks += count as f64;
        self.hottest = self.hottest.max(work.cpu);
        if work.cpu + work.wait >= self.slowest.cpu + self.slowest.wait {
            let Work { cpu, wait, awaited_io, random_reads, .. } = *work;
            self.slowest = Thread { vertex, cpu, wait, awaited_io, random_reads };
        }
    }

    /// Turns reads of shuffle files that lie on so many TaskManagers and nodes into CPU, disk and network work.
    pub fn fetch_from(&mut self, hosts: usize, nodes: usize) {
        let work = &mut self.work;
        let elsewhere = |places: usize| 1.0 - (places.max(1) as f64).recip();
        work.remote += (work.fetched + work.served) * elsewhere(hosts);
        work.cached_io.read += work.served;
        work.network_in += work.fetched * elsewhere(nodes);
        work.network_out += work.served * elsewhere(nodes);
    }

    /// Makes the unit `factor` times as large.
    pub fn scale(&mut self, factor: f64) {
        self.work = self.work * factor;
        let thread = &mut self.slowest;
        (thread.cpu, thread.wait) = (thread.cpu * factor, thread.wait * factor);
        (thread.awaited_io, thread.random_reads) = (thread.awaited_io * factor, thread.random_reads * factor);
        (self.hottest, self.exchanged) = (self.hottest * factor, self.exchanged * factor);
    }
}

/// The shares of an edge's bytes that pass through one TaskManager.
struct Crossing {
    all: f64,
    /// To or from other TaskManagers.
    remote: f64,
    /// From and to other nodes.
    inward: f64,
    outward: f64,
}

/// Subtasks that move together.
pub struct Crew<'a> {
    pub vertices: &'a [usize],
    /// The same subtasks of each of them; none means all.
    pub subtasks: Option<&'a [u32]>,
    pub stage: u32,
}

impl Crew<'_> {
    pub fn of(&self, vertex: &Vertex) -> impl Iterator<Item = u32> {
        self.subtasks.map_or(Either::Left(0..vertex.parallelism), |some| Either::Right(some.iter().copied()))
    }
}

impl World<'_> {
    fn host(&self, job: JobId, vertex: &Vertex, subtask: u32) -> TaskManagerId {
        self.jobs[job].hosts[vertex.slot_of[subtask as usize] as usize]
    }

    /// The independent groups of like subtasks, or one group of all if a shuffle couples them.
    pub fn crews(&self, job: JobId, vertices: &[usize], stage: u32) -> Vec<Option<Vec<u32>>> {
        let (graph, stages) = (self.jobs[job].graph(), &self.jobs[job].plan().stages);
        let vertices: Vec<&Vertex> = vertices.iter().map(|&vertex| &graph.vertices[vertex]).collect();
        let mut edges = vertices.iter().flat_map(|vertex| &vertex.inputs).map(|&edge| &graph.edges[edge]);
        let is_coupled = edges.any(|edge| {
            edge.exchange != Exchange::Forward && stages.pipelined_in(graph, edge) == Some(stage)
        });
        if is_coupled || !vertices.iter().map(|vertex| vertex.parallelism).all_equal() {
            return vec![None];
        }
        let mut crews = IndexMap::<SmallVec<[(TaskManagerId, u32); 2]>, Vec<u32>>::new();
        for subtask in 0..vertices.first().map_or(0, |vertex| vertex.parallelism) {
            let likeness = vertices
                .iter()
                .map(|vertex| (self.host(job, vertex, subtask), vertex.class_of[subtask as usize]));
            crews.entry(likeness.dedup().collect()).or_default().push(subtask);
        }
        crews.into_values().map(Some).collect()
    }

    /// The sites of a crew of a job that runs all at once. `records` are those that `costs` were made for.
    pub fn sites(&self, job: JobId, crew: &Crew, costs: &Costs, records: &[Records]) -> Vec<Site> {
        let (graph, stages) = (self.jobs[job].graph(), &self.jobs[job].plan().stages);
        let mut sites = BTreeMap::<TaskManagerId, Site>::new();
        for &index in crew.vertices {
            let vertex = &graph.vertices[index];
            let placed = crew
                .of(vertex)
                .map(|subtask| (self.host(job, vertex, subtask), vertex.class_of[subtask as usize]));
            for (count, (host, class)) in placed.dedup_with_count() {
                if let Some(work) = costs[index][class as usize].in_stage(crew.stage) {
                    sites.entry(host).or_insert_with(|| Site::new(host)).add(work, index, count);
                }
            }
        }
        let edges = crew
            .vertices
            .iter()
            .flat_map(|&vertex| &graph.vertices[vertex].inputs)
            .map(|&edge| &graph.edges[edge]);
        for edge in edges.filter(|edge| {
            records[edge.producer].emitted > 0.0 && stages.pipelined_in(graph, edge) == Some(crew.stage)
        }) {
            let bytes = graph.wire_size(edge) * records[edge.producer].emitted;
            let mut charge = |host: TaskManagerId, shares: Crossing| {
                let site = sites.entry(host).or_insert_with(|| Site::new(host));
                site.exchanged += bytes * shares.all;
                site.work.remote += bytes * shares.remote.max(0.0);
                site.work.network_in += bytes * shares.inward.max(0.0);
                site.work.network_out += bytes * shares.outward.max(0.0);
            };
            if edge.is_pointwise() {
                self.pointwise_traffic(job, edge, crew, &mut charge);
            } else {
                self.shuffle_traffic(job, edge, &mut charge);
            }
        }
        let mut sites: Vec<Site> = sites.into_values().collect();
        sites.iter_mut().for_each(|site| site.fetch_from(1, 1));
        sites.sort_by_key(|site| self.taskmanagers[site.host].node);
        sites
    }

    fn shuffle_traffic(&self, job: JobId, edge: &Edge, charge: &mut impl FnMut(TaskManagerId, Crossing)) {
        let graph = self.jobs[job].graph();
        let (producer, consumer) = (&graph.vertices[edge.from], &graph.vertices[edge.to]);
        let mut on_host = BTreeMap::<TaskManagerId, [f64; 2]>::new();
        for (side, (vertex, shares)) in
            [(producer, &producer.shares), (consumer, &edge.shares)].into_iter().enumerate()
        {
            for (host, shares) in
                &(0..).zip(shares.iter()).chunk_by(|&(subtask, _)| self.host(job, vertex, subtask))
            {
                on_host.entry(host).or_default()[side] += shares.map(|(_, share)| share).sum::<f64>();
            }
        }
        let mut on_node = BTreeMap::<NodeId, [f64; 2]>::new();
        for (host, [sent, received]) in &on_host {
            let node = on_node.entry(self.taskmanagers[*host].node).or_default();
            *node = [node[0] + sent, node[1] + received];
        }
        // Above 1 for a broadcast.
        let copies: f64 = on_host.values().map(|[_, received]| received).sum();
        for (&host, &[sent, received]) in &on_host {
            let [node_sent, node_received] = on_node[&self.taskmanagers[host].node];
            let remote = sent * (copies - received) + received * (1.0 - sent);
            let (inward, outward) = if on_node.len() > 1 {
                (received * (1.0 - node_sent), sent * (copies - node_received))
            } else {
                (0.0, 0.0)
            };
            charge(host, Crossing { all: sent + received, remote, inward, outward });
        }
    }

    fn pointwise_traffic(
        &self,
        job: JobId,
        edge: &Edge,
        crew: &Crew,
        charge: &mut impl FnMut(TaskManagerId, Crossing),
    ) {
        let graph = self.jobs[job].graph();
        let (producer, consumer) = (&graph.vertices[edge.from], &graph.vertices[edge.to]);
        let (wider, shares) = if producer.parallelism > consumer.parallelism {
            (producer, &producer.shares)
        } else {
            (consumer, &edge.shares)
        };
        let host = |vertex: &Vertex, channel: u32| {
            self.host(
                job,
                vertex,
                (u64::from(channel) * u64::from(vertex.parallelism) / u64::from(wider.parallelism)) as u32,
            )
        };
        for ((from, to), channels) in
            &crew.of(wider).chunk_by(|&channel| (host(producer, channel), host(consumer, channel)))
        {
            let share: f64 = channels.map(|channel| shares[channel as usize]).sum();
            let remote = if from == to { 0.0 } else { share };
            let across_nodes =
                if self.taskmanagers[from].node == self.taskmanagers[to].node { 0.0 } else { share };
            charge(from, Crossing { all: share, remote, inward: 0.0, outward: across_nodes });
            charge(to, Crossing { all: share, remote, inward: across_nodes, outward: 0.0 });
        }
    }
}
