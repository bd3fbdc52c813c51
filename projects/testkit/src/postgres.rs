//! A real PostgreSQL, from `tools/postgres`. It stops when it is dropped, or with the tests.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

use crate::programs::{checkout, installed, stdout};
use crate::scratch::ScratchRepo;

const CERTIFICATES: &str = r#"
: > empty.cnf
make() {
  name=$1 subject=$2; shift 2
  "$OPENSSL" req -config empty.cnf -new -x509 -days 2 -nodes -text -subj "/CN=$subject" \
    -newkey ec -pkeyopt ec_paramgen_curve:P-256 -keyout $name.key -out $name.crt "$@" 2>&1
}
by() { echo "-CA $1.crt -CAkey $1.key"; }
authority='-addext basicConstraints=critical,CA:TRUE'
make self localhost $authority
make root root $authority
make twin root $authority
make middle middle $authority $(by root)
make direct localhost $(by root)
make chained localhost $(by middle) && cat middle.crt >> chained.crt
make wildcard '*.example.com' $(by root)
make renamed localhost -addext subjectAltName=DNS:db.example.com $(by root)
make forged localhost $(by twin) && cat twin.crt >> forged.crt
make other other -addext basicConstraints=CA:FALSE $(by root)
make unauthorised localhost $(by other) && cat other.crt >> unauthorised.crt
make expired localhost $(by root) -not_before 20200101000000Z -not_after 20200102000000Z
make version1 localhost -x509v1 $(by root) && grep -q 'Version: 1' version1.crt
make client whetstone -x509v1 $(by root) && chmod 600 client.key
"#;

/// The server of all the tests that do not disturb it.
pub static SHARED: LazyLock<Postgres> = LazyLock::new(Postgres::start);

/// A running server on loopback.
pub struct Postgres {
    /// The server's certificate, which is for the name `localhost`.
    pub certificate: String,
    url: String,
    script: Child,
}

impl Postgres {
    /// Starts a server of its own, for a test that disturbs it.
    pub fn start() -> Self {
        installed("postgres/bin/postgres");
        let mut command = Command::new(checkout().join("tools/postgres"));
        command
            .args(["-c", "fsync=off", "-c", "autovacuum=off"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        let mut script = command.spawn().unwrap();
        let (url, certificate) = announcement(&mut script);
        Self { certificate, url, script }
    }

    /// Makes an empty database, and gives its URL.
    pub fn database(&self) -> String {
        let name = format!("test_{}", uuid::Uuid::new_v4().simple());
        sql(&self.url, &format!("CREATE DATABASE {name}"));
        format!("{}{name}", self.url.trim_end_matches("postgres"))
    }

    /// Crashes the server, and waits until it has recovered.
    pub fn restart(&mut self) {
        writeln!(self.script.stdin.as_ref().unwrap()).unwrap();
        announcement(&mut self.script);
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        // Waiting closes its input first, which is what ends it.
        let _ = self.script.wait();
    }
}

/// Writes `NAME.crt` and `NAME.key` for certificates that people use, and for some bad ones.
pub fn make_certificates(folder: &ScratchRepo) {
    folder.sh(&format!("OPENSSL='{}'{CERTIFICATES}", installed("postgres/bin/openssl").display()));
}

/// Runs a statement with `psql`, and gives its rows.
#[track_caller]
pub fn sql(url: &str, statement: &str) -> String {
    stdout(Command::new(installed("postgres/bin/psql")).args(["-XAt", url, "-c", statement]))
}

fn announcement(script: &mut Child) -> (String, String) {
    let mut line = String::new();
    BufReader::new(script.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
    let (url, certificate) = line.trim().split_once(' ').expect("PostgreSQL did not start");
    (url.to_owned(), certificate.to_owned())
}
