//! Maven's and Gradle's build files.

use std::sync::LazyLock;

use quick_xml::events::Event;
use regex::Regex;
use whetstone_core::Result;

use crate::files::{Files, file_name};
use crate::paths::parents;
use crate::syntax::is_among;

pub const NAMES: [&str; 5] =
    ["pom.xml", "settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts"];

/// The parts of a POM that only name things, or list dependencies.
const DESCRIPTIVE: &str = "dependencies dependencyManagement name description url scm licenses \
                           developers contributors organization issueManagement ciManagement \
                           distributionManagement inceptionYear";

/// A line of Gradle's that is a comment, a dependency or a version.
static HARMLESS: LazyLock<Regex> = LazyLock::new(|| {
    let coordinates = r#"(["']([\w.:@+-]|\$\{[\w.]+\}|\$)+["']|libs[\w.]+)"#;
    let scope = r"\w*([iI]mplementation|[aA]pi|[cC]ompileOnly|[rR]untimeOnly)";
    let dependency = format!(r"{scope}[ (]+((platform|project|kotlin)\()?{coordinates}\)*");
    let version = r#"(val |def )?[\w.]*[vV]ersion *=? *["']?[\w.+-]+["']?|distribution(Url|Sha256Sum)=(https\\?://services\.gradle\.org/[\w./-]+|\w+)"#;
    Regex::new(&format!(r"^(|(//|#)[^*\\]*|{dependency}|{version})$")).expect("it is valid")
});
static PLUGIN_VERSION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#" version[ (]["'][\w.-]+["']\)?"#).expect("it is valid"));

/// A build file without its dependencies, versions and comments.
pub fn essence(name: &str, text: &str) -> Option<String> {
    if name == "pom.xml" {
        return Some(essence_of_pom(text).unwrap_or_else(|| text.to_owned()));
    }
    let is_gradles = [".gradle", ".gradle.kts", "gradle.properties", "gradle-wrapper.properties"];
    let lines = text.lines().map(str::trim).filter(|line| !HARMLESS.is_match(line));
    let lines = lines.map(|line| PLUGIN_VERSION.replace(line, "") + "\n");
    is_gradles.iter().any(|end| name.ends_with(end)).then(|| lines.collect())
}

fn essence_of_pom(text: &str) -> Option<String> {
    let (mut xml, mut open, mut kept) =
        (quick_xml::Reader::from_str(text), Vec::new(), String::new());
    xml.config_mut().expand_empty_elements = true;
    loop {
        let event = xml.read_event().ok()?;
        if let Event::Start(element) = &event {
            open.push(element.local_name().into_inner().to_owned());
        }
        let is_version = |name: &String| name.to_ascii_lowercase().ends_with("version");
        let is_left_out = open.get(1).is_some_and(|part| is_among(part, DESCRIPTIVE))
            || open.last().is_some_and(is_version);
        let piece = match &event {
            Event::Start(element) => format!("<{}>", &**element),
            Event::End(_) => format!("</{}>", open.pop()?),
            Event::Text(text) => text.trim().to_owned(),
            Event::Comment(_) => continue,
            Event::Eof => return Some(kept),
            other => format!("{other:?}"),
        };
        kept.extend((!is_left_out).then_some(piece));
    }
}

/// Whether the build of `files` has the project in `dir` as a module.
pub fn has_module(files: &Files, dir: &str) -> Result<bool> {
    let has = |name: &str| files.has(&format!("{dir}/{name}"));
    if has("pom.xml") && files.has("pom.xml") {
        for outer in parents(dir) {
            let module = format!("{}</module>", file_name(dir));
            if files.within(outer).read("pom.xml")?.replace("/</", "</").contains(&module) {
                return Ok(true);
            }
        }
        return Ok(false);
    }
    let is_gradle_build = files.has("settings.gradle") || files.has("settings.gradle.kts");
    let is_build_logic = dir.split('/').any(|part| is_among(part, "buildSrc build-logic"));
    Ok(is_build_logic
        || (is_gradle_build && !has("settings.gradle") && !has("settings.gradle.kts")))
}
