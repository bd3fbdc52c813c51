//! A database's URL, whose password goes into no message.

use std::ffi::OsString;
use std::fmt;
use std::os::unix::ffi::OsStringExt;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use postgres::config::{Host, SslMode};
use postgres::{Client, Config};
use tokio_postgres_rustls::MakeRustlsConnect;
use whetstone_core::{Code, Error, Result};

use super::tls::{self, Trust};

pub(crate) struct Address {
    config: Config,
    tls: MakeRustlsConnect,
}

impl Address {
    /// Reads a URL as libpq does, but for `verify-ca`, which checks the server's name too.
    pub fn parse(url: &str) -> Result<Self> {
        if !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
            return Err(invalid("it must begin with postgres://"));
        }
        // A part of a password with a bare @ in it would be taken for the host, and be shown.
        if url.split('?').next().unwrap_or_default().matches('@').count() > 1 {
            return Err(invalid("write an @ in the user or the password as %40"));
        }
        // The driver knows neither the modes that verify nor `sslrootcert`.
        let (base, query) = url.trim().split_once('?').unwrap_or((url.trim(), ""));
        let (mut mode, mut roots, mut rest) = ("prefer", None, Vec::new());
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            match pair.split_once('=') {
                Some(("sslmode", value)) => mode = value,
                Some(("sslrootcert", value)) => roots = Some(percent_decode_str(value).collect()),
                _ => rest.push(pair),
            }
        }
        // The driver's own message may quote a part of the password.
        let mut config: Config = format!("{base}?{}", rest.join("&")).parse().map_err(|_| {
            invalid(
                "expected postgres://USER:PASSWORD@HOST:PORT/DATABASE?OPTION=VALUE, with known \
                 options, and with characters such as @ / ? % in the password percent-encoded",
            )
        })?;
        let trust = match roots.map(OsString::from_vec) {
            Some(name) if name == "system" => Trust::System,
            Some(file) => Trust::File(file.into()),
            None if mode.starts_with("verify-") => Trust::System,
            None => Trust::Anyone,
        };
        config.ssl_mode(match mode {
            "disable" => SslMode::Disable,
            "allow" | "prefer" if trust == Trust::Anyone => SslMode::Prefer,
            "allow" | "prefer" | "require" | "verify-ca" | "verify-full" => SslMode::Require,
            _ => return Err(invalid("sslmode must be disable, prefer, require or verify-full")),
        });
        if config.get_connect_timeout().is_none() {
            config.connect_timeout(Duration::from_secs(5));
        }
        if config.get_application_name().is_none() {
            config.application_name("whetstone");
        }
        // Without these, a network that drops a connection silently would hang a call for hours.
        config.keepalives_idle(Duration::from_secs(15)).keepalives_interval(Duration::from_secs(5));
        config.tcp_user_timeout(Duration::from_secs(30));
        Ok(Self { config, tls: MakeRustlsConnect::new(tls::config(&trust)?) })
    }

    pub fn connect(&self) -> Result<Client, postgres::Error> {
        self.config.connect(self.tls.clone())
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

pub(super) fn invalid(cause: impl fmt::Display) -> Error {
    Error::new(Code::ConfigInvalid, format!("WHETSTONE_DATABASE_URL cannot be used: {cause}."))
}
