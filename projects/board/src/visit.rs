//! Who is looking at the board, and what they can reach from there.

use std::sync::Arc;

use whetstone_core::{Actor, ActorKind, Caller, Code, Error, Result, Workspace};
use whetstone_evolve::Evolution;
use whetstone_plugins::Plugins;
use whetstone_repo::Git;
use whetstone_tasks::history::History;
use whetstone_tasks::team::tokens::Role;
use whetstone_tasks::{TaskId, Tasks};

/// A request that was let in.
#[derive(Clone)]
pub struct Visit {
    pub tasks: Arc<Tasks>,
    /// Who is looking. A review is recorded under this name.
    pub actor: Actor,
    pub place: Place,
}

/// Where the board runs.
#[derive(Clone)]
pub enum Place {
    /// In a clone, started by `whetstone board`.
    Local(Arc<Local>),
    /// On a team's server, which has no clone. The visitor's token has this role.
    Team(Role),
}

/// What only a board in a clone can show.
pub struct Local {
    pub workspace: Workspace,
    pub evolution: Evolution,
    pub plugins: Plugins,
}

impl Visit {
    /// The caller for reading. It has no name, so that an open tab renews nobody's lease.
    pub fn onlooker() -> Caller {
        Caller::new(Actor { name: String::new(), kind: ActorKind::Process })
    }

    /// The caller for changing something.
    pub fn caller(&self) -> Caller {
        Caller::new(self.actor.clone())
    }

    pub fn history(&self, id: &TaskId) -> Result<History> {
        whetstone_tasks::history(&self.tasks, &Self::onlooker(), id)
    }

    pub fn local(&self) -> Result<&Local> {
        match &self.place {
            Place::Local(local) => Ok(local),
            Place::Team(_) => Err(Error::new(
                Code::NotFound,
                "a team's server has no clone of the repository, so it cannot show this.",
            )),
        }
    }

    /// False for a token, and for a board that an agent started.
    pub fn is_a_person(&self) -> bool {
        !self.actor.is_agent()
    }

    /// The branch that a task would land on, or why the visitor cannot land one.
    pub fn landing_branch(&self) -> Result<String> {
        let cannot = |why| Error::new(Code::InvalidState, why);
        let local =
            self.local().map_err(|_| cannot("a team's server has no clone to land it in."))?;
        self.require_person()?;
        let branch = Git::at(local.workspace.root()).branch()?;
        branch.ok_or_else(|| {
            cannot("no branch is checked out. Switch to the one that it should land on.")
        })
    }

    /// The key under which the browser saves what is typed into a `form` about `task`.
    pub fn draft_key(&self, task: &TaskId, form: &str) -> String {
        format!("draft {} {task} {form}", self.actor.name)
    }

    pub fn require_reviewer(&self) -> Result<()> {
        match self.place {
            Place::Local(_) | Place::Team(Role::Agent) => Ok(()),
            Place::Team(role) => Err(Error::new(
                Code::Forbidden,
                format!("a review needs a token with the role agent. Yours has the role {role}."),
            )),
        }
    }

    pub fn require_person(&self) -> Result<()> {
        if self.is_a_person() {
            return Ok(());
        }
        let message = "only a person can do that, and this board was not started by one. Run \
                       `whetstone board` in your own terminal, and use the address that it prints.";
        Err(Error::new(Code::Forbidden, message))
    }
}
