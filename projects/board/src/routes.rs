//! HTTP: who is let in, and which function answers.

mod guard;
pub mod local;
mod table;
pub mod team;
