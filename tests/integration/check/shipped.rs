//! The rules of `scenarios/rules/`, their baseline and their page.

use std::fs;
use std::path::Path;

use super::Bench;
use crate::support::{Folder, slotsim};

const REFRESH: &str =
    "cargo run -- check scenarios/rules --save-baseline scenarios/rules/baseline.json --out docs";

#[test]
fn the_rules_the_baseline_and_the_page_are_true() {
    let (out, docs) = (tempfile::tempdir().unwrap(), Path::new(env!("CARGO_MANIFEST_DIR")).join("docs"));
    let folder = out.path().to_str().unwrap();
    let output = slotsim(&[
        "check",
        "scenarios/rules",
        "--baseline",
        "scenarios/rules/baseline.json",
        "--out",
        folder,
    ]);
    assert_eq!(output.status, 0, "{}{}\nIf this is meant, run: {REFRESH}", output.stdout, output.stderr);
    let page = |folder: &Path| fs::read_to_string(folder.join("tuning-rules.md")).unwrap();
    assert!(page(out.path()) == page(&docs), "docs/tuning-rules.md is out of date; run: {REFRESH}");
    let charts = |folder: &Path| {
        let entries = folder.join("tuning-rules").read_dir().unwrap();
        itertools::sorted(entries.map(|entry| entry.unwrap().file_name())).collect::<Vec<_>>()
    };
    assert_eq!(charts(out.path()), charts(&docs));
    assert_eq!(charts(&docs).len(), page(&docs).matches("\n## ").count(), "each rule has a chart");
}

#[test]
fn less_managed_memory_breaks_the_rule_of_30000_mb() {
    let rule = "scenarios/rules/taskmanager-30000-mb.toml";
    let output = slotsim(&["check", rule, "--set", "flink.managed_fraction=0.2", "--format", "json"]);
    let assertion = &output.json()["rules"][0]["assertions"][0];
    assert_eq!((output.status, &assertion["violations"]), (1, &1.into()));
    let example = &assertion["counterexample"];
    assert_eq!(example["point"], "taskmanager-memory, sort 24 GB, flink.taskmanager_memory = 30000 MB");
    assert!(Bench::new("").reproduce(&example["command"])["spill_bytes"].as_f64() > Some(0.0));
}

#[test]
fn a_built_in_scenario_brings_its_trace() {
    let rule = "claim = 'c'\nscenarios = 'load-trace'\n[sweep]\n[[assert]]\nthat = 'peak_offered_rps > 0'";
    Folder::holding(&[("rule.toml", rule)]).slotsim("check rule.toml");
}

#[test]
fn the_manuals_example_passes_and_without_its_known_failure_fails_as_shown() {
    let manual = include_str!("../../../docs/checks.md");
    let example = manual.split("```toml\n").nth(1).unwrap().split("```").next().unwrap();
    Folder::holding(&[("rules/sort.toml", example)]).slotsim("check rules");
    let (violated, _) = example.split_once("[[assert.known_failure]]").unwrap();
    let output = Folder::holding(&[("rules/sort.toml", violated)]).attempt("check rules");
    let shown = manual.split("and:\n\n```\n").nth(1).unwrap().split("```").next().unwrap();
    assert!(output.status == 1 && output.stdout.contains(shown), "{}", output.stdout);
}
