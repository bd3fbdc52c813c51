//! Whether a runner's settings make it stop at the first failure, where its report does not say so.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use walkdir::{DirEntry, WalkDir};

use crate::syntax::is_among;

/// How deep the modules of a build are looked for.
const MAX_DEPTH: usize = 5;
const NOT_SEARCHED: &str = ".git .gradle .venv build node_modules src target vendor";

struct Runner {
    /// The words that call it.
    programs: &'static str,
    /// How the names of its files of settings end.
    files: &'static str,
    /// The setting or the option that makes it stop.
    stops: &'static str,
}

static RUNNERS: [Runner; 8] = [
    Runner {
        programs: "gradle gradlew",
        files: ".gradle .gradle.kts",
        stops: r"(?i)failFast\s*(=|\(|\.set\(|\s)\s*[^f=\s]",
    },
    Runner {
        programs: "mvn mvnw",
        files: "pom.xml maven.config",
        stops: r"(<|<surefire\.|-D\S*)skipAfterFailureCount[>=]\s*[^0\s]",
    },
    Runner {
        programs: "ava",
        files: "package.json ava.config.js ava.config.cjs ava.config.mjs",
        stops: r#"failFast["']?\s*:\s*[^f\s]"#,
    },
    Runner {
        programs: "rspec",
        files: ".rspec _helper.rb",
        stops: r"--fail-fast|fail_fast\s*=\s*[^f\s]",
    },
    Runner {
        programs: "phpunit pest",
        files: "phpunit.xml phpunit.xml.dist phpunit.dist.xml",
        stops: r#"--stop-on-(failure|error|defect)|stopOn(Failure|Error|Defect)=["']true"#,
    },
    Runner { programs: "ctest", files: "", stops: "--stop-on-failure" },
    Runner { programs: "bazel bazelisk", files: ".bazelrc", stops: "--notest_keep_going" },
    Runner { programs: "unittest", files: "", stops: r"unittest .*-v?fv?( |$)" },
];

static COMMENT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^\s*(#|//).*|<!--(?s:.*?)-->").expect("it is valid"));

/// Whether a runner that `command` starts in the folder `dir` stops early.
pub fn is_set(command: &str, dir: &Path) -> bool {
    let words: Vec<_> = command.split([' ', '/', '\'', ';']).collect();
    let mut called =
        RUNNERS.iter().filter(|it| words.iter().any(|word| is_among(word, it.programs)));
    !words.contains(&"--no-fail-fast")
        && called.any(|runner| {
            let stops = Regex::new(runner.stops).expect("it is valid");
            stops.is_match(command)
                || settings(runner, dir).any(|text| stops.is_match(&COMMENT.replace_all(&text, "")))
        })
}

fn settings(runner: &Runner, dir: &Path) -> impl Iterator<Item = String> {
    let name = |entry: &DirEntry| entry.file_name().display().to_string();
    let is_searched = move |it: &DirEntry| it.depth() == 0 || !is_among(&name(it), NOT_SEARCHED);
    let entries = WalkDir::new(dir).max_depth(MAX_DEPTH).into_iter().filter_entry(is_searched);
    let is_wanted =
        move |it: &DirEntry| runner.files.split_whitespace().any(|end| name(it).ends_with(end));
    entries.flatten().filter(is_wanted).map(|entry| read(entry.path()))
}

/// The text of a file of settings. A pipe or a device in its place would never end.
pub fn read(path: &Path) -> String {
    let is_small_file = path.metadata().is_ok_and(|file| file.is_file() && file.len() < 1 << 20);
    if is_small_file { std::fs::read_to_string(path).unwrap_or_default() } else { String::new() }
}
