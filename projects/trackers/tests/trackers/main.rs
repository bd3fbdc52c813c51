//! Other trackers' files, in the forms that they are found in.

mod backlog;
mod beads;
mod mistakes;
mod plans;
mod project;
mod speckit;
mod taskmaster;
