//! `cordis.yaml` as people type it.

use serde_json::json;

use super::{LIST, PluginCalls, SCRATCH, file, returning};
use crate::support::{Repo, failure};

const TYPED: &str = "\
# Kept by hand.
- name: ./plugins/anonymous.mjs   # no id
  config: { user: !!js process.env.USER }

- id: My Group
  name: cordis:group
  group: true
  config:
    # Members.
    - { id: member-1, name: ./plugins/anonymous.mjs, config: [0x10, ~, '1'] }
    - id: never
      name: ./plugins/anonymous.mjs
      disabled: !!js 1 < 2
";

#[test]
fn a_typed_list_runs_and_survives_every_edit() {
    let repo = Repo::new();
    repo.write(file("anonymous"), returning("config"));
    for typed in [TYPED.to_owned(), format!("\u{feff}{}", TYPED.replace('\n', "\r\n"))] {
        repo.write(LIST, &typed);
        let mut client = repo.serve();
        client.define("new", &returning(1));
        for name in ["anonymous", "member-1", "My Group"] {
            assert_eq!(client.ok("cordis_stop", json!({"name": name}))["state"], "disabled");
            failure(&client.try_get(name.replace("My Group", "member-1").as_str()), "not_found");
            assert_eq!(client.ok("cordis_run", json!({"name": name}))["state"], "active");
        }
        assert_eq!(client.get("anonymous"), json!({"user": "tester"}));
        assert_eq!(client.get("member-1"), json!([16, null, "1"]));
        assert_eq!(client.ok("cordis_run", json!({"name": "never"}))["state"], "disabled");
        client.ok("cordis_remove", json!({"name": "new"}));
        assert_eq!(repo.read(LIST), typed);
    }
}

#[test]
fn removing_a_running_entry_keeps_comments_the_next_entry_and_a_shared_file() {
    let repo = Repo::new();
    repo.write(file("anonymous"), returning("config"));
    repo.write(LIST, TYPED);
    let mut client = repo.serve();
    client.get("member-1");
    client.ok("cordis_remove", json!({"name": "member-1"}));
    client.define("next", &returning(1));
    assert_eq!(client.get("anonymous")["user"], "tester");
    client.close_input();
    client.wait_for_exit();
    let kept: String =
        TYPED.split_inclusive('\n').filter(|line| !line.contains("member-1")).collect();
    assert_eq!(repo.read(LIST), format!("{kept}- id: next\n  name: ./plugins/next.mjs\n"));
}

#[test]
fn an_invalid_list_gives_its_line_is_not_applied_in_part_and_is_never_overwritten() {
    let repo = Repo::new();
    let mut client = repo.serve();
    client.ok("cordis_define", json!({"name": "kept", "scope": "project", "source": returning(1)}));
    repo.write(
        file("a"),
        format!("(await import('node:fs')).writeFileSync('ran', '')\n{}", returning(2)),
    );
    let good = "- {id: a, name: ./plugins/a.mjs}\n";
    for bad in ["- id: b\n", "- {id: b, name: [}\n", "- {id: a, name: x}\n"] {
        let text = format!("{good}{bad}");
        repo.write(LIST, &text);
        let calls = [
            ("cordis_invoke", json!({"package": "a", "tool": "get"})),
            ("cordis_define", json!({"name": "c", "source": returning(3)})),
            ("cordis_remove", json!({"name": "a"})),
            ("cordis_list", json!({})),
        ];
        for (tool, arguments) in calls {
            assert!(
                failure(&client.call(tool, arguments), "config_invalid")
                    .contains("cordis.yaml, line 2: ")
            );
        }
        client.ok("cordis_invoke", json!({"package": "kept", "tool": "get", "scope": "project"}));
        assert_eq!(repo.read(LIST), text);
    }
    assert!(!repo.path("ran").exists() && !repo.path(file("c")).exists());
    repo.write(LIST, good);
    assert_eq!(client.get("a"), 2);
}

#[test]
fn an_expression_that_throws_fails_only_its_entry() {
    let repo = Repo::new();
    repo.write(file("a"), returning(1));
    repo.write(LIST, "- {id: a, name: ./plugins/a.mjs, disabled: !!js null.x}\n- {id: b, name: ./plugins/a.mjs, config: !!js null.x}\n- {id: c, name: ./plugins/a.mjs}");
    let mut client = repo.serve();
    for name in ["a", "b"] {
        assert!(failure(&client.try_get(name), "activation_failed").contains("TypeError"));
    }
    assert_eq!(client.get("c"), 1);
}

#[test]
fn an_included_list_is_followed_and_never_written() {
    let repo = Repo::new();
    let inner = |n| format!("# Inner.\n- name: ./plugins/a.mjs\n  config: {n}\n");
    repo.write(file("a"), returning("config"));
    repo.write(
        LIST,
        "- {id: more, name: '@deepseek-ai/cordis-plugin-include', config: {path: ./more.yaml}}",
    );
    let mut client = repo.serve();
    for n in [1, 2] {
        repo.write(format!("{SCRATCH}/more.yaml"), inner(n));
        assert_eq!(client.get("more"), n);
    }
    client.ok("cordis_stop", json!({"name": "more"}));
    assert_eq!(repo.read(format!("{SCRATCH}/more.yaml")), inner(2));
}
