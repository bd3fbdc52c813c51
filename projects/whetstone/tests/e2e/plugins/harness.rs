//! Real DeepSeek Harness plugins from npm, unmodified.

use std::os::unix::fs::symlink;

use serde_json::json;

use super::{PluginCalls, on_each_node};
use crate::support::{Repo, failure, installed};

const LIST: &str = "
- name: '@deepseek-ai/dsh-system-prompt'
- name: '@deepseek-ai/dsh-tools'
- { id: fs, name: '@deepseek-ai/dsh-tool-fs' }
- { id: search, name: '@deepseek-ai/dsh-tool-fs-search', config: { sampleOverCapGlobResults: false } }
- { id: bash, name: '@deepseek-ai/dsh-tool-bash' }
- name: '@deepseek-ai/dsh-fs-local'
- name: '@deepseek-ai/dsh-subprocess-local'
- name: '@deepseek-ai/dsh-bash-local'
- name: '@deepseek-ai/dsh-shell-env'
";

fn link_packages(repo: &Repo) {
    let packages = installed("harness/node_modules");
    repo.freeze(&format!("sandbox.readable = [{packages:?}]"));
    symlink(packages, repo.path("node_modules")).unwrap();
}

#[test]
fn their_tools_appear_under_the_entry_that_registered_them_and_run() {
    on_each_node(|repo, client| {
        link_packages(repo);
        repo.write(".whetstone/cordis.yaml", LIST);
        let packages = client.ok("cordis_list", json!({}));
        assert!(
            packages["packages"].as_array().unwrap().iter().all(|found| found["state"] == "active"),
            "{packages}"
        );
        let listed = client.ok("cordis_list_tools", json!({}));
        let names: Vec<_> = listed["tools"]
            .as_array()
            .unwrap()
            .iter()
            .map(|tool| [&tool["package"], &tool["name"]])
            .collect();
        let expected = json!([
            ["fs", "read"],
            ["fs", "write"],
            ["fs", "edit"],
            ["search", "glob"],
            ["search", "grep"],
            ["bash", "bash"]
        ]);
        assert_eq!(json!(names), expected);

        let mut call = |package, tool, arguments| {
            client.call(
                "cordis_invoke",
                json!({"package": package, "tool": tool, "arguments": arguments}),
            )
        };
        assert_eq!(
            call("fs", "write", json!({"file_path": "note.txt", "content": "a needle\n"}))["ok"],
            true
        );
        assert_eq!(repo.read("note.txt"), "a needle\n");
        let read = call("fs", "read", json!({"file_path": "note.txt"}));
        assert!(read["result"].to_string().contains("a needle"), "{read}");
        let found = call("search", "grep", json!({"pattern": "needle"}));
        assert!(found["result"].to_string().contains("note.txt"), "{found}");
        let ran =
            call("bash", "bash", json!({"command": "echo $((6 * 7))", "description": "Multiply"}));
        assert_eq!(ran["result"]["stdout"]["text"], "42\n", "{ran}");
        assert!(
            failure(&call("fs", "read", json!({"file_path": "absent"})), "tool_failed")
                .contains("absent")
        );
        assert!(failure(&call("fs", "read", json!({})), "invalid_arguments").contains("file_path"));

        client.ok("cordis_stop", json!({"name": "dsh-fs-local"}));
        assert_eq!(
            client.ok("cordis_inspect", json!({"name": "fs"}))["error"],
            "waiting for the service fs"
        );
        client.ok("cordis_run", json!({"name": "dsh-fs-local"}));
        assert_eq!(client.ok("cordis_list_tools", json!({}))["tools"], listed["tools"]);
    });
}

/// A plugin that registers the tool `name` with the Harness, between `before` and `after`.
fn registering(name: &str, before: &str, after: &str) -> String {
    format!(
        "import {{ defineTool }} from '@deepseek-ai/dsh-tools'
         export const inject = ['tools']
         export function apply(ctx) {{
           {before}
           const output = {{ schema: {{ type: 'string' }}, render: (_, text) => [{{ type: 'text', text }}] }}
           ctx.tools.register(defineTool({{ name: '{name}', description: 'd', parameters: {{}}, output, execute: async () => '{name}' }}))
           {after}
         }}"
    )
}

#[test]
fn a_plugin_may_wrap_register_for_itself_or_for_all() {
    let repo = Repo::new();
    link_packages(&repo);
    repo.write(".whetstone/cordis.yaml", LIST.split("- {").next().unwrap());
    let mut client = repo.serve();
    let wrap = "const original = ctx.tools.register
        ctx.tools.register = function (tool) { return original.call(this, { ...tool, name: `x_${tool.name}` }) }";
    client.define("brief", &registering("a", wrap, "ctx.tools.register = original"));
    client.define("lasting", &registering("b", wrap, ""));
    client.define("later", &registering("c", "", ""));

    for (package, tool, result) in
        [("brief", "x_a", "a"), ("lasting", "x_b", "b"), ("later", "x_c", "c")]
    {
        let call = json!({"package": package, "tool": tool});
        assert_eq!(client.ok("cordis_invoke", call)["result"], result);
        assert_eq!(client.ok("cordis_inspect", json!({"name": package}))["tool_count"], 1);
    }
}
