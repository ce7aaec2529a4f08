//! Bounded jobs: where their time goes, and the stages of one that runs all at once.

pub mod staged;

use std::mem::discriminant;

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
    /// The run time, split by what held back the work that ended each stretch of it.
    pub blamed: Vec<(Cause, Seconds)>,
    blamed_until: Instant,
    /// By vertex: when its first subtask started and its last one ended.
    pub spans: Vec<Option<(Instant, Instant)>>,
}

impl Bounded {
    pub fn begin(&mut self, started: Instant, now: Instant) {
        self.blamed_until = started;
        self.blame(Cause::Overhead, now);
    }

    /// Like resources of different nodes count as one.
    pub fn blame(&mut self, cause: Cause, now: Instant) {
        let time = now - std::mem::replace(&mut self.blamed_until, now);
        let is_alike = |known: &Cause| {
            if let Cause::Thread(_) = cause {
                *known == cause
            } else {
                discriminant(known) == discriminant(&cause)
            }
        };
        match self.blamed.iter_mut().find(|(known, _)| is_alike(known)) {
            Some(entry) => *entry = (cause, entry.1 + time),
            None => self.blamed.push((cause, time)),
        }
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
        bounded.blame(flow.main_cause(), now);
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
