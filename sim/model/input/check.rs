//! What the model relies on. A scenario always keeps to it; input that was built in code may not.

use super::{Fault, Job, Kind, Load, NodeGroup, Operator, Simulation};
use crate::flink::key_groups;

type Checked = Result<(), String>;

fn require(holds: bool, rule: &str) -> Checked {
    if holds { Ok(()) } else { Err(rule.into()) }
}

fn within<'a>(place: &'a str, name: &'a str) -> impl Fn(String) -> String + 'a {
    move |rule| format!("{place} `{name}`: {rule}")
}

fn are_amounts(numbers: impl IntoIterator<Item = f64>) -> bool {
    numbers.into_iter().all(|number| number.is_finite() && number >= 0.0)
}

fn are_positive(numbers: impl IntoIterator<Item = f64>) -> bool {
    numbers.into_iter().all(|number| number.is_finite() && number > 0.0)
}

impl Simulation {
    /// The first rule that it breaks, and where.
    pub(in crate::model) fn check(&self) -> Checked {
        require(are_positive([self.duration.0]), "`duration` must be positive")?;
        require(are_amounts(self.constants.values()), "constants must be finite and not negative")?;
        require(
            are_positive(self.cluster.checkpoint_store.map(|rate| rate.0)),
            "`checkpoint_store` must be positive",
        )?;
        for group in &self.cluster.groups {
            group.check().map_err(within("node group", &group.name))?;
        }
        require(
            are_positive(self.random_faults.iter().map(|faults| faults.every.0)),
            "`every` must be positive",
        )?;
        let scripted = self.incidents.iter().map(|incident| (incident.fault, incident.at.0, incident.lasts));
        let random = self.random_faults.iter().map(|faults| (faults.fault, faults.every.0, faults.lasts));
        for (fault, time, lasts) in scripted.chain(random) {
            let speed = if let Fault::SlowNode(speed) = fault { speed } else { 1.0 };
            require(
                are_positive([speed]) && are_amounts([time, lasts.unwrap_or_default().0]),
                "a fault's times must not be negative, and a slow node's speed must be positive",
            )?;
        }
        for application in &self.applications {
            require(are_amounts([application.arrival.0]), "`arrival` must not be negative")
                .map_err(within("application", &application.name))?;
            for job in &application.jobs {
                job.check().map_err(within("job", &job.name))?;
            }
        }
        Ok(())
    }
}

impl NodeGroup {
    fn check(&self) -> Checked {
        require(
            are_positive([self.nodes.into(), self.cores.into(), self.speed, self.disk.0, self.network.0]),
            "`nodes`, `cores`, `speed`, `disk` and `network` must be positive",
        )
    }
}

fn check_width(width: Option<u32>) -> Checked {
    match width {
        Some(width) if !(1..=key_groups::LIMIT).contains(&width) => {
            Err(format!("a parallelism must be from 1 to {}", key_groups::LIMIT))
        }
        _ => Ok(()),
    }
}

impl Job {
    fn check(&self) -> Checked {
        require(!self.operators.is_empty(), "it needs an operator")?;
        require(are_amounts([self.submit_after.0, self.overhead.0]), "its times must not be negative")?;
        check_width(self.parallelism)?;
        for (position, operator) in self.operators.iter().enumerate() {
            operator.check(position).map_err(within("operator", &operator.name))?;
        }
        Ok(())
    }
}

impl Operator {
    fn check(&self, position: usize) -> Checked {
        require(
            self.inputs.is_empty() == (self.kind == Kind::Source),
            "a source has no `inputs`, and every other operator has some",
        )?;
        require(
            self.inputs.iter().all(|input| input.operator < position),
            "its `inputs` must come before it among the job's operators",
        )?;
        check_width(self.parallelism)?;
        check_width(self.max_parallelism)?;
        require(
            self.partitions != Some(0) && self.keys.count != Some(0),
            "`partitions` and the count of `keys` must be at least 1",
        )?;
        let (state, hot) = (self.state, self.keys.hot.iter().map(|key| key.share));
        let sizes = [self.record_size, self.garbage, state.access, state.churn, Some(state.size)];
        let costs = [self.cpu.0, self.background.0, self.wait.0, self.selectivity, self.records]
            .into_iter()
            .chain([self.keys.zipf, state.growth.0, state.inflation.unwrap_or_default()])
            .chain(sizes.into_iter().flatten().map(|size| size.0));
        require(are_amounts(costs.chain(hot)), "its costs must be finite and not negative")?;
        require(
            self.window.is_none_or(|window| are_positive([window.slide.0]) && window.slide <= window.size),
            "a window's `slide` must be positive, and at most its `size`",
        )?;
        self.load.as_ref().map_or(Ok(()), Load::check)
    }
}

impl Load {
    fn check(&self) -> Checked {
        let steps = self.points.iter().flat_map(|point| [point.at.0, point.rate.0]);
        let bursts = self.bursts.iter().flat_map(|burst| [burst.at.0, burst.lasts.0, burst.factor]);
        let cycle = self.cycle.iter().flat_map(|cycle| [cycle.swing, 1.0 - cycle.swing, cycle.peak_at.0]);
        let factors = [self.rate.0, self.scale, 1.0 + self.growth_per_day];
        require(
            are_amounts(itertools::chain!(
                factors,
                steps,
                bursts,
                cycle,
                self.noise.map(|noise| noise.spread)
            )),
            "the rates, times and factors of its load must be finite and not negative",
        )?;
        let periods = self.bursts.iter().map(|burst| burst.every);
        let periods =
            periods.chain([self.cycle.map(|cycle| cycle.period), self.noise.map(|noise| noise.every)]);
        require(
            are_positive(periods.flatten().map(|time| time.0)),
            "the periods of its load must be positive",
        )?;
        require(
            self.points.is_sorted_by_key(|point| point.at),
            "the points of its load must be in order of time",
        )
    }
}
