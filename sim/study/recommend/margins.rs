//! What a recommendation must avoid although the simulation gets by with it.

use super::space::Space;
use crate::flink::{Host, Install, Setup};
use crate::results::decision::Miss;
use crate::results::{Code, Finding, Limit, LimitKind, Metric, Run};
use crate::study::decision::{Failure, Subject};
use crate::study::explain::hazards;
use crate::units::Volume;

/// The harm that `explain` would report and that another size can mend.
pub fn harm(setup: &Setup, install: &Install, host: Host<'_>) -> Vec<Finding> {
    let of_size = [Code::NoNativeRoom, Code::VirtualMemoryLimit, Code::UncompressedPointers];
    let mut findings = hazards::of(setup, install, host);
    findings.retain(|finding| of_size.contains(&finding.code));
    findings
}

/// How a deployment that meets the goal in simulation is still unsafe.
#[derive(Clone, Copy, PartialEq)]
pub enum Risk {
    /// Each slot lacks this much task heap.
    ScantHeap(Volume),
    Harm(Code),
}

impl Space<'_> {
    pub fn risk(&self, subject: &Subject, run: &Run) -> Option<(Risk, Failure)> {
        let job = run.jobs_of(subject.id).next()?;
        let failure = |shortfall: String, kind, message| {
            let limit = Limit { kind, place: "TaskManager".into(), message };
            Failure { miss: Miss { shortfall, limit }, passed: usize::MAX, gap: 0.0, job: job.clone() }
        };
        let (heap, least) =
            (Volume(job.metrics.get(Metric::TaskHeapPerSlotBytes)?), self.goal.task_heap.volume());
        if heap < least {
            let shortfall = format!("a slot has {heap} of task heap, against {least}");
            let message = "`goal.task_heap` keeps room for objects that the scenario does not list".into();
            return Some((Risk::ScantHeap(least - heap), failure(shortfall, LimitKind::Heap, message)));
        }
        let host = subject.simulation.host();
        let mut found =
            harm(run.deployments[subject.id.0].setup.as_ref()?, &subject.application().flink, host);
        for code in &self.unavoidable {
            if let Some(position) = found.iter().rposition(|finding| finding.code == *code) {
                found.remove(position);
            }
        }
        let Finding { code, message, .. } = found.into_iter().next()?;
        Some((Risk::Harm(code), failure(format!("`explain` reports {code}"), LimitKind::Config, message)))
    }
}
