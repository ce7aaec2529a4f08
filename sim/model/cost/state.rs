//! What keyed state costs each record of a stream.

use super::task::{Costing, TaskCost};
use super::{Work, rocksdb};
use crate::flink::StateBackend;
use crate::model::input::{Kind, Operator};
use crate::model::plan::Graph;
use crate::units::{Instant, Volume};

/// An operator's serialized state at a given time, with a window full.
pub fn state_size(operator: &Operator, now: Instant) -> Volume {
    operator.state.size + operator.state.growth * (now - Instant::START)
}

/// Each operator's share of the state in one of its slots, by which RocksDB's instances divide the slot's budget.
pub(super) fn shares_of_slot(graph: &Graph, now: Instant) -> Vec<f64> {
    let per_subtask = graph.job.operators.iter().zip(&graph.vertex_of).map(|(operator, &vertex)| {
        let vertex = &graph.vertices[vertex];
        (vertex.group, state_size(operator, now) / f64::from(vertex.parallelism))
    });
    let mut in_slot = vec![Volume::ZERO; graph.vertices.len()];
    per_subtask.clone().for_each(|(group, state)| in_slot[group] += state);
    per_subtask.map(|(group, state)| state / in_slot[group].max(Volume(1.0))).collect()
}

impl Costing<'_> {
    /// What each record costs in the state of operator `id`, of which the subtask holds `share`.
    pub(super) fn state_access(&self, cost: &mut TaskCost, id: usize, share: f64) -> Work {
        let operator = &self.graph.job.operators[id];
        let (state, size) = (operator.state, state_size(operator, self.now));
        if size <= Volume::ZERO && state.churn.is_none() {
            return Work::default();
        }
        let record = self.graph.traffic[id].size_in;
        let access = state.access.unwrap_or(match (operator.kind, operator.keys.count) {
            // A window or a join appends its records, however much each key has gathered.
            (Kind::Window | Kind::Join, _) | (_, None) => record,
            (_, Some(keys)) => (size / keys as f64).min(self.constants.rocksdb_block.max(record)),
        });
        let StateBackend::RocksDb { budget, managed, write_buffer_ratio } = self.setup.state else {
            let churn = state.churn.unwrap_or(access * self.constants.state_churn);
            return Work { churn, ..Work::default() };
        };
        let memory = rocksdb::Memory::new(budget, write_buffer_ratio, self.shares_of_slot[id]);
        if managed {
            cost.press(memory.pressure(size * share), id);
        }
        memory.per_record(self.constants, &operator.keys, size * share, access)
    }
}
