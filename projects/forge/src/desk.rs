//! What all work on a repository's issues starts from.

use whetstone_core::{Actor, ActorKind, Caller, Result, Workspace};
use whetstone_gate::Frozen;
use whetstone_repo::{Commit, Repository};
use whetstone_tasks::history::History;
use whetstone_tasks::{TaskId, Tasks};
use whetstone_work::Observer;

use crate::connection::Connection;
use crate::ticket::{self, Ticket, Tickets};

pub struct Desk<'a> {
    pub connection: &'a Connection,
    pub tasks: &'a Tasks,
    pub tickets: Tickets,
    pub workspace: &'a Workspace,
    pub frozen: &'a Frozen,
    pub observer: &'a dyn Observer,
}

impl Desk<'_> {
    pub fn repository(&self) -> &Repository {
        &self.connection.remote.repository
    }

    /// Whetstone itself, as the caller of task operations.
    pub fn caller(&self) -> Caller {
        self.caller_for(Actor { name: "forge".to_owned(), kind: ActorKind::Process })
    }

    /// A writer on the forge, whose word counts as that of a person at a terminal.
    pub fn on_behalf_of(&self, login: &str) -> Caller {
        self.caller_for(Actor { name: login.to_owned(), kind: ActorKind::Person })
    }

    pub fn history(&self, task: &TaskId) -> Result<History> {
        whetstone_tasks::history(self.tasks, &self.caller(), task)
    }

    /// The branch that the pull request of `ticket` goes into.
    pub fn base_branch(&self, ticket: &Ticket) -> String {
        let default = || self.connection.default_branch().to_owned();
        ticket.stacked_on.map_or_else(default, ticket::branch_of)
    }

    /// Where that branch was when it was last fetched. One that has just been merged may be gone.
    pub fn base_tip(&self, ticket: &Ticket) -> Result<Commit> {
        let tip = self.connection.remote.tip(&self.base_branch(ticket));
        tip.map_or_else(|| self.connection.default_tip(), Ok)
    }

    fn caller_for(&self, actor: Actor) -> Caller {
        Caller { cancel: self.connection.cancel.clone(), ..Caller::new(actor) }
    }
}
