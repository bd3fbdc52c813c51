//! What forges tell of a repository. Where their JSON agrees, it is read straight into these.

use jiff::Timestamp;
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};

#[derive(Debug, Deserialize)]
pub struct Repo {
    pub default_branch: String,
    #[serde(default)]
    pub archived: bool,
    pub has_issues: bool,
    #[serde(default)]
    pub permissions: Permissions,
}

/// What the token's user may do. An app has no user, and so neither right.
#[derive(Debug, Default, Deserialize)]
pub struct Permissions {
    pub pull: bool,
    pub push: bool,
}

/// The default stands for an account that was deleted.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
pub struct User {
    pub login: String,
}

impl User {
    /// Whether it is a GitHub App. Nobody else can have such a name.
    pub fn is_app(&self) -> bool {
        self.login.ends_with("[bot]")
    }
}

#[derive(Debug, Deserialize)]
pub struct Label {
    pub name: String,
}

impl Label {
    pub fn is(&self, name: &str) -> bool {
        self.name.to_lowercase() == name.to_lowercase()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Open,
    Closed,
}

/// An issue, or a pull request as the routes of issues show it.
#[derive(Debug, Deserialize)]
pub struct Issue {
    pub number: u64,
    pub html_url: String,
    pub state: Status,
    pub title: String,
    #[serde(default, deserialize_with = "or_default")]
    pub body: String,
    #[serde(deserialize_with = "or_default")]
    pub user: User,
    #[serde(deserialize_with = "or_default")]
    pub labels: Vec<Label>,
    #[serde(deserialize_with = "time")]
    pub updated_at: Timestamp,
    pub pull_request: Option<IgnoredAny>,
}

impl Issue {
    /// Whether it is an open issue with `label`.
    pub fn is_wanted(&self, label: &str) -> bool {
        self.state == Status::Open
            && self.pull_request.is_none()
            && self.labels.iter().any(|it| it.is(label))
    }
}

/// The event by which an issue got its label.
#[derive(Debug)]
pub struct Labelling {
    pub id: u64,
    pub by: User,
    pub at: Timestamp,
    pub is_renamed_since: bool,
}

#[derive(Debug, Deserialize)]
pub struct Comment {
    #[serde(deserialize_with = "or_default")]
    pub user: User,
    #[serde(default, deserialize_with = "or_default")]
    pub body: String,
    /// Set if a moderator has hidden it.
    pub minimized: Option<IgnoredAny>,
}

#[derive(Debug, Deserialize)]
pub struct Pull {
    pub number: u64,
    /// Its id in GitHub's GraphQL API.
    #[serde(default)]
    pub node_id: String,
    pub html_url: String,
    pub state: Status,
    pub title: String,
    #[serde(deserialize_with = "or_default")]
    pub body: String,
    #[serde(deserialize_with = "or_default")]
    pub user: User,
    #[serde(default)]
    pub draft: bool,
    pub merged_at: Option<IgnoredAny>,
    pub merged_by: Option<User>,
    pub merge_commit_sha: Option<String>,
    pub head: Side,
    pub base: Side,
}

/// One of the two branches of a pull request.
#[derive(Debug, Deserialize)]
pub struct Side {
    #[serde(rename = "ref")]
    pub branch: String,
    pub sha: String,
    /// Gitea's id of its repository, which tells a fork's branch from ours.
    pub repo_id: Option<i64>,
}

/// What a new pull request says.
pub struct Proposal {
    pub title: String,
    pub body: String,
    pub is_draft: bool,
}

#[derive(Debug, Deserialize)]
pub struct Review {
    pub id: u64,
    #[serde(deserialize_with = "or_default")]
    pub user: User,
    pub state: Stance,
    #[serde(deserialize_with = "or_default")]
    pub body: String,
    pub commit_id: Option<String>,
    /// Gitea keeps the state of a review that was dismissed.
    #[serde(default)]
    pub dismissed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Stance {
    Approved,
    #[serde(alias = "REQUEST_CHANGES")]
    ChangesRequested,
    #[serde(alias = "COMMENT")]
    Commented,
    /// It is not sent yet, was dismissed, or only asks someone for a review.
    #[serde(other)]
    None,
}

/// A part of a review that is about one line or file.
#[derive(Debug)]
pub struct LineComment {
    pub path: String,
    pub line: Option<u64>,
    /// The diff, up to that line.
    pub hunk: String,
    pub body: String,
    /// Whether it answers another such comment.
    pub is_reply: bool,
}

#[derive(Debug)]
pub struct FailedCheck {
    pub name: String,
    /// What the check says of itself.
    pub summary: String,
    /// What the forge calls its job, if it ran in the forge's own Actions.
    pub job: Option<String>,
}

/// Reads `null` as the default.
pub fn or_default<'de, D, T>(source: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: Default + Deserialize<'de>,
{
    Ok(Option::deserialize(source)?.unwrap_or_default())
}

pub fn time<'de, D: Deserializer<'de>>(source: D) -> Result<Timestamp, D::Error> {
    String::deserialize(source)?.parse().map_err(serde::de::Error::custom)
}
