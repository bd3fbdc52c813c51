//! The host's process: starting it in the sandbox, and following it to its end.

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::os::fd::OwnedFd;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf, pipe};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use whetstone_core::{Code, Context, Error, Result, Workspace, settings, text};
use whetstone_exec::process::{Child, resident_bytes};
use whetstone_exec::sandbox::Jail;

use super::session::Ending;
use super::shared::Shared;

const BUNDLE: &[u8] = include_bytes!(env!("WHETSTONE_HOST_BUNDLE"));
const MEMORY_CHECK: Duration = Duration::from_millis(250);
const OUTPUT_TAIL_BYTES: usize = 1500;

/// The program that runs the host: `WHETSTONE_NODE`, else `node`.
pub fn node_program() -> OsString {
    let named = std::env::var_os("WHETSTONE_NODE").filter(|name| !name.is_empty());
    named.unwrap_or_else(|| "node".into())
}

pub struct Process {
    child: Child,
    /// After `child`, so that its directory is removed once nothing writes there.
    _jail: Arc<Jail>,
    messages: OwnedReadHalf,
    output_tail: JoinHandle<String>,
    memory_mb: u32,
}

impl Process {
    /// Starts a host that is sent whatever arrives in `lines`.
    pub fn start(
        workspace: &Workspace,
        settings: &settings::Plugins,
        jail: &Arc<Jail>,
        trace: bool,
        lines: mpsc::UnboundedReceiver<Vec<u8>>,
    ) -> Result<Self> {
        let bundle = jail.tmp().join("whetstone-host.cjs");
        std::fs::write(&bundle, BUNDLE).cannot("write", &bundle)?;
        let root = workspace.root().display().to_string();
        let load_timeout_ms = u64::from(settings.load_timeout_s.get()).min(86_400) * 1000;
        let options = json!({"root": root, "loadTimeoutMs": load_timeout_ms, "trace": trace});
        let node = node_program();
        let mut command = Command::new(&node);
        command.arg("--expose-internals").arg(&bundle).arg(options.to_string());
        command.current_dir(workspace.root());
        let spawn = || -> io::Result<Self> {
            let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
            let (output, output_end) = io::pipe()?;
            command.stdin(Stdio::null()).stdout(output_end.try_clone()?).stderr(output_end);
            let child = Child::spawn(command, Some(jail), Some(theirs.into()))?;
            ours.set_nonblocking(true)?;
            let (messages, requests) = UnixStream::from_std(ours)?.into_split();
            tokio::spawn(write_all(lines, requests));
            let output_tail =
                tokio::spawn(tail(pipe::Receiver::from_owned_fd(OwnedFd::from(output))?));
            let memory_mb = settings.memory_mb.get();
            Ok(Self { child, _jail: jail.clone(), messages, output_tail, memory_mb })
        };
        match spawn() {
            Err(error) if error.kind() == ErrorKind::NotFound => Err(Error::new(
                Code::NodeMissing,
                format!(
                    "plugins need Node, and {} was not found. Install Node 24 (20 works, without hot \
                     reload) and put it on PATH, or name the program in WHETSTONE_NODE.",
                    node.display()
                ),
            )),
            started => started.cannot("run", &node),
        }
    }

    /// Passes on what the host says until it is done, dies or has to be killed.
    pub async fn follow(mut self, shared: Arc<Shared>) {
        tracing::debug!("started");
        let killed_for = self.listen(&shared).await;
        shared.session().closed = true;
        let mut child = self.child;
        let status = tokio::task::spawn_blocking(move || child.end()).await;
        let ending = match killed_for {
            Some(ending) => ending,
            None => {
                let status = status.ok().and_then(Result::ok).map(|status| status.to_string());
                let output = tokio::time::timeout(MEMORY_CHECK, self.output_tail).await;
                let output = output.ok().and_then(Result::ok).unwrap_or_default();
                Ending::Exited(format!("ended ({}) {output}", status.unwrap_or_default()))
            }
        };
        tracing::debug!(?ending);
        shared.session().settle_after_exit(&ending, &mut shared.records());
    }

    /// Gives why the host has to be killed, or `None` once it has exited or has nothing left to do.
    async fn listen(&mut self, shared: &Shared) -> Option<Ending> {
        let mut lines = BufReader::with_capacity(1 << 16, &mut self.messages).lines();
        let mut next_check = Instant::now() + MEMORY_CHECK;
        loop {
            let wake_at = {
                let mut session = shared.session();
                if Instant::now() >= next_check {
                    next_check = Instant::now() + MEMORY_CHECK;
                    let megabytes = session.pid.and_then(resident_bytes).unwrap_or(0) >> 20;
                    if megabytes > 2 * u64::from(self.memory_mb) {
                        return Some(Ending::OutOfMemory(self.memory_mb));
                    }
                    session.closed |= megabytes > self.memory_mb.into();
                }
                if session.closed && session.is_idle() {
                    return None;
                }
                match session.deadline() {
                    Some(deadline) if deadline <= Instant::now() => return Some(Ending::Hung),
                    deadline => deadline.map_or(next_check, |deadline| deadline.min(next_check)),
                }
            };
            tokio::select! {
                biased;
                line = lines.next_line() => {
                    if let Ok(message) = serde_json::from_str(&line.ok()??) {
                        shared.session().receive(message, &mut shared.records());
                    }
                }
                () = tokio::time::sleep_until(wake_at.into()) => {}
            }
        }
    }
}

async fn write_all(mut lines: mpsc::UnboundedReceiver<Vec<u8>>, mut socket: OwnedWriteHalf) {
    while let Some(line) = lines.recv().await
        && socket.write_all(&line).await.is_ok()
    {}
    // Closing would tell the host to leave, although it may still have calls to finish.
    socket.forget();
}

/// Drains the host's own output, and gives the end of it.
async fn tail(mut output: pipe::Receiver) -> String {
    let mut kept = Vec::with_capacity(1 << 16);
    while output.read_buf(&mut kept).await.is_ok_and(|length| length > 0) {
        kept.drain(..kept.len().saturating_sub(OUTPUT_TAIL_BYTES));
    }
    text::decode(&kept).into_owned()
}
