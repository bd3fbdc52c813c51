//! How programs reach Whetstone: MCP on stdio and over HTTP, and the Bridge's routes and client.
//! They all call the features through [`app::App`], and have no rules of their own.

pub mod actor;
pub mod app;
pub mod bridge;
pub mod http;
pub mod mcp;
pub mod tools;

mod blocking;
