//! Bearer tokens. Each is random and long, so a plain digest keeps it safe in the store.

use whetstone_core::{Code, Digest, Error, Result, text};

use crate::db::{self, Db};
pub use crate::model::token::{Role, Token};
use crate::tasks::Tasks;

/// Makes a token and gives its secret, which cannot be had again. A revoked name may be reused.
pub fn create(tasks: &Tasks, name: &str, role: Role) -> Result<String> {
    let allowed = |letter: char| letter.is_ascii_alphanumeric() || "_-.@".contains(letter);
    if !(1..=64).contains(&name.len()) || !name.chars().all(allowed) {
        return Err(Error::invalid_arguments(format!(
            "name: {:?} is not a valid name. Use 1 to 64 letters, digits, '_', '-', '.' and '@'.",
            text::clip(name, 100)
        )));
    }
    let [first, second] = [(); 2].map(|()| uuid::Uuid::new_v4().simple());
    let secret = format!("wst_{first}{second}");
    let add = |db: &Db| db.add_token(name, &Digest::of(&secret), role);
    if !db::write(&tasks.store, None, add)? {
        let message = format!(
            "a token named {name:?} exists already. Revoke it first, or choose another name."
        );
        return Err(Error::new(Code::AlreadyExists, message));
    }
    Ok(secret)
}

/// Stops a token from working, from the next request on.
pub fn revoke(tasks: &Tasks, name: &str) -> Result<()> {
    if db::write(&tasks.store, None, |db| db.revoke_token(name))? {
        return Ok(());
    }
    // It does not repeat the name, which may be a token that was given in its place.
    let tokens = list(tasks)?;
    let nearest = text::nearest(name, tokens.iter().map(|token| &*token.name));
    Err(Error::new(Code::NotFound, format!("no token has that name. {nearest}")))
}

/// Every token, by name.
pub fn list(tasks: &Tasks) -> Result<Vec<Token>> {
    tasks.read(|db| db.tokens())
}

/// The token whose secret this is, unless there is none or it has been revoked.
pub fn authenticate(tasks: &Tasks, secret: &str) -> Result<Option<Token>> {
    tasks.read(|db| db.live_token(&Digest::of(secret)))
}
