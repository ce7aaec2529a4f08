//! Scenarios from archives, which show less than captures do.

use serde_json::Value;

use super::{Desk, LOOKUP, LOOKUP_AT_30, archive, archived, edit};
use crate::support::{Folder, assert_near};

/// An archive of Flink 1.9, which has no release and no configuration.
const OLD: &str = "batch-sort-legacy/p20-s30-h4096-f07";
const OLD_CONF: &str = "taskmanager.heap.size: 4096m\ntaskmanager.numberOfTaskSlots: 30\n";

/// Imports `job.toml`, and returns what was said.
#[track_caller]
fn import(desk: &Folder, status: i32, replies: &[Value], options: &str) -> String {
    desk.write("archive", &archive(replies));
    desk.exits(status, &format!("import --archive archive --force -o job.toml {options}")).stderr
}

#[test]
fn an_archive_predicts_the_spill_the_lookup_and_the_lack_of_cores() {
    let desk = Folder::holding(&[]);
    import(&desk, 0, &archived("batch-sort/p20-s30-m1536"), "--set cluster.cores=2");
    assert_near(desk.result("")["runtime_s"].as_f64().unwrap(), 16.315, 0.02);
    assert_near(desk.result("")["spill_bytes"].as_f64().unwrap(), 928_546_816.0, 0.02);
    assert_eq!(desk.result("-D taskmanager.numberOfTaskSlots=20")["spill_bytes"], 0);
    import(&desk, 0, &archived(LOOKUP), "--set cluster.cores=2");
    assert_near(desk.throughput(30), LOOKUP_AT_30, 0.05);
    import(&desk, 0, &archived("stream-cpu/p1-s8"), "--set cluster.cores=2");
    assert_near(desk.throughput(8), 109_000.0, 0.2);
}

#[test]
fn what_an_archive_does_not_show_is_asked_for_all_at_once() {
    let desk = Folder::holding(&[]);
    let said = import(&desk, 2, &archived(LOOKUP), "");
    assert!(said.contains("--set cluster.cores=N") && said.matches("remedy").count() == 1, "{said}");
    let said = import(&desk, 2, &archived(OLD), "");
    for option in ["cluster.cores=N", "--flink VERSION", "flink.slots=N", "flink.taskmanager_memory=SIZE"] {
        assert!(said.contains(option), "{said}");
    }
    assert!(!desk.path("job.toml").exists());
}

#[test]
fn any_input_can_supply_it() {
    let logged =
        OLD_CONF.replace(": ", ", ").replace("taskmanager.", "Loading configuration property: taskmanager.");
    let log = format!("Starting StandaloneSessionClusterEntrypoint (Version: 1.9.3)\n{logged}");
    let desk = Folder::holding(&[("flink-conf.yaml", OLD_CONF), ("jobmanager.log", &log)]);
    for options in [
        "--flink 1.9 --flink-conf .",
        "--log jobmanager.log",
        "--flink 1.9 --set flink.slots=30 --set flink.taskmanager_memory=4g",
    ] {
        import(&desk, 0, &archived(OLD), &format!("--set cluster.cores=2 {options}"));
        let result = desk.result("");
        assert_eq!(result["slots_total"], 30, "{options}");
        assert_near(result["runtime_s"].as_f64().unwrap(), 22.27, 0.02);
    }
}

#[test]
fn hosts_without_taskmanagers_do_not_show_the_platform() {
    let (desk, mut replies) = (Folder::holding(&[("flink-conf.yaml", OLD_CONF)]), archived(OLD));
    for reply in &mut replies {
        *reply = reply.to_string().replace("localhost", "worker7").parse().unwrap();
    }
    let options = "--set cluster.cores=2 --flink 1.9 --flink-conf .";
    assert!(import(&desk, 2, &replies, options).contains("--set flink.deployment=yarn"));
    import(&desk, 0, &replies, &format!("{options} --set flink.deployment=yarn"));
    assert!(!desk.read("job.toml").contains("standalone"));
}

#[test]
fn a_stream_with_counts_and_no_times_has_no_costs() {
    let mut replies = archived(LOOKUP);
    for reply in &mut replies {
        edit(reply, &mut |fields| fields.retain(|name, _| !name.starts_with("accumulated")));
    }
    assert!(
        import(&Folder::holding(&[]), 2, &replies, "--set cluster.cores=2")
            .contains("neither busy time nor CPU time")
    );
}

#[test]
fn a_rate_past_every_limit_is_put_down_to_the_archive() {
    let mut replies = archived(LOOKUP);
    for reply in &mut replies {
        edit(reply, &mut |fields| drop(fields.insert("read-records".into(), i64::MAX.into())));
    }
    assert!(
        import(&Folder::holding(&[]), 2, &replies, "--set cluster.cores=2")
            .contains("archive: shows a run that no scenario")
    );
}
