//! Evidence as Markdown, for a pull request. Whatever an agent wrote stays text.

use whetstone_gate::List;

use crate::model::contract::Criterion;
use crate::model::evidence::Evidence;

/// How many tests of one list are named.
const NAMED: usize = 50;

/// The sections on criteria, tests and commands. `own` are the criteria of a contract.
pub fn evidence(evidence: &[Evidence], own: &[Criterion]) -> String {
    let row = |item: &Evidence| {
        let own = own.iter().find(|own| own.name() == item.criterion).map(|own| &*own.text);
        let asked = own.or(item.text.as_deref()).unwrap_or("A check of the gate.");
        let cells = [&item.criterion.to_string(), asked, &item.standing(), &item.grounds()];
        format!("\n| {} |", cells.map(plain).join(" | "))
    };
    let mut table: String = evidence.iter().map(row).collect();
    if !table.is_empty() {
        table.insert_str(0, "| Criterion | What must hold | Verdict | Why |\n|---|---|---|---|");
    }
    let commands = evidence.iter().filter_map(|item| {
        let ran = item.command.as_ref()?;
        let (name, log) = (plain(&item.criterion.to_string()), plain(&ran.log_sha256));
        Some(format!("{name} (its log has the SHA-256 {log}):\n\n{}", fenced("sh", &ran.run)))
    });
    let tests: Vec<_> = evidence.iter().flat_map(test_lines).collect();
    let tests = if tests.is_empty() { String::new() } else { section("Tests", &tests.join("\n")) };
    let findings: Vec<_> = evidence.iter().flat_map(finding_lines).collect();
    let tests = match findings.is_empty() {
        true => tests,
        false => tests + &section("New findings", &findings.join("\n")),
    };
    let commands = commands.collect::<Vec<_>>().join("\n\n");
    format!("{}{tests}{}", section("Criteria", &table), section("Commands run", &commands))
}

fn finding_lines(item: &Evidence) -> Vec<String> {
    let new = item.command.iter().flat_map(|ran| &ran.findings).flat_map(|findings| &findings.new);
    let line = |finding| format!("- {}", plain(&format!("{}: {finding}", item.criterion)));
    new.take(NAMED).map(line).collect()
}

fn test_lines(item: &Evidence) -> Vec<String> {
    let Some(tests) = item.command.as_ref().and_then(|ran| ran.tests.as_ref()) else {
        return Vec::new();
    };
    let mut lines = vec![format!("- {}: {}", plain(&item.criterion.to_string()), tests.summary())];
    for list in List::ALL.iter().copied() {
        let mut left = tests.totals[list];
        for group in tests.by_cause(list).iter().take(NAMED) {
            let others = match group.len() - 1 {
                0 => String::new(),
                count => format!(" and {count} more"),
            };
            let (name, message) = (plain(&group[0].name), group[0].message.as_deref());
            let message = message.map(|it| format!(": {}", plain(it))).unwrap_or_default();
            lines.push(format!("  - **{list}** {name}{others}{message}"));
            left = left.saturating_sub(group.len());
        }
        if left > 0 {
            lines.push(format!("  - and {left} more {list}"));
        }
    }
    lines
}

/// A heading with `body` under it.
pub fn section(heading: &str, body: &str) -> String {
    format!("\n### {heading}\n\n{}\n", if body.is_empty() { "None." } else { body })
}

/// `text` on one line, with nothing in it that Markdown would act on.
pub fn plain(text: &str) -> String {
    let mut escaped = String::new();
    for letter in text.split_whitespace().collect::<Vec<_>>().join(" ").chars() {
        if "\\`*_[]<>|#&~$@!".contains(letter) {
            escaped.push('\\');
        }
        escaped.push(letter);
    }
    escaped
}

/// `text` in a fence that it cannot close.
pub fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|letter| letter != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", text.trim_end())
}
