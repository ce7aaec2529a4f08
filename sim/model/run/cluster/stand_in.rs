//! An application without jobs, which stands in for one job at the default parallelism.

use crate::model::input::{Exchange, Input, Job, Kind, Mode, Operator};
use crate::model::plan::{self, Graph, buffers};
use crate::model::run::job::placing::buffer_shortage;
use crate::model::run::job::recovery::Failure;
use crate::model::run::{TaskManagerId, World};
use crate::results::{Code, Finding};
use crate::units::ApplicationId;

/// How one job at the default parallelism would fare in an application that has none.
pub struct StandIn {
    pub failure: Option<Failure>,
    pub findings: Vec<Finding>,
    /// Whether the user gave the parallelism. If not, its idle slots say nothing.
    pub is_given: bool,
}

impl StandIn {
    pub fn failed(failure: Failure) -> Self {
        Self { failure: Some(failure), findings: Vec::new(), is_given: false }
    }
}

fn one_shuffle(parallelism: u32) -> Job {
    let sink = Operator {
        inputs: vec![Input { operator: 0, exchange: Exchange::Hash }],
        ..Operator::new("sink", Kind::Sink)
    };
    Job {
        parallelism: Some(parallelism),
        ..Job::new("", Mode::Streaming, vec![Operator::new("source", Kind::Source), sink])
    }
}

impl World<'_> {
    /// An application without jobs takes the slots of one shuffle at the default parallelism.
    pub fn hold_default_slots(&mut self, id: ApplicationId) {
        let setup = self.setup(id);
        let parallelism = setup.scheduling.parallelism;
        if self.applications[id].stand_in.is_some() {
            return;
        }
        self.provision(id, parallelism);
        if !self.applications[id].is_settled(&self.yarn) {
            return;
        }
        // An old session's default parallelism follows what it asked for, so a job can still run on fewer.
        let config = &self.simulation.applications[id.0].flink.config;
        let is_batch =
            config.get("execution.runtime-mode").is_some_and(|mode| mode.value.eq_ignore_ascii_case("batch"));
        let runs_in_waves =
            is_batch && setup.scheduling.has_batch_mode && setup.scheduling.batch_exchanges_block;
        let is_given = config.get("parallelism.default").is_some();
        let (needed, free) =
            (if is_given && !runs_in_waves { parallelism } else { 1 }, self.applications[id].free_slots);
        let failure = (free < needed).then(|| self.too_few_slots(id, needed));
        let hosts: Vec<TaskManagerId> = (0..parallelism).map_while(|_| self.take_slot(id, None)).collect();
        let job = one_shuffle(hosts.len() as u32);
        let mut found = Vec::new();
        if !hosts.is_empty()
            && let Ok(graph) = Graph::new(&job, &setup)
        {
            let needs = buffers::pipelined(&graph, &setup.network, &hosts);
            needs.iter().for_each(|(host, need)| self.taskmanagers[*host].peak_buffers = need.required);
            let shortage = needs
                .values()
                .map(|need| need.required)
                .max()
                .and_then(|required| buffer_shortage(&setup, required));
            found.extend(shortage.map(|(cause, remedy)| {
                Finding::new(
                    Code::TooFewBuffers,
                    format!("for one shuffle at parallelism {}, {cause}", hosts.len()),
                    remedy,
                )
            }));
        }
        let job = one_shuffle(if runs_in_waves { parallelism } else { hosts.len() as u32 });
        if !hosts.is_empty()
            && let Ok(graph) = Graph::new(&job, &setup)
        {
            found.extend(plan::findings::of(&graph, &setup));
        }
        self.applications[id].stand_in = Some(StandIn { failure, findings: found, is_given });
    }
}
