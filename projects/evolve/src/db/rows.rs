//! The loop's records as they are stored, in JSON. Replies can change without these changing.
//!
//! A field that is added needs a default, for older rows. Any other change needs a new version, also
//! in the small values that rows share with replies, such as [`Metric`].

#[cfg(test)]
mod tests;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use whetstone_core::{Actor, Digest};
use whetstone_gate::CheckEvidence;
use whetstone_repo::{Commit, Tree};
use whetstone_store::Timestamp;

use crate::baseline::{Baseline, CheckName, FailedCheck};
use crate::metric::Metric;
use crate::run::record::{Candidate, Intervention, Reason, Ruling, Run, Verdict};
use crate::view::{ClosingRecord, LoopRecord};

/// The format of a row. One that has none is of version 0, which differs only in lacking fields.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(try_from = "u32")]
struct Version(u32);

impl Version {
    const CURRENT: Self = Self(1);
}

impl TryFrom<u32> for Version {
    type Error = &'static str;

    fn try_from(number: u32) -> Result<Self, Self::Error> {
        let is_known = number <= Self::CURRENT.0;
        is_known.then_some(Self(number)).ok_or("a newer Whetstone wrote it. Upgrade this one")
    }
}

/// The body of `evolve_ledger`.
#[derive(Serialize, Deserialize)]
pub struct LedgerRow {
    #[serde(default)]
    version: Version,
    era: u32,
    parent: Option<Commit>,
    stopped: bool,
    resumed_after: u32,
    baseline: Option<BaselineRow>,
    closing: Option<ClosingRecord>,
}

impl From<LoopRecord> for LedgerRow {
    fn from(it: LoopRecord) -> Self {
        Self {
            version: Version::CURRENT,
            era: it.era,
            parent: it.parent,
            stopped: it.stopped,
            resumed_after: it.resumed_after,
            baseline: it.baseline.map(Into::into),
            closing: it.closing,
        }
    }
}

impl From<LedgerRow> for LoopRecord {
    fn from(row: LedgerRow) -> Self {
        Self {
            era: row.era,
            parent: row.parent,
            stopped: row.stopped,
            resumed_after: row.resumed_after,
            baseline: row.baseline.map(Into::into),
            closing: row.closing,
        }
    }
}

/// In the ledger, and in the job of a trial.
#[derive(Clone, Serialize, Deserialize)]
pub struct BaselineRow {
    commit: Commit,
    settings: Digest,
    value: Option<f64>,
    failing: Vec<FailedCheck>,
    #[serde(default)]
    flaky: Vec<CheckName>,
    #[serde(default)]
    fails_holdout: bool,
}

impl From<Baseline> for BaselineRow {
    fn from(it: Baseline) -> Self {
        Self {
            commit: it.commit,
            settings: it.settings,
            value: it.value,
            failing: it.failing,
            flaky: it.flaky,
            fails_holdout: it.fails_holdout,
        }
    }
}

impl From<BaselineRow> for Baseline {
    fn from(row: BaselineRow) -> Self {
        Self {
            commit: row.commit,
            settings: row.settings,
            value: row.value,
            failing: row.failing,
            flaky: row.flaky,
            fails_holdout: row.fails_holdout,
        }
    }
}

/// A body of `evolve_runs`.
#[derive(Serialize, Deserialize)]
pub struct RunRow {
    #[serde(default)]
    version: Version,
    id: String,
    number: u32,
    era: u32,
    actor: Actor,
    opened_at: Timestamp,
    parent: Commit,
    settings: Digest,
    worktree: PathBuf,
    gene: String,
    signals: Vec<String>,
    redirects: u32,
    summary: Option<String>,
    lesson: Option<String>,
    candidate: Option<CandidateRow>,
    ruling: Option<RulingRow>,
    settled_at: Option<Timestamp>,
    waiver: Option<Intervention>,
    reverted: Option<Intervention>,
}

impl From<Run> for RunRow {
    fn from(it: Run) -> Self {
        Self {
            version: Version::CURRENT,
            id: it.id,
            number: it.number,
            era: it.era,
            actor: it.actor,
            opened_at: it.opened_at,
            parent: it.parent,
            settings: it.settings,
            worktree: it.worktree,
            gene: it.gene,
            signals: it.signals,
            redirects: it.redirects,
            summary: it.summary,
            lesson: it.lesson,
            candidate: it.candidate.map(Into::into),
            ruling: it.ruling.map(Into::into),
            settled_at: it.settled_at,
            waiver: it.waiver,
            reverted: it.reverted,
        }
    }
}

impl From<RunRow> for Run {
    fn from(row: RunRow) -> Self {
        Self {
            id: row.id,
            number: row.number,
            era: row.era,
            actor: row.actor,
            opened_at: row.opened_at,
            parent: row.parent,
            settings: row.settings,
            worktree: row.worktree,
            gene: row.gene,
            signals: row.signals,
            redirects: row.redirects,
            summary: row.summary,
            lesson: row.lesson,
            candidate: row.candidate.map(Into::into),
            ruling: row.ruling.map(Into::into),
            settled_at: row.settled_at,
            waiver: row.waiver,
            reverted: row.reverted,
        }
    }
}

#[derive(Serialize, Deserialize)]
struct CandidateRow {
    commit: Commit,
    tree: Tree,
    reference: String,
    files: u64,
    lines: u64,
    #[serde(default)]
    paths: Vec<String>,
}

impl From<Candidate> for CandidateRow {
    fn from(it: Candidate) -> Self {
        Self {
            commit: it.commit,
            tree: it.tree,
            reference: it.reference,
            files: it.files,
            lines: it.lines,
            paths: it.paths,
        }
    }
}

impl From<CandidateRow> for Candidate {
    fn from(row: CandidateRow) -> Self {
        Self {
            commit: row.commit,
            tree: row.tree,
            reference: row.reference,
            files: row.files,
            lines: row.lines,
            paths: row.paths,
        }
    }
}

#[derive(Serialize, Deserialize)]
struct RulingRow {
    verdict: Verdict,
    reason: Option<Reason>,
    detail: String,
    output: Option<String>,
    metric: Option<Metric>,
    #[serde(default)]
    guards: Vec<Metric>,
    #[serde(default)]
    cautions: Vec<String>,
    #[serde(default)]
    machine_fault: bool,
    repaired: Vec<String>,
    holdout_passed: Option<bool>,
    evidence: Vec<CheckEvidence>,
}

impl From<Ruling> for RulingRow {
    fn from(it: Ruling) -> Self {
        Self {
            verdict: it.verdict,
            reason: it.reason,
            detail: it.detail,
            output: it.output,
            metric: it.metric,
            guards: it.guards,
            cautions: it.cautions,
            machine_fault: it.machine_fault,
            repaired: it.repaired,
            holdout_passed: it.holdout_passed,
            evidence: it.evidence,
        }
    }
}

impl From<RulingRow> for Ruling {
    fn from(row: RulingRow) -> Self {
        Self {
            verdict: row.verdict,
            reason: row.reason,
            detail: row.detail,
            output: row.output,
            metric: row.metric,
            guards: row.guards,
            cautions: row.cautions,
            machine_fault: row.machine_fault,
            repaired: row.repaired,
            holdout_passed: row.holdout_passed,
            evidence: row.evidence,
        }
    }
}
