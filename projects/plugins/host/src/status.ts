// The state of each plugin, and the catalog of their tools.

import type { Entry } from '@deepseek-ai/cordis-plugin-loader'
import { State } from './activity.ts'
import { type Explanation, explain } from './failure.ts'
import type { Importer } from './importer.ts'
import type { Graph } from './imports/graph.ts'
import type { Key, PluginStatus } from './protocol.ts'
import type { Runtime } from './runtime.ts'
import type { Tools } from './tools.ts'

export interface Sources {
  runtime: Runtime
  importer: Importer
  graph: Graph
  tools: Tools
  root: string
}

type Standing = Pick<PluginStatus, 'state' | 'error' | 'line'>

export async function statusOf(sources: Sources, plugin: Key): Promise<PluginStatus> {
  const entry = sources.runtime.entries.get(plugin)
  const standing: Standing = entry ? await standingOf(sources, entry) : { state: 'disabled' }
  const tools = standing.state === 'active' ? [...sources.tools.of(plugin).values()] : []
  return { plugin, ...standing, tools: tools.map((tool) => tool.definition) }
}

/** Names the tools and the code behind them. It is the same in any host that runs the same. */
export async function catalogVersion({ runtime, graph, tools }: Sources): Promise<string> {
  const hash = (await import('node:crypto')).createHash('sha256')
  for (const [plugin, entry] of [...runtime.entries].sort(([a], [b]) => (a < b ? -1 : 1))) {
    const definitions = [...tools.of(plugin).values()].map((tool) => tool.definition)
    if (definitions.length === 0) continue
    // Only the plugin's own file counts, since a handler may import others as it runs.
    const [own] = graph.stamps(runtime.nodesOf([plugin]))
    hash.update(JSON.stringify([plugin, definitions, entry.options.config, own?.identity]))
  }
  return hash.digest('hex').slice(0, 16)
}

async function standingOf({ importer, root }: Sources, entry: Entry): Promise<Standing> {
  const failed = ({ message, line }: Explanation): Standing => ({ state: 'failed', error: message, line })
  const { fiber } = entry
  try {
    if (entry.disabled || (entry.options.group && entry.options.disabled === true))
      return { state: 'disabled' }
    if (fiber?.state === State.failed) await fiber.await()
  } catch (error) {
    return failed(explain(error, root))
  }
  if (!fiber) {
    return failed(
      importer.attempts.get(entry)?.failure ?? { message: `${entry.options.name} is not a plugin` },
    )
  }
  if (fiber.state === State.active) return { state: 'active' }
  const missing = Object.keys(fiber.inject).filter((name) => entry.ctx.get(name) === undefined)
  return { state: 'waiting', error: `waiting for the service ${missing.join(', ')}` }
}
