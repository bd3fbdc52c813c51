//! The forge's token, and keeping it from other programs.

use std::process::Command;
use std::time::Duration;

use whetstone_core::settings::ForgeKind;
use whetstone_core::{Code, Error, Result, text};
use whetstone_exec::process::Run;

use crate::address::Address;

/// The variable that holds the token, for any forge.
pub const TOKEN_VARIABLE: &str = "WHETSTONE_FORGE_TOKEN";
const GITHUB_VARIABLES: [&str; 2] = ["GH_TOKEN", "GITHUB_TOKEN"];
/// A shorter value is no real token, and could be part of any text by chance.
const SHORTEST: usize = 16;

/// A forge's token. It has no `Debug`, so that it cannot be logged.
#[derive(Clone)]
pub struct Token(String);

impl Token {
    /// The token for `address`: from the environment, or else from `gh`.
    pub fn find(address: &Address) -> Result<Self> {
        let is_github = address.kind == ForgeKind::GitHub;
        let names =
            [TOKEN_VARIABLE].into_iter().chain(GITHUB_VARIABLES.into_iter().filter(|_| is_github));
        let set =
            names.filter_map(|name| std::env::var(name).ok()).find(|it| !it.trim().is_empty());
        let Some(token) = set.or_else(|| is_github.then(|| ask_gh(address)).flatten()) else {
            let or_gh = if is_github { ", or run `gh auth login`" } else { "" };
            let message = format!(
                "there is no token for {}. Set {TOKEN_VARIABLE} to {}{or_gh}.",
                address.url,
                rights(address.kind)
            );
            return Err(Error::new(Code::Unauthorized, message));
        };
        if token.trim().len() < SHORTEST || !token.trim().chars().all(|it| it.is_ascii_graphic()) {
            let message = format!(
                "the token for {} is cut short, or has a space in it. Set {TOKEN_VARIABLE} to the token alone.",
                address.url
            );
            return Err(Error::new(Code::Unauthorized, message));
        }
        Ok(Self(token.trim().to_owned()))
    }

    /// Removes each variable that holds this token or GitHub's, so that no child inherits one.
    ///
    /// # Safety
    ///
    /// As for [`std::env::remove_var`]: no other thread may be running.
    pub unsafe fn hide_from_children(&self) {
        for (name, value) in std::env::vars_os() {
            if GITHUB_VARIABLES.iter().any(|it| name == *it)
                || value.to_string_lossy().contains(&self.0)
            {
                // SAFETY: the caller has promised that there is no other thread.
                unsafe { std::env::remove_var(name) };
            }
        }
    }

    pub(crate) fn secret(&self) -> &str {
        &self.0
    }

    /// `text` without the token, which a forge or a log of its CI may repeat.
    pub(crate) fn redact(&self, text: &str) -> String {
        text.replace(&self.0, "[token]")
    }
}

/// What a token must be allowed.
pub(crate) fn rights(kind: ForgeKind) -> &'static str {
    match kind {
        ForgeKind::GitHub => {
            "a token that can write the repository's contents, issues and pull requests"
        }
        ForgeKind::Gitea => "a token with the scopes write:issue and write:repository",
    }
}

fn ask_gh(address: &Address) -> Option<String> {
    let mut command = Command::new("gh");
    command.args(["auth", "token", "--hostname", address.url.split('/').nth(2)?]);
    let output = Run::new(command).timeout(Duration::from_secs(30)).capture().ok()?;
    output.exit.success().then(|| text::decode(&output.stdout).into_owned())
}
