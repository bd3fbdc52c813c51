//! What `tools/package` makes, each form installed outside the checkout and with no Rust.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Client, Repo, binary, checkout, installed, stdout};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// One test, since making the packages takes longer than trying them.
#[test]
fn each_form_installs_and_gives_a_first_result() {
    let made = Repo::without_git();
    // With the test's own environment, for its caches of crates and npm packages.
    let mut package = Command::new(checkout().join("tools/package"));
    // Most of the time goes on compressing the binary, which is large in a debug build.
    let stripped = made.outer.join("whetstone");
    stdout(made.command("strip").arg("-o").arg(&stripped).arg(binary()));
    let archive = stdout(package.arg(&made.root).env("WHETSTONE_BIN", stripped).env("GZIP", "-1"));
    let files: Vec<_> =
        fs::read_dir(&made.root).unwrap().map(|file| file.unwrap().path()).collect();
    let ending_in = |extension: &str| -> Vec<_> {
        files.iter().filter(|file| file.extension().unwrap() == extension).cloned().collect()
    };

    from_the_archive(&made, &archive);
    from_npm(&ending_in("tgz"));
    through_npx(&ending_in("tgz"));
    from_the_wheel(&ending_in("whl")[0]);
}

fn from_the_archive(made: &Repo, archive: &str) {
    assert!(archive.contains(&format!("/whetstone-{VERSION}-")), "{archive}");
    stdout(made.command("shasum").args(["--check", &format!("{archive}.sha256")]));
    stdout(made.command("tar").args(["-xzf", archive, "--strip-components=1"]));
    for (path, expected) in [
        ("LICENSE", "Apache License"),
        ("completions/_whetstone", "#compdef whetstone"),
        ("completions/whetstone.bash", "complete -F _whetstone"),
        ("completions/whetstone.fish", "complete -c whetstone"),
        ("licenses/crates.txt", "\nrmcp "),
        ("licenses/crates.txt", "Permission is hereby granted"),
        ("licenses/npm-packages.txt", "cordis"),
        ("licenses/rust-standard-library.html", "Rust Standard Library"),
    ] {
        assert!(made.read(path).contains(expected), "{path} lacks {expected:?}");
    }
    assert!(!made.read("licenses/crates.txt").contains("\ntiny_http "), "only tests use it");

    let repo = newcomers_repo("node24");
    use_for_the_first_time(&repo, &made.path("whetstone"));
    assert_eq!(start_as_a_host_does(&repo), made.path("whetstone"));
}

/// On Node 20, where the launcher has to stay as the binary's parent.
fn from_npm(packages: &[PathBuf]) {
    let repo = newcomers_repo("node20");
    let install = ["install", "--global", "--offline", "--ignore-scripts", "--prefix"];
    stdout(repo.command("npm").args(install).arg(&repo.outer).args(packages));
    use_for_the_first_time(&repo, Path::new("whetstone"));
    assert_eq!(start_as_a_host_does(&repo), Path::new("whetstone"));
}

fn through_npx(packages: &[PathBuf]) {
    let repo = newcomers_repo("node24");
    let mut npx = repo.command("npx");
    npx.args(["--offline", "--yes"]);
    for package in packages {
        npx.arg("--package").arg(package);
    }
    stdout(npx.args(["--", "whetstone", "init", "--host", "claude"]));
    fs::remove_dir_all(repo.outer.join("home/.npm")).unwrap();
    start_as_a_host_does(&repo);
}

fn from_the_wheel(wheel: &Path) {
    let mut repo = newcomers_repo("node24");
    let (python, venv) = (installed("python/bin/python"), repo.outer.join("my venv"));
    stdout(repo.command(&python).args(["-m", "venv", "--without-pip"]).arg(&venv));
    let mut pip = repo.command(&python);
    stdout(
        pip.args(["-m", "pip", "--python"]).arg(&venv).args(["install", "--no-index"]).arg(wheel),
    );

    // The environment is active in the user's shell, but not in the host.
    let activated = format!("{}/bin:{}", venv.display(), repo.env[0].1);
    repo.env.push(("PATH", activated));
    use_for_the_first_time(&repo, Path::new("whetstone-mcp"));
    repo.env.pop();
    assert_eq!(start_as_a_host_does(&repo), venv.join("bin/whetstone"));
}

/// A repository with a test, whose `PATH` has git, `node` and the system's own programs.
fn newcomers_repo(node: &str) -> Repo {
    let mut repo = Repo::new();
    repo.write("Makefile", "test:\n\ttest -f README.md\n");
    repo.commit("Add a test");
    let bin = repo.outer.join("bin");
    fs::create_dir(&bin).unwrap();
    symlink(repo.sh("command -v git"), bin.join("git")).unwrap();
    let node = installed(&format!("{node}/bin"));
    repo.env.push(("PATH", format!("{}:{}:/usr/bin:/bin", bin.display(), node.display())));
    repo
}

fn use_for_the_first_time(repo: &Repo, program: &Path) {
    let run = |args: &[&str]| stdout(repo.command(program).args(args));
    assert_eq!(run(&["--version"]), format!("whetstone {VERSION}"));
    assert_eq!(
        repo.command(program).arg("--no-such-flag").output().unwrap().status.code(),
        Some(2)
    );
    repo.write("README.md", "Changed.\n");
    run(&["check"]);
    fs::remove_file(repo.path("README.md")).unwrap();
    assert_eq!(repo.command(program).arg("check").output().unwrap().status.code(), Some(1));
    repo.git(["restore", "README.md"]);
    run(&["init", "--host", "claude"]);
    assert!(run(&["invoke", "git_worktree", "log"]).contains("Add a test"));

    repo.commit("Add Whetstone");
    run(&["tasks", "add", "Take notes", "--check", "test -e notes"]);
    run(&["work", "--agent-command", "touch notes"]);
    assert_eq!(repo.git(["diff", "--name-only", "main", "whetstone/landed"]), "notes");
}

/// Calls a plugin through the server that `init` registered, and gives that command.
fn start_as_a_host_does(repo: &Repo) -> PathBuf {
    let servers: Value = serde_json::from_str(&repo.read(".mcp.json")).unwrap();
    let server = &servers["mcpServers"]["whetstone"];
    let command = PathBuf::from(server["command"].as_str().unwrap());
    let args = server["args"].as_array().unwrap().iter().map(|arg| arg.as_str().unwrap());
    let mut client = Client::start(repo.command(&command).args(args));
    let status = client.ok("cordis_invoke", json!({"package": "git_worktree", "tool": "status"}));
    assert_eq!(status["result"]["branch"], "main");
    client.close_input();
    assert!(client.wait_for_exit().success());
    command
}
