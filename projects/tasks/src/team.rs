//! What a team adds: tokens for those who call its servers, and workers that judge their commits.

pub mod bridge;
pub mod origin;
pub mod protocol;
pub mod shift;
pub mod tokens;
pub mod upload;
pub mod worker;

mod old_refs;
