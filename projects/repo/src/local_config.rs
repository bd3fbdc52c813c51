//! A repository's own git configuration, which a plugin or an agent can write.
//!
//! Many settings name a program for git to run, and each version of git adds some. So rather than
//! list those, this lists settings that name none. While a repository has any other, git runs
//! there in the sandbox, with no more power than whoever wrote the setting had.

#[cfg(test)]
mod tests;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::bytes::Regex;
use whetstone_core::{GitDirs, Result, Workspace, files};
use whetstone_exec::sandbox::Jail;

/// The last parts of the names of settings that run nothing, or that Whetstone overrides.
const HARMLESS: &str = "repositoryformatversion filemode bare logallrefupdates ignorecase symlinks \
    precomposeunicode autocrlf eol safecrlf worktree hookspath fsmonitor untrackedcache trustctime \
    checkstat ignorestat sparsecheckout sparsecheckoutcone sparse splitindex workers recurse \
    autorefreshindex storage objectformat refstorage worktreeconfig relativeworktrees url pushurl \
    fetch push tagopt promisor partialclonefilter remote pushremote pushdefault merge mergeoptions \
    rebase description active name email signingkey gpgsign format default defaultbranch access \
    locksverify auto vscode-merge-base gh-resolved";

/// A setting's name: what begins a line, or follows a section's header.
static NAME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m-u)(?:^|\]|\r)\s*([A-Za-z][A-Za-z0-9-]*)").expect("it is valid")
});
/// The names of the settings by which making a commit could run a program. `path` includes a file.
const SIGNING: &str = "program defaultkeycommand path";

/// The sandbox for git in `dir` with the variables `env`, if it needs one. `is_commit` says that all
/// it does is make a commit, for which it may need the user's keys.
pub(crate) fn jail(dir: &Path, env: &[(&str, OsString)], is_commit: bool) -> Result<Option<Jail>> {
    let set = |wanted: &str| {
        env.iter().find(|(name, _)| *name == wanted).map(|(_, it)| PathBuf::from(it))
    };
    let top = dir.ancestors().find(|dir| dir.join(".git").exists());
    let dirs = match set("GIT_DIR") {
        Some(git_dir) => Some(GitDirs::at(git_dir)),
        None => top.map(GitDirs::of_worktree),
    };
    let Some(GitDirs { own, common }) = dirs else { return Ok(None) };
    let mut config = files::read(&common.join("config"))?.unwrap_or_default();
    config.push(b'\n');
    config.extend(files::read(&own.join("config.worktree"))?.unwrap_or_default());
    if !(if is_commit { may_name_a_signer(&config) } else { may_name_a_program(&config) }) {
        return Ok(None);
    }
    let index_folder = set("GIT_INDEX_FILE").and_then(|index| Some(index.parent()?.to_owned()));
    let writable = [Some(top.unwrap_or(dir).to_owned()), Some(own), Some(common), index_folder];
    Jail::for_git(&Workspace::at(dir)?, &Vec::from_iter(writable.into_iter().flatten())).map(Some)
}

fn may_name_a_program(config: &[u8]) -> bool {
    NAME.captures_iter(config).any(|found| !is_among(HARMLESS, &found[1]))
}

fn may_name_a_signer(config: &[u8]) -> bool {
    NAME.captures_iter(config).any(|found| is_among(SIGNING, &found[1]))
}

fn is_among(names: &str, name: &[u8]) -> bool {
    names.split(' ').any(|it| it.as_bytes().eq_ignore_ascii_case(name))
}
