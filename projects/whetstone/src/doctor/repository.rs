//! What Whetstone keeps in a repository, and for it.

use whetstone_core::{Cancel, Code, Error, Workspace, settings};
use whetstone_ecosystem::shell::quote;
use whetstone_evolve::{LoopState, Metric};
use whetstone_gate::{Frozen, Proposal};
use whetstone_plugins::{Package, State};
use whetstone_server::app::{self, App};
use whetstone_store::Store;
use whetstone_tasks::Tasks;

use super::finding::{Finding, Subject};

const FREEZE: &str = "whetstone freeze";

pub fn state(workspace: &Workspace) -> Finding {
    if let Some(notice) = workspace.lost_state_notice() {
        return Subject::State.warning("state_lost", notice).fixed_by(FREEZE);
    }
    match workspace.existing_state() {
        Ok(Some(state)) => Subject::State.ok(format!("Kept in {}.", state.dir().display())),
        Ok(None) => Subject::State.ok("Nothing has been stored yet."),
        Err(error) => Subject::State.error(error),
    }
}

pub fn settings(app: &App) -> Vec<Finding> {
    let edit = format!("$EDITOR {}", settings::PATH);
    let typed = Proposal::of(&app.workspace).map(|proposal| proposal.frozen);
    let frozen = match Frozen::load(&app.workspace) {
        Ok(frozen) => frozen,
        Err(error) => return vec![Subject::Settings.error(error).fixed_by(FREEZE)],
    };
    let warning = |code, message| Subject::Settings.warning(code, message);
    let mut found = Vec::from_iter(match (typed, &frozen) {
        (Err(error), _) => Some(Subject::Settings.error(error).fixed_by(&edit)),
        (Ok(_), None) if !app.workspace.settings_path().exists() => Some(
            warning("no_settings", "Whetstone is not set up in this repository.")
                .fixed_by("whetstone init"),
        ),
        (Ok(_), None) => Some(
            warning("gate_unfrozen", "The settings have not been frozen, so no checks run.")
                .fixed_by(FREEZE),
        ),
        (Ok(typed), Some(frozen)) => (typed != *frozen).then(|| {
            let message =
                "The settings were edited after they were frozen. The edits have no effect yet.";
            warning("settings_drift", message).fixed_by(FREEZE)
        }),
    });
    let Some(frozen) = frozen else { return found };
    let checks: Vec<_> = frozen.gate.checks.iter().map(|check| check.id.as_str()).collect();
    if checks.is_empty() {
        let message = "The frozen settings have no [[gate.check]], so changes are not tested.";
        found.push(warning("no_checks", message).fixed_by(format!("{edit} && {FREEZE}")));
    }
    if let Ok(Some(notice)) = whetstone_gate::agent_notice(&app.workspace) {
        found.push(Subject::Settings.warning("frozen_by_agent", notice).fixed_by(FREEZE));
    }
    let is_test_folder = |pattern: &&String| {
        pattern.split('/').any(|part| ["test", "tests", "spec", "__tests__"].contains(&part))
    };
    if let Some(pattern) = frozen.gate.protected.patterns().iter().find(is_test_folder) {
        let message = format!(
            "`{pattern}` is in `protected`, so even a new test needs a review. Move it to `tests` \
             under [gate], and give its check a `report`."
        );
        found.push(
            Subject::Settings
                .warning("tests_protected", message)
                .fixed_by(format!("{edit} && {FREEZE}")),
        );
    }
    if found.is_empty() {
        found.push(Subject::Settings.ok(format!("Frozen. Checks: {}.", checks.join(", "))));
    }
    found
}

pub fn store(workspace: &Workspace) -> Finding {
    let check = || {
        let Ok(Some(state)) = workspace.existing_state() else { return Ok(None) };
        Store::open_read_only(&state, 1)?.map(|store| store.check()).transpose()
    };
    match check() {
        Ok(None) => Subject::Store.ok("There is no database yet."),
        Ok(Some(())) => Subject::Store.ok("The database is intact."),
        Err(error) if error.code == Code::StateDamaged => {
            Subject::Store.error(error).fixed_by("whetstone doctor --repair")
        }
        Err(error) => Subject::Store.error(error),
    }
}

/// The team's database, if one is named. Connecting creates or migrates its tables.
pub async fn team(workspace: &Workspace) -> Option<Finding> {
    let (url, workspace) = (app::database_url()?, workspace.clone());
    let gate = move || {
        whetstone_tasks::team_gate(&Tasks::for_remote_agents(Store::connect(&url)?, &workspace))
    };
    Some(match tokio::task::spawn_blocking(gate).await.map_err(Error::internal).flatten() {
        Ok(Some(_)) => {
            Subject::Team.ok("Connected to the team's database, which has frozen settings.")
        }
        Ok(None) => Subject::Team
            .warning("gate_unfrozen", "The team's database has no frozen settings yet.")
            .fixed_by(FREEZE),
        Err(error) => Subject::Team.error(error),
    })
}

pub async fn plugins(app: &App) -> Vec<Finding> {
    let all = match app.plugins.overview(None, &Cancel::new()).await {
        Ok(all) => all,
        Err(error) => return vec![Subject::Plugins.error(error).fixed_by("whetstone plugins")],
    };
    let packages = || all.iter().map(|plugin| &plugin.package);
    let stuck =
        packages().filter(|package| matches!(package.state, State::Failed | State::Waiting));
    let mut found: Vec<_> = stuck
        .map(|Package { scope, name, state, error }| {
            let cause = error.as_deref().and_then(|error| error.lines().next()).unwrap_or_default();
            let message = format!("The {scope} plugin `{name}` is not running ({state}): {cause}");
            let finding = Subject::Plugins.warning("plugin_not_active", message);
            finding.fixed_by(format!("whetstone plugins test {} --scope {scope}", quote(name)))
        })
        .collect();
    if found.is_empty() {
        let active = packages().filter(|package| package.state == State::Active).count();
        found.push(Subject::Plugins.ok(format!("{active} of {} plugins are active.", all.len())));
    }
    found
}

/// The problems that only the loop has. Those of the gate and the settings are found elsewhere.
pub fn evolution(app: &App) -> Vec<Finding> {
    let Ok(log) = whetstone_evolve::log(&app.evolution, false) else { return Vec::new() };
    if log.goal.is_none() && log.metric.is_none() && log.runs.is_empty() {
        return vec![Subject::Loop.ok("Not in use. To use it, fill in [evolve] in the settings.")];
    }
    let own = whetstone_evolve::diagnose(&app.evolution)
        .warnings
        .into_iter()
        .filter(|it| it.check != whetstone_evolve::Area::Gate);
    let mut found: Vec<_> = own
        .map(|it| Finding {
            fix: it.fix.map(str::to_owned),
            ..Subject::Loop.warning(it.code, it.message)
        })
        .collect();
    if found.is_empty() {
        let state = match log.state {
            LoopState::Pending => "A run is in progress",
            LoopState::Done => "Finished",
            LoopState::Idle | LoopState::Blocked => "Ready",
        };
        let value = log.baseline.and_then(|baseline| baseline.value).map(Metric::figure);
        let (name, value) = (log.metric.unwrap_or_default(), value.unwrap_or_default());
        found.push(Subject::Loop.ok(format!(
            "{state}. The best commit so far is {}, with {name}={value}.",
            log.parent.short()
        )));
    }
    found
}
