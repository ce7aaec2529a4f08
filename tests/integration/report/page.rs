//! The capacity review, as text and in a browser.

use std::process::Command;

use itertools::Itertools;
use serde_json::{Value, json};

use super::{CASES, MARKUP, awkward};

#[test]
fn every_command_writes_all_sections_in_order_and_nothing_to_fetch() {
    let folder = awkward("[goal]\nrate = 200_000\n");
    for command in ["run", "compare", "recommend"] {
        folder.slotsim(&format!("{command} job.toml"));
        let page = folder.read("output/report.html");
        let headings = page.split("<h2>").skip(1).map(|rest| rest.split_once("</h2>").unwrap().0).join("; ");
        assert_eq!(
            headings,
            "Verdict; How far load can grow; What a lost node does; Comparison; Where memory goes; \
             Node packing and queue headroom; Feasibility map; Timelines; Assumptions and origins"
        );
        assert!(!page.contains(MARKUP) && !page.contains("<i>") && page.contains("容量评审"));
        assert!(!page.contains(" src=") && !page.contains("href=\"http") && !page.contains("url("));
        assert!(page.contains("job.toml:") && page.contains("class=\"figure\"><span class=\"estimate\">~"));
    }
}

#[test]
#[ignore = "needs `chromium` on PATH"]
fn the_page_works_in_chromium_wide_and_narrow() {
    let folder = awkward(CASES);
    folder.write("other.toml", &folder.read("job.toml"));
    folder.slotsim("run job.toml other.toml --vary flink.parallelism=2,8,16");
    let probed =
        format!("{}<script>{}</script>", folder.read("output/report.html"), include_str!("probe.js"));
    folder.write("probed.html", &probed);
    let is_root = Command::new("id").arg("-u").output().is_ok_and(|id| id.stdout == b"0\n");
    for width in [1400, 500] {
        let browser = Command::new("chromium")
            .args(["--headless", "--disable-gpu", "--no-first-run", "--disable-quic", "--disable-sync"])
            .args(["--disable-background-networking", "--disable-component-update"])
            .args(is_root.then_some("--no-sandbox"))
            .arg(format!("--user-data-dir={}", folder.path("profile").display()))
            .args([&format!("--window-size={width},900"), "--virtual-time-budget=5000", "--dump-dom"])
            .arg(folder.path("probed.html"))
            .output()
            .unwrap();
        let dom = String::from_utf8(browser.stdout).unwrap();
        let found = dom.split("<output>").nth(1).and_then(|rest| rest.split_once("</output>")).expect(&dom).0;
        let expected = json!({
            "sideways": 0, "injected": 0, "overlaps": [], "overview": 2, "estimatesDiffer": true,
            "sorted": ["2", "8", "16", "|", "16", "8", "2"], "hover": true, "saved": ["job-sweep.csv", "series"],
        });
        assert_eq!(found.parse::<Value>().unwrap(), expected, "at {width}");
    }
}
