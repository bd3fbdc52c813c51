//! A team's landing branch at the start of a shift: building it on the team's default branch.

use whetstone_core::{Caller, Error, Result};
use whetstone_repo::Commit;
use whetstone_tasks::landing::source::OWN_PREFIX;
use whetstone_tasks::landing::{self, Move, Rebuilt, Source};
use whetstone_tasks::team::origin::TRUNK;
use whetstone_tasks::{State, TaskId, list};

use super::workspaces::Workspaces;
use crate::branch::{Prepared, not_rebuilt};
use crate::queue::{self, Records};

/// How often the branch is built again because someone else has moved it meanwhile.
const TRIES: usize = 3;

pub struct TeamBranch<'a> {
    pub workspaces: &'a Workspaces,
    pub tasks: &'a dyn Records,
    /// Tells the server where the tasks' work has gone.
    pub record: &'a dyn Fn(Vec<Move>) -> Result<()>,
    pub caller: &'a Caller,
    pub name: &'a str,
}

impl TeamBranch<'_> {
    pub fn prepare(&self) -> Result<Prepared> {
        let how = (0..TRIES).find_map(|_| self.try_to_build().transpose()).transpose()?;
        self.workspaces.fetch_tip(self.name, &self.caller.cancel)?;
        let how = how.unwrap_or_else(|| " as it is, because others keep moving it".to_owned());
        let origin = format!("Tasks land on the team's branch {}{how}.", self.name);
        Ok(Prepared { origin, notices: Vec::new() })
    }

    /// Gives the end of a sentence that says what the branch is built on. `None`, with nothing
    /// changed, if someone else has moved it meanwhile.
    fn try_to_build(&self) -> Result<Option<String>> {
        let Workspaces { origin, clone, judge, .. } = self.workspaces;
        let (name, cancel) = (self.name, &self.caller.cancel);
        let branch = format!("refs/heads/{name}");
        let pin = format!("refs/whetstone/{}", landing::source_pin(name));
        let (old, last_built_on) = (self.fetch(&branch)?, self.fetch(&pin)?);
        let trunk_name = &origin.fetch_trunk(clone, cancel)?;
        let trunk = judge.repository().git().resolve(TRUNK)?;
        let trunk = &trunk.ok_or_else(|| Error::internal("a fetch left no ref"))?;

        let is_ours = old.is_none() || last_built_on.is_some() || name.starts_with(OWN_PREFIX);
        if !is_ours || name == trunk_name {
            return Ok(Some(String::new()));
        }
        let built = format!(", which is built on {trunk_name} ({})", trunk.short());
        let in_use = || -> Result<Option<String>> {
            let task = if old.is_some() { self.task_that_rests_on_it()? } else { None };
            Ok(task.map(|task| format!(" as it is, because work on {task} rests on it")))
        };
        if let Some(as_it_is) = in_use()? {
            return Ok(Some(as_it_is));
        }
        let (also, last_built_on) = (last_built_on.as_slice(), last_built_on.as_ref());
        let source = Source { name: trunk_name, tip: trunk, also, last_built_on };
        let way_out = format!("Merge {trunk_name} into {name} yourself, and push that.");
        let Rebuilt { tip, moves } =
            landing::rebuild(judge, self.caller, (name, old.as_ref()), &source)
                .map_err(|failure| not_rebuilt(name, trunk_name, failure, &way_out))?;
        if old.as_ref() == Some(&tip) && last_built_on == Some(trunk) {
            return Ok(Some(built));
        }
        // The checks may have taken long.
        if let Some(as_it_is) = in_use()? {
            return Ok(Some(as_it_is));
        }

        let refspecs = [&*format!("{tip}:{branch}"), &format!("+{trunk}:{pin}")];
        match origin.push(clone, &refspecs, &[(&branch, old.as_ref())], cancel) {
            Ok(()) => (self.record)(moves).map(|()| Some(built)),
            Err(_) if self.fetch(&branch)? != old => Ok(None),
            Err(error) => {
                let message = format!("a shift must be allowed to force-push {name}: {error}");
                Err(Error { message, ..error })
            }
        }
    }

    /// Where `reference` is in the team's repository, if it is there.
    fn fetch(&self, reference: &str) -> Result<Option<Commit>> {
        let Workspaces { origin, clone, judge, .. } = self.workspaces;
        // As a pattern it may match nothing, and what is gone there is removed here.
        origin.fetch(clone, &[&format!("+{reference}*:{reference}*")], &self.caller.cancel)?;
        judge.repository().git().resolve(reference)
    }

    /// A task that is being worked on or judged on top of the branch as it is, on any machine.
    /// One that only waits for a person lands as its own change, on whatever the branch is by then.
    fn task_that_rests_on_it(&self) -> Result<Option<TaskId>> {
        for state in [State::Claimed, State::Verifying, State::Review] {
            let request = list::Request { state: Some(state), ..Default::default() };
            for task in queue::all(self.tasks, self.caller, request)? {
                let history = self.tasks.history(self.caller, &task.id)?;
                let claim = history.live().filter(|it| it.target.as_deref() == Some(self.name));
                if claim.is_some_and(|it| state != State::Review || (it.is_in_shift && !it.is_left))
                {
                    return Ok(Some(task.id));
                }
            }
        }
        Ok(None)
    }
}
