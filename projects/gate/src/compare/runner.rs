//! Step two: performing the runs that `plan` asks for. It decides nothing about them.

use std::collections::BTreeMap;
use std::time::Duration;

use whetstone_core::{Code, Error, Fault, Result};

use super::ahead::{Ahead, Outcome};
use super::assess::{self, assess};
use super::changes::Changes;
use super::observations::{Observations, Options};
use super::plan::{self, Kind, Run};
use super::recollection::Recollection;
use super::stage::{Stage, lock};
use super::uncovered;
use crate::comparison::{Comparison, Timing};
use crate::judge::Side;
use crate::log;
use crate::pace::Pace;
use crate::queue::{Need, Place};
use crate::watcher::Watcher;

/// How many paths each list of a comparison names.
const LISTED_PATHS: usize = 1_000;
const LISTED_ALTERATIONS: usize = 50;
/// Checks that are quicker than this do not repay a second checkout.
const WORTH_RUNNING_AHEAD: Duration = Duration::from_secs(1);
/// How often a comparison looks whether the one ahead of it in a line has left its results.
const PAUSE: Duration = Duration::from_millis(10);

/// One comparison, and its place in the machine's queue.
pub struct Runner<'s, 'a, 'r> {
    stage: &'s Stage<'a, 'r>,
    need: &'s Need,
    watcher: Watcher<'s>,
    recollection: Recollection<'s, 'a, 'r>,
    /// It is taken for the first run, and given up while another comparison is waited for.
    place: Option<Place>,
    waited: Duration,
    /// The time spent on checking out and setting up the candidate as it is.
    setup_time: Duration,
    /// Whether the runs with swapped tests must leave the candidate's checkout alone.
    pub spares_candidate: bool,
}

impl<'s, 'a: 'r, 'r> Runner<'s, 'a, 'r> {
    pub fn new(stage: &'s Stage<'a, 'r>, need: &'s Need, watcher: Watcher<'s>) -> Result<Self> {
        let recollection = Recollection::new(stage)?;
        let (place, waited, setup_time, spares_candidate) = Default::default();
        Ok(Self { stage, need, watcher, recollection, place, waited, setup_time, spares_candidate })
    }

    /// Plans and runs in turns, and then assesses.
    pub fn compare(&mut self, options: Options) -> Result<Comparison, Fault> {
        let (stage, judge) = (self.stage, self.stage.judge);
        let mut seen = self.first_observations(options)?;
        let pace = Pace::of_all(&judge.state, &judge.frozen.gate.checks)?;
        let runs_ahead =
            judge.keeps_runs_apart() && pace.is_none_or(|it| it.time >= WORTH_RUNNING_AHEAD);
        let (need, watcher) = (self.need, self.watcher);
        std::thread::scope(|scope| {
            let mut ahead = Ahead::new(scope, stage, need, watcher);
            while let Some(run) = plan::next_run(&seen) {
                let settled = if run.kind.is_swap() { seen.commands.len() } else { run.command };
                self.recollection.settle(settled, &seen)?;
                if self.answer_from_memory(&run, &mut seen)? {
                    continue;
                }
                self.take_place()?;
                if runs_ahead {
                    ahead.expect(&run, self.worth_starting(&run, &seen)?);
                }
                let outcome = ahead.take(&run).unwrap_or_else(|| self.perform(&run));
                self.record(&run, outcome, &mut seen)?;
            }
            Ok::<_, Fault>(())
        })?;
        stage.give_way(None);
        self.recollection.settle(seen.commands.len(), &seen)?;
        Ok(self.conclude(seen)?)
    }

    /// Waits for a place in the machine's queue, unless it has one.
    pub fn take_place(&mut self) -> Result<()> {
        if self.place.is_none() {
            self.waited += self.place.insert(self.need.wait(self.watcher)?).waited;
        }
        Ok(())
    }

    /// Takes the blame off a change if its base cannot be checked out either.
    pub fn blame(&self, fault: Fault) -> Fault {
        let Stage { judge, request, .. } = self.stage;
        match fault {
            Fault::Change(error) if judge.checkout(request.base, Side::Base).is_err() => {
                Fault::Machine(error)
            }
            other => other,
        }
    }

    fn first_observations(&self, options: Options) -> Result<Observations> {
        let Stage { commands, changes, request, .. } = self.stage;
        let (review, own) = (&changes.tests.review, &commands[..request.own.len()]);
        let mut seen = Observations {
            options,
            inherited: own.iter().rev().take(request.inherited).map(|it| it.id.clone()).collect(),
            renames: changes.renames.clone(),
            can_swap_tests: changes.tests.can_swap(),
            adds_inline_tests: review.adds_inline_tests,
            only_writes: review.alterations.is_empty().then(|| review.written_tests.clone()),
            moves: review.moves.clone(),
            ..Observations::default()
        };
        for (index, command) in commands.iter().enumerate() {
            seen.ids.push(command.id.clone());
            seen.focus.push(self.recollection.focus(index)?);
            if command.check.reports_tests() {
                seen.test_runners.insert(command.id.clone());
                let is_expected = request.in_line.is_some_and(|it| it.ahead.is_some());
                if self.recollection.lacks_base(index) && !is_expected {
                    seen.unknown_on_base.insert(command.id.clone());
                }
            }
        }
        Ok(seen)
    }

    /// True if what `run` would show is known already, and has been added to `seen`.
    fn answer_from_memory(&mut self, run: &Run, seen: &mut Observations) -> Result<bool, Fault> {
        if self.recollection.would_save_nothing(run) {
            return self.record(run, Ok(None), seen).map(|()| true);
        }
        if run.kind == Kind::Base {
            self.await_the_one_ahead(run.command)?;
            if self.recollection.recall_base_result(run.command, &mut seen.commands[run.command])? {
                return Ok(true);
            }
        }
        let Some(earlier) = self.recollection.recall_run(run, seen)? else { return Ok(false) };
        self.record(run, Ok(Some(earlier)), seen).map(|()| true)
    }

    fn worth_starting(&self, next: &Run, seen: &Observations) -> Result<Vec<Run>> {
        let mut runs = Vec::new();
        for run in plan::likely_later(seen, next) {
            if !self.recollection.would_save_nothing(&run)
                && !self.recollection.will_be_recalled(&run)?
            {
                runs.push(run);
            }
        }
        Ok(runs)
    }

    fn perform(&mut self, run: &Run) -> Outcome {
        let stage = self.stage;
        let lane = match run.kind {
            kind if kind.is_of_base() => &stage.base,
            kind if kind.is_swap() && self.spares_candidate => &stage.spare,
            _ => &stage.candidate,
        };
        stage.give_way(Some(lane));
        let mut lane = lock(lane);
        let outcome = stage.perform(run, &mut lane, self.watcher);
        if !run.kind.is_of_base() && !run.kind.is_swap() {
            self.setup_time = lane.setup_time;
        }
        outcome
    }

    fn record(
        &mut self,
        run: &Run,
        outcome: Outcome,
        seen: &mut Observations,
    ) -> Result<(), Fault> {
        let sample = match outcome {
            Ok(sample) => sample,
            Err(fault) if !run.kind.is_of_base() => return Err(self.blame(fault)),
            // A base that cannot be run must not cost the candidate its evidence.
            Err(fault) => match Error::from(fault) {
                error if error.code == Code::Cancelled => return Err(error.into()),
                error => {
                    seen.base_fault = Some(error.message);
                    return Ok(());
                }
            },
        };
        if let Some(sample) = &sample {
            self.recollection.keep_run(run, sample, seen)?;
        }
        let is_first = run.kind == Kind::Candidate && run.command == seen.commands.len();
        run.record(sample, seen);

        if run.kind == Kind::Base {
            self.recollection.keep_base_result(run.command, &seen.commands[run.command])?;
        } else if is_first && seen.commands[run.command].has_report() {
            if self.recollection.lacks_base(run.command) {
                self.await_the_one_ahead(run.command)?;
            }
            let command = &mut seen.commands[run.command];
            self.recollection.recall_tests(run.command, command)?;
            command.follow(&seen.moves);
        }
        Ok(())
    }

    /// The candidate of the comparison ahead in a line is this one's base, so its results spare a run.
    fn await_the_one_ahead(&mut self, command: usize) -> Result<()> {
        while self.recollection.is_promised(command)? {
            // That one may need the place, or the machine's ports.
            if self.place.take().is_some() {
                self.stage.give_way(None);
                (self.watcher.progress)("waiting for the checks of the change ahead");
            }
            if self.watcher.cancel.is_cancelled() {
                return Err(Error::new(Code::Cancelled, "the job was cancelled."));
            }
            std::thread::sleep(PAUSE);
        }
        Ok(())
    }

    fn conclude(&self, seen: Observations) -> Result<Comparison> {
        let Stage { judge, request, changes, base, .. } = self.stage;
        let mut commands = assess(&seen, request.named);
        commands.extend(request.exam.map(|exam| assess::assess_exam(&seen, exam.tests)));
        for evidence in commands.values_mut().map(|compared| &mut compared.evidence) {
            // A criterion that no command has answered gets an empty log.
            if evidence.log_sha256.is_empty() {
                (evidence.log_path, evidence.log_sha256) = log::store(&judge.state, &[])?;
            }
        }
        let uncovered = match seen.options.seeks_proof {
            true => uncovered::find(judge, request.candidate, changes, &commands)?,
            false => Vec::new(),
        };
        let Changes { files, protected, tests, .. } = changes;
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
            timing: Timing::new(self.waited, self.setup_time, lock(base).total_time),
            commands,
            logs: BTreeMap::new(),
            base_fault: seen.base_fault,
        })
    }
}

fn listed<T: Clone>(paths: &[T]) -> Vec<T> {
    paths.iter().take(LISTED_PATHS).cloned().collect()
}
