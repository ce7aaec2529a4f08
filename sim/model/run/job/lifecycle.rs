//! A job's life, from submission through deployment to its end.

use std::rc::Rc;

use itertools::Itertools;

use super::recovery::Failure;
use super::{Phase, Step};
use crate::engine::TimerId;
use crate::model::cost::{self, Costs};
use crate::model::plan::Records;
use crate::model::run::bounded::staged::Staged;
use crate::model::run::cluster::machines::Cause;
use crate::model::run::cluster::taskmanagers::Life;
use crate::model::run::log::Subject;
use crate::model::run::{Event, Extent, JobId, World};
use crate::results::{EventKind, Limit, LimitKind, Outcome};
use crate::units::{Seconds, Volume};

/// A stream that starts late still runs for this long, or until its windows have fired, so that it can be judged.
const LEAST_RUN: Seconds = Seconds(600.0);

impl World<'_> {
    pub fn submit(&mut self, job: JobId) {
        let run = &mut self.jobs[job];
        if run.phase == Phase::Future {
            (run.phase, run.submitted) = (Phase::Queued, self.engine.now());
            self.unscheduled.push(run.application);
            let mode = run.input.mode;
            self.note(EventKind::Submitted, Subject::Job(job), None, || format!("{mode} job"));
        }
    }

    pub fn costs(&self, job: JobId, vertices: &[usize], records: &[Records]) -> Result<Costs, Limit> {
        let (plan, setup) = (self.jobs[job].plan(), self.setup(self.jobs[job].application));
        cost::costs(
            &plan.graph,
            &plan.stages,
            &setup,
            &self.simulation.constants,
            vertices,
            records,
            self.now(),
        )
    }

    /// The JobManager takes the job on.
    pub fn admit(&mut self, job: JobId) {
        if self.jobs[job].plan.is_none() {
            return self.end_job(job, None);
        }
        // Too little managed memory shows only once tasks run, so it is kept until then.
        let vertices = (0..self.jobs[job].graph().vertices.len()).collect_vec();
        match self.costs(job, &vertices, &self.jobs[job].plan().records) {
            Ok(costs) => {
                Rc::get_mut(self.jobs[job].plan.as_mut().expect("checked above"))
                    .expect("not yet shared")
                    .costs = costs
            }
            Err(limit) => {
                self.jobs[job].failure = Some(Failure { outcome: Outcome::InsufficientManagedMemory, limit })
            }
        }
        let (plan, application) = (self.jobs[job].plan().clone(), self.jobs[job].application);
        if plan.graph.staged {
            self.jobs[job].staged = Staged::new(&plan.graph);
        }
        self.acquire(job);
        let (setup, need) = (self.setup(application), self.jobmanager_need(job));
        let live = &mut self.applications[application].jobmanager_live;
        *live += need;
        let (live, heap) = (*live, setup.jobmanager.jvm.heap);
        self.jobs[job].tally.jobmanager = Some(live / heap.volume().max(Volume(1.0)));
        if live > heap.volume() && self.extent != Extent::Deploy {
            let why = if setup.scheduling.edges_per_pair {
                "; before Flink 1.13 it keeps an object for each pair of shuffling subtasks"
            } else {
                ""
            };
            let message = format!(
                "{} subtasks need ~{live} of the JobManager's heap, which is {heap}{why}",
                plan.graph.tasks()
            );
            self.end_job(
                job,
                Some(Failure::new(Outcome::OutOfMemory, LimitKind::JobmanagerHeap, "JobManager", message)),
            );
        }
    }

    /// Subtasks, and the pairs of them that this version keeps track of.
    fn graph_size(&self, job: JobId) -> (f64, f64) {
        let (graph, setup) = (self.jobs[job].graph(), self.setup(self.jobs[job].application));
        (graph.tasks(), if setup.scheduling.edges_per_pair { graph.pairs() } else { 0.0 })
    }

    fn jobmanager_need(&self, job: JobId) -> Volume {
        let (constants, (tasks, pairs)) = (&self.simulation.constants, self.graph_size(job));
        constants.jobmanager_heap_per_task * tasks + constants.jobmanager_heap_per_pair * pairs
    }

    pub fn acquire(&mut self, job: JobId) {
        let application = self.jobs[job].application;
        self.jobs[job].phase = Phase::Acquiring;
        self.unscheduled.push(application);
        self.step_after(job, self.setup(application).scheduling.slot_request_timeout, Step::SlotTimeout);
    }

    pub fn step_after(&mut self, job: JobId, delay: Seconds, step: Step) -> TimerId {
        self.after(delay, Event::Step(job, self.jobs[job].epoch, step))
    }

    pub fn step(&mut self, job: JobId, step: Step) {
        match step {
            Step::SlotTimeout => self.slot_timeout(job),
            Step::Deployed if self.jobs[job].is_streaming() => self.restore_state(job),
            Step::Deployed | Step::Restored => self.run_tasks(job),
            Step::Detected => self.detect_failure(job),
            Step::Restart => self.acquire(job),
            Step::Trigger => self.trigger_checkpoint(job),
            Step::BarriersThrough => self.upload_checkpoint(job),
            Step::Uploaded => self.complete_checkpoint(job),
            Step::CheckpointTimeout => self.abort_checkpoint(job),
        }
    }

    fn slot_timeout(&mut self, job: JobId) {
        let run = &self.jobs[job];
        let is_waiting = run.phase == Phase::Acquiring
            || (run.phase == Phase::Running && run.slots == 0 && run.graph().staged);
        if !is_waiting {
            return;
        }
        // A stream that has run before is restarted for as long as it takes, and so is judged when the run ends.
        if !self.applications[run.application].is_settled(&self.yarn) {
            self.step_after(
                job,
                self.setup(run.application).scheduling.slot_request_timeout.max(Seconds(1.0)),
                Step::SlotTimeout,
            );
            self.outlives_setback(job);
        } else if !(run.is_streaming() && run.started.is_some()) {
            self.end_job(job, Some(self.unscheduled_job(job)));
        }
    }

    pub fn unscheduled_job(&self, job: JobId) -> Failure {
        let run = &self.jobs[job];
        let needed = run
            .plan
            .as_ref()
            .filter(|plan| !plan.graph.staged)
            .map_or(1, |plan| plan.graph.slots - run.slots);
        self.too_few_slots(run.application, needed)
    }

    pub fn try_to_deploy(&mut self, job: JobId) {
        let (plan, application) = (self.jobs[job].plan().clone(), self.jobs[job].application);
        let held = self.jobs[job].slots;
        let needed = if plan.graph.staged { u32::from(held == 0) } else { plan.graph.slots - held };
        if self.applications[application].free_slots < needed {
            return;
        }
        let is_first = self.jobs[job].started.is_none();
        if !plan.graph.staged {
            self.fill_slots(job);
        }
        // Voids the time-out.
        self.jobs[job].epoch += 1;
        self.jobs[job].phase = Phase::Deploying;
        if is_first {
            self.jobs[job].started = Some(self.now());
            self.begin_timeline(job);
        }
        let failure = (!plan.graph.staged).then(|| self.place_tasks(job)).flatten();
        if let Some(failure) = failure.or_else(|| self.jobs[job].failure.take()) {
            return self.end_job(job, Some(failure));
        }
        if self.extent == Extent::Deploy {
            return if plan.graph.staged { self.run_tasks(job) } else { self.end_job(job, None) };
        }
        let (constants, (tasks, pairs)) = (&self.simulation.constants, self.graph_size(job));
        let mut delay = constants.deploy_time
            + constants.deploy_time_per_task * tasks
            + constants.deploy_time_per_pair * pairs;
        if is_first && plan.graph.is_streaming() {
            self.extend_run(job, delay);
        } else if is_first {
            delay += plan.graph.job.overhead;
        }
        self.step_after(job, delay, Step::Deployed);
    }

    /// Streams end together.
    fn extend_run(&mut self, job: JobId, deploying: Seconds) {
        let slides =
            self.jobs[job].input.operators.iter().filter_map(|operator| Some(operator.window?.slide));
        let least = slides.fold(LEAST_RUN, Seconds::max);
        let (running, duration) = (self.now() + deploying, self.simulation.duration);
        let end = self.streams_end.map_or(running + duration, |end| end.max(running + duration.min(least)));
        self.streams_end = Some(end);
        self.engine.schedule(end, Event::End);
    }

    fn run_tasks(&mut self, job: JobId) {
        let now = self.now();
        let run = &mut self.jobs[job];
        run.phase = Phase::Running;
        let (slots, staged, streaming) = (run.slots, run.graph().staged, run.is_streaming());
        if let Some(since) = run.failures.down_since.take() {
            run.failures.downtime += now - since;
            run.bounded.blame(Cause::Recovery, since, now);
            self.note(EventKind::Restarted, Subject::Job(job), Some(now - since), || {
                "processing resumes".into()
            });
        } else {
            run.bounded.begin(run.started.unwrap_or(now), now);
            self.note(EventKind::Started, Subject::Job(job), None, || {
                if staged { "stage by stage".into() } else { format!("in {slots} slots") }
            });
        }
        if streaming {
            self.run_stream(job);
        } else if staged {
            self.unscheduled.push(self.jobs[job].application);
        } else {
            self.run_stage(job, 0);
        }
    }

    /// Records the job's result and gives back all that it holds.
    pub fn end_job(&mut self, job: JobId, failure: Option<Failure>) {
        let run = &mut self.jobs[job];
        if run.phase == Phase::Done {
            return;
        }
        let (application, was_admitted) = (run.application, run.tally.jobmanager.is_some());
        run.failure = failure.or(run.failure.take());
        let (kind, message) = run.failure.as_ref().map_or((EventKind::Finished, String::new()), |failure| {
            (EventKind::Failed, failure.limit.message.clone())
        });
        self.note(kind, Subject::Job(job), None, || message);
        self.jobs[job].result = Some(self.summarize(job, None));
        let run = &mut self.jobs[job];
        (run.phase, run.epoch) = (Phase::Done, run.epoch + 1);
        self.stop_tasks(job, None);
        self.drop_results(job);
        let keeps_its_slots = self.extent == Extent::Deploy && self.jobs[job].is_streaming();
        if !keeps_its_slots {
            self.replace_holdings(job, Vec::new());
            for (count, host) in std::mem::take(&mut self.jobs[job].hosts).into_iter().dedup_with_count() {
                if self.taskmanagers[host].life == Life::Up {
                    self.free_slots(job, host, count as u32);
                }
            }
        }
        if was_admitted {
            let need = self.jobmanager_need(job);
            self.applications[application].jobmanager_live -= need;
        }
        self.unscheduled.push(application);
        self.close_if_done(application);
    }
}
