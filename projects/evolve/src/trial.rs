//! Judging a candidate: its checks, the metric, the guards and the holdout.
//!
//! `judge` has those steps in their order. They reach the outside only through a `lab::Lab`, which
//! is `machine::Machine` but in tests.

pub mod findings;
pub mod judge;
pub mod lab;
pub mod machine;
pub mod pairs;
pub mod parent;

mod checks;
mod guards;
mod holdout;
mod output;
#[cfg(test)]
mod tests;
