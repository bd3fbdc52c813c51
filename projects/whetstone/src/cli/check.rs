//! `whetstone check`.

use std::path::Path;
use std::process::ExitCode;

use serde::Serialize;
use whetstone_core::settings::{self, Settings};
use whetstone_core::{Code, Error, Result, Workspace, text};
use whetstone_gate::Frozen;
use whetstone_repo::{Commit, Git, Repository};
use whetstone_server::app::App;
use whetstone_tasks::check::{self, Outcome};

use super::evidence;
use super::terminal::Terminal;
use crate::init;

/// Judge a change, test by test, against where it left the default branch
///
/// It needs no set-up, and never takes its settings from the change. It exits with 0 if the change
/// passes, 1 if it fails, and 3 if it passes but has touched the tests in a way that needs a review.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  whetstone check
  whetstone check --base origin/main --commit HEAD --markdown")]
pub struct Args {
    /// Compare with the merge base of this [default: the default branch]
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// Judge this commit [default: the working tree]
    #[arg(long, value_name = "REF")]
    commit: Option<String>,
    /// Print Markdown, for a pull request
    #[arg(long)]
    markdown: bool,
}

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    reply: check::Reply,
    settings: Source,
}

/// Where the settings came from.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
enum Source {
    Frozen,
    Base,
    Proposed,
}

pub fn run(app: &App, args: Args, terminal: Terminal) -> Result<ExitCode> {
    let workspace = &app.workspace;
    let tip = match &args.commit {
        Some(revision) => check::resolve(workspace, "--commit", revision)?,
        None => Git::at(workspace.root()).head()?,
    };
    let base = check::base_of(workspace, &tip, args.base.as_deref())?;
    let (frozen, settings) = settings_for(workspace, &base)?;
    if frozen.gate.checks.is_empty() {
        let message = format!(
            "there is nothing to run: {} have no check. Run `whetstone init`, add a [[gate.check]] \
             to {}, and run `whetstone freeze`.",
            settings.describe(),
            settings::PATH
        );
        return Err(Error::new(Code::ConfigInvalid, message));
    }
    let candidate = match args.commit {
        Some(_) => tip,
        None => whetstone_repo::snapshot(workspace.root(), "Check", Some(&frozen.gate))?.commit,
    };
    let reply = check::check(workspace, &terminal.caller(), frozen, base, candidate)?;
    let report = Report { reply, settings };
    terminal.show(&report, if args.markdown { as_markdown } else { as_text })?;
    Ok(ExitCode::from(match report.reply.verdict {
        Outcome::Pass => 0,
        Outcome::Fail => 1,
        Outcome::Review => 3,
    }))
}

fn settings_for(workspace: &Workspace, base: &Commit) -> Result<(Frozen, Source)> {
    if let Some(frozen) = Frozen::load(workspace)? {
        return Ok((frozen, Source::Frozen));
    }
    let repository = Repository::open(workspace.root())?;
    let (typed, source) = match repository.read_at(base, settings::PATH)? {
        Some(bytes) => (text::plain(&text::decode(&bytes)), Source::Base),
        None => (init::propose(&init::Files::in_commit(&repository, base)?)?, Source::Proposed),
    };
    let name = format!("{}:{}", base.short(), settings::PATH);
    Ok((Frozen::of(&Settings::parse(&typed, Path::new(&name))?), source))
}

impl Source {
    fn describe(self) -> &'static str {
        match self {
            Self::Frozen => "the frozen settings",
            Self::Base => "the settings of the base",
            Self::Proposed => "the settings that `whetstone init` proposes for the base",
        }
    }
}

fn what_was_compared(Report { reply, settings }: &Report) -> String {
    let files = match reply.changed_files {
        0 => "nothing has changed".to_owned(),
        1 => "1 file changed".to_owned(),
        count => format!("{count} files changed"),
    };
    let (candidate, base) = (reply.candidate.short(), reply.base.short());
    format!("{candidate} against {base} ({files}), by {}.", settings.describe())
}

fn as_text(report: &Report) -> String {
    let items: String = report.reply.evidence.iter().map(evidence::describe).collect();
    format!("{}\n\n{items}\nVerdict: {}", what_was_compared(report), report.reply.verdict)
}

fn as_markdown(report: &Report) -> String {
    let evidence = whetstone_tasks::markdown::evidence(&report.reply.evidence, &[]);
    format!("## Whetstone: {}\n\n{}\n{evidence}", report.reply.verdict, what_was_compared(report))
}
