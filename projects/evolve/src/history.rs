//! The runs, for people to read. Nothing here writes a byte.

use serde::Serialize;
use whetstone_core::Result;
use whetstone_core::settings::Direction;
use whetstone_repo::{Commit, Diff, Git, Repository};

use crate::baseline::Baseline;
use crate::db;
use crate::evolution::Evolution;
use crate::ledger::BRANCH;
use crate::metric::Closing;
use crate::run::record::{Candidate, Run};
use crate::view::{Budget, LoopState, Phase, Stop};

const DIFF_BYTES: usize = 1 << 20;

/// The loop and its runs.
#[derive(Clone, Debug, Serialize)]
pub struct Log {
    /// What the loop has gained in all, if that has been measured for this Parent.
    pub closing: Option<Closing>,
    /// Why measuring that failed, if it did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub closing_error: Option<String>,
    /// Where it stands. If it is blocked, there is an error instead of a log.
    pub state: LoopState,
    /// Why it is done, if it is.
    pub stop_reason: Option<Stop>,
    /// The aim.
    pub goal: Option<String>,
    /// The metric's name.
    pub metric: Option<String>,
    /// Which way is better.
    pub direction: Direction,
    /// The best commit so far.
    pub parent: Commit,
    /// What to give `git merge` for it: the loop's branch, or the commit if the branch is not there.
    pub merge: String,
    /// The commit that the loop started, or last restarted, from.
    pub start: Commit,
    /// How the Parent did when it was last tried.
    pub baseline: Option<Baseline>,
    /// What is left before the loop stops.
    pub budget: Budget,
    /// How often the loop has been restarted.
    pub era: u32,
    /// Oldest first.
    pub runs: Vec<Run>,
}

impl Log {
    /// The runs whose edits the loop has added to the Parent since it last started.
    pub fn kept(&self) -> impl Iterator<Item = &Run> {
        self.runs.iter().filter(|run| run.is_kept() && run.era == self.era)
    }

    /// Why a person should read some of those before merging.
    pub fn cautions(&self) -> Vec<String> {
        let of_run = |run: &Run| -> Vec<_> {
            run.cautions()
                .iter()
                .map(|it| format!("Read run {} before you merge. {it}", run.number))
                .collect()
        };
        self.kept().flat_map(of_run).collect()
    }
}

/// One run, with its edits.
#[derive(Clone, Debug, Serialize)]
pub struct RunDetail {
    /// Its record.
    pub run: Run,
    /// The first MiB of its diff. `None` if it has no candidate, or that has been pruned.
    pub diff: Option<Diff>,
}

/// The runs since the last restart or, with `all`, since the beginning.
pub fn log(evolution: &Evolution, all: bool) -> Result<Log> {
    let view = evolution.ledger.view()?;
    let every = if all { evolution.ledger.read(|tx| db::runs_since(tx, 0))? } else { None };
    let phase = view.phase();
    let tip = Git::at(evolution.workspace().root()).resolve(&format!("refs/heads/{BRANCH}"))?;
    Ok(Log {
        closing: view.closing().cloned().and_then(Result::ok),
        closing_error: view.closing().cloned().and_then(Result::err),
        merge: if tip.as_ref() == Some(&view.parent) { BRANCH } else { view.parent.short() }
            .to_owned(),
        start: view.start().clone(),
        state: phase.state(),
        stop_reason: if let Phase::Done(why) = phase { Some(why) } else { None },
        goal: view.settings().goal.clone(),
        metric: view.metric().map(str::to_owned),
        direction: view.settings().direction,
        baseline: view.baseline().cloned(),
        budget: view.budget(),
        era: view.record.era,
        parent: view.parent,
        runs: every.unwrap_or(view.runs),
    })
}

/// The run with this id or number.
pub fn run_detail(evolution: &Evolution, name: &str) -> Result<RunDetail> {
    let run = evolution.ledger.read(|tx| db::run(tx, name))?;
    let run = run.ok_or_else(|| db::no_such_run(name, &[]))?;
    let repository = Repository::open(evolution.workspace().root())?;
    let resolve = |it: &Candidate| repository.git().resolve(it.commit.as_str());
    let commit = run.candidate.as_ref().map(resolve).transpose()?.flatten();
    let diff = commit.map(|commit| repository.diff(&run.parent, &commit, DIFF_BYTES));
    Ok(RunDetail { diff: diff.transpose()?, run })
}
