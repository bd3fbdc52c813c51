//! `whetstone work --issues`.

use whetstone_core::settings::Work;
use whetstone_core::{Code, Result, Workspace};
use whetstone_gate::Frozen;
use whetstone_tasks::Tasks;
use whetstone_work::queue::local::Local;
use whetstone_work::report::FORGE_BRANCH;
use whetstone_work::{Observer, Options, Setting};

use crate::connection::Connection;
use crate::desk::Desk;
use crate::liaison::Liaison;
use crate::queue::Issues;
use crate::ticket::Tickets;

/// A shift on issues that is about to start.
pub struct Shift<'a> {
    /// The forge.
    pub connection: &'a Connection,
    /// This clone's tasks.
    pub tasks: &'a Tasks,
    /// The settings in force.
    pub frozen: &'a Frozen,
    /// Whether it goes on waiting for issues until a cap is reached.
    pub watches: bool,
}

/// A shift on issues that is over.
pub struct Ended {
    /// Its id.
    pub shift: String,
    /// What could not be done on the forge. The next shift tries again.
    pub failures: Vec<String>,
}

impl Shift<'_> {
    /// `flags`, narrowed to the tasks of this forge's issues.
    pub fn flags(&self, workspace: &Workspace, flags: Work) -> Result<Work> {
        let label = Tickets::new(&workspace.state()?, &self.connection.address).label;
        Ok(Work { onto: Some(FORGE_BRANCH.to_owned()), label: Some(label), ..flags })
    }

    /// Runs it. `options` are made from [`Self::flags`].
    pub fn run(
        &self,
        options: &Options,
        workspace: &Workspace,
        observer: &dyn Observer,
    ) -> Result<Ended> {
        let Self { connection, tasks, frozen, watches } = *self;
        let setting = Setting { workspace, observer, interrupt: &connection.cancel };
        connection.check_for_issues()?;
        let tickets = Tickets::new(&workspace.state()?, &connection.address);
        let liaison =
            &Liaison::new(Desk { connection, tasks, tickets, workspace, frozen, observer });
        let queue =
            Issues { local: Local::new(tasks, workspace, frozen.clone(), None)?, liaison, watches };

        let stop = &connection.cancel.child_token();
        let shift = std::thread::scope(|scope| {
            let _stops = stop.clone().drop_guard();
            scope.spawn(|| liaison.run(stop));
            whetstone_work::work(&queue, options, setting)
        })?;
        // What passed just before a cap was reached still gets its pull request.
        let last = liaison.carry_on().and_then(|()| liaison.settle());
        let mut failures = liaison.failures();
        if let Some(error) = last.err().filter(|error| error.code != Code::Cancelled) {
            failures.push(format!("The forge is not up to date: {error}"));
        }
        Ok(Ended { shift, failures })
    }
}
