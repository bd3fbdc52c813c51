//! `swarm_doctor`: what keeps the loop from running, or from keeping anything. It writes nothing.

use schemars::JsonSchema;
use serde::Serialize;
use strum::VariantArray;
use whetstone_core::{Code, Error, Result};
use whetstone_gate::Proposal;
use whetstone_repo::Repository;

use crate::baseline::CheckName;
use crate::benchmark::unprotected_benchmark;
use crate::envelope::Envelope;
use crate::evolution::Evolution;
use crate::ledger::BRANCH;
use crate::status::next_step;
use crate::view::{Gap, LoopView, Phase};
use crate::words::list;

const FIX: &str = "whetstone doctor --fix";
const FREEZE: &str = "whetstone freeze";

/// What is looked at, in order. A blocker in one leaves the later ones unseen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, VariantArray)]
#[serde(rename_all = "snake_case")]
pub enum Area {
    /// The repository.
    Git,
    /// The loop's records.
    Store,
    /// The frozen settings and the sandbox.
    Gate,
    /// The benchmark.
    Metric,
    /// How the Parent does.
    Baseline,
    /// The branch that follows the Parent.
    Branch,
}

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
    #[schemars(with = "String")]
    name: Area,
    /// Whether nothing was found.
    ok: bool,
}

/// Something that is amiss.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Finding {
    /// Which of the checks found it.
    #[schemars(with = "String")]
    pub check: Area,
    /// A stable name for it.
    pub code: &'static str,
    /// What it is, and what follows from it.
    pub message: String,
    /// The command that mends it, if one does.
    pub fix: Option<&'static str>,
}

/// Looks for all that is amiss, and mends none of it.
pub fn diagnose(evolution: &Evolution) -> Diagnosis {
    let view = evolution.ledger.view().and_then(|view| {
        evolution.ledger.read_only_store()?.map_or(Ok(()), |store| store.check())?;
        Ok(view)
    });
    let phase = Phase::of(&view);
    let blockers = Vec::from_iter(view.as_ref().err().map(blocker));
    let warnings = view.as_ref().map(|view| warnings(evolution, view)).unwrap_or_default();
    let findings = || blockers.iter().chain(&warnings);

    let is_seen = |area: &&Area| blockers.iter().all(|blocker| **area <= blocker.check);
    let subject = |&name| Subject { name, ok: findings().all(|found| found.check != name) };
    let mut fixes: Vec<_> = findings().filter_map(|finding| finding.fix).collect();
    let mut hint = next_step(&view);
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
        checks: Area::VARIANTS.iter().filter(is_seen).map(subject).collect(),
        fixes,
        hint,
        blockers,
        warnings,
    }
}

fn warnings(evolution: &Evolution, view: &LoopView) -> Vec<Finding> {
    let mut found: Vec<_> = view.gaps().into_iter().map(|gap| gap_finding(gap, view)).collect();
    let mut warn = |check, code, message: &str, fix| {
        found.push(Finding { check, code, message: message.to_owned(), fix });
    };
    let proposal = Proposal::of(evolution.workspace());
    if let Some(typed) = proposal.as_ref().ok().filter(|typed| !typed.uncommitted.is_empty()) {
        let message =
            format!("The loop sees only committed files. Commit {}.", list(&typed.uncommitted));
        warn(Area::Metric, "benchmark_uncommitted", &message, Some("git add --all && git commit"));
    }
    match proposal {
        Err(error) => warn(Area::Gate, error.code.as_str(), &error.message, None),
        Ok(typed) if view.is_frozen && typed.frozen != view.frozen => {
            let message = "The settings have been edited since they were frozen. The loop still uses the frozen ones.";
            warn(Area::Gate, "settings_drift", message, Some(FREEZE));
        }
        Ok(_) => {}
    }
    if view.is_frozen && view.frozen.gate.checks.is_empty() {
        let message = "The gate has no checks, so a change that breaks the program could be kept. Add a \
                       [[gate.check]] to .whetstone/config.toml.";
        warn(Area::Gate, "no_checks", message, Some(FREEZE));
    }
    if !view.frozen.sandbox.confine {
        warn(
            Area::Gate,
            "unconfined",
            "With `confine = false` the checks have no sandbox, so they can read the holdout's data.",
            None,
        );
    }
    let failing: Vec<_> = view.failing_checks().map(|it| &it.check).collect();
    if !failing.is_empty() {
        let message = format!("The Parent fails {}, so only a repair can be kept.", list(&failing));
        warn(Area::Baseline, "parent_fails", &message, None);
    }
    if let Some(baseline) = view.baseline().filter(|baseline| !baseline.flaky.is_empty()) {
        let message = format!(
            "The Parent has both passed and failed {}, so good runs may be rejected by chance.",
            list(&baseline.flaky)
        );
        warn(Area::Baseline, "flaky_check", &message, None);
    }
    if view.baseline().is_some_and(|baseline| baseline.fails_holdout) {
        let message = "The Parent fails the holdout, so no gain can be kept.";
        warn(Area::Baseline, "parent_fails_holdout", message, None);
    }
    match unprotected_benchmark(evolution.workspace(), &view.frozen) {
        Ok(Some(message)) => warn(Area::Metric, "benchmark_unprotected", &message, Some(FREEZE)),
        Ok(None) => {}
        Err(error) => warn(Area::Git, error.code.as_str(), &error.message, None),
    }
    if lacks_holdout_data(evolution, view) {
        let message = "`holdout` reads $WHETSTONE_HOLDOUT, but it has not been given any data.";
        warn(Area::Metric, "no_holdout_data", message, Some("whetstone freeze --holdout DIR"));
    }
    if view.record.parent.is_some() {
        found
            .extend(branch_findings(evolution, view).unwrap_or_else(|error| vec![blocker(&error)]));
    }
    found
}

fn lacks_holdout_data(evolution: &Evolution, view: &LoopView) -> bool {
    let command = view.settings().holdout.as_ref();
    let state = evolution.workspace().existing_state().ok().flatten();
    command.is_some_and(|command| command.as_str().contains("WHETSTONE_HOLDOUT"))
        && !state.is_some_and(|state| state.holdout_dir().exists())
}

fn branch_findings(evolution: &Evolution, view: &LoopView) -> Result<Vec<Finding>> {
    let (repository, parent) = (Repository::open(evolution.workspace().root())?, &view.parent);
    let finding =
        |code, message, fix| Finding { check: Area::Branch, code, message, fix: Some(fix) };
    let mut found = Vec::new();
    if repository.tip(BRANCH)?.as_ref() != Some(parent) {
        let (cause, fix) = match repository.tip("whetstone")? {
            Some(_) => (
                "Git cannot create it beside a branch named whetstone",
                "git branch -m whetstone NEW-NAME",
            ),
            None => ("It cannot be moved while it is checked out", FIX),
        };
        let message = format!("{BRANCH} is not at the Parent {}. {cause}.", parent.short());
        found.push(finding("branch_behind", message, fix));
    }
    let head = evolution.ledger.head()?;
    if !repository.is_ancestor(&head, parent)?
        && repository.tree(&head)? != repository.tree(parent)?
    {
        let message = format!(
            "HEAD has commits that the loop does not see. Merge {}, then restart from HEAD.",
            parent.short()
        );
        found.push(finding("head_moved", message, "whetstone evolve restart"));
    }
    Ok(found)
}

fn blocker(error: &Error) -> Finding {
    let (check, fix) = match error.code {
        Code::NotAGitRepo => (Area::Git, Some("git init")),
        Code::NoCommit => (Area::Git, Some("git commit")),
        Code::StateDamaged
        | Code::StoreConflict
        | Code::StoreFailed
        | Code::StoreTooNew
        | Code::StoreUnavailable => (Area::Store, None),
        _ => (Area::Git, None),
    };
    Finding { check, code: error.code.as_str(), message: error.message.clone(), fix }
}

fn gap_finding(gap: Gap, view: &LoopView) -> Finding {
    let failure = view.parent_failures().iter().find(|failed| failed.check == CheckName::Measure);
    let (check, code, fix, message) = match gap {
        Gap::GateUnfrozen => (
            Area::Gate,
            "gate_unfrozen",
            FIX,
            "No settings are frozen, so no run can be kept.".to_owned(),
        ),
        Gap::NoMetric => (
            Area::Metric,
            "no_metric",
            FREEZE,
            "No `measure` and `metric` are frozen under [evolve], so only repairs can be kept."
                .to_owned(),
        ),
        Gap::NoBaseline => (
            Area::Baseline,
            "no_baseline",
            FIX,
            failure.map_or("The Parent has not been measured yet.".to_owned(), |failed| {
                format!("`measure` fails on the Parent: {}", failed.output)
            }),
        ),
    };
    Finding { check, code, message, fix: Some(fix) }
}
