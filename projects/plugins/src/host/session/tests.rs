use std::collections::BTreeMap;

use super::*;

const MINUTE: Duration = Duration::from_secs(60);

/// How far a request had got when its host ended.
#[derive(Clone, Copy, Debug)]
enum Stage {
    HostStarting,
    Queued,
    Running,
    Overdue,
}

#[test]
fn only_a_request_that_never_started_may_be_sent_to_a_new_host() {
    let exited = || Ending::Exited("ended (exit status: 3)".to_owned());
    let cases = [
        (Stage::HostStarting, exited(), Some(Code::HostCrashed), "Node 20"),
        (Stage::Queued, exited(), None, "exit status: 3"),
        (Stage::Queued, Ending::Hung, None, "never yields"),
        (Stage::Running, exited(), Some(Code::HostCrashed), "not retried"),
        (Stage::Running, Ending::OutOfMemory(200), Some(Code::HostCrashed), "`memory_mb` (200)"),
        (Stage::Overdue, Ending::Hung, Some(Code::Timeout), "never yields"),
    ];
    for (stage, ending, code, cause) in cases {
        let (mut session, records) = (Session::new(MINUTE), &mut Records::default());
        let (sender, mut delivery) = oneshot::channel();
        let timeout = if matches!(stage, Stage::Overdue) { Duration::ZERO } else { MINUTE };
        let id = session.register(timeout, sender);
        if !matches!(stage, Stage::HostStarting) {
            session.receive(Message::Ready { pid: 1 }, records);
        }
        if matches!(stage, Stage::Running | Stage::Overdue) {
            session.receive(Message::Begun { id }, records);
        }
        session.settle_after_exit(&ending, records);
        let (found, message) = match delivery.try_recv().unwrap() {
            Delivery::NotBegun(why) => (None, why),
            Delivery::Answered(answer) => {
                answer.map_err(|it| (Some(it.code), it.message)).unwrap_err()
            }
        };
        assert!(found == code && message.contains(cause), "{stage:?}: {found:?} {message}");
    }
}

#[test]
fn a_loading_plugin_is_blamed_for_a_hang_at_once_and_for_an_exit_the_second_time() {
    let is_quarantined_after = |endings: &[Ending]| {
        let records = &mut Records::default();
        records.importing("a".to_owned(), Some(String::new()), BTreeMap::new());
        for ending in endings {
            let mut session = Session::new(MINUTE);
            session.receive(Message::Loading { plugin: Some("a".to_owned()) }, records);
            session.settle_after_exit(ending, records);
        }
        !records.quarantined().is_empty()
    };
    let exited = || Ending::Exited(String::new());
    assert!(is_quarantined_after(&[Ending::Hung]));
    assert!(!is_quarantined_after(&[exited()]));
    assert!(is_quarantined_after(&[exited(), exited()]));
}
