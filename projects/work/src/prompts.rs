//! Everything that a shift says to an agent.
//!
//! Every prompt holds the whole task, since a command remembers nothing and a host may have
//! compacted its conversation.

mod examiner;
mod failure;
mod parts;
mod reviewer;
#[cfg(test)]
mod tests;
mod worker;

pub use examiner::examiner;
pub use failure::{failure, has_failed};
use parts::WAY_OUT;
pub use parts::task_with_criteria;
pub use reviewer::{Review, question, reviewer};
pub use worker::{after_admission, after_failure, after_probe, earlier_work, worker};

/// The prompt for one run of the improvement loop.
pub fn improver(brief: &str) -> String {
    // The brief is written for an agent that calls the loop's tools itself.
    let brief: Vec<_> = brief.lines().filter(|line| !line.contains("swarm_solidify")).collect();
    format!(
        "Make one change in the current directory, which is a private copy of the repository. When \
         you stop, it is checked and measured, and kept only if it is better. Nobody is there to \
         answer questions.\n\n{}\n\nEnd your reply with a line `SUMMARY: what you changed`, and a \
         line `LESSON: what later runs should know`. {WAY_OUT}\n",
        brief.join("\n")
    )
}
