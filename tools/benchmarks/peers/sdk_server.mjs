// A server on the official SDK, with the tool that the benchmark's plugin has.

import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js'
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js'
import { z } from 'zod'

const server = new McpServer({ name: 'peer', version: '1' })
server.registerTool('get', { inputSchema: { n: z.number() } }, ({ n }) => {
  const result = { version: 0, twice: 2 * n }
  return { content: [{ type: 'text', text: JSON.stringify(result) }], structuredContent: result }
})
await server.connect(new StdioServerTransport())
