//! `whetstone check`, in repositories that are not as tidy as a small library.

mod jvm;

use serde_json::{Value, json};

use crate::support::Repo;

/// The reply for the working tree, and the exit code.
fn check(repo: &Repo) -> (Value, i32) {
    let output = repo.whetstone(["check", "--json"]).output().unwrap();
    (serde_json::from_slice(&output.stdout).unwrap(), output.status.code().unwrap())
}

fn with_settings(settings: &str, script: &str) -> Repo {
    let repo = Repo::new();
    repo.write(".whetstone/config.toml", settings);
    repo.sh(script);
    repo.commit("Set up");
    repo
}

const TAP: &str = "[[gate.check]]\nid = 'unit'\nrun = 'sh test.sh'\nreport = 'tap'\n";
const PASSING: &str = "echo 'echo 1..1; echo ok 1' > test.sh";

#[test]
fn a_history_has_a_verdict_for_each_commit_and_runs_each_once() {
    let repo = Repo::new();
    let runs = repo.outer.join("runs");
    std::fs::create_dir(&runs).unwrap();
    let counted = TAP.replace("sh test.sh", &format!("echo >> {}/n; sh test.sh", runs.display()));
    repo.write(".whetstone/config.toml", format!("sandbox.writable = [{runs:?}]\n{counted}"));
    repo.sh(PASSING);
    repo.commit("Set up");
    let commit = |script: &str| {
        repo.sh(script);
        repo.commit(script)
    };
    let harmless = [commit("touch a"), commit("touch b"), commit("touch c")];
    let history = &repo.json(["check", "--history", "3"])["history"];
    let passed =
        harmless.map(|it| json!({"commit": it, "verdict": "pass", "reason": "1 test passes."}));
    assert_eq!(*history, json!(passed));
    assert_eq!(std::fs::read(runs.join("n")).unwrap().len(), 4, "the first base, and each commit");

    commit("echo 'exit 1' > test.sh");
    commit("touch d");
    let shown = repo.run(["check", "--history", "99"]);
    let verdicts: Vec<_> =
        shown.lines().filter_map(|line| line.split_whitespace().nth(1)).collect();
    assert_eq!(verdicts[..6], ["unjudged", "pass", "pass", "pass", "fail", "unjudged"], "{shown}");
    assert!(shown.contains("Total: 3 pass, 0 review, 1 fail, 2 unjudged"), "{shown}");
}

#[test]
fn a_setup_that_fails_on_the_base_too_leaves_a_change_unjudged() {
    let gate = format!(
        "gate.setup = 'cat needed || ! echo at onError'\n{TAP}{}",
        TAP.replace("unit", "more")
    );
    let repo = with_settings(&gate, PASSING);
    repo.write("change", "");
    let (reply, code) = check(&repo);
    assert_eq!((&reply["verdict"], code), (&json!("unjudged"), 4), "{reply}");
    assert!(reply["reason"].as_str().unwrap().contains("cat: needed: No such file"), "{reply}");
    let shown = repo.whetstone(["check"]).output().unwrap().stdout;
    assert_eq!(String::from_utf8_lossy(&shown).matches("| cat: needed").count(), 1);

    repo.write("needed", "");
    repo.commit("Mend the setup");
    repo.sh("rm needed");
    assert_eq!(check(&repo).1, 1);
}

#[test]
fn only_new_findings_fail_a_change() {
    let lint = "[[gate.check]]\nid = 'lint'\nrun = '! grep -Hn TODO *.txt'\nreport = 'findings'";
    let repo = with_settings(lint, r"printf 'TODO one\nTODO two\n' > a.txt");
    repo.sh(r"rm a.txt; printf 'first\n  TODO one\n' > b.txt");
    let (reply, code) = check(&repo);
    let expected = json!({"new": [], "new_total": 0, "old": 1, "fixed": 1});
    assert_eq!((&reply["evidence"][0]["findings"], code), (&expected, 0), "{reply}");

    repo.sh("echo 'TODO three' >> b.txt");
    let (reply, code) = check(&repo);
    let new = &reply["evidence"][0]["findings"]["new"];
    assert_eq!(
        (&new[0]["file"], &new[0]["line"], &new[1], code),
        (&json!("b.txt"), &json!(3), &Value::Null, 1)
    );
    assert!(repo.run(["doctor", "--fix"]).contains("lint: old findings, which block nothing: 2"));
}

#[test]
fn each_project_has_its_own_folder_setup_and_test_ids() {
    let repo = Repo::new();
    let log = repo.outer.join("log");
    std::fs::create_dir(&log).unwrap();
    let project = |dir: &str| {
        let setup = format!("cp needs installed && echo {dir} >> {}/setups", log.display());
        TAP.replace("unit", &dir[..3])
            + &format!("dir = '{dir}'\nsetup = '{setup}'\ncache_key = ['needs']\n")
    };
    let settings =
        format!("sandbox.writable = [{log:?}]\n{}{}", project("api"), project("web app"));
    repo.write(".whetstone/config.toml", settings);
    for dir in ["api", "web app"] {
        repo.write(format!("{dir}/test.sh"), "echo 1..2; echo ok 1; cat installed");
        repo.write(format!("{dir}/needs"), "ok 2 - two\n");
    }
    repo.commit("Set up");
    assert_eq!(check(&repo).1, 0);

    std::fs::remove_file(log.join("setups")).unwrap();
    repo.write("web app/needs", "not ok 2 - two\n");
    let (reply, _) = check(&repo);
    assert_eq!(reply["evidence"][1]["tests"]["broken"][0]["name"], "web app/two", "{reply}");
    assert_eq!(std::fs::read_to_string(log.join("setups")).unwrap(), "web app\n");

    repo.sh("git checkout . && mkdir tools && touch tools/new.py");
    let (reply, code) = check(&repo);
    assert_eq!((&reply["uncovered"], code), (&json!(["tools/new.py"]), 3), "{reply}");

    repo.sh("rm api/needs");
    let (reply, code) = check(&repo);
    let verdicts = [0, 1].map(|index| reply["evidence"][index]["verdict"].clone());
    assert_eq!((verdicts, code), ([json!("error"), json!("pass")], 1), "{reply}");
}

#[test]
fn a_change_of_runner_that_fails_the_detected_checks_gets_a_review_at_best() {
    let repo = Repo::new();
    repo.write("package.json", r#"{"scripts": {"test": "node --test old.test.js"}}"#);
    repo.write("old.test.js", "require('node:test')('adds', () => {})");
    repo.commit("Set up");
    let outcome = |script: &str| {
        repo.sh(script);
        let (reply, _) = check(&repo);
        format!("{} by {}", reply["verdict"], reply["settings"]).replace('"', "")
    };
    assert_eq!(outcome("mv old.test.js new.test.js"), "fail by proposed");
    assert_eq!(outcome("sed -i.old s/old/new/ package.json"), "review by change");
    assert_eq!(outcome("echo '; throw 1' >> new.test.js"), "fail by proposed");
}
