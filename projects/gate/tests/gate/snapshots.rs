use whetstone_repo::{Mirror, snapshot};

use crate::support::{Repo, frozen};

/// Every file but git's objects, with its contents.
const EVERYTHING: &str =
    "find . -type f ! -path '*/objects/*' ! -path '*/refs/whetstone/*' -exec cksum {} + | sort";

/// What a snapshot changes, having checked that it leaves the checkout as it was.
fn snapped(repo: &Repo) -> String {
    let before = repo.sh(EVERYTHING);
    let commit = snapshot(&repo.root, "Snapshot", None).unwrap().commit;
    assert_eq!(repo.sh(EVERYTHING), before);
    repo.sh(&format!("git diff --name-status --no-renames HEAD {commit}")).replace('\t', " ")
}

#[test]
fn an_unchanged_tree_is_its_head() {
    let repo = Repo::new("echo a > a");
    assert_eq!(snapshot(&repo.root, "Snapshot", None).unwrap().commit, repo.head());
}

#[test]
fn tracked_changes_and_unignored_files_are_taken() {
    let repo = Repo::new("echo '*.log' > .gitignore; mkdir dir; touch a b c dir/x");
    repo.sh("echo staged > a; git add a; echo disk > a; rm -r b c dir; mkdir c; touch c/y
             ln -s a dir; touch 'new file' out.log forced.log; git add -f forced.log
             git clone -q . nested; git worktree add --detach linked; git update-index --split-index");
    assert_eq!(snapped(&repo), "M a\nD b\nD c\nA c/y\nA dir\nD dir/x\nA forced.log\nA new file");
}

#[test]
fn a_half_resolved_merge_is_taken_with_both_parents_and_no_identity() {
    let repo = Repo::new("echo 0 > a");
    repo.sh("git checkout -b other");
    let theirs = repo.commit("echo 1 > a");
    repo.sh("git checkout main; git config user.useConfigOnly true; git config user.name ''");
    let ours = repo.commit("echo 2 > a");
    repo.sh("! git merge other; echo 3 > a");
    assert_eq!(snapped(&repo), "M a");
    let commit = snapshot(&repo.root, "Snapshot", None).unwrap().commit;
    assert_eq!(repo.sh(&format!("git show -s --format=%P {commit}")), format!("{ours} {theirs}"));
}

#[test]
fn flags_in_the_index_hide_no_edit() {
    let repo = Repo::new("touch assumed skipped gone");
    repo.sh("git update-index --assume-unchanged assumed gone
             git update-index --skip-worktree skipped; echo 1 | tee assumed skipped; rm gone");
    assert_eq!(snapped(&repo), "M assumed\nD gone\nM skipped");
}

#[test]
fn what_a_sparse_checkout_leaves_out_is_not_deleted() {
    let repo = Repo::new("mkdir in out; touch in/a out/b");
    repo.sh("git sparse-checkout set --sparse-index in; echo 1 > in/a; mkdir out; touch out/new");
    assert_eq!(snapped(&repo), "M in/a\nA out/new");
}

#[test]
fn edits_in_a_submodule_are_taken_and_give_the_same_tree_each_time() {
    let repo = Repo::new("").with_submodule();
    assert_eq!(snapped(&repo), "");
    repo.sh("echo 2 > lib/code");
    assert_eq!(snapped(&repo), "M lib");
    let [first, second] =
        ["One", "Two"].map(|message| snapshot(&repo.root, message, None).unwrap());
    assert_eq!(first.tree, second.tree);
    assert_eq!(repo.sh(&format!("git -C lib show $(git rev-parse {}:lib):code", first.tree)), "2");
}

#[test]
fn a_mirror_is_taken_by_its_files_whatever_became_of_its_git() {
    let repo = Repo::new("echo a > a").with_submodule();
    let mirror = Mirror::new(repo.outer.join("mirror"), repo.outer.join("control"));
    mirror
        .reset(&repo.repository(), &repo.head(), &frozen("gate.cache = ['[out]']").gate.cache)
        .unwrap();
    repo.sh("cd ../mirror; git update-index --assume-unchanged a; echo b > a; mkdir [out]; touch new [out]/x
             echo new > .git/info/exclude; echo 2 > lib/code; rm -rf lib/.git");
    let commit = mirror.snapshot(&repo.repository(), &repo.head(), "Edit").unwrap().commit;
    assert_eq!(repo.sh(&format!("git diff --name-only HEAD {commit}")), "a\nlib\nnew");
}
