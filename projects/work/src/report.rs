//! What a shift came to, as plain data: its journal, set against the tasks as they are now.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use whetstone_core::{Caller, Code, Error, Result, Workspace, text};
use whetstone_repo::Commit;
use whetstone_store::Timestamp;
use whetstone_tasks::evidence::Verdict;
use whetstone_tasks::history::History;
use whetstone_tasks::list::{Request, Summary};
use whetstone_tasks::records::{NeedsPerson, Setback};
use whetstone_tasks::{State, TaskId};

use crate::journal::{Entry, Folder, Line};
use crate::queue::{self, Records};
use crate::{Role, StopReason, Usage};

/// One shift, running or over.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    /// Its id.
    pub shift: String,
    /// Where its tasks land.
    pub branch: String,
    /// Who works.
    pub agent: String,
    /// When it began.
    pub began_at: Timestamp,
    /// How long it took, or has taken so far.
    pub duration_s: u64,
    /// Why it ended. Null while it runs.
    pub stop_reason: Option<StopReason>,
    /// More on that, in words.
    pub stop_detail: Option<String>,
    /// What else a reader must know.
    pub notices: Vec<String>,
    /// Every task that waits for a person now, from this shift or not.
    pub needs_you: Vec<Need>,
    /// What it landed, in the order in which it was begun.
    pub landed: Vec<Landed>,
    /// What it began, and is neither of those.
    pub unfinished: Vec<Pending>,
    /// What it was to take, and has not.
    pub not_started: Vec<Pending>,
    /// Under `--loop`, the runs that were kept.
    pub kept: Vec<Kept>,
    /// Each start of an agent, oldest first.
    pub attempts: Vec<Attempt>,
    /// What all of those used.
    pub usage: Usage,
}

/// A task that waits for a person.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Need {
    /// Its id.
    pub task: TaskId,
    /// Its title.
    pub title: String,
    /// Why a shift set it aside. Null if it is in `review`.
    pub setback: Option<Setback>,
    /// The criteria that are left to decide, if it is in `review`.
    pub criteria: Vec<String>,
    /// What is asked, or what went wrong.
    pub text: String,
    /// The command that settles it.
    pub command: String,
    /// How many tasks wait for it directly.
    pub blocks: usize,
}

/// A task that is on the landing branch.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Landed {
    /// Its id.
    pub task: TaskId,
    /// Its title.
    pub title: String,
    /// Its commit there.
    pub commit: Commit,
    /// Tests that failed before, and pass now.
    pub tests_fixed: usize,
    /// Tests that are new.
    pub tests_added: usize,
    /// Criteria that rest on a reviewer's word.
    pub reviewed: Vec<String>,
    /// Criteria that a person let go unmet.
    pub waived: Vec<String>,
    /// How many attempts it took in this shift.
    pub attempts: usize,
}

/// A task that is still to be done.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pending {
    /// Its id.
    pub task: TaskId,
    /// Its title.
    pub title: String,
    /// Where it stands.
    pub state: State,
    /// The tasks that must be done first.
    pub blocked_by: Vec<TaskId>,
}

/// A run that became part of the loop's Parent.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Kept {
    /// Its id.
    pub run: String,
    /// What the agent says that it changed.
    pub summary: String,
    /// What was measured.
    pub result: String,
}

/// One start of an agent.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Attempt {
    /// The id of the task, or of the loop's run.
    pub subject: String,
    /// What the agent was there for.
    pub role: Role,
    /// From 1.
    pub number: u32,
    /// When it began.
    pub began_at: Timestamp,
    /// How long the agent ran. Null while it runs, or if the shift died first.
    pub duration_s: Option<u64>,
    /// False if it was rate limited, stopped or never got to work.
    pub counted: bool,
    /// What came of it, or else how the agent ended.
    pub result: Option<String>,
    /// What it used.
    pub usage: Usage,
    /// The file with its prompt and all that it did, as plain text.
    pub transcript: PathBuf,
}

/// The ids of this clone's shifts, oldest first.
pub fn shifts(workspace: &Workspace) -> Result<Vec<String>> {
    let folders = workspace.existing_state()?.map(|state| Folder::all(&state)).unwrap_or_default();
    Ok(folders.into_iter().map(|folder| folder.id).collect())
}

/// The report on `shift`, or on the latest. `None` if no shift has run here.
pub fn report(
    records: &dyn Records,
    workspace: &Workspace,
    caller: &Caller,
    shift: Option<&str>,
) -> Result<Option<Report>> {
    let state = workspace.state()?;
    let folder = match shift {
        Some(id) => Some(Folder::named(&state, id)?),
        None => Folder::all(&state).pop(),
    };
    let Some(folder) = folder else { return Ok(None) };
    let (mut report, scope) = read_journal(&folder)?;
    report.notices.extend(whetstone_gate::agent_notice(workspace)?);
    if !scope.is_loop {
        add_tasks(&mut report, &scope, records, caller)?;
    }
    Ok(Some(report))
}

/// The tasks that wait for a person.
pub(crate) fn waiting(records: &dyn Records, caller: &Caller) -> Result<Vec<Summary>> {
    let of = |state| Request { state: Some(state), ready: Some(false), ..Request::default() };
    let mut waiting = queue::all(records, caller, of(State::Review))?;
    let open = queue::all(records, caller, of(State::Open))?;
    waiting.extend(open.into_iter().filter(|task| task.needs_person.is_some()));
    Ok(waiting)
}

/// Which tasks a shift was for, and what it did with them.
#[derive(Default)]
struct Scope {
    is_loop: bool,
    named: Vec<TaskId>,
    label: Option<String>,
    taken: Vec<TaskId>,
    /// While the shift runs, those that its reviewer has had its turn with.
    reviewed: Option<BTreeSet<TaskId>>,
}

fn read_journal(folder: &Folder) -> Result<(Report, Scope)> {
    // Asked first, so that a shift that ends meanwhile does not seem to have died.
    let is_running = folder.is_running();
    let now = Timestamp::from(SystemTime::now());
    let mut report = Report::empty(folder.id.clone(), now);
    let mut scope = Scope { reviewed: is_running.then(BTreeSet::new), ..Scope::default() };
    let (mut turns, mut last) = (HashMap::new(), now);
    for Line { at, entry } in folder.lines()? {
        last = at;
        match entry {
            Entry::Began { branch, agent, named, label } => {
                scope.is_loop = branch == whetstone_evolve::BRANCH;
                (report.branch, report.agent, report.began_at) = (branch, agent, at);
                (scope.named, scope.label) = (named, label);
            }
            Entry::Took { task } => scope.taken.push(task),
            Entry::Reviewed { task, .. } => {
                scope.reviewed.iter_mut().for_each(|it| _ = it.insert(task.clone()))
            }
            Entry::TurnBegan { subject, role, attempt, transcript } => {
                report.attempts.push(Attempt {
                    subject,
                    role,
                    number: attempt,
                    began_at: at,
                    duration_s: None,
                    counted: false,
                    result: None,
                    usage: Usage::default(),
                    transcript: folder.dir.join(&transcript),
                });
                turns.insert(transcript, report.attempts.len() - 1);
            }
            Entry::TurnEnded { transcript, ending, usage, charged } => {
                report.usage += usage;
                if let Some(turn) = turns.get(&transcript).map(|index| &mut report.attempts[*index])
                {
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
            Entry::Kept(kept) => report.kept.push(kept),
            Entry::Ended { reason, detail } => {
                (report.stop_reason, report.stop_detail) = (Some(reason), detail)
            }
        }
    }
    if report.stop_reason.is_none() && !is_running {
        report.stop_reason = Some(StopReason::Interrupted);
        report.stop_detail =
            Some("It was killed. The next `whetstone work` goes on from its work.".into());
    }
    let end = if report.stop_reason.is_some() { last } else { now };
    report.duration_s = end.since(report.began_at).as_secs();
    Ok((report, scope))
}

fn add_tasks(
    report: &mut Report,
    scope: &Scope,
    records: &dyn Records,
    caller: &Caller,
) -> Result<()> {
    let open =
        queue::all(records, caller, Request { state: Some(State::Open), ..Request::default() })?;
    for task in waiting(records, caller)? {
        let is_with_the_reviewer = task.state == State::Review
            && scope.taken.contains(&task.id)
            && scope.reviewed.as_ref().is_some_and(|reviewed| !reviewed.contains(&task.id));
        if !is_with_the_reviewer {
            let blocks = open.iter().filter(|other| other.blocked_by.contains(&task.id)).count();
            report.needs_you.push(need(&records.history(caller, &task.id)?, blocks));
        }
    }

    let mut attempts: HashMap<&str, usize> = HashMap::new();
    for turn in report.attempts.iter().filter(|turn| turn.counted && turn.role == Role::Worker) {
        *attempts.entry(&turn.subject).or_default() += 1;
    }
    let mut told: BTreeSet<_> = report.needs_you.iter().map(|need| need.task.clone()).collect();
    for id in scope.taken.iter().filter(|id| told.insert((*id).clone())) {
        let history = records.history(caller, id).map_err(|error| match error.code {
            Code::NotFound => {
                let message = format!(
                    "{id} is not in this store. For a shift against a team's server, pass --server."
                );
                Error::new(Code::NotFound, message)
            }
            _ => error,
        })?;
        match landed(&history, attempts.get(id.as_str()).copied().unwrap_or_default()) {
            Some(landed) => report.landed.push(landed),
            None => {
                let task = history.task;
                let (title, state, blocked_by) = (task.title, task.state, task.blocked_by);
                report.unfinished.push(Pending { task: task.id, title, state, blocked_by });
            }
        }
    }

    let is_in_scope = |task: &Summary| {
        (scope.named.is_empty() || scope.named.contains(&task.id))
            && scope.label.as_ref().is_none_or(|label| task.labels.contains(label))
    };
    let untouched = open.into_iter().filter(|task| is_in_scope(task) && !told.contains(&task.id));
    report.not_started = untouched
        .map(|Summary { id, title, state, blocked_by, .. }| Pending {
            task: id,
            title,
            state,
            blocked_by,
        })
        .collect();
    Ok(())
}

fn need(history: &History, blocks: usize) -> Need {
    let (task, title) = (history.task.id.clone(), history.task.title.clone());
    if let Some(NeedsPerson { reason, text }) = history.task.needs_person.clone() {
        let command = format!("whetstone tasks retry {task} --note '...'");
        return Need {
            task,
            title,
            setback: Some(reason),
            criteria: Vec::new(),
            text,
            command,
            blocks,
        };
    }
    let evidence = history.in_hand().into_iter().flat_map(|(_, attempt)| &attempt.evidence);
    let pending = evidence.filter(|item| item.verdict == Verdict::Pending && item.waiver.is_none());
    let own = &history.current().contract.criteria;
    let (mut criteria, mut questions) = (Vec::new(), Vec::new());
    for item in pending {
        let asked = own.iter().find(|own| own.name() == item.criterion).map(|own| &*own.text);
        let asked = asked.or(item.text.as_deref()).unwrap_or_default();
        questions.push(format!("{}: {}", item.criterion, text::clip(asked, 600)));
        criteria.push(item.criterion.to_string());
    }
    let command = format!("whetstone tasks review {task}");
    Need { task, title, setback: None, criteria, text: questions.join("\n"), command, blocks }
}

fn landed(history: &History, attempts: usize) -> Option<Landed> {
    let (task, (_, attempt)) = (&history.task, history.accepted()?);
    let tests = attempt.evidence.iter().filter_map(|item| item.command.as_ref()?.tests.as_ref());
    // A task's own command and a check of the gate may run the same tests.
    let count = |list| {
        let names: BTreeSet<_> =
            tests.clone().flat_map(|it| &it.lists[list]).map(|test| &test.name).collect();
        tests.clone().map(|it| it.totals[list]).chain([names.len()]).max().unwrap_or_default()
    };
    let criteria = |is_meant: fn(&whetstone_tasks::evidence::Evidence) -> bool| {
        attempt
            .evidence
            .iter()
            .filter(|item| is_meant(item))
            .map(|item| item.criterion.to_string())
            .collect()
    };
    Some(Landed {
        task: task.id.clone(),
        title: task.title.clone(),
        commit: task.landed.as_ref()?.commit.clone(),
        tests_fixed: count(whetstone_gate::List::Fixed),
        tests_added: count(whetstone_gate::List::Added),
        reviewed: criteria(|item| item.review.is_some() && item.waiver.is_none()),
        waived: criteria(|item| item.waiver.is_some()),
        attempts,
    })
}

impl Report {
    fn empty(shift: String, began_at: Timestamp) -> Self {
        Self {
            shift,
            branch: String::new(),
            agent: String::new(),
            began_at,
            duration_s: 0,
            stop_reason: None,
            stop_detail: None,
            notices: Vec::new(),
            needs_you: Vec::new(),
            landed: Vec::new(),
            unfinished: Vec::new(),
            not_started: Vec::new(),
            kept: Vec::new(),
            attempts: Vec::new(),
            usage: Usage::default(),
        }
    }
}
