//! One run of the Node process in which plugins live.

mod process;
pub mod protocol;
pub mod records;
mod session;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use serde::Serialize;
use tokio::sync::{mpsc, oneshot};
use whetstone_core::{Result, Workspace};
use whetstone_exec::sandbox::{Jail, Reach};

use crate::disk::{Launch, View};
use crate::names::Scope;
use process::Process;
pub use process::node_program;
use protocol::{ListText, Notice, Numbered, Request};
use records::Records;
pub use session::Outcome;
use session::Session;

/// Dropping this lets the host finish what it has been asked, and then ends it.
pub struct Host {
    pub jail: Arc<Jail>,
    launch: Arc<Launch>,
    /// Of the last view that it was sent.
    generation: u64,
    line: Line,
}

/// The way to one host, which a request keeps so that it can be cancelled.
#[derive(Clone)]
pub struct Line {
    shared: Arc<Shared>,
    sender: mpsc::UnboundedSender<Vec<u8>>,
}

struct Shared {
    session: Mutex<Session>,
    records: Arc<Mutex<Records>>,
}

impl Host {
    pub fn start(
        workspace: &Workspace,
        launch: &Arc<Launch>,
        records: &Arc<Mutex<Records>>,
    ) -> Result<Self> {
        let jail = Arc::new(Jail::new(workspace, &launch.sandbox, Reach::of(workspace.root()))?);
        let (sender, lines) = mpsc::unbounded_channel();

        let session =
            Session::new(Duration::from_secs(launch.settings.load_timeout_s.get().into()));
        let shared = Arc::new(Shared { session: Mutex::new(session), records: records.clone() });
        let trace = std::mem::take(&mut shared.records().unexplained);
        let process = Process::start(workspace, &launch.settings, &jail, trace, lines)?;
        tokio::spawn(process.follow(shared.clone()));
        let plugins = shared.records().quarantined();
        let line = Line { shared, sender };
        line.write(&Notice::Quarantine { plugins });
        Ok(Self { jail, launch: launch.clone(), generation: 0, line })
    }

    pub fn can_serve(&self, view: &View) -> bool {
        !self.line.shared.session().closed
            && (view.generation <= self.generation || view.launch == self.launch)
    }

    /// Sends the lists of `view` if they are news, and then `request`.
    pub fn send(
        &mut self,
        view: &View,
        request: Request<'_>,
    ) -> (Line, u64, oneshot::Receiver<Outcome>) {
        if view.generation > self.generation {
            self.generation = view.generation;
            // An invalid list is not sent. Calls to its scope are refused before they get here.
            for (scope, list) in
                Scope::ALL.into_iter().filter_map(|scope| Some((scope, view.list(scope).ok()?)))
            {
                let ids = list.entries.iter().map(|entry| entry.id.as_str()).collect();
                self.line.write(&Notice::List {
                    list: ListText { scope, path: &list.path, text: &list.text, ids },
                });
            }
        }
        let timeout = if let Request::Invoke { timeout_ms, .. } = request { timeout_ms } else { 0 };
        let (sender, outcome) = oneshot::channel();
        let id = self.line.shared.session().expect(Duration::from_millis(timeout), sender);
        self.line.write(&Numbered { id, request });
        (self.line.clone(), id, outcome)
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        self.line.shared.session().closed = true;
    }
}

impl Line {
    pub fn cancel(&self, id: u64) {
        self.shared.session().cancel(id);
        self.write(&Notice::Cancel { id });
    }

    /// If the host has gone, its burial answers whoever waits.
    fn write(&self, message: &impl Serialize) {
        if let Ok(mut line) = serde_json::to_vec(message) {
            line.push(b'\n');
            let _ = self.sender.send(line);
        }
    }
}

impl Shared {
    fn session(&self) -> MutexGuard<'_, Session> {
        self.session.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn records(&self) -> MutexGuard<'_, Records> {
        self.records.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
