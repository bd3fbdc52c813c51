use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use whetstone_core::{Actor, ActorKind, Caller, Result};
use whetstone_store::jobs::{Attempt, Payload, Queue, Runner, Status, Work};
use whetstone_store::{Store, Transaction};
use whetstone_testkit::PATIENCE;

use crate::{Scratch, notes};

on_each_store!(
    however_many_wait_a_job_is_done_and_settled_once,
    a_job_outlasts_its_caller_reports_progress_and_stops_when_cancelled,
    a_dead_runners_job_is_taken_up_before_its_lease_ends,
    a_lapsed_lease_goes_to_another_and_the_late_result_is_refused,
    a_job_that_panics_or_keeps_killing_its_runner_is_settled_as_a_failure
);

const HOUR: Duration = Duration::from_secs(3600);

/// Shouts its payload. "wait" goes on until it is cancelled, and "panic" panics.
struct Shout(Sender<&'static str>);

#[derive(serde::Serialize, serde::Deserialize)]
struct Line {
    text: String,
}

impl Payload for Line {
    const VERSION: u32 = 1;
}

impl Work for Shout {
    type Payload = Line;
    type Output = String;

    fn run(&self, Line { text: payload }: &Line, attempt: &Attempt) -> Result<String> {
        assert_ne!(payload, "panic");
        attempt.report("working");
        self.0.send("began").unwrap();
        while payload == "wait" && !attempt.cancel.is_cancelled() {
            std::thread::sleep(Duration::from_millis(5));
        }
        self.0.send("stopped").unwrap();
        Ok(payload.to_uppercase())
    }

    fn settle(&self, tx: &Transaction, _: &str, outcome: &Result<String>) -> Result<()> {
        let text = outcome.as_deref().unwrap_or_else(|error| error.code.as_str());
        tx.execute("INSERT INTO notes SELECT count(*), $1 FROM notes", [text]).map(drop)
    }
}

fn started(scratch: &Scratch, payload: &str) -> (Store, Runner<Shout>, Receiver<&'static str>) {
    let (store, (sender, events)) = (scratch.store(), mpsc::channel());
    let runner = Runner::new(&store, &scratch.state, "shout", Shout(sender));
    assert!(
        store.write(|tx| runner.queue().start(tx, "job", &Line { text: payload.into() })).unwrap()
    );
    (store, runner, events)
}

fn caller() -> Caller {
    Caller::new(Actor { name: "tester".into(), kind: ActorKind::Name })
}

fn however_many_wait_a_job_is_done_and_settled_once(scratch: Scratch) {
    let (store, runner, events) = started(&scratch, "hello");
    assert!(
        !store.write(|tx| runner.queue().start(tx, "job", &Line { text: "other".into() })).unwrap()
    );
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| assert_eq!(runner.wait("job", &caller(), 0), Ok(Status::Ended)));
        }
    });
    assert_eq!(events.try_iter().collect::<Vec<_>>(), ["began", "stopped"]);
    assert_eq!(notes(&store), ["HELLO"]);
}

fn a_job_outlasts_its_caller_reports_progress_and_stops_when_cancelled(scratch: Scratch) {
    let (store, runner, events) = started(&scratch, "wait");
    let hasty = Caller { patient: false, ..caller() };
    assert_eq!(runner.wait("job", &hasty, 0), Ok(Status::Running));

    let (mut curious, heard) = (caller(), Arc::new(Mutex::new(Vec::new())));
    let (give_up, record) = (curious.cancel.clone(), heard.clone());
    curious.progress = Arc::new(move |note| {
        record.lock().unwrap().push(note.to_owned());
        give_up.cancel();
    });
    assert_eq!(runner.wait("job", &curious, 0), Ok(Status::Running));
    assert_eq!(*heard.lock().unwrap(), ["working"]);

    assert!(store.write(|tx| runner.queue().cancel(tx, "job")).unwrap());
    assert_eq!(events.iter().take(2).collect::<Vec<_>>(), ["began", "stopped"]);
    assert_eq!(runner.wait("job", &caller(), 0), Ok(Status::Ended));
    assert_eq!(notes(&store), [""; 0]);
}

fn a_dead_runners_job_is_taken_up_before_its_lease_ends(scratch: Scratch) {
    let (store, runner, events) = started(&scratch, "hello");
    store.write(|tx| runner.queue().lease_next(tx, HOUR)).unwrap().unwrap();
    runner.resume_orphans().unwrap();
    assert_eq!(events.recv_timeout(PATIENCE), Ok("began"));
    assert_eq!(runner.wait("job", &caller(), 0), Ok(Status::Ended));
    assert_eq!(notes(&store), ["HELLO"]);
}

fn a_lapsed_lease_goes_to_another_and_the_late_result_is_refused(scratch: Scratch) {
    let (store, ..) = started(&scratch, "hello");
    let queue = Queue::<Line>::new("shout");
    let next = |span| store.write(|tx| queue.lease_next(tx, span)).unwrap().map(|job| job.lease);
    let (late, current) = (next(Duration::ZERO).unwrap(), next(HOUR).unwrap());
    assert_eq!(next(HOUR), None);
    assert_eq!(store.write(|tx| queue.renew(tx, &late, HOUR, None)), Ok(false));
    assert_eq!(store.write(|tx| queue.finish(tx, &late)), Ok(false));
    assert_eq!(store.write(|tx| queue.finish(tx, &current)), Ok(true));
    assert_eq!(store.write(|tx| queue.finish(tx, &current)), Ok(false));
}

fn a_job_that_panics_or_keeps_killing_its_runner_is_settled_as_a_failure(scratch: Scratch) {
    let (store, runner, _) = started(&scratch, "panic");
    runner.wait("job", &caller(), 0).unwrap();

    let (_, runner, _) = started(&scratch, "hello");
    for _ in 0..10 {
        store.write(|tx| runner.queue().lease_next(tx, Duration::ZERO)).unwrap().unwrap();
    }
    runner.wait("job", &caller(), 0).unwrap();
    assert_eq!(notes(&store), ["internal", "job_abandoned"]);
}
