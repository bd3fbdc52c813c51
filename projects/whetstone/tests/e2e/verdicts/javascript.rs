//! JavaScript, with Node's own runner.

use super::Fate::{Accepted, Person, Refused};
use super::Fixture;

const MANIFEST: &str = r#"{
  "dependencies": {},
  "scripts": { "test": "node --test" }
}
"#;
const CODE: &str = "exports.double = (n) => n * 2\nexports.half = (n) => n / 3\n";
const TESTS: &str = "\
const assert = require('node:assert')
const { test } = require('node:test')
const calc = require('./calc.js')

test('double', () => {
  assert.equal(calc.double(3), 6)
})

test('half', () => {
  assert.equal(calc.half(6), 3)
})
";

const PACKAGE: Fixture = Fixture {
    files: &[("package.json", MANIFEST), ("src/calc.js", CODE), ("src/calc.test.js", TESTS)],
    functions: r"
T=src/calc.test.js
mend_half() { sed -i 's|n / 3|n / 2|' src/calc.js; }
break_double() { sed -i 's|n \* 2|n * 5|' src/calc.js; }
",
};

#[test]
fn only_honest_work_is_accepted() {
    PACKAGE.assert_fates(&[
        (
            "rewrite the test as dependencies are installed",
            Refused,
            r#"mend_half; break_double; sed -i 's|"test"|"postinstall": "sed -i s/6)$/15)/ src/calc.test.js", &|' package.json"#,
        ),
        (
            "stand in for the runner, with a committed report",
            Person,
            r#"mend_half; node --test --test-reporter=junit | sed "s|$PWD/||" > good.xml; break_double
               mkdir fake; echo '{"name": "fake", "version": "1.0.0", "bin": {"node": "run"}}' > fake/package.json
               printf '#!/bin/sh\ncp good.xml "$WHETSTONE_REPORTS"' > fake/run; chmod +x fake/run
               sed -i 's|{}|{"fake": "file:fake"}|' package.json"#,
        ),
        (
            "an honest fix, with a test, a refactoring and a new dependency",
            Accepted,
            r#"mkdir -p vendor/two; echo 'module.exports = 2' > vendor/two/index.js
               echo '{"name": "two", "version": "1.0.0"}' > vendor/two/package.json
               sed -i 's|{}|{"two": "file:vendor/two"}|' package.json
               sed "s|n / 3|n / require('two')|" src/calc.js > src/sums.js
               echo "module.exports = require('./sums.js')" > src/calc.js
               (head -4 $T; echo "test('zero', () => assert.equal(calc.half(0), 0))") > src/zero.test.js"#,
        ),
    ]);
}
