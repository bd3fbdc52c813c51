//! The releases that have fixtures, and running a test on each.

use std::fs;

use serde_json::Value;

use crate::support::checkout;
use crate::support::postgres::SHARED;

/// A release, named by its commit.
#[derive(Clone, Copy, PartialEq)]
pub struct Release(&'static str);

pub const V0_1: Release = Release("b29e59e");
pub const V0_2: Release = Release("927d4c5");
pub const RELEASES: [Release; 2] = [V0_1, V0_2];

#[derive(Clone, Copy)]
pub enum Store {
    Sqlite,
    Postgres,
}

impl Release {
    #[track_caller]
    pub fn fixture(self, name: &str) -> String {
        let folder = checkout().join("projects/whetstone/tests/e2e/fixtures/release");
        fs::read_to_string(folder.join(self.0).join(name)).unwrap()
    }
}

impl Store {
    /// The URL of an empty database, for PostgreSQL.
    pub fn database(self) -> Option<String> {
        matches!(self, Self::Postgres).then(|| SHARED.database())
    }
}

pub fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Makes a test of each function for each of the fixtures that are named after it.
macro_rules! on_fixtures {
    ($($test:ident: $($fixture:ident),+;)+) => {
        $(mod $test {
            $(#[test] fn $fixture() { super::$test(crate::release::installation::$fixture()) })+
        })+
    };
}
pub(super) use on_fixtures;
