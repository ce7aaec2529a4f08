//! What can be deployed on given nodes and what it would cost, which needs no simulation.

use std::collections::BTreeMap;

use super::margins::harm;
use super::search::first_that;
use super::sizing::{KEY_GROUPS, MOST_SUBTASKS, Shape, Sizing};
use crate::flink::{Feature, Install, Name, Platform, Setup};
use crate::model::input::{Mode, NodeGroup};
use crate::origin::Origin;
use crate::results::Code;
use crate::results::decision::Cost;
use crate::scenario::Goal;
use crate::study::decision::{Subject, Tariff};
use crate::units::Bytes;

/// Finer steps of TaskManager memory than this are not worth the search.
const FINEST_STEP_MB: u64 = 128;
const MOST_SLOTS: u32 = 256;
/// The most slots of a TaskManager for each core of its node, where threads compute and where they block.
const BUSY_SLOTS_PER_CORE: u32 = 2;
const BLOCKING_SLOTS_PER_CORE: u32 = 64;

/// The deployments of one application on one set of nodes.
#[derive(Clone)]
pub struct Space<'a> {
    pub subject: Subject,
    pub goal: &'a Goal,
    /// Set if the nodes are the search's choice: the name of their type, which is empty if there is only one.
    pub hardware: Option<String>,
    /// Whether parallelisms and a maximum parallelism that the scenario fixes may be changed.
    pub unpinned: bool,
    /// The maximum parallelism that the scenario fixes.
    pub own_key_groups: Option<u32>,
    pub most_parallelism: u32,
    /// The most slots that one TaskManager may have for each core.
    pub slots_per_core: u32,
    /// TaskManager sizes are multiples of this.
    pub step: Bytes,
    pub segment: Bytes,
    /// Harm that even the roomiest TaskManager comes with.
    pub unavoidable: Vec<Code>,
    largest: Bytes,
    jobmanager_memory: Bytes,
    jobmanager_vcores: u64,
    /// The vcores that a TaskManager is granted, for each number of slots that Flink and YARN accept.
    vcores: BTreeMap<u32, u64>,
}

impl<'a> Space<'a> {
    pub fn new(subject: Subject, goal: &'a Goal, hardware: Option<String>, unpinned: bool) -> Self {
        let (simulation, flink) = (&subject.simulation, &subject.application().flink);
        let most = |of: fn(&NodeGroup) -> u64| simulation.cluster.groups.iter().map(of).max().unwrap_or(1);
        let on_yarn = flink.platform == Platform::Yarn;
        let allowed =
            simulation.yarn.maximum().filter(|_| on_yarn).map_or(u64::MAX, |maximum| maximum.memory_mb);
        let largest = Bytes::mib(most(|group| group.memory.whole_mib()).min(allowed));
        let step = if on_yarn { simulation.yarn.step.memory_mb.max(1) } else { 1 };

        let mut operators = subject.application().jobs.iter().flat_map(|job| &job.operators);
        let blocks = operators.any(|operator| operator.wait > operator.cpu);
        let slots_per_core = if blocks { BLOCKING_SLOTS_PER_CORE } else { BUSY_SLOTS_PER_CORE };
        let cores = most(|group| group.cores.max(group.vcores).into()) as u32;
        let most_slots = cores.saturating_mul(slots_per_core).min(MOST_SLOTS);
        let host = simulation.host();
        let setups: Vec<_> = (1..=most_slots)
            .filter_map(|slots| Setup::resolve(&probe(flink, slots, largest), host).ok())
            .collect();
        let mut vcores: BTreeMap<_, _> = (setups.iter())
            .map(|setup| (setup.slots, setup.taskmanager.granted.map_or(0, |granted| granted.vcores)))
            .collect();
        // If all are refused, a trial will say why.
        vcores.entry(1).or_insert(1);
        let (jobmanager_memory, jobmanager_vcores) = setups.first().map_or((Bytes::ZERO, 0), |setup| {
            let process = (setup.jobmanager.memory.process, 0);
            setup
                .jobmanager
                .granted
                .map_or(process, |granted| (Bytes::mib(granted.memory_mb), granted.vcores))
        });
        let own_key_groups =
            flink.config.get(KEY_GROUPS).and_then(|entry| entry.value.parse().ok()).filter(|n| *n > 0);
        let lasting = setups.first().map(|setup| harm(setup, flink, host)).into_iter().flatten();
        Self {
            unavoidable: lasting
                .map(|finding| finding.code)
                .filter(|code| *code != Code::UncompressedPointers)
                .collect(),
            most_parallelism: own_key_groups.filter(|_| !unpinned).unwrap_or(MOST_SUBTASKS),
            step: Bytes::mib(FINEST_STEP_MB.next_multiple_of(step)),
            segment: setups.first().map_or(Bytes::kib(32), |setup| setup.network.segment),
            subject,
            goal,
            hardware,
            unpinned,
            own_key_groups,
            slots_per_core,
            largest,
            jobmanager_memory,
            jobmanager_vcores,
            vcores,
        }
    }

    /// Whether the scenario fixes anything that `unpinned` would free.
    pub fn has_pins(&self) -> bool {
        let mut operators = self.subject.application().jobs.iter().flat_map(|job| &job.operators);
        self.own_key_groups.is_some() || operators.any(|operator| operator.parallelism > Some(1))
    }

    /// Whether a stage may have more subtasks than there are slots.
    pub fn has_waves(&self) -> bool {
        self.subject.application().jobs.iter().all(|job| job.mode == Mode::Batch)
    }

    pub fn nodes(&self) -> u32 {
        self.subject.simulation.cluster.nodes()
    }

    pub fn cores(&self) -> u32 {
        self.subject.simulation.cluster.cores()
    }

    fn groups(&self) -> &[NodeGroup] {
        &self.subject.simulation.cluster.groups
    }

    pub fn slot_counts(&self) -> impl Iterator<Item = u32> {
        self.vcores.keys().copied()
    }

    pub fn tariff(&self) -> Tariff {
        if self.hardware.is_some() { Tariff::Whole } else { Tariff::Share }
    }

    /// The least managed memory that the version accepts, in percent.
    pub fn least_managed(&self) -> u32 {
        u32::from(!self.subject.application().flink.version.has(Feature::ProcessMemory))
    }

    /// Where a search begins.
    pub fn first_guess(&self) -> Sizing {
        Sizing {
            shape: Shape { taskmanagers: 1, slots: 1, waves: 1 },
            memory: self.step,
            managed_percent: 40,
            network: None,
            jobmanager: None,
            even_key_groups: true,
            narrowed: BTreeMap::new(),
        }
    }

    pub fn larger_jobmanager(&self, sizing: &Sizing) -> Option<Bytes> {
        let present = sizing.jobmanager.unwrap_or(self.jobmanager_memory);
        Some((present * 2).min(self.largest)).filter(|larger| *larger > present)
    }

    /// The most steps of memory with which the shape fits the nodes and costs less than `bound`; may be zero.
    pub fn most_steps(&self, shape: Shape, bound: Option<&Cost>) -> u32 {
        let count = u64::from(self.with_spares(shape.taskmanagers));
        let vcores =
            self.jobmanager_vcores + count * self.vcores.get(&shape.slots).unwrap_or(&shape.slots.into());
        let too_much = |steps: u32| {
            let memory = self.step * steps.into();
            let cost = self.tariff().cost(
                &self.subject.simulation.cluster,
                self.jobmanager_memory + memory * count,
                vcores,
            );
            self.room_for(memory) < count || bound.is_some_and(|bound| !cost.is_below(bound))
        };
        first_that(1..=(self.largest.0 / self.step.0) as u32, too_much) - 1
    }

    /// At most how many TaskManagers of this size the nodes hold beside the JobManager.
    fn room_for(&self, memory: Bytes) -> u64 {
        let on = |free: Bytes| free.0 / memory.0;
        let all: u64 = self.groups().iter().map(|group| on(group.memory) * u64::from(group.nodes)).sum();
        let displaced =
            |group: &NodeGroup| on(group.memory) - on(group.memory.saturating_sub(self.jobmanager_memory));
        all - self.groups().iter().map(displaced).min().unwrap_or(0)
    }
}

/// The application with roomy TaskManagers of this many slots, so that only the slots can be refused.
fn probe(flink: &Install, slots: u32, memory: Bytes) -> Install {
    let (mut probe, version) = (flink.clone(), flink.version);
    let size = Name::TaskmanagerMemory.size_text(version, memory);
    for (name, text) in [
        (Name::Slots, slots.to_string()),
        (Name::ManagedFraction, "0.1".into()),
        (Name::TaskmanagerMemory, size),
    ] {
        name.defeated_by(version).iter().for_each(|key| drop(probe.config.remove(key)));
        probe.config.set(name.key(version), &text, Origin::Default);
    }
    probe
}
