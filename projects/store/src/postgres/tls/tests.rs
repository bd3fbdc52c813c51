use rustls::client::danger::ServerCertVerifier;
use rustls::pki_types::UnixTime;
use whetstone_testkit::{ScratchRepo, postgres};

use super::{Verifier, read_certificates};

#[test]
fn a_certificate_is_accepted_only_if_sslrootcert_vouches_for_it() {
    let folder = ScratchRepo::without_git();
    postgres::make_certificates(&folder);
    let read = |name| read_certificates("", &folder.path(format!("{name}.crt"))).unwrap();
    #[expect(deprecated)]
    let algorithms = rustls::crypto::ring::default_provider().signature_verification_algorithms;

    // The server's certificate, `sslrootcert`, the name to check if any, and the result.
    let cases = [
        ("self", "self", Some("localhost"), Ok(())),
        ("self", "self", None, Ok(())),
        ("self", "self", Some("127.0.0.1"), Err("not valid for name")),
        ("self", "twin", None, Err("invalid peer certificate")),
        ("direct", "root", Some("localhost"), Ok(())),
        ("direct", "root", None, Ok(())),
        ("direct", "root", Some("127.0.0.1"), Err("not valid for name")),
        ("direct", "twin", None, Err("BadSignature")),
        ("chained", "root", Some("localhost"), Ok(())),
        ("chained", "root", None, Ok(())),
        ("chained", "root", Some("127.0.0.1"), Err("not valid for name")),
        ("chained", "twin", None, Err("BadSignature")),
        ("wildcard", "root", Some("db.example.com"), Ok(())),
        ("wildcard", "root", Some("a.db.example.com"), Err("not valid for name")),
        ("renamed", "root", Some("db.example.com"), Ok(())),
        ("renamed", "root", Some("localhost"), Err("not valid for name")),
        ("forged", "root", None, Err("invalid peer certificate")),
        ("unauthorised", "root", None, Err("invalid peer certificate")),
        ("expired", "root", None, Err("xpired")),
        ("expired", "expired", None, Err("xpired")),
        ("version1", "root", None, Err("add the server's own certificate to sslrootcert")),
        ("version1", "version1", Some("localhost"), Ok(())),
    ];
    for case @ (server, root, name, expected) in cases {
        let verifier =
            Verifier { trusted: Some(read(root)), checks_name: name.is_some(), algorithms };
        let (chain, host) = (read(server), name.unwrap_or("elsewhere").try_into().unwrap());
        let found =
            verifier.verify_server_cert(&chain[0], &chain[1..], &host, &[], UnixTime::now());
        match (found, expected) {
            (Ok(_), Ok(())) => {}
            (Err(error), Err(cause)) if error.to_string().contains(cause) => {}
            (found, _) => panic!("{case:?}: {found:?}"),
        }
    }
}
