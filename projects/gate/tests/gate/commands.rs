use std::time::Duration;

use whetstone_core::settings::Pattern;
use whetstone_core::{Cancel, Code, Digest, Fault};
use whetstone_gate::{Failure, Request, Side, Step, Verdict, Watcher, compare, log};

use crate::support::{Repo, output, run, step};

#[test]
fn each_way_to_end_has_its_verdict() {
    let repo = Repo::new("echo a > spec");
    let pattern = Pattern::try_from("^[1-9] passing$".to_owned()).unwrap();
    let matching = |run| Step { must_match: Some(&pattern), ..step(run) };
    let cases = [
        (matching("echo 2 passing >&2; touch spec"), Verdict::Pass, None, Some(0)),
        (matching("echo 0 passing"), Verdict::Fail, Some(Failure::NoMatch), Some(0)),
        (matching("echo 2 passing; exit 3"), Verdict::Fail, Some(Failure::Exit), Some(3)),
        (step("kill -KILL $$"), Verdict::Fail, Some(Failure::Exit), None),
        (
            Step { timeout: Duration::from_millis(50), ..step("trap 'exit 0' TERM; sleep 600") },
            Verdict::Error,
            Some(Failure::Timeout),
            None,
        ),
        (step("echo b > spec"), Verdict::Fail, Some(Failure::ProtectedPath), Some(0)),
    ];
    let judge = repo.judge("gate.protected = ['spec']");
    let checkout = judge.checkout(&repo.head(), Side::Candidate).unwrap();
    for (step, verdict, failure, code) in cases {
        let found = checkout.run(&step, &Cancel::new()).unwrap();
        let found = (found.outcome.verdict, found.outcome.failure, found.outcome.exit_code);
        assert_eq!(found, (verdict, failure, code), "{}", step.run);
    }
}

#[test]
fn a_failed_setup_is_an_error_for_every_step_and_cancelling_is_no_evidence() {
    let repo = Repo::new("");
    let (base, candidate) = (repo.head(), repo.commit("echo new > file"));
    let checks = "gate.check = [{id = 'a', run = 'true'}, {id = 'b', run = 'true'}]";
    let judge = repo.judge(&format!("gate.setup = 'echo broken; false'\n{checks}"));
    let plan = Request::new(&base, &candidate);
    let watcher = Watcher { cancel: &Cancel::new(), progress: &|_| {} };
    let commands = compare(&judge, &plan, watcher).unwrap().commands.into_values();
    let found = commands.map(|it| (it.evidence.outcome.verdict, it.evidence.outcome.log_tail));
    assert_eq!(found.collect::<Vec<_>>(), vec![(Verdict::Error, "broken\n".to_owned()); 2]);
    watcher.cancel.cancel();
    let cancelled = compare(&judge, &plan, watcher).err().unwrap();
    assert!(matches!(cancelled, Fault::Machine(error) if error.code == Code::Cancelled));
}

#[test]
fn a_flood_is_capped_yet_searched_whole_and_paged() {
    let repo = Repo::new("");
    let judge = repo.judge("");
    let checkout = judge.checkout(&repo.head(), Side::Base).unwrap();
    let pattern = Pattern::try_from("^700000$".to_owned()).unwrap();
    let flood = Step { must_match: Some(&pattern), ..step("seq 1500000") };
    let evidence = checkout.run(&flood, &Cancel::new()).unwrap();
    let text = log::read(&evidence.log_path).unwrap();
    assert_eq!(evidence.outcome.verdict, Verdict::Pass);
    assert_eq!(evidence.log_sha256, Digest::of(&text).hex());
    assert!(text.len() < 4 << 20 && text.starts_with("1\n2\n") && !text.contains("\n700000\n"));
    assert!(text.contains(" bytes left out]\n") && text.ends_with(&evidence.outcome.log_tail));

    let text = "é\u{1}".repeat(9000);
    let (mut paged, mut cursor) = (String::new(), Some("0".to_owned()));
    while let Some(start) = cursor {
        let page = log::page(&text, Some(&start)).unwrap();
        assert!(whetstone_core::page::json_size(&page) < 12_100);
        paged += &page.text;
        cursor = page.next_cursor;
    }
    assert!(paged == text);
    assert_eq!(log::page(&text, Some("1")).unwrap_err().code, Code::InvalidArguments);
}

#[test]
fn a_denied_write_names_the_setting() {
    let repo = Repo::new("");
    let judge = repo.judge("");
    let checkout = judge.checkout(&repo.head(), Side::Base).unwrap();
    for target in [checkout.dir().with_file_name("control/config"), repo.root.join("file")] {
        let outcome = run(&checkout, &format!("echo > '{}'", target.display())).outcome;
        assert!(outcome.confined && outcome.hint.unwrap().contains("`writable = ["));
    }
}

#[test]
fn what_a_sealed_checkout_prints_or_writes_reaches_nobody() {
    let repo = Repo::new("");
    let judge = repo.judge("");
    let sealed = judge.sealed_checkout(&repo.head(), Side::Candidate).unwrap();
    let evidence = run(&sealed, "echo secret > copy; cat copy");
    assert_eq!(evidence.outcome.verdict, Verdict::Pass);
    assert_eq!(evidence.outcome.log_tail + &log::read(&evidence.log_path).unwrap(), "");
    let open = judge.checkout(&repo.head(), Side::Candidate).unwrap();
    let read = format!("cat '{}/copy' 2> /dev/null || echo denied", sealed.dir().display());
    assert_eq!(output(&open, &read), "denied");
}
