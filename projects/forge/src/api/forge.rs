//! The interface to what differs between forges.

use jiff::Timestamp;
use whetstone_core::Result;
use whetstone_repo::Commit;

use super::model::{Comment, FailedCheck, Issue, Labelling, LineComment, Proposal, Pull, Review};
use super::rest::Rest;

/// One repository on a forge.
pub trait Forge: Send + Sync {
    /// The routes that all forges have.
    fn rest(&self) -> &Rest;

    /// Whether the user `login` may push to the repository.
    fn can_write(&self, login: &str) -> Result<bool>;
    /// Whether a rule keeps this token from pushing to `branch`. `None` if only a push can tell.
    fn is_protected(&self, branch: &str) -> Result<Option<bool>>;
    /// The commit that `branch` is at.
    fn tip(&self, branch: &str) -> Result<Commit>;

    /// Who last gave `issue` the label, if that is on record.
    fn labelling(&self, issue: u64, label: &str) -> Result<Option<Labelling>>;
    /// Whether the text of `issue` may have been edited at or after `time`.
    fn may_be_edited_since(&self, issue: &Issue, time: Timestamp) -> Result<bool>;
    /// The issues of this repository that the forge lists as blocking `issue`.
    fn blockers(&self, issue: u64) -> Result<Vec<u64>>;
    /// The comments on an issue or a pull request, oldest first.
    fn comments(&self, number: u64) -> Result<Vec<Comment>>;

    /// The open pull requests from this repository's `branch`, and any earlier one into `base`.
    fn pulls_from(&self, branch: &str, base: &str) -> Result<Vec<Pull>>;
    fn open_pull(&self, branch: &str, base: &str, proposal: &Proposal) -> Result<Pull>;
    fn set_draft(&self, pull: &Pull, is_draft: bool) -> Result<()>;
    /// Oldest first.
    fn reviews(&self, pull: u64) -> Result<Vec<Review>>;
    fn line_comments(&self, pull: u64, review: u64) -> Result<Vec<LineComment>>;

    /// The checks of the forge's CI that have failed on `commit`.
    fn failed_checks(&self, commit: &Commit) -> Result<Vec<FailedCheck>>;
    /// The log of the job of such a check.
    fn log(&self, job: &str) -> Result<Option<String>>;
}
