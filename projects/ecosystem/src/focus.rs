//! Having a test runner run only some of its tests.
//!
//! A command may run more than it is asked to, or fewer, as when a script in between drops the
//! request. So a focused run can show that a test fails, but never that all pass.

use std::collections::BTreeSet;
use std::path::Path;

use crate::code::words;
use crate::languages;
use crate::names::names_a_script;
use crate::programs::is_of;

/// A command names at most this many tests, or files of them.
const MOST_NAMES: usize = 200;

/// `command`, which runs in the folder `dir`, changed to run little more than the tests `ids`.
/// `None` if there is no known way to ask that of it.
pub fn on(command: &str, dir: &Path, ids: &[&str]) -> Option<String> {
    let has = |word: &str| words(command).any(|it| it == word);
    if ids.iter().all(|id| names_a_script(id)) {
        let files = distinct(ids, |id| {
            let file = Path::new(file_of(id));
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
        // Most of a short run would go on collecting the tests of other files.
        let files = distinct(ids, python_file_of).map(|names| names.join(" "));
        let files = files.map(|it| format!(" -o 'python_files={it}'")).unwrap_or_default();
        let options = format!("-k '{}'{files}", functions.join(" or "));
        Some(format!("export PYTEST_ADDOPTS=\"${{PYTEST_ADDOPTS-}} {options}\"; {command}"))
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

/// Whether `command`, whose tests so far are `known`, would run the `written` test by itself. Some
/// runners also run a file that is named to them, although their settings leave it out.
pub fn reaches<'a>(command: &str, written: &str, mut known: impl Iterator<Item = &'a str>) -> bool {
    let file = Path::new(file_of(written));
    if !languages::of(file).is_some_and(|language| is_of(command, language)) {
        return false;
    }
    if names_a_script(written) {
        return known
            .any(|id| names_a_script(id) && Path::new(file_of(id)).parent() == file.parent());
    }
    let is_a_class = file.extension().is_some_and(|it| it == "java" || it == "kt");
    !is_a_class || class_of(written).is_some_and(|it| it.ends_with("Test") || it.ends_with("Tests"))
}

/// Whether the `id` in a report seems to be that of the `written` test: its file, `::` and its name.
pub fn is_result_of(id: &str, written: &str) -> bool {
    let Some((file, name)) = written.split_once("::") else { return false };
    let is_in_its_file = match module_of(file).filter(|_| file.ends_with(".py")) {
        Some(module) => module_of(id) == Some(module),
        None => !names_a_script(id) || file_of(id) == file,
    };
    is_in_its_file && id.contains(name)
}

fn file_of(id: &str) -> &str {
    id.split("::").next().unwrap_or(id)
}

/// Only a plain name that pytest looks for by default, so that no more is collected than before.
fn python_file_of(id: &str) -> Option<String> {
    let module = module_of(id).filter(|it| it.starts_with("test_") || it.ends_with("_test"))?;
    Some(format!("{module}.py"))
}

/// The Python module in an id that begins with a path, or as in JUnit with packages and classes.
fn module_of(id: &str) -> Option<&str> {
    let is_class = |word: &&str| word.starts_with(char::is_uppercase);
    words(file_of(id).trim_end_matches(".py")).filter(|word| !is_class(word)).last()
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
    let class = file_of(id).trim_end_matches(".java").trim_end_matches(".kt").split('$').next()?;
    words(class).last().map(str::to_owned)
}

/// Adds `arguments` to the last program of `command`, if that is where they would go.
fn with_arguments(command: &str, arguments: &str) -> Option<String> {
    let command = command.trim_end();
    let last = command.rsplit("&&").next()?.rsplit(';').next()?;
    let ends_the_script =
        words(last).next().is_none_or(|word| ["exit", "fi", "done"].contains(&word));
    let is_plain = !ends_the_script
        && !last.contains(['|', '>', '\n', '#', ')'])
        && shlex::split(last).is_some();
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
        let in_one_file =
            focus("pytest", &["tests/test_a.py::test_b", "tests.test_a.TestC::test_b"]).unwrap();
        assert!(in_one_file.contains("-k 'test_b' -o 'python_files=test_a.py'"), "{in_one_file}");
        let go = focus("go test -json ./...", &["x/a::TestA/one::two", "x/a::TestA"]).unwrap();
        assert_eq!(go, "export GOFLAGS=\"${GOFLAGS-} \"'-run=^(TestA)$'; go test -json ./...");
        assert_eq!(
            focus("cargo test", &["src/lib.rs::tests::adds"]).unwrap(),
            "cargo test -- adds"
        );
        assert_eq!(
            focus("PATH=bin:$PATH; vitest run", &["web/a b.test.ts::adds"]).unwrap(),
            "PATH=bin:$PATH; vitest run 'a b.test.ts'"
        );
    }

    #[test]
    fn a_new_test_is_asked_only_of_a_command_that_would_run_it_anyway() {
        let rows = [
            ("pytest", "tests/test_a.py::test_b", true),
            ("go test ./...", "tests/test_a.py::test_b", false),
            ("npx mocha", "test/new.js::adds", true),
            ("npx mocha", "test/browser/new.js::adds", false),
            ("mvn test", "src/test/java/SumTest.java::adds", true),
            ("mvn test", "src/test/java/SumIT.java::adds", false),
        ];
        for (command, written, expected) in rows {
            let known = ["test/old.js::subtracts"].into_iter();
            assert_eq!(reaches(command, written, known), expected, "{command}: {written}");
        }
    }

    #[test]
    fn a_result_belongs_to_a_test_of_its_name_in_its_file() {
        let rows = [
            ("t/test_a.py::A::test_b[1]", "t/test_a.py::test_b", true),
            ("t.test_a.TestA::test_b", "t/test_a.py::test_b", true),
            ("t/c.test.js::adds", "t/a.test.js::adds", false),
            ("t/test_c.py::test_b", "t/test_a.py::test_b", false),
            ("t/test_a.py", "t/test_a.py::test_b", false),
            ("example.com/x::TestB/one", "x/a_test.go::TestB", true),
            ("src/lib.rs::sums::tests::adds", "src/sums.rs::adds", true),
        ];
        for (id, written, expected) in rows {
            assert_eq!(is_result_of(id, written), expected, "{id}");
        }
    }

    #[test]
    fn what_cannot_be_asked_safely_is_not() {
        let focus = |command, ids: &[&str]| on(command, Path::new(""), ids);
        assert_eq!(focus("make test", &["t.py::test_a"]), None);
        assert_eq!(focus("cargo test | tee log", &["a::adds"]), None);
        assert_eq!(focus("pytest", &["t.py::a'; rm x"]), None);
        assert_eq!(focus("sh -c 'cd a; cargo test'", &["a::adds"]), None);
        assert_eq!(focus("cargo test; exit $?", &["a::adds"]), None);
        assert_eq!(focus("pytest", &[]), None);
    }
}
