//! Writing the parts of a proposal as `config.toml`.

use std::collections::BTreeMap;

use super::inputs::Inputs;
use crate::part::{Check, Part, Service, Setup};

const SETTINGS: &str = include_str!("config.toml");
const EXAMPLE: &str = "
# No test command was found. Add one like this:
# [[gate.check]]
# id = \"unit\"
# run = \"pytest --junitxml=$WHETSTONE_REPORTS/unit.xml\"
# report = \"junit\"
";

/// Each part comes with its project's folder. `notes` become comments.
pub fn settings(parts: &[(String, Part)], inputs: &Inputs, notes: &[String]) -> String {
    let comment = |note: &String| format!("# {}\n", note.replace(char::is_control, " "));
    let mut gate: String = notes.iter().map(comment).collect();
    gate += "[gate]\n";
    let at_top = parts.iter().filter(|(dir, _)| dir.is_empty());
    gate += &setup(&at_top.flat_map(|(_, part)| &part.setup).collect::<Vec<_>>());
    gate += &shared(&parts.iter().map(|(_, part)| part).collect::<Vec<_>>());

    let mut ids = Vec::new();
    for (dir, part) in parts {
        // All setups run before any check, so the first check in the project's folder can hold it.
        let mut own_setup = part.setup.as_ref().filter(|_| !dir.is_empty());
        let holder = part.checks.iter().position(|check| check.dir == *dir).unwrap_or(0);
        for (index, check) in part.checks.iter().enumerate() {
            ids.push(unused_id(&check.id, &ids));
            gate += &self::check(check, &ids[ids.len() - 1]);
            gate += &commented(
                "It sees only these files, and runs again only when one of them changes.",
                list("inputs", inputs.get(dir).into_iter().flatten()),
            );
            if let Some(own) = own_setup.take_if(|_| index == holder) {
                gate += &setup_from(own, dir, &check.dir);
            }
        }
    }
    SETTINGS.replace("# {gate}\n", &(gate + if parts.is_empty() { EXAMPLE } else { "" }))
}

/// The settings that all projects share.
fn shared(parts: &[&Part]) -> String {
    let all = |list: fn(&Part) -> &Vec<String>| parts.iter().flat_map(move |part| list(part));
    let mut text = [
        commented("Folders that are kept from one run of the checks to the next.", list("cache", all(|it| &it.cache))),
        commented("A change to these paths needs the approval of a person.", list("protected", all(|it| &it.protected))),
        commented(
            "Tests and their configuration. New tests are accepted; any other change here needs a review.",
            list("tests", all(|it| &it.tests)),
        ),
        commented(
            "A task needs a review unless one of its criteria fails before the change and passes after.",
            "require_proof = true\n".to_owned(),
        ),
    ]
    .concat();
    let env: BTreeMap<_, _> = parts.iter().flat_map(|part| &part.env).collect();
    if !env.is_empty() {
        text += "\n# As CI sets them.\n[gate.env]\n";
        text.extend(env.iter().map(|(name, value)| format!("{name} = {}\n", quoted(value))));
    }
    let services = parts.iter().flat_map(|part| &part.services);
    let mut ids = Vec::new();
    for Service { run, ready, id } in
        services.map(|it| (&it.ready, it)).collect::<BTreeMap<_, _>>().into_values()
    {
        ids.push(unused_id(id, &ids));
        let [id, run, ready] = [&ids[ids.len() - 1], run, ready].map(|it| quoted(it));
        text += &format!("\n[[gate.service]]\nid = {id}\nrun = {run}\nready = {ready}\n");
    }
    text
}

fn check(Check { run, dir, report, report_files, .. }: &Check, id: &str) -> String {
    let mut text = format!("\n[[gate.check]]\nid = \"{id}\"\n");
    text.extend((!dir.is_empty()).then(|| format!("dir = {}\n", quoted(dir))));
    text += &format!("run = {}\n", quoted(run));
    text.extend(report.map(|format| format!("report = \"{format}\"\n")));
    text + &list("report_files", report_files) + "timeout_s = 1200\n"
}

/// The setup of the project in `dir`, for a check that runs in `check_dir`, which may be below it.
fn setup_from(own: &Setup, dir: &str, check_dir: &str) -> String {
    let up = crate::part::way_up(crate::paths::relative(check_dir, dir).unwrap_or_default());
    let run = if up.is_empty() { own.run.clone() } else { format!("cd {up} && {}", own.run) };
    let from_top = |glob: &String| format!("{}/{glob}", globset::escape(dir));
    setup(&[&Setup { run, key: own.key.as_ref().map(|key| key.iter().map(from_top).collect()) }])
}

fn setup(setups: &[&Setup]) -> String {
    if setups.is_empty() {
        return String::new();
    }
    let commands: Vec<_> = setups.iter().map(|setup| setup.run.as_str()).collect();
    let keys: Option<Vec<_>> = setups.iter().map(|setup| setup.key.as_ref()).collect();
    let key = match keys {
        Some(keys) => commented(
            "`setup` runs again only when one of these files changes.",
            list("cache_key", keys.into_iter().flatten()),
        ),
        None => "# `setup` builds the sources, so it runs every time and has no `cache_key`.\n"
            .to_owned(),
    };
    format!("setup = {}\n{key}", quoted(&commands.join(" && ")))
}

fn commented(comment: &str, setting: String) -> String {
    if setting.is_empty() { setting } else { format!("# {comment}\n{setting}") }
}

/// A setting that holds the distinct `items`, or nothing if there are none.
fn list<'a>(key: &str, all: impl IntoIterator<Item = &'a String>) -> String {
    let mut items = Vec::new();
    for item in all.into_iter().map(|item| quoted(item)) {
        if !items.contains(&item) {
            items.push(item);
        }
    }
    let one_line = format!("{key} = [{}]\n", items.join(", "));
    match items.len() {
        0 => String::new(),
        _ if one_line.len() <= 100 => one_line,
        _ => format!("{key} = [\n  {},\n]\n", items.join(",\n  ")),
    }
}

fn quoted(text: &str) -> String {
    toml::Value::from(text).to_string()
}

/// `wanted`, which may be a script's name, as an id that is not among `taken`.
fn unused_id(wanted: &str, taken: &[String]) -> String {
    let letters = wanted.chars().take(60);
    let stem: String =
        letters.map(|it| if it.is_ascii_alphanumeric() { it } else { '-' }).collect();
    let numbered = (2..).map(|number| format!("{stem}-{number}"));
    [stem.clone()]
        .into_iter()
        .chain(numbered)
        .find(|id| !taken.contains(id))
        .unwrap_or(stem.clone())
}
