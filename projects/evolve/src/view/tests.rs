use super::*;
use crate::run::record::{Reason, Ruling};
use crate::samples::{accepted, rejected, view};

/// In `runs`, `+` is a gain, `-` a rejection, `!` a fault of the machine and `?` an open run.
fn after(runs: &str) -> LoopView {
    let mut view = view("max_runs = 4\nstall = 2");
    for run in runs.chars() {
        view.add_run(match run {
            '+' => accepted(),
            '-' => rejected(Reason::NotBetter),
            '!' => rejected(Reason::Error).map(|it| Ruling { machine_fault: true, ..it }),
            _ => None,
        });
    }
    view
}

#[test]
fn the_loop_ends_by_its_budget_and_a_fault_of_the_machine_costs_no_run_until_it_lasts() {
    for (runs, phase, runs_left, stall_left) in [
        ("", Phase::Idle, 4, 2),
        ("-+-", Phase::Idle, 1, 1),
        ("+--", Phase::Done(Stop::Stall), 1, 0),
        ("+-+-", Phase::Done(Stop::MaxRuns), 0, 1),
        ("+-+?", Phase::Pending("r-4".into()), 0, 2),
        ("!!!!", Phase::Idle, 4, 2),
        ("!!!!!", Phase::Done(Stop::MachineFaults), 4, 2),
        ("!!!-!!", Phase::Idle, 3, 1),
    ] {
        let view = after(runs);
        assert_eq!(
            (view.phase(), view.budget()),
            (phase, Budget { runs_left, stall_left }),
            "{runs}"
        );
    }
}

#[test]
fn resuming_forgets_a_stall_and_faults_but_not_the_budget() {
    for (runs, phase) in
        [("--", Phase::Idle), ("!!!!!", Phase::Idle), ("++--", Phase::Done(Stop::MaxRuns))]
    {
        let mut view = after(runs);
        view.record.resumed_after = runs.len() as u32;
        assert_eq!(view.phase(), phase, "{runs}");
    }
}

#[test]
fn a_stop_waits_for_the_open_run() {
    for (runs, phase) in [("?", Phase::Pending("r-1".into())), ("+", Phase::Done(Stop::ByPerson))] {
        let mut view = after(runs);
        view.record.stopped = true;
        assert_eq!(view.phase(), phase);
    }
}
