//! Finding the repository that holds a submodule's commit.

#[cfg(test)]
mod tests;

use std::fs;
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use whetstone_core::files::Lock;
use whetstone_core::{Code, Digest, Error, Fault, Result, text};

use crate::git::Git;
use crate::ids::Commit;
use crate::output::records;
use crate::repository::Repository;

const FETCH_TIMEOUT: Duration = Duration::from_secs(600);

/// A repository that was fetched to be judged, and whose submodules must be fetched too.
#[derive(Clone, Debug)]
pub struct Remote {
    /// Where it came from. A submodule's URL may be relative to this.
    pub url: String,
    /// Where fetched submodules are kept.
    pub store: PathBuf,
}

/// The submodule at `path` in the commit `outer`, which records it as being at `commit`.
pub(crate) struct Submodule<'a> {
    pub of: &'a Repository,
    pub outer: &'a Commit,
    pub path: &'a Path,
    pub commit: &'a Commit,
}

impl Submodule<'_> {
    /// The user's own copy. `None` if they never initialised it: it is then empty for them too.
    pub fn local(&self) -> Result<Option<Repository>, Fault> {
        let copies = self.copies()?;
        if copies.is_empty() {
            return Ok(None);
        }
        let holder = copies.into_iter().find(|copy| copy.has(self.commit));
        holder.map(Some).ok_or_else(|| self.missing("Run `git submodule update --init`."))
    }

    /// The user's copies of it, in all their worktrees.
    pub fn copies(&self) -> Result<Vec<Repository>> {
        let top = self.of.top.as_ref().map(|top| top.join(self.path));
        let checked_out = top.as_deref().filter(|top| top.join(".git").exists());
        let mut copies = Vec::from_iter(checked_out.and_then(|top| Repository::open(top).ok()));
        if let Some(name) = self.name()? {
            let worktrees = fs::read_dir(self.of.git_dir().join("worktrees"));
            let worktrees = worktrees.into_iter().flatten().flatten().map(|entry| entry.path());
            let homes = worktrees.chain([self.of.git_dir().to_owned()]);
            let dirs = homes.map(|home| home.join("modules").join(&name));
            for dir in dirs.filter(|dir| dir.is_dir()) {
                if copies.iter().all(|copy| copy.git_dir() != dir) {
                    copies.push(Repository::at(dir, None));
                }
            }
        }
        Ok(copies)
    }

    /// A copy fetched from its URL. `None` if it has none, or asks not to be fetched.
    pub fn fetched(&self, remote: &Remote) -> Result<Option<(Repository, Remote)>, Fault> {
        let Some(name) = self.name()? else { return Ok(None) };
        let settings = self.settings()?;
        let get = |key| {
            let key = format!("submodule.{name}.{key}");
            settings.iter().find(|(found, _)| *found == key).map(|(_, value)| value.as_str())
        };
        let Some(url) = get("url").filter(|_| get("update") != Some("none")) else {
            return Ok(None);
        };
        let url = resolve_url(&remote.url, url);
        let dir = remote.store.join(Digest::of(&url).hex());
        let _lock = Lock::acquire(&dir.with_extension("lock"))?;
        let copy = Repository::at(dir.clone(), None);
        if !copy.has(self.commit) {
            let format = if self.commit.as_str().len() == 64 { "sha256" } else { "sha1" };
            let format = format!("--object-format={format}");
            let init = ["init", "--bare", "--template=", &format].map(Path::new);
            Git::at(&remote.store).text(init.into_iter().chain([dir.as_path()]))?;
            self.fetch(&copy, &url)?;
        }
        Ok(Some((copy, Remote { url, store: remote.store.clone() })))
    }

    /// Not every server gives out a commit by its id, so its branches come first.
    fn fetch(&self, copy: &Repository, url: &str) -> Result<(), Fault> {
        // The URL is an agent's text, so it gets only the protocols that `git submodule` allows.
        let git = copy.git().with_env("GIT_PROTOCOL_FROM_USER", "0");
        let fetch = |wanted| {
            git.run(["fetch", "--quiet", "--", url, wanted]).timeout(FETCH_TIMEOUT).capture()
        };
        let branches = fetch("+refs/heads/*:refs/heads/*")?;
        if !copy.has(self.commit) {
            fetch(self.commit.as_str())?;
        }
        if copy.has(self.commit) {
            return Ok(());
        }
        if branches.exit.success() {
            return Err(self.missing("Push that commit."));
        }
        let complaint = text::decode(&branches.stderr);
        let path = self.path.display();
        let message = format!("cannot fetch the submodule {path}: {}", complaint.trim());
        let error = Error::new(Code::GitFailed, message);
        let is_forbidden_protocol = complaint.trim_end().ends_with("' not allowed");
        Err(if is_forbidden_protocol { Fault::Change(error) } else { Fault::Machine(error) })
    }

    /// Its name in `.gitmodules`, if that is one that stays inside the folder it is joined to.
    fn name(&self) -> Result<Option<String>> {
        let settings = self.settings()?;
        let at_path = settings.iter().filter(|(_, value)| Path::new(value) == self.path);
        let mut names =
            at_path.filter_map(|(key, _)| key.strip_prefix("submodule.")?.strip_suffix(".path"));
        let plain = |part: Component<'_>| matches!(part, Component::Normal(_));
        Ok(names.find(|name| Path::new(name).components().all(plain)).map(str::to_owned))
    }

    fn settings(&self) -> Result<Vec<(String, String)>> {
        let blob = format!("--blob={}:.gitmodules", self.outer);
        let asked = ["config", "-z", "--no-includes", "--list", &blob];
        let listed = self.of.git().run(asked).capture()?.stdout;
        let pairs = records(&listed).filter_map(|pair| str::from_utf8(pair).ok()?.split_once('\n'));
        Ok(pairs.map(|(key, value)| (key.to_owned(), value.to_owned())).collect())
    }

    fn missing(&self, way_out: &str) -> Fault {
        let (path, commit) = (self.path.display(), self.commit);
        let message = format!("the submodule {path} has no commit {commit}. {way_out}");
        Fault::Change(Error::new(Code::GitFailed, message))
    }
}

/// `url` as git reads it in a repository that came from `base`.
fn resolve_url(base: &str, url: &str) -> String {
    if let Some(rest) = url.strip_prefix("./") {
        return if rest.starts_with("../") {
            resolve_url(base, rest)
        } else {
            format!("{}/{rest}", base.trim_end_matches('/'))
        };
    }
    let Some(rest) = url.strip_prefix("../") else { return url.to_owned() };
    let base = base.trim_end_matches('/');
    let parent = &base[..base.rfind(['/', ':']).map_or(0, |separator| separator + 1)];
    if rest.starts_with("../") { resolve_url(parent, rest) } else { format!("{parent}{rest}") }
}
