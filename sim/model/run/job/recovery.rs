//! What a job does after a failure: stop, wait to notice it, and restart or give up.

use std::collections::VecDeque;

use super::{Phase, Step};
use crate::flink::RestartStrategy;
use crate::model::run::log::Subject;
use crate::model::run::{JobId, TaskManagerId, World};
use crate::results::{EventKind, Limit, LimitKind, Outcome};
use crate::units::{Instant, Seconds};

/// A job that its own sizing has brought down this often, with no checkpoint between, will never get further.
const HOPELESS: u32 = 3;
/// Random faults can come so often that a job never starts or never finishes, and the run must still end.
const MOST_SETBACKS: u32 = 100;

/// How a job fails, and why.
#[derive(Clone)]
pub struct Failure {
    pub outcome: Outcome,
    pub limit: Limit,
}

impl Failure {
    pub fn new(outcome: Outcome, kind: LimitKind, place: impl Into<String>, message: String) -> Self {
        Self { outcome, limit: Limit { kind, place: place.into(), message } }
    }

    /// Whether the job's own sizing caused it, and not a fault from outside.
    fn is_own(&self) -> bool {
        self.limit.kind != LimitKind::Failure
    }
}

#[derive(Default)]
pub struct Failures {
    pub restarts: u32,
    pub downtime: Seconds,
    pub down_since: Option<Instant>,
    pub is_noticed: bool,
    /// The latest, and the first that the job's own sizing caused.
    pub last: Option<Failure>,
    pub own: Option<Failure>,
    pub without_progress: u32,
    /// Failures and time-outs of a bounded job, or of a stream that has not yet started.
    setbacks: u32,
    /// Those that the restart strategy still counts.
    counted: VecDeque<Instant>,
}

impl Failures {
    /// For how long it has been down, if it is.
    pub fn down_for(&self, now: Instant) -> Seconds {
        self.down_since.map_or(Seconds::ZERO, |since| now - since)
    }

    /// The delay before the next restart; none if the strategy gives up.
    fn restart_delay(&mut self, strategy: RestartStrategy, now: Instant) -> Option<Seconds> {
        match strategy {
            RestartStrategy::FailureRate { interval, .. } => {
                self.counted.retain(|&then| now - then <= interval)
            }
            RestartStrategy::ExponentialDelay { reset_after, .. }
                if self.counted.back().is_some_and(|&last| now - last > reset_after) =>
            {
                self.counted.clear()
            }
            _ => {}
        }
        let earlier = self.counted.len() as u32;
        self.counted.push_back(now);
        match strategy {
            RestartStrategy::None => None,
            RestartStrategy::FixedDelay { attempts: allowed, delay }
            | RestartStrategy::FailureRate { failures: allowed, delay, .. } => {
                (earlier < allowed).then_some(delay)
            }
            RestartStrategy::ExponentialDelay { initial, multiplier, maximum, attempts, .. } => {
                (earlier < attempts).then(|| (initial * multiplier.powf(earlier.into())).min(maximum))
            }
        }
    }
}

impl World<'_> {
    /// Stops what depends on a lost TaskManager, or everything.
    pub fn stop_tasks(&mut self, job: JobId, lost: Option<TaskManagerId>) {
        match &self.jobs[job].plan {
            None => {}
            Some(plan) if plan.graph.staged => self.cancel_executions(job, lost),
            Some(plan) if plan.graph.is_streaming() => self.stop_lanes(job, lost),
            Some(_) => self.stop_stage(job),
        }
    }

    pub fn interrupt(&mut self, job: JobId, lost: Option<TaskManagerId>, failure: Failure) {
        self.stop_tasks(job, lost);
        let run = &mut self.jobs[job];
        (run.phase, run.epoch) = (Phase::Down, run.epoch + 1);
        run.failures.down_since.get_or_insert(self.engine.now());
        (run.failures.last, run.failures.is_noticed) = (Some(failure), false);
    }

    /// Counts a setback, and ends the job if there have been too many. Returns whether it goes on.
    pub fn outlives_setback(&mut self, job: JobId) -> bool {
        let run = &mut self.jobs[job];
        run.failures.setbacks += u32::from(!run.is_streaming() || run.started.is_none());
        if run.failures.setbacks > MOST_SETBACKS {
            let message = format!(
                "failures come faster than the job can start or finish: it was set back {MOST_SETBACKS} times"
            );
            let failure = Failure::new(Outcome::RestartLoop, LimitKind::Failure, &run.input.name, message);
            self.end_job(job, Some(failure));
        }
        self.jobs[job].phase != Phase::Done
    }

    pub fn fail_job(
        &mut self,
        job: JobId,
        lost: Option<TaskManagerId>,
        failure: Failure,
        noticed_after: Seconds,
    ) {
        let failures = &mut self.jobs[job].failures;
        if failure.is_own() {
            failures.own.get_or_insert_with(|| failure.clone());
        }
        // What fails while the job is down is part of the same restart.
        if self.jobs[job].phase == Phase::Down {
            return self.stop_tasks(job, lost);
        }
        self.jobs[job].failures.without_progress += u32::from(failure.is_own());
        self.interrupt(job, lost, failure);
        if self.outlives_setback(job) {
            self.step_after(job, noticed_after, Step::Detected);
        }
    }

    pub fn detect_failure(&mut self, job: JobId) {
        let (now, application) = (self.now(), self.jobs[job].application);
        let strategy = self.setup(application).recovery.restart;
        let failures = &mut self.jobs[job].failures;
        let (delay, since) =
            (failures.restart_delay(strategy, now), failures.down_since.map(|since| now - since));
        let is_hopeless = failures.without_progress >= HOPELESS;
        failures.is_noticed = true;
        let (own, last) = (failures.own.clone(), failures.last.clone());
        self.note(EventKind::FailureDetected, Subject::Job(job), since, || {
            last.as_ref().map_or(String::new(), |last| last.limit.place.clone())
        });
        if let Some(delay) = delay.filter(|_| !is_hopeless) {
            self.jobs[job].failures.restarts += 1;
            self.unscheduled.push(application);
            self.step_after(job, delay, Step::Restart);
            return;
        }
        let outside = last.map(|mut last| {
            if strategy == RestartStrategy::None {
                last.limit.message += ", and without a restart strategy the job ends; enable checkpoints or set restart-strategy.type";
            } else {
                last.outcome = Outcome::RestartLoop;
                last.limit.message += ", and the restart strategy allows no more attempts";
            }
            last
        });
        self.end_job(job, own.or(outside));
    }
}
