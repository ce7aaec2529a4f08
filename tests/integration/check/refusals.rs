//! A rule that cannot mean what it says is an error, and never a pass.

use super::{Bench, NO_SPILL, SLOTS};

#[test]
fn faults_in_a_rule_name_their_line() {
    let that = |formula: &str| format!("{SLOTS}[[assert]]\nthat = '{formula}'\n");
    let trend = |rest: &str| format!("{SLOTS}[[assert]]\nfigure = 'runtime_s'\n{rest}\n");
    for (rule, line, words) in [
        (that("spil_bytes == 0"), ":6", "did you mean `spill_bytes`"),
        (that("true or flink.slot > 0"), ":6", "slots"),
        (that("outcome != \"out-of-memroy\""), ":6", "did you mean `out-of-memory`"),
        (that("outcome == ok"), ":6", "in quotes"),
        (that("ours.runtime_s > 0"), ":6", "strategies"),
        (that("spill_bytes < 5 s"), ":6", "unlike units"),
        (that("task_heap_per_slot_bytes >= 512"), ":6", "unlike units"),
        (that("runtime_s"), ":6", "not a condition"),
        (that("true") + "where = 'slots > 99'", ":6", "covers no point"),
        (that("true") + "wher = 'slots > 99'", ":7", "did you mean `where`"),
        (that("true") + "[[assert.known_failure]]", ":7", "has no `reason`"),
        (trend("along = 'flink.slots'\nis = 'flatt'"), ":8", "did you mean `flat`"),
        (trend("along = 'flink.slots'\nis = 'flat'\nwithin = 2"), ":9", "\"2%\""),
        (trend("along = 'flink.parallelism'\nis = 'flat'"), ":7", "does not vary"),
        (trend("along = 'flink.slots'\nis = 'flat'\nwhere = 'slots == 20'"), ":6", "covers no point"),
        (trend("along = 'flink.slots'\nis = 'flat'\n[sizing]\nslots = 20"), ":7", "sets it again"),
        (format!("[sweep]\nflink.slot = [1]\n{NO_SPILL}"), ":4", "slots"),
        (format!("[sweep]\nflink.slots = []\n{NO_SPILL}"), ":4", "is empty"),
        (format!("[set]\nflink.version = 1.20\n{NO_SPILL}"), ":4", "has no quotes"),
        (that("true") + "within = '2%'", ":7", "has no `within`"),
        (trend("is = 'flat'"), ":5", "has no `along`"),
        (
            format!("[sweep]\nflink.config.taskmanager.memory.netwrk.max = ['1g']\n{NO_SPILL}"),
            ":4",
            "network.max",
        ),
        (format!("job = 'srot'\n{NO_SPILL}"), ":3", "sort"),
        (format!("strategies = ['emrr']\n{NO_SPILL}"), ":3", "did you mean `emr`"),
        (format!("format = 2\n{NO_SPILL}"), ":3", "newer slotsim"),
        (format!("[tolerance]\nruntime_s = '1 GiB'\n{NO_SPILL}"), ":4", "no tolerance"),
        (format!("[sweep]\nseed = '1..400'\nflink.slots = '1..400'\n{NO_SPILL}"), ":", "limit of 100000"),
        (SLOTS.into(), ":", "asserts nothing"),
    ] {
        let output = Bench::new(&rule).check(&[]);
        let is_told =
            output.stderr.contains(&format!("rules/fits.toml{line}")) && output.stderr.contains(words);
        assert!(output.status == 2 && output.stdout.is_empty() && is_told, "{rule}\n{}", output.stderr);
    }
}

#[test]
fn no_rules_are_an_error() {
    let bench = Bench::new(NO_SPILL);
    assert_eq!(bench.write("rules/fits.toml", "# nothing yet").check(&[]).status, 2);
    assert!(bench.write("rules/fits.toml", super::JOB).check(&[]).stderr.contains("a scenario, not a rule"));
    std::fs::remove_file(bench.0.path("rules/fits.toml")).unwrap();
    assert_eq!(bench.check(&[]).status, 2);
}
