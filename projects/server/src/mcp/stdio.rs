//! Serving on standard input and output, and leaving promptly.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::UnixStream;
use tokio::signal::unix::{SignalKind, signal};
use whetstone_core::{Cancel, Code, Error, Result};

use super::Server;

/// How long calls in flight may go on after the input ends. rmcp alone would wait five seconds.
const DRAIN: Duration = Duration::from_millis(500);

type Reader = Box<dyn AsyncRead + Send + Unpin>;
type Writer = Box<dyn AsyncWrite + Send + Unpin>;

/// Answers until the input ends or a signal asks the process to.
pub async fn serve(server: Server) -> Result<()> {
    let mut terminate = signal(SignalKind::terminate()).map_err(Error::internal)?;
    let mut interrupt = signal(SignalKind::interrupt()).map_err(Error::internal)?;
    let (reader, writer) = streams();
    let ended = Cancel::new();
    let serving = async {
        match server.serve((Watched { reader, ended: ended.clone() }, writer)).await {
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

/// A reader that tells when it has reached its end.
struct Watched {
    reader: Reader,
    ended: Cancel,
}

impl AsyncRead for Watched {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let room = buffer.remaining();
        let poll = Pin::new(&mut self.reader).poll_read(context, buffer);
        if poll.is_ready() && room > 0 && buffer.remaining() == room {
            self.ended.cancel();
        }
        poll
    }
}
