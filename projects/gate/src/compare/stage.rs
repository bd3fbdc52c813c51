//! The commits and the checkouts on which the runs of one comparison are performed, by any thread.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::{Mutex, MutexGuard, PoisonError};

use whetstone_core::settings::Check;
use whetstone_core::{Fault, Result};
use whetstone_ecosystem::focus;
use whetstone_repo::{Commit, Listing};

use super::changes::Changes;
use super::focus::Ids;
use super::lane::{Command, Lane};
use super::memory::Contents;
use super::plan::{Kind, Run, Sources};
use super::request::Request;
use crate::command_id::CommandId;
use crate::evidence::Sample;
use crate::judge::{Judge, Side};
use crate::watcher::Watcher;

pub struct Stage<'a, 'r> {
    pub judge: &'a Judge,
    pub request: &'r Request<'r>,
    pub changes: Changes,
    pub commands: Vec<Command<'r>>,
    pub base: Mutex<Lane<'a>>,
    /// Whatever holds any of the candidate's files runs here, or in `spare`.
    pub candidate: Mutex<Lane<'a>>,
    pub spare: Mutex<Lane<'a>>,
    commits: Mutex<BTreeMap<Sources, Known>>,
}

/// A commit, and what has been asked about it so far.
struct Known {
    commit: Commit,
    whole: Option<Contents>,
    listing: Option<Listing>,
}

impl<'a: 'r, 'r> Stage<'a, 'r> {
    pub fn new(judge: &'a Judge, request: &'r Request<'r>, changes: Changes) -> Self {
        let own = Command::all(request.own, CommandId::Task);
        let lane = |side| Mutex::new(Lane::new(judge, side, request.base));
        Self {
            judge,
            request,
            changes,
            commands: own.chain(Command::all(&judge.frozen.gate.checks, CommandId::Gate)).collect(),
            base: lane(Side::Base),
            candidate: lane(Side::Candidate),
            spare: lane(Side::Candidate),
            commits: Mutex::default(),
        }
    }

    /// Performs `run` in `lane`. Gives `None` if it is of some tests, and that cannot be asked.
    pub fn perform(
        &self,
        run: &Run,
        lane: &mut Lane<'a>,
        watcher: Watcher<'_>,
    ) -> Result<Option<Sample>, Fault> {
        let (commit, command) = (self.commit(run.kind)?, &self.commands[run.command]);
        let mut sample = None;
        if let Some(ids) = &run.only
            && let Some(check) = &focused(command.check, ids)
        {
            let command = Command { check, only: Some(ids.len()), ..command.clone() };
            sample = Some(lane.run(&commit, &command, watcher)?);
        }
        // A missing report says that the tests do not build, so it must not come of asking for some.
        let needs_report =
            run.kind.is_swap() && sample.as_ref().is_none_or(|it| it.report.is_none());
        if run.only.is_none() || needs_report {
            sample = Some(lane.run(&commit, command, watcher)?);
        }
        Ok(sample)
    }

    /// Has each lane that is not in use, but for `kept`, let go of the machine's ports.
    pub fn give_way(&self, kept: Option<&Mutex<Lane<'a>>>) {
        for lane in [&self.base, &self.candidate, &self.spare] {
            if kept.is_none_or(|kept| !std::ptr::eq(kept, lane))
                && let Ok(mut lane) = lane.try_lock()
            {
                lane.give_way();
            }
        }
    }

    /// The files that `command` sees in a run of `kind`.
    pub fn contents(&self, command: usize, kind: Kind) -> Result<Contents> {
        let repository = self.judge.repository();
        self.with_known(kind, |known| match self.judge.inputs_of(self.commands[command].check) {
            Some(inputs) => {
                let listing = match &mut known.listing {
                    Some(listing) => listing,
                    none => none.insert(repository.listing(&known.commit)?),
                };
                Ok(Contents(listing.part(inputs).digest().hex().to_owned()))
            }
            None => match &mut known.whole {
                Some(whole) => Ok(whole.clone()),
                none => {
                    Ok(none.insert(Contents(repository.tree(&known.commit)?.to_string())).clone())
                }
            },
        })
    }

    fn commit(&self, kind: Kind) -> Result<Commit> {
        self.with_known(kind, |known| Ok(known.commit.clone()))
    }

    fn with_known<T>(&self, kind: Kind, ask: impl FnOnce(&mut Known) -> Result<T>) -> Result<T> {
        let (mut commits, sources) = (lock(&self.commits), kind.sources());
        ask(match commits.entry(sources) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => place.insert(Known {
                commit: self.make_commit(sources)?,
                whole: None,
                listing: None,
            }),
        })
    }

    fn make_commit(&self, sources: Sources) -> Result<Commit> {
        let (repository, edits) = (self.judge.repository(), &self.changes.tests);
        let Request { base, candidate, .. } = *self.request;
        match sources {
            Sources { code: Side::Base, tests: Side::Base } => Ok(base.clone()),
            Sources { code: Side::Candidate, tests: Side::Candidate } => Ok(candidate.clone()),
            Sources { code: Side::Candidate, tests: Side::Base } => {
                let swapped = edits.base_tests_on(repository, candidate)?;
                // The exam stays, to show that it passes with no help from the candidate's tests.
                match self.request.exam {
                    Some(exam) => exam.paper.laid_over(repository, &swapped),
                    None => Ok(swapped),
                }
            }
            Sources { code: Side::Base, tests: Side::Candidate } => {
                edits.candidate_tests_on(repository, base)
            }
        }
    }
}

/// `check`, changed to run little more than the tests `ids`.
fn focused(check: &Check, ids: &Ids) -> Option<Check> {
    let ids: Vec<_> = ids.iter().map(String::as_str).collect();
    let run = focus::on(check.run.as_str(), check.folder(), &ids)?.try_into().ok()?;
    Some(Check { run, must_match: None, ..check.clone() })
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
