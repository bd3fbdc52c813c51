use super::may_name_a_program;

#[test]
fn a_fresh_clone_is_harmless_and_anything_unknown_is_not() {
    let clone = "[core]\n\tbare = false\n# note\n[remote \"origin\"]\n\turl = a\n[branch \"x\"]\n\tmerge = b\n";
    assert!(!may_name_a_program(clone.as_bytes()));
    for more in [
        "[filter \"x\"]\n\tclean = a",
        "[hook \"x\"] Command=a",
        "[include]\r\npath = a",
        "[new]\nkey",
    ] {
        assert!(may_name_a_program(format!("{clone}{more}").as_bytes()), "{more}");
    }
}
