//! Making a commit of a working tree, without touching its index, its `HEAD` or its files.

use std::fs::File;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use whetstone_core::settings::Gate;
use whetstone_core::temp::TempDir;
use whetstone_core::{Context, Fault, Result, files, text};

use crate::git::Git;
use crate::ids::{Commit, Tree};
use crate::limits::{Growth, check_growth, file_bytes};
use crate::objects::Object;
use crate::objects::index_info;
use crate::output::{fields_and_path, path_of, records};
use crate::repository::{GITLINK, Repository, as_whetstone, commit_tree};
use crate::submodule_commits::PINS;

/// Overrides the settings by which git would overlook a change, or write beside the real index.
const SEE_EVERYTHING: &str = "'core.sparseCheckout=false' 'index.sparse=false' \
    'core.splitIndex=false' 'core.ignoreStat=false' 'core.untrackedCache=false' \
    'core.trustctime=true' 'core.checkStat=default' 'core.safecrlf=false'";

/// Work that is only being kept has no limits, but a file over this size is left out. Git would
/// read it for minutes, and fill the disk with it.
const KEPT_FILE_BYTES: u64 = 1_000_000_000;

/// A working tree as a commit. Pin it with [`Repository::pin`], or git will collect it in time.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Snapshot {
    /// A child of the commit that the working tree is on, or that commit if nothing has changed.
    pub commit: Commit,
    /// Its contents.
    pub tree: Tree,
}

/// Commits the working tree that holds `dir`: its tracked files as they are on the disk, and its
/// new files that are not ignored. During a merge, the commit has the parents of that merge.
/// It stores nothing if there are more new files than `limits` allows.
pub fn snapshot(dir: &Path, message: &str, limits: Option<&Gate>) -> Result<Snapshot, Fault> {
    let (repository, tree, parents) = read_worktree(dir, limits)?;
    Ok(repository.snapshot_of(tree, &parents, message)?)
}

impl Repository {
    /// Commits `tree` on `parents`, unless it is that of the only one.
    pub fn snapshot_of(&self, tree: Tree, parents: &[Commit], message: &str) -> Result<Snapshot> {
        let commit = match parents {
            [only] if self.tree(only)? == tree => only.clone(),
            _ => self.commit(&tree, parents, message)?,
        };
        Ok(Snapshot { commit, tree })
    }

    /// The commit for a submodule's edits. It depends on nothing but `tree` and `head`, so that
    /// the same edits give the same tree in the repository around it.
    pub(crate) fn submodule_snapshot(&self, tree: &Tree, head: &Commit) -> Result<Commit> {
        if self.tree(head)? == *tree {
            return Ok(head.clone());
        }
        let asked = ["rev-list", "--max-count=1", "--timestamp", head.as_str()];
        let listed = self.git().text(asked)?;
        let date = format!("@{} +0000", listed.split(' ').next().unwrap_or_default());
        let git = as_whetstone(self.git()).with_env("GIT_AUTHOR_DATE", &date);
        let git = git.with_env("GIT_COMMITTER_DATE", date);
        let commit = commit_tree(&git, tree, std::slice::from_ref(head), "Snapshot")?;
        self.pin(&format!("{PINS}/{commit}"), &commit)?;
        Ok(commit)
    }
}

fn read_worktree(
    dir: &Path,
    limits: Option<&Gate>,
) -> Result<(Repository, Tree, Vec<Commit>), Fault> {
    let repository = Repository::open(dir)?;
    let top = repository.top.as_deref().unwrap_or(dir);
    let git = Git::at(top);
    let own_dir = path_of(git.bytes(["rev-parse", "--absolute-git-dir"], &[])?.trim_ascii_end());
    let merging = files::read_text(&own_dir.join("MERGE_HEAD"))?.unwrap_or_default();
    let mut parents = Vec::from_iter(git.resolve("HEAD")?);
    parents.extend(merging.lines().filter_map(|id| Commit::try_from(id.to_owned()).ok()));

    let git = git.with_env("GIT_WORK_TREE", top);
    let tree =
        write_tree(git, top, &own_dir.join("index"), parents.first(), limits, |path, recorded| {
            let inner = top.join(path);
            if !inner.join(".git").exists() {
                return Ok(recorded);
            }
            let (submodule, tree, parents) = read_worktree(&inner, limits)?;
            let Some(head) = parents.first() else { return Ok(recorded) };
            Ok(submodule.submodule_snapshot(&tree, head)?)
        })?;
    Ok((repository, tree, parents))
}

/// Stores the files in `top` through a private copy of `index`, whose record of sizes and times
/// spares reading those that have not changed. `submodule` gives each submodule's commit.
pub(crate) fn write_tree(
    git: Git,
    top: &Path,
    index: &Path,
    head: Option<&Commit>,
    limits: Option<&Gate>,
    submodule: impl Fn(&Path, Commit) -> Result<Commit, Fault>,
) -> Result<Tree, Fault> {
    let scratch = TempDir::new()?;
    let private = scratch.path().join("index");
    let git = git.with_env("GIT_INDEX_FILE", &private);
    let git = git.with_env("GIT_CONFIG_PARAMETERS", SEE_EVERYTHING);
    if index.exists() {
        copy_index(index, &private).cannot("copy", index)?;
    } else if let Some(head) = head {
        git.text(["read-tree", head.as_str()])?;
    }

    let (mut assumed, mut skipped, mut submodules) = (Vec::new(), Vec::new(), Vec::new());
    let (mut gitlinks, mut large) = (Vec::new(), Vec::new());
    let size = |path: &Path| top.join(path).symlink_metadata().map_or(0, |file| file.len());
    let size_limit = limits.map_or(KEPT_FILE_BYTES, file_bytes);
    for record in records(&git.bytes(["ls-files", "-z", "--stage", "-v"], &[])?) {
        let ([flag, mode, id, _], path) = fields_and_path(record)?;
        if mode == GITLINK && is_real_dir(&top.join(&path)) {
            let commit = submodule(&path, id.to_owned().try_into()?)?;
            gitlinks.extend(format!("{GITLINK} {commit}\t").bytes());
            gitlinks.extend(nul_terminated(std::slice::from_ref(&path)));
            submodules.push(path);
            continue;
        }
        if size(&path) > size_limit {
            large.push((path.clone(), id.to_owned()));
        }
        // Outside a sparse checkout's cone a file is absent, which does not mean deleted.
        if flag.eq_ignore_ascii_case("S") && top.join(&path).symlink_metadata().is_ok() {
            skipped.push(path.clone());
        }
        if flag.chars().all(char::is_lowercase) {
            assumed.push(path);
        }
    }
    if !gitlinks.is_empty() {
        git.bytes(["update-index", "-z", "--index-info"], &gitlinks)?;
    }
    update_index(&git, "--no-assume-unchanged", &assumed)?;
    update_index(&git, "--no-skip-worktree", &skipped)?;
    // Git would otherwise run itself inside each submodule, under whatever configuration is there.
    update_index(&git, "--assume-unchanged", &submodules)?;

    let mut new = new_files(&git, top, head)?;
    match limits {
        Some(gate) => {
            let mut files: Vec<_> =
                new.iter().map(|path| Growth { path, before: None, after: size(path) }).collect();
            for (path, id) in &large {
                let before = size_before_edit(&git, path, id)?;
                files.extend(before.map(|before| Growth {
                    path,
                    before: Some(before),
                    after: size(path),
                }));
            }
            check_growth(gate, &files)?;
        }
        None => {
            new.retain(|path| size(path) <= size_limit);
            let large: Vec<_> = large.into_iter().map(|(path, _)| path).collect();
            update_index(&git, "--assume-unchanged", &large)?;
        }
    }
    git.text(["add", "--update"])?;
    update_index(&git, "--add", &new)?;
    Ok(Tree(git.text(["write-tree"])?))
}

/// The files that git neither tracks nor ignores.
///
/// Git lists a folder with a `.git` of its own as one name. If a generator has only run `git init`
/// there, its files are part of the work, and git looks inside once the index has a file in it.
fn new_files(git: &Git, top: &Path, head: Option<&Commit>) -> Result<Vec<PathBuf>> {
    loop {
        let listed = git.bytes(["ls-files", "-z", "--others", "--exclude-standard"], &[])?;
        let (nested, files): (Vec<_>, Vec<_>) =
            records(&listed).partition(|name| name.ends_with(b"/"));
        let generated =
            nested.into_iter().map(path_of).filter(|folder| is_generated(&top.join(folder)));
        let openers: Vec<_> = generated.map(|folder| folder.join(".whetstone-absent")).collect();
        let Some(head) = head.filter(|_| !openers.is_empty()) else {
            return Ok(files.into_iter().map(path_of).collect());
        };
        // No such file is on the disk, so `git add --update` takes it out again.
        let opener = Some(Object { mode: "100644".to_owned(), id: head.to_string() });
        let entries: Vec<_> = openers.iter().map(|path| (path.as_path(), opener.clone())).collect();
        git.bytes(["update-index", "-z", "--index-info"], &index_info(head, &entries))?;
    }
}

/// Whether the repository in `folder` began there. A clone or a linked worktree is another project.
fn is_generated(folder: &Path) -> bool {
    let config = files::read(&folder.join(".git/config")).ok().flatten();
    config.is_some_and(|config| !text::decode(&config).contains("[remote "))
}

/// The size of the tracked file `id`, if the file at `path` now differs from it.
fn size_before_edit(git: &Git, path: &Path, id: &str) -> Result<Option<u64>> {
    let asked = ["--literal-pathspecs", "ls-files", "--modified", "--"].map(Path::new);
    if git.bytes(asked.into_iter().chain([path]), &[])?.is_empty() {
        return Ok(None);
    }
    Ok(git.text(["cat-file", "-s", id])?.parse().ok())
}

/// The copy keeps the index's time, by which git tells the entries that it must not rely on.
pub(crate) fn copy_index(from: &Path, to: &Path) -> io::Result<()> {
    let (mut source, mut copy) = (File::open(from)?, File::create_new(to)?);
    io::copy(&mut source, &mut copy)?;
    copy.set_modified(source.metadata()?.modified()?)
}

/// Whether `path` is a directory, with no symlink on the way to it.
pub(crate) fn is_real_dir(path: &Path) -> bool {
    path.is_dir() && files::resolve(path) == path
}

fn update_index(git: &Git, action: &str, paths: &[PathBuf]) -> Result<()> {
    if paths.is_empty() {
        return Ok(());
    }
    let asked = ["update-index", action, "--remove", "--replace", "-z", "--stdin"];
    git.bytes(asked, &nul_terminated(paths)).map(drop)
}

fn nul_terminated(paths: &[PathBuf]) -> Vec<u8> {
    paths.iter().flat_map(|path| path.as_os_str().as_bytes().iter().chain(&[0])).copied().collect()
}
