//! Bounded jobs: where their time goes, and the stages of one that runs all at once.

pub mod staged;

use std::mem::discriminant;

use indexmap::IndexMap;

use super::cluster::machines::Cause;
use super::flow::sites::Crew;
use super::flow::{Flow, Purpose};
use super::log::Subject;
use super::{FlowId, JobId, World};
use crate::results::EventKind;
use crate::units::{Instant, Seconds, Volume};

#[derive(Default)]
pub struct Bounded {
    /// Of a job that runs all at once: the current stage and what is left of it.
    stage: u32,
    flows: Vec<FlowId>,
    began: Instant,
    /// The critical path so far: when each stretch of it ends, and what held it back.
    path: Vec<(Instant, Cause)>,
    /// By vertex: when its first subtask started and its last one ended.
    pub spans: Vec<Option<(Instant, Instant)>>,
}

impl Bounded {
    pub fn begin(&mut self, started: Instant, now: Instant) {
        self.began = started;
        self.blame(Cause::Overhead, started, now);
    }

    /// Work that ends now takes the place of whatever ended while it ran, which the job did not wait for.
    pub fn blame(&mut self, cause: Cause, from: Instant, now: Instant) {
        let overtaken = self.path.partition_point(|&(end, _)| end <= from);
        let cut = self.path.get(overtaken).map(|&(_, cause)| (from, cause));
        self.path.truncate(overtaken);
        self.path.extend(cut.into_iter().chain([(now, cause)]));
    }

    /// What held the critical path back for longest, and for how long. Like resources of different nodes count as one.
    pub fn main_cause(&self) -> Option<(Cause, Seconds)> {
        let (mut totals, mut from) = (IndexMap::new(), self.began);
        for &(end, cause) in &self.path {
            let vertex = if let Cause::Thread(vertex) = cause { Some(vertex) } else { None };
            let total = totals.entry((discriminant(&cause), vertex)).or_insert((cause, Seconds::ZERO));
            *total = (cause, total.1 + (end - std::mem::replace(&mut from, end)));
        }
        totals.into_values().max_by(|a, b| a.1.0.total_cmp(&b.1.0))
    }

    pub fn is_active(&mut self, vertex: usize, now: Instant) {
        self.spans.resize(self.spans.len().max(vertex + 1), None);
        self.spans[vertex].get_or_insert((now, now)).1 = now;
    }
}

impl World<'_> {
    pub fn flow_done(&mut self, id: FlowId) {
        let (flow, now) = (self.stop_flow(id), self.now());
        let (job, bounded) = (flow.job, &mut self.jobs[flow.job].bounded);
        bounded.blame(flow.main_cause(), flow.began, now);
        if let Purpose::Stage(Some(execution)) = flow.purpose {
            return self.advance_execution(job, execution);
        }
        bounded.flows.retain(|&other| other != id);
        if bounded.flows.is_empty() {
            let stage = bounded.stage;
            self.mark_active(job, stage);
            self.note(EventKind::StageFinished, Subject::Job(job), None, || format!("stage {}", stage + 1));
            self.run_stage(job, stage + 1);
        }
    }

    /// Extends the spans of the vertices that work in a stage, and returns them.
    fn mark_active(&mut self, job: JobId, stage: u32) -> Vec<usize> {
        let (now, plan) = (self.now(), self.jobs[job].plan().clone());
        let vertices: Vec<usize> =
            (0..plan.costs.len()).filter(|&vertex| plan.costs[vertex][0].in_stage(stage).is_some()).collect();
        vertices.iter().for_each(|&vertex| self.jobs[job].bounded.is_active(vertex, now));
        vertices
    }

    /// Each stage waits for all of the one before.
    pub fn run_stage(&mut self, job: JobId, stage: u32) {
        let plan = self.jobs[job].plan().clone();
        if stage == plan.stages.count() {
            return self.end_job(job, None);
        }
        let vertices = self.mark_active(job, stage);
        vertices.iter().for_each(|&vertex| self.note_spill(job, vertex, Some(stage)));
        self.jobs[job].bounded.stage = stage;
        for subtasks in self.crews(job, &vertices, stage) {
            let sites = self.sites(
                job,
                &Crew { vertices: &vertices, subtasks: subtasks.as_deref(), stage },
                &plan.costs,
                &plan.records,
            );
            let flow = self.start_flow(Flow::new(job, Purpose::Stage(None), sites));
            self.jobs[job].bounded.flows.push(flow);
        }
        if self.jobs[job].bounded.flows.is_empty() {
            self.run_stage(job, stage + 1);
        }
    }

    pub fn stop_stage(&mut self, job: JobId) {
        for flow in std::mem::take(&mut self.jobs[job].bounded.flows) {
            self.stop_flow(flow);
        }
    }

    /// Lists that a vertex spills, if it first does in this stage or, given none, in any.
    pub fn note_spill(&mut self, job: JobId, vertex: usize, stage: Option<u32>) {
        let plan = self.jobs[job].plan().clone();
        let mut spilling = plan.costs[vertex]
            .iter()
            .flat_map(|cost| &cost.stages)
            .filter(|(_, work)| work.spilled > Volume::ZERO);
        if spilling.next().is_some_and(|&(first, _)| stage.is_none_or(|stage| stage == first)) {
            self.note(EventKind::Spill, Subject::Job(job), None, || {
                format!("`{}` outgrows its managed memory", plan.graph.name(vertex))
            });
        }
    }
}
