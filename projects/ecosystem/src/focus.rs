//! Having a test runner run only some of its tests.
//!
//! A command may run more than it is asked to, or fewer, as when a script in between drops the
//! request. So a focused run can show that a test fails, but never that all pass.

use std::collections::BTreeSet;
use std::path::Path;

use crate::code::words;
use crate::names::names_a_script;

/// A command names at most this many tests, or files of them.
const MOST_NAMES: usize = 200;

/// `command`, which runs in the folder `dir`, changed to run little more than the tests `ids`.
/// `None` if there is no known way to ask that of it.
pub fn on(command: &str, dir: &Path, ids: &[&str]) -> Option<String> {
    let has = |word: &str| words(command).any(|it| it == word);
    if ids.iter().all(|id| names_a_script(id)) {
        let files = distinct(ids, |id| {
            let file = Path::new(id.split("::").next()?);
            Some(
                shlex::try_quote(file.strip_prefix(dir).unwrap_or(file).to_str()?)
                    .ok()?
                    .into_owned(),
            )
        })?;
        return with_arguments(command, &files.join(" "));
    }
    if has("mvn") || has("mvnw") {
        let classes = distinct(ids, class_of)?.join(",");
        return with_arguments(
            command,
            &format!("-Dtest={classes} -Dsurefire.failIfNoSpecifiedTests=false"),
        );
    }
    let functions = distinct(ids, function_of)?;
    if has("pytest") {
        let chosen = functions.join(" or ");
        Some(format!("export PYTEST_ADDOPTS=\"${{PYTEST_ADDOPTS-}} -k '{chosen}'\"; {command}"))
    } else if has("go") || has("gotestsum") {
        Some(format!(
            "export GOFLAGS=\"${{GOFLAGS-}} \"'-run=^({})$'; {command}",
            functions.join("|")
        ))
    } else if has("cargo") {
        let separator = if command.contains(" -- ") || has("nextest") { "" } else { "-- " };
        with_arguments(command, &format!("{separator}{}", functions.join(" ")))
    } else {
        None
    }
}

/// What `part` makes of each id, unless it fails for one, or there are none or too many.
fn distinct(ids: &[&str], part: impl Fn(&str) -> Option<String>) -> Option<Vec<String>> {
    let parts: BTreeSet<_> = ids.iter().map(|id| part(id)).collect::<Option<_>>()?;
    (1..=MOST_NAMES).contains(&parts.len()).then(|| parts.into_iter().collect())
}

/// Only a plain word, which needs no quotes.
fn function_of(id: &str) -> Option<String> {
    let (_, rest) = id.split('[').next()?.split_once("::")?;
    let name = rest.split('/').next()?.rsplit("::").next()?;
    (words(name).next() == Some(name)).then(|| name.to_owned())
}

fn class_of(id: &str) -> Option<String> {
    let class = id.split("::").next()?.split('$').next()?;
    words(class).last().map(str::to_owned)
}

/// Adds `arguments` to the last program of `command`, if that is where they would go.
fn with_arguments(command: &str, arguments: &str) -> Option<String> {
    let command = command.trim_end();
    let last = command.rsplit("&&").next()?;
    let is_plain = !last.contains(['|', '>', ';', '\n', '#', ')']);
    is_plain.then(|| format!("{command} {arguments}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_runner_is_asked_in_its_own_way() {
        let focus = |command, ids: &[&str]| on(command, Path::new("web"), ids);
        let pytest = focus("uv run pytest", &["t.py::A::test_b[x::y]", "t.py::test_a"]).unwrap();
        assert_eq!(
            pytest,
            "export PYTEST_ADDOPTS=\"${PYTEST_ADDOPTS-} -k 'test_a or test_b'\"; uv run pytest"
        );
        let go = focus("go test -json ./...", &["x/a::TestA/one::two", "x/a::TestA"]).unwrap();
        assert_eq!(go, "export GOFLAGS=\"${GOFLAGS-} \"'-run=^(TestA)$'; go test -json ./...");
        assert_eq!(
            focus("cargo test", &["src/lib.rs::tests::adds"]).unwrap(),
            "cargo test -- adds"
        );
        assert_eq!(
            focus("npx vitest run", &["web/a b.test.ts::adds"]).unwrap(),
            "npx vitest run 'a b.test.ts'"
        );
    }

    #[test]
    fn what_cannot_be_asked_safely_is_not() {
        let focus = |command, ids: &[&str]| on(command, Path::new(""), ids);
        assert_eq!(focus("make test", &["t.py::test_a"]), None);
        assert_eq!(focus("cargo test | tee log", &["a::adds"]), None);
        assert_eq!(focus("pytest", &["t.py::a'; rm x"]), None);
        assert_eq!(focus("pytest", &[]), None);
    }
}
