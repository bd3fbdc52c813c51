//! Staying in touch with the forge while a shift runs.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use whetstone_core::{Cancel, Code, Error, Result};

use crate::desk::Desk;
use crate::http::{self, is_outage};
use crate::watch::Watch;

/// Sets the seconds between two polls.
const POLL_VARIABLE: &str = "WHETSTONE_FORGE_POLL_S";
const POLL: Duration = Duration::from_mins(1);
const TICK: Duration = Duration::from_millis(50);

pub struct Liaison<'a> {
    pub desk: Desk<'a>,
    watch: Mutex<Watch>,
    /// Whether the shift has finished starting up.
    has_begun: AtomicBool,
    /// Whether a task has moved on since the last look.
    has_news: AtomicBool,
    /// What keeps it from going on at all, such as a token that has expired.
    breakdown: OnceLock<Error>,
}

impl<'a> Liaison<'a> {
    pub fn new(desk: Desk<'a>) -> Self {
        let (watch, has_begun, has_news, breakdown) = Default::default();
        Self { desk, watch, has_begun, has_news, breakdown }
    }

    /// Says that the shift is taking tasks. Fails if the forge can no longer be used.
    pub fn carry_on(&self) -> Result<()> {
        if !self.has_begun.swap(true, Ordering::SeqCst) {
            self.wake();
        }
        self.breakdown.get().cloned().map_or(Ok(()), Err)
    }

    /// Says that a task has moved on, so that the forge learns of it before the next poll.
    pub fn wake(&self) {
        self.has_news.store(true, Ordering::SeqCst);
    }

    /// Does all that is due now, and waits out a short outage for it.
    pub fn settle(&self) -> Result<()> {
        self.desk.connection.patiently(|| self.look(true))
    }

    /// Polls until `stop` is set. An outage only delays it.
    pub fn run(&self, stop: &Cancel) {
        let set = std::env::var(POLL_VARIABLE)
            .ok()
            .and_then(|it| Duration::try_from_secs_f64(it.parse().ok()?).ok());
        let (interval, mut polled, mut is_down) = (set.unwrap_or(POLL), Instant::now(), false);
        while http::sleep(TICK, stop).is_ok() {
            let polls = polled.elapsed() >= interval;
            if !self.has_begun.load(Ordering::SeqCst)
                || !(self.has_news.swap(false, Ordering::SeqCst) || polls)
            {
                continue;
            }
            match self.look(polls) {
                Ok(()) => is_down = false,
                Err(error) if error.code == Code::Cancelled => return,
                Err(error) if !is_outage(&error) => return drop(self.breakdown.set(error)),
                Err(error) if !std::mem::replace(&mut is_down, true) => {
                    self.desk
                        .observer
                        .event(&format!("The forge will be tried again later: {error}"));
                }
                Err(_) => {}
            }
            if polls {
                polled = Instant::now();
            }
        }
    }

    /// A sentence for each issue that could not be brought up to date.
    pub fn failures(&self) -> Vec<String> {
        self.watch()
            .failures
            .iter()
            .map(|(issue, (_, error))| format!("#{issue} is stuck: {error}"))
            .collect()
    }

    fn look(&self, polls: bool) -> Result<()> {
        let mut watch = self.watch();
        if self.has_begun.load(Ordering::SeqCst) {
            watch.show_drafts();
        }
        if polls {
            watch.poll(&self.desk)?;
        }
        watch.catch_up(&self.desk)
    }

    fn watch(&self) -> MutexGuard<'_, Watch> {
        self.watch.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
