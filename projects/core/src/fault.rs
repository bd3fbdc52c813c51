//! Whose fault a failure is. That decides who pays for it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::Error;

/// A failure, and who caused it.
///
/// `?` turns any [`Error`] into a fault of the machine. Blame is therefore never guessed: the code
/// that finds something wrong with a change, or with an agent's program, has to say so.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    /// The change cannot be judged or merged as it is, on any machine. Its author must fix it.
    #[error(transparent)]
    Change(Error),
    /// The agent's program failed, as when its login has expired. The task is not to blame.
    #[error(transparent)]
    Agent(Error),
    /// Git, the disk or the network failed, or the work was cancelled. Another try may succeed.
    #[error(transparent)]
    Machine(#[from] Error),
}

/// Who caused a [`Fault`], as records and replies give it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Blame {
    /// The change.
    Change,
    /// The agent's program.
    Agent,
    /// The machine.
    Machine,
}

impl Fault {
    /// `error`, as caused by `blame`.
    pub fn new(blame: Blame, error: Error) -> Self {
        match blame {
            Blame::Change => Self::Change(error),
            Blame::Agent => Self::Agent(error),
            Blame::Machine => Self::Machine(error),
        }
    }

    /// Who caused it.
    pub fn blame(&self) -> Blame {
        match self {
            Self::Change(_) => Blame::Change,
            Self::Agent(_) => Blame::Agent,
            Self::Machine(_) => Blame::Machine,
        }
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        let (Fault::Change(error) | Fault::Agent(error) | Fault::Machine(error)) = fault;
        error
    }
}
