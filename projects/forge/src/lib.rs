//! Issues in, pull requests out, on GitHub and Gitea.
//!
//! Each layer imports only those before it:
//!
//! 1. A [`Connection`] reaches the forge: its API through `http` and `api`, and its git through `remote`.
//! 2. `intake` reads what people wrote there, of which only what is `visible` to a writer counts.
//!    `description`, `comments` and `requests` have all that Whetstone writes.
//! 3. A `ticket` records what has been done about one issue, and a `visit` does what is missing.
//! 4. `watch` says which issues need a visit, and `liaison` keeps it going while agents work.
//! 5. A [`Shift`] gives the issues' tasks to `whetstone_work` as its `queue`.
//!
//! [`Publication`] is the way to a pull request for local tasks, and [`annotations`] is for CI.

pub mod annotations;
pub mod overview;

mod address;
mod api;
mod assignment;
mod comments;
mod connection;
mod description;
mod desk;
mod exams;
mod http;
mod intake;
mod liaison;
mod publish;
mod queue;
mod quoting;
mod remote;
mod requests;
mod shift;
mod stage;
mod ticket;
mod token;
mod visible;
mod visit;
mod watch;

pub use address::Address;
pub use assignment::Assignment;
pub use connection::Connection;
pub use publish::{Publication, Published};
pub use shift::{Ended, Shift};
pub use token::{TOKEN_VARIABLE, Token};
