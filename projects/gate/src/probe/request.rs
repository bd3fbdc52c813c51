//! What a caller asks to have probed.

use whetstone_repo::Commit;

/// A change that has passed the gate, and how to probe it.
pub struct Request<'a> {
    /// What the work started from.
    pub base: &'a Commit,
    /// The change, with all of its tests.
    pub candidate: &'a Commit,
    /// The most mutants to try.
    pub most: u32,
    /// The tests that came with the change or that it mended, which are the likeliest to notice.
    pub likely: Vec<String>,
    /// The tests whose failure means nothing.
    pub flaky: Vec<String>,
}
