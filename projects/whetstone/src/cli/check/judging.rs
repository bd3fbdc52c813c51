//! Judging a change by settings that were only detected, and that the change may have outdated.

use whetstone_core::settings::{Command, Gate};
use whetstone_core::{Caller, Result, Workspace};
use whetstone_gate::Frozen;
use whetstone_repo::Commit;
use whetstone_tasks::check::{self, Answer, Further, Reply};
use whetstone_tasks::evidence::Verdict;

use super::source::{Source, detected_at};

/// The verdict by `settings`. A change that brings a new package manager or runner may fail the
/// commands that were detected from its base, and pass its own. Since the change chose those, they
/// can give no more than `review`.
pub fn judge(
    workspace: &Workspace,
    caller: &Caller,
    (frozen, source): (Frozen, Source),
    base: Commit,
    candidate: Commit,
    further: &Further<'_>,
) -> Result<(Reply, Source)> {
    let gate = frozen.gate.clone();
    let first = check::check(workspace, caller, frozen, base.clone(), candidate.clone(), further)?;
    if source != Source::Proposed || first.verdict != Answer::Fail {
        return Ok((first, source));
    }
    let could_not_run = first.evidence.iter().any(|item| item.verdict == Verdict::Error);
    let may_fit_better =
        |own: &Frozen| setups(&own.gate) != setups(&gate) || (could_not_run && own.gate != gate);
    // A manifest that cannot be read is the change's fault.
    let own = detected_at(workspace, &candidate).ok().filter(|it| !it.gate.checks.is_empty());
    let Some(own) = own.filter(may_fit_better) else { return Ok((first, source)) };

    let second = check::check(workspace, caller, own, base, candidate, further)?;
    if !matches!(second.verdict, Answer::Pass | Answer::Review) {
        return Ok((first, source));
    }
    let reason = format!(
        "This change alters how the project is set up or tested. Check that its commands are no \
         weaker than the base's, which give: {}",
        first.reason
    );
    Ok((Reply { verdict: Answer::Review, reason, ..second }, Source::Change))
}

fn setups(gate: &Gate) -> Vec<&Command> {
    gate.setup.iter().chain(gate.checks.iter().flat_map(|check| &check.setup)).collect()
}
