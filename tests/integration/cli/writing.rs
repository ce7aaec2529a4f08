//! Whatever stops a command, the earlier output stays as it was, and nothing is left beside it.

use std::io::Read;
use std::process::Stdio;

use super::folder;
use crate::support::{Folder, Output};

/// Minutes of work, which only a command that stops early gets through.
const ENDLESS: &str = "run s.toml --vary flink.slots=1..1000 --vary seed=1..1000 --format csv --out o";
const RULE: &str =
    "format = 1\nclaim = 'Fast'\nscenarios = ['s.toml']\n[[assert]]\nthat = 'taskmanagers > 0'";

/// Each writes into `o`.
const WRITERS: [&str; 7] = [
    "run s.toml --out o",
    "compare s.toml --out o",
    "recommend s.toml --set goal.runtime=1min --out o",
    "explain s.toml --out o",
    "check rule.toml --junit o/junit.xml --save-baseline o/baseline.json --out o",
    "new load-trace -o o/new.toml",
    "import --command 'yarn-session.sh -s 8 -tm 16g' --flink 1.20 -o o/imported.toml",
];

fn with_a_rule() -> Folder {
    let folder = folder();
    folder.write("rule.toml", RULE);
    folder
}

#[track_caller]
fn assert_refused(output: &Output, words: &str) {
    assert!(output.status == 2 && output.stderr.contains(words), "{}: {}", output.status, output.stderr);
}

#[test]
fn a_full_disk_changes_nothing() {
    let folder = with_a_rule();
    for has_earlier_output in [false, true] {
        if has_earlier_output {
            folder.slotsim("run s.toml --set flink.slots=2 --out o");
        }
        let before = folder.contents(".");
        // With no room at all, and with room for a review's first files but not for its page.
        for (kib, line) in WRITERS.map(|line| (0, line)).into_iter().chain([(16, WRITERS[0])]) {
            assert_refused(&folder.bash(&format!("ulimit -f {kib}; slotsim {line}")), "free some space");
            assert!(folder.contents(".") == before, "{line}");
        }
    }
}

#[test]
fn a_full_standard_output_is_an_error() {
    let folder = with_a_rule();
    for line in WRITERS[..5].iter().chain(&[ENDLESS, "new", "schema"]) {
        assert_refused(&folder.bash(&format!("slotsim {line} > /dev/full")), "to standard output");
        assert!(!folder.path("o").exists(), "{line}");
    }
}

#[test]
fn a_file_in_place_of_a_folder_is_refused_before_the_work() {
    let folder = with_a_rule();
    folder.write("o", "mine");
    for line in WRITERS.iter().chain(&[ENDLESS]).filter(|line| !line.starts_with("explain")) {
        let output = folder.attempt(line);
        assert_refused(&output, "cannot write here");
        assert_eq!(output.stdout, "", "{line}");
    }
}

#[test]
fn a_users_file_is_refused_before_the_work() {
    for name in ["o/summary.md", "o/s/results.csv", "o/s/heat-map.png", "o/s"] {
        let folder = folder();
        folder.write(name, "mine");
        let (before, output) = (folder.contents("."), folder.attempt(ENDLESS));
        assert_refused(&output, name);
        assert!(output.stdout.is_empty() && folder.contents(".") == before, "{name}");
    }
}

#[test]
fn an_edited_file_is_replaced_only_by_force() {
    let folder = folder();
    folder.slotsim("run s.toml");
    folder.write("output/summary.md", &(folder.read("output/summary.md") + "My notes"));
    assert_refused(&folder.attempt("compare s.toml"), "summary.md");
    folder.slotsim("compare s.toml --force");
    assert!(!folder.read("output/summary.md").contains("My notes"));
}

#[test]
fn two_reports_cannot_share_a_file() {
    assert_refused(
        &with_a_rule().attempt("check rule.toml --junit r --summary ./r"),
        "two options name this file",
    );
}

#[test]
fn a_sweep_that_is_killed_leaves_nothing() {
    let folder = folder();
    folder.slotsim("run s.toml --out o");
    let before = folder.contents(".");
    let mut sweep = folder.command(ENDLESS).stdout(Stdio::piped()).spawn().unwrap();
    sweep.stdout.as_mut().unwrap().read_exact(&mut vec![0; 200_000]).unwrap();
    sweep.kill().and_then(|()| sweep.wait()).unwrap();
    assert!(folder.contents(".") == before);
}

#[test]
fn a_closed_pipe_ends_quietly_and_loses_no_file() {
    for line in
        WRITERS.into_iter().chain(["run s.toml --format json --out o", ENDLESS.trim_end_matches(" --out o")])
    {
        let (folder, (reader, writer)) = (with_a_rule(), std::io::pipe().unwrap());
        drop(reader);
        let output = Output::of(folder.command(line).stdout(writer));
        assert!(output.status == 0 && !output.stderr.contains("error"), "{line}: {}", output.stderr);
        assert_eq!(folder.path("o").exists(), line.contains(" o"), "{line}");
    }
}
