//! The `whetstone` program: the command line, and the only crate that knows the terminal.

mod cli;
mod doctor;
mod init;

use std::process::ExitCode;

use tracing::level_filters::LevelFilter;

fn main() -> ExitCode {
    let level = std::env::var("WHETSTONE_LOG").ok().and_then(|level| level.parse().ok());
    tracing_subscriber::fmt()
        .with_writer(std::io::stderr)
        .with_max_level(level.unwrap_or(LevelFilter::WARN))
        .init();
    cli::main()
}
