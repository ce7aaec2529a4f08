//! One job in the world: its plan, its phase and all its books.

mod lifecycle;
pub mod placing;
pub mod recovery;

use std::rc::Rc;

use super::TaskManagerId;
use super::bounded::Bounded;
use super::bounded::staged::Staged;
use super::stream::lanes::Stream;
use super::summary::Tally;
use super::summary::timeline::{Meter, Timeline};
use crate::flink::Setup;
use crate::model::cost::{Costs, Holding};
use crate::model::input::{Job, Mode};
use crate::model::plan::{Graph, Records, Stages};
use crate::results::{JobResult, Limit, Outcome};
use crate::units::{ApplicationId, Instant};
use recovery::{Failure, Failures};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Future,
    /// Submitted, and waiting for its JobManager.
    Queued,
    Acquiring,
    Deploying,
    Running,
    /// After a failure, until it is noticed and the restart delay is over.
    Down,
    Done,
}

/// What a job waits for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    SlotTimeout,
    Deployed,
    Restored,
    Detected,
    Restart,
    Trigger,
    BarriersThrough,
    Uploaded,
    CheckpointTimeout,
}

/// What does not change while a job runs.
pub struct Plan<'a> {
    pub graph: Graph<'a>,
    pub stages: Stages,
    /// By operator: the records for which `costs` are made.
    pub records: Vec<Records>,
    /// Filled in on admission.
    pub costs: Costs,
}

pub struct JobRun<'a> {
    pub application: ApplicationId,
    pub input: &'a Job,
    /// None if Flink refuses the job.
    pub plan: Option<Rc<Plan<'a>>>,
    pub phase: Phase,
    pub epoch: u32,
    pub submitted: Instant,
    /// When it first had its slots.
    pub started: Option<Instant>,
    /// Slots that it holds.
    pub slots: u32,
    /// Of a job that runs all at once: the TaskManager of each slot, and what it holds on them.
    pub hosts: Vec<TaskManagerId>,
    pub held: Vec<(TaskManagerId, Holding)>,
    /// How much of the room between their required and their most buffers its tasks get.
    pub buffer_fill: f64,
    pub stream: Stream<'a>,
    pub bounded: Bounded,
    pub staged: Staged,
    pub failures: Failures,
    pub tally: Tally,
    pub meter: Meter,
    pub timeline: Timeline,
    /// Why it ended early, and what it came to.
    pub failure: Option<Failure>,
    pub result: Option<JobResult>,
}

impl<'a> JobRun<'a> {
    pub fn new(application: ApplicationId, input: &'a Job, setup: &Result<Rc<Setup>, Limit>) -> Self {
        let graph = setup.as_ref().map_err(Limit::clone).and_then(|setup| Graph::new(input, setup));
        let (plan, failure) = match graph {
            Ok(graph) => {
                let records = graph.traffic.iter().map(|traffic| traffic.records).collect();
                (Some(Rc::new(Plan { stages: Stages::new(&graph), graph, records, costs: Vec::new() })), None)
            }
            Err(limit) => (None, Some(Failure { outcome: Outcome::InvalidConfig, limit })),
        };
        Self {
            application,
            input,
            phase: if setup.is_ok() { Phase::Future } else { Phase::Done },
            plan,
            epoch: 0,
            submitted: Instant::START,
            started: None,
            slots: 0,
            hosts: Vec::new(),
            held: Vec::new(),
            buffer_fill: 1.0,
            stream: Stream::default(),
            bounded: Bounded::default(),
            staged: Staged::default(),
            failures: Failures::default(),
            tally: Tally::default(),
            meter: Meter::default(),
            timeline: Timeline::default(),
            failure,
            result: None,
        }
    }

    pub fn plan(&self) -> &Rc<Plan<'a>> {
        self.plan.as_ref().expect("a refused job is never admitted")
    }

    pub fn graph(&self) -> &Graph<'a> {
        &self.plan().graph
    }

    pub fn is_streaming(&self) -> bool {
        self.input.mode == Mode::Streaming
    }

    /// Slots that it could use and does not hold.
    pub fn wanted_slots(&self) -> u32 {
        match self.phase {
            Phase::Future | Phase::Queued | Phase::Done => 0,
            _ if self.graph().staged => self.staged.ready_subtasks(),
            Phase::Down if !self.failures.is_noticed => 0,
            _ => self.graph().slots - self.slots,
        }
    }
}
