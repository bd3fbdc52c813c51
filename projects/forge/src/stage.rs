//! Where a task stands, as far as the forge is concerned.

use whetstone_tasks::State;
use whetstone_tasks::evidence::{Evidence, Verdict};
use whetstone_tasks::history::History;
use whetstone_tasks::records::EventKind;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// It is ready for an agent, or one has it.
    Working,
    /// A shift gave up on it, and it waits for an answer. `times` counts how often that has happened.
    SetAside {
        times: usize,
    },
    /// Its checks pass, and what is left to decide is for a person.
    Draft {
        attempt: u32,
    },
    Passed {
        attempt: u32,
    },
    Cancelled,
}

impl Stage {
    pub fn of(history: &History) -> Self {
        match (history.task.state, history.in_hand()) {
            (State::Accepted, Some((_, attempt))) => Self::Passed { attempt: attempt.number },
            // Until its shift lets go of it, an agent may still review it.
            (State::Review, Some((claim, attempt))) if claim.is_left => {
                Self::Draft { attempt: attempt.number }
            }
            (State::Cancelled, _) => Self::Cancelled,
            _ if history.task.needs_person.is_some() => {
                let events = history.events.iter().filter(|it| it.kind == EventKind::SetAside);
                Self::SetAside { times: events.count() }
            }
            _ => Self::Working,
        }
    }
}

/// How each criterion stands for the task's current candidate.
pub fn evidence(history: &History) -> &[Evidence] {
    history.in_hand().map_or(&[], |(_, attempt)| &attempt.evidence)
}

/// The criteria that wait for a person.
pub fn undecided(history: &History) -> impl Iterator<Item = &Evidence> {
    evidence(history)
        .iter()
        .filter(|item| item.verdict == Verdict::Pending && item.waiver.is_none())
}
