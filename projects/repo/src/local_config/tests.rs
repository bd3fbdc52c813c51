use super::{may_name_a_program, may_name_a_signer};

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

#[test]
fn only_a_setting_that_names_a_signer_counts_as_one() {
    for (config, expected) in [
        ("[gpg]\n\tprogram = a", true),
        ("[gpg \"ssh\"] defaultKeyCommand=a", true),
        ("[includeIf \"onbranch:main\"]\n\tpath = a", true),
        ("[remote \"origin\"]\n\turl = git@example.com:programs/command-line.git", false),
        ("[branch \"include-tests\"]\n\tmerge = refs/heads/include-tests", false),
        ("[core]\n\tsshCommand = ssh", false),
    ] {
        assert_eq!(may_name_a_signer(config.as_bytes()), expected, "{config}");
    }
}
