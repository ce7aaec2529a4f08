//! A JVM's own work: compiling, and keeping remote channels.

use super::machines::NodeLoad;
use super::taskmanagers::Jit;
use crate::engine::Demand;
use crate::model::run::{Event, JobId, TaskManagerId, World};
use crate::units::Seconds;

/// C1 and C2.
const COMPILER_THREADS: f64 = 2.0;

impl World<'_> {
    /// The first tasks set the compilers going.
    pub fn warm_up(&mut self, id: TaskManagerId, job: JobId) {
        let taskmanager = &self.taskmanagers[id];
        if taskmanager.jit != Jit::Unused {
            return;
        }
        let demands = self.housekeeping(id);
        let work = self.simulation.constants.warm_up_cpu / self.machines.speed(taskmanager.node);
        self.jobs[job].meter.charge(work);
        self.taskmanagers[id].jit =
            Jit::Compiling(self.engine.start(work.0, COMPILER_THREADS, &demands, Event::Warm(id)));
    }

    /// The first remote channel sets Netty going.
    pub fn connect(&mut self, id: TaskManagerId) {
        if self.taskmanagers[id].netty.is_none() {
            let (cores, demands) = (self.simulation.constants.remote_cores, self.housekeeping(id));
            self.taskmanagers[id].netty = Some(self.engine.start(f64::INFINITY, cores, &demands, Event::End));
        }
    }

    /// A second of the JVM's own CPU time.
    fn housekeeping(&self, id: TaskManagerId) -> Vec<Demand> {
        let taskmanager = &self.taskmanagers[id];
        let per_slot = self.simulation.constants.jvm_threads_per_slot;
        let threads = (per_slot * f64::from(taskmanager.used_slots.max(1))).max(1.0);
        let mut demands = Vec::from_iter(taskmanager.cpu_cap.map(|resource| Demand {
            resource,
            per_unit: 1.0,
            streams: threads,
        }));
        self.machines.demands(
            taskmanager.node,
            NodeLoad { cpu: Seconds(1.0), threads, ..NodeLoad::default() },
            &mut demands,
        );
        demands
    }

    pub fn warmed_up(&mut self, id: TaskManagerId) {
        self.taskmanagers[id].jit = Jit::Warm;
        self.reprice_on(id);
        for (job, _) in self.taskmanagers[id].tenants.clone() {
            self.measure_if_warm(job);
        }
    }
}
