//! What Whetstone saw when it ran a command.

use std::collections::BTreeSet;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use whetstone_core::text;
use whetstone_ecosystem::report::{Report, Status};

use crate::log;

/// Why a report shows nothing, although it can be read.
pub(crate) const NO_TEST_PASSES: &str = "no test in its report passes";
/// Why a criterion that names tests has no answer, after a check was cut short.
pub(crate) const NOT_RUN: &str = "its tests were not run, since others failed first";
/// How many different denials one hint names.
const SHOWN_DENIALS: usize = 3;

/// How a command went, and where its log is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Evidence {
    /// How it went.
    #[serde(flatten)]
    pub outcome: CommandResult,
    /// The log, on the machine that ran the command.
    pub log_path: PathBuf,
    /// The SHA-256 of that file, in hex.
    pub log_sha256: String,
}

/// One run of a check.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Sample {
    pub evidence: Evidence,
    /// What its test runner reported, if that can be relied on.
    pub report: Option<Report>,
}

/// The tests of `sample` that ended as `wanted`. There are none without a sample, or a report.
pub(crate) fn having(sample: Option<&Sample>, wanted: Status) -> BTreeSet<String> {
    let tests = sample.into_iter().flat_map(|it| &it.report).flat_map(|report| &report.tests);
    tests.filter(|(_, status)| **status == wanted).map(|(id, _)| id.clone()).collect()
}

/// One check of the gate, as it went on a commit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CheckEvidence {
    /// The check's id, or `setup`.
    pub check: String,
    /// What Whetstone saw.
    #[serde(flatten)]
    pub evidence: Evidence,
}

impl CheckEvidence {
    /// What a failure of the gate's `setup` is called among the checks.
    pub const SETUP: &str = "setup";

    /// Whether the check passed.
    pub fn passed(&self) -> bool {
        self.evidence.outcome.verdict == Verdict::Pass
    }
}

/// How a command went.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct CommandResult {
    /// Whether it passed.
    pub verdict: Verdict,
    /// Null if a signal or the timeout ended it.
    pub exit_code: Option<i32>,
    /// How long it ran.
    pub duration_ms: u64,
    /// Whether it was held to all that the sandbox's settings say.
    pub confined: bool,
    /// Whether this is an earlier run's result, since the check's `inputs` are the same.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub reused: bool,
    /// What kept it from passing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<Failure>,
    /// The same, in words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The setting to change, if the sandbox seems to be the cause.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    /// The end of its output.
    pub log_tail: String,
}

impl Evidence {
    /// For a criterion that is answered without running anything. It has no log yet.
    pub(crate) fn of_no_command() -> Self {
        let (log_path, log_sha256) = Default::default();
        Self {
            outcome: CommandResult { confined: true, ..CommandResult::default() },
            log_path,
            log_sha256,
        }
    }
}

impl CommandResult {
    /// Why it did not pass, the end of its output, and any hint.
    pub fn explanation(&self) -> String {
        let [reason, hint] = [&self.reason, &self.hint].map(|it| it.as_deref().unwrap_or_default());
        [reason, log::end(&self.log_tail, 700).trim(), hint].join("\n").trim().to_owned()
    }

    /// Whether nothing is wrong with it, unless what it reports is.
    pub(crate) fn is_up_to_its_report(&self) -> bool {
        matches!(self.failure, None | Some(Failure::Tests | Failure::Findings))
    }

    /// Whether the command never started, because what has to come before it failed.
    pub(crate) fn is_of_setup(&self) -> bool {
        let is_before_it =
            |failure: Failure| failure == Failure::Service || failure.verdict() != self.verdict;
        self.verdict == Verdict::Error && self.failure.is_none_or(is_before_it)
    }

    /// Sets what kept it from passing and why, and the verdict that follows.
    pub(crate) fn set_failure(&mut self, failure: Option<(Failure, String)>) {
        (self.failure, self.reason) = failure.unzip();
        self.verdict = self.failure.map_or(Verdict::Pass, Failure::verdict);
        self.hint.take_if(|_| self.failure.is_none());
    }

    /// Says that the sandbox keeps these `tests` from passing, each for the reason beside it.
    pub(crate) fn set_denied(&mut self, tests: &[(&String, &String)]) {
        let names: Vec<_> = tests.iter().map(|(name, _)| name.as_str()).collect();
        let names = text::clip(&names.join(", "), 300);
        let reason =
            format!("the sandbox keeps these tests from passing, on the base too: {names}");
        self.set_failure(Some((Failure::Denied, reason)));
        let hints: BTreeSet<_> = tests.iter().map(|(_, hint)| hint.as_str()).collect();
        self.hint = Some(Vec::from_iter(hints.into_iter().take(SHOWN_DENIALS)).join("\n"));
    }
}

/// Whether a command passed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// It did all that it must.
    Pass,
    /// It ran to its end and did not.
    Fail,
    /// It gave no answer: it ran out of time, it left no usable report, or the setup failed.
    #[default]
    Error,
}

/// What kept a command from passing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Failure {
    /// It did not exit with 0.
    Exit,
    /// It ran out of time.
    Timeout,
    /// Its output lacks `must_match`.
    NoMatch,
    /// A protected file changed in the checkout.
    ProtectedPath,
    /// Tests in its report fail.
    Tests,
    /// It reports findings that count against the change.
    Findings,
    /// It left no report.
    NoReport,
    /// Its report cannot be read, has no test, or does not explain its exit code.
    BadReport,
    /// One of the gate's services did not get ready.
    Service,
    /// Tests fail on the base too, because the sandbox refuses them something.
    Denied,
}

impl Failure {
    pub(crate) fn verdict(self) -> Verdict {
        match self {
            Self::Timeout | Self::NoReport | Self::BadReport => Verdict::Error,
            Self::Service | Self::Denied => Verdict::Error,
            Self::Exit | Self::NoMatch | Self::ProtectedPath | Self::Tests | Self::Findings => {
                Verdict::Fail
            }
        }
    }
}
