use super::*;

#[test]
fn a_secret_shows_in_a_variables_name_or_in_a_url() {
    let cases = [
        ("UV_INDEX_CORP_PASSWORD", "x", true),
        ("npm_config_//registry.example/:_authToken", "x", true),
        ("YARN_NPM_AUTH_IDENT", "x", true),
        ("PIP_INDEX_URL", "https://me:word@example.com/simple", true),
        ("PIP_INDEX_URL", "https://t0ken@example.com/simple", true),
        ("PIP_INDEX_URL", "https://example.com/@scope", false),
        ("CACHE", "redis://user:hunter2@localhost/0", true),
        ("REMOTE", "ssh://git@localhost:22/repo", false),
        ("TOKENIZERS_PARALLELISM", "false", false),
        ("COREPACK_INTEGRITY_KEYS", "", false),
    ];
    for (name, value, expected) in cases {
        assert_eq!(looks_secret(name, value), expected, "{name}={value}");
    }
}

#[test]
fn settings_with_a_credential_are_told_from_those_with_only_a_mirror() {
    let cases = [
        ("//registry.example/:_authToken=abc", true),
        ("npmRegistries:\n  \"//a\":\n    npmAuthIdent: \"a:b\"", true),
        ("[global]\nindex-url = https://me:word@example.com", true),
        ("machine example.com login me password word", true),
        ("<server><password>word</password></server>", true),
        ("[registries.corp]\ntoken = \"abc\"", true),
        ("---\nBUNDLE_GEMS__EXAMPLE__COM: \"me:word\"", true),
        ("registry=https://example.com/\nalways-auth=false", false),
        ("# set a token = here\n[global]\nindex-url = https://example.com/simple", false),
        ("[registry]\nglobal-credential-providers = [\"cargo:token\"]", false),
    ];
    for (settings, expected) in cases {
        assert_eq!(holds_a_credential(settings), expected, "{settings}");
    }
}
