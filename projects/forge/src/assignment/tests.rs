use super::*;

#[test]
fn open_items_become_criteria_with_no_command() {
    let body = "Do it.\r\n\r\n* [ ] `make test` passes\r\n  - [ ] nested\r\n* [x] I searched first\r\n* plain\r\n\r\n\
        1. [ ] numbered\r\n\r\n```\r\n- [ ] code\r\n```\r\n> - [ ] quoted\r\n\r\n<!--\r\n- [ ] hidden\r\n-->";
    let assignment = Assignment::read(1, "A", body, &[]);
    assert_eq!(assignment.checklist, ["`make test` passes", "nested", "numbered"]);
    assert!(assignment.criteria().iter().all(|it| !it.is_automatic()));
}

#[test]
fn blockers_are_read_as_people_write_them() {
    let cases: [(&str, &[u64]); 8] = [
        ("Blocked by #2", &[2]),
        ("**Blocked by:** #2, #3 and #4. See #5.", &[2, 3, 4]),
        ("- depends on #2\n- blocked-by #3", &[2, 3]),
        ("Blocked by #1", &[]),
        ("Not blocked by #2, and no longer blocked by #3. Unblocked by #4", &[]),
        ("Blocked by other/repo#2", &[]),
        ("```\nblocked by #2\n```\n<!-- blocked by #3 -->", &[]),
        ("Blocked by #99999999999999999999999", &[]),
    ];
    for (body, expected) in cases {
        assert_eq!(
            Vec::from_iter(Assignment::read(1, "A", body, &[]).blocked_by),
            expected,
            "{body}"
        );
    }
}

#[test]
fn writers_comments_follow_the_text() {
    let remark = Remark { login: "ann".into(), text: "Blocked by #7".into() };
    let assignment = Assignment::read(3, "\u{200b} ", "Do it.", &[remark]);
    assert_eq!(assignment.title, "Issue 3");
    assert_eq!(
        assignment.prompt,
        "Do it.\n\n## Comments by the maintainers\n\nann wrote:\n\nBlocked by #7"
    );
    assert_eq!(assignment.blocked_by, BTreeSet::from([7]));
}
