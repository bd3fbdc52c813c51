use super::looks_secret;

#[test]
fn secrets_are_told_by_name_or_by_value() {
    for name in ["GITHUB_TOKEN", "OPENAI_API_KEY", "TEST_DATABASE_URL", "npm_config__authToken"] {
        assert!(looks_secret(name, "x"), "{name}");
    }
    assert!(looks_secret("CACHE", "redis://user:hunter2@localhost/0"));
    assert!(!looks_secret("TOKENIZERS_PARALLELISM", "false"));
    assert!(!looks_secret("REMOTE", "ssh://git@localhost:22/repo"));
}
