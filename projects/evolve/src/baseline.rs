//! What is known of the Parent: its metric, and the checks that it has never passed.

use std::fmt;

use serde::{Deserialize, Serialize};
use whetstone_core::Digest;
use whetstone_gate::CheckEvidence;
use whetstone_repo::Commit;

/// How the Parent has done when it was tried.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Baseline {
    /// The Parent.
    pub commit: Commit,
    /// The frozen settings that it was tried under.
    pub settings: Digest,
    /// The median of its metric.
    pub value: Option<f64>,
    /// The `setup` or the checks that have never passed on it, and `measure` if that last failed.
    pub failing: Vec<FailedCheck>,
    /// The checks that failed on it last time, though they have passed before.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub flaky: Vec<CheckName>,
    /// Whether it is known to fail the holdout.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub fails_holdout: bool,
}

/// A command that fails on the Parent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FailedCheck {
    /// Its name.
    pub check: CheckName,
    /// Why it failed, and the end of its output.
    pub output: String,
}

/// Names a command that is run on the Parent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckName {
    /// The gate's `setup`.
    Setup,
    /// The benchmark, or a guard.
    Measure,
    /// One of the gate's checks, by its id.
    #[serde(untagged)]
    Check(String),
}

impl Baseline {
    /// For a commit on which nothing has failed, and nothing has been measured.
    pub(crate) fn passing(commit: &Commit, settings: &Digest) -> Self {
        let (value, failing, flaky, fails_holdout) = Default::default();
        Self {
            commit: commit.clone(),
            settings: settings.clone(),
            value,
            failing,
            flaky,
            fails_holdout,
        }
    }

    /// For a commit on which the gate has run once, with these `failures`.
    pub(crate) fn first(commit: &Commit, settings: &Digest, failures: &[CheckEvidence]) -> Self {
        Self {
            failing: failures.iter().map(FailedCheck::of).collect(),
            ..Self::passing(commit, settings)
        }
    }

    /// What is known once the gate has run again. A check that has ever passed is flaky, not broken.
    pub(crate) fn after(&self, failures: &[CheckEvidence]) -> Self {
        // While the setup fails no check runs, and so none has passed.
        let has_passed = |failed: &FailedCheck| {
            self.failing.iter().all(|it| it.check != failed.check && it.check != CheckName::Setup)
        };
        let (flaky, failing): (Vec<_>, Vec<_>) =
            failures.iter().map(FailedCheck::of).partition(has_passed);
        let flaky: Vec<_> = flaky.into_iter().map(|failed| failed.check).collect();
        let has_run_checks = !flaky.contains(&CheckName::Setup);
        Self {
            failing: if has_run_checks { failing } else { self.failing.clone() },
            flaky,
            ..self.clone()
        }
    }
}

impl FailedCheck {
    fn of(CheckEvidence { check, evidence }: &CheckEvidence) -> Self {
        let check = match check.as_str() {
            CheckEvidence::SETUP => CheckName::Setup,
            "measure" => CheckName::Measure,
            id => CheckName::Check(id.to_owned()),
        };
        Self { check, output: evidence.outcome.explanation() }
    }
}

impl fmt::Display for CheckName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Setup => CheckEvidence::SETUP,
            Self::Measure => "measure",
            Self::Check(id) => id,
        })
    }
}
