//! Which exam a candidate is held to: the one that its task has, a new one, or one less a disputed test.

use whetstone_core::{Cancel, Fault, Result};
use whetstone_gate::exam::Subject;
use whetstone_gate::{Watcher, fail_together};
use whetstone_tasks::evidence::{Added, CriterionId, Evidence};
use whetstone_tasks::exam::{Dispute, Exam, Standing};
use whetstone_tasks::history::History;
use whetstone_tasks::records::Attempt;

use super::job::Job;
use crate::agent::turn::{Conversation, Role};
use crate::crew::{Answer, Question};
use crate::examination::{Examination, MOST_TURNS, Request};
use crate::prompts;
use crate::queue::Held;

/// After this many exams for one version of a task, the last one stays, whatever is declared.
const MOST_EXAMS: usize = 8;

/// The exams of one claim.
pub struct Exams<'a> {
    pub job: &'a Job<'a>,
    pub held: &'a Held,
    pub subject: Subject<'a>,
    /// Ends the examiner.
    pub cancel: &'a Cancel,
}

/// What a candidate needs.
pub enum Need {
    /// It has no exam, and is to get none.
    Nothing,
    /// It is held to this one.
    Sit(Exam),
    /// This one is to be written or finished, once the candidate has passed the gate.
    Write(Exam),
}

impl Exams<'_> {
    pub fn need(&self, history: &History) -> Result<Need> {
        let is_taken =
            |id: CriterionId| [Added::Exam, Added::Dispute].map(CriterionId::from).contains(&id);
        if history.current().contract.criteria.iter().any(|it| is_taken(it.name())) {
            return Ok(Need::Nothing);
        }
        let written = history.exams.iter().filter(|it| it.version == history.task.version).count();
        let can_write = self.job.crew.options.examiner.is_some();
        let Some(exam) = history.exam() else {
            let is_due = can_write && self.subject.changes_source()?;
            return Ok(if is_due {
                Need::Write(self.next(history, &Exam::default())?)
            } else {
                Need::Nothing
            });
        };
        let can_rewrite = can_write && written < MOST_EXAMS;
        Ok(match &exam.standing {
            Standing::Ready(_) => match self.why_outdated(exam)? {
                Some(reason) if can_rewrite => Need::Write(Exam {
                    standing: Standing::Faulty(reason),
                    ..self.next(history, exam)?
                }),
                _ if self.subject.paths_in_the_way(&exam.files)?.is_empty() => {
                    Need::Sit(exam.clone())
                }
                _ => Need::Nothing,
            },
            // Or a worker could hand in a stub first, for which nothing can be written.
            Standing::Unusable(_) if can_rewrite && self.has_new_declarations(exam)? => {
                let blank = Exam { struck: exam.struck.clone(), ..Exam::default() };
                Need::Write(self.next(history, &blank)?)
            }
            Standing::Unusable(_) => Need::Nothing,
            _ if can_write => Need::Write(exam.clone()),
            _ => Need::Nothing,
        })
    }

    /// Has `exam` written. `None` if the shift stops first.
    pub fn write(&self, history: &History, exam: Exam) -> Result<Option<Exam>, Fault> {
        let is_earlier = |old: &&Exam| {
            old.version == exam.version && old.struck == exam.struck && old.sitting().is_some()
        };
        let fallback = match history.exams.iter().rfind(is_earlier) {
            Some(old) if self.subject.paths_in_the_way(&old.files)?.is_empty() => Some(old),
            _ => None,
        };
        self.settle(history, exam, fallback)
    }

    /// `exam` without the tests of `disputes`, if those are all that the change fails. The reviewer
    /// then decides whether it may land so. `None` if the shift stops first.
    pub fn after_appeal(
        &self,
        history: &History,
        exam: Exam,
        mut disputes: Vec<Dispute>,
    ) -> Result<Option<Exam>, Fault> {
        let earlier = undecided(history)
            .into_iter()
            .filter(|old| disputes.iter().all(|it| it.test != old.test));
        disputes.extend(earlier.collect::<Vec<_>>());
        let Some(sitting) = exam.sitting().filter(|_| !disputes.is_empty()) else {
            return Ok(Some(exam));
        };
        self.job.show(&format!("{}: running the disputed tests", self.held.task));
        let progress = |note: &str| self.job.report(&self.held.task, note);
        let watcher = Watcher { cancel: &self.job.caller.cancel, progress: &progress };
        let failing = self.subject.failing(sitting.paper, sitting.tests, watcher)?;
        disputes.retain(|it| failing.contains(&it.test));
        let is_disputed = |id: &String| disputes.iter().any(|it| fail_together(&it.test, id));
        if disputes.is_empty() || !failing.iter().all(is_disputed) {
            return Ok(Some(exam));
        }
        let struck = [&exam.struck[..], &disputes].concat();
        let is_made =
            |it: &&Exam| it.number > exam.number && it.struck == struck && it.sitting().is_some();
        if let Some(shorter) = history.exams.iter().rfind(is_made) {
            return Ok(Some(shorter.clone()));
        }
        let turns = if self.job.crew.options.examiner.is_some() { 1 } else { MOST_TURNS };
        let mut shorter =
            Exam { standing: Standing::Written, turns, struck, ..self.next(history, &exam)? };
        disputes.iter().for_each(|it| shorter.files.strike_out(&it.test));
        self.settle(history, shorter, None)
    }

    /// A new record that begins as `exam`.
    fn next(&self, history: &History, exam: &Exam) -> Result<Exam> {
        Ok(Exam {
            number: history.exams.len() as u32 + 1,
            version: history.task.version,
            turns: 0,
            declarations: self.subject.declarations()?,
            ..exam.clone()
        })
    }

    fn why_outdated(&self, exam: &Exam) -> Result<Option<String>> {
        if let Some(path) = self.subject.paths_in_the_way(&exam.files)?.first() {
            return Ok(Some(format!(
                "another change has added {path}\nYour file is now {path}.yours. Give it another name."
            )));
        }
        for used in exam.declarations.iter().filter(|it| exam.files.mentions(&it.name)) {
            if !self.subject.declares(used)? {
                return Ok(Some(format!(
                    "the declaration of {} has changed\nFit the tests to it, and ask no less.",
                    used.name
                )));
            }
        }
        Ok(None)
    }

    fn has_new_declarations(&self, exam: &Exam) -> Result<bool> {
        Ok(self.subject.declarations()?.iter().any(|it| !exam.declarations.contains(it)))
    }

    fn settle(
        &self,
        history: &History,
        exam: Exam,
        fallback: Option<&Exam>,
    ) -> Result<Option<Exam>, Fault> {
        let Self { job, held, subject, cancel } = *self;
        let (crew, agent) = (job.crew, job.crew.options.examiner.as_ref());
        let workspace = &job.side_workspace(Role::Examiner)?;
        let examination = Examination {
            subject,
            task: &prompts::task_with_criteria(&history.current().contract),
            workspace,
            has_run_checks: agent.is_some_and(|it| it.has_run_checks()),
            watcher: Watcher {
                cancel: &job.caller.cancel,
                progress: &|note| job.report(&held.task, note),
            },
            fallback,
            keep: &|exam| job.queue.save_exam(job.caller, &held.execution, exam),
        };
        let (mut conversation, mut last) = (Conversation::default(), None::<Answer>);
        let settled = examination.settle(exam, |Request { number, prompt, run_checks }| {
            let Some(agent) = agent else { return Ok(None) };
            let question = Question {
                job: job.number,
                agent,
                role: Role::Examiner,
                subject: held.task.as_str(),
                attempt: number,
                attempt_in_claim: number,
                dir: workspace.dir(),
                prompt,
                judge: subject.judge,
                run_checks: Some(run_checks),
                cancel,
            };
            last = crew.ask(&question, &mut conversation)?;
            job.show(&format!("{}: trying the exam", held.task));
            Ok(last.as_ref().map(|answer| answer.turn.clone()))
        })?;
        if let Some((answer, exam)) = last.zip(settled.as_ref()) {
            let result = match &exam.standing {
                Standing::Ready(tests) if tests.len() == 1 => "has an exam of 1 test".to_owned(),
                Standing::Ready(tests) => format!("has an exam of {} tests", tests.len()),
                Standing::Unusable(reason) => format!("has no exam: {reason}"),
                _ => return Ok(settled),
            };
            crew.conclude(held.task.as_str(), &answer, &result)?;
        }
        Ok(settled)
    }
}

/// The appeals in the latest attempt, unless they were refused. A worker need not repeat them.
fn undecided(history: &History) -> Vec<Dispute> {
    let is_refused =
        |it: &Attempt| it.evidence_for(Added::Dispute).is_some_and(Evidence::is_refused);
    let latest = history.latest().filter(|(_, attempt)| !is_refused(attempt));
    let exam = latest.and_then(|(_, attempt)| history.exam_of(attempt));
    let open = exam.map(|exam| history.open_disputes(exam, u32::MAX));
    open.into_iter().flatten().cloned().collect()
}
