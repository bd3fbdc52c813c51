//! The environment variables of a program in the sandbox.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use whetstone_core::settings::Sandbox;
use whetstone_ecosystem::tools;

use super::home::Home;
use super::reach::Purpose;
use super::secrets;
use crate::GIT_REDIRECTS;

/// Tells a Whetstone that a check starts where it is.
pub(super) const IN_SANDBOX: &str = "WHETSTONE_IN_SANDBOX";
/// What any program may need. Those that begin with `LC_` count too.
const BASICS: [&str; 13] = [
    "PATH",
    "USER",
    "LOGNAME",
    "SHELL",
    "TERM",
    "TZ",
    "LANG",
    "LANGUAGE",
    "LOCALE_ARCHIVE",
    "NO_COLOR",
    "SOURCE_DATE_EPOCH",
    "WHETSTONE_NODE",
    "WHETSTONE_LOG",
];
/// These name the certificates that programs trust.
pub(super) const CERTIFICATES: [&str; 6] = [
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "CURL_CA_BUNDLE",
    "REQUESTS_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "NIX_SSL_CERT_FILE",
];
const PROXIES: [&str; 4] = ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"];
/// These would lead tools back to the user's own home.
const PLACES_IN_HOME: [&str; 5] =
    ["XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_RUNTIME_DIR"];

#[derive(Debug, Default)]
pub(super) struct Variables {
    set: BTreeMap<OsString, OsString>,
    /// The names of the user's variables that `sandbox.pass_env` could add.
    pub withheld: Vec<String>,
}

impl Variables {
    /// `caches` are the variables that move tools' caches.
    pub fn new(
        settings: &Sandbox,
        purpose: Purpose,
        has_network: bool,
        home: &Home,
        tmp: &Path,
        caches: Vec<(&str, PathBuf)>,
    ) -> Self {
        let is_asked_for = |name: &str| settings.pass_env.iter().any(|passed| passed == name);
        let mut variables = Self::of_user(|name, value| match purpose {
            _ if is_asked_for(name) => true,
            Purpose::Agent => !PLACES_IN_HOME.contains(&name),
            _ => is_needed(name, has_network) && !secrets::looks_secret(name, value),
        });
        let places = [("HOME", home.dir.clone()), ("TMPDIR", tmp.to_owned())];
        for (name, path) in places.into_iter().chain(caches).filter(|it| !is_asked_for(it.0)) {
            // Npm reads its variables in either case.
            variables.set.remove(OsStr::new(&name.to_ascii_uppercase()));
            variables.set.insert(name.into(), path.into());
        }
        for (name, template) in tools::overrides(has_network).filter(|it| !is_asked_for(it.0)) {
            let value = variables.expand(template);
            variables.set.insert(name.into(), value.trim().into());
        }
        variables.set.insert(IN_SANDBOX.into(), "1".into());
        if !purpose.is_in_a_workspace() {
            // Without this, Vitest and others write a snapshot that is missing, and pass.
            variables.set.insert("CI".into(), "1".into());
        }
        variables.withheld.retain(|name| !variables.set.contains_key(OsStr::new(name)));
        variables
    }

    /// Git may run the user's own credential helper, signer or filter, so it loses only secrets.
    pub fn for_git(tmp: &Path) -> Self {
        let mut variables = Self::of_user(|name, value| {
            // Git fails if one of its numbered settings is missing.
            name.starts_with("GIT_CONFIG_")
                || name == "SSH_AUTH_SOCK"
                || !secrets::looks_secret(name, value)
        });
        variables.set.insert("TMPDIR".into(), tmp.into());
        variables
    }

    /// Makes these all of the variables of `command`, but for those that its caller has set.
    pub fn apply(&self, command: &mut Command) {
        let own = command.get_envs().map(|(name, value)| (name.into(), value.map(OsString::from)));
        let own: Vec<(OsString, _)> = own.collect();
        command.env_clear().envs(&self.set);
        for (name, value) in own {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
    }

    fn of_user(is_passed: impl Fn(&str, &str) -> bool) -> Self {
        let mut variables = Self::default();
        for (name, value) in std::env::vars_os() {
            let text = name.to_string_lossy().into_owned();
            if secrets::is_whetstones(&text) || GIT_REDIRECTS.contains(&&*text) {
                continue;
            }
            if is_passed(&text, &value.to_string_lossy()) {
                variables.set.insert(name, value);
            } else {
                variables.withheld.push(text);
            }
        }
        variables
    }

    /// Puts each variable's value in place of its `{NAME}`.
    fn expand(&self, template: &str) -> String {
        let expand = |piece: &str| match piece.split_once('}') {
            Some((name, rest)) => {
                let value = self.set.get(OsStr::new(name)).cloned().unwrap_or_default();
                format!("{}{rest}", value.display())
            }
            None => piece.to_owned(),
        };
        template.split('{').map(expand).collect()
    }
}

fn is_needed(name: &str, has_network: bool) -> bool {
    BASICS.contains(&name)
        || name.starts_with("LC_")
        || CERTIFICATES.contains(&name)
        || (has_network && PROXIES.iter().any(|proxy| proxy.eq_ignore_ascii_case(name)))
        || tools::reads_variable(name)
}
