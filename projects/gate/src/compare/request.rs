//! What a caller asks to have compared.

use whetstone_core::settings::Check;
use whetstone_repo::Commit;

use crate::exam::Sitting;

/// Two commits, and what a task adds to the gate's checks.
pub struct Request<'a> {
    /// What the work started from.
    pub base: &'a Commit,
    /// What is being judged.
    pub candidate: &'a Commit,
    /// Commits before the base. A change to a protected path since any of them counts too.
    pub earlier: &'a [Commit],
    /// A task's own commands, which run before the gate's checks.
    pub own: &'a [Check],
    /// A task's criteria that name tests.
    pub named: &'a [Named<'a>],
    /// The exam that the candidate has been given, if any.
    pub exam: Option<Sitting<'a>>,
}

impl<'a> Request<'a> {
    /// A comparison by the gate's checks alone.
    pub fn new(base: &'a Commit, candidate: &'a Commit) -> Self {
        Self { base, candidate, earlier: &[], own: &[], named: &[], exam: None }
    }
}

/// A criterion that holds if each glob matches a test, and all that match pass.
#[derive(Clone, Copy, Debug)]
pub struct Named<'a> {
    /// Its id.
    pub criterion: &'a str,
    /// See [`TestGlob`](crate::TestGlob).
    pub globs: &'a [String],
}
