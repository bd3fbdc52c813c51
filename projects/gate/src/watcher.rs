//! How a caller follows and cancels the gate's work.

use whetstone_core::Cancel;

/// Whoever waits for the gate.
#[derive(Clone, Copy)]
pub struct Watcher<'a> {
    /// Ends the work with the error `cancelled`.
    pub cancel: &'a Cancel,
    /// Is told what is being done now.
    pub progress: &'a (dyn Fn(&str) + Sync),
}
