//! Settings that do nothing, or not what they seem to.

use itertools::Itertools;

use crate::flink::{self, Usage};
use crate::formats::{MOST_SHOWN, capped, secrets};
use crate::origin::Setting;
use crate::results::explanation::{ExplainedSetting, Status};
use crate::results::{Code, Finding};
use crate::yarn;

pub fn of_flink(usage: &[(Setting, Usage)]) -> Vec<Finding> {
    // The search is slow, and only the first few findings of a kind are shown.
    let mut searches = 0..MOST_SHOWN;
    let finding = |(Setting { key, value, origin }, usage): &(Setting, Usage)| {
        let (code, cause, remedy) = match usage {
            Usage::Ignored { reason, remedy } => {
                (Code::IgnoredSetting, format!("is ignored: {reason}"), remedy.clone()?)
            }
            Usage::BareNumber => (
                Code::BareNumber,
                format!("is {value} bytes, as it has no unit"),
                format!("write {value}m if MB are meant"),
            ),
            Usage::NotModelled => (
                Code::NotModelled,
                "can change what Flink does, and the figures leave it out".into(),
                "check its effect on a real cluster".into(),
            ),
            Usage::Unknown => {
                let nearest = searches.next().and_then(|_| flink::nearest_key(key));
                let remedy = nearest
                    .map_or("leave it out, unless the job or a plug-in reads it".into(), |key| {
                        format!("did you mean `{key}`?")
                    });
                (Code::UnknownKey, "is no option of Flink, which accepts it without a word".into(), remedy)
            }
            Usage::Used | Usage::NoEffectOnSizing | Usage::NotReached => return None,
        };
        Some(Finding::new(code, format!("{origin}: `{key}` {cause}"), remedy))
    };
    let findings = usage.iter().filter_map(finding).sorted_by_key(|finding| finding.code);
    findings.chunk_by(|finding| finding.code).into_iter().flat_map(|(_, alike)| capped(alike)).collect()
}

pub fn of_yarn(yarn: &yarn::Config) -> Vec<Finding> {
    let finding = |idle: yarn::Idle<'_>| {
        Finding::new(
            Code::IgnoredSetting,
            format!("{}: `{}` has no effect: {}", idle.setting.origin, idle.setting.key, idle.reason),
            idle.remedy,
        )
    };
    capped(yarn.idle_settings().into_iter().map(finding))
}

/// One of Flink's keys, with `prefix` before it.
pub fn explained(prefix: &str, Setting { key, value, origin }: Setting, usage: Usage) -> ExplainedSetting {
    let setting = Setting { key: format!("{prefix}{key}"), value: secrets::hide(&key, &value), origin };
    let (status, reason) = match usage {
        Usage::Used | Usage::BareNumber => (Status::Used, None),
        Usage::NoEffectOnSizing => (Status::NoEffectOnSizing, None),
        Usage::NotModelled => (Status::NotModelled, None),
        Usage::NotReached => (Status::NotReached, None),
        Usage::Ignored { reason, .. } => (Status::Ignored, Some(reason)),
        Usage::Unknown => (Status::Unknown, None),
    };
    ExplainedSetting { setting, status, reason, is_flinks: true }
}
