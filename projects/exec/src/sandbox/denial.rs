//! Something that the sandbox refused, and the line of the settings that would allow it.

use std::fmt;
use std::path::{Path, PathBuf};

use super::home::users_home;

/// As text, it names the thing and the line to add.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Denial {
    /// Reading a file.
    Read(PathBuf),
    /// Reading one in the user's own checkout.
    Checkout(PathBuf),
    /// Changing one.
    Write(PathBuf),
    /// Changing one that no setting opens.
    Guarded(PathBuf),
    /// Reading a package manager's settings, which hold a credential.
    Credential(PathBuf),
    /// Reaching another machine.
    Network,
    /// Connecting to one of the machine's own servers.
    Port(u16),
    /// Connecting to a Unix socket.
    Socket(PathBuf),
    /// One of the user's variables.
    Variable(String),
}

impl fmt::Display for Denial {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (what, line) = match self {
            Self::Read(path) => {
                (format!("did not let it read {}", typed(path)), list("readable", path))
            }
            Self::Write(path) => {
                // A rule can name only what exists, so a new file needs its folder opened.
                let is_home = |folder: &&Path| users_home().is_some_and(|home| home == *folder);
                let folder =
                    path.parent().filter(|it| !path.exists() && it.exists() && !is_home(it));
                let what = format!("did not let it write {}", typed(path));
                (what, list("writable", folder.unwrap_or(path)))
            }
            Self::Credential(path) => {
                let what = format!("hides {}, because it holds a credential", typed(path));
                (what, list("readable", path))
            }
            Self::Port(port) => {
                let what = format!("did not let it connect to port {port} of this machine");
                (what, format!("ports = [{port}]"))
            }
            Self::Socket(path) => {
                (format!("did not let it connect to {}", typed(path)), list("sockets", path))
            }
            Self::Variable(name) => {
                (format!("did not give it the variable {name}"), format!("pass_env = [{name:?}]"))
            }
            Self::Checkout(path) => {
                return write!(
                    formatter,
                    "The sandbox did not let it read {}, because checks cannot read your own \
                     checkout. Install the project in the gate's `setup`, not as an editable install \
                     of your checkout. If it is an ignored file, list it in `gate.copy`.",
                    typed(path)
                );
            }
            Self::Guarded(path) => {
                return write!(
                    formatter,
                    "The sandbox did not let it change {}, which decides what your own programs run.",
                    typed(path)
                );
            }
            Self::Network => {
                return formatter.write_str(
                    "The sandbox did not let it use the network. Download what it needs in the \
                     gate's `setup`, or add `network = true` to the check or under [sandbox] in \
                     .whetstone/config.toml. Then run `whetstone freeze`.",
                );
            }
        };
        write!(
            formatter,
            "The sandbox {what}. To allow it, add `{line}` under [sandbox] in \
             .whetstone/config.toml, and run `whetstone freeze`."
        )
    }
}

fn list(key: &str, path: &Path) -> String {
    format!("{key} = [{:?}]", typed(path))
}

/// `path` as a person would type it.
fn typed(path: &Path) -> String {
    match users_home().and_then(|home| path.strip_prefix(home).ok()) {
        Some(inner) => format!("~/{}", inner.display()),
        None => path.display().to_string(),
    }
}
