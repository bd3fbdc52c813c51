//! Serving on standard input and output, and leaving promptly.

mod output;

use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Arc;
use std::time::Duration;

use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::service::ServerInitializeError;
use rmcp::transport::Transport;
use rmcp::{RoleServer, ServiceExt};
use tokio::io::{AsyncBufReadExt, AsyncRead, BufReader};
use tokio::net::UnixStream;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::Mutex;
use tokio::task::JoinHandle;
use whetstone_core::{Cancel, Code, Error, Result};

use super::Server;
use super::message::{Incoming, Refusal};
use output::{Output, Writer};

const LINE_BYTES: usize = 16 << 20;
/// How long calls in flight may go on after the input ends. rmcp alone would wait five seconds.
const DRAIN: Duration = Duration::from_millis(500);

type Reader = Box<dyn AsyncRead + Send + Unpin>;

/// Answers until the input ends or a signal asks the process to.
pub async fn serve(server: Server) -> Result<()> {
    let mut terminate = signal(SignalKind::terminate()).map_err(Error::internal)?;
    let mut interrupt = signal(SignalKind::interrupt()).map_err(Error::internal)?;
    let (reader, writer) = streams();
    let ended = Cancel::new();
    let lines = Lines {
        input: BufReader::with_capacity(1 << 16, reader),
        line: Incoming::new(LINE_BYTES),
        output: Arc::new(Mutex::new(Output::new(writer))),
        refusing: None,
        ended: ended.clone(),
    };
    let serving = async {
        match server.serve(lines).await {
            Ok(service) => service.waiting().await.map(drop).map_err(Error::internal),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(cause) => Err(Error::new(Code::ProtocolError, cause.to_string())),
        }
    };
    let drained = async {
        ended.cancelled().await;
        tokio::time::sleep(DRAIN).await;
    };
    tokio::select! {
        outcome = serving => outcome,
        () = drained => Ok(()),
        _ = terminate.recv() => Ok(()),
        _ = interrupt.recv() => Ok(()),
    }
}

/// The standard streams, polled directly where they can be, which saves a thread switch for each
/// message. Rust and Python hosts give pipes, which rmcp sees to; Node hosts give sockets.
fn streams() -> (Reader, Writer) {
    if let Some(reader) = socket(io::stdin().as_fd()) {
        let writer = socket(io::stdout().as_fd()).map(|socket| Box::new(socket) as Writer);
        return (Box::new(reader), writer.unwrap_or_else(|| Box::new(tokio::io::stdout())));
    }
    let (reader, writer) = rmcp::transport::io::stdio_pipes();
    (Box::new(reader), Box::new(writer))
}

fn socket(fd: BorrowedFd<'_>) -> Option<UnixStream> {
    let socket = std::os::unix::net::UnixStream::from(fd.try_clone_to_owned().ok()?);
    socket.local_addr().ok()?;
    socket.set_nonblocking(true).ok()?;
    UnixStream::from_std(socket).ok()
}

/// One message a line. rmcp's own reader drops a request that it cannot parse, unanswered.
struct Lines {
    input: BufReader<Reader>,
    output: Arc<Mutex<Output>>,
    /// rmcp may drop a call of `receive` at any wait, so what is half done is kept in these two.
    line: Incoming,
    refusing: Option<JoinHandle<io::Result<()>>>,
    ended: Cancel,
}

impl Transport<RoleServer> for Lines {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let output = self.output.clone();
        async move { output.lock().await.send(message).await }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            if let Some(refusing) = &mut self.refusing {
                let _ = refusing.await;
                self.refusing = None;
            }
            let Ok(bytes @ [_, ..]) = self.input.fill_buf().await else {
                self.ended.cancel();
                return None;
            };
            let newline = bytes.iter().position(|byte| *byte == b'\n');
            let length = newline.map_or(bytes.len(), |at| at + 1);
            self.line.push(&bytes[..length]);
            self.input.consume(length);
            if newline.is_none() {
                continue;
            }
            match std::mem::replace(&mut self.line, Incoming::new(LINE_BYTES)).parse() {
                Ok(message) => return Some(message),
                Err(Refusal(answer)) => {
                    self.refusing = answer.map(|answer| tokio::spawn(self.send(*answer)));
                }
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        self.output.lock().await.flush().await
    }
}
