//! `whetstone publish`: one pull request for a landing branch.

use std::path::PathBuf;

use serde::Serialize;
use serde_json::json;
use whetstone_core::{Caller, Code, Digest, Error, Result, Workspace, files, text};
use whetstone_repo::Commit;
use whetstone_tasks::history::History;
use whetstone_tasks::{TaskId, Tasks};

use crate::api::model::{Proposal, Status};
use crate::connection::Connection;
use crate::description::{self, Part, template};
use crate::http::if_found;
use crate::remote::Pushed;
use crate::ticket::Tickets;

/// The title of a pull request that has more than one task.
const SEVERAL: &str = "Tasks done by Whetstone's agents";

/// A landing branch that is ready to be pushed. Nothing on the forge has been changed yet.
#[derive(Serialize)]
pub struct Publication {
    /// The branch, here and on the forge.
    pub branch: String,
    /// The branch that it is to go into.
    pub base: String,
    /// Its tip.
    pub commit: Commit,
    /// The tasks that it holds, oldest first.
    pub tasks: Vec<TaskId>,
    /// The files of the CI that the push would change. A person has to agree to that.
    pub ci_files: Vec<String>,
    /// The title of a new pull request.
    pub title: String,
    /// Its text.
    pub body: String,
    #[serde(skip)]
    parts: Vec<Part>,
    /// Where the branch is on the forge.
    #[serde(skip)]
    head: Option<Commit>,
    /// Lists the commits that this clone has pushed the branch to.
    #[serde(skip)]
    record: PathBuf,
}

/// The pull request of a landing branch.
#[derive(Serialize)]
pub struct Published {
    /// Its address.
    pub url: String,
    /// False if it was open already.
    pub is_new: bool,
}

impl Publication {
    /// Reads what publishing `branch` would do, and refuses what must not be done.
    pub fn prepare(
        connection: &Connection,
        workspace: &Workspace,
        tasks: &Tasks,
        caller: &Caller,
        branch: &str,
    ) -> Result<Self> {
        let (repository, base) = (&connection.remote.repository, connection.default_branch());
        if branch == base {
            let message = format!(
                "{base} is the default branch, which Whetstone never pushes. Land the tasks on another."
            );
            return Err(Error::invalid_arguments(message));
        }
        let commit = repository.tip(branch)?.ok_or_else(|| {
            Error::new(
                Code::NotFound,
                format!(
                    "there is no branch {branch}. Run `whetstone work` first, or name another."
                ),
            )
        })?;
        connection.patiently(|| connection.remote.fetch(&[base, &format!("{branch}*")]))?;
        let (base_tip, head) = (connection.default_tip()?, connection.remote.tip(branch));
        if !repository.would_change(&base_tip, &commit)? {
            return Err(Error::new(
                Code::NoChange,
                format!("{base} already has all that is on {branch}."),
            ));
        }
        let folder = Tickets::new(&workspace.state()?, &connection.address).dir;
        let record = folder.join("published").join(&Digest::of(branch).hex()[..16]);
        if let Some(head) = &head
            && !repository.is_ancestor(head, &commit)?
            && !files::read_text(&record)?.is_some_and(|pushed| pushed.contains(head.as_str()))
        {
            return Err(taken_over(branch));
        }

        let (histories, others) = tasks_between(connection, tasks, caller, &commit)?;
        let parts = description::of_branch(&histories, others);
        let fork = repository
            .merge_base(&commit, std::slice::from_ref(&base_tip))?
            .unwrap_or(base_tip.clone());
        Ok(Self {
            branch: branch.to_owned(),
            base: base.to_owned(),
            tasks: histories.iter().map(|history| history.task.id.clone()).collect(),
            ci_files: connection.remote.new_ci_files(&commit, &fork, head.as_ref())?,
            title: match &histories[..] {
                [only] => {
                    text::unlinked(&text::clip(&whetstone_repo::subject(&only.task.title), 240))
                }
                _ => SEVERAL.to_owned(),
            },
            body: template::fill(&template::find(repository, &base_tip)?, &parts),
            commit,
            parts,
            head,
            record,
        })
    }

    /// Pushes the branch, and opens its pull request or brings that up to date.
    pub fn publish(&self, connection: &Connection) -> Result<Published> {
        let _lock = files::Lock::acquire(&self.record.with_extension("lock"))?;
        connection.check_rights(&self.branch, false)?;
        if self.head.as_ref() != Some(&self.commit) {
            // Each shift rebuilds the branch, so the next push has to replace this one.
            let pushed = files::read_text(&self.record)?.unwrap_or_default();
            files::write_durably(&self.record, format!("{pushed}{}\n", self.commit))?;
            let base = connection.default_tip()?;
            let push =
                || connection.remote.push(&self.branch, &self.commit, self.head.as_ref(), &base);
            if connection.patiently(push)? == Pushed::BranchMoved {
                return Err(taken_over(&self.branch));
            }
        }
        connection.patiently(|| self.open_or_update(connection))
    }

    fn open_or_update(&self, connection: &Connection) -> Result<Published> {
        let pulls = connection.forge.pulls_from(&self.branch, &self.base)?;
        let Some(open) = pulls.into_iter().find(|pull| pull.state == Status::Open) else {
            let proposal =
                Proposal { title: self.title.clone(), body: self.body.clone(), is_draft: false };
            let pull = connection.forge.open_pull(&self.branch, &self.base, &proposal)?;
            return Ok(Published { url: pull.html_url, is_new: true });
        };
        let mut fields = json!({"body": template::refill(&open.body, &self.parts)});
        // The title of its only task no longer fits once it has more. One that a person chose stays.
        if self.title == SEVERAL && open.body.contains(&description::bold_title(&open.title)) {
            fields["title"] = SEVERAL.into();
        }
        connection.rest().edit_pull(open.number, &fields)?;
        Ok(Published { url: open.html_url, is_new: false })
    }
}

/// The accepted tasks that `commit` has and the default branch lacks, and how many other commits it has.
fn tasks_between(
    connection: &Connection,
    tasks: &Tasks,
    caller: &Caller,
    commit: &Commit,
) -> Result<(Vec<History>, usize)> {
    let commits = connection.remote.repository.commits_between(
        &connection.default_tip()?,
        commit,
        "Whetstone-Task",
    )?;
    let mut histories = Vec::new();
    for (commit, id) in commits.iter().rev().filter(|(_, id)| !id.is_empty()) {
        let history = if_found(whetstone_tasks::history(tasks, caller, &id.clone().into()))?;
        // Anyone can write a trailer, or amend the commit that has one.
        histories.extend(
            history.filter(|it| it.task.landed.as_ref().is_some_and(|it| it.commit == *commit)),
        );
    }
    let others = commits.len() - histories.len();
    Ok((histories, others))
}

fn taken_over(branch: &str) -> Error {
    let message = format!(
        "{branch} on the forge has commits that this clone did not push, so it was left as it is. \
         Fetch it, and merge it into your {branch}."
    );
    Error::new(Code::InvalidState, message)
}
