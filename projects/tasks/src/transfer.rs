//! Moving tasks between stores, and in from other trackers.

pub mod export;
pub mod import;

mod batch;
mod report;
