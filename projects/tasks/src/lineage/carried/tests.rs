//! Each case is a small history in real git.

use whetstone_testkit::ScratchRepo;

use super::*;

/// Where the other task's work was done, and what became of it.
#[derive(Clone, Copy, PartialEq)]
enum Other {
    Elsewhere,
    SameWorktree,
    Refused,
}

/// Shell scripts, each run on the base unless it checks out another commit.
struct Case {
    name: &'static str,
    other: Other,
    theirs: &'static str,
    /// Leaves the working tree as it was at the claim.
    at_claim: &'static str,
    /// Runs after that.
    ours: &'static str,
    is_carried: bool,
}

const HACK: &str = "printf 'import os\\nimport re\\nhack()\\n' > hack.py";
const INHERIT: &str = "git restore --source theirs .";

const CASES: &[Case] = &[
    Case {
        name: "a commit under the candidate",
        other: Other::Elsewhere,
        theirs: HACK,
        at_claim: "git checkout -q theirs",
        ours: "echo more >> hack.py",
        is_carried: true,
    },
    Case {
        name: "a commit that was merged in later",
        other: Other::Elsewhere,
        theirs: HACK,
        at_claim: "true",
        ours: "git checkout -q theirs; echo more >> hack.py",
        is_carried: true,
    },
    Case {
        name: "a commit whose change was undone",
        other: Other::Elsewhere,
        theirs: HACK,
        at_claim: "git checkout -q theirs",
        ours: "rm hack.py; touch own",
        is_carried: false,
    },
    Case {
        name: "a file that was there at the claim, and was edited",
        other: Other::SameWorktree,
        theirs: HACK,
        at_claim: INHERIT,
        ours: "echo more >> hack.py",
        is_carried: true,
    },
    Case {
        name: "a file that was there at the claim, and was removed",
        other: Other::SameWorktree,
        theirs: HACK,
        at_claim: INHERIT,
        ours: "rm hack.py; touch own",
        is_carried: false,
    },
    Case {
        name: "a deletion that was there at the claim",
        other: Other::SameWorktree,
        theirs: "rm list",
        at_claim: "rm list",
        ours: "touch own",
        is_carried: true,
    },
    Case {
        name: "the same file, from a claim beside ours",
        other: Other::SameWorktree,
        theirs: HACK,
        at_claim: "true",
        ours: HACK,
        is_carried: true,
    },
    Case {
        name: "the same file, written apart",
        other: Other::Elsewhere,
        theirs: HACK,
        at_claim: "true",
        ours: HACK,
        is_carried: false,
    },
    Case {
        name: "another edit of the same file",
        other: Other::SameWorktree,
        theirs: "sed -i s/a/A/ list",
        at_claim: "true",
        ours: "sed -i s/a/B/ list",
        is_carried: false,
    },
    Case {
        name: "a refused tree",
        other: Other::Refused,
        theirs: HACK,
        at_claim: "true",
        ours: HACK,
        is_carried: true,
    },
    Case {
        name: "a refused file under another name",
        other: Other::Refused,
        theirs: HACK,
        at_claim: "true",
        ours: "git show theirs:hack.py > other.py",
        is_carried: true,
    },
    Case {
        name: "a refused edit beside one of our own",
        other: Other::Refused,
        theirs: "sed -i s/a/A/ list",
        at_claim: "true",
        ours: "sed -i y/ae/AE/ list",
        is_carried: true,
    },
    Case {
        name: "our own edit of a file that a refused task edited",
        other: Other::Refused,
        theirs: "sed -i s/a/A/ list",
        at_claim: "true",
        ours: "sed -i s/e/E/ list",
        is_carried: false,
    },
    Case {
        name: "the same opening lines as a refused file",
        other: Other::Refused,
        theirs: HACK,
        at_claim: "true",
        ours: "git show theirs:hack.py | head -2 > own.py",
        is_carried: false,
    },
    Case {
        name: "the very lines that a refused task added elsewhere",
        other: Other::Refused,
        theirs: "echo import os >> list; echo import re >> list",
        at_claim: "true",
        ours: "git show theirs:list | tail -2 > own.py",
        is_carried: false,
    },
    Case {
        name: "a short file that is like a refused one",
        other: Other::Refused,
        theirs: "echo Done. > theirs.txt",
        at_claim: "true",
        ours: "echo Done. > ours.txt",
        is_carried: false,
    },
];

#[test]
fn work_is_carried_only_where_git_shows_that_for_certain() {
    let scratch = ScratchRepo::with_git();
    scratch.sh("printf '%s\\n' a b c d e > list; git add .; git commit -qm base; git tag base");
    let repository = Repository::open(&scratch.root).unwrap();
    let commit = |start: &str, script: &str, tag: &str| {
        let id = scratch.sh(&format!(
            "git checkout -q {start}; {script}; git add -A; git commit -q --allow-empty -m {tag}
             git tag -f {tag} > /dev/null; git rev-parse HEAD"
        ));
        Commit::try_from(id).unwrap()
    };
    let base = &repository.git().resolve("base").unwrap().unwrap();
    for case in CASES {
        let other = OtherWork {
            task: "t-0".to_owned().into(),
            fork: base.clone(),
            base: base.clone(),
            commit: commit("base", case.theirs, "theirs"),
            paths: Vec::new(),
            accepted: None,
            shares_worktree: case.other == Other::SameWorktree,
            is_refused: case.other == Other::Refused,
        };
        let at_claim = &commit("base", case.at_claim, "claim");
        let candidate = &commit("claim", case.ours, "ours");
        let changes = &repository.file_changes(base, candidate).unwrap();
        let search = Search { repository: &repository, base, at_claim, candidate, changes };
        let carried = search.carried_tasks(&[other]).unwrap();
        assert_eq!(!carried.is_empty(), case.is_carried, "{}", case.name);
    }
}
