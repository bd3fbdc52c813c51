//! Whetstone's database, and the one way to run a job.
//!
//! SQL is written once, for PostgreSQL, in the part of it that SQLite shares: `$1` for parameters,
//! `TEXT` and `BIGINT` for columns. On SQLite, `BIGSERIAL` is the row id.
//!
//! A statement may end in `FOR UPDATE` or `FOR UPDATE SKIP LOCKED`. That ending is left out where
//! no row needs locking: in a transaction that only reads, and on SQLite, which runs one writer at
//! a time.

pub mod jobs;

mod connection;
mod migrations;
mod pool;
mod postgres;
mod sqlite;
mod store;
mod timestamp;
mod transaction;

pub use sqlite::backup::Repair;
pub use store::Store;
pub use timestamp::Timestamp;
pub use transaction::{Json, Transaction};
