//! Settings as people type them, and the state that keeps their frozen copy.

use std::fs;
use std::path::Path;

use whetstone_workspace::git::Git;
use whetstone_workspace::settings::{Globs, Settings};
use whetstone_workspace::{Frozen, Workspace};

const TYPED: &str = "[gate]\nprotected = [\"tests/\"]\n\n[[gate.check]]\nid = \"unit\"\nrun = \"\"\"\nmake\nmake test\"\"\"\n";

fn read(text: impl AsRef<[u8]>) -> whetstone_workspace::Result<Settings> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, text).unwrap();
    Settings::read(file.path())
}

#[test]
fn line_endings_and_a_byte_order_mark_change_nothing() {
    let plain = read(TYPED).unwrap();
    assert_eq!(plain.gate.checks[0].run.as_str(), "make\nmake test");
    for variant in [TYPED.replace('\n', "\r\n"), format!("\u{feff}{TYPED}"), TYPED.trim().into()] {
        assert_eq!(read(variant).unwrap(), plain);
    }
}

#[test]
fn a_mistake_has_its_line_and_cause() {
    let cases: [(&[u8], usize, &str); 7] = [
        (b"[gate]\nprotcted = []", 2, "protcted"),
        (b"[gate]\n\ncache = [\"../up\"]", 3, "inside the repository"),
        (b"[[gate.check]]\nid = \"a\"\nrun = \" \"", 3, "always pass"),
        (b"[[gate.check]]\nid = \"a\"\nrun = \"x\"\nmust_match = \"(\"", 4, "unclosed group"),
        (
            b"[[gate.check]]\nid = \"a\"\nrun = \"x\"\n[[gate.check]]\nid = \"a\"\nrun = \"y\"",
            1,
            "two checks",
        ),
        (b"[server]\ntoolsets = [\"plugin\"]", 2, "`plugins`"),
        (b"\n# caf\xe9", 2, "UTF-8"),
    ];
    for (text, line, cause) in cases {
        let error = read(text).unwrap_err();
        assert_eq!((error.code, error.line), ("config_invalid", Some(line)), "{error}");
        assert!(error.message.contains(cause), "{error}");
    }
}

#[test]
fn a_pattern_that_names_a_directory_covers_its_contents() {
    let globs = Globs::try_from(vec!["tests/".to_owned(), "./*.toml".to_owned()]).unwrap();
    let paths = ["tests/a/b.rs", "Cargo.toml", "src/a.toml", "tests2/a"];
    assert_eq!(paths.map(|path| globs.covers(path)), [true, true, false, false]);
}

#[test]
fn worktrees_share_state_a_moved_repository_keeps_it_and_its_loss_is_noticed() {
    let dir = tempfile::tempdir().unwrap();
    let open = |name: &str| {
        Workspace::at(&dir.path().join(name)).unwrap().with_state_home(&dir.path().join("state"))
    };
    Git::at(dir.path()).text(["init", "main"]).unwrap();
    let git = open("main").git();
    git.text(["-c", "user.name=t", "-c", "user.email=t@t", "commit", "--allow-empty", "-m", "a"])
        .unwrap();
    git.text(["worktree", "add", "--detach", "../linked é"]).unwrap();
    assert!(open("main").existing_state().unwrap().is_none());

    let frozen = Frozen::of(&Settings::parse(TYPED, Path::new("config.toml")).unwrap());
    open("linked é").state().unwrap().freeze(&frozen).unwrap();
    fs::rename(dir.path().join("main"), dir.path().join("moved")).unwrap();
    let state = open("moved").state().unwrap();
    assert_eq!(state.frozen().unwrap(), Some(frozen));
    assert_eq!(open("moved").lost_state_notice(), None);

    let edited = fs::read_to_string(state.frozen_path()).unwrap().replace("make test", "true");
    fs::write(state.frozen_path(), edited).unwrap();
    assert_eq!(state.frozen().unwrap_err().code, "state_damaged");

    fs::remove_dir_all(state.dir()).unwrap();
    assert!(open("moved").lost_state_notice().unwrap().contains("is gone"));
}
