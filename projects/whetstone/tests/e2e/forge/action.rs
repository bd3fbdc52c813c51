//! The last step of `action.yml`, run as GitHub's runner would run it.

use std::fs;

use crate::support::{Repo, binary, checkout, installed};
use crate::work::assert_has;

const CODE: &str = "def double(n):\n    return n * 2\n";
const TESTS: &str = "import calc\n\n\ndef test_double():\n    assert calc.double(3) == 6\n";

/// The exit code and the output of the step, for a pull request that `script` makes.
fn run_step(script: &str, fails_on_review: &str) -> (i32, String, String) {
    let repo = Repo::new();
    let python = installed("python/bin/python").display().to_string();
    repo.write("calc.py", CODE);
    repo.write("tests/test_calc.py", TESTS);
    let settings = format!(
        "sandbox.readable = [{:?}]\ngate.tests = ['tests/**']\n\
         [[gate.check]]\nid = 'unit'\nreport = 'junit'\nrun = '{python} -B -m pytest --junitxml=$WHETSTONE_REPORTS/unit.xml'\n\
         [[gate.check]]\nid = 'lint'\nreport = 'findings'\nrun = '! grep -Hn TODO calc.py'\n",
        installed("python").canonicalize().unwrap()
    );
    repo.write(".whetstone/config.toml", settings);
    repo.git(["update-ref", "refs/remotes/origin/trunk", &repo.commit("Begin")]);
    repo.sh(script);
    repo.commit("Change");

    let action = fs::read_to_string(checkout().join("action.yml")).unwrap();
    let (step, summary) = (action.rsplit_once("run: |").unwrap().1, repo.outer.join("summary.md"));
    let mut bash = repo.command("bash");
    bash.args(["-e", "-o", "pipefail", "-c", step]).env("GITHUB_STEP_SUMMARY", &summary);
    bash.envs([("GITHUB_BASE_REF", "trunk"), ("PROBE", "12"), ("FAIL_ON_REVIEW", fails_on_review)]);
    let output = bash.env("WHETSTONE", binary()).output().unwrap();
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    (output.status.code().unwrap(), printed, fs::read_to_string(summary).unwrap_or_default())
}

#[test]
fn broken_tests_and_new_findings_fail_the_job_on_their_lines() {
    let (code, printed, summary) = run_step("sed -i 's/n \\* 2/n * 3  # TODO/' calc.py", "false");
    assert_eq!(code, 1, "{printed}");
    assert_has(
        &printed,
        &[
            "::error file=tests/test_calc.py,line=4,title=Broken test",
            "::error file=calc.py,line=2,title=New finding",
        ],
    );
    assert_has(&summary, &["## Whetstone: fail", "test\\_double"]);
}

#[test]
fn survivors_are_warnings_unless_a_review_is_to_fail_the_job() {
    let untested = "printf '\\n\\ndef half(n):\\n    return n / 2\\n' >> calc.py";
    let (code, printed, summary) = run_step(untested, "false");
    assert_eq!(code, 0, "{printed}");
    assert_has(
        &printed,
        &["::warning file=calc.py,line=6,title=No test notices", "Verdict: review"],
    );
    assert_has(&summary, &["## Whetstone: review", "calc.py:6"]);
    assert_eq!(run_step(untested, "true").0, 3);
}
