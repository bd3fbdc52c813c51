//! `whetstone check --history`. People merged these commits, so a `fail` shows where the checks do
//! not fit.

use std::num::NonZeroU32;
use std::process::ExitCode;

use serde::Serialize;
use whetstone_core::{Code, Error, Result, Workspace, text};
use whetstone_repo::Commit;
use whetstone_tasks::check::{self, Answer};

use super::judging;
use super::source::settings_with_checks;
use crate::cli::terminal::{self, Terminal};

#[derive(Serialize)]
struct Replay {
    /// Oldest first.
    history: Vec<Judged>,
    totals: Totals,
}

#[derive(Serialize)]
struct Judged {
    commit: Commit,
    verdict: Answer,
    reason: String,
}

#[derive(Serialize)]
struct Totals {
    pass: usize,
    review: usize,
    fail: usize,
    unjudged: usize,
}

pub fn run(
    workspace: &Workspace,
    tip: &Commit,
    count: NonZeroU32,
    terminal: Terminal,
) -> Result<ExitCode> {
    let pairs = check::history(workspace, tip, count.get())?;
    let Some((newest_base, _)) = pairs.last() else {
        return Err(Error::invalid_arguments(format!(
            "--history: {} has no parent to compare it with. A shallow clone needs `git fetch --unshallow`.",
            tip.short()
        )));
    };
    settings_with_checks(workspace, newest_base)?;
    let mut history = Vec::new();
    for (base, commit) in pairs {
        let (verdict, reason) = judge(workspace, base, &commit, terminal)?;
        if !terminal.json {
            terminal::print(&text::inert(&format!("{}  {verdict:<8}  {reason}", commit.short())));
        }
        history.push(Judged { commit, verdict, reason });
    }
    let [pass, review, fail, unjudged] =
        [Answer::Pass, Answer::Review, Answer::Fail, Answer::Unjudged]
            .map(|verdict| history.iter().filter(|it| it.verdict == verdict).count());
    let totals = Totals { pass, review, fail, unjudged };
    terminal.show(&Replay { history, totals }, |_| {
        format!(
            "\nTotal: {pass} pass, {review} review, {fail} fail, {unjudged} unjudged. For the details \
             of one, run: whetstone check --base COMMIT^ --commit COMMIT"
        )
    })
}

/// A commit that cannot be compared at all must not end the rest.
fn judge(
    workspace: &Workspace,
    base: Commit,
    commit: &Commit,
    terminal: Terminal,
) -> Result<(Answer, String)> {
    let (caller, nothing_more) = (terminal.caller(), check::Further::default());
    let checked = settings_with_checks(workspace, &base).and_then(|settings| {
        judging::judge(workspace, &caller, settings, base, commit.clone(), &nothing_more)
    });
    match checked {
        Ok((reply, _)) => Ok((reply.verdict, reply.reason)),
        Err(error) if error.code == Code::Cancelled => Err(error),
        Err(error) => Ok((Answer::Unjudged, terminal::cell(&error.message, 400))),
    }
}
