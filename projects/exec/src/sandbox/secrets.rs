//! The environment variables that programs in the sandbox do not get.

const SECRET_WORDS: [&str; 8] =
    ["TOKEN", "AUTHTOKEN", "SECRET", "PASSWORD", "PASSWD", "PGPASSWORD", "APIKEY", "CREDENTIALS"];
const SECRET_ENDINGS: [&str; 4] = ["API_KEY", "ACCESS_KEY", "PRIVATE_KEY", "DATABASE_URL"];

/// Whetstone's own credentials and identity, which no setting passes on.
pub(super) fn is_whetstones(name: &str) -> bool {
    matches!(
        name,
        "WHETSTONE_TOKEN"
            | "WHETSTONE_REVIEWER_TOKEN"
            | "WHETSTONE_DATABASE_URL"
            | "WHETSTONE_ACTOR"
    )
}

pub(super) fn looks_secret(name: &str, value: &str) -> bool {
    let name = name.to_ascii_uppercase();
    name.split('_').any(|word| SECRET_WORDS.contains(&word))
        || SECRET_ENDINGS.iter().any(|ending| name.ends_with(ending))
        || is_url_with_password(value)
}

/// The `N` of `GIT_CONFIG_KEY_N` or `GIT_CONFIG_VALUE_N`, which give git one setting between them.
pub(super) fn git_setting_number(name: &str) -> Option<&str> {
    name.strip_prefix("GIT_CONFIG_KEY_").or(name.strip_prefix("GIT_CONFIG_VALUE_"))
}

fn is_url_with_password(value: &str) -> bool {
    let authority = value.split_once("://").and_then(|(_, rest)| rest.split('/').next());
    authority.and_then(|text| text.rsplit_once('@')).is_some_and(|(user, _)| user.contains(':'))
}

#[cfg(test)]
mod tests;
