//! Where a database is and how to reach it. Its password goes into no message.

use std::path::PathBuf;
use std::time::Duration;
use std::{env, fmt};

use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres_rustls::MakeRustlsConnect;
use whetstone_core::Result;

use super::options::{Options, invalid};
use super::tls::{self, Identity, Trust};

const DEFAULTS: [(&str, &str); 5] = [
    ("application_name", "whetstone"),
    ("connect_timeout", "5"),
    // With these, a network that drops a connection silently is soon found out.
    ("keepalives_idle", "15"),
    ("keepalives_interval", "5"),
    ("tcp_user_timeout", "30"),
];
/// The limit with `connect_timeout=0`, which to libpq means none.
const LONGEST_CONNECT: Duration = Duration::from_secs(90);
/// Where builds of libpq look for the server's socket.
const SOCKET_DIRS: &str = "/var/run/postgresql,/tmp";

pub(crate) struct Address {
    pub config: Config,
    pub tls: MakeRustlsConnect,
}

impl Address {
    /// Reads a URL, and the variables and files that go with it, as `psql` does.
    pub fn parse(url: &str) -> Result<Self> {
        let mut options = Options::gather(url)?;
        DEFAULTS.iter().for_each(|(name, value)| options.set_default(name, value));
        if options.get("hostaddr").is_none() {
            options.set_default("host", SOCKET_DIRS);
        }
        if options.take("gssencmode").is_some_and(|mode| mode == "require") {
            return Err(invalid(
                "gssencmode (or PGGSSENCMODE) is require, but Whetstone can only encrypt with TLS",
            ));
        }
        let (mode, trust) = take_ssl_mode(&mut options)?;
        let identity = take_identity(&mut options);

        let mut config = options.into_config()?;
        let is_socket = |host: &Host| matches!(host, Host::Unix(_));
        let is_local =
            config.get_hostaddrs().is_empty() && config.get_hosts().iter().all(is_socket);
        config.ssl_mode(if is_local { SslMode::Disable } else { mode });
        Ok(Self { config, tls: MakeRustlsConnect::new(tls::config(trust, identity)?) })
    }

    /// How long connecting and logging in may take, if every host is tried.
    pub fn patience(&self) -> Duration {
        let each = self.config.get_connect_timeout().copied().unwrap_or(LONGEST_CONNECT);
        each.saturating_mul(self.config.get_hosts().len().max(1) as u32)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let host = match self.config.get_hosts().first() {
            Some(Host::Tcp(name)) => name.clone(),
            Some(Host::Unix(dir)) => dir.display().to_string(),
            None => String::new(),
        };
        let port = self.config.get_ports().first().unwrap_or(&5432);
        write!(formatter, "{host}:{port}/{}", self.config.get_dbname().unwrap_or_default())
    }
}

/// The driver knows neither the modes that verify nor `sslrootcert`.
fn take_ssl_mode(options: &mut Options) -> Result<(SslMode, Trust)> {
    let mode = options.take("sslmode").unwrap_or_else(|| "prefer".to_owned());
    let named = options.take("sslrootcert").map(PathBuf::from);
    let authorities = match mode.as_str() {
        "disable" => return Ok((SslMode::Disable, Trust::Anyone)),
        "allow" | "prefer" if named.is_none() => return Ok((SslMode::Prefer, Trust::Anyone)),
        "allow" | "prefer" | "require" | "verify-ca" | "verify-full" => {
            named.or_else(|| users_file("root.crt"))
        }
        _ => {
            let modes = "disable, allow, prefer, require, verify-ca or verify-full";
            return Err(invalid(format!(
                "sslmode must be {modes} (this also applies to PGSSLMODE)"
            )));
        }
    };
    let trust = match authorities {
        Some(file) if file.as_os_str() == "system" => Trust::System,
        Some(file) => Trust::File { file, checks_name: mode == "verify-full" },
        None if mode == "require" => Trust::Anyone,
        None => Trust::System,
    };
    Ok((SslMode::Require, trust))
}

fn take_identity(options: &mut Options) -> Option<Identity> {
    let mut file =
        |name, usual| options.take(name).map(PathBuf::from).or_else(|| users_file(usual));
    let (certificate, key) = (file("sslcert", "postgresql.crt"), file("sslkey", "postgresql.key"));
    let certificate = certificate?;
    Some(Identity { key: key.unwrap_or_else(|| certificate.clone()), certificate })
}

/// A file in `~/.postgresql`, if it is there.
fn users_file(name: &str) -> Option<PathBuf> {
    Some(env::home_dir()?.join(".postgresql").join(name)).filter(|file| file.exists())
}

#[cfg(test)]
mod tests;
