//! What a caller asks to have compared.

use whetstone_core::settings::Check;
use whetstone_repo::Commit;

use crate::exam::Sitting;

/// Two commits, and what a task adds to the gate's checks.
#[derive(Clone, Copy)]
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
    /// How many of the last of `own` belong to other tasks. They must pass, but need prove nothing.
    pub inherited: usize,
    /// Names the work that the candidate is an attempt at. With it, the tests that failed the last
    /// attempt and the new ones run first, and may reject it before the rest have run.
    pub attempt_at: Option<&'a str>,
    /// Its place, if it is one of a line of comparisons that go on side by side.
    pub in_line: Option<InLine<'a>>,
}

/// A comparison whose base may be the candidate of another, which is still being judged. It then
/// waits for that one's results, and does not run the base itself.
#[derive(Clone, Copy, Debug)]
pub struct InLine<'a> {
    /// Names this comparison, with letters and digits.
    pub own: &'a str,
    /// Names the other.
    pub ahead: Option<&'a str>,
}

impl<'a> Request<'a> {
    /// A comparison by the gate's checks alone.
    pub fn new(base: &'a Commit, candidate: &'a Commit) -> Self {
        let (earlier, own, named, exam, inherited, attempt_at, in_line) = Default::default();
        Self { base, candidate, earlier, own, named, exam, inherited, attempt_at, in_line }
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
