//! The programs and the kernel that Whetstone relies on.

#[cfg(test)]
mod tests;

use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use whetstone_core::settings::{Network, Sandbox};
use whetstone_core::{Code, Error, Workspace, files, settings, text};
use whetstone_exec::process::Run;
use whetstone_exec::sandbox::{Jail, Loopback, Purpose, Reach, files_with_credentials};
use whetstone_gate::Frozen;
use whetstone_repo::{Git, Repository};

use super::finding::{Finding, Subject};

/// The first git that can be told to ignore `.gitattributes` when it counts lines.
const OLDEST_GIT: (u32, u32) = (2, 41);
/// Cordis reloads through Node's internals, which the first releases of 22 lack.
const OLDEST_NODE_THAT_RELOADS: (u32, u32) = (22, 13);
const NETWORK_FILE_SYSTEMS: [&str; 10] =
    ["nfs", "nfs4", "cifs", "smb3", "9p", "afs", "ceph", "lustre", "fuse.glusterfs", "fuse.sshfs"];
const GET_GIT: &str = "micromamba install --channel conda-forge git";
const GET_BUBBLEWRAP: &str = "micromamba install --channel conda-forge bubblewrap socat";
const GET_NODE: &str = "micromamba install --channel conda-forge nodejs=24";

/// A version as it was printed, and its first two numbers.
type Version = (String, (u32, u32));

pub fn git(workspace: &Workspace) -> Finding {
    let failed = |code, message| Subject::Git.error(Error::new(code, message));
    let Some((version, numbers)) = version_of("git".as_ref()) else {
        return failed(Code::GitMissing, "git is not installed, or is not on PATH.".to_owned())
            .fixed_by(GET_GIT);
    };
    if numbers < OLDEST_GIT {
        let (major, minor) = OLDEST_GIT;
        let message = format!("Checks need git {major}.{minor} or later, and this is {version}.");
        return Subject::Git.warning("git_too_old", message).fixed_by(GET_GIT);
    }
    match Repository::open(workspace.root()).and_then(|_| Git::at(workspace.root()).resolve("HEAD"))
    {
        Ok(Some(head)) => Subject::Git.ok(format!("git {version}. HEAD is at {}.", head.short())),
        Ok(None) => failed(
            Code::NoCommit,
            "The repository has no commits. Tasks and the loop need one.".to_owned(),
        )
        .fixed_by("git add --all && git commit"),
        Err(error) if error.code == Code::NotAGitRepo => failed(
            error.code,
            "This folder is not in a git repository. Tasks and the loop need one.".to_owned(),
        )
        .fixed_by("git init"),
        Err(error) => Subject::Git.error(error).fixed_by("git status"),
    }
}

pub fn node() -> Finding {
    let program = whetstone_plugins::node_program();
    judge_node(&program, version_of(&program))
}

fn judge_node(program: &OsStr, version: Option<Version>) -> Finding {
    let failed = |code, message| Subject::Node.error(Error::new(code, message)).fixed_by(GET_NODE);
    match version {
        None => failed(
            Code::NodeMissing,
            format!(
                "Plugins need Node, but `{}` could not be run. Install Node, or set WHETSTONE_NODE to its path.",
                program.display()
            ),
        ),
        Some((version, (..20, _))) => failed(
            Code::NodeTooOld,
            format!("Plugins need Node 20 or later, and this is {version}."),
        ),
        Some((version, numbers)) if numbers < OLDEST_NODE_THAT_RELOADS => {
            let message = format!(
                "Node {version} may not support hot reload, so editing one plugin can restart them all."
            );
            Subject::Node.warning("node_old", message).fixed_by(GET_NODE)
        }
        Some((version, _)) => Subject::Node.ok(format!("Node {version}.")),
    }
}

pub fn sandbox(workspace: &Workspace) -> Finding {
    let sandbox = Frozen::load(workspace).ok().flatten().unwrap_or_default().sandbox;
    let edit_settings = format!("$EDITOR {} && whetstone freeze", settings::PATH);
    if !sandbox.confine {
        let message = "There is no sandbox, because the frozen settings say `confine = false`.";
        let finding = Subject::Sandbox.warning("unconfined", message.to_owned());
        return finding.fixed_by(edit_settings);
    }
    let jail = Jail::new(workspace, &sandbox, Reach::of(Purpose::Plugin, workspace.root()));
    let loopback = match jail.and_then(|_| Loopback::new(workspace, &sandbox)) {
        Ok(loopback) => loopback,
        Err(error) => return Subject::Sandbox.error(error).fixed_by(edit_settings),
    };
    let network = match sandbox.network {
        Network::Open => "Checks may use the network.",
        _ if loopback.is_private() => "Each run of the checks has a loopback of its own.",
        _ => "Checks share this machine's loopback, so those that listen on it take turns.",
    };
    let hidden = hidden_credentials(&sandbox).map(|it| format!("\n{it}")).unwrap_or_default();
    Subject::Sandbox.ok(format!("Plugins and checks run in a sandbox. {network}{hidden}"))
}

/// A sentence that names the package managers' settings which `sandbox` hides, if there are any.
pub fn hidden_credentials(sandbox: &Sandbox) -> Option<String> {
    let mut hidden = files_with_credentials();
    hidden.retain(|file| !sandbox.readable.iter().any(|it| Path::new(file).starts_with(it)));
    (sandbox.confine && !hidden.is_empty()).then(|| {
        format!(
            "The sandbox hides {}, for the credentials in there. If `setup` needs one, list its \
             file in `readable` under [sandbox].",
            hidden.join(", ")
        )
    })
}

/// A warning if Claude Code is installed, and cannot start the sandbox that a shift runs it in.
pub fn sandbox_of_claude() -> Option<Finding> {
    if !cfg!(target_os = "linux") || which::which("claude").is_err() {
        return None;
    }
    let warning = |cause: &str| {
        let message = format!("`whetstone work` cannot use Claude Code's sandbox, because {cause}");
        Subject::Hosts.warning("host_sandbox", message)
    };
    if ["bwrap", "socat"].iter().any(|program| which::which(program).is_err()) {
        return Some(warning("that needs both bubblewrap and socat.").fixed_by(GET_BUBBLEWRAP));
    }
    let mut command = Command::new("bwrap");
    command.args([
        "--ro-bind",
        "/",
        "/",
        "--dev",
        "/dev",
        "--unshare-net",
        "--unshare-pid",
        "true",
    ]);
    let said = match Run::new(command).timeout(Duration::from_secs(30)).capture() {
        Ok(output) if output.exit.success() => return None,
        Ok(output) => text::clip(text::decode(&output.stderr).trim(), 300),
        Err(error) => error.message,
    };
    Some(warning(&format!(
        "bubblewrap fails: {said}\nIt needs user namespaces. On Ubuntu 24.04 and later, give bwrap \
         an AppArmor profile that allows `userns`."
    )))
}

/// A warning if the state is on a network file system. Only Linux lists its mounts in a file.
pub fn state_file_system(workspace: &Workspace) -> Option<Finding> {
    let home = files::resolve(workspace.state_home().ok()?);
    let mounts = files::read(Path::new("/proc/self/mounts")).ok()??;
    let mounts = text::decode(&mounts);
    let kind = file_system_of(&home, &mounts).filter(|kind| NETWORK_FILE_SYSTEMS.contains(kind))?;
    let message = format!(
        "{} is on a network file system ({kind}), where SQLite can lose data. Move it to a local \
         disk, and set WHETSTONE_STATE_DIR to the new place.",
        home.display()
    );
    let finding = Subject::State.warning("state_on_network", message);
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

fn version_of(program: &OsStr) -> Option<Version> {
    let mut command = Command::new(program);
    command.arg("--version");
    let output = Run::new(command).timeout(Duration::from_secs(30)).capture().ok()?;
    version_in(&text::decode(&output.stdout))
}

fn version_in(printed: &str) -> Option<Version> {
    printed.split_whitespace().find_map(|word| {
        let version = word.trim_start_matches('v');
        let mut numbers = version.split('.').map(|number| number.parse().ok());
        Some((version.to_owned(), (numbers.next()??, numbers.next()??)))
    })
}
