//! Proposing a gate that proves as much as the repository's own CI.
//!
//! Each kind of project gives a [`Part`], and the parts are written as one `[gate]` section.

mod cargo;
mod ci;
mod go;
mod node;
mod python;
mod wrappers;

use whetstone_core::Result;
use whetstone_core::settings::ReportFormat;

use super::Files;
use ci::Ci;

const SETTINGS: &str = include_str!("config.toml");
const EXAMPLE: &str = "\
# No test command was found. Add one like this:
# [[gate.check]]
# id = \"unit\"
# run = \"pytest --junitxml=$WHETSTONE_REPORTS/unit.xml\"
# report = \"junit\"
";

/// Where projects of any kind keep their tests.
const TEST_DIRS: &str = "**/{test,tests}/**";

/// What one kind of project asks of the gate. The fields are those of `[gate]`.
#[derive(Default)]
struct Part {
    setup: Option<Setup>,
    cache: Vec<String>,
    protected: Vec<String>,
    tests: Vec<String>,
    checks: Vec<Check>,
}

struct Setup {
    run: String,
    /// The files that it depends on, or `None` if it also builds the sources.
    key: Option<Vec<String>>,
}

struct Check {
    id: String,
    run: String,
    report: Option<ReportFormat>,
}

impl Check {
    fn plain(id: &str, run: impl Into<String>) -> Self {
        Self { id: id.to_owned(), run: run.into(), report: None }
    }

    fn reporting(id: &str, run: impl Into<String>, format: ReportFormat) -> Self {
        Self { report: Some(format), ..Self::plain(id, run) }
    }

    /// A formatter's check, whose output ends with the command that would make it pass.
    fn formatter(id: &str, run: &str, mend: &str) -> Self {
        let advice = format!("To mend this, run: {mend}").replace(['\'', '"'], "");
        Self::plain(id, format!("{run} || ! echo \"{advice}\""))
    }
}

/// The text of a `config.toml` for the project that `files` hold.
pub fn propose(files: &Files) -> Result<String> {
    let ci = Ci::read(files)?;
    let kinds = [
        cargo::propose(files, &ci),
        node::propose(files, &ci)?,
        python::propose(files, &ci)?,
        go::propose(files, &ci),
    ];
    let mut parts: Vec<_> = kinds.into_iter().flatten().collect();
    if parts.is_empty() {
        parts.extend(wrappers::propose(files)?);
    }
    let warning = |place| format!("# Checks may be missing: {place} is not valid YAML.\n");
    let warnings: String = ci.mistakes.iter().map(warning).collect();
    Ok(SETTINGS.replace("# {gate}\n", &(warnings + &gate_section(&parts))))
}

fn gate_section(parts: &[Part]) -> String {
    let mut gate = "[gate]\n".to_owned();
    let setups: Vec<_> = parts.iter().filter_map(|part| part.setup.as_ref()).collect();
    if !setups.is_empty() {
        let commands: Vec<_> = setups.iter().map(|setup| setup.run.as_str()).collect();
        gate += &format!("setup = {}\n", quoted(&commands.join(" && ")));
        let keys: Option<Vec<_>> = setups.iter().map(|setup| setup.key.as_ref()).collect();
        gate += &match keys {
            Some(keys) => {
                list("cache_key", "While these are unchanged, `setup` is not run again.", keys)
            }
            None => "# There is no `cache_key`, since `setup` builds the sources.\n".to_owned(),
        };
    }
    gate += &list("cache", "Kept between checkouts.", parts.iter().map(|part| &part.cache));
    gate += &list(
        "protected",
        "Only a person may accept a change to these.",
        parts.iter().map(|part| &part.protected),
    );
    gate += &list(
        "tests",
        "The tests, and what configures the checks. Adding tests is free; other changes get a review.",
        parts.iter().map(|part| &part.tests),
    );
    gate += "# A task gets a review unless one of its criteria failed before its change.\n";
    gate += "require_proof = true\n";
    if parts.is_empty() {
        return format!("{gate}\n{EXAMPLE}");
    }
    let mut ids = Vec::new();
    for Check { id, run, report } in parts.iter().flat_map(|part| &part.checks) {
        let id = unused_id(id, &ids);
        gate += &format!("\n[[gate.check]]\nid = \"{id}\"\nrun = {}\n", quoted(run));
        gate.extend(report.map(|format| format!("report = \"{format}\"\n")));
        gate += "timeout_s = 1200\n";
        ids.push(id);
    }
    gate
}

/// A setting that holds the distinct items of `lists`, or nothing if there are none.
fn list<'a>(key: &str, comment: &str, lists: impl IntoIterator<Item = &'a Vec<String>>) -> String {
    let mut items = Vec::new();
    for item in lists.into_iter().flatten().map(|item| quoted(item)) {
        if !items.contains(&item) {
            items.push(item);
        }
    }
    let one_line = format!("{key} = [{}]", items.join(", "));
    match items.len() {
        0 => String::new(),
        _ if one_line.len() <= 100 => format!("# {comment}\n{one_line}\n"),
        _ => format!("# {comment}\n{key} = [\n  {},\n]\n", items.join(",\n  ")),
    }
}

fn quoted(text: &str) -> String {
    toml_edit::Value::from(text).to_string()
}

/// `wanted`, which may be a script's name, as a check's id that is not among `taken`.
fn unused_id(wanted: &str, taken: &[String]) -> String {
    let letters = wanted.chars().take(60);
    let stem: String =
        letters.map(|it| if it.is_ascii_alphanumeric() { it } else { '-' }).collect();
    let mut id = stem.clone();
    let mut number = 1;
    while taken.contains(&id) {
        number += 1;
        id = format!("{stem}-{number}");
    }
    id
}

fn owned(items: &[&str]) -> Vec<String> {
    items.iter().map(|item| (*item).to_owned()).collect()
}

/// The files of the project that `command` runs as programs, or loads as configuration.
fn scripts_named(files: &Files, command: &str) -> Vec<String> {
    const LOADERS: &str = "&& ; node tsx ts-node sh bash python python3 \
                           -r --require --import --loader -c --config --config-file -p --project";
    let words: Vec<_> = command.split([' ', '\t', '=']).filter(|word| !word.is_empty()).collect();
    let is_loader = |word: &str| LOADERS.split_whitespace().any(|loader| loader == word);
    let loaded = words.windows(2).filter(|pair| is_loader(pair[0])).map(|pair| &pair[1]);
    words.first().into_iter().chain(loaded).filter_map(|word| as_glob(files, word)).collect()
}

/// A glob for just the file that `word` names, if it names one.
fn as_glob(files: &Files, word: &str) -> Option<String> {
    let path = word.trim_matches(['"', '\'', '@']).trim_start_matches("./");
    files.has(path).then(|| globset::escape(path))
}
