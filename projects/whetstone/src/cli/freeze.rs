use std::path::PathBuf;
use std::process::ExitCode;

use serde::Serialize;
use similar::TextDiff;
use whetstone_core::{Code, Digest, Error, Result, files, settings, text};
use whetstone_gate::{Frozen, Proposal, agent_notice, note_freezer};
use whetstone_server::actor;
use whetstone_server::app::App;
use whetstone_tasks::Tasks;

use super::terminal::Terminal;

/// Apply the settings that decide how work is judged
///
/// The [gate], [sandbox], [evolve], [work] and [forge] sections of .whetstone/config.toml have no effect
/// until you freeze them. Freezing copies them outside the repository, so an agent that edits the file
/// changes nothing. It also protects the files that `measure` and `holdout` name, unless they are
/// listed in `editable`. An agent may make the first freeze, and only a person any later one.
///
/// With WHETSTONE_DATABASE_URL set, the settings apply to the whole team.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  whetstone freeze --yes
  whetstone freeze --holdout ~/validation-data")]
pub struct Args {
    /// Store a private copy of DIR, which only the `holdout` command can read, as $WHETSTONE_HOLDOUT
    #[arg(long, value_name = "DIR")]
    holdout: Option<PathBuf>,
    /// Do not ask for confirmation
    #[arg(long, short)]
    yes: bool,
}

#[derive(Serialize)]
struct FreezeReply {
    digest: Digest,
    changed: bool,
    /// The files that are protected because the benchmark uses them.
    protected: Vec<String>,
    warnings: Vec<String>,
}

pub fn run(app: &App, args: Args, terminal: Terminal) -> Result<ExitCode> {
    terminal.show(&freeze(app, &args, app.team_tasks()?, true, terminal)?, render)
}

/// The first freeze, for `whetstone init` and `whetstone doctor --fix`. It never changes a team's
/// settings.
pub fn first(app: &App, yes: bool, terminal: Terminal) -> Result<()> {
    freeze(app, &Args { holdout: None, yes }, None, true, terminal).map(drop)
}

/// The same, for settings that `init` has just written and described.
pub fn as_described(app: &App, yes: bool, terminal: Terminal) -> Result<()> {
    freeze(app, &Args { holdout: None, yes }, None, false, terminal).map(drop)
}

fn freeze(
    app: &App,
    args: &Args,
    team: Option<&Tasks>,
    shows_diff: bool,
    terminal: Terminal,
) -> Result<FreezeReply> {
    whetstone_evolve::require_no_open_run(&app.evolution)?;
    let proposal = Proposal::of(&app.workspace)?;
    let next = &proposal.frozen;
    // Freezing replaces a damaged copy, so that counts as no copy.
    let own = Frozen::load(&app.workspace).ok().flatten();
    let teams = team.map(|team| whetstone_tasks::team_gate(team).ok().flatten());
    let current = teams.filter(|teams| teams.as_ref() != Some(next)).unwrap_or(own);
    let changed = current.as_ref() != Some(next) || args.holdout.is_some();
    let actor = actor::of_command();
    if changed && actor.is_agent() {
        require_first_and_confined(app, next, team.is_some() && current.is_some())?;
    }
    // A person who freezes after an agent vouches for all of it, and so is shown all of it.
    let is_vouching = !actor.is_agent() && agent_notice(&app.workspace)?.is_some();
    if changed || is_vouching {
        // Until the first freeze the defaults hold, so only what differs from them is shown.
        let before = current.filter(|_| !is_vouching).unwrap_or_default().to_toml()?;
        let after = next.to_toml()?;
        let diff = TextDiff::from_lines(&before, &after);
        if shows_diff {
            let diff = diff.unified_diff().header("frozen now", settings::PATH).to_string();
            eprintln!("{}", text::inert(&diff));
        }
        let sealing = args
            .holdout
            .as_ref()
            .map(|dir| format!(", and store a private copy of {}", dir.display()));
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
    Ok(FreezeReply { digest, changed, protected: proposal.guarded, warnings })
}

/// An agent may set a project up, but may not change the rules that it is then judged by.
fn require_first_and_confined(app: &App, next: &Frozen, has_team_gate: bool) -> Result<()> {
    let is_frozen = app.workspace.existing_state()?.is_some_and(|it| it.frozen_path().exists());
    let cause = if is_frozen || has_team_gate {
        "settings are frozen already, and only a person can change them"
    } else if !next.sandbox.confine {
        "only a person can freeze `confine = false`"
    } else {
        return Ok(());
    };
    let message = format!("{cause}. Ask one to run `whetstone freeze` in their own terminal.");
    Err(Error::new(Code::Forbidden, message))
}

fn render(reply: &FreezeReply) -> String {
    let done = if reply.changed { "Froze the settings" } else { "The settings are already frozen" };
    let mut lines = vec![format!("{done} ({}).", &reply.digest.hex()[..12])];
    if !reply.protected.is_empty() {
        lines.push(format!(
            "The loop may not change the benchmark's files: {}. To allow that for a file, list it \
             under `editable` in [evolve].",
            reply.protected.join(", ")
        ));
    }
    lines.extend(reply.warnings.iter().map(|warning| format!("Warning: {warning}")));
    lines.join("\n")
}

fn warnings(app: &App, args: &Args, proposal: &Proposal) -> Vec<String> {
    let Proposal { frozen, uncommitted, .. } = proposal;
    let (evolve, data) = (&frozen.evolve, args.holdout.as_deref());
    let all = [
        (
            !uncommitted.is_empty(),
            "the benchmark has uncommitted changes, which the loop will not see. Commit them.",
        ),
        (
            evolve.measure.is_some() != evolve.metric.is_some(),
            "[evolve] needs both `measure` and `metric` to measure a gain.",
        ),
        (
            data.is_some() && evolve.holdout.is_none(),
            "the holdout data was stored, but [evolve] has no `holdout` command to read it.",
        ),
        (
            data.is_some_and(|dir| files::resolve(dir).starts_with(app.workspace.root())),
            "the original holdout data is inside the repository, where an agent can read it. \
             Move it elsewhere.",
        ),
    ];
    all.into_iter().filter(|(applies, _)| *applies).map(|(_, warning)| warning.to_owned()).collect()
}
