//! Scenarios from captures. `accuracy.rs` scores them against every measured run.

use itertools::Itertools;
use serde_json::{Value, json};

use super::{
    Desk, LOOKUP, LOOKUP_AT_30, archive, archived, edit, is_job, read_replies, replies, route, validation,
};
use crate::support::{Folder, assert_near};

fn holding(capture: &str) -> Folder {
    Folder::holding(&[("capture.jsonl", capture)])
}

fn desk_with(replies: &[Value]) -> Folder {
    holding(&replies.iter().join("\n"))
}

fn imported(replies: &[Value]) -> Folder {
    let desk = desk_with(replies);
    desk.import(0, "");
    desk
}

#[test]
fn every_value_says_how_it_is_known() {
    for run in [LOOKUP, "stream-checkpoint/p4-aligned", "batch-join/p2-s2-m512"] {
        let desk = imported(&replies(run));
        let text = desk.read("job.toml");
        let is_label =
            |line: &&str| ["format", "title", "name", "workload"].iter().any(|key| line.starts_with(key));
        for line in
            text.lines().filter(|line| line.contains(" = ") && !line.starts_with('#') && !is_label(line))
        {
            assert!(
                ["# measured", "# inferred", "# assumed"].iter().any(|mark| line.contains(mark)),
                "{line}"
            );
        }
        assert_eq!(desk.result("")["workload"], "measured");
    }
}

#[test]
fn a_backpressured_source_is_unlimited_and_one_that_keeps_up_is_not() {
    // Its busy time is "NaN".
    let legacy = imported(&replies("stream-source-function/p4-s30"));
    assert_near(legacy.throughput(30), LOOKUP_AT_30, 0.04);
    assert_near(imported(&replies("stream-cpu-limited/p2-s8")).throughput(4), 60_000.0, 0.01);
}

#[test]
fn late_and_stale_replies_do_not_change_the_rates() {
    let mut late = replies(LOOKUP);
    let second = late.iter().rposition(is_job).unwrap();
    late[second..]
        .iter_mut()
        .for_each(|reply| reply["t_ms"] = json!(reply["t_ms"].as_u64().unwrap() + 9_000));
    assert_near(imported(&late).throughput(30), LOOKUP_AT_30, 0.03);

    let mut stale = replies(LOOKUP);
    let first = stale.iter().position(is_job).unwrap();
    edit(&mut stale[first], &mut |fields| {
        let counters =
            fields.iter_mut().filter(|(name, _)| name.ends_with("-records") || name.starts_with("accum"));
        counters.for_each(|(_, value)| *value = json!(0));
    });
    assert_near(imported(&stale).throughput(30), LOOKUP_AT_30, 0.05);
}

#[test]
fn a_restart_is_cut_out_of_the_window() {
    let mut all = replies(LOOKUP);
    let mut after = all.iter().find(|reply| is_job(reply)).unwrap().clone();
    after["t_ms"] = json!(all.last().unwrap()["t_ms"].as_u64().unwrap() + 20_000);
    after["body"]["vertices"]
        .as_array_mut()
        .unwrap()
        .iter_mut()
        .for_each(|vertex| vertex["start-time"] = json!(2_000_000_000_000_u64));
    all.push(after);
    let desk = desk_with(&all);
    assert!(desk.import(0, "").stderr.contains("restarted"));
    assert_near(desk.throughput(30), LOOKUP_AT_30, 0.03);
}

#[test]
fn a_release_without_busy_time_shows_its_bottleneck_by_its_buffers() {
    let mut old = replies(LOOKUP);
    for reply in &mut old {
        edit(reply, &mut |fields| fields.retain(|name, _| !name.starts_with("accumulated")));
        if route(reply).ends_with("subtasks/metrics") {
            reply["body"]
                .as_array_mut()
                .unwrap()
                .retain(|gauge| gauge["id"].as_str().unwrap().starts_with("buffers"));
        }
    }
    assert_near(imported(&old).throughput(30), LOOKUP_AT_30, 0.05);
}

#[test]
fn of_several_jobs_one_must_be_named_and_gets_its_share_of_the_cpu() {
    let id = replies(LOOKUP).iter().find(|reply| is_job(reply)).unwrap()["body"]["jid"]
        .as_str()
        .unwrap()
        .to_string();
    let with_twin = |reply: Value| {
        let twin = reply.to_string().replace(&id, "0123").replace("stream-lookup", "twin");
        [route(&reply).starts_with("/jobs/").then(|| serde_json::from_str(&twin).unwrap()), Some(reply)]
    };
    let desk = desk_with(&replies(LOOKUP).into_iter().flat_map(with_twin).flatten().collect_vec());
    assert!(desk.import(2, "").stderr.contains("twin (0123)"));
    desk.import(0, "--job twin");
    let cores = |desk: &Folder| desk.result("")["cpu_cores"].as_f64().unwrap();
    assert_near(cores(&desk), cores(&imported(&replies(LOOKUP))) / 2.0, 0.05);
}

fn on_yarn() -> Folder {
    let all = replies(LOOKUP);
    let id = all.iter().find_map(|reply| reply.pointer("/body/taskmanagers/0/id")?.as_str()).unwrap();
    holding(&all.iter().join("\n").replace(id, "container_1_0001_01_000002"))
}

#[test]
fn what_a_nodemanager_offers_counts_over_the_hardware() {
    let desk = on_yarn();
    let offer =
        "<configuration><property name='yarn.nodemanager.resource.memory-mb' value='12288'/></configuration>";
    desk.write("yarn-site.xml", offer);
    let said = desk.import(2, "--hadoop-conf .").stderr;
    assert!(said.contains("would not start: The TaskManager needs 30 vcores"), "{said}");
    desk.import(0, "--hadoop-conf . -D yarn.containers.vcores=1");
    // The JobManager takes 2 GiB, which leaves room for two TaskManagers of 4.
    let result = desk.result("-D taskmanager.numberOfTaskSlots=4");
    assert_eq!((&result["outcome"], &result["taskmanagers"]), (&json!("unschedulable"), &json!(2)));
}

#[test]
fn containers_mean_yarn_and_follow_demand() {
    let desk = on_yarn();
    desk.import(0, "");
    assert_eq!(desk.result("-D taskmanager.numberOfTaskSlots=4")["taskmanagers"], 3);
}

#[test]
fn a_taskmanagers_own_memory_counts_over_the_jobmanagers_settings() {
    let desk = holding(&replies(LOOKUP).iter().join("\n").replace("\"4096m\"", "\"9g\""));
    desk.import(0, "");
    assert_eq!(desk.result("")["managed_per_slot_bytes"], 47_960_468);
}

#[test]
fn unusable_recordings_are_refused_with_their_cause() {
    let whole = replies(LOOKUP).iter().join("\n");
    let running =
        replies("batch-join/p2-s2-m512").into_iter().filter(|reply| reply["body"]["state"] != "FINISHED");
    for (text, cause) in [
        (whole[..whole.len() - 20].to_string(), format!("capture.jsonl:{}", whole.lines().count())),
        (format!("{{\"slotsim_capture\":2}}\n{whole}"), "format 2".into()),
        (whole.replace("\"parallelism\":10", "\"parallelism\":-5"), "the parallelism -5".into()),
        (whole.replace("\"read-records\":0", "\"read-records\":-1"), "expected a count".into()),
        (
            whole.replace("\"inputs\":[{\"num\":0,\"id\":\"", "\"inputs\":[{\"id\":\"x"),
            "the plan lacks".into(),
        ),
        (whole.replace("\"cpuCores\":2,", "\"cpuCores\":0,"), "no scenario can hold".into()),
        (running.format("\n").to_string(), "its size is not known".into()),
        (archive(&archived(LOOKUP)), "--archive".into()),
        (String::new(), "holds no job".into()),
    ] {
        let desk = holding(&text);
        let said = desk.import(2, "").stderr;
        assert!(said.contains(&cause), "{said}");
    }
}

#[test]
fn a_rate_that_only_filling_buffers_allow_is_not_taken_for_capacity() {
    // With 11 key groups on 10 subtasks, one has twice the load, and the even counts cannot last.
    let text = replies(LOOKUP).iter().join("\n");
    let desk = holding(
        &text.replace("\"maxParallelism\":128", "\"maxParallelism\":11").replace("\"128\"", "\"11\""),
    );
    assert!(desk.import(0, "").stderr.contains("would not last"));
    assert_near(desk.throughput(11), 11.0 * 13_740.0 / 15.0, 0.02);
}

#[test]
fn old_and_new_releases_show_the_same_lookup() {
    // Each ran at parallelism 2, at about 1,820 records a second. 1.9 has no busy time, and 1.15 only a gauge.
    for release in ["1.9.3", "1.15.4", "2.3.0"] {
        let desk = imported(&read_replies(&validation(&format!("releases/{release}.jsonl"))));
        assert_near(desk.throughput(4), 2.0 * 1820.0, 0.03);
    }
}

#[test]
fn a_window_a_join_and_their_state_are_found() {
    let desk = imported(&read_replies(&validation("live/capture.jsonl")));
    let scenario: toml::Table = desk.read("job.toml").parse().unwrap();
    let operators = scenario["job"][0]["operator"].as_array().unwrap();
    let text = |name: &str, field: &str| {
        operators.iter().find(|operator| operator["name"].as_str() == Some(name)).unwrap()[field].to_string()
    };
    assert_eq!([text("join", "kind"), text("join", "state")], ["\"join\"", "\"16.88 MiB\""]);
    assert_eq!([text("count", "kind"), text("count", "window")], ["\"window\"", "\"2 s\""]);
    assert_near(text("profiles", "rate").parse().unwrap(), 1000.0, 0.01);
    assert_eq!(text("profiles", "parallelism"), "1");
}

#[test]
fn records_in_flight_are_no_state() {
    let mut unaligned = read_replies(&validation("live/capture.jsonl"));
    for reply in &mut unaligned {
        edit(reply, &mut |fields| {
            if let Some(size) = fields.get("state_size").and_then(Value::as_u64) {
                fields.insert("state_size".into(), json!(size + 50_000_000));
                fields.insert("persisted_data".into(), json!(50_000_000));
            }
        });
    }
    assert!(imported(&unaligned).read("job.toml").contains("state = \"16.88 MiB\""));
}

#[test]
fn an_old_incremental_checkpoint_does_not_show_the_state() {
    let desk = desk_with(&read_replies(&validation("live/capture.jsonl")));
    let old = "--flink 1.14 -D state.backend=rocksdb -D state.backend.incremental=true";
    assert!(desk.import(2, old).stderr.contains("give --state-size"));
    desk.import(0, &format!("{old} --state-size 1g"));
}

#[test]
fn costs_of_a_run_that_fails_in_the_model_are_not_called_measured() {
    let desk = desk_with(&replies(LOOKUP));
    assert!(desk.import(0, "--state-size 100g").stderr.contains("only a first guess"));
    assert_eq!(desk.result("")["workload"], "assumed");
}
