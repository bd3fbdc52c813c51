//! All that differs between Linux and macOS.
//!
//! Each system has a `Confinement`, which holds a program to some [`Rules`], and the calls by which
//! a keeper holds a process tree.

#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
mod call;
mod descriptors;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(not(target_os = "linux"))]
mod macos;
mod rules;
#[cfg(any(test, not(target_os = "linux")))]
mod seatbelt;

pub(crate) use call::{Address, Answer, Call, FileUse, Referee};
pub(crate) use descriptors::close_descriptors_from;
#[cfg(target_os = "linux")]
pub use linux::*;
#[cfg(not(target_os = "linux"))]
pub use macos::*;
pub(crate) use rules::{Rules, Scope, is_within};
