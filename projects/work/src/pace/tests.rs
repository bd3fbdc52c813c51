use std::time::UNIX_EPOCH;

use super::*;
use crate::samples::turn;

/// The second at which the shifts of these tests end.
const END: u64 = 100_000;

fn at(second: u64) -> SystemTime {
    UNIX_EPOCH + Duration::from_secs(second)
}

fn pace() -> Pace {
    Pace::new(at(END), Budget::default())
}

fn after(pace: &mut Pace, ending: Ending, second: u64) -> AfterTurn {
    pace.after_turn(Role::Worker, &turn(ending, ""), at(second))
}

fn limited(until: Option<u64>) -> Ending {
    Ending::RateLimited { until: until.map(at) }
}

/// The second at which the pause that holds at `from` ends.
fn end_of_pause(pace: &Pace, from: u64) -> u64 {
    (from..).find(|second| !pace.is_paused(at(*second))).unwrap()
}

#[test]
fn what_follows_the_first_turn() {
    let notice = "The worker hit a rate limit. Waiting 2s before starting any agent.";
    let outage = "The worker's provider failed (503). Waiting 2s before starting any agent.";
    for (ending, next) in [
        (
            Ending::Outage("503".into()),
            AfterTurn::Repeat { notice: Some(outage.into()), is_fresh: false },
        ),
        (Ending::Failed("it crashed".into()), AfterTurn::Proceed),
        (Ending::Finished, AfterTurn::Proceed),
        (Ending::CutShort("it hung".into()), AfterTurn::Proceed),
        (Ending::Cancelled, AfterTurn::Repeat { notice: None, is_fresh: false }),
        (limited(None), AfterTurn::Repeat { notice: Some(notice.into()), is_fresh: false }),
        (Ending::NoAnswer("bad flag".into()), AfterTurn::GiveUp("bad flag".into())),
        (Ending::Unusable("no login".into()), AfterTurn::GiveUp("no login".into())),
    ] {
        assert_eq!(ending.counts(), next == AfterTurn::Proceed);
        assert_eq!(after(&mut pace(), ending, 0), next);
    }
}

#[test]
fn pauses_double_up_to_a_limit_and_start_over_after_an_answer() {
    let (mut pace, mut now) = (pace(), 0);
    let mut length = |ending| {
        after(&mut pace, ending, now);
        let began = now;
        now = end_of_pause(&pace, began);
        now - began
    };
    let lengths = [(); 11].map(|()| length(limited(None)));
    assert_eq!(lengths, [2, 4, 8, 16, 32, 64, 128, 256, 512, 900, 900]);
    assert_eq!([length(Ending::Finished), length(limited(None))], [0, 2]);
}

#[test]
fn a_stated_end_is_waited_for_and_agents_share_one_pause() {
    for (limits, end) in [
        (&[Some(160)][..], 160),
        (&[Some(50)], 102),
        (&[None, None], 102),
        (&[Some(160), None, Some(130)], 160),
        (&[None, Some(160)], 160),
    ] {
        let mut pace = pace();
        limits.iter().for_each(|until| _ = after(&mut pace, limited(*until), 100));
        assert_eq!((end_of_pause(&pace, 100), pace.stopped(at(100))), (end, None), "{limits:?}");
    }
}

#[test]
fn a_limit_that_outlasts_the_shift_ends_it() {
    let mut pace = pace();
    after(&mut pace, limited(Some(3 * 24 * 3_600)), 0);
    let detail = "The worker hit a rate limit that lasts another 3days, past the end of the shift.";
    assert_eq!(pace.stopped(at(0)), Some(Stop::new(StopReason::Time, detail.into())));
}

#[test]
fn an_agent_that_has_answered_before_gets_ten_more_tries_in_new_conversations() {
    let (mut pace, silence) = (pace(), Ending::NoAnswer("offline".into()));
    after(&mut pace, Ending::Finished, 0);
    let gives_up = AfterTurn::GiveUp("offline".into());
    assert_eq!(pace.after_turn(Role::Reviewer, &turn(silence.clone(), ""), at(0)), gives_up);
    for hour in 0..10 {
        let next = after(&mut pace, silence.clone(), hour * 3_600);
        assert!(matches!(next, AfterTurn::Repeat { notice: Some(_), is_fresh: true }), "{next:?}");
    }
    assert_eq!(after(&mut pace, silence, 36_000), gives_up);
}

#[test]
fn a_spent_budget_stops_the_shift_only_when_another_turn_is_wanted() {
    for (tokens, dollars, can_afford) in [
        (None, None, true),
        (Some(201), Some(1.25), true),
        (Some(200), None, false),
        (None, Some(1.0), false),
    ] {
        let mut pace = Pace::new(at(END), Budget { tokens, dollars });
        let usage = Usage { input_tokens: 90, output_tokens: 10, cost_usd: Some(0.5) };
        for ending in [Ending::Finished, limited(None)] {
            pace.after_turn(Role::Worker, &TurnResult { usage, ..turn(ending, "") }, at(0));
        }
        assert_eq!((pace.stopped(at(0)), pace.dollars_left()), (None, dollars.map(|it| it - 1.0)));
        assert_eq!(pace.can_afford_a_turn(), can_afford);
        assert_eq!(pace.stopped(at(0)), (!can_afford).then(|| StopReason::Budget.into()));
    }
}

#[test]
fn the_first_reason_stands_unless_a_failure_follows_an_orderly_one() {
    use StopReason::*;
    for (reasons, second, reason, ends_agents) in [
        (&[][..], END - 1, None, false),
        (&[], END, Some(Time), true),
        (&[Budget], 0, Some(Budget), false),
        (&[Waiting, Budget], 0, Some(Waiting), false),
        (&[Budget], END, Some(Budget), true),
        (&[Waiting, AgentFailed], 0, Some(AgentFailed), true),
        (&[Interrupted, GateFailed], END, Some(Interrupted), true),
    ] {
        let mut pace = pace();
        reasons.iter().for_each(|reason| pace.stop((*reason).into()));
        let stopped = pace.stopped(at(second)).map(|stop| stop.reason);
        assert_eq!((stopped, pace.must_end_agents()), (reason, ends_agents), "{reasons:?}");
    }
}
