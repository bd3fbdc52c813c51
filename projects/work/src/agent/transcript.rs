//! What an agent was told and did, as plain text for a person.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use whetstone_core::{Context, Result};

/// What an agent prints past this many bytes is left out.
const MAX_BYTES: usize = 4 << 20;

/// Written as the agent works, so that it can be followed and survives a kill.
pub struct Transcript {
    file: File,
    room: usize,
}

impl Transcript {
    pub fn begin(path: &Path, prompt: &str) -> Result<Self> {
        let mut file = File::create(path).cannot("write", path)?;
        write!(file, "=== The prompt\n\n{prompt}\n=== The agent\n\n").cannot("write", path)?;
        Ok(Self { file, room: MAX_BYTES })
    }

    /// Adds output. A transcript that cannot be written is no reason to end the agent.
    pub fn add(&mut self, bytes: &[u8]) {
        if self.room == 0 {
            return;
        }
        let kept = &bytes[..bytes.len().min(self.room)];
        self.room -= kept.len();
        let _ = self.file.write_all(kept);
        if self.room == 0 {
            let _ = write!(
                self.file,
                "\n[The rest is left out: it is over {} MiB.]\n",
                MAX_BYTES >> 20
            );
        }
    }

    /// Adds each line of `text` after `margin`.
    pub fn add_lines(&mut self, margin: &str, text: &str) {
        if self.room > 0 {
            let lines: String = text.lines().map(|line| format!("{margin}{line}\n")).collect();
            self.add(lines.as_bytes());
        }
    }

    pub fn end(mut self, how: &str) {
        let _ = write!(self.file, "\n=== The end: {how}\n");
    }
}
