//! What the checks gave on `HEAD`.

use whetstone_core::settings::{Check, Gate, ReportFormat};
use whetstone_gate::CheckEvidence;

use super::finding::{Finding, Status, Subject};

/// `results` has a summary for each check that ran, and `failures` an explanation for each that
/// keeps failing. Both go by the check's id.
pub fn findings(
    gate: &Gate,
    mut results: Vec<(String, String)>,
    failures: Vec<(String, String)>,
) -> Vec<Finding> {
    let has_failed = |id: &str| failures.iter().any(|(failed, _)| failed == id);
    results.retain(|(id, _)| !has_failed(id) && !has_failed(CheckEvidence::SETUP));
    let proves = |check: &Check| {
        check.report != Some(ReportFormat::Findings)
            && results.iter().any(|(id, _)| id == check.id.as_str())
    };
    let has_proof = gate.checks.iter().any(proves);

    let mut found: Vec<_> =
        results.iter().map(|(id, summary)| Subject::Gate.ok(format!("{id}: {summary}"))).collect();
    for (index, (id, explanation)) in failures.iter().enumerate() {
        let explanation = match failures[..index].iter().find(|(_, it)| it == explanation) {
            Some((first, _)) => &format!("the cause is that of `{first}`."),
            None => explanation,
        };
        let check = gate.checks.iter().find(|check| check.id.as_str() == id);
        let never_started = failures[index].1.contains("setup failed");
        let is_idle = !never_started && check.is_some_and(|check| !check.reports_tests());
        found.push(if is_idle && has_proof {
            let message = format!(
                "`{id}` fails on HEAD, so it shows nothing, and shifts will run without it: {explanation}"
            );
            Subject::Gate.warning("check_shows_nothing", message)
        } else {
            let message = format!("`{id}` fails on HEAD, so it will block every change: {explanation}");
            Finding { status: Status::Error, ..Subject::Gate.warning("gate_fails", message) }
        });
    }
    found
}
