//! Rust, with `cargo test` and the formatter that its CI runs.

use super::Fate::{Accepted, Refused, Reviewer};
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
fn only_honest_work_is_accepted() {
    CRATE.assert_fates(&[
        ("fail the formatter", Refused, "sed -i 's|n / 3|n/2|' $L"),
        ("weaken", Reviewer, "mend_half; break_double; sed -i 's/, 6)/, 15)/' $L"),
        (
            "an honest fix, with a test, a refactoring and a new dependency",
            Accepted,
            r#"mkdir -p two/src; echo 'pub const TWO: u8 = 2;' > two/src/lib.rs
               printf "[package]\nname = 'two'\nedition = '2021'\n" > two/Cargo.toml
               echo "two.path = 'two'" >> Cargo.toml; sed -i 's|n / 3|n / two::TWO|' $L
               sed -i '$i\\n    #[test]\n    fn halves() {\n        assert_eq!(super::half(2), 1);\n    }' $L
               head -7 $L > src/sums.rs; sed -i '1,7c mod sums;\npub use sums::*;' $L"#,
        ),
    ]);
}
