//! Everything that only Linux offers, with stand-ins for other systems.
//!
//! All functions but `ruleset`, `sandbox_support` and `resident_bytes` are called between `fork`
//! and `exec`, and so must not allocate.

mod descriptors;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(not(target_os = "linux"))]
mod portable;
mod rules;

pub(crate) use descriptors::close_descriptors_from;
#[cfg(target_os = "linux")]
pub use linux::*;
#[cfg(not(target_os = "linux"))]
pub use portable::*;
pub(crate) use rules::Rules;
pub use rules::Support;
