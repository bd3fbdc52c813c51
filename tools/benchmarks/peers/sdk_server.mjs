// A server with one tool, on the official SDK.

import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js'
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js'

const server = new McpServer({ name: 'peer', version: '1' })
server.registerTool('get', {}, () => ({ content: [{ type: 'text', text: '0' }] }))
await server.connect(new StdioServerTransport())
