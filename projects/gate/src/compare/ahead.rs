//! Performing runs before they are asked for, while the machine has room that nobody else wants.
//!
//! This changes when a run happens, and never which runs count: a result is used only if the plan
//! comes to ask for that very run.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{Scope, ScopedJoinHandle};
use std::time::Duration;

use whetstone_core::{Cancel, Fault};

use super::plan::Run;
use super::stage::Stage;
use crate::evidence::Sample;
use crate::queue::Need;
use crate::watcher::Watcher;

/// How often a run that has not begun looks for room.
const PAUSE: Duration = Duration::from_millis(20);

/// What [`Stage::perform`] gives.
pub type Outcome = Result<Option<Sample>, Fault>;

/// The runs that have been started early. Dropping it cancels those that were not asked for.
pub struct Ahead<'scope, 'env, 'a, 'r> {
    scope: &'scope Scope<'scope, 'env>,
    stage: &'env Stage<'a, 'r>,
    need: &'env Need,
    watcher: Watcher<'env>,
    started: Vec<Started<'scope>>,
}

struct Started<'scope> {
    run: Run,
    signals: Arc<Signals>,
    /// Gives `None` if it never began.
    thread: ScopedJoinHandle<'scope, Option<Outcome>>,
}

struct Signals {
    cancel: Cancel,
    /// Set by whoever is to perform the run: its own thread, or one that needs it before that has begun.
    is_taken: AtomicBool,
    /// Whether the comparison waits for it, so that its progress is the comparison's.
    is_awaited: AtomicBool,
}

impl<'scope, 'env, 'a: 'r, 'r> Ahead<'scope, 'env, 'a, 'r> {
    pub fn new(
        scope: &'scope Scope<'scope, 'env>,
        stage: &'env Stage<'a, 'r>,
        need: &'env Need,
        watcher: Watcher<'env>,
    ) -> Self {
        Self { scope, stage, need, watcher, started: Vec::new() }
    }

    /// Starts each of `runs` as soon as there is room, and gives up every other but `next`.
    pub fn expect(&mut self, next: &Run, runs: Vec<Run>) {
        let is_unwanted = |it: &mut Started<'_>| it.run != *next && !runs.contains(&it.run);
        self.started.extract_if(.., is_unwanted).for_each(|it| it.signals.cancel.cancel());
        for run in runs {
            if self.started.iter().all(|it| it.run != run) {
                self.start(run);
            }
        }
    }

    /// Waits for `run` if it has begun. Otherwise it is the caller's to perform.
    pub fn take(&mut self, run: &Run) -> Option<Outcome> {
        let place = self.started.iter().position(|it| it.run == *run)?;
        let Started { signals, thread, .. } = self.started.remove(place);
        if !signals.is_taken.swap(true, Ordering::SeqCst) {
            signals.cancel.cancel();
            return None;
        }
        signals.is_awaited.store(true, Ordering::SeqCst);
        self.stage.give_way(None);
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }

    fn start(&mut self, run: Run) {
        let (cancel, is_taken, is_awaited) =
            (self.watcher.cancel.child_token(), false.into(), false.into());
        let signals = Arc::new(Signals { cancel, is_taken, is_awaited });
        let Self { stage, need, watcher, .. } = *self;
        let (own_run, own) = (run.clone(), signals.clone());
        let thread =
            self.scope.spawn(move || when_there_is_room(stage, need, &own_run, &own, watcher));
        self.started.push(Started { run, signals, thread });
    }
}

impl Drop for Ahead<'_, '_, '_, '_> {
    fn drop(&mut self) {
        self.started.iter().for_each(|it| it.signals.cancel.cancel());
    }
}

fn when_there_is_room(
    stage: &Stage<'_, '_>,
    need: &Need,
    run: &Run,
    signals: &Signals,
    watcher: Watcher<'_>,
) -> Option<Outcome> {
    let progress = |note: &str| {
        if signals.is_awaited.load(Ordering::SeqCst) {
            (watcher.progress)(note);
        }
    };
    let lane = if run.kind.is_of_base() { &stage.base } else { &stage.spare };
    while !signals.cancel.is_cancelled() {
        if let Ok(mut lane) = lane.try_lock()
            && let Some(_place) = need.take_spare_room().ok()?
        {
            if signals.is_taken.swap(true, Ordering::SeqCst) {
                return None;
            }
            let watcher = Watcher { cancel: &signals.cancel, progress: &progress };
            let outcome = stage.perform(run, &mut lane, watcher);
            lane.give_way();
            return Some(outcome);
        }
        std::thread::sleep(PAUSE);
    }
    None
}
