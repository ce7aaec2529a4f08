//! Where logs differ from what the other inputs predict.

use itertools::Itertools;

use crate::flink::{self, Install, Setup, mb};
use crate::formats::capped;
use crate::formats::log::{Figure, Log, Role};
use crate::origin::Setting;
use crate::results::explanation::LoggedSize;
use crate::results::{Code, Finding};
use crate::units::Bytes;

const REMEDY: &str = "check that these are the files, the command and the release that started it";

pub fn compare(logs: &[Log], install: &Install, setup: Option<&Setup>) -> (Vec<LoggedSize>, Vec<Finding>) {
    let sizes = logs.iter().flat_map(|log| &log.figures).map(|figure| size(figure, setup)).collect_vec();
    let versions =
        logs.iter().filter_map(|log| log.version.as_ref()).filter(|(version, _)| *version != install.version);
    let versions = versions.map(|(version, origin)| {
        format!("{origin}: the log is of Flink {version}, and the figures are for {}", install.version)
    });
    let settings =
        logs.iter().flat_map(|log| &log.settings).filter_map(|setting| difference(setting, install));
    let figures = sizes.iter().filter(|size| !size.agrees()).filter_map(|size| {
        let LoggedSize { process, name, logged, origin, .. } = size;
        let show = |size: Bytes| format!("{} ({} bytes)", mb(size), size.0);
        Some(format!(
            "{origin}: the log has {process} {name} at {}, and the inputs give {}",
            show(*logged),
            show(size.predicted?)
        ))
    });
    let messages = versions.chain(settings).chain(figures);
    let findings = capped(messages.map(|message| Finding::new(Code::LogDiffers, message, REMEDY)));
    (sizes, findings)
}

fn size(figure: &Figure, setup: Option<&Setup>) -> LoggedSize {
    let (process, parts) = match figure.role {
        Role::TaskManager => {
            ("taskmanager", setup.map(|it| (serde_json::json!(it.taskmanager.memory), &it.taskmanager.jvm)))
        }
        Role::JobManager => {
            ("jobmanager", setup.map(|it| (serde_json::json!(it.jobmanager.memory), &it.jobmanager.jvm)))
        }
    };
    // The log's last `-Xmx` is the one that the JVM obeys.
    let predicted = parts.and_then(|(pools, jvm)| {
        if figure.name == "jvm_heap" { Some(jvm.heap) } else { pools[figure.name].as_u64().map(Bytes) }
    });
    LoggedSize { process, name: figure.name, logged: figure.size, predicted, origin: figure.origin.clone() }
}

fn difference(Setting { key, value, origin }: &Setting, install: &Install) -> Option<String> {
    if !flink::sizes_a_process(key, install.version) {
        return None;
    }
    match install.config.get(key) {
        Some(entry) if flink::same_value(&entry.value, value) => None,
        Some(entry) => Some(format!(
            "{origin}: the log has `{key}` at {value}, and {} has {}",
            entry.origin, entry.value
        )),
        None => Some(format!("{origin}: the log has `{key}` at {value}, which the other inputs do not set")),
    }
}
