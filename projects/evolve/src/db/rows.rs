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

/// Declares a row, and converts it to and from its record, which must have the same fields.
/// `=> map` marks an optional row inside it. A row that is stored by itself has a `version`.
macro_rules! row {
    (
        $(#[$about:meta])* $vis:vis struct $row:ident for $record:ident $(with $version:ident)? {
            $($(#[$serde:meta])* $field:ident: $type:ty $(=> $map:ident)?,)*
        }
    ) => {
        $(#[$about])*
        #[derive(Clone, Serialize, Deserialize)]
        $vis struct $row {
            $(#[serde(default)] $version: Version,)?
            $($(#[$serde])* $field: $type,)*
        }

        impl From<$record> for $row {
            fn from($record { $($field),* }: $record) -> Self {
                Self { $($version: Version::CURRENT,)? $($field: $field$(.$map(Into::into))?),* }
            }
        }

        impl From<$row> for $record {
            fn from(row: $row) -> Self {
                Self { $($field: row.$field$(.$map(Into::into))?),* }
            }
        }
    };
}

row! {
    /// The body of `evolve_ledger`.
    pub struct LedgerRow for LoopRecord with version {
        era: u32,
        parent: Option<Commit>,
        stopped: bool,
        resumed_after: u32,
        baseline: Option<BaselineRow> => map,
        closing: Option<ClosingRecord>,
    }
}

row! {
    /// In the ledger, and in the job of a trial.
    pub struct BaselineRow for Baseline {
        commit: Commit,
        settings: Digest,
        value: Option<f64>,
        failing: Vec<FailedCheck>,
        #[serde(default)]
        flaky: Vec<CheckName>,
        #[serde(default)]
        fails_holdout: bool,
    }
}

row! {
    /// A body of `evolve_runs`.
    pub struct RunRow for Run with version {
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
        candidate: Option<CandidateRow> => map,
        ruling: Option<RulingRow> => map,
        settled_at: Option<Timestamp>,
        waiver: Option<Intervention>,
        reverted: Option<Intervention>,
    }
}

row! {
    struct CandidateRow for Candidate {
        commit: Commit,
        tree: Tree,
        reference: String,
        files: u64,
        lines: u64,
        #[serde(default)]
        paths: Vec<String>,
    }
}

row! {
    struct RulingRow for Ruling {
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
}
