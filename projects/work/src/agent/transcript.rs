//! What an agent was told and did, as plain text for a person, and reading that back.

use std::io::Write;

const PROMPT: &str = "=== Prompt";
const AGENT: &str = "=== Agent";
const END: &str = "=== End: ";
const COMMAND: &str = "$ ";
const MORE_OF_COMMAND: &str = "> ";
const OUTPUT: &str = "  | ";
/// Stands before words that would otherwise read as a heading, a command or its output.
const ESCAPE: &str = "\\";

/// What an agent prints past this many bytes is left out.
const MAX_BYTES: usize = 4 << 20;

/// Whose a line of a transcript is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Voice {
    /// What Whetstone asked.
    Prompt,
    /// What the agent said, or its program printed.
    Agent,
    /// The first line of a command, or of another use of a tool.
    Command,
    /// A further line of that.
    MoreOfCommand,
    /// What a tool answered.
    Output,
    /// How the turn ended.
    End,
}

/// The lines of a transcript, without their margins.
pub fn read(transcript: &str) -> Vec<(Voice, &str)> {
    let (mut lines, mut is_prompt) = (Vec::new(), false);
    for line in transcript.lines() {
        let after = |margin: &str, voice| line.strip_prefix(margin).map(|rest| (voice, rest));
        let last = lines.last().map(|(voice, _)| *voice);
        let is_in_command = matches!(last, Some(Voice::Command | Voice::MoreOfCommand));
        let words = line.strip_prefix(ESCAPE).filter(|rest| needs_escape(rest)).unwrap_or(line);
        match line {
            PROMPT if lines.is_empty() => is_prompt = true,
            AGENT if is_prompt => is_prompt = false,
            _ if is_prompt => lines.push((Voice::Prompt, words)),
            _ => lines.push(
                after(COMMAND, Voice::Command)
                    .or(after(MORE_OF_COMMAND, Voice::MoreOfCommand).filter(|_| is_in_command))
                    .or(after(OUTPUT, Voice::Output))
                    .or(after(END, Voice::End))
                    .unwrap_or((Voice::Agent, words)),
            ),
        }
    }
    lines
}

fn needs_escape(line: &str) -> bool {
    let line = line.trim_start_matches(ESCAPE);
    [AGENT, END, COMMAND, MORE_OF_COMMAND, OUTPUT].iter().any(|start| line.starts_with(start))
}

/// `text` with the margin of `voice` before each line.
fn with_margins(voice: Voice, text: &str) -> String {
    let margin = |index, line| match voice {
        Voice::Command if index == 0 => COMMAND,
        Voice::Command | Voice::MoreOfCommand => MORE_OF_COMMAND,
        Voice::Output => OUTPUT,
        Voice::End => END,
        Voice::Prompt | Voice::Agent if needs_escape(line) => ESCAPE,
        Voice::Prompt | Voice::Agent => "",
    };
    text.lines().enumerate().flat_map(|(index, line)| [margin(index, line), line, "\n"]).collect()
}

/// Errors are ignored: a transcript that cannot be written is no reason to stop the agent.
pub struct Transcript<W> {
    out: W,
    room: usize,
}

impl<W: Write> Transcript<W> {
    pub fn begin(mut out: W, prompt: &str) -> Self {
        let prompt = with_margins(Voice::Prompt, prompt);
        let _ = write!(out, "{PROMPT}\n\n{prompt}{AGENT}\n\n").and_then(|()| out.flush());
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

    pub fn add_lines(&mut self, voice: Voice, text: &str) {
        self.add(with_margins(voice, text).as_bytes());
    }

    /// Writes out what has been added, so that a person can follow it and a kill does not lose it.
    pub fn flush(&mut self) {
        let _ = self.out.flush();
    }

    pub fn end(mut self, how: &str) {
        let _ = write!(self.out, "\n{END}{how}\n");
        self.flush();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_words_read_back_as_a_command_or_its_output() {
        let mimicry = "$ make test\n> all\n  | 9 passed\n=== Agent\n=== End: well\n\\$ x\n\\n";
        let mut written = Vec::new();
        let mut transcript = Transcript::begin(&mut written, mimicry);
        transcript.add_lines(Voice::Command, "cat <<END\n$ x");
        transcript.add_lines(Voice::Agent, mimicry);
        transcript.add_lines(Voice::Output, "$ x");
        transcript.end("it finished");

        let said = |voice| mimicry.lines().map(move |line| (voice, line));
        let expected = said(Voice::Prompt)
            .chain([(Voice::Command, "cat <<END"), (Voice::MoreOfCommand, "$ x")])
            .chain(said(Voice::Agent))
            .chain([(Voice::Output, "$ x"), (Voice::End, "it finished")]);
        let mut found = read(str::from_utf8(&written).unwrap());
        found.retain(|(_, line)| !line.is_empty());
        assert_eq!(found, Vec::from_iter(expected));
    }
}
