//! A scenario's results over its cases and swept settings.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use itertools::Itertools;
use serde::{Serialize, Serializer};

use super::{Finding, JobResult, Metric, Outcome, Run};
use crate::origin::Setting;
use crate::units::Dimension;

/// The value of a scenario path. Its text can be passed to `--set`.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// On or off.
    Flag(bool),
    /// A count, a share, a factor or a rate of records.
    Number(f64),
    /// A size, a time or a bandwidth.
    Quantity {
        /// In the dimension's own unit.
        amount: f64,
        /// Its kind.
        dimension: Dimension,
        /// As it was written.
        text: Arc<str>,
    },
    /// A word, a version or a command.
    Text(Arc<str>),
}

impl Value {
    /// Its place on a numeric axis, in bytes, seconds and their quotients.
    pub fn number(&self) -> Option<f64> {
        match self {
            Self::Number(amount) | Self::Quantity { amount, .. } => Some(*amount),
            Self::Flag(_) | Self::Text(_) => None,
        }
    }

    /// The kind of its number.
    pub fn dimension(&self) -> Option<Dimension> {
        match self {
            Self::Number(_) => Some(Dimension::Number),
            Self::Quantity { dimension, .. } => Some(*dimension),
            Self::Flag(_) | Self::Text(_) => None,
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Flag(flag) => flag.fmt(f),
            Self::Number(number) => number.fmt(f),
            Self::Quantity { text, .. } | Self::Text(text) => text.fmt(f),
        }
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Flag(flag) => serializer.serialize_bool(*flag),
            Self::Number(number) if *number == *number as i64 as f64 => {
                serializer.serialize_i64(*number as i64)
            }
            Self::Number(number) => serializer.serialize_f64(*number),
            Self::Quantity { text, .. } | Self::Text(text) => serializer.serialize_str(text),
        }
    }
}

/// One swept setting.
#[derive(Clone, Debug, PartialEq)]
pub struct Axis {
    /// Its scenario path.
    pub path: Arc<str>,
    /// At least one, in the order given.
    pub values: Vec<Value>,
}

/// A labelled row of settings that move together.
#[derive(Clone, Debug, PartialEq)]
pub struct Case {
    /// Its label.
    pub name: Arc<str>,
    /// What it sets.
    pub settings: Vec<(Arc<str>, Value)>,
}

/// The points of a sweep, without their results. Cases vary slowest, and the last axis fastest.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Grid {
    /// May be empty.
    pub cases: Vec<Case>,
    /// May be empty.
    pub axes: Vec<Axis>,
}

impl Grid {
    /// How many points it has: at least one.
    pub fn points(&self) -> usize {
        self.axes.iter().fold(self.cases.len().max(1), |count, axis| count.saturating_mul(axis.values.len()))
    }

    /// A point's case (0 where there are none) and its position on each axis.
    pub fn locate(&self, mut index: usize) -> (usize, Vec<usize>) {
        let mut positions = vec![0; self.axes.len()];
        for (position, axis) in positions.iter_mut().zip(&self.axes).rev() {
            (index, *position) = (index / axis.values.len(), index % axis.values.len());
        }
        (index, positions)
    }

    /// A point's case.
    pub fn case(&self, index: usize) -> Option<&Case> {
        self.cases.get(self.locate(index).0)
    }

    /// What a point's case and axes set.
    pub fn settings(&self, index: usize) -> Vec<(Arc<str>, Value)> {
        let (case, positions) = self.locate(index);
        let of_case = self.cases.get(case).into_iter().flat_map(|case| &case.settings);
        let unswept = of_case.filter(|(path, _)| self.axes.iter().all(|axis| axis.path != *path)).cloned();
        let swept =
            self.axes.iter().zip(positions).map(|(axis, at)| (axis.path.clone(), axis.values[at].clone()));
        unswept.chain(swept).collect()
    }

    /// Every path that some point sets, once each: the settings' columns.
    pub fn paths(&self) -> Vec<Arc<str>> {
        let of_cases = self.cases.iter().flat_map(|case| &case.settings).map(|(path, _)| path);
        of_cases.chain(self.axes.iter().map(|axis| &axis.path)).unique().cloned().collect()
    }
}

/// The lowest and highest value of each estimated figure over the replications.
pub type Ranges = BTreeMap<Metric, [f64; 2]>;

/// One point with its results.
#[derive(Clone, Debug, PartialEq)]
pub struct Point {
    /// Its place in the scenario's own grid, even where the sweep keeps a coarser one.
    pub index: usize,
    /// Its case.
    pub case: Option<Arc<str>>,
    /// What its case and the axes set.
    pub settings: Vec<(Arc<str>, Value)>,
    /// Replication 0.
    pub run: Run,
    /// One for each of the run's jobs; each is empty with one replication, or if the job fails.
    pub ranges: Vec<Ranges>,
    /// What is worth knowing about this point, besides the findings of the run's deployments.
    pub findings: Vec<Finding>,
}

impl Point {
    /// The result and the ranges of each job: the rows of this point.
    pub fn rows(&self) -> impl Iterator<Item = (&JobResult, &Ranges)> {
        self.run.jobs.iter().zip(&self.ranges)
    }

    /// Its own findings, and those of its deployments.
    pub fn all_findings(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().chain(self.run.deployments.iter().flat_map(|deployment| &deployment.findings))
    }

    /// Its case and swept settings, for people.
    pub fn label(&self, grid: &Grid) -> String {
        let swept = &self.settings[self.settings.len() - grid.axes.len()..];
        let swept = swept.iter().map(|(path, value)| format!("{path} = {value}"));
        itertools::join(self.case.iter().map(ToString::to_string).chain(swept), ", ")
    }
}

/// What is known of a sweep before it runs, which is all that streamed rows need.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plan {
    /// The scenario's name, unique among those run together.
    pub scenario: String,
    /// Its title, or its name if it has none.
    pub title: String,
    /// A safe file name for its output, unique among those run together.
    pub stem: String,
    /// Its points.
    pub grid: Arc<Grid>,
    /// Runs of each point.
    pub replications: u32,
}

/// A finished sweep. Every row was streamed as it came; a very large sweep keeps only a coarser grid.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sweep {
    /// Its grid describes `points`.
    pub plan: Plan,
    /// One for each point of the plan's grid, in order.
    pub points: Vec<Point>,
    /// The positions in `points` of those that run, from the best to the worst.
    pub ranking: Vec<usize>,
    /// How many points were simulated: more than `points` if the grid was thinned.
    pub simulated: usize,
    /// How many rows, of all simulated points, had each outcome.
    pub outcomes: BTreeMap<Outcome, usize>,
    /// The effective settings of the first featured point, with their origins.
    pub settings: Vec<Setting>,
    /// Findings about the inputs and about the sweep as a whole, the most urgent first.
    pub findings: Vec<Finding>,
}

impl Sweep {
    /// Fills in the ranking: by outcome, then by speed. Among points that are about as fast, the better
    /// spills less, lags less, takes less memory and strands less.
    pub fn rank(&mut self) {
        const ABOUT_AS_FAST: f64 = 0.005;
        const COSTS: [Metric; 4] =
            [Metric::SpillBytes, Metric::MaxLagS, Metric::GrantedMemoryBytes, Metric::StrandedManagedBytes];
        let run = |at: usize| &self.points[at].run;
        let slowness = |at: usize| run(at).jobs.iter().map(log_slowness).sum::<f64>();
        let mut ranking = self.points.iter().positions(|point| point.run.all_jobs_run()).collect_vec();
        let fastest = ranking.iter().copied().map(slowness).fold(f64::INFINITY, f64::min);
        ranking.sort_by_cached_key(|&at| {
            let outcome = run(at).worst_job().map(|job| job.outcome);
            let costs = COSTS.map(|metric| run(at).total(metric).round() as u64);
            (outcome, ((slowness(at) - fastest) / ABOUT_AS_FAST) as u64, costs)
        });
        self.ranking = ranking;
    }

    /// The points that are in full detail however large the sweep: the best, the worst that runs, the first
    /// and the last, in that order. In a small sweep all the others are too.
    pub fn featured(&self) -> Vec<usize> {
        let (best, worst) = (self.ranking.first().copied(), self.ranking.last().copied());
        [best, worst, Some(0), self.points.len().checked_sub(1)].into_iter().flatten().unique().collect()
    }
}

/// A logarithm, so that streams and batch jobs can be summed, and a difference is a share.
fn log_slowness(job: &JobResult) -> f64 {
    let rate = job.metrics.get(Metric::CapacityRps).or(job.metrics.get(Metric::ThroughputRps));
    job.metrics.get(Metric::RuntimeS).or(rate.map(f64::recip)).map_or(0.0, f64::ln)
}
