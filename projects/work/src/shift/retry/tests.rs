use serde_json::json;

use super::*;
use crate::samples::{CLAIM, Sample, assert_has, pending, ran, reviewed, turn, waived};
use crate::usage::Usage;

/// `-a` is a failure of the tree `a`, and `~a` a failure of its merge.
fn result(word: &str) -> AttemptResult {
    match word {
        "landed" => AttemptResult::Landed,
        "review" => AttemptResult::InReview,
        "blocked" => AttemptResult::Blocked("no\0 key".into()),
        failure => AttemptResult::Failed(Failure {
            identity: failure[1..].into(),
            summary: format!("{failure} failed"),
            details: format!("mend {failure}"),
            is_merge: failure.starts_with('~'),
        }),
    }
}

fn read(sample: &Sample) -> Result<AttemptResult, Fault> {
    AttemptResult::read(&sample.history(), &CLAIM.to_owned().into(), Some("Merged in.".into()))
}

fn failure(result: Result<AttemptResult, Fault>) -> Failure {
    let Ok(AttemptResult::Failed(failure)) = result else { panic!("{result:?}") };
    failure
}

#[test]
fn a_task_is_tried_again_until_one_of_these() {
    let aside = |reason, text: &str| Step::SetAside(NeedsPerson { reason, text: text.into() });
    for (allowed, results, last) in [
        (3, "landed", Step::Leave),
        (3, "-a -b review", Step::Leave),
        (3, "-a blocked", aside(Setback::Blocked, "no key")),
        (1, "-a", aside(Setback::Attempts, "-a failed")),
        (3, "-a -b -c", aside(Setback::Attempts, "-c failed")),
        (3, "-a -a", aside(Setback::NoProgress, "-a failed")),
        (3, "-a -b -a", aside(Setback::NoProgress, "-a failed")),
        (1, "~a ~b ~c ~d ~e landed", Step::Leave),
        (1, "~a ~b ~c ~d ~e ~f", aside(Setback::Attempts, "~f failed")),
        (2, "~a -b ~c -d", aside(Setback::Attempts, "-d failed")),
        (3, "~a ~a", aside(Setback::NoProgress, "~a failed")),
    ] {
        let words: Vec<_> = results.split(' ').collect();
        let (end, earlier) = words.split_last().unwrap();
        let mut tries = Tries::new(allowed, false);
        for word in earlier {
            assert_eq!(tries.after(result(word)), Step::Retry(format!("mend {word}")), "{results}");
        }
        assert_eq!((tries.number() as usize, tries.after(result(end))), (words.len(), last));
    }
}

#[test]
fn the_tasks_state_gives_the_result() {
    let after = |state| Sample::open("t").submitted(state, &[pending("c1")]);
    for (sample, expected) in [
        (after("accepted").landed(), Ok(AttemptResult::Landed)),
        (after("review"), Ok(AttemptResult::InReview)),
        (after("accepted"), Ok(AttemptResult::WaitsToLand)),
        (after("verifying"), Err(Code::Cancelled)),
        (after("cancelled").with("execution", json!(null)), Err(Code::LeaseLost)),
    ] {
        let code = |fault| match fault {
            Fault::Machine(error) => error.code,
            blamed => panic!("{blamed:?}"),
        };
        assert_eq!(read(&sample).map_err(code), expected);
    }
}

#[test]
fn a_failure_names_what_failed_and_nothing_else() {
    let evidence = [
        ran("c1", "pass", ""),
        ran("gate:lint", "fail", "answer.txt:TODO"),
        waived(ran("gate:slow", "fail", "")),
        reviewed("c2", "fail", "Say why."),
    ];
    let failed = failure(read(&Sample::open("t").submitted("claimed", &evidence)));
    assert_eq!(failed.summary, "gate:lint: it exited with 1; c2: critic: Say why.");
    assert_has(&failed.details, &["gate:lint failed", "answer.txt:TODO", "Say why.", "Merged in."]);
    assert_eq!((failed.identity, failed.is_merge), (format!("{:f<40}", 1), false));
}

#[test]
fn only_a_fault_of_the_change_costs_an_attempt() {
    let with_problem = |code, blame| {
        let problem = json!({"code": code, "message": "Oh.", "blame": blame});
        read(&Sample::open("t").submitted("claimed", &[]).with_attempt("problem", problem))
    };
    for (code, is_merge) in
        [("merge_conflict", true), ("merge_failed", true), ("not_descendant", false)]
    {
        let failed = failure(with_problem(code, "change"));
        assert_eq!((&*failed.summary, failed.is_merge), ("Oh.", is_merge));
    }
    let git = Error::new(Code::GitFailed, "Oh.");
    assert_eq!(with_problem("git_failed", "machine"), Err(Fault::Machine(git.clone())));
    assert_eq!(AttemptResult::of_refusal(git.clone().into()), Err(Fault::Machine(git.clone())));
    assert_eq!(failure(AttemptResult::of_refusal(Fault::Change(git))).summary, "Oh.");
}

#[test]
fn changing_nothing_twice_is_no_progress_however_the_turns_ended() {
    let nothing = |base: &str, ending| {
        let refusal = Fault::Change(Error::new(Code::NoChange, base));
        AttemptResult::of_refusal(refusal).unwrap().given(&ending)
    };
    let mut tries = Tries::new(3, false);
    let Step::Retry(told) = tries.after(nothing("a", Ending::CutShort("it hung".into()))) else {
        panic!("the first attempt was the last")
    };
    assert_has(&told, &["did not finish: it hung", "no files were changed"]);
    let text = "no files were changed (the agent did not finish: it crashed)".to_owned();
    assert_eq!(
        tries.after(nothing("b", Ending::Failed("it crashed".into()))),
        Step::SetAside(NeedsPerson { reason: Setback::NoProgress, text })
    );
}

#[test]
fn an_agent_shows_that_it_works_by_a_new_change_or_by_its_models_answer() {
    let (crashed, nothing) = (Ending::Failed("expired".into()), format!("-{NO_CHANGE}"));
    for (has_kept_work, earlier, now, ending, output_tokens, shows_work) in [
        (false, None, "landed", &crashed, 0, true),
        (false, None, "blocked", &Ending::Finished, 0, true),
        (false, Some("-a"), "-b", &crashed, 0, true),
        (false, Some("-a"), "-a", &crashed, 0, false),
        (false, None, &nothing, &crashed, 9, false),
        (false, None, &nothing, &Ending::Finished, 0, false),
        (false, None, &nothing, &Ending::Finished, 9, true),
        (true, None, "-a", &crashed, 0, false),
        (true, None, "-a", &Ending::Finished, 0, true),
    ] {
        let mut tries = Tries::new(3, has_kept_work);
        earlier.inspect(|word| _ = tries.after(result(word)));
        let usage = Usage { output_tokens, ..Usage::default() };
        let turn = TurnResult { usage, ..turn(ending.clone(), "") };
        assert_eq!(tries.shows_work(&result(now), &turn), shows_work, "{now} {turn:?}");
    }
}
