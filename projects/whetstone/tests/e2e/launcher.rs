//! `tools/whetstone`, against real Bazel and real Cargo, in workspaces that build in seconds.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::{Command, Output, Stdio};

use serde_json::json;

use crate::support::{Client, Repo, binary, checkout, installed, stdout};

/// Bazel depends on these whatever the workspace says. The fixture replaces them, to need no network.
const IMPLICIT_MODULES: [&str; 10] = [
    "apple_support",
    "buildozer",
    "platforms",
    "protobuf",
    "rules_cc",
    "rules_java",
    "rules_license",
    "rules_python",
    "rules_shell",
    "zlib",
];

/// One test, because starting Bazel takes longer than all the rest.
#[test]
fn bazel_builds_only_when_it_must_and_is_left_free() {
    let fixture = Fixture::bazel();
    builds_only_when_it_must(&fixture);
    a_launched_server_leaves_the_lock_free_and_outlives_a_clean(&fixture);
}

fn a_launched_server_leaves_the_lock_free_and_outlives_a_clean(fixture: &Fixture) {
    fs::copy(binary(), fixture.repo.path("projects/whetstone/program")).unwrap();
    let build = || {
        let args = ["--noblock_for_lock", "build", "//projects/whetstone"];
        fixture.command("bazel").args(args).output().unwrap()
    };

    let mut launched = Client::start(fixture.launcher().arg("serve"));
    launched.ok("cordis_list", json!({}));
    let beside = build();
    assert!(beside.status.success(), "{beside:?}");
    fixture.clean();
    launched.ok("cordis_list", json!({}));

    // The control: the same server, started without the handoff, keeps other builds out.
    let args = ["--batch", "run", "//projects/whetstone", "--", "serve"];
    let mut plain = Client::start(fixture.command("bazel").args(args).stderr(Stdio::null()));
    plain.ok("cordis_list", json!({}));
    let beside = build();
    assert_eq!(beside.status.code(), Some(9), "{beside:?}");
    plain.close_input();
    plain.wait_for_exit();
}

#[test]
fn cargo_builds_only_when_it_must() {
    builds_only_when_it_must(&Fixture::cargo());
}

fn builds_only_when_it_must(fixture: &Fixture) {
    let repo = &fixture.repo;
    let version = || stdout(&mut fixture.launcher()).lines().next().unwrap().to_owned();

    let source = fixture.write_program("one");
    let start = || fixture.launcher().stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let launches =
        [start(), start(), start()].map(|launch| launch.unwrap().wait_with_output().unwrap());
    let announcement = format!("building with {}", fixture.builder);
    for launch in &launches {
        assert!(launch.stdout.starts_with(b"one\n"), "{launch:?}");
    }
    assert_eq!(launches.iter().filter(|launch| said(launch).contains(&announcement)).count(), 1);
    assert_eq!(fixture.take_builds(), 1, "launches at the same moment share a build");

    repo.write("docs/notes.md", "");
    assert_eq!((version().as_str(), fixture.take_builds()), ("one", 0), "nothing has changed");

    // Through a symlink, from elsewhere, and with a build on the way.
    fixture.write_program("two");
    let elsewhere = repo.outer.join("some where");
    fs::create_dir(&elsewhere).unwrap();
    fs::write(elsewhere.join("input"), "for the program").unwrap();
    symlink(repo.path("tools/whetstone"), elsewhere.join("link")).unwrap();
    let mut launch = fixture.command(elsewhere.join("link"));
    launch.current_dir(&elsewhere).args(["a b", "", "'$c*"]);
    launch.stdin(fs::File::open(elsewhere.join("input")).unwrap());
    let expected = format!("two\n{}\n[a b][]['$c*]\nfor the program", elsewhere.display());
    assert_eq!((stdout(&mut launch), fixture.take_builds()), (expected, 1));

    fixture.clean();
    assert_eq!(version(), "two");

    fs::remove_file(repo.path(source)).unwrap();
    for _ in 0..2 {
        let failed = fixture.launcher().output().unwrap();
        assert_eq!((failed.status.code(), failed.stdout.len()), (Some(1), 0), "{failed:?}");
        assert!(said(&failed).contains(&format!("the build with {} failed", fixture.builder)));
        assert_eq!(said(&failed).contains("WHETSTONE_BUILD=cargo"), fixture.builder == "bazel");
    }

    fixture.write_program("fixed");
    let built = stdout(fixture.launcher().env("WHETSTONE_PRINT_BIN", "1"));
    assert!(stdout(&mut fixture.command(built)).starts_with("fixed\n"));
}

#[test]
fn a_release_build_is_kept_apart_from_the_quick_one() {
    let fixture = Fixture::cargo();
    let program = "fn main() { print!(\"{}\", cfg!(debug_assertions)) }";
    fixture.repo.write("projects/whetstone/src/main.rs", program);
    let is_quick = |profile| stdout(fixture.launcher().env("WHETSTONE_PROFILE", profile));
    assert_eq!(["", "release", ""].map(is_quick), ["true", "false", "true"]);
    assert_eq!(fixture.take_builds(), 2);
}

#[test]
fn a_given_binary_is_run_without_a_build() {
    let fixture = Fixture::cargo();
    let version = stdout(fixture.launcher().env("WHETSTONE_BIN", binary()).arg("--version"));
    assert_eq!(version, format!("whetstone {}", env!("CARGO_PKG_VERSION")));
    assert_eq!(fixture.take_builds(), 0);
}

#[test]
fn a_bad_setting_is_named() {
    let fixture = Fixture::cargo();
    for (name, value) in [
        ("WHETSTONE_BUILD", "make"),
        ("WHETSTONE_PROFILE", "fast"),
        ("WHETSTONE_BIN", "no/such/file"),
    ] {
        let failed = fixture.launcher().env(name, value).output().unwrap();
        assert_eq!(failed.status.code(), Some(1));
        assert!(said(&failed).contains(name) && said(&failed).contains(value), "{failed:?}");
    }
}

/// A workspace with the launcher in it, whose build tool notes each time that it is called.
struct Fixture {
    repo: Repo,
    builder: &'static str,
}

impl Fixture {
    fn bazel() -> Self {
        let prefix = installed("bazel");
        let installs = fs::read_dir(prefix.join("share/bazel/install")).unwrap();
        let install =
            installs.map(|entry| entry.unwrap().path()).find(|path| path.is_dir()).unwrap();
        // conda-forge's own `bazel` script forces `--batch`, which would leave no server to test.
        let fixture = Self::new(
            "bazel",
            &format!(
                "'{0}/bin/bazel-real' --server_javabase='{0}/lib/jvm' --install_base='{1}' \
                 --output_user_root=\"$HOME/bazel\" --nosystem_rc --max_idle_secs=300 \
                 --host_jvm_args=-XX:TieredStopAtLevel=1",
                prefix.display(),
                install.display()
            ),
        );
        let repo = &fixture.repo;
        let files = checkout().join("projects/whetstone/tests/e2e/fixtures/launcher/.");
        stdout(repo.command("cp").arg("-R").arg(files).arg("."));
        let registry = repo.outer.join("empty-registry");
        fs::create_dir(&registry).unwrap();
        let mut settings = format!("common --registry=file://{}\n", registry.display());
        for name in IMPLICIT_MODULES {
            repo.write(format!("modules/{name}/MODULE.bazel"), format!("module(name = {name:?})"));
            settings += &format!("common --override_module={name}=%workspace%/modules/{name}\n");
        }
        repo.write(".bazelrc", settings);
        fixture
    }

    fn cargo() -> Self {
        let cargo = stdout(Command::new("sh").args(["-c", "command -v cargo"]));
        let fixture = Self::new("cargo", &format!("'{cargo}'"));
        let repo = &fixture.repo;
        let workspace = "[workspace]\nmembers = ['projects/*']\nresolver = '3'";
        repo.write("Cargo.toml", format!("{workspace}\n[profile.launcher]\ninherits = 'dev'"));
        repo.write("Cargo.lock", "version = 4\n[[package]]\nname = 'whetstone'\nversion = '0.0.0'");
        repo.write(
            "projects/whetstone/Cargo.toml",
            "[package]\nname = 'whetstone'\nedition = '2024'",
        );
        fixture
    }

    fn new(builder: &'static str, real: &str) -> Self {
        let repo = Repo::without_git();
        // A child writes the scripts: one that this process had open could be busy when it is run.
        let install = |from: &Path, to: &Path| {
            fs::create_dir_all(to.parent().unwrap()).unwrap();
            stdout(repo.command("install").args([from, to]));
        };
        let shim = repo.outer.join("shim");
        fs::write(&shim, format!("#!/bin/sh\necho >>\"$HOME/calls\"\nexec {real} \"$@\"\n"))
            .unwrap();
        install(&shim, &repo.outer.join("bin").join(builder));
        install(&checkout().join("tools/whetstone"), &repo.path("tools/whetstone"));
        Self { repo, builder }
    }

    /// Writes a program that prints `version`, its directory, its arguments and its input.
    /// Gives the path of its source.
    fn write_program(&self, version: &str) -> &'static str {
        let (path, source) = if self.builder == "bazel" {
            let script = "pwd -P; printf '[%s]' \"$@\"; echo; cat";
            ("projects/whetstone/program", format!("#!/bin/sh\necho {version}; {script}\n"))
        } else {
            let body = r#"
                println!("{}", std::env::current_dir().unwrap().display());
                std::env::args().skip(1).for_each(|arg| print!("[{arg}]"));
                println!("\n{}", std::io::read_to_string(std::io::stdin()).unwrap());
            "#;
            (
                "projects/whetstone/src/main.rs",
                format!("fn main() {{ println!({version:?}); {body} }}"),
            )
        };
        self.repo.write(path, source);
        fs::set_permissions(self.repo.path(path), fs::Permissions::from_mode(0o755)).unwrap();
        path
    }

    fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = self.repo.rust_command(program.as_ref());
        let path = std::env::var("PATH").unwrap();
        // Cargo has to be asked for only where Bazel is installed.
        if self.builder == "cargo"
            && std::env::split_paths(&path).any(|dir| dir.join("bazel").exists())
        {
            command.env("WHETSTONE_BUILD", "cargo");
        }
        command.env("PATH", format!("{}:{path}", self.repo.outer.join("bin").display()));
        command
    }

    fn launcher(&self) -> Command {
        self.command(self.repo.path("tools/whetstone"))
    }

    fn clean(&self) {
        stdout(self.command(self.builder).arg("clean"));
    }

    /// How often the build tool has run since this was last asked.
    fn take_builds(&self) -> usize {
        let log = self.repo.outer.join("home/calls");
        let calls = fs::read_to_string(&log).unwrap_or_default().lines().count();
        fs::write(log, "").unwrap();
        calls
    }
}

impl Drop for Fixture {
    fn drop(&mut self) {
        if self.builder == "bazel" {
            // Stops the server, and removes the read-only folders that it made.
            let _ = self.command("bazel").args(["clean", "--expunge"]).output();
        }
    }
}

fn said(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into_owned()
}
