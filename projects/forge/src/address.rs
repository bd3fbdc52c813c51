//! Finding a repository's forge: from `[forge]`, and for the rest from the remote `origin`.

use whetstone_core::settings::{self, Forge, ForgeKind, RepoName};
use whetstone_core::{Code, Error, Result, Workspace, text};
use whetstone_repo::Git;

const DEFAULT_LABEL: &str = "whetstone";
const KNOWN_HOSTS: [(&str, ForgeKind); 3] = [
    ("https://github.com", ForgeKind::GitHub),
    ("https://codeberg.org", ForgeKind::Gitea),
    ("https://gitea.com", ForgeKind::Gitea),
];

/// A repository on a forge.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    /// Which API the forge has.
    pub kind: ForgeKind,
    /// Its home page, with no final slash.
    pub url: String,
    /// `OWNER/NAME`.
    pub repo: String,
    /// The label that hands an issue to Whetstone.
    pub label: String,
}

impl Address {
    /// The forge of `workspace`, whose frozen settings are `settings`.
    pub fn of(workspace: &Workspace, settings: &Forge) -> Result<Self> {
        Self::resolve(settings, origin(workspace)?.as_deref())
    }

    /// The repository's page.
    pub fn page(&self) -> String {
        format!("{}/{}", self.url, self.repo)
    }

    /// What the routes of the API begin with.
    pub(crate) fn api(&self) -> String {
        match (self.kind, self.url.as_str()) {
            (ForgeKind::GitHub, "https://github.com") => "https://api.github.com".to_owned(),
            (ForgeKind::GitHub, url) if url.ends_with(".ghe.com") => url.replace("://", "://api."),
            (ForgeKind::GitHub, url) => format!("{url}/api/v3"),
            (ForgeKind::Gitea, url) => format!("{url}/api/v1"),
        }
    }

    fn resolve(settings: &Forge, origin: Option<&str>) -> Result<Self> {
        let (origin_url, origin_repo) = origin.and_then(split_remote).unzip();
        let url = settings.url.clone().map(|url| url.0).or(origin_url);
        let repo = settings.repo.clone().or(origin_repo).map(|repo| repo.0);
        let Some((url, repo)) = url.zip(repo) else {
            return Err(unset("the remote `origin` is missing, or is on no forge", "url and repo"));
        };
        let known = KNOWN_HOSTS.iter().find(|(home, _)| *home == url).map(|(_, kind)| *kind);
        // The token goes to this host, so a person has to vouch for one that is not known.
        let Some(kind) = settings.kind.or(known) else {
            let cause = format!("Whetstone does not know what kind of forge {url} is");
            return Err(unset(&cause, "kind = \"github\" or kind = \"gitea\""));
        };
        let label = settings.label.as_ref().map_or(DEFAULT_LABEL, |label| &label.0).to_owned();
        Ok(Self { kind, url, repo, label })
    }
}

/// The URL of the remote `origin`, as it was typed.
pub(crate) fn origin(workspace: &Workspace) -> Result<Option<String>> {
    let url = Git::at(workspace.root()).ask(["config", "--get", "remote.origin.url"])?;
    Ok(url.map(|url| text::decode(&url).trim().to_owned()))
}

fn unset(cause: &str, keys: &str) -> Error {
    let path = settings::PATH;
    let message =
        format!("{cause}. Set {keys} under [forge] in {path}, and run `whetstone freeze`.");
    Error::new(Code::ConfigInvalid, message)
}

/// The forge's home page and the repository, from any of the ways to write a remote.
fn split_remote(remote: &str) -> Option<(String, RepoName)> {
    let (scheme, (authority, path)) = match remote.split_once("://") {
        Some((scheme, rest)) => (scheme, rest.split_once('/')?),
        None => ("ssh", remote.split_once(':').filter(|(host, _)| !host.contains('/'))?),
    };
    let host = authority.rsplit('@').next()?.to_ascii_lowercase();
    let mut parts = path.trim_matches('/').rsplitn(3, '/');
    let (name, owner, prefix) = (parts.next()?, parts.next()?, parts.next());
    let home = match scheme {
        "http" | "https" => {
            let prefix = prefix.map(|prefix| format!("/{prefix}")).unwrap_or_default();
            format!("{scheme}://{host}{prefix}")
        }
        // The port is that of SSH, and GitHub has a second name for it.
        "ssh" | "git" => {
            format!("https://{}", host.split(':').next()?.replace("ssh.github.com", "github.com"))
        }
        _ => return None,
    };
    Some((home, format!("{owner}/{name}").try_into().ok()?))
}

#[cfg(test)]
mod tests;
