//! Builds a scenario in code, and sweeps the slots of its TaskManagers.

use slotsim::input::{Exchange, Input, Job, Kind, Mode, Operator};
use slotsim::results::Metric;
use slotsim::units::{Seconds, Volume};
use slotsim::{Detail, Options, Origin, Scenario, simulate};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let origin = Origin::Flag("the example".into());
    let mut scenario = Scenario::empty(&Options::default())?;
    for (path, value) in [
        ("cluster.nodes", "4"),
        ("cluster.cores", "32"),
        ("cluster.memory", "128 GiB"),
        ("flink.version", "1.20"),
        ("flink.parallelism", "80"),
        ("flink.taskmanager_memory", "30000 MB"),
    ] {
        scenario.set(path, value, &origin)?;
    }
    let read =
        Operator { records: 240e6, record_size: Some(Volume(100.0)), ..Operator::new("read", Kind::Source) };
    let sort = Operator {
        inputs: vec![Input { operator: 0, exchange: Exchange::Hash }],
        cpu: Seconds(1.5e-6),
        ..Operator::new("sort", Kind::Sort)
    };
    let job = Job::new("nightly-sort", Mode::Batch, vec![read, sort]);

    for slots in [20, 24, 30] {
        scenario.set_number("flink.slots", slots.into(), &origin)?;
        let mut simulation = scenario.simulation()?;
        simulation.applications[0].jobs.push(job.clone());
        let result = &simulate(&simulation, Detail::Summary)?.jobs[0];
        let runtime = result.metrics.get(Metric::RuntimeS).map(|time| Metric::RuntimeS.show(time));
        println!(
            "{slots} slots: {}, because {}",
            runtime.unwrap_or(result.outcome.to_string()),
            result.limit.message
        );
    }
    Ok(())
}
