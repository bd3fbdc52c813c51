//! The paths that confined children may touch.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

use whetstone_core::files;
use whetstone_core::settings::Sandbox;

/// Terminals are among these because test suites open them; a child has no controlling one.
const DEVICES: [&str; 7] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/shm", "/dev/tty", "/dev/ptmx", "/dev/pts"];

/// The package caches: the variable that moves each one, its usual place in the home directory,
/// and its writable parts (none: all of it). Cargo's `bin` and `config.toml` stay out of reach.
const CACHES: [(&str, &str, &[&str]); 9] = [
    ("XDG_CACHE_HOME", ".cache", &[]),
    ("npm_config_cache", ".npm", &[]),
    ("CARGO_HOME", ".cargo", &["registry", "git"]),
    ("GOPATH", "go", &["pkg"]),
    ("PNPM_HOME", ".local/share/pnpm", &["store"]),
    ("YARN_GLOBAL_FOLDER", ".yarn/berry", &[]),
    ("BUN_INSTALL", ".bun", &["install/cache"]),
    ("MAVEN_USER_HOME", ".m2", &["repository"]),
    ("UV_CACHE_DIR", ".cache/uv", &[]),
];

/// Cargo's locks, without which it would race with the user's own builds.
const CARGO_LOCKS: [&str; 2] = [".package-cache", ".package-cache-mutate"];

/// The defaults, and what `settings` grants a child that works in `dir`.
pub(super) fn writable(settings: &Sandbox, dir: &Path) -> Vec<PathBuf> {
    let home = env::home_dir().unwrap_or_else(|| PathBuf::from("/nonexistent"));
    let mut paths: Vec<_> = DEVICES.iter().map(PathBuf::from).collect();
    for (variable, usual, parts) in CACHES {
        let moved = env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
        let base = moved.unwrap_or_else(|| home.join(usual));
        if variable == "CARGO_HOME" {
            paths.extend(CARGO_LOCKS.map(|lock| base.join(lock)));
        }
        // A rule can only name what exists, and a child could not make the cache itself.
        let installed = base.exists();
        if parts.is_empty() && matches!(usual, ".cache" | ".npm") {
            let _ = fs::create_dir(&base);
        }
        for part in parts.iter().filter(|_| installed) {
            let _ = fs::create_dir_all(base.join(part));
            paths.push(base.join(part));
        }
        paths.extend(parts.is_empty().then_some(base));
    }
    for typed in &settings.writable {
        let path = absolute(typed, dir);
        if !path.exists() {
            let _ = fs::create_dir_all(&path);
        }
        paths.push(path);
    }
    paths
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
