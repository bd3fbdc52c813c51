// The same, with stock Cordis in its process. It runs the plugins of .whetstone/cordis.yaml.

import { pathToFileURL } from 'node:url'
import { Context } from '@deepseek-ai/cordis'
import Hmr from '@deepseek-ai/cordis-plugin-hmr'
import Include from '@deepseek-ai/cordis-plugin-include'
import Loader from '@deepseek-ai/cordis-plugin-loader'
import Timer from '@deepseek-ai/cordis-plugin-timer'
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js'
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js'

let handler = () => ({ version: -1 })
const ctx = new Context()
ctx.baseUrl = pathToFileURL('.whetstone/').href
/** @type {(definition: object, next: typeof handler) => void} */
const tool = (_definition, next) => {
  handler = next
}
ctx.accessor('tool', { get: () => tool })
await ctx.plugin(Loader)
await ctx.plugin(Timer)
await ctx.plugin(Hmr, /** @type {Hmr.Config} */ ({}))
ctx.loader.builtins.include = Include
await ctx.loader.create({ name: 'cordis:include', config: { path: './cordis.yaml' } })
await ctx.loader.await()

const server = new McpServer({ name: 'peer', version: '1' })
server.registerTool('get', {}, () => ({ content: [], structuredContent: handler() }))
await server.connect(new StdioServerTransport())
