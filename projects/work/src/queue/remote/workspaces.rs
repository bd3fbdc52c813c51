//! The workspaces of a shift against a team's server. Their work is kept in the team's repository,
//! so that a shift on any machine can go on from it.

use std::ffi::OsStr;
use std::fs;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use whetstone_core::files::{self, Lock};
use whetstone_core::{Caller, Cancel, Code, Error, Fault, Result, State, Workspace};
use whetstone_gate::exam::Paper;
use whetstone_gate::{AgentWorkspace, EarlierWork, Frozen, Judge, Parking, Watcher};
use whetstone_repo::Commit;
use whetstone_tasks::history::History;
use whetstone_tasks::team::origin::Origin;
use whetstone_tasks::team::upload::upload;
use whetstone_tasks::{ExecutionId, TaskId};

use crate::journal::{self, Folder};

pub struct Workspaces {
    /// The way to the team's repository.
    pub origin: Origin,
    /// A bare clone of that.
    pub clone: Workspace,
    pub judge: Judge,
    state: State,
}

/// What is noted of a workspace, out of its agent's reach.
#[derive(Serialize, Deserialize)]
struct Record {
    task: TaskId,
    /// The shift whose it is.
    actor: String,
    /// What it is based on, once it has been filled.
    base: Option<Commit>,
    /// Its folder's name, which it keeps from claim to claim. Without one, it lies beside this record.
    #[serde(default)]
    name: Option<String>,
}

impl Workspaces {
    pub fn new(origin: Origin, state: State, frozen: Frozen) -> Result<Self> {
        let clone = origin.open_clone(&Cancel::new())?;
        origin.fetch_trunk(&clone, &Cancel::new())?;
        let judge = origin.machine(&clone, frozen.sandbox.clone()).judge(frozen)?;
        Ok(Self { origin, clone, judge, state })
    }

    pub fn workspace(&self, execution: &ExecutionId) -> Result<AgentWorkspace> {
        let (folder, name) =
            (self.folder(execution), self.record(execution)?.and_then(|it| it.name));
        let dir = name.map_or_else(|| folder.join("tree"), |name| self.trees().join(name));
        Ok(AgentWorkspace::new(dir, folder.join("home")))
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
        let record = |name, base| Record {
            task: task.clone(),
            actor: caller.actor.name.clone(),
            base,
            name,
        };
        let name = match self.record(execution)? {
            Some(earlier) => earlier.name,
            None => Some(self.unpark(execution, |name| record(Some(name), None))?),
        };
        self.write_record(execution, &record(name.clone(), None))?;
        let work = work.map(|commit| EarlierWork { commit, is_snapshot: true });
        let note_base = || self.write_record(execution, &record(name, Some(tip.clone())));
        let watcher = Watcher { cancel: &caller.cancel, progress: &|note| caller.report(note) };
        let warnings =
            self.workspace(execution)?.fill(&self.judge, (tip, work), watcher, note_base)?;
        Ok((!warnings.is_empty()).then(|| warnings.join("\n")))
    }

    /// Whose a workspace is, and what it is based on.
    pub fn task_and_base(&self, execution: &ExecutionId) -> Result<(TaskId, Commit)> {
        let Some(Record { task, base: Some(base), .. }) = self.record(execution)? else {
            let message = format!("the workspace of {execution} has been removed.");
            return Err(Error::new(Code::InvalidState, message));
        };
        Ok((task, base))
    }

    /// Commits and pushes what is in a workspace, for a worker to judge. Gives that commit, and
    /// the candidate, which has the files of `exam` too.
    pub fn push_candidate(
        &self,
        execution: &ExecutionId,
        exam: Option<&Paper>,
        cancel: &Cancel,
    ) -> Result<[Commit; 2], Fault> {
        let (task, base) = self.task_and_base(execution)?;
        let (repository, gate) = (self.judge.repository(), &self.judge.frozen().gate);
        let commit = self
            .workspace(execution)?
            .snapshot(repository, &base, &format!("Work on {task}"), gate)?
            .commit;
        if commit == base {
            return Err(whetstone_tasks::no_change(&base));
        }
        let candidate = exam.map_or(Ok(commit.clone()), |it| it.laid_over(repository, &commit))?;
        upload(&self.judge, [&base, &candidate], cancel)?;
        let refspecs = [
            format!("{candidate}:refs/whetstone/candidates/{task}/{candidate}"),
            format!("+{commit}:{}", work_ref(&task, &execution.to_string())),
        ];
        self.origin.push(&self.clone, &refspecs.each_ref().map(String::as_str), &[], cancel)?;
        Ok([commit, candidate])
    }

    /// Whether `branch` still has the commit that a workspace is based on.
    pub fn rests_on(&self, execution: &ExecutionId, branch: &str, cancel: &Cancel) -> Result<bool> {
        let Some(base) = self.record(execution)?.and_then(|it| it.base) else { return Ok(false) };
        self.judge.repository().is_ancestor(&base, &self.fetch_tip(branch, cancel)?)
    }

    /// Pushes the work in a workspace, if there is one here, and then parks it.
    pub fn put_away(&self, execution: &ExecutionId, cancel: &Cancel) -> Result<()> {
        let _lock = self.lock()?;
        let (workspace, record) = (self.workspace(execution)?, self.record(execution)?);
        if let Some(Record { task, base: Some(base), .. }) = &record {
            let message = format!("Keep the work on {task}");
            let repository = self.judge.repository();
            if let Some(mut work) = workspace.unsaved_work(repository, base, &message)? {
                match upload(&self.judge, [base, &work], cancel) {
                    // No other machine could check that out, so it gets the rest of the work.
                    Err(Fault::Change(error)) => {
                        tracing::warn!("{task}: {error}");
                        work = repository.without_submodule_moves([base, &work], &message)?;
                    }
                    other => other?,
                }
                let refspec = format!("+{work}:{}", work_ref(task, &execution.to_string()));
                self.origin.push(&self.clone, &[&refspec], &[], cancel)?;
            }
        }
        // First, so that a folder which is half removed is not taken for work.
        files::remove(&self.record_path(execution))?;
        if let Some(name) = record.and_then(|it| it.name) {
            self.parking().put(&workspace, &name)?;
        }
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

    /// Gives a new claim a parked workspace, or else a name for a new one.
    fn unpark(&self, execution: &ExecutionId, record: impl Fn(String) -> Record) -> Result<String> {
        let (_lock, parking) = (self.lock()?, self.parking());
        let parked = parking.next();
        let name = parked.clone().unwrap_or_else(Parking::new_name);
        // The record comes last, so that no two claims ever have one name.
        if parked.is_some() {
            parking.take(
                &name,
                &AgentWorkspace::new(self.trees().join(&name), self.folder(execution).join("home")),
            )?;
        }
        self.write_record(execution, &record(name.clone()))?;
        Ok(name)
    }

    fn parking(&self) -> Parking {
        let records = self.state.dir().join("workspaces").join("parked-of-teams");
        Parking::for_shifts(&self.trees(), records.join(self.clone_name()))
    }

    fn lock(&self) -> Result<Lock> {
        Lock::acquire(&self.all().with_extension("lock"))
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

    fn record_path(&self, execution: &ExecutionId) -> PathBuf {
        self.folder(execution).join("record.json")
    }

    fn folder(&self, execution: &ExecutionId) -> PathBuf {
        self.all().join(execution.to_string())
    }

    /// One machine may work for several teams, so each clone has a folder of its own.
    fn all(&self) -> PathBuf {
        files::resolve(&journal::home(&self.state)).join("workspaces").join(self.clone_name())
    }

    fn trees(&self) -> PathBuf {
        AgentWorkspace::folder_for_shifts(&self.state).join("teams").join(self.clone_name())
    }

    fn clone_name(&self) -> &OsStr {
        self.clone.root().file_name().unwrap_or_default()
    }
}

fn work_ref(task: &TaskId, execution: &str) -> String {
    format!("refs/whetstone/work/{task}/{execution}")
}
