//! The gate, against real git and the real kernel.

mod checkouts;
mod commands;
mod comparisons;
mod frozen;
mod history;
mod isolation;
mod snapshots;
mod support;
