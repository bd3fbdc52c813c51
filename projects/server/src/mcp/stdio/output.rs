//! Writing one message a line.
//!
//! rmcp's own writer would have every message's serializer compiled a second time, for a buffer
//! that is slower to fill.

use std::collections::VecDeque;
use std::io;

use serde::Serialize;
use tokio::io::{AsyncWrite, AsyncWriteExt};

/// A large message does not keep its memory.
const KEPT_BYTES: usize = 1 << 16;

pub type Writer = Box<dyn AsyncWrite + Send + Unpin>;

pub struct Output {
    writer: Writer,
    /// rmcp may drop a call of `send` at any wait. The rest of its line goes before the next.
    unsent: VecDeque<u8>,
}

impl Output {
    pub fn new(writer: Writer) -> Self {
        Self { writer, unsent: VecDeque::new() }
    }

    pub async fn send(&mut self, message: impl Serialize) -> io::Result<()> {
        self.unsent.extend(serde_json::to_vec(&message)?);
        self.unsent.push_back(b'\n');
        self.flush().await
    }

    pub async fn flush(&mut self) -> io::Result<()> {
        self.writer.write_all_buf(&mut self.unsent).await?;
        self.unsent.shrink_to(KEPT_BYTES);
        self.writer.flush().await
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::AsyncReadExt;

    use super::*;

    #[tokio::test]
    async fn a_line_that_was_abandoned_halfway_is_finished_before_the_next() {
        let (writer, mut reader) = tokio::io::duplex(4);
        let mut output = Output::new(Box::new(writer));
        tokio::select! {
            biased;
            _ = output.send("longer than the pipe") => panic!("nobody has read yet"),
            () = std::future::ready(()) => {}
        }

        let mut written = String::new();
        let send_and_close = async move { output.send("next").await };
        let (sent, read) = tokio::join!(send_and_close, reader.read_to_string(&mut written));

        sent.and(read).unwrap();
        assert_eq!(written, "\"longer than the pipe\"\n\"next\"\n");
    }
}
