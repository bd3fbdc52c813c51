//! The board: web pages on which people follow and review the agents' work.
//!
//! Every page is rendered on the server from a feature's reply. All pages are in one folder and
//! link to each other relatively, so they work under any prefix and never contain the board's secret.
//!
//! Each layer imports only those above it:
//!
//! | layer | holds |
//! |---|---|
//! | `address`, `visit`, `drafts` | where each page is, who is looking, and what they have typed |
//! | `widgets`, `layout` | pieces of HTML, and the frame around a page |
//! | `pages`, `actions` | one function for each page, and one for each form that is sent |
//! | `routes` | HTTP: who is let in, and which function answers |

mod actions;
mod address;
mod drafts;
mod layout;
mod pages;
mod routes;
mod visit;
mod widgets;

pub use routes::local::LocalBoard;
pub use routes::team::team_routes;
