//! `[forge]`.

use serde::{Deserialize, Serialize};
use strum::Display;

/// Where issues come from, and pull requests go. What is unset is taken from the remote `origin`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Forge {
    /// Which API it has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<ForgeKind>,
    /// The address of its home page.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<ForgeUrl>,
    /// The repository there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repo: Option<RepoName>,
    /// The label that hands an issue to Whetstone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<IssueLabel>,
}

impl Forge {
    /// Whether nothing is set.
    pub fn is_unset(&self) -> bool {
        *self == Self::default()
    }
}

/// An API that Whetstone speaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "lowercase")]
pub enum ForgeKind {
    /// GitHub and GitHub Enterprise.
    GitHub,
    /// Gitea and Forgejo.
    #[serde(alias = "forgejo")]
    Gitea,
}

/// An HTTP address with no login in it, and no final slash.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct ForgeUrl(pub String);

impl TryFrom<String> for ForgeUrl {
    type Error = &'static str;

    fn try_from(typed: String) -> Result<Self, Self::Error> {
        let url = typed.trim().trim_end_matches('/');
        let rest = url.strip_prefix("https://").or(url.strip_prefix("http://"));
        match rest {
            Some(rest) if rest.contains('@') => {
                Err("the url must hold no login. Put the token in WHETSTONE_FORGE_TOKEN")
            }
            Some(rest) if !rest.contains([' ', '?', '#']) => Ok(Self(url.to_owned())),
            _ => Err("expected the forge's home page, such as \"https://github.com\""),
        }
    }
}

/// `OWNER/NAME`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct RepoName(pub String);

impl TryFrom<String> for RepoName {
    type Error = String;

    fn try_from(typed: String) -> Result<Self, String> {
        let name = typed.trim().trim_matches('/').trim_end_matches(".git");
        let is_word = |part: &str| {
            !part.trim_matches('.').is_empty()
                && part.chars().all(|it| it.is_ascii_alphanumeric() || "-_.".contains(it))
        };
        match name.split_once('/') {
            Some((owner, repo)) if is_word(owner) && is_word(repo) => Ok(Self(name.to_owned())),
            _ => Err(format!("{typed:?} is not a repository's name, such as \"shop/api\"")),
        }
    }
}

/// A label's name. Forges read a comma as the start of another.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct IssueLabel(pub String);

impl TryFrom<String> for IssueLabel {
    type Error = String;

    fn try_from(typed: String) -> Result<Self, String> {
        if typed.trim().is_empty() || typed.contains(',') {
            return Err(format!("{typed:?} is not the name of one label"));
        }
        Ok(Self(typed.trim().to_owned()))
    }
}
