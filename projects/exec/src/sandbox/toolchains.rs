//! Finding the toolchains that `PATH` and the tools' own variables lead to.

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use whetstone_core::files;
use whetstone_ecosystem::tools;

use super::home::users_home;
use super::reach::Reach;
use super::variables::CERTIFICATES;
use crate::os::is_within;

/// The names of the folders in which an installation keeps its programs.
const PROGRAM_FOLDERS: [&str; 5] = ["bin", "sbin", ".bin", "condabin", "shims"];
/// These have thousands of entries, and none leads out of the system.
const NOT_SEARCHED: [&str; 4] = ["/usr/bin", "/usr/sbin", "/bin", "/sbin"];

/// The paths to make readable beside `system`. None holds a folder that is `hidden`.
pub(super) fn find(reach: &Reach<'_>, system: &[PathBuf], hidden: &[PathBuf]) -> Vec<PathBuf> {
    let mut folders = paths_in("PATH", reach);
    folders.retain(|folder| !NOT_SEARCHED.iter().any(|it| folder == Path::new(it)));
    let mut found = BTreeSet::new();
    while let Some(folder) = folders.pop() {
        if !found.insert(folder.clone()) {
            continue;
        }
        found.extend(installation_around(&folder));
        // This is how pipx, uv and a virtual environment point to what they have installed.
        for program in linked_programs(&folder) {
            match program.parent().filter(|folder| is_program_folder(folder)) {
                Some(folder) if NOT_SEARCHED.iter().any(|it| folder == Path::new(it)) => {}
                Some(folder) => folders.push(folder.to_owned()),
                None => drop(found.insert(program)),
            }
        }
    }
    let variables = tools::path_variables().chain(CERTIFICATES);
    found.extend(variables.flat_map(|variable| paths_in(variable, reach)));

    let is_source =
        |path: &Path| is_within(path, reach.hidden) && !is_within(path, reach.tool_folders);
    let is_known = |path: &Path| is_within(path, system) && !is_within(path, hidden);
    let holds_hidden = |path: &Path| hidden.iter().any(|it| it.starts_with(path));
    found.into_iter().filter(|it| !is_source(it) && !is_known(it) && !holds_hidden(it)).collect()
}

/// What must be readable for `program` to run: the installation that it is a part of, or itself.
pub fn toolchain_of(program: &Path) -> PathBuf {
    let real = files::resolve(program);
    real.parent().and_then(installation_around).unwrap_or(real)
}

/// The real paths that `variable` lists. An agent may have made a symlink of one in a worktree, so
/// that counts only if it stays in its folder of tools.
fn paths_in(variable: &str, reach: &Reach<'_>) -> Vec<PathBuf> {
    let value = env::var_os(variable).unwrap_or_default();
    let real = |path: PathBuf| {
        let real = fs::canonicalize(&path).ok().filter(|_| path.is_absolute())?;
        let is_in_a_worktree = path.starts_with(reach.dir) || is_within(&path, reach.hidden);
        let has_stayed = real.starts_with(reach.dir) || is_within(&real, reach.tool_folders);
        (has_stayed || !is_in_a_worktree).then_some(real)
    };
    env::split_paths(&value).filter_map(real).collect()
}

/// The folder above `programs`, if that is one toolchain. It is not if it is a project with a `bin`
/// folder, or `~/.local`, which holds the data of every application.
fn installation_around(programs: &Path) -> Option<PathBuf> {
    let top = programs.parent().filter(|_| is_program_folder(programs))?;
    let has_libraries = ["lib", "libexec", ".bin"].iter().any(|name| top.join(name).is_dir());
    let is_mixed =
        top.join(".git").exists() || users_home().is_some_and(|it| top == it.join(".local"));
    (has_libraries && !is_mixed).then(|| top.to_owned())
}

fn is_program_folder(folder: &Path) -> bool {
    PROGRAM_FOLDERS.iter().any(|name| folder.ends_with(name))
}

/// The programs elsewhere that the symlinks in `folder` lead to.
fn linked_programs(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let links = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink()));
    let is_program = |path: &PathBuf| {
        path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
    };
    links.filter_map(|link| fs::canonicalize(link.path()).ok()).filter(is_program)
}
