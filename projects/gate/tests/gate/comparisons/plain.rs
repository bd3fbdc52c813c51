//! The changes, and commands that leave no report.

use whetstone_core::Code;

use super::*;

const HAS_FIX: &str = "check = [{id = 'a', run = 'test -e fix'}]";

#[test]
fn it_lists_what_changed_and_what_is_protected_since_an_earlier_base_too() {
    let trial = Trial::with_gate("", "protected = ['spec*']");
    let base = trial.repo.commit("touch spec1");
    let candidate = trial.repo.commit("touch spec2; echo false > tests/steady");
    let plan = Request::new(&base, &candidate);
    let plan = Request { earlier: std::slice::from_ref(&trial.base), ..plan };
    let watcher = Watcher { cancel: &Cancel::new(), progress: &|_| {} };
    let found = compare(&trial.judge, &plan, watcher).unwrap();
    let paths: Vec<_> = found.changes.iter().map(|it| it.path.to_str().unwrap()).collect();
    assert_eq!((paths, found.changed_files), (vec!["spec2", "tests/steady"], 2));
    assert_eq!(found.protected, ["spec1", "spec2"]);
    assert_eq!(found.altered_tests, ["tests/steady"]);
}

#[test]
fn too_many_new_files_are_refused_unless_they_have_been_judged_already() {
    let trial = Trial::with_gate("", "max_new_files = 1");
    let refused = trial.try_judge("touch a b", VERDICT).err().unwrap();
    assert!(matches!(refused, Fault::Change(error) if error.code == Code::SnapshotTooLarge));
    assert!(trial.try_judge("touch a b", Asked { is_merge: true, ..VERDICT }).is_ok());
}

#[test]
fn a_result_on_the_base_is_used_again() {
    let trial = Trial::with_gate("", HAS_FIX);
    let asked = Asked { own: "{id = 'c1', run = 'test -e fix'}", ..VERDICT };
    let proved = trial.judge("touch fix", asked);
    assert_eq!((proved.of("c1").as_str(), proved.runs()), ("Pass; base Fail; proof", (2, 1)));
    let failed = trial.judge("touch other", asked);
    assert_eq!([failed.of("c1"), failed.of("gate:a")], ["Fail (Exit); base Fail"; 2]);
    assert_eq!(failed.runs(), (2, 1), "a check has to fail there twice");
    assert_eq!(trial.judge("touch third", asked).runs(), (2, 0));
}

#[test]
fn a_change_is_blamed_for_a_missing_submodule_commit_unless_its_base_lacks_that_too() {
    let repo = Repo::new("").with_submodule();
    let (sound, judge) = (repo.head(), repo.judge(&format!("gate.{HAS_FIX}")));
    repo.sh(&format!("git update-index --cacheinfo 160000,{sound},lib; git commit -m lost"));
    let lost = repo.head();
    repo.sh("touch fix; git add fix; git commit -m fix");
    let watcher = Watcher { cancel: &Cancel::new(), progress: &|_| {} };
    let fault = |base| compare(&judge, &Request::new(base, &repo.head()), watcher).unwrap_err();
    assert!(matches!(fault(&sound), Fault::Change(_)));
    assert!(matches!(fault(&lost), Fault::Machine(_)));
}

#[test]
fn a_base_that_could_not_be_set_up_is_not_remembered() {
    let trial = Trial::with_gate("luck setup 1 > setup", &format!("setup = 'sh setup'\n{HAS_FIX}"));
    assert_eq!(trial.judge(": > setup", VERDICT).of("gate:a"), "Fail (Exit); base Error");
    assert_eq!(trial.judge(": > setup", VERDICT).of("gate:a"), "Fail (Exit); base Fail");
}

#[test]
fn a_fault_on_the_base_leaves_the_candidate_its_evidence_but_cancelling_ends_all() {
    let trial = Trial::with_gate("", HAS_FIX);
    assert!(is_cancelled(
        trial.try_judge("touch a", Asked { on_note: &cancel_on_base, ..VERDICT })
    ));
    trial.obstruct_base();
    let seen = trial.judge("touch a", VERDICT);
    assert_eq!(seen.of("gate:a"), "Fail (Exit)");
    assert!(seen.comparison.base_fault.is_some());
}

#[test]
fn a_command_finds_what_those_before_it_built_and_nothing_else() {
    let checks = "check = [
        {id = 'a', run = 'test ! -e planted && echo x >> built'},
        {id = 'b', run = 'echo x >> built'},
        {id = 'c', run = 'test $(wc -l < built) = 2 && test ! -e bug'},
    ]";
    let trial = Trial::with_gate("", checks);
    let seen = trial.judge(
        "touch bug",
        Asked { own: "{id = 'c1', run = 'touch planted'}", is_merge: true, ..VERDICT },
    );
    assert_eq!([seen.of("gate:a"), seen.of("gate:c")], ["Pass", "Fail (Exit); base Pass"]);
    let checkouts = seen.notes.iter().filter(|note| note.starts_with("preparing"));
    assert_eq!(checkouts.count(), 3, "one for each kind of command, and one of the base");
    assert_eq!(trial.judge("touch other", VERDICT).of("gate:c"), "Pass");
}

#[test]
fn the_time_of_the_setup_and_of_the_base_is_told() {
    let trial = Trial::with_gate(
        "",
        "setup = 'sleep 0.05'\ncheck = [{id = 'a', run = 'sleep 0.3; false'}]",
    );
    let timing = trial.judge("touch a", VERDICT).comparison.timing;
    assert!(timing.setup_ms >= 50 && timing.base_ms >= 350, "{timing:?}");
}
