//! One run of the Node process in which plugins live.

mod process;
pub mod protocol;
pub mod records;
mod session;
mod shared;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde::Serialize;
use tokio::sync::{mpsc, oneshot};
use tracing::Instrument;
use whetstone_core::{Result, Workspace};
use whetstone_exec::sandbox::{Caches, Jail, Purpose, Reach};

use crate::disk::{Launch, View};
use crate::names::Scope;
use process::Process;
pub use process::node_program;
use protocol::{ListText, Notice, Numbered, Request};
use records::Records;
pub use session::Delivery;
use session::Session;
use shared::Shared;

/// Dropping this lets the host finish what it has been asked, and then ends it.
pub struct Host {
    pub jail: Arc<Jail>,
    launch: Arc<Launch>,
    /// Of the last view that it was sent.
    generation: u64,
    channel: Channel,
}

/// A request that a host has been sent.
pub struct Sent {
    pub delivery: oneshot::Receiver<Delivery>,
    id: u64,
    channel: Channel,
}

#[derive(Clone)]
struct Channel {
    shared: Arc<Shared>,
    sender: mpsc::UnboundedSender<Vec<u8>>,
}

impl Host {
    pub fn start(
        workspace: &Workspace,
        launch: &Arc<Launch>,
        records: &Arc<Mutex<Records>>,
    ) -> Result<Self> {
        let jail = Arc::new(jail(workspace, launch)?);
        let (sender, lines) = mpsc::unbounded_channel();

        let session =
            Session::new(Duration::from_secs(launch.settings.load_timeout_s.get().into()));
        let shared = Arc::new(Shared { session: Mutex::new(session), records: records.clone() });
        let trace = std::mem::take(&mut shared.records().must_trace);
        let process = Process::start(workspace, &launch.settings, &jail, trace, lines)?;
        let span = tracing::debug_span!(parent: None, "plugin_host");
        tokio::spawn(process.follow(shared.clone()).instrument(span));
        let plugins = shared.records().quarantined();
        let channel = Channel { shared, sender };
        channel.write(&Notice::Quarantine { plugins });
        Ok(Self { jail, launch: launch.clone(), generation: 0, channel })
    }

    pub fn can_serve(&self, view: &View) -> bool {
        !self.channel.shared.session().closed
            && (view.generation <= self.generation || view.launch == self.launch)
    }

    /// Sends the lists of `view` if the host does not have them yet, and then `request`.
    pub fn send(&mut self, view: &View, request: Request<'_>) -> Sent {
        if view.generation > self.generation {
            self.generation = view.generation;
            // An invalid list is not sent. Calls to its scope are refused before they get here.
            for scope in Scope::ALL {
                let Ok(list) = view.list(scope) else { continue };
                let ids = list.entries.iter().map(|entry| entry.id.as_str()).collect();
                let list = ListText { scope, path: &list.path, text: &list.text, ids };
                self.channel.write(&Notice::List { list });
            }
        }
        let timeout = if let Request::Invoke { timeout_ms, .. } = request { timeout_ms } else { 0 };
        let (sender, delivery) = oneshot::channel();
        let id = self.channel.shared.session().register(Duration::from_millis(timeout), sender);
        self.channel.write(&Numbered { id, request });
        Sent { delivery, id, channel: self.channel.clone() }
    }
}

fn jail(workspace: &Workspace, launch: &Launch) -> Result<Jail> {
    let state = workspace.existing_state()?;
    let caches = state.map(|state| Caches::alone(state.dir().join("plugin-caches")));
    // In another worktree, the plugins and the git directory are elsewhere.
    let readable =
        Vec::from_iter(workspace.git_common_dir().into_iter().chain([launch.root.clone()]));
    let reach = Reach::of(Purpose::Plugin, workspace.root());
    Jail::new(
        workspace,
        &launch.sandbox,
        Reach { caches: caches.as_ref(), readable: &readable, ..reach },
    )
}

impl Drop for Host {
    fn drop(&mut self) {
        self.channel.shared.session().closed = true;
    }
}

impl Sent {
    pub fn cancel(&self) {
        self.channel.shared.session().cancel(self.id);
        self.channel.write(&Notice::Cancel { id: self.id });
    }
}

impl Channel {
    /// A failure is ignored: when a host exits, [`Session::settle_after_exit`] answers its callers.
    fn write(&self, message: &impl Serialize) {
        if let Ok(mut line) = serde_json::to_vec(message) {
            line.push(b'\n');
            let _ = self.sender.send(line);
        }
    }
}
