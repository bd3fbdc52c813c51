//! `whetstone check`.

use std::path::Path;
use std::process::ExitCode;

use serde::Serialize;
use whetstone_core::settings::{self, Settings};
use whetstone_core::{Code, Error, Result, Workspace, text};
use whetstone_gate::Frozen;
use whetstone_repo::{Commit, Git, Repository};
use whetstone_server::app::App;
use whetstone_tasks::{Decision, check};

use super::evidence;
use super::terminal::Terminal;
use crate::init;

/// Run the checks on a change, and compare each test's result with the base
///
/// This needs no set-up. The base is the commit where the change left the default branch. Settings
/// are never read from the change itself.
///
/// Exits with 0 if the change passes, 1 if it fails, and 3 if it passes but needs a review, as when
/// it edits existing tests.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  whetstone check
  whetstone check --base origin/main --commit HEAD --markdown")]
pub struct Args {
    /// Compare with the merge base of REF and the change [default: the default branch]
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// Check this commit [default: the working tree]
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
            "there is nothing to run: {} have no checks. Run `whetstone init`, add a \
             [[gate.check]] to {}, then run `whetstone freeze`.",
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
        Decision::Pass => 0,
        Decision::Fail => 1,
        Decision::Review => 3,
    }))
}

fn settings_for(workspace: &Workspace, base: &Commit) -> Result<(Frozen, Source)> {
    if let Some(frozen) = Frozen::load(workspace)? {
        return Ok((frozen, Source::Frozen));
    }
    let repository = Repository::open(workspace.root())?;
    let (typed, source) = match repository.read_at(base, settings::PATH)? {
        Some(bytes) => (text::plain(&text::decode(&bytes)), Source::Base),
        None => (init::propose_at(&repository, base)?, Source::Proposed),
    };
    let name = format!("{}:{}", base.short(), settings::PATH);
    Ok((Frozen::of(&Settings::parse(&typed, Path::new(&name))?), source))
}

impl Source {
    fn describe(self) -> &'static str {
        match self {
            Self::Frozen => "the frozen settings",
            Self::Base => "the base commit's settings",
            Self::Proposed => "the settings detected from the base commit",
        }
    }
}

fn what_was_compared(Report { reply, settings }: &Report) -> String {
    let files = match reply.changed_files {
        0 => "no files changed".to_owned(),
        1 => "1 file changed".to_owned(),
        count => format!("{count} files changed"),
    };
    let (candidate, base) = (reply.candidate.short(), reply.base.short());
    format!("Compared {candidate} with its base {base} ({files}), using {}.", settings.describe())
}

fn as_text(report: &Report) -> String {
    let items: String = report.reply.evidence.iter().map(evidence::describe).collect();
    format!("{}\n\n{items}\nVerdict: {}", what_was_compared(report), report.reply.verdict)
}

fn as_markdown(report: &Report) -> String {
    let evidence = whetstone_tasks::markdown::evidence(&report.reply.evidence, &[]);
    format!("## Whetstone: {}\n\n{}\n{evidence}", report.reply.verdict, what_was_compared(report))
}
