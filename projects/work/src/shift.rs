//! The supervisor. It is plain and deterministic: no model decides what it does next.
//!
//! Each of `--jobs` threads asks `dispatch` for a task, and takes it through `attempts` and
//! `review`. `recovery` first settles what shifts that died have left.

mod attempts;
mod dispatch;
mod recovery;
mod review;

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use whetstone_core::{Actor, ActorKind, Caller, Cancel, Result, Workspace, files};
use whetstone_gate::Watcher;
use whetstone_repo::Commit;

use crate::crew::{Crew, Observer, Stop, TICK};
use crate::journal::{Entry, Folder, Journal};
use crate::queue::Queue;
use crate::{Options, StopReason, awake};
use dispatch::Dispatcher;

/// How often, at the least, the shift renews its leases and looks whether its tasks are still its own.
const RENEWAL: Duration = Duration::from_secs(5);

/// Where a shift runs, and who watches it.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    /// The repository, whose state directory gets the shift's record.
    pub workspace: &'a Workspace,
    /// Shows the shift as it runs.
    pub observer: &'a dyn Observer,
    /// Ends the shift at once, with its work kept.
    pub interrupt: &'a Cancel,
}

/// One of the threads that work on tasks.
struct Job<'a> {
    number: usize,
    crew: &'a Crew<'a>,
    queue: &'a dyn Queue,
    caller: Caller,
}

/// Works on tasks until none is left or a cap is reached, and gives the shift's id.
pub fn work(queue: &dyn Queue, options: &Options, setting: Setting<'_>) -> Result<String> {
    let lead = Caller::new(Actor { name: "shift".to_owned(), kind: ActorKind::Process });
    for task in &options.named {
        queue.history(&lead, task)?;
    }
    queue.check_branch(&options.branch)?;
    let lease = Duration::from_secs(setting.workspace.settings()?.tasks.lease_s.get().into());
    conduct(options, &options.branch, setting, |crew| {
        let first = Job::new(0, crew, queue);
        let dispatcher = Dispatcher::new(&first)?;
        let (renewal, mut renewed) = (RENEWAL.min(lease / 4), Instant::now());
        let keep_leases = || {
            if renewed.elapsed() >= renewal {
                renewed = Instant::now();
                let kept = queue
                    .renew(&first.caller)
                    .and_then(|()| dispatcher.withdraw_lost_tasks(&first));
                if let Err(error) = kept {
                    tracing::warn!("cannot renew the shift's leases: {error}");
                }
            }
        };
        while_watching(crew, keep_leases, || {
            if first.prepare(&dispatcher)? {
                run_jobs(crew, queue, &dispatcher);
            }
            Ok(())
        })
    })
}

/// Gives `body` a crew, with a journal that says in the end why the shift stopped.
pub(crate) fn conduct(
    options: &Options,
    branch: &str,
    setting: Setting<'_>,
    body: impl FnOnce(&Crew<'_>) -> Result<()>,
) -> Result<String> {
    let Setting { workspace, observer, interrupt } = setting;
    let began = Entry::Began {
        branch: branch.to_owned(),
        agent: options.agent.to_string(),
        named: options.named.clone(),
        label: options.label.clone(),
    };
    let journal = Journal::begin(&workspace.state()?, began)?;
    let crew = Crew::new(workspace, options, observer, journal, interrupt)?;
    let _awake = awake::keep_awake();
    if let Err(error) = body(&crew) {
        crew.fail(&error);
    }
    for shift in Folder::all(&workspace.state()?) {
        if shift.id == crew.journal.folder.id || !shift.is_running() {
            // A checkout that stays costs only disk, and the next shift tries again.
            let _ = files::remove(&shift.reviews());
        }
    }
    let done = Stop { reason: StopReason::Done, detail: None };
    let Stop { reason, detail } = crew.stopped().unwrap_or(done);
    crew.journal.add(Entry::Ended { reason, detail })?;
    Ok(crew.journal.folder.id.clone())
}

/// Runs `work` on a thread, while this one watches the clock and calls `each_tick`.
pub(crate) fn while_watching(
    crew: &Crew<'_>,
    mut each_tick: impl FnMut(),
    work: impl FnOnce() -> Result<()> + Send,
) -> Result<()> {
    let (done, outcome) = mpsc::channel();
    std::thread::scope(|scope| {
        scope.spawn(move || done.send(work()));
        loop {
            match outcome.recv_timeout(TICK) {
                Ok(outcome) => return outcome,
                // The thread has panicked, and the scope passes that on.
                Err(RecvTimeoutError::Disconnected) => return Ok(()),
                Err(RecvTimeoutError::Timeout) => {
                    crew.watch_the_clock();
                    each_tick();
                }
            }
        }
    })
}

fn run_jobs(crew: &Crew<'_>, queue: &dyn Queue, dispatcher: &Dispatcher) {
    std::thread::scope(|scope| {
        for number in 0..crew.options.jobs {
            scope.spawn(move || {
                if let Err(error) = Job::new(number, crew, queue).run(dispatcher) {
                    crew.fail(&error);
                }
            });
        }
    });
}

impl<'a> Job<'a> {
    fn new(number: usize, crew: &'a Crew<'a>, queue: &'a dyn Queue) -> Self {
        let actor = Actor { name: crew.journal.folder.actor(), kind: ActorKind::Process };
        let caller = Caller { cancel: crew.interrupt.clone(), ..Caller::new(actor) };
        Self { number, crew, queue, caller }
    }

    /// Does all that comes before the first agent, and tells whether tasks may begin.
    fn prepare(&self, dispatcher: &Dispatcher) -> Result<bool> {
        let Crew { options, workspace, journal, .. } = self.crew;
        if options.frozen.gate.checks.is_empty() {
            let text = "The frozen gate has no checks, so only each task's own criteria were run. `whetstone init` proposes some.";
            journal.add(Entry::Notice { text: text.to_owned() })?;
        }
        recovery::settle_claims(self)?;
        let others = Folder::all(&workspace.state()?);
        let is_alone =
            !others.iter().any(|other| other.id != journal.folder.id && other.is_running());
        self.show(&format!("preparing {}", options.branch));
        let tip = self.queue.prepare_branch(&self.caller, &options.branch, is_alone)?;
        if options.named.is_empty() && dispatcher.has_ready_task(self)? && !self.check_base(&tip)? {
            return Ok(false);
        }
        recovery::finish_reviews(self)?;
        Ok(true)
    }

    /// Runs the gate on the base, and stops the shift if no candidate could pass it.
    fn check_base(&self, base: &Commit) -> Result<bool> {
        let Crew { options, interrupt, .. } = self.crew;
        if options.frozen.gate.checks.is_empty() {
            return Ok(true);
        }
        let progress = |note: &str| self.show(&format!("checking the base: {note}"));
        let watcher = Watcher { cancel: interrupt, progress: &progress };
        let (_, failures) = whetstone_gate::check_alone(self.queue.judge(), base, watcher)?;
        let Some(first) = failures.first() else { return Ok(true) };
        let detail = format!(
            "No task could pass, because {} fails on {} ({}): {}\nMend that, or name a task that \
             does: whetstone work TASK",
            first.check,
            options.branch,
            base.short(),
            first.evidence.outcome.explanation()
        );
        self.crew.stop(StopReason::GateFailed, Some(detail));
        Ok(false)
    }

    fn run(&self, dispatcher: &Dispatcher) -> Result<()> {
        while let Some((held, _in_hand)) = dispatcher.next(self)? {
            let withdrawn = dispatcher.watch(self, &held);
            attempts::work_on(self, &held, &withdrawn)?;
            dispatcher.note_if_waiting(self, &held.task)?;
        }
        self.show("done");
        Ok(())
    }

    fn show(&self, doing: &str) {
        self.crew.observer.activity(self.number, doing);
    }
}
