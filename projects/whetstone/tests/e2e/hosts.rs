//! Real MCP clients: the Codex CLI, Claude Code and the official Inspector.

mod claude;
mod hook;

use std::fs;

use serde_json::{Value, json};

use crate::plugins::returning;
use crate::support::client::CONTRACT;
use crate::support::codex::{Codex, Mode};
use crate::support::{Repo, binary, checkout, installed, stdout};

/// Makes it as if Whetstone were installed, so that `init` registers it by name.
pub fn put_on_path(repo: &mut Repo) {
    let dirs = [binary().parent().unwrap().to_owned(), installed("node24/bin")];
    let [own, node] = dirs.map(|dir| dir.display().to_string());
    repo.env.push(("PATH", format!("{own}:{node}:{}", std::env::var("PATH").unwrap())));
}

/// This project's own registration and launcher. One mode starts at the top of the repository, and
/// the other in a subdirectory of a linked worktree.
fn codex_writes_updates_and_promotes_a_plugin(mode: Mode) {
    let repo = Repo::new();
    for file in [".codex/config.toml", "tools/whetstone"] {
        repo.write(file, "");
        fs::copy(checkout().join(file), repo.path(file)).unwrap();
    }
    repo.write("deep/down/file", "");
    repo.commit("Register the server");
    repo.git(["worktree", "add", "--detach", "../linked tree"]);
    let linked = repo.outer.join("linked tree");

    let (worktree, start) = match mode {
        Mode::Direct => (&repo.root, repo.root.clone()),
        Mode::Code => (&linked, linked.join("deep/down")),
    };
    let mut codex = Codex::new(&repo, mode, "");
    codex.command.current_dir(start).env("WHETSTONE_BIN", binary());
    codex.command.args(["-c", "mcp_servers.whetstone.default_tools_approval_mode=\"approve\""]);
    let define = |version| json!({"name": "mine", "source": returning(format!("[{version}, ctx.workspaceRoot]"))});
    let invoke = json!({"package": "mine", "tool": "get"});
    let calls = [
        ("cordis_define", define(1)),
        ("cordis_invoke", invoke.clone()),
        ("cordis_define", define(2)),
        ("cordis_invoke", invoke),
        ("cordis_promote", json!({"name": "mine", "activate": true})),
    ];
    let seen = codex.run(&mut |seen| calls.get(seen.len()).cloned());
    let fields = ["activation", "result", "activation", "result", "state"];
    let found: Vec<_> = seen.iter().zip(fields).map(|(reply, field)| &reply[field]).collect();
    assert_eq!(
        json!(found),
        json!(["active", [1, worktree], "pending", [2, worktree], "active"]),
        "{seen:?}"
    );
    assert_eq!(repo.read(worktree.join(".whetstone/plugins/mine.mjs")), define(2)["source"]);
}

#[test]
fn codex_works_by_direct_calls() {
    codex_writes_updates_and_promotes_a_plugin(Mode::Direct);
}

#[test]
fn codex_works_in_code_mode() {
    codex_writes_updates_and_promotes_a_plugin(Mode::Code);
}

#[test]
fn codex_starts_the_server_that_init_registers() {
    let mut repo = Repo::new();
    put_on_path(&mut repo);
    repo.run(["init", "--host", "codex", "--approve"]);
    let mut codex = Codex::new(&repo, Mode::Direct, "");
    codex.command.args(["-c", "mcp_servers.whetstone.required=true"]);
    let status = json!({"package": "git_worktree", "tool": "status"});
    let seen = codex.run(&mut |seen| seen.is_empty().then(|| ("cordis_invoke", status.clone())));
    assert_eq!(seen[0]["result"]["branch"], "main", "{seen:?}");
}

#[test]
fn the_inspector_lists_and_calls_tools_in_both_protocol_eras_and_finds_no_fault() {
    let repo = Repo::new();
    repo.run(["init"]);
    for era in ["legacy", "modern"] {
        let inspector = |args: &[&str]| {
            let mut command = repo.command(installed("npm/node_modules/.bin/mcp-inspector"));
            command.arg("--cli").arg(binary()).args(["serve", "--protocol-era", era]).args(args);
            command
        };
        let listed = inspector(&["--method", "tools/list", "--strict"]).output().unwrap();
        assert_eq!(
            (listed.status.code(), String::from_utf8_lossy(&listed.stderr).as_ref()),
            (Some(0), "")
        );
        assert_eq!(
            serde_json::from_slice::<Value>(&listed.stdout).unwrap()["tools"],
            CONTRACT["tools"]
        );

        let call = [
            "--method",
            "tools/call",
            "--tool-name",
            "cordis_invoke",
            "--tool-arg",
            "package=git_worktree",
            "tool=status",
        ];
        let result: Value = serde_json::from_str(&stdout(&mut inspector(&call))).unwrap();
        assert_eq!(result["structuredContent"]["result"]["branch"], "main");
    }
}
