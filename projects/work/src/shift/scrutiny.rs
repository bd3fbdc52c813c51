//! From a worker's turn to the verdict on it: the gate, the exam, the probe and the review.
//!
//! A change that is to be examined or probed is submitted as a draft, which comes back if it passes.
//! So nothing lands before all of these have had their say, and a failure costs only one run.

use whetstone_core::{Cancel, Fault, Result, text};
use whetstone_gate::Watcher;
use whetstone_gate::exam::Subject;
use whetstone_gate::probe::{self, Probe, Targets};
use whetstone_repo::Tree;
use whetstone_tasks::evidence::probe_request;
use whetstone_tasks::exam::{Exam, Scrutiny};
use whetstone_tasks::history::History;
use whetstone_tasks::records::Attempt;
use whetstone_tasks::scrutiny::Finish;
use whetstone_tasks::{State, has_proof_in_contract};

use super::exam::{Exams, Need};
use super::job::Job;
use super::retry::{AttemptResult, WORDS_BYTES};
use super::review;
use crate::queue::{Held, Submission};
use crate::{closing, prompts};

/// What one claim remembers from turn to turn.
pub struct Scrutineer<'a> {
    job: &'a Job<'a>,
    held: &'a Held,
    /// Ends the examiner and the reviewer.
    cancel: &'a Cancel,
    /// What the worker last said that it had left out, and the files as they were then.
    admission: Option<(String, Tree)>,
    /// The latest probe, and what it was of.
    probed: Option<(Tree, Probe)>,
    has_shown_survivors: bool,
}

/// How far a submission has come.
enum Stage {
    /// It has a verdict, or waits for a review. The text says what was done to the workspace.
    Submitted(Option<String>),
    Over(AttemptResult),
}

impl<'a> Scrutineer<'a> {
    pub fn new(job: &'a Job<'a>, held: &'a Held, cancel: &'a Cancel) -> Self {
        Self { job, held, cancel, admission: None, probed: None, has_shown_survivors: false }
    }

    /// Judges what the worker has left, whatever its last `words` claim for that.
    pub fn judge(&mut self, words: &str) -> Result<AttemptResult, Fault> {
        let (job, held) = (self.job, self.held);
        let mut warning = match self.submit(words) {
            Ok(Stage::Submitted(warning)) => warning,
            Ok(Stage::Over(result)) => return Ok(result),
            Err(fault) => return AttemptResult::of_refusal(fault),
        };
        let mut history = job.history(&held.task)?;
        if history.task.state == State::Review {
            warning = review::have_reviewed(job, &history, self.cancel)?;
            history = job.history(&held.task)?;
        }
        AttemptResult::read(&history, &held.execution, warning)
    }

    fn submit(&mut self, words: &str) -> Result<Stage, Fault> {
        let (job, held, judge) = (self.job, self.held, self.job.queue.judge());
        let (workspace, base) = job.queue.workspace(held)?;
        let work = workspace.snapshot(
            judge.repository(),
            &base,
            "Look at the work",
            &judge.frozen().gate,
        )?;
        let report = text::tail(words.trim(), WORDS_BYTES).replace('\0', "");
        let report = Some(report).filter(|it| !it.is_empty());

        // An admission is taken back by doing more, and not by keeping quiet.
        let standing = self.admission.as_ref().filter(|(_, tree)| *tree == work.tree);
        let left_out = closing::left_out(words).or(standing.map(|(part, _)| part.clone()));
        if let Some(part) = left_out {
            let is_first = self.admission.replace((part.clone(), work.tree)).is_none();
            if is_first && self.can_go_back() {
                return Ok(Stage::Over(AttemptResult::SentBack {
                    why: "left part out",
                    details: prompts::after_admission(&part),
                }));
            }
            let scrutiny = Scrutiny { left_out: Some(part), ..Scrutiny::default() };
            return self.hand_in(Submission { report, scrutiny, exam: None }).map(Stage::Submitted);
        }

        let subject = Subject { judge, base: &base, work: &work.commit };
        let is_probed =
            job.crew.options.probe > 0 && !Targets::find(judge, &base, &work.commit)?.is_empty();
        let stage = self.examine(subject, words, report.as_ref(), is_probed)?;
        let history = job.history(&held.task)?;
        let (Stage::Submitted(_), Some(draft)) = (&stage, passed_draft(&history)) else {
            return Ok(stage);
        };

        let probe = is_probed.then(|| self.probe(subject, draft)).transpose()?;
        let survivors = probe.as_ref().map_or(&[][..], |it| &it.survivors);
        if !survivors.is_empty() && !self.has_shown_survivors && self.can_go_back() {
            self.has_shown_survivors = true;
            return Ok(Stage::Over(AttemptResult::SentBack {
                why: "has faults that no test notices",
                details: prompts::after_probe(survivors),
            }));
        }
        let finish = Finish { execution: held.execution.clone(), report, probe };
        Ok(Stage::Submitted(
            job.following(&held.task, |caller| job.queue.finish(caller, &held.task, finish))?,
        ))
    }

    /// Submits the work with its exam. If it has none yet, it must pass the gate to get one.
    fn examine(
        &self,
        subject: Subject<'_>,
        words: &str,
        report: Option<&String>,
        is_probed: bool,
    ) -> Result<Stage, Fault> {
        let Self { job, held, cancel, .. } = *self;
        let exams = Exams { job, held, subject, cancel };
        let hand_in = |exam: Option<&Exam>, is_draft| {
            let has_reviewer = exam.is_some() && job.crew.options.reviewer.is_some();
            let scrutiny = Scrutiny {
                is_draft,
                exam: exam.map(|it| it.number),
                has_reviewer,
                ..Scrutiny::default()
            };
            self.hand_in(Submission { report: report.cloned(), scrutiny, exam })
                .map(Stage::Submitted)
        };
        let history = job.history(&held.task)?;
        let exam = match exams.need(&history)? {
            Need::Nothing => return hand_in(None, is_probed),
            Need::Sit(exam) => exams.after_appeal(
                &history,
                exam,
                closing::disputes(words, &history.seen_tests()),
            )?,
            Need::Write(exam) => {
                let (stage, history) = (hand_in(None, true)?, job.history(&held.task)?);
                if passed_draft(&history).is_none_or(|draft| has_proof_in_contract(&history, draft))
                {
                    return Ok(stage);
                }
                match exams.write(&history, exam)? {
                    Some(exam) if exam.sitting().is_none() => return Ok(stage),
                    other => other,
                }
            }
        };
        exam.map_or(Ok(Stage::Over(AttemptResult::Unfinished)), |exam| {
            hand_in(Some(&exam), is_probed)
        })
    }

    fn hand_in(&self, submission: Submission<'_>) -> Result<Option<String>, Fault> {
        self.job.show(&format!("{}: running the checks", self.held.task));
        let Self { job, held, .. } = *self;
        job.following(&held.task, |caller| job.queue.submit(caller, held, submission))
    }

    fn probe(
        &mut self,
        Subject { judge, base, .. }: Subject<'_>,
        draft: &Attempt,
    ) -> Result<Probe, Fault> {
        let (job, task, tree) =
            (self.job, &self.held.task, judge.repository().tree(&draft.candidate)?);
        if let Some((_, probe)) = self.probed.as_ref().filter(|(probed, _)| *probed == tree) {
            return Ok(probe.clone());
        }
        let request =
            probe_request(&draft.evidence, [base, &draft.candidate], job.crew.options.probe);
        let watcher =
            Watcher { cancel: &job.caller.cancel, progress: &|note| job.report(task, note) };
        let probe = probe::probe(judge, &request, watcher)?;
        self.probed = Some((tree, probe.clone()));
        Ok(probe)
    }

    /// Whether the worker would get another turn. If not, the task goes on as it is.
    fn can_go_back(&self) -> bool {
        !self.cancel.is_cancelled() && self.job.crew.can_afford_a_turn()
    }
}

fn passed_draft(history: &History) -> Option<&Attempt> {
    let latest = history.in_hand().map(|(_, attempt)| attempt);
    latest.filter(|attempt| attempt.is_passed_draft() && history.task.state == State::Claimed)
}
