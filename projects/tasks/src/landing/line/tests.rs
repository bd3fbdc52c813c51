//! Random nights, in which a tree is a set of tasks and some sets fail.

use super::*;

const TASKS: usize = 12;

/// One bit for each task.
type Work = u32;

enum State {
    Waiting,
    Judging { seat: String, onto: Work },
    Judged { seat: String, onto: Work, passes: bool },
    Landed,
    Blamed,
}

fn tree(work: Work) -> Tree {
    serde_json::from_value(format!("{work:040x}").into()).unwrap()
}

fn work_in(tree: &Tree) -> Work {
    Work::from_str_radix(tree.as_str(), 16).unwrap()
}

#[test]
fn what_lands_was_judged_on_the_branch_and_only_who_fails_there_is_blamed() {
    let (mut blamed, mut judged_again) = (0, 0);
    for seed in 0..500 {
        let mut random = fastrand::Rng::with_seed(seed);
        // Each is one task that fails by itself, or two that fail together.
        let faults: Vec<Work> =
            (0..3).map(|_| 1 << random.usize(..TASKS) | 1 << random.usize(..TASKS)).collect();
        let passes = |work: Work| faults.iter().all(|fault| work & fault != *fault);
        let (mut line, mut branch, mut seats) = (Line::default(), 0, 0);
        let mut history = vec![branch];
        let mut states: Vec<_> = (0..TASKS).map(|_| State::Waiting).collect();

        while states.iter().any(|it| !matches!(it, State::Landed | State::Blamed)) {
            let task = random.usize(..TASKS);
            let own = 1 << task;
            states[task] = match std::mem::replace(&mut states[task], State::Waiting) {
                State::Waiting => {
                    let last = line.hopefuls().last().and_then(|it| it.tree.as_ref());
                    let onto = last.map_or(branch, work_in);
                    seats += 1;
                    let (seat, tree) = (seats.to_string(), Some(tree(onto | own)));
                    line.join(Entry { seat: seat.clone(), task: task.to_string().into(), tree });
                    State::Judging { seat, onto }
                }
                // Its process dies, and its job is done again.
                State::Judging { seat, .. } | State::Judged { seat, .. }
                    if random.u8(..30) == 0 =>
                {
                    line.give_up(&seat);
                    line.leave(&seat);
                    State::Waiting
                }
                State::Judging { seat, onto } => {
                    if !passes(onto | own) {
                        line.give_up(&seat);
                    }
                    State::Judged { seat, onto, passes: passes(onto | own) }
                }
                State::Judged { seat, onto, passes } => match line.standing(&seat) {
                    Standing::Behind(_) => State::Judged { seat, onto, passes },
                    Standing::Out => {
                        judged_again += 1;
                        State::Waiting
                    }
                    Standing::Front if passes => {
                        assert_eq!(onto, branch, "seed {seed}: it was judged on something else");
                        branch = onto | own;
                        history.push(branch);
                        line.leave(&seat);
                        State::Landed
                    }
                    Standing::Front => {
                        assert!(
                            history.contains(&onto),
                            "seed {seed}: blamed for what never landed"
                        );
                        line.leave(&seat);
                        blamed += 1;
                        State::Blamed
                    }
                },
                over => over,
            };
        }
        assert!(history.iter().all(|work| passes(*work)), "seed {seed}");
        assert_eq!(line.seats(), [""; 0], "seed {seed}");
    }
    assert!(blamed > 500 && judged_again > 500, "{blamed} blamed, {judged_again} judged again");
}
