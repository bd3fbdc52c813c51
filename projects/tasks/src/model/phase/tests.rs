use super::*;

const TRIGGERS: [Trigger; 18] = [
    Trigger::Claim,
    Trigger::Submit,
    Trigger::Decide(Decision::Pass),
    Trigger::Decide(Decision::Review),
    Trigger::Decide(Decision::Fail),
    Trigger::JobFailed,
    Trigger::MergePassed,
    Trigger::Leave,
    Trigger::Release,
    Trigger::Expire,
    Trigger::SetAside,
    Trigger::Retry,
    Trigger::Revive,
    Trigger::Reject,
    Trigger::Recall,
    Trigger::Revise,
    Trigger::Cancel,
    Trigger::Reopen,
];

struct Move {
    from: Phase,
    trigger: Trigger,
    terms: Terms,
    to: Phase,
    effects: Vec<Effect>,
}

/// Every step that is allowed, under any terms.
fn moves() -> Vec<Move> {
    let mut moves = Vec::new();
    for &from in Phase::VARIANTS {
        for trigger in TRIGGERS {
            for (lands, has_holder_left) in
                [(false, false), (false, true), (true, false), (true, true)]
            {
                let terms = Terms { lands, has_holder_left };
                if let Some((to, effects)) = step(from, trigger, terms) {
                    moves.push(Move { from, trigger, terms, to, effects });
                }
            }
        }
    }
    moves
}

#[test]
fn each_phase_allows_these_triggers_and_no_others() {
    let allowed = |phase| {
        let next =
            |trigger| Some(format!("{trigger:?}>{:?}", step(phase, trigger, Terms::default())?.0));
        TRIGGERS.into_iter().filter_map(next).collect::<Vec<_>>().join(" ")
    };
    let judged = "Submit>Judging Decide(Pass)>Accepted Decide(Review)>Review Decide(Fail)>Working";
    let (given_up, changed) = ("SetAside>SetAside Recall>Open", "Revise>Open Cancel>Cancelled");
    let ended = format!("Release>Open {given_up} {changed}");
    let table = [
        (Phase::Open, format!("Claim>Working Revive>Review {changed}")),
        (Phase::SetAside, format!("Claim>Working Retry>Open Revive>Review {changed}")),
        (
            Phase::Working,
            format!("{judged} Leave>Open Release>Open Expire>Open {given_up} {changed}"),
        ),
        (Phase::Judging, format!("{judged} JobFailed>Working Leave>Judging {ended}")),
        (Phase::Review, format!("{judged} Leave>Review {ended}")),
        (
            Phase::Landing,
            format!("{judged} JobFailed>Working MergePassed>Accepted Leave>Landing {ended}"),
        ),
        (Phase::Accepted, "Leave>Accepted Reject>Open Recall>Open".to_owned()),
        (Phase::Cancelled, "Reopen>Open".to_owned()),
        (Phase::ImportedAsDone, String::new()),
    ];
    assert_eq!(table.len(), Phase::VARIANTS.len());
    for (phase, expected) in table {
        assert_eq!(allowed(phase), expected, "{phase:?}");
    }
}

#[test]
fn only_a_pass_of_the_policy_leads_to_acceptance_and_where_it_lands_only_through_its_merge() {
    for Move { from, trigger, terms, to, effects } in
        moves().into_iter().filter(|it| it.from != it.to)
    {
        let is_pass = trigger == Trigger::Decide(Decision::Pass);
        let is_merged = (from, trigger) == (Phase::Landing, Trigger::MergePassed);
        assert_eq!(to == Phase::Landing, is_pass && terms.lands, "{from:?} {trigger:?}");
        assert_eq!(
            to == Phase::Accepted,
            (is_pass && !terms.lands) || is_merged,
            "{from:?} {trigger:?}"
        );
        assert_eq!(effects.contains(&Effect::Accept), to == Phase::Accepted);
    }
}

#[test]
fn a_job_runs_exactly_in_the_phases_that_wait_for_one() {
    for Move { from, trigger, to, effects, .. } in moves() {
        let has_job = effects.iter().fold(from.has_job(), |has_job, effect| match effect {
            Effect::StartJob => true,
            Effect::FinishJob | Effect::EndClaim(_) => false,
            Effect::Record(_) | Effect::Accept => has_job,
        });
        assert_eq!(has_job, to.has_job(), "{from:?} {trigger:?}");
    }
}

#[test]
fn no_claim_outlives_its_task_being_held() {
    for Move { from, trigger, to, effects, .. } in moves() {
        if from.state().is_held() && !to.state().is_held() {
            let ends = |effect: &Effect| matches!(effect, Effect::EndClaim(_) | Effect::Accept);
            assert!(effects.iter().any(ends), "{from:?} {trigger:?}");
        }
    }
}

#[test]
fn a_failure_opens_a_task_whose_holder_has_left() {
    let terms = Terms { lands: true, has_holder_left: true };
    let failures = [
        (Phase::Judging, Trigger::Decide(Decision::Fail)),
        (Phase::Review, Trigger::Decide(Decision::Fail)),
        (Phase::Landing, Trigger::JobFailed),
    ];
    for (phase, trigger) in failures {
        assert_eq!(step(phase, trigger, terms).unwrap().0, Phase::Open);
    }
}
