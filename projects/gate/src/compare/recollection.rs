//! What one comparison takes from the [`Memory`] of earlier ones, and what it leaves there.

use std::collections::BTreeMap;
use std::path::PathBuf;

use whetstone_core::Result;
use whetstone_core::files::{self, Lock};
use whetstone_ecosystem::focus::reaches;
use whetstone_ecosystem::report::{Status, cause_in};

use super::assess::{self, lists};
use super::focus::{Focus, Suspect, is_few};
use super::memory::{Contents, Memory};
use super::observations::{Observations, Observed};
use super::plan::{Kind, Run};
use super::stage::Stage;
use crate::evidence::{Sample, having};
use crate::test_lists::List;

pub struct Recollection<'s, 'a, 'r> {
    stage: &'s Stage<'a, 'r>,
    /// For each command.
    commands: Vec<Remembered>,
    /// How many commands have left their results.
    settled: usize,
}

struct Remembered {
    memory: Memory,
    base: Contents,
    /// Tells the comparison behind this one in a line that the command's results are still to come.
    promise: Option<Promise>,
}

struct Promise {
    file: PathBuf,
    _lock: Lock,
}

impl Drop for Promise {
    fn drop(&mut self) {
        let _ = files::remove(&self.file);
    }
}

impl<'s, 'a: 'r, 'r> Recollection<'s, 'a, 'r> {
    pub fn new(stage: &'s Stage<'a, 'r>) -> Result<Self> {
        let mut commands = Vec::new();
        for (index, command) in stage.commands.iter().enumerate() {
            let memory = Memory::of(stage.judge, command.check, stage.request.base)?;
            let has_results = command.id.is_gate() && command.check.report.is_some();
            let file =
                stage.request.in_line.filter(|_| has_results).map(|it| memory.promise_file(it.own));
            let lock = file.as_deref().map(Lock::try_acquire).transpose()?.flatten();
            let promise = file.zip(lock).map(|(file, lock)| Promise { file, _lock: lock });
            commands.push(Remembered { memory, base: stage.contents(index, Kind::Base)?, promise });
        }
        Ok(Self { stage, commands, settled: 0 })
    }

    /// Whether nothing is known of the tests of `command` on the base.
    pub fn lacks_base(&self, command: usize) -> bool {
        let Remembered { memory, base, .. } = &self.commands[command];
        !memory.knows_tests(base)
    }

    /// Whether the comparison ahead in the line has yet to leave its results for `command`.
    pub fn is_promised(&self, command: usize) -> Result<bool> {
        let Some(ahead) = self.stage.request.in_line.and_then(|it| it.ahead) else {
            return Ok(false);
        };
        let file = self.commands[command].memory.promise_file(ahead);
        Ok(file.exists() && Lock::try_share(&file)?.is_none())
    }

    /// Which tests of `command` are to run before the rest.
    pub fn focus(&self, index: usize) -> Result<Focus> {
        let Stage { request, changes, commands, judge, .. } = self.stage;
        let (Remembered { memory, base, .. }, check) =
            (&self.commands[index], commands[index].check);
        let mut focus = Focus::default();
        let is_suite = commands[index].id.is_gate() && check.reports_tests();
        let Some(work) = request.attempt_at.filter(|_| is_suite) else { return Ok(focus) };
        focus.suspects = memory.recall_suspects(work)?;
        focus.sound_on_base = memory.recall_sound_alone(base)?;
        focus.sound_on_base.retain(|id| focus.suspects.contains_key(id));

        // Work that sits an exam has passed its own tests already, and the exam was never tried alone.
        let written = changes.tests.review.written_tests.iter().filter(|_| request.exam.is_none());
        let is_within = |test: &&String| {
            let file = std::path::Path::new(test.split("::").next().unwrap_or(test));
            file.starts_with(check.folder())
                && judge.inputs_of(check).is_none_or(|it| it.covers(file))
        };
        focus.written = written.filter(is_within).cloned().collect();
        if !focus.written.is_empty() {
            focus.base = memory.recall_tally(base)?;
        }
        if !is_few(focus.written.len(), &focus.base) {
            focus.written.clear();
        }
        let known = || focus.base.tests.keys().map(String::as_str);
        focus.written.retain(|test| reaches(check.run.as_str(), test, known()));
        Ok(focus)
    }

    /// Adds to `command`, which has just had its first run, what is known of its tests on the base.
    pub fn recall_tests(&self, index: usize, command: &mut Observed) -> Result<()> {
        let Remembered { memory, base, .. } = &self.commands[index];
        memory.recall_tests(base, command)
    }

    /// For a command that reports no tests: fills in how it ended on the base, if that was seen lately.
    pub fn recall_base_result(&self, index: usize, command: &mut Observed) -> Result<bool> {
        let Remembered { memory, base, .. } = &self.commands[index];
        let is_unknown = !command.has_report() && command.base.unreported.is_none();
        Ok(is_unknown && memory.recall_result(base, &mut command.base)?)
    }

    /// An earlier run of a check on the same `inputs`, if that can take the place of `run`. Only a
    /// first try can be spared, and a failure only where the change has not touched what it reads.
    pub fn recall_run(&self, run: &Run, seen: &Observations) -> Result<Option<Sample>> {
        let Remembered { memory, base, .. } = &self.commands[run.command];
        let is_first = seen.commands.get(run.command).is_none_or(|it| match run.kind {
            Kind::Base => it.base.tally.runs == 0 && it.base.unreported.is_none(),
            Kind::BaseTests => it.base_tests.count == 0,
            Kind::CandidateTests => it.candidate_tests.count == 0,
            _ => false,
        });
        if !is_first || !self.can_be_reused(run) {
            return Ok(None);
        }
        let contents = self.stage.contents(run.command, run.kind)?;
        let is_as_candidate = contents == self.stage.contents(run.command, Kind::Candidate)?;
        let stands = |earlier: &Sample| match run.kind {
            Kind::Base => is_as_candidate,
            Kind::Candidate => earlier.evidence.outcome.failure.is_none() || contents == *base,
            _ => is_as_candidate || contents == *base,
        };
        Ok(memory.recall_run(&contents)?.filter(stands))
    }

    /// Whether `run` is of a few tests, to save time, and its command is known to run all regardless.
    pub fn would_save_nothing(&self, run: &Run) -> bool {
        run.only.is_some() && !run.kind.is_swap() && self.commands[run.command].memory.runs_all()
    }

    /// Whether `run` is on the same `inputs` as the candidate or the base, whose run will stand for it.
    pub fn will_be_recalled(&self, run: &Run) -> Result<bool> {
        if !self.can_be_reused(run) {
            return Ok(false);
        }
        let contents = self.stage.contents(run.command, run.kind)?;
        let is_as_base = run.kind.is_swap() && contents == self.commands[run.command].base;
        Ok(is_as_base || contents == self.stage.contents(run.command, Kind::Candidate)?)
    }

    /// Keeps what later comparisons can use of `sample`, which `run` has just given.
    pub fn keep_run(&self, run: &Run, sample: &Sample, seen: &Observations) -> Result<()> {
        let Remembered { memory, base, .. } = &self.commands[run.command];
        if self.can_be_reused(run) && !sample.evidence.outcome.reused {
            memory.keep_run(&self.stage.contents(run.command, run.kind)?, sample)?;
        }
        if let Some(report) = sample.report.as_ref().filter(|_| run.only.is_some()) {
            let all = memory.recall_tally(base)?.tests;
            if !all.is_empty() && all.keys().all(|id| report.tests.contains_key(id)) {
                memory.keep_that_it_runs_all()?;
            }
        }
        match run.kind {
            Kind::Base => memory.keep_base_tests(base, &seen.commands[run.command], sample),
            Kind::BaseAlone => memory.keep_sound_alone(base, &having(Some(sample), Status::Passed)),
            _ => Ok(()),
        }
    }

    /// Keeps how a command that reports no tests has ended on the base.
    pub fn keep_base_result(&self, index: usize, command: &Observed) -> Result<()> {
        let Remembered { memory, base, .. } = &self.commands[index];
        if command.has_report() { Ok(()) } else { memory.keep_result(base, &command.base) }
    }

    /// Leaves the results of the first `count` commands, whose verdicts need no more runs.
    pub fn settle(&mut self, count: usize, seen: &Observations) -> Result<()> {
        for index in self.settled..count {
            let command = &seen.commands[index];
            if !command.is_partial && (command.has_report() || command.candidate.findings.is_some())
            {
                self.keep_results(index, command, seen)?;
            }
            (self.commands[index].promise, self.settled) = (None, index + 1);
        }
        Ok(())
    }

    fn keep_results(&self, index: usize, command: &Observed, seen: &Observations) -> Result<()> {
        let Remembered { memory, base, .. } = &self.commands[index];
        memory.keep_flaky(&command.base.tally)?;
        if let Some(work) = self.stage.request.attempt_at.filter(|_| command.id.is_gate()) {
            memory.keep_suspects(work, &suspects_in(command))?;
        }
        let contents = self.stage.contents(index, Kind::Candidate)?;
        // One run must not be counted twice.
        let is_counted = command.has_report()
            && memory.knows_tests(&contents)
            && self.stage.judge.inputs_of(self.stage.commands[index].check).is_some()
            && (command.evidence.outcome.reused || contents == *base);
        // What is rejected never becomes a base, so it must leave no mark on later verdicts.
        if assess::passes(seen, command) && !is_counted {
            memory.keep_candidate_runs(&contents, &command.candidate)?;
        }
        Ok(())
    }

    fn can_be_reused(&self, run: &Run) -> bool {
        let (judge, check) = (self.stage.judge, self.stage.commands[run.command].check);
        judge.inputs_of(check).is_some() && run.only.is_none() && !check.network
    }
}

/// The tests that the candidate broke, if they are few.
fn suspects_in(command: &Observed) -> BTreeMap<String, Suspect> {
    let tests = lists::sort(command);
    let broken = tests.lists[List::Broken].iter();
    let suspects =
        broken.filter(|_| is_few(tests.totals.broken, &command.candidate.tally)).map(|test| {
            let is_new = !command.base.tally.tests.contains_key(&test.name);
            let cause = cause_in(test.message.as_deref().unwrap_or_default());
            (test.name.clone(), Suspect { cause_if_new: is_new.then_some(cause) })
        });
    suspects.collect()
}
