//! Whetstone's network faces: MCP on stdio and over HTTP, the Bridge's routes and its client, and
//! the board. They all reach the features through [`app::App`], and hold no rules of their own.

pub mod actor;
pub mod app;
pub mod board;
pub mod bridge;
pub mod http;
pub mod mcp;
pub mod tools;

mod bearer;
mod blocking;
