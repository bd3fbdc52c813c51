//! Each page is a function from a visit and an address to what goes into the frame.

pub mod changes;
pub mod history;
pub mod landed;
mod landing;
pub mod log;
pub mod plugins;
mod proof;
pub mod report;
pub mod run;
pub mod runs;
pub mod shifts;
pub mod task;
pub mod tasks;
pub mod transcript;
