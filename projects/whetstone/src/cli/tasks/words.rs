//! A task's state in a sentence.

use whetstone_tasks::State;
use whetstone_tasks::records::{NeedsPerson, Setback};

/// What to say after a task's id, as in "t-4f7k2mq is open".
pub fn standing(state: State) -> &'static str {
    match state {
        State::Open => "is open",
        State::Claimed => "is claimed by an agent",
        State::Verifying => "is being checked",
        State::Review => "needs a review",
        State::Accepted => "is accepted",
        State::Cancelled => "is cancelled",
        State::ClosedUnverified => "was imported as done",
    }
}

/// Why a shift set a task aside.
pub fn need_in_words(need: &NeedsPerson) -> String {
    let reason = match need.reason {
        Setback::Blocked => "The agent is blocked",
        Setback::Attempts => "All attempts failed. Last failure",
        Setback::NoProgress => "The agent made no progress. Last failure",
    };
    format!("{reason}: {}", need.text)
}
