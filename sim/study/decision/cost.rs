//! What a deployment costs.

use crate::model::input::{Cluster, NodeGroup, Simulation};
use crate::results::decision::Cost;
use crate::results::{Metric, Run};
use crate::units::{ApplicationId, Bytes};

/// How the nodes' prices fall on an application.
#[derive(Clone, Copy, PartialEq)]
pub enum Tariff {
    /// The cluster is there already: the application pays for its share of the memory or vcores, whichever is larger.
    Share,
    /// The nodes are got for it.
    Whole,
}

impl Tariff {
    pub fn cost(self, cluster: &Cluster, memory: Bytes, vcores: u64) -> Cost {
        let total = |each: fn(&NodeGroup) -> Option<f64>| {
            cluster
                .groups
                .iter()
                .map(|group| Some(each(group)? * f64::from(group.nodes)))
                .sum::<Option<f64>>()
        };
        let price = || {
            let of_memory = memory.volume().0 / total(|group| Some(group.memory.volume().0))?;
            let of_vcores = vcores as f64 / total(|group| Some(group.vcores.into()))?;
            Some(
                total(|group| group.price)?
                    * if self == Self::Whole { 1.0 } else { of_memory.max(of_vcores) },
            )
        };
        let units = vcores as f64 + memory.volume() / Cost::MEMORY_PER_UNIT.volume();
        Cost { memory_bytes: memory, vcores, units, price: price() }
    }

    /// None if the application does not start.
    pub fn of_run(self, simulation: &Simulation, run: &Run, id: ApplicationId) -> Option<Cost> {
        let metrics = &run.jobs_of(id).next()?.metrics;
        let (memory, vcores) = (metrics.get(Metric::GrantedMemoryBytes)?, metrics.get(Metric::GrantedVcores));
        let cost = self.cost(&simulation.cluster, Bytes(memory as u64), vcores.unwrap_or(0.0) as u64);
        run.deployments[id.0].outcome.runs().then_some(cost)
    }
}
