//! `tools/rules/circles.mjs` finds modules that import each other.

use crate::support::{Repo, checkout};

#[test]
fn a_circle_is_found_however_the_import_is_written() {
    // In every crate `a` imports `b::c`. This is the text of `b::c`, and whether it closes a circle.
    let cases = [
        ("use crate::a::A;", true),
        ("use crate::{b::{self, B}, a::{A as Other}};", true),
        ("use super::super::a::*;", true),
        ("use crate::a as first;\nfn f() { first::g() }", true),
        ("fn f() { let quote = '\"'; crate::a::g(\"\") }", true),
        ("use crate::Exported;", true),
        ("use super::B;", false),
        ("// crate::a::A\nconst TEXT: &str = r#\"\" crate::a::A\"#;", false),
        ("#[cfg(test)]\nmod tests {\n    use crate::a::A;\n}\n#[cfg(test)]\nmod more;", false),
    ];
    let repo = Repo::without_git();
    for (number, (text, _)) in cases.iter().enumerate() {
        repo.write(format!("{number}/src/lib.rs"), "mod a;\nmod b;\npub use a::Exported;");
        repo.write(format!("{number}/src/a.rs"), "use crate::b::c::C;");
        repo.write(format!("{number}/src/b.rs"), "pub mod c;");
        repo.write(format!("{number}/src/b/c.rs"), text);
    }
    let mut check = repo.command("node");
    check.arg(checkout().join("tools/rules/circles.mjs"));
    let output = check.args((0..cases.len()).map(|number| number.to_string())).output().unwrap();

    let report = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(1));
    for (number, (text, is_circle)) in cases.into_iter().enumerate() {
        assert_eq!(
            report.contains(&format!("{number}: these modules")),
            is_circle,
            "{text}\n{report}"
        );
    }
}
