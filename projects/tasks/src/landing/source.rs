//! What a landing branch is built on, and which of its commits the person has yet to merge.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use whetstone_core::{Code, Error, Result, State, Workspace, files};
use whetstone_repo::{Commit, Git, Repository};

use super::rebuild::{OwnCommit, own_commits, source_pin};

/// A branch under this prefix is Whetstone's to reset, whoever made it.
pub const OWN_PREFIX: &str = "whetstone/";

/// The name of what `branch` was last built on, if Whetstone made it.
pub fn of(state: &State, branch: &str) -> Result<Option<String>> {
    Ok(all(state)?.remove(branch))
}

/// Records that `branch` is now built on `source`.
pub fn remember(state: &State, branch: &str, source: &str) -> Result<()> {
    let mut sources = all(state)?;
    sources.insert(branch.to_owned(), source.to_owned());
    files::write_durably(&file(state), serde_json::to_vec(&sources).map_err(Error::internal)?)
}

/// Whether Whetstone may rewrite `branch`. It only ever adds to any other.
pub fn is_own(state: &State, branch: &str) -> Result<bool> {
    Ok(branch.starts_with(OWN_PREFIX) || of(state, branch)?.is_some())
}

/// The commits whose history counts as merged for `branch`: its source as it is now and as it was
/// at the last rebuild, and the branch that the person is on.
pub(crate) fn tips(workspace: &Workspace, branch: &str) -> Result<Vec<Commit>> {
    let here = Git::at(workspace.root());
    let current = here.branch()?.filter(|it| !it.starts_with(OWN_PREFIX));
    let names = of(&workspace.state()?, branch)?.into_iter().chain(current);
    let names = names.filter(|name| name != branch);
    let names = names.chain([format!("refs/whetstone/{}", source_pin(branch))]);
    names.filter_map(|name| here.resolve(&name).transpose()).collect()
}

/// Finds the commits of a landing branch that have not been merged. That takes trial merges, and an
/// open board asks again and again, so the last answer for each branch is kept.
#[derive(Default)]
pub(crate) struct Unmerged(Mutex<BTreeMap<String, Answer>>);

struct Answer {
    tip: Commit,
    sources: Vec<Commit>,
    commits: Vec<OwnCommit>,
}

impl Unmerged {
    /// Oldest first. `None` if there is nothing to compare the branch with.
    pub fn of(&self, workspace: &Workspace, branch: &str) -> Result<Option<Vec<OwnCommit>>> {
        let repository = Repository::open(workspace.root())?;
        let Some(tip) = repository.tip(branch)? else { return Ok(Some(Vec::new())) };
        let sources = tips(workspace, branch)?;
        if sources.is_empty() {
            return Ok(None);
        }
        let mut answers = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(answer) =
            answers.get(branch).filter(|it| it.tip == tip && it.sources == sources)
        {
            return Ok(Some(answer.commits.clone()));
        }
        let mut commits = match own_commits(&repository, &tip, &sources) {
            Err(error) if error.code == Code::NotDescendant => return Ok(None),
            other => other?,
        };
        commits.retain(|own| own.taken_as.is_none());
        answers.insert(branch.to_owned(), Answer { tip, sources, commits: commits.clone() });
        Ok(Some(commits))
    }
}

fn all(state: &State) -> Result<BTreeMap<String, String>> {
    let bytes = files::read(&file(state))?;
    Ok(bytes.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default())
}

fn file(state: &State) -> PathBuf {
    state.dir().join("shifts/sources.json")
}
