//! Having an examiner write an exam, and mend it until it can be used or is given up.
//!
//! Each step is kept as soon as it is made, so after a kill the next one follows, and none is repeated.

use whetstone_core::{Cancel, Fault, Result, files};
use whetstone_gate::exam::{Paper, Subject, Vetted};
use whetstone_gate::{AgentWorkspace, Watcher};
use whetstone_tasks::exam::{Exam, Standing};

use crate::agent::turn::TurnResult;
use crate::run_checks::{self, Runner};
use crate::{closing, prompts};

/// An examiner writes once, and is resumed twice at most.
pub const MOST_TURNS: u32 = 3;

/// One turn of an examiner.
pub struct Request<'a> {
    /// From 1.
    pub number: u32,
    pub prompt: &'a str,
    pub run_checks: Runner<'a>,
}

/// What an exam is written for, and where.
pub struct Examination<'a> {
    pub subject: Subject<'a>,
    /// The task, as prompts show it.
    pub task: &'a str,
    pub workspace: &'a AgentWorkspace,
    /// Whether the examiner has the tool `run_checks`.
    pub has_run_checks: bool,
    pub watcher: Watcher<'a>,
    /// An exam that stays in force if the new one comes to nothing.
    pub fallback: Option<&'a Exam>,
    /// Stores the exam as it stands.
    pub keep: &'a dyn Fn(&Exam) -> Result<()>,
}

impl Examination<'_> {
    /// Takes `exam` on until it is ready or unusable. `None` if `ask` gives no turn first.
    pub fn settle(
        &self,
        mut exam: Exam,
        mut ask: impl FnMut(Request<'_>) -> Result<Option<TurnResult>, Fault>,
    ) -> Result<Option<Exam>, Fault> {
        let mut has_workspace = false;
        loop {
            exam.standing = match &exam.standing {
                Standing::Ready(_) | Standing::Unusable(_) => return Ok(Some(exam)),
                Standing::Written => self.vet(&exam)?,
                Standing::Faulty(reason) if exam.turns >= MOST_TURNS => {
                    Standing::Unusable(reason.lines().next().unwrap_or_default().to_owned())
                }
                Standing::Unwritten | Standing::Faulty(_) => {
                    if let Some(reason) = self.obstacle() {
                        Standing::Unusable(reason.to_owned())
                    } else {
                        if !std::mem::replace(&mut has_workspace, true) {
                            self.prepare_workspace(&exam.files)?;
                        }
                        let Some(turn) = self.give_turn(&exam, &mut ask)? else { return Ok(None) };
                        self.take_in(&mut exam, &turn.last_words)?
                    }
                }
            };
            if let (Standing::Unusable(_), Some(old)) = (&exam.standing, self.fallback) {
                exam = Exam { number: exam.number, declarations: exam.declarations, ..old.clone() };
            }
            (self.keep)(&exam)?;
        }
    }

    fn obstacle(&self) -> Option<&'static str> {
        let gate = &self.subject.judge.frozen().gate;
        if gate.tests.is_empty() {
            return Some("gate.tests does not say where the tests are");
        }
        let has_report = gate.checks.iter().any(|check| check.reports_tests());
        (!has_report).then_some("no check has a report that names each test")
    }

    fn prepare_workspace(&self, paper: &Paper) -> Result<()> {
        let (Subject { judge, base, .. }, dir) = (self.subject, self.workspace.dir());
        self.workspace.fill(judge, (base, None), self.watcher, || Ok(()))?;
        self.workspace.cut_off(judge.repository(), base)?;
        let in_the_way = self.subject.paths_in_the_way(paper)?;
        for (path, text) in &paper.0 {
            let file = dir.join(if in_the_way.contains(path) {
                format!("{path}.yours")
            } else {
                path.clone()
            });
            // The base may have a link where the exam has a folder.
            if files::resolve(&file).starts_with(dir) {
                files::write(&file, text)?;
            }
        }
        Ok(())
    }

    fn give_turn(
        &self,
        exam: &Exam,
        ask: impl FnOnce(Request<'_>) -> Result<Option<TurnResult>, Fault>,
    ) -> Result<Option<TurnResult>, Fault> {
        let (Subject { judge, base, .. }, workspace) = (self.subject, self.workspace);
        let prompt = &prompts::examiner(self.task, exam, &judge.frozen().gate, self.has_run_checks);
        let run_checks = &|cancel: &Cancel| {
            run_checks::run(judge, (workspace.clone(), base.clone()), &[], None, cancel)
        };
        ask(Request { number: exam.turns + 1, prompt, run_checks })
    }

    /// Reads into `exam` what the examiner has said and written.
    fn take_in(&self, exam: &mut Exam, words: &str) -> Result<Standing, Fault> {
        let Subject { judge, base, .. } = self.subject;
        exam.turns += 1;
        if let requires @ [_, ..] = &closing::requirements(words)[..] {
            exam.requires = requires.to_vec();
        }
        let written = match self.workspace.snapshot(
            judge.repository(),
            base,
            "Write tests",
            &judge.frozen().gate,
        ) {
            Err(Fault::Change(error)) => return Ok(Standing::Faulty(error.message)),
            other => other?.commit,
        };
        let (mut paper, left_out) = self.subject.collect(&written)?;
        paper.0.retain(|path, _| !path.ends_with(".yours"));
        if paper.size() > Paper::MOST_BYTES {
            return Ok(Standing::Faulty(format!(
                "the files hold more than {} bytes",
                Paper::MOST_BYTES
            )));
        }
        exam.files = paper;
        Ok(match closing::untestable(words).filter(|_| exam.files.0.is_empty()) {
            Some(reason) => {
                Standing::Unusable(format!("the examiner says that no test can show it: {reason}"))
            }
            None if !left_out.is_empty() => Standing::Faulty(format!(
                "only new test files count, and these are not: {}\nUndo those edits, and make the tests work without them.",
                whetstone_core::text::clip(&left_out.join(", "), 500)
            )),
            None if exam.files.0.is_empty() => Standing::Faulty(format!(
                "the examiner wrote no new test file\nIts path must match one of: {}",
                judge.frozen().gate.tests.patterns().join(" ")
            )),
            None => Standing::Written,
        })
    }

    fn vet(&self, exam: &Exam) -> Result<Standing, Fault> {
        let tests = match self.subject.vet(&exam.files, self.watcher) {
            Ok(Vetted::Sound(tests)) => tests,
            Ok(Vetted::Faulty(reason)) => return Ok(Standing::Faulty(reason)),
            Err(Fault::Change(error)) => return Ok(Standing::Faulty(error.message)),
            Err(fault) => return Err(fault),
        };
        Ok(match exam.struck.iter().find(|it| tests.contains(&it.test)) {
            Some(dispute) => {
                Standing::Faulty(format!("the disputed test {} is still there", dispute.test))
            }
            None => Standing::Ready(tests),
        })
    }
}
