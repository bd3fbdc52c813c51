//! Whether what an examiner wrote can be held against a change.
//!
//! It must build with the change, disturb no other test, satisfy the gate's other checks, and have a
//! test that the base fails. Whether the change passes it plays no part.

use std::collections::BTreeSet;
use std::path::Path;

use whetstone_core::{Fault, Result, text};
use whetstone_ecosystem::names::{is_of_whole_file, is_only_a_failure};
use whetstone_ecosystem::report::Status;
use whetstone_repo::Commit;

use super::paper::Paper;
use super::subject::Subject;
use crate::edits::Edits;
use crate::evidence::Failure;
use crate::trial::{TestResults, Trial};
use crate::watcher::Watcher;

/// The most of a command's output that an examiner is shown.
const SHOWN_BYTES: usize = 4_000;

/// What an exam is worth.
#[derive(Debug, PartialEq, Eq)]
pub enum Vetted {
    /// It can be used, and has the tests with these ids.
    Sound(Vec<String>),
    /// It cannot, for a reason that its examiner may be told. The first line says it all.
    Faulty(String),
}

/// The commits that an exam is tried on.
struct Vetting<'a, 'w> {
    subject: Subject<'a>,
    paper: &'a Paper,
    trial: Trial<'a, 'w>,
    /// The work, less what it has at the exam's paths.
    bare: Commit,
    examined: Commit,
}

impl Subject<'_> {
    /// Tries `paper` on this change, which has passed the gate, and on its base.
    pub fn vet(&self, paper: &Paper, watcher: Watcher<'_>) -> Result<Vetted, Fault> {
        let repository = self.judge.repository();
        let on_base = paper.laid_over(repository, self.base)?;
        if let Some(path) = self.edits_by(&on_base)?.altered().first() {
            return Ok(Vetted::Faulty(format!("{path} could change how other tests run")));
        }
        let paths: Vec<_> = paper.0.keys().map(|path| (Path::new(path), None)).collect();
        let mut vetting = Vetting {
            subject: *self,
            paper,
            trial: Trial::begin(self.judge, self.base, watcher)?,
            bare: repository.with_files(self.work, &paths, "Make room for independent tests")?,
            examined: paper.laid_over(repository, self.work)?,
        };
        vetting.run(&on_base)
    }

    /// Those of `tests` that do not pass on this change, with `paper` laid over it.
    pub fn failing(
        &self,
        paper: &Paper,
        tests: &[String],
        watcher: Watcher<'_>,
    ) -> Result<Vec<String>, Fault> {
        let examined = paper.laid_over(self.judge.repository(), self.work)?;
        let results = Trial::begin(self.judge, self.base, watcher)?.run_tests(&examined)?;
        Ok(tests.iter().filter(|id| results.status(id) != Some(Status::Passed)).cloned().collect())
    }

    fn edits_by(&self, commit: &Commit) -> Result<Edits> {
        let repository = self.judge.repository();
        let changes = repository.file_changes(self.base, commit)?;
        Edits::of(repository, &self.judge.frozen.gate, &[], self.base, &changes)
    }
}

impl Vetting<'_, '_> {
    fn run(&mut self, on_base: &Commit) -> Result<Vetted, Fault> {
        let without = self.trial.run_tests(&self.bare)?;
        let with = self.trial.run_tests(&self.examined)?;
        let mut tests = with.beyond(&without);
        if !self.builds(&without, &with) {
            return self
                .faulty("the tests do not build or load with the change", &with.failing_output);
        }
        if let Some(id) = self.disturbed(&without, &with)? {
            return Ok(Vetted::Faulty(format!("the tests keep {id} from passing")));
        }

        // The change may hide a test from these runs: by hanging, by crashing, or by its settings.
        let before = self.trial.run_tests(on_base)?;
        tests.extend(
            before.beyond(&without).into_iter().filter(|id| self.paper.source_of(id).is_some()),
        );
        tests.extend(self.found_with_the_settings_of_the_base()?);
        let is_always_skipped =
            |id: &String| [&with, &before].iter().all(|it| it.status(id) == Some(Status::Skipped));
        tests.retain(|id| !is_always_skipped(id) && !is_only_a_failure(id) && !self.is_of_file(id));

        if tests.is_empty() {
            return Ok(Vetted::Faulty("the project's checks run none of the tests".to_owned()));
        }
        if tests.iter().all(|id| before.status(id) == Some(Status::Passed)) {
            return Ok(Vetted::Faulty("every test passes without the change".to_owned()));
        }
        match self.objection()? {
            Some((check, output)) => {
                self.faulty(&format!("the check {check} objects to the tests"), &output)
            }
            None => Ok(Vetted::Sound(tests.into_iter().collect())),
        }
    }

    /// A check that runs out of time has built, and the change may be what hangs.
    fn builds(&self, without: &TestResults, with: &TestResults) -> bool {
        let mut lost =
            with.unreported.iter().filter(|(place, _)| !without.unreported.contains_key(place));
        let fails_as_a_whole =
            |id: &String| with.status(id) == Some(Status::Failed) && self.is_of_file(id);
        lost.all(|(_, result)| result.failure == Some(Failure::Timeout))
            && !with.beyond(without).iter().any(fails_as_a_whole)
    }

    /// A test that is named as its file may have the id of that file.
    fn is_of_file(&self, id: &str) -> bool {
        self.paper.0.keys().any(|path| is_of_whole_file(id, path))
            && self.paper.source_of(id).is_none()
    }

    /// A test that passes without the exam, and twice does not with it.
    fn disturbed(
        &mut self,
        without: &TestResults,
        with: &TestResults,
    ) -> Result<Option<String>, Fault> {
        let spoilt = |with: &TestResults| -> BTreeSet<String> {
            let passing = without.tests.iter().filter(|(_, status)| **status == Status::Passed);
            let is_spoilt = |id: &&String| with.status(id).is_some_and(|it| it != Status::Passed);
            passing.map(|(id, _)| id).filter(is_spoilt).cloned().collect()
        };
        let once = spoilt(with);
        if once.is_empty() {
            return Ok(None);
        }
        Ok((&once & &spoilt(&self.trial.run_tests(&self.examined)?)).pop_first())
    }

    /// The exam's tests as they run on the change's code, without its edits to tests and their settings.
    fn found_with_the_settings_of_the_base(&mut self) -> Result<BTreeSet<String>, Fault> {
        let (repository, edits) =
            (self.subject.judge.repository(), self.subject.edits_by(self.subject.work)?);
        if edits.altered().is_empty() || !edits.can_swap() {
            return Ok(BTreeSet::new());
        }
        let code = edits.base_tests_on(repository, self.subject.work)?;
        let without = self.trial.run_tests(&code)?;
        Ok(self.trial.run_tests(&self.paper.laid_over(repository, &code)?)?.beyond(&without))
    }

    /// A formatter, linter or other check that the exam's files do not satisfy, and what it says.
    fn objection(&mut self) -> Result<Option<(String, String)>, Fault> {
        for (place, check) in
            self.trial.checks().iter().enumerate().filter(|(_, it)| !it.reports_tests())
        {
            let with = self.trial.run(&self.examined, place, check)?;
            let said = match with.report.and_then(|report| report.findings) {
                Some(findings) => {
                    let own = findings.iter().filter(|it| self.paper.0.contains_key(&it.file));
                    Some(own.map(|it| format!("{it}\n")).collect::<String>())
                        .filter(|it| !it.is_empty())
                }
                None if with.evidence.outcome.failure.is_none() => None,
                None => {
                    let without = self.trial.run(&self.bare, place, check)?.evidence.outcome;
                    without.failure.is_none().then_some(with.evidence.outcome.log_tail)
                }
            };
            if let Some(said) = said {
                return Ok(Some((check.id.as_str().to_owned(), said)));
            }
        }
        Ok(None)
    }

    fn faulty(&self, reason: &str, output: &str) -> Result<Vetted, Fault> {
        let output = self.subject.redacted(output, self.paper)?;
        Ok(Vetted::Faulty(format!("{reason}\n{}", text::tail(&output, SHOWN_BYTES))))
    }
}
