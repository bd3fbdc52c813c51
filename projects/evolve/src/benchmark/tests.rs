use super::*;

#[test]
fn a_command_runs_a_file_through_a_script_or_a_target() {
    for (command, path, expected) in [
        ("cargo run --example speed", "examples/speed.rs", true),
        ("cargo bench --bench='my parse'", "perf/my parse.rs", true),
        ("cd a;make\tperf", "Makefile", true),
        ("sh -c 'npm run perf'", "package.json", true),
        ("cargo run --example speed", "src/slow.rs", false),
        ("./perf # not by make", "Makefile", false),
    ] {
        let words = words_of(&command.to_owned().try_into().unwrap());
        let words: Vec<_> = words.iter().map(String::as_str).collect();
        assert_eq!(tools::runs(&words, path), expected, "{command}");
    }
}
