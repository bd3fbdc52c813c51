use super::*;
use crate::samples::{candidate, rejected, view};

fn reason(view: &LoopView, paths: &[&str], lines: u64) -> Option<Reason> {
    let changes: Vec<_> =
        paths.iter().map(|path| Change { path: path.into(), added: 0, removed: 0 }).collect();
    first_violation(view, &candidate('a', paths.len() as u64, lines), &changes)?.reason
}

#[test]
fn the_first_rule_that_is_broken_is_the_reason() {
    let view = view(
        "max_files = 2\nmax_lines = 6\neditable = ['n*', '*.sh', '.whetstone']\n[gate]\nprotected = ['bench.sh']",
    );
    let rows: [(&[&str], u64, _); 6] = [
        (&["n1", "n2"], 6, None),
        (&["bench.sh"], 7, Some(Reason::ProtectedPath)),
        (&[".whetstone/config.toml"], 1, Some(Reason::ProtectedPath)),
        (&["README.md"], 1, Some(Reason::ProtectedPath)),
        (&["n1"], 7, Some(Reason::TooLarge)),
        (&["n1", "n2", "n3"], 0, Some(Reason::TooLarge)),
    ];
    for (paths, lines, expected) in rows {
        assert_eq!(reason(&view, paths, lines), expected, "{paths:?}");
    }
}

#[test]
fn a_tree_is_judged_once_under_one_set_of_settings() {
    for (ruling, tree, expected) in [
        (rejected(Reason::ProtectedPath), 'a', Reason::Repeated),
        (rejected(Reason::NotBetter), 'b', Reason::TooLarge),
        (rejected(Reason::Error), 'a', Reason::TooLarge),
        (Some(Ruling::new(Verdict::Discarded, "")), 'a', Reason::TooLarge),
    ] {
        let mut loop_view = view("max_lines = 1");
        loop_view.add_run(ruling).candidate = Some(candidate(tree, 1, 2));
        assert_eq!(reason(&loop_view, &["a"], 2), Some(expected));
        loop_view.digest = view("").digest;
        assert_eq!(reason(&loop_view, &["a"], 2), Some(Reason::TooLarge));
    }
}
