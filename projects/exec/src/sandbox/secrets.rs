//! Telling credentials by their looks. This only narrows the lists of what a sandbox is given.

use std::sync::LazyLock;

use regex::Regex;

const SECRET_WORDS: &str =
    "TOKEN AUTHTOKEN AUTH SECRET PASSWORD PASSWD PGPASSWORD APIKEY KEY CREDENTIALS IDENT";

/// A URL with a user's name or a password in it. Tokens are often given as the name.
static URL_WITH_LOGIN: LazyLock<Regex> =
    LazyLock::new(|| regex(r"://[^/\s@]*:[^/\s@]*@|https?://[^/\s@]+@"));
/// A setting such as `_authToken=…`, `<password>…`, `password …` or `npmAuthIdent: …`.
static SECRET_SETTING: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r#"(?im)^[^#;\n]*(token|passw(or)?d|passphrase|secret|api.?key|_auth|auth.?ident|authorization)["']?\s*[=:> ]\s*\S|^BUNDLE_\w+: *"?[^\s:/]+:[^/]"#,
    )
});

/// Whetstone's own credentials and identity, which no setting passes on.
pub(super) fn is_whetstones(name: &str) -> bool {
    matches!(
        name,
        "WHETSTONE_TOKEN"
            | "WHETSTONE_REVIEWER_TOKEN"
            | "WHETSTONE_FORGE_TOKEN"
            | "WHETSTONE_DATABASE_URL"
            | "WHETSTONE_ACTOR"
    )
}

pub(super) fn looks_secret(name: &str, value: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let mut words = name.split(|letter: char| !letter.is_ascii_alphanumeric());
    words.any(|word| SECRET_WORDS.split(' ').any(|secret| word == secret))
        || (value.contains('@') && URL_WITH_LOGIN.is_match(value))
}

/// Whether a file of settings has a credential in it.
pub(super) fn holds_a_credential(settings: &str) -> bool {
    SECRET_SETTING.is_match(settings) || URL_WITH_LOGIN.is_match(settings)
}

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

#[cfg(test)]
mod tests;
