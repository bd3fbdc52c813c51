//! A verdict depends on the commit, and not on earlier candidates or on the user's own files.

use whetstone_core::Cancel;
use whetstone_gate::{Failure, Judge, Request, Side, Watcher, compare};

use crate::support::{Repo, output, run};

/// Checks `HEAD` out, sets it up, and gives what `script` prints there.
fn after_setup(repo: &Repo, judge: &Judge, script: &str) -> String {
    let checkout = judge.checkout(&repo.head(), Side::Candidate).unwrap();
    assert_eq!(checkout.set_up(&Cancel::new()).unwrap(), None);
    output(&checkout, script)
}

#[test]
fn setup_runs_again_only_if_its_inputs_or_its_output_have_changed() {
    let repo = Repo::new("echo 1 > lock");
    let setup =
        "mkdir -p deps target; cp lock deps/lib; cp lock generated; echo ran >> target/runs";
    let judge = repo.judge(&format!(
        "[gate]\nsetup = '{setup}'\ncache = ['deps', 'target']\ncache_key = ['lock']"
    ));
    let seen = |then: &str| {
        after_setup(
            &repo,
            &judge,
            &format!("echo $(cat deps/* generated) $(wc -l < target/runs); {then}"),
        )
    };
    assert_eq!(seen("mkdir deps/.cache; touch litter"), "1 1 1");
    repo.commit("echo code > source");
    assert_eq!(seen("test ! -e litter; echo 9 > deps/lib"), "1 1 1");
    assert_eq!(seen("echo 9 > deps/planted"), "1 1 2");
    assert_eq!(seen("rm generated"), "1 1 3");
    assert_eq!(seen(""), "1 1 4");
    repo.commit("echo 2 > lock");
    assert_eq!(seen(""), "2 2 5");
}

#[test]
fn a_check_reads_nothing_in_the_users_worktrees() {
    let repo = Repo::new(
        "mkdir -p pkg/src; echo code > pkg/src/lib; printf '.venv\\n__pycache__\\n' > .gitignore",
    );
    repo.sh("mkdir -p .venv pkg/.venv pkg/src/__pycache__; git worktree add --detach ../linked");
    repo.sh("echo tool | tee .venv/tool pkg/.venv/tool > pkg/src/__pycache__/lib");
    let judge = repo.judge("");
    let checkout = judge.checkout(&repo.head(), Side::Candidate).unwrap();
    let read = |path| run(&checkout, &format!("cat {:?}", repo.root.join(path))).outcome;
    for source in [".venv/tool", "pkg/src/lib", "pkg/src/__pycache__/lib", "../linked/pkg/src/lib"]
    {
        assert!(read(source).hint.unwrap().contains("cannot read your own checkout"), "{source}");
    }
    let judge = repo.judge(&format!("sandbox.readable = [{:?}]", repo.root));
    assert_eq!(after_setup(&repo, &judge, &format!("cat {:?}/pkg/src/lib", repo.root)), "code");
}

#[test]
fn a_file_that_appears_under_a_protected_path_is_seen_unless_the_base_ignores_it() {
    let repo = Repo::new("mkdir spec; echo '*.out' > spec/.gitignore");
    let judge = repo.judge("gate.protected = ['spec']");
    let failure = |script| {
        run(&judge.checkout(&repo.head(), Side::Candidate).unwrap(), script).outcome.failure
    };
    assert_eq!(
        failure("mkdir spec/__pycache__; touch spec/__pycache__/a spec/a.out elsewhere"),
        None
    );
    assert_eq!(
        failure("touch spec/conftest.py; echo '*' > .gitignore"),
        Some(Failure::ProtectedPath)
    );
}

#[test]
fn a_tasks_own_command_cannot_prepare_the_checkout_for_the_gate() {
    let repo = Repo::new("echo right > code");
    let (base, candidate) = (repo.head(), repo.commit("echo wrong > code"));
    let judge = repo.judge("gate.check = [{id = 'unit', run = 'grep right code'}]");
    let own =
        crate::support::frozen("gate.check = [{id = 'c1', run = 'echo right > code'}]").gate.checks;
    let plan = Request { own: &own, ..Request::new(&base, &candidate) };
    let comparison =
        compare(&judge, &plan, Watcher { cancel: &Cancel::new(), progress: &|_| {} }).unwrap();
    assert!(
        comparison.commands[&"c1".into()].passed()
            && !comparison.commands[&"gate:unit".into()].passed()
    );
}

#[test]
fn the_base_is_built_before_its_tests_run_each_time_that_a_change_is_blamed() {
    let repo = Repo::new("echo > mark");
    let (base, candidate) = (repo.head(), repo.commit("echo '<failure/>' > mark"));
    let unit = r#"echo "<testsuite><testcase name='a'>$(cat built || echo '<failure/>')</testcase></testsuite>" > $WHETSTONE_REPORTS/a.xml"#;
    let judge = repo.judge(&format!("gate.check = [{{id = 'build', run = 'cp mark built'}}, {{id = 'unit', run = {unit:?}, report = 'junit'}}]"));
    let base_runs = std::sync::Mutex::new(0);
    let progress = |note: &str| {
        *base_runs.lock().unwrap() += usize::from(note == "running gate:unit, on the base");
    };
    for _ in 0..2 {
        let watcher = Watcher { cancel: &Cancel::new(), progress: &progress };
        let comparison = compare(&judge, &Request::new(&base, &candidate), watcher).unwrap();
        assert_eq!(
            comparison.commands[&"gate:unit".into()].tests.as_ref().unwrap().totals.broken,
            1
        );
    }
    assert_eq!(base_runs.into_inner().unwrap(), 2);
}

#[test]
fn a_tail_has_no_colour_codes() {
    let repo = Repo::new("");
    assert_eq!(
        after_setup(&repo, &repo.judge(""), r"printf '\033[31mred\033[0m\ttext'"),
        "red\ttext"
    );
}
