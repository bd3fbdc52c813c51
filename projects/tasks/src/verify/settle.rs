//! Turning what a job saw into evidence. The criteria come from the store, never from the job.

use whetstone_gate::Verdict;
use whetstone_workspace::{Result, text};

use super::{Findings, Job, gate_criteria};
use crate::contract::Contract;
use crate::evidence::{Added, Evidence};
use crate::ledger::Ledger;
use crate::records::{EventKind, Problem, Progress, Task};

/// Records the outcome of a job that has just been ended, and moves its task on.
pub(crate) fn settle(
    ledger: &Ledger,
    job: &Job,
    outcome: Result<&Findings, Problem>,
) -> Result<()> {
    let (mut task, mut execution) =
        ledger.execution(&ledger.attempt(&job.task, job.attempt)?.execution)?;
    let mut attempt = ledger.attempt(&job.task, job.attempt)?;
    if attempt.progress != Progress::Running {
        return Ok(());
    }
    attempt.progress = Progress::Finished;
    let contract = ledger.contract(&job.task, job.version)?.open()?;
    let gate = ledger.gate(job.gate_digest.as_ref())?.gate;
    let criteria = contract.criteria.iter().cloned().chain(gate_criteria(&gate));

    let judged = outcome.and_then(|findings| {
        let own = criteria.map(|criterion| {
            let Some(run) = &criterion.run else { return Ok(Evidence::pending(&criterion.id)) };
            let seen = findings.commands.get(&criterion.id).ok_or_else(|| Problem {
                code: "evidence_missing".into(),
                message: format!("the worker gave no evidence for {}. Submit again.", criterion.id),
            })?;
            Ok(Evidence::of_command(&criterion.id, run, &seen.evidence, seen.on_base))
        });
        let added = added(&task, &contract, job, findings).into_iter().map(Ok);
        Ok((findings, own.chain(added).collect::<Result<Vec<_>, Problem>>()?))
    });
    let summary = match judged {
        Ok((findings, evidence)) => {
            (attempt.changes, attempt.changed_files) =
                (findings.changes.clone(), findings.changed_files);
            attempt.evidence = evidence;
            findings.logs.iter().try_for_each(|(sha256, log)| ledger.add_log(sha256, log))?;
            summarise(&attempt.evidence)
        }
        Err(problem) => attempt.problem.insert(problem).message.clone(),
    };
    let text = format!("attempt {}: {}", attempt.number, text::clip(&summary, 600));
    ledger.note(&mut task, EventKind::Verified, Some(text))?;
    ledger.weigh(&mut task, &mut execution, &mut attempt)
}

fn added(task: &Task, contract: &Contract, job: &Job, findings: &Findings) -> Vec<Evidence> {
    let mut added = Vec::new();
    let on_base = |id| findings.commands.get(id).and_then(|seen| seen.on_base);
    let one_failed = contract.criteria.iter().any(|own| on_base(&own.id) == Some(Verdict::Fail));
    let doubt = match contract.criteria.is_empty() {
        true => Some("The task has no criteria of its own."),
        false => (job.self_written && !one_failed)
            .then_some("Its holder wrote its criteria, and none of them fails on the base."),
    };
    if let Some(doubt) = doubt {
        added.push(Added::Review.asking(format!("The change does what the task asks. {doubt}")));
    }
    if !findings.protected.is_empty() {
        let paths = text::clip(&findings.protected.join(", "), 500);
        let question = format!("The changes to protected paths weaken no check: {paths}");
        added.push(Added::Protected.asking(question));
    }
    if let Some(reviser) = task.authors.iter().skip(1).find(|it| task.holders.contains(it)) {
        added.push(Added::Revised.asking(format!(
            "The criteria ask no less than those of earlier versions. {reviser}, who has held the \
             task, changed them."
        )));
    }
    added
}

fn summarise(evidence: &[Evidence]) -> String {
    let unmet = evidence.iter().filter(|item| item.is_unmet());
    let unmet: Vec<_> =
        unmet.map(|item| format!("{} {}", item.criterion, item.verdict.as_str())).collect();
    if unmet.is_empty() { "all passed".to_owned() } else { unmet.join(", ") }
}
