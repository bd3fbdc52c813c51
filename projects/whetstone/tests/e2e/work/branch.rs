//! The landing branch from one shift to the next.

use super::{BRANCH, MAKE_FILE, Site, assert_ends, assert_has};
use crate::tasks::text;

/// A site on which one shift has landed the file `first`.
fn after_a_shift(settings: &str) -> Site {
    let site = Site::new(settings);
    let first = site.add_file_task("first", &[]);
    assert_ends(&site.work(MAKE_FILE, &[]), "done", &[("landed", &[&first])]);
    site
}

/// Runs a shift with no task to take, and gives where that leaves the branch.
fn tip_after_an_idle_shift(site: &Site) -> String {
    assert_ends(&site.work("exit 127", &[]), "done", &[]);
    site.git(["rev-parse", BRANCH])
}

#[test]
fn once_merged_or_squashed_it_starts_again_from_its_source() {
    let site = after_a_shift("");
    let [source, landed] = ["main", BRANCH].map(|branch| site.git(["rev-parse", branch]));
    for merge in ["--no-ff", "--squash"] {
        site.git(["switch", "-C", "main", &source]);
        site.git(["branch", "-f", BRANCH, &landed]);
        site.git(["merge", merge, "--no-commit", BRANCH]);
        let merged = site.commit("Take the night's work");
        site.git(["switch", "-C", "elsewhere", &source]);
        assert_eq!(tip_after_an_idle_shift(&site), merged);
    }
}

#[test]
fn unmerged_it_takes_in_its_sources_new_commits_unless_they_conflict_or_fail_with_it() {
    let site = after_a_shift("[[gate.check]]\nid = \"apart\"\nrun = \"! ls first rival\"");
    let (second, tip) = (site.add_file_task("second", &[]), site.git(["rev-parse", BRANCH]));
    for path in ["first", "rival"] {
        site.write(path, "mine\n");
        site.commit("Work by day");
        let ended = site.work(r#"echo > "$NOTES/started""#, &[]);
        assert_ends(&ended, "gate_failed", &[("not_started", &[&second])]);
        assert_has(&text(&ended["stop_detail"]), &[BRANCH, "main"]);
        assert_eq!((site.git(["rev-parse", BRANCH]), &*site.noted("started")), (tip.clone(), ""));
        site.git(["reset", "--hard", "HEAD~"]);
    }
    site.write("by-day", "mine\n");
    site.commit("Work by day");
    let ended = site.work(&format!("test -f by-day && {{ {MAKE_FILE}; }}"), &[]);
    assert_ends(&ended, "done", &[("landed", &[&second])]);
    site.git(["merge", "--ff-only", BRANCH]);
    assert_eq!(site.read("first"), "first\n");
}

#[test]
fn a_branch_of_the_users_own_is_added_to_and_never_reset() {
    let site = Site::new("");
    site.git(["branch", "release", "HEAD~"]);
    let task = site.add_file_task("fix", &[]);
    assert_ends(&site.work(MAKE_FILE, &["--onto", "release"]), "done", &[("landed", &[&task])]);
    assert_eq!(site.git(["rev-parse", "release~"]), site.git(["rev-parse", "main~"]));
}
