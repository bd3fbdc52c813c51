//! A shift on tasks. It is plain code: no model decides what happens next.
//!
//! `startup` runs once. Then each of `--jobs` threads asks `dispatch` for a task, and takes it
//! through `attempts` and `review`. `idle` tells a broken agent from a hard task, and `recovery`
//! picks up after shifts that were killed. `landings` lands what had to wait for the branch.

mod attempts;
mod dispatch;
mod exam;
mod idle;
mod job;
mod landings;
mod recovery;
mod retry;
mod review;
mod scrutiny;
mod startup;

use std::time::{Duration, Instant};

use whetstone_core::{Actor, ActorKind, Caller, Fault, Result};

use crate::crew::{self, Setting};
use crate::options::Options;
use crate::queue::Queue;
use dispatch::Dispatcher;
use job::Job;

/// The longest time between two renewals of the shift's leases.
const RENEWAL: Duration = Duration::from_secs(5);

/// Works on tasks until none is left or a cap is reached, and returns the shift's id.
pub fn work(queue: &dyn Queue, options: &Options, setting: Setting<'_>) -> Result<String> {
    let reader = Caller::new(Actor { name: "shift".to_owned(), kind: ActorKind::Process });
    for task in &options.filter.named {
        queue.history(&reader, task)?;
    }
    queue.check_branch(&options.branch)?;
    let lease = Duration::from_secs(setting.workspace.settings()?.tasks.lease_s.get().into());

    crew::run_shift(options, &options.branch, setting, |crew| {
        let first = Job { number: 0, crew, queue, caller: &crew.caller };
        let dispatcher = Dispatcher::new(&first)?;
        let mut renewed = Instant::now();
        let each_tick = || {
            if renewed.elapsed() >= RENEWAL.min(lease / 4) {
                renewed = Instant::now();
                keep_leases(&first, &dispatcher);
            }
        };
        crew.supervise(each_tick, || {
            startup::prepare(&first, &dispatcher.landings)?;
            std::thread::scope(|scope| {
                for number in 0..options.jobs {
                    let (job, dispatcher) = (Job { number, ..first }, &dispatcher);
                    scope.spawn(move || {
                        take_tasks(&job, dispatcher).unwrap_or_else(|it| crew.stop(it))
                    });
                }
            });
            dispatcher.idle.settle(&first)?;
            Ok(dispatcher.landings.finish(&first)?)
        })
    })
}

fn take_tasks(job: &Job<'_>, dispatcher: &Dispatcher) -> Result<(), Fault> {
    while let Some((held, _in_hand)) = dispatcher.next(job)? {
        attempts::work_on(job, &held, &dispatcher.watch(job, &held), dispatcher)?;
        dispatcher.note_if_waiting(job, &held.task)?;
    }
    job.show("done");
    Ok(())
}

fn keep_leases(job: &Job<'_>, dispatcher: &Dispatcher) {
    let kept = job.queue.renew(job.caller).and_then(|()| dispatcher.end_agents_of_lost_tasks(job));
    if let Err(error) = kept {
        tracing::warn!("cannot renew the shift's leases: {error}");
    }
}
