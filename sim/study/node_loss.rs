//! What losing a node does.

use crate::model::input::{Fault, Incident, Simulation};
use crate::model::{Detail, SimulationError, simulate};
use crate::results::decision::NodeLoss;
use crate::results::{JobResult, Metric, Outcome, Run};
use crate::units::{Instant, Seconds};

/// Runs again with the busiest node lost for good. Empty if the cluster has one node, or no job of `undisturbed` runs.
pub fn node_loss(simulation: &Simulation, undisturbed: &Run) -> Result<Vec<NodeLoss>, SimulationError> {
    let Some(at) = moment(simulation, undisturbed).filter(|_| simulation.cluster.nodes() > 1) else {
        return Ok(Vec::new());
    };
    let run = simulate(&losing(simulation, 1, at), Detail::Summary)?;
    let ran = undisturbed.jobs.iter().zip(run.jobs).filter(|(before, _)| before.outcome.runs());
    Ok(ran.map(|(before, result)| NodeLoss { at, summary: summary(before, &result), result }).collect())
}

/// Halfway through the longest batch job, or else a quarter into the streams, which leaves them time to catch up.
pub(super) fn moment(simulation: &Simulation, undisturbed: &Run) -> Option<Instant> {
    let inputs = simulation.applications.iter().flat_map(|app| app.jobs.iter().map(move |job| (app, job)));
    let moments = inputs.zip(&undisturbed.jobs).filter(|(_, result)| result.outcome.runs()).map(
        |((app, job), result)| {
            let seconds = |metric| result.metrics.get(metric).map(Seconds);
            let start = app.arrival + job.submit_after + seconds(Metric::StartupS).unwrap_or_default();
            let runtime = seconds(Metric::RuntimeS);
            (runtime, start + runtime.map_or(simulation.duration / 4.0, |runtime| runtime / 2.0))
        },
    );
    moments.reduce(|longest, next| if next.0 > longest.0 { next } else { longest }).map(|(_, at)| at)
}

/// The same simulation, with that many nodes lost together.
pub(super) fn losing(simulation: &Simulation, nodes: u32, at: Instant) -> Simulation {
    let loss = Incident::new(at, Fault::LoseNode);
    let mut simulation = simulation.clone();
    simulation.incidents.extend(std::iter::repeat_n(loss, nodes as usize));
    simulation
}

fn summary(before: &JobResult, after: &JobResult) -> String {
    let more = |metric| {
        Seconds(after.metrics.get(metric).unwrap_or(0.0) - before.metrics.get(metric).unwrap_or(0.0))
    };
    let delay = more(if after.streaming { Metric::DowntimeS } else { Metric::RuntimeS });
    match after.outcome {
        Outcome::Lagging => format!("back in ~{delay}, lagging"),
        Outcome::Ok if delay <= Seconds::ZERO => "no delay".into(),
        Outcome::Ok if after.streaming => format!("back in ~{delay}"),
        Outcome::Ok => format!("ends ~{delay} later"),
        failure => format!("fails: {failure}"),
    }
}
