use whetstone_core::Code;
use whetstone_gate::protected;
use whetstone_repo::{Change, Repository};

use crate::support::{Repo, frozen};

fn change(path: &str, added: u64, removed: u64) -> Change {
    Change { path: path.into(), added, removed }
}

#[test]
fn changes_count_every_line_and_run_no_configured_program() {
    let repo = Repo::new("seq 3 > old; echo '* diff=spy\nné* -diff' > .gitattributes");
    let base = repo.head();
    let next = repo.commit("mv old 'né w'; printf '\\0' > binary");
    repo.sh("echo 'old diff=spy' > .git/info/attributes
             git config diff.spy.textconv \"touch '$PWD/ran'; cat\"
             git config diff.external \"touch '$PWD/ran'\"");
    let repository = repo.repository();
    assert_eq!(
        repository.changes(&base, &next).unwrap(),
        [change("binary", 0, 0), change("né w", 3, 0), change("old", 0, 3)]
    );
    let whole = repository.diff(&base, &next, 10_000).unwrap();
    assert!(
        !whole.truncated && whole.text.contains("b/né w\t\n@@ -0,0 +1,3 @@\n+1\n"),
        "{whole:?}"
    );
    let cut = repository.diff(&base, &next, 10).unwrap();
    assert_eq!((cut.text.as_str(), cut.truncated), ("diff --git", true));
    assert!(!repo.root.join("ran").exists());
}

#[test]
fn the_settings_and_submodules_that_hold_protected_files_are_protected() {
    let gate = frozen("gate.protected = ['tests', 'lib/spec/**']").gate;
    let paths = [".whetstone/config.toml", "tests/a/b", "lib", "tests.rs", "src/tests"];
    assert_eq!(protected(&gate, &paths.map(|path| change(path, 1, 0))), paths[..3]);
}

#[test]
fn ancestry_pins_and_branches() {
    let repo = Repo::new("");
    let (first, second, repository) = (repo.head(), repo.commit("touch a"), repo.repository());
    assert_eq!(repository.is_ancestor(&first, &second), Ok(true));
    assert_eq!(repository.is_ancestor(&second, &first), Ok(false));
    assert!(repository.is_ancestor(&"1".repeat(40).try_into().unwrap(), &first).is_err());

    assert_eq!(repository.pin("runs/1", &first).unwrap(), "refs/whetstone/runs/1");
    assert_eq!(repository.pins("runs").unwrap(), [("runs/1".to_owned(), first.clone())]);
    repository.unpin(&["runs/1".to_owned()]).unwrap();
    assert_eq!(repository.pins("runs").unwrap(), []);

    assert_eq!(repository.move_branch("main", &first), Ok(false));
    assert_eq!(repository.move_branch("side", &first), Ok(true));
    repo.sh("git worktree add ../linked side");
    assert_eq!(repository.move_branch("side", &second), Ok(false));
    assert_eq!(repo.sh("git rev-parse main side"), format!("{second}\n{first}"));
    assert_eq!(Repository::open(&repo.outer).unwrap_err().code, Code::NotAGitRepo);
}
