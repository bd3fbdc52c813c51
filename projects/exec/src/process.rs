//! The one way to run a program. Whatever it starts ends with it, and with Whetstone.

mod child;
mod keeper;
mod run;
mod usage;

pub use crate::os::resident_bytes;
pub use child::Child;
pub use keeper::CHANNEL_FD;
pub use run::{Exit, Output, Run, Stream};
pub use usage::Usage;
