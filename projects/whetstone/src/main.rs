//! The `whetstone` program: the command line, and the only crate that knows the terminal.

/// As the standard macro, but it does not panic when the reader of standard error has gone.
macro_rules! eprint {
    ($($words:tt)*) => {{
        let _ = std::io::Write::write_fmt(&mut std::io::stderr(), format_args!($($words)*));
    }};
}

/// The same, with a newline.
macro_rules! eprintln {
    ($($words:tt)*) => { eprint!("{}\n", format_args!($($words)*)) };
}

mod cli;
mod doctor;
mod init;

use std::process::ExitCode;

use tracing::level_filters::LevelFilter;

fn main() -> ExitCode {
    let level = std::env::var("WHETSTONE_LOG").ok().and_then(|level| level.parse().ok());
    tracing_subscriber::fmt()
        .with_writer(std::io::stderr)
        // It would report a failed write to standard error on standard error, and panic.
        .log_internal_errors(false)
        .with_max_level(level.unwrap_or(LevelFilter::WARN))
        .init();
    cli::main()
}
