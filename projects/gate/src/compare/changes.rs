//! What can be told from the two commits alone, before anything runs.

use whetstone_core::{Fault, Result};
use whetstone_ecosystem::diagnostics::Renames;
use whetstone_repo::{Change, FileChange, Growth};

use super::request::Request;
use crate::edits::Edits;
use crate::judge::Judge;
use crate::protected::protected;

/// How a candidate differs from its base.
pub struct Changes {
    pub files: Vec<Change>,
    /// The changed paths that the gate protects, and the new links out of the repository.
    pub protected: Vec<String>,
    pub tests: Edits,
    pub renames: Renames,
}

impl Changes {
    /// Refuses a candidate that adds too much.
    pub fn of_candidate(judge: &Judge, request: &Request<'_>) -> Result<Self, Fault> {
        let repository = judge.repository();
        let (objects, files) = repository.objects_and_changes(request.base, request.candidate)?;
        check_size(judge, &objects)?;
        let tests = Edits::of(repository, &judge.frozen.gate, request.own, request.base, &objects)?;
        let mut protected = protected_paths(judge, request, &files)?;
        let links = repository.links_out(request.candidate, &objects)?;
        protected.extend(
            links.iter().map(|link| {
                format!("{} (a link that leads out of the repository)", link.display())
            }),
        );
        Ok(Self { protected, files, tests, renames: renames(&objects) })
    }

    pub fn of_merge(judge: &Judge, request: &Request<'_>) -> Result<Self> {
        let (objects, files) =
            judge.repository().objects_and_changes(request.base, request.candidate)?;
        let protected = protected_paths(judge, request, &files)?;
        Ok(Self { files, protected, tests: Edits::default(), renames: renames(&objects) })
    }
}

fn renames(files: &[FileChange]) -> Renames {
    let paths = |is_wanted: fn(&&FileChange) -> bool| {
        files.iter().filter(is_wanted).map(|file| file.path.display().to_string()).collect()
    };
    Renames { from: paths(|file| file.new.is_none()), to: paths(|file| file.old.is_none()) }
}

/// A snapshot is refused before it is stored. This catches what an agent has committed itself.
fn check_size(judge: &Judge, files: &[FileChange]) -> Result<(), Fault> {
    let kept: Vec<_> = files.iter().filter(|file| file.new.is_some()).collect();
    let objects = kept.iter().flat_map(|file| file.old.iter().chain(&file.new));
    let mut sizes = judge.repository().sizes(objects)?.into_iter();
    let growth = kept.iter().map(|file| {
        let before = file.old.as_ref().and_then(|_| sizes.next());
        Growth { path: &file.path, before, after: sizes.next().unwrap_or(0) }
    });
    whetstone_repo::check_growth(&judge.frozen.gate, &growth.collect::<Vec<_>>())
}

fn protected_paths(judge: &Judge, request: &Request<'_>, files: &[Change]) -> Result<Vec<String>> {
    let (repository, gate) = (judge.repository(), &judge.frozen.gate);
    let mut paths = protected(gate, files);
    for earlier in request.earlier.iter().filter(|earlier| *earlier != request.base) {
        if repository.git().resolve(earlier.as_str())?.is_some() {
            paths.extend(protected(gate, &repository.changes(earlier, request.candidate)?));
        }
    }
    paths.sort_unstable();
    paths.dedup();
    Ok(paths)
}
