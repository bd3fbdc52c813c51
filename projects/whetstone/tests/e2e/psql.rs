//! Whetstone connects to PostgreSQL where `psql` does, and refuses where that refuses.

use std::fs;
use std::path::Path;

use crate::support::postgres::{Postgres, SHARED, make_certificates, sql};
use crate::support::{Repo, installed};

/// Asserts that both programs do as `expected`: connect, or fail. Whetstone must give that cause.
#[track_caller]
fn both(repo: &Repo, url: &str, variables: &[(&str, &str)], expected: Result<(), &str>) {
    let mut psql = repo.command(installed("postgres/bin/psql"));
    let psql = psql.envs(variables.to_vec()).args(["-Xw", url, "-c", "SELECT 1"]).output().unwrap();
    assert_eq!(psql.status.success(), expected.is_ok(), "{url} {variables:?}: {psql:?}");

    let mut ours = repo.whetstone(["tasks", "list"]);
    let ours = ours.envs(variables.to_vec()).env("WHETSTONE_DATABASE_URL", url).output().unwrap();
    let complaint = String::from_utf8_lossy(&ours.stderr);
    assert_eq!(ours.status.success(), expected.is_ok(), "{url} {variables:?}: {complaint}");
    assert!(complaint.contains(expected.err().unwrap_or_default()), "{url}: {complaint}");
}

/// The store's own tests have every kind of certificate. These are real handshakes.
#[test]
fn certificates_are_judged_as_psql_judges_them() {
    let (repo, mut postgres) = (Repo::new(), Postgres::start());
    make_certificates(&repo);
    let by_address = postgres.database();
    let by_name = by_address.replace("127.0.0.1", "localhost");
    let folder = Path::new(&postgres.certificate).parent().unwrap().to_owned();
    let mut serve = |name: &str| {
        fs::write(folder.join("certificate.pem"), repo.read(format!("{name}.crt"))).unwrap();
        fs::write(folder.join("key.pem"), repo.read(format!("{name}.key"))).unwrap();
        postgres.restart();
    };
    let check = |url: &str, mode: &str, root: &str, expected| {
        both(&repo, &format!("{url}?sslmode={mode}&sslrootcert={root}.crt"), &[], expected);
    };

    for (name, root) in [("self", "self"), ("chained", "root")] {
        serve(name);
        check(&by_name, "verify-full", root, Ok(()));
        check(&by_address, "verify-ca", root, Ok(()));
        check(&by_address, "verify-full", root, Err("not valid for name 127.0.0.1"));
        check(&by_name, "require", "twin", Err("invalid peer certificate"));
    }
    serve("version1");
    both(&repo, &format!("{by_address}?sslmode=require"), &[], Ok(()));

    // TLS 1.2 signs its handshake in another way, and here the server asks for a certificate too.
    fs::write(folder.join("data/root.crt"), repo.read("root.crt")).unwrap();
    sql(&by_name, "ALTER SYSTEM SET ssl_max_protocol_version = 'TLSv1.2'");
    sql(&by_name, "ALTER SYSTEM SET ssl_ca_file = 'root.crt'");
    fs::write(folder.join("data/pg_hba.conf"), "hostssl all all 127.0.0.1/32 cert\n").unwrap();
    serve("direct");
    check(&by_name, "verify-full", "root", Err("requires a valid client certificate"));
    let identity = [("PGSSLCERT", "client.crt"), ("PGSSLKEY", "client.key")];
    both(&repo, &format!("{by_name}?sslmode=verify-full&sslrootcert=root.crt"), &identity, Ok(()));
}

#[test]
fn variables_and_files_fill_in_what_the_url_leaves_out() {
    let (repo, url) = (Repo::new(), SHARED.database());
    let [_, _, _, _, password, _, port, database] =
        url.split([':', '@', '/']).collect::<Vec<_>>()[..]
    else {
        panic!("{url}")
    };
    let bare = url.replace(&format!(":{password}"), "");
    both(&repo, &bare, &[], Err("password"));
    both(&repo, &bare, &[("PGPASSWORD", password)], Ok(()));
    both(&repo, &url, &[("PGPASSWORD", "overruled")], Ok(()));
    let place = [("PGHOST", "127.0.0.1"), ("PGPORT", port), ("PGDATABASE", database)];
    let login = [("PGUSER", "whetstone"), ("PGPASSWORD", password)];
    both(&repo, "postgres://", &[&place[..], &login].concat(), Ok(()));

    let strict = [("PGSSLMODE", "verify-full"), ("PGSSLROOTCERT", &SHARED.certificate)];
    both(&repo, &url, &strict[..1], Err("invalid peer certificate"));
    both(&repo, &url, &strict, Err("not valid for name"));
    both(&repo, &url.replace("127.0.0.1", "localhost"), &strict, Ok(()));
    both(&repo, &format!("{url}?sslmode=require"), &strict[..1], Ok(()));
    both(&repo, &url, &[("PGREQUIREAUTH", "md5")], Err("PGREQUIREAUTH"));
    both(&repo, &format!("{url}?ssl_mode=require"), &[], Err("ssl_mode is not among"));
    both(&repo, &format!("{url}?connect_timeout=soon"), &[], Err("connect_timeout"));

    let entries = format!("elsewhere:*:*:*:wrong\n127.0.0.1:{port}:*:whetstone:{password}\n");
    repo.write("../home/.pgpass", entries);
    repo.sh("chmod 644 ~/.pgpass");
    both(&repo, &bare, &[], Err("password"));
    repo.sh("chmod 600 ~/.pgpass");
    both(&repo, &bare, &[], Ok(()));
}
