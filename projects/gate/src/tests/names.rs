//! The ids of tests.

pub use whetstone_ecosystem::names::{TestGlob, function_of};
