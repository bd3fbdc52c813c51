//! Whether the forge can be reached, and its token has the rights for `whetstone work --issues`.

use whetstone_core::{Cancel, Result, Workspace};
use whetstone_forge::{Address, Connection, TOKEN_VARIABLE, Token};
use whetstone_gate::Frozen;

use super::finding::{Finding, Subject};

/// Nothing, unless `[forge]` or Whetstone's own variable shows that the user means to use one.
pub fn examine(workspace: &Workspace) -> Option<Finding> {
    let settings = Frozen::load(workspace).ok().flatten().unwrap_or_default().forge;
    if settings.is_unset() && std::env::var_os(TOKEN_VARIABLE).is_none() {
        return None;
    }
    let check = || -> Result<String> {
        let address = Address::of(workspace, &settings)?;
        let token = Token::find(&address)?;
        let connection = Connection::open(workspace, address, token, &Cancel::new())?;
        connection.check_for_issues()?;
        let page = connection.address.page();
        Ok(format!("The token can push, comment and open pull requests on {page}."))
    };
    Some(check().map_or_else(|error| Subject::Forge.error(error), |it| Subject::Forge.ok(it)))
}
