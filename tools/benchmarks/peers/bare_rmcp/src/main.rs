//! An MCP server that does nothing, which shows what rmcp itself costs.

use rmcp::{ServerHandler, ServiceExt};

struct Bare;

impl ServerHandler for Bare {}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    Bare.serve(rmcp::transport::io::stdio_pipes()).await?.waiting().await?;
    Ok(())
}
