//! Every error code. Programs match on these, so one is never renamed or removed.

use serde::Serialize;
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

/// The kind of a failure. Replies give it in snake case, and `docs/reference/` explains each.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Display, EnumString, IntoStaticStr, VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[expect(missing_docs, reason = "the reference has the tables, and a test keeps them complete")]
pub enum Code {
    // Any operation.
    Cancelled,
    ConfigInvalid,
    GitFailed,
    Internal,
    InvalidArguments,
    IoError,
    NoCommit,
    NotAGitRepo,
    NotFound,
    StateDamaged,
    TooLarge,
    Unconfined,

    // The store and its jobs.
    JobAbandoned,
    JobUnreadable,
    StoreConflict,
    StoreFailed,
    StoreTooNew,
    StoreUnavailable,

    // Plugins.
    ActivationFailed,
    AmbiguousScope,
    HostCrashed,
    NodeMissing,
    OutsideWorkspace,
    PromotionRefused,
    StaleCatalog,
    SyntaxError,
    Timeout,
    ToolFailed,

    // Tasks.
    AlreadyClaimed,
    BranchCheckedOut,
    CandidateChanged,
    DependencyCycle,
    EvidenceMissing,
    InvalidState,
    LeaseLost,
    MergeConflict,
    MergeFailed,
    NoChange,
    NotDescendant,
    NotIndependent,
    NotReady,
    SnapshotTooLarge,
    UncommittedChanges,
    UnjudgedCommits,
    UnknownFormat,
    VersionConflict,

    // The loop.
    CheckFailed,
    LoopDone,
    PendingRedirectLoop,
    RunOpen,
    SkipValidationRefused,

    // Teams.
    AlreadyExists,
    CommitNotFound,
    DigestMismatch,
    Forbidden,
    NoRepository,
    ProtocolError,
    ServerTooOld,
    ServerUnavailable,
    Unauthorized,
    WorkerTooOld,

    // Commands.
    ContractOutdated,
    GitMissing,
    NodeTooOld,
    NotConfirmed,
}

impl Code {
    /// The status of an HTTP response that reports it.
    pub fn http_status(self) -> u16 {
        match self {
            Self::InvalidArguments => 400,
            Self::Unauthorized => 401,
            Self::Forbidden | Self::NotIndependent | Self::WorkerTooOld | Self::ServerTooOld => 403,
            Self::NotFound => 404,
            Self::CandidateChanged | Self::InvalidState | Self::LeaseLost => 409,
            Self::TooLarge => 413,
            Self::StoreUnavailable | Self::StoreConflict => 503,
            _ => 500,
        }
    }

    /// The code as replies give it.
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}
