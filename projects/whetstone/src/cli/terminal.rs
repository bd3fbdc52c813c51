//! Everything that commands show and ask: text or JSON, tables, progress and confirmation.

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use comfy_table::{Table, presets};
use indicatif::{ProgressBar, ProgressFinish, WeakProgressBar};
use serde::Serialize;
use whetstone_core::text::{clip, inert};
use whetstone_core::{Caller, Code, Context, Error, Result};
use whetstone_server::actor;
use whetstone_server::tools::Reply;

/// The spinner that is showing, if one is. It has to make way for anything that is printed.
static SPINNER: Mutex<Option<WeakProgressBar>> = Mutex::new(None);

#[derive(Clone, Copy)]
pub struct Terminal {
    pub json: bool,
}

impl Terminal {
    /// Prints `value` as a reply under `--json`, and otherwise what `render` makes of it.
    pub fn show<T: Serialize>(
        self,
        value: &T,
        render: impl FnOnce(&T) -> String,
    ) -> Result<ExitCode> {
        if self.json {
            write(&pretty(&Reply::of(serde_json::to_value(value).map_err(Error::internal))))?;
        } else {
            write(&inert(&render(value)))?;
        }
        Ok(ExitCode::SUCCESS)
    }

    pub fn fail(self, error: Error) -> ExitCode {
        if self.json {
            print_json(&Reply::of(Err(error)));
        } else {
            eprintln!("whetstone: {}", inert(&error.message));
        }
        ExitCode::FAILURE
    }

    /// The person at this terminal. Notes on progress show beside a spinner until this is dropped.
    pub fn caller(self) -> Caller {
        let spinner = ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear);
        let progress = move |note: &str| {
            if spinner.message().is_empty() {
                *SPINNER.lock().unwrap_or_else(PoisonError::into_inner) = Some(spinner.downgrade());
                spinner.enable_steady_tick(Duration::from_millis(100));
            }
            spinner.set_message(inert(note));
        };
        Caller { progress: Arc::new(progress), ..Caller::new(actor::of_command()) }
    }

    /// Asks `question` unless `--yes` was given. Anything but yes is an error.
    pub fn confirm(self, question: &str, yes: bool) -> Result<()> {
        if yes {
            return Ok(());
        }
        if !io::stdin().is_terminal() {
            let message = format!("{question} Pass --yes to confirm, since there is no terminal.");
            return Err(Error::new(Code::NotConfirmed, message));
        }
        eprint!("{} [y/N] ", inert(question));
        let mut answer = String::new();
        io::stdin().read_line(&mut answer).cannot("read", "the answer")?;
        match answer.trim().to_lowercase().as_str() {
            "y" | "yes" => Ok(()),
            _ => Err(Error::new(Code::NotConfirmed, "nothing was changed.")),
        }
    }
}

/// Aligned columns under a header. Control characters are escaped first, since that changes widths.
pub fn table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let mut table = Table::new();
    let rows = rows.into_iter().map(|row| row.map(|cell| inert(&cell)));
    table.load_style(presets::NOTHING).set_header(header).add_rows(rows);
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    table.trim_fmt()
}

/// `text` on one line of at most `bytes`, to fit a cell of a table.
pub fn cell(text: &str, bytes: usize) -> String {
    clip(&text.split_whitespace().collect::<Vec<_>>().join(" "), bytes)
}

pub fn exit_code(success: bool) -> ExitCode {
    if success { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

pub fn print_json(value: &impl Serialize) {
    print(&pretty(value));
}

/// Prints the last thing that a command has to say. If that is lost, the process ends with 1.
pub fn print(text: &str) {
    if let Err(error) = write(text) {
        eprintln!("whetstone: {}", error.message);
        std::process::exit(1);
    }
}

/// Prints `text` and a final newline. A reader that has gone, such as `head`, is no error.
fn write(text: &str) -> Result<()> {
    let write_line = || writeln!(io::stdout(), "{}", text.trim_end_matches('\n'));
    let spinner = SPINNER.lock().unwrap_or_else(PoisonError::into_inner).clone();
    let spinner = spinner.and_then(|it| it.upgrade()).unwrap_or_else(ProgressBar::hidden);
    match spinner.suspend(write_line) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.cannot("write", "the output"),
    }
}

fn pretty(value: &impl Serialize) -> String {
    serde_json::to_string_pretty(value).unwrap_or_default()
}
