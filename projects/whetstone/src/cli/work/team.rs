//! Connecting a shift, or its report, to a team's servers.

use whetstone_core::{Code, Error, Result};
use whetstone_server::bridge::{Client, ShiftClient};

/// A client for `servers`, if any are named, with the tokens in the environment.
pub fn connect(servers: &[String]) -> Result<Option<ShiftClient>> {
    if servers.is_empty() {
        return Ok(None);
    }
    let client = |variable| {
        let token = std::env::var(variable).ok().filter(|token| !token.trim().is_empty());
        token.map(|token| Client::new(servers, &token)).transpose()
    };
    let agent = client("WHETSTONE_TOKEN")?.ok_or_else(|| {
        let message = "--server needs a token in WHETSTONE_TOKEN. Create one with \
                       `whetstone token create NAME --role agent`.";
        Error::new(Code::Unauthorized, message)
    })?;
    Ok(Some(ShiftClient { agent, reviewer: client("WHETSTONE_REVIEWER_TOKEN")? }))
}
