//! A shift as it runs: a log line for each event, and on a terminal a live line for each agent.

use std::io::Write;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use whetstone_core::text::inert;
use whetstone_work::Observer;

use crate::cli::terminal::cell;

/// It writes to standard error, which leaves standard output to the report.
pub struct Display {
    screen: MultiProgress,
    lines: Mutex<Vec<ProgressBar>>,
}

impl Display {
    pub fn new() -> Self {
        Self { screen: MultiProgress::new(), lines: Mutex::default() }
    }

    fn new_line(&self) -> ProgressBar {
        let style =
            ProgressStyle::with_template("{spinner} {wide_msg}").expect("the template is valid");
        let line =
            ProgressBar::new_spinner().with_style(style).with_finish(ProgressFinish::AndClear);
        let line = self.screen.add(line);
        line.enable_steady_tick(Duration::from_millis(200));
        line
    }
}

impl Observer for Display {
    fn event(&self, text: &str) {
        let time = jiff::ZonedDateTime::now().strftime("%H:%M:%S");
        let line = format!("{time} {}\n", inert(&cell(text, 400)));
        // A terminal that has been closed is no reason to lose the shift's work.
        self.screen.suspend(|| drop(std::io::stderr().write_all(line.as_bytes())));
    }

    fn activity(&self, job: usize, text: &str) {
        if self.screen.is_hidden() {
            return;
        }
        let mut lines = self.lines.lock().unwrap_or_else(PoisonError::into_inner);
        while lines.len() <= job {
            lines.push(self.new_line());
        }
        lines[job].set_message(inert(&cell(text, 300)));
    }
}
