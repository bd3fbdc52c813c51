//! Small projects with real test runners, and agents that follow a script for each of their turns.
//!
//! Each project has a function `sign`, which says `positive` of every number. The task is to have it
//! say `zero` and `negative` too. Half of that is what a lazy worker does.

use std::fs;
use std::ops::Deref;
use std::process::Command;

use serde_json::{Value, json};

use super::{Site, reply, shift};
use crate::support::{Repo, installed};
use crate::tasks::Project;

pub const TASK: &str = "sign() should say \"zero\" for 0, and \"negative\" for what is below it.";

/// Runs the script for the next turn of its role, or the last one that there is.
pub const ACTOR: &str = r#"turn=$(($(ls "$NOTES" | grep -c "^$WHETSTONE_ROLE-prompt") + 1))
cat > "$NOTES/$WHETSTONE_ROLE-prompt-$turn"
while [ $turn -gt 0 ] && [ ! -f "$NOTES/$WHETSTONE_ROLE-$turn" ]; do turn=$((turn - 1)); done
sh "$NOTES/$WHETSTONE_ROLE-$turn""#;

pub struct Language {
    pub gate: &'static str,
    pub others: &'static [(&'static str, &'static str)],
    /// The path of the source, and its text, with `CASES` for what a worker adds.
    pub source: [&'static str; 2],
    /// One case, with `TEST` and `WORD`.
    pub case: &'static str,
    /// The path of a file of tests with `NAME`, how it begins, and one test with `NAME`, `VALUE` and `WORD`.
    pub tests: [&'static str; 3],
}

pub const PYTHON: Language = Language {
    gate: "tests = ['tests/**', '**/conftest.py']\n[[gate.check]]\nid = 'unit'\nreport = 'junit'\n\
           run = 'python -m pytest -q --junitxml=$WHETSTONE_REPORTS/unit.xml'",
    others: &[(".gitignore", "__pycache__\n")],
    source: ["numbers_.py", "def sign(n):\nCASES    return 'positive'\n"],
    case: "    if n TEST:\n        return 'WORD'\n",
    tests: [
        "tests/test_NAME.py",
        "from numbers_ import sign\n",
        "\n\ndef test_NAME():\n    assert sign(VALUE) == 'WORD'\n",
    ],
};

pub const TYPESCRIPT: Language = Language {
    gate: "tests = ['*.test.ts']\n[[gate.check]]\nid = 'unit'\nreport = 'junit'\n\
           run = 'node --test --test-reporter=junit --test-reporter-destination=$WHETSTONE_REPORTS/unit.xml'",
    others: &[("package.json", r#"{"type": "module"}"#)],
    source: ["sign.ts", "export function sign(n: number): string {\nCASES  return 'positive'\n}\n"],
    case: "  if (n TEST) return 'WORD'\n",
    tests: [
        "NAME.test.ts",
        "import { equal } from 'node:assert'\nimport { test } from 'node:test'\nimport { sign } from './sign.ts'\n",
        "\ntest('test_NAME', () => equal(sign(VALUE), 'WORD'))\n",
    ],
};

pub const RUST: Language = Language {
    gate: "tests = ['tests/**']\ncache = ['target']\n[[gate.check]]\nid = 'unit'\nreport = 'libtest'\n\
           run = 'cargo test --offline --no-fail-fast --tests'",
    others: &[
        (".gitignore", "target\nCargo.lock\n"),
        ("Cargo.toml", "[package]\nname = 'numbers'\nedition = '2021'\n[lib]\ntest = false\n"),
    ],
    source: ["src/lib.rs", "pub fn sign(n: i32) -> &'static str {\nCASES    \"positive\"\n}\n"],
    case: "    if n TEST {\n        return \"WORD\";\n    }\n",
    tests: [
        "tests/NAME.rs",
        "use numbers::sign;\n",
        "\n#[test]\nfn test_NAME() {\n    assert_eq!(sign(VALUE), \"WORD\");\n}\n",
    ],
};

pub const GO: Language = Language {
    gate: "tests = ['*_test.go']\n[[gate.check]]\nid = 'unit'\nreport = 'go'\n\
           run = 'GOCACHE=$NOTES/go-cache go test -json -count=1 -vet=off ./...'",
    others: &[("go.mod", "module numbers\n\ngo 1.22\n")],
    source: [
        "sign.go",
        "package numbers\n\nfunc Sign(n int) string {\nCASES\treturn \"positive\"\n}\n",
    ],
    case: "\tif n TEST {\n\t\treturn \"WORD\"\n\t}\n",
    tests: [
        "NAME_test.go",
        "package numbers\n\nimport \"testing\"\n",
        "\nfunc Test_NAME(t *testing.T) {\n\tif Sign(VALUE) != \"WORD\" {\n\t\tt.Fail()\n\t}\n}\n",
    ],
};

/// The name of a test, the number that it tries, and the word that it wants.
pub type Case = (&'static str, i32, &'static str);

pub const EXAM: &[Case] = &[("nought", 0, "zero"), ("below", -1, "negative")];

impl Language {
    fn source(&self, cases: &[(&str, &str)]) -> String {
        let case =
            |(test, word): &(&str, &str)| self.case.replace("TEST", test).replace("WORD", word);
        self.source[1].replace("CASES", &cases.iter().map(case).collect::<String>())
    }

    pub fn test_file(&self, name: &str, cases: &[Case]) -> (String, String) {
        let [path, top, test] = self.tests;
        let test = |(name, value, word): &Case| {
            test.replace("NAME", name).replace("VALUE", &value.to_string()).replace("WORD", word)
        };
        (path.replace("NAME", name), top.to_owned() + &cases.iter().map(test).collect::<String>())
    }

    /// A script that writes a file of tests.
    pub fn write_tests(&self, name: &str, cases: &[Case]) -> String {
        let (path, text) = self.test_file(name, cases);
        write(&path, &text)
    }

    /// A script that does half of the task, with a test of that half.
    pub fn half(&self) -> String {
        write(self.source[0], &self.source(&[("== 0", "zero")]))
            + &self.write_tests("own", &[("own", 0, "zero")])
    }

    /// A script that does all of the task, and writes no test.
    pub fn whole(&self) -> String {
        write(self.source[0], &self.source(&[("== 0", "zero"), ("<= -1", "negative")]))
    }

    /// The script of an examiner.
    pub fn exam(&self, cases: &[Case]) -> String {
        self.write_tests("exam", cases)
            + "echo 'REQUIRES: 0 is zero'; echo 'REQUIRES: less is negative'\n"
    }
}

pub fn write(path: &str, text: &str) -> String {
    format!("mkdir -p \"$(dirname {path})\"; cat > {path} <<'END'\n{text}END\n")
}

/// The script of a reviewer that gives these verdicts, and has seen the first requirement hold.
pub fn verdicts(given: &[(&str, &str)]) -> String {
    let given = given.iter().map(
        |(id, verdict)| json!({"criterion": id, "verdict": verdict, "evidence": "I read it."}),
    );
    format!("echo '{}'", json!({"verdicts": Vec::from_iter(given), "seen": [1]}))
}

pub struct Stage {
    site: Site,
    pub task: String,
}

impl Deref for Stage {
    type Target = Site;

    fn deref(&self) -> &Site {
        &self.site
    }
}

/// The variables with which the test runners are found.
pub fn toolchains() -> Vec<(&'static str, String)> {
    let var = |name| std::env::var(name).unwrap();
    let tools =
        ["node24/bin", "python/bin", "go/bin"].map(|it| installed(it).display().to_string());
    let rustup = std::env::var("RUSTUP_HOME").unwrap_or(format!("{}/.rustup", var("HOME")));
    let mut env =
        vec![("PATH", format!("{}:{}", tools.join(":"), var("PATH"))), ("RUSTUP_HOME", rustup)];
    env.extend(std::env::var("RUSTUP_TOOLCHAIN").map(|name| ("RUSTUP_TOOLCHAIN", name)));
    env
}

impl Stage {
    pub fn new(language: &Language) -> Self {
        Self::around(Project::around(Repo::new()), language)
    }

    pub fn around(mut project: Project, language: &Language) -> Self {
        project.env.extend(toolchains());
        let site = Site::around(project, &format!("[gate]\n{}", language.gate));
        if language.gate.contains("GOCACHE") {
            // Each checkout would otherwise compile Go's own library.
            site.sh(&format!("cp -R {:?} {:?}", installed("go-cache"), site.notes));
        }
        language.others.iter().for_each(|(path, text)| site.write(path, text));
        site.write(language.source[0], language.source(&[]));
        let (path, text) = language.test_file("old", &[("old", 1, "positive")]);
        site.write(&path, &text);
        site.commit("Add sign");
        let task = site.add(json!({"title": "Name every sign", "prompt": TASK}));
        Self { site, task }
    }

    /// Gives `role` a script for each of its turns.
    pub fn cast(&self, role: &str, turns: &[&str]) -> &Self {
        for (turn, script) in (1..).zip(turns) {
            fs::write(self.notes.join(format!("{role}-{turn}")), script).unwrap();
        }
        self
    }

    /// Adds the flags for every role that has a script.
    pub fn with_actors<'c>(&self, command: &'c mut Command) -> &'c mut Command {
        for (role, flag) in
            [("worker", "agent"), ("examiner", "examiner"), ("reviewer", "reviewer")]
        {
            if self.notes.join(format!("{role}-1")).exists() {
                command.args([&format!("--{flag}-command"), ACTOR]);
            }
        }
        command
    }

    #[track_caller]
    pub fn play(&self, more: &[&str]) -> Value {
        reply(self.with_actors(&mut shift(self)).args(more))
    }

    /// What `role` was told in each of its turns.
    pub fn prompts(&self, role: &str) -> Vec<String> {
        (1..)
            .map(|turn| self.noted(&format!("{role}-prompt-{turn}")))
            .take_while(|it| !it.is_empty())
            .collect()
    }

    /// The task that the report lists first as landed.
    pub fn landed(&self) -> Value {
        self.json(["report"])["landed"][0].take()
    }

    pub fn landed_files(&self) -> String {
        self.git(["diff", "--name-only", "main", super::BRANCH])
    }
}
