//! `check --task` and `check --probe`: their flags, and how what they found is shown.

use std::path::PathBuf;

use whetstone_core::settings::{Command, Reviewer, Work};
use whetstone_core::{Code, Error, Result, Workspace, files, text};
use whetstone_gate::Frozen;
use whetstone_gate::probe::DEFAULT_MUTANTS;
use whetstone_tasks::check::Reply;
use whetstone_work::LoneExam;

use crate::cli::work::{command, examiner};

/// The longest task that is read.
const TASK_BYTES: usize = 64_000;

#[derive(clap::Args)]
pub struct Flags {
    /// Plant up to N small faults in the changed lines, and show those that no test notices [default N: 12]
    #[arg(long, value_name = "N", conflicts_with = "history")]
    probe: Option<Option<u32>>,
    /// Have an agent write tests for the task in FILE, without seeing the change, and run them
    #[arg(long, value_name = "FILE", conflicts_with = "history")]
    task: Option<PathBuf>,
    /// The agent that writes those tests [default: as for `whetstone work`]
    #[arg(long, value_name = "codex|claude", value_parser = examiner, requires = "task")]
    examiner: Option<Reviewer>,
    /// Run this shell command to write them; it reads its prompt from standard input
    #[arg(long, value_name = "CMD", value_parser = command, requires = "task", conflicts_with = "examiner")]
    examiner_command: Option<Command>,
}

impl Flags {
    pub fn mutants(&self) -> Option<u32> {
        self.probe.map(|most| most.unwrap_or(DEFAULT_MUTANTS))
    }

    /// The exam that `--task` asks for.
    pub fn exam(&self, workspace: &Workspace, frozen: &Frozen) -> Result<Option<LoneExam>> {
        let Some(path) = &self.task else { return Ok(None) };
        let refuse =
            |code, why: &str| Error::new(code, format!("--task: {} {why}.", path.display()));
        let task =
            files::read_text(path)?.ok_or_else(|| refuse(Code::NotFound, "does not exist"))?;
        if task.trim().is_empty() {
            return Err(refuse(
                Code::InvalidArguments,
                "is empty. Write in it what the change is to do",
            ));
        }
        if task.len() > TASK_BYTES {
            return Err(refuse(
                Code::InvalidArguments,
                &format!("is longer than {TASK_BYTES} bytes"),
            ));
        }
        let (examiner, examiner_command) = (self.examiner, self.examiner_command.clone());
        LoneExam::new(
            workspace,
            Work { examiner, examiner_command, ..Work::default() },
            frozen,
            &task,
        )
        .map(Some)
    }
}

/// Paragraphs on the exam and the probe, each with an empty line after it.
pub fn describe(reply: &Reply) -> String {
    let mut shown = String::new();
    if let Some(exam) = &reply.exam {
        if !exam.requires.is_empty() {
            shown += &paragraph("The examiner read the task to require:", &exam.requires);
        }
        if let Some(commit) = &exam.commit {
            let files = shlex::try_join(exam.files.iter().map(String::as_str)).unwrap_or_default();
            shown += &format!(
                "To keep its tests: git restore --source {} -- {files}\n\n",
                commit.short()
            );
        }
    }
    if let Some(probe) = &reply.probe {
        let (caught, missed) = (probe.caught, probe.survivors.len());
        let mut heading = match caught + missed {
            0 => "No fault could be planted in the changed lines.".to_owned(),
            planted => format!("Planted faults that the tests caught: {caught} of {planted}."),
        };
        heading.extend((probe.untried > 0).then(|| format!(" Not tried: {}.", probe.untried)));
        heading.extend((missed > 0).then_some(" They missed:"));
        shown += &paragraph(&heading, &probe.survivors);
    }
    shown
}

fn paragraph(heading: &str, items: &[impl ToString]) -> String {
    let lines = items.iter().map(|item| format!("  {}", text::inert(&item.to_string())));
    Vec::from_iter([heading.to_owned()].into_iter().chain(lines)).join("\n") + "\n\n"
}
