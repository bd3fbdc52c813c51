//! What the agents of one shift share: its clock, its budget, its pauses and its journal.
//!
//! Every turn goes through [`Crew::ask`], which is where the caps and the rate limits are kept.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use whetstone_core::settings::Span;
use whetstone_core::temp::TempDir;
use whetstone_core::{Cancel, Error, Result, Workspace, files};

use crate::agent::{Agent, Conversation, Ending, Outcome, Surroundings, Turn};
use crate::journal::{Entry, Journal};
use crate::{Options, Role, StopReason, Usage};

/// How often a thread that waits looks whether the shift has stopped.
pub const TICK: Duration = Duration::from_millis(50);
/// A pause with no stated end begins at the first of these, and doubles up to the second.
const PAUSES: (Duration, Duration) = (Duration::from_secs(2), Duration::from_mins(15));
/// After this many pauses in a row, about half an hour, an agent that does not answer has failed.
const PATIENCE: u32 = 10;

/// Whoever shows a shift as it runs. The texts may hold an agent's words.
pub trait Observer: Sync {
    /// Something has happened.
    fn event(&self, text: &str);
    /// What the agent numbered `job`, from 0, is doing now.
    fn activity(&self, job: usize, text: &str);
}

/// Why the shift ends.
#[derive(Clone, Debug)]
pub struct Stop {
    pub reason: StopReason,
    pub detail: Option<String>,
}

pub struct Crew<'a> {
    pub workspace: &'a Workspace,
    pub options: &'a Options,
    pub observer: &'a dyn Observer,
    pub journal: Journal,
    /// Set by a signal. It ends verifications too.
    pub interrupt: &'a Cancel,
    /// Ends the agents that are running.
    dismiss: Cancel,
    scratch: TempDir,
    /// By the wall clock, which unlike `Instant` goes on while the machine sleeps.
    deadline: SystemTime,
    shared: Mutex<Shared>,
}

#[derive(Default)]
struct Shared {
    stop: Option<Stop>,
    usage: Usage,
    turns: u32,
    paused_until: Option<SystemTime>,
    pauses_in_a_row: u32,
    /// Whether the worker, and the reviewer, has ever answered.
    has_answered: [bool; 2],
}

/// What an agent is to be asked.
pub struct Question<'a> {
    pub job: usize,
    pub agent: &'a Agent,
    pub role: Role,
    pub subject: &'a str,
    pub attempt: u32,
    pub dir: &'a std::path::Path,
    pub prompt: &'a str,
    /// From [`Crew::dismissal`].
    pub cancel: &'a Cancel,
}

/// A turn that counts.
pub struct Answer {
    pub outcome: Outcome,
    /// Names the turn in the journal.
    pub transcript: String,
}

impl<'a> Crew<'a> {
    pub fn new(
        workspace: &'a Workspace,
        options: &'a Options,
        observer: &'a dyn Observer,
        journal: Journal,
        interrupt: &'a Cancel,
    ) -> Result<Self> {
        Ok(Self {
            workspace,
            options,
            observer,
            journal,
            interrupt,
            dismiss: interrupt.child_token(),
            scratch: TempDir::new()?,
            deadline: SystemTime::now() + options.length,
            shared: Mutex::default(),
        })
    }

    /// Runs a turn, again after each pause that its provider calls for. `None` if the shift stops first.
    pub fn ask(
        &self,
        question: &Question<'_>,
        conversation: &mut Conversation,
    ) -> Result<Option<Answer>> {
        while self.wait_for_leave(question) {
            let answer = self.run_turn(question, conversation)?;
            let (agent, role) = (question.agent, question.role);
            match &answer.outcome.ending {
                Ending::Finished | Ending::CutShort(_) => {
                    let mut shared = self.shared();
                    shared.pauses_in_a_row = 0;
                    shared.has_answered[role as usize] = true;
                    return Ok(Some(answer));
                }
                Ending::Cancelled => {}
                Ending::RateLimited { until } => self.pause("A rate limit was reached", *until),
                Ending::NoAnswer(cause) if self.may_recover(role) => {
                    // The conversation itself may be what the provider refuses.
                    *conversation = Conversation::default();
                    self.pause(&format!("The {role} did not answer ({cause})"), None);
                }
                Ending::NoAnswer(cause) | Ending::Unusable(cause) => {
                    let detail = format!("The {role}, {agent}, cannot work: {cause}");
                    self.stop(StopReason::AgentFailed, Some(detail));
                }
            }
        }
        Ok(None)
    }

    /// A token that is set when all agents are to end. Setting it ends only those that were given it.
    pub fn dismissal(&self) -> Cancel {
        self.dismiss.child_token()
    }

    /// Puts what came of a turn on record, and tells the observer.
    pub fn conclude(&self, subject: &str, answer: &Answer, result: &str) -> Result<()> {
        self.observer.event(&format!("{subject} {result}"));
        self.journal
            .add(Entry::Judged { transcript: answer.transcript.clone(), result: result.into() })
    }

    /// Lets no more tasks begin. The first reason stands, unless a failure follows an orderly one.
    pub fn stop(&self, reason: StopReason, detail: Option<String>) {
        let mut shared = self.shared();
        if shared
            .stop
            .as_ref()
            .is_none_or(|first| first.reason.is_orderly() && !reason.is_orderly())
        {
            shared.stop = Some(Stop { reason, detail });
        }
        if !matches!(reason, StopReason::Waiting | StopReason::Budget) {
            self.dismiss.cancel();
        }
    }

    /// Stops the shift for an error that is no task's own.
    pub fn fail(&self, error: &Error) {
        if !self.interrupt.is_cancelled() {
            self.stop(StopReason::GateFailed, Some(error.message.clone()));
        }
    }

    /// Stops the shift if it has been interrupted or its time is up. Someone must keep calling this.
    pub fn watch_the_clock(&self) {
        if self.interrupt.is_cancelled() {
            self.stop(StopReason::Interrupted, None);
        } else if SystemTime::now() >= self.deadline {
            self.stop(StopReason::Time, None);
        }
    }

    /// Why no more work should begin, if none should.
    pub fn stopped(&self) -> Option<Stop> {
        self.watch_the_clock();
        self.shared().stop.clone()
    }

    /// Whether another turn may start. A spent budget stops the shift only when one is wanted.
    pub fn can_afford_a_turn(&self) -> bool {
        let usage = self.shared().usage;
        let is_spent = self.options.max_tokens.is_some_and(|most| usage.tokens() >= most)
            || self.dollars_left().is_some_and(|left| left <= 0.0);
        if is_spent {
            self.stop(StopReason::Budget, None);
        }
        !is_spent
    }

    fn dollars_left(&self) -> Option<f64> {
        Some(self.options.max_cost? - self.shared().usage.cost_usd.unwrap_or_default())
    }

    /// Waits out any pause, and tells whether a turn may start.
    fn wait_for_leave(&self, question: &Question<'_>) -> bool {
        loop {
            self.watch_the_clock();
            if question.cancel.is_cancelled() || !self.can_afford_a_turn() {
                return false;
            }
            if !self.shared().is_paused() {
                return true;
            }
            self.observer.activity(question.job, "paused");
            std::thread::sleep(TICK);
        }
    }

    fn run_turn(&self, question: &Question<'_>, conversation: &mut Conversation) -> Result<Answer> {
        let Question { job, agent, role, subject, attempt, dir, prompt, cancel } = *question;
        let number = {
            let mut shared = self.shared();
            shared.turns += 1;
            shared.turns
        };
        let transcript = format!("{number:04}-{subject}-{role}.txt");
        let began = Entry::TurnBegan {
            subject: subject.into(),
            role,
            attempt,
            transcript: transcript.clone(),
        };
        self.journal.add(began)?;
        let label = match role {
            Role::Worker => format!("{subject} attempt {attempt}"),
            Role::Reviewer => format!("{subject} review"),
        };
        self.observer.activity(job, &label);
        let around = Surroundings {
            workspace: self.workspace,
            sandbox: &self.options.frozen.sandbox,
            network: self.options.network,
            scratch: &files::resolve(self.scratch.path()),
            actor: &self.journal.folder.actor(),
        };
        let turn = Turn {
            role,
            subject,
            attempt,
            dir,
            prompt,
            timeout: self.options.attempt_timeout,
            dollars_left: self.dollars_left(),
            transcript: &self.journal.folder.dir.join(&transcript),
            cancel,
            activity: &|doing| self.observer.activity(job, &format!("{label}: {doing}")),
        };
        let outcome = agent.run(&around, &turn, conversation)?;
        self.shared().usage += outcome.usage;
        self.journal.add(Entry::TurnEnded {
            transcript: transcript.clone(),
            ending: outcome.ending.to_string(),
            usage: outcome.usage,
            charged: matches!(outcome.ending, Ending::Finished | Ending::CutShort(_)),
        })?;
        Ok(Answer { outcome, transcript })
    }

    /// An agent that has worked tonight is probably cut off, and one that never has is set up wrongly.
    fn may_recover(&self, role: Role) -> bool {
        let shared = self.shared();
        shared.has_answered[role as usize] && shared.pauses_in_a_row < PATIENCE
    }

    fn pause(&self, cause: &str, until: Option<SystemTime>) {
        let (now, mut shared) = (SystemTime::now(), self.shared());
        // Agents that ran into the same limit make one pause between them.
        if shared.is_paused() && until <= shared.paused_until {
            return;
        }
        let back_off = PAUSES.1.min(PAUSES.0.saturating_mul(1 << shared.pauses_in_a_row.min(16)));
        let stated = until.and_then(|until| until.duration_since(now).ok());
        let length = Duration::from_secs(
            stated.unwrap_or_default().max(back_off).as_secs_f64().ceil() as u64,
        );
        shared.pauses_in_a_row += 1;
        shared.paused_until = now.checked_add(length);
        drop(shared);
        if stated.is_some() && until >= Some(self.deadline) {
            let detail = format!(
                "{cause}, and it lasts another {}, past the end of the shift.",
                Span(length)
            );
            return self.stop(StopReason::Time, Some(detail));
        }
        self.observer.event(&format!("{cause}. No agent starts for {}.", Span(length)));
    }

    fn shared(&self) -> MutexGuard<'_, Shared> {
        self.shared.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Shared {
    fn is_paused(&self) -> bool {
        self.paused_until.is_some_and(|end| SystemTime::now() < end)
    }
}
