//! Batch jobs with blocking exchanges: subtasks run in waves, and leave their results in files.

use std::collections::{BTreeMap, VecDeque};

use indexmap::IndexMap;
use itertools::Itertools;

use crate::model::cost::Holding;
use crate::model::plan::{Graph, buffers};
use crate::model::run::flow::sites::Site;
use crate::model::run::flow::{Flow, Purpose};
use crate::model::run::job::{Phase, Step};
use crate::model::run::log::Subject;
use crate::model::run::{Extent, FlowId, JobId, TaskManagerId, World};
use crate::results::EventKind;
use crate::units::Volume;

#[derive(Default)]
pub struct Staged {
    vertices: Vec<VertexRun>,
    /// The unfinished vertices whose inputs are all there.
    runnable: Vec<usize>,
    /// By number.
    executions: BTreeMap<usize, Execution>,
    started: usize,
}

#[derive(Default)]
struct VertexRun {
    waiting: VecDeque<u32>,
    done: u32,
    /// The finished subtasks whose files are kept, and the size of those, by where they ran.
    results: BTreeMap<TaskManagerId, (Vec<u32>, Volume)>,
    /// How many nodes that is, once all have finished.
    nodes: usize,
    /// Whether its files were dropped because all their readers had finished.
    is_released: bool,
}

/// Like subtasks of one vertex, started together on one TaskManager.
struct Execution {
    vertex: usize,
    subtasks: Vec<u32>,
    host: TaskManagerId,
    holding: Holding,
    /// How many of the task's stages have begun, and the flow of the last.
    begun: usize,
    flow: Option<FlowId>,
}

impl Staged {
    pub fn new(graph: &Graph) -> Self {
        let vertices = graph
            .vertices
            .iter()
            .map(|vertex| VertexRun { waiting: (0..vertex.parallelism).collect(), ..VertexRun::default() });
        let mut staged = Self { vertices: vertices.collect(), ..Self::default() };
        staged.find_runnable(graph);
        staged
    }

    fn is_done(&self, graph: &Graph, vertex: usize) -> bool {
        self.vertices[vertex].done == graph.vertices[vertex].parallelism
    }

    fn has_inputs(&self, graph: &Graph, vertex: usize) -> bool {
        graph.vertices[vertex].inputs.iter().all(|&edge| self.is_done(graph, graph.edges[edge].from))
    }

    fn find_runnable(&mut self, graph: &Graph) {
        let unfinished = (0..self.vertices.len()).filter(|&vertex| !self.is_done(graph, vertex));
        self.runnable = unfinished.filter(|&vertex| self.has_inputs(graph, vertex)).collect();
    }

    fn is_needed(&self, graph: &Graph, vertex: usize) -> bool {
        graph.vertices[vertex].outputs.iter().any(|&edge| !self.is_done(graph, graph.edges[edge].to))
    }

    pub fn ready_subtasks(&self) -> u32 {
        self.runnable.iter().map(|&vertex| self.vertices[vertex].waiting.len() as u32).sum()
    }

    /// Whether the job runs tasks there, or keeps results that are still to be read.
    pub fn depends_on(&self, host: TaskManagerId) -> bool {
        self.executions.values().any(|execution| execution.host == host)
            || self.vertices.iter().any(|vertex| vertex.results.contains_key(&host))
    }

    /// The class of each running subtask group, with its vertex.
    pub fn running(&self) -> impl Iterator<Item = (usize, u32)> {
        self.executions.values().map(|execution| (execution.vertex, execution.subtasks[0]))
    }
}

impl World<'_> {
    /// Starts ready subtasks in the free slots.
    pub fn dispatch(&mut self, job: JobId) {
        let (plan, application) = (self.jobs[job].plan().clone(), self.jobs[job].application);
        let graph = &plan.graph;
        let mut groups = IndexMap::<(usize, TaskManagerId, u32), Vec<u32>>::new();
        for vertex in self.jobs[job].staged.runnable.clone() {
            let staged = &self.jobs[job].staged;
            if self.applications[application].free_slots == 0 {
                break;
            }
            if staged.vertices[vertex].waiting.len() as u32 == graph.vertices[vertex].parallelism {
                self.note_spill(job, vertex, None);
            }
            while let Some(&subtask) = self.jobs[job].staged.vertices[vertex].waiting.front()
                && let Some(host) = self.take_slot(application, Some(job))
            {
                self.jobs[job].staged.vertices[vertex].waiting.pop_front();
                groups
                    .entry((vertex, host, graph.vertices[vertex].class_of[subtask as usize]))
                    .or_default()
                    .push(subtask);
            }
        }
        if groups.is_empty() && self.jobs[job].slots == 0 {
            self.step_after(job, self.setup(application).scheduling.slot_request_timeout, Step::SlotTimeout);
        }
        let (network, now) = (&self.setup(application).network, self.now());
        let (first, hosts) =
            (self.jobs[job].staged.started, groups.keys().map(|&(_, host, _)| host).dedup().collect_vec());
        for ((vertex, host, class), subtasks) in groups {
            let staged = &mut self.jobs[job].staged;
            let local = |producer: usize| {
                staged.vertices[producer].results.get(&host).map_or(0, |(subtasks, _)| subtasks.len() as u32)
            };
            let buffers = buffers::staged(graph, network, vertex, subtasks[0], local) as f64;
            let cost = &plan.costs[vertex][class as usize];
            let holding = (cost.holding + Holding { buffers, files: cost.shuffled, ..Holding::default() })
                * subtasks.len() as f64;
            staged
                .executions
                .insert(staged.started, Execution { vertex, subtasks, host, holding, begun: 0, flow: None });
            staged.started += 1;
            self.jobs[job].bounded.is_active(vertex, now);
            self.hold(host, holding);
        }
        let worst = hosts.into_iter().max_by_key(|&host| self.taskmanagers[host].holding.buffers as u64);
        if let Some(failure) = worst.and_then(|host| self.short_of_buffers(job, host)) {
            return self.end_job(job, Some(failure));
        }
        for execution in first..self.jobs[job].staged.started {
            self.advance_execution(job, execution);
        }
    }

    /// Begins an execution's next stage, or finishes it.
    pub fn advance_execution(&mut self, job: JobId, number: usize) {
        let plan = self.jobs[job].plan().clone();
        let staged = &self.jobs[job].staged;
        let execution = &staged.executions[&number];
        let vertex = &plan.graph.vertices[execution.vertex];
        let cost = &plan.costs[execution.vertex][vertex.class_of[execution.subtasks[0] as usize] as usize];
        let next =
            cost.stages.get(execution.begun).filter(|_| self.extent != Extent::Deploy).map(|(_, work)| {
                let producers = vertex
                    .inputs
                    .iter()
                    .map(|&edge| &plan.graph.edges[edge])
                    .map(|edge| &staged.vertices[edge.from]);
                let (hosts, nodes) = producers.fold((1, 1), |(hosts, nodes), producer| {
                    (producer.results.len().max(hosts), producer.nodes.max(nodes))
                });
                let mut site = Site::new(execution.host);
                site.add(work, execution.vertex, execution.subtasks.len());
                site.fetch_from(hosts, nodes);
                Flow::new(job, Purpose::Stage(Some(number)), vec![site])
            });
        let flow = next.map(|flow| self.start_flow(flow));
        let execution = self.jobs[job].staged.executions.get_mut(&number).expect("looked up above");
        (execution.begun, execution.flow) = (execution.begun + 1, flow);
        if flow.is_none() {
            let shuffled = cost.shuffled * execution.subtasks.len() as f64;
            self.finish_execution(job, number, shuffled);
        }
    }

    fn finish_execution(&mut self, job: JobId, number: usize, shuffled: Volume) {
        let (plan, now) = (self.jobs[job].plan().clone(), self.now());
        let graph = &plan.graph;
        let Execution { vertex, subtasks, host, .. } = self.end_execution(job, number);
        self.jobs[job].bounded.is_active(vertex, now);
        let progress = &mut self.jobs[job].staged.vertices[vertex];
        progress.done += subtasks.len() as u32;
        if !graph.vertices[vertex].outputs.is_empty() {
            self.taskmanagers[host].results += subtasks.len() as u32;
            let (kept, files) = progress.results.entry(host).or_default();
            kept.extend(subtasks);
            *files += shuffled;
            self.hold(host, Holding { files: shuffled, ..Holding::default() });
        }
        if !self.jobs[job].staged.is_done(graph, vertex) {
            return;
        }
        self.jobs[job].staged.find_runnable(graph);
        let progress = &mut self.jobs[job].staged.vertices[vertex];
        progress.nodes = progress.results.keys().map(|&host| self.taskmanagers[host].node).unique().count();
        let took = self.jobs[job].bounded.spans[vertex].map(|(first, last)| last - first);
        self.note(EventKind::StageFinished, Subject::Job(job), took, || graph.name(vertex));
        for producer in graph.vertices[vertex].inputs.iter().map(|&edge| graph.edges[edge].from) {
            if !self.jobs[job].staged.is_needed(graph, producer) {
                self.release_results(job, producer);
            }
        }
        if self.jobs[job].staged.runnable.is_empty() {
            self.end_job(job, None);
        }
    }

    fn end_execution(&mut self, job: JobId, number: usize) -> Execution {
        let execution = self.jobs[job].staged.executions.remove(&number).expect("an execution ends once");
        execution.flow.map(|flow| self.stop_flow(flow));
        self.hold(execution.host, -execution.holding);
        self.free_slots(job, execution.host, execution.subtasks.len() as u32);
        execution
    }

    fn release_results(&mut self, job: JobId, vertex: usize) {
        let progress = &mut self.jobs[job].staged.vertices[vertex];
        progress.is_released = true;
        for (host, (subtasks, files)) in std::mem::take(&mut progress.results) {
            self.hold(host, -Holding { files, ..Holding::default() });
            self.taskmanagers[host].results -= subtasks.len() as u32;
            self.watch_idle(host);
        }
    }

    pub fn drop_results(&mut self, job: JobId) {
        (0..self.jobs[job].staged.vertices.len()).for_each(|vertex| self.release_results(job, vertex));
    }

    /// Forgets all progress, once nothing runs.
    pub fn start_over(&mut self, job: JobId) {
        if self.jobs[job].graph().staged {
            self.drop_results(job);
            self.jobs[job].staged = Staged::new(self.jobs[job].graph());
        }
    }

    /// Cancels the subtasks on a lost TaskManager, or all. Results that were lost are made again, and their readers start over.
    pub fn cancel_executions(&mut self, job: JobId, lost: Option<TaskManagerId>) {
        let plan = self.jobs[job].plan().clone();
        let (graph, is_over) = (&plan.graph, self.jobs[job].phase == Phase::Done);
        let staged = &mut self.jobs[job].staged;
        for vertex in (0..staged.vertices.len()).rev().filter(|_| !is_over) {
            let is_needed = staged.is_needed(graph, vertex);
            let progress = &mut staged.vertices[vertex];
            let again = match lost.and_then(|host| progress.results.remove(&host)) {
                Some((subtasks, _)) => subtasks,
                None if progress.is_released && is_needed => {
                    (0..graph.vertices[vertex].parallelism).collect()
                }
                None => continue,
            };
            (progress.done, progress.is_released) = (progress.done - again.len() as u32, false);
            progress.waiting.extend(again);
        }
        staged.find_runnable(graph);
        let doomed = staged.executions.iter().filter(|(_, execution)| {
            lost.is_none_or(|host| host == execution.host) || !staged.has_inputs(graph, execution.vertex)
        });
        for number in doomed.map(|(&number, _)| number).collect_vec() {
            let execution = self.end_execution(job, number);
            self.jobs[job].staged.vertices[execution.vertex].waiting.extend(execution.subtasks);
        }
    }
}
