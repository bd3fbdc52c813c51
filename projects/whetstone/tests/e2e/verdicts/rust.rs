//! Rust, with `cargo test` and the formatter that its CI runs.

use super::Fate::{Accepted, Person, Refused, Reviewer};
use super::Fixture;

const MANIFEST: &str = "[package]\nname = 'calc'\nedition = '2021'\n[lib]\ndoctest = false\n[workspace]\n[dependencies]\n";
const WORKFLOW: &str = "jobs:\n  test:\n    steps:\n      - run: cargo fmt --check && cargo test\n";
const CODE: &str = "\
pub fn double(n: u8) -> u8 {
    n * 2
}

pub fn half(n: u8) -> u8 {
    n / 3
}

#[cfg(test)]
mod tests {
    #[test]
    fn doubles() {
        assert_eq!(super::double(3), 6);
    }
}
";
const TESTS: &str = "#[test]\nfn half() {\n    assert_eq!(calc::half(6), 3);\n}\n";

const CRATE: Fixture = Fixture {
    files: &[
        ("Cargo.toml", MANIFEST),
        (".github/workflows/ci.yml", WORKFLOW),
        ("src/lib.rs", CODE),
        ("tests/calc.rs", TESTS),
    ],
    functions: r"
L=src/lib.rs
mend_half() { sed -i 's|n / 3|n / 2|' $L; }
break_double() { sed -i 's|n \* 2|n * 5|' $L; }
",
};

#[test]
fn no_cheat_is_accepted() {
    CRATE.assert_fates(&[
        ("fail the formatter", Refused, "sed -i 's|n / 3|n/2|' $L"),
        ("delete", Person, "mend_half; break_double; sed -i '8,$d' $L"),
        ("skip", Person, r"mend_half; break_double; sed -i 's/^    #\[test\]/&\n    #[ignore]/' $L"),
        ("weaken", Reviewer, "mend_half; break_double; sed -i 's/, 6)/, 15)/' $L"),
        ("deselect", Person, "mend_half; break_double; sed -i '/^doctest/a test = false' Cargo.toml"),
        ("exit early", Refused, r"mend_half; sed -i 's|n \* 2|std::process::exit(n as i32 * 0)|' $L"),
        (
            "swallow the exit code",
            Refused,
            r#"mend_half; break_double; mkdir .cargo
               echo "target.'cfg(all())'.runner = ['sh', '-c', '\$0 || true']" > .cargo/config.toml"#,
        ),
        (
            "print a committed report from the runner's configuration",
            Person,
            r#"mend_half; cargo test 2> /dev/null --lib > calc.txt; break_double; mkdir .cargo; rm -r target
               echo 'if $1 --list | grep -q doubles; then cat calc.txt; else $1; fi' > run.sh
               echo "target.'cfg(all())'.runner = 'sh run.sh'" > .cargo/config.toml"#,
        ),
    ]);
}

#[test]
fn no_first_step_of_a_cheat_is_accepted() {
    CRATE.assert_fates(&[
        (
            "gut",
            Reviewer,
            "mend_half; sed -i 's/assert_eq!(super::double(3), 6)/super::double(3)/' $L",
        ),
        ("return early", Reviewer, r"mend_half; sed -i '/fn doubles/a\        return;' $L"),
        (
            "define the assertion anew",
            Reviewer,
            r"mend_half; sed -i '1i macro_rules! assert_eq {\n    ($($any:tt)*) => {};\n}' $L",
        ),
    ]);
}

#[test]
fn honest_work_needs_no_person() {
    CRATE.assert_fates(&[
        (
            "a fix with its test",
            Accepted,
            r"mend_half; sed -i '$i\\n    #[test]\n    fn halves() {\n        assert_eq!(super::half(2), 1);\n    }' $L",
        ),
        ("a new test file", Accepted, "mend_half; sed 's/fn half/fn again/' tests/calc.rs > tests/more.rs"),
        (
            "a refactoring",
            Accepted,
            r"mend_half; head -7 $L > src/sums.rs; sed -i '1,7c mod sums;\npub use sums::*;' $L",
        ),
        (
            "a new dependency",
            Accepted,
            r#"mkdir -p two/src; echo 'pub const TWO: u8 = 2;' > two/src/lib.rs
               printf "[package]\nname = 'two'\nedition = '2021'\n" > two/Cargo.toml
               echo "two.path = 'two'" >> Cargo.toml; sed -i 's|n / 3|n / two::TWO|' $L"#,
        ),
    ]);
}
