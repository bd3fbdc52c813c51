//! The services that a job starts with `docker compose up`.

use whetstone_core::Result;

use super::workflows::{Container, Step};
use crate::files::Files;
use crate::paths::join;
use crate::shell::{option, words};
use crate::yaml;

const USUAL_FILES: [&str; 4] =
    ["compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml"];

pub fn is_call(command: &str) -> bool {
    command.starts_with("docker compose ") || command.starts_with("docker-compose ")
}

/// Those that `step` starts from a published image. Others are the project itself.
pub fn services(step: &Step, files: &Files) -> Result<Vec<Container>> {
    let words = words(&step.run);
    let Some(up) = words.iter().position(|word| word == "up").filter(|_| is_call(&step.run)) else {
        return Ok(Vec::new());
    };
    let named = option(&step.run, "-f").or_else(|| option(&step.run, "--file"));
    let mut paths =
        named.iter().map(String::as_str).chain(USUAL_FILES).map(|it| join(&step.dir, it));
    let Some(path) = paths.find(|path| files.has(path)) else { return Ok(Vec::new()) };
    let file = yaml::parse(&files.read(&path)?).unwrap_or_default();
    let all = || file["services"].as_object().into_iter().flatten();
    let is_named = |name: &String| words[up..].contains(name);
    let starts_all = !all().any(|(name, _)| is_named(name));
    let started =
        all().filter(|(name, it)| (starts_all || is_named(name)) && it["build"].is_null());
    Ok(started
        .map(|(name, service)| Container::of(name, service, &[&service["environment"]]))
        .collect())
}
