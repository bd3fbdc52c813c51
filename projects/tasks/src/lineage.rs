//! What a candidate is judged against, and whose work it holds.
//!
//! `gather` reads its `origins` from the store. From those and from git, `base` finds the commit to
//! compare it with, and `carried` finds other tasks' work in it that was never accepted.

pub mod base;
pub mod gather;
pub mod origins;
pub mod rejected;

mod carried;
