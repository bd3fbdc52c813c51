//! What Whetstone adds to a plugin's context.

use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use super::{PluginCalls, on_each_node, returning};
use crate::support::{Client, Repo, failure, is_running, wait_until};

fn eval(client: &mut Client, expression: &str) -> Value {
    client.define("a", &returning("eval(args.code)"));
    client.call(
        "cordis_invoke",
        json!({"package": "a", "tool": "get", "arguments": {"code": expression}}),
    )
}

fn wait_for_end(repo: &Repo, pid_file: &str) {
    let pid = repo.read(pid_file).trim().parse().unwrap();
    wait_until("the child to end", || !is_running(pid));
}

#[test]
fn paths_never_leave_the_workspace() {
    let repo = Repo::new();
    symlink(&repo.outer, repo.path("up")).unwrap();
    symlink(repo.outer.join("not-yet"), repo.path("dangling")).unwrap();
    let client = &mut repo.serve();
    assert_eq!(eval(client, "ctx.workspaceRoot")["result"], json!(repo.root));
    assert_eq!(
        eval(client, "ctx.resolveWorkspace('new/../..b/c')")["result"],
        json!(repo.path("..b/c"))
    );
    assert_eq!(eval(client, "ctx.readText('README.md')")["result"], "A scratch repository.\n");
    let escapes = [
        "ctx.resolveWorkspace('..')",
        "ctx.resolveWorkspace('dangling')",
        "ctx.resolveWorkspace(ctx.workspaceRoot + '2')",
        "ctx.readText('up/home/.gitconfig')",
        "ctx.exec('pwd', [], { cwd: '/' })",
    ];
    for code in escapes {
        assert!(
            failure(&eval(client, code), "tool_failed").contains("outside the workspace"),
            "{code}"
        );
    }
    assert!(
        failure(&eval(client, "ctx.readText('README.md', { maxBytes: 5 })"), "tool_failed")
            .contains("maxBytes")
    );
}

#[test]
fn exec_gives_status_and_output_within_its_limits() {
    on_each_node(|repo, client| {
        repo.write("sub/file", "");
        let code = "ctx.exec('sh', ['-c', 'ls; cat; echo \"$A ${USER-unset} $0\" >&2; exit 3', '$(x)'], { cwd: 'sub', input: 'in', env: { A: 'a', USER: null } })";
        let expected = json!({"code": 3, "signal": null, "stdout": "file\nin", "stderr": "a unset $(x)\n", "truncated": false, "outputLimitExceeded": false});
        assert_eq!(eval(client, code)["result"], expected);

        assert!(
            failure(&eval(client, "ctx.exec('yes')"), "tool_failed").contains("maxBytes (1048576)")
        );
        let expected = json!({"code": null, "signal": "SIGKILL", "stdout": "é\n", "stderr": "", "truncated": true, "outputLimitExceeded": true});
        assert_eq!(
            eval(client, "ctx.exec('yes', ['é'], { maxBytes: 4, allowTruncatedOutput: true })")["result"],
            expected
        );
        assert!(
            failure(&eval(client, "ctx.exec('no-such-program')"), "tool_failed")
                .contains("no-such-program")
        );
        let fallback = "ctx.exec('no-such-program').catch((error) => error.code)";
        assert_eq!(eval(client, fallback)["result"], "ENOENT");
        let message = failure(&eval(client, "ctx.exec('echo', [1, args.absent])"), "tool_failed");
        assert!(message.contains("args[1] is undefined"), "{message}");
    });
}

#[test]
fn a_process_group_ends_with_its_timeout_its_call_or_its_plugin() {
    let repo = Repo::new();
    let client = &mut repo.serve();
    let spawn = |name: &str, timeout_ms: u32| {
        format!(
            "ctx.exec('sh', ['-c', 'sleep 600 & echo $! > draft; mv draft {name}; wait'], {{ timeoutMs: {timeout_ms} }})"
        )
    };
    let until =
        |name: &str| format!("ctx.exec('sh', ['-c', 'until test -e {name}; do sleep 0.01; done'])");

    assert!(
        failure(&eval(client, &spawn("timeout", 4000)), "tool_failed")
            .contains("timed out after 4000 ms")
    );
    wait_for_end(&repo, "timeout");

    eval(client, &format!("{}.catch(() => {{}}), {}", spawn("call", 600_000), until("call")));
    wait_for_end(&repo, "call");

    client.define(
        "b",
        &format!(
            "export async function apply(ctx) {{ {}.catch(() => {{}}); await {} }}",
            spawn("plugin", 600_000),
            until("plugin")
        ),
    );
    assert!(is_running(repo.read("plugin").trim().parse().unwrap()));
    client.ok("cordis_stop", json!({"name": "b"}));
    wait_for_end(&repo, "plugin");
}

#[test]
fn a_disposer_may_run_a_program() {
    let repo = Repo::new();
    let mut client = repo.serve();
    client.define("a", "export const apply = (ctx) => () => ctx.exec('touch', ['cleaned'])");
    client.ok("cordis_stop", json!({"name": "a"}));
    assert!(repo.path("cleaned").exists());
}

#[test]
fn a_bad_tool_definition_fails_its_plugin_with_the_rule() {
    let repo = Repo::new();
    let mut client = repo.serve();
    let cases = [
        ("ctx.tool({}, () => 1)", "`name`"),
        ("ctx.tool({ name: 'a' })", "handler"),
        ("ctx.tool({ name: 'a', examples: [{ expected: 1 }] }, () => 1)", "`examples`"),
        ("ctx.tool({ name: 'a' }, () => 1); ctx.tool({ name: 'a' }, () => 2)", "twice"),
    ];
    for (body, rule) in cases {
        let reply = client.define("a", &format!("export function apply(ctx) {{ {body} }}"));
        assert!(reply["failure"].as_str().unwrap().contains(rule), "{reply}");
    }
}

#[test]
fn a_config_that_is_no_schema_is_explained() {
    let repo = Repo::new();
    let source = format!("export const Config = {{ depth: 2 }}\n{}", returning(1));
    let reply = repo.serve().define("a", &source);
    assert!(reply["failure"].as_str().unwrap().contains("`Config` must be a schema"), "{reply}");
}

#[test]
fn defaults_fill_what_a_call_leaves_out() {
    let repo = Repo::new();
    let mut client = repo.serve();
    let rows = json!({"items": {"properties": {"width": {"default": 1}}}});
    let properties = json!({"limit": {"default": 5}, "seen": {"default": []}, "rows": rows});
    client.define(
        "a",
        &format!(
            "export const apply = (ctx) => ctx.tool({{ name: 'get', inputSchema: {{ properties: {properties} }} }},
               (args) => (args.seen.push('once'), args))"
        ),
    );
    assert_eq!(client.get("a"), json!({"limit": 5, "seen": ["once"]}));
    let arguments = json!({"limit": null, "rows": [{}, {"width": 0}]});
    assert_eq!(
        client.ok("cordis_invoke", json!({"package": "a", "tool": "get", "arguments": arguments}))
            ["result"],
        json!({"limit": null, "seen": ["once"], "rows": [{"width": 1}, {"width": 0}]})
    );
}

#[test]
fn a_call_works_in_the_worktree_that_it_names() {
    let repo = Repo::new();
    let linked = repo.outer.join("linked");
    let call = |worktree: &str| json!({"package": "a", "tool": "get", "worktree": worktree});
    let mut client = repo.serve();
    // Each round has a new worktree at the same path, and a new version of the plugin.
    for version in [1, 2] {
        repo.git(["worktree", "add", "--detach", "../linked"]);
        let work = "(await ctx.exec('touch', ['made'])).code";
        client.define(
            "a",
            &returning(format!("[{version}, ctx.workspaceRoot, process.cwd(), {work}]")),
        );
        assert_eq!(
            client.ok("cordis_invoke", call("../linked"))["result"],
            json!([version, linked, linked, 0])
        );
        assert!(linked.join("made").exists() && !repo.path("made").exists());
        repo.git(["worktree", "remove", "--force", "../linked"]);
    }
    assert_eq!(client.get("a")[1], json!(repo.root));

    repo.git(["init", "../stranger"]);
    for path in ["../linked", "../stranger", ".."] {
        let message = failure(&client.call("cordis_invoke", call(path)), "invalid_arguments");
        assert!(message.contains("not a worktree of this repository"), "{message}");
    }
}

#[test]
fn stopping_a_plugin_ends_it_in_other_worktrees_too() {
    let repo = Repo::new();
    repo.git(["worktree", "add", "--detach", "../linked"]);
    let mut client = repo.serve();
    client.define("a", &returning("process.pid"));
    let call = json!({"package": "a", "tool": "get", "worktree": "../linked"});
    let host = super::pid(&client.ok("cordis_invoke", call)["result"]);
    client.ok("cordis_stop", json!({"name": "a"}));
    wait_until("the worktree's host to end", || !is_running(host));
}
