//! `.whetstone/config.toml`. Every value is checked as it is read, so an error can name the line.

mod evolve;
mod forge;
mod pattern;
mod sandbox;
mod values;
mod work;

use std::collections::{BTreeMap, HashSet};
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Deserializer, Serialize};

use crate::error::{Error, Result};
use crate::{files, text};
pub use evolve::{BuiltInMetric, Direction, Evolve, Guard, Percent};
pub use forge::{Forge, ForgeKind, ForgeUrl, IssueLabel, RepoName};
pub use pattern::Pattern;
pub use sandbox::{Network, Sandbox};
use values::positive;
pub use values::{CheckId, Command, Globs, InnerPath, VariableName, default_timeout};
pub use work::{Dollars, Host, Reviewer, Span, Work};

/// The path of the settings, from the root of a workspace.
pub const PATH: &str = ".whetstone/config.toml";

/// The whole file. A missing file, section or key takes its default.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// `[server]`.
    pub server: Server,
    /// `[plugins]`.
    pub plugins: Plugins,
    /// `[tasks]`.
    pub tasks: Tasks,
    /// `[gate]`.
    pub gate: Gate,
    /// `[sandbox]`.
    pub sandbox: Sandbox,
    /// `[evolve]`.
    pub evolve: Evolve,
    /// `[work]`.
    pub work: Work,
    /// `[forge]`.
    pub forge: Forge,
}

impl Settings {
    /// Reads the settings at `path`.
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(&files::read_text(path)?.unwrap_or_default(), path)
    }

    /// Parses `text`, naming `path` in any error.
    pub fn parse(text: &str, path: &Path) -> Result<Self> {
        toml::from_str(text).map_err(|error| {
            let line = text::line_at(text, error.span().map_or(0, |span| span.start));
            Error::config_invalid(path, line, error.message())
        })
    }
}

/// What the server offers.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Server {
    /// The groups of tools to list.
    pub toolsets: Vec<Toolset>,
}

impl Default for Server {
    fn default() -> Self {
        Self { toolsets: vec![Toolset::Plugins, Toolset::Tasks, Toolset::Evolve] }
    }
}

/// A group of tools.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Toolset {
    /// `cordis_*`.
    Plugins,
    /// `task_*` and `workflow_get`.
    Tasks,
    /// `swarm_*`.
    Evolve,
}

/// Where plugins live, and their limits.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Plugins {
    /// The scope that is kept in git.
    pub project_dir: InnerPath,
    /// The scope that git ignores.
    pub scratch_dir: InnerPath,
    /// How long one plugin may take to load.
    pub load_timeout_s: NonZeroU32,
    /// Past this much memory the host is replaced, and at twice as much it is killed.
    pub memory_mb: NonZeroU32,
}

impl Default for Plugins {
    fn default() -> Self {
        Self {
            project_dir: InnerPath(PathBuf::from(".whetstone")),
            scratch_dir: InnerPath(PathBuf::from("out/mcp_cordis")),
            load_timeout_s: positive(10),
            memory_mb: positive(512),
        }
    }
}

/// Settings for claims.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Tasks {
    /// How long a claim lasts after its holder's last call.
    pub lease_s: NonZeroU32,
}

impl Default for Tasks {
    fn default() -> Self {
        Self { lease_s: positive(1800) }
    }
}

/// The checks that every candidate must pass.
///
/// Newer settings are not serialized while unset, so that stored digests stay valid.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Gate {
    /// Runs before the checks.
    pub setup: Option<Command>,
    /// Directories that are kept between checkouts.
    pub cache: Vec<InnerPath>,
    /// Paths that a candidate may not change unnoticed, besides the settings.
    pub protected: Globs,
    /// The tests, and what configures their runner.
    #[serde(skip_serializing_if = "Globs::is_empty")]
    pub tests: Globs,
    /// The files that `setup` depends on. While they are the same, its output is used again.
    #[serde(skip_serializing_if = "Globs::is_empty")]
    pub cache_key: Globs,
    /// Whether a task needs a review unless one of its criteria fails on the base.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub require_proof: bool,
    /// The branch that tasks land on as the last step of their acceptance.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub land_on: Option<String>,
    /// The size of the largest new file that a candidate may have.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_file_mb: Option<NonZeroU32>,
    /// The most new files that a candidate may have.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_new_files: Option<NonZeroU32>,
    /// Ignored files of the user's checkout, which every other checkout gets a copy of.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub copy: Vec<InnerPath>,
    /// Variables for the setup, the services and the checks.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub env: BTreeMap<VariableName, String>,
    /// `[[gate.service]]`.
    #[serde(rename = "service", deserialize_with = "distinct_services")]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub services: Vec<Service>,
    /// `[[gate.check]]`.
    #[serde(rename = "check", deserialize_with = "distinct_checks")]
    pub checks: Vec<Check>,
}

/// One command of the gate.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Check {
    /// Its name in evidence.
    pub id: CheckId,
    /// Run by `sh -c` in `dir`.
    pub run: Command,
    /// The folder of its project, if that is not the top of the checkout.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "folder")]
    pub dir: Option<InnerPath>,
    /// Runs in `dir` before the checks. It serves every check in that folder or below it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub setup: Option<Command>,
    /// The files that its `setup` depends on.
    #[serde(default, skip_serializing_if = "Globs::is_empty")]
    pub cache_key: Globs,
    /// The only files that it may read, from the top of the repository. With none, it gets all.
    #[serde(default, skip_serializing_if = "Globs::is_empty")]
    pub inputs: Globs,
    /// How long it may take.
    #[serde(default = "default_timeout")]
    pub timeout_s: NonZeroU32,
    /// Must be found in its output, so that a run that skips everything does not pass.
    pub must_match: Option<Pattern>,
    /// The format of its runner's report. With one, each test gets a verdict of its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub report: Option<ReportFormat>,
    /// Where in the checkout the runner writes its report, if not to `$WHETSTONE_REPORTS`.
    #[serde(default, skip_serializing_if = "Globs::is_empty")]
    pub report_files: Globs,
    /// Whether it may use the network, whatever `sandbox.network` says.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub network: bool,
}

/// A program that runs beside the checks, such as a database.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Service {
    /// Its name in messages.
    pub id: CheckId,
    /// Run by `sh -c` at the top of the checkout. It must stay in the foreground.
    pub run: Command,
    /// Succeeds once the service can be used.
    pub ready: Option<Command>,
    /// How long it may take to get ready.
    #[serde(default = "Service::default_timeout")]
    pub timeout_s: NonZeroU32,
}

impl Service {
    fn default_timeout() -> NonZeroU32 {
        positive(60)
    }
}

impl Check {
    /// Its folder, which is empty for the top of the checkout.
    pub fn folder(&self) -> &Path {
        self.dir.as_ref().map_or(Path::new(""), AsRef::as_ref)
    }

    /// Whether its report gives the result of each test.
    pub fn reports_tests(&self) -> bool {
        self.report.is_some_and(|format| format != ReportFormat::Findings)
    }
}

/// How a test runner or a checker reports.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    schemars::JsonSchema,
    strum::Display,
    strum::EnumString,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[schemars(description = "")]
pub enum ReportFormat {
    /// JUnit's XML.
    Junit,
    /// What `cargo test` prints.
    Libtest,
    /// What `go test -json` prints.
    Go,
    /// What `jest --json` writes.
    Jest,
    /// The Test Anything Protocol.
    Tap,
    /// What `python -m unittest -v` or Django's `test -v 2` prints.
    Unittest,
    /// What a linter, a formatter or a type checker finds.
    Findings,
}

/// `"."` is the top of the checkout, as no `dir` is.
fn folder<'de, D: Deserializer<'de>>(source: D) -> Result<Option<InnerPath>, D::Error> {
    let typed = Option::<PathBuf>::deserialize(source)?.filter(|path| path != Path::new("."));
    typed.map(InnerPath::try_from).transpose().map_err(serde::de::Error::custom)
}

fn distinct_checks<'de, D: Deserializer<'de>>(source: D) -> Result<Vec<Check>, D::Error> {
    let checks = Vec::<Check>::deserialize(source)?;
    require_distinct("checks", checks.iter().map(|check| &check.id)).map(|()| checks)
}

fn distinct_services<'de, D: Deserializer<'de>>(source: D) -> Result<Vec<Service>, D::Error> {
    let services = Vec::<Service>::deserialize(source)?;
    require_distinct("services", services.iter().map(|service| &service.id)).map(|()| services)
}

fn require_distinct<'a, E: serde::de::Error>(
    things: &str,
    mut ids: impl Iterator<Item = &'a CheckId>,
) -> Result<(), E> {
    let mut seen = HashSet::new();
    match ids.find(|id| !seen.insert(id.as_str())) {
        Some(id) => Err(E::custom(format!("two {things} have the id {:?}", id.as_str()))),
        None => Ok(()),
    }
}
