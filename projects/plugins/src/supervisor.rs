//! Keeps a host running, and retries a request on a new host if the old one never started it.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tracing::Instrument;
use whetstone_core::{Cancel, Code, Error, Result, Workspace};

use crate::disk::View;
use crate::host::protocol::Request;
use crate::host::records::Records;
use crate::host::{Delivery, Host, Sent};

/// How many hosts in a row may exit without a plugin being quarantined for it.
const ATTEMPTS: usize = 6;

pub struct Supervisor {
    workspace: Workspace,
    host: Mutex<Option<Host>>,
    records: Arc<Mutex<Records>>,
}

impl Supervisor {
    pub fn new(workspace: &Workspace) -> Self {
        Self { workspace: workspace.clone(), host: Mutex::default(), records: Arc::default() }
    }

    /// A supervisor for `worktree`, which shares this one's logs and quarantines.
    pub fn beside(&self, worktree: &Workspace) -> Self {
        Self { records: self.records.clone(), ..Self::new(worktree) }
    }

    /// The host's answer, as JSON, once it has caught up with `view` and with its files.
    pub async fn ask(&self, view: &View, request: Request<'_>, cancel: &Cancel) -> Result<String> {
        let (mut attempts, mut quarantines) = (0, self.records().quarantines);
        loop {
            let mut sent = self.send(view, request)?;
            let span = tracing::debug_span!("plugin_call", request = request.as_ref());
            let delivery =
                cancel.run_until_cancelled(&mut sent.delivery).instrument(span.clone()).await;
            tracing::debug!(parent: &span, is_cancelled = delivery.is_none(), "ended");
            let Some(delivery) = delivery else {
                sent.cancel();
                return Err(Error::new(Code::Cancelled, "the call was cancelled"));
            };
            let why = match delivery.map_err(Error::internal)? {
                Delivery::Answered(Ok(json)) => return Ok(json),
                Delivery::Answered(Err(error)) => {
                    return Err(Error { message: self.with_hint(error.message), ..error });
                }
                Delivery::NotBegun(why) => why,
            };
            let before = std::mem::replace(&mut quarantines, self.records().quarantines);
            attempts = if quarantines > before { 0 } else { attempts + 1 };
            if attempts == ATTEMPTS {
                let message = format!(
                    "the plugin host exited {ATTEMPTS} times before the call could start. The last time, {why}"
                );
                return Err(Error::new(Code::HostCrashed, message));
            }
        }
    }

    /// Advice on the sandbox, if `output` suggests that it denied something.
    pub fn hint(&self, output: &str) -> Option<String> {
        self.host().as_ref()?.jail.hint(output)
    }

    /// `message`, followed by its [`Self::hint`] if it has one.
    pub fn with_hint(&self, message: String) -> String {
        self.hint(&message).map(|hint| format!("{message} {hint}")).unwrap_or(message)
    }

    pub fn records(&self) -> MutexGuard<'_, Records> {
        self.records.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn send(&self, view: &View, request: Request<'_>) -> Result<Sent> {
        let mut current = self.host();
        let host = match current.take().filter(|host| host.can_serve(view)) {
            Some(host) => host,
            None => Host::start(&self.workspace, &view.launch, &self.records)?,
        };
        Ok(current.insert(host).send(view, request))
    }

    fn host(&self) -> MutexGuard<'_, Option<Host>> {
        self.host.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
