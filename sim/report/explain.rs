//! An explanation as one screen of text, as JSON and as CSV.

mod data;
mod ladder;

use itertools::Itertools;

pub use data::{csv, json};

use super::text::{Table, paragraph, titled_list};
use super::words::sentence;
use crate::flink::{Feature, Platform, Process, mb};
use crate::origin::{Origin, Setting};
use crate::results::explanation::{AlikeNodes, Explained, Explanation, Status, Upgrade};
use crate::results::{Code, Finding};
use crate::units::counted;

/// Keys that one line names before it only counts the rest.
const KEYS_NAMED: usize = 12;

/// The answer, and then what another release would change.
pub fn table(explanation: &Explanation, upgrade: Option<&Upgrade>, width: u16) -> String {
    // Lost options come before the figures, which are otherwise baffling.
    let (first, rest): (Vec<_>, Vec<_>) =
        explanation.findings.iter().partition(|it| it.code == Code::OptionsDropped);
    let mut text = first.iter().map(|finding| finding_lines(finding, width) + "\n").join("");
    let several = explanation.applications.len() > 1;
    text += &explanation.applications.iter().map(|it| application(it, several, width)).join("\n");
    text += &inputs(explanation, width);
    text += &findings("Findings", rest, width);
    if let Some(upgrade) = upgrade {
        text += &changes(explanation, upgrade, width);
    }
    text
}

/// A remedy is not wrapped, since it may be a command to copy.
fn finding_lines(finding: &Finding, width: u16) -> String {
    let cause = paragraph("- ", &format!("[{}] {}", finding.code, sentence(&finding.message)), width);
    match finding.code {
        Code::OptionsDropped => format!("{cause}  Remedy: {}\n", super::text::one_line(&finding.remedy)),
        _ => cause + &paragraph("  Remedy: ", &finding.remedy, width),
    }
}

fn findings<'a>(title: &str, findings: impl IntoIterator<Item = &'a Finding>, width: u16) -> String {
    let lines = findings.into_iter().map(|finding| finding_lines(finding, width)).join("");
    if lines.is_empty() { lines } else { format!("\n{title}\n{lines}") }
}

fn headline(explained: &Explained) -> String {
    let deployment = &explained.deployment;
    let platform = if explained.platform == Platform::Yarn { "on YARN" } else { "standalone" };
    let verdict = match deployment.slots {
        Some(slots) if deployment.outcome.runs() => format!(
            "starts {} of {}; {} of {} used",
            counted(deployment.taskmanagers, "TaskManager"),
            counted(slots.per_taskmanager, "slot"),
            slots.used,
            slots.total
        ),
        _ => format!("would not start ({})", deployment.outcome),
    };
    format!("Flink {} {platform} {verdict}.", explained.version)
}

fn labelled(label: &str, text: &str, width: u16) -> String {
    paragraph(&format!("{label:<13}"), text, width)
}

fn application(explained: &Explained, is_one_of_several: bool, width: u16) -> String {
    let deployment = &explained.deployment;
    let name = if is_one_of_several { format!("{}: ", deployment.application) } else { String::new() };
    let mut text = paragraph("", &format!("{name}{}", headline(explained)), width);
    let Some(setup) = &deployment.setup else {
        let asked = |setup| format!("\nWhat Flink asks for:\n{}", ladder::table(setup));
        return text + &explained.refused_request.as_ref().map(asked).unwrap_or_default();
    };
    if !explained.version.has(Feature::Vectors) {
        text += &paragraph(
            "",
            "These figures are derived from the source, and not checked against a running release.",
            width,
        );
    }
    text += &format!("\n{}\n", ladder::table(setup));
    let (taskmanager, jvm) = (&setup.taskmanager, &setup.taskmanager.jvm);
    let demand = if setup.scheduling.fixed_taskmanagers.is_some() {
        ""
    } else {
        " (as jobs need slots; none while idle)"
    };
    let counts = format!(
        "TaskManagers: {} asked{demand}, {} granted",
        deployment.taskmanagers_asked, deployment.taskmanagers
    );
    let lines = [
        ("JVM flags", Some(format!("TaskManager: {}", taskmanager.jvm_args))),
        ("", Some(format!("JobManager: {}", setup.jobmanager.jvm_args))),
        ("Java", Some(format!("{}, with the {} collector", jvm.java, jvm.collector))),
        ("Containers", taskmanager.granted.map(|_| counts)),
        ("", request(taskmanager).map(|request| format!("each {request}"))),
        ("", request(&setup.jobmanager).map(|request| format!("the JobManager {request}"))),
        ("Nodes", nodes(explained)),
        ("Lost memory", lost(explained)),
        ("Room for", deployment.room_for_more.map(|more| counted(more, "more such application"))),
    ];
    text + &lines.iter().filter_map(|(label, line)| Some(labelled(label, line.as_ref()?, width))).join("")
}

fn request<Memory>(process: &Process<Memory>) -> Option<String> {
    let (requested, granted) = process.requested.zip(process.granted)?;
    let why = if granted.vcores < requested.vcores { " (YARN counts memory only)" } else { "" };
    Some(format!(
        "asks for {requested}, gets {}{why}",
        if granted == requested { "that".into() } else { granted.to_string() }
    ))
}

fn nodes(explained: &Explained) -> Option<String> {
    const SHOWN: usize = 6;
    let alike = |AlikeNodes { nodes, taskmanagers, jobmanager, free }: &AlikeNodes| {
        let master = if *jobmanager { " and the JobManager" } else { "" };
        format!("{nodes} with {}{master} ({} MB free)", counted(taskmanagers, "TaskManager"), free.memory_mb)
    };
    let mut parts = explained.nodes.iter().take(SHOWN).map(alike).collect_vec();
    let others: u32 = explained.nodes.iter().skip(SHOWN).map(|alike| alike.nodes).sum();
    parts.extend((others > 0).then(|| format!("{others} others")));
    parts.extend(explained.taskmanagers_per_node.map(|most| format!("an empty one holds {most}")));
    if explained.nodes.is_empty() {
        let unsized_node =
            if parts.is_empty() { " --set cluster.cores=N --set cluster.memory=SIZE" } else { "" };
        parts.push(format!("to place the containers, add --set cluster.nodes=N{unsized_node}"));
    }
    Some(parts.join("; "))
}

fn lost(explained: &Explained) -> Option<String> {
    let lost = explained.lost?;
    let causes = [
        (lost.rounding, "rounding"),
        (Some(lost.idle_slots), "idle slots"),
        (lost.node_remainders, "node remainders"),
    ];
    Some(causes.iter().filter_map(|(size, cause)| Some(format!("{} to {cause}", mb((*size)?)))).join(", "))
}

fn some_of(items: Vec<String>) -> String {
    let more = items.len().saturating_sub(KEYS_NAMED);
    let more = if more > 0 { format!(" and {more} more (see --format json)") } else { String::new() };
    format!("{}{more}", items.iter().take(KEYS_NAMED).join(", "))
}

/// What became of the user's keys, what was assumed, and how the logs compare.
fn inputs(explanation: &Explanation, width: u16) -> String {
    let given = || {
        explanation
            .settings
            .iter()
            .filter(|it| it.is_flinks && !matches!(it.setting.origin, Origin::Default | Origin::Assumed(_)))
    };
    let keys =
        |status| some_of(given().filter(|it| it.status == status).map(|it| it.setting.key.clone()).collect());
    let assumed = explanation
        .settings
        .iter()
        .filter(|it| matches!(it.setting.origin, Origin::Assumed(_)) && it.status == Status::Used);
    // Assumptions about hardware and workload change nothing that is shown here.
    let matters = |key: &str| {
        [".version", ".java", ".size", ".vcores", ".cores", "cluster.memory", "cluster.nodes"]
            .iter()
            .any(|end| key.ends_with(end))
    };
    let assumed = assumed
        .filter(|it| matters(&it.setting.key) && !it.setting.key.starts_with("yarn."))
        .map(|it| format!("{}={}", it.setting.key, it.setting.value));
    let (logged, agreeing) =
        (explanation.logged.len(), explanation.logged.iter().filter(|size| size.agrees()).count());
    let lines = [
        ("Keys used", keys(Status::Used)),
        ("Not sizing", keys(Status::NoEffectOnSizing)),
        ("Ignored", keys(Status::Ignored)),
        ("YARN", yarn(explanation)),
        ("Assumed", some_of(assumed.collect())),
        (
            "Log",
            if logged > 0 {
                format!("{agreeing} of its {} agree to the byte", counted(logged, "size"))
            } else {
                String::new()
            },
        ),
    ];
    let lines = lines
        .iter()
        .filter(|(_, line)| !line.is_empty())
        .map(|(label, line)| labelled(label, line, width))
        .join("");
    if lines.is_empty() { lines } else { format!("\n{lines}") }
}

/// The settings that bound a container, each marked unless the user gave it.
fn yarn(explanation: &Explanation) -> String {
    const KEYS: [&str; 4] =
        ["scheduler.class", "minimum-allocation-mb", "maximum-allocation-mb", "maximum-allocation-vcores"];
    let on_yarn = explanation.applications.iter().any(|it| it.platform == Platform::Yarn);
    let shown = KEYS.iter().filter(|_| on_yarn).filter_map(|name| {
        let is_meant = |key: &str| key.starts_with("yarn.") && key.ends_with(name) && !key.contains(".root.");
        let Setting { value, origin, .. } =
            &explanation.settings.iter().find(|it| is_meant(&it.setting.key))?.setting;
        let text = if name.ends_with("class") {
            value.rsplit('.').next()?.into()
        } else {
            format!("{name}={value}")
        };
        Some(match origin {
            Origin::Default => text + " (default)",
            Origin::Assumed(_) => text + " (assumed)",
            _ => text,
        })
    });
    shown.format(", ").to_string()
}

fn changes(before: &Explanation, upgrade: &Upgrade, width: u16) -> String {
    let title = format!("\nThe same inputs on Flink {}\n", upgrade.version);
    let after = match &upgrade.explanation {
        Ok(after) => after,
        Err(refusals) => return title + &findings("It cannot read them", refusals, width),
    };
    let mut table = Table::new([
        "what changes".into(),
        before.applications[0].version.to_string(),
        upgrade.version.to_string(),
    ]);
    let changes = data::changes(before, after);
    for change in &changes {
        table.row([change.name.clone(), change.show(&change.from), change.show(&change.to)]);
    }
    let headlines = after.applications.iter().map(|it| paragraph("", &headline(it), width)).join("");
    let table = if changes.is_empty() { "No figure changes.\n".into() } else { table.plain(width) };
    let new = after.findings.iter().filter(|finding| !before.findings.contains(finding));
    let gone = before
        .findings
        .iter()
        .map(|it| it.code)
        .dedup()
        .filter(|code| after.findings.iter().all(|it| it.code != *code));
    format!(
        "{title}{headlines}\n{table}{}{}",
        findings("New findings", new, width),
        titled_list("No longer found", gone.map(|code| code.to_string()), width)
    )
}
