//! What `recommend` and `compare` are asked: the goal and the strategies.

use super::Scenario;
use super::fields::{CLUSTER, FLINK};
use super::resolve::cluster;
use super::tree::{Leaf, Table};
use super::view::{Notes, View};
use crate::model::input::NodeGroup;
use crate::origin::{Origin, Problems};
use crate::units::{Bytes, RecordRate, Seconds};
use crate::yarn::Offer;

/// What a deployment must achieve.
#[derive(Clone, Debug, PartialEq)]
pub struct Goal {
    /// Where the goal was written.
    pub origin: Origin,
    /// The longest that a batch job may take.
    pub runtime: Option<Seconds>,
    /// What a stream must sustain; none means what its sources are offered.
    pub rate: Option<RecordRate>,
    /// Spare capacity beyond that rate: 0.3 is 30%.
    pub headroom: Option<f64>,
    /// Nodes that may be lost while the goal is still met.
    pub survive_nodes: u32,
    /// The most lag allowed.
    pub max_lag: Option<Seconds>,
    /// The longest checkpoint allowed.
    pub checkpoint_time: Option<Seconds>,
    /// Whether spilling is forbidden.
    pub no_spill: bool,
    /// The least task heap that a recommendation leaves each slot.
    pub task_heap: Bytes,
    /// Set if the node count is left open: the most nodes to consider.
    pub max_nodes: Option<u32>,
    /// Kinds of node to choose from, each with `nodes` as the most to consider; empty keeps the cluster's.
    pub node_types: Vec<NodeGroup>,
}

impl Goal {
    /// Real operators hold caches, buffers and clients that scenarios rarely list.
    pub const TASK_HEAP: Bytes = Bytes::mib(64);
}

/// A named set of sizing formulas.
#[derive(Clone, Debug, PartialEq)]
pub struct Strategy {
    /// Its label.
    pub name: String,
    /// What it is, or whose advice.
    pub description: Option<String>,
    /// Where it was written.
    pub origin: Origin,
    /// In the order written.
    pub formulas: Vec<Assignment>,
}

/// One line of a strategy.
#[derive(Clone, Debug, PartialEq)]
pub struct Assignment {
    /// A scenario path; a bare `slots` has become `flink.slots`.
    pub path: String,
    /// The formula, not yet parsed.
    pub text: String,
    /// Where it was written.
    pub origin: Origin,
}

impl Scenario {
    /// The `[goal]`, if there is one.
    #[doc(hidden)]
    pub fn goal(&self) -> Result<Option<Goal>, Problems> {
        let notes = Notes::default();
        let root = View::root(&self.root, &notes);
        let Some(view) = root.inner("goal") else { return Ok(None) };
        let max_nodes = cluster::open_nodes(&root);
        let node_types = view.list("node_type").into_iter().map(|own| {
            let most = own.count("nodes").or(max_nodes);
            let own = own.over(self.root.table("cluster"));
            let group = cluster::group(&own, own.name(), Offer::default(), most);
            NodeGroup { nodes: most.unwrap_or(group.nodes), ..group }
        });
        let goal = Goal {
            origin: view.table.origin.clone(),
            runtime: view.time("runtime"),
            rate: view.number("rate").map(RecordRate),
            headroom: view.number("headroom"),
            survive_nodes: view.amount("survive_nodes") as u32,
            max_lag: view.time("max_lag"),
            checkpoint_time: view.time("checkpoint_time"),
            no_spill: view.flag("no_spill"),
            task_heap: view.bytes("task_heap").unwrap_or(Goal::TASK_HEAP),
            max_nodes,
            node_types: node_types.collect(),
        };
        notes.finish(Some(goal))
    }

    /// The `[[strategy]]` tables.
    #[doc(hidden)]
    pub fn strategies(&self) -> Vec<Strategy> {
        self.root.list("strategy").iter().map(|table| Strategy::of(table)).collect()
    }
}

impl Strategy {
    /// Every key of the table that is not one of its fields is a line.
    pub(crate) fn of(table: &Table) -> Self {
        let lines = table.leaves().filter(|(key, _)| table.shape.field(key).is_none());
        let assignment = |(key, leaf): (&str, &Leaf)| Assignment {
            path: full_path(key),
            text: leaf.value.to_string(),
            origin: leaf.origin.clone(),
        };
        Self {
            name: table.name().unwrap_or_default().into(),
            description: table.leaf("description").map(|leaf| leaf.value.to_string()),
            origin: table.origin.clone(),
            formulas: lines.map(assignment).collect(),
        }
    }
}

/// The path that a strategy's key stands for: the fields of `[flink]` and `[cluster]` need no prefix.
pub fn full_path(key: &str) -> String {
    let head = key.split('.').next().unwrap_or(key);
    match (FLINK.field(head), CLUSTER.field(head)) {
        (Some(_), _) => format!("flink.{key}"),
        (None, Some(_)) => format!("cluster.{key}"),
        (None, None) => key.into(),
    }
}
