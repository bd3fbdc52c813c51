//! The runs, for people to read. Nothing here writes a byte.

use serde::Serialize;
use whetstone_core::Result;
use whetstone_core::settings::Direction;
use whetstone_repo::{Commit, Diff, Repository};

use crate::standing::Phase;
use crate::{Baseline, Budget, Evolution, LoopState, Run, ledger};

const DIFF_BYTES: usize = 1 << 20;

/// The loop and its runs.
#[derive(Clone, Debug, Serialize)]
pub struct Log {
    /// Where it stands. If it is blocked, there is an error instead of a log.
    pub state: LoopState,
    /// Why it is done, if it is.
    pub stop_reason: Option<&'static str>,
    /// The aim.
    pub goal: Option<String>,
    /// The metric's name.
    pub metric: Option<String>,
    /// Which way is better.
    pub direction: Direction,
    /// The best commit so far.
    pub parent: Commit,
    /// How that did when it was last tried.
    pub baseline: Option<Baseline>,
    /// What is left before the loop stops.
    pub budget: Budget,
    /// How often the loop has been restarted.
    pub era: u32,
    /// Oldest first.
    pub runs: Vec<Run>,
}

/// One run, with its edits.
#[derive(Clone, Debug, Serialize)]
pub struct RunDetail {
    /// Its record.
    pub run: Run,
    /// The first MiB of its diff. `None` if it has no candidate, or that has been pruned.
    pub diff: Option<Diff>,
}

impl Evolution {
    /// The runs since the last restart or, with `all`, since the beginning.
    pub fn log(&self, all: bool) -> Result<Log> {
        let standing = self.look()?;
        let every = if all { self.read(|tx| ledger::runs_since(tx, 0))? } else { None };
        let phase = standing.phase();
        Ok(Log {
            state: phase.state(),
            stop_reason: if let Phase::Done(why) = phase { Some(why.code()) } else { None },
            goal: standing.settings().goal.clone(),
            metric: standing.metric().map(str::to_owned),
            direction: standing.settings().direction,
            baseline: standing.baseline().cloned(),
            budget: standing.budget(),
            era: standing.ledger.era,
            parent: standing.parent,
            runs: every.unwrap_or(standing.runs),
        })
    }

    /// The run with this id or number.
    pub fn run(&self, name: &str) -> Result<RunDetail> {
        let run = self.read(|tx| ledger::run(tx, name))?;
        let run = run.ok_or_else(|| ledger::no_such_run(name, &[]))?;
        let repository = Repository::open(self.workspace.root())?;
        let resolve = |it: &crate::Candidate| repository.git().resolve(it.commit.as_str());
        let commit = run.candidate.as_ref().map(resolve).transpose()?.flatten();
        let diff = commit.map(|commit| repository.diff(&run.parent, &commit, DIFF_BYTES));
        Ok(RunDetail { diff: diff.transpose()?, run })
    }
}
