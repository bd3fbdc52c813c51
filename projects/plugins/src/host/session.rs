//! The state of one host: what it has been asked, and by when it must answer.
//! This does no I/O.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use tokio::sync::oneshot;
use whetstone_core::{Code, Error, Result};

use super::protocol::Message;
use super::records::Records;

/// The host keeps its own deadlines. It is killed when it is this late, as its loop must be blocked.
const GRACE: Duration = Duration::from_secs(1);

/// What became of a request.
pub enum Delivery {
    Answered(Result<String>),
    /// The host ended, for this reason, before the request began. It is safe to ask another.
    NotBegun(String),
}

struct Pending {
    delivery: oneshot::Sender<Delivery>,
    timeout: Duration,
    sent: Instant,
    /// Set once it has begun.
    deadline: Option<Instant>,
}

/// How a host ended.
#[derive(Debug)]
pub enum Ending {
    Hung,
    OutOfMemory(u32),
    /// It was not killed. With its exit status and its last output.
    Exited(String),
}

pub struct Session {
    pub pid: Option<u32>,
    /// It takes no more requests, and is ended when it has answered those it has.
    pub closed: bool,
    pending: HashMap<u64, Pending>,
    last_id: u64,
    last_message_at: Instant,
    loading: Option<String>,
    load_timeout: Duration,
}

impl Session {
    pub fn new(load_timeout: Duration) -> Self {
        let (pending, last_message_at) = (HashMap::new(), Instant::now());
        Self {
            pid: None,
            closed: false,
            pending,
            last_id: 0,
            last_message_at,
            loading: None,
            load_timeout,
        }
    }

    pub fn is_idle(&self) -> bool {
        self.pending.is_empty()
    }

    /// Notes a request that may run for `timeout`, and gives its id.
    pub fn register(&mut self, timeout: Duration, delivery: oneshot::Sender<Delivery>) -> u64 {
        self.last_id += 1;
        let pending = Pending { delivery, timeout, sent: Instant::now(), deadline: None };
        self.pending.insert(self.last_id, pending);
        self.last_id
    }

    /// A cancelled call has to stop now.
    pub fn cancel(&mut self, id: u64) {
        if let Some(pending) = self.pending.get_mut(&id) {
            pending.timeout = Duration::ZERO;
            pending.deadline = pending.deadline.map(|_| Instant::now());
        }
    }

    pub fn receive(&mut self, message: Message, records: &mut Records) {
        if !matches!(message, Message::Log { .. }) {
            self.last_message_at = Instant::now();
        }
        match message {
            Message::Ready { pid } => self.pid = Some(pid),
            Message::Begun { id } => {
                if let Some(pending) = self.pending.get_mut(&id) {
                    pending.deadline = Some(self.last_message_at + pending.timeout);
                }
            }
            Message::Reply { id, json } => self.answer(id, Ok(json), records),
            Message::Failure { id, error } => self.answer(id, Err(error.into()), records),
            Message::Loading { plugin } => self.loading = plugin,
            Message::Importing { plugin, entry, files } => records.importing(plugin, entry, files),
            Message::Log { plugin, lines } => records.log(&plugin, &lines),
            Message::Retiring { fault } => {
                (self.closed, self.loading) = (true, None);
                if let Some(fault) = fault {
                    records.quarantine(&fault.plugin, &fault.error);
                }
                let not_begun = self.pending.extract_if(|_, pending| pending.deadline.is_none());
                for (_, Pending { delivery, .. }) in not_begun {
                    let _ = delivery.send(Delivery::NotBegun("its files kept changing".to_owned()));
                }
            }
        }
    }

    /// When the host counts as hung: a call has overrun, or requests wait and nothing is heard.
    /// A running call may block the others for as long as its own timeout allows.
    pub fn deadline(&self) -> Option<Instant> {
        let running = self.pending.values().filter_map(|pending| pending.deadline).min();
        let oldest = || self.pending.values().map(|pending| pending.sent).min();
        let waiting = || Some(oldest()?.max(self.last_message_at) + self.load_timeout);
        Some(running.or_else(waiting)? + GRACE)
    }

    /// Settles every request of a host that has gone, and blames the plugin that it was loading.
    pub fn settle_after_exit(&mut self, ending: &Ending, records: &mut Records) {
        let cause = match ending {
            Ending::Hung => "was blocked by code that never yields, and was killed".to_owned(),
            Ending::OutOfMemory(limit) => {
                format!("used more than twice `memory_mb` ({limit}), and was killed")
            }
            Ending::Exited(how) => how.trim().to_owned(),
        };
        let calls_ran = self.pending.values().any(|pending| pending.deadline.is_some());
        let killed_outside_calls = !calls_ran && !matches!(ending, Ending::Exited(_));
        let blame = format!("while this plugin's code was running, the host {cause}");
        match self.loading.take() {
            Some(plugin) if killed_outside_calls => records.quarantine(&plugin, &blame),
            Some(plugin) => records.suspect(plugin, &blame),
            None => records.must_trace |= killed_outside_calls,
        }
        for (_, Pending { delivery, timeout, deadline, .. }) in self.pending.drain() {
            let failed = |code, message| Delivery::Answered(Err(Error::new(code, message)));
            let _ = delivery.send(match deadline {
                None if self.pid.is_some() => Delivery::NotBegun(format!("it {cause}")),
                None => failed(
                    Code::HostCrashed,
                    format!(
                        "the plugin host, which needs Node 20 or later, did not start. It {cause}"
                    ),
                ),
                Some(deadline) if deadline <= Instant::now() => failed(
                    Code::Timeout,
                    format!(
                        "the call did not finish within {} ms. The plugin host {cause}",
                        timeout.as_millis()
                    ),
                ),
                Some(_) => failed(
                    Code::HostCrashed,
                    format!(
                        "the call may have partly run, so it was not retried. The next call starts \
                         a new plugin host. This one {cause}"
                    ),
                ),
            });
        }
    }

    fn answer(&mut self, id: u64, answer: Result<String>, records: &mut Records) {
        if self.loading.is_none() {
            records.clear_suspect();
        }
        if let Some(pending) = self.pending.remove(&id) {
            let _ = pending.delivery.send(Delivery::Answered(answer));
        }
    }
}

#[cfg(test)]
mod tests;
