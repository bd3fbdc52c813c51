//! When agents may start: a shift's caps, its pauses, and why it stops.
//!
//! This is pure. It starts nothing, and it is told the time.

use std::collections::HashSet;
use std::time::{Duration, SystemTime};

use whetstone_core::settings::Span;

use crate::agent::turn::{Ending, Role, TurnResult};
use crate::stop::{Stop, StopReason};
use crate::usage::Usage;

/// A pause with no stated end begins at this length, and doubles each time.
const FIRST_PAUSE: Duration = Duration::from_secs(2);
const LONGEST_PAUSE: Duration = Duration::from_mins(15);
/// After this many pauses in a row, about half an hour, an agent that does not answer has failed.
const MOST_PAUSES: u32 = 10;

/// How much the agents of a shift may use in all.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Budget {
    pub tokens: Option<u64>,
    pub dollars: Option<f64>,
}

#[derive(Debug)]
pub struct Pace {
    /// By the wall clock, which unlike `Instant` goes on while the machine sleeps.
    deadline: SystemTime,
    budget: Budget,
    usage: Usage,
    stop: Option<Stop>,
    must_end_agents: bool,
    paused_until: Option<SystemTime>,
    pauses_in_a_row: u32,
    /// The roles whose agent has completed a turn in this shift.
    has_answered: HashSet<Role>,
}

/// What follows a turn.
#[derive(Debug, PartialEq)]
pub enum AfterTurn {
    /// The turn counts, so what the agent left is used.
    Proceed,
    /// The turn does not count, and is run again as soon as agents may start. `notice` announces a
    /// pause that has just begun.
    Repeat { notice: Option<String>, is_fresh: bool },
    /// The agent's program cannot work, for this reason.
    GiveUp(String),
}

impl Pace {
    pub fn new(deadline: SystemTime, budget: Budget) -> Self {
        Self {
            deadline,
            budget,
            usage: Usage::default(),
            stop: None,
            must_end_agents: false,
            paused_until: None,
            pauses_in_a_row: 0,
            has_answered: HashSet::new(),
        }
    }

    pub fn after_turn(&mut self, role: Role, turn: &TurnResult, now: SystemTime) -> AfterTurn {
        self.usage += turn.usage;
        match &turn.ending {
            Ending::Finished | Ending::Failed(_) | Ending::CutShort(_) => {
                self.pauses_in_a_row = 0;
                self.has_answered.insert(role);
                AfterTurn::Proceed
            }
            Ending::Cancelled => AfterTurn::Repeat { notice: None, is_fresh: false },
            Ending::RateLimited { until } => {
                let notice = self.pause(&format!("The {role} hit a rate limit"), *until, now);
                AfterTurn::Repeat { notice, is_fresh: false }
            }
            Ending::Outage(cause) if self.pauses_in_a_row < MOST_PAUSES => {
                self.has_answered.insert(role);
                let notice =
                    self.pause(&format!("The {role}'s provider failed ({cause})"), None, now);
                AfterTurn::Repeat { notice, is_fresh: false }
            }
            // An agent that has worked before has probably lost its connection. One that never has
            // is set up wrongly. The conversation itself may be what the provider refuses.
            Ending::NoAnswer(cause)
                if self.has_answered.contains(&role) && self.pauses_in_a_row < MOST_PAUSES =>
            {
                let notice = self.pause(&format!("The {role} did not answer ({cause})"), None, now);
                AfterTurn::Repeat { notice, is_fresh: true }
            }
            Ending::Outage(cause) | Ending::NoAnswer(cause) | Ending::Unusable(cause) => {
                AfterTurn::GiveUp(cause.clone())
            }
        }
    }

    /// Lets no more tasks begin. The first reason stands, unless a failure follows an orderly stop.
    pub fn stop(&mut self, stop: Stop) {
        self.must_end_agents |= !matches!(stop.reason, StopReason::Waiting | StopReason::Budget);
        let gives_way = |first: &Stop| first.reason.is_orderly() && !stop.reason.is_orderly();
        if self.stop.as_ref().is_none_or(gives_way) {
            self.stop = Some(stop);
        }
    }

    /// Why no more tasks may begin at `now`, if none may.
    pub fn stopped(&mut self, now: SystemTime) -> Option<Stop> {
        if now >= self.deadline {
            self.stop(StopReason::Time.into());
        }
        self.stop.clone()
    }

    /// Whether the agents that are running must be ended. After some stops they may finish.
    pub fn must_end_agents(&self) -> bool {
        self.must_end_agents
    }

    /// Whether the budget allows another turn. If it does not, the shift stops. So a shift that
    /// spends its budget on its last task still ends as `done`.
    pub fn can_afford_a_turn(&mut self) -> bool {
        let is_spent = self.budget.tokens.is_some_and(|most| self.usage.tokens() >= most)
            || self.dollars_left().is_some_and(|left| left <= 0.0);
        if is_spent {
            self.stop(StopReason::Budget.into());
        }
        !is_spent
    }

    pub fn dollars_left(&self) -> Option<f64> {
        Some(self.budget.dollars? - self.usage.cost_usd.unwrap_or_default())
    }

    pub fn is_paused(&self, now: SystemTime) -> bool {
        self.paused_until.is_some_and(|end| now < end)
    }

    /// Returns the announcement, if a new pause has begun.
    fn pause(&mut self, cause: &str, until: Option<SystemTime>, now: SystemTime) -> Option<String> {
        // Agents that ran into the same limit share one pause.
        if self.is_paused(now) && until <= self.paused_until {
            return None;
        }
        let back_off = LONGEST_PAUSE.min(FIRST_PAUSE * (1 << self.pauses_in_a_row.min(16)));
        let stated = until.and_then(|until| until.duration_since(now).ok());
        let seconds = stated.unwrap_or_default().max(back_off).as_secs_f64().ceil();
        let length = Span(Duration::from_secs(seconds as u64));
        self.pauses_in_a_row += 1;
        self.paused_until = now.checked_add(length.0);
        if stated.is_some() && until >= Some(self.deadline) {
            let detail = format!("{cause} that lasts another {length}, past the end of the shift.");
            self.stop(Stop::new(StopReason::Time, detail));
            return None;
        }
        Some(format!("{cause}. Waiting {length} before starting any agent."))
    }
}

#[cfg(test)]
mod tests;
