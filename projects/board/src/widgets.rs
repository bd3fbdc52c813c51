//! The pieces of HTML that pages are made of. They read nothing: they render what they are given.

pub mod chart;
pub mod checks;
pub mod diff;
pub mod forms;
pub mod log;
pub mod paging;
pub mod parts;
pub mod states;
