//! What a shift records between a draft that has passed its checks and the verdict on it.
//!
//! No MCP tool and no command may reach these, or an agent could set its own exam.

use serde::{Deserialize, Serialize};
use whetstone_core::{Caller, Code, Error, Result};
use whetstone_gate::exam::Paper;
use whetstone_gate::probe::Probe;

use super::submit::{self, Reply};
use super::upkeep::upkeep;
use crate::lifecycle;
use crate::model::exam::Exam;
use crate::model::ids::ExecutionId;
use crate::model::limits;
use crate::model::phase::Phase;
use crate::policy::{self, News};
use crate::tasks::Tasks;

/// The end of a draft.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Finish {
    /// The claim whose latest attempt it is.
    pub execution: ExecutionId,
    /// What the worker has said last, if it has said anything.
    pub report: Option<String>,
    /// What the probe found.
    pub probe: Option<Probe>,
}

/// Keeps `exam` with the task of `execution`. One that an attempt was held to cannot be changed.
pub fn save_exam(
    tasks: &Tasks,
    caller: &Caller,
    execution: &ExecutionId,
    exam: &Exam,
) -> Result<()> {
    if exam.files.size() > Paper::MOST_BYTES {
        return Err(Error::invalid_arguments(format!(
            "an exam holds at most {} bytes.",
            Paper::MOST_BYTES
        )));
    }
    upkeep(tasks, caller)?;
    tasks.write(caller, |db| {
        let (task, claim) = lifecycle::live_execution(db, execution)?;
        let is_in_use =
            db.attempts(&task.id)?.iter().any(|it| it.scrutiny.exam == Some(exam.number));
        if is_in_use || !claim.is_in_shift || exam.version != claim.version {
            let message =
                format!("exam {} of {} cannot be written under this claim.", exam.number, task.id);
            return Err(Error::new(Code::InvalidState, message));
        }
        db.save_exam(&task.id, exam)
    })
}

/// Lets a draft that has passed its checks go on to its review or its landing, and waits `wait_s` for that.
pub fn finish_draft(tasks: &Tasks, caller: &Caller, finish: &Finish, wait_s: u64) -> Result<Reply> {
    limits::check_size("report", &finish.report, limits::TEXT_BYTES)?;
    upkeep(tasks, caller)?;
    let task = tasks.write(caller, |db| {
        let (mut task, execution) = lifecycle::live_execution(db, &finish.execution)?;
        // A person may have decided meanwhile.
        let draft = db.latest_attempt(&execution)?.filter(|it| it.is_passed_draft());
        if let Some(mut draft) = draft.filter(|_| task.phase == Phase::Working) {
            draft.scrutiny.probe.clone_from(&finish.probe);
            draft.report = finish.report.clone().or(draft.report);
            db.save_attempt(&task.id, &draft)?;
            let ruling = policy::decide(&db.history(&task)?, News::Finished)?;
            lifecycle::apply(db, &mut task, ruling)?;
        }
        Ok(task)
    })?;
    submit::reply_when_done(tasks, caller, &task.id, task.attempts, wait_s)
}
