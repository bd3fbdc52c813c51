//! A Bridge worker's loop: lease a job, do it, hand it in. It only ever dials out.

mod client;

use std::io::{self, Write};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use serde::de::IgnoredAny;
use whetstone_core::{Code, Result};
use whetstone_store::jobs::{Attempt, Lease};
use whetstone_tasks::TaskId;
use whetstone_tasks::history::History;
use whetstone_tasks::team::bridge::{Ask, Assignment, Delivery, Goal, Offer, Records, Renewal};
use whetstone_tasks::team::shift::{Answer, Call, Opinion};
use whetstone_tasks::team::worker::Worker;

pub use client::{Client, is_refusal};

/// An idle worker asks again after the first of these, and backs off to the second.
const PAUSES: (Duration, Duration) = (Duration::from_millis(50), Duration::from_secs(1));
const TIDY_EVERY: Duration = Duration::from_hours(1);

/// A worker, with its way to the servers.
pub struct Bridge {
    /// Calls the team's servers.
    pub client: Client,
    /// Does the jobs.
    pub worker: Worker,
    /// How long a job stays this worker's without a renewal.
    pub lease_s: u32,
}

impl Bridge {
    /// Works until its token is refused or, with `until_idle`, until no job waits.
    pub fn run(&self, until_idle: bool) -> Result<()> {
        let (mut pause, mut tidied) = (PAUSES.0, None::<Instant>);
        loop {
            if tidied.is_none_or(|last| last.elapsed() >= TIDY_EVERY) {
                self.worker.tidy(&|task| self.history(task))?;
                tidied = Some(Instant::now());
            }
            let offer = self.client.post("jobs/lease", &Ask { lease_s: self.lease_s });
            let outcome = offer.and_then(|Offer { job }| job.map(|job| self.work(job)).transpose());
            match outcome {
                Ok(Some(())) => {
                    pause = PAUSES.0;
                    continue;
                }
                Ok(None) if until_idle => return Ok(()),
                Ok(None) => {}
                Err(error) if until_idle || is_refusal(&error) => return Err(error),
                Err(error) => tracing::warn!("{error}"),
            }
            std::thread::sleep(pause);
            pause = PAUSES.1.min(pause * 2);
        }
    }

    fn work(&self, Assignment { lease, job }: Assignment) -> Result<()> {
        let (attempt, (working, finished)) = (Attempt::default(), mpsc::channel());
        let delivered = std::thread::scope(|scope| {
            scope.spawn(|| self.keep(&lease, &attempt, finished));
            let _working = working;
            let briefing =
                self.client.get(&format!("workflows/{}?attempt={}", job.task, job.attempt))?;
            let load = |task: &TaskId| self.history(task);
            let outcome = self.worker.work(&job, &briefing, &load, &attempt)?;
            self.client
                .post::<IgnoredAny>("jobs/finish", &Delivery { lease: lease.clone(), outcome })
        });
        let ending = match delivered {
            Ok(_) => "result sent",
            Err(error) if error.code == Code::LeaseLost || attempt.cancel.is_cancelled() => {
                "stopped, because the job was cancelled or went to another worker"
            }
            Err(error) => return Err(error),
        };
        let (task, candidate) = (&job.task, job.candidate.short());
        let doing = if matches!(job.goal, Goal::Land(_)) { "landing" } else { "checking" };
        let _ = writeln!(
            io::stderr(),
            "{doing} {task}, attempt {} at {candidate}: {ending}",
            job.attempt
        );
        Ok(())
    }

    fn history(&self, task: &TaskId) -> Result<Option<History>> {
        Ok(self.client.post::<Records>("records", task)?.history)
    }

    /// Renews a lease until `finished` closes, and cancels the attempt if the lease is lost.
    fn keep(&self, lease: &Lease, attempt: &Attempt, finished: Receiver<()>) {
        let beat = (Duration::from_secs(self.lease_s.into()) / 4).min(Duration::from_secs(2));
        while finished.recv_timeout(beat) == Err(RecvTimeoutError::Timeout) {
            let renewal =
                Renewal { lease: lease.clone(), lease_s: self.lease_s, note: attempt.take_note() };
            let renewed = self.client.post::<IgnoredAny>("jobs/renew", &renewal);
            if renewed.is_err_and(|error| error.code == Code::LeaseLost || is_refusal(&error)) {
                return attempt.cancel.cancel();
            }
        }
    }
}

/// The way of a shift to the team's servers.
pub struct ShiftClient {
    /// Bears an `agent` token.
    pub agent: Client,
    /// Bears a `reviewer` token, if an agent reviews or examines.
    pub reviewer: Option<Client>,
}

impl whetstone_work::queue::remote::Server for ShiftClient {
    fn call(&self, call: &Call) -> Result<Answer> {
        self.agent.post("shifts/call", call)
    }

    fn review(&self, opinion: &Opinion) -> Result<Answer> {
        let reviewer = self.reviewer.as_ref().ok_or_else(|| {
            let message = "set WHETSTONE_REVIEWER_TOKEN to what `whetstone token create NAME --role \
                           reviewer` prints, or pass --reviewer none --examiner none.";
            whetstone_core::Error::new(Code::Unauthorized, message)
        })?;
        reviewer.post("shifts/review", opinion)
    }
}
