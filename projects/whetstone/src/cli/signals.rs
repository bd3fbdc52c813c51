//! Ending a command in good order when a signal arrives.

use tokio::signal::unix::{SignalKind, signal};
use whetstone_core::{Cancel, Error, Result};

/// A token that Ctrl-C, SIGTERM and a closed terminal set. A second signal ends the process.
pub fn on_signal() -> Result<Cancel> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build();
    let runtime = runtime.map_err(Error::internal)?;
    let interrupt = Cancel::new();
    let mut kinds = vec![SignalKind::interrupt(), SignalKind::terminate()];
    // A handler for SIGHUP would defeat `nohup`, which can be told by its having no terminal.
    kinds.extend(std::io::IsTerminal::is_terminal(&std::io::stderr()).then(SignalKind::hangup));
    for kind in kinds {
        let _entered = runtime.enter();
        let (mut signals, interrupt) = (signal(kind).map_err(Error::internal)?, interrupt.clone());
        runtime.spawn(async move {
            while signals.recv().await.is_some() {
                if interrupt.is_cancelled() {
                    std::process::exit(1);
                }
                interrupt.cancel();
            }
        });
    }
    std::thread::spawn(move || runtime.block_on(std::future::pending::<()>()));
    Ok(interrupt)
}
