//! The order of a bounded job's work. A sort ends one stage with its input and begins the next with its output.

use super::{Edge, Graph, gathers};
use crate::model::input::{Kind, Operator};

/// The stage in which each operator takes its inputs and writes its output. A stream has only stage 0.
pub struct Stages {
    /// By operator: the stage of its output.
    output: Vec<u32>,
    bounded: bool,
}

impl Stages {
    /// Everything runs as late as it can, since a pipelined producer waits until its consumer reads.
    pub fn new(graph: &Graph) -> Self {
        let operators = &graph.job.operators;
        let mut stages = Self { output: vec![0; operators.len()], bounded: !graph.is_streaming() };
        for (index, operator) in operators.iter().enumerate() {
            let inputs = operator.inputs.iter().enumerate();
            let after = inputs
                .map(|(position, input)| stages.output[input.operator] + stages.lead(operator, position));
            stages.output[index] = after.max().unwrap_or(0);
        }
        let mut needed_by = vec![u32::MAX; operators.len()];
        for (index, operator) in operators.iter().enumerate().rev() {
            if needed_by[index] != u32::MAX {
                stages.output[index] = needed_by[index];
            }
            for (position, input) in operator.inputs.iter().enumerate() {
                needed_by[input.operator] =
                    needed_by[input.operator].min(stages.input(index, operator, position));
            }
        }
        stages
    }

    /// By how many stages an input comes before the output.
    fn lead(&self, operator: &Operator, position: usize) -> u32 {
        u32::from(self.bounded && gathers(operator) && (operator.kind != Kind::Join || position == 0))
    }

    pub fn input(&self, index: usize, operator: &Operator, position: usize) -> u32 {
        self.output[index] - self.lead(operator, position)
    }

    pub fn output(&self, operator: usize) -> u32 {
        self.output[operator]
    }

    pub fn count(&self) -> u32 {
        self.output.iter().max().map_or(0, |last| last + 1)
    }

    /// The stage in which records stream along the edge; none if they wait in files, as they also must when one producer feeds two stages.
    pub fn pipelined_in(&self, graph: &Graph, edge: &Edge) -> Option<u32> {
        let read = self.input(graph.vertices[edge.to].operators[0], graph.head(edge.to), edge.position);
        (!graph.staged && read == self.output(edge.producer)).then_some(read)
    }
}
