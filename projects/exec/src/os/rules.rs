//! A sandbox, in terms that do not depend on the system.

use std::path::PathBuf;

/// What this system's sandbox can restrict.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Support {
    /// Writing to files.
    pub files: bool,
    /// TCP.
    pub network: bool,
}

/// What a program in the sandbox may do.
pub(crate) struct Rules {
    pub writable: Vec<PathBuf>,
    /// `None` is everything.
    #[cfg_attr(not(target_os = "linux"), expect(dead_code))]
    pub readable: Option<Vec<PathBuf>>,
    pub network: bool,
}
