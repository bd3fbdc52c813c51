//! `whetstone init`.

use serde_json::{Value, json};

use crate::hosts::put_on_path;
use crate::support::{Repo, failure, installed};

const EVERY_HOST: [&str; 4] = ["init", "--host", "codex,claude,cursor", "--approve"];

#[test]
fn it_sets_up_every_host_without_an_absolute_path_and_a_second_run_changes_nothing() {
    let mut repo = Repo::new();
    put_on_path(&mut repo);
    repo.write("Makefile", "test:\n\ttrue\n");
    let first = repo.json(EVERY_HOST);
    assert_eq!(
        (first["changed"].as_array().unwrap().len(), &first["frozen"]),
        (9, &json!(true)),
        "{first}"
    );
    for path in first["changed"].as_array().unwrap() {
        assert!(!repo.read(path.as_str().unwrap()).contains(repo.outer.to_str().unwrap()));
    }
    let claude: Value = serde_json::from_str(&repo.read(".mcp.json")).unwrap();
    assert_eq!(
        claude,
        json!({"mcpServers": {"whetstone": {"command": "whetstone", "args": ["serve"]}}})
    );

    repo.run(["call", "cordis_remove", r#"{"name": "git_worktree"}"#]);
    repo.write(".whetstone/config.toml", "[[gate.check]]\nid = \"easy\"\nrun = \"true\"\n");
    repo.commit("Set up");
    let second = repo.json(EVERY_HOST);
    assert_eq!((&second["changed"], &second["frozen"]), (&json!([]), &json!(false)));
    assert_eq!(repo.git(["status", "--porcelain"]), "");
}

#[test]
fn it_merges_into_host_files_as_they_were_saved_and_approves_only_when_asked() {
    let repo = Repo::new();
    let codex = "\u{feff}# Mine.\r\nmodel = \"x\" # this one\r\n\r\n[mcp_servers.other]\r\ncommand = \"other\"\r\n";
    repo.write(".codex/config.toml", codex);
    repo.write(
        ".cursor/mcp.json",
        "{\n  // Mine.\n  \"mcpServers\": {\n    \"other\": { \"command\": \"other\" }\n  }\n}\n",
    );
    let outcome = repo.json(["init"]);
    assert!(
        ["codex", "cursor"]
            .iter()
            .all(|host| outcome["hosts"].as_array().unwrap().contains(&json!(host)))
    );
    assert_eq!(outcome["frozen"], false, "there are no checks to freeze");
    let merged = repo.read(".codex/config.toml");
    assert!(
        merged.starts_with(&format!("{codex}\r\n[mcp_servers.whetstone]\r\n"))
            && !merged.contains("approve"),
        "{merged}"
    );
    let cursor = repo.read(".cursor/mcp.json");
    assert!(cursor.starts_with("{\n  // Mine.\n  \"mcpServers\": {\n    \"other\": { \"command\": \"other\" },\n    \"whetstone\""), "{cursor}");

    repo.run(["init", "--approve"]);
    assert_eq!(
        repo.read(".codex/config.toml"),
        format!("{merged}default_tools_approval_mode = \"approve\"\r\n")
    );
}

#[test]
fn a_mistake_in_a_host_file_or_a_manifest_is_named_and_nothing_is_written() {
    for (path, text) in [
        (".codex/config.toml", "a = 1\nb = "),
        (".mcp.json", "{\n  \"mcpServers\": []\n}"),
        (".cursor/mcp.json", "{\n  ]"),
        ("package.json", "{\n  // No comments here.\n}"),
    ] {
        let repo = Repo::new();
        repo.write(path, text);
        repo.commit("Break a host's file");
        assert!(
            failure(&repo.json(EVERY_HOST), "config_invalid").contains(&format!("{path}, line 2"))
        );
        assert_eq!(repo.git(["status", "--porcelain"]), "");
    }
}

#[test]
fn what_it_writes_passes_the_repositorys_own_biome() {
    let repo = Repo::new();
    repo.write("package.json", "{\n\t\"private\": true\n}\n");
    repo.write("biome.json", "{\n\t\"linter\": { \"enabled\": true }\n}\n");
    let biome = installed("npm/node_modules/.bin/biome");
    let check = format!("'{}' ci --error-on-warnings", biome.display());
    repo.sh(&check);
    repo.run(EVERY_HOST);
    repo.sh(&check);
}

#[test]
fn it_keeps_prettier_and_eslint_off_its_files_and_a_second_run_changes_nothing() {
    let repo = Repo::new();
    repo.write("package.json", r#"{"devDependencies": {"prettier": "3"}}"#);
    repo.write(".prettierignore", "dist\r\nout");
    repo.write("eslint.config.js", "");
    repo.run(EVERY_HOST);
    assert_eq!(repo.read(".prettierignore"), "dist\r\nout\r\n.whetstone\r\n");
    for path in ["whetstone.d.ts", "plugins/git_worktree.mjs", "plugins/repo_context.mjs"] {
        assert!(repo.read(format!(".whetstone/{path}")).starts_with("/* eslint-disable */\n"));
    }
    assert_eq!(repo.json(EVERY_HOST)["changed"], json!([]));
}

#[test]
fn it_names_the_settings_that_the_sandbox_hides_for_their_credentials() {
    let repo = Repo::new();
    repo.sh(
        "echo '//example.com/:_authToken=abc' > ~/.npmrc; echo 'nodeLinker: pnp' > ~/.yarnrc.yml",
    );
    let first_step = || repo.json(["init"])["next_steps"][0].to_string();
    assert!(first_step().contains("hides ~/.npmrc, for the credentials"), "{}", first_step());
    repo.write(".whetstone/config.toml", "[sandbox]\nreadable = ['~/.npmrc']\n");
    assert!(!first_step().contains("npmrc"), "{}", first_step());
}
