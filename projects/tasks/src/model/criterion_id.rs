//! The name of a criterion, which also says where the criterion comes from.

use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};
use whetstone_gate::CommandId;

/// Names a criterion in evidence, waivers and reviews. As text it is `c1`, `gate:unit` or `review`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub enum CriterionId {
    /// One of a task's contract.
    Own(String),
    /// A check of the gate.
    Gate(String),
    /// A question for a reviewer, which Whetstone added.
    Added(Added),
}

/// A criterion for a reviewer, which Whetstone adds where commands alone would prove too little.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Added {
    /// Nothing shows that the change does what was asked.
    Review,
    /// The change touches protected paths.
    Protected,
    /// The change removes or breaks existing tests.
    Tests,
    /// An agent has weakened the task's criteria.
    Revised,
    /// The change holds another task's work, which was never accepted.
    Carried,
    /// The tests of an examiner must pass. The gate decides this one.
    Exam,
    /// The worker says that one of those tests is wrong.
    Dispute,
    /// The worker says that it did only part of the task.
    LeftOut,
}

impl Added {
    /// Whether no task may have a criterion of this name. One that has any other name gets no exam.
    pub(crate) fn is_reserved(self) -> bool {
        !matches!(self, Self::Exam | Self::Dispute)
    }
}

impl CriterionId {
    /// Whether, in a shift, only a person may pass it.
    pub fn needs_person(&self) -> bool {
        matches!(self, Self::Added(added) if !matches!(added, Added::Review | Added::Exam | Added::Dispute))
    }

    /// The name under which the gate reports its command.
    pub(crate) fn command(&self) -> CommandId {
        match self {
            Self::Gate(check) => CommandId::Gate(check.clone()),
            other => CommandId::Task(other.to_string()),
        }
    }
}

impl From<&str> for CriterionId {
    fn from(text: &str) -> Self {
        match CommandId::from(text) {
            CommandId::Gate(check) => Self::Gate(check),
            CommandId::Task(id) => id.parse().map_or(Self::Own(id), Self::Added),
        }
    }
}

impl From<String> for CriterionId {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl From<CriterionId> for String {
    fn from(id: CriterionId) -> Self {
        id.to_string()
    }
}

impl From<Added> for CriterionId {
    fn from(added: Added) -> Self {
        Self::Added(added)
    }
}

impl fmt::Display for CriterionId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Own(id) => id.fmt(formatter),
            Self::Gate(_) => self.command().fmt(formatter),
            Self::Added(added) => added.fmt(formatter),
        }
    }
}

impl JsonSchema for CriterionId {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        String::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        String::json_schema(generator)
    }
}
