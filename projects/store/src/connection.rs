//! What a kind of database has to offer.

use serde_json::Value;
use whetstone_core::Result;

use crate::timestamp::Timestamp;

/// What a transaction may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    Write,
}

/// One connection. Dropping it undoes an open transaction.
pub(crate) trait Connection: Send {
    /// Starts a transaction, and gives the database's time.
    fn begin(&self, access: Access) -> Result<Timestamp>;

    /// Ends a transaction. If that wrote, success means that its changes are kept.
    fn commit(&self, access: Access) -> Result<()>;

    /// Whether writers run side by side, and so must lock the rows that they read.
    fn locks_rows(&self) -> bool;

    /// Runs statements that take no parameters and give no rows.
    fn script(&self, sql: &str) -> Result<()>;

    /// Runs a statement, and tells how many rows it changed.
    fn execute(&self, sql: &str, params: &[Value]) -> Result<u64>;

    /// Runs a statement, and gives each row as an array.
    fn query(&self, sql: &str, params: &[Value]) -> Result<Vec<Value>>;

    /// Whether there is a table of this name.
    fn has_table(&self, name: &str) -> Result<bool>;

    /// Looks for damage, where the database leaves that to its users.
    fn check(&self) -> Result<()>;
}
