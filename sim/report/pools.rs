//! The two ends of a container's memory, as the table of `explain` and the memory chart both show them.

use crate::flink::{Process, TaskManagerMemory};
use crate::units::Bytes;

/// None when standalone.
pub(super) fn charged<Memory>(process: &Process<Memory>) -> Option<Bytes> {
    process.granted.map(|granted| Bytes::mib(granted.memory_mb))
}

/// Before 1.10 it is no pool of its own, but what the others leave of the heap when they are full.
pub(super) fn task_heap(memory: &TaskManagerMemory) -> Bytes {
    let pools =
        [memory.managed_on_heap.then_some(memory.managed), memory.network_on_heap.then_some(memory.network)];
    memory.task_heap.unwrap_or(memory.jvm_heap.saturating_sub(pools.into_iter().flatten().sum()))
}
