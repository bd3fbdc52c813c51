//! The landing branch at the start of a shift: choosing its source, and building it on that.

use whetstone_core::{Blame, Caller, Error, Result, Workspace};
use whetstone_gate::Judge;
use whetstone_repo::{Commit, Git, Repository};
use whetstone_tasks::landing::{NotLanded, Source, source, source_pin};
use whetstone_tasks::{Tasks, refresh};

/// Refuses what is no branch's name, or is the loop's.
pub fn check_name(repository: &Repository, name: &str) -> Result<()> {
    let is_valid =
        repository.git().ask(["check-ref-format", &format!("refs/heads/{name}")])?.is_some();
    if is_valid && !name.starts_with('-') && name != "HEAD" && name != whetstone_evolve::BRANCH {
        return Ok(());
    }
    Err(Error::invalid_arguments(format!("--onto: tasks cannot land on a branch named {name:?}.")))
}

/// A landing branch that is ready for a shift.
pub struct Prepared {
    /// A sentence that says what it is built on.
    pub origin: String,
    /// What the person should read in the report.
    pub notices: Vec<String>,
}

/// The error for a branch that could not be rebuilt. `way_out` is for a conflict or a failed check.
pub fn not_rebuilt(name: &str, source: &str, failure: NotLanded, way_out: &str) -> Error {
    let mut message = format!("cannot build {name} on {source}: {}", failure.error);
    if failure.blame == Blame::Change {
        message += &format!("\n{way_out}");
    }
    Error { message, ..failure.error }
}

/// A landing branch in this clone.
pub struct Branch<'a> {
    pub tasks: &'a Tasks,
    /// What `--from` names.
    pub from: Option<&'a str>,
    pub judge: &'a Judge,
    pub workspace: &'a Workspace,
    pub name: &'a str,
}

impl Branch<'_> {
    /// Refuses a name that no task could land on.
    pub fn check(&self) -> Result<()> {
        let name = self.name;
        check_name(self.repository(), name)?;
        if self.repository().is_checked_out(name)? {
            return Err(Error::invalid_arguments(format!(
                "--onto: {name} is checked out, and a shift never changes a checkout. Switch to \
                 another branch there, or choose another with --onto."
            )));
        }
        self.source().map(drop)
    }

    /// Builds the branch on its source.
    pub fn prepare(&self, caller: &Caller, is_alone: bool) -> Result<Prepared> {
        let (name, (source, source_tip)) = (self.name, self.source()?);
        let state = &self.workspace.state()?;
        let earlier = source::of(state, name)?;
        let is_new = self.repository().tip(name)?.is_none();
        let is_ours = is_new || source::is_own(state, name)?;
        if self.from.is_some() && !is_ours {
            return Err(Error::invalid_arguments(format!(
                "--from: {name} is your own branch, so a shift only adds to it. Leave --from out."
            )));
        }
        let mut notices = Vec::new();
        let origin = if is_new || (is_ours && is_alone) {
            self.rebuild(caller, &source, &source_tip, earlier.as_deref())?;
            notices.extend(self.behind_upstream(&source)?);
            format!("Tasks land on {name}, which is built on {source} ({}).", source_tip.short())
        } else if is_ours {
            format!("Tasks land on {name} as it is, because another shift is using it.")
        } else {
            format!("Tasks land on your branch {name}.")
        };
        Ok(Prepared { origin, notices })
    }

    /// What `--from` names, or else what is checked out, with its commit.
    fn source(&self) -> Result<(String, Commit)> {
        let here = Git::at(self.workspace.root());
        let Some(from) = self.from else {
            let head = here.head()?;
            return Ok((here.branch()?.unwrap_or_else(|| head.to_string()), head));
        };
        let unknown = || Error::invalid_arguments(format!("--from: {from:?} names no commit."));
        Ok((from.to_owned(), here.resolve(from)?.ok_or_else(unknown)?))
    }

    fn rebuild(
        &self,
        caller: &Caller,
        source: &str,
        tip: &Commit,
        earlier_source: Option<&str>,
    ) -> Result<()> {
        let (name, git) = (self.name, self.repository().git());
        let pin = source_pin(name);
        let last_built_on = git.resolve(&format!("refs/whetstone/{pin}"))?;
        // What this source had then, it has taken, even if it was rewritten since. What another
        // source took is left to it, as long as that branch is there to keep it.
        let also = match earlier_source {
            Some(earlier) if earlier == source => last_built_on.clone(),
            Some(other) if other != name => self.repository().tip(other)?,
            _ => None,
        };
        let new = Source {
            name: source,
            tip,
            also: also.as_slice(),
            last_built_on: last_built_on.as_ref(),
        };
        let way_out =
            format!("Merge {name} into {source} yourself, or choose another source with --from.");
        refresh::rebuild(self.tasks, caller, self.judge, name, &new)
            .map_err(|failure| not_rebuilt(name, source, failure, &way_out))?;
        self.repository().pin(&pin, tip)?;
        source::remember(&self.workspace.state()?, name, source)
    }

    /// As far as the last `git fetch` has shown.
    fn behind_upstream(&self, source: &str) -> Result<Option<String>> {
        let git = self.repository().git();
        let upstream = git.text([
            "for-each-ref",
            "--format=%(upstream:short)",
            &format!("refs/heads/{source}"),
        ])?;
        if git.resolve(&upstream)?.is_none() {
            return Ok(None);
        }
        let behind =
            git.text(["rev-list", "--count", &format!("refs/heads/{source}..{upstream}")])?;
        let commits = if behind == "1" { "commit" } else { "commits" };
        Ok((behind != "0").then(|| format!("{source} is {behind} {commits} behind {upstream}. To work on the newer code, pull first or pass --from {upstream}.")))
    }

    fn repository(&self) -> &Repository {
        self.judge.repository()
    }
}
