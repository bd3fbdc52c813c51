//! Turning what a job saw into evidence. The criteria come from the store, never from the job.

use whetstone_core::{Code, Error, Result, text};
use whetstone_gate::Verdict;

use super::{Findings, Job, gate_criteria};
use crate::contract::{Contract, Sealed};
use crate::evidence::{Added, Evidence};
use crate::gates::SealedGate;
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
    let (sealed, gate) = (ledger.contract(&job.task, job.version)?, job.gate_digest.as_ref());
    let gate = gate.map(|digest| ledger.sealed_gate(digest)).transpose()?;
    // A damaged record is this job's problem. As an error, it would keep the job from ever ending.
    let judged = outcome.and_then(|findings| {
        let evidence = judge(&task, job, findings, &sealed, gate.as_ref());
        Ok((findings, evidence.map_err(|error| Problem::from(&error))?))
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

fn judge(
    task: &Task,
    job: &Job,
    findings: &Findings,
    contract: &Sealed,
    gate: Option<&SealedGate>,
) -> Result<Vec<Evidence>> {
    let (contract, gate) =
        (contract.open()?, gate.map(SealedGate::open).transpose()?.unwrap_or_default().gate);
    let own = contract.criteria.iter().cloned().chain(gate_criteria(&gate)).map(|criterion| {
        let Some(run) = &criterion.run else { return Ok(Evidence::pending(&criterion.id)) };
        let seen = findings.commands.get(&criterion.id).ok_or_else(|| {
            let message =
                format!("the worker gave no evidence for {}. Submit again.", criterion.id);
            Error::new(Code::EvidenceMissing, message)
        })?;
        Ok(Evidence::of_command(&criterion.id, run, &seen.evidence, seen.on_base))
    });
    own.chain(added(task, &contract, job, findings).into_iter().map(Ok)).collect()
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
