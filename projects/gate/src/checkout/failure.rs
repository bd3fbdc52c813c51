//! What, if anything, keeps one run of a command from passing.
//!
//! `tampering` tells whether the command has changed a protected file. That takes calls to git, so
//! it is asked only about a run that could otherwise count.

use whetstone_core::Result;
use whetstone_ecosystem::report::{Report, Status, Unusable};
use whetstone_exec::process::Exit;

use super::shell::{Ended, Step};
use crate::evidence::Failure;

const OUTLIVED: &str = "it left a process running, which is ended before the checks begin. Start \
    a server that they need as a [[gate.service]] instead";

/// The failure and the same in words, or `None` for a run that passed.
type Finding = Option<(Failure, String)>;

/// For a command that is judged by its exit code.
pub fn without_report(
    step: &Step<'_>,
    ended: &Ended,
    tampering: impl FnOnce() -> Result<Option<String>>,
) -> Result<Finding> {
    Ok(match ended.exit {
        Exit::Code(0) if ended.usage.is_outlived => Some((Failure::Exit, OUTLIVED.to_owned())),
        Exit::Code(0) => {
            tampering()?.map(|how| (Failure::ProtectedPath, how)).or_else(|| mismatch(step, ended))
        }
        Exit::Code(code) => Some((Failure::Exit, format!("it exited with {code}"))),
        Exit::Signal(signal) => Some((Failure::Exit, format!("it was killed by signal {signal}"))),
        Exit::TimedOut | Exit::Cancelled => {
            Some((Failure::Timeout, format!("it timed out after {} s", step.timeout.as_secs())))
        }
    })
}

/// For a command with a report, whose exit code only has to agree with that. Gives the report back
/// if it can be relied on.
pub fn with_report(
    step: &Step<'_>,
    ended: &Ended,
    report: Result<Report, Unusable>,
    tampering: impl FnOnce() -> Result<Option<String>>,
) -> Result<(Finding, Option<Report>)> {
    let Exit::Code(code) = ended.exit else {
        return Ok((without_report(step, ended, tampering)?, None));
    };
    let unusable = |failure, cause: &str| {
        Ok((Some((failure, format!("it exited with {code}, and {cause}"))), None))
    };
    let report = match report {
        Ok(report) => report,
        Err(Unusable::Missing(cause)) => return unusable(Failure::NoReport, &cause),
        Err(Unusable::Bad(cause)) => return unusable(Failure::BadReport, &cause),
    };
    let failed = report.tests.values().filter(|status| **status == Status::Failed).count();
    let found = report.findings.as_ref().map_or(0, Vec::len);
    if failed + found == 0 && code != 0 {
        return match report.findings {
            Some(_) => unusable(Failure::NoReport, "it names no finding in any file"),
            None => unusable(Failure::BadReport, "its report has no failure"),
        };
    }
    if let Some(how) = tampering()? {
        return Ok((Some((Failure::ProtectedPath, how)), None));
    }
    let of_tests = (failed > 0).then(|| (Failure::Tests, format!("{failed} of its tests failed")));
    let of_findings = (found > 0).then(|| (Failure::Findings, format!("it has {found} findings")));
    Ok((mismatch(step, ended).or(of_tests).or(of_findings), Some(report)))
}

fn mismatch(step: &Step<'_>, ended: &Ended) -> Finding {
    let pattern = step.must_match.filter(|_| !ended.matched)?.as_str();
    Some((Failure::NoMatch, format!("its output does not match `{pattern}`")))
}
