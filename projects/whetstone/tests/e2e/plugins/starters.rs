//! The plugins that `whetstone init` writes.

use serde_json::{Value, json};

use crate::support::{Client, Repo, failure};

fn set_up(repo: Repo) -> (Repo, Client) {
    repo.run(["init"]);
    let client = repo.serve();
    (repo, client)
}

fn call(client: &mut Client, package: &str, tool: &str, arguments: Value) -> Value {
    client.call("cordis_invoke", json!({"package": package, "tool": tool, "arguments": arguments}))
}

#[test]
fn search_gives_events_in_order_and_no_line_twice_where_contexts_overlap() {
    let (repo, mut client) = set_up(Repo::new());
    repo.write("src/a: é.txt", "one\nhit 1\n\nhit 2\nhit 3\nsix\nseven\neight\nnine\nten\nhit 4");
    repo.write("src/b.txt", "hit 5\r\n\r\n");
    repo.write("src/ignored.txt", "hit 6\n");
    repo.write(".gitignore", "ignored.txt\n");
    let mut search = |arguments| call(&mut client, "repo_context", "search", arguments);
    let a = |kind, line, text| json!({"kind": kind, "path": "src/a: é.txt", "line": line, "text": text});
    let b =
        |kind, line, text| json!({"kind": kind, "path": "src/b.txt", "line": line, "text": text});
    let events = [
        a("context", 1, "one"),
        a("match", 2, "hit 1"),
        a("context", 3, ""),
        a("match", 4, "hit 2"),
        a("match", 5, "hit 3"),
        a("context", 6, "six"),
        a("context", 7, "seven"),
        a("context", 9, "nine"),
        a("context", 10, "ten"),
        a("match", 11, "hit 4"),
        b("match", 1, "hit 5"),
        b("context", 2, ""),
    ];
    let found = search(json!({"pattern": r"hit \d", "path": "src", "context": 2}));
    assert_eq!(found["result"], json!({"events": events, "truncated": false}));
    let first = search(json!({"pattern": "hit", "path": "src", "limit": 1, "context": 2}));
    assert_eq!(first["result"], json!({"events": events[..4], "truncated": true}));
    assert_eq!(
        search(json!({"pattern": "--absent", "path": "src"}))["result"]["events"],
        json!([])
    );
    failure(&search(json!({"pattern": "("})), "tool_failed");
    failure(&search(json!({"pattern": "hit", "path": "scr"})), "tool_failed");
}

#[test]
fn read_keeps_empty_lines_at_either_end_of_a_range() {
    let (repo, mut client) = set_up(Repo::new());
    repo.write("a", "\none\n\n\ntwo\n\n");
    repo.write("empty", "");
    let mut lines =
        |arguments| call(&mut client, "repo_context", "read", arguments)["result"]["lines"].take();
    assert_eq!(lines(json!({"path": "a"})), json!(["", "one", "", "", "two", ""]));
    assert_eq!(lines(json!({"path": "a", "start_line": 1, "end_line": 3})), json!(["", "one", ""]));
    assert_eq!(lines(json!({"path": "a", "start_line": 3, "end_line": 4})), json!(["", ""]));
    assert_eq!(lines(json!({"path": "a", "start_line": 6, "end_line": 99})), json!([""]));
    assert_eq!(lines(json!({"path": "empty"})), json!([]));
}

#[test]
fn files_are_listed_with_or_without_git() {
    for repo in [Repo::new(), Repo::without_git()] {
        let (repo, mut client) = set_up(repo);
        for (name, contents) in
            [("src/text", "a\n"), ("src/empty", ""), ("src/binary", "\0"), ("src/ignored", "")]
        {
            repo.write(name, contents);
        }
        repo.write(".gitignore", "ignored\n");
        let listed = call(&mut client, "repo_context", "files", json!({"path": "src"}));
        assert_eq!(
            listed["result"]["files"],
            json!(["src/binary", "src/empty", "src/text"]),
            "{listed}"
        );
    }
}

#[test]
fn git_worktree_shows_status_log_and_comparison() {
    let (repo, mut client) = set_up(Repo::new());
    let base = repo.commit("Set up");
    repo.git(["switch", "-c", "topic"]);
    repo.write("new é", "1\n2\n");
    let head = repo.commit("Add a file");
    repo.write("README.md", "changed\n");
    let mut git = |tool, arguments| call(&mut client, "git_worktree", tool, arguments);
    let changes = json!([{"status": " M", "path": "README.md"}]);
    assert_eq!(
        git("status", json!({}))["result"],
        json!({"branch": "topic", "head": head, "clean": false, "changes": changes})
    );
    assert_eq!(git("log", json!({"limit": 2}))["result"]["commits"][1]["subject"], "Set up");
    let files = json!([{"path": "new é", "added": 2, "removed": 0}]);
    assert_eq!(
        git("compare", json!({"base": "main"}))["result"],
        json!({"base": base, "head": head, "ahead": 1, "behind": 0, "files": files})
    );
    assert!(
        failure(&git("compare", json!({"base": "--output=x"})), "tool_failed")
            .contains("names no commit")
    );
    assert!(repo.run(["plugins", "test"]).ends_with("3 passed, 0 failed"));
}
