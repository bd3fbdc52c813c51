//! A call that starts after a write has finished runs that source, or says why it cannot.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use super::{LIST, PluginCalls, SCRATCH, file, on_each_node, returning, write_list};
use crate::support::{Repo, failure, wait_until};
use crate::tasks::each;

/// Source that marks the file `loading`, and then takes 300 ms.
const SLOW: &str = "(await import('node:fs')).writeFileSync('loading', '')\nawait new Promise((done) => setTimeout(done, 300))\n";

fn importing(specifier: &str) -> String {
    format!("import value from '{specifier}'\n{}", returning("value"))
}

fn wait_for_load(repo: &Repo) {
    wait_until("a load to begin", || fs::remove_file(repo.path("loading")).is_ok());
}

#[test]
fn a_second_edit_during_a_reload_is_not_lost() {
    on_each_node(|repo, client| {
        client.define("a", &returning(1));
        repo.write(file("a"), format!("{SLOW}{}", returning(2)));
        wait_for_load(repo);
        repo.write(file("a"), format!("{SLOW}{}", returning(3)));
        assert_eq!(client.get("a"), 3);
    });
}

#[test]
fn a_saved_file_is_reloaded_without_waiting_for_a_call() {
    on_each_node(|repo, client| {
        client.define("a", &returning(1));
        // The very first edit after the reply, and one that an editor makes by renaming.
        repo.write(file("a"), format!("{SLOW}{}", returning(2)));
        wait_for_load(repo);
        repo.write("draft", format!("{SLOW}{}", returning(3)));
        fs::rename(repo.path("draft"), repo.path(file("a"))).unwrap();
        wait_for_load(repo);
    });
}

#[test]
fn edits_in_place_with_the_same_size_and_time_are_seen_however_close_together() {
    let repo = Repo::new();
    let mut client = repo.serve();
    // The watcher does not look here, so only the check before each call can find the change.
    repo.write("lib/value.mjs", "export default 100");
    client.define("a", &importing("../../../lib/value.mjs"));
    let host = client.host_pid();
    let time = fs::metadata(repo.path("lib/value.mjs")).unwrap().modified().unwrap();
    for version in 101..120 {
        repo.write("lib/value.mjs", format!("export default {version}"));
        fs::File::open(repo.path("lib/value.mjs")).unwrap().set_modified(time).unwrap();
        assert_eq!(client.get("a"), version);
    }
    assert_eq!(client.host_pid(), host);
}

#[test]
fn an_edit_to_anything_that_a_plugin_imports_is_seen() {
    let require = "import { createRequire } from 'node:module'\nconst require = createRequire(import.meta.url)\n";
    let cases = [
        (importing("../lib/outer.mjs"), "lib/inner.mjs", "export default VALUE"),
        (
            returning("(await import('../lib/late.mjs')).default"),
            "lib/late.mjs",
            "export default VALUE",
        ),
        (
            format!(
                "import value from '../lib/data.json' with {{ type: 'json' }}\n{}",
                returning("value")
            ),
            "lib/data.json",
            "VALUE",
        ),
        (importing("../lib/outer.cjs"), "lib/inner.cjs", "module.exports = VALUE"),
        (
            format!("{require}{}", returning("require('../lib/late')")),
            "lib/late.js",
            "module.exports = VALUE",
        ),
        (importing("dependency"), "node_modules/dependency/index.js", "module.exports = VALUE"),
    ];
    on_each_node(|repo, client| {
        repo.write(format!("{SCRATCH}/lib/outer.mjs"), "export { default } from './inner.mjs'");
        repo.write(format!("{SCRATCH}/lib/outer.cjs"), "module.exports = require('./inner.cjs')");
        let write = |path: &str, text: &str, version: &str| {
            repo.write(format!("{SCRATCH}/{path}"), text.replace("VALUE", version))
        };
        // Of each pair of plugins, the second finds the module in Node's cache.
        let pair = |index: usize| [format!("a{index}"), format!("b{index}")];
        for (index, (source, path, text)) in cases.iter().enumerate() {
            write(path, text, "1");
            pair(index).iter().for_each(|name| repo.write(file(name), source));
        }
        write_list(repo, (0..cases.len()).flat_map(pair));
        for (index, (_, path, text)) in cases.iter().enumerate() {
            let [a, b] = pair(index);
            assert_eq!([client.get(&a), client.get(&b)], [1, 1], "{path}");
            write(path, text, "2");
            assert_eq!([client.get(&b), client.get(&a)], [2, 2], "{path}");
        }
    });
}

#[test]
fn a_plugin_that_imports_another_or_uses_its_service_or_events_gets_the_new_one() {
    let provider = |version| {
        format!(
            "export const value = {version}\nexport function apply(ctx) {{ ctx.provide('answer', value) }}"
        )
    };
    let listener =
        |version| format!("export function apply(ctx) {{ ctx.on('ask', () => {version}) }}");
    on_each_node(|repo, client| {
        repo.write("lib/provider.mjs", provider(1));
        repo.write("lib/listener.mjs", listener(1));
        repo.write(LIST, "- name: ../../lib/provider.mjs\n- name: ../../lib/listener.mjs\n");
        client.define(
            "injects",
            &format!("export const inject = ['answer']\n{}", returning("ctx.answer")),
        );
        client.define(
            "imports",
            &format!("import {{ value }} from '../../../lib/provider.mjs'\n{}", returning("value")),
        );
        client.define("asks", &returning("ctx.bail('ask')"));
        repo.write("lib/provider.mjs", provider(2));
        assert_eq!([client.get("injects"), client.get("imports")], [2, 2]);
        repo.write("lib/listener.mjs", listener(2));
        assert_eq!(client.get("asks"), 2);
        repo.write("lib/provider.mjs", "}");
        assert!(failure(&client.try_get("injects"), "activation_failed").contains("answer"));
    });
}

#[test]
fn a_failed_update_gives_its_error_and_line_and_the_next_good_write_recovers() {
    let broken = [
        ("\n\nexport function apply( {", "SyntaxError", 3),
        ("\nthrow new Error('at the top')", "at the top", 2),
        ("export function apply() {\n  throw new Error('in apply')\n}", "in apply", 2),
        ("export async function apply() {\n\n  await null; null.x\n}", "TypeError", 3),
        ("\nimport { nope } from 'node:fs'", "nope", 2),
    ];
    on_each_node(|repo, client| {
        let names = ["a", "b", "c", "d", "e"];
        // The watcher does not look here, so each round of writes is loaded at once.
        let path = |name| format!("lib/{name}.mjs");
        let write_all = |source: String| names.map(|name| repo.write(path(name), &source));
        write_all(returning(1));
        repo.write(LIST, names.map(|name| format!("- name: ../../{}\n", path(name))).concat());
        assert_eq!(names.map(|name| client.get(name)), [1; 5]);

        names.iter().zip(broken).for_each(|(name, (source, ..))| repo.write(path(name), source));
        for (name, (_, cause, line)) in names.into_iter().zip(broken) {
            let message = failure(&client.try_get(name), "activation_failed");
            let place = format!("{}:{line}", path(name));
            assert!(message.contains(cause) && message.contains(&place), "{message}");
        }
        assert_eq!(
            each(&client.ok("cordis_list", json!({}))["packages"], "state"),
            Value::from(vec!["failed"; 5])
        );
        assert_eq!(client.ok("cordis_list_tools", json!({}))["tools"], json!([]));

        write_all(returning(2));
        assert_eq!(names.map(|name| client.get(name)), [2; 5]);
    });
}

#[test]
fn a_broken_plugin_neither_blocks_nor_resets_the_others() {
    let repo = Repo::new();
    let mut client = repo.serve();
    let cordis = "import { Context } from '@deepseek-ai/cordis'\n";
    client.define("broken", &format!("{cordis}{}", returning(1)));
    client.define("edited", &returning(1));
    client.define("counter", &format!("{cordis}let count = 0\n{}", returning("++count")));
    assert_eq!(client.get("counter"), 1);
    repo.write(file("broken"), "}");
    repo.write(file("edited"), returning(2));
    assert_eq!([client.get("edited"), client.get("counter")], [2, 2]);
    repo.write(file("broken"), returning(3));
    assert_eq!([client.get("broken"), client.get("counter")], [3, 3]);
}

#[test]
fn a_plugin_whose_first_import_failed_starts_when_what_it_lacked_appears() {
    on_each_node(|repo, client| {
        for (specifier, path) in
            [("../../../later.mjs", "later.mjs"), ("later", "node_modules/later/index.mjs")]
        {
            let name = if specifier == "later" { "package" } else { "relative" };
            let reply = client.define(name, &importing(specifier));
            assert!(
                reply["activation"] == "failed"
                    && reply["failure"].as_str().unwrap().contains("later"),
                "{reply}"
            );
            repo.write(path, "export default 7");
            repo.write(
                path.replace("index.mjs", "package.json").replace("later.mjs", "unrelated"),
                r#"{"main": "index.mjs"}"#,
            );
            assert_eq!(client.get(name), 7);
        }
    });
}

#[test]
fn a_name_that_comes_back_never_gets_the_cached_module() {
    on_each_node(|repo, client| {
        client.define("a", &returning(1));
        client.ok("cordis_remove", json!({"name": "a"}));
        client.define("a", &returning(2));
        assert_eq!(client.get("a"), 2);

        fs::remove_file(repo.path(file("a"))).unwrap();
        assert!(failure(&client.try_get("a"), "activation_failed").contains("a.mjs"));
        repo.write(file("a"), returning(3));
        assert_eq!(client.get("a"), 3);

        client.ok("cordis_promote", json!({"name": "a", "target_name": "kept", "activate": true}));
        client.ok("cordis_remove", json!({"name": "a"}));
        client.define("a", &returning(4));
        assert_eq!([client.get("a"), client.get("kept")], [4, 3]);
    });
}

#[test]
fn the_latest_config_and_name_hold_whatever_the_order_of_edits() {
    on_each_node(|repo, client| {
        let entry = |module, n| {
            repo.write(
                LIST,
                format!("- {{id: a, name: ./plugins/{module}.mjs, config: {{n: {n}}}}}"),
            )
        };
        let source = |version| returning(format!("[{version}, config.n]"));
        repo.write(file("a"), source(1));
        entry("a", 1);
        assert_eq!(client.get("a"), json!([1, 1]));
        repo.write(file("a"), source(2));
        assert_eq!(client.get("a"), json!([2, 1]));
        entry("a", 2);
        assert_eq!(client.get("a"), json!([2, 2]));
        repo.write(file("a"), format!("{SLOW}{}", source(3)));
        wait_for_load(repo);
        entry("a", 3);
        assert_eq!(client.get("a"), json!([3, 3]));
        repo.write(file("b"), source(4));
        entry("b", 3);
        assert_eq!(client.get("a"), json!([4, 3]));
    });
}

#[test]
fn a_scope_may_be_missing_deleted_or_back_after_a_switch_of_branch() {
    on_each_node(|repo, client| {
        assert_eq!(client.ok("cordis_list", json!({}))["packages"], json!([]));
        for (branch, version) in [("one", 1), ("two", 2)] {
            repo.git(["switch", "-c", branch]);
            client.ok(
                "cordis_define",
                json!({"name": "a", "scope": "project", "source": returning(version)}),
            );
            repo.commit("Add a plugin");
        }
        repo.git(["switch", "main"]);
        failure(&client.try_get("a"), "not_found");
        for (branch, version) in [("one", 1), ("two", 2), ("one", 1)] {
            repo.git(["switch", branch]);
            assert_eq!(client.get("a"), version);
        }
    });
}

#[test]
fn a_scope_reloads_under_node_modules_in_a_dot_directory_and_behind_a_symlink() {
    let repo = Repo::new();
    fs::create_dir(repo.outer.join("elsewhere")).unwrap();
    symlink(repo.outer.join("elsewhere"), repo.path("link")).unwrap();
    repo.freeze("sandbox.readable = ['../elsewhere']");
    let mut client = repo.serve();
    for dir in ["node_modules/.cache/scratch", ".hidden/a #b%20?", "link"] {
        repo.write(".whetstone/config.toml", format!("[plugins]\nscratch_dir = \"{dir}\""));
        assert_eq!(client.define("a", &returning(1))["activation"], "active", "{dir}");
        repo.write(format!("{dir}/plugins/a.mjs"), returning(2));
        assert_eq!(client.get("a"), 2, "{dir}");
    }
}

#[test]
fn a_symlink_that_is_pointed_elsewhere_is_followed() {
    on_each_node(|repo, client| {
        for version in [1, 2] {
            repo.write(format!("v{version}/value.mjs"), format!("export default {version}"));
        }
        symlink("v1", repo.path("current")).unwrap();
        client.define("a", &importing("../../../current/value.mjs"));
        assert_eq!(client.get("a"), 1);
        fs::remove_file(repo.path("current")).unwrap();
        symlink("v2", repo.path("current")).unwrap();
        assert_eq!(client.get("a"), 2);
    });
}

#[test]
fn the_old_version_has_ended_before_the_new_one_starts() {
    let source = |version| {
        format!(
            "import fs from 'node:fs'
             export function apply(ctx) {{
               fs.appendFileSync('order', 'start {version}, ')
               ctx.effect(() => async () => {{
                 await new Promise((done) => setTimeout(done, 50))
                 fs.appendFileSync('order', 'end {version}, ')
               }})
               ctx.tool({{ name: 'get' }}, () => {version})
             }}"
        )
    };
    on_each_node(|repo, client| {
        client.define("a", &source(1));
        client.define("a", &source(2));
        assert_eq!(client.get("a"), 2);
        client.ok("cordis_stop", json!({"name": "a"}));
        assert_eq!(repo.read("order"), "start 1, end 1, start 2, end 2, ");
    });
}
