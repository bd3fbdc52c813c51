use std::fs;

use super::*;

#[test]
fn a_failure_is_put_down_to_the_sandbox_only_if_its_words_fit_a_denial() {
    let dir = tempfile::tempdir().unwrap();
    let top = dir.path().canonicalize().unwrap();
    let (own, key, new) = (top.join("own"), top.join("a key"), top.join("out.txt"));
    fs::create_dir(&own).unwrap();
    fs::write(&key, "").unwrap();
    let rules =
        Rules { writable: vec![own.clone()], readable: vec![own.clone()], ..Rules::default() };
    let (own_text, key_text, new_text) = (own.display(), key.display(), new.display());
    let variable = Some(Denial::Variable("SITE_KEY".to_owned()));
    let cases = [
        (
            format!("PermissionError: [Errno 13] Permission denied: '{key_text}'"),
            Some(Denial::Read(key.clone())),
        ),
        (
            format!("/bin/sh: 1: cannot create {new_text}: Permission denied"),
            Some(Denial::Write(new.clone())),
        ),
        (
            format!("Error: EACCES: permission denied, open '{new_text}'"),
            Some(Denial::Write(new.clone())),
        ),
        (
            format!("failed to create `{new_text}`\n\nCaused by:\n  Permission denied"),
            Some(Denial::Write(new.clone())),
        ),
        (format!("open {own_text}/locked: permission denied"), None),
        (format!("assert {new_text} == 3"), None),
        (
            "socket.gaierror: [Errno -3] Temporary failure in name resolution".to_owned(),
            Some(Denial::Network),
        ),
        (
            "dial tcp: lookup example.com on 10.0.0.1:53: connect: refused".to_owned(),
            Some(Denial::Network),
        ),
        ("KeyError: 'SITE_KEY'".to_owned(), variable.clone()),
        ("Set the SITE_KEY environment variable".to_owned(), variable),
        ("KeyError: 'OTHER_SITE_KEY'".to_owned(), None),
        ("assert 'SITE_KEY' == 'x'".to_owned(), None),
    ];
    for (text, expected) in cases {
        let refused = Some((&rules, vec![Denial::Network]));
        assert_eq!(
            find(&text, refused, &Home::default(), &["SITE_KEY".to_owned()]),
            expected,
            "{text}"
        );
    }
    let offline = "Network is unreachable";
    assert_eq!(find(offline, Some((&rules, Vec::new())), &Home::default(), &[]), None);
}
