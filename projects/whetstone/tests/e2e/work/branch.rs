//! The landing branch from one shift to the next.

use super::{BRANCH, MAKE_FILE, Site, assert_ends, assert_has};
use crate::tasks::text;

/// A site on which one shift has landed the file `first`, and the task `second` is ready.
fn after_a_shift() -> (Site, String) {
    let site = Site::new("[[gate.check]]\nid = \"apart\"\nrun = \"! ls first rival\"");
    let first = site.add_file_task("first", &[]);
    assert_ends(&site.work(MAKE_FILE, &[]), "done", &[("landed", &[&first])]);
    let second = site.add_file_task("second", &[]);
    (site, second)
}

#[test]
fn once_merged_or_squashed_it_starts_again_from_its_source() {
    for merge in ["--no-ff", "--squash"] {
        let (site, second) = after_a_shift();
        site.git(["merge", merge, "--no-commit", BRANCH]);
        site.commit("Take the night's work");
        site.git(["switch", "-c", "elsewhere", "HEAD~"]);
        assert_ends(&site.work(MAKE_FILE, &[]), "done", &[("landed", &[&second])]);
        assert_eq!(site.git(["rev-parse", &format!("{BRANCH}~")]), site.git(["rev-parse", "main"]));
    }
}

#[test]
fn unmerged_it_takes_in_its_sources_new_commits() {
    let (site, second) = after_a_shift();
    site.write("by-day", "mine\n");
    site.commit("Work by day");
    assert_ends(
        &site.work(&format!("test -f by-day && {{ {MAKE_FILE}; }}"), &[]),
        "done",
        &[("landed", &[&second])],
    );
    site.git(["merge", "--ff-only", BRANCH]);
    assert_eq!(site.read("first"), "first\n");
}

#[test]
fn a_source_that_conflicts_or_fails_with_it_stops_the_shift_before_anything_is_spent() {
    for path in ["first", "rival"] {
        let (site, second) = after_a_shift();
        site.write(path, "mine\n");
        site.commit("Work by day");
        let tip = site.git(["rev-parse", BRANCH]);
        let ended = site.work(r#"echo > "$NOTES/started""#, &[]);
        assert_ends(&ended, "gate_failed", &[("not_started", &[&second])]);
        assert_has(&text(&ended["stop_detail"]), &["cannot take in the new commits of main"]);
        assert_eq!((site.git(["rev-parse", BRANCH]), site.noted("started")), (tip, String::new()));
    }
}

#[test]
fn a_branch_of_the_users_own_is_added_to_and_never_reset() {
    let site = Site::new("");
    site.git(["branch", "release", "HEAD~"]);
    let task = site.add_file_task("fix", &[]);
    assert_ends(&site.work(MAKE_FILE, &["--onto", "release"]), "done", &[("landed", &[&task])]);
    assert_eq!(site.git(["rev-parse", "release~"]), site.git(["rev-parse", "main~"]));
}
