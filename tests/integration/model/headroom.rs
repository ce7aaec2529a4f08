//! Headroom and lag where they depend on the moment: mixed sources, neighbours and windows.

use slotsim::results::{LimitKind, Metric, Outcome};

use super::{CLUSTER, IDEAL, SORT, STREAM, figure, job, run};
use crate::support::assert_near;

fn with_second_source(fields: &str) -> String {
    format!("{STREAM}[[job.operator]]\nname = \"other\"\nkind = \"source\"\nio = \"none\"\n{fields}\n")
}

const BOTH: &str = r#"work.inputs=["read","other"]"#;

#[test]
fn headroom_follows_the_worst_mix_of_sources_however_long_the_run() {
    let stream = with_second_source(
        "wait = \"1 ms\"\ncpu = \"0 s\"\nrate = 8000\nload.steps = [{ at = \"20 min\", rate = 40000 }]",
    );
    for duration in ["duration=25 min", "duration=5 h"] {
        let result = job(&[CLUSTER, &stream, IDEAL], &[BOTH, "read.rate=1M", duration]);
        assert_eq!(result.outcome, Outcome::Lagging);
        assert_near(figure(&result, Metric::Headroom), 32_000.0 / 40_000.0 - 1.0, 1e-6);
    }
}

#[test]
fn peaks_at_different_times_do_not_add_up() {
    let stream = with_second_source("rate = 10000\nload.cycle = { swing = 0.8, peak_at = \"18 h\" }");
    let opposite = ["read.rate=10000", "read.load.cycle.swing=0.8", "read.load.cycle.peak_at=6 h"];
    let result = job(
        &[CLUSTER, &stream, IDEAL],
        &[&opposite[..], &[BOTH, "work.wait=1 ms", "duration=24 h"]].concat(),
    );
    assert_near(figure(&result, Metric::PeakOfferedRps), 20_000.0, 0.01);
    assert_near(figure(&result, Metric::Headroom), 32_000.0 / 20_000.0 - 1.0, 0.03);
}

#[test]
fn a_neighbour_that_ends_with_the_run_still_counts() {
    let neighbour = SORT.replace("name = \"job\"", "name = \"batch\"");
    let changes = [
        "flink.slots=16",
        "flink.taskmanagers=4",
        "cluster.vcores=16",
        "-Dtaskmanager.load-balance.mode=SLOTS",
        "read.rate=20000",
        "work.cpu=1 ms",
        "job.batch.operator.read.cpu=100 us",
        "job.batch.operator.read.selectivity=0",
    ];
    let run = run(&[CLUSTER, STREAM, &neighbour, IDEAL], &changes);
    let stream = &run.jobs[0];
    assert_eq!((stream.outcome, stream.limit.kind), (Outcome::Lagging, LimitKind::Cpu));
    assert!(stream.limit.message.contains("other jobs"), "{}", stream.limit.message);
    // Half of the 32 cores are its fair share.
    assert_near(figure(stream, Metric::CapacityRps), 16_000.0, 1e-3);
    run.jobs.iter().for_each(|job| assert_near(figure(job, Metric::CpuCores), 16.0, 0.01));
}

fn window(changes: &[&str]) -> slotsim::results::JobResult {
    let stream = STREAM.replace(
        "kind = \"sink\"\nexchange = \"hash\"\nio = \"none\"",
        "kind = \"window\"\nexchange = \"hash\"",
    );
    let sink = "[[job.operator]]\nname = \"out\"\nkind = \"sink\"\ncpu = \"0 s\"\nwait = \"1 ms\"\n";
    job(&[CLUSTER, &stream, sink, IDEAL], &[&["read.rate=64000", "work.selectivity=0.1"], changes].concat())
}

#[test]
fn a_window_that_outlasts_the_run_is_full() {
    assert_eq!(window(&["work.window=1 h", "work.state=40 GiB"]).outcome, Outcome::OutOfMemory);
}

#[test]
fn a_firing_holds_up_the_input_until_its_results_are_through() {
    for duration in ["duration=10 min", "duration=24 h"] {
        let result = window(&["work.window=1 min", duration]);
        assert_near(figure(&result, Metric::MaxLagS), 64_000.0 * 60.0 * 0.1 * 1e-3 / 32.0, 1e-6);
    }
}

#[test]
fn a_full_checkpoint_reads_what_the_page_cache_does_not_hold() {
    let changes = [
        "-Dstate.backend.type=rocksdb",
        "-Dexecution.checkpointing.interval=1 h",
        "-Dexecution.checkpointing.timeout=1 h",
    ];
    let more = [
        "work.state=400 GiB",
        "read.rate=1",
        "duration=3 h",
        "cluster.network=100 Gbit/s",
        "cluster.ram=32 GiB",
    ];
    let seconds =
        figure(&job(&[CLUSTER, STREAM], &[&changes[..], &more].concat()), Metric::CheckpointMs) / 1e3;
    // A node has 100 GiB to read at 200 MB/s, and its cache holds at most 32 of its 180 GiB of files.
    let uncached = 100.0 * f64::from(1 << 30) / 200e6;
    assert!((uncached * (1.0 - 32.0 / 180.0)..uncached).contains(&seconds), "{seconds}");
}

#[test]
fn the_reason_names_cache_misses_on_a_shared_thread_and_a_slow_node() {
    let changes =
        [BOTH, "read.rate=1M", "-Dstate.backend.type=rocksdb", "work.state=400 GiB", "cluster.disk=100 GB/s"];
    let slow = "[[event]]\nat = \"1 min\"\nslow = 0.9\nnode = 2\n";
    let limit = job(&[CLUSTER, &with_second_source("rate = 1000"), slow], &changes).limit;
    assert_eq!(limit.kind, LimitKind::ManagedMemory, "{}", limit.message);
    assert!(limit.message.ends_with("node 2 runs at 90% of its speed"), "{}", limit.message);
}

#[test]
fn a_slowdown_that_passes_is_the_tightest_moment() {
    let slow = "[[event]]\nat = \"2 min\"\nslow = 0.25\nnode = 2\nlasts = \"1 min\"\n";
    let result = job(&[CLUSTER, STREAM, IDEAL, slow], &["read.rate=16000", "work.cpu=1 ms"]);
    assert_eq!(result.outcome, Outcome::Ok);
    assert_near(figure(&result, Metric::Headroom), -0.5, 1e-6);
    assert!(result.limit.message.contains("node 2 runs at 25%"), "{}", result.limit.message);
}

#[test]
fn the_oldest_record_is_the_last_of_a_burst() {
    let burst = r#"load.bursts = [{ at = "5 min", lasts = "2 min", factor = 3 }]"#;
    let stream = STREAM.replacen("io = ", &format!("rate = 20000\n{burst}\nio = "), 1);
    let lasting = |duration| job(&[CLUSTER, &stream, IDEAL], &["work.wait=1 ms", duration]);
    assert_near(figure(&lasting("duration=1 h"), Metric::MaxLagS), 120.0 * (60_000.0 / 32_000.0 - 1.0), 1e-6);
    assert!(lasting("duration=9 min").limit.message.contains("still catching up"));
}

#[test]
fn a_store_that_cannot_take_what_rocksdb_writes_limits_the_load() {
    let at = |rate: f64| {
        let rocksdb = [
            "-Dstate.backend.type=rocksdb",
            "-Dexecution.checkpointing.incremental=true",
            "work.state=40 GiB",
        ];
        let rest =
            ["-Dexecution.checkpointing.interval=1 min", "cluster.checkpoint_store=5 MB/s", "duration=6 h"];
        job(&[CLUSTER, STREAM], &[&rocksdb[..], &rest, &[&format!("read.rate={rate}")]].concat())
    };
    let capacity = figure(&at(1000.0), Metric::CapacityRps);
    assert_eq!((at(capacity * 0.9).outcome, at(capacity * 1.1).outcome), (Outcome::Ok, Outcome::RestartLoop));
}
