//! What an agent was told and did, as plain text for a person.

use std::io::Write;

/// What an agent prints past this many bytes is left out.
const MAX_BYTES: usize = 4 << 20;

/// Errors are ignored: a transcript that cannot be written is no reason to stop the agent.
pub struct Transcript<W> {
    out: W,
    room: usize,
}

impl<W: Write> Transcript<W> {
    pub fn begin(mut out: W, prompt: &str) -> Self {
        let _ = write!(out, "=== Prompt\n\n{prompt}\n=== Agent\n\n").and_then(|()| out.flush());
        Self { out, room: MAX_BYTES }
    }

    pub fn add(&mut self, bytes: &[u8]) {
        if self.room == 0 {
            return;
        }
        let kept = &bytes[..bytes.len().min(self.room)];
        self.room -= kept.len();
        let _ = self.out.write_all(kept);
        if self.room == 0 {
            let _ = write!(
                self.out,
                "\n[Output after the first {} MiB is left out.]\n",
                MAX_BYTES >> 20
            );
        }
    }

    /// Adds each line of `text` after `margin`.
    pub fn add_lines(&mut self, margin: &str, text: &str) {
        text.lines().for_each(|line| self.add(format!("{margin}{line}\n").as_bytes()));
    }

    /// Writes out what has been added, so that a person can follow it and a kill does not lose it.
    pub fn flush(&mut self) {
        let _ = self.out.flush();
    }

    pub fn end(mut self, how: &str) {
        let _ = write!(self.out, "\n=== End: {how}\n");
        self.flush();
    }
}
