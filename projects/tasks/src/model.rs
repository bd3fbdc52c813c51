//! Plain data: what is kept about a task, and what may be said of it without a store.

pub mod contract;
pub mod criterion_id;
pub mod event;
pub mod evidence;
pub mod exam;
pub mod fit;
pub mod graph;
pub mod history;
pub mod ids;
pub mod limits;
pub mod outcome;
pub mod phase;
pub mod records;
pub mod token;
