//! Following an agent's output, in bounded memory, to how its turn ended.

use std::time::SystemTime;

use whetstone_core::settings::{Host, Span};
use whetstone_core::{Cancel, Result, text};
use whetstone_exec::process::{Exit, Stream};

use super::transcript::Transcript;
use super::{Conversation, Ending, Event, Outcome, Turn, claude, codex};
use crate::Usage;

/// An agent that prints more than this in one turn is ended.
const MAX_OUTPUT_BYTES: usize = 256 << 20;
/// A longer line of a host's is not read as an event.
const MAX_LINE_BYTES: usize = 2 << 20;
/// How much is kept of the end of each stream. A reviewer's verdicts must fit.
const TAIL_BYTES: usize = 256 << 10;
/// `EX_TEMPFAIL`, by which a command says that it is rate limited.
const RATE_LIMITED: i32 = 75;

pub struct Listener<'a> {
    /// `None` for a command, whose output is only text.
    host: Option<Host>,
    turn: &'a Turn<'a>,
    conversation: &'a mut Conversation,
    transcript: Transcript,
    stop: &'a Cancel,
    bytes_heard: usize,
    line: Vec<u8>,
    /// Of a host, only the lines that are no events.
    stdout_tail: Vec<u8>,
    stderr_tail: Vec<u8>,
    heard: Heard,
}

/// What a host's events have told so far.
#[derive(Default)]
struct Heard {
    conversation: Option<String>,
    has_acted: bool,
    last_message: String,
    usage: Usage,
    limit_ends: Option<SystemTime>,
    end: Option<End>,
}

enum End {
    Finished,
    Failed { status: Option<u16>, message: String },
}

impl<'a> Listener<'a> {
    pub fn new(
        host: Option<Host>,
        turn: &'a Turn<'a>,
        conversation: &'a mut Conversation,
        transcript: Transcript,
        stop: &'a Cancel,
    ) -> Self {
        Self {
            host,
            turn,
            conversation,
            transcript,
            stop,
            bytes_heard: 0,
            line: Vec::new(),
            stdout_tail: Vec::new(),
            stderr_tail: Vec::new(),
            heard: Heard::default(),
        }
    }

    pub fn hear(&mut self, stream: Stream, bytes: &[u8]) {
        self.bytes_heard += bytes.len();
        if self.bytes_heard > MAX_OUTPUT_BYTES {
            return self.stop.cancel();
        }
        match (stream, self.host) {
            (Stream::Stdout, Some(host)) => {
                for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
                    self.line.extend_from_slice(piece);
                    if piece.ends_with(b"\n") || self.line.len() > MAX_LINE_BYTES {
                        self.read_line(host);
                    }
                }
            }
            (Stream::Stdout, None) => {
                self.transcript.add(bytes);
                keep_end(&mut self.stdout_tail, bytes);
                let line = bytes.trim_ascii_end().rsplit(|byte| *byte == b'\n').next();
                (self.turn.activity)(&text::decode(line.unwrap_or_default()));
            }
            (Stream::Stderr, _) => {
                self.transcript.add(bytes);
                keep_end(&mut self.stderr_tail, bytes);
            }
        }
    }

    /// Gives the outcome of a program that has ended, or that could not be started.
    pub fn conclude(mut self, exit: Result<Exit>) -> Outcome {
        if let Some(host) = self.host {
            self.read_line(host);
        }
        let ending = match exit {
            Ok(exit) => self.ending(exit),
            Err(error) => Ending::Unusable(error.message),
        };
        let Heard { conversation, has_acted, last_message, usage, .. } = self.heard;
        // A host may not have saved a conversation in which the model never spoke.
        if has_acted {
            self.conversation.id = conversation;
        }
        if self.conversation.has_begun() {
            self.conversation.used += usage;
        }
        self.transcript.end(&ending.to_string());
        let last_words = match self.host {
            Some(_) => last_message,
            None => text::decode(&self.stdout_tail).into_owned(),
        };
        Outcome { ending, last_words, usage }
    }

    fn read_line(&mut self, host: Host) {
        let events = match host {
            _ if !self.line.starts_with(b"{") => None,
            Host::Codex => codex::events(&self.line, self.conversation.used),
            Host::Claude => claude::events(&self.line, self.conversation.used),
        };
        match events {
            Some(events) => events.into_iter().for_each(|event| self.follow(event)),
            None => {
                self.transcript.add(&self.line);
                keep_end(&mut self.stdout_tail, &self.line);
            }
        }
        self.line.clear();
    }

    fn follow(&mut self, event: Event) {
        let heard = &mut self.heard;
        match event {
            Event::Began(id) => heard.conversation = Some(id),
            Event::Said(message) => {
                self.transcript.add_lines("", &message);
                (self.turn.activity)(&message);
                heard.has_acted = true;
                heard.last_message = message;
            }
            Event::Did(action) => {
                self.transcript.add_lines("$ ", &action);
                (self.turn.activity)(&action);
                heard.has_acted = true;
            }
            Event::Saw(output) => self.transcript.add_lines("  | ", &output),
            Event::Used(usage) => heard.usage += usage,
            Event::LimitEnds(time) => heard.limit_ends = Some(time),
            Event::Finished(answer) => {
                if let Some(answer) = answer.filter(|answer| *answer != heard.last_message) {
                    self.transcript.add_lines("", &answer);
                    heard.last_message = answer;
                }
                heard.end = Some(End::Finished);
            }
            Event::Failed { status, message } => heard.end = Some(End::Failed { status, message }),
        }
    }

    fn ending(&self, exit: Exit) -> Ending {
        let how = match exit {
            Exit::Cancelled if self.turn.cancel.is_cancelled() => return Ending::Cancelled,
            Exit::Cancelled => {
                let limit = MAX_OUTPUT_BYTES >> 20;
                return Ending::CutShort(format!("it was ended for printing over {limit} MiB"));
            }
            Exit::TimedOut => {
                return Ending::CutShort(format!("it was ended after {}", Span(self.turn.timeout)));
            }
            Exit::Code(code) => format!("it exited with {code}"),
            Exit::Signal(signal) => format!("signal {signal} killed it"),
        };
        match (self.host, exit) {
            (Some(_), _) => self.ending_of_host(&how),
            (None, Exit::Code(0)) => Ending::Finished,
            (None, Exit::Code(RATE_LIMITED)) => Ending::RateLimited { until: None },
            // The shell's codes for a program that it cannot run or find.
            (None, Exit::Code(126 | 127)) => Ending::Unusable(self.with_last_output(&how)),
            (None, _) => Ending::CutShort(self.with_last_output(&how)),
        }
    }

    /// A host's exit code says little, so its events decide.
    fn ending_of_host(&self, how: &str) -> Ending {
        let cause = match &self.heard.end {
            Some(End::Finished) => return Ending::Finished,
            Some(End::Failed { status: Some(429 | 529), .. }) => {
                return Ending::RateLimited { until: self.heard.limit_ends };
            }
            Some(End::Failed { status: Some(401..=403), message }) => {
                return Ending::Unusable(format!("its login failed: {}", text::clip(message, 500)));
            }
            Some(End::Failed { message, .. }) => text::clip(message, 500),
            None => self.with_last_output(&format!("{how} and gave no result")),
        };
        if self.heard.has_acted { Ending::CutShort(cause) } else { Ending::NoAnswer(cause) }
    }

    fn with_last_output(&self, how: &str) -> String {
        let tails = [&self.stderr_tail, &self.stdout_tail].map(|tail| tail.trim_ascii());
        match tails.into_iter().find(|tail| !tail.is_empty()) {
            Some(tail) => format!("{how}: {}", text::tail(&text::decode(tail), 400)),
            None => how.to_owned(),
        }
    }
}

impl std::fmt::Display for Ending {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(match self {
            Self::Finished => "it finished",
            Self::Cancelled => "it was stopped",
            Self::RateLimited { .. } => "it was rate limited",
            Self::CutShort(cause) | Self::NoAnswer(cause) | Self::Unusable(cause) => cause,
        })
    }
}

fn keep_end(tail: &mut Vec<u8>, bytes: &[u8]) {
    tail.extend_from_slice(bytes);
    if tail.len() > 2 * TAIL_BYTES {
        tail.drain(..tail.len() - TAIL_BYTES);
    }
}
