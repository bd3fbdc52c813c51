//! The jobs of GitHub's and GitLab's workflows.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;
use whetstone_core::text;

use crate::paths::join;
use crate::yaml::items;

/// Variables that repeat each other could come to any length.
const MAX_VALUE_BYTES: usize = 16 << 10;
/// GitHub's expression for a variable of the workflow or the job.
static OUTER_VARIABLE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$\{\{\s*env\.(\w+)\s*\}\}").expect("it is valid"));
static MATRIX_VALUE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$\{\{\s*matrix\.([\w-]+)\s*\}\}").expect("it is valid"));

#[derive(Clone, Default)]
pub struct Job {
    pub steps: Vec<Step>,
    pub services: Vec<Container>,
    pub is_on_linux: bool,
    /// Its settings other than its commands, one value on each line.
    pub settings: String,
    /// The versions of Python that it runs with.
    pub pythons: Vec<String>,
    /// The workflow of another repository that it leaves its work to.
    pub called: Option<String>,
}

#[derive(Clone, Default)]
pub struct Step {
    /// A script as the workflow has it, and later one command of that.
    pub run: String,
    pub dir: String,
    pub env: BTreeMap<String, String>,
    pub is_conditional: bool,
    /// Whether it is from a Makefile or a script that the step before it runs.
    pub is_nested: bool,
}

/// A service that runs beside a job.
#[derive(Clone)]
pub struct Container {
    /// The host by which the job reaches it, if that is not the loopback.
    pub name: String,
    /// The last part of the image's name, without its tag.
    pub image: String,
    pub env: BTreeMap<String, String>,
    /// The port that it has on the job's side, if that is given.
    pub port: Option<u16>,
}

impl Container {
    /// One as GitHub or Compose describes it, with the variables of each of `layers`.
    pub fn of(name: &str, service: &Value, layers: &[&Value]) -> Self {
        let outer_port = |mapping: &Value| mapping.as_str()?.rsplit(':').nth(1)?.parse().ok();
        let listed =
            layers.iter().flat_map(|it| items(it)).filter_map(|it| it.as_str()?.split_once('='));
        let mut env = variables(layers.iter().copied());
        env.extend(listed.map(|(name, value)| (name.to_owned(), value.to_owned())));
        Self {
            name: name.to_owned(),
            image: image_name(service["image"].as_str().unwrap_or_default()),
            env,
            port: items(&service["ports"]).iter().find_map(outer_port),
        }
    }
}

pub fn github(workflow: &Value) -> Vec<Job> {
    let job = |job: &Value| {
        let matrix = &job["strategy"]["matrix"];
        let step = |step: &Value| {
            let defaults = [job, workflow].map(|it| &it["defaults"]["run"]);
            let dir =
                [step].into_iter().chain(defaults).find_map(|it| it["working-directory"].as_str());
            Some(Step {
                run: with_one_set_of_packages(step["run"].as_str()?, matrix),
                // One that is worked out is mostly where the repository was checked out.
                dir: join("", dir.filter(|dir| !dir.contains('$')).unwrap_or_default()),
                env: variables([&workflow["env"], &job["env"], &step["env"]]),
                is_conditional: step.get("if").is_some(),
                is_nested: false,
            })
        };
        let services = job["services"].as_object().into_iter().flatten();
        let container = |(name, service): (&String, &Value)| {
            Container::of(name, service, &[&workflow["env"], &job["env"], &service["env"]])
        };
        let inputs: Vec<_> =
            items(&job["steps"]).iter().flat_map(|it| [&it["uses"], &it["with"]]).collect();
        let pythons = inputs
            .iter()
            .copied()
            .chain([matrix])
            .flat_map(|it| [&it["python-version"], &it["python"]]);
        let system = text_of(&job["runs-on"]);
        Job {
            steps: items(&job["steps"]).iter().filter_map(step).collect(),
            services: services.map(container).collect(),
            is_on_linux: !system.starts_with("windows") && !system.starts_with("macos"),
            pythons: pythons
                .flat_map(items)
                .filter_map(|it| Some(it.as_str()?.to_owned()))
                .collect(),
            settings: inputs.into_iter().map(text_of).collect(),
            called: job["uses"].as_str().filter(|it| !it.starts_with("./")).map(str::to_owned),
        }
    };
    workflow["jobs"].as_object().into_iter().flatten().map(|(_, it)| job(it)).collect()
}

/// `script`, in which pip installs the last release that `matrix` lists of each package.
fn with_one_set_of_packages(script: &str, matrix: &Value) -> String {
    let is_release = |value: &&str| {
        value.len() < 100 && !["main", "master", "dev", "://"].iter().any(|it| value.contains(it))
    };
    let chosen = |found: &Captures<'_>| {
        let mut values = items(&matrix[&found[1]]).iter().filter_map(Value::as_str);
        values.rfind(is_release).unwrap_or(&found[0]).to_owned()
    };
    let fill = |line| match str::contains(line, "pip install") {
        true => MATRIX_VALUE.replace_all(line, chosen),
        false => line.into(),
    };
    script.split_inclusive('\n').map(fill).collect()
}

pub fn gitlab(pipeline: &Value) -> Vec<Job> {
    let job = |job: &Value| {
        let templates =
            items(&job["extends"]).iter().filter_map(|name| pipeline.get(name.as_str()?));
        // The last one that has a key decides it.
        let layers: Vec<_> =
            [pipeline, &pipeline["default"]].into_iter().chain(templates).chain([job]).collect();
        let setting =
            |key| layers.iter().rev().find_map(|layer| layer.get(key)).unwrap_or(&Value::Null);
        let env = variables(layers.iter().map(|layer| &layer["variables"]));
        let service = |service: &Value| {
            let image =
                image_name(service.as_str().or(service["name"].as_str()).unwrap_or_default());
            let name = service["alias"].as_str().unwrap_or(&image).to_owned();
            Container { name, image, env: env.clone(), port: None }
        };
        let run = text_of(setting("before_script")) + &text_of(setting("script"));
        (!setting("script").is_null()).then(|| Job {
            services: items(setting("services")).iter().map(service).collect(),
            steps: vec![Step { run, env: env.clone(), ..Step::default() }],
            is_on_linux: true,
            settings: text_of(setting("image")),
            ..Job::default()
        })
    };
    let entries = pipeline.as_object().into_iter().flatten();
    entries
        .filter(|(name, it)| !name.starts_with('.') && it.is_object())
        .filter_map(|(_, it)| job(it))
        .collect()
}

/// Every scalar in `value`, one on each line.
pub fn text_of(value: &Value) -> String {
    match value {
        Value::String(text) => format!("{text}\n"),
        Value::Array(items) => items.iter().map(text_of).collect(),
        Value::Object(fields) => fields.values().map(text_of).collect(),
        _ => String::new(),
    }
}

fn variables<'a>(layers: impl IntoIterator<Item = &'a Value>) -> BTreeMap<String, String> {
    let entries = layers.into_iter().filter_map(Value::as_object).flatten();
    let mut known = BTreeMap::<String, String>::new();
    for (name, value) in entries.filter_map(|(name, value)| Some((name, value.as_str()?))) {
        let outer = |it: &Captures<'_>| known.get(&it[1]).cloned().unwrap_or(it[0].to_owned());
        let value = OUTER_VARIABLE.replace_all(value, outer);
        known.insert(name.clone(), text::clip(&value, MAX_VALUE_BYTES));
    }
    known
}

fn image_name(image: &str) -> String {
    let untagged = image.split([':', '@']).next().unwrap_or_default();
    untagged.rsplit('/').next().unwrap_or_default().to_owned()
}
