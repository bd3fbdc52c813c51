//! `check --task`: an exam for a change that no shift has made. Nothing of it is stored with a task.

use std::path::PathBuf;
use std::time::Duration;

use whetstone_core::settings::Work;
use whetstone_core::temp::TempDir;
use whetstone_core::{Caller, Code, Error, Fault, Result, Workspace, files};
use whetstone_gate::exam::Subject;
use whetstone_gate::{AgentWorkspace, Frozen, Watcher};
use whetstone_tasks::exam::Exam;

use crate::agent::Agent;
use crate::agent::turn::{Conversation, Role, Surroundings, Turn};
use crate::examination::{Examination, Request};
use crate::options::lone_examiner;

const TURN_TIMEOUT: Duration = Duration::from_mins(45);

/// An examiner, and the task that it is to test.
pub struct LoneExam {
    agent: Agent,
    task: String,
    /// Where its workspace is while it works.
    folder: PathBuf,
}

impl LoneExam {
    /// Refuses at once if `flags` and `frozen` name no examiner.
    pub fn new(workspace: &Workspace, flags: Work, frozen: &Frozen, task: &str) -> Result<Self> {
        let all = AgentWorkspace::folder_for_shifts(&workspace.state()?);
        let folder = all.join(format!("exam-{}", std::process::id()));
        let task = format!("# The task\n\n{}\n", task.trim());
        Ok(Self { agent: lone_examiner(flags, frozen)?, task, folder })
    }

    /// Has the exam for `subject` written.
    pub fn write(&self, subject: Subject<'_>, caller: &Caller) -> Result<Exam, Fault> {
        let written = self.write_in_folder(subject, caller);
        files::remove(&self.folder)?;
        written
    }

    fn write_in_folder(&self, subject: Subject<'_>, caller: &Caller) -> Result<Exam, Fault> {
        let (agent, temporary) = (&self.agent, TempDir::new()?);
        let workspace = &AgentWorkspace::new(self.folder.join("tree"), self.folder.join("records"));
        let scratch = &files::resolve(temporary.path());
        let around =
            Surroundings { judge: subject.judge, network: false, scratch, actor: "examiner" };
        let examination = Examination {
            subject,
            task: &self.task,
            workspace,
            has_run_checks: agent.has_run_checks(),
            watcher: Watcher {
                cancel: &caller.cancel,
                progress: &|note| caller.report(&format!("trying the exam: {note}")),
            },
            fallback: None,
            keep: &|_| Ok(()),
        };
        let exam = Exam { declarations: subject.declarations()?, ..Exam::default() };
        let mut conversation = Conversation::default();
        let settled = examination.settle(exam, |Request { number, prompt, run_checks }| {
            caller.report("the examiner is writing tests");
            let turn = Turn {
                role: Role::Examiner,
                subject: "check",
                attempt: number,
                dir: workspace.dir(),
                prompt,
                timeout: TURN_TIMEOUT,
                dollars_left: None,
                transcript: &self.folder.join("transcript.txt"),
                cancel: &caller.cancel,
                run_checks: Some(run_checks),
                activity: &|doing| caller.report(&format!("examiner: {doing}")),
            };
            let result = agent.run(&around, &turn, &mut conversation)?;
            if !result.ending.counts() {
                let message = format!("the examiner ({agent}) could not run: {}", result.ending);
                return Err(Fault::Agent(Error::new(Code::ToolFailed, message)));
            }
            Ok(Some(result))
        })?;
        Ok(settled.unwrap_or_default())
    }
}
