//! [`Rules`] in the language of macOS's sandbox, in which the last rule that matches wins.

use std::path::{Path, PathBuf};

use super::rules::{Rules, Scope};

/// The system's services that programs need: users' names, logging, time zones and file events.
/// The keychain, the clipboard and the launcher of applications are among those left out.
const SERVICES: [&str; 8] = [
    "com.apple.system.opendirectoryd.libinfo",
    "com.apple.system.opendirectoryd.membership",
    "com.apple.system.notification_center",
    "com.apple.system.logger",
    "com.apple.logd",
    "com.apple.bsd.dirhelper",
    "com.apple.FSEvents",
    "com.apple.PowerManagement.control",
];
/// Those for looking up names, proxies and certificates.
const NETWORK_SERVICES: [&str; 4] = [
    "com.apple.SystemConfiguration.DNSConfiguration",
    "com.apple.SystemConfiguration.configd",
    "com.apple.networkd",
    "com.apple.trustd.agent",
];

pub(super) fn profile(rules: &Rules) -> String {
    let mut lines = vec!["(version 1)".to_owned(), "(allow default)".to_owned()];
    lines.extend(reading(rules));
    lines.extend(writing(rules));
    if rules.scope != Scope::Contents {
        lines.extend(other_processes(rules));
        lines.extend(sockets(rules));
    }
    lines.join("\n")
}

/// As on Linux, folders can be listed. The paths go from outer to inner, so the inner one decides.
fn reading(rules: &Rules) -> Vec<String> {
    let hidden = rules.hidden.iter().map(|path| (path, "deny"));
    let mut paths: Vec<_> = hidden.chain(rules.readable.iter().map(|it| (it, "allow"))).collect();
    paths.sort_by_key(|(path, _)| path.components().count());
    let mut lines = vec!["(deny file-read-data)".to_owned()];
    lines.extend(
        paths.iter().map(|(path, verb)| format!("({verb} file-read-data {})", under(path))),
    );
    lines.push("(allow file-read-data (vnode-type DIRECTORY))".to_owned());
    lines
}

fn writing(rules: &Rules) -> Vec<String> {
    let mut lines = vec!["(deny file-write*)".to_owned()];
    lines.extend(rules.writable.iter().map(|path| format!("(allow file-write* {})", under(path))));
    lines.push(r#"(allow file-write* file-read-data (regex #"^/dev/ttys[0-9]+$"))"#.to_owned());
    for path in &rules.guarded {
        lines.push(format!("(deny file-write* file-link {})", under(path)));
    }
    // Renaming a folder would take what is guarded in it along.
    let above = rules.guarded.iter().flat_map(|path| path.ancestors().skip(1));
    let mut above: Vec<_> = above.filter(|folder| rules.can_write(folder)).collect();
    above.sort();
    above.dedup();
    lines
        .extend(above.iter().map(|it| format!("(deny file-write-unlink (literal {}))", quote(it))));
    lines
}

fn other_processes(rules: &Rules) -> Vec<String> {
    let mut lines = [
        "(deny signal process-info* mach-lookup mach-task-name)",
        "(deny appleevent-send lsopen job-creation user-preference-write)",
        r#"(deny sysctl-read (sysctl-name-prefix "kern.procargs"))"#,
        "(allow signal process-info* (target self) (target same-sandbox))",
    ]
    .map(str::to_owned)
    .to_vec();
    let services = SERVICES.iter().chain(NETWORK_SERVICES.iter().filter(|_| rules.has_network));
    lines.extend(services.map(|name| format!("(allow mach-lookup (global-name \"{name}\"))")));
    lines
}

fn sockets(rules: &Rules) -> Vec<String> {
    let mut lines =
        vec!["(deny network*)".to_owned(), "(allow network-bind (local ip))".to_owned()];
    let hosts = if rules.has_network { "*" } else { "localhost" };
    lines.push(format!("(allow network-inbound (local ip \"{hosts}:*\"))"));
    lines.push(format!("(allow network-outbound (remote ip \"{hosts}:*\"))"));
    let resolver = rules.has_network.then(|| PathBuf::from("/private/var/run/mDNSResponder"));
    for path in rules.sockets.iter().chain(&resolver) {
        lines.push(format!("(allow network* {})", under(path)));
    }
    lines
}

fn under(path: &Path) -> String {
    format!("(subpath {})", quote(path))
}

fn quote(path: &Path) -> String {
    format!("\"{}\"", path.display().to_string().replace('\\', "\\\\").replace('"', "\\\""))
}

#[cfg(test)]
mod tests;
