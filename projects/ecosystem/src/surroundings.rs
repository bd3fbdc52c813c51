//! Giving a project's tests what its CI gives them: variables, services and earlier steps.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use whetstone_core::Result;

use crate::ci::{Container, TestRun, compose};
use crate::part::{Part, Project, Service, scripts_named};
use crate::shell::{is_self_contained, quote};

/// Variables that are about CI's own machine, its output or its toolchain.
static NOT_FOR_TESTS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        "^(CI|PATH|HOME|TMPDIR|TERM|GOPATH|GOFLAGS|GOTOOLCHAIN|HUSKY|VIRTUAL_ENV|RUST(DOC)?FLAGS|\
         (CARGO|RUSTUP|RUSTC|SCCACHE|GITHUB|GH|GIT|DOCKER|NPM|YARN|PNPM|COREPACK|TURBO|NX|UV|PIP|POETRY|\
         TOX|GRADLE|MAVEN|JAVA|CODECOV|COVERALLS|WHETSTONE).*|.*(COLOU?RS?|_VERSION))$",
    )
});
/// GitHub's expression for the port that it has given a service.
static SERVICE_PORT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\$\{\{\s*job\.services\.[\w-]+\.ports\[\W?([0-9]+)\W?\]\s*\}\}"));
/// What only setup could do, or only a person.
static NEEDS_MORE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\b(sudo|apt|apt-get|brew|docker|docker-compose|curl|wget|systemctl|playwright install)\b",
    )
});
/// Steps that the proposal has its own form of, or that do nothing for the tests.
static BESIDE_THE_POINT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        "^(echo|printf|ls|cat|pwd|set|source|[.]|git|which|env|if|then|else|fi|for|do|done|rustup|cargo|go|\
         corepack|chmod)( |$)|(?i:install|sync|deps|download|venv|version|lint|fmt|format|check|type|\
         audit|test)| (ci|i|config)( |$)|ruff|flake8|mypy|black|isort|prettier|tsc|^yarn( -|$)",
    )
});

impl Part {
    /// Takes over the variables and services of `run`. Gives the steps before it, each followed by
    /// `&&`. `adapt` gives the form that a step of the project's own language has in a check.
    pub fn follow(
        &mut self,
        project: &Project<'_>,
        run: &TestRun<'_>,
        adapt: &dyn Fn(&str) -> Option<String>,
    ) -> Result<String> {
        for container in &run.job.services {
            match service(container) {
                Some((program, service)) if (project.is_installed)(program) => self.services.push(service),
                Some((program, _)) => self.notes.push(format!(
                    "CI runs {} beside the tests, but `{program}` is not on PATH. Install it, and add a [[gate.service]].",
                    container.image
                )),
                None => self.notes.push(format!(
                    "CI runs {} beside the tests. If they need it, add a [[gate.service]].",
                    container.image
                )),
            }
        }
        self.take_variables(run.env, &run.job.services);

        let (mut steps, mut left_out) = (String::new(), Vec::new());
        for command in run.before.iter().filter(|command| !compose::is_call(command)) {
            let scripts = scripts_named(&project.files, command);
            let mut texts = (*command).to_owned();
            for script in &scripts {
                texts += &project.files.read(script)?;
            }
            let is_possible = is_self_contained(command) && !NEEDS_MORE.is_match(&texts);
            let is_file_work = ["cp ", "mkdir ", "touch "].iter().any(|it| command.starts_with(it));
            let is_idle = BESIDE_THE_POINT.is_match(command) && !is_file_work;
            let is_own =
                command.starts_with("make ") || !(scripts.is_empty() || texts.contains("install"));
            let plain = || (is_file_work || (is_own && !is_idle)).then(|| (*command).to_owned());
            match adapt(command).or_else(plain).filter(|_| is_possible) {
                Some(step) => {
                    steps += &format!("{step} && ");
                    self.tests.extend(scripts);
                }
                None if !is_idle || NEEDS_MORE.is_match(command) => {
                    left_out.push(format!("`{command}`"))
                }
                None => {}
            }
        }
        if !left_out.is_empty() {
            let list = whetstone_core::text::clip(&left_out.join(", "), 300);
            self.notes.push(format!("Before the tests, CI also runs {list}. The checks do not."));
        }
        Ok(steps)
    }

    /// Adds those of `variables` that have a fixed value, with the `services` on the loopback.
    pub fn take_variables(&mut self, variables: &BTreeMap<String, String>, services: &[Container]) {
        let mut unknown = Vec::new();
        for (name, value) in variables {
            let is_name = name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_')
                && name.starts_with(|it: char| !it.is_ascii_digit());
            if !is_name || NOT_FOR_TESTS.is_match(&name.to_ascii_uppercase()) {
                continue;
            }
            let mut value = SERVICE_PORT.replace_all(value, "$1").into_owned();
            for Container { name: host, .. } in services {
                if value == *host && name.ends_with("HOST") {
                    value = "127.0.0.1".to_owned();
                }
                let in_url = Regex::new(&format!("(@|://){}(:[0-9]|/|$)", regex::escape(host)));
                value = in_url
                    .map_or(value.clone(), |it| it.replace(&value, "${1}127.0.0.1$2").into_owned());
            }
            if value.contains(['$', '{']) && !value.starts_with("{\"") {
                unknown.push(name.as_str());
            } else {
                self.env.insert(name.clone(), value);
            }
        }
        if !unknown.is_empty() {
            let names = unknown.join(", ");
            self.notes.push(format!(
                "CI works out {names}. If the tests need a value, set it in `gate.env`."
            ));
        }
    }
}

/// The service that stands in for `container`, and the program that it needs.
fn service(container: &Container) -> Option<(&'static str, Service)> {
    let setting = |name: &str| {
        let value = container.env.get(name).map(String::as_str);
        value.filter(|it| {
            it.chars().all(|letter| letter.is_alphanumeric() || "_-.".contains(letter))
        })
    };
    let (program, run, ready) = match container.image.as_str() {
        "postgres" | "postgresql" | "postgis" | "pgvector" => {
            let (user, port) =
                (setting("POSTGRES_USER").unwrap_or("postgres"), container.port.unwrap_or(5432));
            let mut run =
                format!("initdb -U {user} -A trust -E UTF8 --no-sync \"$WHETSTONE_DATA\" && ");
            let database = setting("POSTGRES_DB").unwrap_or(user);
            if database != "postgres" {
                let create = quote(&format!("CREATE DATABASE \"{database}\""));
                run += &format!(
                    "echo {create} | postgres --single -D \"$WHETSTONE_DATA\" postgres && "
                );
            }
            run += &format!("exec postgres -D \"$WHETSTONE_DATA\" -F -k '' -p {port}");
            ("initdb", run, format!("pg_isready -h 127.0.0.1 -p {port}"))
        }
        "redis" | "valkey" => {
            let port = container.port.unwrap_or(6379);
            let run = format!(
                "exec redis-server --bind 127.0.0.1 --port {port} --dir \"$WHETSTONE_DATA\""
            );
            ("redis-server", run, format!("redis-cli -p {port} ping"))
        }
        _ => return None,
    };
    Some((program, Service { id: container.image.clone(), run, ready }))
}

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}
