//! Whetstone's database, and the one way to run a job.
//!
//! SQL is written once, for PostgreSQL, in the part of it that SQLite shares: `$1` for parameters,
//! `TEXT` and `BIGINT` for columns. SQLite runs one writer at a time, so there `FOR UPDATE` and
//! `SKIP LOCKED` are left out, and `BIGSERIAL` is the row id.

pub mod jobs;

mod connection;
mod migrations;
mod pool;
mod postgres;
mod sqlite;
mod store;
mod timestamp;
mod transaction;

pub use store::Store;
pub use timestamp::Timestamp;
pub use transaction::{Json, Transaction};
