//! Whose fault a failure is. That decides who pays for it.

use crate::Error;

/// A failure, and who caused it.
///
/// `?` turns any [`Error`] into a fault of the machine. Blame is therefore never guessed: the code
/// that finds something wrong with a change, or with an agent's program, has to say so.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    /// The change cannot be judged or merged as it is, on any machine. Its author must mend it.
    #[error(transparent)]
    Change(Error),
    /// The agent's program failed, as when its login has expired. The task is not to blame.
    #[error(transparent)]
    Agent(Error),
    /// Git, the disk or the network failed, or the work was cancelled. Another try may succeed.
    #[error(transparent)]
    Machine(#[from] Error),
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        let (Fault::Change(error) | Fault::Agent(error) | Fault::Machine(error)) = fault;
        error
    }
}
