//! Jobs in one session, and applications on one cluster.

use slotsim::results::{EventKind, Metric, Outcome};

use super::{CLUSTER, IDEAL, SORT, STREAM, figure, run};
use crate::support::assert_near;

fn renamed(job: &str, name: &str) -> String {
    job.replace("name = \"job\"", &format!("name = \"{name}\""))
}

#[test]
fn cores_are_shared_by_the_thread_so_a_costly_job_does_not_starve_a_cheap_one() {
    let changes = [
        "flink.slots=16",
        "flink.taskmanagers=4",
        "cluster.vcores=16",
        "-Dtaskmanager.load-balance.mode=SLOTS",
        "work.cpu=1 ms",
        "job.cheap.operator.work.cpu=100 us",
    ];
    let run = run(&[CLUSTER, STREAM, &renamed(STREAM, "cheap"), IDEAL], &changes);
    assert_near(figure(&run.jobs[0], Metric::ThroughputRps), 16_000.0, 1e-3);
    assert_near(figure(&run.jobs[1], Metric::ThroughputRps), 160_000.0, 1e-3);
}

#[test]
fn a_job_takes_slots_as_they_free_up() {
    let changes = ["flink.taskmanagers=4", "job.job.mode=dataset", "read.wait=10 us", "read.selectivity=0"];
    let run = run(&[CLUSTER, SORT, &renamed(STREAM, "next"), IDEAL], &changes);
    assert_near(figure(&run.jobs[1], Metric::StartupS), figure(&run.jobs[0], Metric::StartupS) + 100.0, 1e-3);
}

#[test]
fn idle_taskmanagers_are_given_back() {
    let run = run(
        &[CLUSTER, SORT, &renamed(STREAM, "small"), IDEAL],
        &["job.small.parallelism=8", "read.records=1000"],
    );
    assert_eq!(run.deployments[0].taskmanagers, 5);
    assert_eq!(run.events.iter().filter(|event| event.kind == EventKind::ContainerReleased).count(), 4);
}

fn application(name: &str, arrival: &str) -> String {
    let jobs = renamed(SORT, name)
        .replace("[[job", "[[application.job")
        .replace("io = ", "wait = \"10 us\"\nselectivity = 0\nio = ");
    format!("[[application]]\nname = \"{name}\"\narrival = \"{arrival}\"\n{jobs}")
}

#[test]
fn an_application_waits_for_the_containers_of_another() {
    let changes = ["cluster.memory=20 GiB", "yarn.yarn.scheduler.capacity.maximum-am-resource-percent=1"];
    let run = run(&[CLUSTER, &application("first", "0 s"), &application("second", "30 s"), IDEAL], &changes);
    assert!(run.jobs.iter().all(|job| job.outcome == Outcome::Ok));
    let first_ends = figure(&run.jobs[0], Metric::StartupS) + figure(&run.jobs[0], Metric::RuntimeS);
    assert!((4.0..8.0).contains(&(30.0 + figure(&run.jobs[1], Metric::StartupS) - first_ends)));
}

#[test]
fn a_full_queue_of_the_capacity_scheduler_rejects_an_application() {
    let applications =
        [("first", "0 s"), ("second", "30 s"), ("third", "1 h")].map(|(name, at)| application(name, at));
    let run = run(
        &[CLUSTER, &applications.concat(), IDEAL],
        &["yarn.yarn.scheduler.capacity.maximum-applications=1"],
    );
    let outcomes: Vec<_> = run.jobs.iter().map(|job| job.outcome).collect();
    assert_eq!(outcomes, [Outcome::Ok, Outcome::InvalidConfig, Outcome::Ok]);
}
