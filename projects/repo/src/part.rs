//! Some of a commit's files, as a commit of their own.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use whetstone_core::settings::Globs;
use whetstone_core::temp::TempDir;
use whetstone_core::{Digest, Result};

use crate::ids::{Commit, Tree};
use crate::objects::{Object, index_info};
use crate::output::{fields_and_path, records};
use crate::repository::{GITLINK, Repository, as_whetstone, commit_tree};

/// The files that tell git how to treat those beside and below them.
const GIT_FILES: [&str; 3] = [".gitattributes", ".gitignore", ".gitmodules"];
/// With one date for all, the same files always give the same commit.
const DATE: &str = "2000-01-01T00:00:00Z";

/// Every file of a commit.
pub struct Listing {
    commit: Commit,
    files: Vec<(PathBuf, Object)>,
}

/// Some of them.
pub struct Part {
    /// As `git update-index --index-info` reads them.
    records: Vec<u8>,
}

impl Repository {
    /// Lists the files of `commit`.
    pub fn listing(&self, commit: &Commit) -> Result<Listing> {
        let asked = ["ls-tree", "-r", "-z", "--full-tree", commit.as_str()];
        let listed = self.git().bytes(asked, &[])?;
        let files = records(&listed).map(|record| {
            let ([mode, _, id], path) = fields_and_path(record)?;
            Ok((path, Object { mode: mode.to_owned(), id: id.to_owned() }))
        });
        Ok(Listing { commit: commit.clone(), files: files.collect::<Result<_>>()? })
    }

    /// A commit that has only `part`, and no parent.
    pub fn commit_part(&self, part: &Part) -> Result<Commit> {
        let scratch = TempDir::new()?;
        let git = self.git().with_env("GIT_INDEX_FILE", scratch.path().join("index"));
        git.bytes(["update-index", "-z", "--index-info"], &part.records)?;
        let tree = Tree(git.text(["write-tree"])?);
        let dated =
            self.git().with_env("GIT_AUTHOR_DATE", DATE).with_env("GIT_COMMITTER_DATE", DATE);
        commit_tree(&as_whetstone(dated), &tree, &[], "The inputs of a check")
    }
}

impl Listing {
    /// The files that `wanted` covers, the submodules that it leads into, and git's own files above those.
    pub fn part(&self, wanted: &Globs) -> Part {
        let roots: Vec<_> = wanted.roots().collect();
        let is_wanted = |(path, file): &&(PathBuf, Object)| {
            wanted.covers(path)
                || (file.mode == GITLINK && roots.iter().any(|root| root.starts_with(path)))
        };
        let (mut chosen, rest): (Vec<_>, Vec<_>) = self.files.iter().partition(is_wanted);
        let folders: HashSet<_> = chosen.iter().flat_map(|(path, _)| path.ancestors()).collect();
        let governs = |path: &Path| {
            GIT_FILES.iter().any(|name| path.ends_with(name))
                && path.parent().is_some_and(|folder| folders.contains(folder))
        };
        chosen.extend(rest.into_iter().filter(|(path, _)| governs(path)));

        let files: Vec<_> =
            chosen.into_iter().map(|(path, file)| (path.as_path(), Some(file.clone()))).collect();
        Part { records: index_info(&self.commit, &files) }
    }
}

impl Part {
    /// Covers the name, the mode and the contents of each file.
    pub fn digest(&self) -> Digest {
        Digest::of(&self.records)
    }
}
