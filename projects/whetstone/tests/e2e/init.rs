//! `whetstone init`.

use serde_json::{Value, json};
use whetstone_core::settings::Settings;

use crate::support::{Repo, failure};

const EVERY_HOST: [&str; 4] = ["init", "--host", "codex,claude,cursor", "--approve"];

#[test]
fn it_sets_up_every_host_without_an_absolute_path_and_a_second_run_changes_nothing() {
    let repo = Repo::new();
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
fn a_mistake_in_a_host_file_is_named_and_nothing_is_written() {
    for (path, text) in [
        (".codex/config.toml", "a = 1\nb = "),
        (".mcp.json", "{\n  \"mcpServers\": []\n}"),
        (".cursor/mcp.json", "{\n  ]"),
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
fn it_proposes_the_checks_of_each_kind_of_project() {
    let npm = r#"{"scripts": {"test": "node --test"}}"#;
    type Files<'a> = &'a [(&'a str, &'a str)];
    let cases: [(Files, &[&str]); 8] = [
        (&[("Cargo.toml", ""), ("Makefile", "test:")], &["cargo test --workspace"]),
        (&[("package.json", npm), ("go.mod", "")], &["npm run test", "go test ./..."]),
        (&[("package.json", npm), ("pnpm-lock.yaml", "")], &["pnpm run test"]),
        (
            &[(
                "package.json",
                r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#,
            )],
            &[],
        ),
        (
            &[("pyproject.toml", "[project.optional-dependencies]\ntest = []")],
            &[".venv/bin/python -m pytest -q"],
        ),
        (&[("MODULE.bazel", "")], &["bazel test //..."]),
        (&[("Makefile", "all:\ncheck: all\n")], &["make check"]),
        (&[], &[]),
    ];
    for (files, expected) in cases {
        let repo = Repo::new();
        files.iter().for_each(|(path, text)| repo.write(path, text));
        assert_eq!(repo.json(["init"])["frozen"], !expected.is_empty());
        let settings = Settings::read(&repo.path(".whetstone/config.toml")).unwrap();
        assert_eq!(
            settings.gate.checks.iter().map(|check| check.run.as_str()).collect::<Vec<_>>(),
            expected
        );
    }
}
