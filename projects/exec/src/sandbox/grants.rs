//! The paths that a sandboxed program may touch.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

use whetstone_core::files;
use whetstone_core::settings::Sandbox;
use whetstone_ecosystem::tools::{self, PackageCache};

/// Terminals are among these because test suites open them; a child has no controlling one.
const DEVICES: [&str; 7] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/shm", "/dev/tty", "/dev/ptmx", "/dev/pts"];

/// The defaults, and what `settings` grants a child that works in `dir`.
pub(super) fn writable(settings: &Sandbox, dir: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = DEVICES.iter().map(PathBuf::from).collect();
    paths.extend(tools::package_caches().flat_map(writable_in));
    for typed in &settings.writable {
        let path = absolute(typed, dir);
        if !path.exists() {
            let _ = fs::create_dir_all(&path);
        }
        paths.push(path);
    }
    paths
}

/// The paths in `cache` that hold downloads. The tool's own programs and settings are left out.
///
/// Missing folders are made here, because a rule can only name what exists.
fn writable_in(cache: &PackageCache) -> Vec<PathBuf> {
    let Some(folder) = cache.folder() else { return Vec::new() };
    if cache.is_made_on_demand {
        let _ = fs::create_dir(&folder);
    }
    if cache.parts.is_empty() {
        return vec![folder];
    }
    for part in cache.parts.iter().filter(|_| folder.exists()) {
        let _ = fs::create_dir_all(folder.join(part));
    }
    cache.parts.iter().chain(cache.locks).map(|name| folder.join(name)).collect()
}

/// A path of the settings, which may begin at `~` or at the child's own directory.
pub(super) fn absolute(typed: &Path, dir: &Path) -> PathBuf {
    match (typed.strip_prefix("~"), env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => dir.join(typed),
    }
}

/// Those of `paths` that `settings` does not make readable.
pub(super) fn not_readable(settings: &Sandbox, paths: &[PathBuf]) -> Vec<PathBuf> {
    let granted =
        settings.readable.iter().map(|typed| files::resolve(&absolute(typed, Path::new("/"))));
    let granted: Vec<_> = granted.collect();
    paths
        .iter()
        .filter(|path| !granted.iter().any(|grant| path.starts_with(grant)))
        .cloned()
        .collect()
}

/// Paths that together cover the whole file system but `hidden`, and any `exceptions` within that.
/// Landlock has only rules that allow, so this is every sibling of what is hidden and of each of
/// its ancestors.
pub(super) fn everything_but(
    hidden: &[PathBuf],
    exceptions: impl Iterator<Item = PathBuf>,
) -> Vec<PathBuf> {
    let ancestors: HashSet<_> = hidden.iter().flat_map(|path| path.ancestors().skip(1)).collect();
    let entries = ancestors.iter().filter_map(|dir| fs::read_dir(dir).ok()).flatten().flatten();
    // What a symlink points to is covered, or not, under its real name.
    let real = entries.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()));
    let hidden: HashSet<_> = hidden.iter().collect();
    let all = real.map(|entry| entry.path()).chain(exceptions.map(|path| files::resolve(&path)));
    all.filter(|path| !hidden.contains(path) && !ancestors.contains(path.as_path())).collect()
}
