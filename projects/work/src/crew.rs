//! What the threads of one shift share: its options, its journal and its [`Pace`].
//!
//! Every turn of an agent goes through [`Crew::ask`], so none can get past a cap or a pause.

use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use whetstone_core::temp::TempDir;
use whetstone_core::{
    Actor, ActorKind, Caller, Cancel, Code, Error, Fault, Result, Workspace, files,
};
use whetstone_gate::Judge;

use crate::agent::Agent;
use crate::agent::turn::{Conversation, Role, Surroundings, Turn, TurnResult};
use crate::journal::entry::Entry;
use crate::journal::{Folder, Journal};
use crate::options::Options;
use crate::pace::{AfterTurn, Pace};
use crate::run_checks::Runner;
use crate::stop::{Stop, StopReason};
use crate::{awake, disk};

/// How often a waiting thread checks whether the shift has stopped.
const TICK: Duration = Duration::from_millis(50);

/// Shows a shift as it runs. The texts may hold an agent's words.
pub trait Observer: Sync {
    /// Something has happened.
    fn event(&self, text: &str);
    /// What the agent numbered `job`, from 0, is doing now.
    fn activity(&self, job: usize, text: &str);
}

/// Where a shift runs, and who watches it.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    /// The repository, whose state directory gets the shift's record.
    pub workspace: &'a Workspace,
    /// Shows the shift as it runs.
    pub observer: &'a dyn Observer,
    /// Ends the shift at once, checks included. The agents' work is kept.
    pub interrupt: &'a Cancel,
}

pub struct Crew<'a> {
    pub workspace: &'a Workspace,
    pub options: &'a Options,
    pub observer: &'a dyn Observer,
    pub journal: Journal,
    /// The shift as the caller of task tools. An interrupt cancels its calls.
    pub caller: Caller,
    /// Ends the agents that are running.
    end_agents: Cancel,
    scratch: TempDir,
    turns: AtomicU32,
    pace: Mutex<Pace>,
}

/// What an agent is to be asked.
pub struct Question<'a> {
    pub job: usize,
    pub agent: &'a Agent,
    pub role: Role,
    pub subject: &'a str,
    /// Its number in the report, which for a task is the one in the task's own records.
    pub attempt: u32,
    /// Its number under this claim, which the agent is told.
    pub attempt_in_claim: u32,
    pub dir: &'a Path,
    pub prompt: &'a str,
    pub judge: &'a Judge,
    /// Runs the gate on the workspace in `dir`.
    pub run_checks: Option<Runner<'a>>,
    /// From [`Crew::agent_cancel`].
    pub cancel: &'a Cancel,
}

/// A turn that counts.
pub struct Answer {
    pub turn: TurnResult,
    /// Names the turn in the journal.
    transcript: String,
}

/// Runs `body` as a shift that lands on `branch`, records why it stopped, and returns its id.
pub fn run_shift(
    options: &Options,
    branch: &str,
    Setting { workspace, observer, interrupt }: Setting<'_>,
    body: impl FnOnce(&Crew<'_>) -> Result<(), Fault>,
) -> Result<String> {
    let state = workspace.state()?;
    let journal =
        Journal::begin(&state, Entry::began(branch, options.agent.name(), &options.filter))?;
    let actor = Actor { name: journal.folder.actor(), kind: ActorKind::Process };
    let crew = Crew {
        workspace,
        options,
        observer,
        journal,
        caller: Caller { cancel: interrupt.clone(), ..Caller::new(actor) },
        end_agents: interrupt.child_token(),
        scratch: TempDir::new()?,
        turns: AtomicU32::new(0),
        pace: Mutex::new(Pace::new(SystemTime::now() + options.length, options.budget)),
    };
    let _awake = awake::keep_awake();
    body(&crew).unwrap_or_else(|fault| crew.stop(fault));

    let id = crew.journal.folder.id.clone();
    for shift in Folder::all(&state).iter().filter(|shift| shift.id == id || !shift.is_running()) {
        // A checkout that stays costs only disk, and the next shift tries again.
        let _ = files::remove(&shift.side_workspaces(&state));
    }
    let Stop { reason, detail } = crew.stopped().unwrap_or(StopReason::Done.into());
    crew.journal.add(Entry::Ended { reason, detail })?;
    Ok(id)
}

impl Crew<'_> {
    /// Runs a turn, and runs it again after each pause that its provider calls for. Returns `None`
    /// if the shift stops first.
    pub fn ask(
        &self,
        question: &Question<'_>,
        conversation: &mut Conversation,
    ) -> Result<Option<Answer>, Fault> {
        let Question { agent, role, .. } = *question;
        while self.wait_until_allowed(question) {
            let answer = self.run_turn(question, conversation)?;
            match self.pace(|pace| pace.after_turn(role, &answer.turn, SystemTime::now())) {
                AfterTurn::Proceed => return Ok(Some(answer)),
                AfterTurn::Repeat { notice, is_fresh } => {
                    notice.inspect(|notice| self.observer.event(notice));
                    if is_fresh {
                        *conversation = Conversation::default();
                    }
                }
                AfterTurn::GiveUp(cause) => {
                    let message = format!("The {role} ({agent}) could not run: {cause}");
                    return Err(Fault::Agent(Error::new(Code::ToolFailed, message)));
                }
            }
        }
        Ok(None)
    }

    /// A token that is set when all agents must end. Setting it ends only the agents that have it.
    pub fn agent_cancel(&self) -> Cancel {
        self.end_agents.child_token()
    }

    /// The shift as a caller that no interrupt cancels, for saving work on the way out.
    pub fn tidying_caller(&self) -> Caller {
        Caller { cancel: Cancel::new(), ..self.caller.clone() }
    }

    /// Records what came of a turn, and tells the observer.
    pub fn conclude(&self, subject: &str, answer: &Answer, result: &str) -> Result<()> {
        self.observer.event(&format!("{subject} {result}"));
        let transcript = answer.transcript.clone();
        self.journal.add(Entry::Judged { transcript, result: result.into() })
    }

    /// Fails if a disk is full that the checks need, or an agent that works in `dir`.
    pub fn require_room(&self, dir: &Path) -> Result<()> {
        let folders = [dir.parent().unwrap_or(dir), &self.journal.folder.dir, self.scratch.path()];
        folders.into_iter().try_for_each(disk::require_room)
    }

    /// Lets no more tasks begin.
    pub fn stop(&self, why: impl Into<Stop>) {
        self.pace(|pace| pace.stop(why.into()));
    }

    /// Why no more tasks may begin, if none may.
    pub fn stopped(&self) -> Option<Stop> {
        self.pace(|pace| pace.stopped(SystemTime::now()))
    }

    /// Whether the budget allows another turn. If it does not, the shift stops.
    pub fn can_afford_a_turn(&self) -> bool {
        self.pace(Pace::can_afford_a_turn)
    }

    /// Runs `work` on a thread, while this one watches the clock and calls `each_tick`.
    pub fn supervise(
        &self,
        mut each_tick: impl FnMut(),
        work: impl FnOnce() -> Result<(), Fault> + Send,
    ) -> Result<(), Fault> {
        let (done, result) = mpsc::channel();
        std::thread::scope(|scope| {
            scope.spawn(move || done.send(work()));
            loop {
                match result.recv_timeout(TICK) {
                    Ok(result) => return result,
                    // The thread has panicked, and the scope passes that on.
                    Err(RecvTimeoutError::Disconnected) => return Ok(()),
                    Err(RecvTimeoutError::Timeout) => {
                        self.stopped();
                        each_tick();
                    }
                }
            }
        })
    }

    /// Consults the pace, and ends the running agents if it then calls for that.
    fn pace<T>(&self, consult: impl FnOnce(&mut Pace) -> T) -> T {
        let mut pace = self.pace.lock().unwrap_or_else(PoisonError::into_inner);
        // This comes first, so that the errors that an interrupt causes do not become the reason.
        if self.caller.cancel.is_cancelled() {
            pace.stop(StopReason::Interrupted.into());
        }
        let answer = consult(&mut pace);
        if pace.must_end_agents() {
            self.end_agents.cancel();
        }
        answer
    }

    /// Waits out any pause, and tells whether a turn may start.
    fn wait_until_allowed(&self, question: &Question<'_>) -> bool {
        loop {
            self.stopped();
            if question.cancel.is_cancelled() || !self.can_afford_a_turn() {
                return false;
            }
            if !self.pace(|pace| pace.is_paused(SystemTime::now())) {
                return true;
            }
            self.observer.activity(question.job, "paused");
            std::thread::sleep(TICK);
        }
    }

    fn run_turn(&self, question: &Question<'_>, conversation: &mut Conversation) -> Result<Answer> {
        let Question { job, agent, role, subject, attempt, dir, prompt, judge, cancel, .. } =
            *question;
        let number = self.turns.fetch_add(1, Ordering::Relaxed) + 1;
        let transcript = format!("{number:04}-{subject}-{role}.txt");
        self.journal.add(Entry::TurnBegan {
            subject: subject.into(),
            role,
            attempt,
            transcript: transcript.clone(),
        })?;
        let label = match role {
            Role::Worker => format!("{subject} attempt {attempt}"),
            Role::Reviewer => format!("{subject} review"),
            Role::Examiner => format!("{subject} exam"),
        };
        self.observer.activity(job, &label);
        // The worker's builds and test reports would tell an examiner about the candidate.
        let scratch = files::resolve(self.scratch.path()).join(if role == Role::Examiner {
            "exam"
        } else {
            "work"
        });
        let around = Surroundings {
            judge,
            network: self.options.network,
            scratch: &scratch,
            actor: &self.caller.actor.name,
        };
        let turn = Turn {
            role,
            subject,
            attempt: question.attempt_in_claim,
            dir,
            prompt,
            timeout: self.options.attempt_timeout,
            dollars_left: self.pace(|pace| pace.dollars_left()),
            transcript: &self.journal.folder.dir.join(&transcript),
            cancel,
            run_checks: question.run_checks,
            activity: &|doing| self.observer.activity(job, &format!("{label}: {doing}")),
        };
        let turn = agent.run(&around, &turn, conversation)?;
        let room = self.require_room(dir);
        self.journal.add(Entry::TurnEnded {
            transcript: transcript.clone(),
            ending: turn.ending.to_string(),
            usage: turn.usage,
            charged: turn.ending.counts() && room.is_ok(),
        })?;
        room.map(|()| Answer { turn, transcript })
    }
}
