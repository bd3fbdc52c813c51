//! Symlinks that lead out of the repository.

use std::collections::{BTreeMap, VecDeque};
use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};

use whetstone_core::Result;

use crate::ids::Commit;
use crate::objects::{FileChange, Object};
use crate::output::{fields_and_path, path_of, records};
use crate::repository::Repository;

const LINK: &str = "120000";
/// As many as Linux follows in one path.
const MOST_HOPS: usize = 40;

impl Repository {
    /// The symlinks among `changes` that lead out of `commit`, or into a `.git`.
    pub fn links_out(&self, commit: &Commit, changes: &[FileChange]) -> Result<Vec<PathBuf>> {
        let is_link = |change: &&FileChange| change.new.as_ref().is_some_and(|it| it.mode == LINK);
        let changed: Vec<_> = changes.iter().filter(is_link).map(|it| it.path.clone()).collect();
        if changed.is_empty() {
            return Ok(changed);
        }
        let mut targets = BTreeMap::new();
        for record in records(
            &self.git().bytes(["ls-tree", "-r", "-z", "--full-tree", commit.as_str()], &[])?,
        ) {
            if let ([LINK, _, id], path) = fields_and_path(record)? {
                let target =
                    self.read_file(&Object { mode: LINK.to_owned(), id: id.to_owned() })?;
                targets.insert(path, path_of(&target));
            }
        }
        Ok(changed.into_iter().filter(|link| leads_out(link, &targets)).collect())
    }
}

/// Follows `link` as the system would, through any other link on its way.
fn leads_out(link: &Path, targets: &BTreeMap<PathBuf, PathBuf>) -> bool {
    let mut ahead: VecDeque<OsString> = link.iter().map(Into::into).collect();
    let (mut here, mut hops) = (PathBuf::new(), 0);
    while let Some(part) = ahead.pop_front() {
        match Path::new(&part).components().next() {
            Some(Component::Normal(name)) if !name.eq_ignore_ascii_case(".git") => here.push(name),
            Some(Component::CurDir) => {}
            Some(Component::ParentDir) if here.pop() => continue,
            _ => return true,
        }
        if let Some(target) = targets.get(&here).filter(|_| hops < MOST_HOPS) {
            hops += 1;
            here.pop();
            target.iter().rev().for_each(|part| ahead.push_front(part.into()));
        }
    }
    false
}
