//! The simulated world and its event loop. Each submodule adds one concern to [`World`].

mod bounded;
mod capacity;
mod checkpoints;
mod containers;
mod deployments;
mod faults;
mod flows;
mod jobs;
mod lanes;
mod limits;
mod machines;
mod memory;
mod placing;
mod queues;
mod recovery;
mod sites;
mod slots;
mod staged;
mod state;
mod stream;
mod summary;
mod taskmanagers;
mod timeline;

use itertools::Itertools;

use super::input::Simulation;
use super::{Detail, SimulationError};
use crate::engine::{Engine, Stuck};
use crate::results::{self, EventKind, Run};
use crate::units::{ApplicationId, Instant, NodeId, Seconds, id};
use containers::{Application, Yarn};
use flows::Flows;
use jobs::{JobRun, Phase, Step};
use machines::Machines;
use taskmanagers::TaskManager;

/// A year with a checkpoint every two seconds stays below this.
const MAX_EVENTS: u64 = 100_000_000;
/// The most events of one kind that a run lists.
const MAX_LISTED: u32 = 10_000;

id!(JobId);
id!(TaskManagerId);
id!(FlowId);

/// How far a run goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Goal {
    /// Until tasks are placed. Work takes no time, and nothing is given back to YARN.
    Deploy,
    Simulate(Detail),
}

/// A change of state.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Event {
    Arrival(ApplicationId),
    Heartbeat,
    /// With the number of the application's attempt.
    JobManagerUp(ApplicationId, u32),
    TaskManagerUp(TaskManagerId),
    Warm(TaskManagerId),
    IdleCheck(TaskManagerId),
    LongPause(TaskManagerId),
    LossNoticed(TaskManagerId),
    JobManagerLossNoticed(ApplicationId),
    Submit(JobId),
    /// With the job's epoch, which a failure advances so that earlier steps are void.
    Step(JobId, u32, Step),
    LoadStep(JobId, usize),
    CaughtUp(JobId, usize),
    StateDrift(JobId),
    Flow(FlowId),
    Incident(usize),
    RandomFault(usize, u64),
    NodeExpired(NodeId),
    NodeBack(NodeId),
    NodeUpToSpeed(NodeId),
    /// Streams may have run for long enough.
    End,
}

pub(super) fn run(simulation: &Simulation, goal: Goal) -> Result<Run, SimulationError> {
    simulation.check().map_err(SimulationError::Invalid)?;
    World::new(simulation, goal).run()
}

struct World<'a> {
    simulation: &'a Simulation,
    goal: Goal,
    engine: Engine<Event>,
    machines: Machines<'a>,
    yarn: Yarn,
    applications: Vec<Application>,
    taskmanagers: Vec<TaskManager>,
    jobs: Vec<JobRun<'a>>,
    flows: Flows,
    /// Applications whose slots or demand have changed, and TaskManagers whose memory has, since the last settling.
    unscheduled: Vec<ApplicationId>,
    unchecked: Vec<TaskManagerId>,
    /// Known once the first stream has started.
    streams_end: Option<Instant>,
    next_sample: Instant,
    log: Vec<results::Event>,
    listed: std::collections::HashMap<EventKind, u32>,
}

impl<'a> World<'a> {
    fn new(simulation: &'a Simulation, goal: Goal) -> Self {
        let mut engine = Engine::new();
        let machines = Machines::new(simulation, &mut engine);
        let mut world = Self {
            simulation,
            goal,
            engine,
            yarn: Yarn::new(simulation, &machines),
            machines,
            applications: Vec::new(),
            taskmanagers: Vec::new(),
            jobs: Vec::new(),
            flows: Flows::default(),
            unscheduled: Vec::new(),
            unchecked: Vec::new(),
            streams_end: None,
            next_sample: Instant::NEVER,
            log: Vec::new(),
            listed: Default::default(),
        };
        simulation.applications.iter().for_each(|application| world.add_application(application));
        if goal != Goal::Deploy {
            world.schedule_faults();
        }
        world
    }

    fn run(mut self) -> Result<Run, SimulationError> {
        if self.periodic_events() > MAX_EVENTS as f64 {
            return Err(SimulationError::TooManyEvents(MAX_EVENTS));
        }
        let mut handled = 0;
        while !self.is_over() {
            let Some(first) = self.next_event()? else { break };
            let mut event = Some(first);
            while let Some(due) = event {
                handled += 1;
                if handled > MAX_EVENTS {
                    return Err(SimulationError::TooManyEvents(MAX_EVENTS));
                }
                self.handle(due);
                event = self.engine.next_now();
            }
            self.settle();
        }
        Ok(self.results())
    }

    /// The events that the streams' rhythms alone will cause, so that a run with too many is refused before it begins.
    fn periodic_events(&self) -> f64 {
        let streams = self
            .jobs
            .iter()
            .filter(|job| job.is_streaming() && job.plan.is_some() && self.goal != Goal::Deploy);
        let periods = streams.flat_map(|job| {
            let checkpoints = self.setup(job.application).checkpoints.map(|settings| {
                settings.interval.max(self.simulation.constants.checkpoint_time + settings.min_pause) / 2.0
            });
            let loads = job.input.operators.iter().filter_map(|operator| operator.load.as_ref());
            let faults = self.simulation.random_faults.iter().map(|faults| faults.every);
            loads.flat_map(super::offered::periods).chain(checkpoints).chain(faults)
        });
        periods.map(|period| self.simulation.duration / period).sum()
    }

    /// Samples are taken on the way. They only read, so they change no result.
    fn next_event(&mut self) -> Result<Option<Event>, SimulationError> {
        loop {
            let horizon = self.next_sample;
            match self.engine.next_until(horizon).map_err(|stuck| self.describe(&stuck))? {
                None if horizon != Instant::NEVER => self.sample_due(),
                event => return Ok(event),
            }
        }
    }

    fn handle(&mut self, event: Event) {
        match event {
            Event::Arrival(application) => self.arrive(application),
            Event::Heartbeat => self.heartbeat(),
            Event::JobManagerUp(application, attempt) => self.jobmanager_up(application, attempt),
            Event::TaskManagerUp(taskmanager) => self.taskmanager_up(taskmanager),
            Event::Warm(taskmanager) => self.warmed_up(taskmanager),
            Event::IdleCheck(taskmanager) => self.release_if_idle(taskmanager),
            Event::LongPause(taskmanager) => self.long_pause(taskmanager),
            Event::LossNoticed(taskmanager) => self.notice_loss(taskmanager),
            Event::JobManagerLossNoticed(application) => self.replace_jobmanager(application),
            Event::Submit(job) => self.submit(job),
            Event::Step(job, epoch, step) if self.jobs[job.0].epoch == epoch => self.step(job, step),
            Event::LoadStep(job, source) => self.step_load(job, source),
            Event::CaughtUp(job, lane) => self.caught_up(job, lane),
            Event::StateDrift(job) => self.drift_state(job),
            Event::Flow(flow) => self.flow_done(flow),
            Event::Incident(incident) => self.strike(&self.simulation.incidents[incident], None),
            Event::RandomFault(kind, draw) => self.random_fault(kind, draw),
            Event::NodeExpired(node) => self.expire_node(node),
            Event::NodeBack(node) => self.restore_node(node),
            Event::NodeUpToSpeed(node) => self.set_speed(node, 1.0),
            Event::Step(..) | Event::End => {}
        }
    }

    /// Works out what follows from a batch of events, until nothing more does.
    fn settle(&mut self) {
        let mut changed = Vec::new();
        loop {
            if let Some(application) = self.unscheduled.pop() {
                self.schedule_slots(application);
            } else if let Some(taskmanager) = self.unchecked.pop() {
                self.check_memory(taskmanager);
            } else {
                self.price_flows();
                self.engine.settle(&mut changed);
                if changed.is_empty() {
                    return;
                }
                for event in changed.drain(..) {
                    if let Event::Flow(flow) = event {
                        self.rate_changed(flow);
                    }
                }
            }
        }
    }

    /// Streams have run for long enough, bounded jobs have ended, and what still waits for YARN will wait for ever.
    fn is_over(&self) -> bool {
        let now = self.now();
        let streams_done = self.streams_end.is_none_or(|end| now >= end);
        let jobs_done = self.jobs.iter().all(|job| match job.phase {
            Phase::Done => true,
            Phase::Queued => self.applications[job.application.0].is_starved(&self.yarn),
            _ => job.started.is_some() && job.is_streaming(),
        });
        streams_done
            && jobs_done
            && self.applications.iter().all(|application| application.has_had_its_turn(&self.yarn))
    }

    fn describe(&self, stuck: &Stuck<Event>) -> SimulationError {
        let waits = stuck.waiting.iter().map(|&(event, resource)| {
            let who = match event {
                Event::Flow(flow) => format!("job `{}`", self.jobs[self.flows[flow].job.0].input.name),
                Event::Step(job, ..) => format!("the state of job `{}`", self.jobs[job.0].input.name),
                _ => "a TaskManager's warm-up".into(),
            };
            let what = resource
                .map_or("its own thread".into(), |resource| self.place(self.machines.cause(resource)));
            format!("{who} waits for {what}")
        });
        SimulationError::Stuck(waits.unique().take(10).collect())
    }

    fn now(&self) -> Instant {
        self.engine.now()
    }

    fn after(&mut self, delay: Seconds, event: Event) -> crate::engine::TimerId {
        self.engine.schedule(self.now() + delay, event)
    }

    fn is_detailed(&self) -> bool {
        self.goal != Goal::Simulate(Detail::Summary)
    }

    /// Lists an event, in full detail only.
    fn note(
        &mut self,
        kind: EventKind,
        subject: Subject,
        duration: Option<Seconds>,
        message: impl FnOnce(&Self) -> String,
    ) {
        if !self.is_detailed() {
            return;
        }
        let listed = self.listed.entry(kind).or_default();
        *listed += 1;
        if *listed > MAX_LISTED {
            return;
        }
        let (application, job) = match subject {
            Subject::Cluster => (None, None),
            Subject::Application(application) => (Some(application), None),
            Subject::Job(job) => {
                (Some(self.jobs[job.0].application), Some(self.jobs[job.0].input.name.clone()))
            }
        };
        let application =
            application.map(|application| self.simulation.applications[application.0].name.clone());
        self.log.push(results::Event {
            at: self.now(),
            kind,
            application,
            job,
            duration,
            message: message(self),
        });
    }
}

/// Whom a listed event concerns.
#[derive(Clone, Copy)]
enum Subject {
    Cluster,
    Application(ApplicationId),
    Job(JobId),
}
