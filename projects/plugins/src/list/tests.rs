use std::path::Path;

use whetstone_core::Code;

use super::{List, Switch};

const BLOCK: &str = "\
# Plugins of the café 😀
- id: a   # the first
  name: './plugins/a.mjs'
  config:
    home: !!js process.env.HOME
    text: |
      é # no comment

# About b.
-
    name: ./plugins/b.mjs
    disabled: false # for now
- {id: c, name: \"c\"}  # braces
- id: tools
  group: true
  config:
  - id: d
    name: '@scope/d'
# The end.
";

const FLOW: &str = "\
# é
[
  { id: a, name: './a.mjs' },  # the first
  { name: ./b.mjs, config: { list: [1, 2] }, disabled: true },
  { id: g, group: true, config: [{ id: c, name: c }, { id: d, name: d }] }
]
";

fn parse(text: &str) -> List {
    List::parse(Path::new("cordis.yaml"), text.to_owned())
        .unwrap_or_else(|error| panic!("{error}\n{text}"))
}

fn ids(list: &List) -> Vec<&str> {
    list.entries.iter().map(|entry| entry.id.as_str()).collect()
}

fn as_saved(text: &str) -> [String; 4] {
    [
        text.to_owned(),
        text.replace('\n', "\r\n"),
        format!("\u{feff}{text}"),
        text.trim_end().to_owned(),
    ]
}

#[test]
fn entries_without_ids_are_named_after_their_modules() {
    let list = parse(
        "- name: ./plugins/x.mjs\n- name: '@scope/x'\n- {id: x_2, name: y}\n- {id: 7, name: z}",
    );
    assert_eq!(ids(&list), ["x", "x_3", "x_2", "7"]);
}

#[test]
fn every_kind_of_empty_list_takes_a_first_entry() {
    let entry = "- id: new\n  name: ./new.mjs\n";
    let cases = [
        ("", ""),
        ("\u{feff}", "\u{feff}"),
        ("# none", "# none\n"),
        ("# é\n[]\n", "# é\n"),
        ("---\n", "---\n"),
        ("null", ""),
    ];
    for (before, kept) in cases {
        assert_eq!(
            parse(before).with_entry("new", "./new.mjs", &[]).unwrap().text,
            format!("{kept}{entry}")
        );
    }
}

#[test]
fn a_name_that_yaml_would_misread_is_quoted() {
    assert_eq!(
        parse("").with_entry("null", "./x.mjs", &[]).unwrap().text,
        "- id: \"null\"\n  name: ./x.mjs\n"
    );
}

#[test]
fn an_edit_and_its_reverse_give_back_every_byte() {
    for text in [BLOCK, FLOW, "  - id: a\n    name: a\n...\n"].into_iter().flat_map(as_saved) {
        let list = parse(&text);
        let added = list.with_entry("new", "./new.mjs", &[]).unwrap();
        assert_eq!(
            added.without(added.get("new").unwrap()).unwrap().text.trim_end(),
            text.trim_end()
        );
        for entry in list.entries.iter().filter(|entry| entry.switch == Switch::On) {
            let off = list.switched(entry, false).unwrap();
            let stopped = off.get(&entry.id).unwrap();
            assert_eq!(stopped.switch, Switch::Off);
            assert_eq!(off.switched(stopped, true).unwrap().text.trim_end(), text.trim_end());
        }
    }
}

#[test]
fn removing_an_entry_takes_its_own_lines_and_no_others() {
    let without = |text: &str, id| parse(text).without(parse(text).get(id).unwrap()).unwrap().text;
    let (start, end) = (BLOCK.find("- id: a").unwrap(), BLOCK.find("\n# About b").unwrap());
    assert_eq!(without(BLOCK, "a"), [&BLOCK[..start], &BLOCK[end..]].concat());
    assert_eq!(without(BLOCK, "d"), BLOCK.replace("  - id: d\n    name: '@scope/d'\n", "    []\n"));
    assert_eq!(without(FLOW, "c"), FLOW.replace("{ id: c, name: c }, ", ""));
    assert_eq!(without("# mine\n- name: a\n", "a"), "# mine\n[]\n");
}

#[test]
fn random_edits_never_fail_and_keep_the_other_comments_and_the_line_endings() {
    let mut random = fastrand::Rng::with_seed(1);
    for text in [BLOCK, FLOW].into_iter().flat_map(as_saved).cycle().take(64) {
        let mut list = parse(&text);
        for step in 0..20 {
            let entry = random.choice(&list.entries).cloned();
            list = match (random.u8(..4), entry) {
                (0, Some(entry)) => list.without(&entry),
                (1 | 2, Some(entry)) => list.switched(&entry, random.bool()),
                _ => list.with_entry(&format!("p{step}"), "./p.mjs", &[]),
            }
            .unwrap_or_else(|error| panic!("{error}\n{}", list.text));
        }
        for comment in
            text.lines().filter(|line| line.trim_start_matches('\u{feff}').starts_with('#'))
        {
            assert!(list.text.contains(comment), "{comment}\n{}", list.text);
        }
        let crlf = if text.contains('\r') { list.text.matches('\n').count() } else { 0 };
        assert_eq!(list.text.matches("\r\n").count(), crlf);
    }
}

#[test]
fn an_edit_that_would_lose_something_is_refused() {
    let list = parse(
        "- {id: a, name: a, config: &shared {x: 1}}\n- {id: b, name: b, config: *shared, disabled: !!js 'false'}",
    );
    assert_eq!(list.without(list.get("a").unwrap()).unwrap_err().code, Code::ConfigInvalid);
    assert_eq!(list.switched(list.get("b").unwrap(), false).unwrap_err().line, Some(2));
}

#[test]
fn a_mistake_has_its_line_and_cause() {
    let cases = [
        ("- id: a\n  name: a\n- id: b", 3, "no `name`"),
        ("- id: a\n  name: a\n- id: a\n  name: b", 3, "used twice"),
        ("- name: a\n  name: b", 2, "given twice"),
        ("- name: a\n  disable: true", 2, "did you mean `disabled`"),
        ("- name: a\n  disabled: no", 2, "true or false"),
        ("- name: a\n  config: !js x", 2, "!!js"),
        ("# é\nid: a", 2, "a list of entries"),
        ("- name: a\n- ./b.mjs", 2, "expected an entry"),
        ("- name: a\n---\n- name: b", 2, "one document"),
        ("- name: a\n- name: @scope/b", 2, "@"),
    ];
    for (text, line, cause) in cases {
        for text in as_saved(text) {
            let error = List::parse(Path::new("cordis.yaml"), text).unwrap_err();
            assert_eq!((error.code, error.line), (Code::ConfigInvalid, Some(line)), "{error}");
            assert!(error.message.contains(cause), "{error}");
        }
    }
}
