//! Promotion, and the examples on which it depends.

use serde_json::json;

use super::{LIST, PluginCalls, SCRATCH, file, returning};
use crate::support::{Repo, binary, failure};

fn doubler(factor: &str) -> String {
    format!(
        "export function apply(ctx, config) {{
           const examples = [{{ arguments: {{ n: 2 }}, expect: {{ twice: 4 }} }}, {{ arguments: {{ n: 0 }}, expect: {{ twice: 0 }} }}]
           ctx.tool({{ name: 'get', examples }}, ({{ n = 1 }}) => ({{ twice: n * {factor}, more: true }}))
         }}"
    )
}

#[test]
fn a_plugin_whose_examples_pass_is_copied_with_its_config() {
    let repo = Repo::new();
    let mut client = repo.serve();
    client.define("a", &doubler("config.factor"));
    repo.write(LIST, "- id: a\n  name: ./plugins/a.mjs\n  config:\n    factor: !!js 1 + 1\n");
    let expected = json!({"ok": true, "scope": "project", "name": "a", "path": ".whetstone/plugins/a.mjs", "state": "disabled", "examples": 2});
    assert_eq!(client.ok("cordis_promote", json!({"name": "a"})), expected);
    assert_eq!(
        repo.git(["status", "--porcelain", "-uall"]),
        "?? .whetstone/cordis.yaml\n?? .whetstone/plugins/a.mjs"
    );
    assert_eq!(
        client.ok("cordis_promote", json!({"name": "a", "activate": true}))["state"],
        "active"
    );
    client.ok("cordis_remove", json!({"name": "a", "scope": "scratch"}));
    assert_eq!(client.get("a")["twice"], 2);
}

#[test]
fn a_plugin_that_would_not_work_in_the_project_is_refused_and_nothing_changes() {
    let repo = Repo::new();
    let mut client = repo.serve();
    repo.write(format!("{SCRATCH}/plugins/helper.mjs"), "export default 2");
    client.define("provider", "export const apply = (ctx) => ctx.provide('answer', 42)");
    let cases = [
        (doubler("3"), "example 1 of get: result.twice is 6, expected 4"),
        (doubler("nothing"), ".whetstone/plugins/a.mjs:3"),
        (format!("import two from './helper.mjs'\n{}", doubler("two")), "helper.mjs"),
        (
            format!(
                "import two from '{}'\n{}",
                repo.path(file("helper")).display(),
                doubler("two")
            ),
            "not in git",
        ),
        (format!("export const inject = ['answer']\n{}", doubler("2")), "service answer"),
        (doubler("process.exit()"), "host_crashed"),
    ];
    for (source, cause) in cases {
        client.define("a", &source);
        let message =
            failure(&client.call("cordis_promote", json!({"name": "a"})), "promotion_refused");
        assert!(message.contains(cause), "{message}");
        assert!(!repo.path(".whetstone").exists());
    }
}

#[test]
fn a_different_project_plugin_is_replaced_only_when_that_is_asked_for() {
    let repo = Repo::new();
    let mut client = repo.serve();
    client.ok("cordis_define", json!({"name": "kept", "scope": "project", "source": returning(1)}));
    client.define("a", &returning(2));
    let refused = client.call("cordis_promote", json!({"name": "a", "target_name": "kept"}));
    assert!(failure(&refused, "promotion_refused").contains("overwrite"));
    assert_eq!(client.get("kept"), 1);
    client.ok("cordis_promote", json!({"name": "a", "target_name": "kept", "overwrite": true}));
    assert_eq!(client.get("kept"), 2);
}

#[test]
fn plugins_test_fails_on_a_wrong_example_or_a_plugin_that_does_not_load() {
    let repo = Repo::new();
    repo.serve().define("a", &doubler("2"));
    for (source, code, last_line) in [
        (doubler("2"), 0, "2 passed, 0 failed"),
        (doubler("3"), 1, "1 passed, 1 failed"),
        ("}".into(), 1, "0 passed, 1 failed"),
    ] {
        repo.write(file("a"), source);
        let output = repo.whetstone(["plugins", "test"]).output().unwrap();
        assert_eq!(
            (output.status.code(), String::from_utf8(output.stdout).unwrap().lines().last()),
            (Some(code), Some(last_line))
        );
    }
}

#[test]
fn identical_copies_need_no_scope_until_they_could_differ() {
    let repo = Repo::new();
    let mut client = repo.serve();
    client.define("a", &doubler("2"));
    for activate in [false, true] {
        client.ok("cordis_promote", json!({"name": "a", "activate": activate}));
        assert_eq!(client.get("a")["twice"], 2);
    }
    assert_eq!(repo.json(["invoke", "a", "get", "n=2"])["result"]["twice"], 4);
    failure(&client.call("cordis_remove", json!({"name": "a"})), "ambiguous_scope");

    let list = repo.read(LIST);
    repo.write(LIST, "- { id: a, name: ./plugins/a.mjs, config: { more: 1 } }");
    failure(&client.try_get("a"), "ambiguous_scope");
    repo.write(LIST, list);
    repo.write(file("a"), doubler("3"));
    failure(&client.try_get("a"), "ambiguous_scope");

    // The same text imports another file in each scope.
    for path in [file("a"), ".whetstone/plugins/a.mjs".to_owned()] {
        repo.write(path, format!("import two from './two.mjs'\n{}", doubler("two")));
    }
    failure(&client.try_get("a"), "ambiguous_scope");
}

#[test]
fn a_plugin_can_be_a_check() {
    let repo = Repo::new();
    let rule = "(await ctx.readText('README.md')).includes('TODO') ? Promise.reject(new Error('a TODO is left')) : 'clean'";
    let plugin = json!({"name": "rules", "scope": "project", "source": returning(rule)});
    repo.serve().ok("cordis_define", plugin);
    repo.freeze(&format!(
        "[[gate.check]]\nid = 'rules'\nrun = \"'{}' invoke rules get\"",
        binary().display()
    ));
    repo.commit("Add a rule");
    repo.run(["check"]);
    repo.write("README.md", "TODO");
    let output = repo.whetstone(["check"]).output().unwrap();
    assert!(!output.status.success(), "{output:?}");
    assert!(String::from_utf8_lossy(&output.stdout).contains("a TODO is left"), "{output:?}");
}
