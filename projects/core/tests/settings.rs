//! Settings as people type them.

use std::fs;

use whetstone_core::Code;
use whetstone_core::settings::{Globs, Settings};

const TYPED: &str = "[gate]\nprotected = [\"tests/\"]\n\n[[gate.check]]\nid = \"unit\"\nrun = \"\"\"\nmake\nmake test\"\"\"\n";

fn read(text: impl AsRef<[u8]>) -> whetstone_core::Result<Settings> {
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
    let cases: [(&[u8], usize, &str); 11] = [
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
        (b"[sandbox]\nnetwork = \"checks\"", 2, "\"setup\", true or false"),
        (b"[sandbox]\nports = [0]", 2, "nonzero"),
        (b"[gate.env]\n\"A=B\" = \"c\"", 2, "name of a variable"),
        (
            b"[[gate.service]]\nid = \"a\"\nrun = \"x\"\n[[gate.service]]\nid = \"a\"\nrun = \"y\"",
            1,
            "two services",
        ),
        (b"\n# caf\xe9", 2, "UTF-8"),
    ];
    for (text, line, cause) in cases {
        let error = read(text).unwrap_err();
        assert_eq!((error.code, error.line), (Code::ConfigInvalid, Some(line)), "{error}");
        assert!(error.message.contains(cause), "{error}");
    }
}

#[test]
fn a_pattern_that_names_a_directory_covers_its_contents() {
    let globs = Globs::try_from(vec!["tests/".to_owned(), "./*.toml".to_owned()]).unwrap();
    let paths = ["tests/a/b.rs", "Cargo.toml", "src/a.toml", "tests2/a"];
    assert_eq!(paths.map(|path| globs.covers(path)), [true, true, false, false]);
}
