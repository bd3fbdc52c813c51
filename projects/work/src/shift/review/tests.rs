use std::path::Path;

use super::*;
use crate::samples::{Sample, pending, ran, reviewed, waived};

#[test]
fn an_agent_decides_only_what_is_open_and_not_kept_for_a_person() {
    let mut evidence =
        vec![ran("c1", "pass", ""), reviewed("c2", "pass", "Seen."), waived(pending("c3"))];
    evidence.extend(["c4", "review", "protected", "tests", "revised", "carried"].map(pending));
    let history = Sample::open("t").submitted("review", &evidence).history();
    let asked = for_an_agent(&history.attempts[0]);
    assert_eq!(Vec::from_iter(asked.iter().map(|it| it.criterion.to_string())), ["c4", "review"]);
}

#[test]
fn these_files_could_steer_a_reviewer() {
    for path in
        ["AGENTS.md", "src/CLAUDE.md", ".claude/settings.json", ".codex/config.toml", ".mcp.json"]
    {
        assert!(steers_agents(Path::new(path)), "{path}");
    }
    assert!(!steers_agents(Path::new("docs/agents.txt")));
}
