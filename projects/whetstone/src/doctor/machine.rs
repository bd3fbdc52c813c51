//! The programs and the kernel that Whetstone relies on.

use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use whetstone_core::{Code, Error, Workspace, files, settings, text};
use whetstone_exec::process::Run;
use whetstone_exec::sandbox::{Jail, Reach, Support};
use whetstone_gate::Frozen;
use whetstone_repo::{Git, Repository};

use super::Finding;

/// The first git that can be told to ignore `.gitattributes` when it counts lines.
const OLDEST_GIT: (u32, u32) = (2, 41);
/// Cordis reloads through Node's internals, which the first releases of 22 lack.
const OLDEST_NODE_THAT_RELOADS: (u32, u32) = (22, 13);
const NETWORK_FILE_SYSTEMS: [&str; 10] =
    ["nfs", "nfs4", "cifs", "smb3", "9p", "afs", "ceph", "lustre", "fuse.glusterfs", "fuse.sshfs"];
const GET_GIT: &str = "micromamba install --channel conda-forge git";
const GET_NODE: &str = "micromamba install --channel conda-forge nodejs=24";

pub fn git(workspace: &Workspace) -> Finding {
    let failed = |code, message| Finding::error("git", Error::new(code, message));
    let Some((version, numbers)) = version_of("git".as_ref()) else {
        return failed(Code::GitMissing, "git does not run.".to_owned()).fixed_by(GET_GIT);
    };
    if numbers < OLDEST_GIT {
        let (major, minor) = OLDEST_GIT;
        let message = format!("git {version} is older than {major}.{minor}, which the gate needs.");
        return Finding::warning("git", "git_too_old", message).fixed_by(GET_GIT);
    }
    match Repository::open(workspace.root()).and_then(|_| Git::at(workspace.root()).resolve("HEAD"))
    {
        Ok(Some(head)) => Finding::ok("git", format!("git {version}; HEAD is {}.", head.short())),
        Ok(None) => failed(Code::NoCommit, "Tasks and the loop need a first commit.".to_owned())
            .fixed_by("git add --all && git commit"),
        Err(error) if error.code == Code::NotAGitRepo => {
            failed(error.code, "Tasks and the loop need a git repository.".to_owned())
                .fixed_by("git init")
        }
        Err(error) => Finding::error("git", error).fixed_by("git status"),
    }
}

pub fn node() -> Finding {
    let program = whetstone_plugins::node_program();
    let failed =
        |code, message| Finding::error("node", Error::new(code, message)).fixed_by(GET_NODE);
    match version_of(&program) {
        None => failed(
            Code::NodeMissing,
            format!(
                "Plugins need Node, and {} does not run. WHETSTONE_NODE can name it.",
                program.display()
            ),
        ),
        Some((version, (..20, _))) => failed(
            Code::NodeTooOld,
            format!("Plugins need Node 20 or later, and this is {version}."),
        ),
        Some((version, numbers)) if numbers < OLDEST_NODE_THAT_RELOADS => {
            let message = format!("On Node {version}, each edit of a plugin may start a new host.");
            Finding::warning("node", "node_old", message).fixed_by(GET_NODE)
        }
        Some((version, _)) => Finding::ok("node", format!("Node {version}.")),
    }
}

pub fn confinement(workspace: &Workspace) -> Finding {
    let sandbox = Frozen::load(workspace).ok().flatten().unwrap_or_default().sandbox;
    let jail = match Jail::new(workspace, &sandbox, Reach::of(workspace.root())) {
        Ok(jail) => jail,
        Err(error) => return Finding::error("confinement", error),
    };
    let Some(gap) = jail.gap() else {
        let network = if sandbox.network { "can" } else { "cannot" };
        return Finding::ok(
            "confinement",
            format!("Plugins and checks are confined, and {network} use TCP."),
        );
    };
    let finding = Finding::warning("confinement", "unconfined", format!("Not confined: {gap}."));
    if Support::detect().files {
        finding.fixed_by(format!("$EDITOR {} && whetstone freeze", settings::PATH))
    } else {
        finding
    }
}

/// A warning if the state is on a network file system. Only Linux lists its mounts in a file.
pub fn state_file_system(workspace: &Workspace) -> Option<Finding> {
    let home = files::resolve(workspace.state_home().ok()?);
    let mounts = files::read(Path::new("/proc/self/mounts")).ok()??;
    let mounts = text::decode(&mounts);
    let kind = file_system_of(&home, &mounts).filter(|kind| NETWORK_FILE_SYSTEMS.contains(kind))?;
    let message = format!(
        "{} is on a network file system ({kind}), where SQLite's write-ahead log is unsafe. Move it \
         to a local disk, and name that in WHETSTONE_STATE_DIR.",
        home.display()
    );
    let finding = Finding::warning("state", "state_on_network", message);
    Some(finding.fixed_by("df --local --human-readable"))
}

/// The type of the innermost mount that holds `path`. Of two at one place, the later is on top.
fn file_system_of<'a>(path: &Path, mounts: &'a str) -> Option<&'a str> {
    let holding = mounts.lines().filter_map(|line| {
        let mut fields = line.split(' ').skip(1);
        let (place, kind) = (fields.next()?.replace(r"\040", " "), fields.next()?);
        path.starts_with(&place).then_some((place.len(), kind))
    });
    holding.max_by_key(|(length, _)| *length).map(|(_, kind)| kind)
}

/// The version that `program --version` prints, with its first two numbers.
fn version_of(program: &OsStr) -> Option<(String, (u32, u32))> {
    let mut command = Command::new(program);
    command.arg("--version");
    let output = Run::new(command).timeout(Duration::from_secs(30)).capture().ok()?;
    text::decode(&output.stdout).split_whitespace().find_map(|word| {
        let version = word.trim_start_matches('v');
        let mut numbers = version.split('.').map(|number| number.parse().ok());
        Some((version.to_owned(), (numbers.next()??, numbers.next()??)))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_innermost_and_latest_mount_decides() {
        let mounts = "/dev/vda / ext4 rw 0 0\n\
                      systemd-1 /my\\040home autofs rw 0 0\n\
                      files:/export /my\\040home nfs4 rw 0 0\n\
                      /dev/vdb /my\\040home/fast xfs rw 0 0\n";
        let kinds = ["/my home/state", "/my home/fast/state", "/my homework"]
            .map(|path| file_system_of(Path::new(path), mounts).unwrap());
        assert_eq!(kinds, ["nfs4", "xfs", "ext4"]);
    }
}
