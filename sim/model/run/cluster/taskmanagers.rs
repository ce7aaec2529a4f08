//! A TaskManager's life: started, registered, idle and stopped.

use std::rc::Rc;

use smallvec::SmallVec;

use super::machines::Cause;
use super::yarn::wanted_taskmanagers;
use crate::engine::{ActivityId, ResourceId, TimerId};
use crate::flink::Setup;
use crate::model::cost::Holding;
use crate::model::cost::gc::Heap;
use crate::model::run::log::Subject;
use crate::model::run::{Event, Extent, FlowId, JobId, TaskManagerId, World};
use crate::results::EventKind;
use crate::units::{ApplicationId, Instant, NodeId};
use crate::yarn::Container;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Life {
    Starting,
    Up,
    Gone,
}

/// Whether its code is compiled.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Jit {
    Unused,
    Compiling(ActivityId),
    Warm,
}

pub struct TaskManager {
    pub application: ApplicationId,
    /// Counted from 1 within its application.
    pub number: u64,
    pub setup: Rc<Setup>,
    pub node: NodeId,
    pub life: Life,
    pub jit: Jit,
    /// The standing cost of having remote channels.
    pub netty: Option<ActivityId>,
    pub cpu_cap: Option<ResourceId>,
    pub used_slots: u32,
    pub tenants: SmallVec<[(JobId, u32); 1]>,
    /// Finished subtasks whose shuffle files are still to be read.
    pub results: u32,
    pub idle_since: Instant,
    pub holding: Holding,
    pub heap: Heap,
    pub is_unchecked: bool,
    /// Each flow with work here, and which of its sites this is.
    pub flows: Vec<(FlowId, usize)>,
    /// Pause time for each second that its tasks run: now, and when all its flows were last priced.
    pub pause_load: f64,
    pub priced_pause_load: f64,
    pub long_pause: Option<TimerId>,
    pub peak_slots: u32,
    pub peak_buffers: u64,
}

impl World<'_> {
    pub fn start_taskmanager(&mut self, id: ApplicationId, node: NodeId) {
        let (setup, taskmanager) = (self.setup(id), TaskManagerId(self.taskmanagers.len()));
        let kind = self.machines[node].kind;
        let cap = setup
            .taskmanager
            .granted
            .and_then(|granted| self.simulation.yarn.cpu_cap(granted, kind.cores, kind.vcores.into()));
        let application = &mut self.applications[id];
        application.taskmanagers.insert(taskmanager);
        application.starting += 1;
        application.started += 1;
        let number = application.started;
        self.machines[node].taskmanagers.push(taskmanager);
        self.yarn.fullest.grow(setup.taskmanager.memory.process);
        self.taskmanagers.push(TaskManager {
            application: id,
            number,
            setup,
            node,
            life: Life::Starting,
            jit: Jit::Unused,
            netty: None,
            cpu_cap: cap.map(|cores| self.machines.add(&mut self.engine, cores, Cause::CpuCap(taskmanager))),
            used_slots: 0,
            tenants: SmallVec::new(),
            results: 0,
            idle_since: self.engine.now(),
            holding: Holding::default(),
            heap: Heap::default(),
            is_unchecked: false,
            flows: Vec::new(),
            pause_load: 0.0,
            priced_pause_load: 0.0,
            long_pause: None,
            peak_slots: 0,
            peak_buffers: 0,
        });
        let delay = self.start_time(id, number);
        self.after(delay, Event::TaskManagerUp(taskmanager));
    }

    pub fn taskmanager_up(&mut self, id: TaskManagerId) {
        let taskmanager = &mut self.taskmanagers[id];
        if taskmanager.life == Life::Starting {
            taskmanager.life = Life::Up;
            let application = &mut self.applications[taskmanager.application];
            application.starting -= 1;
            application.free_slots += taskmanager.setup.slots;
            application.open.insert((0, id));
            self.unscheduled.push(taskmanager.application);
            self.watch_idle(id);
        }
    }

    pub fn watch_idle(&mut self, id: TaskManagerId) {
        let taskmanager = &mut self.taskmanagers[id];
        let follows_demand = taskmanager.setup.scheduling.fixed_taskmanagers.is_none()
            && taskmanager.setup.taskmanager.granted.is_some();
        if follows_demand
            && taskmanager.used_slots == 0
            && taskmanager.results == 0
            && self.extent != Extent::Deploy
        {
            taskmanager.idle_since = self.engine.now();
            let delay = taskmanager.setup.scheduling.idle_release;
            self.after(delay, Event::IdleCheck(id));
        }
    }

    pub fn release_if_idle(&mut self, id: TaskManagerId) {
        let taskmanager = &self.taskmanagers[id];
        let (owner, number) = (taskmanager.application, taskmanager.number);
        let application = &self.applications[owner];
        let waiting: u32 = application.jobs.iter().map(|&job| self.jobs[job].wanted_slots()).sum();
        let is_spare = application.taskmanagers.len() as u32
            > wanted_taskmanagers(&taskmanager.setup, application.used_slots + waiting);
        let idle_for_long = self.now() >= taskmanager.idle_since + taskmanager.setup.scheduling.idle_release;
        if taskmanager.life == Life::Up
            && taskmanager.used_slots == 0
            && taskmanager.results == 0
            && idle_for_long
            && is_spare
        {
            self.note(EventKind::ContainerReleased, Subject::Application(owner), None, || {
                format!("TaskManager {number} was idle")
            });
            self.stop_taskmanager(id);
        }
    }

    /// Takes a TaskManager out of its application and off its node.
    pub fn stop_taskmanager(&mut self, id: TaskManagerId) {
        self.remember_peaks(self.taskmanagers[id].application);
        self.withdraw_slots(id);
        let taskmanager = &mut self.taskmanagers[id];
        let (application, node) =
            (&mut self.applications[taskmanager.application], &mut self.machines[taskmanager.node]);
        application.starting -= u32::from(taskmanager.life == Life::Starting);
        application.taskmanagers.remove(&id);
        taskmanager.life = Life::Gone;
        node.taskmanagers.retain(|&other| other != id);
        node.files -= taskmanager.holding.files;
        taskmanager.netty.inspect(|&activity| self.engine.stop(activity));
        if let Jit::Compiling(activity) = taskmanager.jit {
            self.engine.stop(activity);
        }
        let (process, owner, node) =
            (&taskmanager.setup.taskmanager, taskmanager.application, taskmanager.node);
        let (size, granted) = (process.memory.process, process.granted);
        self.give_back(
            size,
            granted.map(|resource| Container { application: owner, node, resource, is_master: false }),
        );
    }
}
