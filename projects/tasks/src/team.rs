//! What a team adds: tokens for those who call its servers, and workers that verify their commits.

pub mod bridge;
pub mod shift;
pub mod tokens;
pub mod worker;
