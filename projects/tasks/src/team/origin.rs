//! A bare clone of a team's repository, which Bridge workers and shifts fetch into and push from.

use std::path::{Path, PathBuf};
use std::sync::{LazyLock, OnceLock};
use std::time::Duration;

use regex::Regex;
use whetstone_core::files::{self, Lock};
use whetstone_core::settings::Sandbox;
use whetstone_core::{Cancel, Code, Context, Digest, Error, Result, Workspace, text};
use whetstone_repo::{Commit, Git};

use crate::machine::Machine;

const FETCH_TIMEOUT: Duration = Duration::from_secs(1800);
pub(crate) const BRANCHES: &str = "+refs/heads/*:refs/heads/*";
/// `git describe` needs them.
const TAGS: &str = "+refs/tags/*:refs/tags/*";
/// Where the clone keeps the team's default branch.
pub const TRUNK: &str = "refs/trunk";

/// The way to a team's repository.
pub struct Origin {
    /// The directory that holds the state of every repository, and the clone.
    home: PathBuf,
    url: String,
    /// Where Whetstone was started. Its owner may share files of it with the checks.
    workspace: Workspace,
    /// Known once the repository has a branch.
    hash: OnceLock<Hash>,
}

/// The hash that names a repository's objects. A clone must be made with the same.
#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
enum Hash {
    Sha1,
    Sha256,
}

impl Hash {
    fn of(id: &str) -> Self {
        if id.len() == 64 { Self::Sha256 } else { Self::Sha1 }
    }
}

impl Origin {
    /// Clones `url` under the state directory of `workspace`, or brings that clone up to date.
    pub fn new(workspace: &Workspace, url: &str) -> Result<Self> {
        let url = match Path::new(url).exists() {
            true => files::resolve(url.as_ref()).display().to_string(),
            false => url.to_owned(),
        };
        let home = workspace.state_home()?.to_owned();
        std::fs::create_dir_all(&home).cannot("create", &home)?;
        let (origin, cancel) = (
            Self { home, url, workspace: workspace.clone(), hash: OnceLock::new() },
            Cancel::new(),
        );
        origin.fetch(&origin.open_clone(&cancel)?, &[BRANCHES, TAGS], &cancel)?;
        Ok(origin)
    }

    /// Where commands run in `clone`, under `sandbox`.
    pub fn machine(&self, clone: &Workspace, sandbox: Sandbox) -> Machine {
        Machine::for_team(clone, &self.url, &self.workspace, sandbox)
    }

    /// Fetches every branch and tag, and the default branch if the repository has one.
    pub(crate) fn fetch_all(&self, clone: &Workspace, cancel: &Cancel) -> Result<()> {
        let Err(error) = self.fetch(clone, &[BRANCHES, TAGS, &format!("+HEAD:{TRUNK}")], cancel)
        else {
            return Ok(());
        };
        let default =
            self.contact(&Git::at(&self.home), &["ls-remote", "--", &self.url, "HEAD"], cancel)?;
        if default.trim().is_empty() {
            self.fetch(clone, &[BRANCHES, TAGS], cancel)
        } else {
            Err(error)
        }
    }

    /// The name of the default branch, which this fetches as [`TRUNK`].
    pub fn fetch_trunk(&self, clone: &Workspace, cancel: &Cancel) -> Result<String> {
        self.fetch(clone, &[&format!("+HEAD:{TRUNK}")], cancel)?;
        let list = ["ls-remote", "--symref", "--", &self.url, "HEAD"];
        let listed = self.contact(&git_in(clone), &list, cancel)?;
        let name = listed.strip_prefix("ref: refs/heads/").and_then(|rest| rest.split('\t').next());
        Ok(name.unwrap_or("HEAD").to_owned())
    }

    /// The refs that match `patterns` now, each with its commit.
    pub fn list(&self, patterns: &[&str], cancel: &Cancel) -> Result<Vec<(String, Commit)>> {
        let args = [&["ls-remote", "--refs", "--", &self.url], patterns].concat();
        let listed = self.contact(&Git::at(&self.home), &args, cancel)?;
        let pairs = listed.lines().filter_map(|line| line.split_once('\t'));
        pairs.map(|(id, name)| Ok((name.to_owned(), id.to_owned().try_into()?))).collect()
    }

    /// Pushes `refspecs`, all or none, and only if each ref of `leases` is still at its commit, or absent.
    pub fn push(
        &self,
        clone: &Workspace,
        refspecs: &[&str],
        leases: &[(&str, Option<&Commit>)],
        cancel: &Cancel,
    ) -> Result<()> {
        let lease = |(name, at): &(&str, Option<&Commit>)| {
            format!("--force-with-lease={name}:{}", at.map_or("", Commit::as_str))
        };
        let leases: Vec<_> = leases.iter().map(lease).collect();
        let mut args = vec!["push", "--quiet", "--atomic"];
        args.extend(leases.iter().map(String::as_str).chain(["--", &self.url]));
        args.extend(refspecs);
        self.contact(&git_in(clone), &args, cancel).map(drop)
    }

    /// The clone, which is made if need be.
    pub fn open_clone(&self, cancel: &Cancel) -> Result<Workspace> {
        if self.hash.get().is_none() {
            let list = ["ls-remote", "--heads", "--", &self.url];
            let branches = self.contact(&Git::at(&self.home), &list, cancel)?;
            if let Some(id) = branches.split_whitespace().next() {
                self.hash.get_or_init(|| Hash::of(id));
            }
        }
        let dir = self.clone_dir();
        let _lock = Lock::acquire(&dir.with_extension("lock"))?;
        clear_locks(&dir)?;
        let format = format!("--object-format={}", self.hash.get().unwrap_or(&Hash::Sha1));
        let init = ["init", "--quiet", "--bare", &format].map(Path::new);
        Git::at(&self.home).text(init.into_iter().chain([&*dir]))?;
        self.existing_clone()
    }

    fn clone_dir(&self) -> PathBuf {
        let name = Digest::of(without_credentials(&self.url));
        let suffix = if self.hash.get() == Some(&Hash::Sha256) { "-sha256" } else { "" };
        self.home.join("bridge").join(format!("{}{suffix}", &name.hex()[..32]))
    }

    /// The clone, which has been made.
    pub(crate) fn existing_clone(&self) -> Result<Workspace> {
        Ok(Workspace::at(&self.clone_dir())?.with_state_home(&self.home))
    }

    /// Fetches `refspecs`. The URL is never written into the clone, where a command could read it.
    pub fn fetch(&self, clone: &Workspace, refspecs: &[&str], cancel: &Cancel) -> Result<()> {
        let _lock = Lock::acquire(&clone.root().with_extension("lock"))?;
        clear_locks(clone.root())?;
        let options = ["fetch", "--quiet", "--prune", "--no-tags", "--no-write-fetch-head", "--"];
        self.contact(&git_in(clone), &[&options[..], &[&self.url], refspecs].concat(), cancel)
            .map(drop)
    }

    /// Runs a command that reaches the team's repository, and gives what it printed.
    fn contact(&self, git: &Git, args: &[&str], cancel: &Cancel) -> Result<String> {
        let output = git.run(args).timeout(FETCH_TIMEOUT).cancel(cancel).capture()?;
        if output.exit.success() {
            return Ok(text::decode(&output.stdout).into_owned());
        }
        let cause = without_credentials(text::decode(&output.stderr).trim());
        let url = without_credentials(&self.url);
        let verb = if args[0] == "push" { "push to" } else { "fetch from" };
        Err(Error::new(
            Code::GitFailed,
            format!("cannot {verb} {url}: {}", text::tail(&cause, 1_000)),
        ))
    }
}

/// Git is told where the clone is, since `safe.bareRepository` may forbid it to look.
fn git_in(clone: &Workspace) -> Git {
    Git::at(clone.root()).with_env("GIT_DIR", clone.root())
}

/// A git that was killed leaves its locks, and under the clone's own lock no other is writing.
fn clear_locks(dir: &Path) -> Result<()> {
    for path in std::fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path()) {
        match path.extension() {
            Some(extension) if extension == "lock" => files::remove(&path)?,
            _ if path.ends_with("objects") && dir.join("HEAD").exists() => {}
            _ => clear_locks(&path)?,
        }
    }
    Ok(())
}

/// `text` without the user and password of any URL in it.
pub fn without_credentials(text: &str) -> String {
    static USER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"://[^/\s]*@").expect("it is valid"));
    USER.replace_all(text, "://").into_owned()
}
