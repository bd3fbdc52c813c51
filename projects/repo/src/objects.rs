//! Reading and replacing single files of a commit, with no working tree.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use whetstone_core::temp::TempDir;
use whetstone_core::{Error, Result, text};

use crate::ids::{Commit, Tree};
use crate::output::{path_of, records};
use crate::repository::{GITLINK, Repository, as_whetstone, commit_tree};

/// What a commit has at one path.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Object {
    /// As git writes it, such as `100644`.
    pub mode: String,
    /// The id of its contents.
    pub id: String,
}

impl Object {
    /// Whether it is neither a symlink nor a submodule.
    pub fn is_plain_file(&self) -> bool {
        self.mode.starts_with("100")
    }
}

/// A path at which two commits differ.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileChange {
    /// From the top of the repository.
    pub path: PathBuf,
    /// `None` if it was added.
    pub old: Option<Object>,
    /// `None` if it was removed.
    pub new: Option<Object>,
}

impl FileChange {
    /// Parses what a git diff command prints under `--raw -z --no-renames`.
    pub fn parse_all(listed: &[u8]) -> Result<Vec<Self>> {
        let object = |mode: &str, id: &str| {
            (mode != "000000").then(|| Object { mode: mode.into(), id: id.into() })
        };
        let fields: Vec<_> = records(listed).collect();
        let change =
            |pair: &[&[u8]]| match text::decode(&pair[0][1..]).split(' ').collect::<Vec<_>>()[..] {
                [old_mode, new_mode, old, new, _] => Ok(Self {
                    path: path_of(pair[1]),
                    old: object(old_mode, old),
                    new: object(new_mode, new),
                }),
                _ => Err(Error::internal(format!("git printed {}", pair[0].escape_ascii()))),
            };
        fields.chunks_exact(2).map(change).collect()
    }
}

impl Repository {
    /// What `old` and `new` have at each path where they differ.
    pub fn file_changes(&self, old: &Commit, new: &Commit) -> Result<Vec<FileChange>> {
        let asked = ["diff-tree", "-r", "--raw", "-z", "--no-renames", "--ignore-submodules=none"];
        FileChange::parse_all(
            &self.git().bytes(asked.into_iter().chain([old.as_str(), new.as_str()]), &[])?,
        )
    }

    /// The contents of a file. Those of a submodule are its commit's id.
    pub fn read_file(&self, file: &Object) -> Result<Vec<u8>> {
        if file.mode == GITLINK {
            return Ok(file.id.clone().into());
        }
        self.git().bytes(["cat-file", "blob", &file.id], &[])
    }

    /// The contents of each of `files`, which are no submodules, from one call to git.
    pub fn read_files(&self, files: &[&Object]) -> Result<Vec<Vec<u8>>> {
        if files.is_empty() {
            return Ok(Vec::new());
        }
        let ids: String = files.iter().map(|file| format!("{}\n", file.id)).collect();
        let printed = self.git().bytes(["cat-file", "--batch=%(objectsize)"], ids.as_bytes())?;
        let mut rest = &printed[..];
        let next = |_| {
            let (size, after) = rest.split_at(rest.iter().position(|byte| *byte == b'\n')?);
            let (contents, after) =
                after[1..].split_at_checked(text::decode(size).parse().ok()?)?;
            rest = after.get(1..)?;
            Some(contents.to_vec())
        };
        let contents: Option<_> = files.iter().map(next).collect();
        contents.ok_or_else(|| Error::internal("git lacks a file of a commit that it has"))
    }

    /// The contents of the file at `path` in `commit`, if there is one.
    pub fn read_at(&self, commit: &Commit, path: &str) -> Result<Option<Vec<u8>>> {
        let name = format!("{commit}:{path}");
        let found = self.git().ask(["rev-parse", "--verify", "--quiet", &name])?;
        found.map(|_| self.git().bytes(["cat-file", "blob", &name], &[])).transpose()
    }

    /// The size of each file in bytes. A submodule has none.
    pub fn sizes<'a>(&self, files: impl Iterator<Item = &'a Object>) -> Result<Vec<u64>> {
        let ids: String = files.map(|file| format!("{}\n", file.id)).collect();
        let listed =
            self.git().bytes(["cat-file", "--batch-check=%(objectsize)"], ids.as_bytes())?;
        Ok(text::decode(&listed).lines().map(|size| size.parse().unwrap_or(0)).collect())
    }

    /// Stores `bytes` as a plain file.
    pub fn store_file(&self, bytes: &[u8]) -> Result<Object> {
        let id = self.git().bytes(["hash-object", "-w", "--no-filters", "--stdin"], bytes)?;
        Ok(Object { mode: "100644".to_owned(), id: text::decode(&id).trim().to_owned() })
    }

    /// A child of `commit` in which each of `files` is replaced, or with `None`, removed.
    pub fn with_files(
        &self,
        commit: &Commit,
        files: &[(&Path, Option<Object>)],
        message: &str,
    ) -> Result<Commit> {
        let scratch = TempDir::new()?;
        let git = self.git().with_env("GIT_INDEX_FILE", scratch.path().join("index"));
        git.text(["read-tree", commit.as_str()])?;
        git.bytes(["update-index", "--replace", "-z", "--index-info"], &index_info(commit, files))?;
        let tree = Tree(git.text(["write-tree"])?);
        commit_tree(&as_whetstone(self.git()), &tree, std::slice::from_ref(commit), message)
    }

    /// The names at the top of `commit`.
    pub fn top_names(&self, commit: &Commit) -> Result<Vec<PathBuf>> {
        let listed = self.git().bytes(["ls-tree", "-z", "--name-only", commit.as_str()], &[])?;
        Ok(records(&listed).map(path_of).collect())
    }

    /// The rules of every `.gitignore` in `commit`, as they would be written at its top.
    pub fn ignore_rules(&self, commit: &Commit) -> Result<Vec<String>> {
        let mut rules = Vec::new();
        for entry in self.entries(commit)?.into_iter().filter(|it| it.path.ends_with(".gitignore"))
        {
            let folder = Path::new("/").join(entry.path.with_file_name(""));
            let bytes = self.read_file(&Object { mode: String::new(), id: entry.id })?;
            let typed = text::plain(&text::decode(&bytes));
            for rule in
                typed.lines().filter(|rule| !rule.trim().is_empty() && !rule.starts_with('#'))
            {
                let (sign, rule) = rule.strip_prefix('!').map_or(("", rule), |rule| ("!", rule));
                let depth = if rule.trim_end_matches('/').contains('/') { "" } else { "**/" };
                rules.push(format!(
                    "{sign}{}{depth}{}",
                    folder.display(),
                    rule.trim_start_matches('/')
                ));
            }
        }
        Ok(rules)
    }
}

/// What `git update-index -z --index-info` takes to set `files`, in a repository with ids `like` this.
pub fn index_info(like: &Commit, files: &[(&Path, Option<Object>)]) -> Vec<u8> {
    let absent = Object { mode: "0".to_owned(), id: "0".repeat(like.as_str().len()) };
    let record = |(path, file): &(&Path, Option<Object>)| {
        let Object { mode, id } = file.as_ref().unwrap_or(&absent);
        [format!("{mode} {id}\t").as_bytes(), path.as_os_str().as_bytes(), b"\0"].concat()
    };
    files.iter().flat_map(record).collect()
}
