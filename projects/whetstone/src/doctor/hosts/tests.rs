use whetstone_testkit::ScratchRepo;

use super::*;

const CODEX: &str = "[mcp_servers.whetstone]\ncommand = '/bin/sh'\n";
const CLAUDE: &str = r#"{"mcpServers": {"whetstone": {"command": "/bin/sh"}}}"#;

#[test]
fn a_host_that_will_not_start_the_server_is_not_ok() {
    let switched_off = "[mcp_servers.whetstone]\nenabled = false\n".to_owned();
    let rejected = r#"{"disabledMcpjsonServers": ["whetstone"]}"#.to_owned();
    for (host, path, text, expected) in [
        (Host::Codex, ".codex/config.toml", CODEX.to_owned(), None),
        (Host::Codex, ".codex/config.toml", String::new(), Some("not_registered")),
        (
            Host::Codex,
            ".codex/config.toml",
            format!("{CODEX}enabled = false"),
            Some("host_disabled"),
        ),
        (Host::Codex, "../home/.codex/config.toml", switched_off, Some("host_disabled")),
        (Host::Codex, ".codex/config.toml", CODEX.replace("bin", "gone"), Some("program_missing")),
        (Host::Claude, ".mcp.json", CLAUDE.to_owned(), None),
        (Host::Claude, ".mcp.json", format!("// Ours.\n{CLAUDE}"), Some("config_invalid")),
        (Host::Claude, ".mcp.json", CLAUDE.replace("}}}", ",}}}"), Some("config_invalid")),
        (Host::Claude, ".claude/settings.local.json", rejected.clone(), Some("host_disabled")),
        (Host::Claude, "../home/.claude/settings.json", rejected, Some("host_disabled")),
    ] {
        let repo = ScratchRepo::without_git();
        repo.write(".codex/config.toml", CODEX);
        repo.write(".mcp.json", CLAUDE);
        repo.write(path, &text);
        let user = UserSettings::find(Some(&repo.outer.join("home")), None);
        let found = examine_one(&repo.root, &user, host);
        let code = found.map_or_else(|error| Some(error.code.as_str()), |finding| finding.code);
        assert_eq!(code, expected, "{path}: {text}");
    }
}
