//! The servers' side of a shift on another machine.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use whetstone_core::{Actor, Caller, Code, Error, Fault, Result, text};
use whetstone_gate::SealedGate;
use whetstone_repo::Commit;

use crate::landing::merge::DEFAULT_BRANCH;
use crate::landing::record::{self, Move};
use crate::model::exam::{Exam, Scrutiny};
use crate::model::ids::{ExecutionId, TaskId};
use crate::model::records::{NeedsPerson, Problem};
use crate::operations::scrutiny::{Finish, finish_draft, save_exam};
use crate::operations::{aside, claim, gates, inspect, list, note, review, submit};
use crate::tasks::Tasks;

/// One request of a shift.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Call {
    /// Tells the shift from others that bear the same token.
    pub shift: String,
    /// What it asks for.
    pub operation: Operation,
}

/// What a shift can ask for.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[expect(missing_docs, reason = "the fields are those of the operations that they are passed to")]
pub enum Operation {
    Gate,
    List(list::Request),
    History { task: TaskId },
    Claim { task: TaskId, branch: String, base: Commit },
    Submit { execution: ExecutionId, commit: Commit, report: Option<String>, scrutiny: Scrutiny },
    Finish(Finish),
    Leave { execution: ExecutionId },
    SetAside { execution: ExecutionId, need: NeedsPerson },
    Rebuilt { moves: Vec<Move> },
}

/// What a shift can ask for with a reviewer's token. An agent's token could then pass its own work.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Opinion {
    /// Only shows that the token is good.
    Nothing,
    /// A reviewer's verdicts.
    Verdicts(review::Request),
    /// An examiner's tests, for the task of a claim.
    Exam(ExecutionId, Exam),
}

/// What an operation gave. A failure keeps its code and whose fault it is, which an HTTP status would lose.
#[derive(Debug, Serialize, Deserialize)]
pub struct Answer {
    /// The operation's reply, or its error.
    pub outcome: Result<Value, Problem>,
}

/// Does what a shift asks, in the name `TOKEN/SHIFT`.
pub fn call(tasks: &Tasks, bearer: &Caller, call: Call) -> Result<Answer> {
    let allowed = |letter: char| letter.is_ascii_alphanumeric() || letter == '-';
    if call.shift.len() > 64 || !call.shift.chars().all(allowed) {
        return Err(Error::invalid_arguments("shift: use up to 64 letters, digits and '-'."));
    }
    let actor =
        Actor { name: format!("{}/{}", bearer.actor.name, call.shift), kind: bearer.actor.kind };
    let caller = &Caller { actor, patient: false, ..bearer.clone() };
    answer(match call.operation {
        Operation::Gate => {
            json(gates::team_gate(tasks).and_then(|gate| SealedGate::of(&gate.unwrap_or_default())))
        }
        Operation::List(request) => json(list::list(tasks, caller, request)),
        Operation::History { task } => json(inspect::history(tasks, caller, &task)),
        Operation::Claim { task, branch, base } => {
            json(take(tasks, caller, &bearer.actor, task, branch, &base))
        }
        Operation::Submit { execution, commit, report, scrutiny } => {
            let commit = Some(commit.to_string());
            let request =
                submit::Request { execution, commit, report, rerun: false, wait_s: Some(0) };
            json(submit::submit_with(tasks, caller, request, scrutiny).map(drop))
        }
        Operation::Finish(finish) => json(finish_draft(tasks, caller, &finish, 0).map(drop)),
        Operation::Leave { execution } => json(note::leave(tasks, caller, &execution)),
        Operation::SetAside { execution, need } => {
            json(aside::set_aside(tasks, caller, &execution, need))
        }
        Operation::Rebuilt { mut moves } => {
            // No worker has judged the new commits.
            moves.iter_mut().for_each(|it| it.to.verified = false);
            json(tasks.write(caller, |db| record::moves(db, &moves)))
        }
    })
}

/// Records what a shift's reviewer or examiner has to say.
pub fn review(tasks: &Tasks, bearer: &Caller, opinion: Opinion) -> Result<Answer> {
    let caller = &Caller { patient: false, ..bearer.clone() };
    answer(json(match opinion {
        Opinion::Nothing => Ok(()),
        Opinion::Verdicts(request) => review::review(tasks, caller, request).map(drop),
        Opinion::Exam(execution, exam) => save_exam(tasks, caller, &execution, &exam),
    }))
}

fn take(
    tasks: &Tasks,
    caller: &Caller,
    token: &Actor,
    id: TaskId,
    branch: String,
    base: &Commit,
) -> Result<()> {
    // Workers push to this branch with their own rights, so only a person's settings may choose it.
    let team = gates::team_gate(tasks)?.unwrap_or_default();
    let frozen = team.work.onto.or(team.gate.land_on).unwrap_or_else(|| DEFAULT_BRANCH.to_owned());
    if branch != frozen && branch != DEFAULT_BRANCH {
        let message = format!(
            "this team's tasks land on {frozen}, not on {}. To change that, a person sets `onto` under [work] and runs `whetstone freeze` for the team.",
            text::clip(&branch, 200)
        );
        return Err(Error::new(Code::Forbidden, message));
    }
    // Whoever bears the token is an author too, or they could review the shift's work.
    tasks.write(caller, |db| {
        let mut task = db.task(&id)?;
        if task.is_ready() && !task.holders.contains(&token.name) {
            task.holders.push(token.name.clone());
            db.save_task(&task)?;
        }
        Ok(())
    })?;
    let request = claim::Request {
        task: Some(id),
        base: Some(base.to_string()),
        landing_branch: Some(branch),
        ..claim::Request::default()
    };
    claim::claim(tasks, caller, request).map(drop)
}

fn json(reply: Result<impl Serialize, impl Into<Fault>>) -> Result<Value, Fault> {
    Ok(serde_json::to_value(reply.map_err(Into::into)?).map_err(Error::internal)?)
}

/// A store that is away stays an error, so that the shift tries again.
fn answer(outcome: Result<Value, Fault>) -> Result<Answer> {
    match outcome {
        Err(Fault::Machine(error))
            if matches!(error.code, Code::StoreUnavailable | Code::StoreConflict) =>
        {
            Err(error)
        }
        outcome => Ok(Answer { outcome: outcome.map_err(Problem::from) }),
    }
}
