//! What the tests of several crates share: scratch repositories, installed programs, waiting and
//! PostgreSQL.
//!
//! It imports no other crate of Whetstone, so any of them can use it in tests. Every function
//! panics when it cannot do its job, which fails the test.

mod each_store;
pub mod postgres;
mod programs;
mod scratch;
mod wait;

pub use each_store::WithStore;
pub use programs::{checkout, installed, is_running, signal, stdout};
pub use scratch::ScratchRepo;
pub use wait::{PATIENCE, wait_for, wait_until};
