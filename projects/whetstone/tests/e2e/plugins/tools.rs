//! What each `cordis_*` tool answers.

use serde_json::json;

use super::{LIST, PluginCalls, file, on_each_node, returning};
use crate::support::{Client, Repo, failure};

const GREET: &str = "
export const name = 'greet'
export function apply(ctx) {
  console.log('greet is starting')
  ctx.tool({
    name: 'hello',
    description: 'Greet someone.',
    inputSchema: { type: 'object', properties: { who: { type: 'string' } }, required: ['who'], additionalProperties: false },
  }, ({ who }) => { ctx.logger.warn('greeting %s', who); return { text: `Hello, ${who}` } })
}";

#[test]
fn a_plugin_is_defined_updated_stopped_run_and_removed_and_git_sees_none_of_it() {
    let repo = Repo::new();
    let mut client = repo.serve();
    let defined = |changed, activation| {
        json!({"ok": true, "scope": "scratch", "name": "a", "path": file("a"), "persisted": true,
                   "sourceChanged": changed, "activation": activation})
    };
    assert_eq!(client.define("a", &returning(1)), defined(true, "active"));
    assert_eq!(client.define("a", &returning(1)), defined(false, "active"));
    assert_eq!(client.define("a", &returning(2)), defined(true, "pending"));
    assert_eq!(client.get("a"), 2);

    assert_eq!(client.ok("cordis_stop", json!({"name": "a"}))["state"], "disabled");
    assert!(failure(&client.try_get("a"), "not_found").contains("cordis_run"));
    repo.write(file("a"), returning(3));
    assert_eq!(client.ok("cordis_run", json!({"name": "a"}))["state"], "active");
    assert_eq!(client.get("a"), 3);

    let off = json!({"name": "a", "source": returning(4), "activate": false});
    assert_eq!(client.ok("cordis_define", off), defined(true, "disabled"));
    assert_eq!(client.define("a", &returning(5)), defined(true, "active"));
    assert_eq!(repo.git(["status", "--porcelain"]), "");

    assert_eq!(client.ok("cordis_remove", json!({"name": "a"}))["state"], "removed");
    assert!(!repo.path(file("a")).exists());
    assert_eq!(client.ok("cordis_list", json!({}))["packages"], json!([]));
}

#[test]
fn a_disabled_entry_never_runs_and_a_new_server_finds_every_plugin_as_it_was() {
    let repo = Repo::new();
    let marks = format!("import fs from 'node:fs'\nfs.writeFileSync('ran', '')\n{}", returning(2));
    let mut first = repo.serve();
    first.define("on", &returning(1));
    first.ok("cordis_define", json!({"name": "off", "source": marks, "activate": false}));
    first.kill();

    let mut second = repo.serve();
    let expected = json!([
        {"scope": "scratch", "name": "on", "state": "active"},
        {"scope": "scratch", "name": "off", "state": "disabled"},
    ]);
    assert_eq!(second.ok("cordis_list", json!({}))["packages"], expected);
    assert_eq!(second.ok("cordis_reload", json!({"name": "off"}))["state"], "disabled");
    assert_eq!(second.get("on"), 1);
    assert!(!repo.path("ran").exists());
}

#[test]
fn reloading_resets_a_plugin_that_has_not_changed() {
    on_each_node(|_, client| {
        client.define("a", &format!("let count = 0\n{}", returning("++count")));
        assert_eq!([client.get("a"), client.get("a")], [1, 2]);
        assert_eq!(client.ok("cordis_reload", json!({"name": "a"}))["state"], "active");
        assert_eq!(client.get("a"), 1);
    });
}

#[test]
fn a_bad_source_is_refused_and_the_file_is_untouched() {
    let repo = Repo::new();
    let mut client = repo.serve();
    client.define("a", &returning(1));
    let mut define =
        |name, source: &str| client.call("cordis_define", json!({"name": name, "source": source}));

    let reply = define("a", "export function apply() {\n  let x = ;\n}");
    failure(&reply, "syntax_error");
    assert_eq!([&reply["error"]["line"], &reply["error"]["column"]], [2, 11]);
    failure(&define("a", &" ".repeat(2_000_001)), "too_large");
    for name in ["../a", "A", "", "a-b"] {
        assert!(failure(&define(name, ""), "invalid_arguments").starts_with("name: "));
    }
    assert_eq!(repo.read(file("a")), returning(1));
    assert_eq!(client.get("a"), 1);
}

#[test]
fn tools_are_listed_inspected_and_called_with_checked_arguments() {
    let repo = Repo::new();
    let mut client = repo.serve();
    client.define("greet", GREET);
    client.define("other", &returning(1));
    let mut hello = |arguments| {
        client.call(
            "cordis_invoke",
            json!({"package": "greet", "tool": "hello", "arguments": arguments}),
        )
    };
    assert_eq!(hello(json!({"who": "Ada"})), json!({"ok": true, "result": {"text": "Hello, Ada"}}));
    assert_eq!(hello(json!(r#"{"who": "Bo"}"#))["result"]["text"], "Hello, Bo");
    assert!(failure(&hello(json!({"who": 1})), "invalid_arguments").starts_with("arguments.who: "));
    assert!(failure(&hello(json!({})), "invalid_arguments").contains("\"who\""));
    assert!(
        failure(&hello(json!({"who": "", "woh": ""})), "invalid_arguments").contains("\"woh\"")
    );
    assert!(failure(&client.try_get("gret"), "not_found").contains("Nearest: greet"));
    assert!(failure(&client.try_get("greet"), "not_found").contains("hello"));

    let found = client.ok("cordis_list_tools", json!({"query": "SOMEONE greet"}));
    assert_eq!(found["tools"].as_array().unwrap().len(), 1);
    let inspected = client.ok("cordis_inspect", json!({"name": "greet", "include_source": true}));
    assert_eq!((&inspected["tools"], &inspected["source"]), (&found["tools"], &json!(GREET)));
    assert_eq!(inspected["tools"][0]["inputSchema"]["required"], json!(["who"]));
    assert_eq!(
        inspected["log"],
        json!(["greet is starting", "[warn] greeting Ada", "[warn] greeting Bo"])
    );

    let first = client.ok("cordis_list_tools", json!({"limit": 1}));
    let second =
        client.ok("cordis_list_tools", json!({"limit": 1, "cursor": first["next_cursor"]}));
    assert_eq!([&first["tools"][0]["name"], &second["tools"][0]["name"]], ["hello", "get"]);
    assert!(second["next_cursor"].is_null());
}

#[test]
fn a_catalog_version_holds_across_servers_until_a_plugin_changes() {
    let repo = Repo::new();
    repo.serve().define("a", &returning(1));
    let version = repo.serve().ok("cordis_list_tools", json!({}))["catalog_version"].take();
    let pinned = json!({"package": "a", "tool": "get", "catalog_version": version});
    let mut client = repo.serve();
    assert_eq!(client.ok("cordis_invoke", pinned.clone())["result"], 1);
    client.define("a", &returning(2));
    failure(&client.call("cordis_invoke", pinned), "stale_catalog");
}

#[test]
fn scratch_never_shadows_the_project() {
    let repo = Repo::new();
    let mut client = repo.serve();
    client.ok(
        "cordis_define",
        json!({"name": "a", "scope": "project", "source": returning("'project'")}),
    );
    assert_eq!(client.get("a"), "project");
    client.define("a", &returning("'scratch'"));
    failure(&client.try_get("a"), "ambiguous_scope");
    for scope in ["project", "scratch"] {
        assert_eq!(
            client.ok("cordis_invoke", json!({"package": "a", "tool": "get", "scope": scope}))["result"],
            scope
        );
    }
}

#[test]
fn every_form_of_cordis_plugin_runs() {
    let forms = [
        "export default { apply(ctx) { ctx.tool({ name: 'get' }, () => 1) } }",
        "export default function (ctx) { ctx.tool({ name: 'get' }, () => 1) }",
        "const one = await Promise.resolve(1)\nexport async function apply(ctx) { await new Promise(setImmediate); ctx.tool({ name: 'get' }, () => one) }",
        "import { Service } from '@deepseek-ai/cordis'\nexport default class extends Service { constructor(ctx) { super(ctx, 'mine'); ctx.tool({ name: 'get' }, () => 1) } }",
        "export function apply(ctx) { ctx.inject(['timer'], async (inner) => { await inner.timeout(20); inner.tool({ name: 'get' }, () => 1) }) }",
    ];
    on_each_node(|_, client| {
        for (index, source) in forms.iter().enumerate() {
            let name = format!("form{index}");
            assert_eq!(client.define(&name, source)["activation"], "active", "{source}");
            assert_eq!(client.get(&name), 1, "{source}");
        }
        let nothing = client.define("nothing", "export const x = 1");
        assert!(
            nothing["failure"].as_str().unwrap().contains("export a function `apply"),
            "{nothing}"
        );
    });
}

#[test]
fn a_plugin_waits_for_a_service_that_it_names() {
    let repo = Repo::new();
    let mut client = repo.serve();
    let reply = client
        .define("user", &format!("export const inject = ['answer']\n{}", returning("ctx.answer")));
    assert_eq!(
        [&reply["activation"], &reply["failure"]],
        ["waiting", "waiting for the service answer"]
    );
    failure(&client.try_get("user"), "activation_failed");
    client.define("provider", "export const apply = (ctx) => ctx.provide('answer', 42)");
    assert_eq!(client.get("user"), 42);
}

#[test]
fn any_result_gives_a_readable_reply() {
    let repo = Repo::new();
    let mut client = repo.serve();
    client.define("a", &returning("eval(args.code)"));
    let mut eval = |code: &str| {
        client.call(
            "cordis_invoke",
            json!({"package": "a", "tool": "get", "arguments": {"code": code}}),
        )
    };
    assert_eq!(eval("undefined"), json!({"ok": true, "result": null}));
    assert_eq!(
        eval(r"['😀'[0], '\\ud800', '😀\u2028']")["result"],
        json!(["\u{fffd}", r"\ud800", "😀\u{2028}"])
    );
    assert!(failure(&eval("1n"), "tool_failed").contains("BigInt"));
    assert!(failure(&eval("throw { code: 7 }"), "tool_failed").contains("code: 7"));
    assert!(eval("throw new Error('\\0'.repeat(1e6))").to_string().len() < 24_000);

    let large = eval("'\"é'.repeat(50000)");
    assert!(large["truncated"] == true && large.to_string().len() < 24_000);
    let kept = repo.read(large["path"].as_str().unwrap());
    assert!(
        serde_json::from_str::<String>(&kept).unwrap() == "\"é".repeat(50000)
            && kept.starts_with(large["preview"].as_str().unwrap())
    );
    assert_eq!(repo.git(["status", "--porcelain"]), "");
}

#[test]
fn without_node_the_server_starts_and_says_what_to_install() {
    let repo = Repo::new();
    let mut client = Client::start(repo.whetstone(["serve"]).env("PATH", "/nonexistent"));
    let reply = client.call("cordis_define", json!({"name": "a", "source": returning(1)}));
    assert!(failure(&reply, "node_missing").contains("Install Node 24"));
    assert!(!repo.path(LIST).exists());
}

#[test]
fn the_command_line_calls_tools_and_types_arguments_by_their_schema() {
    let repo = Repo::without_git();
    repo.run(["call", "cordis_define", &json!({"name": "greet", "source": GREET}).to_string()]);
    assert_eq!(repo.json(["invoke", "greet", "hello", "who=42"])["result"]["text"], "Hello, 42");
    for words in
        [["call", "cordis_lst", "{}"], ["call", "cordis_list", "{"], ["invoke", "greet", "hello"]]
    {
        assert_eq!(repo.whetstone(words).output().unwrap().status.code(), Some(1));
    }
}
