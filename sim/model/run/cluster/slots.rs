//! Handing out slots.

use super::applications::Master;
use super::taskmanagers::Life;
use crate::model::run::job::Phase;
use crate::model::run::{JobId, TaskManagerId, World};
use crate::units::ApplicationId;

impl World<'_> {
    /// Gives waiting jobs what is free, in the order of the scenario, and asks for the rest.
    pub fn schedule_slots(&mut self, id: ApplicationId) {
        self.unscheduled.retain(|&other| other != id);
        if self.applications[id].master != Master::Up {
            return;
        }
        let jobs = self.applications[id].jobs.clone();
        if jobs.is_empty() {
            return self.hold_default_slots(id);
        }
        for &job in &jobs {
            match self.jobs[job].phase {
                Phase::Queued => self.admit(job),
                Phase::Running if self.jobs[job].graph().staged => self.dispatch(job),
                _ => {}
            }
        }
        if self.applications[id].master != Master::Up {
            return;
        }
        self.provision(
            id,
            jobs.iter().map(|&job| self.jobs[job].wanted_slots()).fold(0, u32::saturating_add),
        );
        // A job starts once allocation has settled, which keeps the wait for containers apart from its run time.
        for job in jobs {
            if self.jobs[job].phase == Phase::Acquiring && self.applications[id].is_settled(&self.yarn) {
                self.try_to_deploy(job);
            }
        }
    }

    /// The next free slot's TaskManager: the first with room or, when spreading, the least used.
    pub fn take_slot(&mut self, id: ApplicationId, job: Option<JobId>) -> Option<TaskManagerId> {
        let &(_, host) = self.applications[id].open.first()?;
        self.change_use(host, 1);
        let application = &mut self.applications[id];
        application.peaks.used = application.peaks.used.max(application.used_slots);
        let taskmanager = &mut self.taskmanagers[host];
        taskmanager.peak_slots = taskmanager.peak_slots.max(taskmanager.used_slots);
        if let Some(job) = job {
            match taskmanager.tenants.iter_mut().find(|(tenant, _)| *tenant == job) {
                Some((_, slots)) => *slots += 1,
                None => {
                    taskmanager.tenants.push((job, 1));
                    self.move_in(job, host);
                }
            }
            let run = &mut self.jobs[job];
            run.slots += 1;
            run.tally.slots = run.tally.slots.max(run.slots);
        }
        Some(host)
    }

    pub fn free_slots(&mut self, job: JobId, host: TaskManagerId, count: u32) {
        self.jobs[job].slots -= count;
        let taskmanager = &mut self.taskmanagers[host];
        taskmanager.tenants.retain(|(tenant, slots)| {
            *slots -= if *tenant == job { count } else { 0 };
            *slots > 0
        });
        if taskmanager.life == Life::Up {
            self.unscheduled.push(taskmanager.application);
            self.change_use(host, -(count as i32));
            self.watch_idle(host);
        }
    }

    fn change_use(&mut self, host: TaskManagerId, by: i32) {
        let taskmanager = &mut self.taskmanagers[host];
        let application = &mut self.applications[taskmanager.application];
        let (was, slots) = (taskmanager.used_slots, taskmanager.setup.slots);
        let used = was.saturating_add_signed(by);
        let rank = |used| {
            (used < slots).then_some((if taskmanager.setup.scheduling.spread_slots { used } else { 0 }, host))
        };
        if rank(was) != rank(used) {
            rank(was).map(|entry| application.open.remove(&entry));
            application.open.extend(rank(used));
        }
        taskmanager.used_slots = used;
        application.used_slots = application.used_slots.saturating_add_signed(by);
        application.free_slots = application.free_slots.saturating_add_signed(-by);
    }

    /// Takes all of a TaskManager's slots off its application's books.
    pub fn withdraw_slots(&mut self, host: TaskManagerId) {
        let taskmanager = &self.taskmanagers[host];
        if taskmanager.life == Life::Up {
            let (owner, slots, used) =
                (taskmanager.application, taskmanager.setup.slots, taskmanager.used_slots);
            self.change_use(host, (slots - used) as i32);
            self.applications[owner].used_slots -= slots;
        }
    }
}
