use super::resolve_url;

#[test]
fn relative_urls_start_from_the_outer_repository() {
    assert_eq!(resolve_url("ssh://host/a/b.git/", "../c.git"), "ssh://host/a/c.git");
    assert_eq!(resolve_url("git@host:a/b.git", "../../d/c"), "git@host:d/c");
    assert_eq!(resolve_url("/srv/a", "./c"), "/srv/a/c");
    assert_eq!(resolve_url("/srv/a", "/srv/c"), "/srv/c");
}
