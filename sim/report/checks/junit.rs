//! JUnit XML: a suite for each rule, with a case for each assertion and one for the baseline.

use itertools::Itertools;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::{causes, complaints, moves};
use crate::origin::Origin;
use crate::report::text::{FILE_WIDTH, one_line};
use crate::results::checks::{AssertionResult, Checks, Drift, RuleResult};
use crate::units::counted;

/// What stands near the start of every such file that slotsim writes.
pub const JUNIT_MARK: &str = "slotsim check";

/// The report. It holds no time, so the same input gives the same bytes.
pub fn junit(checks: &Checks) -> String {
    let mut report = Report::new(JUNIT_MARK);
    for rule in &checks.rules {
        let cases = rule.assertions.iter().map(of_assertion);
        let mut suite = TestSuite::new(&*one_line(&rule.name));
        for mut case in cases.chain(checks.drift.iter().map(|drift| of_baseline(rule, drift))) {
            case.set_classname(&*one_line(&rule.name));
            suite.add_test_case(case);
        }
        suite.add_property(("claim", &*one_line(&rule.claim)));
        report.add_test_suite(suite);
    }
    report.to_string().expect("writing to memory cannot fail")
}

fn failure(message: &str, description: &str) -> TestCaseStatus {
    let mut status = TestCaseStatus::non_success(NonSuccessKind::Failure);
    status.set_message(&*one_line(message)).set_description(description);
    status
}

fn of_assertion(assertion: &AssertionResult) -> TestCase {
    let complaints = complaints(assertion);
    let status = complaints.first().map_or_else(TestCaseStatus::success, |first| {
        failure(&first.headline, &complaints.iter().map(|complaint| complaint.plain(FILE_WIDTH)).join("\n"))
    });
    let mut case = TestCase::new(&*one_line(&assertion.text), status);
    if let Origin::File { path, line: Some(line) } = &assertion.origin {
        case.extra
            .extend([("file".into(), (&*one_line(path)).into()), ("line".into(), line.to_string().into())]);
    }
    let known = assertion.known_failures.iter().map(|known| {
        format!("Known to fail at {}: {}", counted(known.failed, "point"), one_line(&known.reason))
    });
    if let Some(known) = known.reduce(|all, next| all + "\n" + &next) {
        case.set_system_out(known);
    }
    case
}

fn of_baseline(rule: &RuleResult, drift: &Drift) -> TestCase {
    let own = drift.moves.iter().filter(|one| one.rule == rule.name).collect_vec();
    let status = match own.len() {
        0 => TestCaseStatus::success(),
        moved => {
            let table = moves(own.into_iter()).plain(FILE_WIDTH);
            failure(
                &format!("{} moved", counted(moved, "result")),
                &format!("{}\n{table}", one_line(&causes(drift))),
            )
        }
    };
    TestCase::new("baseline", status)
}
