//! Step two: performing the runs that `plan` asks for. It decides nothing about them.

use std::collections::BTreeMap;
use std::time::Duration;

use whetstone_core::{Code, Error, Fault, Result};
use whetstone_repo::{Commit, Tree};

use super::assess::{self, assess};
use super::changes::Changes;
use super::lane::{Command, Lane};
use super::memory::Memory;
use super::observations::{Observations, Observed, Options};
use super::plan::{self, Kind, Run, Sources};
use super::request::Request;
use super::uncovered;
use crate::command_id::CommandId;
use crate::comparison::{Comparison, Timing};
use crate::judge::{Judge, Side};
use crate::log;
use crate::queue::Place;
use crate::watcher::Watcher;

/// How many paths each list of a comparison names.
const LISTED_PATHS: usize = 1_000;
const LISTED_ALTERATIONS: usize = 50;

/// The checkouts of one comparison, and its place in the machine's queue.
pub struct Runner<'a, 'w> {
    pub base: Lane<'a, 'w>,
    pub candidate: Lane<'a, 'w>,
    /// If this is set, the runs with swapped tests leave the candidate's checkout alone.
    pub spare: Option<Lane<'a, 'w>>,
    judge: &'a Judge,
    request: &'w Request<'w>,
    changes: Changes,
    commands: Vec<Command<'w>>,
    base_tree: Tree,
    commits: BTreeMap<Kind, Commit>,
    /// The time spent on checking out and setting up the candidate as it is.
    setup_time: Duration,
    place: Place,
}

impl<'a: 'w, 'w> Runner<'a, 'w> {
    /// Waits for a place in the queue.
    pub fn new(
        judge: &'a Judge,
        request: &'w Request<'w>,
        changes: Changes,
        watcher: Watcher<'w>,
    ) -> Result<Self> {
        let own = Command::all(request.own, CommandId::Task);
        Ok(Self {
            base: Lane::new(judge, Side::Base, request.base, watcher),
            candidate: Lane::new(judge, Side::Candidate, request.base, watcher),
            spare: None,
            judge,
            request,
            changes,
            commands: own.chain(Command::all(&judge.frozen.gate.checks, CommandId::Gate)).collect(),
            base_tree: judge.repository().tree(request.base)?,
            commits: BTreeMap::new(),
            setup_time: Duration::ZERO,
            place: Place::shared(&judge.state, watcher)?,
        })
    }

    /// Plans and runs in turns, and then assesses.
    pub fn compare(&mut self, options: Options) -> Result<Comparison, Fault> {
        let runners = self.commands.iter().filter(|command| command.check.reports_tests());
        let mut seen = Observations {
            options,
            ids: self.commands.iter().map(|command| command.id.clone()).collect(),
            test_runners: runners.map(|command| command.id.clone()).collect(),
            renames: self.changes.renames.clone(),
            can_swap_tests: self.changes.tests.can_swap(),
            adds_inline_tests: self.changes.tests.review.adds_inline_tests,
            moves: self.changes.tests.review.moves.clone(),
            ..Observations::default()
        };
        while let Some(run) = plan::next_run(&seen) {
            match run.kind {
                Kind::Base => self.run_base(run, &mut seen)?,
                _ => self.run_candidate(run, &mut seen).map_err(|fault| self.blame(fault))?,
            }
        }
        self.lanes().for_each(Lane::give_way);
        self.remember(&seen)?;
        Ok(self.conclude(seen)?)
    }

    /// Takes the blame off a change if its base cannot be checked out either.
    pub fn blame(&self, fault: Fault) -> Fault {
        match fault {
            Fault::Change(error) if self.judge.checkout(self.request.base, Side::Base).is_err() => {
                Fault::Machine(error)
            }
            other => other,
        }
    }

    /// A base that cannot be run must not cost the candidate its evidence.
    fn run_base(&mut self, run: Run, seen: &mut Observations) -> Result<()> {
        let (memory, command) = (self.memory(run.command)?, &mut seen.commands[run.command]);
        let is_unknown = !command.has_report() && command.base.unreported.is_none();
        if is_unknown && memory.recall_result(&self.base_tree, &mut command.base)? {
            return Ok(());
        }
        self.spare.iter_mut().chain([&mut self.candidate]).for_each(Lane::give_way);
        match self.base.run(self.request.base, &self.commands[run.command]).map_err(Error::from) {
            Ok(sample) => {
                memory.keep_base_tests(&self.base_tree, command, &sample)?;
                run.record(sample, seen);
                let command = &seen.commands[run.command];
                if !command.has_report() {
                    memory.keep_result(&self.base_tree, &command.base)?;
                }
            }
            Err(error) if error.code == Code::Cancelled => return Err(error),
            Err(error) => seen.base_fault = Some(error.message),
        }
        Ok(())
    }

    /// Whatever holds any of the candidate's files runs on the candidate's side.
    fn run_candidate(&mut self, run: Run, seen: &mut Observations) -> Result<(), Fault> {
        let commit = self.commit(run.kind)?;
        let is_as_it_is = commit == *self.request.candidate;
        let (lane, other) = match self.spare.as_mut() {
            Some(spare) if !is_as_it_is => (spare, Some(&mut self.candidate)),
            spare => (&mut self.candidate, spare),
        };
        other.into_iter().chain([&mut self.base]).for_each(Lane::give_way);
        let sample = lane.run(&commit, &self.commands[run.command])?;
        if is_as_it_is {
            self.setup_time = lane.setup_time;
        }
        let is_first = run.command == seen.commands.len();
        run.record(sample, seen);
        let command = &mut seen.commands[run.command];
        if is_first && command.has_report() {
            self.memory(run.command)?.recall_tests(&self.base_tree, command)?;
            command.follow(&seen.moves);
        }
        Ok(())
    }

    fn lanes(&mut self) -> impl Iterator<Item = &mut Lane<'a, 'w>> {
        self.spare.iter_mut().chain([&mut self.base, &mut self.candidate])
    }

    fn commit(&mut self, kind: Kind) -> Result<Commit> {
        if let Some(commit) = self.commits.get(&kind) {
            return Ok(commit.clone());
        }
        let (repository, edits) = (self.judge.repository(), &self.changes.tests);
        let Request { base, candidate, .. } = *self.request;
        let commit = match kind.sources() {
            Sources { code: Side::Base, tests: Side::Base } => base.clone(),
            Sources { code: Side::Candidate, tests: Side::Candidate } => candidate.clone(),
            Sources { code: Side::Candidate, tests: Side::Base } => {
                let swapped = edits.base_tests_on(repository, candidate)?;
                // The exam stays, to show that it passes with no help from the candidate's tests.
                match self.request.exam {
                    Some(exam) => exam.paper.laid_over(repository, &swapped)?,
                    None => swapped,
                }
            }
            Sources { code: Side::Base, tests: Side::Candidate } => {
                edits.candidate_tests_on(repository, base)?
            }
        };
        self.commits.insert(kind, commit.clone());
        Ok(commit)
    }

    fn memory(&self, command: usize) -> Result<Memory> {
        Memory::of(self.judge, self.commands[command].check, self.request.base)
    }

    fn remember(&self, seen: &Observations) -> Result<()> {
        let reports = |it: &Observed| it.has_report() || it.candidate.findings.is_some();
        for (index, command) in seen.commands.iter().enumerate().filter(|(_, it)| reports(it)) {
            let memory = self.memory(index)?;
            memory.keep_flaky(&command.base.tally)?;
            // What is rejected never becomes a base, so it must leave no mark on later verdicts.
            if assess::passes(seen, command) {
                let tree = self.judge.repository().tree(self.request.candidate)?;
                memory.keep_candidate_runs(&tree, &command.candidate)?;
            }
        }
        Ok(())
    }

    fn conclude(&self, seen: Observations) -> Result<Comparison> {
        let mut commands = assess(&seen, self.request.named);
        commands.extend(self.request.exam.map(|exam| assess::assess_exam(&seen, exam.tests)));
        for evidence in commands.values_mut().map(|compared| &mut compared.evidence) {
            // A criterion that no command has answered gets an empty log.
            if evidence.log_sha256.is_empty() {
                (evidence.log_path, evidence.log_sha256) = log::store(&self.judge.state, &[])?;
            }
        }
        let uncovered = match seen.options.seeks_proof {
            true => uncovered::find(self.judge, self.request.candidate, &self.changes, &commands)?,
            false => Vec::new(),
        };
        let Changes { files, protected, tests, .. } = &self.changes;
        Ok(Comparison {
            changes: listed(files),
            changed_files: files.len(),
            protected: listed(protected),
            altered_tests: listed(&tests.altered()),
            alterations: tests
                .review
                .alterations
                .iter()
                .take(LISTED_ALTERATIONS)
                .cloned()
                .collect(),
            uncovered: listed(&uncovered),
            timing: Timing::new(self.place.waited, self.setup_time, self.base.total_time),
            commands,
            logs: BTreeMap::new(),
            base_fault: seen.base_fault,
        })
    }
}

fn listed<T: Clone>(paths: &[T]) -> Vec<T> {
    paths.iter().take(LISTED_PATHS).cloned().collect()
}
