//! What the host and its children may write and see.

use std::os::unix::fs::symlink;

use serde_json::json;

use super::{PluginCalls, file, returning};
use crate::support::{Client, Repo, failure};

#[test]
fn a_plugin_writes_outside_the_workspace_only_once_a_person_has_frozen_the_grant() {
    for repo in [Repo::new(), Repo::without_git()] {
        let mut client = repo.serve();
        client.define("write", &returning("(await import('node:fs')).writeFileSync(args.path ?? `${process.env.TMPDIR}/x`, '')"));
        client.define("touch", &returning("ctx.exec('touch', [args.path])"));
        let mut call = |package, path| {
            client.call(
                "cordis_invoke",
                json!({"package": package, "tool": "get", "arguments": {"path": path}}),
            )
        };
        let outside = repo.outer.join("home/granted/file");
        std::fs::create_dir(outside.parent().unwrap()).unwrap();
        let settings = "[sandbox]\nwritable = [\"~/granted\"]";
        repo.write(".whetstone/config.toml", settings);

        assert_eq!(call("write", json!("inside"))["ok"], true);
        assert_eq!(call("write", json!(null))["ok"], true);
        assert!(
            failure(&call("write", json!(outside)), "tool_failed")
                .contains(r#"`writable = ["~/granted"]`"#)
        );
        let child = call("touch", json!(outside));
        assert!(
            child["result"]["code"] == 1 && child["hint"].as_str().unwrap().contains("[sandbox]"),
            "{child}"
        );

        repo.freeze(settings);
        assert_eq!(call("write", json!(outside))["ok"], true);
        for denied in ["state/file", "tmp/file"] {
            failure(&call("write", json!(repo.outer.join(denied))), "tool_failed");
        }
    }
}

#[test]
fn network_false_shuts_off_tcp() {
    let repo = Repo::new();
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let connect = format!(
        "new Promise((done, fail) => net.connect({port}, '127.0.0.1', () => done('connected')).on('error', fail))"
    );
    let mut client = repo.serve();
    client.define("a", &format!("import net from 'node:net'\n{}", returning(connect)));
    assert_eq!(client.get("a"), "connected");
    repo.freeze("[sandbox]\nnetwork = false");
    assert!(failure(&client.try_get("a"), "tool_failed").contains("`ports = ["));
}

#[test]
fn only_the_variables_that_are_known_or_passed_reach_a_plugin() {
    let repo = Repo::new();
    repo.freeze("[sandbox]\npass_env = [\"NPM_TOKEN\", \"WHETSTONE_TOKEN\"]");
    let names = ["GITHUB_TOKEN", "WHETSTONE_TOKEN", "DATABASE_URL", "NPM_TOKEN", "EDITOR", "LANG"];
    let mut client = Client::start(repo.whetstone(["serve"]).envs(names.map(|name| (name, "set"))));
    client.define("a", &returning(format!("{names:?}.filter((name) => process.env[name])")));
    assert_eq!(client.get("a"), json!(["NPM_TOKEN", "LANG"]));
}

#[test]
fn a_symlink_does_not_steer_the_servers_own_write_out_of_the_workspace() {
    let repo = Repo::new();
    let mut client = repo.serve();
    client.define("a", &returning(1));
    let target = repo.outer.join("home/.gitconfig");
    symlink(&target, repo.path(file("b"))).unwrap();
    failure(&client.call("cordis_define", json!({"name": "b", "source": ""})), "outside_workspace");
    assert!(repo.read(target).contains("[user]"));
}
