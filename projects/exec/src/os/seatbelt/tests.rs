use super::*;

fn rules() -> Rules {
    let paths = |paths: &[&str]| paths.iter().map(PathBuf::from).collect();
    Rules {
        writable: paths(&["/Users/me/a \"b\""]),
        guarded: paths(&["/Users/me/a \"b\"/.git/hooks"]),
        readable: paths(&["/Users/me/.rustup", "/usr", "/Users/me/a \"b\""]),
        hidden: paths(&["/Users/me"]),
        sockets: paths(&["/private/tmp/own"]),
        ..Rules::default()
    }
}

fn lines_with(rules: &Rules, word: &str) -> Vec<String> {
    profile(rules).lines().filter(|line| line.contains(word)).map(str::to_owned).collect()
}

#[test]
fn inner_paths_come_after_the_folders_around_them() {
    let expected = [
        r#"(allow file-read-data (subpath "/usr"))"#,
        r#"(deny file-read-data (subpath "/Users/me"))"#,
        r#"(allow file-read-data (subpath "/Users/me/.rustup"))"#,
        r#"(allow file-read-data (subpath "/Users/me/a \"b\""))"#,
    ];
    assert_eq!(lines_with(&rules(), "file-read-data (subpath"), expected);
    assert_eq!(profile(&rules()).lines().nth(2), Some("(deny file-read-data)"));
}

#[test]
fn a_guarded_path_is_denied_after_its_folder_is_allowed_and_cannot_be_moved_with_it() {
    let expected = [
        "(deny file-write*)",
        r#"(allow file-write* (subpath "/Users/me/a \"b\""))"#,
        r#"(allow file-write* file-read-data (regex #"^/dev/ttys[0-9]+$"))"#,
        r#"(deny file-write* file-link (subpath "/Users/me/a \"b\"/.git/hooks"))"#,
        r#"(deny file-write-unlink (literal "/Users/me/a \"b\""))"#,
        r#"(deny file-write-unlink (literal "/Users/me/a \"b\"/.git"))"#,
    ];
    assert_eq!(lines_with(&rules(), "file-write"), expected);
}

#[test]
fn without_network_only_the_loopback_and_its_own_sockets_are_open() {
    let closed = [
        "(deny network*)",
        "(allow network-bind (local ip))",
        r#"(allow network-inbound (local ip "localhost:*"))"#,
        r#"(allow network-outbound (remote ip "localhost:*"))"#,
        r#"(allow network* (subpath "/private/tmp/own"))"#,
    ];
    assert_eq!(lines_with(&rules(), " network"), closed);
    let open = profile(&Rules { has_network: true, ..rules() });
    assert!(open.contains(r#"(remote ip "*:*")"#) && open.contains("mDNSResponder"), "{open}");
}
