//! What several prompts have in common.

use std::fmt::Write;

use whetstone_core::settings::{Gate, ReportFormat};
use whetstone_tasks::contract::{Contract, Role};
use whetstone_tasks::markdown::fenced;

pub const WAY_OUT: &str = "If the task is impossible, or too unclear to do well, stop and end your \
    reply with a line `BLOCKED: reason`. A person will read it. That is much better than a change \
    that only looks right.";

/// The title and the text of a task.
pub fn task(contract: &Contract) -> String {
    let body = contract.prompt.as_deref().map(|body| format!("\n{}\n", body.trim_end()));
    format!("# {}\n{}", contract.title, body.unwrap_or_default())
}

/// The same, with what each criterion says.
pub fn task_with_criteria(contract: &Contract) -> String {
    let criteria: String = contract.criteria.iter().flat_map(|it| ["- ", &it.text, "\n"]).collect();
    let heading = if criteria.is_empty() { "" } else { "\nWhen it is done:\n\n" };
    format!("{}{heading}{criteria}", task(contract))
}

pub fn instructions(role: Option<&Role>) -> String {
    let given = role.and_then(|role| role.instructions.as_deref());
    given.map(|text| format!("\n## Instructions\n\n{}\n", text.trim_end())).unwrap_or_default()
}

/// A list of the gate's checks.
pub fn checks(gate: &Gate) -> String {
    let mut list = String::new();
    for check in &gate.checks {
        let place = check.dir.as_ref().map(|dir| format!(", in {},", dir.as_ref().display()));
        let demand = match check.report {
            Some(ReportFormat::Findings) => "must find nothing new",
            _ => "must pass",
        };
        let (id, run) = (check.id.as_str(), fenced("sh", check.run.as_str()));
        let _ = writeln!(
            list,
            "- The project's check {id}{} {demand}:\n{run}",
            place.unwrap_or_default()
        );
    }
    list
}

/// How a reviewer or an examiner can run those.
pub fn how_to_run(gate: &Gate, has_run_checks: bool) -> &'static str {
    match (has_run_checks, gate.services.is_empty()) {
        (true, true) => "Run them in your shell, or with the tool run_checks.",
        (true, false) => {
            "Run them with the tool run_checks, since your shell cannot reach their services."
        }
        (false, _) => "You can run them here.",
    }
}
