//! Serving on standard input and output, and leaving promptly.

use std::io;
use std::time::Duration;

use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::service::ServerInitializeError;
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::io::{StdioReader, StdioWriter, stdio_pipes};
use rmcp::{RoleServer, ServiceExt};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader, Empty};
use tokio::signal::unix::{SignalKind, signal};
use tokio::task::JoinHandle;
use whetstone_core::{Cancel, Code, Error, Result};

use super::message::{self, EDGE_BYTES, Refusal};
use super::server::Server;

const LINE_BYTES: usize = 16 << 20;
const CHUNK_BYTES: u64 = 1 << 20;
/// How long calls in flight may go on after the input ends. rmcp alone would wait five seconds.
const DRAIN: Duration = Duration::from_millis(500);

/// Answers until the input ends or a signal asks the process to.
pub async fn serve(server: Server) -> Result<()> {
    let mut terminate = signal(SignalKind::terminate()).map_err(Error::internal)?;
    let mut interrupt = signal(SignalKind::interrupt()).map_err(Error::internal)?;
    let (reader, writer) = stdio_pipes();
    let ended = Cancel::new();
    let lines = Lines {
        input: BufReader::new(reader),
        line: Vec::new(),
        output: AsyncRwTransport::new(tokio::io::empty(), writer),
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
        result = serving => result,
        () = drained => Ok(()),
        _ = terminate.recv() => Ok(()),
        _ = interrupt.recv() => Ok(()),
    }
}

/// One message a line. rmcp writes them, and [`message::parse`] reads them.
struct Lines {
    input: BufReader<StdioReader>,
    output: AsyncRwTransport<RoleServer, Empty, StdioWriter>,
    /// rmcp may drop a call of `receive` at any wait, so what is half done is kept in these two.
    line: Vec<u8>,
    refusing: Option<JoinHandle<io::Result<()>>>,
    ended: Cancel,
}

impl Lines {
    /// The next line, or `None` at the end of the input. An overlong line loses its middle.
    async fn next_line(&mut self) -> Option<Vec<u8>> {
        while !self.line.ends_with(b"\n") {
            let mut chunk = (&mut self.input).take(CHUNK_BYTES);
            chunk.read_until(b'\n', &mut self.line).await.ok().filter(|length| *length > 0)?;
            if self.line.len() > LINE_BYTES + EDGE_BYTES {
                self.line.drain(LINE_BYTES..self.line.len() - EDGE_BYTES);
            }
        }
        Some(std::mem::take(&mut self.line))
    }
}

impl Transport<RoleServer> for Lines {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.output.send(message)
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            if let Some(refusing) = &mut self.refusing {
                let _ = refusing.await;
                self.refusing = None;
            }
            let Some(line) = self.next_line().await else {
                self.ended.cancel();
                return None;
            };
            match message::parse(&line, LINE_BYTES) {
                Ok(message) => return Some(message),
                Err(Refusal(answer)) => {
                    self.refusing = answer.map(|answer| tokio::spawn(self.send(*answer)));
                }
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        self.output.close().await
    }
}
