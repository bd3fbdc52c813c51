//! What Whetstone keeps in a repository, and for it.

use whetstone_core::{Cancel, Code, Error, Workspace, settings};
use whetstone_evolve::{LoopState, Metric};
use whetstone_gate::{Frozen, Proposal};
use whetstone_plugins::{Package, State};
use whetstone_server::app::{self, App};
use whetstone_store::Store;
use whetstone_tasks::Tasks;

use super::{Finding, quoted};

const FREEZE: &str = "whetstone freeze";

pub fn state(workspace: &Workspace) -> Finding {
    if let Some(notice) = workspace.lost_state_notice() {
        return Finding::warning("state", "state_lost", notice).fixed_by(FREEZE);
    }
    match workspace.existing_state() {
        Ok(Some(state)) => Finding::ok("state", format!("In {}.", state.dir().display())),
        Ok(None) => Finding::ok("state", "There is none yet."),
        Err(error) => Finding::error("state", error),
    }
}

pub fn settings(app: &App) -> Vec<Finding> {
    let edit = format!("$EDITOR {}", settings::PATH);
    let typed = Proposal::of(&app.workspace).map(|proposal| proposal.frozen);
    let frozen = match Frozen::load(&app.workspace) {
        Ok(frozen) => frozen,
        Err(error) => return vec![Finding::error("settings", error).fixed_by(FREEZE)],
    };
    let warning = |code, message| Finding::warning("settings", code, message);
    let mut found = Vec::from_iter(match (typed, &frozen) {
        (Err(error), _) => Some(Finding::error("settings", error).fixed_by(&edit)),
        (Ok(_), None) if !app.workspace.settings_path().exists() => {
            Some(warning("no_settings", "The repository is not set up.").fixed_by("whetstone init"))
        }
        (Ok(_), None) => {
            Some(warning("gate_unfrozen", "Nothing is frozen, so no check runs.").fixed_by(FREEZE))
        }
        (Ok(typed), Some(frozen)) => (typed != *frozen).then(|| {
            let message = "They have changed since they were frozen. The frozen ones hold.";
            warning("settings_drift", message).fixed_by(FREEZE)
        }),
    });
    let Some(frozen) = frozen else { return found };
    let checks: Vec<_> = frozen.gate.checks.iter().map(|check| check.id.as_str()).collect();
    if checks.is_empty() {
        let message = "The frozen gate has no [[gate.check]], so it proves nothing.";
        found.push(warning("no_checks", message).fixed_by(format!("{edit} && {FREEZE}")));
    }
    if let Ok(Some(notice)) = whetstone_gate::agent_notice(&app.workspace) {
        found.push(Finding::warning("settings", "frozen_by_agent", notice).fixed_by(FREEZE));
    }
    let is_test_folder = |pattern: &&String| {
        pattern.split('/').any(|part| ["test", "tests", "spec", "__tests__"].contains(&part))
    };
    if let Some(pattern) = frozen.gate.protected.patterns().iter().find(is_test_folder) {
        let message = format!(
            "{pattern} is protected, so even a new test waits for a review. Move it to `tests` under \
             [gate], and give its check a `report`."
        );
        found.push(
            Finding::warning("settings", "tests_protected", message)
                .fixed_by(format!("{edit} && {FREEZE}")),
        );
    }
    if found.is_empty() {
        found.push(Finding::ok(
            "settings",
            format!("Frozen, with the checks {}.", checks.join(", ")),
        ));
    }
    found
}

pub fn store(workspace: &Workspace) -> Finding {
    let check = || {
        let Ok(Some(state)) = workspace.existing_state() else { return Ok(None) };
        Store::open_read_only(&state, 1)?.map(|store| store.check()).transpose()
    };
    match check() {
        Ok(None) => Finding::ok("store", "There is none yet."),
        Ok(Some(())) => Finding::ok("store", "Sound."),
        Err(error) if error.code == Code::StateDamaged => {
            Finding::error("store", error).fixed_by("whetstone doctor --repair")
        }
        Err(error) => Finding::error("store", error),
    }
}

/// The team's database, if one is named. Connecting creates or migrates its tables.
pub async fn team(workspace: &Workspace) -> Option<Finding> {
    let (url, workspace) = (app::database_url()?, workspace.clone());
    let gate = move || {
        whetstone_tasks::team_gate(&Tasks::for_remote_agents(Store::connect(&url)?, &workspace))
    };
    Some(match tokio::task::spawn_blocking(gate).await.map_err(Error::internal).flatten() {
        Ok(Some(_)) => Finding::ok("team", "The database answers, and has a gate."),
        Ok(None) => Finding::warning("team", "gate_unfrozen", "The team's database has no gate.")
            .fixed_by(FREEZE),
        Err(error) => Finding::error("team", error),
    })
}

pub async fn plugins(app: &App) -> Vec<Finding> {
    let all = match app.plugins.overview(None, &Cancel::new()).await {
        Ok(all) => all,
        Err(error) => return vec![Finding::error("plugins", error).fixed_by("whetstone plugins")],
    };
    let packages = || all.iter().map(|plugin| &plugin.package);
    let stuck =
        packages().filter(|package| matches!(package.state, State::Failed | State::Waiting));
    let mut found: Vec<_> = stuck
        .map(|Package { scope, name, state, error }| {
            let cause = error.as_deref().and_then(|error| error.lines().next()).unwrap_or_default();
            let message = format!("{name} ({scope}) is {state}: {cause}");
            let finding = Finding::warning("plugins", "plugin_not_active", message);
            finding.fixed_by(format!(
                "whetstone plugins test {} --scope {scope}",
                quoted(name.as_ref())
            ))
        })
        .collect();
    if found.is_empty() {
        let active = packages().filter(|package| package.state == State::Active).count();
        found.push(Finding::ok("plugins", format!("{active} of {} are active.", all.len())));
    }
    found
}

/// What only the loop minds. What blocks it, and its gate, have findings of their own.
pub fn evolution(app: &App) -> Vec<Finding> {
    let Ok(log) = whetstone_evolve::log(&app.evolution, false) else { return Vec::new() };
    if log.goal.is_none() && log.metric.is_none() && log.runs.is_empty() {
        return vec![Finding::ok("loop", "Not in use: nothing is frozen under [evolve].")];
    }
    let own = whetstone_evolve::diagnose(&app.evolution)
        .warnings
        .into_iter()
        .filter(|it| it.check != "gate");
    let mut found: Vec<_> = own
        .map(|it| Finding {
            fix: it.fix.map(str::to_owned),
            ..Finding::warning("loop", it.code, it.message)
        })
        .collect();
    if found.is_empty() {
        let state = match log.state {
            LoopState::Pending => "A run is open",
            LoopState::Done => "Done",
            LoopState::Idle | LoopState::Blocked => "Ready",
        };
        let value = log.baseline.and_then(|baseline| baseline.value).map(Metric::figure);
        let (name, value) = (log.metric.unwrap_or_default(), value.unwrap_or_default());
        found.push(Finding::ok(
            "loop",
            format!("{state}. The Parent {} has {name}={value}.", log.parent.short()),
        ));
    }
    found
}
