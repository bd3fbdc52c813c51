use whetstone_core::{Code, Error};

use super::*;
use crate::agent::claude::Claude;
use crate::agent::codex::Codex;
use crate::agent::shell::Shell;

const BEGAN: &str = "{\"type\":\"thread.started\",\"thread_id\":\"7\"}\n";
const SAID: &str =
    "{\"type\":\"item.completed\",\"item\":{\"type\":\"agent_message\",\"text\":\"Hi\"}}\n";
const COMPLETED: &str =
    "{\"type\":\"turn.completed\",\"usage\":{\"input_tokens\":9,\"output_tokens\":3}}";
const FAILED: &str = "{\"type\":\"turn.failed\",\"error\":{\"message\":\"Gone\"}}\n";
const MINUTE: Duration = Duration::from_secs(60);

/// What a turn came to, in which the program printed this. Its output arrives in small pieces.
fn listen(
    adapter: &dyn Adapter,
    conversation: &mut Conversation,
    [stdout, stderr]: [&[u8]; 2],
    exit: Exit,
) -> (TurnResult, String) {
    let mut written = Vec::new();
    let transcript = Transcript::begin(&mut written, "Work.");
    let mut listener = Listener::new(adapter, conversation, transcript, 1 << 20);
    stdout.chunks(7).for_each(|piece| _ = listener.hear(Stream::Stdout, piece));
    listener.hear(Stream::Stderr, stderr);
    let result = listener.conclude(Ok(exit), MINUTE);
    (result, text::decode(&written).into_owned())
}

fn failed(cause: &str) -> Ending {
    Ending::Failed(cause.into())
}

fn cut_short(cause: &str) -> Ending {
    Ending::CutShort(cause.into())
}

#[test]
fn a_commands_exit_says_how_it_ended() {
    for (exit, stderr, ending) in [
        (Exit::Code(0), "a warning", Ending::Finished),
        (Exit::Code(75), "", Ending::RateLimited { until: None }),
        (Exit::Code(126), "denied", Ending::Unusable("it exited with 126: denied".into())),
        (Exit::Code(127), "not found\n", Ending::Unusable("it exited with 127: not found".into())),
        (Exit::Code(1), "", failed("it exited with 1: One\nTwo")),
        (Exit::Signal(9), "Oh", failed("it was killed by signal 9: Oh")),
        (Exit::TimedOut, "", cut_short("it timed out after 1m")),
    ] {
        let output = [b"One\nTwo", stderr.as_bytes()];
        let (result, _) = listen(&Shell, &mut Conversation::default(), output, exit);
        assert_eq!((result.ending, &*result.last_words), (ending, "One\nTwo"));
    }
}

#[test]
fn a_hosts_events_say_how_it_ended_and_whether_it_can_be_resumed() {
    let no_result = "it exited with 0 and gave no result";
    for (lines, exit, ending, is_resumable) in [
        (&[BEGAN, SAID, COMPLETED][..], Exit::Code(1), Ending::Finished, true),
        (&[BEGAN, SAID, FAILED], Exit::Code(0), failed("Gone"), true),
        (&[BEGAN, FAILED], Exit::Code(1), Ending::NoAnswer("Gone".into()), false),
        (&[BEGAN, SAID], Exit::Code(0), failed(no_result), true),
        (&[BEGAN], Exit::Code(0), Ending::NoAnswer(no_result.into()), false),
        (&[BEGAN, SAID], Exit::TimedOut, cut_short("it timed out after 1m"), true),
        (&[BEGAN, SAID], Exit::Cancelled, Ending::Cancelled, true),
    ] {
        let mut conversation = Conversation::default();
        let (result, _) = listen(&Codex, &mut conversation, [lines.concat().as_bytes(), b""], exit);
        let id = is_resumable.then(|| "7".to_owned());
        assert_eq!((result.ending, conversation.id), (ending, id), "{lines:?}");
    }
}

#[test]
fn a_resumed_turn_counts_only_what_it_used_itself() {
    let mut conversation = Conversation::default();
    let mut tokens = |completed: &str| {
        let stdout = [BEGAN, SAID, completed].concat();
        listen(&Codex, &mut conversation, [stdout.as_bytes(), b""], Exit::Code(0)).0.usage.tokens()
    };
    assert_eq!([tokens(COMPLETED), tokens(&COMPLETED.replace('9', "20"))], [12, 11]);
}

#[test]
fn a_hosts_plain_text_is_in_the_transcript_but_is_never_its_answer() {
    let stdout = [BEGAN, SAID, "BLOCKED: a banner\n", COMPLETED].concat();
    let output = [stdout.as_bytes(), b"Note\n"];
    let (result, transcript) = listen(&Codex, &mut Conversation::default(), output, Exit::Code(0));
    assert_eq!(result.last_words, "Hi");
    assert_eq!(
        transcript,
        "=== Prompt\n\nWork.\n=== Agent\n\nHi\nBLOCKED: a banner\nNote\n\n=== End: it finished\n"
    );
}

#[test]
fn output_that_is_not_json_is_no_answer() {
    for host in [&Codex as &dyn Adapter, &Claude] {
        let output: [&[u8]; 2] =
            [b"<html>\xff\n{\"type\": 3}\n[\"result\"]\n{\"type\":", b"unknown flag"];
        let (result, _) = listen(host, &mut Conversation::default(), output, Exit::Code(0));
        let cause = "it exited with 0 and gave no result: unknown flag";
        assert_eq!(result.ending, Ending::NoAnswer(cause.into()));
    }
}

#[test]
fn endless_output_is_cut_off_in_bounded_memory() {
    let (mut written, mut conversation) = (Vec::new(), Conversation::default());
    let transcript = Transcript::begin(&mut written, "");
    let mut listener = Listener::new(&Codex, &mut conversation, transcript, 7 << 20);
    let piece = vec![0; 64 << 10];
    for _ in 0..=7 * 16 {
        assert!(!listener.is_flooded());
        listener.hear(Stream::Stdout, &piece);
        assert!(listener.heard.unfinished_line.len() + listener.heard.stdout_tail.len() < 3 << 20);
    }
    let result = listener.conclude(Ok(Exit::Cancelled), MINUTE);
    assert_eq!(result.ending, cut_short("it was stopped for printing more than 7 MiB"));
    assert!(written.len() < 5 << 20 && written.ends_with(b"more than 7 MiB\n"));
}

#[test]
fn a_program_that_cannot_be_started_is_unusable() {
    let mut conversation = Conversation::default();
    let listener = Listener::new(&Claude, &mut conversation, Transcript::begin(Vec::new(), ""), 1);
    let result = listener.conclude(Err(Error::new(Code::IoError, "no such file")), MINUTE);
    assert_eq!(result.ending, Ending::Unusable("no such file".into()));
}

#[test]
fn a_provider_that_fails_in_the_middle_of_a_turn_costs_no_attempt() {
    let codex = |message| [BEGAN, SAID, &FAILED.replace("Gone", message)].concat();
    let claude = |rest| {
        let said = r#"{"type":"assistant","message":{"content":"Hi"}}"#;
        format!("{said}\n{{\"type\":\"result\",\"is_error\":true,{rest}}}")
    };
    for (host, stdout) in [
        (&Codex as &dyn Adapter, codex("unexpected status 503")),
        (&Codex, codex("stream disconnected before completion")),
        (&Claude, claude(r#""api_error_status":500"#)),
        (&Claude, claude(r#""result":"API Error: Connection error.""#)),
        (&Claude, claude(r#""api_error_status":400,"result":"Credit balance is too low""#)),
    ] {
        let output = [stdout.as_bytes(), b""];
        let (result, _) = listen(host, &mut Conversation::default(), output, Exit::Code(1));
        assert!(!result.ending.counts(), "{stdout}");
    }
}
