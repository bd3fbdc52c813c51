//! What a task asks for. A contract is stored once and never rewritten.

use std::collections::HashSet;
use std::num::NonZeroU32;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use whetstone_core::settings::{
    Check, CheckId, Command, Gate, Globs, Pattern, ReportFormat, default_timeout,
};
use whetstone_core::{Code, Digest, Error, Result, canonical_json};
use whetstone_gate::Named;

use super::criterion_id::{Added, CriterionId};
use super::ids::TaskId;
use super::limits;

pub(crate) const SCHEMA: &str = "whetstone.contract/1";

/// One version of a task. `Text` is the type of its long texts, which a compact view leaves out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(description = "What one version of a task asks for.")]
pub struct Contract<Text = String> {
    /// Always `whetstone.contract/1`.
    pub schema: String,
    /// The task.
    pub task: TaskId,
    /// From 1.
    pub version: u32,
    /// One line.
    pub title: String,
    /// What to do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt: Option<Text>,
    /// What must hold.
    pub criteria: Vec<Criterion>,
    /// For whoever does the work.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub profile: Option<Role<Text>>,
    /// For whoever reviews it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verifier: Option<Role<Text>>,
    /// The tests that it is meant to change or remove.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changes_tests: Vec<String>,
}

/// Who should act, and how.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Role<Text = String> {
    /// A short name.
    #[schemars(description = "")]
    pub name: String,
    /// How to act.
    #[schemars(description = "")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instructions: Option<Text>,
}

/// Something that must hold. With `run` or `tests` the gate decides it, and otherwise a reviewer does.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(description = "")]
pub struct Criterion {
    /// Default: c1, c2, ...
    #[serde(default)]
    pub id: String,
    /// What must hold.
    #[schemars(description = "")]
    pub text: String,
    /// Shell command that must exit 0. Without it a reviewer decides.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<String>,
    /// Regex that its output must match.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub must_match: Option<String>,
    /// Default 600.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_s: Option<NonZeroU32>,
    /// The format of its test report.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(description = "")]
    pub report: Option<ReportFormat>,
    /// Instead of run: globs of the gate's tests that must pass.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tests: Vec<String>,
}

/// A contract in the form that is stored, which no later version of Whetstone rewrites.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Sealed {
    pub digest: Digest,
    pub canonical: String,
}

impl Contract {
    /// The first version of a task, with nothing in it yet.
    pub(crate) fn blank(task: TaskId) -> Self {
        let (title, prompt, criteria, profile, verifier, changes_tests) = Default::default();
        Self {
            schema: SCHEMA.into(),
            task,
            version: 1,
            title,
            prompt,
            criteria,
            profile,
            verifier,
            changes_tests,
        }
    }

    /// Checks the contract and fixes its bytes. An error begins with the field at fault.
    pub(crate) fn seal(&self) -> Result<Sealed> {
        limits::check_text("title", &self.title, limits::TITLE_BYTES)?;
        for (field, role) in [("profile.name", &self.profile), ("verifier.name", &self.verifier)] {
            if let Some(role) = role {
                limits::check_text(field, &role.name, limits::NAME_BYTES)?;
            }
        }
        limits::check_count("criteria", self.criteria.len(), limits::CRITERIA)?;
        check_globs(&self.changes_tests)
            .map_err(|cause| Error::invalid_arguments(format!("changes_tests: {cause}.")))?;
        let mut taken = HashSet::new();
        for (index, criterion) in self.criteria.iter().enumerate() {
            criterion.check(&mut taken).map_err(|(field, cause)| {
                Error::invalid_arguments(format!("criteria[{index}].{field}: {cause}."))
            })?;
        }
        let canonical = canonical_json(self)?;
        if canonical.len() > limits::CONTRACT_BYTES {
            return Err(Error::invalid_arguments(format!(
                "prompt: the task takes {} bytes, and the limit is 1 MiB. Put long text in a file of \
                 the repository, and name that file.",
                canonical.len()
            )));
        }
        Ok(Sealed { digest: Digest::of(&canonical), canonical })
    }

    /// The text that a list's `query` is looked for in.
    pub(crate) fn words(&self) -> String {
        let own = [self.task.as_str(), &self.title, self.prompt.as_deref().unwrap_or_default()];
        let all = own.into_iter().chain(self.criteria.iter().map(|criterion| &*criterion.text));
        all.collect::<Vec<_>>().join("\n").replace('\0', "").to_lowercase()
    }
}

impl Sealed {
    /// The contract, unless its bytes have changed since it was sealed.
    pub fn open(&self) -> Result<Contract> {
        let contract = serde_json::from_str(&self.canonical).ok();
        contract.filter(|_| Digest::of(&self.canonical) == self.digest).ok_or_else(|| {
            let message = format!("a contract does not match its digest, {}.", self.digest);
            Error::new(Code::StateDamaged, message)
        })
    }
}

impl Criterion {
    /// The gate's checks, as the criteria that they are for every task.
    pub(crate) fn of_gate(gate: &Gate) -> impl Iterator<Item = Self> {
        gate.checks.iter().map(|check| Self {
            id: CriterionId::Gate(check.id.as_str().to_owned()).to_string(),
            text: format!("The check {} passes.", check.id.as_str()),
            run: Some(check.run.as_str().to_owned()),
            must_match: check.must_match.as_ref().map(|pattern| pattern.as_str().to_owned()),
            timeout_s: Some(check.timeout_s),
            report: check.report,
            tests: Vec::new(),
        })
    }

    /// Its id, as evidence has it.
    pub fn name(&self) -> CriterionId {
        self.id.as_str().into()
    }

    /// Whether the gate decides it, and not a reviewer.
    pub fn is_automatic(&self) -> bool {
        self.run.is_some() || !self.tests.is_empty()
    }

    /// What the gate is asked, as evidence shows it.
    pub fn asked(&self) -> Option<String> {
        let tests =
            || (!self.tests.is_empty()).then(|| format!("# the tests {}", self.tests.join(", ")));
        self.run.clone().or_else(tests)
    }

    /// The tests that it names, as the gate takes them, if it names any.
    pub fn as_named(&self) -> Option<Named<'_>> {
        (!self.tests.is_empty()).then(|| Named { criterion: &self.id, globs: &self.tests })
    }

    /// Its command as the gate takes one, if it has a command.
    pub fn as_check(&self) -> Option<Result<Check>> {
        let check = |run: &String| {
            let must_match = self.must_match.clone().map(Pattern::try_from).transpose();
            Ok(Check {
                id: self.id.clone().try_into().map_err(Error::internal)?,
                run: run.clone().try_into().map_err(Error::internal)?,
                timeout_s: self.timeout_s.unwrap_or_else(default_timeout),
                must_match: must_match.map_err(Error::internal)?,
                report: self.report,
                report_files: Globs::default(),
                dir: None,
                setup: None,
                cache_key: Globs::default(),
                inputs: Globs::default(),
                network: false,
            })
        };
        self.run.as_ref().map(check)
    }

    /// Gives each criterion that has no id the first of `cN`, from its position on, that is free.
    pub(crate) fn name_all(criteria: &mut [Self]) {
        let mut taken: HashSet<_> = criteria.iter().map(|criterion| criterion.id.clone()).collect();
        for (index, criterion) in criteria.iter_mut().enumerate().take(limits::CRITERIA) {
            if criterion.id.is_empty() {
                let mut ids = (index + 1..).map(|number| format!("c{number}"));
                criterion.id = ids.find(|id| taken.insert(id.clone())).unwrap_or_default();
            }
        }
    }

    fn check<'a>(&'a self, taken: &mut HashSet<&'a str>) -> Result<(), (&'static str, String)> {
        let id = &self.id;
        CheckId::try_from(id.clone()).map_err(|cause| ("id", cause))?;
        if id.parse().is_ok_and(Added::is_reserved) {
            return Err((
                "id",
                format!(
                    "{id:?} is reserved for a criterion that Whetstone adds. Choose another id"
                ),
            ));
        }
        if !taken.insert(id) {
            return Err(("id", format!("two criteria have the id {id:?}")));
        }
        if self.text.trim().is_empty() {
            return Err(("text", "say what must hold".into()));
        }
        if let Some(pattern) = &self.must_match {
            Pattern::try_from(pattern.clone())
                .map_err(|cause| ("must_match", cause.to_string()))?;
        }
        check_globs(&self.tests).map_err(|cause| ("tests", cause))?;
        match &self.run {
            Some(_) if !self.tests.is_empty() => {
                Err(("tests", "give run or tests, not both".into()))
            }
            Some(run) => {
                Command::try_from(run.clone()).map(drop).map_err(|why| ("run", why.into()))
            }
            None if self.must_match.is_none()
                && self.timeout_s.is_none()
                && self.report.is_none() =>
            {
                Ok(())
            }
            None => Err(("run", "must_match, timeout_s and report need a command".into())),
        }
    }
}

fn check_globs(globs: &[String]) -> Result<(), String> {
    if globs.len() > limits::TEST_GLOBS {
        return Err(format!(
            "{} globs are too many. The limit is {}",
            globs.len(),
            limits::TEST_GLOBS
        ));
    }
    match globs.iter().all(|glob| !glob.trim().is_empty() && glob.len() <= limits::TITLE_BYTES) {
        true => Ok(()),
        false => Err(format!("a glob must have 1 to {} bytes", limits::TITLE_BYTES)),
    }
}
