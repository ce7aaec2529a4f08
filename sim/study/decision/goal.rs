//! Whether a deployment meets the goal, and by how much it misses.

use itertools::Itertools;

use super::Subject;
use crate::flink::Platform;
use crate::model::Detail;
use crate::model::input::{Mode, Simulation};
use crate::origin::Problems;
use crate::results::decision::Miss;
use crate::results::{JobResult, Metric, Outcome, Run};
use crate::scenario::Goal;
use crate::study::node_loss::{losing, moment};
use crate::units::{ApplicationId, Bytes, Dimension, Seconds, counted};

/// The goal must still be met with the workload's costs multiplied by this.
pub const WORSE: f64 = 1.1;
const WHEN_WORSE: &str = "with costs 10% worse";

/// A missed goal, with what a search can learn from it.
#[derive(Clone)]
pub struct Failure {
    pub miss: Miss,
    /// How many of the runs with worse costs it passed first. The more, the closer it is to the goal.
    pub passed: usize,
    /// How far it is from the goal, as a share; infinite if the job does not run.
    pub gap: f64,
    /// The job that misses.
    pub job: JobResult,
}

/// The same simulation with each time and size of the application's operators 10% larger.
pub fn worse(simulation: &Simulation, id: ApplicationId) -> Simulation {
    let mut simulation = simulation.clone();
    for operator in simulation.applications[id.0].jobs.iter_mut().flat_map(|job| &mut job.operators) {
        for time in [&mut operator.cpu, &mut operator.background, &mut operator.wait] {
            *time = *time * WORSE;
        }
        let state = &mut operator.state;
        state.growth = state.growth * WORSE;
        let optional =
            [&mut operator.record_size, &mut operator.garbage, &mut state.access, &mut state.churn];
        for volume in optional.into_iter().flatten().chain([&mut state.size]) {
            *volume = *volume * WORSE;
        }
        for size in [&mut operator.heap, &mut operator.native_memory] {
            *size = Bytes((size.volume() * WORSE).0 as u64);
        }
    }
    simulation
}

/// Tries the hardest conditions first, as a search wants; also returns the run with worse costs.
pub fn judge(subject: &Subject, goal: &Goal) -> Result<(Run, Option<Failure>), Problems> {
    let (run, failure) = with_worse_costs(subject, goal)?;
    Ok((run, if failure.is_some() { failure } else { as_given(subject, goal)? }))
}

/// Tries the plainest conditions first, as a reader wants.
pub fn first_failure(subject: &Subject, goal: &Goal) -> Result<Option<Failure>, Problems> {
    as_given(subject, goal)?
        .map_or_else(|| Ok(with_worse_costs(subject, goal)?.1), |failure| Ok(Some(failure)))
}

fn as_given(subject: &Subject, goal: &Goal) -> Result<Option<Failure>, Problems> {
    Ok(failure(&subject.run(&subject.simulation, Detail::Summary)?, subject.id, goal, ""))
}

fn with_worse_costs(subject: &Subject, goal: &Goal) -> Result<(Run, Option<Failure>), Problems> {
    let (simulation, id) = (worse(&subject.simulation, subject.id), subject.id);
    let run = subject.run(&simulation, Detail::Summary)?;
    let mut found = failure(&run, id, goal, &format!("{WHEN_WORSE}, "));
    if goal.survive_nodes > 0
        && let (None, Some(at)) = (&found, moment(&simulation, &run))
    {
        let condition = format!("{WHEN_WORSE} and {} lost, ", counted(goal.survive_nodes, "node"));
        // The one run shows the headroom that is left afterwards, and the other the recovery.
        let disturbed =
            [on_fewer_nodes(&simulation, goal.survive_nodes), losing(&simulation, goal.survive_nodes, at)];
        for (passed, disturbed) in (1..).zip(disturbed) {
            if found.is_none() {
                found = failure(&subject.run(&disturbed, Detail::Summary)?, id, goal, &condition)
                    .map(|failure| Failure { passed, ..failure });
            }
        }
    }
    Ok((run, found))
}

/// Without the largest nodes, and without the standalone TaskManagers that were on them. One node always stays.
fn on_fewer_nodes(simulation: &Simulation, lost: u32) -> Simulation {
    let mut simulation = simulation.clone();
    let (nodes, groups) = (simulation.cluster.nodes(), &mut simulation.cluster.groups);
    for _ in 0..lost.min(nodes - 1) {
        if let Some(largest) = groups.iter_mut().max_by_key(|group| (group.cores, group.memory)) {
            largest.nodes -= 1;
        }
        groups.retain(|group| group.nodes > 0);
    }
    for flink in simulation.applications.iter_mut().map(|application| &mut application.flink) {
        if flink.platform == Platform::Standalone
            && let Some(count) = &mut flink.taskmanagers
        {
            *count = count.saturating_sub(count.div_ceil(nodes) * lost).max(1);
        }
    }
    // Scripted faults may name nodes that are gone, and the other run has them.
    simulation.incidents.clear();
    simulation
}

/// The application's job that is furthest from the goal.
fn failure(run: &Run, id: ApplicationId, goal: &Goal, condition: &str) -> Option<Failure> {
    let jobs = run.jobs_of(id);
    let shortfalls =
        jobs.flat_map(|job| shortfalls(job, goal).into_iter().map(move |(gap, text)| (gap, text, job)));
    let (gap, text, job) = shortfalls.min_by(|a, b| b.0.total_cmp(&a.0))?;
    let miss = Miss { shortfall: format!("{condition}{} {text}", job.job), limit: job.limit.clone() };
    Some(Failure { miss, passed: 0, gap, job: job.clone() })
}

fn shortfalls(job: &JobResult, goal: &Goal) -> Vec<(f64, String)> {
    if !job.outcome.runs() {
        return vec![(f64::INFINITY, format!("fails ({})", job.outcome))];
    }
    let figure = |metric: Metric| job.metrics.get(metric).map(|value| value * metric.unit());
    let mut found = Vec::new();
    for (metric, most, verb) in [
        (Metric::RuntimeS, goal.runtime, "takes"),
        (Metric::MaxLagS, goal.max_lag, "lags by"),
        (Metric::CheckpointMaxMs, goal.checkpoint_time, "has a checkpoint of"),
    ] {
        let spare = if metric == Metric::RuntimeS { 1.0 + goal.headroom.unwrap_or(0.0) } else { 1.0 };
        if let Some((time, most)) = figure(metric).map(Seconds).zip(most.map(|most| most / spare))
            && time > most
        {
            found.push((time / most - 1.0, format!("{verb} ~{time}, against {most}")));
        }
    }
    if goal.checkpoint_time.is_some()
        && let Some(failed @ 1.0..) = figure(Metric::CheckpointsFailed)
    {
        found.push((1.0, format!("has {} time out", counted(failed, "checkpoint"))));
    }
    if goal.no_spill
        && let Some(spilled @ 1.0..) = figure(Metric::SpillBytes)
    {
        let excess = figure(Metric::ManagedPressure).unwrap_or(0.0) - 1.0;
        found.push((excess.max(0.0), format!("spills ~{}", Metric::SpillBytes.show(spilled))));
    }
    let (headroom, wanted) = (figure(Metric::Headroom).filter(|_| job.streaming), goal.headroom);
    let gap = headroom.map_or(0.0, |headroom| (1.0 + wanted.unwrap_or(0.0)) / (1.0 + headroom) - 1.0);
    let share = |share| Dimension::Share.show(share);
    match (headroom, wanted) {
        _ if job.outcome == Outcome::Lagging => found.push((gap.max(0.0), "falls behind".into())),
        (Some(headroom), Some(wanted)) if headroom < wanted => {
            found.push((gap, format!("has ~{} headroom, against {}", share(headroom), share(wanted))));
        }
        _ => {}
    }
    found
}

/// The least of the jobs': a stream's spare capacity, or a batch job's time to spare before the deadline.
pub fn headroom(run: &Run, id: ApplicationId, goal: Option<&Goal>) -> Option<f64> {
    let of_job = |job: &JobResult| match job.streaming {
        _ if !job.outcome.runs() => None,
        true => job.metrics.get(Metric::Headroom),
        false => Some(goal?.runtime?.0 / job.metrics.get(Metric::RuntimeS)? - 1.0),
    };
    run.jobs_of(id).filter_map(of_job).reduce(f64::min)
}

/// The goal in words.
pub fn describe(subject: &Subject, goal: &Goal) -> String {
    let streams = subject.application().jobs.iter().any(|job| job.mode == Mode::Streaming);
    let parts = [
        streams.then(|| goal.rate.map_or("keep up with the load".into(), |rate| format!("sustain {rate}"))),
        goal.runtime
            .map(|runtime| format!("finish within {runtime}"))
            .or((!streams).then(|| "finish".into())),
        goal.headroom.map(|headroom| format!("keep {} headroom", Dimension::Share.show(headroom))),
        goal.max_lag.map(|lag| format!("lag by at most {lag}")),
        goal.checkpoint_time.map(|time| format!("checkpoint within {time}")),
        goal.no_spill.then(|| "never spill".into()),
        (goal.survive_nodes > 0)
            .then(|| format!("survive the loss of {}", counted(goal.survive_nodes, "node"))),
    ];
    format!("{}, also {WHEN_WORSE}", parts.into_iter().flatten().join(", "))
}
