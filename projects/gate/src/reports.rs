//! Reading what a test runner reports.

pub use whetstone_ecosystem::reader::Reader;
pub use whetstone_ecosystem::report::{Report, Status, Unusable};
