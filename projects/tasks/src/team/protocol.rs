//! The one number by which a team's servers, workers and shifts know that they understand each other.

use std::cmp::Ordering;

use whetstone_core::{Code, Error, Result};

/// Raise this with any change to what they send each other, such as a new setting of the gate.
pub const NUMBER: u32 = 2;
/// What a Whetstone speaks that sends no number.
pub const UNNUMBERED: u32 = 1;
/// The HTTP header that carries it, in requests and in answers.
pub const HEADER: &str = "whetstone-protocol";

/// Fails unless the two numbers are the same, and says which side to upgrade.
pub fn require_same(server: u32, client: u32) -> Result<()> {
    let (code, older) = match client.cmp(&server) {
        Ordering::Equal => return Ok(()),
        Ordering::Less => (Code::WorkerTooOld, "on this machine"),
        Ordering::Greater => (Code::ServerTooOld, "on the server"),
    };
    let message = format!(
        "the server speaks protocol {server}, and this worker or shift speaks {client}. Upgrade Whetstone {older}."
    );
    Err(Error::new(code, message))
}
