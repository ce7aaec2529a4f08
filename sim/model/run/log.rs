//! The list of what happened, which a run keeps in full detail only.

use std::collections::HashMap;

use super::{JobId, World};
use crate::results::{self, EventKind};
use crate::units::{ApplicationId, Seconds};

/// The most events of one kind that a run lists.
const MOST_OF_A_KIND: u32 = 10_000;

#[derive(Default)]
pub struct Log {
    pub events: Vec<results::Event>,
    counts: HashMap<EventKind, u32>,
}

/// Whom a listed event concerns.
#[derive(Clone, Copy)]
pub enum Subject {
    Cluster,
    Application(ApplicationId),
    Job(JobId),
}

impl World<'_> {
    pub fn note(
        &mut self,
        kind: EventKind,
        subject: Subject,
        duration: Option<Seconds>,
        message: impl FnOnce() -> String,
    ) {
        if !self.is_detailed() {
            return;
        }
        let count = self.log.counts.entry(kind).or_default();
        *count += 1;
        if *count > MOST_OF_A_KIND {
            return;
        }
        let (application, job) = match subject {
            Subject::Cluster => (None, None),
            Subject::Application(application) => (Some(application), None),
            Subject::Job(job) => (Some(self.jobs[job].application), Some(self.jobs[job].input.name.clone())),
        };
        let application = application.map(|id| self.simulation.applications[id.0].name.clone());
        self.log.events.push(results::Event {
            at: self.now(),
            kind,
            application,
            job,
            duration,
            message: message(),
        });
    }
}
