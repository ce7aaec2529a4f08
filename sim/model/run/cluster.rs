//! What jobs run on: nodes, YARN, and Flink's processes with their slots and their faults.

pub mod applications;
mod faults;
pub mod machines;
mod memory;
mod slots;
mod stand_in;
pub mod taskmanagers;
mod warm_up;
pub mod yarn;
