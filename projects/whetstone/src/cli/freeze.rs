use std::path::PathBuf;
use std::process::ExitCode;

use serde::Serialize;
use similar::TextDiff;
use whetstone_core::{Digest, Result, files, text};
use whetstone_gate::{Frozen, Proposal, agent_notice, note_freezer};
use whetstone_server::actor;
use whetstone_server::app::App;
use whetstone_tasks::Tasks;

use super::terminal::Terminal;

/// Put [gate], [sandbox] and [evolve] of .whetstone/config.toml into force
///
/// Those sections do nothing until they are frozen, and editing them afterwards changes no verdict.
/// The files that `measure` and `holdout` name are protected too, unless `editable` covers them.
/// With WHETSTONE_DATABASE_URL set, this also stores the team's gate there.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  whetstone freeze --yes
  whetstone freeze --holdout ~/validation-data")]
pub struct Args {
    /// Seal a copy of DIR, which only the `holdout` command sees, as $WHETSTONE_HOLDOUT
    #[arg(long, value_name = "DIR")]
    holdout: Option<PathBuf>,
    /// Do not ask for confirmation
    #[arg(long, short)]
    yes: bool,
}

#[derive(Serialize)]
struct Outcome {
    digest: Digest,
    changed: bool,
    /// The files that are protected because the metric rests on them.
    protected: Vec<String>,
    warnings: Vec<String>,
}

pub fn run(app: &App, args: Args, terminal: Terminal) -> Result<ExitCode> {
    terminal.show(&freeze(app, &args, app.team_tasks()?, terminal)?, render)
}

/// The freeze with which `whetstone init` ends, and `whetstone doctor --fix` begins. It leaves
/// a team's gate alone.
pub fn first(app: &App, yes: bool, terminal: Terminal) -> Result<()> {
    freeze(app, &Args { holdout: None, yes }, None, terminal).map(drop)
}

fn freeze(app: &App, args: &Args, team: Option<&Tasks>, terminal: Terminal) -> Result<Outcome> {
    whetstone_evolve::require_no_open_run(&app.evolution)?;
    let proposal = Proposal::of(&app.workspace)?;
    let next = &proposal.frozen;
    // A damaged copy is what freezing mends, so it counts as none.
    let own = Frozen::load(&app.workspace).ok().flatten();
    let teams = team.map(|team| whetstone_tasks::team_gate(team).ok().flatten());
    let current = teams.filter(|teams| teams.as_ref() != Some(next)).unwrap_or(own);
    let changed = current.as_ref() != Some(next) || args.holdout.is_some();
    let actor = actor::of_command();
    // A person who freezes after an agent vouches for all of it, and so is shown all of it.
    let is_vouching = !actor.is_agent() && agent_notice(&app.workspace)?.is_some();
    if changed || is_vouching {
        // Until the first freeze the defaults hold, so only what differs from them is news.
        let before = current.filter(|_| !is_vouching).unwrap_or_default().to_toml()?;
        let after = next.to_toml()?;
        let diff = TextDiff::from_lines(&before, &after);
        eprintln!("{}", text::inert(&diff.unified_diff().header("frozen", "typed").to_string()));
        let sealing = args.holdout.as_ref().map(|dir| format!(", and seal {}", dir.display()));
        let reach = if team.is_some() { " for the whole team" } else { "" };
        let question = format!("Freeze these settings{reach}{}?", sealing.unwrap_or_default());
        terminal.confirm(&question, args.yes)?;
        // The note comes first, so that no crash leaves an agent's change without it.
        if actor.is_agent() {
            note_freezer(&app.workspace.state()?, &actor)?;
        }
        whetstone_evolve::freeze(&app.evolution, next, args.holdout.as_deref())?;
        team.map_or(Ok(()), |team| {
            whetstone_tasks::freeze_for_team(team, &terminal.caller(), next)
        })?;
    }
    if !actor.is_agent() {
        note_freezer(&app.workspace.state()?, &actor)?;
    }
    let (digest, mut warnings) = (next.digest()?, warnings(app, args, &proposal));
    warnings.extend(whetstone_evolve::unprotected_benchmark(&app.workspace, next)?);
    Ok(Outcome { digest, changed, protected: proposal.guarded, warnings })
}

fn render(outcome: &Outcome) -> String {
    let verb = if outcome.changed { "Frozen" } else { "Already frozen" };
    let mut lines = vec![format!("{verb} as {}.", outcome.digest)];
    if !outcome.protected.is_empty() {
        lines.push(format!(
            "Protected, since the metric rests on them: {}. List any that the loop should change \
             under `editable`.",
            outcome.protected.join(", ")
        ));
    }
    lines.extend(outcome.warnings.iter().map(|warning| format!("Warning: {warning}")));
    lines.join("\n")
}

fn warnings(app: &App, args: &Args, proposal: &Proposal) -> Vec<String> {
    let Proposal { frozen, uncommitted, .. } = proposal;
    let (settings, data) = (&frozen.evolve, args.holdout.as_deref());
    let all = [
        (
            !uncommitted.is_empty(),
            "the loop sees only commits. Commit the benchmark before it starts.",
        ),
        (
            settings.measure.is_some() != settings.metric.is_some(),
            "[evolve] needs both `measure` and `metric` to show a gain.",
        ),
        (
            data.is_some() && settings.holdout.is_none(),
            "the data is sealed, but [evolve] has no `holdout` command to read it.",
        ),
        (
            data.is_some_and(|dir| files::resolve(dir).starts_with(app.workspace.root())),
            "the original of the sealed data is in the repository, where an agent can read it. \
             Move it away.",
        ),
    ];
    all.into_iter().filter(|(applies, _)| *applies).map(|(_, warning)| warning.to_owned()).collect()
}
