//! The part of a report that comes from the journal alone. This is pure.

use std::collections::{BTreeSet, HashMap};

use whetstone_core::{Code, Error, Result};
use whetstone_store::Timestamp;
use whetstone_tasks::TaskId;

use super::model::{Attempt, Report, Run};
use crate::filter::TaskFilter;
use crate::journal::Folder;
use crate::journal::entry::{Entry, Line, VERSION};
use crate::stop::StopReason;
use crate::usage::Usage;

const KILLED: &str = "Its process was killed. Run `whetstone work` to carry on where it left off.";

/// Which tasks a shift was for, and what it has done with them.
#[derive(Debug, Default, PartialEq)]
pub struct Assignment {
    pub filter: TaskFilter,
    /// In the order in which they were taken.
    pub taken: Vec<TaskId>,
    /// Those that its reviewer has had its turn with.
    pub reviewed: BTreeSet<TaskId>,
}

/// Reads the `lines` of the shift in `folder`. `running_at` is the time now, if it is running.
pub fn replay(
    folder: &Folder,
    lines: impl IntoIterator<Item = Line>,
    running_at: Option<Timestamp>,
) -> Result<(Report, Assignment)> {
    let mut lines = lines.into_iter();
    let (mut report, filter) = begin(&folder.id, lines.next())?;
    let mut assignment = Assignment { filter, ..Assignment::default() };
    let (mut turns, mut last) = (HashMap::new(), report.began_at);
    for Line { at, entry } in lines {
        last = at;
        match entry {
            Entry::Began { .. } => {}
            Entry::Took { task } => assignment.taken.push(task),
            Entry::Reviewed { task, .. } => _ = assignment.reviewed.insert(task),
            Entry::TurnBegan { subject, role, attempt, transcript } => {
                turns.insert(transcript.clone(), report.attempts.len());
                report.attempts.push(Attempt {
                    subject,
                    role,
                    number: attempt,
                    began_at: at,
                    duration_s: None,
                    counted: false,
                    result: None,
                    usage: Usage::default(),
                    transcript: folder.dir.join(transcript),
                });
            }
            Entry::TurnEnded { transcript, ending, usage, charged } => {
                report.usage += usage;
                if let Some(index) = turns.get(&transcript) {
                    let turn = &mut report.attempts[*index];
                    turn.duration_s = Some(at.since(turn.began_at).as_secs());
                    (turn.result, turn.usage, turn.counted) = (Some(ending), usage, charged);
                }
            }
            Entry::Judged { transcript, result } => {
                if let Some(index) = turns.get(&transcript) {
                    report.attempts[*index].result = Some(result);
                }
            }
            Entry::Notice { text } => report.notices.push(text),
            Entry::Kept { run, summary, result } => report.kept.push(Run { run, summary, result }),
            Entry::Ended { reason, detail } => {
                (report.stop_reason, report.stop_detail) = (Some(reason), detail);
            }
        }
    }
    match (report.stop_reason, running_at) {
        (Some(_), _) => {}
        (None, Some(now)) => last = now,
        (None, None) => {
            report.stop_reason = Some(StopReason::Interrupted);
            report.stop_detail = Some(KILLED.to_owned());
        }
    }
    report.duration_s = last.since(report.began_at).as_secs();
    Ok((report, assignment))
}

/// The report on a shift that has only just begun.
fn begin(shift: &str, first: Option<Line>) -> Result<(Report, TaskFilter)> {
    let Some(Line { at, entry: Entry::Began { version, branch, agent, named, label } }) = first
    else {
        let message =
            format!("the record of the shift {shift} is damaged: its first line is gone.");
        return Err(Error::new(Code::StateDamaged, message));
    };
    if version > Some(VERSION) {
        let message =
            format!("a newer Whetstone ran the shift {shift}. Upgrade to see its report.");
        return Err(Error::new(Code::StoreTooNew, message));
    }
    let report = Report {
        shift: shift.to_owned(),
        branch,
        agent,
        began_at: at,
        duration_s: 0,
        stop_reason: None,
        stop_detail: None,
        notices: Vec::new(),
        needs_you: Vec::new(),
        landed: Vec::new(),
        unfinished: Vec::new(),
        not_started: Vec::new(),
        kept: Vec::new(),
        not_kept: Vec::new(),
        to_merge: Vec::new(),
        attempts: Vec::new(),
        usage: Usage::default(),
    };
    Ok((report, TaskFilter { named, label }))
}
