//! The paths that a program in the sandbox may touch.

use std::path::{Path, PathBuf};
use std::{env, fs};

use whetstone_core::settings::{self, Sandbox};
use whetstone_core::{GitDirs, Result, Workspace, files};

use super::caches::Caches;
use super::home::{Home, in_users_home, users_home};
use super::reach::{Purpose, Reach};
use super::toolchains;
use crate::os::{Rules, Scope};

/// Terminals are among these because test suites open them; a child has no controlling one.
const DEVICES: &str = "/dev/null /dev/zero /dev/full /dev/shm /dev/tty /dev/ptmx /dev/pts";
/// Where programs, libraries and the system's settings are installed, on Linux and on macOS.
const SYSTEM: &str = "/usr /bin /sbin /lib /lib32 /lib64 /etc /opt /nix /gnu /snap /proc /sys \
    /dev/random /dev/urandom /dev/fd /etc/resolv.conf /run/current-system /home/linuxbrew \
    /var/cache/fontconfig /var/lib/ca-certificates /var/lib/dpkg \
    /System /Library /Applications /var/db/timezone /var/db/dyld /var/select";
/// What root, at least, could otherwise read among those.
const SYSTEM_SECRETS: &str = "/etc/shadow /etc/shadow- /etc/gshadow /etc/gshadow- /etc/ssh \
    /etc/ssl/private /etc/pki/tls/private /proc/kcore /Library/Keychains /System/Volumes/Data";
/// The sockets by which the C library looks up users.
const LOOKING_UP_USERS: &str = "/run/systemd/userdb /var/lib/sss/pipes/nss";
/// Those by which it looks up hosts.
const LOOKING_UP_HOSTS: &str = "/run/systemd/resolve /var/run/nscd/socket";

/// What tells git to run a program, in a git directory.
const GUARDED_IN_GIT: &str = "hooks config config.worktree commondir info/attributes modules \
    worktrees whetstone-id whetstone-parked";
/// The same for agents' hosts, at the top of a workspace.
const GUARDED_SETTINGS: &str = ".codex .claude .mcp.json .cursor .gemini .vscode/mcp.json";

/// `own` is the sandbox's temporary directory.
pub(super) fn rules(
    workspace: &Workspace,
    settings: &Sandbox,
    reach: &Reach<'_>,
    own: &Path,
    home: &Home,
    caches: &Caches,
) -> Result<Rules> {
    let private = [reach.dir, own, &home.dir, &caches.own].map(files::resolve);
    let mut writable = [listed(DEVICES), private.to_vec(), resolved(reach.writable)].concat();
    for path in granted(&settings.writable, reach.dir) {
        // A rule can name only what exists.
        if !path.exists() {
            let _ = fs::create_dir_all(&path);
        }
        writable.push(path);
    }
    let shared = Vec::from_iter(caches.shared.as_deref().map(files::resolve));
    if reach.purpose == Purpose::Setup {
        writable.extend_from_slice(&shared);
    }

    let mut hidden = [listed(SYSTEM_SECRETS), resolved(reach.hidden)].concat();
    hidden.extend(users_home().filter(|home| home.parent().is_some()));
    hidden.push(workspace.state_home()?.to_owned());
    let system = listed(SYSTEM);
    let toolchains = toolchains::find(reach, &system, &hidden);
    let mut readable = [system, toolchains, shared, writable.clone(), home.linked.clone()].concat();
    readable.extend(resolved(reach.readable));
    // A check may call a plugin, through Whetstone and a Node that is not on `PATH`.
    let node = env::var_os("WHETSTONE_NODE").map(PathBuf::from).filter(|it| it.is_absolute());
    readable
        .extend(env::current_exe().into_iter().chain(node.map(|it| toolchains::toolchain_of(&it))));
    readable.extend(granted(&settings.readable, reach.dir));
    if let Some(state) = workspace.existing_state()? {
        let list = if reach.sealed { &mut readable } else { &mut hidden };
        list.push(state.sealed_dir());
    }
    hidden.retain(|path| path.exists());

    let mut sockets = [private.to_vec(), listed(LOOKING_UP_USERS)].concat();
    sockets.extend(granted(&settings.sockets, reach.dir));
    if reach.has_network(settings) {
        sockets.extend(listed(LOOKING_UP_HOSTS));
    }
    Ok(Rules {
        scope: if reach.is_traced { Scope::Traced } else { Scope::Everything },
        guarded: if reach.purpose.is_in_a_workspace() { guarded(reach.dir) } else { Vec::new() },
        ports: settings.ports.iter().map(|port| port.get()).collect(),
        writable,
        readable,
        hidden,
        sockets,
        ..Rules::default()
    })
}

pub(super) fn rules_for_git(
    workspace: &Workspace,
    writable: &[PathBuf],
    tmp: &Path,
) -> Result<Rules> {
    let writable = [listed(DEVICES), resolved(writable), vec![files::resolve(tmp)]].concat();
    let sealed = workspace.existing_state()?.map(|state| state.sealed_dir());
    Ok(Rules {
        scope: Scope::Contents,
        readable: [vec![PathBuf::from("/")], writable.clone()].concat(),
        hidden: Vec::from_iter(sealed.filter(|dir| dir.exists())),
        writable,
        has_network: true,
        ..Rules::default()
    })
}

/// A writable path through which a program could change frozen settings, or other checkouts.
pub(super) fn exposing_state(workspace: &Workspace, rules: &Rules) -> Result<Option<PathBuf>> {
    let kept = match workspace.existing_state()? {
        Some(state) => [Some(state.dir().to_owned()), state.checkouts_outside()],
        None => [Some(workspace.state_home()?.to_owned()), None],
    };
    let exposes = |path: &&PathBuf| kept.iter().flatten().any(|kept| kept.starts_with(path));
    Ok(rules.writable.iter().find(exposes).cloned())
}

/// The paths that a person has typed. Those inside `dir` need no grant, and get none: whoever
/// writes there could make one a symlink to anywhere.
fn granted(typed: &[PathBuf], dir: &Path) -> impl Iterator<Item = PathBuf> {
    let absolute = typed.iter().map(move |it| in_users_home(it).unwrap_or_else(|| dir.join(it)));
    let is_inside =
        move |path: &PathBuf| path.strip_prefix(dir).is_ok_and(|inner| !inner.starts_with(".."));
    absolute.filter(move |path| !is_inside(path)).map(|path| files::resolve(&path))
}

/// What may not be changed in the workspace at `top`, whether or not it exists yet.
fn guarded(top: &Path) -> Vec<PathBuf> {
    let GitDirs { own, common } = GitDirs::of_worktree(top);
    let in_git =
        GUARDED_IN_GIT.split_whitespace().flat_map(|name| [own.join(name), common.join(name)]);
    let at_top = GUARDED_SETTINGS.split_whitespace().chain([settings::PATH]);
    let pointer = Some(top.join(".git")).filter(|git| git.is_file());
    let paths = in_git.chain(at_top.map(|name| top.join(name))).chain(pointer);
    // Where one is a symlink, both it and what it points to.
    let mut paths: Vec<_> = paths.flat_map(|path| [files::resolve(&path), path]).collect();
    paths.sort();
    paths.dedup();
    paths
}

fn listed(paths: &str) -> Vec<PathBuf> {
    paths.split_whitespace().filter_map(|path| real_place(Path::new(path))).collect()
}

/// On Linux, `/dev/fd` leads to Whetstone's own descriptors, and `/proc` covers the program's.
fn real_place(path: &Path) -> Option<PathBuf> {
    fs::canonicalize(path)
        .ok()
        .filter(|real| path.starts_with("/proc") || !real.starts_with("/proc"))
}

fn resolved(paths: &[PathBuf]) -> Vec<PathBuf> {
    paths.iter().map(|path| files::resolve(path)).collect()
}
