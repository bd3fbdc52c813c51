use super::names;

#[test]
fn a_command_names_a_file_in_the_ways_that_people_write() {
    for (command, path) in [
        ("python3 bench.py", "bench.py"),
        ("./bench/run.sh|tail -1", "bench/run.sh"),
        ("sh 'my bench.sh' --input=data/big.txt", "my bench.sh"),
        ("sh my\\ bench.sh --input=data/big.txt", "data/big.txt"),
        ("cd bench && node run.mjs", "bench/run.mjs"),
        ("python3 -m perf.bench", "perf/bench.py"),
    ] {
        assert!(names(command, path), "{command}");
    }
    for path in ["ench.py", "bench.p", "other/bench.py", "bench.py"] {
        assert!(!names("python3 tools/bench.py", path), "{path}");
    }
}
