//! The workspaces of a shift against a team's server. Their work is kept in the team's repository,
//! so that a shift on any machine can go on from it.

use std::fs;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use whetstone_core::files::{self, Lock};
use whetstone_core::settings::Gate;
use whetstone_core::{Caller, Cancel, Code, Context, Error, Result, State, Workspace};
use whetstone_gate::{Frozen, Judge, workspace};
use whetstone_repo::{Commit, Mirror};
use whetstone_tasks::history::History;
use whetstone_tasks::team::worker::Worker;
use whetstone_tasks::{ExecutionId, TaskId};

use crate::journal::{self, Folder};

pub struct Workspaces {
    /// The way to the team's repository.
    pub origin: Worker,
    /// A bare clone of that.
    pub clone: Workspace,
    pub judge: Judge,
    gate: Gate,
    state: State,
}

/// What is noted of a workspace, out of its agent's reach.
#[derive(Serialize, Deserialize)]
struct Record {
    task: TaskId,
    /// The shift whose it is.
    actor: String,
    /// What it is based on. Unset while it is being filled, when its files are nobody's work.
    base: Option<Commit>,
}

impl Workspaces {
    pub fn new(origin: Worker, url: &str, state: State, frozen: Frozen) -> Result<Self> {
        let (clone, gate) = (origin.open_clone(&Cancel::new())?, frozen.gate.clone());
        let judge = Judge::new(&clone, frozen)?.fetched_from(url);
        Ok(Self { origin, clone, judge, gate, state })
    }

    pub fn tree(&self, execution: &ExecutionId) -> PathBuf {
        self.folder(execution).join("tree")
    }

    pub fn fetch_tip(&self, branch: &str, cancel: &Cancel) -> Result<Commit> {
        self.origin.fetch(
            &self.clone,
            &[&format!("+refs/heads/{branch}:refs/heads/{branch}")],
            cancel,
        )?;
        self.judge.repository().tip(branch)?.ok_or_else(|| Error::internal("a fetch left no ref"))
    }

    /// What the latest claim that kept anything has kept.
    pub fn kept_work(&self, history: &History, cancel: &Cancel) -> Result<Option<Commit>> {
        if history.executions.len() < 2 {
            return Ok(None);
        }
        let (task, git) = (&history.task.id, self.judge.repository().git());
        let all = work_ref(task, "*");
        self.origin.fetch(&self.clone, &[&format!("+{all}:{all}")], cancel)?;
        let mut earlier = history.executions.iter().rev();
        earlier
            .find_map(|it| git.resolve(&work_ref(task, &it.id.to_string())).transpose())
            .transpose()
    }

    /// Makes a workspace hold `tip` with `work` merged in. Gives what its agent should know.
    pub fn fill(
        &self,
        caller: &Caller,
        task: &TaskId,
        execution: &ExecutionId,
        tip: &Commit,
        work: Option<&Commit>,
    ) -> Result<Option<String>> {
        let repository = self.judge.repository();
        let (mut start, mut warnings) = (tip.clone(), Vec::new());
        if let Some(work) = work {
            let (tree, conflicts) = repository.merge_with_markers(None, tip, work)?;
            start = repository.commit(&tree, std::slice::from_ref(tip), "The work so far")?;
            let name = |paths: Vec<String>| {
                format!("These files have conflict markers to resolve: {}.", paths.join(", "))
            };
            warnings.extend(conflicts.map(name));
        }
        let mut record =
            Record { task: task.clone(), actor: caller.actor.name.clone(), base: None };
        self.write_record(execution, &record)?;
        let home = self.home(execution);
        fs::create_dir_all(&home).cannot("create", &home)?;
        let failure =
            workspace::prepare(&self.judge, &self.tree(execution), &home, &start, &caller.cancel)?;
        warnings.extend(failure.map(|evidence| evidence.outcome.explanation()));
        record.base = Some(tip.clone());
        self.write_record(execution, &record)?;
        Ok((!warnings.is_empty()).then(|| warnings.join("\n")))
    }

    /// Commits and pushes what is in a workspace, for a worker to judge.
    pub fn push_candidate(&self, execution: &ExecutionId, cancel: &Cancel) -> Result<Commit> {
        let Some(Record { task, base: Some(base), .. }) = self.record(execution)? else {
            return Err(Error::new(
                Code::InvalidState,
                format!("the workspace of {execution} is gone."),
            ));
        };
        let (repository, message) = (self.judge.repository(), format!("Work on {task}"));
        let commit = self
            .mirror(execution)
            .snapshot_within(repository, &base, &message, Some(&self.gate))?
            .commit;
        if commit == base {
            return Err(whetstone_tasks::no_change(&base));
        }
        let candidate = format!("{commit}:refs/whetstone/candidates/{task}/{commit}");
        let work = format!("+{commit}:{}", work_ref(&task, &execution.to_string()));
        // As `git_failed` it would pass for the agent's doing.
        let pushed = self.origin.push(&self.clone, &[&candidate, &work], None, cancel);
        pushed.map_err(|error| Error::new(Code::ServerUnavailable, error.message))?;
        Ok(commit)
    }

    /// Pushes the work in a workspace, if there is one here, and then removes it.
    pub fn put_away(&self, execution: &ExecutionId, cancel: &Cancel) -> Result<()> {
        let _lock = Lock::acquire(&self.all().with_extension("lock"))?;
        if let Some(Record { task, base: Some(base), .. }) = self.record(execution)? {
            let message = format!("Keep the work on {task}");
            let work =
                self.mirror(execution).snapshot(self.judge.repository(), &base, &message)?.commit;
            if work != base {
                let refspec = format!("+{work}:{}", work_ref(&task, &execution.to_string()));
                self.origin.push(&self.clone, &[&refspec], None, cancel)?;
            }
        }
        // First, so that a folder which is half removed is not taken for work.
        files::remove(&self.record_path(execution))?;
        files::remove(&self.folder(execution))
    }

    /// Puts away the workspaces of shifts that have died.
    pub fn put_away_abandoned(&self, cancel: &Cancel) -> Result<()> {
        for entry in fs::read_dir(self.all()).into_iter().flatten().flatten() {
            let execution = ExecutionId::from(entry.file_name().display().to_string());
            let shift =
                self.record(&execution)?.and_then(|it| Folder::of_actor(&self.state, &it.actor));
            if shift.is_some_and(|shift| !shift.is_running()) {
                self.put_away(&execution, cancel)?;
            }
        }
        Ok(())
    }

    fn record(&self, execution: &ExecutionId) -> Result<Option<Record>> {
        let bytes = files::read(&self.record_path(execution))?;
        bytes.map(|bytes| serde_json::from_slice(&bytes).map_err(Error::internal)).transpose()
    }

    fn write_record(&self, execution: &ExecutionId, record: &Record) -> Result<()> {
        files::write_durably(
            &self.record_path(execution),
            serde_json::to_vec(record).map_err(Error::internal)?,
        )
    }

    fn mirror(&self, execution: &ExecutionId) -> Mirror {
        workspace::mirror(&self.tree(execution), &self.home(execution))
    }

    fn record_path(&self, execution: &ExecutionId) -> PathBuf {
        self.folder(execution).join("record.json")
    }

    fn home(&self, execution: &ExecutionId) -> PathBuf {
        self.folder(execution).join("home")
    }

    fn folder(&self, execution: &ExecutionId) -> PathBuf {
        self.all().join(execution.to_string())
    }

    /// One machine may work for several teams, so each clone has a folder of its own.
    fn all(&self) -> PathBuf {
        let clone = self.clone.root().file_name().unwrap_or_default();
        files::resolve(&journal::home(&self.state)).join("workspaces").join(clone)
    }
}

fn work_ref(task: &TaskId, execution: &str) -> String {
    format!("refs/whetstone/work/{task}/{execution}")
}
