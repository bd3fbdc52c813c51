//! How each criterion stands for one candidate.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, IntoStaticStr};
use whetstone_core::ActorKind;
use whetstone_gate::{Compared, Diagnostics, Failure, List, Test, Tests, Timing, probe};
use whetstone_repo::Commit;
use whetstone_store::Timestamp;

pub use super::criterion_id::{Added, CriterionId};

/// How one criterion stands.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Evidence {
    /// Its id. The gate's checks are named `gate:ID`.
    pub criterion: CriterionId,
    /// Whether it holds.
    pub verdict: Verdict,
    /// What a reviewer is to decide, for a criterion that Whetstone added.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// What its command did.
    #[serde(flatten)]
    pub command: Option<Ran>,
    /// What its reviewer found.
    #[serde(flatten)]
    pub review: Option<Reviewed>,
    /// The refusal that a person has overruled by passing it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub overruled: Option<Reviewed>,
    /// Set if a person let it go unmet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waiver: Option<Waiver>,
}

/// Whether a criterion holds.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display, IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Verdict {
    /// It does.
    Pass,
    /// It does not.
    Fail,
    /// Its command gave no answer.
    Error,
    /// It waits for a reviewer.
    Pending,
}

/// What a command did.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Ran {
    /// The command.
    pub run: String,
    /// Null if a signal or the timeout ended it.
    pub exit_code: Option<i32>,
    /// How long it ran.
    pub duration_ms: u64,
    /// Whether it ran in the sandbox.
    pub confined: bool,
    /// Whether this is an earlier run's result, since the check's `inputs` are the same.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub reused: bool,
    /// What kept it from passing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<Failure>,
    /// The same, in words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The setting to change, if the sandbox seems to be the cause.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    /// For a command that did not pass, whether it does not pass on the base either.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pre_existing: Option<bool>,
    /// For one of the task's own that passed, whether it passes on the base too, and so shows nothing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub passes_on_base: Option<bool>,
    /// Whether it fails on the base, and passes on the candidate's code with the base's tests.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub proof: bool,
    /// What became of each test, if it has a report.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tests: Option<Tests>,
    /// What it found, if it is a linter, a formatter or a type checker.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub findings: Option<Diagnostics>,
    /// Whether it was left out of the decision, since it fails on the base too and has no report.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub shows_nothing: bool,
    /// The rest of the time that its verification took.
    #[serde(flatten)]
    pub timing: Timing,
    /// The end of its output.
    pub log_tail: String,
    /// The whole log, on the machine that ran the command.
    pub log_path: PathBuf,
    /// The SHA-256 of that file, in hex.
    pub log_sha256: String,
}

/// What a reviewer found.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Reviewed {
    /// Who reviewed it.
    pub reviewer: String,
    /// How the reviewer was told apart from those who did the work.
    pub independence: ActorKind,
    /// The reviewer's reasons.
    pub evidence: String,
}

/// A person's permission for a criterion to go unmet.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Waiver {
    /// The criterion.
    pub criterion: CriterionId,
    /// The version of the contract that it holds for.
    pub version: u32,
    /// The candidate that the person saw. It holds for no other contents, unless it names `tests`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub candidate: Option<Commit>,
    /// For a check with a report, the only tests that may fail: those that failed when it was given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tests: Option<Vec<String>>,
    /// Why.
    pub reason: String,
    /// Who gave it.
    pub by: String,
    /// When.
    pub at: Timestamp,
    /// When a person took it back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub withdrawn_at: Option<Timestamp>,
}

/// A verdict on one criterion.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(description = "")]
pub struct Finding {
    /// Its id.
    pub criterion: CriterionId,
    /// Whether it holds.
    #[schemars(description = "")]
    pub verdict: Judgement,
    /// What you saw that shows it.
    pub evidence: String,
}

/// What a reviewer can say of a criterion.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(description = "")]
pub enum Judgement {
    /// It holds.
    Pass,
    /// It does not.
    Fail,
}

impl From<Judgement> for Verdict {
    fn from(judgement: Judgement) -> Self {
        match judgement {
            Judgement::Pass => Self::Pass,
            Judgement::Fail => Self::Fail,
        }
    }
}

impl Verdict {
    /// Its name in replies.
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

impl Ran {
    /// The tests that kept it from passing, or would have but for being old.
    pub fn failing_tests(&self) -> impl Iterator<Item = &Test> {
        self.tests
            .iter()
            .flat_map(|tests| tests.lists.broken.iter().chain(&tests.lists.pre_existing))
    }

    /// Whether findings, which it lists, are why it did not pass.
    pub fn names_findings(&self) -> bool {
        self.failure == Some(Failure::Findings)
    }

    /// Whether failing tests, which it names, are why it did not pass.
    pub fn names_failures(&self) -> bool {
        self.failure == Some(Failure::Tests) && self.tests.is_some()
    }
}

/// A request to probe `candidate`, which has passed with this `evidence`.
pub fn probe_request<'a>(
    evidence: &[Evidence],
    [base, candidate]: [&'a Commit; 2],
    most: u32,
) -> probe::Request<'a> {
    let names = |lists: &[List]| {
        let tests = evidence.iter().flat_map(|item| &item.command).flat_map(|ran| &ran.tests);
        tests
            .flat_map(|it| lists.iter().flat_map(|list| &it.lists[*list]))
            .map(|it| it.name.clone())
            .collect()
    };
    let (likely, flaky) = (names(&[List::Added, List::Fixed, List::Proves]), names(&[List::Flaky]));
    probe::Request { base, candidate, most, likely, flaky }
}

impl Evidence {
    /// Its verdict in words, with what qualifies it.
    pub fn standing(&self) -> String {
        let old = match &self.command {
            Some(Ran { shows_nothing: true, .. }) => ", also on the base, so it shows nothing",
            Some(Ran { pre_existing: Some(true), .. } | Ran { passes_on_base: Some(true), .. }) => {
                ", also on the base"
            }
            Some(Ran { proof: true, .. }) => ", fails on the base",
            Some(Ran { reused: true, .. }) => ", as before on the same inputs",
            _ => "",
        };
        let waived = if self.waiver.is_some() { ", waived" } else { "" };
        format!("{}{old}{waived}", self.verdict.as_str())
    }

    /// Why it has its verdict, in one phrase.
    pub fn grounds(&self) -> String {
        match (&self.command, &self.review) {
            (Some(Ran { reason: Some(reason), .. }), _) => reason.clone(),
            (Some(ran), _) => {
                let exited = || format!("it exited with 0 after {} ms", ran.duration_ms);
                let findings = || ran.findings.as_ref().map(Diagnostics::summary);
                ran.tests.as_ref().map(Tests::summary).or_else(findings).unwrap_or_else(exited)
            }
            (_, Some(review)) => format!("{}: {}", review.reviewer, review.evidence),
            (None, None) if self.verdict == Verdict::Fail => self.text.clone().unwrap_or_default(),
            (None, None) => "it has not been reviewed".to_owned(),
        }
    }

    pub(crate) fn pending(criterion: CriterionId) -> Self {
        let (text, command, review, overruled, waiver) = Default::default();
        Self { criterion, verdict: Verdict::Pending, text, command, review, overruled, waiver }
    }

    pub(crate) fn of_command(
        criterion: CriterionId,
        run: &str,
        compared: &Compared,
        timing: Timing,
    ) -> Self {
        use whetstone_gate::Verdict::{Error, Fail, Pass};
        let whetstone_gate::Evidence { outcome, log_path, log_sha256 } = compared.evidence.clone();
        let verdict = match outcome.verdict {
            Pass => Verdict::Pass,
            Fail => Verdict::Fail,
            Error => Verdict::Error,
        };
        let adds_faults = compared.tests.as_ref().is_some_and(|tests| tests.totals.broken > 0)
            || compared.findings.as_ref().is_some_and(|findings| findings.new_total > 0);
        let is_own = !matches!(criterion, CriterionId::Gate(_));
        let ran = Ran {
            run: run.to_owned(),
            exit_code: outcome.exit_code,
            duration_ms: outcome.duration_ms,
            confined: outcome.confined,
            reused: outcome.reused,
            failure: outcome.failure,
            reason: outcome.reason,
            hint: outcome.hint,
            pre_existing: compared
                .on_base
                .filter(|_| verdict != Verdict::Pass)
                .map(|base| base != Pass && !adds_faults),
            passes_on_base: compared
                .on_base
                .filter(|_| is_own && verdict == Verdict::Pass)
                .map(|base| base == Pass),
            proof: compared.proves,
            tests: compared.tests.clone(),
            findings: compared.findings.clone(),
            shows_nothing: false,
            timing,
            log_tail: outcome.log_tail,
            log_path,
            log_sha256,
        };
        Self { verdict, command: Some(ran), ..Self::pending(criterion) }
    }

    /// Whether a reviewer has failed it.
    pub fn is_refused(&self) -> bool {
        self.review.is_some() && self.verdict == Verdict::Fail
    }

    /// Whether it is one of the criteria that, in a shift, only a person decides.
    pub fn needs_person(&self) -> bool {
        self.criterion.needs_person()
    }

    /// Whether it stands in the way of acceptance.
    pub fn is_unmet(&self) -> bool {
        self.verdict != Verdict::Pass && self.waiver.is_none() && !self.shows_nothing()
    }

    /// Whether only some of its tests were run. Those can reject a change, but no waiver of them accepts one.
    pub fn is_partial(&self) -> bool {
        self.command.iter().flat_map(|ran| &ran.tests).any(|tests| tests.partial)
    }

    /// Whether its command was left out of the decision.
    pub fn shows_nothing(&self) -> bool {
        self.command.as_ref().is_some_and(|ran| ran.shows_nothing)
    }
}
