//! The command by which a host can start Whetstone, however that was installed.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use whetstone_core::{Context, Result, files};

pub const NAME: &str = "whetstone";

/// The directories in which npx, uvx and `pnpm dlx` keep what they run, until a cache is cleaned.
const CACHES: [&str; 3] = ["_npx", "archive-v0", "dlx"];
/// Where a binary is kept that was run from one of those, from the home directory.
const KEPT_COPY: &str = ".local/share/whetstone/whetstone";

/// Whetstone's name if a host will find that, and otherwise a path that lasts.
pub fn lasting() -> Result<PathBuf> {
    if is_on_hosts_path() {
        return Ok(NAME.into());
    }
    let running = std::env::current_exe().cannot("find", "the running program")?;
    let is_cached = running.iter().any(|part| CACHES.iter().any(|cache| part == *cache));
    let Some(home) = std::env::home_dir().filter(|_| is_cached) else { return Ok(running) };
    let copy = home.join(KEPT_COPY);
    files::write(&copy, fs::read(&running).cannot("read", &running)?)?;
    fs::set_permissions(&copy, fs::Permissions::from_mode(0o755)).cannot("write", &copy)?;
    Ok(copy)
}

/// Whether Whetstone is on `PATH`, other than by npx or a virtual environment, which a host lacks.
pub fn is_on_hosts_path() -> bool {
    let is_temporary = |dir: &Path| {
        dir.ends_with("node_modules/.bin") || dir.with_file_name("pyvenv.cfg").exists()
    };
    let mut found = which::which_all(NAME).into_iter().flatten();
    found.any(|program| !program.parent().is_some_and(is_temporary))
}
