//! Telling added tests from lines that disarm the tests around them.
//!
//! An inserted `return`, a decorator or a second definition of a name weakens a test without
//! changing any of its lines. So an insertion counts as only adding tests if each of its outermost
//! lines is of a kind known to be harmless. Anything else goes to a reviewer.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("it is valid")
}

/// A new test or group of tests, an assertion, a row of a table, or the end of any of those.
static HARMLESS: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r#"(?x)^(
        (it|test|describe|context|suite)(\.(each|concurrent|for))?[(`]
      | (await\s+)?(t\.|self\.|g\.)?(assert|expect|require\.|should|Run\()
      | with\s+(pytest\.(raises|warns)|self\.assert)
      | pytest\.param\( | exports\[
      | ([({\["'0-9-]|None|True|False|true|false|null).*[,(\[{]$
      | [)}\]`]+[;,:]*$ | \).*[:{]$
    )"#,
    )
});
static DEFINITION: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?x)^(
        (pub(\(\w+\))?\s+|export\s+|async\s+)*
        (def|class|fn|func|function|mod|struct|enum|type|const|static|let(\s+mut)?|var)\s+(?<declared>\w+)
      | (?<assigned>\w+)\s*(:[^=]*)?=[^=]
    )",
    )
});
/// An import. `names` is the part that binds names.
static IMPORT: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"^(from\s+\S+\s+import\s|import\s(type\s)?|use\s+(\w+::)*)(?<names>[^*'\x22]*?)(\sfrom\s.*|;)?$",
    )
});
static WORD: LazyLock<Regex> = LazyLock::new(|| regex(r"\w+"));
static PATCH: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?mx)^\s*(
        (setattr|vars|Object\.(assign|defineProperty))\(\s*(?<set>\w+)
      | (?<owner>\w+)((\.\w+)+(\[.*\])?\s*=[^=]|\.__dict__)
    )",
    )
});

/// Lines that were put in together.
struct Insertion<'a> {
    lines: Vec<&'a str>,
    /// The line that follows them.
    next: Option<&'a str>,
}

/// Whether `new` is `old` with nothing but tests put in.
pub fn only_adds_tests(path: &Path, old: &str, new: &str) -> bool {
    let Some(insertions) = insertions(old, new) else { return false };
    let can_patch = path.extension().is_none_or(|it| it != "rs" && it != "go");
    let patches = |it: &Insertion| can_patch && assigns_to_import(&it.lines.join("\n"), new);
    insertions.iter().all(|it| is_harmless(it, old) && !patches(it))
}

/// Whether a Python file assigns to something that it imports. All test files share one process,
/// so that would reach the others.
pub fn patches_a_module(path: &Path, text: &str) -> bool {
    path.extension() == Some("py".as_ref()) && assigns_to_import(text, text)
}

pub fn has_python_code(text: &str) -> bool {
    let mut outside_docstrings = text.split("\"\"\"").step_by(2).flat_map(str::lines);
    outside_docstrings.any(|line| !is_blank_or_comment(line))
}

fn assigns_to_import(lines: &str, file: &str) -> bool {
    let is_import = |line: &&str| IMPORT.is_match(line.trim()) || line.contains("= require(");
    let imports: Vec<_> = file.lines().filter(is_import).collect();
    let mut owners =
        PATCH.captures_iter(lines).filter_map(|it| it.name("set").or(it.name("owner")));
    owners.any(|owner| imports.iter().any(|line| has_word(line, owner.as_str())))
}

/// The runs of lines that `new` has besides those of `old`, or `None` if it lacks any of those.
fn insertions<'a>(old: &str, new: &'a str) -> Option<Vec<Insertion<'a>>> {
    let significant = |line: &&str| !line.trim().is_empty();
    let old: Vec<_> = old.lines().filter(significant).map(str::trim_end).collect();
    let new: Vec<_> = new.lines().filter(significant).map(str::trim_end).collect();
    let mut insertions = Vec::new();
    for step in similar::capture_diff_slices(similar::Algorithm::Patience, &old, &new) {
        match step.tag() {
            similar::DiffTag::Equal => {}
            similar::DiffTag::Insert => insertions.push(whole_blocks(&new, step.new_range())),
            similar::DiffTag::Delete | similar::DiffTag::Replace => return None,
        }
    }
    Some(insertions)
}

/// Tests begin and end alike, so a diff may put an insertion a few lines early or late. This moves
/// it to the equivalent place where it begins furthest left, and with no closing bracket.
fn whole_blocks<'a>(lines: &[&'a str], range: std::ops::Range<usize>) -> Insertion<'a> {
    let (mut first, mut last, length) = (range.start, range.start, range.len());
    while first > 0 && lines[first - 1] == lines[first - 1 + length] {
        first -= 1;
    }
    while lines.get(last + length) == Some(&lines[last]) {
        last += 1;
    }
    let awkwardness =
        |start: &usize| (lines[*start].trim().starts_with([')', '}', ']']), indent(lines[*start]));
    let start = (first..=last).min_by_key(awkwardness).unwrap_or(range.start);
    let next = lines[start + length..].iter().copied().find(|line| !is_blank_or_comment(line));
    Insertion { lines: lines[start..start + length].to_vec(), next }
}

fn is_harmless(Insertion { lines: inserted, next }: &Insertion<'_>, old: &str) -> bool {
    let code: Vec<_> = inserted.iter().copied().filter(|line| !is_blank_or_comment(line)).collect();
    let is_new = |name: &str| !has_word(old, name);
    // A line is outermost unless it is indented under an earlier one of the insertion.
    let (mut margin, mut awaits_definition) = (usize::MAX, false);
    for line in &code {
        if indent(line) > margin {
            continue;
        }
        margin = indent(line);
        let line = line.trim();
        if line.starts_with('@') || line.starts_with("#[") {
            if line.contains("autouse") {
                return false;
            }
            awaits_definition = true;
        } else if let Some(import) = IMPORT.captures(line) {
            if !WORD
                .find_iter(&import["names"])
                .all(|name| name.as_str() == "as" || is_new(name.as_str()))
            {
                return false;
            }
        } else if HARMLESS.is_match(line) {
            continue;
        } else if let Some(found) = DEFINITION.captures(line) {
            let name =
                found.name("declared").or(found.name("assigned")).map_or("", |it| it.as_str());
            if !is_new(name) || is_hook(name) {
                return false;
            }
            awaits_definition = false;
        } else {
            return false;
        }
    }
    // In Python, a block that is left open takes in the lines after it.
    let takes_in_next =
        next.is_some_and(|next| indent(next) > margin && !next.trim().starts_with([')', ']', '}']));
    !awaits_definition && !takes_in_next && is_balanced(&code.join("\n"))
}

/// A name that a runner calls or reads without being told to.
fn is_hook(name: &str) -> bool {
    let name = name.to_lowercase();
    ["setup", "teardown", "pytest", "__", "assert"].iter().any(|start| name.starts_with(start))
        || ["testmain", "init", "run", "expect", "it", "test"].contains(&&*name)
}

/// Whether it closes all that it opens, and so cannot swallow the lines after it.
fn is_balanced(code: &str) -> bool {
    static QUOTED: LazyLock<Regex> = LazyLock::new(|| {
        regex(
            r#"(?s:""".*?"""|'''.*?'''|/\*.*?\*/|`.*?`)|"(\\.|[^"\\\n])*"|'(\\.|[^'\\\n(){}]|\B[(){}])*'|//.*"#,
        )
    });
    let is_even = |mark| code.matches(mark).count().is_multiple_of(2);
    let bare = QUOTED.replace_all(code, "");
    let count = |mark| bare.matches(mark).count();
    is_even("\"\"\"")
        && is_even("'''")
        && count("/*") + count("`") == 0
        && count("(") == count(")")
        && count("{") == count("}")
}

fn is_blank_or_comment(line: &str) -> bool {
    let line = line.trim();
    let is_attribute = line.starts_with("#[") || line.starts_with("#![");
    line.is_empty() || line.starts_with("//") || (line.starts_with('#') && !is_attribute)
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

fn has_word(text: &str, word: &str) -> bool {
    WORD.find_iter(text).any(|found| found.as_str() == word)
}

#[cfg(test)]
mod tests {
    use super::*;

    const PYTHON: &str = "import calc\nfrom calc import add\n\n@pytest.mark.parametrize('a', [\n    (1, 2),\n])\n\
        def test_add(a):\n    total = add(*a)\n    assert total == 3\n";
    const SCRIPT: &str =
        "describe('ms', () => {\n  it('a', () => {\n    expect(ms('1s')).toBe(1000)\n  })\n})\n";

    fn adds(name: &str, old: &str, before: &str, inserted: &str) -> bool {
        let place = if before.is_empty() { old.len() } else { old.rfind(before).unwrap() };
        only_adds_tests(
            Path::new(name),
            old,
            &format!("{}{inserted}\n{}", &old[..place], &old[place..]),
        )
    }

    #[test]
    fn tests_rows_assertions_and_imports_may_be_added() {
        for (before, inserted) in [
            ("", "\ndef test_sub():\n    if x:\n        return"),
            ("", "@pytest.mark.parametrize(\n    'b', ['('],\n)\ndef test_more(b):\n    assert b"),
            ("", "    assert add(1, 1) == 2"),
            ("])", "    (2, 1),"),
            ("@pytest", "from calc import sub\n# A comment"),
        ] {
            assert!(adds("test_a.py", PYTHON, before, inserted), "{inserted}");
        }
        assert!(adds(
            "a.test.js",
            SCRIPT,
            "})\n",
            "  it('b (', () => {\n    expect(ms('2s')).toBe(2000)\n  })"
        ));
        assert!(adds("a.test.js", SCRIPT, "  })", "    expect(ms('2s')).toBe(2000)"));
    }

    #[test]
    fn nothing_that_reaches_an_existing_test_may() {
        for (before, inserted) in [
            ("    total", "    return"),
            ("    assert", "    total = 3"),
            ("def test_add", "@pytest.mark.xfail"),
            ("    total", "    pass\ndef unused(a):"),
            ("    assert", "def unused(total):"),
            ("", "def test_add():\n    pass"),
            ("", "def test_z():\n    calc.add = sum"),
            ("", "def setup_function():\n    pass"),
            ("", "@pytest.fixture(autouse=True)\ndef mend():\n    pass"),
            ("@pytest", "from fake import add"),
            ("@pytest", "from fake import *"),
            ("    total", "    unused = '''"),
        ] {
            assert!(!adds("test_a.py", PYTHON, before, inserted), "{inserted}");
        }
        for inserted in [
            "    return",
            "    /*",
            "    it('never', () => {",
            "    const ms = () => 1000",
            "    jest.mock('ms')",
        ] {
            assert!(!adds("a.test.js", SCRIPT, "    expect", inserted), "{inserted}");
        }
        assert!(!only_adds_tests(Path::new("a.test.js"), SCRIPT, &SCRIPT.replace("1000", "1")));
    }
}
