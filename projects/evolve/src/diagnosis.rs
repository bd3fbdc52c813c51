//! `swarm_doctor`: what keeps the loop from running, or from keeping anything. It writes nothing.

use schemars::JsonSchema;
use serde::Serialize;
use whetstone_core::{Code, Error, Result};
use whetstone_exec::sandbox::Support;
use whetstone_gate::Proposal;
use whetstone_repo::Repository;

use crate::screen::list;
use crate::standing::{Gap, Phase, Standing};
use crate::status::next_step;
use crate::trial::MEASURE;
use crate::{BRANCH, Envelope, Evolution};

const FIX: &str = "whetstone doctor --fix";
const FREEZE: &str = "whetstone freeze";

/// What is looked at, in order. A blocker in one leaves the later ones unseen.
const SUBJECTS: [&str; 6] = ["git", "store", "gate", "metric", "baseline", "branch"];

/// The reply of `swarm_doctor`.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Diagnosis {
    /// Whether to go on.
    #[serde(flatten)]
    pub envelope: Envelope,
    /// Whether nothing blocks the loop and it is not done.
    pub loop_ready: bool,
    /// What was looked at.
    pub checks: Vec<Subject>,
    /// What keeps the loop from running.
    pub blockers: Vec<Finding>,
    /// What does not.
    pub warnings: Vec<Finding>,
    /// Commands for a person. This tool runs none of them.
    pub fixes: Vec<&'static str>,
    /// What to do now.
    pub hint: String,
}

/// Something that was looked at.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Subject {
    name: &'static str,
    /// Whether nothing was found.
    ok: bool,
}

/// Something that is amiss.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Finding {
    /// Which of the checks found it.
    pub check: &'static str,
    /// A stable name for it.
    pub code: &'static str,
    /// What it is, and what follows from it.
    pub message: String,
    /// The command that mends it, if one does.
    pub fix: Option<&'static str>,
}

impl Evolution {
    /// Looks for all that is amiss, and mends none of it.
    pub fn diagnose(&self) -> Diagnosis {
        let looked = self.look().and_then(|standing| {
            self.read_only_store()?.map_or(Ok(()), |store| store.check())?;
            Ok(standing)
        });
        let phase = Phase::of(&looked);
        let blockers = Vec::from_iter(looked.as_ref().err().map(blocker));
        let warnings = looked.as_ref().map(|standing| self.warnings(standing)).unwrap_or_default();
        let findings = || blockers.iter().chain(&warnings);

        let seen = |blocker: &Finding| SUBJECTS.iter().position(|name| *name == blocker.check);
        let seen = blockers.first().and_then(seen).map_or(SUBJECTS.len(), |last| last + 1);
        let subject = |&name| Subject { name, ok: findings().all(|found| found.check != name) };
        let mut fixes: Vec<_> = findings().filter_map(|finding| finding.fix).collect();
        let mut hint = next_step(&looked);
        if let Phase::Pending(_) = phase {
            fixes.push(FIX);
            hint += &format!(
                " tick_again=false: do not tick. `{FIX}` is not run by this tool, and should wait \
                 until after swarm_solidify."
            );
        }
        fixes.sort_unstable();
        fixes.dedup();
        Diagnosis {
            envelope: Envelope::of_doctor(&phase),
            loop_ready: matches!(phase, Phase::Idle | Phase::Pending(_)),
            checks: SUBJECTS[..seen].iter().map(subject).collect(),
            fixes,
            hint,
            blockers,
            warnings,
        }
    }

    fn warnings(&self, standing: &Standing) -> Vec<Finding> {
        let mut found: Vec<_> =
            standing.gaps().into_iter().map(|gap| gap_finding(gap, standing)).collect();
        let mut warn = |check, code, message: &str, fix| {
            found.push(Finding { check, code, message: message.to_owned(), fix });
        };
        let proposal = Proposal::of(&self.workspace);
        if let Some(typed) = proposal.as_ref().ok().filter(|typed| !typed.uncommitted.is_empty()) {
            let message =
                format!("The loop sees only commits, and none has {}.", list(&typed.uncommitted));
            warn("metric", "benchmark_uncommitted", &message, Some("git add --all && git commit"));
        }
        match proposal {
            Err(error) => warn("gate", error.code.as_str(), &error.message, None),
            Ok(typed) if standing.is_frozen && typed.frozen != standing.frozen => {
                let message =
                    "The settings have changed since they were frozen; the frozen ones hold.";
                warn("gate", "settings_drift", message, Some(FREEZE));
            }
            Ok(_) => {}
        }
        if standing.is_frozen && standing.frozen.gate.checks.is_empty() {
            let message = "The gate has no checks, so a wrong answer can pass for a gain. Add a \
                           [[gate.check]] to .whetstone/config.toml.";
            warn("gate", "no_checks", message, Some(FREEZE));
        }
        if !Support::detect().files {
            warn(
                "gate",
                "unconfined",
                "This system cannot confine checks or hide the holdout.",
                None,
            );
        }
        let failing = standing.baseline().into_iter().flat_map(|baseline| &baseline.failing);
        let failing: Vec<_> = failing.map(|it| &it.check).filter(|it| *it != MEASURE).collect();
        if !failing.is_empty() {
            let message =
                format!("The Parent fails {}, so only a repair can be kept.", list(&failing));
            warn("baseline", "parent_fails", &message, None);
        }
        if self.lacks_holdout_data(standing) {
            let message = "`holdout` reads $WHETSTONE_HOLDOUT, but no data is sealed.";
            warn("metric", "no_holdout_data", message, Some("whetstone freeze --holdout DIR"));
        }
        if standing.ledger.parent.is_some() {
            found.extend(
                self.branch_findings(standing).unwrap_or_else(|error| vec![blocker(&error)]),
            );
        }
        found
    }

    fn lacks_holdout_data(&self, standing: &Standing) -> bool {
        let command = standing.settings().holdout.as_ref();
        let state = self.workspace.existing_state().ok().flatten();
        command.is_some_and(|command| command.as_str().contains("WHETSTONE_HOLDOUT"))
            && !state.is_some_and(|state| state.holdout_dir().exists())
    }

    fn branch_findings(&self, standing: &Standing) -> Result<Vec<Finding>> {
        let (repository, parent) = (Repository::open(self.workspace.root())?, &standing.parent);
        let finding =
            |code, message, fix| Finding { check: "branch", code, message, fix: Some(fix) };
        let mut found = Vec::new();
        if repository.git().resolve(&format!("refs/heads/{BRANCH}"))?.as_ref() != Some(parent) {
            let message = format!(
                "{BRANCH} is not at the Parent {}. It cannot follow while it is checked out.",
                parent.short()
            );
            found.push(finding("branch_behind", message, FIX));
        }
        let head = self.head()?;
        if !repository.is_ancestor(&head, parent)?
            && repository.tree(&head)? != repository.tree(parent)?
        {
            let message = format!(
                "HEAD has commits that the loop does not see. Merge {BRANCH}, then restart from HEAD."
            );
            found.push(finding("head_moved", message, "whetstone evolve restart"));
        }
        Ok(found)
    }
}

fn blocker(error: &Error) -> Finding {
    let (check, fix) = match error.code {
        Code::NotAGitRepo => ("git", Some("git init")),
        Code::NoCommit => ("git", Some("git commit")),
        Code::StateDamaged
        | Code::StoreConflict
        | Code::StoreFailed
        | Code::StoreTooNew
        | Code::StoreUnavailable => ("store", None),
        _ => ("git", None),
    };
    Finding { check, code: error.code.as_str(), message: error.message.clone(), fix }
}

fn gap_finding(gap: Gap, standing: &Standing) -> Finding {
    let failing = standing.baseline().into_iter().flat_map(|baseline| &baseline.failing);
    let failure = failing.into_iter().find(|failed| failed.check == MEASURE);
    let (check, code, fix, message) = match gap {
        Gap::GateUnfrozen => (
            "gate",
            "gate_unfrozen",
            FIX,
            "No settings are frozen, so no run can be kept.".to_owned(),
        ),
        Gap::NoMetric => (
            "metric",
            "no_metric",
            FREEZE,
            "No `measure` and `metric` are frozen under [evolve], so only repairs can be kept."
                .to_owned(),
        ),
        Gap::NoBaseline => (
            "baseline",
            "no_baseline",
            FIX,
            failure.map_or("The Parent has not been measured yet.".to_owned(), |failed| {
                format!("`measure` gives no score for the Parent: {}", failed.output)
            }),
        ),
    };
    Finding { check, code, message, fix: Some(fix) }
}
