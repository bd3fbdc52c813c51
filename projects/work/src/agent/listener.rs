//! Following an agent's output, in bounded memory, to how its turn ended.

use std::io::Write;
use std::time::{Duration, SystemTime};

use whetstone_core::settings::Span;
use whetstone_core::{Result, text};
use whetstone_exec::process::{Exit, Stream};

use super::adapter::{Adapter, End, Event, Exited};
use super::transcript::{Transcript, Voice};
use super::turn::{Conversation, Ending, TurnResult};
use crate::usage::Usage;

/// A longer line is not read as an event.
const MAX_LINE_BYTES: usize = 2 << 20;
/// How much is kept of the end of each stream. A reviewer's verdicts must fit.
const TAIL_BYTES: usize = 256 << 10;

pub struct Listener<'a, W> {
    adapter: &'a dyn Adapter,
    conversation: &'a mut Conversation,
    transcript: Transcript<W>,
    max_bytes: usize,
    heard: Heard,
}

#[derive(Default)]
struct Heard {
    bytes: usize,
    unfinished_line: Vec<u8>,
    /// Only the lines that are not events.
    stdout_tail: Vec<u8>,
    stderr_tail: Vec<u8>,
    /// The latest sign of what the agent is doing.
    activity: Vec<u8>,
    conversation: Option<String>,
    has_acted: bool,
    last_words: String,
    usage: Usage,
    limit_ends: Option<SystemTime>,
    end: Option<End>,
}

impl<'a, W: Write> Listener<'a, W> {
    pub fn new(
        adapter: &'a dyn Adapter,
        conversation: &'a mut Conversation,
        transcript: Transcript<W>,
        max_bytes: usize,
    ) -> Self {
        Self { adapter, conversation, transcript, max_bytes, heard: Heard::default() }
    }

    /// Takes in some output. Returns what the agent is doing now, if the output shows that.
    pub fn hear(&mut self, stream: Stream, bytes: &[u8]) -> Option<String> {
        self.heard.bytes += bytes.len();
        match stream {
            _ if self.is_flooded() => return None,
            Stream::Stdout => {
                for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
                    self.heard.unfinished_line.extend_from_slice(piece);
                    if piece.ends_with(b"\n") || self.heard.unfinished_line.len() > MAX_LINE_BYTES {
                        self.finish_line();
                    }
                }
            }
            Stream::Stderr => {
                self.transcript.add(bytes);
                keep_end(&mut self.heard.stderr_tail, bytes);
            }
        }
        self.transcript.flush();
        let activity = std::mem::take(&mut self.heard.activity);
        Some(text::decode(activity.trim_ascii()).into_owned()).filter(|doing| !doing.is_empty())
    }

    /// Whether the agent has printed so much that it must be stopped.
    pub fn is_flooded(&self) -> bool {
        self.heard.bytes > self.max_bytes
    }

    /// The result of a program that has ended, or that could not be started.
    pub fn conclude(mut self, exit: Result<Exit>, timeout: Duration) -> TurnResult {
        self.finish_line();
        let ending = match exit {
            Ok(exit) => self.ending(exit, timeout),
            Err(error) => Ending::Unusable(error.message),
        };
        let Heard { conversation, has_acted, last_words, usage, .. } = self.heard;
        // A host may not have saved a conversation in which the model never spoke.
        if has_acted {
            self.conversation.id = conversation;
        }
        if self.conversation.id.is_some() {
            self.conversation.used += usage;
        }
        self.transcript.end(&ending.to_string());
        TurnResult { ending, last_words, usage }
    }

    fn finish_line(&mut self) {
        let line = &self.heard.unfinished_line;
        match self.adapter.read_line(line, self.conversation.used) {
            Some(events) => events.into_iter().for_each(|event| self.follow(event)),
            None => {
                self.transcript.add(line);
                keep_end(&mut self.heard.stdout_tail, line);
                self.heard.activity.clone_from(line);
            }
        }
        self.heard.unfinished_line.clear();
    }

    fn follow(&mut self, event: Event) {
        let heard = &mut self.heard;
        heard.has_acted |= matches!(event, Event::Said(_) | Event::Did(_) | Event::Answered(_));
        match event {
            Event::Began(id) => heard.conversation = Some(id),
            Event::Said(message) => {
                self.transcript.add_lines(Voice::Agent, &message);
                heard.activity = message.clone().into();
                heard.last_words = message;
            }
            Event::Did(action) => {
                self.transcript.add_lines(Voice::Command, &action);
                heard.activity = action.into();
            }
            Event::Saw(output) => self.transcript.add_lines(Voice::Output, &output),
            Event::Answered(answer) => heard.last_words = answer,
            Event::Used(usage) => heard.usage += usage,
            Event::LimitEnds(time) => heard.limit_ends = Some(time),
            Event::Ended(end) => heard.end = Some(end),
        }
    }

    fn ending(&mut self, exit: Exit, timeout: Duration) -> Ending {
        let how = match exit {
            Exit::Code(code) => format!("it exited with {code}"),
            Exit::Signal(signal) => format!("it was killed by signal {signal}"),
            Exit::TimedOut => format!("it timed out after {}", Span(timeout)),
            Exit::Cancelled if self.is_flooded() => {
                format!("it was stopped for printing more than {} MiB", self.max_bytes >> 20)
            }
            Exit::Cancelled => return Ending::Cancelled,
        };
        let cause = format!("{how}{}", self.last_output());
        let stdout = text::decode(&self.heard.stdout_tail).into_owned();
        for event in self.adapter.read_exit(&Exited { exit, cause: &cause, stdout: &stdout }) {
            self.follow(event);
        }
        if matches!(exit, Exit::TimedOut | Exit::Cancelled) {
            return Ending::CutShort(how);
        }
        let no_result = || End::Failed(format!("{how} and gave no result{}", self.last_output()));
        match self.heard.end.clone().unwrap_or_else(no_result) {
            End::Finished => Ending::Finished,
            End::RateLimited => Ending::RateLimited { until: self.heard.limit_ends },
            End::Unusable(cause) => Ending::Unusable(cause),
            End::Failed(cause) if self.heard.has_acted => Ending::Failed(cause),
            End::Outage(cause) if self.heard.has_acted => Ending::Outage(cause),
            End::Failed(cause) | End::Outage(cause) => Ending::NoAnswer(cause),
        }
    }

    /// A colon and the end of what the program printed, or nothing.
    fn last_output(&self) -> String {
        let tails = [&self.heard.stderr_tail, &self.heard.stdout_tail].map(|it| it.trim_ascii());
        let tail = tails.into_iter().find(|tail| !tail.is_empty());
        tail.map(|tail| format!(": {}", text::tail(&text::decode(tail), 400))).unwrap_or_default()
    }
}

fn keep_end(tail: &mut Vec<u8>, bytes: &[u8]) {
    tail.extend_from_slice(bytes);
    if tail.len() > 2 * TAIL_BYTES {
        tail.drain(..tail.len() - TAIL_BYTES);
    }
}

#[cfg(test)]
mod tests;
