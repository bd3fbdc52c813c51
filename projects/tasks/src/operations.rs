//! What agents and people ask of tasks, a module for each request.
//!
//! `upkeep` is what every request begins with. `isolate`, `merged_by_hand`, `previous`, `undone` and
//! `waiting` are steps that several of them share.

pub mod aside;
pub mod check;
pub mod claim;
pub mod gates;
pub mod gc;
pub mod inspect;
pub mod isolate;
pub mod land;
pub mod list;
pub mod merged_by_hand;
pub mod note;
pub mod overview;
pub mod previous;
pub mod put;
pub mod refresh;
pub mod reject;
pub mod report;
pub mod review;
pub mod scrutiny;
pub mod submit;
pub mod undone;
pub mod unmerged;
pub mod upkeep;
pub mod waiting;
pub mod workflow;
