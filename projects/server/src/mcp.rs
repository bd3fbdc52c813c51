//! The MCP server. It lists the tools and forwards calls to them, whatever the transport.

pub(crate) mod message;
mod server;
pub mod stdio;
mod team;

pub use server::Server;
