//! The options of a connection, gathered as libpq does: from the URL, then from the `PG*`
//! variables, and the password last from `~/.pgpass`.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::{env, fmt};

use percent_encoding::percent_decode_str;
use whetstone_core::{Code, Error, Result, files};

/// Each option that a variable can give. The last four ask for something that Whetstone does not
/// do, and are listed so that they are refused and not ignored.
const VARIABLES: [(&str, &str); 22] = [
    ("host", "PGHOST"),
    ("hostaddr", "PGHOSTADDR"),
    ("port", "PGPORT"),
    ("dbname", "PGDATABASE"),
    ("user", "PGUSER"),
    ("password", "PGPASSWORD"),
    ("passfile", "PGPASSFILE"),
    ("options", "PGOPTIONS"),
    ("application_name", "PGAPPNAME"),
    ("connect_timeout", "PGCONNECT_TIMEOUT"),
    ("target_session_attrs", "PGTARGETSESSIONATTRS"),
    ("channel_binding", "PGCHANNELBINDING"),
    ("gssencmode", "PGGSSENCMODE"),
    ("sslnegotiation", "PGSSLNEGOTIATION"),
    ("sslmode", "PGSSLMODE"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslcert", "PGSSLCERT"),
    ("sslkey", "PGSSLKEY"),
    ("sslcrl", "PGSSLCRL"),
    ("sslcrldir", "PGSSLCRLDIR"),
    ("require_auth", "PGREQUIREAUTH"),
    ("service", "PGSERVICE"),
];

/// Values by libpq's names. None is empty.
pub(super) struct Options(BTreeMap<String, String>);

impl Options {
    pub fn gather(url: &str) -> Result<Self> {
        let mut options = Self(BTreeMap::new());
        for (name, variable) in VARIABLES {
            options.set(name, env::var(variable).unwrap_or_default());
        }
        for (name, value) in parts_of(url.trim())? {
            options.set(&decode(name)?, decode(&value)?);
        }
        if options.get("password").is_none() {
            options.set("password", options.password_from_file()?.unwrap_or_default());
        }
        options.take("passfile");
        Ok(options)
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub fn take(&mut self, name: &str) -> Option<String> {
        self.0.remove(name)
    }

    pub fn set_default(&mut self, name: &str, value: &str) {
        self.0.entry(name.to_owned()).or_insert_with(|| value.to_owned());
    }

    /// The driver's settings, for which every option must be one that it knows.
    pub fn into_config(self) -> Result<tokio_postgres::Config> {
        let mut pairs = Vec::new();
        for (name, value) in &self.0 {
            let pair = format!("{name}='{}'", value.replace('\\', r"\\").replace('\'', r"\'"));
            let is_a_word = name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
            if !is_a_word || pair.parse::<tokio_postgres::Config>().is_err() {
                return Err(self.refusal_of(name));
            }
            pairs.push(pair);
        }
        pairs.join(" ").parse().map_err(invalid)
    }

    fn set(&mut self, name: &str, value: String) {
        if !value.is_empty() {
            self.0.insert(name.to_owned(), value);
        }
    }

    fn refusal_of(&self, name: &str) -> Error {
        let variable = VARIABLES.iter().find(|(option, _)| *option == name);
        let shown = match variable {
            Some((_, variable)) => format!("{name} (or {variable})"),
            None if self.get("password") == Some(name) => "an option".to_owned(),
            None => name.to_owned(),
        };
        invalid(format!("{shown} is not among the known options, or its value is not valid"))
    }

    /// Like libpq, this ignores a file that others can read.
    fn password_from_file(&self) -> Result<Option<String>> {
        let in_home = || Some(env::home_dir()?.join(".pgpass"));
        let is_private =
            |file: &PathBuf| file.metadata().is_ok_and(|it| it.permissions().mode() & 0o077 == 0);
        let file = self.get("passfile").map(PathBuf::from).or_else(in_home);
        let Some(file) = file.filter(is_private) else { return Ok(None) };

        let first = |name| self.get(name).and_then(|list| list.split(',').next());
        let login = env::var("USER").unwrap_or_default();
        let user = self.get("user").unwrap_or(&login);
        let wanted = [
            first("host").filter(|host| !host.starts_with('/')).unwrap_or("localhost"),
            first("port").filter(|port| !port.is_empty()).unwrap_or("5432"),
            self.get("dbname").unwrap_or(user),
            user,
        ];
        let text = files::read_text(&file)?.unwrap_or_default();
        let mut entries = text.lines().map(fields_of);
        let found = entries.find(|fields| {
            fields.iter().zip(wanted).all(|(field, wanted)| field == "*" || field == wanted)
                && fields.len() > wanted.len()
        });
        Ok(found.map(|mut fields| fields.swap_remove(wanted.len())))
    }
}

/// The options that `postgres://USER:PASSWORD@HOST:PORT,HOST:PORT/DATABASE?NAME=VALUE` gives, still
/// percent-encoded. No error quotes a part that could belong to the password.
fn parts_of(url: &str) -> Result<Vec<(&str, String)>> {
    let rest = url.strip_prefix("postgres://").or(url.strip_prefix("postgresql://"));
    let rest = rest.ok_or_else(|| invalid("it must begin with postgres://"))?;
    let (login, rest) = match rest.split_once('@') {
        Some((login, rest)) if !login.contains('/') => (login, rest),
        _ => ("", rest),
    };
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (servers, database) = rest.split_once('/').unwrap_or((rest, ""));
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    let (hosts, ports): (Vec<_>, Vec<_>) = servers.split(',').map(host_and_port).unzip();
    if rest.contains('@') || ports.iter().any(|port| !port.bytes().all(|it| it.is_ascii_digit())) {
        return Err(invalid(
            "expected postgres://USER:PASSWORD@HOST:PORT/DATABASE. In the user and the password, \
             write @ as %40 and / as %2F",
        ));
    }

    let mut parts = vec![("host", hosts.join(",")), ("port", ports.join(","))];
    let named = [("user", user), ("password", password), ("dbname", database)];
    parts.extend(named.map(|(name, value)| (name, value.to_owned())));
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        let (name, value) = pair
            .split_once('=')
            .ok_or_else(|| invalid("an option after the ? is not of the form NAME=VALUE"))?;
        parts.push((name, value.to_owned()));
    }
    Ok(parts)
}

fn host_and_port(server: &str) -> (&str, &str) {
    let (host, port) = match server.rsplit_once(':') {
        Some(parts) if !server.ends_with(']') => parts,
        _ => (server, ""),
    };
    (host.trim_matches(['[', ']']), port)
}

fn decode(part: &str) -> Result<String> {
    let decoded = percent_decode_str(part).decode_utf8();
    decoded.map(String::from).map_err(|_| invalid("a part of it is not UTF-8 once decoded"))
}

/// The fields of a line of `.pgpass`, which are separated by `:` and escaped by `\`.
fn fields_of(line: &str) -> Vec<String> {
    let (mut fields, mut field) = (Vec::new(), String::new());
    let mut letters = line.chars();
    while let Some(letter) = letters.next() {
        match letter {
            ':' => fields.push(std::mem::take(&mut field)),
            '\\' => field.push(letters.next().unwrap_or('\\')),
            _ => field.push(letter),
        }
    }
    fields.push(field);
    fields
}

pub(super) fn invalid(cause: impl fmt::Display) -> Error {
    Error::new(Code::ConfigInvalid, format!("WHETSTONE_DATABASE_URL cannot be used: {cause}."))
}
