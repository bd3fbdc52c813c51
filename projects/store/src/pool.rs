//! A bounded set of connections.
//!
//! The pool holds slots, and whoever takes an empty one opens its connection. Left to `r2d2`, a
//! failure to connect would be retried in the background and then reported without its code.

use std::convert::Infallible;
use std::time::Duration;

use whetstone_core::{Error, Result};

use crate::connection::Connection;

/// PostgreSQL allows a hundred connections by default, and a team has several servers.
const SIZE: u32 = 10;
const LONGEST_WAIT: Duration = Duration::from_secs(120);

pub(crate) type Pool = r2d2::Pool<Slots>;
pub(crate) type Slot = Option<Box<dyn Connection>>;

pub(crate) fn new() -> Result<Pool> {
    let builder = Pool::builder().max_size(SIZE).max_lifetime(None).idle_timeout(None);
    builder.connection_timeout(LONGEST_WAIT).build(Slots).map_err(Error::internal)
}

pub(crate) struct Slots;

impl r2d2::ManageConnection for Slots {
    type Connection = Slot;
    type Error = Infallible;

    fn connect(&self) -> Result<Slot, Infallible> {
        Ok(None)
    }

    fn is_valid(&self, _: &mut Slot) -> Result<(), Infallible> {
        Ok(())
    }

    fn has_broken(&self, _: &mut Slot) -> bool {
        false
    }
}
