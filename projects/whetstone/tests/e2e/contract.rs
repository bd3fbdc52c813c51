//! The tool list as a whole: its checked-in copy, its size, its form and its docs.

use std::collections::BTreeSet;
use std::fs;

use serde_json::{Value, json};
use strum::VariantArray;
use whetstone_core::Code;

use crate::support::client::CONTRACT;
use crate::support::{Repo, checkout, failure};

fn tools() -> &'static [Value] {
    CONTRACT["tools"].as_array().unwrap()
}

/// Every property of an input schema, however deep, with its name.
fn properties(schema: &Value) -> Vec<(&str, &Value)> {
    let own = schema["properties"].as_object().into_iter().flatten();
    let mut found: Vec<_> = own.map(|(name, property)| (name.as_str(), property)).collect();
    let deeper: Vec<_> = found.iter().flat_map(|(_, property)| properties(property)).collect();
    found.extend(deeper);
    found.extend(schema.get("items").into_iter().flat_map(properties));
    found
}

#[test]
fn the_checked_in_contract_is_what_the_server_lists() {
    let repo = Repo::without_git();
    repo.run(["contract", "--check", "--workspace", checkout().to_str().unwrap()]);
    assert_eq!(repo.serve().request("tools/list", json!({}))["tools"], CONTRACT["tools"]);

    repo.write("old.json", r#"{"tools": [{"name": "gone"}]}"#);
    failure(&repo.json(["contract", "--check", "old.json"]), "contract_outdated");
}

#[test]
fn names_descriptions_and_input_schemas_stay_under_14_kb() {
    let size = |tool: &Value| {
        json!({"name": tool["name"], "description": tool["description"], "inputSchema": tool["inputSchema"]})
            .to_string()
            .len()
    };
    let total: usize = tools().iter().map(size).sum();
    assert!(total < 14_000, "{total} bytes");
}

#[test]
fn every_argument_has_a_plain_type_and_misspelt_ones_are_refused() {
    let repo = Repo::new();
    let mut client = repo.serve();
    for tool in tools() {
        let name = tool["name"].as_str().unwrap();
        for (argument, schema) in properties(&tool["inputSchema"]) {
            assert!(schema["type"].is_string(), "{name}.{argument}: {schema}");
        }
        let message = failure(&client.call(name, json!({"mispelt": 1})), "invalid_arguments");
        assert!(message.contains("mispelt"), "{name}: {message}");
    }
}

/// A tool's entry is a heading of its name, in any page, and the text up to the next heading.
#[test]
fn the_docs_cover_every_tool_and_argument() {
    let pages = fs::read_dir(checkout().join("docs/reference")).unwrap();
    let docs: String =
        pages.map(|page| fs::read_to_string(page.unwrap().path()).unwrap()).collect();
    for tool in tools() {
        let name = format!("`{}`", tool["name"].as_str().unwrap());
        let entry = docs.split("\n## ").find(|entry| entry.lines().next().unwrap().contains(&name));
        let entry = entry.unwrap_or_else(|| panic!("docs/reference has no heading for {name}"));
        for (argument, _) in properties(&tool["inputSchema"]) {
            assert!(
                entry.contains(&format!("`{argument}`")),
                "the docs of {name} miss `{argument}`"
            );
        }
    }
}

/// A table of errors is one, in any page, whose columns are `code` and `cause`.
#[test]
fn the_docs_tables_of_errors_have_every_code_and_no_other() {
    let mut documented = BTreeSet::new();
    for folder in ["docs", "docs/reference"] {
        let paths = fs::read_dir(checkout().join(folder)).unwrap().map(|it| it.unwrap().path());
        for page in paths.filter(|path| path.extension().is_some_and(|it| it == "md")) {
            documented.extend(codes_in_tables(&fs::read_to_string(page).unwrap()));
        }
    }
    let known: BTreeSet<_> = Code::VARIANTS.iter().map(Code::to_string).collect();
    let undocumented: Vec<_> = known.difference(&documented).collect();
    assert!(undocumented.is_empty(), "no table of errors in docs/ has {undocumented:?}");
    let unknown: Vec<_> = documented.difference(&known).collect();
    assert!(unknown.is_empty(), "the docs have {unknown:?}, which `Code` does not");
}

fn codes_in_tables(page: &str) -> Vec<String> {
    let tables = page.split("| code | cause |\n|---|---|\n").skip(1);
    let rows = tables.flat_map(|table| table.lines().take_while(|line| line.starts_with('|')));
    let codes = rows.flat_map(|row| row.split('|').nth(1).unwrap().split(','));
    codes.map(|code| code.trim().trim_matches('`').to_owned()).collect()
}
